#include "harness/commands/suite_python.h"

#include "harness/system/child.h"
#include "harness/system/message.h"

char *suite_python_prepare(GError **error)
{
    g_autofree char *python = tool_find("/usr/bin/python3", "PYTHON", "python3-pytest-xdist", error);
    g_autofree char *prefix = installed_path(".");

    if (!python)
        return NULL;

    g_autofree char *probe = program_output(
        (const char *[]){python, SUITE_PYTHON_FLAGS, "-c", "import pytest, xdist", NULL}, NULL);

    if (!probe) {
        set_error(error, "%s lacks pytest or xdist; they are in the package python3-pytest-xdist", python);
        return NULL;
    }
    g_setenv("UNWINDIFF_BUILD", prefix, true);
    g_setenv("PYTHONDONTWRITEBYTECODE", "1", true);
    return g_steal_pointer(&python);
}
