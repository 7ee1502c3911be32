#include "harness/audit/binary.h"

#include "harness/samples/maps/elf_symbols.h"
#include "harness/system/message.h"
#include "harness/system/sort.h"

#define LONGEST_INSTRUCTION 15

struct pointer {
    uint64_t address, value;
};

struct code *binary_code_at(const struct binary *binary, uint64_t address)
{
    size_t count = count_at_or_below(binary->codes, address);
    struct code *code = count ? &g_array_index(binary->codes, struct code, count - 1) : NULL;

    return code && address - code->start < code->size ? code : NULL;
}

struct region *binary_region_at(const struct binary *binary, uint64_t address)
{
    size_t count = count_at_or_below(binary->regions, address);
    struct region *region = count ? &g_array_index(binary->regions, struct region, count - 1) : NULL;

    return region && address < region->end ? region : NULL;
}

unsigned binary_marks_at(const struct binary *binary, uint64_t address)
{
    const struct code *code = binary_code_at(binary, address);

    return code ? *code_mark(code, address) : 0;
}

uint64_t binary_instruction_at(const struct binary *binary, uint64_t address)
{
    for (uint64_t back = 0; back < LONGEST_INSTRUCTION; back++)
        if (binary_marks_at(binary, address - back) & MARK_INSTRUCTION)
            return address - back;
    return 0;
}

/* With RELA, a linker may leave a pointer's own bytes zero. */
static void read_pointers(struct binary *binary)
{
    const struct elf_file *file = binary->file;
    struct cursor all = elf_file_bytes_at(file, elf_file_dynamic_value(file, DT_RELA));
    struct cursor table = cursor_take(&all, elf_file_dynamic_value(file, DT_RELASZ));

    binary->pointers = g_array_new(FALSE, FALSE, sizeof(struct pointer));
    while (cursor_left(&table)) {
        struct pointer pointer = {.address = cursor_unsigned(&table, file->word_size)};
        uint64_t kind = cursor_unsigned(&table, file->word_size);

        pointer.value = cursor_unsigned(&table, file->word_size);
        if (kind == binary->machine->relative_relocation)
            g_array_append_val(binary->pointers, pointer);
    }
    sort_unless_sorted(binary->pointers, compare_addresses);
}

bool binary_read(struct binary *binary, uint64_t address, unsigned size, bool is_signed, uint64_t *value)
{
    struct cursor bytes = elf_file_bytes_at(binary->file, address);

    *value = is_signed ? (uint64_t)cursor_signed(&bytes, size) : cursor_unsigned(&bytes, size);
    if (*value || size != binary->arch->word_size)
        return cursor_ok(&bytes);
    if (!binary->pointers)
        read_pointers(binary);

    size_t count = count_at_or_below(binary->pointers, address);

    if (count && g_array_index(binary->pointers, struct pointer, count - 1).address == address)
        *value = g_array_index(binary->pointers, struct pointer, count - 1).value;
    return cursor_ok(&bytes);
}

static void add_code(struct binary *binary, uint64_t start, uint64_t size, const char *name)
{
    struct cursor bytes = elf_file_bytes_at(binary->file, start);
    struct code code = {.start = start,
                        .size = MIN(size, cursor_left(&bytes)),
                        .bytes = bytes.next,
                        .is_plt = name && (g_str_has_prefix(name, ".plt") || strcmp(name, ".iplt") == 0)};

    if (code.size)
        g_array_append_val(binary->codes, code);
}

/* Without section headers, a segment may hold data too, so only what lies among the FDEs is taken for code.
 */
static void add_segments(struct binary *binary)
{
    for (size_t i = 0; i < binary->file->segment_count; i++) {
        const struct segment *segment = &binary->file->segments[i];
        struct span covered = {UINT64_MAX, 0};

        for (guint j = 0; segment->flags & PF_X && j < binary->entries[AUDITED_DWARF]->len; j++) {
            const struct table_entry *entry =
                &g_array_index(binary->entries[AUDITED_DWARF], struct table_entry, j);

            if (entry->start && entry->start - segment->address < segment->size)
                covered = (struct span){MIN(covered.start, entry->start),
                                        MAX(covered.end, entry->start + entry->size)};
        }
        if (covered.start < covered.end)
            add_code(binary, covered.start, covered.end - covered.start, NULL);
        else if (segment->flags & PF_X)
            add_code(binary, segment->address, segment->file_size, NULL);
    }
}

