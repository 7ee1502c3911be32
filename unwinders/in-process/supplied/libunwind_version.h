/* libunwind has no call that gives its version, so this is that of the header which came with it. */
#ifndef UNWINDIFF_UNWINDERS_IN_PROCESS_SUPPLIED_LIBUNWIND_VERSION_H
#define UNWINDIFF_UNWINDERS_IN_PROCESS_SUPPLIED_LIBUNWIND_VERSION_H

#define UNW_LOCAL_ONLY
#include <libunwind.h>

#define TEXT(number) #number
#define VERSION_TEXT(major, minor, extra) TEXT(major) "." TEXT(minor) "." TEXT(extra)
#define LIBUNWIND_VERSION VERSION_TEXT(UNW_VERSION_MAJOR, UNW_VERSION_MINOR, UNW_VERSION_EXTRA)

#endif
