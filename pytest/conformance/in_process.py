"""The cases that the in-process unwinders run in."""

import platform
from dataclasses import replace

from conformance.cases import Case, all_cases
from conformance.targets import Target, find_targets, holds

# A question costs a fork for each unwinder, so `make conformance` asks only in these.
_SELECTION = ("shared_library", "handler.siginfo", "bignum")


def _can_load_an_unwinder(case: Case) -> bool:
    is_static = any("static" in flag for flag in case.words("flags"))
    is_dynamic = case.runtime == "libc" and holds("qemu glibc pie|nopie", case.tags) and not is_static
    return is_dynamic and case.architecture.has_in_process


def in_process_cases(full: bool, targets: list[Target] | None = None) -> list[Case]:
    """One for each target and architecture. The host's own runs natively, where a fork is far cheaper."""
    cases: dict[tuple[str, str, str], Case] = {}
    for target in find_targets() if targets is None else targets:
        if not full and target.name not in _SELECTION:
            continue
        for case in filter(_can_load_an_unwinder, all_cases(target)):
            engine = "ptrace" if case.architecture.name == platform.machine() else "qemu"
            cases.setdefault((target.kind, target.name, case.architecture.name), replace(case, engine=engine))
    return list(cases.values())
