#include "lib/scan/input.h"

#include "lib/base/memory.h"
#include "lib/base/status.h"
#include "lib/scan/units.h"

#include <errno.h>

/* Empty rows take no bytes, but their offsets go to the GPU. */
enum { MOST_ROWS = 1 << 17 };

/* A block's first unit is sought in so many bytes before it, and then in steps back from there. */
enum { USUAL_UNIT = 1 << 10, BACKWARD_STEP = 1 << 15 };

struct gn_input gn_input_in_memory(const void *bytes, uint64_t origin, size_t size, uint64_t begin,
                                   uint64_t end)
{
    return (struct gn_input){.ops = &gn_memory_input,
                             .next = begin,
                             .end = end,
                             .bytes = bytes,
                             .origin = origin,
                             .limit = origin + size};
}

/* An allowed match may drop the hit that the selection would have kept. Normalization may give hits
 * of different lengths, or starts, the same place in the input. */
static enum gn_needed hits_needed(const struct gn_patterns *patterns, const gillnet_query *query)
{
    const gillnet_selection selection = query->selection;
    if (selection == GILLNET_MATCH_ALL)
        return GN_EVERY_HIT;
    if (selection == GILLNET_MATCH_PER_LINE && patterns->allow_count &&
        (query->flags & GILLNET_ANY_IN_LINE || !(query->on_results || query->pattern_counts)))
        return GN_LONGEST_AT_START;
    if (selection == GILLNET_MATCH_PER_LINE || selection == GILLNET_MATCH_FIRST) {
        if (patterns->allow_count)
            return GN_EVERY_HIT;
        return selection == GILLNET_MATCH_FIRST && !patterns->normalization &&
                       !patterns->has_expressions
                   ? GN_LEFTMOST_FIRST
                   : GN_LOWEST_AT_START;
    }
    if (patterns->normalization)
        return GN_EVERY_HIT;
    if (patterns->allow_count || patterns->has_expressions)
        return GN_LONGEST_AT_START;
    return selection == GILLNET_MATCH_COVER ? GN_COVERING : GN_LEFTMOST_LONGEST;
}

/* Sets all that is known of a block before it has bytes. */
static void begin_block(const struct gn_input *input, struct gn_block *block)
{
    const uint32_t context = (uint32_t)GN_MIN(input->next - input->origin, gn_context(input->dict));
    block->text = (struct gn_text){.offset = input->next - context,
                                   .flags = input->query->flags,
                                   .record_size = input->query->record_size};
    block->owned = (struct gn_span){context, context};
    block->found.needed = hits_needed(&input->dict->patterns, input->query);
    block->selection = input->query->selection;
    block->is_last = false;
    block->read_error = 0;
    block->status = GILLNET_OK;
    block->read_seconds = block->match_seconds = 0;
}

/* Gives the text the rows of the starts from `begin` on, and returns where those starts end. */
static uint64_t take_rows(const gillnet_rows *rows, struct gn_text *text, uint64_t begin,
                          uint64_t end)
{
    const uint32_t width = (uint32_t)rows->offset_size;
    const uint64_t first = gn_row_holding(rows->offsets, width, 0, rows->count, begin);
    const uint64_t last = gn_row_holding(rows->offsets, width, first,
                                         GN_MIN(rows->count, first + MOST_ROWS), end - 1);
    text->row_offsets = (const uint8_t *)rows->offsets + first * width;
    text->row_count = last + 1 - first;
    text->offset_size = width;
    return GN_MIN(end, gn_row_offset(rows->offsets, width, last + 1));
}

/* Gives the block the starts up to `end`, and the bytes that they need, short of `limit`. */
static void own_starts(struct gn_input *input, struct gn_block *block, uint64_t end, uint64_t limit)
{
    block->text.size = (uint32_t)(GN_MIN(limit, end + gn_margin(input->dict)) - block->text.offset);
    block->owned.end = (uint32_t)(end - block->text.offset);
    input->next = end;
}

/* Moves the end of a block of memory to that of a unit: back, or if that leaves nothing, on. */
static uint64_t end_at_unit(const struct gn_input *input, struct gn_block *block, uint64_t end)
{
    const gillnet_rows *rows = input->rows;
    const uint64_t begin = input->next, limit = GN_MIN(input->end, begin + GN_LONGEST_UNIT);
    uint64_t start = GN_NO_UNIT;
    if (rows) {
        const uint32_t width = (uint32_t)rows->offset_size;
        const uint64_t row = gn_row_holding(rows->offsets, width, 0, rows->count, end);
        start = gn_row_offset(rows->offsets, width, row);
        start = start > begin ? start : gn_row_offset(rows->offsets, width, row + 1);
        start = start <= GN_MAX(limit, end) ? start - begin : GN_NO_UNIT;
    } else {
        const struct gn_unit_source source = {input->bytes + (begin - input->origin),
                                              begin,
                                              input->query->flags,
                                              input->query->record_size,
                                              input->gpu,
                                              input->cuda_stream};
        block->status = gn_find_unit_start(&source, 0, end - begin, true, &start, &block->error);
        if (block->status == GILLNET_OK && start == GN_NO_UNIT)
            block->status = gn_find_unit_start(&source, end - begin, limit - begin, false, &start,
                                               &block->error);
    }
    if (block->status == GILLNET_OK && start == GN_NO_UNIT && limit < input->end)
        block->status = gn_fail_long_unit(&block->error, begin, GN_LONGEST_UNIT);
    return start == GN_NO_UNIT ? limit : begin + start;
}

