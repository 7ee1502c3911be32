#include "harness/samples/maps/elf_file.h"

#include <dwarf.h>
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

static bool next_program_header(const struct elf_file *file, uint32_t type, size_t *index, GElf_Phdr *header)
{
    while (gelf_getphdr(file->elf, (*index)++, header))
        if (header->p_type == type)
            return true;
    return false;
}

static bool read_segments(struct elf_file *file, GError **error)
{
    GElf_Phdr header;

    for (size_t index = 0; next_program_header(file, PT_LOAD, &index, &header);) {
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

    if (!next_program_header(file, PT_DYNAMIC, &index, &header))
        return 0;
    for (struct cursor entries = elf_file_bytes_at(file, header.p_vaddr);;) {
        uint64_t found = cursor_unsigned(&entries, file->word_size);
        uint64_t value = cursor_unsigned(&entries, file->word_size);

        if (found == DT_NULL || found == tag)
            return found == tag ? value : 0;
    }
}

/* The header's second field, in any encoding that needs no base but the header's own place; or 0. */
static uint64_t eh_frame_address(const struct elf_file *file, uint64_t header_address)
{
    static const uint8_t sizes[8] = {[DW_EH_PE_udata2] = 2, [DW_EH_PE_udata4] = 4, [DW_EH_PE_udata8] = 8};
    struct cursor header = elf_file_bytes_at(file, header_address);
    uint8_t version = cursor_u8(&header), encoding = cursor_u8(&header);
    unsigned format = encoding & 7, size = format == DW_EH_PE_absptr ? file->word_size : sizes[format];
    bool is_signed = encoding & DW_EH_PE_signed;
    uint64_t value;

    cursor_u16(&header);
    if (size)
        value = is_signed ? (uint64_t)cursor_signed(&header, size) : cursor_unsigned(&header, size);
    else
        value = cursor_leb128(&header, is_signed);
    if ((encoding & 0xf0) == DW_EH_PE_pcrel)
        value += header_address + 4;
    else if ((encoding & 0xf0) == DW_EH_PE_datarel)
        value += header_address;
    else if (encoding & 0xf0)
        return 0;
    if (version != 1 || !cursor_ok(&header))
        return 0;
    return file->word_size == 4 ? (uint32_t)value : value;
}

/* To the terminator, or else to the last entry that fits in the segment. */
static uint64_t eh_frame_size(const struct elf_file *file, uint64_t address)
{
    struct cursor entries = elf_file_bytes_at(file, address);
    size_t start = cursor_offset(&entries), end = start;

    for (uint64_t length = 1; length; end = cursor_offset(&entries)) {
        length = cursor_u32(&entries);
        if (length == UINT32_MAX)
            length = cursor_u64(&entries);
        if (!cursor_bytes(&entries, length) || !cursor_ok(&entries))
            break;
    }
    return end - start;
}

static struct section_place loaded_section(const struct elf_file *file, const char *name)
{
    GElf_Shdr header;

    if (!elf_file_section(file, name, &header) || !(header.sh_flags & SHF_ALLOC))
        return (struct section_place){0};
    return (struct section_place){header.sh_addr, header.sh_size};
}

void elf_file_find_unwind_tables(const struct elf_file *file, struct section_place *eh_frame_hdr,
                                 struct section_place *eh_frame)
{
    GElf_Phdr header;
    size_t index = 0;

    *eh_frame = loaded_section(file, ".eh_frame");
    *eh_frame_hdr = loaded_section(file, ".eh_frame_hdr");
    if (!eh_frame_hdr->size && next_program_header(file, PT_GNU_EH_FRAME, &index, &header))
        *eh_frame_hdr = (struct section_place){header.p_vaddr, header.p_filesz};
    if (eh_frame->size || !eh_frame_hdr->size)
        return;
    eh_frame->address = eh_frame_address(file, eh_frame_hdr->address);
    eh_frame->size = eh_frame->address ? eh_frame_size(file, eh_frame->address) : 0;
}
