/* The Python that runs the installed copy of the suite. */
#ifndef UNWINDIFF_HARNESS_COMMANDS_SUITE_PYTHON_H
#define UNWINDIFF_HARNESS_COMMANDS_SUITE_PYTHON_H

#include <glib.h>

/* Where the suite keeps its captures, unless --work is given. */
#define SUITE_WORK "unwindiff-suite"
/* With -I, a folder named pytest in the current one shadows nothing. With -B, the prefix is only read. */
#define SUITE_PYTHON_FLAGS "-IB"

/* Finds it, and sets the environment that the suite needs. The caller frees the path. */
char *suite_python_prepare(GError **error);

#endif