static bool find_code(struct binary *binary, GError **error)
{
    Elf *elf = binary->file->elf;
    size_t names = 0;
    uint64_t total = 0;
    GElf_Shdr header;

    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR && header.sh_flags & SHF_ALLOC)
            add_code(binary, header.sh_addr, header.sh_size, elf_strptr(elf, names, header.sh_name));
    if (!binary->codes->len)
        add_segments(binary);
    sort_unless_sorted(binary->codes, compare_addresses);
    for (guint i = 0; i < binary->codes->len; i++) {
        struct code *code = &g_array_index(binary->codes, struct code, i);

        total += code->size;
        if ((i && code->start - code[-1].start < code[-1].size) ||
            total > g_bytes_get_size(binary->file->image))
            return fail(error, "%s is damaged: its sections of code overlap", binary->file->path);
        binary->code_end = code->start + code->size;
        code->marks = g_malloc0(code->size);
        code->standings[AUDITED_DWARF] = g_malloc0(code->size);
        code->standings[AUDITED_SFRAME] = binary->entries[AUDITED_SFRAME]->len ? g_malloc0(code->size) : NULL;
    }
    return true;
}

/* A linker that folds equal functions may keep the FDE of each. */
static bool entries_are_equal(const struct table_entry *one, const struct table_entry *other)
{
    return one->start == other->start && one->size == other->size &&
           one->program_size == other->program_size &&
           memcmp(one->program, other->program, one->program_size) == 0;
}

static bool is_covered(const struct binary *binary, const struct region *region)
{
    size_t count = count_at_or_below(binary->regions, region->end - 1);

    return count && g_array_index(binary->regions, struct region, count - 1).end > region->start;
}

/* Adds the entries of one section, apart from those whose code an earlier section covers. */
static void add_regions(struct binary *binary, enum audited_table table, bool is_from_debug_frame)
{
    g_autoptr(GArray) added = g_array_new(FALSE, FALSE, sizeof(struct region));

    for (guint i = 0; i < binary->entries[table]->len; i++) {
        const struct table_entry *entry = &g_array_index(binary->entries[table], struct table_entry, i);
        struct region region = {entry->start, .code = binary_code_at(binary, entry->start),
                                .entry = table == AUDITED_DWARF ? entry : NULL};
        struct region *last = added->len ? &g_array_index(added, struct region, added->len - 1) : NULL;

        if (!region.code || !entry->size || entry->is_from_debug_frame != is_from_debug_frame)
            continue;
        region.end = region.start + MIN(entry->size, region.code->start + region.code->size - region.start);
        if (is_covered(binary, &region))
            continue;
        if (!last || last->end <= region.start) {
            g_array_append_val(added, region);
        } else if (region.entry && !entries_are_equal(last->entry, entry)) {
            last->end = MAX(last->end, region.end);
            last->has_overlap = true;
        }
    }
    g_array_append_vals(binary->regions, added->data, added->len);
    sort_unless_sorted(binary->regions, compare_addresses);
}

static void mark_symbol(const struct elf_symbol *symbol, void *data)
{
    const struct code *code = binary_code_at(data, symbol->entry.st_value);

    if (code && GELF_ST_TYPE(symbol->entry.st_info) == STT_FUNC &&
        GELF_ST_BIND(symbol->entry.st_info) != STB_LOCAL &&
        GELF_ST_VISIBILITY(symbol->entry.st_other) != STV_HIDDEN)
        *code_mark(code, symbol->entry.st_value) |= MARK_EXPORTED;
}

static Elf *find_file(void *module, enum table_file which)
{
    if (which == TABLE_FILE_ITSELF)
        return module_elf(module);
    return which == TABLE_FILE_DEBUG ? module_debug_elf(module) : module_mini_debug_elf(module);
}

static unsigned number_of(const struct arch_register *entry)
{
    return entry ? entry->number : NO_REGISTER;
}

