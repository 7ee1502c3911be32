#include "harness/audit/mend.h"

#include <dwarf.h>

/* The rows as they stand and as they should be, before the place that is being mended. */
struct mending {
    const struct binary *binary;
    const struct row *row;
    const struct fault *fault; /* NULL where the row is right */
    bool starts_row;
    const char *keeps; /* the directive for a register that has its own value */
    bool starts_millicode;
};

const char *audit_column_name(const struct arch *arch, unsigned column)
{
    if (column == COLUMN_SIGNING)
        return "ra_sign_state";
    return column == arch_sp(arch)   ? "cfa"
           : column == arch_pc(arch) ? "ra"
                                     : arch_register_by_number(arch, column)->name;
}

/* The CFA first, since the other rules count from it, and then the return address. */
static unsigned first_column(const struct arch *arch, uint64_t columns)
{
    if (columns & register_bit(arch_sp(arch)))
        return arch_sp(arch);
    return columns & register_bit(arch_pc(arch)) ? arch_pc(arch) : (unsigned)__builtin_ctzll(columns);
}

static void append_register(GString *text, const struct binary *binary, uint64_t number)
{
    const struct arch_register *entry = arch_register_by_number(binary->arch, number);

    if (entry)
        g_string_append_printf(text, " %s%s", binary->machine->register_prefix, entry->name);
    else
        g_string_append_printf(text, " %" PRIu64, arch_dwarf_of_number(binary->arch, number));
}

static void append_leb128(GByteArray *bytes, int64_t value)
{
    for (bool is_last = false; !is_last; value >>= 7) {
        is_last = value >= -64 && value < 64;
        g_byte_array_append(bytes, &(uint8_t){(value & 0x7f) | (is_last ? 0 : 0x80)}, 1);
    }
}

/* Only for what rule_of_location() makes. A number that is not negative reads the same with a sign and
 * without. */
static void append_escape(GString *text, const struct arch *arch, unsigned opcode, uint64_t number,
                          const struct rule *rule)
{
    const struct operation sum = {
        .code = DW_OP_bregx, .first = arch_dwarf_of_number(arch, rule->base), .second = rule->offset};
    const struct operation *operations = rule->operation_count ? rule->operations : &sum;
    g_autoptr(GByteArray) bytes = g_byte_array_new();

    for (size_t i = 0; i < MAX(rule->operation_count, 1); i++) {
        g_byte_array_append(bytes, &operations[i].code, 1);
        if (operations[i].code != DW_OP_deref)
            append_leb128(bytes, operations[i].first);
        if (operations[i].code == DW_OP_bregx)
            append_leb128(bytes, operations[i].second);
    }
    g_string_append_printf(text, ".cfi_escape 0x%02x", opcode);
    if (opcode != DW_CFA_def_cfa_expression)
        g_string_append_printf(text, ", %" PRIu64, arch_dwarf_of_number(arch, number));
    g_string_append_printf(text, ", %u", bytes->len);
    for (guint i = 0; i < bytes->len; i++)
        g_string_append_printf(text, ", 0x%02x", bytes->data[i]);
}

static void append_register_rule(GString *text, const struct mending *now, uint64_t number,
                                 const struct rule *rule)
{
    const struct binary *binary = now->binary;
    bool is_from_cfa = rule->base == BASE_CFA;

    if ((rule->kind == RULE_ADDRESS || rule->kind == RULE_VALUE) && !is_from_cfa) {
        append_escape(text, binary->arch,
                      rule->kind == RULE_ADDRESS ? DW_CFA_expression : DW_CFA_val_expression, number, rule);
        return;
    }

    bool is_same = rule_keeps_value(rule) || (rule->kind == RULE_REGISTER && rule->base == number);

    g_string_append(text, is_same                       ? now->keeps
                          : rule->kind == RULE_REGISTER ? ".cfi_register"
                          : rule->kind == RULE_ADDRESS  ? ".cfi_offset"
                          : rule->kind == RULE_VALUE    ? ".cfi_val_offset"
                                                        : ".cfi_undefined");
    append_register(text, binary, number);
    if (rule->kind == RULE_ADDRESS || rule->kind == RULE_VALUE) {
        g_string_append_printf(text, ", %" PRId64, rule->offset);
    } else if (rule->kind == RULE_REGISTER && !is_same) {
        g_string_append_c(text, ',');
        append_register(text, binary, rule->base);
    }
}

