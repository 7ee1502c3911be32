"""What objdump says of a file's instructions, in the terms of our decoders."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from driver.architectures import Architecture


@dataclass(frozen=True)
class Meaning:
    flow: str  # next, branch, jump, indirect, call, return or system-call
    written: frozenset[str] = frozenset()  # general registers that the operands show to be written
    sp_change: int | None = None  # where the text shows a constant one


@dataclass(frozen=True)
class Listed:
    code: bytes
    text: str
    meaning: Meaning
    displacement: int | None  # of a direct branch, jump or call


def _flow(mnemonic: str, patterns: dict[str, str]) -> str:
    return next((flow for flow, pattern in patterns.items() if re.fullmatch(pattern, mnemonic)), "next")


_X86_PREFIXES = re.compile(r"^((rep\w*|lock|bnd|notrack|data16|addr\d\d|[c-gs]s|rex[.\w]*|\{\w+\})( +|$))+")
_X86_FLOWS = {
    "call": "call[lq]?",
    "return": "ret[lq]?",
    "jump": "jmp[lq]?",
    "branch": r"j\w+(,p[nt])?|loop\w*(,p[nt])?",
    "system-call": "syscall|sysenter",
}
_X86_READS_ONLY = re.compile(
    r"(cmp|test|push|bt|nop|mul|i?div|call|jmp|out|lldt|ltr|ver[rw]|lmsw|incssp|wr.sbase)[bwldq]?"
)


def _x86_register(name: str, letter: str) -> str | None:
    if numbered := re.fullmatch(r"%(r\d+)[bwd]?", name):
        return numbered[1]
    if plain := re.fullmatch(r"%[er]?([a-d])[xlh]", name):
        return f"{letter}{plain[1]}x"
    pointer = re.fullmatch(r"%[er]?([sd]i|[sb]p)l?", name)
    return letter + pointer[1] if pointer else None


def _x86(text: str, word_size: int) -> Meaning:
    mnemonic, _, rest = _X86_PREFIXES.sub("", text).partition(" ")
    operands = re.sub(r"\(.*?\)", "()", rest).strip().split(",")
    letter = "r" if word_size == 8 else "e"
    flow = _flow(mnemonic, _X86_FLOWS)
    if flow == "jump" and operands[0].startswith("*"):
        flow = "indirect"
    if mnemonic == "int" and operands == ["$0x80"] and word_size == 4:
        flow = "system-call"
    targets = operands[-2:] if mnemonic in ("xchg", "xadd", "mulx") else operands[-1:]
    is_idle = mnemonic == "xchg" and operands[0] == operands[1]
    if _X86_READS_ONLY.fullmatch(mnemonic) or is_idle or (mnemonic == "imul" and len(operands) == 1):
        targets = []
    written = {_x86_register(operand, letter) for operand in targets}
    change = None
    if mnemonic in ("push", "pop") and re.fullmatch(rf"%{letter}(\d+|[a-d]x|[sd]i|bp)", operands[0]):
        change = -word_size if mnemonic == "push" else word_size
    elif mnemonic in ("add", "sub") and operands[1] == f"%{letter}sp" and operands[0].startswith("$"):
        amount = int.from_bytes(int(operands[0][1:], 16).to_bytes(word_size, "big"), "big", signed=True)
        change = amount if mnemonic == "add" else -amount
    return Meaning(flow, frozenset(filter(None, written)), change)


_AARCH64_FLOWS = {
    "call": r"bl|blr\w*",
    "return": r"ret\w*",
    "jump": "b",
    "indirect": r"br(a[ab]z?)?",
    "branch": r"bc?\.\w+|[ct]bn?z",
    "system-call": "svc",
}


def _aarch64(text: str) -> Meaning:
    mnemonic, _, rest = text.partition(" ")
    operands = [operand.strip() for operand in rest.split(",")]
    flow = _flow(mnemonic, _AARCH64_FLOWS)
    targets = operands[:2] if re.fullmatch(r"ld(n|x|ax)?p(sw)?", mnemonic) else operands[:1]
    if re.match("ld(add|clr|eor|set|[su]m(ax|in))|swp", mnemonic):
        targets = operands[1:2]
    elif flow != "next" or re.fullmatch(r"st(?!l?x)\w*|c?cm[pn]|tst|rmif|setf\d+", mnemonic):
        targets = []
    change = None
    if indexed := re.search(r"\[(\w+)(?:, #(-?\d+)\]!|\], #(-?\d+))", rest):
        targets.append(indexed[1])
        change = int(indexed[2] or indexed[3]) if indexed[1] == "sp" else None
    elif constant := re.fullmatch(r"(add|sub) +sp, sp, #(\w+)(, lsl #12)?", text):
        change = int(constant[2], 0) * (4096 if constant[3] else 1) * (1 if constant[1] == "add" else -1)
    written = {re.sub("^w", "x", name) for name in targets if re.fullmatch(r"[wx]\d+|sp", name)}
    return Meaning(flow, frozenset(written), change)


_RISCV_FLOWS = {
    "call": "jalr?",
    "return": "ret",
    "jump": "j",
    "indirect": "jr",
    "branch": "b(eq|ne|lt|ge|gt|le)[uz]?",
    "system-call": "ecall",
}


def _riscv64(text: str) -> Meaning:
    mnemonic, _, rest = text.partition(" ")
    first = rest.strip().split(",")[0]
    flow = _flow(mnemonic, _RISCV_FLOWS)
    if mnemonic == "jalr" and rest.strip() == "t1,t3":  # a PLT stub
        flow = "indirect"
    writes = flow == "next" and not re.fullmatch("s[bhwd]|fs(rm|flags|csr)", mnemonic)
    constant = re.fullmatch(r"addi? +sp,sp,(-?\d+)", text)
    written = {first} if writes and re.fullmatch(r"[ast]\d+|ra|[sgt]p", first) else set()
    return Meaning(flow, frozenset(written), int(constant[1]) if constant else None)


_READERS: dict[str, Callable[[str], Meaning]] = {
    "aarch64": _aarch64,
    "i386": lambda text: _x86(text, 4),
    "riscv64": _riscv64,
    "x86_64": lambda text: _x86(text, 8),
}
_LINE = re.compile(r"^ *([0-9a-f]+):\t([0-9a-f ]+?) *\t(.*)$", re.MULTILINE)
_NO_INSTRUCTION = re.compile(r"\(bad\)|\{bad\}|^\.|undefined|^unimp")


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
    for function in _function_ranges(architecture, path) if only_with_cfi else [range(len(covered))]:
        covered[function.start : function.stop] = b"\1" * len(function)
    distinct = {
        words: (int(at, 16), text) for at, words, text in _LINE.findall(listing) if covered[int(at, 16)]
    }
    instructions = []
    for words, (address, whole_text) in distinct.items():
        text = re.split(r"\s+(?:# |//|<)", whole_text)[0].replace("\t", " ").strip()
        if _NO_INSTRUCTION.search(text):
            continue
        meaning = _READERS[architecture.name](text)
        target = re.search(r"[\s,]([0-9a-f]+) <", whole_text.partition("# ")[0])
        is_direct = target and meaning.flow in ("branch", "jump", "call")
        code = b"".join(bytes.fromhex(word)[::-1] for word in words.split())
        instructions.append(
            Listed(code, text, meaning, int(target[1], 16) - address if target and is_direct else None)
        )
    return instructions
