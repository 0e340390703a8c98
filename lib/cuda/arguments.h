/* What the host passes to each kernel. docs/design.md explains the terms. */
#ifndef GILLNET_CUDA_ARGUMENTS_H
#define GILLNET_CUDA_ARGUMENTS_H

#include "dictionary/layout.h"
#include "dictionary/text.h"

enum {
    GN_WARP = 32,
    GN_FIND_THREADS = 1024,
    GN_FIND_WARPS = GN_FIND_THREADS / GN_WARP,
    GN_PLAIN_THREADS = 256, /* in a block of any other kernel */
    GN_CHUNK = 16,          /* what a thread loads at once */
    GN_TILE_ROWS = 4,
    GN_ROW = GN_WARP * GN_CHUNK,
    GN_TILE = GN_TILE_ROWS * GN_ROW, /* what a warp takes at once */
    GN_MAX_SETS = 4,
    GN_MOST_KEYS_OF_A_PROBE = 32, /* a set's stride times its number of classes */
    GN_NEAR_BITS = 2,
    GN_FAR_BITS = 3,
    GN_ODD_SEGMENT = 4096,

    /* A warp's queues, in words of shared memory. Each is served when it has a warp's worth. */
    GN_QUEUE = 2 * GN_WARP,
    GN_KEY_QUEUE_WORDS = GN_QUEUE + GN_QUEUE / 4 /* positions, and a byte each for the class */
};

/* A blocked Bloom filter of windows. The factors, for a window's first and second four bytes, are
 * shifted left so that the bytes beyond it drop out of the products. */
struct gn_gpu_sieve {
    uint32_t word_factors[2];
    uint32_t bit_factors[2];
    uint32_t first; /* of its words */
    uint32_t words; /* 0: there is no such sieve */
};

/* Neighbouring classes that share their probes. */
struct gn_set {
    uint32_t first_class, end_class;
    uint32_t per_class; /* 2^16 over the number of classes, rounded up */
    uint32_t stride;
    /* The bytes that choose a window's bits. Fewer may choose its word: then a key that is too
     * short to choose bits sets them all. */
    uint32_t window;
    struct gn_gpu_sieve near; /* in shared memory */
    struct gn_gpu_sieve far;  /* in global memory, for what passes the near one */
};

/* One sweep over one form of the text. */
struct gn_pass {
    struct gn_set sets[GN_MAX_SETS];
    uint32_t set_count;
    uint32_t kept_bits;  /* of each four bytes */
    uint32_t near_words; /* a multiple of 4; the far sieves follow them */
    uint32_t all_words;
    uint32_t *sieves;
};

/* In device memory, and zero between launches. */
struct gn_tally {
    unsigned long long hits;
    uint32_t finished_blocks;
    uint32_t saw_odd;
};

/* In pinned memory. */
struct gn_report {
    uint64_t hits;
    uint32_t saw_odd;
};

struct gn_find_arguments {
    struct gn_view view;
    struct gn_pass pass;
    struct gn_text text;
    const uint8_t *haystack; /* the text, folded or not */
    struct gn_span owned;
    struct gn_span keys;   /* the positions to look for keys at */
    uint8_t *odd_segments; /* NULL, or where to mark those that have an odd character */
    struct gn_hit *hits;   /* NULL: only count */
    uint32_t capacity;
    struct gn_tally *tally;
    struct gn_report *report;
};

struct gn_fill_arguments {
    struct gn_view view;
    struct gn_pass pass;
};

struct gn_fold_arguments {
    const struct gn_unicode *unicode;
    const uint8_t *bytes;
    uint8_t *folded; /* with room for whole chunks */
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