/*
 * The file does not show whether its source sets the CFA's offset or adjusts it. A directive that sets it is
 * right after either kind, so one that adjusts it serves only where there is no other.
 */
static void append_cfa_rule(GString *text, const struct mending *before, const struct mending *now,
                            const struct rule *rule)
{
    const struct arch *arch = now->binary->arch;
    const struct rule *declared = &now->row->cfa;
    const struct location *earlier = before->fault && before->fault->wrong & register_bit(arch_sp(arch))
                                         ? &before->fault->locations[arch_sp(arch)]
                                         : NULL;
    bool keeps_base = !declared->operation_count && declared->base == rule->base &&
                      (!earlier || (earlier->kind == LOCATION_REGISTER && earlier->base == rule->base));

    if (rule->operation_count) {
        append_escape(text, arch, DW_CFA_def_cfa_expression, 0, rule);
    } else if (keeps_base && !earlier && !now->starts_row) {
        g_string_append_printf(text, ".cfi_adjust_cfa_offset %" PRId64,
                               (uint64_t)rule->offset - declared->offset);
    } else if (keeps_base) {
        g_string_append_printf(text, ".cfi_def_cfa_offset %" PRId64, rule->offset);
    } else {
        g_string_append(text, ".cfi_def_cfa");
        append_register(text, now->binary, rule->base);
        g_string_append_printf(text, ", %" PRId64, rule->offset);
    }
}

/*
 * Where the CFA or the return address is nowhere, all that a row can do is to end the stack. Otherwise a
 * register that is wrong anywhere in the finding is described for as long as it has a slot, as a person
 * would.
 */
static struct fault as_mended(const struct arch *arch, const struct fault *fault, uint64_t columns)
{
    struct fault ending = {.wrong = register_bit(arch_pc(arch))}, mended = *fault;

    for (uint64_t left = fault->wrong & (register_bit(arch_pc(arch)) | register_bit(arch_sp(arch))); left;
         left &= left - 1)
        if (fault->locations[__builtin_ctzll(left)].kind == LOCATION_NOWHERE)
            return ending;
    for (uint64_t left = columns & ~register_bit(arch_sp(arch)); left; left &= left - 1)
        if (fault->locations[__builtin_ctzll(left)].kind == LOCATION_SLOT)
            mended.wrong |= left & -left;
    return mended;
}

static bool is_wrong(const struct mending *mending, unsigned column)
{
    return mending->fault && mending->fault->wrong >> column & 1;
}

static void append_directive(GString *text, const struct mending *before, const struct mending *now,
                             unsigned column)
{
    const struct arch *arch = now->binary->arch;

    if (column == COLUMN_SIGNING) {
        if (is_wrong(before, column) != is_wrong(now, column))
            g_string_append_printf(text, "%s.cfi_negate_ra_state", text->len ? "; " : "");
        return;
    }

    const struct rule *declared = column_rule(arch, now->row, column);
    bool is_restated = before->row && !rules_are_equal(declared, column_rule(arch, before->row, column));

    if (is_wrong(now, column) ? is_wrong(before, column) && !is_restated &&
                                    !memcmp(&before->fault->locations[column], &now->fault->locations[column],
                                            sizeof(struct location))
                              : is_restated && (column != arch_sp(arch) || declared->operation_count))
        return;
    g_string_append(text, text->len ? "; " : "");
    if (!is_wrong(now, column) && declared->operation_count) {
        g_string_append_printf(text, "/* repeat the expression for %s */", audit_column_name(arch, column));
        return;
    }

    struct rule rule =
        is_wrong(now, column) ? rule_of_location(arch, now->fault->locations[column], column) : *declared;

    if (column == arch_sp(arch)) {
        append_cfa_rule(text, before, now, &rule);
    } else if (column == arch_pc(arch) && now->starts_millicode && !row_is_millicode(now->binary, now->row)) {
        /* A rule for the usual column would take that register from the caller, which may count on it. */
        append_register(g_string_append(text, ".cfi_return_column"), now->binary, now->binary->other_link);
    } else {
        append_register_rule(text, now, column == arch_pc(arch) ? now->row->return_register : column, &rule);
    }
    g_free(rule.operations);
}

static void add_directives(struct audit_finding *finding, uint64_t address, const struct mending *before,
                           const struct mending *now)
{
    g_autoptr(GString) text = g_string_new(NULL);
    uint64_t columns = (before->fault ? before->fault->wrong : 0) | (now->fault ? now->fault->wrong : 0);

    for (unsigned column; columns; columns &= ~(UINT64_C(1) << column)) {
        column = first_column(now->binary->arch, columns);
        append_directive(text, before, now, column);
    }
    if (!text->len)
        return;

    struct listed_instruction *line = parts_add_new(&finding->mend, &listed_instruction_schema);

    line->offset = address;
    line->text = g_strdup(text->str);
}

