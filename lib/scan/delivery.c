#include "lib/scan/delivery.h"

#include "lib/base/status.h"

#include <inttypes.h>

enum {
    KNOWN_FLAGS = GILLNET_LINE_NUMBERS | GILLNET_NUL_ENDS_LINES | GILLNET_CR_IS_TEXT |
                  GILLNET_ASCII_WORDS | GILLNET_ANY_IN_LINE | GILLNET_KEEP_LINES |
                  GILLNET_EMPTY_MATCHES,
    MATCHES_PER_CALL = 512
};

/* An engine may not leave hits out, or only count them, if some will be dropped later. */
static enum gn_detail detail_for(const gillnet_query *query, bool drops_hits)
{
    if (query->selection == GILLNET_MATCH_PER_LINE && drops_hits)
        return GN_LIST_WITH_LINES;
    if (query->selection == GILLNET_MATCH_PER_LINE)
        return query->flags & GILLNET_ANY_IN_LINE || !(query->on_results || query->pattern_counts)
                   ? GN_LIST_ANY_IN_LINE
                   : GN_LIST_FIRST_IN_LINE;
    if (query->on_results && query->flags & GILLNET_LINE_NUMBERS)
        return GN_LIST_WITH_LINES;
    if (query->on_results || query->row_hits || query->selection != GILLNET_MATCH_ALL || drops_hits)
        return GN_LIST_IN_ORDER;
    return query->pattern_counts ? GN_LIST : GN_COUNT;
}

gillnet_status gn_delivery_begin(struct gn_delivery *out, const gillnet_dict *dict,
                                 const gillnet_query *query, const gillnet_rows *rows,
                                 gillnet_error *error)
{
    *out = (struct gn_delivery){.patterns = &dict->patterns, .rows = rows, .line = 1};
    gillnet_query *ours = &out->query;
    const gillnet_status status =
        gn_import_struct(ours, sizeof *ours, query, "gillnet_query", error);
    if (status != GILLNET_OK)
        return status;
    if ((unsigned)ours->selection > GILLNET_MATCH_COVER)
        return gn_fail(error, GILLNET_INVALID_ARGUMENT, "the query's selection, %d, is unknown",
                       (int)ours->selection);
    if (ours->flags & ~(uint32_t)KNOWN_FLAGS)
        return gn_fail(error, GILLNET_INVALID_ARGUMENT, "the query has unknown flags: 0x%" PRIx32,
                       ours->flags & ~(uint32_t)KNOWN_FLAGS);
    if (rows && (ours->record_size || ours->flags & GILLNET_LINE_NUMBERS))
        return gn_fail(error, GILLNET_INVALID_ARGUMENT,
                       "a batch of rows has neither records nor line numbers");
    out->detail = detail_for(ours, dict->patterns.allow_count || dict->patterns.normalization);
    return GILLNET_OK;
}

/* Gallops from the latest match's row, since the next is often near. */
static uint64_t row_holding(struct gn_delivery *delivery, uint64_t offset)
{
    const gillnet_rows *rows = delivery->rows;
    if (!rows)
        return delivery->query.record_size ? offset / delivery->query.record_size : 0;
    const uint32_t width = (uint32_t)rows->offset_size;
    uint64_t low = delivery->row, stride = 1;
    for (;
         low + stride < rows->count && gn_row_offset(rows->offsets, width, low + stride) <= offset;
         stride *= 2)
        low += stride;
    return delivery->row =
               gn_row_holding(rows->offsets, width, low, GN_MIN(low + stride, rows->count), offset);
}

/* Removes the allowed patterns' hits and those within them, and returns how many are left. */
static size_t drop_allowed(struct gn_delivery *delivery, const struct gn_block *block)
{
    struct gn_hit *hits = block->found.hits;
    const uint64_t offset = block->text.offset;
    size_t kept = 0;
    for (size_t first = 0, end = 0; first < block->found.count; first = end) {
        for (; end < block->found.count && hits[end].start == hits[first].start; end++)
            if (gn_pattern_kind(delivery->patterns, hits[end].pattern & GN_ID_MASK) ==
                GILLNET_PATTERN_ALLOW)
                delivery->allowed_until =
                    GN_MAX(delivery->allowed_until, offset + hits[end].start + hits[end].length);
        for (size_t i = first; i < end; i++)
            if (offset + hits[i].start + GN_MAX(hits[i].length, 1u) > delivery->allowed_until)
                hits[kept++] = hits[i];
    }
    return kept;
}

