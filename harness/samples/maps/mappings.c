#include "harness/samples/maps/mappings.h"

#define LARGEST_PAGE_SIZE 65536
/* Data mappings only help to tell one load address from another, so a process may forget some. */
#define MAX_MAPPINGS_WITH_DATA 8192
/* How many mappings on either side may belong to the same load of a file. */
#define NEIGHBOURS 8

GArray *mappings_create(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct mapping));
}

static size_t first_ending_after(const GArray *mappings, uint64_t address)
{
    size_t low = 0, high = mappings->len;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (mapping_at(mappings, middle)->end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_anonymous(const struct mapping *mapping)
{
    return !mapping->file || mapping->file->kind == MODULE_ANONYMOUS;
}

/* A JIT compiler turns its pages from writable to executable all the time, which changes nothing for us. */
static bool only_protects_anonymous_code(const GArray *mappings, size_t first, const struct mapping *mapping)
{
    uint64_t covered = mapping->start;

    for (size_t i = first; i < mappings->len && covered < mapping->end; i++) {
        if (mapping_at(mappings, i)->start > covered || !is_anonymous(mapping_at(mappings, i)))
            break;
        covered = mapping_at(mappings, i)->end;
    }
    return is_anonymous(mapping) && covered >= mapping->end;
}

bool mappings_add(GArray *mappings, const struct mapping *mapping)
{
    size_t first = first_ending_after(mappings, mapping->start), last = first, count = 0;
    struct mapping replacements[3];
    bool has_changed = mapping->is_executable;

    if (mapping->start == mapping->end || only_protects_anonymous_code(mappings, first, mapping))
        return false;
    for (; last < mappings->len && mapping_at(mappings, last)->start < mapping->end; last++)
        has_changed |= mapping_at(mappings, last)->is_executable;
    if (first < last && mapping_at(mappings, first)->start < mapping->start) {
        replacements[count] = *mapping_at(mappings, first);
        replacements[count++].end = mapping->start;
    }
    if (mapping->is_executable || (!is_anonymous(mapping) && mappings->len < MAX_MAPPINGS_WITH_DATA)) {
        replacements[count++] = *mapping;
        has_changed |= mapping->file->kind == MODULE_ELF;
    }
    if (first < last && mapping_at(mappings, last - 1)->end > mapping->end) {
        replacements[count] = *mapping_at(mappings, last - 1);
        replacements[count++].start = mapping->end;
    }
    if (first < last)
        g_array_remove_range(mappings, first, last - first);
    g_array_insert_vals(mappings, first, replacements, count);
    return has_changed;
}

/* Whether a loader could have made the mapping for the segment, which begins somewhere within a page. */
static bool can_show(const struct mapping *mapping, const struct segment *segment)
{
    uint64_t offset = mapping->first_file_offset;

    if (offset > segment->file_offset)
        return offset - segment->file_offset < segment->file_size;
    return segment->file_offset - offset < MIN(mapping->first_size, LARGEST_PAGE_SIZE);
}

static uint64_t bias_if_showing(const struct mapping *mapping, const struct segment *segment)
{
    return mapping->first_start - mapping->first_file_offset - (segment->address - segment->file_offset);
}

static bool protections_agree(const struct mapping *mapping, const struct segment *segment)
{
    return mapping->is_executable == ((segment->flags & PF_X) != 0);
}

/* 0 if the mapping has no place in a load at this bias, and 2 if it has one and the right protection. */
static unsigned support_for(const struct mapping *mapping, const struct elf_file *elf, uint64_t bias)
{
    unsigned support = 0;

    for (size_t i = 0; i < elf->segment_count; i++)
        if (can_show(mapping, &elf->segments[i]) && bias_if_showing(mapping, &elf->segments[i]) == bias)
            support = MAX(support, 1u + protections_agree(mapping, &elf->segments[i]));
    return support;
}

static unsigned support_around(const GArray *mappings, size_t index, uint64_t bias)
{
    const struct module_file *file = mapping_at(mappings, index)->file;
    unsigned support = 0;

    for (size_t i = index - MIN(index, NEIGHBOURS); i < MIN(index + NEIGHBOURS + 1, mappings->len); i++)
        if (mapping_at(mappings, i)->file == file)
            support += support_for(mapping_at(mappings, i), file->elf, bias);
    return support;
}

/*
 * lld and mold put several segments in one page of the file, so the file offset does not say which of them a
 * mapping shows. Each gives another bias, and the one that explains most of the file's mappings is taken.
 */
bool mappings_find_bias(const GArray *mappings, size_t index, uint64_t *bias, bool *shows_segment_start)
{
    const struct mapping *mapping = mapping_at(mappings, index);
    const struct elf_file *elf = mapping->file->elf;
    unsigned best = 0;

    for (size_t i = 0; i < elf->segment_count; i++) {
        const struct segment *segment = &elf->segments[i];
        uint64_t candidate = bias_if_showing(mapping, segment);

        if (!can_show(mapping, segment))
            continue;

        bool is_linked_address = !elf->is_position_independent && candidate == 0;
        unsigned score = is_linked_address ? UINT_MAX
                                           : 2 * support_around(mappings, index, candidate) +
                                                 protections_agree(mapping, segment);

        if (score > best) {
            best = score;
            *bias = candidate;
            *shows_segment_start = mapping->first_file_offset <= segment->file_offset;
        }
    }
    return best > 0;
}
