#include "harness/commands/regmap/program.h"

#include "harness/commands/regmap/names.h"

/* An open frame has this size. Slot N is the word that lies N words below the caller's stack pointer. */
#define FRAME_SIZE 32
#define RETURN_ADDRESS_SLOT 1
#define REGISTER_SLOT 2
/* How much further the stack pointer moves while another register carries the CFA. */
#define DETOUR 64
#define JUNK 0x0bad

struct writer {
    GString *text;
    const struct evidence *evidence;
    const struct assembly *assembly;
    const char *sp;
    const char *link; /* NULL where a call pushes the return address */
    int word_size;
    int pushed;       /* by a call */
    int cfa_above_sp; /* the caller's */
};

unsigned program_pattern(unsigned place)
{
    return 0x7e00 + place;
}

const char *case_kind_name(enum case_kind kind)
{
    static const char *const names[CASE_KIND_COUNT] = {"cfa", "return_address", "saved"};

    return names[kind];
}

char *case_label(enum case_kind kind, const char *name)
{
    return g_strdup_printf("at_%s_%s", case_kind_name(kind), name);
}

#define line(writer, format, ...) g_string_append_printf((writer)->text, "    " format "\n", ##__VA_ARGS__)

static void instruction(struct writer *writer, const char *template, const char *name, const char *base,
                        int number)
{
    g_autoptr(GString) text = g_string_new(template);
    g_autofree char *digits = g_strdup_printf("%d", number);

    g_string_replace(text, "{r}", name, 0);
    g_string_replace(text, "{base}", base, 0);
    g_string_replace(text, "{n}", digits, 0);
    line(writer, "%s", text->str);
}

static void set(struct writer *writer, const char *name, int value)
{
    instruction(writer, writer->assembly->set, name, "", value);
}

static void add(struct writer *writer, const char *name, const char *base, int value)
{
    instruction(writer, writer->assembly->add, name, base, value);
}

static void load(struct writer *writer, const char *name, int slot)
{
    instruction(writer, writer->assembly->load, name, writer->sp, FRAME_SIZE - slot * writer->word_size);
}

static void store(struct writer *writer, const char *name, int slot)
{
    instruction(writer, writer->assembly->store, name, writer->sp, FRAME_SIZE - slot * writer->word_size);
}

static const char *cfi_name(const struct writer *writer, const char *name)
{
    const char *usual = writer->assembly->cfi_name ? writer->assembly->cfi_name : "{r}";
    bool is_misnumbered = word_matches(writer->assembly->misnumbered, name);
    g_autoptr(GString) text = g_string_new(is_misnumbered ? "(dwarf_{r})" : usual);

    g_string_replace(text, "{r}", name, 0);
    return g_intern_string(text->str);
}

static void note_slot(struct writer *writer, const char *name, int slot)
{
    line(writer, ".cfi_offset %s, %d", cfi_name(writer, name),
         -slot * writer->word_size - writer->cfa_above_sp);
}

static void save(struct writer *writer, const char *name, int slot)
{
    store(writer, name, slot);
    note_slot(writer, name, slot);
}

static void restore(struct writer *writer, const char *name, int slot)
{
    load(writer, name, slot);
    line(writer, ".cfi_restore %s", cfi_name(writer, name));
}

static void start_function(struct writer *writer, const char *function)
{
    g_string_append_printf(writer->text, "\n.globl %s\n.type %s, %%function\n%s:\n", function, function,
                           function);
    line(writer, ".cfi_startproc");
    if (writer->assembly->sp_rule)
        line(writer, "%s", writer->assembly->sp_rule);
}

static void end_function(struct writer *writer, const char *function)
{
    line(writer, ".cfi_endproc");
    line(writer, ".size %s, . - %s", function, function);
}

/* The link register is overwritten, so that an unwinder cannot be right by ignoring the rules. */
static void open_frame(struct writer *writer)
{
    add(writer, writer->sp, writer->sp, writer->pushed - FRAME_SIZE);
    line(writer, ".cfi_def_cfa_offset %d", FRAME_SIZE + writer->cfa_above_sp);
    if (writer->link) {
        save(writer, writer->link, RETURN_ADDRESS_SLOT);
        set(writer, writer->link, JUNK);
    }
}

static void close_frame(struct writer *writer)
{
    if (writer->link)
        restore(writer, writer->link, RETURN_ADDRESS_SLOT);
    add(writer, writer->sp, writer->sp, FRAME_SIZE - writer->pushed);
    line(writer, ".cfi_def_cfa_offset %d", writer->pushed + writer->cfa_above_sp);
    line(writer, "%s", writer->assembly->ret);
}

/* The instruction after the label changes nothing, so the rule that holds before it holds after it too. */
static void mark(struct writer *writer, enum case_kind kind, const char *name)
{
    g_autofree char *label = case_label(kind, name);

    g_string_append_printf(writer->text, "%s:\n", label);
    add(writer, writer->sp, writer->sp, 0);
}

static bool is_callee_saved(const struct writer *writer, const char *name)
{
    int role = evidence_entry(writer->evidence, g_intern_string(name), COLUMN_ROLE);

    return role == ROLE_CALLEE_SAVED || role == ROLE_FRAME_POINTER;
}

