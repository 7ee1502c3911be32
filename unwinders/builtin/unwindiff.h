/*
 * libunwindiff: unwinds sampled stacks of Linux ELF processes, for any supported architecture on any host.
 *
 * Make a space for each process, tell it of the executable mappings, and give it samples. Files are opened
 * and their CFI is compiled on first use; after that, unwinding neither allocates, locks nor makes a system
 * call. There is no global state: different threads may use different spaces at once, but not the same one.
 *
 * Every structure that you fill in starts with its own size, so that later releases can add members. Zero
 * it first, as a designated initialiser does. Arguments are borrowed for the call alone.
 */
#ifndef UNWINDIFF_H
#define UNWINDIFF_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

struct unwindiff_space;

/* For each address, the first of these that covers it is used. */
enum unwindiff_tables {
    UNWINDIFF_TABLES_DWARF = 1, /* .eh_frame and .debug_frame */
    UNWINDIFF_TABLES_EHABI = 2, /* .ARM.exidx and .ARM.extab */
    UNWINDIFF_TABLES_SFRAME = 4,
};

struct unwindiff_options {
    size_t size;
    unsigned elf_machine; /* the process's e_machine, such as EM_X86_64; 0 means the caller's own */
    unsigned word_size;   /* 4 or 8; ignored if `elf_machine` is 0 */
    bool strict;          /* use the tables alone */
    size_t cache_limit;   /* bytes of compiled rules at which the cache starts afresh; 0 means 8 MiB */
    unsigned tables;      /* the set of enum unwindiff_tables to read; 0 means all */
};

/* Returns NULL with errno set: ENOTSUP for an unknown architecture, EINVAL or ENOMEM. */
struct unwindiff_space *unwindiff_create(const struct unwindiff_options *options);
/* Accepts NULL. */
void unwindiff_destroy(struct unwindiff_space *space);

/*
 * The number of a register in this interface, or -1. By its name, such as "rbx", with "pc", "sp" and "fp"
 * understood on every architecture; by its bit in perf's sample_regs_user; or by its DWARF column. On i386,
 * x86_64, aarch64 and riscv64 the number is the DWARF column itself.
 */
int unwindiff_register_named(const struct unwindiff_space *space, const char *name);
int unwindiff_register_from_perf(const struct unwindiff_space *space, unsigned bit);
int unwindiff_register_from_dwarf(const struct unwindiff_space *space, unsigned column);

enum unwindiff_mapping_kind {
    UNWINDIFF_MAPPING_ELF,
    UNWINDIFF_MAPPING_RAW,       /* `path` holds bare code, such as a copy of a trampoline page */
    UNWINDIFF_MAPPING_ANONYMOUS, /* code whose bytes were not kept, as a JIT compiler makes */
    UNWINDIFF_MAPPING_MISSING,   /* a file that you do not have */
};

/* An executable mapping, as in /proc/PID/maps or in perf's MMAP records. */
struct unwindiff_mapping {
    size_t size;
    enum unwindiff_mapping_kind kind;
    uint64_t start, end;
    uint64_t file_offset;
    const char *path;       /* the file is mapped into memory, so it must not shrink while it is in use */
    const char *debug_path; /* its debug file; "" for none; NULL to look by build ID and debug link */
    const char *debug_root; /* where to look; NULL means /usr/lib/debug */
    bool has_bias;          /* otherwise it is worked out from `file_offset` */
    uint64_t bias;          /* run-time address minus ELF virtual address */
};

/*
 * These return 0, -EINVAL or -ENOMEM. A new mapping replaces what it overlaps, as with mmap(). A file that
 * cannot be read shows up as a stop reason. After exec, unmap from 0 to UINT64_MAX.
 */
int unwindiff_map(struct unwindiff_space *space, const struct unwindiff_mapping *mapping);
int unwindiff_unmap(struct unwindiff_space *space, uint64_t start, uint64_t end);

struct unwindiff_memory {
    uint64_t address;
    uint64_t size;
    const void *bytes;
};

/*
 * On aarch64: "vg", SVE's vector length in 64-bit units, and "pauth_mask", which is inferred if absent.
 * On riscv64: "vlenb", the bytes in a vector register.
 */
struct unwindiff_extra {
    const char *name;
    uint64_t value;
};

