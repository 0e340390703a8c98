/* Deciding whether a branch matches near a factor's hit, on the host and on the GPU. */
#ifndef GILLNET_REGEX_RUN_H
#define GILLNET_REGEX_RUN_H

#include "lib/regex/characters.h"

/* That a factor's hit may be part of a branch's match. The match then starts at most `lead` bytes
 * before it, and those are all in one byte set. */
struct gn_trigger {
    uint32_t branch;
    uint32_t lead, lead_bytes;
    uint32_t is_anchored; /* the match starts where its unit does */
};

enum { GN_START_PLACES = 16 }; /* the first bytes of a unit that rule starters out */

/* A branch that is tried from the start of each unit whose length is within these bounds. */
struct gn_starter {
    uint32_t branch;
    uint32_t shortest, longest;
    uint32_t is_anchored; /* otherwise it may match anywhere */
};

/* All of a thread's DFAs lie in one table of words, after a word for each that gives its place, or
 * 0. Each begins with these, and goes on with a start state for each class of the character before,
 * each interval's first code, and its class. A state is the place of its row, which has the next
 * state for each class. */
enum {
    GN_DFA_IDLE_END, /* a state before this is idle: no match is under way */
    GN_DFA_CLASSES,
    GN_DFA_INTERVALS,
    GN_DFA_EDGE_CLASS,
    GN_DFA_BYTE_CLASSES, /* 256 bytes. A byte that must be decoded has class 0, which leads nowhere
                          */
    GN_DFA_STARTS = GN_DFA_BYTE_CLASSES + 64
};

/* The first two also stand in the table, in place of a state. */
enum gn_verdict { GN_UNKNOWN, GN_MATCHES, GN_NO_MATCH };

struct gn_run {
    uint32_t at, state;
    uint32_t next_class; /* for which the table has no state yet */
};

GN_INLINE uint32_t gn_class_of(const uint32_t *dfa, uint32_t code)
{
    if (code == GN_EDGE)
        return dfa[GN_DFA_EDGE_CLASS];
    const uint32_t quick = code < 256 ? ((const uint8_t *)(dfa + GN_DFA_BYTE_CLASSES))[code] : 0;
    if (quick)
        return quick;
    const uint32_t *first = dfa + GN_DFA_STARTS + dfa[GN_DFA_CLASSES];
    for (uint32_t count = dfa[GN_DFA_INTERVALS]; count > 1; count -= count / 2)
        first += first[count / 2] <= code ? count / 2 : 0;
    return first[dfa[GN_DFA_INTERVALS]];
}

GN_INLINE uint32_t gn_start_state(const uint32_t *dfa, const struct gn_units *units, uint32_t at)
{
    uint32_t length;
    return dfa[GN_DFA_STARTS + gn_class_of(dfa, gn_character_before(units, at, &length))];
}

/* The earliest start, from `floor` on, of a match that the hit triggers. */
GN_INLINE uint32_t gn_earliest_start(const struct gn_units *units, uint32_t hit, uint32_t floor,
                                     uint32_t lead, const struct gn_byte_set *lead_bytes)
{
    floor = GN_MAX(floor, hit - GN_MIN(hit, lead));
    while (hit > floor && gn_has_byte(lead_bytes, units->bytes[hit - 1]) &&
           units->bytes[hit - 1] != units->separator)
        hit--;
    return gn_character_start(units, hit);
}

/* Runs until a match ends, or none is left that starts at or before `last_start`, or the table has
 * no state to go to. After GN_NO_MATCH, no match starts before run->at. It also gives up, with
 * class 0, on reaching `limit` within the unit. */
GN_INLINE enum gn_verdict gn_run_dfa(const uint32_t *table, const uint32_t *dfa,
                                     const struct gn_units *units, uint32_t last_start,
                                     uint32_t limit, struct gn_run *run)
{
    const uint8_t *classes = (const uint8_t *)(dfa + GN_DFA_BYTE_CLASSES), *bytes = units->bytes;
    const uint32_t idle_end = dfa[GN_DFA_IDLE_END], end = GN_MIN(limit, units->span.end);
    uint32_t at = run->at, state = run->state, next, length;
    for (;;) {
        for (; at < end; at++, state = next) {
            next = (table + classes[bytes[at]])[state];
            if (next < (at >= last_start ? idle_end : (uint32_t)GN_NO_MATCH))
                break;
        }
        const uint32_t code = gn_character_at(units, at, &length);
        run->next_class = at < limit ? gn_class_of(dfa, code) : 0;
        next = table[state + run->next_class];
        run->at = at;
        run->state = state;
        if (next < GN_NO_MATCH)
            return (enum gn_verdict)next;
        run->at = at += length;
        if (code == GN_EDGE || (next < idle_end && at > last_start))
            return GN_NO_MATCH;
        state = next;
    }
}

#endif
