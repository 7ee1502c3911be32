/* C++ and Rust names, as perf shows them: without parameters, and without Rust's hash. */
#ifndef UNWINDIFF_HARNESS_SAMPLES_MAPS_DEMANGLE_H
#define UNWINDIFF_HARNESS_SAMPLES_MAPS_DEMANGLE_H

/* NULL if the name is not a mangled one, or expands beyond all reason. The caller frees it. */
char *demangle(const char *name);

#endif
