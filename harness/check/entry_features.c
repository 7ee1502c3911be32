#include "harness/check/entry_features.h"

#include <dwarf.h>
#include <elfutils/known-dwarf.h>

#include "harness/results/part.h"
#include "harness/tables/dwarf_entries.h"
#include "harness/tables/format.h"

#define FORM_MASK 0x0f
#define BASE_MASK 0x70

/* In the order in which tables.c asks them. */
static const struct source {
    Elf *(*file)(const struct module *module);
    bool is_debug_frame;
    const char *feature;
} sources[] = {
    {module_elf, false, NULL},
    {module_elf, true, NULL},
    {module_debug_elf, true, "debug-file"},
    {module_mini_debug_elf, true, "mini-debug-file"},
};

struct indexed_entry {
    struct table_entry entry;
    bool is_out_of_order;
};

struct section_index {
    GArray *entries;     /* of struct indexed_entry, by address; NULL until the section is needed */
    struct cursor bytes; /* none for an .eh_frame without a section header */
    GPtrArray *features; /* of the section as a whole */
    GHashTable *cies;    /* a CIE's instructions to its features */
};

struct entry_index {
    GHashTable *files; /* struct module_file to a struct section_index for each source */
};

static void sections_destroy(gpointer data)
{
    struct section_index *sections = data;

    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++) {
        g_clear_pointer(&sections[i].entries, g_array_unref);
        g_clear_pointer(&sections[i].features, g_ptr_array_unref);
        g_clear_pointer(&sections[i].cies, g_hash_table_unref);
    }
    g_free(sections);
}

struct entry_index *entry_index_create(void)
{
    struct entry_index *index = g_new(struct entry_index, 1);

    index->files = g_hash_table_new_full(NULL, NULL, NULL, sections_destroy);
    return index;
}

void entry_index_destroy(struct entry_index *index)
{
    g_hash_table_unref(index->files);
    g_free(index);
}

static void list_eh_frame(struct section_index *section, const struct arch *arch, Elf *file, GArray *entries)
{
    uint64_t address;

    list_eh_frame_entries(NULL, file, arch, entries);
    if (!table_find_section(file, arch, ".eh_frame", UINT32_MAX, &address, &section->bytes)) {
        section->bytes = cursor_make(NULL, 0, "", "");
        texts_add(&section->features, "no-section-header");
    }
}

static void list_debug_frame(struct section_index *section, const struct arch *arch, Elf *file,
                             GArray *entries)
{
    const Elf_Data *data = elf_getdata(find_debug_frame(file), NULL);
    size_t size = 0;
    const char *image = elf_rawfile(file, &size);

    if (!data || !data->d_buf)
        return;
    list_debug_frame_entries(NULL, file, arch, entries);
    section->bytes = cursor_in_order(cursor_make(data->d_buf, data->d_size, "", ""), arch->is_big_endian);
    texts_add(&section->features, "debug-frame");
    /* libdw clears the flag when it expands the section, whose bytes then lie outside the file's. */
    if ((uintptr_t)data->d_buf - (uintptr_t)image >= size)
        texts_add(&section->features, "compressed");
}

static gint compare_starts(gconstpointer left, gconstpointer right)
{
    uint64_t left_start = ((const struct indexed_entry *)left)->entry.start;
    uint64_t right_start = ((const struct indexed_entry *)right)->entry.start;

    return (left_start > right_start) - (left_start < right_start);
}

static void read_section(struct section_index *section, const struct source *source, const struct arch *arch,
                         Elf *file)
{
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(struct table_entry));

    if (file)
        (source->is_debug_frame ? list_debug_frame : list_eh_frame)(section, arch, file, entries);
    if (source->feature)
        texts_add(&section->features, "%s", source->feature);
    section->cies = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    section->entries = g_array_sized_new(FALSE, TRUE, sizeof(struct indexed_entry), entries->len);
    g_array_set_size(section->entries, entries->len);

    struct indexed_entry *all = (struct indexed_entry *)section->entries->data;
    uint64_t highest = 0, lowest = UINT64_MAX;

    for (guint i = 0; i < entries->len; i++) {
        all[i].entry = g_array_index(entries, struct table_entry, i);
        all[i].is_out_of_order = all[i].entry.start < highest;
        highest = MAX(highest, all[i].entry.start);
    }
    for (guint i = entries->len; i-- > 0;) {
        all[i].is_out_of_order |= all[i].entry.start > lowest;
        lowest = MIN(lowest, all[i].entry.start);
    }
    g_array_sort(section->entries, compare_starts);
}

