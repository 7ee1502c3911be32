/* Where the files of a recording are on this machine. Nothing is ever fetched. */
#ifndef UNWINDIFF_HARNESS_SAMPLES_MAPS_SEARCH_H
#define UNWINDIFF_HARNESS_SAMPLES_MAPS_SEARCH_H

#include "harness/samples/maps/elf_file.h"

struct search {
    const char *symfs;   /* or NULL */
    bool self_contained; /* nothing outside `symfs` is used */
    bool may_be_local;   /* the recording may have been made on this machine */
};

/* Of a build ID as perf records it, which is cut to 20 bytes and may have lost zeroes at its end. */
bool build_id_matches(const char *recorded, const char *actual);

/* These return the paths to try, best first. `build_id` may be "". */
GPtrArray *search_paths(const struct search *search, const char *name, const char *build_id);
/* `entry` is what perf calls the file in its build-ID cache: "elf", "debug", "vdso" or "kallsyms". */
GPtrArray *search_cache_paths(const struct search *search, const char *build_id, const char *entry);
/* That entry of every build in the caches, whether or not the build has it. */
GPtrArray *search_all_cached(const struct search *search, const char *entry);

/* The first file that is the recorded build. The error says why the likeliest one was refused. */
struct elf_file *search_elf(const struct search *search, const char *name, const char *build_id,
                            GError **error);
/* The separate debug file, by build ID or debug link; or NULL. `name` is the file's recorded path. */
struct elf_file *search_debug_file(const struct search *search, const char *name,
                                   const struct elf_file *file);
/* The file into which dwz has moved a part of this one's DWARF; or NULL. */
struct elf_file *search_supplement(const struct search *search, const struct elf_file *file);
/* The first name under a root that search_debug_file() tries. The caller frees it. */
char *search_debug_name(const char *name, const struct elf_file *file);
/* The path of a process's perf-PID.map, or NULL. The caller frees it. */
char *search_jit_map(const struct search *search, uint32_t pid);

#endif
