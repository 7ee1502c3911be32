#include "unwinders/builtin/object_file.h"

#include <elf.h>
#include <stdlib.h>

#include "unwinders/builtin/compression.h"

#define DEFAULT_DEBUG_ROOT "/usr/lib/debug"

static bool copy_optional(char **to, const char *from)
{
    *to = from ? strdup(from) : NULL;
    return *to || !from;
}

static bool same_optional(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

struct object_file *object_file_create(const struct unwindiff_mapping *mapping)
{
    struct object_file *file = calloc(1, sizeof *file);

    if (!file)
        return NULL;
    file->is_elf = mapping->kind == UNWINDIFF_MAPPING_ELF;
    if (!copy_optional(&file->path, mapping->path) ||
        !copy_optional(&file->debug_path, mapping->debug_path) ||
        !copy_optional(&file->debug_root, mapping->debug_root)) {
        object_file_destroy(file);
        return NULL;
    }
    return file;
}

void object_file_destroy(struct object_file *file)
{
    for (size_t i = 0; i < SOURCE_COUNT; i++) {
        cfi_table_deinit(&file->tables[i]);
        free(file->expanded[i]);
    }
    mapped_file_deinit(&file->mapped);
    mapped_file_deinit(&file->debug_mapped);
    free(file->mini_debug_bytes);
    free(file->found_debug_path);
    free(file->debug_root);
    free(file->debug_path);
    free(file->path);
    free(file);
}

bool object_file_matches(const struct object_file *file, const struct unwindiff_mapping *mapping)
{
    return file->is_elf == (mapping->kind == UNWINDIFF_MAPPING_ELF) &&
           strcmp(file->path, mapping->path) == 0 && same_optional(file->debug_path, mapping->debug_path) &&
           same_optional(file->debug_root, mapping->debug_root);
}

void describe_fault(struct cursor fault, char *text, size_t size)
{
    const char *last_slash = strrchr(fault.file, '/');

    if (last_slash)
        fault.file = last_slash + 1;
    cursor_describe(&fault, text, size);
}

bool object_file_open(struct object_file *file, const struct arch *arch)
{
    if (file->state != FILE_UNOPENED)
        return file->state == FILE_OPEN;
    if (!mapped_file_init(&file->mapped, file->path)) {
        snprintf(file->problem, sizeof file->problem, "%.200s: %m", file->path);
        file->state = FILE_UNREADABLE;
        return false;
    }

    struct cursor header = cursor_make(file->mapped.bytes, file->mapped.size, file->path, "ELF header");

    if (file->is_elf && elf_image_init(&file->image, &header) &&
        (file->image.machine != arch->elf_machine || file->image.word_size != arch->word_size ||
         file->image.is_big_endian != arch->is_big_endian))
        cursor_fail(&header, "the file is for another architecture");
    if (!cursor_ok(&header))
        describe_fault(header, file->problem, sizeof file->problem);
    else if (file->is_elf)
        file->is_go = elf_find_section(&file->image, ".go.buildinfo", &(struct elf_section){0});
    file->state = cursor_ok(&header) ? FILE_OPEN : FILE_MALFORMED;
    return file->state == FILE_OPEN;
}

static struct cursor section_cursor(const struct elf_image *image, const struct elf_section *section)
{
    return elf_cursor(image, section->bytes, section->size, section->name);
}

static void open_eh_frame(const struct elf_image *image, struct cfi_table *table)
{
    struct cfi_section header = {.word_size = image->word_size, .image = image, .is_search_table = true};
    struct elf_segment segment;
    struct elf_section section;
    bool has_header = false;
    uint64_t address = 0;

    if (elf_find_segment(image, PT_GNU_EH_FRAME, &segment) && segment.size) {
        header.bytes = elf_cursor(image, image->bytes + segment.offset, segment.size, ".eh_frame_hdr");
        header.address = segment.address;
        has_header = cfi_table_read_header(table, &header, &address);
    }
    /* The section header, where there is one, also gives the size. */
    if (elf_find_section(image, ".eh_frame", &section)) {
        table->section.bytes = section_cursor(image, &section);
        table->section.address = section.address;
    } else if (has_header) {
        table->section.bytes = elf_cursor_at(image, address, ".eh_frame");
        table->section.address = address;
    }
}

static void open_debug_frame(struct object_file *file, enum cfi_source source, const struct elf_image *image)
{
    struct cfi_table *table = &file->tables[source];
    struct elf_section section;
    bool is_old_style = false;

    if (!elf_find_section(image, ".debug_frame", &section)) {
        is_old_style = elf_find_section(image, ".zdebug_frame", &section);
        if (!is_old_style)
            return;
    }

    struct cursor stored = section_cursor(image, &section);

    if (is_old_style || (section.flags & SHF_COMPRESSED)) {
        file->expanded[source] = is_old_style ? expand_zdebug_section(&stored, &section.size)
                                              : expand_elf_section(&stored, image->word_size, &section.size);
        section.bytes = file->expanded[source];
    }
    if (cursor_ok(&stored))
        table->section.bytes = section_cursor(image, &section);
    else
        table->damage = stored;
}

/* `bytes` is a whole ELF file. */
static void open_other_image(struct object_file *file, enum cfi_source source, struct cursor bytes)
{
    struct elf_image image;

    if (elf_image_init(&image, &bytes))
        open_debug_frame(file, source, &image);
    else
        file->tables[source].damage = bytes;
}

static void open_debug_file(struct object_file *file)
{
    struct mapped_file *mapped = &file->debug_mapped;
    const char *path = file->debug_path;

    if (!path) {
        file->found_debug_path =
            map_debug_file(mapped, &file->image, file->debug_root ? file->debug_root : DEFAULT_DEBUG_ROOT);
        path = file->found_debug_path;
    } else if (!*path || !mapped_file_init(mapped, path)) {
        return;
    }
    if (path)
        open_other_image(file, SOURCE_DEBUG_FILE,
                         cursor_make(mapped->bytes, mapped->size, path, "ELF header"));
}

static void open_mini_debug_file(struct object_file *file)
{
    struct elf_section section;
    size_t size;

    if (!elf_find_section(&file->image, ".gnu_debugdata", &section))
        return;

    struct cursor stored = section_cursor(&file->image, &section);

    file->mini_debug_bytes = expand_xz_section(&stored, &size);
    if (file->mini_debug_bytes)
        open_other_image(file, SOURCE_MINI_DEBUG_FILE,
                         cursor_make(file->mini_debug_bytes, size, file->path, section.name));
    else
        file->tables[SOURCE_MINI_DEBUG_FILE].damage = stored;
}

static void open_source(struct object_file *file, enum cfi_source source)
{
    file->tables[source].section = (struct cfi_section){
        .bytes = cursor_make(NULL, 0, file->path, "CFI"),
        .is_debug_frame = source != SOURCE_EH_FRAME,
        .word_size = file->image.word_size,
        .image = &file->image,
    };
    if (source == SOURCE_EH_FRAME)
        open_eh_frame(&file->image, &file->tables[source]);
    else if (source == SOURCE_DEBUG_FRAME)
        open_debug_frame(file, source, &file->image);
    else if (source == SOURCE_DEBUG_FILE)
        open_debug_file(file);
    else
        open_mini_debug_file(file);
}

enum cfi_search object_file_find_fde(struct object_file *file, uint64_t address, struct fde *fde,
                                     struct cursor *damage)
{
    enum cfi_search verdict = CFI_ABSENT;

    for (size_t source = 0; file->is_elf && source < SOURCE_COUNT; source++) {
        if (source == file->opened_sources)
            open_source(file, file->opened_sources++);

        enum cfi_search result = cfi_table_find(&file->tables[source], address, fde);

        if (result == CFI_FOUND)
            return result;
        if (result == CFI_DAMAGED && verdict == CFI_ABSENT) {
            *damage = file->tables[source].damage;
            verdict = result;
        }
    }
    return verdict;
}
