/* POSIX's extended and basic expressions, with the extensions and leniency of GNU grep. */
#include "lib/regex/tree.h"

struct parser {
    struct gn_tree *tree;
    enum gn_case_rule rule;
    bool is_extended;
    uint32_t depth;
};

static uint32_t parse_choice(struct parser *p);

/* An operator that has a backslash only in the basic syntax. */
static uint32_t operator_length(const struct parser *p, char sign)
{
    const uint32_t skip = !p->is_extended;
    return (!skip || gn_peek(p->tree, 0) == '\\') && gn_peek(p->tree, skip) == (uint32_t)sign
               ? skip + 1
               : 0;
}

static bool take_operator(const struct parser *p, char sign)
{
    const uint32_t length = operator_length(p, sign);
    p->tree->at += length;
    return length != 0;
}

/* ---- Brackets ---- */

/* After `[:`, `[.` or `[=`. Moves past the closing pair, and returns where that began. */
static uint32_t find_closing(struct gn_tree *tree, uint32_t mark, uint32_t opening)
{
    for (; tree->at < tree->size; tree->at++)
        if (gn_peek(tree, 0) == mark && gn_peek(tree, 1) == ']')
            return (tree->at += 2) - 2;
    return gn_refuse(tree, opening, "this [ is not closed");
}

/* One character, or GN_NONE for a class, which it adds. */
static uint32_t parse_member(const struct parser *p)
{
    struct gn_tree *tree = p->tree;
    const uint32_t at = tree->at, mark = gn_peek(tree, 1);
    if (gn_peek(tree, 0) != '[' || !gn_is_one_of(mark, ":.="))
        return gn_take_character(tree);
    tree->at += 2;
    const uint32_t end = find_closing(tree, mark, at);
    if (tree->refusal)
        return GN_NONE;
    if (mark != ':') {
        tree->at = at + 2;
        const uint32_t code = gn_take_character(tree);
        if (tree->at != end)
            return gn_refuse(tree, at, "a collating element must be one character");
        tree->at += 2;
        return code;
    }
    const char *name = (const char *)tree->source + at + 2;
    const size_t length = end - at - 2;
    const bool is_case = length == 5 && (!memcmp(name, "upper", 5) || !memcmp(name, "lower", 5));
    const bool is_perls =
        (length == 4 && !memcmp(name, "word", 4)) || (length == 5 && !memcmp(name, "ascii", 5));
    if (is_perls ||
        !gn_add_posix_class(tree->sets, is_case && p->rule ? "alpha" : name, length, true))
        gn_refuse(tree, at, "there is no class of this name");
    return GN_NONE;
}

static uint32_t parse_brackets(const struct parser *p, uint32_t opening)
{
    struct gn_tree *tree = p->tree;
    struct gn_sets *sets = tree->sets;
    const size_t from = sets->open.count;
    const bool is_negated = gn_take(tree, "^");
    const uint32_t begin = tree->at;
    while (tree->at == begin || !gn_take(tree, "]")) {
        if (tree->at == tree->size)
            return gn_refuse(tree, opening, "this [ is not closed");
        const uint32_t at = tree->at, first = parse_member(p);
        uint32_t last = first;
        if (gn_peek(tree, 0) == '-' && gn_peek(tree, 1) != ']' && tree->at + 1 < tree->size) {
            tree->at++;
            last = parse_member(p);
            const bool goes_on = gn_peek(tree, 0) == '-' && gn_peek(tree, 1) != ']';
            if (first == GN_NONE || last == GN_NONE || last < first || goes_on)
                return gn_refuse(tree, at, "the range's ends are wrong");
        }
        if (first == GN_NONE) {
            gn_merge_ranges(sets, from);
            continue;
        }
        const size_t added = sets->open.count;
        gn_add_range(sets, first, last);
        gn_add_other_cases(sets, added, p->rule);
    }
    if (tree->at - begin > 3 && tree->source[begin] == ':' && tree->source[tree->at - 2] == ':')
        return gn_refuse(tree, opening, "a class is written as [[:space:]], not [:space:]");
    if (is_negated)
        gn_complement(sets, from);
    return gn_character_node(tree, gn_keep_set(sets, from));
}

/* ---- The rest ---- */

static uint32_t class_set(struct gn_sets *sets, const char *name, bool is_negated)
{
    const size_t from = sets->open.count;
    gn_add_posix_class(sets, name, strlen(name), true);
    if (is_negated)
        gn_complement(sets, from);
    return gn_keep_set(sets, from);
}

