/* The options of `record`, for the commands that take them too. */
#ifndef UNWINDIFF_HARNESS_COMMANDS_RECORD_H
#define UNWINDIFF_HARNESS_COMMANDS_RECORD_H

#include "harness/system/guard.h"

/* As the user gave them. Start from all zeroes: `g_auto(record_arguments_t) arguments = {0};` */
struct record_arguments {
    char *from, *every, *max_samples, *stack_size, *sysroot, *cpu, *engine, *gdb, *in_process_at, *timeout,
        *visits;
    gboolean every_call, whole, all_stacks;
    char **in_process, **labels;
};

void record_arguments_clear(struct record_arguments *arguments);

typedef struct record_arguments record_arguments_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(record_arguments_t, record_arguments_clear)

/* The table that fills `arguments`, without -o. The caller frees it with g_free(). */
GOptionEntry *record_option_entries(struct record_arguments *arguments);
/* Tells the guard of the program, of the files that the options name, and of the capture. */
void record_add_to_guard(const struct record_arguments *arguments, char *const *argv, const char *folder,
                         struct guard *guard);
/* Checks the arguments, and records `argv`, which ends with NULL, into a capture at `folder`. */
bool record_with_arguments(const struct record_arguments *arguments, char *const *argv, const char *folder,
                           GError **error);

#endif
