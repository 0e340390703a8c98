/* Searches a GPU stage's text where it lies, so that only the matches and their lines come back. */
#ifndef GILLNET_IO_INPUT_GPU_H
#define GILLNET_IO_INPUT_GPU_H

#include "io/gpu/searcher.h"
#include "io/input.h"

bool can_scan_on_device(const input *in, const gillnet_query *query);

/* As input_scan(). */
gillnet_status scan_on_device(input *in, gillnet_scanner *scanner, const gillnet_query *query,
                              uint64_t *total, gillnet_error *error);

/* How much of the text, which starts with a whole character, need not be read. It ends before a NUL
 * or bad UTF-8 that input_read() has to note. */
size_t input_clean_size(const input *in, device_text text);

/* Passes over that much of such text. */
void input_skip_on_device(input *in, size_t size);

#endif
