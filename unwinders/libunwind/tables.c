#include "unwinders/libunwind/tables.h"

#include <link.h>

#include "unwinders/cursor.h"

/* No header declares these two, but perf depends on both. The second exists only in some builds. */
extern int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t space, unw_word_t address,
                                              unw_dyn_info_t *table, unw_proc_info_t *procedure,
                                              int needs_unwind_info, void *argument);
extern int UNW_OBJ(dwarf_find_debug_frame)(int found, unw_dyn_info_t *table, unw_word_t address,
                                           unw_word_t bias, const char *path, unw_word_t start,
                                           unw_word_t end) __attribute__((weak));

/* DW_EH_PE_datarel | DW_EH_PE_sdata4, the only kind of search table that every version reads. */
#define SEARCH_TABLE_ENCODING 0x3b
#define SEARCH_ENTRY_SIZE 8

static struct cursor file_cursor(const struct mapped_module *module, uint64_t offset, uint64_t size)
{
    struct cursor file = cursor_make(module->image, module->image_size, module->layout.name, "file");

    cursor_seek(&file, offset);
    return cursor_take(&file, size);
}

static struct cursor section_cursor(const struct mapped_module *module, struct section_place place)
{
    for (size_t i = 0; i < module->layout.segment_count; i++) {
        const struct segment *segment = &module->layout.segments[i];

        if (place.address - segment->address < segment->file_size)
            return file_cursor(module, segment->file_offset + (place.address - segment->address), place.size);
    }
    return file_cursor(module, 0, 0);
}

/* Reads the number alone, without what it is relative to. The formats are the LSB's DW_EH_PE_*. */
static uint64_t read_encoded(struct cursor *cursor, uint8_t encoding)
{
    static const uint8_t sizes[8] = {[0] = sizeof(unw_word_t), [2] = 2, [3] = 4, [4] = 8};
    unsigned format = encoding & 7;

    if (format == 1)
        return cursor_uleb128(cursor);
    if (!sizes[format])
        return cursor_fail(cursor, "a field is left out, or has an unknown encoding");
    return cursor_unsigned(cursor, sizes[format]);
}

static bool describe_search_table(const struct mapped_module *module, unw_dyn_info_t *table)
{
    struct section_place place = module->layout.eh_frame_hdr;
    struct cursor header = section_cursor(module, place);
    uint8_t version = cursor_u8(&header);
    uint8_t pointer_encoding = cursor_u8(&header);
    uint8_t count_encoding = cursor_u8(&header);
    uint8_t table_encoding = cursor_u8(&header);

    read_encoded(&header, pointer_encoding);

    uint64_t count = read_encoded(&header, count_encoding);

    if (!cursor_ok(&header) || version != 1 || table_encoding != SEARCH_TABLE_ENCODING)
        return false;
    *table = (unw_dyn_info_t){.format = UNW_INFO_FORMAT_REMOTE_TABLE,
                              .start_ip = module->layout.start,
                              .end_ip = module->layout.end,
                              .u.rti.segbase = place.address,
                              .u.rti.table_data = place.address + place.size - cursor_left(&header),
                              .u.rti.table_len = count * SEARCH_ENTRY_SIZE / sizeof(unw_word_t)};
    return true;
}

static bool describe_debug_frame(const struct module_layout *layout, const char *path, unw_word_t address,
                                 unw_dyn_info_t *table)
{
    *table = (unw_dyn_info_t){0};
    return UNW_OBJ(dwarf_find_debug_frame) && *path &&
           UNW_OBJ(dwarf_find_debug_frame)(0, table, address, layout->bias, path, layout->start, layout->end);
}

int tables_find_procedure(const struct mapped_module *module, unw_addr_space_t space, unw_word_t address,
                          unw_proc_info_t *procedure, int needs_unwind_info, void *argument)
{
    const struct module_layout *layout = &module->layout;
    int status = -UNW_ENOINFO;
    unw_dyn_info_t table;

    if (layout->kind != MODULE_ELF)
        return status;
    if (describe_search_table(module, &table))
        status = UNW_OBJ(dwarf_search_unwind_table)(space, address, &table, procedure, needs_unwind_info,
                                                    argument);
    if (status == -UNW_ENOINFO && (describe_debug_frame(layout, layout->path, address, &table) ||
                                   describe_debug_frame(layout, layout->debug_path, address, &table)))
        status = UNW_OBJ(dwarf_search_unwind_table)(space, address, &table, procedure, needs_unwind_info,
                                                    argument);
    return status;
}

void tables_forget_debug_frames(void)
{
    if (UNW_OBJ(dwarf_find_debug_frame))
        unw_flush_cache(unw_local_addr_space, 0, 0);
}

static bool read_struct(struct cursor *cursor, void *into, size_t size)
{
    const uint8_t *bytes = cursor_bytes(cursor, size);

    if (bytes)
        memcpy(into, bytes, size);
    return bytes != NULL;
}

static bool read_section_header(const struct mapped_module *module, const ElfW(Ehdr) * header, size_t index,
                                ElfW(Shdr) * section)
{
    struct cursor cursor = file_cursor(module, header->e_shoff + index * sizeof *section, sizeof *section);

    return read_struct(&cursor, section, sizeof *section);
}

static bool search_symbols(const struct mapped_module *module, const ElfW(Shdr) * symbols,
                           const ElfW(Shdr) * strings, unw_word_t address, struct function_symbol *symbol)
{
    struct cursor cursor = file_cursor(module, symbols->sh_offset, symbols->sh_size);
    ElfW(Sym) entry;

    while (read_struct(&cursor, &entry, sizeof entry)) {
        unw_word_t start = entry.st_value + module->layout.bias;

        if (ELF32_ST_TYPE(entry.st_info) != STT_FUNC || address - start >= entry.st_size)
            continue;

        struct cursor names = file_cursor(module, strings->sh_offset, strings->sh_size);

        cursor_bytes(&names, entry.st_name);
        *symbol = (struct function_symbol){cursor_string(&names), start, start + entry.st_size};
        return true;
    }
    return false;
}

/* The adapter is built for the architecture that it unwinds, so its own ELF class is the module's. */
bool tables_find_symbol(const struct mapped_module *module, unw_word_t address,
                        struct function_symbol *symbol)
{
    ElfW(Ehdr) header;
    ElfW(Shdr) symbols, strings;
    struct cursor cursor = file_cursor(module, 0, sizeof header);

    if (module->layout.kind != MODULE_ELF || !read_struct(&cursor, &header, sizeof header))
        return false;
    for (size_t i = 0; i < header.e_shnum && read_section_header(module, &header, i, &symbols); i++)
        if ((symbols.sh_type == SHT_SYMTAB || symbols.sh_type == SHT_DYNSYM) &&
            read_section_header(module, &header, symbols.sh_link, &strings) &&
            search_symbols(module, &symbols, &strings, address, symbol))
            return true;
    return false;
}
