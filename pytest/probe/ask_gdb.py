"""
Runs inside GDB. Steps through region(), and writes what GDB makes of each variable in each frame.
At a probe point it also carries out the fetch arguments that it was given, as the kernel would.
"""

import importlib
import json
import os
import re
from typing import Any

gdb: Any = importlib.import_module("gdb")


def register(frame: Any, name: str) -> int:
    # The kernel's names, which mean something else to GDB.
    if frame.architecture().name().startswith("arm"):
        name = {"fp": "r11", "ip": "r12"}.get(name, name)
    general = {entry.name for entry in frame.architecture().registers("general")}
    full_name = next((prefix + name for prefix in "re" if prefix + name in general), name)
    return int(frame.read_register(full_name)) % (1 << 8 * word_size())


def word_size() -> int:
    return int(gdb.lookup_type("long").sizeof)


def read(address: int, size: int) -> int:
    data = bytes(gdb.selected_inferior().read_memory(address, size))
    return int.from_bytes(data, "big" if "big" in gdb.execute("show endian", to_string=True) else "little")


def fetch(frame: Any, text: str, size: int, base: int) -> int:
    if text[0] == "%":
        return register(frame, text[1:])
    if text[0] == "\\":
        return int(text[1:])
    if text.startswith("@+"):
        return read(base + int(text[2:], 16), size)
    offset, inner = text[:-1].split("(", 1)
    return read(fetch(frame, inner, word_size(), base) + int(offset), size)


def carry_out(frame: Any, argument: dict[str, str], base: int) -> dict[str, int]:
    numbers = [int(number) for number in re.findall(r"\d+", argument["type"])]
    width, shift, container = numbers if argument["type"][0] == "b" else (numbers[0], 0, numbers[0])
    bits = fetch(frame, argument["fetch"], container // 8, base) >> shift
    return {"width": width, "bits": bits % 2**width}


def look_at(expression: str) -> dict[str, int]:
    answer = {}
    try:
        value = gdb.parse_and_eval(expression)
        if value.address is not None:
            answer["address"] = int(value.address)
        answer["value"] = int(value)
    except gdb.error:
        pass
    return answer


def describe_step(question: dict[str, Any]) -> dict[str, Any]:
    frame = newest = gdb.newest_frame()
    frames = []
    chain: list[list[int]] = []
    while frame is not None and frame.name() != "main" and len(chain) < 20:
        if frame.type() == gdb.NORMAL_FRAME:
            chain.append([frame.pc(), register(frame, "sp")])
        if frame.name() in question["variables"] and frame.type() != gdb.TAILCALL_FRAME:
            frame.select()
            variables = {name: look_at(name) for name in question["variables"][frame.name()]}
            frames.append({"function": frame.name(), "variables": variables})
        try:
            frame = frame.older()
        except gdb.error:  # after wrong CFI
            break
    fetched = []
    for point in question["points"]:
        if int(point["address"], 16) == newest.pc():
            base = newest.pc() - int(point["file_offset"], 16)
            for argument in point["variables"]:
                try:
                    if argument["status"] == "resolved":
                        fetched.append({**point, **argument, **carry_out(newest, argument, base)})
                except (gdb.MemoryError, OverflowError):  # through a pointer that is not yet set
                    pass
    return {"pc": newest.pc(), "chain": chain, "frames": frames, "fetched": fetched}


def main() -> None:
    with open(os.environ["QUESTION"]) as file:
        question = json.load(file)
    gdb.execute("tbreak *region")
    if gdb.newest_frame().architecture().name().startswith("powerpc"):
        gdb.execute("tbreak *region + 8")  # the local entry
    gdb.execute("continue")
    gdb.execute("set suppress-cli-notifications on")
    steps = []
    while gdb.newest_frame().name() != "main":
        steps.append(describe_step(question))
        pc = gdb.newest_frame().pc()
        while gdb.newest_frame().pc() == pc:
            gdb.execute("stepi", to_string=True)
    with open(os.environ["ANSWER"], "w") as file:
        json.dump(steps, file)
    gdb.execute("kill")


if __name__ == "__main__":
    main()
