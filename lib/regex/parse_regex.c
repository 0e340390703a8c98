/* The syntax that PCRE2, RE2 and Rust share. Where they differ, PCRE2 is followed. */
#include "lib/regex/tree.h"

/* In the order of their letters. */
static const char flag_letters[] = "imsxuUZnJ";
enum {
    IGNORES_CASE = 1,
    MULTILINE = 2,
    DOT_TAKES_ALL = 4,
    IGNORES_SPACE = 8,
    UNICODE_CLASSES = 16,
    UNGREEDY = 32,
    PERL_ENDS = 64
};

/* What parse_escape() returns in place of a character's code. */
enum { ADDED_CLASS = GN_CODE_LIMIT };

struct parser {
    struct gn_tree *tree;
    struct gn_sets *sets;
    enum gn_case_rule caseless_rule;
    uint32_t flags, depth;
    bool is_quoting; /* between \Q and \E */
};

static uint32_t parse_choice(struct parser *p);

static enum gn_case_rule case_rule(const struct parser *p)
{
    return p->flags & IGNORES_CASE ? p->caseless_rule : GN_EXACT_CASE;
}

static bool take_quoting_mark(struct parser *p)
{
    if (gn_take(p->tree, "\\E"))
        p->is_quoting = false;
    else if (!p->is_quoting && gn_take(p->tree, "\\Q"))
        p->is_quoting = true;
    else
        return false;
    return true;
}

/* Moves past the next `end`. False, at the source's end, if there is none. */
static bool skip_past(struct gn_tree *tree, char end)
{
    const uint8_t *found = memchr(tree->source + tree->at, end, tree->size - tree->at);
    tree->at = found ? (uint32_t)(found - tree->source) + 1 : tree->size;
    return found != NULL;
}

static void skip_comments(struct parser *p)
{
    struct gn_tree *tree = p->tree;
    for (;;) {
        const uint32_t at = tree->at, next = gn_peek(tree, 0);
        if (next == '\\' && take_quoting_mark(p))
            continue;
        if (p->is_quoting)
            return;
        if (next == '(' && gn_take(tree, "(?#")) {
            if (!skip_past(tree, ')'))
                gn_refuse(tree, at, "this comment is not closed");
        } else if (p->flags & IGNORES_SPACE && next == '#') {
            skip_past(tree, '\n');
        } else if (p->flags & IGNORES_SPACE && gn_is_one_of(next, " \t\n\v\f\r")) {
            tree->at++;
        } else {
            return;
        }
    }
}

/* ---- Escapes ---- */

static void add_listed(struct gn_sets *sets, const uint32_t *ends)
{
    const uint32_t limit = sets->characters == GILLNET_CHARACTERS_BYTES ? 256 : GN_STRAY;
    for (; *ends && *ends < limit; ends += 2)
        gn_add_range(sets, ends[0], ends[1]);
}

static void add_perl_class(const struct parser *p, uint32_t letter)
{
    static const uint32_t vertical[] = {'\n', '\r', 0x85, 0x85, 0x2028, 0x2029, 0};
    static const uint32_t horizontal[] = {'\t',   '\t',   ' ',    ' ',    0xA0,   0xA0,   0x1680,
                                          0x1680, 0x180E, 0x180E, 0x2000, 0x200A, 0x202F, 0x202F,
                                          0x205F, 0x205F, 0x3000, 0x3000, 0};
    const char *name = letter == 'd' ? "digit" : letter == 's' ? "space" : "word";
    if (letter == 'h' || letter == 'v')
        add_listed(p->sets, letter == 'h' ? horizontal : vertical);
    else if (p->flags & UNICODE_CLASSES)
        gn_add_properties(p->sets, letter == 'd'   ? "Nd"
                                   : letter == 's' ? "Space"
                                                   : "Alpha,M,Nd,Pc,Join_C");
    else
        gn_add_posix_class(p->sets, name, strlen(name), false);
}

