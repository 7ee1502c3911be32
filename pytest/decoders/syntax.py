"""What the text of an instruction, as objdump prints it, says in the terms of our decoders."""

import re
from dataclasses import dataclass
from typing import Callable


@dataclass(frozen=True)
class Meaning:
    flow: str  # next, branch, jump, indirect, call, return or system-call
    written: frozenset[str] = frozenset()  # general registers that the operands show to be written
    sp_change: int | None = None  # where the text shows a constant one
    is_conditional: bool = False  # of an indirect jump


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
    elif flow != "next" or re.fullmatch(
        r"st(?!l?x)\w*|c?cm[pn]|tst|rmif|setf\d+|gcs(ss1|pushm|st\w+)", mnemonic
    ):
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


_CONDITION = "(eq|ne|cs|cc|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)"
_ARM_FLOWS = {
    "jump": "b",
    "branch": f"b{_CONDITION}|cbn?z",
    "call": f"blx?{_CONDITION}?",
    "system-call": r"svc\w*",
}
_ARM_NAMES = {"sl": "r10", "fp": "r11", "ip": "r12"}


def _arm(text: str) -> Meaning:
    mnemonic, _, rest = text.partition(" ")
    mnemonic = mnemonic.removesuffix(".w").removesuffix(".n")
    operands = re.findall(r"[\w#-]+", rest)
    listed = re.findall(r"\w+", rest.partition("{")[2])
    targets = operands[: 2 if re.match("ldr(ex)?d|[su]mull|[su]mlal|umaal", mnemonic) else 1]
    if mnemonic.startswith("ldrd") and rest.index("[") < 5:  # ARM code names only the first of the pair
        targets = operands[:1]
    if re.match("pop|ldm", mnemonic):
        targets = listed
    elif re.match("st(?!rex)|push|cm[pn]|tst|teq|b(?!ic|f)|cb|tb[bh]|pl[di]|[vf](st|ld)|mcr|msr", mnemonic):
        targets = []
    flow = _flow(mnemonic, _ARM_FLOWS)
    if mnemonic.startswith("bx") or mnemonic in ("tbb", "tbh") or "pc" in targets:
        is_popped = mnemonic.startswith("pop") or re.match(r"sp!?, \{|pc, \[sp\], ", rest)
        flow = "return" if is_popped or rest in ("lr", "pc, lr") else "indirect"
    change = None
    if mnemonic in ("push", "pop"):
        change = 4 * len(listed) * (1 if mnemonic == "pop" else -1)
    elif constant := re.fullmatch(r"(add|sub)w? sp, (sp, )?#(\d+)", f"{mnemonic} {rest}"):
        change = int(constant[3]) * (1 if constant[1] == "add" else -1)
    written = {_ARM_NAMES.get(name, name) for name in targets if re.fullmatch(r"r\d|sl|fp|ip|sp|lr", name)}
    return Meaning(
        flow, frozenset(written), change, is_conditional=bool(re.search(f"{_CONDITION}$", mnemonic))
    )


_PPC_CONDITION = "(eq|ne|lt|ge|gt|le|so|ns|dn?z[tf]?)"
_PPC_FLOWS = {
    "call": f"b{_PPC_CONDITION}?(ctr|lr)?l[+-]?",
    "return": f"b{_PPC_CONDITION}?lr[+-]?",
    "jump": "ba?|bcl",  # bcl only reads the pc
    "indirect": f"b{_PPC_CONDITION}?ctr[+-]?",
    "branch": f"b{_PPC_CONDITION}[+-]?",
    "system-call": "scv?",
}


def _ppc64le(text: str) -> Meaning:
    mnemonic, _, rest = text.partition(" ")
    first = rest.strip().split(",")[0]
    targets = [] if re.match("p?st|cmp|mt|t[dw]|dcb|icb|tabort", mnemonic) else [first]
    if updated := re.fullmatch(r"(l|st)\w+u +\w+,-?\d+\((\w+)\)", text):
        targets.append(updated[2])
    written = {name for name in targets if re.fullmatch(r"r\d+", name)}
    written |= {mnemonic[2:]} if mnemonic in ("mtlr", "mtctr") else set()
    constant = re.fullmatch(r"addi +r1,r1,(-?\d+)|stdu +r1,(-?\d+)\(r1\)", text)
    change = int(constant[1] or constant[2]) if constant else None
    return Meaning(_flow(mnemonic, _PPC_FLOWS), frozenset(written), change, mnemonic != "bctr")


_S390_FLOWS = {
    "call": "brasl?|basr?",
    "jump": "jg?",
    "branch": r"j(?!g?nop)\w+|brct[gh]?|brx\w+|cl?g?[ir]j\w*",
    "indirect": r"bi?(n?(o|e|z|h|l|p|m|he|le|lh))?r?|cl?g?[ir]b\w*",
    "system-call": "svc",
}


def _s390x(text: str) -> Meaning:
    mnemonic, _, rest = text.partition(" ")
    operands = rest.split(",")
    flow = _flow(mnemonic, _S390_FLOWS)
    if flow == "indirect" and rest == "%r14":
        flow = "return"
    elif flow == "indirect" and rest == "%r0":  # does not branch
        flow, mnemonic = "next", "nopr"
    elif mnemonic == "basr" and operands[1] == "%r0":  # only reads the pc
        flow = "next"
    elif mnemonic == "bras" and operands[0] != "%r14":  # jumps over constants
        flow = "jump"
    only_reads = re.match(
        "st|c(?!s|ds|ksm|[^ ]*[bdx]r[a]?$)|[ck][dex]br|k[dex]b|t|ex|nop|sfpc|sfasr|ppa|ntstg", mnemonic
    )
    targets = [] if only_reads or flow != "next" else operands[:1]
    if mnemonic == "lmg":
        first, last = (int(operand[2:]) for operand in operands[:2])
        targets = [f"%r{(first + step) % 16}" for step in range((last - first) % 16 + 1)]
    written = {name[1:] for name in targets if re.fullmatch(r"%[rf]\d+", name)}
    constant = re.fullmatch(r"ag[hf]i %r15,(-?\d+)|lay? %r15,(-?\d+)\(%r15\)", text)
    change = int(constant[1] or constant[2]) if constant else None
    return Meaning(flow, frozenset(written), change, mnemonic not in ("br", "b", "bi"))


READERS: dict[str, Callable[[str], Meaning]] = {
    "aarch64": _aarch64,
    "arm": _arm,
    "i386": lambda text: _x86(text, 4),
    "ppc64le": _ppc64le,
    "riscv64": _riscv64,
    "s390x": _s390x,
    "x86_64": lambda text: _x86(text, 8),
}
