"""pytest takes command-line options only from a conftest.py that it finds before it collects."""

pytest_plugins = ["conformance.plugin"]
