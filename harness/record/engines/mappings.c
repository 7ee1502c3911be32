#include "harness/record/engines/mappings.h"

#include <stdio.h>
#include <sys/stat.h>

#include "harness/record/engines/engine.h"
#include "harness/system/message.h"

#define UNLINKED_SUFFIX " (deleted)"

static void clear_mapping(gpointer mapping)
{
    g_free(((struct host_mapping *)mapping)->path);
}

static bool is_file_of(const char *path, const struct host_mapping *mapping)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_ino == mapping->inode;
}

char *mappings_reach_file(pid_t pid, uint64_t base, const struct host_mapping *mapping)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d/fd", pid);
    g_autoptr(GDir) descriptors = g_dir_open(folder, 0, NULL);

    for (const char *name; descriptors && (name = g_dir_read_name(descriptors));) {
        g_autofree char *path = g_build_filename(folder, name, NULL), *target = g_file_read_link(path, NULL);

        if (target && g_str_has_prefix(target, mapping->path) && is_file_of(path, mapping))
            return g_steal_pointer(&path);
    }

    g_autofree char *path = g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid,
                                            base + mapping->start, base + mapping->end);

    return is_file_of(path, mapping) ? g_steal_pointer(&path) : NULL;
}

GArray *mappings_read(pid_t pid, uint64_t base, GError **error)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", pid);
    g_autofree char *text = NULL;

    if (!g_file_get_contents(path, &text, NULL, error))
        return NULL;

    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    GArray *mappings = g_array_new(FALSE, FALSE, sizeof(struct host_mapping));

    g_array_set_clear_func(mappings, clear_mapping);
    for (char **line = lines; *line; line++) {
        struct host_mapping mapping;
        char protection[5];
        int name_at = 0;

        if (sscanf(*line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n", &mapping.start,
                   &mapping.end, protection, &mapping.file_offset, &mapping.inode, &name_at) != 5 ||
            mapping.start < base)
            continue;

        /* The one character that the kernel escapes. */
        g_autoptr(GString) name = g_string_new(*line + name_at);

        g_string_replace(name, "\\012", "\n", 0);
        mapping.is_unlinked =
            g_str_has_suffix(name->str, UNLINKED_SUFFIX) && !is_file_of(name->str, &mapping);
        if (mapping.is_unlinked)
            g_string_truncate(name, name->len - strlen(UNLINKED_SUFFIX));
        mapping.start -= base;
        mapping.end -= base;
        mapping.is_readable = protection[0] == 'r' || protection[2] == 'x';
        mapping.path = g_strdup(name->str);
        g_array_append_val(mappings, mapping);
    }
    return mappings;
}

const struct host_mapping *mappings_find(const GArray *mappings, uint64_t address)
{
    for (guint i = 0; i < mappings->len; i++) {
        const struct host_mapping *mapping = &g_array_index(mappings, struct host_mapping, i);

        if (mapping->start <= address && address < mapping->end)
            return mapping;
    }
    return NULL;
}

bool mappings_hold_image(const GArray *mappings, guint index, const struct image *image, uint64_t *bias)
{
    const struct host_mapping *first = &g_array_index(mappings, struct host_mapping, index);
    bool has_code = false;

    if (image->file->segment_count == 0)
        return false;
    *bias = first->start - (image->file->segments[0].address & -PAGE_BYTES);
    for (guint i = 0; i < image->file->segment_count; i++) {
        const struct segment *load = &image->file->segments[i];
        uint64_t address = *bias + load->address;
        const struct host_mapping *mapping = mappings_find(mappings, address);

        if (load->file_size == 0)
            continue;
        if (!mapping || mapping->inode != first->inode ||
            mapping->file_offset + (address - mapping->start) != load->file_offset)
            return false;
        has_code |= load->flags & PF_X;
    }
    return has_code;
}
