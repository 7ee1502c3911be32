"""The right party is blamed, and a check of the CFI says what it could not check."""

import json
import re

import pytest

from conformance.corpus import CAPTURES
from conformance.evidence import samples_of
from driver.architectures import ARCHITECTURES
from driver.audits import audit
from driver.command import REPOSITORY, check, unwind, unwindiff
from judge.scripts import Cases, cut

SUPPORT = REPOSITORY / "targets" / "support"
INCLUDES = [f"-I{SUPPORT / folder}" for folder in (".", "x86_64")]


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    return Cases(tmp_path_factory.mktemp("blame"), "blame.S", *INCLUDES)


def verdict_at(cases, label, unwinder):
    (run,) = check("-u", unwinder, cases.capture).values()
    (finding,) = [each for each in run["findings"] if cases.sample_at(label) in samples_of(each)]
    return finding["outcome"], finding["cause"], finding["symbol"]


def cfi_of(capture, *options, status):
    result = unwindiff("check", "--strict-cfi", "--json", "-", *options, capture, status=status)
    return json.loads(result.stdout)["cfi"][0]


def test_a_popped_slot_does_not_make_a_wrong_row_further_up_a_guess(cases):
    def follow_the_row(answer):
        answer["frames"] = [{"pc": frame["pc"], "registers": {}} for frame in answer["frames"][:2]]
        answer["frames"].append({"pc": 0x7777, "registers": {}})

    adapter = cases.editing(after_pop=follow_the_row)
    assert verdict_at(cases, "after_pop", adapter) == ("wrong-frame", "bad-cfi", "wrong_anchor")


def test_an_unwinder_may_stop_at_a_cfa_that_no_callee_has_to_preserve(cases):
    assert verdict_at(cases, "in_leaf", cases.editing(in_leaf=cut(2))) == (
        "short",
        "bad-cfi",
        "cfa_in_scratch",
    )


@pytest.mark.parametrize("unwinder", ["builtin", "libdw", "gdb"])
def test_a_wrong_row_that_reads_the_red_zone_is_blamed(cases, unwinder):
    assert verdict_at(cases, "misplaced_cfa", unwinder)[1:] == ("bad-cfi", "wrong_below_sp")


def test_without_true_stacks_an_impossible_row_is_not_called_a_limit_of_the_dump(tmp_path):
    capture = Cases(tmp_path, "impossible.S", *INCLUDES).capture
    options = ["-u", "builtin-strict", "--symfs", capture / "root", "--json", "-"]
    result = unwindiff("check", *options, capture / "perf.data", status=None)
    (completeness,) = json.loads(result.stdout)["completeness"]
    assert [each["cause"] for each in completeness["causes"]] == ["unknown"]


def test_the_check_of_the_cfi_sees_the_red_zone(cases):
    cfi = cfi_of(cases.capture, "--only", "cases:wrong_below_sp", status=1)
    assert (cfi["samples_checked"], cfi["samples_wrong"], cfi["samples_not_checked"]) == (5, 1, {})


def test_without_only_all_code_is_checked_even_if_the_unwinder_gets_through(cases):
    assert any(each["fails"] for each in cfi_of(cases.capture, status=1)["findings"])
    cfi = cfi_of(cases.capture, "-u", cases.editing(), status=0)
    assert {each["symbol"] for each in cfi["findings"]} == {
        "wrong_anchor",
        "cfa_in_scratch",
        "wrong_below_sp",
        "recursive",
    }


def test_a_false_cfa_in_millicode_is_not_held_against_its_caller():
    """At its `jr t0`, __riscv_save_2 has raised SP without saying so, and so names a wrong slot for ra."""
    capture = CAPTURES / "return-address" / "millicode-riscv64"
    cfi = cfi_of(capture, "--only", "millicode:worker", status=0)
    assert (cfi["findings"], cfi["samples_not_checked"]) == ([], {"callee-cfi": 1})
    assert "__riscv_save_2" in {each["symbol"] for each in cfi_of(capture, status=1)["findings"]}


@pytest.mark.parametrize(
    "before, body, wrong",
    [
        ("", ".cfi_offset ra, -8; nop", set()),
        ("", ".cfi_offset ra, -8; li ra, 1", set()),
        ("", ".cfi_offset ra, -16; nop", {"helper"}),
        ("", ".cfi_offset ra, -16; li ra, 1", {"helper"}),
        ("li ra, 1", ".cfi_offset ra, -8; nop", {"caller"}),
    ],
)
def test_millicode_answers_for_the_link_register_that_it_saves(before, body, wrong, tmp_path):
    helper = (
        ".cfi_return_column t0\naddi sp, sp, -16\n.cfi_def_cfa_offset 16\nsd ra, 8(sp)\n"
        f"{body}\nld ra, 8(sp)\n.cfi_restore ra\naddi sp, sp, 16\n.cfi_def_cfa_offset 0"
    )
    assert_millicode_blames(wrong, before, helper, tmp_path)


def test_outlined_code_whose_rows_name_the_wrong_link_is_blamed_and_not_its_caller(tmp_path):
    assert_millicode_blames({"helper"}, "", "li a0, 1", tmp_path)
    (finding,) = audit(tmp_path / "millicode", "--function", "helper")[0]["findings"]
    mended = tmp_path / "mended"
    mended.mkdir()
    assert_millicode_blames(set(), "", f"{finding['directive']}\nli a0, 1", mended)