static void write_cfa_case(struct writer *writer, const char *name)
{
    add(writer, name, writer->sp, 0);
    line(writer, ".cfi_def_cfa_register %s", cfi_name(writer, name));
    add(writer, writer->sp, writer->sp, -DETOUR);
    mark(writer, CASE_CFA, name);
    /* No unwinder need restore any other register for a caller. */
    if (is_callee_saved(writer, name))
        line(writer, "%s saved_%s", writer->assembly->call, name);
    add(writer, writer->sp, name, 0);
    line(writer, ".cfi_def_cfa_register %s", cfi_name(writer, writer->sp));
}

/*
 * Its caller saves the register. With a second rule for it here, the case would test the order in which
 * rules are applied, which libunwind gets wrong, and no longer the register's number.
 */
static void write_return_address_holder(struct writer *writer, const char *name, const char *bystander)
{
    g_autofree char *function = g_strconcat("holder_", name, NULL);
    const char *column = writer->assembly->return_address;

    start_function(writer, function);
    open_frame(writer);
    load(writer, name, RETURN_ADDRESS_SLOT);
    if (g_str_equal(name, column))
        line(writer, ".cfi_restore %s", cfi_name(writer, column));
    else
        line(writer, ".cfi_register %s, %s", cfi_name(writer, column), cfi_name(writer, name));
    store(writer, bystander, RETURN_ADDRESS_SLOT);
    mark(writer, CASE_RETURN_ADDRESS, name);
    store(writer, name, RETURN_ADDRESS_SLOT);
    note_slot(writer, column, RETURN_ADDRESS_SLOT);
    close_frame(writer);
    end_function(writer, function);
}

static void write_case(struct writer *writer, enum case_kind kind, const char *name)
{
    g_autofree char *function = g_strdup_printf("%s_%s", case_kind_name(kind), name);
    bool is_link = writer->link && g_str_equal(name, writer->link);

    start_function(writer, function);
    open_frame(writer);
    if (!is_link)
        save(writer, name, REGISTER_SLOT);
    if (kind == CASE_CFA) {
        write_cfa_case(writer, name);
    } else if (kind == CASE_RETURN_ADDRESS) {
        line(writer, "%s holder_%s", writer->assembly->call, name);
    } else {
        set(writer, name, JUNK);
        mark(writer, kind, name);
    }
    if (!is_link)
        restore(writer, name, REGISTER_SLOT);
    close_frame(writer);
    end_function(writer, function);
}

static void write_start(struct writer *writer, char **names)
{
    start_function(writer, "_start");
    line(writer, ".cfi_undefined %s", cfi_name(writer, writer->assembly->return_address));
    for (unsigned i = 0; names[i]; i++)
        if (register_is_free(writer->evidence->arch, names[i]))
            set(writer, names[i], program_pattern(i));
    g_string_append(writer->text, LABEL_PATTERNS ":\n");
    line(writer, "%s main", writer->assembly->call);
    line(writer, "%s", writer->assembly->exit);
    end_function(writer, "_start");
}

static void write_main(struct writer *writer, const GPtrArray *free_names)
{
    start_function(writer, "main");
    open_frame(writer);
    mark(writer, CASE_CFA, writer->sp);
    if (!writer->link)
        mark(writer, CASE_RETURN_ADDRESS, writer->assembly->program_counter);
    for (unsigned i = 0; i < free_names->len; i++)
        for (enum case_kind kind = 0; kind < CASE_KIND_COUNT; kind++)
            if (kind != CASE_SAVED || !is_callee_saved(writer, free_names->pdata[i]))
                line(writer, "%s %s_%s", writer->assembly->call, case_kind_name(kind),
                     (const char *)free_names->pdata[i]);
    close_frame(writer);
    end_function(writer, "main");
}

char *program_generate(const struct evidence *evidence)
{
    const struct assembly *assembly = arch_assembly(evidence->arch);
    bool call_pushes = g_str_equal(assembly->return_address, assembly->program_counter);
    struct writer writer = {
        .text = g_string_new(assembly->preamble),
        .evidence = evidence,
        .assembly = assembly,
        .sp = assembly->stack_pointer,
        .link = call_pushes ? NULL : assembly->return_address,
        .word_size = evidence->arch->word_size,
        .pushed = call_pushes ? evidence->arch->word_size : 0,
        .cfa_above_sp = -evidence->arch->default_row.sp_from_cfa,
    };
    g_auto(GStrv) names = register_names(evidence->arch);
    g_autoptr(GPtrArray) free_names = g_ptr_array_new();

    for (char **name = names; *name; name++)
        if (register_is_free(evidence->arch, *name))
            g_ptr_array_add(free_names, *name);
    g_string_append(writer.text, "\n.section .note.GNU-stack, \"\", %progbits\n.text\n");
    write_start(&writer, names);
    write_main(&writer, free_names);
    for (unsigned i = 0; i < free_names->len; i++) {
        for (enum case_kind kind = 0; kind < CASE_KIND_COUNT; kind++)
            write_case(&writer, kind, free_names->pdata[i]);
        write_return_address_holder(&writer, free_names->pdata[i], free_names->pdata[i ? 0 : 1]);
    }
    return g_string_free(writer.text, false);
}
