"""`make bench-unwinders`: the built-in unwinder's speed against its targets, on the demo's captures."""

import json
import subprocess
import sys
from pathlib import Path

from driver.command import BUILD, unwindiff
from perf.real import RECORD

WORK = BUILD / "bench"
REFERENCE_ARCH = "x86_64"
# How many times the built-in unwinder's time per frame each library must take, on that architecture.
LEAST_RATIOS = {"libdw": 15, "libunwind": 30}
MOST_RATIO_BETWEEN_ARCHITECTURES = 1.5
# The same for libdw on the compiler, where most of the time goes to tables that are read for the first time.
LEAST_RATIO_ON_COMPILER = 15

COMPILED_SOURCE = """
#include <map>
#include <regex>
bool lookup(std::map<std::string, std::regex> &patterns, const std::string &text)
{
    return std::regex_search(text, patterns.emplace(text, text).first->second);
}
"""

Times = dict[tuple[str, str], float]


def measure(source: Path) -> Times:
    """Nanoseconds per frame by architecture and unwinder, without the emulated ones."""
    figures = WORK / f"{source.stem}.json"
    print(f"{source}\n{unwindiff('bench', '--rounds', 5, '--json', figures, source).stdout}", flush=True)
    runs = json.loads(figures.read_text())["runs"]
    return {(run["arch"], run["unwinder"]): run["ns_per_frame"] for run in runs if not run["emulated"]}


def record_compiler() -> Path:
    """A real perf recording of cc1plus at work."""
    recording = WORK / "cc1plus.data"
    source = WORK / "compiled.ii"
    subprocess.run(["g++", "-E", "-xc++", "-", "-o", source], input=COMPILED_SOURCE, text=True, check=True)
    compiler = subprocess.check_output(["g++", "-print-prog-name=cc1plus"], text=True).strip()
    perf = ["perf", *RECORD, "-q", "-N", "-e", "cpu-clock:u", "-F", "2000", "--call-graph", "dwarf"]
    arguments = ["-quiet", "-fpreprocessed", "-O2", str(source), "-o", "/dev/null"]
    recording.unlink(missing_ok=True)
    subprocess.run([*perf, "-o", str(recording), "--", compiler, *arguments], check=True)
    return recording


def report(claim: str, is_met: bool) -> bool:
    print(f"{'met   ' if is_met else 'MISSED'} {claim}")
    return is_met


def judge(times: Times) -> list[bool]:
    ours = times[REFERENCE_ARCH, "builtin"]
    verdicts = []
    for library, least in LEAST_RATIOS.items():
        ratio = times[REFERENCE_ARCH, library] / ours
        claim = f"{REFERENCE_ARCH}: {library} takes {ratio:.1f} times builtin's time (at least {least})"
        verdicts.append(report(claim, ratio >= least))
    for (arch, unwinder), time in times.items():
        if unwinder == "builtin" and arch != REFERENCE_ARCH:
            most = MOST_RATIO_BETWEEN_ARCHITECTURES
            claim = (
                f"{arch}: builtin takes {time / ours:.2f} times its {REFERENCE_ARCH} time (at most {most})"
            )
            verdicts.append(report(claim, time / ours <= most))
    return verdicts


def judge_compiler(times: Times) -> bool:
    (ours,) = [time for (_, unwinder), time in times.items() if unwinder == "builtin"]
    ratios = {unwinder: time / ours for (_, unwinder), time in times.items()}
    print(f"       cc1plus: libunwind takes {ratios['libunwind']:.1f} times builtin's time")
    claim = f"cc1plus: libdw takes {ratios['libdw']:.1f} times builtin's time"
    return report(f"{claim} (at least {LEAST_RATIO_ON_COMPILER})", ratios["libdw"] >= LEAST_RATIO_ON_COMPILER)


def main() -> int:
    WORK.mkdir(parents=True, exist_ok=True)
    demo: Times = {}
    for capture in sys.argv[1:]:
        demo |= measure(Path(capture))
    real = measure(record_compiler())
    return 0 if all([*judge(demo), judge_compiler(real)]) else 1


if __name__ == "__main__":
    sys.exit(main())
