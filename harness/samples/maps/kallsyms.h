/*
 * The kernel's list of symbols, as in /proc/kallsyms. It has 100,000 lines or more, of which a profile needs
 * few, so it is only indexed where it lies.
 */
#ifndef UNWINDIFF_HARNESS_SAMPLES_MAPS_KALLSYMS_H
#define UNWINDIFF_HARNESS_SAMPLES_MAPS_KALLSYMS_H

#include "harness/samples/maps/module.h"

struct kallsyms;

/* A list that cannot be read, or whose `path` is NULL, is empty. */
struct kallsyms *kallsyms_read(const char *path);
void kallsyms_destroy(struct kallsyms *list);

bool kallsyms_at(struct kallsyms *list, uint64_t address, struct symbol *symbol);
/* 0 if there is no such function. */
uint64_t kallsyms_address_of(struct kallsyms *list, const char *name);

#endif
