/* One input that arrives in pieces. */
#include "lib/base/memory.h"
#include "lib/base/status.h"
#include "lib/scan/scanner.h"
#include "lib/scan/units.h"

#include <stdlib.h>

struct gillnet_stream {
    const gillnet_dict *dict;
    struct gn_delivery delivery;
    bool has_failed;
    uint64_t offset; /* of held[0] in the input */
    uint32_t begin;  /* the first unanswered start; the bytes before it are its context */
    uint32_t size;
    uint8_t *held;
    size_t capacity; /* it grows only for expressions, which need a whole unit */
};

enum { SMALL_PIECE = 1 << 12 }; /* that is copied rather than searched where it lies */

/* A large piece is searched where it lies, and only the seam between two pieces is copied. Fewer
 * than two margins are held between calls. The third is for the start of the next piece, which
 * completes the held bytes' matches and is context for the piece's own. */
static uint32_t capacity_for(const gillnet_dict *dict)
{
    return 3 * gn_margin(dict) + 2 * gn_context(dict);
}

gillnet_status gillnet_stream_create(const gillnet_dict *dict, const gillnet_query *query,
                                     gillnet_stream **out, gillnet_error *error)
{
    *out = NULL;
    struct gn_delivery delivery;
    const gillnet_status status = gn_delivery_begin(&delivery, dict, query, NULL, error);
    if (status != GILLNET_OK)
        return status;
    gillnet_stream *stream = malloc(sizeof *stream);
    uint8_t *held = stream ? malloc(capacity_for(dict)) : NULL;
    if (!held) {
        free(stream);
        return gn_fail_memory(error, "a stream");
    }
    *stream = (gillnet_stream){dict, delivery, .held = held, .capacity = capacity_for(dict)};
    *out = stream;
    return GILLNET_OK;
}

void gillnet_stream_free(gillnet_stream *stream)
{
    if (stream)
        free(stream->held);
    free(stream);
}

static gillnet_status check_use(const gillnet_stream *stream, const gillnet_scanner *scanner,
                                gillnet_error *error)
{
    if (stream->dict != scanner->dict)
        return gn_fail(error, GILLNET_INVALID_ARGUMENT,
                       "the stream and the scanner have different dictionaries");
    if (stream->has_failed)
        return gn_fail(error, GILLNET_INVALID_ARGUMENT,
                       "the stream has failed or been stopped, and can only be freed");
    return GILLNET_OK;
}

/* Bytes that the caller gave, or the held ones. */
struct piece {
    const uint8_t *bytes;
    size_t size;
    const struct gn_engine *gpu; /* NULL, or it has them in its memory */
    void *cuda_stream;
};

static gillnet_status hold(gillnet_stream *stream, const struct piece *piece, size_t at,
                           size_t size, gillnet_error *error)
{
    const uint64_t limit = gn_longest_unit(&stream->delivery.query);
    gillnet_status status = GILLNET_OK;
    stream->has_failed = true;
    if (stream->size + size > limit + SMALL_PIECE + 2 * capacity_for(stream->dict))
        return gn_fail_long_unit(error, stream->offset + stream->size, limit);
    if (!gn_reserve(&stream->held, &stream->capacity, stream->size + size, 1))
        return gn_fail_memory(error, "a stream's unfinished line");
    uint8_t *to = stream->held + stream->size;
    if (piece->gpu)
        status = piece->gpu->ops->copy_to_host(piece->gpu, to, piece->bytes + at, size,
                                               piece->cuda_stream, error);
    else
        memmove(to, piece->bytes + at, size);
    stream->size += (uint32_t)size;
    stream->has_failed = status != GILLNET_OK;
    return status;
}

/* Answers the starts from `begin` to `end` of a piece that lies at `offset` in the input, and holds
 * the rest. */
static gillnet_status answer(gillnet_stream *stream, gillnet_scanner *scanner,
                             const struct piece *piece, uint64_t offset, size_t begin, size_t end,
                             gillnet_error *error)
{
    struct gn_input input =
        gn_input_in_memory(piece->bytes, offset, piece->size, offset + begin, offset + end);
    input.memory_kind = piece->gpu ? GN_ON_DEVICE : GN_IN_HOST_MEMORY;
    input.cuda_stream = piece->cuda_stream;
    const gillnet_status status = gn_scanner_run(scanner, &input, &stream->delivery, error);
    stream->has_failed = status != GILLNET_OK;
    if (status != GILLNET_OK)
        return status;
    stream->begin = (uint32_t)GN_MIN(end, (size_t)gn_context(stream->dict));
    const size_t first_held = end - stream->begin;
    stream->offset = offset + first_held;
    stream->size = 0;
    return hold(stream, piece, first_held, piece->size - first_held, error);
}

static gillnet_status answer_held(gillnet_stream *stream, gillnet_scanner *scanner, uint32_t end,
                                  gillnet_error *error)
{
    const struct piece held = {stream->held, .size = stream->size};
    return answer(stream, scanner, &held, stream->offset, stream->begin, end, error);
}

static struct gn_text held_text(const gillnet_stream *stream)
{
    return (struct gn_text){.bytes = stream->held,
                            .offset = stream->offset,
                            .size = stream->size,
                            .flags = stream->delivery.query.flags,
                            .record_size = stream->delivery.query.record_size};
}

