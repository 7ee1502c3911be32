/* What sources that know nothing of our register table say about an architecture's registers. */
#ifndef UNWINDIFF_HARNESS_COMMANDS_REGMAP_EVIDENCE_H
#define UNWINDIFF_HARNESS_COMMANDS_REGMAP_EVIDENCE_H

#include "harness/commands/regmap/table.h"

struct evidence {
    const struct arch *arch;
    char *folder;             /* for files that are made on the way */
    char *program;            /* the generated program, in that folder */
    GHashTable *labels;       /* from each of its symbols to a uint64_t, the address */
    GPtrArray *sources;       /* of struct table */
    const char *libunwind_ip; /* the register whose number is also UNW_REG_IP, or NULL */
};

/* A perf-to-DWARF map is judged without running anything, so `for_maps` needs neither QEMU nor GDB. */
struct evidence *evidence_gather(const struct arch *arch, bool for_maps, GError **error);
/* Removes the folder too. */
void evidence_destroy(struct evidence *evidence);

typedef struct evidence evidence_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(evidence_t, evidence_destroy)

/* What the first source that knows says; NO_ENTRY, NULL or 0 if none does. */
int evidence_entry(const struct evidence *evidence, const char *name, enum column column);
const char *evidence_name_of(const struct evidence *evidence, enum column column, int value);
uint64_t evidence_label(const struct evidence *evidence, const char *label);

/* For the files that ask the sources. */
struct table *evidence_add_source(struct evidence *evidence, const char *name);
/* Saves `text` in the folder and gives it to the architecture's GCC. Returns what that prints. */
char *evidence_compile(const struct evidence *evidence, const char *file_name, const char *text,
                       const char *const *flags, GError **error);

#endif
