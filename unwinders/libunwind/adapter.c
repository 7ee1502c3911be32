/*
 * libunwind's remote API. A build of libunwind unwinds one architecture, so this is built for each.
 * unwinders/build-adapter defines the HAVE_* macros, for accessors that only later versions have.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "unwinders/adapter.h"
#include "unwinders/libunwind/tables.h"

#define MAX_BASELESS_REPEATS 16

#define TEXT_OF(...) #__VA_ARGS__
#define EXPANDED_TEXT_OF(...) TEXT_OF(__VA_ARGS__)

struct space {
    const struct arch *arch;
    unw_addr_space_t handle;
    struct memory memory;
};

static const struct space *latest_space;

static int find_procedure(unw_addr_space_t handle, unw_word_t address, unw_proc_info_t *procedure,
                          int needs_unwind_info, void *data)
{
    struct mapped_module *module = memory_module_at(&((struct space *)data)->memory, address);

    if (!module)
        return -UNW_ENOINFO;
    return tables_find_procedure(module, handle, address, procedure, needs_unwind_info, data);
}

/* What the table search allocates, libunwind frees by itself. */
static void put_unwind_info(unw_addr_space_t handle, unw_proc_info_t *procedure, void *data)
{
    (void)handle, (void)procedure, (void)data;
}

static int get_dynamic_list(unw_addr_space_t handle, unw_word_t *address, void *data)
{
    (void)handle, (void)address, (void)data;
    return -UNW_ENOINFO;
}

static int access_memory(unw_addr_space_t handle, unw_word_t address, unw_word_t *value, int writes,
                         void *data)
{
    uint64_t word;

    (void)handle;
    if (!writes && tables_read_word(address, value))
        return 0;
    if (writes || !memory_read(&((struct space *)data)->memory, address, sizeof *value, &word))
        return -UNW_EINVAL;
    *value = word;
    return 0;
}

static bool read_register(const struct space *space, unw_regnum_t number, uint64_t *value)
{
    const struct snapshot *snapshot = space->memory.snapshot;
    const struct arch *arch = space->arch;

    for (size_t i = 0; i < arch->register_count; i++) {
        if (arch->registers[i].libunwind == (unsigned)number) {
            *value = snapshot->registers.value[arch->registers[i].number];
            return registers_has(&snapshot->registers, arch->registers[i].number);
        }
    }
    /* Where libunwind knows an extra value at all, it goes by the DWARF number. */
    for (size_t i = 0; i < arch->extra_count; i++)
        if (arch->extras[i].dwarf == (unsigned)number)
            return snapshot_extra(snapshot, arch->extras[i].name, value);
    return false;
}

static int access_register(unw_addr_space_t handle, unw_regnum_t number, unw_word_t *value, int writes,
                           void *data)
{
    uint64_t word;

    (void)handle;
    if (writes || !read_register(data, number, &word))
        return -UNW_EBADREG;
    *value = word;
    return 0;
}

static int access_float_register(unw_addr_space_t handle, unw_regnum_t number, unw_fpreg_t *value, int writes,
                                 void *data)
{
    uint64_t word;

    (void)handle;
    if (writes || sizeof *value != sizeof word || !unw_is_fpreg(number) ||
        !read_register(data, number, &word))
        return -UNW_EBADREG;
    memcpy(value, &word, sizeof word);
    return 0;
}

static bool symbol_at(struct space *space, unw_word_t address, struct function_symbol *symbol)
{
    const struct mapped_module *module = memory_module_at(&space->memory, address);

    return module && tables_find_symbol(module, address, symbol);
}

/* From 1.8 on, one fallback reads a function's instructions from its start, which it learns here. */
static int get_procedure_name(unw_addr_space_t handle, unw_word_t address, char *name, size_t size,
                              unw_word_t *offset, void *data)
{
    struct function_symbol symbol;

    (void)handle;
    if (!symbol_at(data, address, &symbol))
        return -UNW_ENOINFO;
    if (offset)
        *offset = address - symbol.start;
    return (size_t)snprintf(name, size, "%s", symbol.name) < size ? 0 : -UNW_ENOMEM;
}

