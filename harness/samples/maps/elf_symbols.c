#include "harness/samples/maps/elf_symbols.h"

#include "harness/samples/maps/symbol_sources.h"

struct visit {
    elf_symbol_visitor *function;
    void *data;
    uint64_t mode_bits;
};

static void offer(const struct visit *visit, struct elf_symbol *symbol)
{
    if (GELF_ST_TYPE(symbol->entry.st_info) == STT_FUNC ||
        GELF_ST_TYPE(symbol->entry.st_info) == STT_GNU_IFUNC)
        symbol->entry.st_value &= ~visit->mode_bits;
    if (symbol->name && symbol->name[0] && symbol->name[0] != '$' && symbol->entry.st_shndx != SHN_UNDEF)
        visit->function(symbol, visit->data);
}

static uint64_t end_of_code(Elf *elf, const GElf_Sym *symbol)
{
    GElf_Shdr header;

    if (symbol->st_shndx >= SHN_LORESERVE || !gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &header))
        return 0;
    return header.sh_flags & SHF_EXECINSTR ? header.sh_addr + header.sh_size : 0;
}

static void visit_section(const struct visit *visit, Elf *elf, Elf_Scn *section, const GElf_Shdr *header)
{
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Sym symbol;

    for (int i = 0; gelf_getsym(data, i, &symbol); i++)
        offer(visit, &(struct elf_symbol){elf_strptr(elf, header->sh_link, symbol.st_name), symbol,
                                          end_of_code(elf, &symbol), header->sh_type == SHT_SYMTAB});
}

/* A GNU hash table states no count, but its last chain ends at the last symbol. */
static uint64_t count_by_gnu_hash(const struct elf_file *file, uint64_t address)
{
    struct cursor hash = elf_file_bytes_at(file, address);
    uint32_t bucket_count = cursor_u32(&hash), first_hashed = cursor_u32(&hash);
    uint64_t filter_words = cursor_u32(&hash), last = 0;

    cursor_bytes(&hash, sizeof(uint32_t) + filter_words * file->word_size);
    for (uint32_t i = 0; i < bucket_count && cursor_ok(&hash); i++) {
        uint32_t chain_start = cursor_u32(&hash);

        last = MAX(last, chain_start);
    }
    if (last < first_hashed)
        return first_hashed;
    cursor_bytes(&hash, (last - first_hashed) * sizeof(uint32_t));
    while (!(cursor_u32(&hash) & 1) && cursor_ok(&hash))
        last++;
    return last + 1;
}

static uint64_t count_dynamic_symbols(const struct elf_file *file)
{
    uint64_t hash = elf_file_dynamic_value(file, DT_HASH),
             gnu_hash = elf_file_dynamic_value(file, DT_GNU_HASH);

    if (!hash)
        return gnu_hash ? count_by_gnu_hash(file, gnu_hash) : 0;

    /* Some 64-bit ABIs have wide entries. No table has 0 buckets, nor 0 symbols, so half of one shows that.
     */
    struct cursor counts = elf_file_bytes_at(file, hash), narrow = counts;
    uint32_t buckets = cursor_u32(&narrow), symbols = cursor_u32(&narrow);

    if (buckets && symbols)
        return symbols;
    cursor_u64(&counts);
    return cursor_u64(&counts);
}

static void visit_dynamic_segment(const struct visit *visit, const struct elf_file *file)
{
    struct cursor symbols = elf_file_bytes_at(file, elf_file_dynamic_value(file, DT_SYMTAB));
    struct cursor names = elf_file_bytes_at(file, elf_file_dynamic_value(file, DT_STRTAB));
    uint64_t size = gelf_fsize(file->elf, ELF_T_SYM, count_dynamic_symbols(file), EV_CURRENT);

    if (size == 0 || size > cursor_left(&symbols))
        return;

    Elf_Data *data = elf_getdata_rawchunk(file->elf, cursor_offset(&symbols), size, ELF_T_SYM);
    GElf_Sym symbol;

    for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
        struct cursor name = names;

        cursor_bytes(&name, symbol.st_name);
        offer(visit, &(struct elf_symbol){.name = cursor_string(&name), .entry = symbol});
    }
}

void elf_symbols_visit(const struct elf_file *file, elf_symbol_visitor *visit, void *data)
{
    struct visit context = {visit, data, file->mode_bits};
    bool has_table = false;
    GElf_Shdr header;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        if (gelf_getshdr(section, &header) &&
            (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)) {
            visit_section(&context, file->elf, section, &header);
            has_table = true;
        }
    }
    if (!has_table)
        visit_dynamic_segment(&context, file);
}

static void add_symbol(const struct elf_symbol *symbol, void *table)
{
    const GElf_Sym *entry = &symbol->entry;
    unsigned type = GELF_ST_TYPE(entry->st_info);
    bool is_function = type == STT_FUNC || type == STT_GNU_IFUNC;
    bool is_in_code = entry->st_value < symbol->code_end;

    if (g_str_has_prefix(symbol->name, ".L") || entry->st_shndx == SHN_ABS ||
        !(is_function || type == STT_NOTYPE || type == STT_OBJECT))
        return;

    struct symbol_definition definition = {
        .name = symbol->name,
        .start = entry->st_value,
        .size = entry->st_size,
        .is_data = !is_function && !(type == STT_NOTYPE && is_in_code),
        .is_local = GELF_ST_BIND(entry->st_info) == STB_LOCAL,
        .is_weak = GELF_ST_BIND(entry->st_info) == STB_WEAK,
    };

    /* Where functions may be left out, nothing says how far one without a size reaches. */
    if (!definition.is_data && definition.size == 0) {
        definition.is_label = true;
        definition.size = is_in_code && symbol->is_from_symtab ? symbol->code_end - definition.start : 1;
    }
    symbol_table_add(table, &definition);
}

void add_elf_symbols(struct symbol_table *table, const struct elf_file *file)
{
    elf_symbols_visit(file, add_symbol, table);
}