static uint32_t parse_escape(const struct parser *p, uint32_t at)
{
    struct gn_tree *tree = p->tree;
    if (tree->at == tree->size)
        return gn_refuse(tree, at, "it ends in a backslash");
    const uint32_t code = gn_take_character(tree);
    if (gn_is_one_of(code, "123456789"))
        return gn_refuse(tree, at, "back-references are not supported");
    if (gn_is_one_of(code, "wWsS"))
        return gn_character_node(
            tree, class_set(tree->sets, (code | 0x20) == 'w' ? "word" : "space", code < 'a'));
    if (gn_is_one_of(code, "`'"))
        return gn_assertion_node(tree, code == '`' ? GN_BEHIND : GN_AHEAD, GN_EDGE_SET);
    if (!gn_is_one_of(code, "bB<>"))
        return gn_literal_node(tree, code, p->rule);
    return gn_assertion_node(tree,
                             code == 'b'   ? GN_BOUNDARY
                             : code == 'B' ? GN_NOT_BOUNDARY
                             : code == '<' ? GN_WORD_START
                                           : GN_WORD_END,
                             class_set(tree->sets, "word", false));
}

static bool ends_sequence(const struct parser *p)
{
    return p->tree->at == p->tree->size || operator_length(p, '|') ||
           (operator_length(p, ')') && (p->depth || !p->is_extended));
}

static uint32_t parse_atom(struct parser *p, bool is_first)
{
    struct gn_tree *tree = p->tree;
    const uint32_t at = tree->at;
    if (take_operator(p, '(')) {
        if (++p->depth > GN_DEEPEST)
            return gn_refuse(tree, at, "it is nested too deeply");
        const uint32_t node = parse_choice(p);
        p->depth--;
        return take_operator(p, ')') ? node : gn_refuse(tree, at, "this ( is not closed");
    }
    const uint32_t code = gn_take_character(tree);
    if (code == '^' && (p->is_extended || is_first))
        return gn_assertion_node(tree, GN_BEHIND, GN_EDGE_SET);
    if (code == '$' && (p->is_extended || ends_sequence(p)))
        return gn_assertion_node(tree, GN_AHEAD, GN_EDGE_SET);
    return code == '.'    ? gn_any_node(tree, true)
           : code == '['  ? parse_brackets(p, at)
           : code == '\\' ? parse_escape(p, at)
                          : gn_literal_node(tree, code, p->rule);
}

static bool take_counts(const struct parser *p, struct gn_range *counts)
{
    struct gn_tree *tree = p->tree;
    const uint32_t at = tree->at;
    *counts = (struct gn_range){0, GN_NONE};
    if (gn_take(tree, "*"))
        return true;
    if (take_operator(p, '+') || take_operator(p, '?')) {
        *counts = tree->source[tree->at - 1] == '+' ? (struct gn_range){1, GN_NONE}
                                                    : (struct gn_range){0, 1};
        return true;
    }
    if (!take_operator(p, '{'))
        return false;
    const uint32_t least = gn_take_number(tree, 10, GN_NONE);
    const bool has_comma = gn_take(tree, ",");
    *counts = (struct gn_range){least == GN_NONE ? 0 : least,
                                has_comma ? gn_take_number(tree, 10, GN_NONE) : least};
    const bool is_closed = take_operator(p, '}');
    if (is_closed && (has_comma || least != GN_NONE))
        return true;
    if (is_closed || !p->is_extended)
        return gn_refuse(tree, at, "the repeat's counts are malformed");
    tree->at = at;
    return false;
}

/* Where there is nothing to repeat, the extended syntax ignores a repeat, and the basic one takes
 * its sign as itself. */
static uint32_t parse_sequence(struct parser *p)
{
    struct gn_tree *tree = p->tree;
    const size_t from = tree->pending.count;
    bool has_operand = false;
    for (const uint32_t begin = tree->at; !ends_sequence(p);) {
        const bool is_first = tree->at == begin, is_group = operator_length(p, '(');
        struct gn_range counts;
        uint32_t node = 0;
        if (!(p->is_extended && is_first && take_counts(p, &counts)) && !tree->refusal)
            node = parse_atom(p, is_first);
        has_operand |= p->is_extended || is_group || tree->nodes.items[node].kind != GN_ASSERTION;
        for (uint32_t at = tree->at; has_operand && take_counts(p, &counts); at = tree->at)
            node = gn_repeat_node(tree, node, counts, false, at);
        gn_add_pending(tree, GN_SEQUENCE, node);
    }
    return gn_join_pending(tree, GN_SEQUENCE, from);
}

static uint32_t parse_choice(struct parser *p)
{
    const size_t from = p->tree->pending.count;
    do
        gn_add_pending(p->tree, GN_CHOICE, parse_sequence(p));
    while (take_operator(p, '|'));
    return gn_join_pending(p->tree, GN_CHOICE, from);
}

uint32_t gn_parse_posix(struct gn_tree *tree, enum gn_case_rule rule, bool is_extended)
{
    struct parser p = {tree, rule, is_extended, 0};
    const uint32_t root = parse_choice(&p);
    return tree->at == tree->size ? root : gn_refuse(tree, tree->at, "this ) closes nothing");
}
