/* Scans a file where it lies in the page cache. With a short list and few cores, copying it out
 * was measured at two thirds of the time. */
#ifndef GILLNET_CLI_SEARCH_IN_PLACE_H
#define GILLNET_CLI_SEARCH_IN_PLACE_H

#include "io/input.h"

#define TO_END_OF_LINE SIZE_MAX

/* Gives what input_scan() would. The query selects at most one match for each start, and has both
 * callbacks or only on_progress; no pattern holds a NUL or LF. `reach` is how far past its start
 * the bytes that decide a match can lie, or TO_END_OF_LINE. */
gillnet_status input_scan_in_place(input *in, gillnet_scanner *scanner, const gillnet_query *query,
                                   size_t reach, uint64_t *total, gillnet_error *error);

#endif
