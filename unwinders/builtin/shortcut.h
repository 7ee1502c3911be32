/* Reduces rows to what the fast path can run. */
#ifndef UNWINDIFF_UNWINDERS_BUILTIN_SHORTCUT_H
#define UNWINDIFF_UNWINDERS_BUILTIN_SHORTCUT_H

#include "unwinders/builtin/space.h"

/* Rewrites the expressions that only load from a register plus an offset, as realigned frames have. */
void shorten_expressions(const struct arch *arch, struct row *row, const struct cfi_section *section);
/* Its kind is SHORTCUT_NONE unless the fast path would get just what the full one does. */
struct shortcut shortcut_of(const struct unwindiff_space *space, const struct plan *plan);

#endif
