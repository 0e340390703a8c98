/* Looks at text on the device, and fetches parts of it. A failure is left in its searcher's queue.
 */
#ifndef GILLNET_IO_GPU_TEXT_H
#define GILLNET_IO_GPU_TEXT_H

#include "io/gpu/searcher.h"
#include "lib/base/vector.h"

/* How much of the text has no NUL, or is whole characters of UTF-8, or both. 0 after a failure. */
size_t device_text_clean_size(device_text text, bool refuses_nul, bool needs_utf8);

/* `text` starts at the results' offset. This gives `copy` their size, and the right bytes in each
 * match, each line that has one, and the first and last line, with the terminators round them. The
 * rest may be anything. */
bool device_text_fetch_lines(device_text text, const gillnet_results *results, char terminator,
                             gn_byte_vector *copy);

#endif
