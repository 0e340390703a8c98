/* Seeded sets of expressions on every engine, against PCRE2. trial.h says how to vary them. */
#include "expression_oracle.h"
#include "trial.h"

#include "lib/dictionary/expressions.h"

typedef struct listener {
    const expression_case *c;
    const plan *how;
    row_edges rows;
    selected heard;
    uint64_t next_offset, line, counted_to;
    const char *complaint;
} listener;

static unsigned char terminator_of(const plan *how)
{
    return how->flags & GILLNET_NUL_ENDS_LINES ? '\0' : '\n';
}

static bool listen(void *context, const gillnet_results *results)
{
    listener *l = context;
    const unsigned char *text = l->c->text.bytes;
    const uint64_t lead = l->how->form == FORM_ROWS ? plan_lead(l->how) : 0;
    if (results->offset - lead != l->next_offset ||
        (results->bytes && memcmp(results->bytes, text + l->next_offset, results->size) != 0))
        l->complaint = "a stretch is wrong";
    l->next_offset += results->size;
    for (size_t i = 0; i < results->count; i++) {
        gillnet_match match = results->matches[i];
        match.start += l->how->form == FORM_ROWS ? l->rows.offsets[match.row] : 0;
        for (; l->counted_to < match.start; l->counted_to++)
            l->line += text[l->counted_to] == terminator_of(l->how);
        if (l->how->flags & GILLNET_LINE_NUMBERS && match.line != l->line + 1)
            l->complaint = "a line number is wrong";
        if (match.start < l->rows.offsets[match.row] ||
            match.start >= l->rows.offsets[match.row + 1])
            l->complaint = "a row is wrong";
        add_selected(&l->heard, match);
    }
    return true;
}

static bool agree(const expression_case *c, const plan *how, gillnet_match a, gillnet_match b)
{
    const size_t low = smaller(a.start, b.start), distance = a.start + b.start - 2 * low;
    /* Which match stands for a line is then free, if one of them is empty. */
    if (how->selection == GILLNET_MATCH_PER_LINE &&
        how->flags & (GILLNET_ANY_IN_LINE | GILLNET_EMPTY_MATCHES))
        return !memchr(c->text.bytes + low, terminator_of(how), distance);
    return a.start == b.start && a.length == b.length && a.pattern == b.pattern;
}

static void print_bytes(const char *name, const unsigned char *bytes, size_t size)
{
    fprintf(stderr, "%s: ", name);
    for (size_t i = 0; i < size; i++)
        fprintf(stderr, bytes[i] >= ' ' && bytes[i] < 127 ? "%c" : "<%02X>", bytes[i]);
    fputc('\n', stderr);
}

static void print_match(const char *name, const expression_case *c, const selected *s, size_t i)
{
    if (i >= s->count)
        return;
    const gillnet_match m = s->matches[i];
    const size_t before = smaller(m.start, 12);
    fprintf(stderr, "%s pattern %u at %zu, length %u\n", name, m.pattern, (size_t)m.start,
            m.length);
    print_bytes("  before", c->text.bytes + m.start - before, before);
    print_bytes("  from there", c->text.bytes + m.start,
                smaller(m.length + 12, c->text.size - m.start));
}

static void describe(const expression_case *c, const plan *how, const engine *e)
{
    fprintf(stderr, "%s, form %d, selection %d, flags %#x, records %zu, piece %zu, outputs %u\n",
            e->name, how->form, how->selection, how->flags, how->record_size, how->piece,
            how->outputs);
    fprintf(stderr, "UTF-8 %d, ignoring case %d, boundary %d\n", c->is_utf8, c->ignores_case,
            c->boundary);
    for (size_t i = 0; i < c->count; i++) {
        fprintf(stderr, "kind %d", c->expressions[i].kind);
        print_bytes("", c->expressions[i].source.bytes, c->expressions[i].source.size);
    }
}

static void check(const expression_case *c, const gillnet_dict *dict, gillnet_scanner *scanner,
                  const engine *e, const plan *how, const selected *expected)
{
    listener l = {c, how, .rows = plan_rows(how, c->text.size)};
    const bool lists = how->outputs & WANT_RESULTS;
    const gillnet_query query = {sizeof query,     how->selection,        how->flags,
                                 how->record_size, lists ? listen : NULL, .context = &l};
    const problem p = {.text = c->text.bytes, .size = c->text.size};
    uint64_t total = 0;
    gillnet_error error = {""};
    const gillnet_status status = scan_in_form(&p, dict, scanner, how, &query, &total, &error);
    size_t same = 0;
    while (same < smaller(l.heard.count, expected->count) &&
           agree(c, how, l.heard.matches[same], expected->matches[same]))
        same++;
    if (status != GILLNET_OK || l.complaint || total != expected->count ||
        (lists && (same != total || l.next_offset != c->text.size))) {
        describe(c, how, e);
        print_match("expected", c, expected, same);
        print_match("found", c, &l.heard, same);
        fail_msg("%zu matches, not %zu; %s %s", (size_t)total, expected->count, error.message,
                 l.complaint ? l.complaint : "");
    }
    free(l.heard.matches);
    free(l.rows.offsets);
}

