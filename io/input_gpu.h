/* Searches a GPU stage's text where it lies, so that only the matches and their lines come back. */
#ifndef GILLNET_IO_INPUT_GPU_H
#define GILLNET_IO_INPUT_GPU_H

#include "io/input.h"

bool can_scan_on_device(const input *in, const gillnet_query *query);

/* As input_scan(). */
gillnet_status scan_on_device(input *in, gillnet_scanner *scanner, const gillnet_query *query,
                              uint64_t *total, gillnet_error *error);

#endif
