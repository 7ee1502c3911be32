/*
 * Writes CIEs, FDEs and the search table byte by byte, for forms that no assembler emits. The sections lie at
 * the addresses that raw.ld gives them, so every pointer is a constant to the assembler, which LEB128 needs.
 */
#include "../../rules/dwarf.inc"
#include "assembly.inc"

#define TEXT 0x400200
#define HEADER 0x400a00
#define EH_FRAME 0x400c00
#define CODE_ADDRESS(label) (TEXT+(label-.Ltext))
#define USUAL_ENCODING (DW_EH_PE_pcrel|DW_EH_PE_sdata4)
#ifndef TABLE_ENCODING
#define TABLE_ENCODING (DW_EH_PE_datarel|DW_EH_PE_sdata4)
#endif

.macro sized size, value
    .if \size == 8
    .8byte \value
    .else
    .4byte \value
    .endif
.endm

/* Takes only the format from the encoding. */
.macro encoded_number encoding, value
    .if (\encoding & 0x0f) == DW_EH_PE_uleb128
    .uleb128 \value
    .elseif (\encoding & 0x0f) == DW_EH_PE_sleb128
    .sleb128 \value
    .elseif (\encoding & 0x07) == DW_EH_PE_udata2
    .2byte \value
    .elseif (\encoding & 0x07) == DW_EH_PE_udata4
    .4byte \value
    .elseif (\encoding & 0x07) == DW_EH_PE_udata8
    .8byte \value
    .else
    sized WORD, \value
    .endif
.endm

/* In .eh_frame, or in .debug_frame if the encoding is absolute. */
.macro encoded_pointer encoding, address
    .if \encoding == DW_EH_PE_aligned
    .balign WORD, 0
    .endif
    .if (\encoding & 0x70) == DW_EH_PE_pcrel
9:  encoded_number \encoding, (\address-EH_FRAME-(9b-.Leh_frame))
    .else
    encoded_number \encoding, \address
    .endif
.endm

/* An unwinder only steps over a personality or an LSDA, so it points nowhere, unless a reader may follow it. */
.macro skipped_pointer encoding
    .if \encoding == DW_EH_PE_aligned || \encoding == (DW_EH_PE_indirect | USUAL_ENCODING)
    encoded_pointer \encoding, TEXT
    .elseif \encoding != DW_EH_PE_omit
    encoded_number \encoding, 0x321
    .endif
.endm

.macro begin_entry label, offset_size
\label:
    .if \offset_size == 8
    .4byte 0xffffffff
    .endif
    sized \offset_size, (\label\()_end-\label\()_body)
\label\()_body:
.endm

.macro end_entry label
    .balign WORD, DW_CFA_nop
\label\()_end:
.endm

/*
 * Starts a CIE, which the functions after it use. `pointers` is the encoding of the personality and the LSDA.
 * The letter X stands for an augmentation of the future, whose data a reader must skip.
 */
.macro cie section=eh_frame, version=1, offset_size=4, augmentation=zR, encoding=USUAL_ENCODING, \
    pointers=DW_EH_PE_udata4
    .set in_eh_frame, 0
    .set has_length, 0
    .set has_lsda, 0
    .set code_encoding, DW_EH_PE_absptr
    .set skipped_encoding, \pointers
    .set cie_offset_size, \offset_size
    .ifc \section, eh_frame
    .set in_eh_frame, 1
    .endif
    .pushsection .raw_\section
    .set .Lcurrent_cie, .
    begin_entry .Lcie\@, \offset_size
    sized \offset_size, (in_eh_frame-1)
    .byte \version
    .ifnc \augmentation, none
    .set has_length, 1
    .ascii "\augmentation"
    .endif
    .byte 0
    .if \version == 4
    .byte WORD, 0 /* the sizes of an address and of a segment selector */
    .endif
    .uleb128 1
    .sleb128 -WORD
    .if \version == 1
    .byte DWARF_RETURN_ADDRESS
    .else
    .byte DWARF_RETURN_ADDRESS | 0x80, 0 /* a LEB128, padded so that it cannot pass for a byte */
    .endif
    .if has_length
    cie_augmentation_data \augmentation, \encoding
    .endif
    .byte DW_CFA_def_cfa, DWARF_STACK_POINTER, ENTRY_CFA_OFFSET
#ifndef LINK_REGISTER
    .byte DW_CFA_offset | DWARF_RETURN_ADDRESS, 1
#endif
    end_entry .Lcie\@
    .popsection
.endm

.macro cie_augmentation_data augmentation, encoding
    .byte 2f - 1f
1:
    .irpc letter, \augmentation
    .ifc \letter, R
    .set code_encoding, \encoding
    .byte code_encoding
    .endif
    .ifc \letter, P
    .byte skipped_encoding
    skipped_pointer skipped_encoding
    .endif
    .ifc \letter, L
    .set has_lsda, 1
    .byte skipped_encoding
    .endif
    .ifc \letter, X
    .byte DW_CFA_def_cfa_expression, 0x7f
    .endif
    .endr
