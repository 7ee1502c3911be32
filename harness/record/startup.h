/*
 * Shortens the way from the entry point to main. A static C library takes some 25,000 instructions there,
 * nearly all in calls that have returned before main is called, and those need not be stepped.
 */
#ifndef UNWINDIFF_HARNESS_RECORD_STARTUP_H
#define UNWINDIFF_HARNESS_RECORD_STARTUP_H

#include "harness/record/tracee.h"

/*
 * The thread has just entered a function that the entry point called. If that is the C library's start,
 * returns the pointer to main that it was given; otherwise 0.
 */
uint64_t startup_main_argument(const struct tracee *tracee);
/* The thread has just entered a function that the library's start called. Whether main is passed on to it. */
bool startup_passes_on(const struct tracee *tracee, uint64_t main_argument);

#endif
