"""The audit beside execution: --against, and what `explain` and `check` take from the audit."""

import json
import shutil
import subprocess

import pytest

from driver.audits import AUDITED, audit
from driver.command import BUILD, unwindiff

CAPTURES = BUILD / "share" / "unwindiff" / "suite" / "corpus" / "captures"
each_architecture = pytest.mark.parametrize("arch", AUDITED)
# A callee changes a saved register's slot through a pointer, which the audit takes not to happen.
MISLEADING = """
.globl main
.type main, @function
main: .cfi_startproc
    push %rbx
    .cfi_def_cfa_offset 16
    .cfi_offset %rbx, -16
    mov %rsp, %rdi
    call flip
    mov %rsp, %rdi
    call flip
    pop %rbx
    .cfi_def_cfa_offset 8
    xor %eax, %eax
    ret
.cfi_endproc
flip: .cfi_startproc
    notq (%rdi)
    ret
.cfi_endproc
"""


def planted(arch):
    capture = CAPTURES / "bad-cfi" / f"undescribed_push.planted-{arch}"
    return capture, next((capture / "root").rglob("undescribed_push.planted"))


@each_architecture
def test_execution_confirms_each_refuted_instruction(arch):
    capture, program = planted(arch)
    (file,) = audit("--against", capture, program, status=1)
    against = file["against"]
    refuted = file["instructions"]["refuted"] + file.get("sframe_instructions", {}).get("refuted", 0)
    assert against["refuted_and_wrong"] == against["refuted"] == refuted
    assert against["proved"] > 0 and against["contradictions"] == []


def test_a_stripped_copy_is_the_same_file_and_another_build_is_not(tmp_path):
    capture, program = planted("x86_64")
    shutil.copy(program, tmp_path / "copy")
    subprocess.run(["strip", tmp_path / "copy"], check=True)
    assert audit("--against", capture, tmp_path / "copy")[0]["against"]["proved"] > 0
    assert (
        "nothing was compared"
        in unwindiff("audit", "--against", capture, planted("i386")[1], status=2).stderr
    )


def test_a_proof_that_execution_contradicts_is_our_error(tmp_path):
    (tmp_path / "main.s").write_text(MISLEADING)
    program = AUDITED["x86_64"].compile(tmp_path / "main.s", tmp_path / "main", "-Wl,-z,noexecstack")
    unwindiff("record", "--gdb", "off", "-o", tmp_path / "capture", "--", program)
    unwindiff("audit", program, status=0)
    result = unwindiff("audit", "--against", tmp_path / "capture", program, status=2)
    assert "is proved, but execution shows its row wrong" in result.stdout and "contradicts" in result.stderr


@each_architecture
def test_check_and_explain_show_the_audits_directive(arch):
    capture, _ = planted(arch)
    arguments = "check", "-u", "builtin", "--strict-cfi", "--only", "undescribed*:pushes", capture
    (finding, *_) = json.loads(unwindiff(*arguments, "--json", "-", status=1).stdout)["cfi"][0]["findings"]
    assert finding["audit"]["directive"].startswith(".cfi_adjust_cfa_offset 16")
    assert ".cfi_adjust_cfa_offset 16" in unwindiff(*arguments, status=1).stdout
    assert (
        ".cfi_adjust_cfa_offset 16"
        in unwindiff("explain", "-u", "builtin", capture, finding["first_sample"]).stdout
    )


def test_code_that_never_ran_is_counted_without_its_padding(tmp_path):
    source = MISLEADING.replace("notq (%rdi)", "test %rdi, %rdi\njne 1f\ncld\nret\n.fill 40, 1, 0x90\n1:")
    (tmp_path / "main.s").write_text(source)
    program = AUDITED["x86_64"].compile(tmp_path / "main.s", tmp_path / "main", "-Wl,-z,noexecstack")
    options = "--gdb", "off", "-o", tmp_path / "capture", "-u", "builtin", "--only", "main:flip"
    assert (
        "  2 instructions of flip never ran; by the audit, 2 proved\n"
        in unwindiff("run", *options, "--", program).stdout
    )
