"""Small captures of calls.c, each recorded once in a process."""

from functools import cache
from pathlib import Path

from driver.architectures import ARCHITECTURES
from driver.command import BUILD, unwindiff

FAULTY = BUILD / "test-programs" / "adapters" / "faulty"


@cache
def _program(folder: Path, arch: str) -> Path:
    # Not PIE, which on i386 would call a PC thunk that has no CFI.
    flags = ["-fno-pie", "-no-pie", "-Wl,-z,now"]
    # There, a leaf would save its frame pointer in the red zone.
    flags += [] if arch == "ppc64le" else ["-fno-omit-frame-pointer"]
    return ARCHITECTURES[arch].compile(Path(__file__).with_name("calls.c"), folder / f"calls-{arch}", *flags)


@cache
def record_calls(folder: Path, arch: str, start: str = "leaf", stack_size: int = 16384) -> Path:
    capture = folder / f"{arch}-{start}-{stack_size}.capture"
    options = ["--gdb", "off", "--from", start, "--stack-size", stack_size]
    unwindiff("record", "-o", capture, *options, "--", _program(folder, arch))
    return capture


def faulty_adapter(folder: Path, fault: str) -> Path:
    (folder / fault).symlink_to(FAULTY)
    return folder / fault
