/* The copies of a function in a program, and the addresses that FUNCTION[:LINE] stands for. */
#ifndef UNWINDIFF_HARNESS_COMMANDS_PROBE_FUNCTION_H
#define UNWINDIFF_HARNESS_COMMANDS_PROBE_FUNCTION_H

#include "harness/commands/probe/program.h"

/* An out-of-line or inlined copy. */
struct probe_copy {
    Dwarf_Die die;
    Dwarf_Die subprogram; /* the physical function that holds it, which may be `die` itself */
    Dwarf_Die unit;
    uint64_t entry;
    uint64_t body; /* past the prologue where the code is not optimised; otherwise `entry` */
};

struct probe_function {
    char *name;
    uint64_t line;   /* counted from the function's first; 0 for its entry */
    uint64_t offset; /* of FUNCTION+OFFSET */
    bool has_offset;
    GArray *copies; /* of struct probe_copy; a copy comes after those that it is inlined in */
};

struct probe_point {
    uint64_t address;
    struct probe_copy *copy;
};

/* `where` is FUNCTION, FUNCTION:LINE or FUNCTION+OFFSET. Fails unless the function has some code. */
struct probe_function *probe_function_find(const struct probe_program *program, const char *where,
                                           GError **error);
void probe_function_free(struct probe_function *function);

typedef struct probe_function probe_function_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(probe_function_t, probe_function_free)

/* Of struct probe_point, by address. Fails if there is none. */
GArray *probe_function_points(const struct probe_function *function, GError **error);

/* The line of the copy's own text that an address belongs to, counted from its first; or -1. */
int probe_copy_line_at(struct probe_copy *copy, uint64_t address);

static inline bool probe_copy_is_inlined(const struct probe_copy *copy)
{
    return copy->die.addr != copy->subprogram.addr;
}

/* Calls `visit` for each entry below `parent`, parents first, until it returns false. */
typedef bool probe_visitor(Dwarf_Die *die, void *data);
bool probe_walk(Dwarf_Die *parent, probe_visitor *visit, void *data);

#endif