/* Returns whether the name is negated. */
static bool parse_property(const struct parser *p, uint32_t at)
{
    struct gn_tree *tree = p->tree;
    const size_t from = p->sets->open.count;
    const bool has_braces = gn_take(tree, "{"), is_negated = has_braces && gn_take(tree, "^");
    const uint32_t begin = tree->at;
    if (has_braces ? !skip_past(tree, '}') : tree->at == tree->size)
        return gn_refuse(tree, at, "the property's name is missing or not closed");
    tree->at += !has_braces;
    if (!gn_add_property(p->sets, (const char *)tree->source + begin,
                         tree->at - begin - has_braces))
        return gn_refuse(tree, at, "this property is not known");
    gn_add_other_cases(p->sets, from, case_rule(p));
    return is_negated;
}

static uint32_t parse_code(const struct parser *p, uint32_t at, uint32_t base, uint32_t digits)
{
    struct gn_tree *tree = p->tree;
    const bool has_braces = gn_take(tree, "{");
    const uint32_t begin = tree->at,
                   code = gn_take_number(tree, base, has_braces ? GN_NONE : digits);
    if (code == GN_NONE ||
        (has_braces ? !gn_take(tree, "}") : digits > 2 && tree->at - begin < digits))
        return gn_refuse(tree, at, "the character's number is malformed");
    return code;
}

static uint32_t parse_character_escape(const struct parser *p, uint32_t at, uint32_t letter,
                                       bool is_in_class)
{
    static const char letters[] = "aefnrtb", codes[] = "\a\033\f\n\r\t\b";
    struct gn_tree *tree = p->tree;
    if (gn_is_one_of(letter, letters))
        return (uint32_t)codes[strchr(letters, (int)letter) - letters];
    if (gn_is_one_of(letter, "xuUo"))
        return parse_code(p, at, letter == 'o' ? 8 : 16,
                          letter == 'x'   ? 2
                          : letter == 'u' ? 4
                          : letter == 'U' ? 8
                                          : 0);
    if (letter == 'c' && gn_peek(tree, 0) - ' ' < 95) {
        const uint32_t code = gn_take_character(tree);
        return (code - 'a' < 26 ? code ^ 0x20 : code) ^ 0x40;
    }
    const bool has_three_digits = gn_peek(tree, 0) - '0' < 8 && gn_peek(tree, 1) - '0' < 8;
    if (letter - '0' < 8 && (letter == '0' || is_in_class || has_three_digits)) {
        tree->at--;
        return gn_take_number(tree, 8, 3);
    }
    if (gn_is_digit(letter) || gn_is_one_of(letter, "gk"))
        return gn_refuse(tree, at, "back-references are not supported");
    return gn_refuse(tree, at,
                     gn_is_one_of(letter, "CGKRX") ? "this escape is not supported"
                                                   : "this escape is not known");
}

/* After the backslash at `at`. Returns a character's code, or adds a class to the open ranges. */
static uint32_t parse_escape(const struct parser *p, uint32_t at, bool is_in_class)
{
    struct gn_tree *tree = p->tree;
    if (tree->at == tree->size)
        return gn_refuse(tree, at, "it ends in a backslash");
    const uint32_t letter = gn_take_character(tree);
    if (letter >= 128 || !gn_is_alphanumeric(letter))
        return letter;
    if (gn_is_one_of(letter, "dDsSwWhHvVpP")) {
        const size_t from = p->sets->open.count;
        bool is_negated = letter < 'a';
        if ((letter | 0x20) == 'p')
            is_negated ^= parse_property(p, at);
        else
            add_perl_class(p, letter | 0x20);
        if (is_negated)
            gn_complement(p->sets, from);
        return ADDED_CLASS;
    }
    const uint32_t code = parse_character_escape(p, at, letter, is_in_class);
    if (p->sets->characters == GILLNET_CHARACTERS_BYTES && code > 255)
        return gn_refuse(tree, at, "the character's number is too large for a byte");
    if (code >= GN_STRAY || code >> 11 == 0xD800 >> 11)
        return gn_refuse(tree, at, "no character has this number");
    return code;
}

