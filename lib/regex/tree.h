/* An expression as a tree, and what the parsers share in making one. */
#ifndef GILLNET_REGEX_TREE_H
#define GILLNET_REGEX_TREE_H

#include "lib/regex/sets.h"

enum { GN_MOST_REPEATS = 1000, GN_DEEPEST = 200 };

/* An assertion tests a set on the characters behind and ahead. It has a bit for each outcome that
 * passes, numbered by 2 if the one behind is in the set, plus 1 if the one ahead is. */
enum gn_assertion {
    GN_BEHIND = 0xC,
    GN_AHEAD = 0xA,
    GN_NOT_BEHIND = 0x3,
    GN_NOT_AHEAD = 0x5,
    GN_BOUNDARY = 0x6,
    GN_NOT_BOUNDARY = 0x9,
    GN_WORD_START = 0x2,
    GN_WORD_END = 0x4
};

enum gn_node_kind { GN_SEQUENCE, GN_CHOICE, GN_REPEAT, GN_CHARACTER, GN_ASSERTION };

struct gn_node {
    enum gn_node_kind kind;
    uint32_t set, assertion;
    uint32_t first_child, child_count; /* in the tree's `children`; a repeat has one */
    uint32_t least, most;              /* repeats; `most` may be GN_NONE */
    bool is_lazy;
    bool is_nullable; /* it can match the empty string somewhere */
    bool is_optional; /* it can anywhere */
    uint32_t depth;
    uint32_t size;              /* the characters that are written in it */
    uint32_t shortest, longest; /* bounds on its matches' bytes; GN_NONE if there is none */
    struct gn_byte_set bytes;   /* all that they can have */
    uint32_t column;
    uint32_t entry;                /* its first instruction, once it has been compiled */
    uint32_t method, chosen_child; /* how triggers.c has chosen to find it */
    float cost;
};

/* Node 0 is the empty sequence, which stands in for any that could not be made. */
struct gn_tree {
    struct gn_sets *sets;
    GN_VECTOR(struct gn_node) nodes;
    gn_word_vector children;
    gn_word_vector pending;                          /* nodes that wait for their parent */
    uint32_t literal_sets[GN_TURKISH_FOLD + 1][128]; /* by case rule; 0 until it is known */

    const uint8_t *source;
    uint32_t size, at;
    const char *refusal; /* the first reason, or NULL */
    uint32_t column;     /* where that was found */
};

/* Set 0 is empty, and set 1 has only GN_EDGE. */
enum { GN_EDGE_SET = 1 };

/* Forgets the last expression. False if memory has run out. */
bool gn_tree_begin(struct gn_tree *tree, gillnet_bytes source);
void gn_tree_free(struct gn_tree *tree);

/* Ends the parsing, and returns node 0. `at` is an offset in the source. */
uint32_t gn_refuse(struct gn_tree *tree, uint32_t at, const char *reason);

static inline uint32_t gn_peek(const struct gn_tree *tree, uint32_t ahead)
{
    return ahead < tree->size - tree->at ? tree->source[tree->at + ahead] : GN_NO_BYTE;
}

static inline bool gn_is_one_of(uint32_t code, const char *bytes)
{
    return code && code < 128 && strchr(bytes, (int)code);
}

/* Moves past `text` if that comes next. */
bool gn_take(struct gn_tree *tree, const char *text);
/* There must be one. */
uint32_t gn_take_character(struct gn_tree *tree);
/* GN_NONE if no digit comes next. A large number is cut down, but stays above any limit. */
uint32_t gn_take_number(struct gn_tree *tree, uint32_t base, uint32_t most_digits);

uint32_t gn_character_node(struct gn_tree *tree, uint32_t set);
uint32_t gn_literal_node(struct gn_tree *tree, uint32_t code, enum gn_case_rule rule);
uint32_t gn_any_node(struct gn_tree *tree, bool takes_line_feed);
uint32_t gn_assertion_node(struct gn_tree *tree, enum gn_assertion assertion, uint32_t set);
/* `at` is where its counts are written. */
uint32_t gn_repeat_node(struct gn_tree *tree, uint32_t child, struct gn_range counts, bool is_lazy,
                        uint32_t at);

/* Adds a node to those pending, or its children if it is of the kind that they will be joined by.
 */
void gn_add_pending(struct gn_tree *tree, enum gn_node_kind kind, uint32_t node);
/* Makes a sequence or choice of the pending nodes from `from` on. */
uint32_t gn_join_pending(struct gn_tree *tree, enum gn_node_kind kind, size_t from);
uint32_t gn_join_two(struct gn_tree *tree, enum gn_node_kind kind, uint32_t first, uint32_t second);

static inline struct gn_node *gn_child(const struct gn_tree *tree, const struct gn_node *node,
                                       uint32_t index)
{
    return &tree->nodes.items[tree->children.items[node->first_child + index]];
}

static inline uint32_t gn_add_lengths(uint64_t a, uint64_t b)
{
    return (uint32_t)GN_MIN(a + b, (uint64_t)GN_NONE);
}

/* The parsers. Each returns the root. */

uint32_t gn_parse_regex(struct gn_tree *tree, enum gn_case_rule rule);
uint32_t gn_parse_posix(struct gn_tree *tree, enum gn_case_rule rule, bool is_extended);
/* Also says at which ends there was a `*`. */
uint32_t gn_parse_glob(struct gn_tree *tree, enum gn_case_rule rule, bool is_open[2]);

#endif
