/* A file of the source tree as a string in the program. Its object needs the file as a prerequisite. */
#ifndef UNWINDIFF_HARNESS_SYSTEM_EMBED_H
#define UNWINDIFF_HARNESS_SYSTEM_EMBED_H

#define EMBED(name, path)                                                                   \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection"); \
    extern const char(name)[] __attribute__((visibility("hidden")))

#endif
