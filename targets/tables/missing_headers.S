/*
 * .eh_frame can be found through only one kind of header: the file has no .eh_frame_hdr, or no section headers.
 *
 * @variants no-eh-frame-hdr no-sections
 * @flags[no-eh-frame-hdr] -Wl,--no-eh-frame-hdr
 * @lacks[no-eh-frame-hdr] readelf "--segments --sections" "GNU_EH_FRAME|eh_frame_hdr"
 * @step[no-sections] llvm-objcopy --strip-sections {program}
 * @shows[no-sections] readelf --sections "no sections"
 * @stack leaf outer main
 * @clean
 */
#include "parts/chain.inc"
