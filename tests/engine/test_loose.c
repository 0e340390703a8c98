/* Normalization in every form of scan, against the oracle. */
#include "lib/dictionary/dict.h"
#include "naive_loose.h"
#include "trial.h"

#include <gillnet/list.h>

static void every_form_agrees(rng *r, size_t round)
{
    sample s = loose_sample(r, 1 + round % 15, below(r, 1500));
    s.prefilter = !one_in(r, 4)  ? GN_CHEAPEST_PREFILTER
                  : one_in(r, 2) ? GN_PREFIX_SEARCH
                                 : GN_TRIE_WALK;
    trial t = begin_trial(pose(&s, r), r, SIZE_MAX);
    for (const engine *e = engines; e < engines + engine_count; e++)
        for (size_t i = 0; i < 3; i++) {
            use_random_scanner(&t, e, r);
            plan how = random_plan(r, t.problem.size, e->kind == GILLNET_ENGINE_GPU);
            how.flags |= one_in(r, 3) ? GILLNET_KEEP_LINES : 0;
            check_plan(&t, &how);
        }
    end_trial(&t);
    free_sample(&s);
}

static void random_texts(void **state)
{
    (void)state;
    repeat("random_texts", 90, every_form_agrees);
}

static void append_copies(buffer *to, const char *piece, size_t size)
{
    for (const size_t end = to->size + size; to->size < end;)
        append_string(to, piece);
}

static const char *const fillers[] = {" ", "\u00A0", "\u200B", "\u3000\t\u00AD"};
static const gillnet_boundary boundaries[] = {GILLNET_BOUNDARY_NONE, GILLNET_BOUNDARY_UNICODE_WORD,
                                              GILLNET_BOUNDARY_ANY_LINE};

/* Words with a long run after each. The first run has `gap` bytes, and the text passes a margin. */
static sample gapped_sample(rng *r, size_t round, size_t gap)
{
    static const char *const words[] = {"a", "a", "é", "e\u0301", "e", "\n", "\na", "é\n"};
    sample s = {.boundary = boundaries[round % COUNT_OF(boundaries)],
                .normalization = GILLNET_NORMALIZE_SPACE | GILLNET_NORMALIZE_COMPATIBILITY};
    add_pattern(&s, "a", 1);
    add_pattern(&s, "a e", 3);
    add_pattern(&s, "a é", strlen("a é"));
    add_pattern(&s, "aé", strlen("aé"));
    append_string(&s.text, "\na");
    append_copies(&s.text, fillers[round / COUNT_OF(boundaries) % COUNT_OF(fillers)], gap);
    for (const size_t end = s.text.size + 75000; s.text.size < end;) {
        append_string(&s.text, PICK(r, words));
        append_copies(&s.text, PICK(r, fillers), one_in(r, 3) ? 0 : below(r, 1300));
    }
    return s;
}

static void runs_within_the_limits(rng *r, size_t round)
{
    sample s = gapped_sample(r, round, 3000);
    trial t = begin_trial(pose(&s, r), r, SIZE_MAX);
    const engine *e = &engines[below(r, engine_count)];
    use_scanner(&t, e, between(r, 1, 2), between(r, 2000, 6000));
    plan how = random_plan(r, t.problem.size, e->kind == GILLNET_ENGINE_GPU);
    how.piece += how.piece ? 2000 : 0;
    how.record_size += how.record_size ? 2000 : 0;
    check_plan(&t, &how);
    end_trial(&t);
    free_sample(&s);
}

static void long_runs_at_the_edges_of_blocks(void **state)
{
    (void)state;
    repeat("long_runs_at_the_edges_of_blocks", 24, runs_within_the_limits);
}

