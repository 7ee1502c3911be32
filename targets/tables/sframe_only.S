/*
 * The only table is a .sframe, as the assembler derives it from the same directives as DWARF.
 *
 * @architectures x86_64 aarch64
 * @flags -Wa,--gsframe -Wl,--no-eh-frame-hdr
 * @step {triplet}-objcopy --remove-section .eh_frame {program}
 * @lacks readelf --sections "_frame"
 * @stack leaf outer main
 * @clean
 * @by sframe clean
 * @recovers
 */
#include "parts/chain.inc"
