/*
 * compare_rows FILE: compares every row of the file's .eh_frame with libdw's, at its first and last address.
 * Prints a line for each difference, then the totals.
 */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "pytest/builtin/programs/every_row.h"

#define TEXT_SIZE 1024

struct comparison {
    const struct arch *arch;
    Dwarf_CFI *cfi;
    size_t fde_count, row_count, rule_count;
};

static void set_text(char *text, const char *word)
{
    snprintf(text, TEXT_SIZE, "%s", word);
}

/* Both sides are written in libdw's form: a list of operations, or a word where there are none. */
static void add_operation(char *text, unsigned atom, uint64_t first, uint64_t second)
{
    size_t length = strlen(text);

    snprintf(text + length, TEXT_SIZE - length, "%x(%" PRIx64 ",%" PRIx64 ")", atom, first, second);
}

static void describe_libdw(char *text, const Dwarf_Op *operations, size_t count)
{
    set_text(text, count ? "" : operations ? "undefined" : "same");
    for (size_t i = 0; i < count; i++)
        add_operation(text, operations[i].atom, operations[i].number, operations[i].number2);
}

static uint64_t read_operand(struct cursor *code, uint8_t atom)
{
    if (atom >= DW_OP_const1u && atom <= DW_OP_const8s) {
        unsigned size = atom >= DW_OP_const8u ? 8 : atom >= DW_OP_const4u ? 4 : atom >= DW_OP_const2u ? 2 : 1;

        return atom & 1 ? (uint64_t)cursor_signed(code, size) : cursor_unsigned(code, size);
    }
    if ((atom >= DW_OP_breg0 && atom <= DW_OP_breg31) || atom == DW_OP_consts)
        return cursor_sleb128(code);
    if (atom == DW_OP_constu || atom == DW_OP_plus_uconst || atom == DW_OP_bregx)
        return cursor_uleb128(code);
    if (atom == DW_OP_skip || atom == DW_OP_bra)
        return cursor_signed(code, 2);
    return atom == DW_OP_pick || atom == DW_OP_deref_size ? cursor_u8(code) : 0;
}

static void add_expression(char *text, const struct fde *fde, const struct rule *rule)
{
    struct cursor code = cfi_section_part(fde->section, rule->offset, rule->offset + rule->length);

    while (cursor_left(&code)) {
        uint8_t atom = cursor_u8(&code);
        uint64_t first = read_operand(&code, atom);

        add_operation(text, atom, first, atom == DW_OP_bregx ? cursor_sleb128(&code) : 0);
    }
}

static void describe_rule(char *text, const struct fde *fde, const struct rule *rule)
{
    set_text(text, rule->kind == RULE_UNDEFINED ? "undefined" : rule->kind == RULE_SAME_VALUE ? "same" : "");
    if (rule->kind == RULE_REGISTER)
        add_operation(text, DW_OP_regx, rule->base, 0);
    else if (!*text)
        add_operation(text, DW_OP_call_frame_cfa, 0, 0);
    if ((rule->kind == RULE_OFFSET || rule->kind == RULE_VAL_OFFSET) && rule->offset)
        add_operation(text, DW_OP_plus_uconst, rule->offset, 0);
    if (rule->kind == RULE_EXPRESSION || rule->kind == RULE_VAL_EXPRESSION)
        add_expression(text, fde, rule);
    if (rule->kind == RULE_VAL_OFFSET || rule->kind == RULE_VAL_EXPRESSION)
        add_operation(text, DW_OP_stack_value, 0, 0);
}

static void expect_equal(uint64_t address, const char *what, const char *ours, const char *theirs)
{
    if (strcmp(ours, theirs) != 0)
        printf("differs %" PRIx64 " %s %s %s\n", address, what, ours, theirs);
}

static void compare_registers(struct comparison *comparison, const struct fde *fde, const struct row *row,
                              uint64_t address, Dwarf_Frame *frame)
{
    char ours[TEXT_SIZE], theirs[TEXT_SIZE];

    for (size_t i = 0; i < comparison->arch->register_count; i++) {
        const struct arch_register *entry = &comparison->arch->registers[i];
        Dwarf_Op storage[3], *operations;
        size_t count;

        if (dwarf_frame_register(frame, entry->dwarf, storage, &operations, &count) == 0)
            describe_libdw(theirs, operations, count);
        else
            set_text(theirs, "error");
        comparison->rule_count++;
        if (row->columns & column_bit(entry->number))
            describe_rule(ours, fde, &row->rules[entry->number]);
        else if (entry->role == ROLE_STACK_POINTER)
            describe_rule(ours, fde, &(struct rule){.kind = RULE_VAL_OFFSET});
        else if (register_bit(entry->number) & arch_callee_saved(comparison->arch))
            set_text(ours, "same");
        else /* the ABI gives a scratch register no default, so either will do */
            set_text(ours, strcmp(theirs, "same") == 0 ? "same" : "undefined");
        expect_equal(address, entry->name, ours, theirs);
    }
}

static void compare_at(struct comparison *comparison, const struct fde *fde, const struct row *row,
                       uint64_t address)
{
    char ours[TEXT_SIZE] = "", theirs[TEXT_SIZE] = "error";
    Dwarf_Frame *frame;
    Dwarf_Op *operations;
    Dwarf_Addr end;
    size_t count;
    bool is_signal_frame;

    if (dwarf_cfi_addrframe(comparison->cfi, address, &frame) != 0) {
        expect_equal(address, "row", "found", "error");
        return;
    }
    if (row->cfa.kind == RULE_REGISTER)
        add_operation(ours, DW_OP_bregx, row->cfa.base, row->cfa.offset);
    else
        add_expression(ours, fde, &row->cfa);
    if (dwarf_frame_cfa(frame, &operations, &count) == 0)
        describe_libdw(theirs, operations, count);
    expect_equal(address, "cfa", ours, theirs);

    int return_column = dwarf_frame_info(frame, NULL, &end, &is_signal_frame);

    snprintf(ours, sizeof ours, "%u,%d", row->return_column, row->is_signal_frame);
    snprintf(theirs, sizeof theirs, "%d,%d", return_column, is_signal_frame);
    expect_equal(address, "return-column,signal", ours, theirs);
    /* Otherwise libdw has a row of its own that starts inside ours. */
    expect_equal(address, "end", "whole", end >= row->end ? "whole" : "early");
    compare_registers(comparison, fde, row, address, frame);
    free(frame);
}

static void compare_row(const struct fde *fde, const struct row *row, void *context)
{
    struct comparison *comparison = context;

    comparison->fde_count += row->start == fde->start;
    comparison->row_count++;
    compare_at(comparison, fde, row, row->start);
    compare_at(comparison, fde, row, row->end - 1);
}

int main(int count, char **arguments)
{
    struct comparison comparison = {0};
    struct object_file *file = count == 2 ? open_all_sources(arguments[1], &comparison.arch) : NULL;

    if (!file)
        errx(2, "usage: compare_rows ELF_FILE");
    elf_version(EV_CURRENT);

    int descriptor = open(arguments[1], O_RDONLY);
    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);

    comparison.cfi = dwarf_getcfi_elf(elf);

    size_t malformed = visit_every_row(comparison.arch, &file->tables[SOURCE_EH_FRAME].section, SIZE_MAX,
                                       compare_row, &comparison);

    printf("total %zu %zu %zu %zu\n", comparison.fde_count, comparison.row_count, comparison.rule_count,
           malformed);
    dwarf_cfi_end(comparison.cfi);
    elf_end(elf);
    close(descriptor);
    object_file_destroy(file);
    return 0;
}
