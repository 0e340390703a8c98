#include "expression_cases.h"

typedef struct maker {
    rng *r;
    const expression_case *c;
    expression *e;
} maker;

typedef struct atom {
    const char *source, *example;
} atom;

static const char *const letters[] = {"a", "b", "a", "b", "c", "k", "s",
                                      "K", "1", "2", " ", "_", "-"};
static const char *const wide_letters[] = {"é", "É", "я", "Я", "ſ", "\u212A", "中", "😀"};

static const char *any_letter(rng *r, bool is_utf8)
{
    return is_utf8 && one_in(r, 8) ? PICK(r, wide_letters) : PICK(r, letters);
}

static void put(const maker *m, const char *source, const char *for_pcre2)
{
    append_string(&m->e->source, source);
    append_string(&m->e->for_pcre2, for_pcre2);
}

static void put_operator(const maker *m, const char *sign)
{
    put(m, m->e->kind == GILLNET_PATTERN_POSIX_BASIC && *sign != '*' ? "\\" : "", "");
    put(m, sign, sign);
}

static void put_choice(const maker *m, size_t depth, buffer *example);

static void put_class(const maker *m, buffer *example)
{
    static const atom shared[] = {{".", "c"},     {".", "\r"},    {"[ab]", "b"},  {"[^a]", "1"},
                                  {"[a-k]", "k"}, {"[0-9]", "2"}, {"[]a-]", "-"}, {"[^ 1]", "s"}};
    static const atom perls[] = {
        {"\\w", "_"},      {"\\W", " "},       {"\\d", "1"},          {"\\s", "\n"},  {"\\S", "a"},
        {"[\\d\\s]", " "}, {"[^\\Wb]", "a"},   {"[[:alpha:]]", "K"},  {"\\x61", "a"}, {"\\n", "\n"},
        {"\\r", "\r"},     {"\\Qa.\\E", "a."}, {"[\\x80-\\xff]", "é"}};
    static const atom wide[] = {{"\\p{L}", "я"}, {"\\PL", "😀"}, {"[é-я]", "ſ"}, {"\\p{Han}", "中"}};
    const bool is_perl = m->e->kind == GILLNET_PATTERN_REGEX;
    const atom chosen = !is_perl || one_in(m->r, 2)        ? PICK(m->r, shared)
                        : m->c->is_utf8 && one_in(m->r, 4) ? PICK(m->r, wide)
                                                           : PICK(m->r, perls);
    put(m, chosen.source, chosen.source);
    append_string(example, chosen.example);
}

static void put_atom(const maker *m, size_t depth, buffer *example)
{
    static const char *const openings[] = {"(", "(?:", "(?:", "(?i:", "(?s:", "(?U:", "(?-i:"};
    if (depth && one_in(m->r, 3)) {
        put_operator(m, m->e->kind == GILLNET_PATTERN_REGEX ? PICK(m->r, openings) : "(");
        put_choice(m, depth - 1, example);
        put_operator(m, ")");
    } else if (one_in(m->r, 2)) {
        put_class(m, example);
    } else {
        for (size_t left = one_in(m->r, 3) ? between(m->r, 2, 8) : 1; left--;) {
            const char *letter = any_letter(m->r, m->c->is_utf8);
            put(m, letter, letter);
            append_string(example, letter);
        }
    }
}

static size_t put_repeat(const maker *m)
{
    static const char *const signs[] = {"*", "+", "?"};
    const size_t least = below(m->r, one_in(m->r, 6) ? 12 : 3), most = least + between(m->r, 0, 3);
    char counts[32];
    snprintf(counts, sizeof counts, one_in(m->r, 4) ? "%zu," : "%zu,%zu", least, most + !most);
    const bool has_counts = one_in(m->r, 3);
    put_operator(m, has_counts ? "{" : PICK(m->r, signs));
    if (has_counts) {
        put(m, counts, counts);
        put_operator(m, "}");
    }
    if (m->e->kind == GILLNET_PATTERN_REGEX && one_in(m->r, 4))
        put(m, "?", "?");
    return has_counts ? least : between(m->r, 0, 2);
}

