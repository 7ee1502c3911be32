/* The registers and the stack along one path through the code, in terms of those at the path's start. */
#ifndef UNWINDIFF_UNWINDERS_BUILTIN_MACHINE_STATE_H
#define UNWINDIFF_UNWINDERS_BUILTIN_MACHINE_STATE_H

#include "unwinders/builtin/code_view.h"

#define MAX_STORES 28

/* A value in terms of the registers at the start. */
struct value {
    enum {
        VALUE_UNKNOWN,
        VALUE_SUM,      /* base + offset */
        VALUE_LOADED,   /* the word there */
        VALUE_CONSTANT, /* the offset alone */
    } form : 8;
    unsigned base : 8;
    int32_t offset;
};

struct store {
    struct value address, value;
};

struct path {
    uint64_t pc;
    unsigned call_count;
    bool follows_call;
    struct value sp_at_call;                   /* the last one */
    struct value registers[MAX_REGISTERS + 1]; /* NO_REGISTER's is unknown */
    size_t store_count;
    struct store stores[MAX_STORES];
};

void path_start(struct path *path, uint64_t pc);
/* Returns false when the path has made too many stores. */
bool path_apply(const struct register_roles *roles, struct path *path,
                const struct instruction_effect *effect);
void path_forget(struct path *path, uint64_t registers);
/* Notes that the path stands at a return address. */
void path_return_from_call(const struct register_roles *roles, struct path *path);
/* Whether, by the row for its start, the path's last call broke the ABI's rule for SP. */
bool path_called_misaligned(const struct register_roles *roles, const struct path *path,
                            const struct row *row);
/* Takes the path to its function's return, by a row that holds where it stands. The row has no expressions.
 */
void path_unwind(const struct register_roles *roles, struct path *path, const struct row *row);
/* Takes it back to the first instruction of the stub that it stands in. */
void path_rewind_stub(const struct unwindiff_space *space, struct path *path, const struct shape_match *stub);
/* The registers that have the values that they started with. */
uint64_t path_untouched(const struct register_roles *roles, const struct path *path);

/* The row for the start of a path that stands where the return address is as the call left it. */
bool row_of_path_start(const struct unwindiff_space *space, const struct path *path, struct row *row);
bool path_knows_sp(const struct register_roles *roles, const struct path *path);
/*
 * The row for the end of a path that started at a function's entry. It may have lost the return address. Its
 * CFA rests on `likely_base` if that points into the stack: a loop with an alloca() gets there with other
 * SPs.
 */
bool row_of_path_end(const struct unwindiff_space *space, const struct path *path, unsigned likely_base,
                     struct row *row);
/*
 * Whether the path has done what a function must between its entry and its first call, and what no later
 * part of it does: save the link register in a new frame or, without one, make up for the push of a call.
 */
bool path_has_made_frame(const struct unwindiff_space *space, const struct path *path);

#endif
