#include "lib/regex/tree.h"

enum { LARGE_NUMBER = 1 << 24 };

static uint32_t out_of_memory(struct gn_tree *tree)
{
    tree->sets->is_out_of_memory = true;
    return gn_refuse(tree, 0, "out of memory");
}

bool gn_tree_begin(struct gn_tree *tree, gillnet_bytes source)
{
    tree->nodes.count = tree->children.count = tree->pending.count = tree->sets->open.count = 0;
    tree->source = source.bytes;
    tree->size = (uint32_t)source.length;
    tree->at = 0;
    tree->refusal = NULL;
    if (!tree->sets->spelled.count) {
        gn_keep_set(tree->sets, 0);
        gn_add_range(tree->sets, GN_EDGE, GN_EDGE);
        gn_keep_set(tree->sets, 0);
    }
    if (!gn_vector_push(&tree->nodes, (struct gn_node){.is_nullable = true, .is_optional = true}))
        out_of_memory(tree);
    return !tree->sets->is_out_of_memory;
}

void gn_tree_free(struct gn_tree *tree)
{
    gn_vector_free(&tree->nodes);
    gn_vector_free(&tree->children);
    gn_vector_free(&tree->pending);
}

uint32_t gn_refuse(struct gn_tree *tree, uint32_t at, const char *reason)
{
    if (!tree->refusal) {
        tree->refusal = reason;
        tree->column = at + 1;
    }
    tree->at = tree->size;
    return 0;
}

/* ---- Reading ---- */

bool gn_take(struct gn_tree *tree, const char *text)
{
    uint32_t length = 0;
    for (; text[length]; length++)
        if (gn_peek(tree, length) != (uint8_t)text[length])
            return false;
    tree->at += length;
    return true;
}

uint32_t gn_take_character(struct gn_tree *tree)
{
    const uint32_t byte = tree->source[tree->at];
    uint32_t code = byte, length = 1;
    if (byte >= 0x80 && tree->sets->characters != GILLNET_CHARACTERS_BYTES)
        length = gn_decode(tree->source + tree->at, tree->size - tree->at, &code);
    tree->at += GN_MAX(length, 1u);
    return length ? code : GN_STRAY + byte;
}

uint32_t gn_take_number(struct gn_tree *tree, uint32_t base, uint32_t most_digits)
{
    uint32_t value = 0, digits = 0;
    for (; digits < most_digits; digits++, tree->at++) {
        const uint32_t byte = gn_peek(tree, 0);
        const uint32_t digit = gn_is_digit(byte)          ? byte - '0'
                               : gn_is_alphanumeric(byte) ? (byte | 0x20) - 'a' + 10
                                                          : base;
        if (digit >= base)
            break;
        value = GN_MIN(value * base + digit, (uint32_t)LARGE_NUMBER);
    }
    return digits ? value : GN_NONE;
}

/* ---- Nodes ---- */

static uint32_t add_node(struct gn_tree *tree, struct gn_node node)
{
    if (node.depth > 3 * GN_DEEPEST)
        return gn_refuse(tree, node.column, "it is nested too deeply");
    return gn_vector_push(&tree->nodes, node) ? (uint32_t)tree->nodes.count - 1
                                              : out_of_memory(tree);
}

uint32_t gn_character_node(struct gn_tree *tree, uint32_t set)
{
    const struct gn_spelled_set *spelled = &tree->sets->spelled.items[set];
    return add_node(tree, (struct gn_node){GN_CHARACTER, set, .size = 1, .shortest = 1,
                                           .longest = spelled->longest, .bytes = spelled->bytes});
}

uint32_t gn_literal_node(struct gn_tree *tree, uint32_t code, enum gn_case_rule rule)
{
    uint32_t unknown = 0, *set = code < 128 ? &tree->literal_sets[rule][code] : &unknown;
    if (!*set) {
        const size_t from = tree->sets->open.count;
        gn_add_range(tree->sets, code, code);
        gn_add_other_cases(tree->sets, from, rule);
        *set = gn_keep_set(tree->sets, from);
    }
    return gn_character_node(tree, *set);
}