static gillnet_dict *compile_case(const expression_case *c, rng *r)
{
    gillnet_bytes sources[MOST_EXPRESSIONS];
    uint8_t kinds[MOST_EXPRESSIONS];
    for (size_t i = 0; i < c->count; i++) {
        sources[i] = (gillnet_bytes){c->expressions[i].source.bytes, c->expressions[i].source.size};
        kinds[i] = (uint8_t)c->expressions[i].kind;
    }
    const gillnet_compile_options options = {
        sizeof options, c->ignores_case ? GILLNET_CASE_FOLD : GILLNET_CASE_SENSITIVE, c->boundary,
        .kinds = kinds,
        .characters = c->is_utf8 ? GILLNET_CHARACTERS_UTF8 : GILLNET_CHARACTERS_BYTES};
    gillnet_dict *dict;
    gillnet_error refusal;
    if (gillnet_dict_compile(sources, c->count, &options, &dict, &refusal) != GILLNET_OK) {
        if (strstr(refusal.message, "too large"))
            return NULL;
        describe(c, &(plan){0}, &engines[0]);
        fail_msg("%s", refusal.message);
    }
    if (one_in(r, 4))
        assert_ok((one_in(r, 2) ? reload : reload_without_tables)(&dict, &error));
    /* The paths that only a hostile text would take. */
    if (dict->expressions && c->text.size < 200 && one_in(r, 4))
        dict->expressions->regexes.most_dfa_words = one_in(r, 4) ? 1 : 600;
    if (dict->expressions && one_in(r, 4))
        dict->expressions->regexes.always_runs_backwards = true;
    if (dict->expressions && one_in(r, 2))
        dict->expressions->regexes.always_copies_heads = true;
    return dict;
}

static plan random_query(rng *r, size_t size)
{
    static const uint32_t flags[] = {GILLNET_NUL_ENDS_LINES, GILLNET_CR_IS_TEXT,
                                     GILLNET_ASCII_WORDS, GILLNET_EMPTY_MATCHES,
                                     GILLNET_ANY_IN_LINE};
    plan how = {.selection = one_in(r, 3) ? GILLNET_MATCH_PER_LINE : (gillnet_selection)below(r, 5),
                .form = one_in(r, 5) ? FORM_ROWS : FORM_BUFFER};
    how.seed = next_random(r);
    how.piece = between(r, 1, one_in(r, 2) ? 20 : size + 1);
    how.ragged = one_in(r, 2);
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        how.flags |= one_in(r, i < 3 ? 8 : 2) ? flags[i] : 0;
    if (how.form != FORM_ROWS) {
        how.flags |= one_in(r, 2) ? GILLNET_LINE_NUMBERS : 0;
        how.record_size = one_in(r, 6) ? between(r, 1, one_in(r, 2) ? 30 : 3000) : 0;
    }
    return how;
}

static void try_case(rng *r, size_t size)
{
    static const input_form forms[] = {FORM_BUFFER,  FORM_FILE,   FORM_PIPE,   FORM_READ,
                                       FORM_READ_AT, FORM_STREAM, FORM_DEVICE, FORM_DEVICE};
    expression_case c = generate_expression_case(r, size);
    gillnet_dict *dict = compile_case(&c, r);
    plan plans[3];
    selected expected[COUNT_OF(plans)] = {0};
    bool has_answers = dict != NULL;
    for (size_t i = 0; i < COUNT_OF(plans); i++) {
        plans[i] = random_query(r, size);
        has_answers = has_answers && select_by_pcre2(&c, &plans[i], &expected[i]);
    }
    for (const engine *e = engines; has_answers && e < engines + engine_count; e++) {
        const size_t block_size = one_in(r, 2) ? 0 : between(r, 1 + size / 16, size + 1);
        gillnet_scanner *scanner = open_scanner(dict, e, one_in(r, 4) ? 3 : 1, block_size);
        for (size_t i = 0; i < COUNT_OF(plans); i++) {
            plan how = plans[i];
            how.outputs = one_in(r, 5) ? 0 : WANT_RESULTS;
            if (how.form != FORM_ROWS)
                how.form =
                    forms[below(r, COUNT_OF(forms) - (e->kind == GILLNET_ENGINE_GPU ? 0 : 2))];
            check(&c, dict, scanner, e, &how, &expected[i]);
        }
        gillnet_scanner_free(scanner);
    }
    for (size_t i = 0; i < COUNT_OF(plans); i++)
        free(expected[i].matches);
    gillnet_dict_free(dict);
    free_expression_case(&c);
}

static void short_text(rng *r, size_t round)
{
    (void)round;
    try_case(r, below(r, 300));
}

static void long_text(rng *r, size_t round)
{
    try_case(r, between(r, 4000, round % 8 == 7 ? 80000 : 9000));
}

static void test_short_texts(void **state)
{
    (void)state;
    repeat("short texts", 300, short_text);
}

static void test_long_texts(void **state)
{
    (void)state;
    repeat("long texts", 8, long_text);
}

int main(void)
{
    choose_engines();
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_short_texts),
                                       cmocka_unit_test(test_long_texts)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
