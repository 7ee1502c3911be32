#include "harness/record/image.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <libiberty/demangle.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness/system/message.h"

#define DEBUG_FOLDER "/usr/lib/debug"

static Elf *open_elf(const char *path, GError **error)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    Elf *elf = NULL;

    if (descriptor < 0) {
        set_errno_error(error, "cannot open %s", path);
        return NULL;
    }
    elf_version(EV_CURRENT);
    if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode))
        elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    if (!elf || elf_kind(elf) != ELF_K_ELF || elf_cntl(elf, ELF_C_FDREAD) != 0) {
        set_error(error, "%s is not an ELF file", path);
        elf_end(g_steal_pointer(&elf));
    }
    close(descriptor);
    return elf;
}

static bool read_segments(struct image *image, GError **error)
{
    size_t count, file_size;
    const char *bytes = elf_rawfile(image->elf, &file_size);

    if (!gelf_getehdr(image->elf, &image->header) || elf_getphdrnum(image->elf, &count) != 0)
        return fail(error, "%s is damaged: %s", image->path, elf_errmsg(-1));
    for (size_t i = 0; i < count; i++) {
        GElf_Phdr segment;

        if (!gelf_getphdr(image->elf, i, &segment))
            return fail(error, "%s is damaged: %s", image->path, elf_errmsg(-1));
        if (segment.p_type != PT_LOAD && segment.p_type != PT_INTERP)
            continue;
        if (segment.p_filesz > 0 &&
            (segment.p_offset > file_size || segment.p_filesz > file_size - segment.p_offset))
            return fail(error, "%s is cut short: a segment lies past its end", image->path);
        if (segment.p_type == PT_LOAD)
            g_array_append_val(image->loads, segment);
        else if (!image->interpreter && segment.p_filesz > 0)
            image->interpreter = g_strndup(bytes + segment.p_offset, segment.p_filesz);
    }
    return true;
}

static char *read_build_id(Elf *elf)
{
    const void *bytes;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);

    if (size <= 1)
        return NULL;

    GString *hex = g_string_new(NULL);

    for (ssize_t i = 0; i < size; i++)
        g_string_append_printf(hex, "%02x", ((const uint8_t *)bytes)[i]);
    return g_string_free(hex, FALSE);
}

/* Takes the path. */
static void try_debug_file(struct image *image, char *path)
{
    Elf *elf = image->debug_elf || strcmp(path, image->path) == 0 ? NULL : open_elf(path, NULL);
    g_autofree char *build_id = elf ? read_build_id(elf) : NULL;

    if (elf && g_strcmp0(build_id, image->build_id) == 0) {
        image->debug_elf = elf;
        image->debug_path = path;
    } else {
        elf_end(elf);
        g_free(path);
    }
}

static void find_debug_file(struct image *image, const char *sysroot)
{
    g_autofree char *folder = g_path_get_dirname(image->path);
    const char *roots[] = {sysroot ? sysroot : "", ""};
    GElf_Word checksum;
    const char *link = dwelf_elf_gnu_debuglink(image->elf, &checksum);

    for (size_t i = 0; image->build_id && i < G_N_ELEMENTS(roots); i++)
        try_debug_file(image, g_strdup_printf("%s" DEBUG_FOLDER "/.build-id/%.2s/%s.debug", roots[i],
                                              image->build_id, image->build_id + 2));
    if (!link || strchr(link, '/'))
        return;
    try_debug_file(image, g_build_filename(folder, link, NULL));
    try_debug_file(image, g_build_filename(folder, ".debug", link, NULL));
    try_debug_file(image, g_build_filename(DEBUG_FOLDER, folder, link, NULL));
}

struct image *image_open(const char *path, const char *sysroot, GError **error)
{
    struct image *image = g_new0(struct image, 1);

    image->path = g_strdup(path);
    image->loads = g_array_new(FALSE, FALSE, sizeof(GElf_Phdr));
    image->elf = open_elf(path, error);
    if (!image->elf || !read_segments(image, error)) {
        image_close(image);
        return NULL;
    }
    image->build_id = read_build_id(image->elf);
    find_debug_file(image, sysroot);
    return image;
}