/* ---- Classes ---- */

/* The length of a `[:name:]` that comes next, or 0. */
static uint32_t posix_class_length(const struct gn_tree *tree)
{
    if (gn_peek(tree, 0) != '[' || gn_peek(tree, 1) != ':')
        return 0;
    uint32_t length = 2 + (gn_peek(tree, 2) == '^');
    while ((gn_peek(tree, length) | 0x20) - 'a' < 26)
        length++;
    return gn_peek(tree, length) == ':' && gn_peek(tree, length + 1) == ']' ? length + 2 : 0;
}

/* Such as `[.a.]` or `[=a=]`. */
static bool is_at_collating_element(const struct gn_tree *tree)
{
    const uint32_t mark = gn_peek(tree, 1);
    if (gn_peek(tree, 0) != '[' || !gn_is_one_of(mark, ".="))
        return false;
    uint32_t length = 2;
    while (gn_peek(tree, length) != GN_NO_BYTE && !gn_is_one_of(gn_peek(tree, length), "[]"))
        length++;
    return length > 2 && gn_peek(tree, length - 1) == mark && gn_peek(tree, length) == ']';
}

static uint32_t parse_member(const struct parser *p)
{
    struct gn_tree *tree = p->tree;
    if (!p->is_quoting && is_at_collating_element(tree))
        return gn_refuse(tree, tree->at, "collating elements are not supported");
    const uint32_t at = tree->at, length = p->is_quoting ? 0 : posix_class_length(tree);
    if (!length)
        return !p->is_quoting && gn_take(tree, "\\") ? parse_escape(p, at, true)
                                                     : gn_take_character(tree);
    const size_t from = p->sets->open.count;
    const bool is_negated = gn_peek(tree, 2) == '^';
    tree->at += length;
    if (!gn_add_posix_class(p->sets, (const char *)tree->source + at + 2 + is_negated,
                            length - 4 - is_negated, false))
        return gn_refuse(tree, at, "there is no class of this name");
    gn_add_other_cases(p->sets, from, GN_MIN(case_rule(p), GN_ASCII_CASE));
    if (is_negated)
        gn_complement(p->sets, from);
    return ADDED_CLASS;
}

static bool has_member(struct parser *p, uint32_t opening, bool is_first)
{
    while (take_quoting_mark(p))
        continue;
    if (p->tree->at == p->tree->size)
        return gn_refuse(p->tree, opening, "this [ is not closed");
    return is_first || p->is_quoting || gn_peek(p->tree, 0) != ']';
}

static uint32_t parse_class(struct parser *p)
{
    struct gn_tree *tree = p->tree;
    const uint32_t opening = tree->at;
    const size_t from = p->sets->open.count;
    if (posix_class_length(tree))
        return gn_refuse(tree, opening, "a class is written as [[:space:]], not [:space:]");
    tree->at++;
    const bool is_negated = gn_take(tree, "^");
    for (bool is_first = true; has_member(p, opening, is_first); is_first = false) {
        const uint32_t at = tree->at, first = parse_member(p);
        uint32_t last = first;
        if (first == ADDED_CLASS) {
            gn_merge_ranges(p->sets, from);
            continue;
        }
        if (has_member(p, opening, false) && !p->is_quoting && gn_take(tree, "-")) {
            last = has_member(p, opening, false) ? parse_member(p) : ADDED_CLASS;
            if (last == ADDED_CLASS) {
                gn_add_range(p->sets, '-', '-');
                last = first;
            }
        }
        if (last < first)
            return gn_refuse(tree, at, "the range's ends are out of order");
        const size_t added = p->sets->open.count;
        gn_add_range(p->sets, first, last);
        gn_add_other_cases(p->sets, added, case_rule(p));
    }
    gn_take(tree, "]");
    if (is_negated)
        gn_complement(p->sets, from);
    return gn_character_node(tree, gn_keep_set(p->sets, from));
}

