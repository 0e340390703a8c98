/* A line needs only one match, but the filters go through all of it. Where most lines match, a copy
 * of their first bytes is searched first, and then a copy of the lines that are still open. */
#include "lib/base/status.h"
#include "lib/engine/cpu/expression_search.h"

enum {
    HEAD = 40,
    LEAST_HITS_IN_LINE = 4, /* of literals; with fewer, copying costs more than it saves */
    LARGEST_COPY = 1 << 20,
    BACKOFF = 64
};

static bool list_lines(struct gn_line_heads *heads, const struct gn_text *text, struct gn_span span)
{
    heads->lines.count = 0;
    for (uint32_t at = span.begin; gn_vector_push(&heads->lines, at);) {
        if (at == span.end)
            return gn_vector_reserve(&heads->offsets, heads->lines.count) &&
                   gn_vector_reserve(&heads->copy, span.end - span.begin);
        const uint8_t *end =
            memchr(text->bytes + at, (int)gn_terminator(text->flags), span.end - at);
        at = end ? (uint32_t)(end - text->bytes) + 1 : span.end;
    }
    return false;
}

/* Searches a copy of at most `most` bytes of each open line, and closes those that match. Adds
 * their bytes to *closed. */
static gillnet_status search_copy(struct gn_expression_search *s, const struct gn_text *text,
                                  uint32_t most, struct gn_findings *found, uint32_t *closed,
                                  gillnet_error *error)
{
    enum { IS_CLOSED = INT32_MAX };
    const uint32_t *lines = s->heads.lines.items, count = (uint32_t)s->heads.lines.count - 1;
    uint32_t *offsets = s->heads.offsets.items;
    uint8_t *copy = s->heads.copy.items;
    struct gn_text copied = {.bytes = copy, .flags = text->flags};
    s->are_cut = most != GN_NONE;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t length = lines[i + 1] - lines[i];
        const uint32_t size = !s->are_cut && offsets[i] == IS_CLOSED ? 0 : GN_MIN(length, most);
        memcpy(copy + copied.size, text->bytes + lines[i], size);
        offsets[i] = copied.size;
        copied.size += size;
        if (size && size < length)
            copy[copied.size - 1] = (uint8_t)gn_terminator(text->flags);
    }
    const uint64_t before = found->count;
    const gillnet_status status = gn_search_units(s, &copied, (struct gn_span){0, copied.size},
                                                  GILLNET_MATCH_PER_LINE, found, error);
    s->are_cut = false;
    for (uint64_t i = before; i < found->count; i++) {
        struct gn_hit *hit = &found->hits[i];
        hit->line = (uint32_t)gn_row_holding(offsets, sizeof *offsets, 0, count, hit->start);
        hit->start += lines[hit->line] - offsets[hit->line];
    }
    for (uint64_t i = before; i < found->count; i++) {
        const uint32_t line = found->hits[i].line;
        offsets[line] = IS_CLOSED;
        *closed += lines[line + 1] - lines[line];
    }
    return status;
}

static gillnet_status search_heads_first(struct gn_expression_search *s, const struct gn_text *text,
                                         struct gn_span span, struct gn_findings *found,
                                         gillnet_error *error)
{
    if (!list_lines(&s->heads, text, span))
        return gn_fail_memory(error, "a scanner's working memory");
    uint32_t closed = 0;
    const gillnet_status status = search_copy(s, text, HEAD, found, &closed, error);
    /* They pay if they close more bytes than they copy. */
    s->heads.are_used = closed > 1.25 * HEAD * (double)s->heads.lines.count;
    s->heads.backoff = BACKOFF;
    return status == GILLNET_OK && found->room == GN_HAS_ROOM
               ? search_copy(s, text, GN_NONE, found, &closed, error)
               : status;
}

gillnet_status gn_find_expressions(struct gn_expression_search *s, const struct gn_text *text,
                                   struct gn_span units, gillnet_selection selection,
                                   struct gn_findings *found, gillnet_error *error)
{
    const uint32_t size = units.end - units.begin;
    const bool can_copy =
        found->detail == GN_LIST_ANY_IN_LINE && !gn_has_rows(text) && size <= LARGEST_COPY;
    if (can_copy && (s->heads.are_used || s->regexes->always_copies_heads))
        return search_heads_first(s, text, units, found, error);
    const uint64_t before = found->count;
    const gillnet_status status = gn_search_units(s, text, units, selection, found, error);
    const uint64_t lines = found->count - before;
    s->heads.backoff -= s->heads.backoff != 0;
    s->heads.are_used = can_copy && !s->heads.backoff && lines > size / (16 * HEAD) &&
                        s->literal_hits.count >= LEAST_HITS_IN_LINE * lines;
    return status;
}
