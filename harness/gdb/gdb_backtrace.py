"""Runs inside GDB, and answers the harness's requests: a line in, a line out.

    version                                 ok VERSION
    connect ARCH ORDER FRAMES LINE SP REG... ok
    load CODE_ADDRESS BIAS PATH [DEBUG]     ok
    unload CODE_ADDRESS                     ok
    backtrace                               FRAME,FRAME,.STOP DETAIL

ORDER is big or little. FRAMES bounds a backtrace, and LINE is the size of the blocks of stack that GDB reads.
Addresses and values are hexadecimal, and so are the bytes of paths. A frame is F, or S for a signal
trampoline, then its pc and the registers named in `connect`, with ? for one that GDB does not know.
A reply that starts with ! names an error of this script. Any other says why GDB cannot do what was asked.
"""

from __future__ import annotations

import os
import re
import traceback
from typing import Callable

import gdb  # type: ignore[import]

SETTINGS = """
set auto-load off
set debug-file-directory /dev/null
set sysroot /dev/null
set osabi GNU/Linux
set language c
set backtrace past-main on
set backtrace past-entry on
set trust-readonly-sections on
set remotetimeout 600
maint set internal-error quit yes
maint set internal-error corefile no
maint set internal-warning corefile no
"""

# Not every build or release has these.
OPTIONAL_SETTINGS = [
    "set debuginfod enabled off",
    "set index-cache enabled off",
    "maint set internal-error backtrace off",
    "maint set backtrace-on-fatal-signal off",
]

STOPS = {
    gdb.FRAME_UNWIND_OUTERMOST: "root",
    gdb.FRAME_UNWIND_MEMORY_ERROR: "memory-error",
    gdb.FRAME_UNWIND_UNAVAILABLE: "unavailable",
    gdb.FRAME_UNWIND_INNER_ID: "inner-frame",
    gdb.FRAME_UNWIND_SAME_ID: "same-frame",
    gdb.FRAME_UNWIND_NO_SAVED_PC: "no-saved-pc",
}

PHYSICAL_FRAMES = {gdb.NORMAL_FRAME: "F", gdb.SIGTRAMP_FRAME: "S"}

# GDB finds a register that no callee saved by walking all the frames below, which takes quadratic time.
FRAMES_WITH_REGISTERS = 32
LOOP_CHECK_INTERVAL = 32
SAVE_AREA = 160


def one_line(error: Exception) -> str:
    return " ".join(str(error).split())


def own_error(error: Exception) -> str:
    line = traceback.extract_tb(error.__traceback__)[-1]
    return f"!{type(error).__name__} in {line.name}(), line {line.lineno}: {one_line(error)}"


def output_of(command: str) -> str:
    """GDB decodes the output as UTF-8 once the command is done, but a path in it may have any bytes."""
    try:
        return str(gdb.execute(command, to_string=True))
    except UnicodeDecodeError as error:
        return error.object.decode(errors="replace")


def bits_of(value: gdb.Value) -> int:
    if value.type.code == gdb.TYPE_CODE_FLT:
        # As text, because a conversion to Python's float may change a NaN.
        text = value.format_string(format="z")
        if not text.startswith("0x"):
            raise gdb.error(text)
        return int(text, 16)
    return int(value)


def find_frame(find: Callable[[], gdb.Frame | None]) -> gdb.Frame | None:
    """
    To hand a frame to Python, GDB first looks for its caller. That may fail although `backtrace` would list
    the frame, and is not tried a second time.
    """
    try:
        return find()
    except gdb.error:
        return find()


def has_innermost_frame() -> bool:
    try:
        gdb.newest_frame().pc()
    except gdb.error:
        return False
    return True


class Backtrace(gdb.Command):  # type: ignore[misc]
    """A command, because GDB frees its temporary values only at the end of one."""

    def __init__(self, frame_limit: int, names: tuple[str, ...]) -> None:
        super().__init__("unwindiff-backtrace", gdb.COMMAND_STACK)
        # Not descriptors: each belongs to one architecture, and an ARM64 signal frame may have another.
        self.registers = names
        self.frame_limit = frame_limit
        self.reply = ""

    def describe(self, frame: gdb.Frame, letter: str, depth: int) -> str:
        words = [letter, "%x" % frame.pc()]
        for register in self.registers if depth < FRAMES_WITH_REGISTERS else self.registers[:1]:
            try:
                words.append("%x" % bits_of(frame.read_register(register)))
            except gdb.error:
                words.append("?")
        return " ".join(words) + ","

    def repeats_without_cause(self, frame: gdb.Frame, older: gdb.Frame) -> bool:
        """
        By a stale link register GDB lists one frame again and again, and ever more slowly. A true recursion
        has the return address in each frame, or just above it. Its middle bytes have no mode or signature.
        """
        if older.pc() != frame.pc():
            return False
        low, high = (int(each.read_register(self.registers[0])) for each in (frame, older))
        middle = (frame.pc() >> 8 & 0xFFFF).to_bytes(2, "big")
        try:
            saved = (
                bytes(gdb.selected_inferior().read_memory(low, high - low))
                if 0 < high - low < 4096
                else middle
            )
            saved += bytes(gdb.selected_inferior().read_memory(high, SAVE_AREA))
        except gdb.MemoryError:
            return False
        return middle not in saved and middle[::-1] not in saved

    def walk(self, frames: list[str]) -> str:
        frame: gdb.Frame = find_frame(gdb.newest_frame)
        while len(frames) < self.frame_limit:
            letter = PHYSICAL_FRAMES.get(frame.type())
            if letter:
                frames.append(self.describe(frame, letter, len(frames)))
            older = find_frame(frame.older)
            if older is None:
                reason = frame.unwind_stop_reason()
                if reason == gdb.FRAME_UNWIND_OUTERMOST:
                    return "root"
                if reason == gdb.FRAME_UNWIND_NO_REASON:
                    return "zero-pc" if frame.pc() == 0 else "no-caller"
                return f"{STOPS.get(reason, 'error')} {gdb.frame_stop_reason_string(reason)}"
            if len(frames) % LOOP_CHECK_INTERVAL == 0 and self.repeats_without_cause(frame, older):
                return "frame-limit it repeats a frame that the stack does not hold"
            frame = older
        return "frame-limit"

    def invoke(self, argument: str, from_tty: bool) -> None:
        frames: list[str] = []
        try:
            stop = self.walk(frames)
        except gdb.MemoryError as error:
            stop = f"memory-error {one_line(error)}"
        except gdb.error as error:
            stop = f"error {one_line(error)}"
        except Exception as error:
            # GDB would turn it into a gdb.error, like those of its own.
            self.reply = own_error(error)
            return
        self.reply = f"{''.join(frames)}.{stop}"


class Session:
    def __init__(self) -> None:
        self.descriptors: dict[str, int] = {}
        # GDB searches for unwinders written in Python at every frame. There are none.
        gdb._execute_unwinders = lambda pending_frame: None
        gdb.execute(SETTINGS)
        for setting in OPTIONAL_SETTINGS:
            try:
                gdb.execute(setting)
            except gdb.error:
                pass

    def version(self) -> str:
        return f"ok {gdb.VERSION}"

    def connect(
        self, architecture: str, byte_order: str, frame_limit: str, line_size: str, *registers: str
    ) -> str:
        if architecture not in gdb.architecture_names():
            return "it was built without that architecture; gdb-multiarch has them all"
        if "--without-expat" in output_of("show configuration"):
            return "it was built without XML support, so it cannot read a target description"
        output_of(f"set endian {byte_order}")
        gdb.execute(f"set dcache line-size {line_size}")
        # The socket is in the working directory.
        output_of("target remote remote")
        self.command = Backtrace(int(frame_limit), registers)
        output_of(f"info registers {' '.join(registers)}")
        return "ok"

    def load(self, code_address: str, bias: str, path: str, debug_path: str = "") -> str:
        # Through a descriptor, no byte of the path can be taken for part of a command.
        descriptor = self.descriptors[code_address] = os.open(bytes.fromhex(path), os.O_RDONLY)
        before = gdb.objfiles()
        output_of(f"add-symbol-file /proc/self/fd/{descriptor} -o 0x{bias}")
        added = [objfile for objfile in gdb.objfiles() if objfile not in before]
        sections = re.findall(r"Start: (0x[0-9a-f]+),", output_of("maint info target-sections"))
        if not added or int(code_address, 16) not in (int(start, 16) for start in sections):
            return f"its code is not at 0x{code_address} afterwards"
        if debug_path and len(added) == 1:
            added[0].add_separate_debug_file(
                f"/proc/self/fd/{os.open(bytes.fromhex(debug_path), os.O_RDONLY)}"
            )
        return "ok"

    def unload(self, code_address: str) -> str:
        output_of(f"remove-symbol-file -a 0x{code_address}")
        os.close(self.descriptors.pop(code_address))
        return "ok"

    def backtrace(self) -> str:
        # GDB does not know that the program has moved on. Memory goes first: a frame may be rebuilt from it
        # as soon as the registers are flushed.
        self.command.reply = ""
        failure = ""
        for command in "maint flush dcache", "maint flush register-cache", "unwindiff-backtrace":
            try:
                gdb.execute(command)
            except gdb.error as error:
                # GDB looks at the innermost frame around each command. No other failure is one of unwinding.
                if not self.command.reply and has_innermost_frame():
                    return own_error(error)
                failure = f".error {one_line(error)}"
        return self.command.reply or failure


def main() -> None:
    # GDB's own output must stay out of the replies.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    session = Session()
    for request in os.fdopen(0, "rb"):
        try:
            name, *operands = request.decode().split()
            reply = getattr(session, name)(*operands) + "\n"
        except gdb.error as error:
            reply = f"{one_line(error)}\n"
        except Exception as error:
            reply = f"{own_error(error)}\n"
        replies.write(reply.encode(errors="replace"))
        replies.flush()


main()
