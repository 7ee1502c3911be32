#include "harness/check/judge/place.h"

#include <inttypes.h>

#include "harness/check/judge/walk.h"
#include "harness/results/frame_json.h"
#include "harness/tables/fde.h"

struct place place_of(const struct address_space *space, const struct frame *frame, bool has_row)
{
    struct frame_place named = frame_place(space, frame->pc, frame->kind);
    struct place place = {.module = named.module, .module_name = "[none]", .offset = frame->pc};
    struct fde fde;

    if (!named.module)
        return place;
    place.module_name = module_short_name(named.module);
    place.offset -= named.module->layout.bias;
    place.symbol = named.symbol.name;
    if (place.symbol) {
        place.start = named.symbol.start - named.module->layout.bias;
        place.size = named.symbol.size;
    } else if (has_row && fde_find(named.module, frame_lookup_address(frame), &fde)) {
        place.start = fde.start - named.module->layout.bias;
        place.size = fde.size;
    }
    return place;
}

char *place_function(const struct place *place)
{
    if (place->symbol)
        return g_strdup(place->symbol);
    return place->size ? g_strdup_printf("0x%" PRIx64, place->start) : g_strdup("?");
}
