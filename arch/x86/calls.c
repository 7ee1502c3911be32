/* The encodings of a call, by which a return address is recognised. */
#include "arch/x86/frames.h"

const struct code_pattern x86_call_patterns[] = {
    {5, 0xe8, 0xff, 0},     /* call rel32 */
    {2, 0xd0ff, 0xf8ff, 0}, /* call *%reg */
    {2, 0x10ff, 0xf8ff, 0}, /* call *(%reg) */
    {3, 0x14ff, 0xffff, 0}, /* call *(%base,%index) */
    {3, 0x50ff, 0xf8ff, 0}, /* call *disp8(%reg) */
    {4, 0x54ff, 0xffff, 0}, /* call *disp8(%base,%index) */
    {6, 0x15ff, 0xffff, 0}, /* call *disp32 */
    {6, 0x90ff, 0xf8ff, 0}, /* call *disp32(%reg) */
    {7, 0x14ff, 0x7fff, 0}, /* call *disp32(%base,%index) */
    {0},
};
