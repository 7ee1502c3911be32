"""The choices that hold for a CIE and all its FDEs.

Each rare feature is on in only some CIEs, so an unwinder that lacks one is still tried on the others.
"""

from dataclasses import dataclass
from random import Random

from generator.dwarf import Data, Pointer
from generator.machines import Machine

# The sections lie at fixed addresses, so every pointer is a constant to the assembler, which LEB128 needs.
TEXT_ADDRESS = 0x400000
EH_FRAME_ADDRESS = 0x480000

FORMAT_DIRECTIVES = {
    Pointer.ULEB128: ".uleb128",
    Pointer.UDATA2: ".2byte",
    Pointer.UDATA4: ".4byte",
    Pointer.UDATA8: ".8byte",
    Pointer.SLEB128: ".sleb128",
    Pointer.SDATA2: ".2byte",
    Pointer.SDATA4: ".4byte",
    Pointer.SDATA8: ".8byte",
}
USUAL_ENCODING = Pointer.PCREL | Pointer.SDATA4
CODE_ENCODINGS = (
    *(Pointer.ABSPTR, Pointer.UDATA4, Pointer.SDATA4, Pointer.UDATA8, Pointer.SDATA8, Pointer.ULEB128),
    *(Pointer.PCREL | form for form in (Pointer.ABSPTR, Pointer.SDATA8, Pointer.SLEB128)),
)


@dataclass(frozen=True)
class Style:
    machine: Machine
    section: str = "eh_frame"
    version: int = 1
    offset_size: int = 4
    augmentation: str = "zR"
    encoding: int = USUAL_ENCODING
    code_alignment: int = 1
    data_alignment: int = -4
    cfa_bias: int = 0  # the CFA less the ABI's CFA; SP has a rule of its own unless this is 0
    expression_depth: int = 0  # 0 uses an expression only where nothing else can say it
    rare_forms: bool = False
    sets_location: bool = False

    def number(self, encoding: int, value: str) -> Data:
        form = Pointer(encoding & 0x0F)
        return [f"{FORMAT_DIRECTIVES.get(form, f'.{self.machine.word}byte')} {value}"]

    def code_pointer(self, label: str) -> Data:
        address = f"{TEXT_ADDRESS:#x} + ({label} - .Ltext)"
        if self.encoding & Pointer.PCREL:
            address += f" - {EH_FRAME_ADDRESS:#x} - (1b - .Leh_frame)"
        return ["1:", *self.number(self.encoding, address)]


def random_style(random: Random, machine: Machine) -> Style:
    def rarely(usual: int, *others: int) -> int:
        return random.choice(others) if random.random() < 0.25 else usual

    in_eh_frame = random.random() < 0.85
    augmentation = random.choice(("zR", "zR", "zR", "zPLR", "zLR", "zRP", "z", "")) if in_eh_frame else ""
    leb_forms = () if machine.has_leb_addresses else (Pointer.ULEB128, Pointer.SLEB128)
    encodings = [encoding for encoding in CODE_ENCODINGS if encoding & 0x0F not in leb_forms]
    return Style(
        machine,
        section="eh_frame" if in_eh_frame else "debug_frame",
        version=rarely(1, 3, 4),
        offset_size=4 if in_eh_frame else rarely(4, 8),
        augmentation=augmentation,
        encoding=rarely(USUAL_ENCODING, *encodings) if "R" in augmentation else Pointer.ABSPTR,
        code_alignment=random.choice(machine.code_alignments),
        data_alignment=rarely(-machine.word, -4, -2, -1, 1, 4, -16),
        cfa_bias=rarely(0, 0, 0, -16, 32),
        expression_depth=rarely(0, 1, 2),
        rare_forms=random.random() < 0.6,
        sets_location=random.random() < 0.2,
    )
