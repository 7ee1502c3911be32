#include "harness/judge/place.h"

#include <dwarf.h>

#include "harness/callgraph/frame.h"
#include "harness/judge/walk.h"
#include "unwinders/cursor.h"

/* The one form of .eh_frame_hdr that linkers write (LSB 5.0, section 10.6.2). */
struct search_header {
    uint8_t version, pointer_encoding, count_encoding, table_encoding;
    int32_t eh_frame;
    uint32_t count;
};

struct search_entry {
    int32_t start, fde;
};

/* libdw gives the bounds of a row but not of its FDE, so they come from the search table. */
static void find_fde(const struct module *module, uint64_t address, struct place *place)
{
    uint64_t base = module->layout.eh_frame_hdr.address;
    struct search_header header;
    struct search_entry entry, found = {0};
    uint32_t size;

    if (!module->layout.eh_frame_hdr.size || !module_read(module, base, &header, sizeof header) ||
        header.count_encoding != DW_EH_PE_udata4 ||
        header.table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return;
    for (uint64_t low = 0, high = header.count; low < high;) {
        uint64_t middle = (low + high) / 2;

        if (!module_read(module, base + sizeof header + middle * sizeof entry, &entry, sizeof entry))
            return;
        if (base + entry.start <= address) {
            found = entry;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    /* The range follows the length, the CIE pointer and the start, where all are four bytes wide. */
    if (found.fde && module_read(module, base + found.fde + 12, &size, sizeof size)) {
        place->start = base + found.start - module->layout.bias;
        place->size = MAX(size, address - (base + found.start) + 1);
    }
}

struct place place_of(const struct address_space *space, const struct frame *frame, bool has_row)
{
    struct frame_place named = frame_place(space, frame->pc, frame->kind);
    struct place place = {.module = named.module, .module_name = "[none]", .offset = frame->pc};

    if (!named.module)
        return place;
    place.module_name = module_short_name(named.module);
    place.offset -= named.module->layout.bias;
    place.symbol = named.symbol.name;
    if (place.symbol) {
        place.start = named.symbol.start - named.module->layout.bias;
        place.size = named.symbol.size;
    } else if (has_row) {
        find_fde(named.module, frame_lookup_address(frame), &place);
    }
    return place;
}

char *place_function(const struct place *place)
{
    if (place->symbol)
        return g_strdup(place->symbol);
    return place->size ? g_strdup_printf("0x%" PRIx64, place->start) : g_strdup("?");
}
