#include "harness/samples/source/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>

#include "harness/samples/maps/demangle.h"
#include "harness/samples/source/scopes.h"
#include "harness/system/message.h"

/* No function that a linker drops is taken to be longer. */
#define MAX_DROPPED_SIZE (1 << 20)

struct debug_info {
    Dwarf *dwarf, *supplement;
    uint64_t code_start;
    struct scopes *scopes;
    GArray *dies;
    GHashTable *names;  /* libdw's text to the demangled one */
    GHashTable *doubts; /* Dwarf_CU to end_of_dropped_lines() */
    GStringChunk *texts;
    bool with_lines, lacked_a_unit;
};

static bool has_units(Elf *elf, uint64_t *code_start)
{
    bool is_found = false;
    GElf_Shdr header;
    size_t names;

    *code_start = UINT64_MAX;
    if (!elf || elf_getshdrstrndx(elf, &names) != 0)
        return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        const char *name = elf_strptr(elf, names, header.sh_name);

        is_found |= name && header.sh_type != SHT_NOBITS &&
                    (g_str_equal(name, ".debug_info") || g_str_equal(name, ".zdebug_info"));
        if (header.sh_flags & SHF_EXECINSTR)
            *code_start = MIN(*code_start, header.sh_addr);
    }
    return is_found;
}

static bool is_unused(const char *section, bool with_lines)
{
    static const char *const unused[] = {
        ".debug_frame",    ".debug_loc", ".debug_loclists", ".debug_macinfo", ".debug_macro",
        ".debug_pubnames", NULL};

    return section &&
           (g_strv_contains(unused, section) || (!with_lines && g_str_equal(section, ".debug_line")));
}

static void set_section_type(Elf_Scn *section, uint32_t type)
{
    GElf_Shdr header;

    gelf_getshdr(section, &header)->sh_type = type;
    gelf_update_shdr(section, &header);
}

/* libdw starts by decompressing every section that it knows, so it is not shown those that we never read. */
static Dwarf *begin_dwarf(Elf *elf, bool with_lines)
{
    g_autoptr(GPtrArray) hidden = g_ptr_array_new();
    GElf_Shdr header;
    size_t names = 0;

    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        if (header.sh_type == SHT_PROGBITS && is_unused(elf_strptr(elf, names, header.sh_name), with_lines)) {
            set_section_type(section, SHT_NOBITS);
            g_ptr_array_add(hidden, section);
        }
    }

    Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);

    for (size_t i = 0; i < hidden->len; i++)
        set_section_type(hidden->pdata[i], SHT_PROGBITS);
    return dwarf;
}

static bool open_dwarf(struct debug_info *info, const struct module *module, GError **error)
{
    Elf *elf = module_debug_elf(module), *supplement = module_supplement_elf(module);
    const void *build_id;
    const char *name;
    Dwarf_CU *first;

    if (!has_units(elf, &info->code_start) && !has_units(elf = module_elf(module), &info->code_start))
        return fail(error, "no debug information");
    info->dwarf = begin_dwarf(elf, info->with_lines);
    if (!info->dwarf || dwarf_get_units(info->dwarf, NULL, &first, NULL, NULL, NULL, NULL) != 0)
        return fail(error, "libdw %s cannot read its DWARF: %s", dwfl_version(NULL), dwarf_errmsg(-1));
    if (dwelf_dwarf_gnu_debugaltlink(info->dwarf, &name, &build_id) <= 0)
        return true;
    /* Left to itself, libdw would take any file of that name, of whatever build. */
    info->supplement = supplement ? dwarf_begin_elf(supplement, DWARF_C_READ, NULL) : NULL;
    if (!info->supplement)
        return fail(error, "a part of its DWARF is in %s, which is missing or another build", name);
    dwarf_setalt(info->dwarf, info->supplement);
    return true;
}

struct debug_info *debug_info_open(const struct module *module, bool with_lines, GError **error)
{
    struct debug_info *info = g_new0(struct debug_info, 1);

    info->with_lines = with_lines;
    info->dies = g_array_new(FALSE, FALSE, sizeof(Dwarf_Die));
    info->names = g_hash_table_new(NULL, NULL);
    info->doubts = g_hash_table_new(NULL, NULL);
    info->texts = g_string_chunk_new(4096);
    if (open_dwarf(info, module, error))
        info->scopes = scopes_create(info->dwarf, info->code_start);
    else
        g_clear_pointer(&info, debug_info_close);
    return info;
}

