"""Reads mutations.toml, and builds an adapter around a changed copy of one source file."""

import re
import subprocess
import tomllib
from dataclasses import dataclass
from pathlib import Path

from driver.command import REPOSITORY


class MutationError(Exception):
    """A mutation no longer fits the source."""


@dataclass(frozen=True)
class Mutation:
    name: str
    bug: str
    file: str
    old: str
    new: str
    strict: bool = True
    in_recovery: bool = False

    @property
    def path(self) -> Path:
        """Relative to the repository."""
        return Path(self.file if "/" in self.file else f"unwinders/builtin/{self.file}")

    def apply(self, source: str) -> str:
        pattern = r"\s+".join(map(re.escape, self.old.split()))
        mutated, count = re.subn(pattern, lambda _: self.new, source)
        if count != 1:
            raise MutationError(f"{self.name}: {self.path} has `{self.old}` {count} times, not once")
        return mutated


def read_mutations(path: Path = Path(__file__).with_name("mutations.toml")) -> list[Mutation]:
    entries = tomllib.loads(path.read_text())
    return [Mutation(name, **entry) for name, entry in entries.items()]


@dataclass(frozen=True)
class Recipe:
    """How make builds the adapter of the built-in unwinder."""

    compiler: list[str]
    inputs: list[str]  # objects, with the `main` of both adapters; then archives and libraries

    def build(self, mutation: Mutation, folder: Path) -> Path:
        folder.mkdir(parents=True, exist_ok=True)
        adapter, copy = folder / "adapter", folder / mutation.path.name
        copy.write_text(mutation.apply((REPOSITORY / mutation.path).read_text()))
        # An archive's member is left out by itself, since the copy has already defined its symbols.
        left_out = (
            f"/{mutation.path.with_suffix('.o')}",
            "/adapter.o" if mutation.strict else "/adapter_strict.o",
        )
        inputs = [word for word in self.inputs if not word.endswith(left_out)]
        command = [*self.compiler, "-o", str(adapter), str(copy), *inputs]
        result = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True)
        if result.returncode:
            raise MutationError(f"{folder.name} does not build:\n{result.stderr}")
        return adapter