static void put_sequence(const maker *m, size_t depth, buffer *example)
{
    static const char *const assertions[] = {
        "\\b", "\\b",    "\\B",    "^",        "$",       "\\A",      "\\z",
        "\\Z", "(?m:^)", "(?m:$)", "(?=[ab])", "(?!a|$)", "(?<=\\s)", "(?<![a1])"};
    if (one_in(m->r, 8))
        put(m, "^", "^");
    for (size_t left = one_in(m->r, 16) ? 0 : between(m->r, 1, 4); left--;) {
        const char *assertion = PICK(m->r, assertions);
        if (m->e->kind == GILLNET_PATTERN_REGEX && one_in(m->r, 8))
            put(m, assertion, assertion);
        buffer once = {0};
        put_atom(m, depth, &once);
        for (size_t times = one_in(m->r, 3) ? put_repeat(m) : 1; times--;)
            append(example, once.bytes, smaller(once.size, 40));
        free(once.bytes);
    }
    if (one_in(m->r, 10))
        put(m, "$", "$");
}

static void put_choice(const maker *m, size_t depth, buffer *example)
{
    const size_t count = one_in(m->r, 2) ? 1 : between(m->r, 2, 3), shown = below(m->r, count);
    for (size_t i = 0; i < count; i++) {
        buffer unused = {0};
        if (i)
            put_operator(m, "|");
        put_sequence(m, depth, i == shown ? example : &unused);
        free(unused.bytes);
    }
}

/* Letters, and for a glob, wildcards between them. */
static void put_string(const maker *m)
{
    for (size_t left = between(m->r, 1, 7); left--;) {
        const char *letter = any_letter(m->r, m->c->is_utf8 && m->e->kind == GILLNET_PATTERN_GLOB);
        put(m, letter, letter);
        append_string(&m->e->example, letter);
        if (m->e->kind != GILLNET_PATTERN_GLOB || !left || !one_in(m->r, 3))
            continue;
        const bool is_star = one_in(m->r, 2);
        put(m, is_star ? "*" : "?", is_star ? ".*?" : ".");
        append_string(&m->e->example, is_star ? "ab" : "c");
    }
}

static void make_expression(const maker *m)
{
    static const gillnet_pattern_kind kinds[] = {GILLNET_PATTERN_BYTES, GILLNET_PATTERN_GLOB,
                                                 GILLNET_PATTERN_POSIX_EXTENDED,
                                                 GILLNET_PATTERN_POSIX_BASIC};
    expression *e = m->e;
    e->kind = one_in(m->r, 3) ? PICK(m->r, kinds) : GILLNET_PATTERN_REGEX;
    e->has_perl_ends = e->kind == GILLNET_PATTERN_REGEX && one_in(m->r, 4);
    put(m, e->has_perl_ends ? "(?Z)" : "", e->kind == GILLNET_PATTERN_REGEX ? "" : "(?s)");
    if (e->kind == GILLNET_PATTERN_BYTES || e->kind == GILLNET_PATTERN_GLOB)
        put_string(m);
    else
        put_choice(m, below(m->r, 3), &e->example);
    if (!e->source.size)
        put(m, "a", "a");
}

static void add_text(rng *r, expression_case *c, size_t line_length)
{
    static const char *const rare[] = {"\r\n", "\r", "\xFF", "\xD1", "\x8F", "\xE4\xB8", "A", "S"};
    const buffer *example = &c->expressions[below(r, c->count)].example;
    if (one_in(r, line_length))
        append_string(&c->text, "\n");
    else if (one_in(r, 6))
        append(&c->text, example->bytes, example->size - (example->size && one_in(r, 4)));
    else if (one_in(r, 200))
        append_run(&c->text, 0, 1);
    else
        append_string(&c->text, one_in(r, 12) ? PICK(r, rare) : any_letter(r, true));
}

expression_case generate_expression_case(rng *r, size_t text_size)
{
    static const size_t line_lengths[] = {2, 4, 10, 40, 400};
    expression_case c = {.count = one_in(r, 2) ? 1 : between(r, 2, MOST_EXPRESSIONS)};
    c.is_utf8 = !one_in(r, 3);
    c.ignores_case = one_in(r, 5);
    c.boundary = one_in(r, 6)    ? GILLNET_BOUNDARY_WORD
                 : one_in(r, 10) ? GILLNET_BOUNDARY_LINE
                                 : GILLNET_BOUNDARY_NONE;
    for (size_t i = 0; i < c.count; i++)
        make_expression(&(maker){r, &c, &c.expressions[i]});
    append(&c.text, "", 0);
    for (const size_t line_length = PICK(r, line_lengths); c.text.size < text_size;)
        add_text(r, &c, line_length);
    return c;
}

void free_expression_case(expression_case *c)
{
    for (size_t i = 0; i < c->count; i++) {
        free(c->expressions[i].source.bytes);
        free(c->expressions[i].for_pcre2.bytes);
        free(c->expressions[i].example.bytes);
    }
    free(c->text.bytes);
}
