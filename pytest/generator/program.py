"""A whole freestanding program from a seed."""

import re
from pathlib import Path
from random import Random

from driver.architectures import ARCHITECTURES
from generator.dwarf import Cfa, Data, instruction, uleb128
from generator.calls import main_function, random_function
from generator.functions import Function
from generator.injection import INJECTORS, TARGET_WORD
from generator.machines import Machine
from generator.spelling import Speller, line_label
from generator.state import Instruction
from generator.style import EH_FRAME_ADDRESS, TEXT_ADDRESS, Style, random_style
from generator.tables import HEADER_ADDRESS, Cie, search_table

FUNCTION_COUNT = 10
CIE_COUNT = 4
DATA_ADDRESS = EH_FRAME_ADDRESS + 0x40000

# The assembler and the linker rewrite sections that have the usual names, so these get them only here.
LINKER_SCRIPT = f"""
PHDRS {{ code PT_LOAD FILEHDR PHDRS; tables PT_LOAD; data PT_LOAD; note PT_NOTE; header PT_GNU_EH_FRAME; }}
SECTIONS {{
    . = {TEXT_ADDRESS - 0x1000:#x} + SIZEOF_HEADERS;
    .note.gnu.build-id : {{ *(.note.gnu.build-id) }} :code :note
    .text {TEXT_ADDRESS:#x} : {{ *(.text) }} :code
    .eh_frame_hdr {HEADER_ADDRESS:#x} : {{ *(.raw_eh_frame_hdr) }} :tables :header
    .eh_frame {EH_FRAME_ADDRESS:#x} : {{ *(.raw_eh_frame) }} :tables
    .data {DATA_ADDRESS:#x} : {{ *(.data) }} :data
    .debug_frame 0 : {{ *(.raw_debug_frame) }}
}}
"""


def symbol(name: str, body: Data) -> Data:
    head = ["", f".globl {name}", f".type {name}, %function", f"{name}:"]
    return [*head, *body, f".L{name}_end:", f".size {name}, . - {name}"]


def code(function: Function) -> Data:
    lines = [f"{line_label(function, index)}: {line.text}" for index, line in enumerate(function.lines)]
    return symbol(function.name, lines)


def entry_point(machine: Machine) -> Data:
    steps = [
        Instruction("constant", name, number=0xA000 + machine.dwarf[name]) for name in machine.callee_saved
    ]
    steps += [Instruction("call", label="main"), Instruction("exit")]
    injector = INJECTORS[machine.name]
    lines = symbol("_start", [injector.install, *(step.text(machine) for step in steps)])
    return lines + symbol("handler", [injector.handler]) + symbol("restorer", [injector.restorer])


def data(machine: Machine, functions: list[Function]) -> Data:
    word = f".{machine.word}byte"
    words = [TARGET_WORD, *(f".L{function.name}_return_address" for function in functions)]
    return [
        "",
        ".data",
        ".balign 8",
        f".Laction: {word} {INJECTORS[machine.name].action}",
        *(f"{label}: {word} 0" for label in words),
    ]


def frame_tables(random: Random, machine: Machine, functions: list[Function]) -> Data:
    styles = [Style(machine), *(random_style(random, machine) for _ in range(CIE_COUNT))]
    if machine.millicode_link:
        styles.append(random_style(random, machine.for_millicode()))
    owners = [
        (Cie(random, style, f".Lcie{index}"), Speller(random, style)) for index, style in enumerate(styles)
    ]
    sections: dict[str, Data] = {"eh_frame": [], "debug_frame": []}
    for cie, speller in owners:
        sections[cie.style.section] += cie.data(speller.initial_instructions)
    root = instruction(Cfa.UNDEFINED, uleb128(machine.dwarf[machine.return_column]))
    sections["eh_frame"] += owners[0][0].fde("_start", root) + owners[0][0].fde("handler", [])

    indexed = set()
    for function in random.sample(functions, len(functions)):
        fitting = [owner for owner in owners[1:] if owner[0].style.machine == function.machine]
        cie, speller = owners[0] if function.name == "main" else random.choice(fitting)
        sections[cie.style.section] += cie.fde(function.name, speller.function(function))
        if cie.style.section == "eh_frame":
            indexed.add(function.name)
    header = search_table(
        ["_start", "handler", *(function.name for function in functions if function.name in indexed)]
    )
    return [
        *("", '.section .raw_eh_frame_hdr, "a"', *header),
        *("", '.section .raw_eh_frame, "a"', ".Leh_frame:", *sections["eh_frame"], ".4byte 0"),
        *("", '.section .raw_debug_frame, ""', ".Ldebug_frame:", *sections["debug_frame"]),
    ]


def source(machine: Machine, seed: int) -> str:
    """The same seed gives the same text."""
    random = Random(f"{machine.name} {seed}")
    functions: list[Function] = []
    for index in range(FUNCTION_COUNT):
        functions.append(random_function(random, machine, f"function{index}", functions))
    functions.append(main_function(random, machine, functions))
    functions = [each for function in functions for each in (function, *function.helpers)]
    lines = [f"/* {machine.name}, seed {seed} */", machine.templates.get("preamble", "")]
    lines += [".text", ".Ltext:", *entry_point(machine)]
    lines += [line for function in functions for line in code(function)]
    lines += frame_tables(random, machine, functions) + data(machine, functions)
    if not machine.has_wide_differences:
        lines = [re.sub(r"^\s*\.8byte (.*)", r".4byte \1, ((\1) >> 32) & 0xffffffff", line) for line in lines]
    return "\n".join([*lines, '.section .note.GNU-stack, ""', ""])


def build(machine: Machine, seed: int, folder: Path) -> Path:
    """Leaves the program in `folder`, with its source beside it."""
    folder.mkdir(parents=True, exist_ok=True)
    program = folder / f"seed-{seed}"
    assembly, script = program.with_suffix(".s"), program.with_suffix(".ld")
    assembly.write_text(source(machine, seed))
    script.write_text(LINKER_SCRIPT)
    flags = "-nostdlib", "-static", "-no-pie", "-Wl,--build-id,--traditional-format", "-T", script
    return ARCHITECTURES[machine.name].compile(assembly, program, *flags)
