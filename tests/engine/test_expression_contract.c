/* What docs/expressions.md promises, by example, on every engine. */
#include "trial.h"

enum {
    REGEX = GILLNET_PATTERN_REGEX,
    GLOB = GILLNET_PATTERN_GLOB,
    EXTENDED = GILLNET_PATTERN_POSIX_EXTENDED,
    BASIC = GILLNET_PATTERN_POSIX_BASIC
};

static bool write_matches(void *context, const gillnet_results *results)
{
    for (const gillnet_match *m = results->matches; m < results->matches + results->count; m++) {
        append_string(context, "<");
        append(context, results->bytes + (m->start - results->offset), m->length);
        append_string(context, ">");
    }
    return true;
}

/* The sources are joined by tabs. */
static gillnet_dict *compile_sources(const char *sources, gillnet_compile_options options)
{
    gillnet_bytes patterns[4];
    size_t count = 0;
    for (const char *at = sources; *at; at += *at == '\t') {
        patterns[count] = (gillnet_bytes){at, strcspn(at, "\t")};
        at += patterns[count++].length;
    }
    options.struct_size = sizeof options;
    gillnet_dict *dict;
    assert_ok(gillnet_dict_compile(patterns, count, &options, &dict, &error));
    return dict;
}

typedef struct example {
    int kind;
    const char *sources, *text, *matches;
    gillnet_selection selection;
    gillnet_boundary boundary;
    gillnet_case letter_case;
    gillnet_characters characters;
} example;

static const example examples[] = {
    {REGEX, "a|ab", "ab", .matches = "<a>"},
    {EXTENDED, "a|ab", "ab", .matches = "<ab>"},
    {REGEX, ".bb|b", "zabb", .matches = "<abb>"},
    {REGEX, "(?:|a)*b?|x*", "aab", .matches = "<b>"},
    {REGEX, "ab\tb+", "abb", .matches = "<ab><bb>"},
    {REGEX, "ab\tb+", "abb", "<ab><b>", .selection = GILLNET_MATCH_FIRST},
    {REGEX, "a\tab\tb+", "abb", "<ab><b>", .selection = GILLNET_MATCH_LONGEST},
    {REGEX, "^a.$", "ab\r\nac\r\r\nad", .matches = "<ab><ad>"},
    {REGEX, "a\\sb", "a\nb a b", .matches = "<a b>"},
    {REGEX, "a.b",
     "aéb a\xFF"
     "b a\xC3\xC3"
     "b",
     .matches = "<aéb><a\xFF"
                "b>"},
    {REGEX, "a.b",
     "aéb a\xFF"
     "b",
     "<aéb>", .characters = GILLNET_CHARACTERS_STRICT_UTF8},
    {REGEX, "\\xC3.", "é", "<é>", .characters = GILLNET_CHARACTERS_BYTES},
    {REGEX, "\\w+\t(?u)\\w+", "naïve", .matches = "<na><naïve><ve>"},
    {REGEX, "(?i)secret|kelvin", "ſECRET \u212Aelvin", .matches = "<ſECRET><\u212Aelvin>"},
    {REGEX, "привет+", "ПРИВЕТт", "<ПРИВЕТт>", .letter_case = GILLNET_CASE_FOLD},
    {REGEX, "ix?", "ı İ I", "<İ><I>", .letter_case = GILLNET_CASE_FOLD},
    {REGEX, "\\p{Greek}+|\\p{Lu}", "aβγD", .matches = "<βγ><D>"},
    {REGEX, "(?x) a \\  b # c", "a b", .matches = "<a b>"},
    {REGEX, "(?<![\\d.])\\d+(?!\\d|%)", "1.5 20% 300", .matches = "<1><300>"},
    {REGEX, "a{,2}|x{y", "a{,2} x{y", .matches = "<a{,2}><x{y>"},
    {REGEX, "[0-9a-f]{32}", "g0123456789abcdef0123456789abcdef0",
     .matches = "<0123456789abcdef0123456789abcdef>"},
    {REGEX, "a|ab", "ab éa", "<ab>", .boundary = GILLNET_BOUNDARY_UNICODE_WORD},
    {REGEX, "a+", "中aa文 ba", "<aa>", .boundary = GILLNET_BOUNDARY_UNICODE_TEXT},
    {REGEX, "a+", "\uFEFFa\raa\nab", "<a><aa>", .boundary = GILLNET_BOUNDARY_ANY_LINE},
    {REGEX, "^a+\t^[^a]", "\uFEFFa\naa", .matches = "<a><aa>"},
    {REGEX, ".", "\uFEFF", .matches = ""},
    {REGEX, "^...a", "\uFEFFa", "<\uFEFFa>", .characters = GILLNET_CHARACTERS_BYTES},
    {REGEX, "^.a", "\uFEFFa", "<\uFEFFa>", .characters = GILLNET_CHARACTERS_STRICT_UTF8},
    {REGEX, "evil\\[.\\]", "xevil[.]", "<evil[.]>", .boundary = GILLNET_BOUNDARY_INDICATOR},
    {GLOB, "*a*b?\\**", "xaxbxbc*d*", .matches = "<axbxbc*>"},
    {GLOB, "a*c\t*z", "abcc\nabcd\nxyz", "<abcc><z>", .boundary = GILLNET_BOUNDARY_LINE},
    {EXTENDED, "*a{,2}b)|c{1", "aaab) c{1", .matches = "<aab)><c{1>"},
    {EXTENDED, "\\<[[:alpha:]]+\\>|[\\]", "été 1a \\", .matches = "<été><\\>"},
    {BASIC, "*a+\\(b\\|c\\)\\{2\\}^$x", "*a+bc^$x", .matches = "<*a+bc^$x>"},
    {BASIC, "^*a\\+$", "*aa\naa", .matches = "<*aa>"}};

