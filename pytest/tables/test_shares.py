from driver.architectures import ARCHITECTURES
from driver.command import unwindiff
from tables.shares import shares

SOURCE = """
__attribute__((naked)) void framed(void)
{
    __asm__("push %rbp; .cfi_adjust_cfa_offset 8; .cfi_offset rbp, -16; mov %rsp, %rbp; nop; pop %rbp;"
            ".cfi_adjust_cfa_offset -8; .cfi_restore rbp; ret");
}

int main(void)
{
    framed();
}
"""


def test_frame_pointers_miss_a_caller_just_where_the_record_is_not_in_place(tmp_path):
    (tmp_path / "framed.c").write_text(SOURCE)
    program = ARCHITECTURES["x86_64"].compile(
        tmp_path / "framed.c", tmp_path / "framed", "-O0", "-Wa,--gsframe"
    )
    unwindiff("record", "--gdb", "off", "--from", "framed", "-o", tmp_path / "capture", "--", program)
    # The record is in place at the nop and at the pop.
    assert shares(tmp_path / "capture") == (5, {"DWARF": 5, "SFrame": 5, "frame pointers": 2})
