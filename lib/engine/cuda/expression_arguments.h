/* What the host and the kernels for expressions agree on. */
#ifndef GILLNET_ENGINE_CUDA_EXPRESSION_ARGUMENTS_H
#define GILLNET_ENGINE_CUDA_EXPRESSION_ARGUMENTS_H

#include "lib/engine/cuda/arguments.h"
#include "lib/regex/run.h"

enum {
    GN_UNIT_TILE_WORDS = 256, /* of each bitmap, which a warp takes together */
    GN_SEQUENCE_WORDS = 4,    /* of shift-and states, in one pass over the text */
    GN_SEQUENCE_CHUNK = 256,  /* the bytes that a thread takes in such a pass */
    GN_LONGEST_RUN = 1024,    /* of a DFA, on either side of a hit; the host does the longer */
    GN_PATTERN_SPACING = 8,
    GN_MOST_MISSES = 1 << 15
};

#define GN_NOT_SURE (1u << 31)

/* Class sequences, side by side in the bits of some words. None crosses a word. */
struct __attribute__((aligned(16))) gn_sequence_group {
    uint32_t places[256][GN_SEQUENCE_WORDS]; /* by byte, a bit for each place that takes it */
    uint32_t firsts[GN_SEQUENCE_WORDS], lasts[GN_SEQUENCE_WORDS];
    uint32_t factors[GN_SEQUENCE_WORDS][32]; /* by last place */
    uint32_t longest;
};

/* For one tile, or summed over those before it. */
struct gn_unit_tally {
    uint32_t units;  /* that begin there */
    uint32_t marked; /* of those */
    uint32_t last;   /* the bit at which the last begins */
};

/* The last byte of one or more of a group's sequences. */
struct __attribute__((aligned(8))) gn_sequence_end {
    uint32_t place, group;
};

/* A run that stopped for want of a transition, which the host will add. */
struct gn_miss {
    uint32_t branch, start, last_start;
};

struct __attribute__((aligned(16))) gn_marked_unit {
    struct gn_span span; /* with its terminator. The end is 0 if it is sure to match. */
    uint32_t number;     /* among the units searched */
    uint32_t pattern;    /* one that is sure to */
};

struct gn_expression_report {
    struct gn_unit_tally total;
    uint32_t misses;
};

/* The compiled expressions, as the GPU addresses them. */
struct gn_expression_tables {
    const uint32_t *first_triggers;
    const struct gn_trigger *triggers;
    const struct gn_byte_set *lead_sets;
    const struct gn_starter *starters;
    const uint64_t *start_table;
    const struct gn_sequence_group *groups;
    const uint32_t
        *ids; /* by branch, its expression's; with GN_NOT_SURE if that can match nothing */
    uint32_t starter_count, group_count;
    uint32_t is_utf8;
};

struct gn_expression_arguments {
    struct gn_expression_tables tables;
    const uint32_t *dfas; /* the host's table */
    struct gn_text text;
    struct gn_span span; /* of whole units */
    /* The bitmaps have a bit for each byte, and one for the end. They begin this many before the
     * span, where the text's address is a multiple of 32. */
    uint32_t skew;
    uint32_t tiles;
    uint32_t *starts;        /* of units */
    uint32_t *marked, *sure; /* at a unit's start: it may match, and it does */
    /* For each GN_PATTERN_SPACING bits, a pattern that matches the first unit to begin there, if
     * that is sure. Any others are left to the host. */
    uint32_t *patterns;
    struct gn_unit_tally *tallies, *sums;
    uint32_t can_be_sure; /* a match needs nothing more from the host */
    uint32_t marks_all;
    /* Most units of the step before were marked. The hits in their first 32 bytes are then tried in
     * a launch of their own, which settles most units before their other hits are tried. */
    uint32_t is_dense, tries_heads;

    const struct gn_hit *hits; /* of literals */
    uint32_t hit_count;
    struct gn_sequence_end *ends; /* a queue; what does not fit is tried where it is found */
    uint32_t end_capacity;
    uint32_t *end_count, *miss_count;
    /* These are in host memory. */
    struct gn_miss *misses;
    struct gn_marked_unit *listed;
    uint32_t list_capacity;
    struct gn_expression_report *report;
};

/* Writes `count` words from `first` on, and then pairs of a place and its word. */
struct gn_update_arguments {
    uint32_t *table;
    const uint32_t *words;
    uint32_t first, count, pairs;
};

/* Copies units one after another. */
struct gn_gather_arguments {
    const uint8_t *from;
    uint8_t *to;
    const uint32_t *begins, *offsets; /* in `from`; and in `to`, with one more for the end */
    uint32_t count;
};

#endif
