#include "lib/scan/input.h"

#include "lib/base/memory.h"
#include "lib/base/status.h"

#include <errno.h>

/* Empty rows take no bytes, but their offsets go to the GPU. */
enum { MOST_ROWS = 1 << 17 };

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
        return selection == GILLNET_MATCH_FIRST && !patterns->normalization ? GN_LEFTMOST_FIRST
                                                                            : GN_LOWEST_AT_START;
    }
    if (patterns->normalization)
        return GN_EVERY_HIT;
    if (patterns->allow_count)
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

static void cut_memory(struct gn_input *input, struct gn_block *block, size_t size)
{
    begin_block(input, block);
    uint64_t end = GN_MIN(input->next + size, input->end);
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

static gillnet_status fill_positioned(const struct gn_input *input, struct gn_block *block,
                                      const struct gn_engine *engine)
{
    struct gn_text *text = &block->text;
    const uint32_t wanted = text->size;
    if (!gn_block_reserve(block, wanted - block->owned.begin + gn_context(input->dict), engine))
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

static gillnet_status read_sequential(struct gn_input *input, struct gn_block *block, size_t size,
                                      const struct gn_engine *engine, bool owes_results,
                                      bool *paused)
{
    const gillnet_source *source = &input->source;
    struct gn_text *text = &block->text;
    struct gn_span *owned = &block->owned;
    begin_block(input, block);
    const size_t margin = gn_margin(input->dict), wanted = owned->begin + size + margin;
    if (!gn_block_reserve(block, gn_context(input->dict) + size + margin, engine))
        return gn_fail_memory(&block->error, "a block of input");
    if (input->held_size)
        memcpy(block->buffer, input->held, input->held_size);
    text->size = (uint32_t)input->held_size;

    *paused = false;
    while (text->size < wanted) {
        if (source->would_block) {
            owned->end = gn_first_undecided_roughly(input->dict, text, owned->begin);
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
            return GILLNET_OK;
        }
        text->size += (uint32_t)got;
    }
    owned->end = gn_first_undecided_roughly(input->dict, text, owned->begin);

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