static void test_examples(void **state)
{
    (void)state;
    for (const example *x = examples; x < examples + COUNT_OF(examples); x++) {
        gillnet_dict *dict =
            compile_sources(x->sources, (gillnet_compile_options){.letter_case = x->letter_case,
                                                                  .boundary = x->boundary,
                                                                  .kind = (uint64_t)x->kind,
                                                                  .characters = x->characters});
        for (const engine *e = engines; e < engines + engine_count; e++) {
            gillnet_scanner *scanner = open_scanner(dict, e, 1, 0);
            buffer found = {0};
            const gillnet_query query = {sizeof query, x->selection, .on_results = write_matches,
                                         .context = &found};
            assert_ok(gillnet_scan_buffer(scanner, x->text, strlen(x->text), &query, NULL, &error));
            append_run(&found, '\0', 1);
            if (strcmp((const char *)found.bytes, x->matches) != 0)
                fail_msg("%s on %s: %s, not %s", x->sources, e->name, found.bytes, x->matches);
            free(found.bytes);
            gillnet_scanner_free(scanner);
        }
        gillnet_dict_free(dict);
    }
}

/* ---- Refusals ---- */

static const struct refused {
    int kind;
    const char *source;
    size_t column;
    const char *reason;
} refused[] = {{REGEX, "(a)\\1", 4, "back-references"},
               {BASIC, "\\(a\\)\\1", 6, "back-references"},
               {REGEX, "a(?=bc)", 2, "single character"},
               {REGEX, "a(?R)", 2, "recursion"},
               {REGEX, "ab{1001}", 3, "1,000"},
               {EXTENDED, "a{2,1}", 2, "out of order"},
               {REGEX, "x((a{1000}){1000})", 12, "too large"},
               {REGEX, "a++", 2, "possessive"},
               {REGEX, "(?>a)", 1, "atomic"},
               {REGEX, "a(b", 2, "not closed"},
               {REGEX, "ab)", 3, "closes nothing"},
               {EXTENDED, "a[b", 2, "not closed"},
               {REGEX, "a|*", 3, "nothing to repeat"},
               {REGEX, "[b-a]", 2, "out of order"},
               {REGEX, "\\p{Klingon}", 1, "not known"},
               {REGEX, "\\x{D800}", 1, "no character"},
               {GLOB, "a\\", 2, "backslash"}};

