"""What the tests must know about the system's libraries."""

import subprocess


def package_version(name: str) -> str:
    return subprocess.check_output(["dpkg-query", "-Wf", "${Version}", name], text=True)


def loses_the_root(unwinder: str, arch: str) -> bool:
    """libunwind 1.8 ends an aarch64 stack at a caller whose x29 is 0, as _start's is."""
    return (unwinder, arch) == ("libunwind", "aarch64") and package_version("libunwind-dev").startswith("1.8")
