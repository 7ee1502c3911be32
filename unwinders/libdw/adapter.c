/* elfutils' libdwfl, driven as perf and eu-stacktrace drive it. One build unwinds every architecture. */
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "unwinders/adapter.h"
#include "unwinders/memory.h"

#define MAX_REPEATS 2
#define THREAD_ID 1
/* From 0.192 on, this "register" is the authentication mask. Earlier versions take it for no registers. */
#define PAUTH_MASK_REGISTER (-2)

struct space {
    const struct arch *arch;
    unsigned pc, sp;
    uint64_t callee_saved;
    Elf64_Ehdr header; /* the image of `machine` */
    Elf *machine;
    Dwfl *dwfl;
    struct memory memory;
    uint64_t known_root; /* a lookup address that is_root() has confirmed, or 0 */
    struct stack *stack;
    uint64_t wanted_registers;
};

/* dwfl_report_elf() would hold a descriptor for each module, and a process may have more than the limit. */
static int open_main_file(Dwfl_Module *module, void **user_data, const char *name, Dwarf_Addr base,
                          char **found, Elf **elf)
{
    const struct mapped_module *mapped = *user_data;
    int descriptor = open(mapped->layout.path, O_RDONLY | O_CLOEXEC);

    (void)module, (void)name, (void)base;
    if (descriptor < 0)
        return -1;
    *found = strdup(mapped->layout.path);
    *elf = elf_begin(descriptor, ELF_C_READ_MMAP_PRIVATE, NULL);
    elf_cntl(*elf, ELF_C_FDREAD);
    close(descriptor);
    return -1;
}

/* The harness has already searched for debug files, and libdw's own search could reach the network. */
static int open_debug_file(Dwfl_Module *module, void **user_data, const char *name, Dwarf_Addr base,
                           const char *file, const char *link, GElf_Word checksum, char **found)
{
    const struct mapped_module *mapped = *user_data;

    (void)module, (void)name, (void)base, (void)file, (void)link, (void)checksum;
    if (!mapped || !*mapped->layout.debug_path)
        return -1;
    *found = strdup(mapped->layout.debug_path);
    return open(mapped->layout.debug_path, O_RDONLY | O_CLOEXEC);
}

static pid_t next_thread(Dwfl *dwfl, void *space, void **thread_data)
{
    (void)dwfl;
    if (*thread_data)
        return 0;
    *thread_data = space;
    return THREAD_ID;
}

static bool get_thread(Dwfl *dwfl, pid_t thread, void *space, void **thread_data)
{
    (void)dwfl, (void)thread;
    *thread_data = space;
    return true;
}

static bool read_word(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *value, void *data)
{
    struct space *space = data;

    (void)dwfl;
    if (!memory_read(&space->memory, arch_word(space->arch, address), space->arch->word_size, value))
        return false;
    *value = arch_load_word(space->arch, value);
    return true;
}

static bool set_initial_registers(Dwfl_Thread *thread, void *data)
{
    const struct space *space = data;
    const struct registers *registers = &space->memory.snapshot->registers;
    uint64_t extra, mask = 0;

    /* A number that libdw has no column for, as a pc's may be, is refused without harm. */
    for (unsigned number = 0; number < MAX_REGISTERS; number++)
        if (registers_has(registers, number))
            dwfl_thread_state_registers(thread, arch_dwarf_of_number(space->arch, number), 1,
                                        &registers->value[number]);
    for (size_t i = 0; i < space->arch->extra_count; i++)
        if (snapshot_extra(space->memory.snapshot, space->arch->extras[i].name, &extra))
            dwfl_thread_state_registers(thread, space->arch->extras[i].dwarf, 1, &extra);
    dwfl_thread_state_register_pc(thread, registers->value[space->pc]);
    if (space->arch->signs_return_addresses) {
        snapshot_extra(space->memory.snapshot, EXTRA_PAUTH_MASK, &mask);
        dwfl_thread_state_registers(thread, PAUTH_MASK_REGISTER, 1, &mask);
    }
    return registers_has(registers, space->pc);
}

static void begin_session(struct space *space)
{
    static const Dwfl_Callbacks file_callbacks = {.find_elf = open_main_file,
                                                  .find_debuginfo = open_debug_file};
    static const Dwfl_Thread_Callbacks thread_callbacks = {.next_thread = next_thread,
                                                           .get_thread = get_thread,
                                                           .memory_read = read_word,
                                                           .set_initial_registers = set_initial_registers};

    space->known_root = 0;
    space->dwfl = dwfl_begin(&file_callbacks);
    if (!space->dwfl)
        abort();
    /* A failure shows as an error of each unwind. */
    dwfl_attach_state(space->dwfl, space->machine, THREAD_ID, &thread_callbacks, space);
}

