/*
 * CIE versions 1, 3 and 4 in both sections, and 64-bit DWARF. That is in .debug_frame alone: for .eh_frame,
 * the LSB and the readers disagree on the size of the field after a 64-bit length.
 *
 * @architectures i386 x86_64 aarch64
 * @runtime own-start
 * @flags -T {here}/parts/raw.ld -Wl,--no-eh-frame-hdr,--traditional-format
 * @variants eh-frame debug-frame dwarf64
 * @shows readelf --debug-dump=frames "(?s)Version: +3.*Version: +4"
 * @shows[debug-frame] readelf --debug-dump=frames " ffffffff CIE"
 * @shows[dwarf64] readelf --debug-dump=frames " ffffffffffffffff CIE"
 * @reaches version_1 version_3 version_4
 * @clean
 */
#include "parts/raw.inc"

#if defined VARIANT_EH_FRAME
#define FORM section=eh_frame
#elif defined VARIANT_DEBUG_FRAME
#define FORM section=debug_frame, augmentation=none
#else
#define FORM section=debug_frame, augmentation=none, offset_size=8
#endif

cie version=1, FORM
raw_function version_1
cie version=3, FORM
raw_function version_3
cie version=4, FORM
raw_function version_4
raw_main_calls version_1, version_3, version_4
