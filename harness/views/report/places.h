/*
 * What the page shows beyond the results: the code of each function that has a finding, and the
 * instructions in it at which each unwinder was right. Both come from the runs' inputs.
 */
#ifndef UNWINDIFF_HARNESS_VIEWS_REPORT_PLACES_H
#define UNWINDIFF_HARNESS_VIEWS_REPORT_PLACES_H

#include "harness/results/results.h"

/*
 * Adds these to `document`, which is the results in JSON:
 *   "groups"    lists of indices into the runs followed by the "cfi" entries, one list for each input
 *   "listings"  lists of [offset, text], each stored once
 *   "places"    {"group", "start", "listing" or "note", "ran", "right"}, one for each function in each group.
 *               "ran" lists the offsets that were sampled, and "right" has such a list for each member.
 *
 * Each finding gets the index of its "place". An input that is gone gives notes, and only Ctrl-C fails.
 */
bool report_add_places(const struct results *results, json_t *document, GError **error);

#endif
