/* Expressions need a whole unit at once, so their input is cut only where one begins. */
#ifndef GILLNET_SCAN_UNITS_H
#define GILLNET_SCAN_UNITS_H

#include "lib/engine/engine.h"

enum { GN_LONGEST_UNIT = 1 << 30, GN_USUAL_LONGEST_UNIT = 1 << 28 };

#define GN_NO_UNIT UINT64_MAX

/* Part of an input of lines or records. */
struct gn_unit_source {
    const uint8_t *bytes;
    uint64_t offset; /* of bytes[0] in the input */
    uint32_t flags;
    uint64_t record_size;
    const struct gn_engine *gpu; /* NULL, or it has the bytes in its memory */
    void *cuda_stream;
};

/* The first or the last place after `low`, and up to `high`, where a unit begins or would begin.
 * GN_NO_UNIT if there is none. Places count from the source's bytes. */
gillnet_status gn_find_unit_start(const struct gn_unit_source *source, uint64_t low, uint64_t high,
                                  bool wants_last, uint64_t *out, gillnet_error *error);

/* The last such place in a text in host memory, or else `low`. */
uint32_t gn_last_unit_start(const struct gn_text *text, uint32_t low, uint32_t high);

static inline uint64_t gn_longest_unit(const gillnet_query *query)
{
    return query->longest_unit ? GN_MIN(query->longest_unit, (uint64_t)GN_LONGEST_UNIT)
                               : GN_USUAL_LONGEST_UNIT;
}

/* `offset` is somewhere in the unit. */
gillnet_status gn_fail_long_unit(gillnet_error *error, uint64_t offset, uint64_t limit);

#endif
