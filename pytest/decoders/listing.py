"""What objdump says of a file's instructions, in the terms of our decoders."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from decoders.syntax import READERS, Meaning
from driver.architectures import Architecture


@dataclass(frozen=True)
class Listed:
    address: int  # with its mode
    code: bytes
    text: str
    meaning: Meaning
    displacement: int | None  # of a direct branch, jump or call


_LINE = re.compile(r"^ *([0-9a-f]+):\t([0-9a-f ]+?) *\t(.*)$", re.MULTILINE)
_NO_INSTRUCTION = re.compile(r"\(bad\)|\{bad\}|^\.|undefined|^unimp|UNDEFINED|^$")


def _function_ranges(architecture: Architecture, path: Path) -> list[range]:
    """Assembly keeps tables among its code, and those are not instructions."""
    command = [architecture.tool("readelf"), "--debug-dump=frames,no-follow-links", str(path)]
    frames = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return [range(int(low, 16), int(high, 16)) for low, high in re.findall(r"pc=(\w+)\.\.(\w+)", frames)]


def list_instructions(architecture: Architecture, path: Path, only_with_cfi: bool) -> list[Listed]:
    """Each different encoding once."""
    command = [architecture.tool("objdump"), "--disassemble", "--insn-width=16", str(path)]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    covered = bytearray(path.stat().st_size)
    for function in _function_ranges(architecture, path) if only_with_cfi else []:
        covered[function.start : function.stop] = b"\1" * len(function)
    distinct = {
        words: (int(at, 16), text)
        for at, words, text in _LINE.findall(listing)
        if not only_with_cfi or covered[int(at, 16)]
    }
    instructions = []
    for words, (address, whole_text) in distinct.items():
        text = re.split(r"\s+(?:# |//|<|@ )", whole_text)[0].replace("\t", " ").strip()
        if _NO_INSTRUCTION.search(text):
            continue
        meaning = READERS[architecture.name](text)
        target = re.search(r"[\s,]([0-9a-f]+) <", re.split("# |@ ", whole_text)[0])
        is_direct = target and meaning.flow in ("branch", "jump", "call")
        code = b"".join(bytes.fromhex(word)[::-1] for word in words.split())
        displacement = int(target[1], 16) - address if target and is_direct else None
        is_thumb = architecture.name == "arm" and len(words.split()[0]) == 4
        instructions.append(Listed(address + is_thumb, code, text, meaning, displacement))
    return instructions
