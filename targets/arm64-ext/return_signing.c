/*
 * Return addresses that are signed with either key, in leaves too. The program fails unless some saved
 * return address really carries an authentication code.
 *
 * @architectures aarch64
 * @runtime freestanding
 * @variants pac-ret leaf b-key
 * @vary compiler
 * @flags[pac-ret] -mbranch-protection=pac-ret
 * @flags[leaf] -mbranch-protection=pac-ret+leaf
 * @flags[b-key] -mbranch-protection=pac-ret+b-key
 * @shows readelf --debug-dump=frames "DW_CFA_(GNU_window_save|AARCH64_negate_ra_state)"
 * @lacks[!leaf] objdump --disassemble=leaf paci.sp
 * @shows[leaf] objdump --disassemble=leaf paciasp
 * @shows[b-key] objdump --disassemble=descend pacibsp
 * @shows[b-key] readelf --debug-dump=frames 'Augmentation: +"zRB"'
 * @stack leaf descend descend descend descend main
 */
#include "target.h"

static FRAME long leaf(void)
{
    return opaque(0);
}

/* Counts the signed addresses. One code in 128 is zero, so a single frame would not do. */
static FRAME long descend(long depth)
{
    void *const *frame_record = __builtin_frame_address(0);
    long is_signed = (unsigned long)frame_record[1] >> 48 != 0;

    if (depth == 0)
        return is_signed + leaf();
    return is_signed + HOLDING_PATTERNS(descend(depth - 1));
}

int main(void)
{
    return descend(3) == 0;
}
