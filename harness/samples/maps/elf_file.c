#include "harness/samples/maps/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <lzma.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness/system/message.h"
#include "unwinders/shortage.h"

#define MAX_MINI_DEBUG_SIZE (128 << 20)

GBytes *map_regular_file(const char *path, GError **error)
{
    struct stat status;

    if (stat(path, &status) != 0) {
        set_errno_error(error, "cannot open %s", path);
        return NULL;
    }
    if (!S_ISREG(status.st_mode)) {
        set_error(error, "%s is not a regular file", path);
        return NULL;
    }

    int descriptor = open(path, O_RDONLY | O_CLOEXEC);

    if (descriptor < 0) {
        shortage_note();
        set_errno_error(error, "cannot open %s", path);
        return NULL;
    }

    /* Privately writable: libelf changes the section headers of an image when it decompresses a section. */
    g_autoptr(GMappedFile) mapped = g_mapped_file_new_from_fd(descriptor, TRUE, error);

    if (!mapped)
        shortage_note();
    close(descriptor);
    return mapped ? g_mapped_file_get_bytes(mapped) : NULL;
}

bool elf_file_next_segment(const struct elf_file *file, uint32_t type, size_t *index, GElf_Phdr *header)
{
    while (gelf_getphdr(file->elf, (*index)++, header))
        if (header->p_type == type)
            return true;
    return false;
}

static bool read_segments(struct elf_file *file, GError **error)
{
    GElf_Phdr header;

    for (size_t index = 0; elf_file_next_segment(file, PT_LOAD, &index, &header);) {
        if (file->segment_count == MAX_SEGMENTS)
            return fail(error, "%s has more than %d loadable segments", file->path, MAX_SEGMENTS);
        if (header.p_memsz > UINT64_MAX - header.p_vaddr || header.p_filesz > UINT64_MAX - header.p_offset)
            return fail(error, "%s is damaged: a segment reaches past the end of memory", file->path);
        if (header.p_memsz)
            file->segments[file->segment_count++] = (struct segment){
                .address = header.p_vaddr,
                .size = header.p_memsz,
                .file_offset = header.p_offset,
                .file_size = MIN(header.p_filesz, header.p_memsz),
                .flags = header.p_flags,
            };
    }
    return true;
}

static char *read_build_id(Elf *elf)
{
    const void *bytes;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
    GString *text = g_string_new(NULL);

    for (ssize_t i = 0; i < size; i++)
        g_string_append_printf(text, "%02x", ((const uint8_t *)bytes)[i]);
    return g_string_free(text, FALSE);
}

/* Takes over the image. */
static struct elf_file *open_image(const char *path, GBytes *image, GError **error)
{
    g_autoptr(elf_file_t) file = g_new0(struct elf_file, 1);
    size_t size;
    char *bytes = (char *)g_bytes_get_data(image, &size);
    GElf_Ehdr header;

    file->path = g_strdup(path);
    file->image = image;
    elf_version(EV_CURRENT);
    file->elf = size ? elf_memory(bytes, size) : NULL;
    if (!file->elf || elf_kind(file->elf) != ELF_K_ELF || !gelf_getehdr(file->elf, &header)) {
        set_error(error, "%s is not an ELF file", path);
        return NULL;
    }
    file->machine = header.e_machine;
    file->is_big_endian = header.e_ident[EI_DATA] == ELFDATA2MSB;
    file->word_size = header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;

    const struct arch *arch = arch_by_elf(file->machine, file->word_size);

    if (file->is_big_endian != (arch && arch->is_big_endian)) {
        set_error(error, "%s is %s-endian, which unwindiff does not support on that architecture", path,
                  file->is_big_endian ? "big" : "little");
        return NULL;
    }
    file->mode_bits = arch ? arch->mode_bits : 0;
    file->entry = header.e_entry & ~file->mode_bits;
    file->is_position_independent = header.e_type == ET_DYN;
    file->build_id = read_build_id(file->elf);
    return read_segments(file, error) ? g_steal_pointer(&file) : NULL;
}

struct elf_file *elf_file_open(const char *path, GError **error)
{
    GBytes *image = map_regular_file(path, error);

    return image ? open_image(path, image, error) : NULL;
}

