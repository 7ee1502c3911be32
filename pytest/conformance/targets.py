"""Reads the header comments of the programs in targets/. docs/targets.md describes the format."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import AbstractSet

from driver.command import REPOSITORY

TARGETS = REPOSITORY / "targets"
SUPPORT = TARGETS / "support"
LANGUAGES = {".c": "c", ".cc": "c++", ".S": "assembly"}

# Every other directive is a claim.
SETTINGS = {
    "after",
    "architectures",
    "corpus",
    "engines",
    "flags",
    "library",
    "record",
    "runtime",
    "selection",
    "source",
    "step",
    "toolchain",
    "unless",
    "variants",
    "vary",
}

_DIRECTIVE = re.compile(r"@(?P<name>[a-z-]+)(?:\[(?P<condition>[^\]]*)\])?(?:\s+(?P<words>.*))?")


class TargetError(Exception):
    """A target or the toolchain matrix is malformed, or does not build."""


def holds(condition: str, tags: AbstractSet[str]) -> bool:
    """Every word must hold: `a|b` asks for either tag, and `!a|b` for neither."""
    return all(
        tags.isdisjoint(word.removeprefix("!").split("|")) == word.startswith("!")
        for word in condition.split()
    )


@dataclass(frozen=True)
class Directive:
    name: str
    condition: str
    words: tuple[str, ...]
    place: str

    def __str__(self) -> str:
        return f"{self.place}: @{self.name} {shlex.join(self.words)}"


@dataclass(frozen=True)
class Target:
    """One variant of one source file."""

    source: Path
    variant: str
    description: str
    directives: tuple[Directive, ...]

    @property
    def kind(self) -> str:
        return self.source.parent.name

    @property
    def name(self) -> str:
        return ".".join(filter(None, [self.source.stem, self.variant]))

    @property
    def language(self) -> str:
        return LANGUAGES[self.source.suffix]

    def words(self, name: str, tags: AbstractSet[str]) -> list[str]:
        """The words of all the directives of this name whose condition holds."""
        return [word for line in self.lines(name, tags) for word in line]

    def lines(self, name: str, tags: AbstractSet[str]) -> list[tuple[str, ...]]:
        return [each.words for each in self.directives if each.name == name and holds(each.condition, tags)]


def _header_lines(source: Path) -> list[str]:
    header = re.match(r"\s*?/\*(.*?)\*/", source.read_text(encoding="utf-8-sig"), re.DOTALL)
    if not header:
        raise TargetError(f"{source}: a target starts with a /* comment */ that says what it exercises")
    return [line.strip().removeprefix("*").strip() for line in header[1].splitlines()]


def _parse_directive(line: str, place: str) -> Directive:
    match = _DIRECTIVE.fullmatch(line)
    if not match:
        raise TargetError(f"{place}: expected `@name words` or `@name[condition] words`")
    try:
        words = shlex.split(match["words"] or "")
    except ValueError as error:
        raise TargetError(f"{place}: {error}") from error
    return Directive(match["name"], match["condition"] or "", tuple(words), place)


def read_targets(source: Path) -> list[Target]:
    """A target for each of the file's variants."""
    prose = []
    directives = []
    for number, line in enumerate(_header_lines(source), 1):
        if line.startswith("@"):
            directives.append(_parse_directive(line, f"{source}:{number}"))
        elif line:
            prose.append(line)
    if not prose or all(directive.name in SETTINGS for directive in directives):
        raise TargetError(f"{source}: the header needs a description and a claim, such as `@reaches main`")
    variants = [word for directive in directives if directive.name == "variants" for word in directive.words]
    return [Target(source, variant, " ".join(prose), tuple(directives)) for variant in variants or [""]]


def find_targets(folder: Path = TARGETS) -> list[Target]:
    """The targets in KIND/NAME.{c,cc,S}. Deeper folders hold parts of targets."""
    sources = sorted(path for path in folder.glob("*/*") if path.suffix in LANGUAGES)
    return [target for source in sources if source.parent != SUPPORT for target in read_targets(source)]