void debug_info_close(struct debug_info *info)
{
    if (!info)
        return;
    g_clear_pointer(&info->scopes, scopes_destroy);
    dwarf_end(info->dwarf);
    dwarf_end(info->supplement);
    g_array_unref(info->dies);
    g_hash_table_unref(info->names);
    g_hash_table_unref(info->doubts);
    g_string_chunk_free(info->texts);
    g_free(info);
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;

    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static const char *name_of(struct debug_info *info, Dwarf_Die *function)
{
    const char *raw = text_of(function, DW_AT_linkage_name) ?: text_of(function, DW_AT_MIPS_linkage_name);

    if (!raw)
        return text_of(function, DW_AT_name);

    const char *name = g_hash_table_lookup(info->names, raw);

    if (!name) {
        g_autofree char *demangled = demangle(raw);

        name = demangled ? g_string_chunk_insert_const(info->texts, demangled) : raw;
        g_hash_table_insert(info->names, (gpointer)raw, (gpointer)name);
    }
    return name;
}

/* libdw joins a file's name to its folder, but not that to the folder in which the compiler ran. */
static const char *full_path(struct debug_info *info, Dwarf_Die *unit, const char *path)
{
    const char *base = text_of(unit, DW_AT_comp_dir);

    if (!path || path[0] == '/' || !base || (g_str_has_prefix(path, base) && path[strlen(base)] == '/'))
        return path;

    g_autofree char *joined = g_build_filename(base, path, NULL);

    return g_string_chunk_insert_const(info->texts, joined);
}

static GHashTable *list_range_ends(Dwarf_Die *unit, uint64_t code_start)
{
    GHashTable *ends = g_hash_table_new(NULL, NULL);
    Dwarf_Addr base, start, end;

    for (ptrdiff_t next = 0; (next = dwarf_ranges(unit, next, &base, &start, &end)) > 0;)
        if (start >= code_start)
            g_hash_table_add(ends, GSIZE_TO_POINTER(end));
    return ends;
}

/*
 * A linker moves the lines of a function that it drops to address 0, from where a long one reaches into the
 * real code. libdw sorts all lines by address, after which nothing tells the two apart. Returns the address
 * up to which that may have happened.
 */
static uint64_t end_of_dropped_lines(const struct debug_info *info, Dwarf_Die *unit)
{
    g_autoptr(GHashTable) real_ends = list_range_ends(unit, info->code_start);
    uint64_t end = 0;
    size_t count;
    Dwarf_Lines *lines;

    if (dwarf_getsrclines(unit, &lines, &count) != 0)
        return 0;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Line *line = dwarf_onesrcline(lines, i);
        Dwarf_Addr address;
        bool is_end;

        if (dwarf_lineaddr(line, &address) != 0 || dwarf_lineendsequence(line, &is_end) != 0 ||
            (i == 0 && address >= info->code_start) || address > MAX_DROPPED_SIZE)
            break;
        if (is_end && address > info->code_start &&
            !g_hash_table_contains(real_ends, GSIZE_TO_POINTER(address)))
            end = address;
    }
    return end;
}

static void find_line(struct debug_info *info, Dwarf_Die *unit, uint64_t address, struct source_frame *frame)
{
    gpointer doubt_end;
    int number;

    if (!g_hash_table_lookup_extended(info->doubts, unit->cu, NULL, &doubt_end)) {
        doubt_end = GSIZE_TO_POINTER(end_of_dropped_lines(info, unit));
        g_hash_table_insert(info->doubts, unit->cu, doubt_end);
    }

    Dwarf_Line *line = address >= GPOINTER_TO_SIZE(doubt_end) ? dwarf_getsrc_die(unit, address) : NULL;

    if (line && dwarf_lineno(line, &number) == 0) {
        frame->file = full_path(info, unit, dwarf_linesrc(line, NULL, NULL));
        frame->line = number;
    }
}

static void find_call(struct debug_info *info, Dwarf_Die *unit, Dwarf_Die *call, struct source_frame *frame)
{
    Dwarf_Attribute attribute;
    Dwarf_Word index, line;
    Dwarf_Files *files;
    size_t count;

    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) == 0)
        frame->line = line;
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &index) == 0 &&
        dwarf_getsrcfiles(unit, &files, &count) == 0)
        frame->file = full_path(info, unit, dwarf_filesrc(files, index, NULL, NULL));
}

void debug_info_at(struct debug_info *info, uint64_t address, GArray *frames)
{
    scopes_at(info->scopes, address, info->dies);

    Dwarf_Die *dies = (Dwarf_Die *)info->dies->data, *unit = dies, split;
    size_t count = info->dies->len;
    uint8_t type;

    if (count == 0)
        return;
    if (count == 1 && dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL) == 0)
        info->lacked_a_unit |= type == DW_UT_skeleton && !split.addr;
    /* Assembly has lines and no functions, and gets one frame without a name. */
    for (size_t i = MAX(count - 1, 1); i > 0; i--) {
        struct source_frame frame = {.function = i < count ? name_of(info, &dies[i]) : NULL};

        if (info->with_lines && i + 1 >= count)
            find_line(info, unit, address, &frame);
        else if (info->with_lines)
            find_call(info, unit, &dies[i + 1], &frame);
        g_array_append_val(frames, frame);
    }
}

bool debug_info_lacked_a_unit(const struct debug_info *info)
{
    return info->lacked_a_unit;
}
