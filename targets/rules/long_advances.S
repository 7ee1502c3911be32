/*
 * Rows so far apart that their distance needs one, two and four bytes.
 *
 * @architectures i386 x86_64 aarch64
 * @corpus[!x86_64] no
 * @emits DW_CFA_advance_loc DW_CFA_advance_loc1 DW_CFA_advance_loc2 DW_CFA_advance_loc4
 * @reaches advance_loc1 advance_loc2 advance_loc4
 * @clean
 */
#include "cases.inc"

#ifdef __aarch64__
#define CODE_ALIGNMENT 4
#else
#define CODE_ALIGNMENT 1
#endif

main_calls advance_loc1, advance_loc2, advance_loc4

.macro case_with_gap name, units
begin_case \name
    jump_to 1f
    .skip \units * CODE_ALIGNMENT
1:  call_to leaf
end_case \name
.endm

/* The first two have their top bit set, which a signed read would spread. */
case_with_gap advance_loc1, 0x90
case_with_gap advance_loc2, 0x8100
case_with_gap advance_loc4, 0x10000
