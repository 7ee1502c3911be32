/*
 * Each encoding of the addresses in an FDE, and in DW_CFA_set_loc. The pc-relative ones are negative.
 * A reader may give up on a whole section at an encoding that it lacks, so the rarest have a file of their own.
 *
 * @architectures i386 x86_64 aarch64
 * @runtime own-start
 * @flags -T {here}/parts/raw.ld -Wl,--no-eh-frame-hdr,--traditional-format
 * @variants fixed leb128 aligned
 * @emits[fixed] DW_CFA_set_loc
 * @shows[fixed] readelf --debug-dump=frames "(?s)data: +00.*: +03.*: +04.*: +0b.*: +0c.*: +10.*: +1a.*: +1c"
 * @shows[leb128] readelf --debug-dump=frames "(?s)data: +01.*data: +19"
 * @shows[aligned] readelf --debug-dump=frames "data: +50"
 * @reaches[fixed] absptr udata4 udata8 sdata4 sdata8 pcrel_absptr pcrel_sdata2 pcrel_sdata8 set_loc set_loc_pcrel
 * @reaches[leb128] uleb128 pcrel_sleb128
 * @reaches[aligned] aligned
 * @clean
 */
#include "parts/raw.inc"

#if defined VARIANT_FIXED
cie encoding=DW_EH_PE_absptr
raw_function absptr
raw_function set_loc, advance_by_set_loc
cie encoding=DW_EH_PE_udata4
raw_function udata4
cie encoding=DW_EH_PE_udata8
raw_function udata8
cie encoding=DW_EH_PE_sdata4
raw_function sdata4
cie encoding=DW_EH_PE_sdata8
raw_function sdata8
cie encoding=(DW_EH_PE_pcrel|DW_EH_PE_absptr)
raw_function pcrel_absptr
cie encoding=(DW_EH_PE_pcrel|DW_EH_PE_sdata2)
raw_function pcrel_sdata2
cie encoding=(DW_EH_PE_pcrel|DW_EH_PE_sdata8)
raw_function pcrel_sdata8
cie
raw_function set_loc_pcrel, advance_by_set_loc
raw_main_calls absptr, set_loc, udata4, udata8, sdata4, sdata8, pcrel_absptr, pcrel_sdata2, pcrel_sdata8, \
    set_loc_pcrel
#elif defined VARIANT_LEB128
cie encoding=DW_EH_PE_uleb128
raw_function uleb128
cie encoding=(DW_EH_PE_pcrel|DW_EH_PE_sleb128)
raw_function pcrel_sleb128
raw_main_calls uleb128, pcrel_sleb128
#else
cie encoding=DW_EH_PE_aligned
raw_function aligned
raw_main_calls aligned
#endif
