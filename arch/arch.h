/*
 * What every part of the project knows about an architecture: its names and its register table.
 * Knowledge that one part alone needs has a header of its own beside this one, with a table that
 * is indexed by arch_index(). All data here is constant and lives as long as the program.
 */
#ifndef UNWINDIFF_ARCH_ARCH_H
#define UNWINDIFF_ARCH_ARCH_H

#include <stddef.h>

#include "arch/byte_order.h"
#include "arch/registers.h"

enum register_role {
    ROLE_SCRATCH,
    ROLE_CALLEE_SAVED,
    ROLE_FRAME_POINTER, /* callee-saved too */
    ROLE_LINK,          /* a call leaves the return address here */
    ROLE_STACK_POINTER,
    ROLE_PROGRAM_COUNTER,
};

/* One row of arch/NAME/registers.def. Every register is one word wide. */
struct arch_register {
    const char *name;
    unsigned dwarf;
    unsigned perf;      /* the bit in perf's sample_regs_user */
    unsigned stub;      /* the number in the GDB remote protocol */
    unsigned libunwind; /* the unw_regnum_t */
    enum register_role role;
    unsigned number; /* our own, by which struct registers goes */
};

/* A value that CFI may read as a register, but that is the same in every frame. */
struct arch_extra {
    const char *name; /* as in a sample's extra values */
    unsigned dwarf;
    unsigned perf; /* or NOT_IN_PERF */
};

#define NOT_IN_PERF 64

/*
 * The row at a function's first instruction, which also holds wherever a table is silent. Callee-saved
 * registers have their values, and the return address is in the LINK register or, without one, at SP.
 */
struct default_row {
    int cfa_from_sp; /* the CFA is SP plus this */
    int sp_from_cfa; /* the caller's SP is the CFA plus this */
    int save_area;   /* the bytes from the caller's SP up in which a callee may save registers */
    /*
     * In DWARF, an SP without a rule keeps its value, so a function that moves SP must describe it. libdw,
     * libunwind and GDB all read s390x so, and compilers write that rule.
     */
    bool sp_needs_rule;
};

/* The records that Linux follows for `perf record --call-graph fp`. Offsets count from the holder's value. */
struct frame_chain {
    const char *holder; /* the register that points at a function's own record */
    int next_offset;    /* of the caller's value of that register */
    int return_offset;  /* of the return address; in a back chain, from the caller's value */
    bool is_back_chain; /* the holder is SP */
    bool gives_sp;      /* the caller's SP is the holder plus `sp_offset` */
    int sp_offset;
};

/* What SFrame leaves to each ABI. */
struct sframe_abi {
    unsigned number;           /* as in a section's header; 0 where SFrame has none */
    int cfa_factor, cfa_bias;  /* the CFA's offset is the stored number times the first, plus the second */
    bool has_register_offsets; /* in version 2, an odd offset is twice a DWARF register's number, plus one */
};

struct arch {
    const char *name;
    const char *aliases[4];   /* ends with NULL */
    const char *perf_machine; /* `uname -m`, as in perf.data's architecture header */
    unsigned elf_machine;
    unsigned word_size; /* bytes */
    bool is_big_endian;
    unsigned return_address_column; /* the DWARF column that compilers use; a CIE may name another */
    struct default_row default_row;
    struct frame_chain frame_chain;
    struct sframe_abi sframe;
    bool has_ehabi;        /* Arm's tables, .ARM.exidx and .ARM.extab */
    bool is_in_protocol_1; /* no further architecture sets this */
    uint64_t mode_bits; /* 1 if the lowest bit of a code address is its mode: which instruction set it has */
    unsigned red_zone;  /* bytes below SP that a signal leaves alone */
    bool signs_return_addresses; /* a saved return address may carry an authentication code */
    const struct arch_register *registers;
    size_t register_count;
    unsigned pc, sp;       /* our own numbers of these two */
    uint64_t callee_saved; /* a set, as in struct registers */
    uint64_t floats;       /* likewise: the floating-point registers among them */
    struct {
        const char *ours, *kernels;
    } probe_names[2]; /* where the kernel's probes have another name for a register */
    const struct arch_extra *extras;
    size_t extra_count;
};

