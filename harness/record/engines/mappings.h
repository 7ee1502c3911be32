/* A process's mappings, as the host's kernel lists them. */
#ifndef UNWINDIFF_HARNESS_RECORD_ENGINES_MAPPINGS_H
#define UNWINDIFF_HARNESS_RECORD_ENGINES_MAPPINGS_H

#include <sys/types.h>

#include "harness/record/engines/image.h"

struct host_mapping {
    uint64_t start, end, file_offset;
    uint64_t inode; /* 0 for anonymous memory */
    bool is_readable;
    bool is_unlinked; /* the file is no longer at `path`, or never was, as a memfd */
    char *path;       /* may be empty */
};

/* An array of struct host_mapping in the order of their addresses, from which `base` is taken off. */
GArray *mappings_read(pid_t pid, uint64_t base, GError **error);
/* NULL if nothing is mapped there. */
const struct host_mapping *mappings_find(const GArray *mappings, uint64_t address);
/*
 * A path under /proc by which the mapped file can still be opened, or NULL: the process's descriptor while it
 * has one, or the mapping itself, which takes a privilege. The caller frees it.
 */
char *mappings_reach_file(pid_t pid, uint64_t base, const struct host_mapping *mapping);
/*
 * Whether the mapping at `index` starts a load of the image. Protections are no guide: QEMU maps no code
 * as executable, so the kernel merges code with its neighbours.
 */
bool mappings_hold_image(const GArray *mappings, guint index, const struct image *image, uint64_t *bias);

#endif
