/*
 * Stubs lie in the order of their slots in the GOT, after a header. So the number of slots and the size of
 * the section give each stub's place, with no instruction decoded. A section that fits no known shape gets
 * no names.
 */
#include "harness/samples/maps/symbol_sources.h"

struct slot {
    uint64_t address;
    const char *name; /* NULL for an indirect function, which has a stub but no symbol */
};

static const struct {
    unsigned header_size, stub_size;
} shapes[] = {{0, 16}, {16, 16}, {32, 16}, {32, 24}, {32, 32}, {20, 12}};

static bool read_relocation(Elf_Data *data, const GElf_Shdr *header, int index, GElf_Rela *relocation)
{
    GElf_Rel plain;

    if (header->sh_type == SHT_RELA)
        return gelf_getrela(data, index, relocation);
    if (!gelf_getrel(data, index, &plain))
        return false;
    *relocation = (GElf_Rela){.r_offset = plain.r_offset, .r_info = plain.r_info};
    return true;
}

static int compare_slots(const void *left, const void *right)
{
    const struct slot *first = left, *second = right;

    return (first->address > second->address) - (first->address < second->address);
}

/* Descriptors of thread-local variables are among the relocations, but have no stub. */
static GArray *read_slots(const struct elf_file *file, uint64_t code_start)
{
    GArray *slots = g_array_new(FALSE, FALSE, sizeof(struct slot));
    GElf_Shdr header, symbols_header;
    Elf_Scn *section = elf_file_section(file, ".rela.plt", &header);

    if (!section)
        section = elf_file_section(file, ".rel.plt", &header);

    Elf_Scn *symbols = section ? elf_getscn(file->elf, header.sh_link) : NULL;

    if (!symbols || !gelf_getshdr(symbols, &symbols_header))
        return slots;

    Elf_Data *data = elf_getdata(section, NULL), *symbol_data = elf_getdata(symbols, NULL);
    GElf_Rela relocation;
    GElf_Sym symbol;

    for (int i = 0; read_relocation(data, &header, i, &relocation); i++) {
        struct slot slot = {.address = relocation.r_offset};

        if (GELF_R_SYM(relocation.r_info)) {
            if (!gelf_getsym(symbol_data, GELF_R_SYM(relocation.r_info), &symbol) ||
                GELF_ST_TYPE(symbol.st_info) == STT_TLS)
                continue;
            slot.name = elf_strptr(file->elf, symbols_header.sh_link, symbol.st_name);
        } else if (header.sh_type == SHT_RELA && (uint64_t)relocation.r_addend < code_start) {
            continue;
        }
        g_array_append_val(slots, slot);
    }
    g_array_sort(slots, compare_slots);
    return slots;
}

static void add_stubs(struct symbol_table *table, const GArray *slots, uint64_t start, unsigned stub_size)
{
    for (size_t i = 0; i < slots->len; i++) {
        const char *function = g_array_index(slots, struct slot, i).name;

        if (!function)
            continue;

        g_autofree char *name = g_strconcat(function, "@plt", NULL);
        struct symbol_definition definition = {
            .name = symbol_table_keep(table, name), .start = start + i * stub_size, .size = stub_size};

        symbol_table_add(table, &definition);
    }
}

static void add_section(struct symbol_table *table, const struct elf_file *file, const char *name)
{
    GElf_Shdr header, text;

    if (!elf_file_section(file, name, &header) || !elf_file_section(file, ".text", &text))
        return;

    g_autoptr(GArray) slots = read_slots(file, text.sh_addr);
    uint64_t descriptor_stub = elf_file_dynamic_value(file, DT_TLSDESC_PLT) - header.sh_addr;
    uint64_t size = MIN(header.sh_size, descriptor_stub);

    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++) {
        if (size == shapes[i].header_size + (uint64_t)slots->len * shapes[i].stub_size) {
            add_stubs(table, slots, header.sh_addr + shapes[i].header_size, shapes[i].stub_size);
            return;
        }
    }
}

void add_plt_symbols(struct symbol_table *table, const struct elf_file *file)
{
    add_section(table, file, ".plt");
    add_section(table, file, ".plt.sec");
}