/* ---- Assertions ---- */

static uint32_t edge_or(const struct parser *p, enum gn_assertion side, uint32_t code)
{
    const size_t from = p->sets->open.count;
    gn_add_range(p->sets, GN_EDGE, GN_EDGE);
    gn_add_range(p->sets, code, code);
    return gn_assertion_node(p->tree, side, gn_keep_set(p->sets, from));
}

static uint32_t start_of_line(const struct parser *p)
{
    struct gn_tree *tree = p->tree;
    if (!(p->flags & MULTILINE))
        return gn_assertion_node(tree, GN_BEHIND, GN_EDGE_SET);
    const uint32_t start = edge_or(p, GN_BEHIND, '\n');
    if (!(p->flags & PERL_ENDS))
        return start;
    /* In Perl, no line starts after a last LF: if the edge is ahead, it must be behind too. */
    return gn_join_two(tree, GN_SEQUENCE, start,
                       gn_assertion_node(tree, GN_BEHIND | GN_NOT_AHEAD, GN_EDGE_SET));
}

static uint32_t parse_assertion_escape(const struct parser *p, uint32_t at, uint32_t letter)
{
    struct gn_tree *tree = p->tree;
    if (letter == 'Z')
        return edge_or(p, GN_AHEAD, GN_LAST_LF);
    if (letter == 'A' || letter == 'z')
        return gn_assertion_node(tree, letter == 'A' ? GN_BEHIND : GN_AHEAD, GN_EDGE_SET);
    if (gn_take(tree, "{start") || gn_take(tree, "{end"))
        return gn_refuse(tree, at, "this kind of word boundary is not supported");
    const size_t from = p->sets->open.count;
    add_perl_class(p, 'w');
    return gn_assertion_node(tree, letter == 'b' ? GN_BOUNDARY : GN_NOT_BOUNDARY,
                             gn_keep_set(p->sets, from));
}

/* Adds what a lookaround's body accepts on its side. False if it needs more than one character. */
static bool add_neighbours(const struct parser *p, const struct gn_node *body,
                           enum gn_assertion side)
{
    if (body->kind == GN_CHARACTER || (body->kind == GN_ASSERTION && body->assertion == side)) {
        gn_add_kept(p->sets, body->set);
        return true;
    }
    for (uint32_t i = 0; body->kind == GN_CHOICE && i < body->child_count; i++)
        if (!add_neighbours(p, gn_child(p->tree, body, i), side))
            return false;
    return body->kind == GN_CHOICE;
}

static uint32_t make_lookaround(const struct parser *p, uint32_t at, uint32_t body,
                                enum gn_assertion assertion)
{
    const size_t from = p->sets->open.count;
    const bool is_behind = assertion == GN_BEHIND || assertion == GN_NOT_BEHIND;
    if (!add_neighbours(p, &p->tree->nodes.items[body], is_behind ? GN_BEHIND : GN_AHEAD))
        return gn_refuse(p->tree, at, "lookaround is supported only for a single character");
    return gn_assertion_node(p->tree, assertion, gn_keep_set(p->sets, from));
}

/* ---- Groups ---- */

