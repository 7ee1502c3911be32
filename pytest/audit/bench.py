"""`make bench-audit`: the audit's CPU time beside objdump's, and how much it decides."""

import subprocess
import sys
from pathlib import Path

from driver.architectures import ARCHITECTURES
from driver.audits import AUDITED, audit, decided_percent
from driver.command import REPOSITORY, UNWINDIFF
from record.bench import measure, report

ROUNDS = 3
LONG_SECONDS = 3
# The time for an instruction of the largest file, against that for the median of the others.
LINEAR_WITHIN = 1.5


def output(*command: object) -> str:
    return subprocess.check_output([str(word) for word in command], text=True).strip()


def best_seconds(*command: object) -> float:
    """A long run is steady enough by itself."""
    first = measure(*command).seconds
    return min(
        [first, *(measure(*command).seconds for _ in range(0 if first > LONG_SECONDS else ROUNDS - 1))]
    )


def usual_files() -> list[Path]:
    """A release that has no packages for an architecture still has its cross compiler's libraries."""
    files = []
    for arch in AUDITED.values():
        files += [
            Path(output(arch.tool("g++"), f"-print-file-name={name}"))
            for name in ("libc.so.6", "libstdc++.so.6")
        ]
        unpack = [
            str(REPOSITORY / "ci" / "install-packages"),
            "--root",
            arch.debian,
            "python3-minimal",
            "openssl",
        ]
        root = subprocess.run(unpack, capture_output=True, text=True)
        if root.returncode:
            print(f"{arch}: this release has no python3 and libcrypto to measure")
            continue
        folder = Path(root.stdout.strip())
        files += [next(folder.rglob("libcrypto.so.*")), folder / "usr" / "bin" / "python3"]
    llvm = f"libLLVM-{output('llvm-config', '--version').partition('.')[0]}.so"
    return [*files, Path(output("cc", f"-print-file-name={llvm}"))]


def main(names: list[str]) -> int:
    is_met, costs = True, []
    for path in (path.resolve() for path in [*usual_files(), *map(Path, names)]):
        (file,) = audit(path)
        objdump = ARCHITECTURES[file["arch"]].tool("objdump")
        ours, theirs = best_seconds(UNWINDIFF, "audit", path), best_seconds(objdump, "-d", path)
        count, decided = sum(file["instructions"].values()), decided_percent(file)
        costs.append((count, ours / count))
        print(f"{file['arch']} {path.name}, {count:,} instructions")
        is_met &= report("CPU time, against objdump -d", ours / theirs, "at most 1", ours <= theirs)
        is_met &= report("percent decided", decided, "at least 99", decided >= 99)
    *others, (_, largest) = sorted(costs)
    median = sorted(cost for _, cost in others)[len(others) // 2]
    print("the largest file, against the median of the others")
    is_met &= report(
        "time for an instruction",
        largest / median,
        f"at most {LINEAR_WITHIN}",
        largest <= LINEAR_WITHIN * median,
    )
    return not is_met


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
