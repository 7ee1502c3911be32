/*
 * An .eh_frame_hdr that has no table, or whose table has another encoding than the one that linkers use.
 *
 * @architectures i386 x86_64 aarch64
 * @runtime own-start
 * @flags -T {here}/parts/raw.ld -Wl,--no-eh-frame-hdr,--traditional-format
 * @variants omitted absolute wide
 * @shows[omitted] readelf --hex-dump=.eh_frame_hdr " 011bffff "
 * @shows[absolute] readelf --hex-dump=.eh_frame_hdr " 011b0303 "
 * @shows[wide] readelf --hex-dump=.eh_frame_hdr " 011b033c "
 * @stack second first main
 * @clean
 */
#if defined VARIANT_OMITTED
#define TABLE_ENCODING DW_EH_PE_omit
#elif defined VARIANT_ABSOLUTE
#define TABLE_ENCODING DW_EH_PE_udata4
#else
#define TABLE_ENCODING (DW_EH_PE_datarel|DW_EH_PE_sdata8)
#endif
#include "parts/raw.inc"

cie
raw_function first, advance_by_delta, second
raw_function second
raw_main_calls first