def assert_millicode_blames(wrong, before, helper, tmp_path):
    source = tmp_path / "millicode.S"
    source.write_text(
        '#include "assembly.inc"\nfunction _start\n.cfi_undefined DWARF_RETURN_ADDRESS\n'
        "call_to caller\nset_constant RESULT, 0\nexit_with_result\nend_function _start\n"
        f"function caller\nmv t2, ra\n{before}\njal t0, helper\nmv ra, t2\nret\nend_function caller\n"
        f"function helper\n{helper}\njr t0\nend_function helper\n"
    )
    flags = "-nostdlib", "-static", f"-I{SUPPORT}", f"-I{SUPPORT / 'riscv64'}"
    program = ARCHITECTURES["riscv64"].compile(source, tmp_path / "millicode", *flags)
    unwindiff("record", "-o", tmp_path / "capture", "--gdb", "off", "--", program)
    findings = cfi_of(tmp_path / "capture", "-u", "builtin-strict", status=len(wrong))["findings"]
    assert {each["symbol"] for each in findings} == wrong
    audited = unwindiff("audit", "--against", tmp_path / "capture", program, status=len(wrong)).stdout
    assert set(re.findall(r"refuted in (\w+)", audited)) == wrong and "no contradiction" in audited


def test_a_return_address_in_an_unusual_column_is_shown_by_its_register():
    capture = CAPTURES / "return-address" / "millicode-riscv64"
    findings = cfi_of(capture, "--only", "millicode:__riscv_save_2", status=1)["findings"]
    assert findings and all(each["example"]["row"].endswith(" ra(t0)=same") for each in findings)


def test_a_register_that_is_right_by_chance_is_not_checked(cases):
    cfi = cfi_of(cases.capture, "--only", "cases:same_by_chance", status=0)
    assert (cfi["samples_checked"], cfi["samples_not_checked"]) == (2, {"equal-values": 2})
    assert [(each["register"], each["offset"]) for each in cfi["overwrites"]] == [
        ("r12", hex(cases.labels["overwrite"]))
    ]
    text = unwindiff("check", "--strict-cfi", "--only", "cases:same_by_chance", cases.capture).stdout
    assert "no fault" not in text and re.search(r"not checked +2 +equal-values", text)


def test_an_instruction_that_only_reads_a_register_raises_no_doubt(cases):
    assert cfi_of(cases.capture, "--only", "cases:pads", status=0)["samples_not_checked"] == {}


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_equal_values_are_noticed_on_every_architecture(name, tmp_path):
    source = tmp_path / "equal.S"
    source.write_text(
        '#include "assembly.inc"\nfunction _start\n.cfi_undefined DWARF_RETURN_ADDRESS\n'
        "set_constant SAVED1, 7\ncall_to f\nset_constant RESULT, 0\nexit_with_result\nend_function _start\n"
        "function f\ncopy_register SCRATCH0, SAVED0\nstore_word SAVED2, STACK_POINTER, -64\n"
        "set_constant SAVED1, 7\nreturn_to_caller\nend_function f\n"
    )
    flags = "-nostdlib", "-static", f"-I{SUPPORT}", f"-I{SUPPORT / name}"
    program = ARCHITECTURES[name].compile(source, tmp_path / "equal", *flags)
    unwindiff("record", "-o", tmp_path / "capture", "--gdb", "off", "--", program)
    cfi = cfi_of(tmp_path / "capture", "-u", "builtin", status=0)
    assert cfi["samples_not_checked"] == {"equal-values": 1} and len(cfi["overwrites"]) == 1


def test_gdbs_frames_do_not_vouch_for_the_cfi(tmp_path):
    source = tmp_path / "far.c"
    source.write_text(
        "volatile int n;\n__attribute__((noipa)) void callback(void) { n++; }\n"
        "__attribute__((noipa)) void caller(void) { callback(); n++; }\n"
        "int main(void) { while (n < 10000) n++; caller(); return 0; }\n"
    )
    program = ARCHITECTURES["x86_64"].compile(source, tmp_path / "far")
    unwindiff("record", "-o", tmp_path / "capture", "--engine", "qemu", "--from", "callback", "--", program)
    cfi = cfi_of(tmp_path / "capture", "--only", "far:caller", status=1)
    assert (cfi["samples_checked"], cfi["samples_not_checked"]) == (0, {"gdb-frames": cfi["samples"]})
    assert check("-u", "builtin", tmp_path / "capture")["builtin"]["outcomes"] == {"unjudged": cfi["samples"]}


@pytest.mark.parametrize("fields", [("pc",), ("pc", "sp")])
def test_a_pc_that_is_right_by_recursion_does_not_show_that_the_unwinder_got_through(cases, fields):
    answers = [
        {
            "frames": [
                {**{key: int(frame[key], 16) for key in fields}, "registers": {}} for frame in line["frames"]
            ],
            "stop": line["stop"],
        }
        for line in unwind(cases.capture, "builtin-strict")
    ]
    findings = check("-u", cases.adapter(answers), cases.capture, status=0)["scripted"]["findings"]
    assert {each["cause"] for each in findings if each["symbol"] == "recursive"} == {"bad-cfi"}


def test_the_table_says_what_an_unwinder_does_not_claim(cases):
    answers = [
        {**answer, "frames": [{"pc": frame["pc"], "registers": {}} for frame in answer["frames"]]}
        for answer in cases.truth
    ]
    assert (
        "scripted claims no SP and no registers"
        in unwindiff("check", "-u", cases.adapter(answers), cases.capture).stdout
    )
    assert "claims no" not in unwindiff("check", "-u", cases.editing(), cases.capture).stdout
