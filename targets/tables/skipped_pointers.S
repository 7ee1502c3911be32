/*
 * Each encoding of a personality and an LSDA. An unwinder needs neither, but must step over the personality
 * to find the encoding of the FDE's addresses. This is also the only sound place for the text-relative,
 * data-relative and function-relative forms, on whose bases the LSB and libgcc disagree.
 *
 * @architectures i386 x86_64 aarch64
 * @runtime own-start
 * @flags -T {here}/parts/raw.ld -Wl,--no-eh-frame-hdr,--traditional-format
 * @variants formats bases
 * @shows[formats] readelf --debug-dump=frames "(?s)data: +00 21.*: +01 a1.*: +02 21.*: +09 a1.*: +0c 21"
 * @shows[bases] readelf --debug-dump=frames "(?s)data: +2b 21.*: +3b 21.*: +4b 21.*: +50 .*: +9b .*: +ff 1b"
 * @reaches[formats] skip_absptr skip_uleb128 skip_udata2 skip_sleb128 skip_sdata8
 * @reaches[bases] skip_textrel skip_datarel skip_funcrel skip_aligned skip_indirect skip_omit
 * @clean
 */
#include "parts/raw.inc"

.macro skip_case name, encoding
    cie augmentation=zPLR, pointers=\encoding
    raw_function skip_\name
.endm

#ifdef VARIANT_FORMATS
skip_case absptr, DW_EH_PE_absptr
skip_case uleb128, DW_EH_PE_uleb128
skip_case udata2, DW_EH_PE_udata2
skip_case sleb128, DW_EH_PE_sleb128
skip_case sdata8, DW_EH_PE_sdata8
raw_main_calls skip_absptr, skip_uleb128, skip_udata2, skip_sleb128, skip_sdata8
#else
skip_case textrel, (DW_EH_PE_textrel|DW_EH_PE_sdata4)
skip_case datarel, (DW_EH_PE_datarel|DW_EH_PE_sdata4)
skip_case funcrel, (DW_EH_PE_funcrel|DW_EH_PE_sdata4)
skip_case aligned, DW_EH_PE_aligned
skip_case indirect, (DW_EH_PE_indirect|USUAL_ENCODING)
cie augmentation=zLR, pointers=DW_EH_PE_omit
raw_function skip_omit
raw_main_calls skip_textrel, skip_datarel, skip_funcrel, skip_aligned, skip_indirect, skip_omit
#endif
