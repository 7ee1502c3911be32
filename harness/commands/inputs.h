/* The operands of `check` and `compare`, where a folder stands for the captures below it. */
#ifndef UNWINDIFF_HARNESS_COMMANDS_INPUTS_H
#define UNWINDIFF_HARNESS_COMMANDS_INPUTS_H

#include <glib.h>
#include <stdbool.h>

/* Below the prefix. */
#define CORPUS_CAPTURES "share/unwindiff/suite/corpus/captures"

/* Whether the path is a folder, and neither a capture nor a recording of `perf record --threads`. */
bool is_folder_of_inputs(const char *path);
/* The inputs in the operands' order, and each folder's by name. Fails for a folder without a capture. */
GStrv inputs_list(char *const *operands, GError **error);

/* --arch, for selection_name(). */
GOptionEntry architectures_option_entry(char ***lists);

#endif