/* The next hit that the selection keeps, or NULL. Moves *next past those that it has settled. */
static const struct gn_hit *select_next(struct gn_delivery *delivery, const struct gn_block *block,
                                        const struct gn_hit **next, const struct gn_hit *end)
{
    const gillnet_selection selection = delivery->query.selection;
    while (*next < end) {
        const struct gn_hit *hit = (*next)++;
        const uint64_t start = block->text.offset + hit->start;
        if (selection == GILLNET_MATCH_ALL)
            return hit;
        if (selection == GILLNET_MATCH_PER_LINE) {
            const uint64_t line = delivery->line + hit->line, row = row_holding(delivery, start);
            if (line == delivery->matched_line && row == delivery->matched_row)
                continue;
            delivery->matched_line = line;
            delivery->matched_row = row;
            return hit;
        }
        if (start < delivery->free_from && selection != GILLNET_MATCH_COVER)
            continue;
        for (; selection != GILLNET_MATCH_FIRST && *next < end && (*next)->start == hit->start;
             ++*next)
            hit = (*next)->length > hit->length ? *next : hit;
        /* An expression's empty match is not reported, but those after it in order yield to it. */
        const uint64_t reach = start + GN_MAX(hit->length, 1u);
        if (reach <= delivery->free_from)
            continue;
        delivery->free_from = reach;
        if (hit->length)
            return hit;
    }
    return NULL;
}

static gillnet_status stopped(gillnet_error *error)
{
    return gn_fail(error, GILLNET_STOPPED, "a callback stopped the scan");
}

/* Ends the stretch at `end` in the block, hands it over, and begins the next one there. */
static bool hand_over(const gillnet_query *query, const struct gn_block *block,
                      gillnet_results *stretch, uint32_t end)
{
    const size_t begin = (size_t)(stretch->offset - block->text.offset);
    stretch->size = end - begin;
    stretch->bytes = block->memory_kind == GN_ON_DEVICE ? NULL : block->text.bytes + begin;
    const bool goes_on = query->on_results(query->context, stretch);
    stretch->offset = block->text.offset + end;
    stretch->count = 0;
    return goes_on;
}

static gillnet_status deliver_in_order(struct gn_delivery *delivery, const struct gn_block *block,
                                       gillnet_error *error)
{
    const gillnet_query *query = &delivery->query;
    const struct gn_findings *found = &block->found;
    const gillnet_rows *rows = delivery->rows;
    const bool has_lines = query->flags & GILLNET_LINE_NUMBERS;
    gillnet_match matches[MATCHES_PER_CALL];
    uint8_t forms[MATCHES_PER_CALL];
    gillnet_results stretch = {.matches = matches,
                               .forms = delivery->patterns->forms ? forms : NULL,
                               .offset = block->text.offset + found->searched.begin,
                               .line = has_lines ? delivery->line : 0};
    const size_t count =
        delivery->patterns->allow_count ? drop_allowed(delivery, block) : found->count;
    const struct gn_hit *next = found->hits, *end = count ? next + count : next;
    for (const struct gn_hit *hit; (hit = select_next(delivery, block, &next, end));) {
        const uint32_t id = hit->pattern & GN_ID_MASK;
        delivery->total++;
        if (query->pattern_counts)
            query->pattern_counts[id]++;
        if (!query->on_results && !query->row_hits)
            continue;
        const uint64_t start = block->text.offset + hit->start, row = row_holding(delivery, start);
        if (query->row_hits && row >= query->row_capacity)
            return gn_fail(error, GILLNET_INVALID_ARGUMENT,
                           "row %" PRIu64 " has a match, but row_capacity is %zu", row,
                           query->row_capacity);
        if (query->row_hits)
            query->row_hits[row] = 1;
        if (!query->on_results)
            continue;
        const uint64_t line = has_lines ? delivery->line + hit->line : 0;
        if (stretch.count == MATCHES_PER_CALL) {
            if (!hand_over(query, block, &stretch, hit->start))
                return stopped(error);
            stretch.line = line;
        }
        const uint64_t origin =
            rows ? gn_row_offset(rows->offsets, (uint32_t)rows->offset_size, row) : 0;
        /* The callback is likely to read the match, which another core's cache holds. */
        if (block->memory_kind != GN_ON_DEVICE)
            __builtin_prefetch(block->text.bytes + hit->start);
        forms[stretch.count] = (uint8_t)(hit->pattern >> GN_FORM_SHIFT);
        matches[stretch.count++] = (gillnet_match){start - origin, row, line, hit->length, id};
    }
    if (query->on_results && !hand_over(query, block, &stretch, found->searched.end))
        return stopped(error);
    return GILLNET_OK;
}

gillnet_status gn_deliver(struct gn_delivery *delivery, const struct gn_block *block,
                          gillnet_error *error)
{
    const gillnet_query *query = &delivery->query;
    const struct gn_findings *found = &block->found;
    if (found->searched.begin == found->searched.end)
        return GILLNET_OK;
    if (delivery->detail >= GN_LIST_IN_ORDER) {
        const gillnet_status status = deliver_in_order(delivery, block, error);
        if (status != GILLNET_OK)
            return status;
    } else {
        delivery->total += found->count;
        for (uint64_t i = 0; query->pattern_counts && i < found->count; i++)
            query->pattern_counts[found->hits[i].pattern & GN_ID_MASK]++;
    }
    delivery->line += found->terminators;
    delivery->bytes_done += found->searched.end - found->searched.begin;
    if (query->on_progress && !query->on_progress(query->context, delivery->bytes_done))
        return stopped(error);
    return GILLNET_OK;
}
