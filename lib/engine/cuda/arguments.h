/* What the host passes to each kernel. docs/design.md explains the terms. */
#ifndef GILLNET_ENGINE_CUDA_ARGUMENTS_H
#define GILLNET_ENGINE_CUDA_ARGUMENTS_H

#include "lib/match/prefixes.h"

enum {
    GN_WARP = 32,
    GN_FIND_THREADS = 1024,
    GN_FIND_WARPS = GN_FIND_THREADS / GN_WARP,
    GN_FETCH_THREADS = 1024,
    GN_PLAIN_THREADS = 256, /* in a block of any other kernel */
    GN_CHUNK = 16,          /* what a thread loads at once */
    GN_TILE_ROWS = 4,
    GN_ROW = GN_WARP * GN_CHUNK,
    GN_TILE = GN_TILE_ROWS * GN_ROW, /* what a warp takes at once */
    GN_ADDRESS_BYTES = 32,           /* what a thread takes at once in the search for addresses */
    GN_ADDRESS_TILE = (GN_WARP - 1) * GN_ADDRESS_BYTES,
    GN_MAX_PROBE_GROUPS = 4,
    GN_MOST_WILDCARD_BYTES = 2,
    GN_WINDOW_WORDS = 3, /* the most */
    GN_SHARED_BITS = 2,  /* of a window; only 1 where a global filter follows */
    GN_GLOBAL_BITS = 3,
    GN_TAG_WORDS = 3,
    GN_SLOT_TAGS = 4 * GN_TAG_WORDS,
    GN_HEAD = 2 * GN_CHUNK,
    GN_TWO_BYTE_LIMIT = 0x800, /* of code points */
    GN_SHORT_BYTE_BITS = 5,
    /* A bucket with more entries is large. It is searched by halving, unless such buckets are few
     * and have at most GN_MOST_SHARED_ENTRIES: a warp's lanes then share the entries. */
    GN_MOST_TURNS = 48,
    GN_MOST_SHARED_ENTRIES = 511,
    GN_FOLD_SEGMENT = 4096,
    GN_WORK_PER_TURN = GN_WARP, /* in which each lane compares one entry */
    GN_HASHED_STRETCH = 4096,   /* what a block of the prefix search takes at once */
    GN_LONGEST_HASHED_LITERAL = 3072,

    /* A warp's queues are served when they have a warp's worth, so this many items fit. */
    GN_QUEUE = 2 * GN_WARP,
    GN_KEY_QUEUE_WORDS = 2 * GN_QUEUE + GN_QUEUE / 2 + 2, /* the last two count its work */
    GN_WAITING_WORDS = 2 * GN_WARP, /* for a tile's candidates; the last group needs none */
    GN_CANDIDATE_QUEUE_WORDS = GN_WARP + GN_WAITING_WORDS
};

/* A blocked Bloom filter of windows. */
struct gn_gpu_bloom {
    uint32_t first; /* of its words */
    uint32_t words; /* 0: there is no such Bloom filter */
};

/* Neighbouring classes that share their probes. */
struct gn_probe_group {
    uint32_t first_class, end_class;
    uint32_t stride;
    uint32_t window;
    /* Only GN_SHORT_BYTE_BITS of a window's last byte are hashed, so as a wildcard it has fewer
     * values. */
    uint32_t has_short_byte;
    uint32_t reach; /* how far past a candidate its keys end, at most */
    /* For each four bytes of a window. They are shifted left, so that the bytes beyond it drop out
     * of the products. */
    uint32_t factors[GN_WINDOW_WORDS];
    /* The shared filter holds the halves of 8-byte windows, which repeat far more than those do. */
    uint32_t has_halves;
    /* A window with an ASCII byte outside the keys' range, such as a space, needs no global read.
     * This is tested only where there is no shared filter. */
    uint32_t tests_range;
    uint32_t floor, ceiling;    /* in each byte */
    uint32_t tested_tops[2];    /* the top bit of each byte that is never a wildcard */
    struct gn_gpu_bloom shared; /* in shared memory */
    struct gn_gpu_bloom global; /* in global memory, for what passes the shared one */
};

