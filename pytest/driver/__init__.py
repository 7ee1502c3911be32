"""Runs the unwindiff command and the compilers for the tests."""