static void describe_rules(const struct binary *binary, const struct row *row, const struct fault *fault,
                           struct audit_finding *finding)
{
    const struct arch *arch = binary->arch;
    unsigned column = first_column(arch, fault->wrong);
    const char *name = column == arch_sp(arch)   ? "the CFA"
                       : column == arch_pc(arch) ? "the return address"
                                                 : audit_column_name(arch, column);

    finding->register_name = g_strdup(audit_column_name(arch, column));
    finding->row = row_describe(row, arch);
    if (column == COLUMN_SIGNING) {
        finding->declared = g_strdup(row->is_return_signed ? "signed" : "plain");
        finding->actual = g_strdup(row->is_return_signed ? "plain" : "signed");
        finding->sentence = g_strdup_printf("The row says that the return address is %s, but it is %s.",
                                            finding->declared, finding->actual);
        return;
    }

    struct rule rule = rule_of_location(arch, fault->locations[column], column);
    const struct rule *declared = column_rule(arch, row, column);

    finding->declared = rule_describe(declared, arch);
    finding->actual = rule.kind == RULE_UNDEFINED ? g_strdup("nowhere") : rule_describe(&rule, arch);
    g_free(rule.operations);

    g_autofree char *said = declared->kind == RULE_SAME ? g_strdup("is still in its register")
                                                        : g_strconcat("is ", finding->declared, NULL);

    if (fault->has_no_caller)
        finding->sentence =
            g_strdup("The row gives a return address, but the process starts here and has no caller.");
    else if (rule.kind == RULE_UNDEFINED)
        finding->sentence =
            g_strdup_printf("The row says that %s %s, but no register or slot gives it here.", name, said);
    else
        finding->sentence =
            g_strdup_printf("The row says that %s %s, but it is %s.", name, said,
                            rule.kind == RULE_SAME ? "back in its register" : finding->actual);
}

void describe_fault(const struct auditor *auditor, const struct piece *piece, enum audited_table table,
                    struct audit_finding *finding)
{
    const struct binary *binary = auditor->binary;
    const struct region *region = piece->region;
    const struct fault *fault = audit_fault(auditor, table, finding->start);
    const struct fault *end =
        &g_array_index(auditor->faults[table], struct fault, auditor->faults[table]->len);
    const struct row *first = piece_row_at(piece, table, region->start);
    /* An assembler moves the directives at a function's start into the CIE, which .cfi_restore goes back to.
     */
    bool starts_plain = finding->start > region->start && first &&
                        row_is_entry(binary, first, &(int64_t){0}) &&
                        first->return_address.kind != RULE_UNDEFINED;
    struct mending before = {binary, piece_row_at(piece, table, finding->start - 1),
                             .keeps = starts_plain ? ".cfi_restore" : ".cfi_same_value"};
    struct fault mended[2];
    uint64_t columns = 0;

    for (const struct fault *each = fault; each < end && each->start < finding->end; each++)
        columns |= each->wrong;
    describe_rules(binary, piece_row_at(piece, table, finding->start), fault, finding);
    for (size_t turn = 0; fault < end && fault->start < finding->end; fault++, turn ^= 1) {
        mended[turn] = as_mended(binary->arch, fault, columns);

        /* The first fault may come over from the entry before, as from a function into its cold part. */
        uint64_t start = MAX(fault->start, finding->start);
        struct mending now = {binary,        piece_row_at(piece, table, start),
                              &mended[turn], piece_row_starts_at(piece, table, start),
                              before.keeps,  binary_marks_at(binary, start) & MARK_MILLICODE};

        add_directives(finding, start, &before, &now);
        before = now;
    }

    struct mending after = {binary, piece_row_at(piece, table, finding->end), .starts_row = true,
                            .keeps = before.keeps};

    if (after.row && finding->end < region->end)
        add_directives(finding, finding->end, &before, &after);
    finding->directive = g_strdup(((const struct listed_instruction *)finding->mend->pdata[0])->text);
    for (unsigned column; columns; columns &= ~(UINT64_C(1) << column)) {
        column = first_column(binary->arch, columns);
        texts_add(&finding->registers, "%s", audit_column_name(binary->arch, column));
    }
}