#ifdef HAVE_GET_PROC_IP_RANGE
static int get_procedure_range(unw_addr_space_t handle, unw_word_t address, unw_word_t *start,
                               unw_word_t *end, void *data)
{
    struct function_symbol symbol;

    (void)handle;
    if (!symbol_at(data, address, &symbol))
        return -UNW_ENOINFO;
    *start = symbol.start;
    *end = symbol.end;
    return 0;
}
#endif

#ifdef HAVE_PTRAUTH_INSN_MASK
static unw_word_t get_authentication_mask(unw_addr_space_t handle, void *data)
{
    uint64_t mask = 0;

    (void)handle;
    snapshot_extra(((struct space *)data)->memory.snapshot, EXTRA_PAUTH_MASK, &mask);
    return mask;
}
#endif

static unw_accessors_t accessors = {
    .find_proc_info = find_procedure,
    .put_unwind_info = put_unwind_info,
    .get_dyn_info_list_addr = get_dynamic_list,
    .access_mem = access_memory,
    .access_reg = access_register,
    .access_fpreg = access_float_register,
    .get_proc_name = get_procedure_name,
#ifdef HAVE_GET_PROC_IP_RANGE
    .get_proc_ip_range = get_procedure_range,
#endif
#ifdef HAVE_PTRAUTH_INSN_MASK
    .ptrauth_insn_mask = get_authentication_mask,
#endif
};

static void *prepare(const struct arch *arch)
{
    struct space *space = calloc(1, sizeof *space);

    if (space)
        space->handle = unw_create_addr_space(&accessors, 0);
    if (!space || !space->handle) {
        free(space);
        return NULL;
    }
    space->arch = arch;
    /* The per-thread cache would mix up the address spaces. */
    unw_set_caching_policy(space->handle, UNW_CACHE_GLOBAL);
    return space;
}

static void add_module(void *data, const struct module_layout *layout)
{
    memory_add_module(&((struct space *)data)->memory, layout);
}

static void flush(void *data)
{
    struct space *space = data;

    unw_flush_cache(space->handle, 0, 0);
    memory_clear(&space->memory);
    latest_space = NULL;
}

static void finish(void *data)
{
    struct space *space = data;

    flush(space);
    unw_destroy_addr_space(space->handle);
    free(space);
}

/*
 * unw_is_signal_frame() is true of the trampoline in ports that look at the code, and of the interrupted
 * frame in ports that remember the last step. A new cursor at the same pc has nothing to remember.
 */
static bool is_trampoline(const struct space *space, uint64_t pc)
{
    struct snapshot snapshot = *space->memory.snapshot;
    struct space probe = *space;
    unw_cursor_t cursor;

    registers_set(&snapshot.registers, arch_pc(space->arch), pc);
    probe.memory.snapshot = &snapshot;
    return unw_init_remote(&cursor, space->handle, &probe) == 0 && unw_is_signal_frame(&cursor) > 0;
}

static void set_kind(const struct space *space, unw_cursor_t *cursor, struct stack *stack)
{
    struct frame *frame = &stack->frames[stack->count - 1];

    if (stack->count == 1 || frame[-1].kind == FRAME_TRAMPOLINE) {
        frame->kind = FRAME_INTERRUPTED;
    } else if (unw_is_signal_frame(cursor) > 0) {
        frame->kind = is_trampoline(space, frame->pc) ? FRAME_TRAMPOLINE : FRAME_INTERRUPTED;
        if (frame->kind == FRAME_INTERRUPTED && frame[-1].kind == FRAME_RETURN)
            frame[-1].kind = FRAME_TRAMPOLINE;
    }
}

static void take_registers(const struct arch *arch, unw_cursor_t *cursor, struct frame *frame)
{
    for (size_t i = 0; i < arch->register_count; i++) {
        const struct arch_register *entry = &arch->registers[i];
        unw_word_t value;

        if ((entry->role == ROLE_CALLEE_SAVED || entry->role == ROLE_FRAME_POINTER) &&
            unw_get_reg(cursor, entry->libunwind, &value) == 0)
            registers_set(&frame->registers, entry->number, value);
    }
}

