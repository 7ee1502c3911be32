/* fuzz_seeds FOLDER FILE...: fills the folder's elf/, cfi/ and expression/ from those files that are ELF. */
#include <err.h>
#include <limits.h>
#include <sys/stat.h>
#include <zlib.h>

#include "pytest/builtin/programs/every_row.h"
#include "pytest/builtin/programs/fuzz.h"

#define NO_FLAGS (-1)

struct seeding {
    const char *folder;
    const struct arch *arch;
};

/* A seed is named for its checksum, so a repeated one is kept once. */
static void write_seed(const struct seeding *seeding, const char *target, int flags, const uint8_t *bytes,
                       size_t size)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/%s", seeding->folder, target);
    mkdir(path, 0777);
    snprintf(path, sizeof path, "%s/%s/%s-%08lx", seeding->folder, target, seeding->arch->name,
             crc32_z(flags, bytes, size));

    FILE *file = fopen(path, "wb");

    if (!file)
        err(2, "%s", path);
    if (flags != NO_FLAGS)
        fputc(arch_index(seeding->arch) << FUZZ_ARCH_SHIFT | flags, file);
    if (fwrite(bytes, 1, size, file) != size || fclose(file) != 0)
        err(2, "%s", path);
}

static void write_expression(const struct seeding *seeding, const struct fde *fde, const struct rule *rule,
                             int flags)
{
    if (rule->kind == RULE_EXPRESSION || rule->kind == RULE_VAL_EXPRESSION)
        write_seed(seeding, "expression", flags, fde->section->bytes.start + rule->offset, rule->length);
}

static void write_expressions(const struct fde *fde, const struct row *row, void *context)
{
    write_expression(context, fde, &row->cfa, 0);
    for (uint64_t left = row->columns; left; left &= left - 1)
        write_expression(context, fde, &row->rules[__builtin_ctzll(left)], FUZZ_HAS_CFA);
}

int main(int count, char **arguments)
{
    for (int i = 2; i < count; i++) {
        struct seeding seeding = {.folder = arguments[1]};
        struct object_file *file = open_all_sources(arguments[i], &seeding.arch);

        if (!file)
            continue;
        write_seed(&seeding, "elf", NO_FLAGS, file->mapped.bytes, file->mapped.size);
        for (size_t source = 0; source < SOURCE_COUNT; source++) {
            const struct cfi_section *section = &file->tables[source].section;

            if (cursor_left(&section->bytes) == 0)
                continue;
            write_seed(&seeding, "cfi", section->is_debug_frame ? FUZZ_DEBUG_FRAME : 0, section->bytes.start,
                       cursor_left(&section->bytes));
            visit_every_row(seeding.arch, section, SIZE_MAX, write_expressions, &seeding);
        }
        object_file_destroy(file);
    }
    return 0;
}
