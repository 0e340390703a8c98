/* What the engines have found in one text. */
#ifndef GILLNET_MATCH_FINDINGS_H
#define GILLNET_MATCH_FINDINGS_H

#include "lib/match/text.h"

#include <stddef.h>

/* How much a scan needs to know. Each is sorted and numbered if one before it is, so they are
 * compared with >=. The last two may have fewer hits. */
enum gn_detail {
    GN_COUNT,
    GN_LIST,
    GN_LIST_IN_ORDER,
    GN_LIST_WITH_LINES,
    GN_LIST_FIRST_IN_LINE, /* any hit after the first of its line may be left out */
    GN_LIST_ANY_IN_LINE    /* all but one hit of a line may be */
};

/* Which hits delivery could select. An engine may leave the others out, and need not. */
enum gn_needed {
    GN_EVERY_HIT,
    GN_LOWEST_AT_START,  /* of those with one start, the lowest id */
    GN_LONGEST_AT_START, /* the longest, and also the longest of an allowed pattern */
    /* These are the selections themselves, so a hit can rule out others that start within it. */
    GN_LEFTMOST_FIRST,
    GN_LEFTMOST_LONGEST,
    GN_COVERING
};

/* GN_OVER_BUDGET: the search was too slow, and has stopped so that it can be done another way. */
enum gn_room { GN_HAS_ROOM, GN_AT_LIMIT, GN_NO_MEMORY, GN_OVER_BUDGET };

struct gn_findings {
    enum gn_detail detail;
    enum gn_needed needed;
    uint64_t count;
    struct gn_hit *hits; /* `count` of them, unless the detail is GN_COUNT */
    size_t capacity;
    size_t limit;      /* on `count`, when listing */
    enum gn_room room; /* unless GN_HAS_ROOM, some hits are missing */

    struct gn_span searched; /* the starts that all this is about */
    uint32_t terminators;    /* among them, if lines are wanted */
};

/* Makes room for `more` hits, or says in `room` why not. */
bool gn_findings_reserve(struct gn_findings *found, uint64_t more);

struct gn_sorter {
    struct gn_hit *hits;
    uint32_t *counts;
    size_t hit_capacity, count_capacity;
};

/* Orders hits that start in `span` by start and then pattern. False if memory runs out. */
bool gn_sort_hits(struct gn_sorter *sorter, struct gn_hit *hits, size_t count, struct gn_span span);
void gn_sorter_free(struct gn_sorter *sorter);

#endif
