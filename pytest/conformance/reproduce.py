"""
For `unwindiff reproduce`: records one case, unless that has been done, and prints its capture's path. The
arguments are the case's name, the work folder, and "capture" or "in-process".
"""

import sys
from pathlib import Path

from conformance.captures import record
from conformance.cases import find_cases
from conformance.in_process import in_process_cases
from conformance.targets import TargetError, find_targets
from conformance.unwinders import IN_PROCESS


def main(name: str, work: str, kind: str) -> None:
    is_in_process = kind == "in-process"
    targets = [target for target in find_targets() if name.startswith(f"{target.kind}/{target.name}-")]
    cases = in_process_cases(True, targets) if is_in_process else find_cases(True, targets)
    case = next((case for case in cases if case.name == name), None)
    if not case:
        sys.exit(f"the suite has no case {name}; `unwindiff suite --full -j0 -- --collect-only` lists them")
    try:
        print(record(case, Path(work) / "cases", tuple(IN_PROCESS) if is_in_process else ()).capture)
    except (TargetError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(*sys.argv[1:])
