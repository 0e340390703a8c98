/* The working memory of a search for expressions. */
#ifndef GILLNET_ENGINE_CPU_EXPRESSION_SEARCH_H
#define GILLNET_ENGINE_CPU_EXPRESSION_SEARCH_H

#include "lib/engine/cpu/classes.h"
#include "lib/engine/expressions.h"

/* An expression that matches in a unit. */
struct gn_pair {
    struct gn_span unit;
    uint32_t expression;
};

/* Starts that need no more trying, counted as cursors are. */
struct gn_cleared {
    uint64_t begin, end;
};

/* See line_heads.c. */
struct gn_line_heads {
    bool are_used;
    uint32_t backoff;              /* searches before they may be again */
    gn_word_vector lines, offsets; /* where each line begins, in the text and in the copy */
    GN_VECTOR(uint8_t) copy;
};

struct gn_expression_search {
    const struct gn_regexes *regexes;
    bool has_only_expressions;
    struct gn_dfas dfas;

    struct gn_cpu_engine literal_engine;
    void *literal_context;
    struct gn_findings literal_hits;
    struct gn_sorter sorter;
    /* For guards: the latest place of each literal, among the first `noted` of those hits. */
    uint64_t *last_seen;
    size_t noted;
    struct gn_span guarded_unit;

    const struct gn_class_filters *filters;
    struct gn_class_tile tile;

    /* For each trigger, the place before which its hits have been dealt with. Each search counts
     * from its own `origin`, so that they need no clearing. */
    uint64_t *cursors, origin;
    struct gn_cleared *cleared; /* for each branch, so that its triggers do not repeat a long run */
    GN_VECTOR(struct gn_pair) pairs;
    uint64_t *answered; /* if any hit will do for a line: a bit for each byte of those with one */
    size_t answered_capacity;

    const struct gn_text *text;
    struct gn_span all;
    struct gn_units units; /* all the lines, or the latest row */
    struct gn_findings *found;
    bool are_cut; /* the units are only the heads of lines, so their ends show nothing */

    struct gn_line_heads heads;
};

/* As gn_find_expressions(), over every byte of the units. */
gillnet_status gn_search_units(struct gn_expression_search *search, const struct gn_text *text,
                               struct gn_span units, gillnet_selection selection,
                               struct gn_findings *found, gillnet_error *error);

#endif
