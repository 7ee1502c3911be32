#include "harness/samples/maps/frame_place.h"

struct frame_place frame_place(const struct address_space *space, uint64_t pc, enum frame_kind kind)
{
    uint64_t address = pc - (kind == FRAME_RETURN);
    struct frame_place place = {.module = address_space_find(space, address)};

    if (place.module && !module_symbol_at(place.module, address, &place.symbol))
        place.symbol = (struct symbol){0};
    return place;
}
