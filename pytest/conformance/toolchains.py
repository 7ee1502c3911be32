"""The toolchain matrix, from targets/toolchains.ini."""

import configparser
from dataclasses import dataclass, field
from pathlib import Path

from conformance.targets import TARGETS, TargetError

_KEYS = {"c", "c++", "flags", "linker", "unless", "when"}


@dataclass(frozen=True)
class Choice:
    axis: str
    name: str
    settings: dict[str, str] = field(compare=False)


def read_matrix(path: Path) -> dict[str, list[Choice]]:
    """The choices of each axis, its default first."""
    parser = configparser.ConfigParser(interpolation=None)
    try:
        parser.read_string(path.read_text(encoding="utf-8-sig"), str(path))
    except configparser.Error as error:
        raise TargetError(str(error)) from error
    matrix: dict[str, list[Choice]] = {}
    for section in parser.sections():
        settings = dict(parser[section])
        if len(section.split()) != 2 or not _KEYS.issuperset(settings):
            raise TargetError(f"{path}: [{section}] must be [AXIS CHOICE], with keys from {sorted(_KEYS)}")
        axis, name = section.split()
        matrix.setdefault(axis, []).append(Choice(axis, name, settings))
    return matrix


MATRIX = read_matrix(TARGETS / "toolchains.ini")
CHOICES = {choice.name: choice for choices in MATRIX.values() for choice in choices}
