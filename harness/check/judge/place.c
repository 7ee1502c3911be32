#include "harness/check/judge/place.h"

#include <inttypes.h>

#include "harness/samples/maps/frame_place.h"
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

struct frame blamed_frame(const struct walk_setting *setting, const struct verdict *verdict)
{
    const struct sample *sample = setting->sample;

    if (verdict->blamed_frame < setting->reference->count)
        return setting->reference->frames[verdict->blamed_frame];
    return (struct frame){.pc = sample->snapshot.registers.value[arch_pc(sample->arch)]};
}

struct place blamed_place(const struct walk_setting *setting, const struct verdict *verdict)
{
    const struct sample *sample = setting->sample;
    struct frame frame = blamed_frame(setting, verdict);
    uint64_t address = frame_lookup_address(&frame);

    return place_of(sample->space, &frame,
                    rows_find(setting->rows, TABLES_DWARF, sample->arch,
                              address_space_find(sample->space, address), address));
}
