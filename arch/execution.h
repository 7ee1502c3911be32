/*
 * What the recorder must know to follow a program from one instruction to the next. Each architecture
 * defines `execution_NAME` in arch/NAME/execution.c. Nothing here comes from CFI.
 *
 * A register list is a string of names from registers.def, apart by spaces, in which "-" stands for a
 * word that holds something else.
 */
#ifndef UNWINDIFF_ARCH_EXECUTION_H
#define UNWINDIFF_ARCH_EXECUTION_H

#include "arch/arch.h"

#define MAX_INSTRUCTION_SIZE 16

enum instruction_kind {
    INSTRUCTION_OTHER,
    INSTRUCTION_CALL, /* leaves its return address in the LINK register or, without one, at SP */
    INSTRUCTION_RETURN,
    INSTRUCTION_INDIRECT_JUMP,
    INSTRUCTION_LOAD_SP, /* sets SP from another register or from memory, so it may switch stacks */
    INSTRUCTION_SYSTEM_CALL,
    INSTRUCTION_TRAP, /* raises SIGTRAP */
    /* A single step breaks the reservation between these two, so a loop around them is run as a whole. */
    INSTRUCTION_LOAD_EXCLUSIVE,
    INSTRUCTION_STORE_EXCLUSIVE,
    INSTRUCTION_BRANCH, /* direct, with or without a condition */
};

struct instruction {
    enum instruction_kind kind;
    unsigned size;    /* needed for a system call, a branch, and all that may stand in an exclusive loop */
    const char *link; /* of a call that leaves its return address in another register than usual */
    unsigned popped;  /* of a return: the bytes of arguments that it takes off the stack */
    int64_t displacement; /* of a branch in an exclusive loop: its target minus its own address */
    /* Of a call, a return or an indirect jump: it did nothing if the next instruction follows it. It needs
     * `size`. */
    bool is_conditional;
    unsigned call_number; /* of a system call that holds its number itself */
    /* The registers that it may change, of those that QEMU's stub does not send with the others. */
    uint64_t distant_registers;
};

struct machine_code {
    unsigned size;
    uint8_t bytes[4];
};

/* What the recorder writes over a program's instructions for a moment. */
struct snippets {
    struct machine_code system_call, no_operation, jump_to_itself;
};

enum system_call_role {
    CALL_OTHER,
    CALL_RT_SIGACTION,
    CALL_OLD_SIGACTION,
    CALL_SIGRETURN,
    CALL_CLONE,
    CALL_FORK,
    CALL_EXEC,
    CALL_EXIT_THREAD,
    CALL_MAP,         /* may map or unmap a file */
    CALL_NEVER_WAITS, /* those that a new thread makes before it runs the program's own code */
};

struct system_call {
    enum system_call_role role;
    unsigned number;
};

/* The places in an architecture's list of system call registers. */
enum {
    SLOT_CALL_NUMBER,
    SLOT_CALL_RESULT,
    SLOT_CALL_ARGUMENTS,
};

struct arch_execution {
    /* `code` has MAX_INSTRUCTION_SIZE bytes. The mode is 0 unless the architecture has `mode_bits`. */
    struct instruction (*decode)(const uint8_t *code, unsigned mode);
    struct snippets snippets[2]; /* by mode */
    /* Register list: a system call's number, its result, then its first four arguments. */
    const char *system_call_registers;
    /* Register list: a function's first arguments. "" if they go on the stack. */
    const char *argument_registers;
    /* Register list: the start of the kernel's struct sigcontext. */
    const char *signal_context;
    const struct system_call *system_calls; /* ends with CALL_OTHER */
    const char *qemu_register_reader;       /* the function of QEMU 7 and 8 with which its stub reads one */

    /* The rest is optional. */
    const char *default_cpu; /* for QEMU's -cpu */
    /* With `mode_bits`: the register that has the mode. The stub must send it right after the table's. */
    struct {
        const char *name;
        unsigned stub;
        unsigned context_word; /* its place in `signal_context` */
        uint64_t bit;
    } mode_register;
    /*
     * Registers that `qemu_register_reader` lacks. In QEMU's state of the processor, the table's registers
     * before `first` lie side by side. Then come `count` from `first` on, at every `stride` bytes.
     */
    struct {
        unsigned first, count, stride;
    } qemu_state;
    unsigned clone_flags_argument; /* which of clone()'s arguments that is, from 0 */
    /* How far a function's second entry lies after its first, by its symbol's st_other. */
    unsigned (*local_entry_offset)(unsigned other);
    struct {
        uint64_t hwcap;            /* return addresses are signed if AT_HWCAP has this bit */
        const char *mask_register; /* the stub's name for the mask */
        uint64_t mask;             /* for a stub without that register */
    } authentication;
    /*
     * The bits that say that the next instruction must be a landing pad, and their byte in the flags that the
     * stub sends after the table's registers.
     */
    struct {
        unsigned byte;
        uint8_t bits;
    } branch_type;
    /* Linux writes this word at SP for a handler without SA_SIGINFO, and unwinders look for it. QEMU leaves
     * 0. */
    uint64_t plain_frame_mark;
    bool has_unsound_emulated_vdso; /* QEMU's vDSO describes its signal frames wrongly */
    /* For the ptrace engine: the register list of NT_PRSTATUS, and a trap that leaves the pc behind it. */
    const char *ptrace_registers;
    struct machine_code ptrace_trap;
};

const struct arch_execution *arch_execution(const struct arch *arch);

#define MAX_LISTED_REGISTERS 48

struct register_list {
    size_t count;
    unsigned numbers[MAX_LISTED_REGISTERS]; /* NO_REGISTER for "-" */
};

/* The mode that a value of the mode register stands for. Always 0 without such a register. */
static inline unsigned execution_mode(const struct arch_execution *execution, uint64_t value)
{
    return (value & execution->mode_register.bit) != 0;
}

static inline bool instruction_may_be_skipped(const struct instruction *instruction)
{
    return instruction->is_conditional && instruction->kind >= INSTRUCTION_CALL &&
           instruction->kind <= INSTRUCTION_INDIRECT_JUMP;
}

/* Whether an instruction at `from` did nothing, given that the thread went on at `to`. */
static inline bool instruction_was_skipped(const struct instruction *instruction, uint64_t from, uint64_t to)
{
    return instruction_may_be_skipped(instruction) && to == from + instruction->size;
}

struct register_list arch_register_list(const struct arch *arch, const char *names);
enum system_call_role arch_system_call_role(const struct arch *arch, uint64_t number);
/* `in_register` is the value of the register for the call's number. */
static inline enum system_call_role arch_role_of_call(const struct arch *arch, unsigned in_instruction,
                                                      uint64_t in_register)
{
    return arch_system_call_role(arch, in_instruction ? in_instruction : in_register);
}

/* The first number that has the role. */
unsigned arch_system_call_number(const struct arch *arch, enum system_call_role role);

#endif
