#include "harness/catalog/catalog.h"

static const struct {
    const char *name;
    unsigned traits;
} catalog[] = {
    {"builtin", CATALOG_ADAPTER | CATALOG_DEFAULT},
    {STRICT_BUILTIN, CATALOG_ADAPTER},
    {"sframe", CATALOG_ADAPTER},
    {"fp", CATALOG_ADAPTER},
    {"libunwind", CATALOG_ADAPTER | CATALOG_DEFAULT | CATALOG_OF_SYSTEM},
    {"libdw", CATALOG_ADAPTER | CATALOG_DEFAULT | CATALOG_OF_SYSTEM},
    {"gdb", CATALOG_SPECIAL | CATALOG_OF_SYSTEM},
    {"perf", CATALOG_SPECIAL | CATALOG_OF_SYSTEM},
    {"execution", CATALOG_SPECIAL},
    {"libgcc", CATALOG_IN_PROCESS | CATALOG_OF_SYSTEM},
    {"glibc", CATALOG_IN_PROCESS | CATALOG_OF_SYSTEM},
    {"libunwind-local", CATALOG_IN_PROCESS | CATALOG_OF_SYSTEM},
    {"libunwind-fast", CATALOG_IN_PROCESS | CATALOG_OF_SYSTEM},
    {"llvm-libunwind", CATALOG_IN_PROCESS | CATALOG_OF_SYSTEM},
};

bool catalog_has(const char *name, unsigned traits)
{
    for (size_t i = 0; i < G_N_ELEMENTS(catalog); i++)
        if (strcmp(catalog[i].name, name) == 0)
            return catalog[i].traits & traits;
    return false;
}

GStrv catalog_names(unsigned traits)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();

    for (size_t i = 0; i < G_N_ELEMENTS(catalog); i++)
        if (catalog[i].traits & traits)
            g_strv_builder_add(names, catalog[i].name);
    return g_strv_builder_end(names);
}

char *catalog_list(unsigned traits)
{
    g_auto(GStrv) names = catalog_names(traits);

    return g_strjoinv(", ", names);
}