2:
.endm

/* The call frame instructions follow. */
.macro begin_fde name
    .if in_eh_frame
    add_to_search_table \name
    .pushsection .raw_eh_frame
    begin_entry .Lfde_\name, cie_offset_size
    sized cie_offset_size, (.-.Lcurrent_cie)
    .else
    .pushsection .raw_debug_frame
    begin_entry .Lfde_\name, cie_offset_size
    sized cie_offset_size, (.Lcurrent_cie-.Ldebug_frame)
    .endif
    encoded_pointer code_encoding, CODE_ADDRESS(\name)
    encoded_number code_encoding, (.Lend_\name-\name)
    .if has_length
    .byte 2f - 1f
1:
    .if has_lsda
    skipped_pointer skipped_encoding
    .endif
2:
    .endif
.endm

.macro end_fde name
    end_entry .Lfde_\name
    .popsection
.endm

.macro add_to_search_table name
    .set table_count, table_count + 1
    .if TABLE_ENCODING != DW_EH_PE_omit
    .set table_base, 0
    .if (TABLE_ENCODING & 0x70) == DW_EH_PE_datarel
    .set table_base, HEADER
    .endif
    .pushsection .raw_eh_frame_hdr
    encoded_number TABLE_ENCODING, (CODE_ADDRESS(\name)-table_base)
    encoded_number TABLE_ENCODING, (EH_FRAME+(.Lfde_\name-.Leh_frame)-table_base)
    .popsection
    .endif
.endm

.macro advance_by_delta old, new
    .byte DW_CFA_advance_loc + (\new - \old)
.endm

.macro advance_by_set_loc old, new
    .byte DW_CFA_set_loc
    encoded_pointer code_encoding, CODE_ADDRESS(\new)
.endm

/* A function with a frame, under the latest CIE. It calls these functions and returns 0. */
.macro raw_function name, advance=advance_by_delta, callees:vararg
function_without_cfi \name
    add_constant STACK_POINTER, STACK_POINTER, (ENTRY_CFA_OFFSET-32)
.Lopened_\name:
#ifdef LINK_REGISTER
    store_word LINK_REGISTER, STACK_POINTER, (32-WORD)
#endif
    store_word SAVED0, STACK_POINTER, (32-2*WORD)
.Lsaved_\name:
    set_constant SAVED0, (0xd000+\@)
    .ifnb \callees
    .irp callee, \callees
    call_to \callee
    .endr
    .endif
    set_constant RESULT, 0
    load_word SAVED0, STACK_POINTER, (32-2*WORD)
#ifdef LINK_REGISTER
    load_word LINK_REGISTER, STACK_POINTER, (32-WORD)
#endif
    add_constant STACK_POINTER, STACK_POINTER, (32-ENTRY_CFA_OFFSET)
.Lclosed_\name:
    return_to_caller
.Lend_\name:
end_function_without_cfi \name

    begin_fde \name
    \advance \name, .Lopened_\name
    .byte DW_CFA_def_cfa_offset, 32
    \advance .Lopened_\name, .Lsaved_\name
    .byte DW_CFA_offset | DWARF_RETURN_ADDRESS, 1, DW_CFA_offset | DWARF_SAVED0, 2
    .byte DW_CFA_advance_loc1, .Lclosed_\name - .Lsaved_\name
    .byte DW_CFA_restore | DWARF_RETURN_ADDRESS, DW_CFA_restore | DWARF_SAVED0
    .byte DW_CFA_def_cfa_offset, ENTRY_CFA_OFFSET
    end_fde \name
.endm

/* Ends the program, with a main that calls these functions. */
.macro raw_main_calls callees:vararg
    cie
    raw_function main, advance_by_delta, \callees
function_without_cfi _start
    set_constant FRAME_POINTER, 0
    call_to main
    exit_with_result
.Lend__start:
end_function_without_cfi _start
    begin_fde _start
    .byte DW_CFA_undefined, DWARF_RETURN_ADDRESS
    end_fde _start
    .set .Lfinal_table_count, table_count
    .section .raw_eh_frame
    .4byte 0
.endm

    .set table_count, 0
    .section .raw_eh_frame_hdr, "a"
    .if TABLE_ENCODING == DW_EH_PE_omit
    .byte 1, USUAL_ENCODING, DW_EH_PE_omit, DW_EH_PE_omit
    .4byte EH_FRAME - (HEADER + 4)
    .else
    .byte 1, USUAL_ENCODING, DW_EH_PE_udata4, TABLE_ENCODING
    .4byte EH_FRAME - (HEADER + 4), .Lfinal_table_count
    .endif

    .section .raw_eh_frame, "a"
.Leh_frame:
    .section .raw_debug_frame, ""
.Ldebug_frame:
    .section .raw_text, "ax"
.Ltext:
