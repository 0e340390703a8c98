/* What each instruction set provides, and the state that it works on. */
#ifndef GILLNET_CPU_ISA_H
#define GILLNET_CPU_ISA_H

#include "cpu/cpu.h"
#include "cpu/weaving.h"
#include "dictionary/tokens.h"

enum {
    /* Every class passes over a tile while it is in the first cache. */
    GN_TILE = 8192,
    GN_TILE_PADDING = 192, /* that a pass may read beyond its keys' starts */
    GN_MARK_WORDS = GN_TILE / 64 + 8,
    GN_KEYS_AT_ONCE = 128,
    GN_MOST_PAIRS = 512
};

/* Where keys may begin: `size` places, which are those from `at` on in the haystack. */
struct gn_tile {
    const uint8_t *bytes;
    uint32_t at, size;
    const uint8_t *haystack;
    uint32_t haystack_size;
    bool is_one_run; /* of one byte, as far as its keys reach */
};

/* One call's search. */
struct gn_sink {
    const struct gn_view *view;
    const struct gn_text *text;
    struct gn_span owned;
    struct gn_findings *found;
    /* NULL, or the haystack is a fully folded copy of the text from owned.begin on, and this says
     * where each of its bytes came from. */
    const uint32_t *origins;
    struct gn_span tile;
    /* NULL, unless one hit answers for a line: the tile's starts that none has made needless. */
    uint64_t *open_starts;
    bool has_answered_lines;
    struct gn_span last_answered; /* in the tile */
    uint32_t allowance;           /* how many more patterns tokens may lead to */
};

/* How many more tiles a class goes without something that did not pay. */
struct gn_rests {
    uint32_t shuffle, narrowing;
};

/* What the weave passed of a tile. */
struct gn_woven {
    size_t count;
    uint16_t places[GN_TILE + 64];
    uint8_t lacking[GN_TILE + 64];
};

/* Rough cycles, by which a scan weighs the weave against the passes that it replaces. */
struct gn_costs {
    double probe;                   /* of a sieve */
    double shuffle_position, weave; /* for each byte */
};

struct gn_cpu {
    const gillnet_dict *dict;
    const struct gn_isa *isa;
    struct gn_sink sink;
    uint8_t *folded, *odd_text;
    uint32_t *origins;
    size_t folded_capacity, odd_text_capacity, origin_capacity;
    struct gn_rests rests[GN_MAX_CLASSES];
    struct gn_weaving weaving;
    uint32_t token_allowance;
    size_t token_rest; /* the bytes to search before trying tokens again */

    /* These have a bit for each place in the tile, or for each probe. */
    uint64_t marks[GN_MARK_WORDS];
    uint64_t places[GN_MARK_WORDS];
    uint64_t open_starts[GN_MARK_WORDS];

    uint16_t probes[GN_TILE + 64];
    uint16_t keys[GN_TILE + 64];
    uint64_t pairs[GN_MOST_PAIRS];
    struct gn_woven woven;
    uint8_t padded[GN_TILE + GN_TILE_PADDING];
};

struct gn_isa {
    const char *name;
    struct gn_costs costs;
    /* Fills cpu->woven. */
    void (*weave_tile)(struct gn_cpu *cpu, const struct gn_tile *tile);
    /* Reports to cpu->sink the cores of one class whose keys begin in the tile. */
    void (*sift)(struct gn_cpu *cpu, uint32_t class_number, const struct gn_tile *tile);
    /* The same for all cores, by their tokens. False if it ran out of sink.allowance. */
    bool (*sift_tokens)(struct gn_cpu *cpu, const struct gn_tokens *tokens,
                        const struct gn_tile *tile);
    /* Applies gn_fold_in_place() to every character beyond ASCII, and copies the rest. */
    void (*fold)(const uint8_t *bytes, uint32_t size, uint8_t *to);
    /* The first odd character that begins in `span`, or its end. */
    uint32_t (*next_odd)(const struct gn_text *text, struct gn_span span);
    void (*number_lines)(const struct gn_text *text, struct gn_findings *found);
};

extern const struct gn_isa gn_avx512, gn_avx2, gn_neon, gn_portable;

/* Brings the next tile near while this one keeps the core busy. It need not exist. */
GN_INLINE void gn_fetch_ahead(const uint8_t *bytes, size_t distance)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): a pointer may not leave its array */
    __builtin_prefetch((const void *)((uintptr_t)bytes + distance), 0, 2);
}

/* The rare ways of reporting a core, kept out of the loops. */
void gn_found_in_odd_text(struct gn_sink *sink, struct gn_entry entry, uint32_t start);
/* Whether a hit at `start` is needed. If so, it closes the starts that it answers for. */
bool gn_answer_line(struct gn_sink *sink, uint32_t start);

static inline void gn_add_match(struct gn_findings *found, struct gn_span match, uint32_t pattern)
{
    if (found->detail == GN_COUNT)
        found->count++;
    else if (found->count < GN_MIN(found->capacity, found->limit) || gn_findings_reserve(found, 1))
        found->hits[found->count++] =
            (struct gn_hit){match.begin, match.end - match.begin, pattern, 0};
}

/* Runs every class over the keys that begin in `keys`. The raw class reads `raw`, or is left out
 * if that is NULL. */
void gn_sift_haystack(struct gn_cpu *cpu, const uint8_t *folded, const uint8_t *raw, uint32_t size,
                      struct gn_span keys);

#endif
