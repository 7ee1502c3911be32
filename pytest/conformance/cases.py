"""A case is a target with an architecture, a toolchain and an engine: all that decides one capture."""

import hashlib
import itertools
import platform
from dataclasses import dataclass
from functools import cached_property
from typing import Iterable, Iterator

from conformance.targets import SUPPORT, Target, TargetError, find_targets, holds
from conformance.toolchains import CHOICES, MATRIX, Choice
from driver.architectures import ARCHITECTURES, Architecture

RUNTIMES = ("libc", "freestanding", "own-start")
ENGINES = ("qemu", "ptrace")


@dataclass(frozen=True)
class Case:
    target: Target
    architecture: Architecture
    toolchain: tuple[Choice, ...] = ()
    engine: str = "qemu"

    @cached_property
    def tags(self) -> frozenset[str]:
        """What a directive's condition may ask about."""
        names = [self.architecture.name, self.target.variant, self.target.language, self.engine]
        return frozenset(names + [choice.name for choice in self.toolchain])

    @cached_property
    def name(self) -> str:
        """KIND/TARGET-ARCH, then the choices that the target leaves open, and any engine but QEMU."""
        open_choices = [choice.name for choice in self.toolchain if len(self.candidates(choice.axis)) > 1]
        engine = [] if self.engine == "qemu" else [self.engine]
        parts = [self.target.name, self.architecture.name, *open_choices, *engine]
        return f"{self.target.kind}/{'-'.join(parts)}"

    def __str__(self) -> str:
        return self.name

    def words(self, name: str) -> list[str]:
        return self.target.words(name, self.tags)

    def lines(self, name: str) -> list[tuple[str, ...]]:
        return self.target.lines(name, self.tags)

    @property
    def runtime(self) -> str:
        default = "freestanding" if self.target.language == "assembly" else "libc"
        return [default, *self.words("runtime")][-1]

    def candidates(self, axis: str) -> list[Choice]:
        named = [CHOICES[name] for name in self.words("toolchain") if CHOICES[name].axis == axis]
        if named:
            return named
        if {axis, "all"} & set(self.words("vary")):
            return MATRIX[axis]
        if axis == "linkage" and self.runtime != "libc":
            return [CHOICES["static"]]
        return MATRIX[axis][:1]

    def is_possible(self) -> bool:
        exclusions = [" ".join(line) for line in self.lines("unless")]
        exclusions += [choice.settings["unless"] for choice in self.toolchain if "unless" in choice.settings]
        if any(holds(condition, self.tags) for condition in exclusions):
            return False
        if self.engine == "ptrace" and not runs_natively(self.architecture):
            return False
        return all(holds(choice.settings.get("when", ""), self.tags) for choice in self.toolchain)


def runs_natively(architecture: Architecture) -> bool:
    host = platform.machine()
    return architecture.name == host or (host, architecture.name) == ("x86_64", "i386")


def _check_vocabulary(target: Target) -> None:
    """A misspelt word would quietly switch a claim or a case off."""
    vocabulary = {
        "architectures": set(ARCHITECTURES),
        "corpus": {"no"},
        "engines": set(ENGINES),
        "runtime": set(RUNTIMES),
        "selection": {"full", "pairs"},
        "toolchain": set(CHOICES),
        "vary": {"all", *MATRIX},
    }
    variants = [word for each in target.directives if each.name == "variants" for word in each.words]
    tags = {*ARCHITECTURES, *CHOICES, *ENGINES, *variants, "c", "c++", "assembly"}
    for directive in target.directives:
        condition = " ".join([directive.condition, *(directive.words if directive.name == "unless" else ())])
        unknown = set(condition.replace("!", " ").replace("|", " ").split()) - tags
        unknown |= set(directive.words) - vocabulary.get(directive.name, set(directive.words))
        if unknown:
            raise TargetError(f"{directive}: unknown word {min(unknown)!r}")


def _possible_cases(target: Target) -> Iterator[Case]:
    for architecture in ARCHITECTURES.values():
        bare = Case(target, architecture)
        if architecture.name not in (bare.words("architectures") or ARCHITECTURES):
            continue
        if not (SUPPORT / architecture.name).is_dir():
            continue
        toolchains = itertools.product(*(bare.candidates(axis) for axis in MATRIX))
        for toolchain, engine in itertools.product(toolchains, bare.words("engines") or ["qemu"]):
            case = Case(target, architecture, toolchain, engine)
            if case.is_possible():
                yield case


def all_cases(target: Target) -> list[Case]:
    """The whole product of the choices that the target leaves open."""
    _check_vocabulary(target)
    cases = list(_possible_cases(target))
    if not cases:
        raise TargetError(f"{target.source}: no combination of architecture and toolchain fits {target.name}")
    return cases


def _features(case: Case) -> set[tuple[str, ...]]:
    """What a covering selection must show at least once for the case's target."""
    names = [choice.name for choice in case.toolchain]
    features: set[tuple[str, ...]] = {(case.architecture.name, case.engine), *((name,) for name in names)}
    if "pairs" in case.words("selection"):
        features.update(itertools.combinations([case.architecture.name, *names], 2))
    return features


def covering_cases(target: Target) -> list[Case]:
    """
    A few of the target's cases that show every architecture and choice. Ties go by a hash of the name, so
    that targets differ in their combinations, and adding one changes nothing for the others.
    """
    cases = [case for case in all_cases(target) if "full" not in case.words("selection")]
    cases.sort(key=lambda case: hashlib.sha256(case.name.encode()).digest())
    features = {case.name: _features(case) for case in cases}
    missing = set().union(*features.values())
    chosen = []
    while missing:
        chosen.append(max(cases, key=lambda case: len(features[case.name] & missing)))
        missing -= features[chosen[-1].name]
    return sorted(chosen, key=str)


def find_cases(full: bool = False, targets: Iterable[Target] | None = None) -> list[Case]:
    select = all_cases if full else covering_cases
    return [case for target in (find_targets() if targets is None else targets) for case in select(target)]