static void cut_memory(struct gn_input *input, struct gn_block *block, size_t size)
{
    begin_block(input, block);
    uint64_t end = GN_MIN(input->next + size, input->end);
    if (input->dict->expressions && end < input->end)
        end = end_at_unit(input, block, end);
    if (input->rows)
        end = take_rows(input->rows, &block->text, input->next, end);
    block->text.bytes = input->bytes + (block->text.offset - input->origin);
    block->memory_kind = input->memory_kind;
    block->cuda_stream = input->cuda_stream;
    block->is_last = end == input->end;
    own_starts(input, block, end, input->limit);
}

/* Where the input ends is known only when a block is read. */
static void cut_positioned(struct gn_input *input, struct gn_block *block, size_t size)
{
    if (input->next && input->next + gn_margin(input->dict) > input->end)
        input->end = 0; /* the guess was too low */
    begin_block(input, block);
    const uint32_t more = input->dict->expressions ? GN_MIN(block->text.offset, USUAL_UNIT) : 0;
    block->text.offset -= more;
    block->owned.begin += more;
    own_starts(input, block, input->next + size, UINT64_MAX);
}

/* Makes the block the last, after a read that gave `result`. */
static void end_input(const struct gn_input *input, struct gn_block *block, ptrdiff_t result)
{
    block->is_last = true;
    block->read_error = result == 0 ? 0 : errno ? errno : EIO;
    if (block->text.size < block->owned.begin) {
        block->read_error = block->read_error ? block->read_error : GN_INPUT_SHRANK;
        block->owned.end = block->owned.begin;
    } else {
        block->owned.end = block->read_error
                               ? gn_first_undecided(input->dict, &block->text, block->owned.begin)
                               : block->text.size;
    }
}

static gillnet_status read_block(const struct gn_input *input, struct gn_block *block,
                                 const struct gn_engine *engine)
{
    struct gn_text *text = &block->text;
    const uint32_t wanted = text->size;
    if (!gn_block_reserve(block,
                          wanted - block->owned.begin + gn_context(input->dict) +
                              (input->dict->expressions ? USUAL_UNIT : 0),
                          engine))
        return gn_fail_memory(&block->error, "a block of input");
    for (text->size = 0; text->size < wanted;) {
        errno = 0;
        const ptrdiff_t got =
            input->source.read_at(input->source.context, block->buffer + text->size,
                                  wanted - text->size, text->offset + text->size);
        if (got > 0) {
            text->size += (uint32_t)got;
            continue;
        }
        end_input(input, block, got);
        /* The block before this one read its whole margin, so the input once reached that far. */
        const bool is_first = text->offset + block->owned.begin == 0;
        if (!block->read_error && !is_first &&
            text->size < block->owned.begin + gn_margin(input->dict)) {
            block->read_error = GN_INPUT_SHRANK;
            block->owned.end = block->owned.begin;
        }
        break;
    }
    return GILLNET_OK;
}

/* For bytes that have been read before, or lie before those. */
static bool read_again(const struct gn_input *input, struct gn_block *block, uint8_t *to,
                       size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        errno = 0;
        const ptrdiff_t got =
            input->source.read_at(input->source.context, to + done, size - done, offset + done);
        if (got <= 0) {
            block->is_last = true;
            block->read_error = got == 0 ? GN_INPUT_SHRANK : errno ? errno : EIO;
            block->owned.end = block->owned.begin;
            return false;
        }
        done += (size_t)got;
    }
    return true;
}

/* Where the unit that holds the block's first start begins, in the input. GN_NO_UNIT if that is too
 * far back, or a read fails. */
static uint64_t find_first_unit(const struct gn_input *input, struct gn_block *block)
{
    uint8_t earlier[BACKWARD_STEP];
    struct gn_text text = block->text;
    const uint64_t first = text.offset + block->owned.begin, limit = gn_longest_unit(input->query);
    if (text.record_size)
        return first % text.record_size <= limit ? first - first % text.record_size : GN_NO_UNIT;
    for (uint32_t size = block->owned.begin;;) {
        const uint32_t start = gn_last_unit_start(&text, 0, size);
        if (first - (text.offset + start) > limit)
            return GN_NO_UNIT;
        if (start || !text.offset)
            return text.offset + start;
        size = (uint32_t)GN_MIN(text.offset, sizeof earlier);
        text.offset -= size;
        text.bytes = earlier;
        if (!read_again(input, block, earlier, size, text.offset))
            return GN_NO_UNIT;
    }
}

