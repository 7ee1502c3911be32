#include "harness/record/engines/image.h"

#include "harness/samples/maps/demangle.h"
#include "harness/samples/maps/elf_symbols.h"
#include "harness/samples/maps/search.h"

struct function_place {
    const struct image_function *function;
    uint64_t reach; /* the highest end of this function and of those that start before it */
};

static void read_headers(struct image *image)
{
    struct elf_file *file = image->file;
    GElf_Phdr header;
    GElf_Ehdr file_header;

    if (gelf_getehdr(file->elf, &file_header) &&
        (file_header.e_type == ET_EXEC || file_header.e_type == ET_DYN))
        image->entry = file->entry;
    for (int i = 0; !image->interpreter && gelf_getphdr(file->elf, i, &header); i++) {
        const char *name = g_bytes_get_region(file->image, 1, header.p_offset, header.p_filesz);

        if (header.p_type == PT_INTERP && name && header.p_filesz > 0)
            image->interpreter = g_strndup(name, header.p_filesz);
    }
}

struct image *image_open(const char *path, const char *sysroot, GError **error)
{
    g_autoptr(elf_file_t) file = elf_file_open(path, error);

    if (!file || !elf_file_check_loadable(file, error))
        return NULL;

    struct image *image = g_new0(struct image, 1);

    image->file = g_steal_pointer(&file);
    image->path = image->file->path;
    image->debug = search_debug_file(&(struct search){.symfs = sysroot}, path, image->file);
    image->is_go = elf_file_section(image->file, ".note.go.buildid", &(GElf_Shdr){0});
    read_headers(image);
    return image;
}

void image_close(struct image *image)
{
    if (!image)
        return;
    if (image->functions)
        g_array_unref(image->functions);
    g_free(image->by_address);
    elf_file_close(image->mini_debug);
    elf_file_close(image->debug);
    elf_file_close(image->file);
    g_free(image->interpreter);
    g_free(image);
}

bool image_has_code_at(const struct image *image, uint64_t address)
{
    for (size_t i = 0; i < image->file->segment_count; i++) {
        const struct segment *segment = &image->file->segments[i];

        if (segment->flags & PF_X && address - segment->address < segment->size)
            return true;
    }
    return false;
}

static void add_function(const struct elf_symbol *symbol, void *data)
{
    struct image *image = data;
    unsigned type = GELF_ST_TYPE(symbol->entry.st_info);
    struct image_function function = {symbol->name, symbol->entry.st_value, symbol->entry.st_size,
                                      type == STT_GNU_IFUNC, symbol->entry.st_other};

    /* Assembly often leaves its labels without a type. */
    if ((type == STT_FUNC || type == STT_NOTYPE || function.is_resolver) &&
        image_has_code_at(image, function.start))
        g_array_append_val(image->functions, function);
}

static void read_symbols(struct image *image, const struct elf_file *file)
{
    if (file)
        elf_symbols_visit(file, add_function, image);
}

static GArray *functions_of(struct image *image)
{
    if (!image->functions) {
        image->functions = g_array_new(FALSE, FALSE, sizeof(struct image_function));
        image->mini_debug = elf_file_open_mini_debug(image->file);
        read_symbols(image, image->file);
        read_symbols(image, image->debug);
        read_symbols(image, image->mini_debug);
    }
    return image->functions;
}

static bool has_name(const char *symbol, const char *name)
{
    size_t length = strlen(name);

    if (strncmp(symbol, name, length) == 0 && (symbol[length] == '\0' || symbol[length] == '@'))
        return true;

    /* No call enters the cold part of a function. */
    g_autofree char *demangled = strstr(symbol, ".cold") ? NULL : demangle(symbol);

    return g_strcmp0(demangled, name) == 0;
}

void image_find_functions(struct image *image, const char *name, GArray *found)
{
    GArray *functions = functions_of(image);

    for (guint i = 0; i < functions->len; i++)
        if (has_name(g_array_index(functions, struct image_function, i).name, name))
            g_array_append_val(found, g_array_index(functions, struct image_function, i));
}

bool image_has_function(struct image *image, const char *name)
{
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(struct image_function));

    image_find_functions(image, name, found);
    return found->len > 0;
}

/* Of functions with one start, the first that was read comes last. */
static int compare_places(const void *left, const void *right)
{
    const struct image_function *one = ((const struct function_place *)left)->function;
    const struct image_function *other = ((const struct function_place *)right)->function;

    if (one->start != other->start)
        return one->start < other->start ? -1 : 1;
    return one < other ? 1 : -1;
}

static const struct function_place *places_of(struct image *image)
{
    GArray *functions = functions_of(image);
    uint64_t reach = 0;

    if (image->by_address || functions->len == 0)
        return image->by_address;
    image->by_address = g_new(struct function_place, functions->len);
    for (guint i = 0; i < functions->len; i++)
        image->by_address[i].function = &g_array_index(functions, struct image_function, i);
    qsort(image->by_address, functions->len, sizeof *image->by_address, compare_places);
    for (struct function_place *place = image->by_address; place < image->by_address + functions->len;
         place++)
        place->reach = reach = MAX(reach, place->function->start + place->function->size);
    return image->by_address;
}

const struct image_function *image_function_at(struct image *image, uint64_t address)
{
    const struct function_place *places = places_of(image);
    size_t low = 0, high = image->functions->len;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (places[middle].function->start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    while (low-- > 0 && address < places[low].reach)
        if (address - places[low].function->start < places[low].function->size)
            return places[low].function;
    return NULL;
}

char *image_toolchain(const struct image *image)
{
    GString *text = g_string_new(NULL);
    GElf_Shdr header;
    Elf_Data *data = elf_getdata(elf_file_section(image->file, ".comment", &header), NULL);

    for (size_t at = 0; data && data->d_buf && at < data->d_size;) {
        const char *line = (const char *)data->d_buf + at;
        size_t length = strnlen(line, data->d_size - at);

        if (length > 0 && text->len > 0)
            g_string_append(text, "; ");
        g_string_append_len(text, line, length);
        at += length + 1;
    }
    return g_string_free(text, FALSE);
}