static const struct indexed_entry *find_entry(const GArray *entries, uint64_t address)
{
    const struct indexed_entry *all = (const struct indexed_entry *)entries->data;
    guint low = 0;

    for (guint high = entries->len; low < high;) {
        guint middle = low + (high - low) / 2;

        if (all[middle].entry.start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && address - all[low - 1].entry.start < all[low - 1].entry.size ? &all[low - 1] : NULL;
}

/* The form and the base are features apart, since a reader has separate code for each. */
static void add_encoding(GPtrArray **features, const char *kind, unsigned encoding)
{
#define DWARF_ONE_KNOWN_DW_EH_PE(name, code) [code] = #code,
    static const char *const names[UINT8_MAX + 1] = {DWARF_ALL_KNOWN_DW_EH_PE};
    const unsigned parts[] = {encoding & FORM_MASK, encoding & BASE_MASK, encoding & DW_EH_PE_indirect};

    for (size_t i = 0; encoding != DW_EH_PE_omit && i < G_N_ELEMENTS(parts); i++)
        if (names[parts[i]] && (parts[i] || i == 0))
            texts_add(features, "%s:%s", kind, names[parts[i]]);
}

/* LSB 5.0, section 10.6.1. */
static void add_augmentation(GPtrArray **features, const struct arch *arch, const char *letters,
                             struct cursor *data)
{
    for (const char *letter = letters; g_ascii_isalpha(*letter); letter++) {
        texts_add(features, "augmentation:%c", *letter);
        if (*letter == 'z') {
            cursor_uleb128(data);
        } else if (*letter == 'R' || *letter == 'L') {
            cursor_u8(data);
        } else if (*letter == 'P') {
            unsigned encoding = cursor_u8(data);

            add_encoding(features, "personality", encoding);
            read_encoded_pointer(data, arch, 0, encoding & FORM_MASK);
        }
    }
}

/* DWARF 5, section 6.4.1. The cursor starts after the length. */
static void add_cie(GPtrArray **features, const struct arch *arch, struct cursor cie, bool is_wide)
{
    cursor_bytes(&cie, is_wide ? 8 : 4);

    unsigned version = cursor_u8(&cie);
    const char *letters = cursor_string(&cie);

    cursor_bytes(&cie, version >= 4 ? 2 : 0);
    cursor_uleb128(&cie);
    cursor_sleb128(&cie);

    size_t column_offset = cursor_offset(&cie);

    cursor_leb128(&cie, false);
    if (!cursor_ok(&cie))
        return;
    if (version == 1)
        cursor_seek(&cie, column_offset + 1);
    if (cursor_offset(&cie) > column_offset + 1)
        texts_add(features, "long-return-column");
    if (is_wide)
        texts_add(features, "dwarf64");
    texts_add(features, "cie-version:%u", version);
    add_augmentation(features, arch, letters, &cie);
}

static const GPtrArray *cie_features(struct section_index *section, const struct arch *arch,
                                     const struct table_entry *entry)
{
    GPtrArray *features = g_hash_table_lookup(section->cies, entry->initial_program);

    if (features)
        return features;
    features = g_ptr_array_new_with_free_func(g_free);
    g_hash_table_insert(section->cies, (gpointer)entry->initial_program, features);
    add_encoding(&features, "address", entry->pointer_encoding);
    if (entry->code_alignment != 1)
        texts_add(&features, "code-alignment");
    for (struct cursor bytes = section->bytes; cursor_left(&bytes);) {
        uint64_t length = cursor_u32(&bytes);
        bool is_wide = length == UINT32_MAX;
        struct cursor record = cursor_take(&bytes, is_wide ? cursor_u64(&bytes) : length);

        if (cursor_ok(&bytes) && bytes.next >= entry->initial_program) {
            add_cie(&features, arch, record, is_wide);
            break;
        }
    }
    return features;
}

static void add_program(GPtrArray **features, const struct arch *arch, const struct table_entry *entry,
                        uint64_t address)
{
    static const struct {
        unsigned code;
        const char *name;
    } opcodes[] = {
#define DWARF_ONE_KNOWN_DW_CFA(name, code) {code, #code},
        DWARF_ALL_KNOWN_DW_CFA};
    struct entry_usage usage;

    entry_read_usage(entry, arch, address, &usage);
    /* Padding says nothing, and SPARC's opcode has the number of ARM64's. */
    for (size_t i = 0; i < G_N_ELEMENTS(opcodes); i++) {
        if (!usage.has_opcode[opcodes[i].code] || opcodes[i].code == DW_CFA_nop ||
            g_str_has_suffix(opcodes[i].name, "window_save"))
            continue;
        texts_add(features, "opcode:%s", opcodes[i].name);
        if (usage.has_foreign_column[opcodes[i].code])
            texts_add(features, "unsampled-register:%s", opcodes[i].name);
    }
    if (usage.most_remembered > 1)
        texts_add(features, "nested-states");
    if (usage.note.is_return_signed)
        texts_add(features, "signed-return");
    if (address == entry->start)
        texts_add(features, "first-instruction");
}

static void add_all(GPtrArray **features, const GPtrArray *others)
{
    list_foreach (const char, feature, others)
        texts_add(features, "%s", feature);
}

bool entry_features_add(struct entry_index *index, const struct arch *arch, const struct module *module,
                        uint64_t address, GPtrArray **features)
{
    struct section_index *sections = g_hash_table_lookup(index->files, module->file);

    if (!sections) {
        sections = g_new0(struct section_index, G_N_ELEMENTS(sources));
        g_hash_table_insert(index->files, module->file, sections);
    }
    address = arch_word(arch, address - module->layout.bias);
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++) {
        if (!sections[i].entries)
            read_section(&sections[i], &sources[i], arch, sources[i].file(module));

        const struct indexed_entry *found = find_entry(sections[i].entries, address);

        if (!found)
            continue;
        add_all(features, sections[i].features);
        add_all(features, cie_features(&sections[i], arch, &found->entry));
        add_program(features, arch, &found->entry, address);
        if (found->is_out_of_order)
            texts_add(features, "unsorted");
        return true;
    }
    return false;
}