/* Gives a block that has been read the units that end among its starts. */
static gillnet_status own_units(const struct gn_input *input, struct gn_block *block,
                                const struct gn_engine *engine)
{
    struct gn_text *text = &block->text;
    const uint64_t limit = gn_longest_unit(input->query), first = text->offset + block->owned.begin;
    /* A line that never ends must fail too, so now and then a block within it looks back. */
    const bool checks = first / limit != (text->offset + block->owned.end) / limit;
    if (!block->is_last || block->read_error)
        block->owned.end = gn_last_unit_start(text, block->owned.begin, block->owned.end);
    const bool is_empty = block->owned.end == block->owned.begin;
    if (is_empty && (!checks || block->read_error))
        return GILLNET_OK;
    const uint64_t start = find_first_unit(input, block);
    if (start == GN_NO_UNIT)
        return block->read_error && block->owned.end == block->owned.begin
                   ? GILLNET_OK
                   : gn_fail_long_unit(&block->error, first, limit);
    if (is_empty)
        return GILLNET_OK;
    const uint64_t offset = GN_MIN(text->offset, start - GN_MIN(start, gn_context(input->dict)));
    const uint32_t more = (uint32_t)(text->offset - offset);
    text->offset = offset;
    text->size += more;
    block->owned = (struct gn_span){(uint32_t)(start - offset), block->owned.end + more};
    if (more && !gn_block_reserve(block, text->size, engine))
        return gn_fail_memory(&block->error, "a long line");
    if (more)
        read_again(input, block, block->buffer, text->size, offset);
    return GILLNET_OK;
}

static gillnet_status fill_positioned(const struct gn_input *input, struct gn_block *block,
                                      const struct gn_engine *engine)
{
    const gillnet_status status = read_block(input, block, engine);
    return status == GILLNET_OK && input->dict->expressions ? own_units(input, block, engine)
                                                            : status;
}

/* The end of the starts that can be answered. No unit begins after the first and up to *seen. */
static uint32_t decided_end(const struct gn_input *input, const struct gn_block *block,
                            uint32_t *seen)
{
    const uint32_t end = gn_first_undecided_roughly(input->dict, &block->text, block->owned.begin);
    if (!input->dict->expressions)
        return end;
    const uint32_t low = *seen, start = gn_last_unit_start(&block->text, low, end);
    *seen = GN_MAX(low, end);
    return start > low ? start : block->owned.end;
}

static gillnet_status read_sequential(struct gn_input *input, struct gn_block *block, size_t size,
                                      const struct gn_engine *engine, bool owes_results,
                                      bool *paused)
{
    const gillnet_source *source = &input->source;
    struct gn_text *text = &block->text;
    struct gn_span *owned = &block->owned;
    begin_block(input, block);
    /* A unit that is longer than a block is held, and the block doubled until it fits. */
    const uint64_t limit = gn_longest_unit(input->query);
    if (input->dict->expressions)
        size = GN_MAX(size, GN_MIN(2 * input->held_size, GN_MAX(limit, input->held_size) + 1));
    uint32_t seen = owned->begin;
    const size_t margin = gn_margin(input->dict), wanted = owned->begin + size + margin;
    if (!gn_block_reserve(block, gn_context(input->dict) + size + margin, engine))
        return gn_fail_memory(&block->error, "a block of input");
    if (input->held_size)
        memcpy(block->buffer, input->held, input->held_size);
    text->size = (uint32_t)input->held_size;

    *paused = false;
    while (text->size < wanted) {
        if (source->would_block) {
            owned->end = decided_end(input, block, &seen);
            *paused =
                (owes_results || owned->end > owned->begin) && source->would_block(source->context);
            if (*paused)
                break;
        }
        errno = 0;
        const ptrdiff_t got =
            source->read(source->context, block->buffer + text->size, wanted - text->size);
        if (got <= 0) {
            end_input(input, block, got);
            if (input->dict->expressions && block->read_error)
                owned->end = gn_last_unit_start(text, owned->begin, owned->end);
            return GILLNET_OK;
        }
        text->size += (uint32_t)got;
    }
    owned->end = decided_end(input, block, &seen);
    if (input->dict->expressions && owned->end == owned->begin && seen - owned->begin > limit)
        return gn_fail_long_unit(&block->error, text->offset + owned->begin, limit);

    input->next = text->offset + owned->end;
    const uint32_t first_held = owned->end - GN_MIN(owned->end, gn_context(input->dict));
    input->held_size = text->size - first_held;
    if (!gn_reserve(&input->held, &input->held_capacity, input->held_size + 1, 1))
        return gn_fail_memory(&block->error, "the end of a block of input");
    memcpy(input->held, block->buffer + first_held, input->held_size);
    return GILLNET_OK;
}

const struct gn_input_ops gn_memory_input = {.cut = cut_memory};
const struct gn_input_ops gn_positioned_input = {.cut = cut_positioned, .fill = fill_positioned};
const struct gn_input_ops gn_sequential_input = {.read_next = read_sequential};
