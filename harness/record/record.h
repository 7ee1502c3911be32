/*
 * Follows a program instruction by instruction, and writes a capture of it. docs/recording.md has the rules.
 */
#ifndef UNWINDIFF_HARNESS_RECORD_RECORD_H
#define UNWINDIFF_HARNESS_RECORD_RECORD_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "arch/arch.h"

#define DEFAULT_STACK_SIZE 8192
#define DEFAULT_TIMEOUT_SECONDS 60
#define ASKED_ONE_IN 100

enum record_engine {
    RECORD_WITH_ANY, /* the plugin where it is needed and works, and otherwise the stub */
    RECORD_WITH_QEMU,
    RECORD_WITH_PLUGIN,
    RECORD_WITH_PTRACE,
};

/* Which samples an unwinder that needs the live program is asked about. */
enum record_asking {
    ASK_FIRST_VISITS, /* the first at each distinct pc */
    ASK_ALL,
    ASK_NONE,
    ASK_SOME, /* one in ASKED_ONE_IN of the first visits */
};

/* All zeroes is the default of each. Strings are borrowed. */
struct record_options {
    enum record_engine engine;
    const char *from;
    bool every_call, whole;
    uint64_t every, visits;
    uint64_t max_samples;
    uint64_t stack_size;
    bool all_stacks;
    const char *sysroot;
    const char *cpu;
    enum record_asking gdb;
    char *const *in_process; /* NAME or [NAME=]PATH; ends with NULL */
    enum record_asking in_process_asking;
    uint64_t timeout_seconds;
    char *const *labels; /* KEY=VALUE; ends with NULL */
};

/*
 * `argv` is the program and its arguments, and ends with NULL. Its stdout goes to our stderr. A program
 * that crashes or blocks after its first sample gets a message, and is no failure.
 */
bool record_program(const struct record_options *options, char *const *argv, const char *folder,
                    GError **error);
/* Fails with the reason why not. */
bool record_can_use_plugin(const struct arch *arch, GError **error);

#endif