/* Holds all of a piece, and answers the units that it completes. */
static gillnet_status hold_units(gillnet_stream *stream, gillnet_scanner *scanner,
                                 const struct piece *piece, gillnet_error *error)
{
    const uint32_t margin = gn_margin(stream->dict);
    const uint32_t seen = GN_MAX(stream->begin, stream->size - GN_MIN(stream->size, margin));
    const gillnet_status status = hold(stream, piece, 0, piece->size, error);
    const struct gn_text text = held_text(stream);
    const uint32_t end = gn_last_unit_start(&text, seen, text.size - GN_MIN(text.size, margin));
    return status == GILLNET_OK && end > seen ? answer_held(stream, scanner, end, error) : status;
}

/* Only the unit that the piece completes is copied, and the one that it leaves open. */
static gillnet_status feed_units(gillnet_stream *stream, gillnet_scanner *scanner,
                                 const struct piece *piece, gillnet_error *error)
{
    const gillnet_query *query = &stream->delivery.query;
    const uint32_t margin = gn_margin(stream->dict);
    const uint64_t offset = stream->offset + stream->size;
    const struct gn_unit_source source = {piece->bytes,       offset,     query->flags,
                                          query->record_size, piece->gpu, piece->cuda_stream};
    uint64_t first = GN_NO_UNIT, last = GN_NO_UNIT;
    gillnet_status status = GILLNET_OK;
    if (piece->size > SMALL_PIECE + margin)
        status = gn_find_unit_start(&source, gn_context(stream->dict), piece->size - margin, false,
                                    &first, error);
    if (status == GILLNET_OK && first == GN_NO_UNIT)
        return hold_units(stream, scanner, piece, error);
    if (status == GILLNET_OK)
        status = gn_find_unit_start(&source, first - 1, piece->size - margin, true, &last, error);
    if (status == GILLNET_OK)
        status = hold(stream, piece, 0, first + margin, error);
    if (status == GILLNET_OK)
        status = answer_held(stream, scanner, stream->size - margin, error);
    return status == GILLNET_OK ? answer(stream, scanner, piece, offset, first, last, error)
                                : status;
}

static gillnet_status check_open_unit(gillnet_stream *stream, gillnet_error *error)
{
    const struct gn_text text = held_text(stream);
    const uint64_t limit = gn_longest_unit(&stream->delivery.query);
    if (text.size - stream->begin <= limit)
        return GILLNET_OK;
    const uint32_t start = gn_last_unit_start(&text, stream->begin, text.size);
    return text.size - start > limit ? gn_fail_long_unit(error, text.offset + start, limit)
                                     : GILLNET_OK;
}

static gillnet_status feed(gillnet_stream *stream, gillnet_scanner *scanner,
                           const struct piece *piece, gillnet_error *error)
{
    gillnet_status status = check_use(stream, scanner, error);
    if (status != GILLNET_OK || piece->size == 0)
        return status;
    if (stream->dict->expressions) {
        if ((status = feed_units(stream, scanner, piece, error)) == GILLNET_OK)
            status = check_open_unit(stream, error);
        stream->has_failed = status != GILLNET_OK;
        return status;
    }
    const uint32_t margin = gn_margin(stream->dict);
    const uint64_t offset = stream->offset + stream->size;
    const size_t copied = GN_MIN(piece->size, capacity_for(stream->dict) - stream->size);
    status = hold(stream, piece, 0, copied, error);
    if (status == GILLNET_OK && stream->size - stream->begin >= 2 * margin)
        status = answer_held(stream, scanner, stream->size - margin, error);
    if (status != GILLNET_OK || copied == piece->size)
        return status;
    return answer(stream, scanner, piece, offset, copied - margin, piece->size - margin, error);
}

gillnet_status gillnet_stream_feed(gillnet_stream *stream, gillnet_scanner *scanner,
                                   const void *bytes, size_t size, gillnet_error *error)
{
    return feed(stream, scanner, &(struct piece){bytes, .size = size}, error);
}

gillnet_status gillnet_stream_feed_device(gillnet_stream *stream, gillnet_scanner *scanner,
                                          const void *device_bytes, size_t size, void *cuda_stream,
                                          gillnet_error *error)
{
    struct piece piece = {device_bytes, size, .cuda_stream = cuda_stream};
    const gillnet_status status =
        gn_scanner_check_device(scanner, device_bytes, size, &piece.gpu, error);
    return status == GILLNET_OK ? feed(stream, scanner, &piece, error) : status;
}

gillnet_status gillnet_stream_flush(gillnet_stream *stream, gillnet_scanner *scanner,
                                    gillnet_error *error)
{
    const gillnet_status status = check_use(stream, scanner, error);
    if (status != GILLNET_OK)
        return status;
    const struct gn_text text = held_text(stream);
    uint32_t end = gn_first_undecided(stream->dict, &text, stream->begin);
    if (stream->dict->expressions)
        end = gn_last_unit_start(&text, stream->begin, end);
    return answer_held(stream, scanner, end, error);
}

gillnet_status gillnet_stream_finish(gillnet_stream *stream, gillnet_scanner *scanner,
                                     uint64_t *total, gillnet_error *error)
{
    gillnet_status status = check_use(stream, scanner, error);
    if (status == GILLNET_OK)
        status = answer_held(stream, scanner, stream->size, error);
    if (total)
        *total = stream->delivery.total;
    if (status != GILLNET_OK)
        return status;
    const gillnet_query query = stream->delivery.query;
    stream->offset = stream->begin = stream->size = 0;
    return gn_delivery_begin(&stream->delivery, stream->dict, &query, NULL, error);
}
