"""`regmap` on our own tables, with the unwinders."""

import json
import re

import pytest

from driver.architectures import ARCHITECTURES
from driver.command import BUILD, unwindiff

# The cases that docs/regmap.md lists as expected failures.
LIMITS = {
    ("aarch64", "libunwind"): "x30 cfa",
    ("s390x", "libunwind"): r"f\d+ cfa|f([89]|1\d) saved",
    ("s390x", "gdb"): r"f\d+ return_address",
}


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_our_table_is_right_and_each_unwinder_gets_through_each_case(arch, tmp_path):
    settings = {"TMPDIR": str(tmp_path)}
    output = unwindiff("regmap", arch, "--json", tmp_path / "results.json", env=settings).stdout
    results = json.loads((tmp_path / "results.json").read_text())
    (table,) = results["tables"]
    roles = {row["name"]: row["role"]["value"] for row in table["registers"] if "role" in row}
    free = [name for name, role in roles.items() if role not in ("STACK_POINTER", "PROGRAM_COUNTER")]
    runs = {run["unwinder"]: run for run in results["unwinders"]}

    assert all(re.search(f"^{name} .* {role} ", output, re.M) for name, role in roles.items())
    assert all(row["dwarf"]["status"] == "confirmed" for row in table["registers"] if row["name"] in free)
    assert set(runs) == {"builtin", "libunwind", "libdw", "gdb"}
    assert bool(runs["libunwind"]["unsupported"]) == ("libunwind.h" not in results["sources"])
    for name, run in runs.items():
        passed = {(case["register"], case["case"]) for case in run["cases"] if case["outcome"] == "correct"}
        missed = {
            (register, case) for register in free for case in ("cfa", "return_address", "saved")
        } - passed
        limits = LIMITS.get((arch, name), "")
        assert run["unsupported"] or all(re.fullmatch(limits, " ".join(each)) for each in missed)
        assert not run["unsupported"] or name == "libunwind"
    assert [path.name for path in tmp_path.iterdir()] == ["results.json"]


def test_an_unwinder_with_a_wrong_map_of_its_own_fails_and_both_registers_are_named():
    adapter = f"confused={BUILD / 'tests' / 'adapter-confused'}"

    output = unwindiff("regmap", "x86_64", "-u", adapter, status=1).stdout

    failures = set(re.findall(r"^confused .* where (\w+) (carries|holds) ", output, re.M))
    assert failures == {("rbx", "carries"), ("rbx", "holds"), ("rcx", "carries"), ("rcx", "holds")}
