/*
 * The interface behind which every unwinder stands. An unwinder sees what a profiler would have:
 * registers, stack bytes and files. Arguments are borrowed for the call alone. One thread makes all calls.
 */
#ifndef UNWINDIFF_UNWINDERS_UNWINDER_H
#define UNWINDIFF_UNWINDERS_UNWINDER_H

#include "arch/arch.h"
#include "unwinders/snapshot.h"
#include "unwinders/stack.h"

#define MAX_SEGMENTS 32
#define MAX_SECTIONS 12

/* All addresses in these structs are run-time addresses. */
struct segment {
    uint64_t address;
    uint64_t size;
    uint64_t file_offset;
    uint64_t file_size;
    uint32_t flags; /* ELF's PF_R, PF_W and PF_X */
};

struct section_place {
    uint64_t address;
    uint64_t size; /* 0 if there is no such section */
};

/* The numbers of this file's enums are sent to adapters. */
enum section_flag {
    SECTION_IS_LOADED = 1,
    SECTION_IS_IN_DEBUG_FILE = 2,
    SECTION_IS_COMPRESSED = 4,
};

struct module_section {
    const char *name;
    uint64_t address; /* 0 unless it is loaded */
    uint64_t size;    /* in the file */
    uint64_t file_offset;
    uint32_t flags;
};

enum module_kind {
    MODULE_ELF,
    MODULE_RAW,       /* code that is in no ELF file, but whose bytes were kept: a trampoline page */
    MODULE_ANONYMOUS, /* executable memory without a file, as a JIT compiler makes */
    MODULE_MISSING,   /* the file is absent, or is another build */
};

/* One file at one load address. A module that is not MODULE_ELF has a segment for each mapping. */
struct module_layout {
    enum module_kind kind;
    const char *name;       /* the recorded path */
    const char *path;       /* the file to open, or "" */
    const char *debug_path; /* its separate debug file, or "" */
    uint64_t start, end;    /* from the first segment to the last */
    uint64_t bias;          /* run-time address minus ELF virtual address */
    struct section_place eh_frame_hdr, eh_frame;
    size_t segment_count;
    struct segment segments[MAX_SEGMENTS];
    size_t section_count;
    struct module_section sections[MAX_SECTIONS]; /* every unwind table, and .text and .got */
};

/* The kinds of unwind table. An address is judged by the first that covers it, of those that are read. */
enum table_kind {
    TABLES_DWARF = 1, /* .eh_frame and .debug_frame */
    TABLES_EHABI = 2,
    TABLES_SFRAME = 4,
    TABLES_FRAME_POINTER = 8, /* the architecture's `frame_chain`, which covers every address */
};

#define ALL_TABLES 15u
/* What an unwinder reads unless it says otherwise. */
#define USUAL_TABLES (TABLES_DWARF | TABLES_EHABI)

/* Without this, the caller needs only each frame's pc and sp. */
#define UNWIND_REGISTERS 1u

/* The strings must stay valid until the next describe(). */
struct unwinder_description {
    const char *name;
    const char *version;     /* of the library that is really loaded */
    const char *api;         /* the entry point that is exercised, such as "unw_step" */
    const char *unsupported; /* why the architecture cannot be unwound; NULL if it can */
    bool has_fast_path;      /* other code runs without UNWIND_REGISTERS, so both ways are judged */
    unsigned tables;         /* the set of enum table_kind that it reads; 0 for USUAL_TABLES */
    bool lacks_debug_frame; /* this build leaves that section out. It excuses nothing, but gets its own group.
                             */
};

struct unwinder_operations {
    void (*describe)(const struct arch *arch, struct unwinder_description *description);
    /* Makes an empty address space for a supported architecture. Returns NULL on failure. */
    void *(*prepare)(const struct arch *arch);
    /* The module overlaps none that the space has. A file that cannot be read shows up when unwinding. */
    void (*add_module)(void *space, const struct module_layout *module);
    /* Forgets all modules and all that was cached about them, as after exec or an unmapping. */
    void (*flush)(void *space);
    /* `stack` arrives answered and empty. Pushes the frames, the innermost too, and sets a stop reason. */
    void (*unwind)(void *space, const struct snapshot *snapshot, unsigned flags, struct stack *stack);
    void (*finish)(void *space);
};

#endif
