#include "harness/tables/rows.h"

#include <dwarf.h>
#include <stdlib.h>

/* .eh_frame, then .debug_frame in the file, in its debug file and in .gnu_debugdata. */
#define TABLE_COUNT 4

struct file_rows {
    Dwarf_CFI *tables[TABLE_COUNT];
    Dwarf *debug_data[TABLE_COUNT];
    size_t opened;
    GHashTable *by_address; /* an ELF address to its struct row, or to NULL */
};

struct rows {
    GHashTable *files; /* struct module_file to struct file_rows */
};

static void row_destroy(gpointer data)
{
    struct row *row = data;

    if (!row)
        return;
    g_free(row->cfa.operations);
    g_free(row->return_address.operations);
    for (size_t i = 0; i < MAX_REGISTERS; i++)
        g_free(row->registers[i].operations);
    g_free(row);
}

static void file_rows_destroy(gpointer data)
{
    struct file_rows *file = data;

    g_hash_table_unref(file->by_address);
    dwarf_cfi_end(file->tables[0]);
    for (size_t i = 1; i < TABLE_COUNT; i++)
        dwarf_end(file->debug_data[i]);
    g_free(file);
}

struct rows *rows_create(void)
{
    struct rows *rows = g_new(struct rows, 1);

    rows->files = g_hash_table_new_full(NULL, NULL, NULL, file_rows_destroy);
    return rows;
}

void rows_destroy(struct rows *rows)
{
    g_hash_table_unref(rows->files);
    g_free(rows);
}

static bool elf_has_debug_frame(Elf *elf)
{
    size_t names;
    GElf_Shdr header;

    if (elf_getshdrstrndx(elf, &names) != 0)
        return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *name = gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;

        if (name && g_str_has_suffix(name, "debug_frame"))
            return true;
    }
    return false;
}

/* Tables are opened in order and on demand, since libdw decompresses all of a debug file at once. */
static Dwarf_CFI *table_at(struct file_rows *file, const struct module *module, size_t index)
{
    static Elf *(*const sources[TABLE_COUNT])(const struct module *) = {
        module_elf, module_elf, module_debug_elf, module_mini_debug_elf};

    if (index < file->opened)
        return file->tables[index];

    Elf *elf = sources[index](module);

    file->opened++;
    if (elf && index == 0)
        file->tables[index] = dwarf_getcfi_elf(elf);
    else if (elf && elf_has_debug_frame(elf) &&
             (file->debug_data[index] = dwarf_begin_elf(elf, DWARF_C_READ, NULL)))
        file->tables[index] = dwarf_getcfi(file->debug_data[index]);
    return file->tables[index];
}

static struct rule computed_rule(enum rule_kind kind, const Dwarf_Op *operations, size_t count)
{
    return (struct rule){
        .kind = kind, .count = count, .operations = g_memdup2(operations, count * sizeof *operations)};
}

static struct rule read_rule(Dwarf_Frame *frame, int column)
{
    Dwarf_Op space[3], *operations;
    size_t count;

    if (dwarf_frame_register(frame, column, space, &operations, &count) != 0)
        return (struct rule){.kind = RULE_MALFORMED};
    if (count == 0)
        return (struct rule){.kind = operations ? RULE_UNDEFINED : RULE_SAME};
    if (count == 1 && operations[0].atom == DW_OP_regx)
        return (struct rule){.kind = RULE_REGISTER, .source = operations[0].number};
    if (operations[count - 1].atom == DW_OP_stack_value)
        return computed_rule(RULE_VALUE, operations, count - 1);
    return computed_rule(RULE_ADDRESS, operations, count);
}

/*
 * libdw does not tell a rule from its own default, and some of its defaults are not the ABI's. On x86-64 it
 * preserves register 0, where it means rbx.
 */
static void correct_default(struct row *row, const struct arch_register *entry)
{
    struct rule *rule = &row->registers[entry->dwarf];

    if (rule->kind != RULE_UNDEFINED && rule->kind != RULE_SAME)
        return;
    if (entry->role == ROLE_STACK_POINTER)
        rule->kind = RULE_CFA;
    else if (entry->role == ROLE_CALLEE_SAVED || entry->role == ROLE_FRAME_POINTER)
        rule->kind = rule->kind == RULE_UNDEFINED ? RULE_SAME_OR_UNDEFINED : RULE_SAME;
    else if (entry->dwarf == row->return_address_column || entry->dwarf == 0)
        rule->kind = RULE_UNDEFINED;
    else if (entry->role == ROLE_LINK)
        rule->kind = RULE_SAME; /* the call has linked another register */
}

