/* The unwinders that have a name of ours. Nothing else in the harness lists them. */
#ifndef UNWINDIFF_HARNESS_CATALOG_CATALOG_H
#define UNWINDIFF_HARNESS_CATALOG_CATALOG_H

#include <glib.h>
#include <stdbool.h>

/* The built-in unwinder without its recovery: it follows the CFI and nothing else. */
#define STRICT_BUILTIN "builtin-strict"

enum catalog_trait {
    CATALOG_ADAPTER = 1,    /* we supply its adapter */
    CATALOG_SPECIAL = 2,    /* the harness asks it in a way of its own */
    CATALOG_IN_PROCESS = 4, /* it runs inside the recorded program */
    CATALOG_DEFAULT = 8,    /* it is judged where no -u is given */
    CATALOG_OF_SYSTEM = 16, /* the system supplies the library or program, and may upgrade it at any time */
};

/* Whether the name is in the catalog, with any of these traits. */
bool catalog_has(const char *name, unsigned traits);
/* The names that have any of these traits. The caller frees them. */
GStrv catalog_names(unsigned traits);
/* The same names, joined by commas. The caller frees the text. */
char *catalog_list(unsigned traits);

#endif
