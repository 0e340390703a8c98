/* A dictionary: the caller's patterns, and the tables built from them. */
#ifndef GILLNET_DICTIONARY_DICT_H
#define GILLNET_DICTIONARY_DICT_H

#include "lib/dictionary/patterns.h"
#include "lib/match/layout.h"
#include "lib/match/text.h"

#include <stdatomic.h>

/* A table that an engine builds when it first needs it, for all scanners to share. It is not saved.
 */
struct gn_lazy_table {
    struct gn_lazy_table *next;
    int key; /* one of those below, or the ordinal of the GPU that it is for */
    void (*free)(void *table);
};

enum {
    GN_SORTED_LITERALS = -1,
    GN_TOKENS = -2,
    GN_SHIFT_OR = -3,
    GN_PREFIX_TABLE = -4,
    GN_NARROW_PAIR_TEDDY = -5,
    GN_WIDE_PAIR_TEDDY = -6,
    GN_TRIE = -7,
    GN_GPU_PREFIX_TABLES = 1 << 16 /* plus the ordinal */

};

/* How the CPU engine finds a tile's candidates. docs/design.md describes each. */
enum gn_prefilter {
    GN_CHEAPEST_PREFILTER,
    GN_KEY_FILTER_ALONE, /* narrowing has left so few that no prefilter pays */
    GN_TEDDY,
    GN_PAIR_TEDDY,
    GN_DENSE_BLOOM,  /* a probe in each stride, in vectors */
    GN_SPARSE_BLOOM, /* probes only where narrowing has left a candidate */
    GN_SHIFT_OR_FILTER,
    GN_TOKEN_FILTER,
    GN_PREFIX_SEARCH, /* by halving alone */
    GN_TRIE_WALK,     /* the prefix search, which begins with its trie */
    GN_PREFILTER_COUNT
};

/* Only tests set these, to reach code that the cost models would seldom choose. */
struct gn_overrides {
    uint32_t least_bloom_bits;
    enum gn_prefilter prefilter;
    atomic_bool was_used;
};

struct gillnet_dict {
    struct gn_patterns patterns;
    struct gn_tables *tables;
    size_t tables_size;
    struct gn_view view;
    struct gn_expressions *expressions; /* NULL if it has none; the tables are for the rest */
    uint32_t format_version;
    struct gn_overrides overrides;
    _Atomic(struct gn_lazy_table *) lazy_tables;
    atomic_bool is_making_tokens, is_making_prefix_table;
};

/* Normalization makes a run of any length one space, or nothing, so it needs limits. A match may
 * have each byte of the longest pattern written as four, and GN_LONGEST_GAPS more. Its neighbour is
 * sought through GN_LOOSE_CONTEXT bytes. Both are guesses. */
enum { GN_LONGEST_GAPS = 1 << 16, GN_LOOSE_CONTEXT = 1 << 12 };

/* The bytes beside a match that its acceptance may read. */
static inline uint32_t gn_context(const gillnet_dict *dict)
{
    if (dict->patterns.normalization)
        return GN_LOOSE_CONTEXT;
    return dict->view.traits.has_rules ? GN_RULE_CONTEXT : GN_CONTEXT;
}

/* In the input's own bytes. */
static inline uint32_t gn_longest_match(const gillnet_dict *dict)
{
    const uint32_t longest = dict->view.traits.max_match_length;
    return dict->patterns.normalization ? 4 * longest + GN_LONGEST_GAPS : longest;
}

/* Lets a test see that the filter which it forced was used. */
static inline void gn_note_prefilter(const gillnet_dict *dict, enum gn_prefilter used)
{
    if (dict->overrides.prefilter == used)
        ((gillnet_dict *)dict)->overrides.was_used = true;
}

/* Where each array begins in the tables' image, and where that ends. */
struct gn_image_map {
    size_t entries, links, buckets, filters, networks, search, end;
};

struct gn_image_map gn_map_image(const struct gn_tables *tables);

/* Addresses an image that lies at `image`, on the host or not. `pattern_bytes` is used if it has
 * no search bytes of its own. */
struct gn_view gn_view_tables(const struct gn_tables *tables, const uint8_t *image,
                              const uint8_t *pattern_bytes, const struct gn_unicode *unicode);
struct gn_view gn_view_on_host(const gillnet_dict *dict);

/* Builds the dictionary's tables and view from its patterns, in place of any that it has. */
gillnet_status gn_build_tables(gillnet_dict *dict, size_t threads, gillnet_error *error);

/* Whether no scan can be led outside tables that were read from a file. */
bool gn_tables_are_sound(const gillnet_dict *dict);

/* Orders two literals as gn_confirm() compares them with text; a prefix comes first. */
int gn_compare_literals(const struct gn_view *view, struct gn_entry a, struct gn_entry b);

struct gn_lazy_table *gn_find_lazy_table(const gillnet_dict *dict, int key);

/* Returns the table to use: this one, or one with its key that another thread added first. */
struct gn_lazy_table *gn_add_lazy_table(const gillnet_dict *dict, struct gn_lazy_table *table);

#endif