void image_close(struct image *image)
{
    if (!image)
        return;
    if (image->functions)
        g_array_unref(image->functions);
    g_array_unref(image->loads);
    elf_end(image->debug_elf);
    elf_end(image->elf);
    g_free(image->debug_path);
    g_free(image->build_id);
    g_free(image->interpreter);
    g_free(image->path);
    g_free(image);
}

bool image_has_code_at(const struct image *image, uint64_t address)
{
    for (guint i = 0; i < image->loads->len; i++) {
        const GElf_Phdr *load = &g_array_index(image->loads, GElf_Phdr, i);

        if (load->p_flags & PF_X && address - load->p_vaddr < load->p_memsz)
            return true;
    }
    return false;
}

static void read_symbol_table(struct image *image, Elf *elf, Elf_Scn *section, size_t names)
{
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Sym symbol;

    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        unsigned type = GELF_ST_TYPE(symbol.st_info);
        struct image_function function = {
            .name = elf_strptr(elf, names, symbol.st_name),
            .start = symbol.st_value,
            .size = symbol.st_size,
            .is_resolver = type == STT_GNU_IFUNC,
        };

        /* Assembly often leaves its labels without a type. Names with a dollar only mark code and data. */
        if ((type == STT_FUNC || type == STT_NOTYPE || function.is_resolver) &&
            symbol.st_shndx != SHN_UNDEF && function.name && function.name[0] && function.name[0] != '$' &&
            image_has_code_at(image, function.start))
            g_array_append_val(image->functions, function);
    }
}

static GArray *functions_of(struct image *image)
{
    Elf *files[] = {image->elf, image->debug_elf};

    if (image->functions)
        return image->functions;
    image->functions = g_array_new(FALSE, FALSE, sizeof(struct image_function));
    for (size_t i = 0; i < G_N_ELEMENTS(files) && files[i]; i++) {
        for (Elf_Scn *section = NULL; (section = elf_nextscn(files[i], section));) {
            GElf_Shdr header;

            if (gelf_getshdr(section, &header) &&
                (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM))
                read_symbol_table(image, files[i], section, header.sh_link);
        }
    }
    return image->functions;
}

static bool demangles_to(const char *symbol, int options, const char *name)
{
    char *demangled = cplus_demangle(symbol, options | DMGL_AUTO);
    bool matches = demangled && strcmp(demangled, name) == 0;

    free(demangled);
    return matches;
}

static bool has_name(const char *symbol, const char *name)
{
    size_t length = strlen(name);

    if (strncmp(symbol, name, length) == 0 && (symbol[length] == '\0' || symbol[length] == '@'))
        return true;
    /* A suffix such as ".cold" marks a part of a function, which no call enters. */
    return g_str_has_prefix(symbol, "_Z") && !strstr(symbol, ".cold") &&
           demangles_to(symbol, strchr(name, '(') ? DMGL_PARAMS | DMGL_ANSI : 0, name);
}

void image_find_functions(struct image *image, const char *name, GArray *found)
{
    GArray *functions = functions_of(image);

    for (guint i = 0; i < functions->len; i++)
        if (has_name(g_array_index(functions, struct image_function, i).name, name))
            g_array_append_val(found, g_array_index(functions, struct image_function, i));
}

const struct image_function *image_function_at(struct image *image, uint64_t address)
{
    GArray *functions = functions_of(image);
    const struct image_function *best = NULL;

    for (guint i = 0; i < functions->len; i++) {
        const struct image_function *function = &g_array_index(functions, struct image_function, i);

        if (address - function->start < function->size && (!best || function->start > best->start))
            best = function;
    }
    return best;
}

char *image_toolchain(const struct image *image)
{
    GString *text = g_string_new(NULL);
    size_t names = 0;

    elf_getshdrstrndx(image->elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
        GElf_Shdr header;
        bool is_comment = gelf_getshdr(section, &header) &&
                          g_strcmp0(elf_strptr(image->elf, names, header.sh_name), ".comment") == 0;
        Elf_Data *data = is_comment ? elf_getdata(section, NULL) : NULL;

        for (size_t at = 0; data && data->d_buf && at < data->d_size;) {
            const char *line = (const char *)data->d_buf + at;
            size_t length = strnlen(line, data->d_size - at);

            if (length > 0 && text->len > 0)
                g_string_append(text, "; ");
            g_string_append_len(text, line, length);
            at += length + 1;
        }
    }
    return g_string_free(text, FALSE);
}
