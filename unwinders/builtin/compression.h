/* Compressed ELF sections. */
#ifndef UNWINDIFF_UNWINDERS_BUILTIN_COMPRESSION_H
#define UNWINDIFF_UNWINDERS_BUILTIN_COMPRESSION_H

#include "unwinders/builtin/elf_image.h"

#define MAX_EXPANDED_SIZE (256u << 20)

/* Each consumes a section and returns its contents, for the caller to free, or fails it and returns NULL. */

/* A section with SHF_COMPRESSED: zlib or zstd, behind an ELF compression header. */
uint8_t *expand_elf_section(struct cursor *section, unsigned word_size, size_t *size);
/* GNU's older .zdebug sections. */
uint8_t *expand_zdebug_section(struct cursor *section, size_t *size);
/* .gnu_debugdata */
uint8_t *expand_xz_section(struct cursor *section, size_t *size);

#endif