/* From arch/NAME/toolchain.conf, which make, the set-up script and the suite read too. */
struct arch_toolchain {
    const char *triplet; /* the prefix of the compiler and of binutils */
    const char *debian;  /* Debian's name for the architecture */
    const char *qemu;    /* the user-mode emulator */
    bool has_libunwind_package;
    bool has_in_process_agent;
};

size_t arch_count(void);
const struct arch *arch_at(size_t index);
/* Goes by ELF machine and class, so a modified copy of an architecture has the original's index. */
size_t arch_index(const struct arch *arch);
const struct arch_toolchain *arch_toolchain(const struct arch *arch);

/* These return NULL where there is no match. */
const struct arch *arch_by_name(const char *name);
const struct arch *arch_by_elf(unsigned elf_machine, unsigned word_size);
const struct arch *arch_of_host(void);
const struct arch_register *arch_register_by_name(const struct arch *arch, const char *name);
const struct arch_register *arch_register_by_role(const struct arch *arch, enum register_role role);

static inline unsigned arch_pc(const struct arch *arch)
{
    return arch->pc;
}

static inline unsigned arch_sp(const struct arch *arch)
{
    return arch->sp;
}

static inline uint64_t arch_callee_saved(const struct arch *arch)
{
    return arch->callee_saved;
}

static inline uint64_t arch_all_registers(const struct arch *arch)
{
    return ((UINT64_C(1) << arch->register_count) - 1) << arch->registers[0].number;
}

static inline const struct arch_register *arch_register_by_number(const struct arch *arch, uint64_t number)
{
    uint64_t index = number - arch->registers[0].number;

    return index < arch->register_count ? &arch->registers[index] : NULL;
}

static inline const struct arch_register *arch_register_by_dwarf(const struct arch *arch, uint64_t dwarf)
{
    const struct arch_register *likely = arch_register_by_number(arch, dwarf);

    if (likely && likely->dwarf == dwarf)
        return likely;
    for (size_t i = 0; i < arch->register_count; i++)
        if (arch->registers[i].dwarf == dwarf)
            return &arch->registers[i];
    return NULL;
}

/* A DWARF register that the table lacks gets a number above NO_REGISTER, from which it can be had back. */
static inline uint64_t arch_number_of_dwarf(const struct arch *arch, uint64_t dwarf)
{
    const struct arch_register *entry = arch_register_by_dwarf(arch, dwarf);

    return entry ? entry->number : NO_REGISTER + 1 + (dwarf < UINT32_MAX ? dwarf : UINT32_MAX);
}

uint64_t arch_dwarf_of_number(const struct arch *arch, uint64_t number);

static inline uint64_t arch_load_word(const struct arch *arch, const void *bytes)
{
    return load_unsigned(bytes, arch->word_size, arch->is_big_endian);
}

static inline void arch_store_word(const struct arch *arch, void *bytes, uint64_t value)
{
    store_unsigned(bytes, arch->word_size, arch->is_big_endian, value);
}

/* How far a call lowers SP. */
static inline unsigned arch_pushed_by_call(const struct arch *arch)
{
    return arch->default_row.cfa_from_sp + arch->default_row.sp_from_cfa;
}

static inline unsigned arch_mode_of(const struct arch *arch, uint64_t address)
{
    return address & arch->mode_bits;
}

/* A code address without its mode bits, and without the bits of `signature_mask`. */
static inline uint64_t arch_plain_address(const struct arch *arch, uint64_t address, uint64_t signature_mask)
{
    return address & ~(arch->mode_bits | signature_mask);
}

/* Cuts a value to the architecture's word. */
static inline uint64_t arch_word(const struct arch *arch, uint64_t value)
{
    return arch->word_size == 4 ? (uint32_t)value : value;
}

#endif
