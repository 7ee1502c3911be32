"""Lays out CIEs, FDEs and the search table, as DWARF 5 (section 6.4.1) and the LSB describe them."""

from random import Random

from generator.dwarf import Data, Pointer
from generator.style import EH_FRAME_ADDRESS, TEXT_ADDRESS, Style

HEADER_ADDRESS = EH_FRAME_ADDRESS - 0x1000
# An unwinder only steps over the personality and LSDA pointers, so they point nowhere.
SKIPPED_ENCODINGS = (
    *(Pointer.ABSPTR, Pointer.UDATA2, Pointer.UDATA4, Pointer.UDATA8, Pointer.ULEB128, Pointer.SLEB128),
    *(Pointer.PCREL | form for form in (Pointer.SDATA2, Pointer.SDATA4, Pointer.SDATA8)),
)


def entry(style: Style, label: str, body: Data) -> Data:
    escape = [".4byte 0xffffffff"] if style.offset_size == 8 else []
    length = f".{style.offset_size}byte {label}_end - {label}_body"
    padding = f".balign {style.machine.word}, 0"
    return [f"{label}:", *escape, length, f"{label}_body:", *body, padding, f"{label}_end:"]


def augmentation_data(style: Style, fields: Data) -> Data:
    return [".byte 3f - 2f", "2:", *fields, "3:"] if style.augmentation else []


class Cie:
    def __init__(self, random: Random, style: Style, label: str) -> None:
        self.style = style
        self.label = label
        self.personality_encoding = random.choice(SKIPPED_ENCODINGS)
        self.lsda_encoding = random.choice(SKIPPED_ENCODINGS)

    def data(self, instructions: Data) -> Data:
        style, machine = self.style, self.style.machine
        body = [
            f".{style.offset_size}byte {0 if style.section == 'eh_frame' else -1}",
            f".byte {style.version}",
            f'.asciz "{style.augmentation}"',
            *([f".byte {machine.word}, 0"] if style.version == 4 else []),
            f".uleb128 {style.code_alignment}",
            f".sleb128 {style.data_alignment}",
            f"{'.byte' if style.version == 1 else '.uleb128'} {machine.dwarf[machine.return_column]}",
        ]
        fields = {
            "R": [f".byte {style.encoding:#x}"],
            "L": [f".byte {self.lsda_encoding:#x}"],
            "P": [f".byte {self.personality_encoding:#x}", *style.number(self.personality_encoding, "0x321")],
        }
        body += augmentation_data(style, [line for key in style.augmentation[1:] for line in fields[key]])
        return entry(style, self.label, body + instructions)

    def fde(self, function: str, instructions: Data) -> Data:
        style, label = self.style, f".Lfde_{function}"
        in_eh_frame = style.section == "eh_frame"
        owner = f"{label}_body - {self.label}" if in_eh_frame else f"{self.label} - .Ldebug_frame"
        body = [
            f".{style.offset_size}byte {owner}",
            *style.code_pointer(function),
            *style.number(style.encoding, f".L{function}_end - {function}"),
            *augmentation_data(
                style, style.number(self.lsda_encoding, "0x123") if "L" in style.augmentation else []
            ),
        ]
        return entry(style, label, body + instructions)


def search_table(functions: list[str]) -> Data:
    """.eh_frame_hdr, for functions in the order of their addresses."""
    text, frames = TEXT_ADDRESS - HEADER_ADDRESS, EH_FRAME_ADDRESS - HEADER_ADDRESS
    encodings = Pointer.PCREL | Pointer.SDATA4, Pointer.UDATA4, Pointer.DATAREL | Pointer.SDATA4
    return [
        f".byte 1, {', '.join(map(hex, encodings))}",
        f".4byte {frames - 4}, {len(functions)}",
        *(f".4byte {text} + ({name} - .Ltext), {frames} + (.Lfde_{name} - .Leh_frame)" for name in functions),
    ]
