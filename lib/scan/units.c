#include "lib/scan/units.h"

#include "lib/base/status.h"

#include <inttypes.h>

enum { PEEK_SIZE = 1 << 15, FIRST_PEEK = 1 << 10 };

static uint64_t find_record_start(const struct gn_unit_source *source, uint64_t low, uint64_t high,
                                  bool wants_last)
{
    const uint64_t size = source->record_size;
    const uint64_t distance =
        wants_last ? (source->offset + high) % size : size - 1 - (source->offset + low) % size;
    return distance >= high - low ? GN_NO_UNIT : wants_last ? high - distance : low + 1 + distance;
}

gillnet_status gn_find_unit_start(const struct gn_unit_source *source, uint64_t low, uint64_t high,
                                  bool wants_last, uint64_t *out, gillnet_error *error)
{
    *out = low < high && source->record_size ? find_record_start(source, low, high, wants_last)
                                             : GN_NO_UNIT;
    const int terminator = (int)gn_terminator(source->flags);
    uint8_t copy[PEEK_SIZE];
    for (size_t most = FIRST_PEEK; low < high && *out == GN_NO_UNIT && !source->record_size;
         most = PEEK_SIZE) {
        const size_t size = source->gpu ? GN_MIN(high - low, most) : high - low;
        const uint64_t at = wants_last ? high - size : low;
        const uint8_t *bytes = source->gpu ? copy : source->bytes + at;
        const gillnet_status status =
            source->gpu ? source->gpu->ops->copy_to_host(source->gpu, copy, source->bytes + at,
                                                         size, source->cuda_stream, error)
                        : GILLNET_OK;
        if (status != GILLNET_OK)
            return status;
        const uint8_t *found =
            wants_last ? memrchr(bytes, terminator, size) : memchr(bytes, terminator, size);
        *out = found ? at + (size_t)(found - bytes) + 1 : GN_NO_UNIT;
        low += wants_last ? 0 : size;
        high -= wants_last ? size : 0;
    }
    return GILLNET_OK;
}

uint32_t gn_last_unit_start(const struct gn_text *text, uint32_t low, uint32_t high)
{
    const struct gn_unit_source source = {text->bytes, text->offset, text->flags,
                                          .record_size = text->record_size};
    uint64_t start;
    gn_find_unit_start(&source, low, high, true, &start, NULL);
    return start == GN_NO_UNIT ? low : (uint32_t)start;
}

gillnet_status gn_fail_long_unit(gillnet_error *error, uint64_t offset, uint64_t limit)
{
    return gn_fail(error, GILLNET_LIMIT,
                   "the line or record at byte %" PRIu64 " is past the limit of %" PRIu64
                   " bytes for expressions",
                   offset, limit);
}
