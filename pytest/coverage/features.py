"""The names of everything that CFI can hold, and why no sample uses some of them."""

from generator.dwarf import Cfa, Op, Pointer

_FAMILIES = (Op.LIT, Op.BREG)


def instruction_name(opcode: Cfa) -> str:
    return f"DW_CFA_{opcode.name.lower()}".replace("gnu", "GNU").replace("aarch64", "AARCH64")


def operation_name(number: int) -> str:
    for family in _FAMILIES:
        if family <= number < family + 32:
            return f"DW_OP_{family.name.lower()}{number - family}"
    return f"DW_OP_{Op(number).name.lower()}"


def encoding_names(encoding: int) -> set[str]:
    parts = {encoding & 0x0F, *filter(None, (encoding & 0x70, encoding & 0x80))}
    return {f"DW_EH_PE_{Pointer(part).name.lower()}" for part in ([encoding] if encoding == 0xFF else parts)}


# What the suite must cover.
REQUIRED = [
    *map(instruction_name, Cfa),
    *(operation_name(op + index) for op in Op for index in range(32 if op in _FAMILIES else 1)),
    *(f"DW_EH_PE_{encoding.name.lower()}" for encoding in Pointer),
]


def _operations(names: str) -> tuple[str, ...]:
    return tuple(f"DW_OP_{name}" for name in names.split())


EXPLAINED: dict[tuple[str, ...], str] = {
    _operations("addrx constx call2 call4 call_ref const_type convert deref_type regval_type reinterpret"): (
        "DWARF 5 (6.4.2) forbids them in CFI: they depend on other debug sections."
    ),
    _operations("push_object_address call_frame_cfa"): (
        "DWARF 5 (6.4.2) forbids them in CFI: there is no object, and the CFA would be circular."
    ),
    _operations("fbreg"): "The frame base belongs to a function's entry in .debug_info.",
    _operations("reg0..31 regx piece bit_piece implicit_value implicit_pointer stack_value"): (
        "They make location descriptions (DWARF 5, 2.6), and CFI takes only expressions (2.5)."
    ),
    _operations("xderef xderef_size xderef_type"): "A Linux process has one address space.",
    _operations("form_tls_address"): "A sample holds no thread pointer and no thread-local memory.",
    _operations("entry_value"): "It needs the caller's frame, which is what the CFI is to find.",
    _operations("GNU_*"): (
        "All but one are earlier names of the above or serve .debug_info. "
        "DW_OP_GNU_encoded_addr is an extension of libgcc's that is not in DWARF."
    ),
    ("DW_CFA_MIPS_advance_loc8", "DW_CFA_GNU_window_save"): "They belong to MIPS and SPARC.",
    ("DW_EH_PE_signed",): "It is the bit that the signed formats have, and no format of its own.",
}
