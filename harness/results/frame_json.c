#include "harness/results/frame_json.h"

#include "harness/samples/maps/frame_place.h"
#include "harness/system/text.h"

static json_t *registers_json(const struct arch *arch, const struct registers *registers)
{
    json_t *object = json_object();

    for (size_t i = 0; arch && i < arch->register_count; i++) {
        const struct arch_register *entry = &arch->registers[i];

        if (registers_has(registers, entry->number))
            json_object_set_new(object, entry->name, json_address(registers->value[entry->number]));
    }
    return object;
}

json_t *frame_json(const struct sample *sample, const struct frame *frame, bool with_registers)
{
    struct frame_place place = frame_place(sample->space, frame->pc, frame->kind);
    const struct module_layout *layout = place.module ? &place.module->layout : NULL;
    json_t *object = json_object();

    json_object_set_new(object, "pc", json_address(frame->pc));
    if (frame->has_sp)
        json_object_set_new(object, "sp", json_address(frame->sp));
    json_object_set_new(object, "kind", json_string(frame_kind_name(frame->kind)));
    json_object_set_new(object, "method", json_string(frame_method_name(frame->method)));
    json_object_set_new(object, "module", json_text(layout ? layout->name : NULL));
    json_object_set_new(object, "offset", layout ? json_address(frame->pc - layout->bias) : json_null());
    json_object_set_new(object, "symbol", json_text(place.symbol.name));
    if (with_registers)
        json_object_set_new(object, "registers", registers_json(sample->arch, &frame->registers));
    return object;
}

json_t *frames_json(const struct sample *sample, const struct stack *stack, bool with_registers)
{
    json_t *frames = json_array();

    for (size_t i = 0; i < stack->count; i++)
        json_array_append_new(frames, frame_json(sample, &stack->frames[i], with_registers));
    return frames;
}
