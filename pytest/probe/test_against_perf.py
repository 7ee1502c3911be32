"""probe gives the addresses and the fetch arguments that `perf probe -D` gives."""

import os
import re
import subprocess

import pytest

from driver.architectures import ARCHITECTURES
from driver.command import unwindiff
from probe.subject import build, place

# Left out is what perf 6.1 gets wrong, which docs/probe.md lists and the tests against GDB cover.
QUESTIONS = [
    ("walk", ["depth", "p", "p->value", "second=p->next->value"]),
    (place("walk-recursion"), ["lw.weight", "lw.inverse", "lw.half", "a[2]", "link.next->value", "n=a[0]:u"]),
    (place("walk-return"), ["lw.weight", "a[3]", "link.value"]),
    ("scaled", ["factor"]),
    (place("scaled-call"), ["product", "factor"]),
    (place("aligned-call"), ["wide", "seed"]),
    (place("shapes-call"), ["text:string", "counter", "colour:x32"]),
]


def definitions(output):
    """{file and offset: arguments}. perf prints no type for a pointer member, and none is x64."""
    lines = [line.split()[1:] for line in output.splitlines() if line.startswith("p:")]
    return {words[0]: [re.sub(r":[ux]64$", "", word) for word in words[1:]] for words in lines}


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("compiler, dwarf", [("gcc", "-gdwarf-5"), ("clang", "-gdwarf-4")])
def test_definitions_equal_perfs(tmp_path, compiler, dwarf, level):
    program = build(ARCHITECTURES["x86_64"], compiler, tmp_path / "app", level, dwarf)
    answered = []
    for where, variables in QUESTIONS:
        theirs = subprocess.run(
            ["perf", "probe", "-x", program, "-D", " ".join([where, *variables])],
            env={**os.environ, "HOME": str(tmp_path)},
            capture_output=True,
            text=True,
        )
        ours = unwindiff("probe", program, where, *variables)
        if theirs.returncode == 0:
            assert definitions(ours.stdout) == definitions(theirs.stdout) != {}
            answered.append(where)
        else:
            refusals = (
                "sharing the address|don't support this variable location|location of the 'factor' variable"
            )
            assert re.search(refusals, theirs.stderr)
    assert {"walk", place("walk-recursion"), place("walk-return")} <= set(answered)
