#include "harness/commands/probe/tally.h"

#include "harness/commands/probe/fault.h"
#include "harness/system/text.h"

GHashTable *probe_tally_create(void)
{
    return g_hash_table_new(NULL, NULL);
}

json_t *probe_tally_add(GHashTable *tally, const struct probe_argument *argument, const GError *fault)
{
    enum probe_result result = !fault                         ? PROBE_RESOLVED
                               : fault->code == PROBE_UNKNOWN ? PROBE_FAILED
                                                              : PROBE_UNRESOLVED;
    gpointer best;
    json_t *entry = json_pack("{s:o, s:s}", "variable", json_text(argument->text), "status",
                              fault ? probe_fault_name(fault) : "resolved");

    if (!g_hash_table_lookup_extended(tally, argument, NULL, &best) || result < GPOINTER_TO_UINT(best))
        g_hash_table_insert(tally, (gpointer)argument, GUINT_TO_POINTER(result));
    if (fault)
        json_object_set_new(entry, "reason", json_text(fault->message));
    return entry;
}

enum probe_result probe_tally_result(GHashTable *tally, const struct probe_request *request, GError **error)
{
    enum probe_result worst = PROBE_RESOLVED;

    /* What $params and $vars stand for was not asked for by name, and has no entry under these keys. */
    for (guint i = 0; i < request->arguments->len; i++) {
        const struct probe_argument *argument = request->arguments->pdata[i];
        enum probe_result best = GPOINTER_TO_UINT(g_hash_table_lookup(tally, argument));

        if (best == PROBE_FAILED) {
            set_error(error, "%s is unknown in %s", argument->text, request->function->name);
            return best;
        }
        worst = MAX(worst, best);
    }
    return worst;
}
