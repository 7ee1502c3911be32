/*
 * For raw.inc, which holds these addresses too. The assembler and the linker rewrite sections that have the
 * usual names, so the raw tables get theirs only here.
 */
ENTRY(_start)

PHDRS {
    image PT_LOAD FILEHDR PHDRS;
    note PT_NOTE;
    header PT_GNU_EH_FRAME;
}

SECTIONS {
    . = 0x400000 + SIZEOF_HEADERS;
    .note.gnu.build-id : { *(.note.gnu.build-id) } :image :note
    .text 0x400200 : { *(.raw_text) *(.text) } :image
    .eh_frame_hdr 0x400a00 : { *(.raw_eh_frame_hdr) } :image :header
    .eh_frame 0x400c00 : { *(.raw_eh_frame) } :image
    .debug_frame 0 : { *(.raw_debug_frame) }
    /DISCARD/ : { *(.eh_frame) }
}
