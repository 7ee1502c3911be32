"""Runs inside GDB, and answers the harness's requests: a line in, a line out.

    version                                 ok VERSION
    connect ARCH FRAMES LINE SP REGISTER... ok
    load CODE_ADDRESS BIAS PATH [DEBUG]     ok
    unload CODE_ADDRESS                     ok
    backtrace                               FRAME,FRAME,.STOP DETAIL

FRAMES bounds a backtrace, and LINE is the size of the blocks in which GDB reads the stack.
Addresses and values are hexadecimal, and so are the bytes of paths. A frame is F, or S for a signal
trampoline, then its pc and the registers named in `connect`, with ? for one that GDB does not know.
Any other reply says what went wrong.
"""

from __future__ import annotations

import os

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


def one_line(error: Exception) -> str:
    return " ".join(str(error).split())


class Backtrace(gdb.Command):  # type: ignore[misc]
    """A command, because GDB frees its temporary values only at the end of one."""

    def __init__(self, frame_limit: int, names: tuple[str, ...]) -> None:
        super().__init__("unwindiff-backtrace", gdb.COMMAND_STACK)
        described = gdb.selected_inferior().architecture().registers()
        # A descriptor saves a search by name at each read, but an alias has none.
        self.registers = [described.find(name) or name for name in names]
        self.frame_limit = frame_limit
        self.reply = ""

    def describe(self, frame: gdb.Frame, letter: str, depth: int) -> str:
        words = [letter, "%x" % frame.pc()]
        for register in self.registers if depth < FRAMES_WITH_REGISTERS else self.registers[:1]:
            try:
                words.append("%x" % int(frame.read_register(register)))
            except gdb.error:
                words.append("?")
        return " ".join(words) + ","

    def walk(self, frames: list[str]) -> str:
        frame = gdb.newest_frame()
        while len(frames) < self.frame_limit:
            letter = PHYSICAL_FRAMES.get(frame.type())
            if letter:
                frames.append(self.describe(frame, letter, len(frames)))
            older = frame.older()
            if older is None:
                reason = frame.unwind_stop_reason()
                if reason == gdb.FRAME_UNWIND_OUTERMOST:
                    return "root"
                if reason == gdb.FRAME_UNWIND_NO_REASON:
                    return "zero-pc" if frame.pc() == 0 else "no-caller"
                return f"{STOPS.get(reason, 'error')} {gdb.frame_stop_reason_string(reason)}"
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

    def connect(self, architecture: str, frame_limit: str, line_size: str, *registers: str) -> str:
        if architecture not in gdb.architecture_names():
            return "it was built without that architecture; gdb-multiarch has them all"
        if "--without-expat" in gdb.execute("show configuration", to_string=True):
            return "it was built without XML support, so it cannot read a target description"
        gdb.execute(f"set dcache line-size {line_size}")
        # The socket is in the working directory.
        gdb.execute("target remote remote", to_string=True)
        self.command = Backtrace(int(frame_limit), registers)
        for register in registers:
            gdb.newest_frame().read_register(register)
        return "ok"

    def load(self, code_address: str, bias: str, path: str, debug_path: str = "") -> str:
        # Through a descriptor, no byte of the path can be taken for part of a command.
        descriptor = self.descriptors[code_address] = os.open(bytes.fromhex(path), os.O_RDONLY)
        before = gdb.objfiles()
        gdb.execute(f"add-symbol-file /proc/self/fd/{descriptor} -o 0x{bias}", to_string=True)
        added = [objfile for objfile in gdb.objfiles() if objfile not in before]
        sections = gdb.execute("maint info target-sections", to_string=True).split("Start: ")[1:]
        if not added or int(code_address, 16) not in (int(text.split(",")[0], 16) for text in sections):
            return f"its code is not at 0x{code_address} afterwards"
        if debug_path and len(added) == 1:
            added[0].add_separate_debug_file(
                f"/proc/self/fd/{os.open(bytes.fromhex(debug_path), os.O_RDONLY)}"
            )
        return "ok"

    def unload(self, code_address: str) -> str:
        gdb.execute(f"remove-symbol-file -a 0x{code_address}", to_string=True)
        os.close(self.descriptors.pop(code_address))
        return "ok"

    def backtrace(self) -> str:
        # GDB does not know that the program has moved on. Memory goes first: a frame may be rebuilt from it
        # as soon as the registers are flushed.
        self.command.reply = ""
        try:
            gdb.execute("maint flush dcache\nmaint flush register-cache\nunwindiff-backtrace")
        except gdb.error as error:
            return self.command.reply or f".error {one_line(error)}"
        return self.command.reply


def main() -> None:
    # GDB's own output must stay out of the replies.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    session = Session()
    for request in os.fdopen(0, "rb"):
        name, *operands = request.decode().split()
        try:
            reply = getattr(session, name)(*operands)
        except (gdb.error, OSError, ValueError) as error:
            reply = one_line(error)
        replies.write(reply.encode(errors="replace") + b"\n")
        replies.flush()


main()