/* libdw picks its back end by an ELF file, and a process may have none that can be read. */
static Elf *make_bare_header(Elf64_Ehdr *header, const struct arch *arch)
{
    memcpy(header->e_ident, ELFMAG, SELFMAG);
    header->e_ident[EI_CLASS] = arch->word_size == 4 ? ELFCLASS32 : ELFCLASS64;
    header->e_ident[EI_DATA] = arch->is_big_endian ? ELFDATA2MSB : ELFDATA2LSB;
    header->e_ident[EI_VERSION] = EV_CURRENT;
    store_unsigned(&header->e_type, sizeof header->e_type, arch->is_big_endian, ET_EXEC);
    store_unsigned(&header->e_machine, sizeof header->e_machine, arch->is_big_endian, arch->elf_machine);
    store_unsigned(&header->e_version, sizeof header->e_version, arch->is_big_endian, EV_CURRENT);
    elf_version(EV_CURRENT);
    return elf_memory((char *)header, sizeof *header);
}

static void *prepare(const struct arch *arch)
{
    struct space *space = calloc(1, sizeof *space);

    if (!space)
        return NULL;
    space->arch = arch;
    space->pc = arch_pc(arch);
    space->sp = arch_sp(arch);
    space->callee_saved = arch_callee_saved(arch);
    space->machine = make_bare_header(&space->header, arch);
    begin_session(space);
    return space;
}

/* libdw takes the bias from a module's start, which for it is the first segment's, aligned down. */
static bool find_extent(const struct mapped_module *mapped, Dwarf_Addr *start, Dwarf_Addr *end)
{
    Elf *elf = elf_memory((char *)mapped->image, mapped->image_size);
    GElf_Phdr header;
    bool is_found = false;

    for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
        if (header.p_type != PT_LOAD)
            continue;
        if (!is_found)
            *start = mapped->layout.bias + (header.p_vaddr & -header.p_align);
        *end = mapped->layout.bias + header.p_vaddr + header.p_memsz;
        is_found = true;
    }
    elf_end(elf);
    return is_found;
}

static void add_module(void *data, const struct module_layout *layout)
{
    struct space *space = data;
    struct mapped_module *mapped = memory_add_module(&space->memory, layout);
    Dwarf_Addr start = 0, end = 0;
    void **user_data;

    if (layout->kind != MODULE_ELF || !find_extent(mapped, &start, &end))
        return;
    dwfl_report_begin_add(space->dwfl);

    Dwfl_Module *module = dwfl_report_module(space->dwfl, layout->name, start, end);

    if (module) {
        dwfl_module_info(module, &user_data, NULL, NULL, NULL, NULL, NULL, NULL);
        *user_data = mapped;
    }
    dwfl_report_end(space->dwfl, NULL, NULL);
}

static void flush(void *data)
{
    struct space *space = data;

    dwfl_end(space->dwfl);
    memory_clear(&space->memory);
    begin_session(space);
}

static void finish(void *data)
{
    struct space *space = data;

    dwfl_end(space->dwfl);
    memory_clear(&space->memory);
    elf_end(space->machine);
    free(space);
}

/* libdw leaves it to its caller to notice. The repeats stay in the stack, so that they are judged. */
static bool is_going_in_place(const struct stack *stack)
{
    const struct frame *last = &stack->frames[stack->count - 1];

    if (stack->count <= MAX_REPEATS)
        return false;
    for (const struct frame *frame = last - MAX_REPEATS; frame < last; frame++)
        if (!frame->has_sp || frame->pc != last->pc || frame->sp != last->sp)
            return false;
    return true;
}

/* elfutils has it from 0.188 on. With an older one the adapter claims no register, not even SP. */
/* NOLINTNEXTLINE(readability-redundant-declaration) */
extern int dwfl_frame_reg(Dwfl_Frame *state, unsigned regno, Dwarf_Word *val) __attribute__((weak));

static bool read_register(const struct space *space, Dwfl_Frame *state, unsigned number, Dwarf_Word *value)
{
    return dwfl_frame_reg && dwfl_frame_reg(state, arch_dwarf_of_number(space->arch, number), value) == 0;
}

