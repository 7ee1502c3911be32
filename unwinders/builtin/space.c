#include "unwinders/builtin/space.h"

#include <elf.h>
#include <errno.h>
#include <stdlib.h>

#define DEFAULT_CACHE_LIMIT (8u << 20)
/* The smallest address space that Linux gives a 64-bit process has 36 bits. */
#define LEAST_ADDRESS_MASK ((UINT64_C(1) << 36) - 1)

static unsigned register_with_role(const struct arch *arch, enum register_role role)
{
    const struct arch_register *found = arch_register_by_role(arch, role);

    return found ? found->number : NO_REGISTER;
}

struct unwindiff_space *unwindiff_create(const struct unwindiff_options *options)
{
    if (!options || options->size < offsetof(struct unwindiff_options, tables)) {
        errno = EINVAL;
        return NULL;
    }

    const struct arch *arch =
        options->elf_machine ? arch_by_elf(options->elf_machine, options->word_size) : arch_of_host();

    if (!arch) {
        errno = ENOTSUP;
        return NULL;
    }

    struct unwindiff_space *space = calloc(1, sizeof *space);

    if (!space)
        return NULL;
    plan_cache_init(&space->cache);
    space->arch = arch;
    space->frames = arch_frames(arch);
    space->roles = (struct register_roles){
        .pc = arch_pc(arch),
        .sp = arch_sp(arch),
        .frame_pointer = register_with_role(arch, ROLE_FRAME_POINTER),
        .link = register_with_role(arch, ROLE_LINK),
        .all = arch_all_registers(arch),
        .callee_saved = arch_callee_saved(arch),
    };
    space->sources = options->strict ? 0 : FROM_ALL_SOURCES;
    space->tables = UNWINDIFF_TABLES_DWARF | (arch->has_ehabi ? UNWINDIFF_TABLES_EHABI : 0) |
                    (arch->sframe.number ? UNWINDIFF_TABLES_SFRAME : 0);
    if (options->size >= sizeof *options && options->tables)
        space->tables &= options->tables;
    space->cache_limit = options->cache_limit ? options->cache_limit : DEFAULT_CACHE_LIMIT;
    space->address_mask = LEAST_ADDRESS_MASK;
    return space;
}

static void release_file(struct unwindiff_space *space, struct object_file *file)
{
    if (!file || --file->users)
        return;

    struct object_file **link = &space->files;

    while (*link != file)
        link = &(*link)->next;
    *link = file->next;
    object_file_destroy(file);
}

void unwindiff_destroy(struct unwindiff_space *space)
{
    if (!space)
        return;
    for (size_t i = 0; i < space->mapping_count; i++)
        release_file(space, space->mappings[i].file);
    plan_cache_deinit(&space->cache);
    free(space->mappings);
    free(space);
}

static struct object_file *acquire_file(struct unwindiff_space *space,
                                        const struct unwindiff_mapping *mapping)
{
    struct object_file *file = space->files;

    while (file && !object_file_matches(file, mapping))
        file = file->next;
    if (!file) {
        file = object_file_create(mapping);
        if (!file)
            return NULL;
        file->next = space->files;
        space->files = file;
    }
    file->users++;
    return file;
}

