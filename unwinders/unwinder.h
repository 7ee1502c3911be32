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

/* All addresses in these three are run-time addresses. */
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

/* The numbers are sent to adapters. */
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
};

/* Without this, the caller needs only each frame's pc and sp. */
#define UNWIND_REGISTERS 1u

/* The strings must stay valid until the next describe(). */
struct unwinder_description {
    const char *name;
    const char *version;     /* of the library that is really loaded */
    const char *api;         /* the entry point that is exercised, such as "unw_step" */
    const char *unsupported; /* why the architecture cannot be unwound; NULL if it can */
    bool has_fast_path;      /* other code runs without UNWIND_REGISTERS, so both ways are judged */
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
