#include "harness/record/in_process.h"

#include <dlfcn.h>

#include "harness/record/in_process_choice.h"
#include "harness/system/message.h"
#include "unwinders/in-process/exchange.h"

/* None of these interfaces says why it stopped, so no answer claims to have reached the root. */
#define STOP_END "end"

#define EXCHANGE(in_process, member) ((in_process)->exchange + offsetof(struct agent_exchange, member))

struct in_process {
    GArray *choices;
    char *agent_path;
    struct tracee *tracee;
    uint64_t exchange, ask_function, stack_top; /* addresses in the program */
    struct register_list context_layout;
    struct agent_exchange copy;
};

struct in_process *in_process_create(char *const *specs, const struct program *program, GError **error)
{
    g_autoptr(GArray) choices = in_process_choose(specs, program, error);
    g_autofree char *agent_path = in_process_supplied_path(program->arch, "agent");

    if (!choices)
        return NULL;
    if (!g_file_test(agent_path, G_FILE_TEST_EXISTS)) {
        set_error(error, "--in-process needs %s; install gcc-%s and run make again", agent_path,
                  arch_toolchain(program->arch)->triplet);
        return NULL;
    }

    struct in_process *in_process = g_new0(struct in_process, 1);

    in_process->choices = g_steal_pointer(&choices);
    in_process->agent_path = g_steal_pointer(&agent_path);
    in_process->context_layout =
        arch_register_list(program->arch, arch_execution(program->arch)->signal_context);
    return in_process;
}

void in_process_destroy(struct in_process *in_process)
{
    if (!in_process)
        return;
    g_array_unref(in_process->choices);
    g_free(in_process->agent_path);
    g_free(in_process);
}

/* Calls a function at the entry point, with a text that is put on the stack as its first argument. */
static bool call(struct tracee *tracee, const char *name, const char *text, uint64_t second, uint64_t *result,
                 GError **error)
{
    struct engine *engine = tracee->engine;
    const char *program = engine->options.program->argv[0];
    uint64_t function = modules_address_of(tracee->modules, name);
    uint64_t address = engine_sp(engine) - engine->arch->red_zone - strlen(text) - 1;

    if (!function)
        return fail(error, "--in-process needs %s(), which the libraries of %s lack", name, program);
    engine_write(engine, address, text, strlen(text) + 1);
    if (!engine_call(engine, function, (uint64_t[]){address, second}, address, result, error)) {
        g_prefix_error(error, "cannot load %s into %s: ", text, program);
        return false;
    }
    if (tracee_is_alive(tracee))
        return modules_scan(tracee->modules, error);

    g_autofree char *end = tracee_describe_end(tracee);

    return fail(error, "%s %s while %s was being loaded into it", program, end, text);
}

static bool load_agent(struct in_process *in_process, GError **error)
{
    struct tracee *tracee = in_process->tracee;
    char problem[AGENT_TEXT_SIZE] = "";
    uint64_t result;

    if (!call(tracee, "dlopen", in_process->agent_path, RTLD_NOW, &result, error))
        return false;
    if (!result) {
        if (call(tracee, "dlerror", "", 0, &result, NULL))
            engine_read(tracee->engine, result, problem, sizeof problem - 1);
        return fail(error, "--in-process needs a program that uses glibc 2.34 or later: %s", problem);
    }
    if (!call(tracee, "unwindiff_agent_start", in_process->agent_path, 0, &in_process->exchange, error))
        return false;
    in_process->ask_function = modules_address_of(tracee->modules, "unwindiff_agent_ask");
    return engine_read_word(tracee->engine, EXCHANGE(in_process, stack_top), &in_process->stack_top) ||
           fail(error, "%s could not start inside the program", in_process->agent_path);
}

static bool load_unwinder(struct in_process *in_process, unsigned index, struct capture_writer *writer,
                          GError **error)
{
    struct in_process_choice *choice = &g_array_index(in_process->choices, struct in_process_choice, index);
    struct agent_loading loading = {0};
    uint64_t ignored;

    if (choice->path) {
        if (!call(in_process->tracee, "unwindiff_agent_load", choice->path, index, &ignored, error))
            return false;
        engine_read(in_process->tracee->engine, EXCHANGE(in_process, loading), &loading, sizeof loading);
        choice->function = loading.function;
        if (!choice->function)
            return fail(error, "cannot load the in-process unwinder %s: %s", choice->name, loading.problem);
    }

    struct stored_unwinder unwinder = {
        .name = choice->name,
        .version = loading.version[0] ? loading.version : "unknown",
        .api = loading.api[0] ? loading.api : "unwindiff_backtrace",
    };

    return capture_writer_add_unwinder(writer, &unwinder, error);
}

bool in_process_load(struct in_process *in_process, struct tracee *tracee, struct capture_writer *writer,
                     GError **error)
{
    in_process->tracee = tracee;
    if (engine_pc(tracee->engine) != tracee->engine->entry)
        return fail(error,
                    "--in-process loads its unwinders at the entry point, and --from is reached earlier");
    if (!load_agent(in_process, error))
        return false;
    for (guint i = 0; i < in_process->choices->len; i++)
        if (!load_unwinder(in_process, i, writer, error))
            return false;
    return true;
}

