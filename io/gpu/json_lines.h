/* The prefilter for JSON Lines (io/records/prefilter.h), on text that lies on a GPU. The GPU checks
 * each line, and searches a copy with its escapes decoded. Only the lines come back that have a
 * hit, or that it could not prove to be JSON. */
#ifndef GILLNET_IO_GPU_JSON_LINES_H
#define GILLNET_IO_GPU_JSON_LINES_H

#include "io/gpu/arguments.h"
#include "io/gpu/searcher.h"
#include "lib/base/vector.h"

/* It starts zeroed, and keeps its memory from one text to the next. */
typedef struct likely_lines {
    uint32_t size, line_count; /* of all the whole lines in the text */
    GN_VECTOR(kept_line) kept; /* in order */
    gn_byte_vector bytes;
    GN_VECTOR(uint32_t) places; /* on their way to the device */
} likely_lines;

/* `text` starts a line, and is no larger than its searcher's largest copy. `flags` are a query's.
 * With `parts_values`, the copy has an LF on each side of every value. False if too much would come
 * back, if there is no whole line, or after a failure. */
bool find_likely_lines(device_text text, uint32_t flags, bool parts_values, likely_lines *out);

void likely_lines_free(likely_lines *self);

#endif
