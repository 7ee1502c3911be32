/* Runs a program one instruction at a time, and writes a capture of it. docs/recording.md has the rules. */
#ifndef UNWINDIFF_HARNESS_RECORD_RECORD_H
#define UNWINDIFF_HARNESS_RECORD_RECORD_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define DEFAULT_STACK_SIZE 8192
#define DEFAULT_TIMEOUT_SECONDS 60

enum record_engine {
    RECORD_WITH_QEMU,
    RECORD_WITH_PTRACE,
};

/* Which samples an unwinder that needs the live program is asked about. */
enum record_asking {
    ASK_FIRST_VISITS, /* the first at each distinct pc */
    ASK_ALL,
    ASK_NONE,
};

/* All zeroes is the default of each. Strings are borrowed. */
struct record_options {
    enum record_engine engine;
    const char *from;
    bool every_call;
    uint64_t every;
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

#endif