/* Returns whether a group follows them. */
static bool parse_flags(struct parser *p, uint32_t at)
{
    struct gn_tree *tree = p->tree;
    bool turns_off = false;
    if (gn_take(tree, "^"))
        p->flags &= ~(uint32_t)(IGNORES_CASE | MULTILINE | DOT_TAKES_ALL | IGNORES_SPACE);
    while (tree->at < tree->size) {
        const uint32_t letter = gn_take_character(tree);
        if (letter == ':' || letter == ')')
            return letter == ':';
        if (letter == '-' && !turns_off) {
            turns_off = true;
            continue;
        }
        if (!gn_is_one_of(letter, flag_letters) || (letter == 'x' && gn_peek(tree, 0) == 'x'))
            return gn_refuse(tree, tree->at - 1, "this flag is not known");
        const uint32_t flag = 1u << (strchr(flag_letters, (int)letter) - flag_letters);
        p->flags = turns_off ? p->flags & ~flag : p->flags | flag;
    }
    return gn_refuse(tree, at, "this ( is not closed");
}

static const char *unsupported_group(struct gn_tree *tree)
{
    const uint32_t next = gn_peek(tree, 0);
    if (gn_take(tree, "P="))
        return "back-references are not supported";
    if (gn_is_digit(next) || gn_is_one_of(next, "&+") || gn_take(tree, "P>") ||
        gn_take(tree, "R)") || (next == '-' && gn_is_digit(gn_peek(tree, 1))))
        return "recursion is not supported";
    return next == '>'   ? "atomic groups are not supported"
           : next == '(' ? "conditions are not supported"
                         : NULL;
}

static void skip_name(struct gn_tree *tree, const char *end)
{
    const uint32_t begin = tree->at;
    while (gn_peek(tree, 0) < GN_NO_BYTE && (gn_is_alphanumeric(gn_peek(tree, 0)) ||
                                             gn_peek(tree, 0) == '_' || gn_peek(tree, 0) >= 128))
        tree->at++;
    if (tree->at == begin || !gn_take(tree, end))
        gn_refuse(tree, begin, "the group's name is malformed");
}

/* GN_NONE if it only sets flags. */
static uint32_t parse_group(struct parser *p, uint32_t at)
{
    struct gn_tree *tree = p->tree;
    const uint32_t outer_flags = p->flags;
    uint32_t lookaround = 0;
    if (gn_peek(tree, 0) == '*')
        return gn_refuse(tree, at, "verbs are not supported");
    if (gn_take(tree, "?")) {
        const char *unsupported = unsupported_group(tree);
        if (unsupported)
            return gn_refuse(tree, at, unsupported);
        lookaround = gn_take(tree, "=")    ? GN_AHEAD
                     : gn_take(tree, "!")  ? GN_NOT_AHEAD
                     : gn_take(tree, "<=") ? GN_BEHIND
                     : gn_take(tree, "<!") ? GN_NOT_BEHIND
                                           : 0;
        if (!lookaround && (gn_take(tree, "P<") || gn_take(tree, "<") || gn_take(tree, "'")))
            skip_name(tree, tree->source[tree->at - 1] == '<' ? ">" : "'");
        else if (!lookaround && !gn_take(tree, "|") && !parse_flags(p, at))
            return GN_NONE;
    }
    if (++p->depth > GN_DEEPEST)
        return gn_refuse(tree, at, "it is nested too deeply");
    const uint32_t body = parse_choice(p);
    p->depth--;
    p->flags = outer_flags;
    if (!gn_take(tree, ")"))
        return gn_refuse(tree, at, "this ( is not closed");
    return lookaround ? make_lookaround(p, at, body, lookaround) : body;
}

/* ---- Sequences ---- */

/* A brace that does not begin counts is itself. */
static bool take_counts(struct gn_tree *tree, struct gn_range *counts)
{
    const uint32_t at = tree->at, sign = gn_peek(tree, 0);
    if (sign != '*' && sign != '+' && sign != '?' && sign != '{')
        return false;
    tree->at++;
    *counts = (struct gn_range){sign == '+', sign == '?' ? 1 : GN_NONE};
    if (sign != '{')
        return true;
    counts->first = gn_take_number(tree, 10, GN_NONE);
    counts->last = gn_take(tree, ",") ? gn_take_number(tree, 10, GN_NONE) : counts->first;
    if (counts->first != GN_NONE && gn_take(tree, "}"))
        return true;
    tree->at = at;
    return false;
}

static uint32_t parse_backslash(const struct parser *p, uint32_t at)
{
    struct gn_tree *tree = p->tree;
    if (gn_is_one_of(gn_peek(tree, 0), "bBAzZ"))
        return parse_assertion_escape(p, at, gn_take_character(tree));
    if (gn_take(tree, "N"))
        return gn_peek(tree, 0) == '{' && !gn_is_digit(gn_peek(tree, 1))
                   ? gn_refuse(tree, at, "this escape is not supported")
                   : gn_any_node(tree, false);
    const size_t from = p->sets->open.count;
    const uint32_t code = parse_escape(p, at, false);
    return code == ADDED_CLASS ? gn_character_node(tree, gn_keep_set(p->sets, from))
                               : gn_literal_node(tree, code, case_rule(p));
}

static uint32_t parse_atom(struct parser *p)
{
    struct gn_tree *tree = p->tree;
    const uint32_t at = tree->at;
    struct gn_range counts;
    if (p->is_quoting)
        return gn_literal_node(tree, gn_take_character(tree), case_rule(p));
    if (take_counts(tree, &counts))
        return gn_refuse(tree, at, "there is nothing to repeat");
    if (gn_peek(tree, 0) == '[')
        return parse_class(p);
    const uint32_t code = gn_take_character(tree);
    switch (code) {
    case '(':
        return parse_group(p, at);
    case '\\':
        return parse_backslash(p, at);
    case '.':
        return gn_any_node(tree, p->flags & DOT_TAKES_ALL);
    case '^':
        return start_of_line(p);
    case '$':
        return edge_or(p, GN_AHEAD,
                       p->flags & MULTILINE   ? '\n'
                       : p->flags & PERL_ENDS ? GN_LAST_LF
                                              : GN_EDGE);
    default:
        return gn_literal_node(tree, code, case_rule(p));
    }
}

static uint32_t parse_sequence(struct parser *p)
{
    struct gn_tree *tree = p->tree;
    const size_t from = tree->pending.count;
    skip_comments(p);
    while (tree->at < tree->size &&
           (p->is_quoting || (gn_peek(tree, 0) != '|' && gn_peek(tree, 0) != ')'))) {
        uint32_t node = parse_atom(p);
        skip_comments(p);
        if (node == GN_NONE)
            continue;
        const uint32_t at = tree->at;
        struct gn_range counts;
        if (!p->is_quoting && take_counts(tree, &counts)) {
            if (gn_peek(tree, 0) == '+')
                return gn_refuse(tree, at, "possessive repeats are not supported");
            node = gn_repeat_node(tree, node, counts, gn_take(tree, "?") != !!(p->flags & UNGREEDY),
                                  at);
            skip_comments(p);
        }
        gn_add_pending(tree, GN_SEQUENCE, node);
    }
    return gn_join_pending(tree, GN_SEQUENCE, from);
}

static uint32_t parse_choice(struct parser *p)
{
    const size_t from = p->tree->pending.count;
    do
        gn_add_pending(p->tree, GN_CHOICE, parse_sequence(p));
    while (gn_take(p->tree, "|"));
    return gn_join_pending(p->tree, GN_CHOICE, from);
}

uint32_t gn_parse_regex(struct gn_tree *tree, enum gn_case_rule rule)
{
    /* Under grep's rule for case, this syntax is grep -P's, which is PCRE2's. */
    struct parser p = {tree, tree->sets,
                       rule == GN_EXACT_CASE || rule == GN_UPPER_CASE ? GN_SIMPLE_FOLD : rule,
                       .flags = rule == GN_EXACT_CASE ? 0 : IGNORES_CASE};
    const uint32_t root = parse_choice(&p);
    return tree->at == tree->size ? root : gn_refuse(tree, tree->at, "this ) closes nothing");
}
