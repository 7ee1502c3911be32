/* For x86-64 at -O0: a leaf saves below SP the register that carries its caller's CFA. */
void leaf(void);

__asm__(".text\n"
        ".type leaf, @function\n"
        "leaf:\n"
        ".cfi_startproc\n"
        "mov %rbp, -8(%rsp)\n"
        ".cfi_offset rbp, -16\n"
        "nop\n"
        ".cfi_restore rbp\n"
        "ret\n"
        ".cfi_endproc\n"
        ".size leaf, . - leaf\n");

int main(void)
{
    leaf();
    return 0;
}