static bool hear_refusal(void *context, size_t id, size_t column, const char *reason)
{
    size_t *heard = context;
    assert_int_equal(id, (*heard)++);
    if (column != refused[id].column || !strstr(reason, refused[id].reason))
        fail_msg("%s: column %zu: %s", refused[id].source, column, reason);
    return true;
}

static void test_refusals(void **state)
{
    (void)state;
    enum { COUNT = COUNT_OF(refused) };
    gillnet_bytes sources[COUNT + 1] = {[COUNT] = BYTES("a.")};
    uint8_t kinds[COUNT + 1] = {[COUNT] = REGEX};
    for (size_t i = 0; i < COUNT; i++) {
        sources[i] = (gillnet_bytes){refused[i].source, strlen(refused[i].source)};
        kinds[i] = (uint8_t)refused[i].kind;
    }
    size_t heard = 0;
    gillnet_compile_options options = {sizeof options, .kinds = kinds, .context = &heard};
    gillnet_dict *dict;
    assert_refused(gillnet_dict_compile(sources, COUNT + 1, &options, &dict, &error),
                   GILLNET_INVALID_ARGUMENT, "expression 0, column 4: back-references");
    options.on_refusal = hear_refusal;
    assert_ok(gillnet_dict_compile(sources, COUNT + 1, &options, &dict, &error));
    assert_int_equal(heard, COUNT);

    assert_ok(reload(&dict, &error));
    gillnet_scanner *scanner = open_scanner(dict, &engines[0], 1, 0);
    uint64_t total;
    assert_ok(gillnet_scan_buffer(scanner, "aa(b a++", 8, NULL, &total, &error));
    assert_int_equal(total, 2);
    gillnet_scanner_free(scanner);
    gillnet_dict_free(dict);

    options.normalization = GILLNET_NORMALIZE_SPACE;
    assert_refused(gillnet_dict_compile(sources, COUNT + 1, &options, &dict, &error),
                   GILLNET_INVALID_ARGUMENT, "fixed strings");
}

static void test_allowed_patterns_drop_matches(void **state)
{
    (void)state;
    const uint8_t kinds[] = {REGEX, GILLNET_PATTERN_ALLOW};
    gillnet_dict *dict =
        compile_sources("[a-z]+@\\w+\tme@home", (gillnet_compile_options){.kinds = kinds});
    gillnet_scanner *scanner = open_scanner(dict, &engines[0], 1, 0);
    const gillnet_query lines = {sizeof lines, .selection = GILLNET_MATCH_PER_LINE};
    const char text[] = "me@home\nme@home you@work\nme@homes\n";
    uint64_t total;
    assert_ok(gillnet_scan_buffer(scanner, text, sizeof text - 1, &lines, &total, &error));
    assert_int_equal(total, 2);
    gillnet_scanner_free(scanner);
    gillnet_dict_free(dict);
}

/* ---- Long units ---- */