static size_t first_ending_after(const struct unwindiff_space *space, uint64_t address)
{
    size_t low = 0, high = space->mapping_count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (space->mappings[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Makes room for two more: a new mapping, and the second half of one that it splits. */
static bool reserve_mappings(struct unwindiff_space *space)
{
    if (space->mapping_count + 2 <= space->mapping_capacity)
        return true;

    size_t capacity = 2 * space->mapping_capacity + 16;
    struct mapping *mappings = reallocarray(space->mappings, capacity, sizeof *mappings);

    if (!mappings)
        return false;
    space->mappings = mappings;
    space->mapping_capacity = capacity;
    return true;
}

static void insert_mapping(struct unwindiff_space *space, size_t index, struct mapping mapping)
{
    struct mapping *place = &space->mappings[index];

    memmove(place + 1, place, (space->mapping_count++ - index) * sizeof *place);
    *place = mapping;
}

/* Afterwards no mapping straddles the address. */
static void split_at(struct unwindiff_space *space, uint64_t address)
{
    size_t index = first_ending_after(space, address);

    if (index == space->mapping_count || space->mappings[index].start >= address)
        return;

    struct mapping upper = space->mappings[index];

    space->mappings[index].end = address;
    upper.file_offset += address - upper.start;
    upper.start = address;
    if (upper.file)
        upper.file->users++;
    insert_mapping(space, index + 1, upper);
}

/* Leaves room for one more mapping. */
int unwindiff_unmap(struct unwindiff_space *space, uint64_t start, uint64_t end)
{
    if (!space || start >= end)
        return -EINVAL;
    if (!reserve_mappings(space))
        return -ENOMEM;
    split_at(space, start);
    split_at(space, end);

    size_t first = first_ending_after(space, start), last = first_ending_after(space, end);

    if (first == last)
        return 0;
    for (size_t i = first; i < last; i++)
        release_file(space, space->mappings[i].file);
    memmove(&space->mappings[first], &space->mappings[last],
            (space->mapping_count - last) * sizeof *space->mappings);
    space->mapping_count -= last - first;
    /* An address outside every mapping is never cached, so only a removal can make a plan stale. */
    plan_cache_clear(&space->cache);
    space->fde.section = NULL;
    return 0;
}

int unwindiff_map(struct unwindiff_space *space, const struct unwindiff_mapping *mapping)
{
    if (!mapping || mapping->size < sizeof *mapping || (unsigned)mapping->kind > UNWINDIFF_MAPPING_MISSING)
        return -EINVAL;

    bool has_file = mapping->kind == UNWINDIFF_MAPPING_ELF || mapping->kind == UNWINDIFF_MAPPING_RAW;
    int error = has_file && !mapping->path ? -EINVAL : unwindiff_unmap(space, mapping->start, mapping->end);

    if (error)
        return error;

    struct mapping added = {
        .kind = mapping->kind,
        .start = mapping->start,
        .end = mapping->end,
        .file_offset = mapping->file_offset,
        .file = has_file ? acquire_file(space, mapping) : NULL,
        .has_bias = mapping->has_bias,
        .bias = mapping->bias,
    };

    if (has_file && !added.file)
        return -ENOMEM;
    insert_mapping(space, first_ending_after(space, added.start), added);
    /* x86-64's vsyscall page is in the kernel's half, which says nothing about user addresses. */
    while (added.end - 1 > space->address_mask && added.end - 1 <= INT64_MAX)
        space->address_mask = 2 * space->address_mask + 1;
    return 0;
}

/* lld lets segments share a page of the file, so the segment is the executable one that overlaps most. */
static void infer_bias(struct mapping *mapping)
{
    const struct elf_image *image = &mapping->file->image;
    uint64_t mapped_end = mapping->file_offset + (mapping->end - mapping->start);
    uint64_t best_overlap = 0;

    mapping->has_bias = true;
    mapping->bias = mapping->start - mapping->file_offset;
    for (uint64_t i = 0; i < image->segments.count; i++) {
        struct elf_segment segment = elf_segment_at(image, i);
        uint64_t low = segment.offset > mapping->file_offset ? segment.offset : mapping->file_offset;
        uint64_t high =
            segment.offset + segment.size < mapped_end ? segment.offset + segment.size : mapped_end;

        if (segment.type == PT_LOAD && (segment.flags & PF_X) && high > low && high - low > best_overlap) {
            best_overlap = high - low;
            mapping->bias = mapping->start - mapping->file_offset + segment.offset - segment.address;
        }
    }
}

const struct mapping *space_mapping_at(struct unwindiff_space *space, uint64_t address)
{
    size_t index = first_ending_after(space, address);

    if (index == space->mapping_count || space->mappings[index].start > address)
        return NULL;

    struct mapping *mapping = &space->mappings[index];

    if (mapping->file && object_file_open(mapping->file, space->arch) && !mapping->has_bias)
        infer_bias(mapping);
    return mapping;
}
