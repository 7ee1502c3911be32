#include "pytest/builtin/programs/every_row.h"

size_t visit_every_row(const struct arch *arch, const struct cfi_section *section, size_t most_rows,
                       row_visitor *visit, void *context)
{
    struct cursor cursor = section->bytes, fault;
    struct fde fde = {0};
    struct row row;
    size_t malformed = 0;

    for (;;) {
        size_t offset = cursor_offset(&cursor);
        enum cfi_entry_kind kind = cfi_skip_entry(section, &cursor);

        if (kind == CFI_ENTRY_END)
            return malformed + !cursor_ok(&cursor);
        if (kind != CFI_ENTRY_FDE)
            continue;

        bool is_sound = cfi_read_fde(section, offset, &fde, &fault);

        for (uint64_t address = fde.start; is_sound && most_rows && fde_covers(&fde, address); most_rows--) {
            is_sound = cfi_find_row(arch, &fde, address, &row, &fault);
            if (is_sound) {
                visit(&fde, &row, context);
                address = row.end;
            }
        }
        malformed += !is_sound;
    }
}

static const struct arch *arch_of_file(const char *path)
{
    struct mapped_file mapped;
    struct elf_image image;

    if (!mapped_file_init(&mapped, path))
        return NULL;

    struct cursor header = cursor_make(mapped.bytes, mapped.size, path, "ELF header");
    const struct arch *arch =
        elf_image_init(&image, &header) ? arch_by_elf(image.machine, image.word_size) : NULL;

    mapped_file_deinit(&mapped);
    return arch;
}

struct object_file *open_all_sources(const char *path, const struct arch **arch)
{
    *arch = arch_of_file(path);
    if (!*arch)
        return NULL;

    struct object_file *file =
        object_file_create(&(struct unwindiff_mapping){.path = path, .debug_path = ""});
    struct fde fde = {0};
    struct cursor damage;

    /* Every source is asked about an address that none covers. */
    if (file && object_file_open(file, *arch))
        object_file_find_fde(file, 0, &fde, &damage);
    return file;
}