uint32_t gn_any_node(struct gn_tree *tree, bool takes_line_feed)
{
    const size_t from = tree->sets->open.count;
    if (!takes_line_feed)
        gn_add_range(tree->sets, '\n', '\n');
    gn_complement(tree->sets, from);
    return gn_character_node(tree, gn_keep_set(tree->sets, from));
}

uint32_t gn_assertion_node(struct gn_tree *tree, enum gn_assertion assertion, uint32_t set)
{
    return add_node(tree, (struct gn_node){GN_ASSERTION, set, assertion, .is_nullable = true});
}

uint32_t gn_repeat_node(struct gn_tree *tree, uint32_t child, struct gn_range counts, bool is_lazy,
                        uint32_t at)
{
    if (counts.first > GN_MOST_REPEATS || (counts.last != GN_NONE && counts.last > GN_MOST_REPEATS))
        return gn_refuse(tree, at, "a repeat above 1,000 is not supported");
    if (counts.first > counts.last)
        return gn_refuse(tree, at, "the repeat's counts are out of order");
    if (counts.last == 0 || child == 0)
        return 0;
    struct gn_node node = tree->nodes.items[child];
    node.kind = GN_REPEAT;
    node.first_child = (uint32_t)tree->children.count;
    node.child_count = 1;
    node.least = counts.first;
    node.most = counts.last;
    node.is_lazy = is_lazy;
    node.is_nullable |= node.least == 0;
    node.is_optional |= node.least == 0;
    node.depth++;
    node.longest = gn_add_lengths((uint64_t)node.longest * node.most, 0);
    node.shortest = gn_add_lengths((uint64_t)node.shortest * node.least, 0);
    node.column = at;
    return gn_vector_push(&tree->children, child) ? add_node(tree, node) : out_of_memory(tree);
}

void gn_add_pending(struct gn_tree *tree, enum gn_node_kind kind, uint32_t node)
{
    const struct gn_node *added = &tree->nodes.items[node];
    const uint32_t count = added->kind == kind ? added->child_count : 1;
    if (count &&
        !gn_vector_append(&tree->pending,
                          added->kind == kind ? tree->children.items + added->first_child : &node,
                          count))
        out_of_memory(tree);
}

uint32_t gn_join_pending(struct gn_tree *tree, enum gn_node_kind kind, size_t from)
{
    const uint32_t count = (uint32_t)(tree->pending.count - from);
    tree->pending.count = from;
    if (count <= 1)
        return count ? tree->pending.items[from] : 0;
    const bool is_sequence = kind == GN_SEQUENCE;
    struct gn_node node = {kind,
                           .first_child = (uint32_t)tree->children.count,
                           .child_count = count,
                           .is_nullable = is_sequence,
                           .is_optional = is_sequence,
                           .column = tree->at - 1};
    if (!gn_vector_append(&tree->children, tree->pending.items + from, count))
        return out_of_memory(tree);
    for (uint32_t i = 0; i < count; i++) {
        const struct gn_node *child = gn_child(tree, &node, i);
        if (child->is_nullable != is_sequence)
            node.is_nullable = !is_sequence;
        if (child->is_optional != is_sequence)
            node.is_optional = !is_sequence;
        node.depth = GN_MAX(node.depth, child->depth + 1);
        node.size += child->size;
        node.longest = is_sequence ? gn_add_lengths(node.longest, child->longest)
                                   : GN_MAX(node.longest, child->longest);
        node.shortest = is_sequence || !i ? gn_add_lengths(node.shortest, child->shortest)
                                          : GN_MIN(node.shortest, child->shortest);
        gn_add_bytes(&node.bytes, &child->bytes);
    }
    return add_node(tree, node);
}

uint32_t gn_join_two(struct gn_tree *tree, enum gn_node_kind kind, uint32_t first, uint32_t second)
{
    const size_t from = tree->pending.count;
    gn_add_pending(tree, kind, first);
    gn_add_pending(tree, kind, second);
    return gn_join_pending(tree, kind, from);
}
