#include "harness/disassembly/disassembly.h"

#include <inttypes.h>

#include "harness/system/child.h"

static void clear_text(gpointer data)
{
    g_free(((struct instruction_text *)data)->text);
}

GArray *instruction_texts_new(void)
{
    GArray *texts = g_array_new(FALSE, FALSE, sizeof(struct instruction_text));

    g_array_set_clear_func(texts, clear_text);
    return texts;
}

GArray *disassemble(const struct arch *arch, const char *path, uint64_t start, uint64_t end, GError **error)
{
    g_autofree char *name = g_strconcat(arch_toolchain(arch)->triplet, "-objdump", NULL);
    g_autofree char *package =
        g_strdelimit(g_strconcat("binutils-", arch_toolchain(arch)->triplet, NULL), "_", '-');
    g_autofree char *objdump = tool_find(name, NULL, package, error);
    g_autofree char *from = g_strdup_printf("--start-address=0x%" PRIx64, start);
    g_autofree char *to = g_strdup_printf("--stop-address=0x%" PRIx64, end);
    const char *argv[] = {
        objdump, "--disassemble", "--disassemble-zeroes", "--no-show-raw-insn", from, to, "--", path, NULL};
    g_autofree char *listing = objdump ? program_output(argv, error) : NULL;

    if (!listing)
        return NULL;

    g_auto(GStrv) lines = g_strsplit(listing, "\n", -1);
    GArray *instructions = instruction_texts_new();

    for (char **line = lines; *line; line++) {
        char *rest;
        struct instruction_text instruction = {.address = g_ascii_strtoull(*line, &rest, 16)};

        if (rest == *line || !g_str_has_prefix(rest, ":\t"))
            continue;
        instruction.text = g_utf8_make_valid(g_strstrip(g_strdelimit(rest + 2, "\t", ' ')), -1);
        g_array_append_val(instructions, instruction);
    }
    return instructions;
}