static void put_question(const struct in_process *in_process)
{
    const struct tracee *tracee = in_process->tracee;
    const struct engine *engine = tracee->engine;
    struct agent_question question = {
        /* On a small stack, the signal frame and the unwinder would overwrite whatever lies below it. */
        .needs_own_stack = !shadow_is_on_first_stack(tracee->shadow),
        /* Or every unwinder would be blamed, at every sample, for the frame that we have added. */
        .needs_own_trampoline =
            engine->is_emulated && engine->vdso && engine->execution->has_unsound_emulated_vdso,
    };

    for (size_t i = 0; i < in_process->context_layout.count; i++) {
        if (in_process->context_layout.numbers[i] != NO_REGISTER) {
            question.context_known |= UINT64_C(1) << i;
            question.context[i] = tracee->engine->registers.value[in_process->context_layout.numbers[i]];
        }
    }
    engine_write(tracee->engine, EXCHANGE(in_process, question), &question, sizeof question);
}

/* The frames up to the agent's handler, or those in the unwinder's own file, and then the trampoline. */
static size_t count_own_frames(const struct in_process *in_process, const struct in_process_choice *choice)
{
    const struct modules *modules = in_process->tracee->modules;
    const struct agent_exchange *copy = &in_process->copy;
    const struct loaded_module *agent = modules_find(modules, in_process->ask_function);
    const struct loaded_module *unwinder = modules_find(modules, choice->function);
    size_t count = 0;

    for (size_t i = 0; i < copy->answer.count && copy->frames[i].pc != engine_pc(in_process->tracee->engine);
         i++) {
        const struct loaded_module *module = modules_find(modules, copy->frames[i].pc);

        if (module == agent || module == unwinder)
            count = i + 1;
        if (module == agent)
            break;
    }
    /* An unwinder that takes one off each address is judged for that on the program's frames. */
    if (count > 0 && count < copy->answer.count && copy->answer.trampoline - copy->frames[count].pc <= 1)
        count++;
    return count;
}

static void take_frames(struct in_process *in_process, const struct in_process_choice *choice,
                        struct stack *stack)
{
    struct agent_exchange *copy = &in_process->copy;

    copy->answer.count = MIN(copy->answer.count, MAX_EXCHANGED_FRAMES);
    engine_read(in_process->tracee->engine, EXCHANGE(in_process, frames), copy->frames,
                copy->answer.count * sizeof copy->frames[0]);
    stack_reset(stack, STACK_ANSWERED);
    stack_stop(stack, STOP_END, NULL);
    for (size_t i = count_own_frames(in_process, choice); i < copy->answer.count; i++) {
        uint64_t pc = copy->frames[i].pc;
        bool is_interrupted = stack->count == 0 || stack->frames[stack->count - 1].kind == FRAME_TRAMPOLINE;
        enum frame_kind kind = is_interrupted                  ? FRAME_INTERRUPTED
                               : pc == copy->answer.trampoline ? FRAME_TRAMPOLINE
                                                               : FRAME_RETURN;
        struct frame *frame = stack_push(stack, pc, kind, METHOD_UNSTATED);

        if (frame && copy->frames[i].sp)
            frame_set_sp(frame, copy->frames[i].sp);
    }
}

/* Takes the detail. */
static void give_status(struct stack *stack, enum stack_status status, char *detail)
{
    stack_reset(stack, status);
    g_strlcpy(stack->detail, detail, sizeof stack->detail);
    g_free(detail);
}

static bool take_answer(struct in_process *in_process, const struct in_process_choice *choice,
                        struct stack *stack, GError **error)
{
    struct agent_answer *answer = &in_process->copy.answer;

    engine_read(in_process->tracee->engine, EXCHANGE(in_process, answer), answer, sizeof *answer);
    switch (answer->result) {
    case AGENT_ANSWERED:
        take_frames(in_process, choice, stack);
        return true;
    case AGENT_CRASHED:
        give_status(stack, STACK_CRASH,
                    g_strdup_printf("it got signal %d (%s)", (int)answer->code, g_strsignal(answer->code)));
        return true;
    case AGENT_LOOPED:
        give_status(stack, STACK_TIMEOUT,
                    g_strdup_printf("it was still running after %d s", AGENT_CPU_SECONDS));
        return true;
    case AGENT_DEADLOCKED:
        give_status(stack, STACK_TIMEOUT,
                    g_strdup("it blocked, as on a lock that the interrupted code holds"));
        return true;
    case AGENT_NOT_INTERRUPTED:
        stack_reset(stack, STACK_UNASKED);
        return true;
    case AGENT_FAILED:
        return fail(error, "cannot interrupt a copy of the program: %s", g_strerror(answer->code));
    default: {
        g_autofree char *end = child_describe_status(answer->code);

        give_status(stack, STACK_CRASH, g_strconcat("its process ", end, NULL));
        return true;
    }
    }
}

bool in_process_ask(struct in_process *in_process, struct spool *spool, struct stack *stack, GError **error)
{
    struct tracee *tracee = in_process->tracee;
    struct engine *engine = tracee->engine;
    uint64_t ignored;

    put_question(in_process);
    for (guint i = 0; i < in_process->choices->len; i++) {
        const struct in_process_choice *choice =
            &g_array_index(in_process->choices, struct in_process_choice, i);

        if (!choice->path) {
            give_status(stack, STACK_UNSUPPORTED,
                        g_strdup_printf("%s was not built for %s", choice->name, engine->arch->name));
        } else {
            if (!engine_call(engine, in_process->ask_function, (uint64_t[]){i, 0}, in_process->stack_top,
                             &ignored, error))
                return false;
            if (!tracee_is_alive(tracee))
                return true;
            if (!take_answer(in_process, choice, stack, error))
                return false;
        }
        if (!spool_add_answer(spool, choice->name, stack, error))
            return false;
    }
    return true;
}