static struct row *read_row(Dwarf_Frame *frame, const struct arch *arch)
{
    struct row *row = g_new0(struct row, 1);
    int column = dwarf_frame_info(frame, NULL, NULL, &row->is_signal_frame);
    const struct arch_register *holder = arch_register_by_dwarf(arch, column);
    Dwarf_Op *operations;
    size_t count;

    row->return_address_column = column;
    row->return_address = read_rule(frame, column);
    /* libdw has a default only for the usual column. A call that links another register leaves it there. */
    if (row->return_address.kind == RULE_UNDEFINED && holder && holder->role == ROLE_SCRATCH)
        row->return_address.kind = RULE_SAME_OR_UNDEFINED;
    if (dwarf_frame_cfa(frame, &operations, &count) == 0 && count)
        row->cfa = computed_rule(RULE_VALUE, operations, count);
    else
        row->cfa.kind = RULE_MALFORMED;
    for (size_t i = 0; i < arch->register_count; i++) {
        const struct arch_register *entry = &arch->registers[i];

        if (entry->role == ROLE_PROGRAM_COUNTER)
            continue;
        row->registers[entry->dwarf] = read_rule(frame, (int)entry->dwarf);
        correct_default(row, entry);
    }
    return row;
}

static struct row *look_up(struct file_rows *file, const struct arch *arch, const struct module *module,
                           uint64_t address)
{
    for (size_t i = 0; i < TABLE_COUNT; i++) {
        Dwarf_CFI *table = table_at(file, module, i);
        Dwarf_Frame *frame;

        if (table && dwarf_cfi_addrframe(table, address, &frame) == 0) {
            struct row *row = read_row(frame, arch);

            free(frame);
            return row;
        }
    }
    return NULL;
}

const struct row *rows_find(struct rows *rows, const struct arch *arch, const struct module *module,
                            uint64_t address)
{
    if (!module || module->layout.kind != MODULE_ELF)
        return NULL;

    struct file_rows *file = g_hash_table_lookup(rows->files, module->file);
    uint64_t elf_address = arch_word(arch, address - module->layout.bias);
    gpointer row;

    if (!file) {
        file = g_new0(struct file_rows, 1);
        file->by_address = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, row_destroy);
        g_hash_table_insert(rows->files, module->file, file);
    }
    if (!g_hash_table_lookup_extended(file->by_address, &elf_address, NULL, &row)) {
        row = look_up(file, arch, module, elf_address);
        g_hash_table_insert(file->by_address, g_memdup2(&elf_address, sizeof elf_address), row);
    }
    return row;
}

static bool rules_are_equal(const struct rule *one, const struct rule *other)
{
    if (one->kind != other->kind || one->source != other->source || one->count != other->count)
        return false;
    for (size_t i = 0; i < one->count; i++) {
        const Dwarf_Op *left = &one->operations[i], *right = &other->operations[i];

        if (left->atom != right->atom || left->number != right->number || left->number2 != right->number2)
            return false;
    }
    return true;
}

bool rows_are_equal(const struct row *one, const struct row *other)
{
    if (!one || !other)
        return one == other;
    for (size_t i = 0; i < MAX_REGISTERS; i++)
        if (!rules_are_equal(&one->registers[i], &other->registers[i]))
            return false;
    return one->is_signal_frame == other->is_signal_frame &&
           one->return_address_column == other->return_address_column &&
           rules_are_equal(&one->cfa, &other->cfa) &&
           rules_are_equal(&one->return_address, &other->return_address);
}

const struct arch_register *row_cfa_base(const struct row *row, const struct arch *arch)
{
    for (size_t i = 0; row && i < row->cfa.count; i++) {
        const Dwarf_Op *operation = &row->cfa.operations[i];

        if (operation->atom == DW_OP_bregx)
            return arch_register_by_dwarf(arch, operation->number);
        if (operation->atom >= DW_OP_breg0 && operation->atom <= DW_OP_breg31)
            return arch_register_by_dwarf(arch, operation->atom - DW_OP_breg0);
    }
    return NULL;
}
