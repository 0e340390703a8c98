/* What one thread's CPU engine works on, whatever its instruction set. */
#ifndef GILLNET_ENGINE_CPU_STATE_H
#define GILLNET_ENGINE_CPU_STATE_H

#include "lib/engine/cpu/budget.h"
#include "lib/engine/cpu/fetch.h"
#include "lib/engine/cpu/pair_teddy.h"
#include "lib/engine/cpu/shift_or.h"
#include "lib/engine/cpu/tokens.h"
#include "lib/engine/engine.h"

enum {
    GN_TILE_PADDING = 192, /* that a pass may read beyond its keys' starts */
    GN_BITMAP_WORDS = GN_TILE / 64 + 8,
    GN_HASH_ROOM = GN_TILE + 64,
    GN_KEYS_AT_ONCE = 128,
    GN_MOST_CANDIDATE_ENTRIES = 512,
    GN_MOST_STARTS_AT_ONCE = 256, /* in the prefix search */
    GN_SIGHTINGS = 1024
};

/* Where keys may begin: `size` positions, which are those from `at` on in the haystack. */
struct gn_tile {
    const uint8_t *bytes;
    uint32_t at, size;
    const uint8_t *haystack;
    uint32_t haystack_size;
    bool is_one_run; /* of one byte, as far as its keys reach */
};

/* One call's search, and where its matches go. */
struct gn_sink {
    const struct gn_view *view;
    const struct gn_text *text;
    struct gn_span owned;
    struct gn_findings *found;
    /* NULL, or the haystack is a fully folded copy of the text from owned.begin on, and this says
     * where each of its bytes came from. */
    const uint32_t *origins;
    struct gn_span tile;
    /* In per-line mode, a bitmap of the tile's starts that are still to be searched; else NULL. */
    uint64_t *open_starts;
    bool has_answered_lines;      /* some line of the tile has its match */
    struct gn_span last_answered; /* the starts in the tile that the latest match closed */
    int64_t token_budget;         /* how many more patterns the tokens may lead to */
};

/* A filter that did not pay on one tile is left out for some more. These count them down. */
struct gn_backoff {
    uint32_t teddy, pair_teddy, narrowing;
};

/* The text decides how much Teddy must test. It starts as planned, and tests more while that pays.
 */
struct gn_teddy_effort {
    uint32_t tiles;         /* until it starts again */
    uint32_t positions;     /* 0 if the Bloom filter is faster */
    bool takes_low_nibbles; /* alone, which is cheaper and tells less */
    double waste;           /* in cycles for each byte: what false candidates have lately cost */
};

/* What the shift-or filter passed of a tile. */
struct gn_shift_or_candidates {
    size_t count;
    uint16_t candidates[GN_TILE + 64];
    uint8_t lacking[GN_TILE + 64];
};

/* Where a long prefix of a literal last ended in the text, and a period that it has, or 0. */
struct gn_sighting {
    uint32_t offset, length;
    uint32_t end, period;
};

/* For the prefix search. What it points to is made when it is first needed. */
struct gn_prefix_memory {
    uint8_t *copy;
    uint64_t *hashes, *resumptions;
    uint32_t *successors; /* by a literal's number: the one that was found after it last time */
    struct gn_sighting *sightings;
    size_t trie_backoff; /* the bytes to search before trying the trie again */
    size_t copy_capacity, resumption_capacity;
    uint32_t starts[GN_MOST_STARTS_AT_ONCE], levels[GN_MOST_STARTS_AT_ONCE];
};

struct gn_cpu {
    const gillnet_dict *dict;
    const struct gn_isa *isa;
    struct gn_text text;
    struct gn_sink sink;
    uint8_t *folded, *fully_folded;
    uint32_t *origins;
    size_t folded_capacity, fully_folded_capacity, origin_capacity;
    struct gn_backoff backoffs[GN_MAX_CLASSES];
    struct gn_teddy_effort teddy_efforts[GN_MAX_CLASSES];
    struct gn_shift_or_choice choice;
    uint32_t token_budget;
    size_t token_backoff; /* the bytes to search before trying tokens again */
    const struct gn_pair_teddy *pair_teddy;
    size_t pair_teddy_delay;               /* the bytes to search before making it */
    bool has_pair_hashes, has_byte_hashes; /* of the tile at hand */
    struct gn_budget budget;
    struct gn_prefix_memory prefix_memory;

    /* These have a bit for each position in the tile, or for each probe. */
    uint64_t bitmap[GN_BITMAP_WORDS];
    uint64_t candidates[GN_BITMAP_WORDS];
    uint64_t token_ends[GN_BITMAP_WORDS];
    uint64_t open_starts[GN_BITMAP_WORDS];

    uint16_t probes[GN_TILE + 64];
    uint16_t keys[GN_TILE + 64];
    uint64_t candidate_entries[GN_MOST_CANDIDATE_ENTRIES];
    struct gn_shift_or_candidates passed;
    /* A byte for each hash of each position, and room to align them. */
    uint16_t pair_hashes[((GN_PAIR_HASHES + 1) * GN_HASH_ROOM + 64) / 2];
    uint8_t padded[GN_TILE + GN_TILE_PADDING];
};

/* The rare ways of reporting a literal, kept out of the loops. */
bool gn_found_in_fully_folded(struct gn_sink *sink, struct gn_entry entry, uint32_t start);
/* In per-line mode: whether a hit at `start` is needed. If so, the rest of its line is closed. */
bool gn_answer_line(struct gn_sink *sink, uint32_t start);

static inline void gn_add_match(struct gn_findings *found, struct gn_span match, uint32_t pattern)
{
    if (found->detail == GN_COUNT)
        found->count++;
    else if (found->count < GN_MIN(found->capacity, found->limit) || gn_findings_reserve(found, 1))
        found->hits[found->count++] =
            (struct gn_hit){match.begin, match.end - match.begin, pattern, 0};
}

/* Finds the literals that start in `starts`, but for the raw class's. It needs cpu->budget.table,
 * and returns about how many cycles it took. */
uint64_t gn_search_prefixes(struct gn_cpu *cpu, const uint8_t *haystack, uint32_t size,
                            struct gn_span starts);

/* Finds the literals of the matches that start in `starts`. The raw class reads `raw`, or is left
 * out if that is NULL. */
void gn_search_haystack(struct gn_cpu *cpu, const uint8_t *folded, const uint8_t *raw,
                        uint32_t size, struct gn_span starts);

#endif
