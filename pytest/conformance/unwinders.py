"""The columns of the suite's matrix."""

UNWINDERS = ("builtin", "libunwind", "libdw")

# These run inside the target while it is recorded. Each is given with the API that it exercises.
IN_PROCESS = {
    "libgcc": "_Unwind_Backtrace",
    "glibc": "backtrace",
    "libunwind-local": "unw_step",
    "libunwind-fast": "unw_backtrace",
    "llvm-libunwind": "unw_step",
}


def name_of(spec: str) -> str:
    """A short name for what -u takes, for a test's ID."""
    return spec.partition("=")[0].rstrip("/").rpartition("/")[2]
