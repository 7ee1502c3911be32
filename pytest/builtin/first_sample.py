"""Times the first sample in a 100 MB library, and fails if the built-in unwinder takes longer than libdw."""

import json
import platform
import sys
import tempfile
from pathlib import Path

from driver.architectures import ARCHITECTURES
from driver.command import unwindiff

FUNCTION_COUNT = 200_000
FILLER = f"""
.rept {FUNCTION_COUNT // 2}
.cfi_startproc
.skip 8
.cfi_adjust_cfa_offset 16
.skip 492
.cfi_endproc
.endr
"""
LIBRARY = f"asm({json.dumps(FILLER)});\nint target(int x) {{ return x - 1; }}\nasm({json.dumps(FILLER)});\n"
PROGRAM = "int target(int);\nint main(int count, char **words) { return target(count) != 0; }\n"


def measure(folder: Path) -> dict[str, float]:
    host = ARCHITECTURES[platform.machine()]
    (folder / "large.c").write_text(LIBRARY)
    (folder / "main.c").write_text(PROGRAM)
    flags = ["-shared", "-fPIC", "-fno-toplevel-reorder"]
    library = host.compile(folder / "large.c", folder / "liblarge.so", *flags)
    program = host.compile(folder / "main.c", folder / "main", library)
    capture = folder / "capture"
    unwindiff("record", "--from", "target", "--max-samples", 1, "--gdb", "off", "-o", capture, "--", program)
    output = unwindiff("bench", "-u", "builtin", "-u", "libdw", "--rounds", 30, "--json", "-", capture).stdout
    runs = json.loads(output)["runs"]
    assert runs[0]["frames"] == runs[1]["frames"] > 2, "both must get through the library"
    print(f"first sample in a library of {library.stat().st_size / 1e6:.0f} MB, {FUNCTION_COUNT:,} FDEs:")
    return {run["unwinder"]: run["first_sample_ns"] / 1000 for run in runs}


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        times = measure(Path(folder))
    ratio = times["builtin"] / times["libdw"]
    print(
        f"builtin {times['builtin']:.0f} us, libdw {times['libdw']:.0f} us: {ratio:.2f} (target: at most 1)"
    )
    return 0 if ratio <= 1 else 1


if __name__ == "__main__":
    sys.exit(main())