/* A stale link register gives one pc again and again, far past the sample, until the stack is full. */
static bool has_run_away(const struct space *space, const struct stack *stack)
{
    const struct frame *last = &stack->frames[stack->count - 1];
    uint8_t byte;

    if (stack->count <= MAX_BASELESS_REPEATS)
        return false;
    for (const struct frame *frame = last - MAX_BASELESS_REPEATS; frame < last; frame++)
        if (frame->pc != last->pc || snapshot_read(space->memory.snapshot, frame->sp, &byte, 1))
            return false;
    return true;
}

/* Returns libunwind's last status, which is above zero if the walk was ended here. */
static int walk(struct space *space, unw_cursor_t *cursor, unsigned flags, struct stack *stack)
{
    for (;;) {
        unw_word_t value;
        int status = unw_get_reg(cursor, UNW_REG_IP, &value);

        if (status < 0)
            return status;

        struct frame *frame =
            stack_push(stack, value, FRAME_RETURN, stack->count ? METHOD_UNSTATED : METHOD_SAMPLE);

        if (!frame)
            return 1;
        set_kind(space, cursor, stack);
        if (unw_get_reg(cursor, UNW_REG_SP, &value) == 0)
            frame_set_sp(frame, value);
        if (flags & UNWIND_REGISTERS)
            take_registers(space->arch, cursor, frame);
        if (has_run_away(space, stack)) {
            stack_stop(stack, "loop", "libunwind gives the same pc again and again");
            return 1;
        }
        space->memory.has_refused = false;
        status = unw_step(cursor);
        if (status <= 0)
            return status;
    }
}

static void unwind(void *data, const struct snapshot *snapshot, unsigned flags, struct stack *stack)
{
    struct space *space = data;
    /* On i386, unw_init_remote leaves a mask unset that decides whether eax and edx are read. */
    unw_cursor_t cursor = {0};

    if (space != latest_space)
        tables_forget_debug_frames();
    latest_space = space;
    space->memory.snapshot = snapshot;
    space->memory.has_refused = false;

    int status = unw_init_remote(&cursor, space->handle, space);

    if (status == 0)
        status = walk(space, &cursor, flags, stack);
    if (status == 0)
        stack_stop(stack, STOP_ROOT, NULL);
    else if (status < 0)
        memory_stop_stack(&space->memory, stack, "error", unw_strerror(status));
}

/*
 * libunwind cannot be asked for its version. Its header's is right because the adapter carries the library
 * that it was built with, inside it or in a folder of its own, unless LD_PRELOAD has put another first.
 */
static const char *version(void)
{
    static char text[256];
    const char *extra = EXPANDED_TEXT_OF(UNW_VERSION_EXTRA);

    snprintf(text, sizeof text, "%d.%d%s%s", UNW_VERSION_MAJOR, UNW_VERSION_MINOR,
             *extra >= '0' && *extra <= '9' ? "." : "", extra);
#ifdef PRIVATE_LIBRARIES
    Dl_info library = {.dli_fname = "?"};

    if (!dladdr(unw_step, &library) || !strstr(library.dli_fname, PRIVATE_LIBRARIES))
        snprintf(text, sizeof text, "unknown (%s)", library.dli_fname);
#endif
    return text;
}

static void describe(const struct arch *arch, struct unwinder_description *description)
{
    *description = (struct unwinder_description){
        .name = "libunwind",
        .version = version(),
        .api = "unw_step",
        .lacks_debug_frame = !tables_have_debug_frame(),
        .unsupported = arch == arch_of_host() ? NULL : "this libunwind was built for another architecture"};
}

int main(void)
{
    static const struct unwinder_operations operations = {describe, prepare, add_module,
                                                          flush,    unwind,  finish};

    return adapter_main(&operations);
}
