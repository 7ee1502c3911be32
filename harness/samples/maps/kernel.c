#include "harness/samples/maps/kernel.h"

#include "harness/samples/maps/machine.h"

#define KERNEL_NAME "[kernel.kallsyms]"
#define SYMBOL_LIST "/proc/kallsyms"

void kernel_deinit(struct kernel *kernel)
{
    kallsyms_destroy(kernel->symbols);
    g_free(kernel->anchor);
}

/* perf names the kernel's mapping after a symbol, and gives that symbol's address as the file offset. */
void kernel_note_mapping(struct kernel *kernel, const struct perf_header *header,
                         const struct perf_mapped *mapping)
{
    const char *listed = g_hash_table_lookup(header->build_ids, KERNEL_NAME);

    if (kernel->anchor || !g_str_has_prefix(mapping->path, KERNEL_NAME))
        return;
    kernel->anchor = g_strdup(mapping->path + strlen(KERNEL_NAME));
    kernel->anchor_address = mapping->file_offset;
    g_strlcpy(kernel->build_id, listed ? listed : mapping->build_id, sizeof kernel->build_id);
}

static bool is_running_build(const char *build_id)
{
    g_autofree char *bytes = NULL;
    gsize size;

    if (!g_file_get_contents("/sys/kernel/notes", &bytes, &size, NULL))
        return false;

    struct cursor value = elf_find_note(cursor_make(bytes, size, "", ""), ELF_NOTE_GNU, NT_GNU_BUILD_ID);
    char text[PERF_BUILD_ID_TEXT_SIZE];

    perf_build_id_text(value.next, cursor_left(&value), text);
    return build_id_matches(build_id, text);
}

static char *find_symbol_list(const struct kernel *kernel, const struct perf_header *header,
                              const struct search *search)
{
    g_autoptr(GPtrArray) paths = search_cache_paths(search, kernel->build_id, "kallsyms");

    if (search->symfs) {
        g_ptr_array_insert(paths, 0, g_build_filename(search->symfs, SYMBOL_LIST, NULL));
        g_ptr_array_insert(paths, 1, g_build_filename(search->symfs, "kallsyms", NULL));
    }
    if (!search->self_contained &&
        (*kernel->build_id ? is_running_build(kernel->build_id) : machine_runs_this_kernel(header)))
        g_ptr_array_add(paths, g_strdup(SYMBOL_LIST));
    for (size_t i = 0; i < paths->len; i++)
        if (g_file_test(paths->pdata[i], G_FILE_TEST_IS_REGULAR))
            return g_strdup(paths->pdata[i]);
    return NULL;
}

static void load_symbols(struct kernel *kernel, const struct perf_header *header, const struct search *search)
{
    g_autofree char *path = find_symbol_list(kernel, header, search);

    kernel->symbols = kallsyms_read(path);

    uint64_t listed = kernel->anchor_address ? kallsyms_address_of(kernel->symbols, kernel->anchor) : 0;

    kernel->shift = listed ? kernel->anchor_address - listed : 0;
}

bool kernel_symbol_at(struct kernel *kernel, const struct perf_header *header, const struct search *search,
                      uint64_t address, struct symbol *symbol)
{
    if (!kernel->symbols)
        load_symbols(kernel, header, search);
    if (!kallsyms_at(kernel->symbols, address - kernel->shift, symbol))
        return false;
    symbol->start += kernel->shift;
    return true;
}
