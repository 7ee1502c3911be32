#include "harness/samples/maps/module.h"

#include "harness/samples/maps/module_file.h"

static struct section_place moved(struct section_place place, uint64_t bias)
{
    return (struct section_place){place.size ? place.address + bias : 0, place.size};
}

void module_init(struct module *module, struct module_file *file, enum module_kind kind, uint64_t bias)
{
    struct module_layout *layout = &module->layout;

    module->file = file;
    module->offset_bias = 0;
    *layout = (struct module_layout){
        .kind = kind,
        .name = file->name,
        .path = kind == MODULE_ELF || kind == MODULE_RAW ? file->path : "",
        .debug_path = kind == MODULE_ELF && file->debug ? file->debug->path : "",
        .bias = bias,
    };
    if (kind != MODULE_ELF)
        return;
    layout->eh_frame_hdr = moved(unwind_sections_place(&file->sections, ".eh_frame_hdr"), bias);
    layout->eh_frame = moved(unwind_sections_place(&file->sections, ".eh_frame"), bias);
    layout->section_count = file->sections.count;
    for (size_t i = 0; i < layout->section_count; i++) {
        layout->sections[i] = file->sections.list[i];
        layout->sections[i].address += layout->sections[i].flags & SECTION_IS_LOADED ? bias : 0;
    }
    layout->segment_count = file->elf->segment_count;
    for (size_t i = 0; i < layout->segment_count; i++) {
        layout->segments[i] = file->elf->segments[i];
        layout->segments[i].address += bias;
    }
}

void module_span_segments(struct module *module)
{
    struct module_layout *layout = &module->layout;

    layout->start = UINT64_MAX;
    layout->end = 0;
    for (size_t i = 0; i < layout->segment_count; i++) {
        layout->start = MIN(layout->start, layout->segments[i].address);
        layout->end = MAX(layout->end, layout->segments[i].address + layout->segments[i].size);
    }
}

struct module *module_open(const char *name, const char *path, uint64_t bias, const char *sysroot,
                           GError **error)
{
    g_autoptr(elf_file_t) elf = elf_file_open(path, error);

    if (!elf)
        return NULL;

    struct search search = {.symfs = sysroot, .may_be_local = true};
    struct module_file *file = module_file_create(name, "");
    struct module *module = g_new(struct module, 1);

    module_file_set_elf(file, g_steal_pointer(&elf), &search);
    module_init(module, file, MODULE_ELF, bias);
    module_span_segments(module);
    return module;
}

void module_close(struct module *module)
{
    if (module)
        module_file_destroy(module->file);
    g_free(module);
}

static bool is_elf(const struct module *module)
{
    return module->layout.kind == MODULE_ELF;
}

char *module_debug_name(const struct module *module)
{
    return *module->layout.debug_path ? search_debug_name(module->layout.name, module->file->elf) : NULL;
}

const char *module_short_name(const struct module *module)
{
    const char *slash = strrchr(module->layout.name, '/');

    if (module->layout.kind == MODULE_ANONYMOUS)
        return "[anon]";
    return slash ? slash + 1 : module->layout.name;
}

const char *module_build_id(const struct module *module)
{
    return is_elf(module) ? module->file->elf->build_id : module->file->recorded_build_id;
}

Elf *module_elf(const struct module *module)
{
    return is_elf(module) ? module->file->elf->elf : NULL;
}

Elf *module_debug_elf(const struct module *module)
{
    return is_elf(module) && module->file->debug ? module->file->debug->elf : NULL;
}

Elf *module_mini_debug_elf(const struct module *module)
{
    struct elf_file *mini_debug = is_elf(module) ? module_file_mini_debug(module->file) : NULL;

    return mini_debug ? mini_debug->elf : NULL;
}

Elf *module_supplement_elf(const struct module *module)
{
    return is_elf(module) && module->file->supplement ? module->file->supplement->elf : NULL;
}

bool module_can_start_process(const struct module *module)
{
    const struct elf_file *file = is_elf(module) ? module->file->elf : NULL;
    struct symbol symbol;
    GElf_Phdr segment;
    size_t index = 0;

    /* The symbol is where debuggers watch a dynamic linker, in glibc and in musl. */
    return file &&
           (!file->is_position_independent || elf_file_next_segment(file, PT_INTERP, &index, &segment) ||
            elf_file_dynamic_value(file, DT_FLAGS_1) & DF_1_PIE ||
            module_symbol_named(module, "_dl_debug_state", &symbol));
}

bool module_has_go(const struct module *module)
{
    GElf_Shdr header;

    return is_elf(module) && elf_file_section(module->file->elf, ".go.buildinfo", &header);
}

bool module_is_jitted(const struct module *module)
{
    return g_pattern_match_simple("jitted-*-*.so", module_short_name(module));
}

static bool has_symbols(const struct module *module)
{
    return is_elf(module) || (module->layout.kind == MODULE_ANONYMOUS && module->file->path);
}

bool module_symbol_at(const struct module *module, uint64_t address, struct symbol *symbol)
{
    if (!has_symbols(module) ||
        !symbol_table_at(module_file_symbols(module->file), address - module->layout.bias, symbol))
        return false;
    symbol->start += module->layout.bias;
    return true;
}

bool module_symbol_named(const struct module *module, const char *name, struct symbol *symbol)
{
    if (!has_symbols(module) || !symbol_table_named(module_file_symbols(module->file), name, symbol))
        return false;
    symbol->start += module->layout.bias;
    return true;
}

const struct segment *module_segment_at(const struct module *module, uint64_t address)
{
    for (size_t i = 0; i < module->layout.segment_count; i++) {
        const struct segment *segment = &module->layout.segments[i];

        if (address - segment->address < segment->size)
            return segment;
    }
    return NULL;
}

bool module_read(const struct module *module, uint64_t address, void *into, size_t size)
{
    const struct segment *segment = module_segment_at(module, address);
    GBytes *image = is_elf(module) ? module->file->elf->image : module->file->raw;

    if (!segment || !image)
        return false;

    uint64_t inside = address - segment->address;
    const void *bytes = g_bytes_get_region(image, 1, segment->file_offset + inside, size);

    if (!bytes || inside > segment->file_size || size > segment->file_size - inside)
        return false;
    memcpy(into, bytes, size);
    return true;
}
