#include "harness/check/sites.h"

#include <gelf.h>

#include "harness/check/entry_features.h"
#include "harness/check/row_features.h"
#include "harness/results/part.h"

#define PAGE_BITS 12

/* What the tables say of an address. */
struct table_features {
    const char *text;
    bool has_entry, is_in_debug_frame;
};

struct sites {
    GHashTable *all;          /* a set of struct site */
    GHashTable *pages;        /* a process's page to the first file that was met there */
    GHashTable *described[2]; /* a DWARF row to its struct table_features; the second at the row's start */
    GStringChunk *texts;
    struct entry_index *entries;
};

static guint hash_site(gconstpointer site)
{
    return g_int64_hash(&((const struct site *)site)->pc);
}

static gboolean sites_are_equal(gconstpointer one, gconstpointer other)
{
    const struct site *left = one, *right = other;

    return left->pc == right->pc && left->kind == right->kind && left->file == right->file &&
           left->bias == right->bias;
}

struct sites *sites_create(void)
{
    struct sites *sites = g_new(struct sites, 1);

    sites->all = g_hash_table_new_full(hash_site, sites_are_equal, g_free, NULL);
    sites->pages = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(sites->described); i++)
        sites->described[i] = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    sites->texts = g_string_chunk_new(1 << PAGE_BITS);
    sites->entries = entry_index_create();
    return sites;
}

void sites_destroy(struct sites *sites)
{
    entry_index_destroy(sites->entries);
    g_string_chunk_free(sites->texts);
    for (size_t i = 0; i < G_N_ELEMENTS(sites->described); i++)
        g_hash_table_unref(sites->described[i]);
    g_hash_table_unref(sites->pages);
    g_hash_table_unref(sites->all);
    g_free(sites);
}

static void append_mapping(struct sites *sites, const struct module *module, uint64_t address, GString *text)
{
    const struct segment *segment = module_segment_at(module, address), *first = module->layout.segments;
    gpointer page = GSIZE_TO_POINTER(address >> PAGE_BITS);

    if (!g_hash_table_contains(sites->pages, page))
        g_hash_table_insert(sites->pages, page, module->file);
    if (g_hash_table_lookup(sites->pages, page) != module->file)
        g_string_append(text, "remapped ");
    if (module->layout.bias)
        g_string_append(text, "load-bias ");
    if (segment && segment->address - segment->file_offset != first->address - first->file_offset)
        g_string_append(text, "skewed-segment ");
}

static struct table_features read_table_features(struct sites *sites, const struct walk_setting *setting,
                                                 const struct module *module, uint64_t address,
                                                 const struct row *row)
{
    const struct arch *arch = setting->sample->arch;
    g_autoptr(GPtrArray) features = NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    bool has_entry = module && module->layout.kind == MODULE_ELF && setting->tables & TABLES_DWARF &&
                     entry_features_add(sites->entries, arch, module, address, &features);

    if (row)
        row_features_add(row, arch, &features);
    list_foreach (const char, feature, features)
        g_string_append_c(g_string_append(text, feature), ' ');
    return (struct table_features){g_string_chunk_insert_const(sites->texts, text->str), has_entry,
                                   texts_contain(features, "debug-frame")};
}

/* The addresses of a DWARF row differ only in whether they are an FDE's first. */
static struct table_features obtain_table_features(struct sites *sites, const struct walk_setting *setting,
                                                   const struct module *module, uint64_t address,
                                                   const struct row *row)
{
    if (!module || !row || row->kind != TABLES_DWARF)
        return read_table_features(sites, setting, module, address, row);

    GHashTable *described =
        sites->described[arch_word(setting->sample->arch, address - module->layout.bias) == row->start];
    struct table_features *features = g_hash_table_lookup(described, row);

    if (!features) {
        features = g_new(struct table_features, 1);
        *features = read_table_features(sites, setting, module, address, row);
        g_hash_table_insert(described, (gpointer)row, features);
    }
    return *features;
}

static void describe_site(struct sites *sites, const struct walk_setting *setting,
                          const struct module *module, uint64_t address, struct site *site)
{
    struct table_features features = obtain_table_features(sites, setting, module, address, site->row);
    g_autoptr(GString) text = g_string_new(features.text);

    if (module && module->layout.kind == MODULE_ELF)
        append_mapping(sites, module, address, text);
    site->is_in_debug_frame = features.is_in_debug_frame;
    site->is_uncovered = !site->row && !features.has_entry;
    if (site->is_row_boundary)
        g_string_append(text, "row-boundary ");
    if (site->is_plt_stub)
        g_string_append(text, "plt-stub ");
    site->features = g_string_chunk_insert_const(sites->texts, text->str);
}

static bool is_in_plt(const struct module *module, uint64_t address)
{
    Elf *file = module ? module_elf(module) : NULL;
    size_t names;
    GElf_Shdr header;

    if (!file || elf_getshdrstrndx(file, &names) != 0)
        return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file, section));)
        if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR &&
            address - module->layout.bias - header.sh_addr < header.sh_size)
            return strstr(elf_strptr(file, names, header.sh_name) ?: "", "plt");
    return false;
}

static bool was_met_in_other_role(const struct sites *sites, struct site key)
{
    key.kind = key.kind == FRAME_RETURN ? FRAME_INTERRUPTED : FRAME_RETURN;
    return g_hash_table_contains(sites->all, &key);
}

struct site *sites_obtain(struct sites *sites, const struct walk_setting *setting, const struct frame *frame)
{
    const struct arch *arch = setting->sample->arch;
    uint64_t address = frame_lookup_address(frame);
    const struct module *module = address_space_find(setting->sample->space, address);
    struct site key = {frame->pc, module ? module->layout.bias : 0, module ? module->file : NULL,
                       .kind = frame->kind};
    struct site *site = g_hash_table_lookup(sites->all, &key);

    if (site)
        return site;

    /* The row that an unwinder would take if it mistook the pc's role. */
    const struct row *mistaken =
        rows_find(setting->rows, setting->tables, arch, module, frame->pc - (address == frame->pc));

    site = g_memdup2(&key, sizeof key);
    site->row = rows_find(setting->rows, setting->tables, arch, module, address);
    site->needed_registers = site->row ? row_needed_registers(site->row, arch) : 0;
    site->is_row_boundary = !rows_are_equal(site->row, mistaken);
    site->is_met_both_ways = site->is_row_boundary && was_met_in_other_role(sites, key);
    site->is_plt_stub = is_in_plt(module, address);
    describe_site(sites, setting, module, address, site);
    g_hash_table_add(sites->all, site);
    return site;
}