/* One sweep over one form of the text. */
struct gn_pass {
    struct gn_probe_group groups[GN_MAX_PROBE_GROUPS];
    /* One probe stands for the `stride` candidates that end at it. By class, this is how far past a
     * candidate its key begins. It is not 0 only for a key too short to fill its windows: the
     * window's other bytes are wildcards, and the filter holds every value of them. */
    uint32_t leads[GN_MAX_CLASSES];
    uint32_t group_count;
    uint32_t starts_with_direct_group;
    uint32_t needs_second_word; /* some window reaches more than four bytes past a chunk */
    /* 1 if the filters see a 0 for any byte beside an ASCII letter that is not one itself. Where
     * matches need boundaries, a literal's neighbours are then known, and lengthen its key. */
    uint32_t blanks;
    uint32_t kept_bits;    /* of each four bytes */
    uint32_t shared_words; /* a multiple of 4; the global filters follow them */
    uint32_t queue_words;  /* of each warp */
    uint32_t all_words;
    uint32_t *blooms;
};

/* A bucket in brief, so that one read rejects a key or leads to its entries. */
struct __attribute__((aligned(16))) gn_slot {
    uint32_t first; /* entry, or GN_NO_ENTRY if there are more than GN_SLOT_TAGS */
    /* Entry i's tag is byte i / GN_TAG_WORDS of word i % GN_TAG_WORDS, and the other bytes are
     * 0x80. With more entries, the first word has a bit for each tag % 32. */
    uint32_t tags[GN_TAG_WORDS];
};

/* What only the GPU has, besides its filters. A kernel fills them. */
struct gn_gpu_tables {
    struct gn_slot *slots;    /* by bucket */
    void *heads;              /* by entry: the first GN_HEAD bytes of its literal, aligned */
    uint8_t *word_characters; /* by code point, up to those of two bytes: 1 for a word character */
    /* NULL, or by two bytes: how many literals of the direct classes those begin with. */
    uint32_t *direct_counts;
};

/* The variable folds that could match part of a literal. */
struct gn_sought_folds {
    uint64_t which; /* a bit for each, by its place in gn_unicode */
    uint32_t lowest_lead, highest_lead;
};

/* In device memory, and zero between launches. */
struct gn_tally {
    unsigned long long hits;
    uint32_t finished_blocks;
    uint32_t saw_variable_fold;
    uint32_t excess; /* the most work that any warp did beyond its allowance */
};

/* In pinned memory. */
struct gn_report {
    uint64_t hits;
    uint32_t saw_variable_fold;
    uint32_t excess;
};

struct gn_find_arguments {
    struct gn_view view;
    struct gn_gpu_tables tables;
    struct gn_pass pass;
    struct gn_text text;
    const uint8_t *haystack; /* the text, folded or not */
    struct gn_span owned;
    struct gn_span keys; /* the positions to look for keys at */
    int32_t first_probe; /* its address is a multiple of GN_CHUNK */
    uint32_t probed_bytes;
    uint8_t *fold_segments; /* NULL, or where to mark those that have a variable fold */
    struct gn_sought_folds folds;
    struct gn_hit *hits; /* NULL: only count */
    uint32_t capacity;
    uint32_t only_ownership_matters; /* there are no rows, boundaries or partial UTF-8 */
    uint32_t only_words_matter;      /* the same, but for word boundaries */
    uint32_t counts_directly;        /* 1 if the first group needs no probes */
    uint32_t allowance, budget;      /* of each warp's work. Past the budget, it drops its keys. */
    struct gn_tally *tally;
    struct gn_report *report;
};

struct gn_prefix_arguments {
    struct gn_find_arguments search;
    struct gn_prefix_table table;
};

struct gn_fill_arguments {
    struct gn_view view;
    struct gn_pass pass;
};

struct gn_table_arguments {
    struct gn_view view;
    struct gn_gpu_tables tables;
    uint32_t entry_count, bucket_count;
};

struct gn_fetch_arguments {
    const void *from;
    void *to;
    uint32_t chunks;
};

struct gn_fold_arguments {
    const struct gn_unicode *unicode;
    const uint8_t *bytes;
    uint8_t *folded; /* aligned as `bytes` is, with room for whole chunks */
    uint32_t size;
};

struct gn_count_arguments {
    const uint8_t *bytes;
    const uint32_t *cuts; /* one more than there are pieces */
    uint32_t *counts;
    uint32_t pieces;
    uint32_t terminator;
};

#endif
