"""Every EHABI entry that readelf decodes, run here from readelf's words, against the judge's rows."""

import re
import subprocess

import pytest

from driver.architectures import ARCHITECTURES
from driver.command import REPOSITORY
from tables.rows import EHABI, list_rows

ARM = ARCHITECTURES["arm"]
NAMES = {"r13": "sp", "r14": "lr", "r15": "pc"}


def row_of(words):
    """None for an entry that restores SP, whose row is an expression."""
    base, offset, slots = "sp", 0, {}
    for line in words:
        if change := re.fullmatch(r"vsp = vsp ([-+]) (\d+)", line):
            offset += int(change[1] + change[2])
        elif source := re.fullmatch(r"vsp = (r\d+)", line):
            if slots:
                return None
            base, offset = source[1], 0
        elif vectors := re.fullmatch(r"pop \{D(\d+)(?:-D(\d+))?\}", line):
            offset += 8 * (int(vectors[2] or vectors[1]) - int(vectors[1]) + 1)
        elif line != "finish":
            for name in re.fullmatch(r"pop \{(.*)\}", line)[1].split(", "):
                slots[int(name[1:])] = offset
                offset += 4
    if 13 in slots:
        return None
    link = slots.pop(15 if 15 in slots else 14, None)
    saved = [f"{NAMES.get(f'r{each}', f'r{each}')}=[CFA{slots[each] - offset:+}]" for each in sorted(slots)]
    return_address = "same" if link is None else f"[CFA{link - offset:+}]"
    return " ".join([f"(ehabi) CFA={base}{offset:+}", *saved, f"ra={return_address}"])


@pytest.mark.parametrize("name", ["libc.so.6", "libstdc++.so.6", "static"])
def test_every_row_equals_readelfs(name, tmp_path):
    if name == "static":
        # readelf reads past a personality routine only if it knows its name.
        path = ARM.compile(
            REPOSITORY / "targets/root/throw.cc",
            tmp_path / name,
            "-static",
            f"-I{REPOSITORY}/targets/support",
        )
    else:
        path = subprocess.check_output([ARM.tool("g++"), f"-print-file-name={name}"], text=True).strip()
    listing = subprocess.check_output([ARM.tool("readelf"), "--unwind", path], text=True)
    entries = re.findall(r"^(0x\w+)[^:\n]*: (.*)\n((?: .*\n)*)", listing, re.M)
    rows = list_rows("arm", EHABI, path, 0, int(entries[-1][0], 16) + 1)
    ours = {row.start: text for row, text in rows.items()}
    compared = 0
    for start, heading, body in entries:
        words = re.findall(r"^  (?:0x\w\w +)+(.*)", body, re.M)
        if "cantunwind" in heading:
            assert not any(int(start, 16) in row for row in rows), start
        elif words and row_of(words):
            assert ours[int(start, 16)] == row_of(words), start
            compared += 1
    assert compared > 100
