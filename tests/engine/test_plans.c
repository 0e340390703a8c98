/* The planners give each usual shape of list the filters that docs/design.md says it should get. */
#include "lib/engine/cuda/probe_groups.h"
#include "trial.h"

static void add_patterns(sample *s, rng *r, size_t count, size_t shortest, size_t longest)
{
    buffer pattern = {0};
    for (; count > 0; count--, pattern.size = 0) {
        append_letters(&pattern, r, s->alphabet, between(r, shortest, longest));
        add_pattern(s, pattern.bytes, pattern.size);
    }
    free(pattern.bytes);
}

static void assert_plan(alphabet letters, gillnet_boundary boundary, size_t count, size_t shortest,
                        size_t longest, const char *const *parts)
{
    rng r = {1};
    sample s = {.alphabet = letters, .boundary = boundary, .ignore_ascii_case = zeroed(count, 1)};
    add_patterns(&s, &r, count, shortest, longest);
    const problem p = pose(&s, &r);
    gillnet_dict *dict;
    char text[4096];
    assert_ok(compile_problem(&p, 1, &dict, &error));
    assert_ok(gillnet_dict_explain(dict, text, sizeof text, &error));
    for (; *parts; parts++)
        if (**parts == '!' ? !!strstr(text, *parts + 1) : !strstr(text, *parts))
            fail_msg("'%s' does not hold for:\n%s", *parts, text);
    assert_ok(gillnet_dict_explain(dict, text, 4, &error));
    assert_string_equal(text, "Cla");
    gillnet_dict_free(dict);
    free_sample(&s);
}

/* The plan has each of these parts, and none that is written after a `!`. */
#define PLAN(...) ((const char *const[]){__VA_ARGS__, NULL})

static void usual_lists_get_their_filters(void **state)
{
    (void)state;
    if (strcmp(gillnet_instruction_set(0), "portable") == 0)
        skip();
    const gillnet_boundary none = GILLNET_BOUNDARY_NONE;
    assert_plan(ALPHABET_WORDS, none, 5, 6, 9, PLAN("Teddy", "!class 1", "and 0 global"));
    assert_plan(ALPHABET_BYTES, none, 200, 2, 2, PLAN("direct"));
    assert_plan(ALPHABET_BYTES, none, 2000, 16, 40,
                PLAN("window 8, stride 8", "!Teddy", "and 0 global"));
    assert_plan(ALPHABET_BYTES, none, 200000, 16, 40, PLAN("stride 8", "!and 0 global"));
    assert_plan(ALPHABET_WORDS, none, 2000, 2, 14, PLAN("class 2", "!token"));
    assert_plan(ALPHABET_WORDS, GILLNET_BOUNDARY_UNICODE_WORD, 2000, 2, 14, PLAN("token"));
    assert_plan(ALPHABET_WORDS, GILLNET_BOUNDARY_WORD, 400, 3, 9, PLAN("with boundaries"));
}

/* A T4's. Short patterns must get probes of their own there too, and leave the others' alone. */
static void a_short_pattern_keeps_the_stride_of_long_ones_in_64_kib(void **state)
{
    (void)state;
    const gillnet_gpu_info gpu = {.l2_bytes = 4 << 20, .shared_bytes_per_block = 64 << 10};
    static const size_t counts[] = {1000, 50000};
    for (size_t i = 0; i < 2 * COUNT_OF(counts); i++) {
        rng r = {i + 1};
        sample s = {.alphabet = ALPHABET_WORDS,
                    .ignore_ascii_case = zeroed(counts[i / 2] + 501, 1)};
        add_patterns(&s, &r, counts[i / 2], 12, 30);
        add_patterns(&s, &r, i % 2 * 500, 6, 7);
        add_patterns(&s, &r, 1, 2, 2);
        const problem p = pose(&s, &r);
        gillnet_dict *dict;
        assert_ok(compile_problem(&p, 1, &dict, &error));
        struct gn_pass passes[GN_PASS_KINDS];
        gn_plan_passes(dict, &gpu, passes);
        const struct gn_pass *pass = &passes[GN_PLAIN_PASS];
        assert_in_range(gn_pass_shared_bytes(pass), 1, gpu.shared_bytes_per_block);
        assert_in_range(pass->group_count, 2, 3);
        assert_true(pass->groups[pass->group_count - 1].window >= 5);
        assert_true(pass->groups[pass->group_count - 1].stride >= (i % 2 ? 2 : 4));
        gillnet_dict_free(dict);
        free_sample(&s);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(usual_lists_get_their_filters),
        cmocka_unit_test(a_short_pattern_keeps_the_stride_of_long_ones_in_64_kib)};
    return cmocka_run_group_tests_name("plans", tests, NULL, NULL) != 0;
}