static void test_longest_unit(void **state)
{
    (void)state;
    static const input_form forms[] = {FORM_FILE, FORM_PIPE, FORM_READ, FORM_READ_AT, FORM_STREAM};
    enum { LENGTH = 200000 };
    gillnet_dict *dict = compile_sources("^ba*$", (gillnet_compile_options){.kind = REGEX});
    buffer text = {0};
    append_string(&text, "b\nb");
    append_run(&text, 'a', LENGTH - 1);
    append_string(&text, "\nba");
    const problem p = {.text = text.bytes, .size = text.size};
    for (size_t i = 0; i < 4 * COUNT_OF(forms); i++) {
        const plan how = {forms[i / 4], .piece = i % 2 ? 1000 : 30000, .seed = i};
        gillnet_scanner *scanner =
            open_scanner(dict, &engines[i % engine_count], 1 + i / 2 % 2, 4096);
        gillnet_query query = {sizeof query, .longest_unit = LENGTH};
        uint64_t total;
        assert_ok(scan_in_form(&p, dict, scanner, &how, &query, &total, &error));
        assert_int_equal(total, 3);
        query.longest_unit = LENGTH / 2;
        assert_refused(scan_in_form(&p, dict, scanner, &how, &query, &total, &error), GILLNET_LIMIT,
                       "past the limit of 100000 bytes");
        gillnet_scanner_free(scanner);
    }
    free(text.bytes);
    gillnet_dict_free(dict);
}

static void test_flush_answers_whole_lines(void **state)
{
    (void)state;
    gillnet_dict *dict = compile_sources("a+", (gillnet_compile_options){.kind = REGEX});
    gillnet_scanner *scanner = open_scanner(dict, &engines[0], 1, 0);
    buffer found = {0};
    const gillnet_query query = {sizeof query, .on_results = write_matches, .context = &found};
    gillnet_stream *stream;
    assert_ok(gillnet_stream_create(dict, &query, &stream, &error));
    assert_ok(gillnet_stream_feed(stream, scanner, "aa\na b", 6, &error));
    assert_ok(gillnet_stream_flush(stream, scanner, &error));
    assert_int_equal(found.size, strlen("<aa>"));
    assert_ok(gillnet_stream_finish(stream, scanner, NULL, &error));
    assert_int_equal(found.size, strlen("<aa><a>"));
    free(found.bytes);
    gillnet_stream_free(stream);
    gillnet_scanner_free(scanner);
    gillnet_dict_free(dict);
}

/* A quadratic search of these lines would take far longer than a test may. */
static void test_hostile_lines(void **state)
{
    (void)state;
    const size_t size = scaled_size(1 << 18);
    const struct {
        const char *sources, *letters, *ending;
        gillnet_selection selection;
        uint64_t total;
    } cases[] = {{"(a+)+b", "a", " b", .total = 0},
                 {"(a+)+b", "a", "b", .total = 1},
                 {"[ab]*a[ab]{30}c", "ab", "abbbbbbbbbbbbbbbbbbbbbbbbbbbbbbc", .total = 1},
                 {".*[^A-Z]|[A-Z]", "A", "", .total = size},
                 {"AA\tA.*", "A", "", GILLNET_MATCH_FIRST, (size + 1) / 2},
                 {"A+\tA.*A", "A", "", GILLNET_MATCH_LONGEST, 1}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        rng r = {i};
        buffer text = {0};
        for (const size_t letters = strlen(cases[i].letters); text.size < size;)
            append(&text, cases[i].letters + below(&r, letters), 1);
        append_string(&text, cases[i].ending);
        gillnet_dict *dict =
            compile_sources(cases[i].sources, (gillnet_compile_options){.kind = REGEX});
        gillnet_scanner *scanner = open_scanner(dict, &engines[0], 0, 0);
        const gillnet_query query = {sizeof query, .selection = cases[i].selection};
        uint64_t total;
        assert_ok(gillnet_scan_buffer(scanner, text.bytes, text.size, &query, &total, &error));
        assert_int_equal(total, cases[i].total);
        gillnet_scanner_free(scanner);
        gillnet_dict_free(dict);
        free(text.bytes);
    }
}

int main(void)
{
    choose_engines();
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_examples),
                                       cmocka_unit_test(test_refusals),
                                       cmocka_unit_test(test_allowed_patterns_drop_matches),
                                       cmocka_unit_test(test_longest_unit),
                                       cmocka_unit_test(test_flush_answers_whole_lines),
                                       cmocka_unit_test(test_hostile_lines)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
