/* dump_samples PERF.DATA [SYMFS]: prints all that the reader gives for each sample, as a line of JSON. */
#include "harness/samples/maps/recording.h"
#include "harness/system/message.h"
#include "harness/system/text.h"

static json_t *number(uint64_t value)
{
    return json_integer((json_int_t)value);
}

static json_t *describe_values(const struct sample *sample)
{
    const struct snapshot *snapshot = &sample->snapshot;
    json_t *values = json_object();

    for (size_t i = 0; sample->arch && i < sample->arch->register_count; i++) {
        const struct arch_register *entry = &sample->arch->registers[i];

        if (registers_has(&snapshot->registers, entry->number))
            json_object_set_new(values, entry->name, number(snapshot->registers.value[entry->number]));
    }
    for (size_t i = 0; i < snapshot->extra_count; i++)
        json_object_set_new(values, snapshot->extras[i].name, number(snapshot->extras[i].value));
    return values;
}

static json_t *describe_modules(const struct address_space *space)
{
    json_t *modules = json_array();

    for (size_t i = 0; i < space->modules->len; i++) {
        const struct module *module = space->modules->pdata[i];
        const struct module_layout *layout = &module->layout;

        json_array_append_new(
            modules, json_pack("{ss ss ss so so so s[oo]}", "name", layout->name, "path", layout->path,
                               "debug_path", layout->debug_path, "start", number(layout->start), "end",
                               number(layout->end), "bias", number(layout->bias), "eh_frame",
                               number(layout->eh_frame.address), number(layout->eh_frame.size)));
    }
    return modules;
}

static void print_sample(const struct sample *sample)
{
    const struct memory_range *stack = &sample->snapshot.ranges[0];
    g_autofree char *digest = g_compute_checksum_for_data(G_CHECKSUM_MD5, stack->bytes, stack->size);
    g_autoptr(json_t) line =
        json_pack("{so so so ss ss? so ss so so so}", "tid", number(sample->tid), "time",
                  number(sample->time), "period", number(sample->period), "event", sample->event, "arch",
                  sample->arch ? sample->arch->name : NULL, "registers", describe_values(sample), "stack",
                  digest, "space", number(sample->space->id), "generation", number(sample->space->generation),
                  "modules", describe_modules(sample->space));

    json_dumpf(line, stdout, JSON_COMPACT);
    putchar('\n');
}

int main(int argc, char **argv)
{
    struct recording_options options = {.symfs = argc > 2 ? argv[2] : NULL};
    g_autoptr(GError) error = NULL;
    struct recording *recording = recording_open(argv[1], &options, &error);
    struct sample *sample;

    while (recording && recording_next(recording, &sample, &error) && sample)
        print_sample(sample);
    recording_close(recording);
    if (error)
        message("%s", error->message);
    return error ? 2 : 0;
}
