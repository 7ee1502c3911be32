/* bare_steps COUNT PROGRAM [ARG...]: the least that a client of QEMU's stub does, a step and a register read.
 */
#include <stdio.h>

#include "harness/record/engines/qemu.h"

static bool step(struct engine *engine, unsigned long count, GError **error)
{
    struct stub *stub = &((struct qemu *)engine)->stub;

    if (!engine->live->run(engine, &engine->entry, 1, error))
        return false;
    while (count-- > 0)
        if (stub_exchange(stub, "s", engine_deadline(engine), error) != STUB_REPLIED ||
            !stub_ask(stub, error, "g"))
            return false;
    return true;
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    struct program program = {0};
    struct engine *engine = NULL;

    if (argc > 2 && program_init(&program, argv + 2, NULL, false, &error))
        engine =
            qemu_engine_start(&(struct engine_options){.program = &program, .timeout_seconds = 60}, &error);

    bool stepped = engine && step(engine, strtoul(argv[1], NULL, 10), &error);

    if (!stepped)
        fprintf(stderr, "bare_steps: %s\n", error ? error->message : "nothing to step");
    engine_destroy(engine);
    program_deinit(&program);
    return !stepped;
}