static int take_frame(Dwfl_Frame *state, void *data)
{
    struct space *space = data;
    struct stack *stack = space->stack;
    Dwarf_Word value;
    bool is_activation;

    if (!dwfl_frame_pc(state, &value, &is_activation))
        return -1;

    struct frame *frame = stack_push(stack, value, is_activation ? FRAME_INTERRUPTED : FRAME_RETURN,
                                     stack->count ? METHOD_UNSTATED : METHOD_SAMPLE);

    if (!frame)
        return DWARF_CB_ABORT;
    /* Both a trampoline and the frame that its signal interrupted are activations. */
    if (is_activation && stack->count > 2 && frame[-1].kind == FRAME_INTERRUPTED &&
        frame[-2].kind != FRAME_TRAMPOLINE)
        frame[-1].kind = FRAME_TRAMPOLINE;
    if (read_register(space, state, space->sp, &value))
        frame_set_sp(frame, value);
    for (uint64_t wanted = space->wanted_registers; wanted; wanted &= wanted - 1)
        if (read_register(space, state, __builtin_ctzll(wanted), &value))
            registers_set(&frame->registers, __builtin_ctzll(wanted), value);
    if (!is_going_in_place(stack))
        return DWARF_CB_OK;
    stack_stop(stack, "loop", "libdw gives the same frame again and again");
    return DWARF_CB_ABORT;
}

static Dwarf_Frame *row_at(Dwfl_Module *module, Dwarf_CFI *(*table_of)(Dwfl_Module *, Dwarf_Addr *),
                           uint64_t address)
{
    Dwarf_Addr bias;
    Dwarf_CFI *table = table_of(module, &bias);
    Dwarf_Frame *row;

    return table && dwarf_cfi_addrframe(table, address - bias, &row) == 0 ? row : NULL;
}

/*
 * libdwfl returns 0 wherever it cannot compute a return address, and its header warns that 0 means no more
 * than an error does. So the end is clean only if libdw's own row says that there is no caller.
 */
static bool is_root(struct space *space, const struct frame *frame)
{
    uint64_t address = frame->pc - (frame->kind == FRAME_RETURN);

    if (address && address == space->known_root)
        return true;

    Dwfl_Module *module = dwfl_addrmodule(space->dwfl, address);
    Dwarf_Frame *row = module ? row_at(module, dwfl_module_eh_cfi, address) : NULL;
    Dwarf_Op storage[3], *operations;
    size_t count;

    if (module && !row)
        row = row_at(module, dwfl_module_dwarf_cfi, address);
    if (!row)
        return false;

    int column = dwarf_frame_info(row, NULL, NULL, NULL);
    bool is_undefined =
        dwarf_frame_register(row, column, storage, &operations, &count) == 0 && !count && operations;

    free(row);
    if (is_undefined)
        space->known_root = address;
    return is_undefined;
}

static void unwind(void *data, const struct snapshot *snapshot, unsigned flags, struct stack *stack)
{
    struct space *space = data;

    space->memory.snapshot = snapshot;
    space->memory.has_refused = false;
    space->stack = stack;
    space->wanted_registers = flags & UNWIND_REGISTERS ? space->callee_saved : 0;

    int status = dwfl_getthread_frames(space->dwfl, THREAD_ID, take_frame, space);

    if (status < 0)
        memory_stop_stack(&space->memory, stack, "error", dwfl_errmsg(-1));
    else if (status == 0 && stack->count && is_root(space, &stack->frames[stack->count - 1]))
        stack_stop(stack, STOP_ROOT, NULL);
    else if (status == 0)
        memory_stop_stack(&space->memory, stack, "no-return-address", "libdw found no return address");
}

/* A back end that cannot unwind fails before it yields even the innermost frame. */
static const char *why_unsupported(const struct arch *arch)
{
    static struct stack stack;
    struct snapshot snapshot = {.registers.known = arch_all_registers(arch)};
    struct space *space = prepare(arch);

    if (!space)
        abort();
    stack_reset(&stack, STACK_ANSWERED);
    unwind(space, &snapshot, 0, &stack);
    finish(space);
    return stack.count ? NULL : "this libdw has no back end that unwinds the architecture";
}

static void describe(const struct arch *arch, struct unwinder_description *description)
{
    *description = (struct unwinder_description){.name = "libdw",
                                                 .version = dwfl_version(NULL),
                                                 .api = "dwfl_getthread_frames",
                                                 .tables = TABLES_DWARF,
                                                 .unsupported = why_unsupported(arch)};
}

int main(void)
{
    static const struct unwinder_operations operations = {describe, prepare, add_module,
                                                          flush,    unwind,  finish};

    return adapter_main(&operations);
}
