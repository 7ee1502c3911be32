/* The sources that are asked through the C compiler: its own calling convention, and two headers. */
#include <stdlib.h>

#include "harness/commands/regmap/names.h"
#include "harness/commands/regmap/sources.h"
#include "harness/system/child.h"
#include "harness/system/message.h"

/* The DWARF number of the first register that a function saves on the stack, or else in another register. */
static int saved_by(const char *listing, const char *function)
{
    g_autofree char *label = g_strdup_printf("\n%s:", function);
    const char *start = strstr(listing, label);
    const char *end = start ? strstr(start, ".cfi_endproc") : NULL;
    const char *rule = end ? g_strstr_len(start, end - start, ".cfi_offset ") : NULL;

    if (end && !rule)
        rule = g_strstr_len(start, end - start, ".cfi_register ");
    return rule ? strtol(strchr(rule, ' '), NULL, 10) : NO_ENTRY;
}

/*
 * The frame pointer's DWARF number, if it is this register: one function saves it, names it in an
 * instruction, and then has its CFA there. A clobber would not show it, since GCC for ARM64 ignores one of
 * x29.
 */
static int number_as_frame_pointer(const char *listing, const char *name)
{
    g_autofree char *pattern = g_strdup_printf(
        "(?s)\\.cfi_(?:offset|register) (\\d+),.*?\\b%s\\b[^\\n]*\\n\\s*\\.cfi_def_cfa(?:_register)? \\1\\b",
        name);
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    if (!g_regex_match(regex, listing, 0, &match))
        return NO_ENTRY;

    g_autofree char *digits = g_match_info_fetch(match, 1);

    return strtol(digits, NULL, 10);
}

static char *compile_clobbers(const struct evidence *evidence, char **names, GError **error)
{
    const char *const flags[] = {
        "-O2",
        "-fomit-frame-pointer",
        "-fasynchronous-unwind-tables",
        "-g",
        "-fno-pic",
        "-fno-stack-protector",
        "-S",
        "-o-",
        arch_assembly(evidence->arch)->compiler_flag,
        NULL,
    };
    /* Only a frame pointer can carry the CFA of a frame whose size is not known. */
    g_autoptr(GString) text = g_string_new(
        "void variable_frame(int size) { __asm__ volatile(\"\" :: \"r\"(__builtin_alloca(size))); }\n");

    for (char **name = names; *name; name++)
        if (register_is_free(evidence->arch, *name) &&
            !word_matches(arch_assembly(evidence->arch)->reserved, *name))
            g_string_append_printf(text, "void change_%s(void) { __asm__ volatile(\"\" ::: \"%s\"); }\n",
                                   *name, *name);
    return evidence_compile(evidence, "roles.c", text->str, flags, error);
}

bool ask_compiler(struct evidence *evidence, GError **error)
{
    const struct assembly *assembly = arch_assembly(evidence->arch);
    g_auto(GStrv) names = register_names(evidence->arch);
    g_autofree char *listing = compile_clobbers(evidence, names, error);

    if (!listing)
        return false;

    struct table *source = evidence_add_source(evidence, "the compiler");

    for (char **spelling = names; *spelling; spelling++) {
        const char *name = g_intern_string(*spelling);
        g_autofree char *function = g_strconcat("change_", name, NULL);
        int frame_pointer =
            register_is_free(evidence->arch, name) ? number_as_frame_pointer(listing, name) : NO_ENTRY;
        int saved = frame_pointer == NO_ENTRY ? saved_by(listing, function) : frame_pointer;
        enum register_role role = frame_pointer == NO_ENTRY ? ROLE_CALLEE_SAVED : ROLE_FRAME_POINTER;

        /* The program runs, and unwinds, only if these three are what arch/assembly.h says. */
        if (g_str_equal(name, assembly->stack_pointer))
            role = ROLE_STACK_POINTER;
        else if (g_str_equal(name, assembly->program_counter))
            role = ROLE_PROGRAM_COUNTER;
        else if (saved == NO_ENTRY)
            role = ROLE_SCRATCH;
        else if (g_str_equal(name, assembly->return_address))
            role = ROLE_LINK;
        table_set(source, name, COLUMN_DWARF, saved);
        table_set(source, name, COLUMN_ROLE, role);
    }
    return true;
}

struct header {
    const char *name;
    const char *folder; /* searched before the compiler's own */
    const char *prefix;
    enum column column;
};

/* C code that makes the compiler write each enumerator's value into its assembly listing. */
static char *enumerator_printer(const struct header *header, const char *preprocessed)
{
    g_autofree char *pattern = g_strdup_printf("\\b%s(\\w+)", header->prefix);
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    GString *text = g_string_new(NULL);

    g_string_printf(text, "#include <%s>\nvoid enumerators(void) {\n", header->name);
    for (g_regex_match(regex, preprocessed, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);

        /* These count the registers. */
        if (!g_str_has_suffix(name, "MAX"))
            g_string_append_printf(text, "__asm__ volatile(\"enumerator %s %%0\" :: \"n\"(%s%s));\n", name,
                                   header->prefix, name);
    }
    g_string_append(text, "}\n");
    return g_string_free(text, false);
}

static bool read_header(const struct evidence *evidence, const struct header *header, struct table *source,
                        GError **error)
{
    g_autofree char *include = g_strdup_printf("#include <%s>\n", header->name);
    const char *preprocess[] = {"-E", "-I", header->folder, NULL};
    const char *compile[] = {"-S", "-o-", "-I", header->folder, NULL};
    g_autofree char *preprocessed = evidence_compile(evidence, "header.c", include, preprocess, error);
    g_autofree char *printer = preprocessed ? enumerator_printer(header, preprocessed) : NULL;
    g_autofree char *listing =
        printer ? evidence_compile(evidence, "header.c", printer, compile, error) : NULL;

    if (!listing)
        return false;

    g_autoptr(GRegex) regex = g_regex_new("enumerator (\\w+) [$#]?(\\d+)", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    for (g_regex_match(regex, listing, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_auto(GStrv) words = g_match_info_fetch_all(match);

        table_set(source, register_name(evidence->arch, words[1]), header->column,
                  strtol(words[2], NULL, 10));
    }
    return source->rows->len ||
           fail(error, "%s has no name that starts with %s", header->name, header->prefix);
}

bool ask_perf_header(struct evidence *evidence, GError **error)
{
    struct header header = {"asm/perf_regs.h", evidence->folder, arch_assembly(evidence->arch)->perf_prefix,
                            COLUMN_PERF};

    return read_header(evidence, &header, evidence_add_source(evidence, header.name), error);
}

bool ask_libunwind_header(struct evidence *evidence, GError **error)
{
    g_autofree char *relative = g_strconcat("share/unwindiff/libunwind/", evidence->arch->name, NULL);
    g_autofree char *folder = installed_path(relative);
    struct header header = {"libunwind.h", folder, arch_assembly(evidence->arch)->libunwind_prefix,
                            COLUMN_LIBUNWIND};
    struct header portable_header = {header.name, folder, "UNW_REG_", COLUMN_LIBUNWIND};
    g_autoptr(table_t) portable = table_create(header.name);

    if (!g_file_test(folder, G_FILE_TEST_IS_DIR))
        return true;

    struct table *source = evidence_add_source(evidence, header.name);

    if (!read_header(evidence, &header, source, error) ||
        !read_header(evidence, &portable_header, portable, error))
        return false;

    int ip = table_entry(portable, register_name(evidence->arch, "ip"), COLUMN_LIBUNWIND);

    evidence->libunwind_ip = table_name_of(source, COLUMN_LIBUNWIND, ip);
    return true;
}
