#include "unwinders/libunwind/tables.h"

#include <link.h>

#include "unwinders/libunwind/search_table.h"

/* No header declares these two, but perf depends on both. The second exists only in some builds. */
extern int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t space, unw_word_t address,
                                              unw_dyn_info_t *table, unw_proc_info_t *procedure,
                                              int needs_unwind_info, void *argument);
extern int UNW_OBJ(dwarf_find_debug_frame)(int found, unw_dyn_info_t *table, unw_word_t address,
                                           unw_word_t bias, const char *path, unw_word_t start,
                                           unw_word_t end) __attribute__((weak));

/* This one is exported where it reads more than DWARF. */
extern int UNW_OBJ(search_unwind_table)(unw_addr_space_t space, unw_word_t address, unw_dyn_info_t *table,
                                        unw_proc_info_t *procedure, int needs_unwind_info, void *argument)
    __attribute__((weak));

/* A table that we made is readable only while libunwind searches it, so it hides nothing of the process. */
static const struct search_table *table_in_use;

bool tables_read_word(unw_word_t address, unw_word_t *value)
{
    const struct search_table *table = table_in_use;

    if (!table || !table->is_made || address - table->address >= table->count * sizeof table->entries[0])
        return false;
    memcpy(value, (const uint8_t *)table->entries + (address - table->address), sizeof *value);
    return true;
}

static bool describe_eh_frame(const struct module_layout *layout, const struct search_table *sorted,
                              unw_dyn_info_t *table)
{
    *table =
        (unw_dyn_info_t){.format = UNW_INFO_FORMAT_REMOTE_TABLE,
                         .start_ip = layout->start,
                         .end_ip = layout->end,
                         .u.rti.segbase = sorted->base,
                         .u.rti.table_data = sorted->address,
                         .u.rti.table_len = sorted->count * sizeof sorted->entries[0] / sizeof(unw_word_t)};
    return sorted->count != 0;
}

bool tables_have_debug_frame(void)
{
    return UNW_OBJ(dwarf_find_debug_frame) != NULL;
}

static bool describe_debug_frame(const struct module_layout *layout, const char *path, unw_word_t address,
                                 unw_dyn_info_t *table)
{
    *table = (unw_dyn_info_t){0};
    return tables_have_debug_frame() && *path &&
           UNW_OBJ(dwarf_find_debug_frame)(0, table, address, layout->bias, path, layout->start, layout->end);
}

static bool describe_exidx(const struct module_layout *layout, unw_dyn_info_t *table)
{
    for (const struct module_section *each = layout->sections;
         each < layout->sections + layout->section_count; each++) {
        if (strcmp(each->name, ".ARM.exidx") == 0) {
            *table = (unw_dyn_info_t){.format = UNW_INFO_FORMAT_ARM_EXIDX,
                                      .start_ip = layout->start,
                                      .end_ip = layout->end,
                                      .u.rti.table_data = each->address,
                                      .u.rti.table_len = each->size};
            return UNW_OBJ(search_unwind_table);
        }
    }
    return false;
}

int tables_find_procedure(struct mapped_module *module, unw_addr_space_t space, unw_word_t address,
                          unw_proc_info_t *procedure, int needs_unwind_info, void *argument)
{
    const struct module_layout *layout = &module->layout;
    int status = -UNW_ENOINFO;
    unw_dyn_info_t table;

    if (layout->kind != MODULE_ELF)
        return status;
    table_in_use = search_table_of(module);
    if (describe_eh_frame(layout, table_in_use, &table))
        status = UNW_OBJ(dwarf_search_unwind_table)(space, address, &table, procedure, needs_unwind_info,
                                                    argument);
    table_in_use = NULL;
    if (status == -UNW_ENOINFO && (describe_debug_frame(layout, layout->path, address, &table) ||
                                   describe_debug_frame(layout, layout->debug_path, address, &table)))
        status = UNW_OBJ(dwarf_search_unwind_table)(space, address, &table, procedure, needs_unwind_info,
                                                    argument);
    if (status == -UNW_ENOINFO && describe_exidx(layout, &table))
        status = UNW_OBJ(search_unwind_table)(space, address, &table, procedure, needs_unwind_info, argument);
    return status;
}

void tables_forget_debug_frames(void)
{
    if (tables_have_debug_frame())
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
    struct cursor cursor =
        memory_file_cursor(module, header->e_shoff + index * sizeof *section, sizeof *section);

    return read_struct(&cursor, section, sizeof *section);
}

static bool search_symbols(const struct mapped_module *module, const ElfW(Shdr) * symbols,
                           const ElfW(Shdr) * strings, unw_word_t address, struct function_symbol *symbol)
{
    struct cursor cursor = memory_file_cursor(module, symbols->sh_offset, symbols->sh_size);
    ElfW(Sym) entry;

    while (read_struct(&cursor, &entry, sizeof entry)) {
        unw_word_t start = arch_plain_address(arch_of_host(), entry.st_value, 0) + module->layout.bias;

        if (ELF32_ST_TYPE(entry.st_info) != STT_FUNC || address - start >= entry.st_size)
            continue;

        struct cursor names = memory_file_cursor(module, strings->sh_offset, strings->sh_size);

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
    struct cursor cursor = memory_file_cursor(module, 0, sizeof header);

    if (module->layout.kind != MODULE_ELF || !read_struct(&cursor, &header, sizeof header))
        return false;
    for (size_t i = 0; i < header.e_shnum && read_section_header(module, &header, i, &symbols); i++)
        if ((symbols.sh_type == SHT_SYMTAB || symbols.sh_type == SHT_DYNSYM) &&
            read_section_header(module, &header, symbols.sh_link, &strings) &&
            search_symbols(module, &symbols, &strings, address, symbol))
            return true;
    return false;
}