static void describe_conventions(struct binary *binary)
{
    const struct arch *arch = binary->arch;
    const struct arch_meaning *machine = binary->machine;
    GElf_Shdr header;

    binary->link = number_of(arch_register_by_role(arch, ROLE_LINK));
    binary->other_link =
        number_of(machine->other_link ? arch_register_by_name(arch, machine->other_link) : NULL);
    binary->system_call_number = number_of(arch_register_by_name(arch, machine->system_call_number));
    binary->system_call_result = number_of(arch_register_by_name(arch, machine->system_call_result));
    binary->has_go = elf_file_section(binary->file, ".go.buildinfo", &header);
    binary->preserved = arch_callee_saved(arch);
    binary->is_program =
        !binary->file->is_position_independent || elf_file_dynamic_value(binary->file, DT_FLAGS_1) & DF_1_PIE;
    binary->low = binary->module->layout.start;
    binary->high = binary->module->layout.end;
}

static bool check_file(struct binary *binary, GError **error)
{
    const char *path = binary->file->path;
    GElf_Ehdr header;

    binary->arch = arch_by_elf(binary->file->machine, binary->file->word_size);
    binary->machine = binary->arch ? arch_meaning(binary->arch) : NULL;
    if (!binary->arch)
        return fail(error, "%s is for ELF machine %u with %u-bit words, which audit lacks", path,
                    binary->file->machine, 8 * binary->file->word_size);
    if (!binary->machine)
        return fail(error, "%s is for %s, which audit lacks", path, binary->arch->name);
    if (gelf_getehdr(binary->file->elf, &header) && header.e_type != ET_EXEC && header.e_type != ET_DYN)
        return fail(error,
                    "%s is no program or shared library; link an object file first, as with `cc -shared`",
                    path);
    return elf_file_check_loadable(binary->file, error);
}

static bool load(struct binary *binary, const char *name, const char *path, const char *sysroot,
                 GError **error)
{
    if (!(binary->file = elf_file_open(path, error)) || !check_file(binary, error) ||
        !(binary->module = module_open(name, path, 0, sysroot, error)))
        return false;
    binary->tables = tables_open(binary->arch, find_file, binary->module);
    for (enum audited_table table = 0; table < AUDITED_COUNT; table++) {
        binary->has_unread_entries |=
            !tables_list_entries(binary->tables, audited_kind(table), binary->entries[table]);
        sort_unless_sorted(binary->entries[table], compare_addresses);
    }
    if (!find_code(binary, error))
        return false;
    add_regions(binary, AUDITED_DWARF, false);
    add_regions(binary, AUDITED_DWARF, true);
    add_regions(binary, AUDITED_SFRAME, false);
    describe_conventions(binary);
    elf_symbols_visit(binary->file, mark_symbol, binary);
    return true;
}

struct binary *binary_open(const char *name, const char *path, const char *sysroot, GError **error)
{
    struct binary *binary = g_new0(struct binary, 1);

    for (enum audited_table table = 0; table < AUDITED_COUNT; table++)
        binary->entries[table] = g_array_new(FALSE, FALSE, sizeof(struct table_entry));
    binary->codes = g_array_new(FALSE, FALSE, sizeof(struct code));
    binary->regions = g_array_new(FALSE, FALSE, sizeof(struct region));
    binary->rows = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)row_destroy);
    binary->dead_ends = g_hash_table_new(NULL, NULL);
    if (load(binary, name, path, sysroot, error))
        return binary;
    binary_close(binary);
    return NULL;
}

void binary_close(struct binary *binary)
{
    if (!binary)
        return;
    for (guint i = 0; i < binary->codes->len; i++) {
        struct code *code = &g_array_index(binary->codes, struct code, i);

        g_free(code->marks);
        for (enum audited_table table = 0; table < AUDITED_COUNT; table++)
            g_free(code->standings[table]);
    }
    for (enum audited_table table = 0; table < AUDITED_COUNT; table++)
        g_array_unref(binary->entries[table]);
    g_array_unref(binary->codes);
    g_array_unref(binary->regions);
    g_clear_pointer(&binary->pointers, g_array_unref);
    g_hash_table_unref(binary->dead_ends);
    g_hash_table_unref(binary->rows);
    decoder_destroy(binary->decoder);
    tables_close(binary->tables);
    module_close(binary->module);
    elf_file_close(binary->file);
    g_free(binary);
}
