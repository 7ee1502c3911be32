#include "harness/gdb/description.h"

#include <stdlib.h>

#include "arch/debugger.h"
#include "harness/system/message.h"

#define MAX_DOCUMENT_SIZE (1 << 20)

GString *description_from_stub(const struct gdb_live_program *program, const char *name, GError **error)
{
    g_autoptr(GString) document = g_string_new(NULL);
    g_autoptr(GString) reply = g_string_new(NULL);

    while (document->len < MAX_DOCUMENT_SIZE) {
        g_autofree char *request = g_strdup_printf("qXfer:features:read:%s:%zx,7f0", name, document->len);

        g_string_truncate(reply, 0);
        if (!program->ask_stub(program->data, request, reply, error))
            return NULL;

        bool is_last = reply->str[0] == 'l';

        if (!is_last && (reply->str[0] != 'm' || reply->len == 1))
            break;
        g_string_append(document, reply->str + 1);
        if (is_last)
            return g_steal_pointer(&document);
    }
    set_error(error, "the program's stub does not describe its registers (%s)", name);
    return NULL;
}

static GString *make_up_root(const struct debugger *debugger, uint64_t vector_length)
{
    g_autofree char *text = NULL;
    size_t size;
    FILE *xml = open_memstream(&text, &size);

    fprintf(xml, "<target><architecture>%s</architecture>", debugger->architecture);
    if (debugger->describe)
        debugger->describe(xml, vector_length);
    fputs("</target>", xml);
    fclose(xml);
    return g_string_new(text);
}

/* GDB takes the first feature of a name, so one that the stub serves itself wins over this one. */
static void add_feature(GString *root, const struct arch *arch)
{
    const struct debugger *debugger = arch_debugger(arch);
    g_autoptr(GString) ending = g_string_new(NULL);

    g_string_printf(ending, "<feature name='%s'>", debugger->added_feature);
    for (unsigned i = 0; debugger->added_registers[i]; i++)
        g_string_append_printf(ending, "<reg name='%s' bitsize='%u' regnum='%u'/>",
                               debugger->added_registers[i], arch->word_size * 8,
                               DEBUGGER_FIRST_ADDED_NUMBER + i);
    g_string_append(ending, "</feature></target>");
    g_string_replace(root, "</target>", ending->str, 1);
}

GString *description_for_gdb(const struct gdb_live_program *program, const char *name, uint64_t vector_length,
                             GError **error)
{
    const struct debugger *debugger = arch_debugger(program->arch);
    GString *document = program->ask_stub ? description_from_stub(program, name, error)
                                          : make_up_root(debugger, vector_length);
    bool lists_registers = program->ask_stub || debugger->describe;

    if (document && lists_registers && debugger->added_feature && g_str_equal(name, DESCRIPTION_ROOT))
        add_feature(document, program->arch);
    return document;
}
