/* From the longest literal at a start to the hits that are needed there. Part of prefix_search.c.
 */
#ifndef GILLNET_ENGINE_CPU_PREFIX_HITS_H
#define GILLNET_ENGINE_CPU_PREFIX_HITS_H

#include "lib/engine/cpu/bitmap.h"
#include "lib/engine/cpu/state.h"

struct reporter {
    struct gn_sink *sink;
    const struct gn_prefix_table *table;
    const struct gn_patterns *patterns;
    struct gn_haystack haystack;
    enum gn_needed needed;
    bool only_boundary_matters; /* so equal literals are accepted alike */
    /* NULL, or a bit for each start from the first owned on: the selection might go on from there.
     * That depends on earlier text too, but all of its ways through the text soon meet. */
    uint64_t *resumptions;
    uint32_t covered; /* the furthest end of a hit so far */
};

GN_INLINE struct gn_entry entry_at(const struct reporter *r, uint32_t place)
{
    return r->sink->view->entries[r->table->order[place]];
}

/* The next shorter literal to try. A variable fold stands in the text where the links assume ASCII.
 */
GN_INLINE uint32_t next_possible(const struct reporter *r, uint32_t literal)
{
    const struct gn_linked_literal *own = &r->table->literals[literal];
    return r->sink->origins ? own->prefix : own->possible;
}

/* Whether the entry, whose literal occurs at `start` but perhaps for its case, gave a hit. */
static bool report_entry(struct reporter *r, struct gn_entry entry, uint32_t start)
{
    struct gn_sink *sink = r->sink;
    struct gn_span match = {start, start + gn_literal_length(entry)};
    if (!gn_case_agrees(sink->view, r->table, entry, r->haystack, start))
        return false;
    if (sink->origins)
        return gn_found_in_fully_folded(sink, entry, start);
    if (!gn_accept(sink->view, sink->text, sink->owned, entry, &match, NULL))
        return false;
    gn_add_match(sink->found, match, entry.pattern);
    r->covered = GN_MAX(r->covered, match.end);
    if (r->resumptions && match.end < sink->owned.end)
        gn_set_bit(r->resumptions, match.end - sink->owned.begin);
    return true;
}

/* Reports the literal's first entry that gives a hit. Returns its place, or GN_NO_ENTRY. */
static uint32_t report_literal(struct reporter *r, uint32_t literal, uint32_t start)
{
    const struct gn_linked_literal *own = &r->table->literals[literal];
    const uint32_t end = r->only_boundary_matters ? own->first + 1 : own[1].first;
    for (uint32_t place = own->first; place < end; place++)
        if (report_entry(r, entry_at(r, place), start))
            return place;
    return GN_NO_ENTRY;
}

static void report_all(struct reporter *r, uint32_t literal, uint32_t start)
{
    for (; literal != GN_NO_ENTRY && r->sink->found->room == GN_HAS_ROOM;
         literal = next_possible(r, literal)) {
        const uint32_t first = report_literal(r, literal, start);
        const uint32_t end = r->table->literals[literal + 1].first;
        for (uint32_t place = first + 1; first != GN_NO_ENTRY && place < end; place++)
            report_entry(r, entry_at(r, place), start);
    }
}

/* While the entry with the lowest id is refused, the longest literal is settled on its own. */
static void report_lowest(struct reporter *r, uint32_t literal, uint32_t start)
{
    const struct gn_linked_literal *literals = r->table->literals;
    for (; literal != GN_NO_ENTRY; literal = literals[literal].possible) {
        if (report_entry(r, entry_at(r, literals[literals[literal].lowest].first), start))
            return;
        report_literal(r, literal, start);
    }
}

GN_INLINE bool is_allowed(const struct reporter *r, uint32_t place)
{
    return gn_pattern_kind(r->patterns, entry_at(r, place).pattern & GN_ID_MASK) ==
           GILLNET_PATTERN_ALLOW;
}

static void report_longest_allowed(struct reporter *r, uint32_t literal, uint32_t start)
{
    const struct gn_linked_literal *literals = r->table->literals;
    while (literal != GN_NO_ENTRY && (literal = literals[literal].allowed) != GN_NO_ENTRY) {
        for (uint32_t place = literals[literal].first; place < literals[literal + 1].first; place++)
            if (is_allowed(r, place) && report_entry(r, entry_at(r, place), start))
                return;
        literal = literals[literal].possible;
    }
}

static void report_longest(struct reporter *r, uint32_t literal, uint32_t start)
{
    for (; literal != GN_NO_ENTRY; literal = next_possible(r, literal)) {
        if (r->needed == GN_COVERING && start + r->table->literals[literal].length <= r->covered)
            return;
        const uint32_t place = report_literal(r, literal, start);
        if (place == GN_NO_ENTRY)
            continue;
        if (r->patterns->allow_count && !is_allowed(r, place))
            report_longest_allowed(r, literal, start);
        return;
    }
}

/* For a literal that nothing can refuse, where any hit will do. */
GN_INLINE void report_accepted(struct reporter *r, uint32_t literal, uint32_t start)
{
    const struct gn_linked_literal *own = &r->table->literals[literal];
    gn_add_match(r->sink->found, (struct gn_span){start, start + own->length},
                 entry_at(r, own->first).pattern);
}

static void report_start(struct reporter *r, uint32_t literal, uint32_t start)
{
    const struct gn_sink *sink = r->sink;
    if (sink->found->detail == GN_COUNT && r->only_boundary_matters)
        sink->found->count +=
            gn_count_prefixes(sink->view, sink->text, sink->owned, r->table, literal, start);
    else if (r->needed == GN_EVERY_HIT)
        report_all(r, literal, start);
    else if (r->needed == GN_LOWEST_AT_START || r->needed == GN_LEFTMOST_FIRST)
        report_lowest(r, literal, start);
    else
        report_longest(r, literal, start);
}

#endif