struct unwindiff_sample {
    size_t size;
    uint64_t known;                        /* bit N says that registers[N] holds a value */
    const uint64_t *registers;             /* by number */
    const struct unwindiff_memory *memory; /* the first range should be the stack from SP up */
    size_t memory_count;
    const struct unwindiff_extra *extras;
    size_t extra_count;
};

enum unwindiff_kind {
    UNWINDIFF_KIND_INTERRUPTED, /* pc is the exact next instruction */
    UNWINDIFF_KIND_RETURN,      /* pc is a return address: subtract one to look up its function or line */
    UNWINDIFF_KIND_TRAMPOLINE,  /* pc is a signal handler's return address */
};

/* How a frame was found from the one before it. */
enum unwindiff_method {
    UNWINDIFF_METHOD_SAMPLE,        /* the innermost frame */
    UNWINDIFF_METHOD_CFI,           /* by DWARF CFI alone */
    UNWINDIFF_METHOD_EPILOGUE,      /* by the CFI, taking a register for a slot that was already popped */
    UNWINDIFF_METHOD_SIGNAL_FRAME,  /* from the kernel's context, under a trampoline without CFI */
    UNWINDIFF_METHOD_PLT,           /* from a PLT stub */
    UNWINDIFF_METHOD_THUNK,         /* from a PC thunk */
    UNWINDIFF_METHOD_CODE,          /* by following the function's instructions to its return */
    UNWINDIFF_METHOD_BAD_CALL,      /* from a call to an address that holds no code */
    UNWINDIFF_METHOD_FRAME_POINTER, /* by the frame pointer, which skips a function that keeps none */
    UNWINDIFF_METHOD_EHABI,
    UNWINDIFF_METHOD_SFRAME,
};

struct unwindiff_frame {
    uint64_t pc;    /* without an authentication code, and without Thumb's bit */
    uint64_t sp;    /* in a caller, its value before the call instruction */
    bool has_sp;    /* false only in frames that were found by the frame pointer */
    uint8_t kind;   /* enum unwindiff_kind */
    uint8_t method; /* enum unwindiff_method */
};

/* The callee-saved registers that are known in a frame, or any register in an interrupted one. */
struct unwindiff_registers {
    uint64_t known;
    uint64_t value[64];
};

struct unwindiff_stack {
    size_t size;
    size_t capacity;                       /* of both arrays */
    struct unwindiff_frame *frames;        /* innermost first */
    struct unwindiff_registers *registers; /* NULL unless you need them, which is several times slower */
    size_t count;                          /* out */
    const char *detail; /* out: a sentence about the stop, or ""; valid until the space's next use */
};

/* Later releases may add reasons at the end. */
enum unwindiff_stop {
    UNWINDIFF_STOP_ROOT,             /* the clean end: the last frame is the outermost */
    UNWINDIFF_STOP_DUMP_LIMIT,       /* the next step needs memory that the sample lacks */
    UNWINDIFF_STOP_RED_ZONE,         /* likewise, and that memory is just below SP */
    UNWINDIFF_STOP_UNKNOWN_REGISTER, /* the next step needs a register that was not sampled or was lost */
    UNWINDIFF_STOP_NO_CFI,
    UNWINDIFF_STOP_JIT,
    UNWINDIFF_STOP_MISSING_MODULE,
    UNWINDIFF_STOP_MALFORMED_ELF,
    UNWINDIFF_STOP_MALFORMED_CFI,
    UNWINDIFF_STOP_NOT_CODE, /* the last pc, or the return address that came next, is in no mapping */
    UNWINDIFF_STOP_LOOP,     /* the next frame repeats an earlier one */
    UNWINDIFF_STOP_FRAME_LIMIT,
    UNWINDIFF_STOP_OUT_OF_MEMORY,
    UNWINDIFF_STOP_INVALID_ARGUMENT,
};

/* The frames are valid whatever the reason. Nothing that was read from one sample is used for another. */
enum unwindiff_stop unwindiff_unwind(struct unwindiff_space *space, const struct unwindiff_sample *sample,
                                     struct unwindiff_stack *stack);

/* Constant strings, such as "dump-limit", "frame-pointer" and "0.1.0". */
const char *unwindiff_stop_name(enum unwindiff_stop stop);
const char *unwindiff_method_name(enum unwindiff_method method);
const char *unwindiff_version(void);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