/* Whatever is delivered must be right, and the only failure is the limit's. */
static bool meets_limit(const sample *s, const engine *e, size_t block_size)
{
    const problem p = {s->patterns,   .count = s->count,    .boundary = s->boundary,
                       s->text.bytes, .size = s->text.size, .normalization = s->normalization};
    gillnet_dict *dict;
    assert_ok(compile_problem(&p, 1, &dict, &error));
    gillnet_scanner *scanner = open_scanner(dict, e, 1, block_size);
    const verdict v =
        run_plan(&p, &(match_list){0}, dict, scanner, &(plan){.outputs = WANT_RESULTS});
    gillnet_scanner_free(scanner);
    gillnet_dict_free(dict);
    assert_string_equal(v.complaint, "");
    if (v.status == GILLNET_OK)
        return false;
    assert_int_equal(v.status, GILLNET_LIMIT);
    assert_non_null(strstr(v.error.message, "may start at byte"));
    return true;
}

/* The first block's text ends at each byte of the match's last characters in turn. */
static void a_match_past_the_limit_is_never_passed_over(void **state)
{
    (void)state;
    enum { BLOCK = 9000 };
    for (size_t short_by = 0; short_by < 9; short_by++) {
        sample s = {.normalization = GILLNET_NORMALIZE_SPACE | GILLNET_NORMALIZE_COMPATIBILITY};
        add_pattern(&s, "a é", strlen("a é"));
        append_string(&s.text, "a");
        append_run(&s.text, ' ', BLOCK + 4 * s.patterns->length + 65536 + 4096 - short_by);
        append_string(&s.text, "\u3000e\u0301 and more");
        const bool fails = meets_limit(&s, engines, BLOCK);
        assert_true(fails || short_by > 6);
        if (short_by == 0)
            assert_false(meets_limit(&s, engines, 2 * BLOCK));
        free_sample(&s);
    }
}

static void a_neighbour_past_the_limit_is_never_guessed(void **state)
{
    (void)state;
    for (size_t i = 0; i < 2 * COUNT_OF(boundaries); i++) {
        sample s = {.boundary = boundaries[i / 2], .normalization = GILLNET_NORMALIZE_SPACE};
        add_pattern(&s, "a", 1);
        append_string(&s.text, i % 2 ? "b" : "\n");
        append_copies(&s.text, "\u200B", 9000);
        append_string(&s.text, "a\n");
        assert_false(meets_limit(&s, engines, 20000));
        assert_int_equal(meets_limit(&s, engines, 8000), s.boundary != GILLNET_BOUNDARY_NONE);
        free_sample(&s);
    }
}

static void what_cannot_be_normalized_is_refused(void **state)
{
    (void)state;
    const gillnet_bytes word = BYTES("word"), nothing = BYTES("-- \u200B");
    gillnet_compile_options options = {sizeof options,
                                       .normalization = GILLNET_NORMALIZE_PUNCTUATION};
    gillnet_dict *dict;
    assert_refused(gillnet_dict_compile(&nothing, 1, &options, &dict, &error), GILLNET_BAD_FORMAT,
                   "nothing");
    options.forms = GILLNET_FORM_UTF16;
    assert_refused(gillnet_dict_compile(&word, 1, &options, &dict, &error),
                   GILLNET_INVALID_ARGUMENT, "plain strings");
    options = (gillnet_compile_options){sizeof options, .normalization = 16};
    assert_refused(gillnet_dict_compile(&word, 1, &options, &dict, &error),
                   GILLNET_INVALID_ARGUMENT, "gillnet_normalization");
    gillnet_list *list;
    const gillnet_list_options reading = {sizeof reading, .normalization = 16};
    assert_refused(gillnet_list_create(&reading, &list, &error), GILLNET_INVALID_ARGUMENT,
                   "gillnet_normalization");
}

int main(void)
{
    choose_engines();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_texts),
        cmocka_unit_test(long_runs_at_the_edges_of_blocks),
        cmocka_unit_test(a_match_past_the_limit_is_never_passed_over),
        cmocka_unit_test(a_neighbour_past_the_limit_is_never_guessed),
        cmocka_unit_test(what_cannot_be_normalized_is_refused),
    };
    return cmocka_run_group_tests_name("loose", tests, NULL, NULL) != 0;
}
