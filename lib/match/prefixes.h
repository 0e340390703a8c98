/* The table for the prefix search, whose cost for each start is bounded whatever the list.
 *
 * It finds the longest literal at a start by halving among the literals' lengths (Waldvogel and
 * others, "Scalable High Speed IP Routing Lookups", SIGCOMM 1997). Each distinct length is a level.
 * A literal leaves a marker, its own prefix, at each level where that search must turn towards it.
 * So a text that lacks a level's markers has no literal among the longer levels still in question.
 * A rolling hash makes a probe cost the same at any length.
 *
 * The other literals at that start are prefixes of the longest, and links lead to them. */
#ifndef GILLNET_MATCH_PREFIXES_H
#define GILLNET_MATCH_PREFIXES_H

#include "lib/match/accept.h"
#include "lib/match/compare.h"

struct gn_level {
    uint32_t length;    /* UINT32_MAX past the last level */
    uint64_t power;     /* of GN_ROLLING_FACTOR, by its whole words */
    uint64_t tail_mask; /* for the bytes after those */
};

struct gn_marker {
    uint32_t tag;
    uint32_t level;   /* 0 in an empty slot */
    uint32_t offset;  /* of its bytes */
    uint32_t literal; /* the longest that it begins with, or GN_NO_ENTRY */
};

/* One distinct literal. Each link leads to a prefix of it, or is GN_NO_ENTRY. A prefix ends before
 * a known byte, and that often settles whether the boundary lets it end there. */
struct gn_linked_literal {
    uint32_t first; /* of its entries in `order`, which end where the next literal's begin */
    uint32_t offset, length;
    uint32_t next_bytes; /* gn_byte_bit() of each byte that follows it in a longer literal */
    uint32_t prefix;     /* the longest */
    uint32_t possible;   /* the longest that the boundary may accept */
    /* Among the possible ones and itself: the one with the lowest id, and the longest that has an
     * allowed pattern. */
    uint32_t lowest, allowed;
    uint32_t unsettled; /* the longest that the boundary may accept or refuse */
    uint32_t accepted;  /* how many of its prefixes' entries the boundary surely accepts */
};

struct gn_hash_filter {
    uint32_t *words;
    uint32_t count;
};

struct gn_prefix_table {
    const uint8_t *bytes; /* the search bytes, or a copy in upper case if any entry ignores case */
    bool has_mixed_case;  /* some entries ignore case, and some do not */
    bool has_start_test;  /* all entries have one boundary, which can be tested before the search */
    bool only_boundary_matters; /* to acceptance, so equal literals are accepted alike */
    bool is_deeply_nested;      /* one start can have many hits */
    bool alphabet[256];         /* the bytes that the literals have */
    uint32_t *order;            /* the entries' numbers, by literal and then id */
    uint32_t literal_count;
    struct gn_linked_literal *literals;
    struct gn_level *levels; /* from 1; there are 2 * top_level in all */
    uint32_t top_level;      /* the first that is probed: a power of two */
    uint32_t longest;
    struct gn_marker *markers;
    uint32_t slot_count;
    struct gn_hash_filter marker_filter;
    struct gn_hash_filter head_filter; /* has each literal's prefix at level 1 */
};

#define GN_ROLLING_FACTOR 0x9E3779B97F4A7C15u

/* Adds eight bytes to a hash. They are mixed first, since a sum of products never lets a high bit
 * reach a lower one. */
GN_INLINE uint64_t gn_roll(uint64_t hash, uint64_t word)
{
    word = (word ^ word >> 29) * 0xD6E8FEB86659FD93;
    return hash * GN_ROLLING_FACTOR + (word ^ word >> 32);
}

/* Of a level's length of bytes, whose whole words roll to `words`. `next` is the word after those.
 */
GN_INLINE uint64_t gn_prefix_hash(const struct gn_level *level, uint64_t words, uint64_t next)
{
    const uint64_t tail = next & level->tail_mask;
    const uint64_t sum = words + (tail << 8 | (uint8_t)level->length) * 0xC2B2AE3D27D4EB4F;
    return (sum ^ sum >> 32) * 0xD6E8FEB86659FD93;
}

GN_INLINE uint32_t gn_byte_bit(uint8_t byte)
{
    return 1u << (byte + 7 * (byte >> 5)) % 32;
}

/* One of `count` places. */
GN_INLINE uint32_t gn_place_of(uint64_t hash, uint32_t count)
{
    return (uint32_t)((hash >> 32) * count >> 32);
}

GN_INLINE uint32_t gn_filter_has(struct gn_hash_filter filter, uint64_t hash)
{
    return gn_bloom_has(filter.words[gn_place_of(hash, filter.count)], (uint32_t)hash);
}

GN_INLINE uint32_t gn_next_slot(const struct gn_prefix_table *table, uint32_t slot)
{
    return slot + 1 < table->slot_count ? slot + 1 : 0;
}

/* For a table with a start test. */
GN_INLINE bool gn_boundary_accepts_start(const struct gn_view *view, const struct gn_text *text,
                                         struct gn_span row, uint32_t start)
{
    const uint32_t boundary = view->traits.boundary;
    const struct gn_span rest = {start, row.end};
    return boundary == GILLNET_BOUNDARY_LINE || boundary == GILLNET_BOUNDARY_ANY_LINE
               ? gn_is_whole_line(text, row, rest, boundary == GILLNET_BOUNDARY_ANY_LINE)
               : gn_is_word_edge(view, text, row, start, true);
}

/* For an entry whose literal the search has found at `start`. */
GN_INLINE bool gn_case_agrees(const struct gn_view *view, const struct gn_prefix_table *table,
                              struct gn_entry entry, struct gn_haystack text, uint32_t start)
{
    return !table->has_mixed_case || entry.shape & GN_CASELESS ||
           gn_literal_occurs(view, entry, text, start);
}

/* The matches at an owned start, from the longest literal there that fits in the row. Only the
 * boundary may matter, and that has accepted the start. */
GN_INLINE uint64_t gn_count_prefixes(const struct gn_view *view, const struct gn_text *text,
                                     struct gn_span owned, const struct gn_prefix_table *table,
                                     uint32_t literal, uint32_t start)
{
    const struct gn_linked_literal *literals = table->literals;
    uint64_t count = literals[literal].accepted;
    for (; literal != GN_NO_ENTRY; literal = literals[literal].unsettled) {
        struct gn_span match = {start, start + literals[literal].length};
        if (view->traits.boundary == GILLNET_BOUNDARY_NONE ||
            gn_accept(view, text, owned, view->entries[table->order[literals[literal].first]],
                      &match, NULL))
            count += literals[literal + 1].first - literals[literal].first;
    }
    return count;
}

#endif