static GBytes *expand_xz(const uint8_t *bytes, size_t size)
{
    for (size_t room = MIN(8 * size, MAX_MINI_DEBUG_SIZE); room && room <= MAX_MINI_DEBUG_SIZE; room *= 2) {
        g_autofree uint8_t *expanded = g_malloc(room);
        uint64_t memory_limit = MAX_MINI_DEBUG_SIZE;
        size_t used = 0, written = 0;
        lzma_ret result =
            lzma_stream_buffer_decode(&memory_limit, 0, NULL, bytes, &used, size, expanded, &written, room);

        if (result == LZMA_OK)
            return g_bytes_new_take(g_steal_pointer(&expanded), written);
        if (result != LZMA_BUF_ERROR)
            break;
    }
    return NULL;
}

struct elf_file *elf_file_open_mini_debug(const struct elf_file *file)
{
    GElf_Shdr header;
    Elf_Data *data = elf_rawdata(elf_file_section(file, ".gnu_debugdata", &header), NULL);
    GBytes *image = data && data->d_buf ? expand_xz(data->d_buf, data->d_size) : NULL;

    return image ? open_image(file->path, image, NULL) : NULL;
}

void elf_file_close(struct elf_file *file)
{
    if (!file)
        return;
    elf_end(file->elf);
    g_bytes_unref(file->image);
    g_free(file->build_id);
    g_free(file->path);
    g_free(file);
}

static Elf_Scn *find_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
    size_t names;

    if (elf_getshdrstrndx(file->elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, header) &&
            g_strcmp0(elf_strptr(file->elf, names, header->sh_name), name) == 0)
            return section;
    return NULL;
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
    Elf_Scn *section = find_section(file, name, header);

    return section && header->sh_type != SHT_NOBITS ? section : NULL;
}

bool elf_file_check_loadable(const struct elf_file *file, GError **error)
{
    GElf_Shdr text;

    if (file->segment_count == 0)
        return fail(error, "%s has no loadable segment", file->path);
    if (find_section(file, ".text", &text) && text.sh_type == SHT_NOBITS)
        return fail(error, "%s is a debug file, without the code", file->path);
    for (size_t i = 0; i < file->segment_count; i++) {
        const struct segment *segment = &file->segments[i];

        if (segment->file_size && segment->file_offset + segment->file_size > g_bytes_get_size(file->image))
            return fail(error, "%s is cut short", file->path);
    }
    return true;
}

struct cursor elf_file_bytes_at(const struct elf_file *file, uint64_t address)
{
    size_t size;
    const void *bytes = g_bytes_get_data(file->image, &size);
    struct cursor whole = cursor_in_order(cursor_make(bytes, size, file->path, "file"), file->is_big_endian);

    for (size_t i = 0; i < file->segment_count; i++) {
        const struct segment *segment = &file->segments[i];
        uint64_t inside = address - segment->address;

        if (inside < segment->file_size && cursor_seek(&whole, segment->file_offset + inside))
            return cursor_take(&whole, segment->file_size - inside);
    }
    return cursor_take(&whole, 0);
}

uint64_t elf_file_dynamic_value(const struct elf_file *file, uint64_t tag)
{
    GElf_Phdr header;
    size_t index = 0;

    if (!elf_file_next_segment(file, PT_DYNAMIC, &index, &header))
        return 0;
    for (struct cursor entries = elf_file_bytes_at(file, header.p_vaddr);;) {
        uint64_t found = cursor_unsigned(&entries, file->word_size);
        uint64_t value = cursor_unsigned(&entries, file->word_size);

        if (found == DT_NULL || found == tag)
            return found == tag ? value : 0;
    }
}

struct cursor elf_find_note(struct cursor notes, const char *owner, uint32_t type)
{
    while (cursor_left(&notes)) {
        uint32_t name_size = cursor_u32(&notes), value_size = cursor_u32(&notes), found = cursor_u32(&notes);
        struct cursor name = cursor_take(&notes, name_size + -name_size % 4);
        struct cursor value = cursor_take(&notes, value_size);

        if (found == type && strcmp(cursor_string(&name), owner) == 0)
            return value;
        cursor_bytes(&notes, -value_size % 4);
    }
    return notes;
}
