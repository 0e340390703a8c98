/* Every engine against the naive matcher. trial.h lists the environment variables. */
#include "lib/dictionary/dict.h"
#include "trial.h"

/* Defines the cmocka test `name`, whose body follows and runs once a round. */
#define ROUNDS(name, rounds)                                                                       \
    static void name##_round(rng *r, size_t round);                                                \
    static void name(void **state)                                                                 \
    {                                                                                              \
        (void)state;                                                                               \
        repeat(#name, rounds, name##_round);                                                       \
    }                                                                                              \
    static void name##_round(rng *r, __attribute__((unused)) size_t round)

/* The engine picks its filter by the list's size and shortest length. */
static const size_t list_sizes[] = {1, 1, 2, 3, 5, 8, 9, 16, 33, 64, 65, 130, 400, 1000, 3000};
static const size_t shortest_lengths[] = {1,  2,  3,  4,  5,  6,  7,  8, 9,
                                          10, 11, 12, 15, 16, 19, 24, 33};

static sample random_list(rng *r, size_t count)
{
    static const size_t spreads[] = {0, 1, 4, 12, 12, 40};
    sample s = count <= 400 && one_in(r, 4) ? random_hunt_options(r) : random_options(r);
    const size_t shortest = PICK(r, shortest_lengths);
    add_random_patterns(&s, r, count, shortest, shortest + PICK(r, spreads));
    return s;
}

static size_t random_gap(rng *r)
{
    static const size_t gaps[] = {0, 3, 20, 100, 2000};
    return PICK(r, gaps);
}

ROUNDS(the_two_oracles_agree, 150)
{
    sample s = random_list(r, between(r, 1, 60));
    add_random_text(&s, r, 1000, 5);
    const problem p = pose(&s, r);
    const match_list naive = naive_occurrences(&p, SIZE_MAX);
    const match_list hashed = hashed_occurrences(&p, SIZE_MAX);
    assert_int_equal(naive.count, hashed.count);
    for (size_t i = 0; i < naive.count; i++)
        assert_memory_equal(&naive.items[i], &hashed.items[i], offsetof(occurrence, shift));
    free(naive.items);
    free(hashed.items);
    free_sample(&s);
}

ROUNDS(tiny_cases, 600)
{
    sample s = random_options(r);
    add_random_patterns(&s, r, between(r, 1, 6), 1, between(r, 1, 6));
    add_random_text(&s, r, below(r, 80), 1);
    check_sample(&s, r, 3);
}

ROUNDS(lists_of_every_shape, 300)
{
    sample s = random_list(r, PICK(r, list_sizes));
    add_random_text(&s, r, below(r, one_in(r, 8) ? scaled_size(200000) + 9000 : 9000),
                    random_gap(r));
    check_sample(&s, r, 3);
}

ROUNDS(indicators_allowlists_and_forms, 400)
{
    sample s = random_hunt_options(r);
    add_random_patterns(&s, r, between(r, 1, round % 8 ? 12 : 200), between(r, 1, 6), 12);
    add_random_text(&s, r, below(r, 1500), below(r, 4));
    check_sample(&s, r, 3);
}

ROUNDS(long_lists_of_indicators, 4)
{
    sample s = {.alphabet = round % 2 ? ALPHABET_ADDRESSES : ALPHABET_ENTRIES,
                .boundary = GILLNET_BOUNDARY_INDICATOR,
                .forms = round % 4 == 2 ? GILLNET_FORM_UTF16 | GILLNET_FORM_BASE64 : 0};
    add_random_patterns(&s, r, 500 + scaled_size(3000), 1, 1);
    s.kind = GILLNET_PATTERN_ALLOW;
    add_random_patterns(&s, r, round % 3, 1, 1);
    add_random_text(&s, r, 5000 + scaled_size(15000), 20);
    check_sample(&s, r, 3);
}

ROUNDS(long_lists, 8)
{
    static const size_t sizes[] = {100000, 6000, 20000, 45000};
    sample s = random_list(r, 3000 + scaled_size(sizes[round % COUNT_OF(sizes)]));
    add_random_text(&s, r, 9000 + scaled_size(300000), 40);
    check_sample(&s, r, 3);
}

ROUNDS(a_few_short_patterns_among_long_ones, 24)
{
    sample s = random_options(r);
    add_random_patterns(&s, r, between(r, 20, 200 + scaled_size(8000)), between(r, 8, 32), 40);
    add_random_text(&s, r, 10000, 30);
    add_random_patterns(&s, r, between(r, 1, 4), 1, between(r, 1, 5));
    add_random_text(&s, r, 10000, 30);
    check_sample(&s, r, 3);
}

/* The CPU compares a class's only key directly, and leaves a tile that lacks it at once. */
ROUNDS(a_lone_pattern_in_some_of_the_tiles, 40)
{
    sample s = random_options(r);
    add_random_patterns(&s, r, 1, 1, between(r, 1, 9));
    for (size_t n = 0; n < 4; n++) {
        add_random_text(&s, r, below(r, 3000), random_gap(r));
        for (size_t filler = below(r, 5000); filler > 0; filler--)
            append_string(&s.text, "+=\n");
        plant(&s, r, 0);
    }
    check_sample(&s, r, 3);
}

/* Lists with every length from 1 up have direct classes beside the others. */
ROUNDS(short_patterns_of_every_length, 20)
{
    sample s = round % 2 ? random_options(r) : (sample){.alphabet = ALPHABET_WORDS};
    for (size_t length = 1 + below(r, 2); length < 9; length++)
        add_random_patterns(&s, r, length == 1 ? 3 : between(r, 70, 400), length, length);
    add_random_text(&s, r, 20000, random_gap(r));
    check_sample(&s, r, 3);
}

/* Where nearly every byte matches, one class for all would cost a search of the list at each. */
ROUNDS(a_whole_caseless_dictionary_has_long_keys_for_long_words, 1)
{
    static const size_t counts[] = {0, 50, 500, 1500, 4000, 8000, 12000, 18000, 20000, 60000};
    sample s = {.alphabet = ALPHABET_WORDS, .letter_case = GILLNET_CASE_IGNORE_ASCII};
    for (size_t length = 1; length < COUNT_OF(counts); length++) {
        for (size_t n = 0; n < counts[length]; n++) {
            char word[COUNT_OF(counts)];
            for (size_t at = 0; at < length; at++)
                word[at] = "etaoinshrdlu"[below(r, 12)];
            add_pattern(&s, word, length);
        }
    }
    const problem p = pose(&s, r);
    gillnet_dict *dict;
    assert_ok(compile_problem(&p, 1, &dict, &error));
    assert_true(dict->view.classes[dict->view.traits.class_count - 1].key_length >= 4);
    gillnet_dict_free(dict);
    free_sample(&s);
}

/* Each prefilter is forced on lists and texts for which the cost models would never choose it. The
 * GPU then gets a random plan. */
ROUNDS(every_prefilter_on_every_shape_of_list, 120)
{
    sample s = random_list(r, PICK(r, list_sizes));
    s.prefilter = 1 + (int)(round % (GN_PREFILTER_COUNT - 1));
    add_random_text(&s, r, below(r, 20000), random_gap(r));
    check_sample(&s, r, 3);
}

ROUNDS(a_forced_prefilter_is_used, 1)
{
    for (int prefilter = 1; prefilter < GN_PREFILTER_COUNT; prefilter++) {
        sample s = {
            .alphabet = ALPHABET_WORDS, .boundary = GILLNET_BOUNDARY_WORD, .prefilter = prefilter};
        add_random_patterns(&s, r, 40, 5, 6);
        add_random_text(&s, r, 3000, 20);
        trial t = begin_trial(pose(&s, r), r, SIZE_MAX);
        for (const engine *e = engines; e < engines + engine_count; e++) {
            t.dict->overrides.was_used = false;
            use_scanner(&t, e, 1, 0);
            check_plan(&t, &(plan){.form = FORM_BUFFER, .outputs = WANT_RESULTS});
            assert_true(t.dict->overrides.was_used ||
                        (e->kind == GILLNET_ENGINE_GPU && prefilter != GN_PREFIX_SEARCH));
        }
        end_trial(&t);
        free_sample(&s);
    }
}

/* Few pieces, so that the patterns are prefixes, suffixes, parts and copies of each other. */
static void add_patterns_of_pieces(sample *s, rng *r, size_t count, size_t most_pieces)
{
    static const char *const joints[] = {"", "", "", " ", "-", "\n", "_", "\u00e9"};
    buffer pieces[3] = {0}, pattern = {0};
    const size_t kinds = between(r, 1, COUNT_OF(pieces));
    for (size_t i = 0; i < kinds; i++) {
        append_letters(&pieces[i], r, s->alphabet, between(r, 1, 4));
        append_string(&pieces[i], PICK(r, joints));
    }
    const gillnet_pattern_kind usual = s->kind;
    for (; count > 0; count--, pattern.size = 0) {
        for (size_t n = between(r, 1, most_pieces); n > 0; n--) {
            const buffer *piece = &pieces[one_in(r, 6) ? below(r, kinds) : 0];
            append(&pattern, piece->bytes, piece->size);
        }
        s->kind = s->mixes_kinds && one_in(r, 8) ? GILLNET_PATTERN_ALLOW : usual;
        add_pattern(s, pattern.bytes, pattern.size - (pattern.size > 1 && one_in(r, 3)));
    }
    s->kind = usual;
    for (size_t i = 0; i < kinds; i++)
        free(pieces[i].bytes);
    free(pattern.bytes);
}

ROUNDS(the_prefix_search_on_nested_patterns, 320)
{
    sample s = random_options(r);
    s.mixes_kinds = one_in(r, 3);
    s.forms = one_in(r, 10) ? (unsigned)between(r, 1, 3) : 0;
    s.prefilter = one_in(r, 2) ? GN_PREFIX_SEARCH : GN_TRIE_WALK;
    add_patterns_of_pieces(&s, r, between(r, 2, 40), round % 16 ? 8 : 400);
    add_random_text(&s, r, below(r, round % 16 ? 800 : 4000), below(r, 2));
    check_sample(&s, r, 4);
}

ROUNDS(the_prefix_search_on_indicators_and_spellings, 140)
{
    sample s = random_hunt_options(r);
    if (round % 4 == 0)
        s = (sample){.alphabet = ALPHABET_SPELLINGS,
                     .letter_case = GILLNET_CASE_FOLD,
                     .kind = GILLNET_PATTERN_TEXT,
                     .boundary = below(r, 3)};
    s.prefilter = one_in(r, 2) ? GN_PREFIX_SEARCH : GN_TRIE_WALK;
    buffer pattern = {0};
    for (size_t n = between(r, 1, 20); n > 0 && round % 4 == 0; n--) {
        pattern.size = one_in(r, 3) ? 0 : pattern.size;
        append_letters(&pattern, r, s.alphabet, between(r, 1, 3));
        add_pattern(&s, pattern.bytes, pattern.size);
    }
    free(pattern.bytes);
    if (!s.count)
        add_random_patterns(&s, r, between(r, 1, 40), 1, 12);
    add_random_text(&s, r, below(r, 1000), below(r, 4));
    check_sample(&s, r, 4);
}

/* Paths branch at any depth and skip some lengths, and the lines hold parts of them. */
ROUNDS(the_trie_on_parts_of_a_few_words, 60)
{
    sample s = round % 2 ? random_options(r) : (sample){.alphabet = ALPHABET_WORDS};
    s.prefilter = round % 8 ? GN_TRIE_WALK : GN_CHEAPEST_PREFILTER;
    const size_t shortest = between(r, 1, 12);
    buffer word = {0};
    append_letters(&word, r, s.alphabet, between(r, 20, 160));
    for (size_t twins = between(r, 1, 6); twins > 0; twins--) {
        for (size_t n = between(r, 1, 40); n > 0; n--) {
            const size_t from = one_in(r, 2) ? 0 : below(r, word.size - shortest);
            add_pattern(&s, word.bytes + from, between(r, shortest, word.size - from));
        }
        word.bytes[below(r, word.size)] = 'z';
    }
    while (s.text.size < 3000) {
        const gillnet_bytes pattern = s.patterns[below(r, s.count)];
        append(&s.text, pattern.bytes, between(r, pattern.length / 2, pattern.length));
        append(&s.text, one_in(r, 3) ? " " : "\n", below(r, 2));
    }
    free(word.bytes);
    trial t = begin_trial(pose(&s, r), r, SIZE_MAX);
    for (const engine *e = engines; e < engines + engine_count; e++) {
        use_scanner(&t, e, 1, 0);
        check_plan(&t, &(plan){.form = FORM_BUFFER,
                               .selection = GILLNET_MATCH_PER_LINE,
                               .flags = GILLNET_ANY_IN_LINE,
                               .outputs = WANT_RESULTS});
    }
    end_trial(&t);
    check_sample(&s, r, 3);
}

/* A Thue-Morse sequence of words and its complement have the same polynomial hash. */
ROUNDS(patterns_whose_rolling_hashes_collide, 1)
{
    sample s = {.prefilter = GN_PREFIX_SEARCH};
    buffer twins[2] = {0};
    for (unsigned twin = 0; twin < 2; twin++)
        for (unsigned word = 0; word < 2048; word++)
            append_string(&twins[twin],
                          __builtin_parity(word) == (int)twin ? "mackerel" : "sardines");
    add_pattern(&s, twins[0].bytes, twins[0].size);
    add_pattern(&s, twins[1].bytes, 100);
    for (size_t i = 0; i < 2; i++) {
        append(&s.text, twins[i].bytes, twins[i].size);
        free(twins[i].bytes);
    }
    check_sample(&s, r, 2);
}

/* The tests of a derived table are worth something only while the planner chooses it. */
static void check_sample_through(int lazy_table, sample *s, rng *r, size_t plans)
{
    trial t = begin_trial(pose(s, r), r, SIZE_MAX);
    for (const engine *e = engines; e < engines + engine_count; e++) {
        use_scanner(&t, e, 1, 0);
        check_plan(&t, &(plan){.form = FORM_BUFFER, .outputs = WANT_COUNTS});
        assert_true((e->kind != GILLNET_ENGINE_CPU && lazy_table != GN_PREFIX_TABLE) ||
                    gn_find_lazy_table(t.dict, lazy_table));
    }
    end_trial(&t);
    check_sample(s, r, plans);
}

/* Such lists use the shift-or filter, and a text long enough goes back and forth between the two
 * ways. */
ROUNDS(short_patterns_of_many_lengths_in_changing_text, 16)
{
    sample s = random_options(r);
    s.alphabet = round % 2 ? ALPHABET_WORDS : ALPHABET_BYTES;
    s.boundary = GILLNET_BOUNDARY_NONE;
    for (size_t length = between(r, 2, 4); length < 11; length++)
        add_random_patterns(&s, r, between(r, 30, 300), length, length);
    while (s.text.size < 40000 + scaled_size(round < 2 ? 1200000 : 60000)) {
        add_random_text(&s, r, below(r, 40000), one_in(r, 3) ? 2 : 300);
        for (size_t left = one_in(r, 3) ? below(r, 20000) : 0; left > 0; left--)
            append(&s.text, "", 1);
    }
    if (round == 1)
        check_sample_through(GN_SHIFT_OR, &s, r, 3);
    else
        check_sample(&s, r, 3);
}

/* Such lists are sought by their tokens, except where the text has too many that they share. */
ROUNDS(bounded_words_and_phrases, 40)
{
    static const char *const joints[] = {" ", "-", "_", "'", "\n", "\xc3\xa9", "\xe4\xb8\xad",
                                         "\0"};
    sample s = random_options(r);
    s.alphabet = round % 4 ? ALPHABET_WORDS : ALPHABET_UNICODE;
    s.boundary = (gillnet_boundary)between(r, 1, 7);
    for (size_t length = 1 + below(r, 3); length < 12; length++)
        add_random_patterns(&s, r, between(r, 10, 80), length, length);
    const size_t words = s.count, shared = round % 3 ? words : 2;
    buffer phrase = {0};
    for (size_t n = between(r, 10, 300); n > 0; n--, phrase.size = 0) {
        for (size_t parts = between(r, 1, one_in(r, 20) ? 20 : 4); parts > 0; parts--) {
            const gillnet_bytes word = s.patterns[below(r, shared)];
            const char *joint = PICK(r, joints);
            append(&phrase, word.bytes, one_in(r, 4) ? 0 : word.length);
            append(&phrase, joint, *joint ? strlen(joint) : 1);
        }
        append(&phrase, "a1", below(r, 3));
        add_pattern(&s, phrase.bytes, phrase.size);
    }
    free(phrase.bytes);
    for (const size_t size = 9000 + below(r, scaled_size(150000)); s.text.size < size;) {
        plant(&s, r, below(r, s.count));
        append(&s.text, PICK(r, joints), 1);
        add_random_text(&s, r, one_in(r, 4) ? below(r, 200) : 0, 20);
    }
    if (round == 1)
        check_sample_through(GN_TOKENS, &s, r, 5);
    else
        check_sample(&s, r, 5);
}

/* The classes run out of budget on the text of pieces, and take over again on the rest. */
ROUNDS(patterns_of_pieces_in_changing_text, 8)
{
    sample s = round < 2 ? (sample){.alphabet = ALPHABET_WORDS} : random_options(r);
    add_patterns_of_pieces(&s, r, 600, 40);
    for (size_t length = 20; length < 60; length++)
        add_pattern(&s, memset((char[60]){0}, '-', 60), length);
    for (size_t part = 0; part < 3; part++) {
        add_random_text(&s, r, 1000, 0);
        append_run(&s.text, '-', round < 2 ? 2000 : 300);
        append_letters(&s.text, r, ALPHABET_BYTES, below(r, scaled_size(60000)));
    }
    if (round == 1)
        check_sample_through(GN_PREFIX_TABLE, &s, r, 3);
    else
        check_sample(&s, r, 3);
}

/* Once a line has its match, the search leaps to its end, or to that of its record. */
ROUNDS(lines_longer_than_a_step, 6)
{
    sample s = {.alphabet = ALPHABET_WORDS};
    add_pattern(&s, "needle", 6);
    add_pattern(&s, "\nn", 2);
    while (s.text.size < 100000 + scaled_size(900000)) {
        for (size_t left = below(r, one_in(r, 2) ? 3 : 60000); left > 0; left--)
            append(&s.text, ".", 1);
        append(&s.text, "\n", one_in(r, 5));
        append(&s.text, "needle", 6);
    }
    trial t = begin_trial(pose(&s, r), r, SIZE_MAX);
    for (const engine *e = engines; e < engines + engine_count; e++) {
        use_scanner(&t, e, 1 + below(r, 2), 1 << 19);
        check_plan(&t, &(plan){.form = FORM_BUFFER,
                               .selection = GILLNET_MATCH_PER_LINE,
                               .outputs = WANT_RESULTS,
                               .record_size = round % 2 ? between(r, 70000, 200000) : 0});
    }
    end_trial(&t);
    free_sample(&s);
}

/* Most of this text can be ruled out by its bytes alone: they are foreign, or one repeated. */
ROUNDS(matches_among_foreign_bytes_and_runs, 24)
{
    sample s = random_options(r);
    s.alphabet = round % 2 ? ALPHABET_INDICATORS : s.alphabet;
    const size_t shortest = between(r, 4, 16);
    const size_t count = round == 1 ? 3000 + scaled_size(150000) : between(r, 300, 3000);
    add_random_patterns(&s, r, count, round == 1 ? 11 : shortest, 24);
    while (s.text.size < 60000) {
        const unsigned char filler = (unsigned char)"\0 a#\xff"[below(r, 5)];
        for (size_t left = below(r, 3000); left > 0; left--)
            append(&s.text, &filler, 1);
        if (one_in(r, 2))
            plant(&s, r, below(r, s.count));
        append_letters(&s.text, r, ALPHABET_BYTES, one_in(r, 2) ? below(r, 3000) : 0);
        add_random_text(&s, r, below(r, 60), 3);
    }
    check_sample(&s, r, 3);
}

/* Each of the other characters of a case class, among ASCII patterns that have the fast path. */
ROUNDS(ascii_patterns_in_unicode_text, 40)
{
    sample s = {.alphabet = ALPHABET_WORDS,
                .letter_case = round % 2 ? GILLNET_CASE_IGNORE_UNICODE : GILLNET_CASE_FOLD};
    s.boundary = (gillnet_boundary)below(r, 3);
    const size_t shortest = PICK(r, shortest_lengths);
    add_random_patterns(&s, r, PICK(r, list_sizes), shortest, shortest + 8);
    for (int part = 0; part < 4; part++) {
        s.alphabet = part % 2 ? ALPHABET_BROKEN_UNICODE : ALPHABET_WORDS;
        add_random_text(&s, r, below(r, 4000), random_gap(r));
    }
    check_sample(&s, r, 3);
}

/* Also dense in ı, İ and the dot above, which simple folding treats apart. */
ROUNDS(composed_and_decomposed_spellings, 200)
{
    sample s = random_options(r);
    s.alphabet = ALPHABET_SPELLINGS;
    s.kind = round % 4 ? GILLNET_PATTERN_TEXT : GILLNET_PATTERN_BYTES;
    s.letter_case = one_in(r, 2) ? GILLNET_CASE_FOLD : s.letter_case;
    buffer pattern = {0};
    for (size_t n = between(r, 1, one_in(r, 4) ? 400 : 12); n > 0; n--, pattern.size = 0) {
        append_letters(&pattern, r, s.alphabet, between(r, 1, round % 3 ? 6 : 30));
        add_pattern(&s, pattern.bytes, pattern.size);
    }
    free(pattern.bytes);
    while (s.text.size < 1500) {
        add_random_text(&s, r, below(r, 60), 3);
        append_string(&s.text, one_in(r, 4) ? "i\u0307" : "");
    }
    check_sample(&s, r, 3);
}

ROUNDS(patterns_with_a_common_part, 24)
{
    sample s = random_options(r);
    buffer common = {0}, pattern = {0};
    append_letters(&common, r, s.alphabet, between(r, 4, 50));
    const size_t before = round % 3 == 0 ? 0 : 6, after = round % 3 == 1 ? 0 : 6;
    for (size_t n = between(r, 20, 200 + scaled_size(6000)); n > 0; n--) {
        pattern.size = 0;
        append_letters(&pattern, r, s.alphabet, between(r, before / 2, before));
        append(&pattern, common.bytes, common.size);
        append_letters(&pattern, r, s.alphabet, between(r, after / 2, after));
        add_pattern(&s, pattern.bytes, pattern.size);
    }
    add_random_text(&s, r, 20000, 10);
    free(common.bytes);
    free(pattern.bytes);
    check_sample(&s, r, 3);
}

ROUNDS(nested_and_repeated_patterns, 30)
{
    sample s = random_options(r);
    buffer word = {0};
    append_letters(&word, r, s.alphabet, between(r, 2, 40));
    for (size_t n = between(r, 2, 300); n > 0; n--) {
        const size_t from = round % 2 ? below(r, word.size) : 0;
        add_pattern(&s, word.bytes + from, between(r, 1, word.size - from));
    }
    add_random_text(&s, r, 2000, 2);
    free(word.bytes);
    check_sample(&s, r, 3);
}

/* The GPU's lanes share a large bucket's entries, if such buckets are few. */
ROUNDS(one_crowded_key_in_a_long_list, 2)
{
    sample s = {.alphabet = ALPHABET_WORDS, .boundary = (gillnet_boundary)(round % 2)};
    const size_t crowd = between(r, 49, 64 + scaled_size(300));
    char pattern[] = "zqzqzqzqzqzqzqzqzqzq";
    for (size_t n = 0; n < crowd; n++)
        add_pattern(&s, pattern, 16 + 2 * (n % 3));
    buffer other = {0};
    for (; s.count < 110 * crowd; other.size = 0) {
        append_letters(&other, r, s.alphabet, between(r, 16, 24));
        add_pattern(&s, other.bytes, other.size);
    }
    free(other.bytes);
    for (size_t n = 0; n < 60; n++) {
        plant(&s, r, below(r, one_in(r, 2) ? crowd : s.count));
        append_string(&s.text, one_in(r, 4) ? "zq " : " ");
    }
    check_sample(&s, r, 3);
}

/* The GPU's filters then know a word's neighbours, which another lane or warp may have loaded. */
ROUNDS(short_words_have_any_neighbours_at_any_place, 20)
{
    static const char *const neighbours[] = {" ",
                                             "-",
                                             "a",
                                             "Z",
                                             "7",
                                             "_",
                                             "@",
                                             "[",
                                             "`",
                                             "{",
                                             "\n",
                                             "\xc3",
                                             "\xa9",
                                             "\xc3\xa9",
                                             "\xc2\xab",
                                             "\xcc\x81",
                                             "\xe2\x80\x94",
                                             "\xe4\xb8\xad"};
    static const gillnet_boundary boundaries[] = {
        GILLNET_BOUNDARY_WORD, GILLNET_BOUNDARY_UNICODE_WORD, GILLNET_BOUNDARY_TEXT};
    sample s = {.alphabet = ALPHABET_WORDS,
                .letter_case = round % 2 ? GILLNET_CASE_FOLD : GILLNET_CASE_SENSITIVE,
                .boundary = PICK(r, boundaries),
                .prefilter = round % 4 < 2 ? 0 : GN_DENSE_BLOOM};
    buffer pattern = {0};
    for (size_t n = between(r, 10, 200); n > 0; n--, pattern.size = 0) {
        append_string(&pattern, one_in(r, 60) ? PICK(r, neighbours) : "");
        for (size_t left = between(r, 2, 8); left > 0; left--)
            append_run(&pattern, "etaoinshrdluAZ"[below(r, 14)], 1);
        append_string(&pattern, one_in(r, 60) ? PICK(r, neighbours) : "");
        add_pattern(&s, pattern.bytes, pattern.size);
    }
    free(pattern.bytes);
    while (s.text.size < 30000) {
        plant(&s, r, below(r, s.count));
        append_string(&s.text, one_in(r, 2) ? " " : PICK(r, neighbours));
    }
    check_sample(&s, r, 4);
}

/* The GPU reports only the variable folds that a literal could match: here the round в, not ı. */
ROUNDS(cyrillic_patterns_among_variable_folds, 4)
{
    static const char *const letters[] = {"\u0432", "\u0412", "\u1c80",
                                          "\u044f", "\u0131", "\u017f"};
    sample s = {.letter_case = round % 2 ? GILLNET_CASE_IGNORE_UNICODE : GILLNET_CASE_FOLD};
    add_pattern(&s, "\u0432\u044f", 4);
    add_pattern(&s, "\u044f\u0412\u0432", 6);
    while (s.text.size < 60000) {
        const size_t skipped = one_in(r, 3) ? COUNT_OF(letters) : 2;
        for (size_t left = 60; left > 0; left--) {
            const size_t letter = below(r, COUNT_OF(letters));
            append_string(&s.text, letter == skipped ? " " : letters[letter]);
        }
        append_run(&s.text, ' ', below(r, 9000));
    }
    check_sample(&s, r, 3);
}

ROUNDS(very_long_patterns, 16)
{
    static const size_t lengths[] = {255, 256, 257, 1000, 4096, 5000, 65535, 65536, 70000};
    sample s = random_options(r);
    const size_t length = smaller(PICK(r, lengths), 300 + scaled_size(70000));
    add_random_patterns(&s, r, between(r, 1, 4), length, length + below(r, 2) * 40);
    if (one_in(r, 2))
        add_random_patterns(&s, r, between(r, 1, 5), 2, 20);
    add_random_text(&s, r, 6 * length, 50);
    check_sample(&s, r, 3);
}

ROUNDS(runs_of_one_byte, 24)
{
    static const unsigned char bytes[] = {'a', 'a', 's', '\0', 0xFF, ' ', '\n'};
    const unsigned char byte = PICK(r, bytes);
    const size_t longest = one_in(r, 4) ? 300 : 40;
    sample s = random_options(r);
    buffer pattern = {0};
    for (size_t n = between(r, 1, 100); n > 0; n--) {
        pattern.size = 0;
        append_run(&pattern, 'b', one_in(r, 8));
        append_run(&pattern, byte, between(r, 1, longest));
        append_run(&pattern, 'b', round % 2 || one_in(r, 2));
        add_pattern(&s, pattern.bytes, pattern.size);
    }
    while (s.text.size < 1000 + scaled_size(5000)) {
        append_run(&s.text, byte, below(r, one_in(r, 2) ? 3000 : 2 * longest));
        append_string(&s.text, one_in(r, 3) ? "b " : "b");
    }
    free(pattern.bytes);
    check_sample(&s, r, 3);
}

/* More matches than any buffer holds: in one block, and at one start. */
ROUNDS(overflowing_output, 3)
{
    sample s = {0};
    if (round % 3 == 0) {
        for (int byte = 0; byte < 256; byte++)
            add_pattern(&s, &(unsigned char){(unsigned char)byte}, 1);
        append_letters(&s.text, r, ALPHABET_BYTES, scaled_size(1500000));
    } else if (round % 3 == 1) {
        for (size_t length = 1; length <= 16; length++)
            add_pattern(&s, "aaaaaaaaaaaaaaaa", length);
        append_run(&s.text, 'a', scaled_size(90000));
    } else {
        for (size_t n = scaled_size(150000); n > 0; n--)
            add_pattern(&s, "twins", 4 + n % 2);
        append_string(&s.text, "two twins\nand a twin");
    }
    trial t = begin_trial(pose(&s, r), r, SIZE_MAX);
    for (const engine *e = engines; e < engines + engine_count; e++) {
        const bool on_gpu = e->kind == GILLNET_ENGINE_GPU;
        use_scanner(&t, e, below(r, 3), 0);
        check_plan(&t,
                   &(plan){.form = on_gpu ? FORM_DEVICE : FORM_BUFFER, .outputs = WANT_RESULTS});
        const plan how = random_plan(r, t.problem.size, on_gpu);
        check_plan(&t, &how);
    }
    end_trial(&t);
    free_sample(&s);
}

ROUNDS(nothing_to_find, 20)
{
    sample s = random_list(r, round % 2 ? 0 : PICK(r, list_sizes));
    add_random_text(&s, r, round % 4 == 1 ? 5000 : 0, 10);
    check_sample(&s, r, 9);
}

/* One match at each distance from a multiple of the period, which is where vectors, warps, blocks,
 * rows, records and pieces end. */
ROUNDS(matches_slide_across_edges, 40)
{
    static const size_t periods[] = {128, 256, 512, 4096};
    const size_t period = PICK(r, periods);
    sample s = random_list(r, PICK(r, list_sizes));
    const int filler = is_for_lines(s.boundary) ? '\n' : '/';
    for (size_t back = 0; back < 80; back++) {
        const size_t edge = (s.text.size + back + period) / period * period;
        append_run(&s.text, filler, edge + 4 - back - s.text.size);
        plant(&s, r, below(r, s.count));
        append_letters(&s.text, r, s.alphabet, one_in(r, 4));
    }
    trial t = begin_trial(pose(&s, r), r, 100000);
    for (const engine *e = engines; e < engines + engine_count; e++) {
        const bool on_gpu = e->kind == GILLNET_ENGINE_GPU;
        for (int blocked = 0; blocked < 2; blocked++) {
            use_scanner(&t, e, between(r, 1, 3), blocked ? period : 0);
            plan how = random_plan(r, t.problem.size, on_gpu);
            how.piece = period;
            how.ragged = false;
            how.record_size = how.record_size ? period : 0;
            check_plan(&t, &how);
            check_plan(&t, &(plan){.form = on_gpu ? FORM_DEVICE : FORM_BUFFER,
                                   .outputs = WANT_RESULTS,
                                   .seed = next_random(r)});
        }
    }
    end_trial(&t);
    free_sample(&s);
}

/* Every short length, with a match that ends at a guard page or is cut by it. */
ROUNDS(matches_touch_the_ends_of_the_input, 16)
{
    sample s = random_list(r, smaller(PICK(r, list_sizes), 400));
    add_random_text(&s, r, 200, 4);
    append_string(&s.text, "\n");
    plant(&s, r, 0);
    trial t = begin_trial(pose(&s, r), r, SIZE_MAX);
    for (const engine *e = engines; e < engines + engine_count; e++) {
        use_scanner(&t, e, 1, 0);
        for (size_t size = 0; size <= 200; size += size < scaled_size(200) ? 1 : 13) {
            const bool on_device = e->kind == GILLNET_ENGINE_GPU && size % 4;
            change_text(&t, s.text.bytes + s.text.size - size - one_in(r, 4), size);
            check_plan(&t, &(plan){.form = on_device ? FORM_DEVICE : FORM_BUFFER,
                                   .outputs = one_in(r, 3) ? 0 : WANT_RESULTS,
                                   .seed = next_random(r)});
        }
    }
    end_trial(&t);
    free_sample(&s);
}

/* A long scan gives up filters that do not pay, and its input then changes character. */
ROUNDS(inputs_of_many_megabytes, 4)
{
    static const size_t counts[] = {1, 3000, 40, 30000};
    static const alphabet alphabets[] = {ALPHABET_WORDS, ALPHABET_INDICATORS, ALPHABET_UNICODE};
    sample s = random_options(r);
    s.alphabet = PICK(r, alphabets);
    add_random_patterns(&s, r, counts[round % COUNT_OF(counts)], between(r, 4, 14), 30);
    add_random_text(&s, r, scaled_size(2 << 20), 3000);
    s.alphabet = ALPHABET_BYTES;
    add_random_text(&s, r, scaled_size(1 << 20), 100);

    /* The oracle reads one period; each copy has the same occurrences. */
    append_run(&s.text, '\n', 64);
    trial t = begin_trial(pose(&s, r), r, SIZE_MAX);
    const size_t period = s.text.size, each = t.occurrences.count, copies = 14;
    match_list *all = &t.occurrences;
    s.text.bytes = with_room(s.text.bytes, &s.text.capacity, copies * period, 1);
    all->items = with_room(all->items, &all->capacity, copies * each, sizeof *all->items);
    for (size_t copy = 1; copy < copies; copy++) {
        append(&s.text, s.text.bytes, period);
        for (size_t i = 0; i < each; i++) {
            all->items[all->count] = all->items[i];
            all->items[all->count++].start += copy * period;
        }
    }
    t.problem.text = s.text.bytes;
    t.problem.size = s.text.size;

    for (const engine *e = engines; e < engines + engine_count; e++) {
        const bool on_gpu = e->kind == GILLNET_ENGINE_GPU;
        use_scanner(&t, e, below(r, 4), 0);
        plan how = random_plan(r, t.problem.size, on_gpu);
        how.piece += how.piece ? 60 : 0;
        how.record_size += how.record_size ? 60 : 0;
        check_plan(&t, &how);
        check_plan(&t, &(plan){.form = on_gpu ? FORM_DEVICE : FORM_BUFFER, .outputs = WANT_COUNTS});
    }
    end_trial(&t);
    free_sample(&s);
}

int main(void)
{
    choose_engines();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_two_oracles_agree),
        cmocka_unit_test(tiny_cases),
        cmocka_unit_test(nothing_to_find),
        cmocka_unit_test(lists_of_every_shape),
        cmocka_unit_test(long_lists),
        cmocka_unit_test(indicators_allowlists_and_forms),
        cmocka_unit_test(long_lists_of_indicators),
        cmocka_unit_test(every_prefilter_on_every_shape_of_list),
        cmocka_unit_test(a_forced_prefilter_is_used),
        cmocka_unit_test(the_prefix_search_on_nested_patterns),
        cmocka_unit_test(the_prefix_search_on_indicators_and_spellings),
        cmocka_unit_test(the_trie_on_parts_of_a_few_words),
        cmocka_unit_test(patterns_whose_rolling_hashes_collide),
        cmocka_unit_test(patterns_of_pieces_in_changing_text),
        cmocka_unit_test(a_few_short_patterns_among_long_ones),
        cmocka_unit_test(a_lone_pattern_in_some_of_the_tiles),
        cmocka_unit_test(short_patterns_of_every_length),
        cmocka_unit_test(a_whole_caseless_dictionary_has_long_keys_for_long_words),
        cmocka_unit_test(short_patterns_of_many_lengths_in_changing_text),
        cmocka_unit_test(bounded_words_and_phrases),
        cmocka_unit_test(lines_longer_than_a_step),
        cmocka_unit_test(matches_among_foreign_bytes_and_runs),
        cmocka_unit_test(ascii_patterns_in_unicode_text),
        cmocka_unit_test(composed_and_decomposed_spellings),
        cmocka_unit_test(patterns_with_a_common_part),
        cmocka_unit_test(nested_and_repeated_patterns),
        cmocka_unit_test(one_crowded_key_in_a_long_list),
        cmocka_unit_test(short_words_have_any_neighbours_at_any_place),
        cmocka_unit_test(cyrillic_patterns_among_variable_folds),
        cmocka_unit_test(very_long_patterns),
        cmocka_unit_test(runs_of_one_byte),
        cmocka_unit_test(overflowing_output),
        cmocka_unit_test(matches_slide_across_edges),
        cmocka_unit_test(matches_touch_the_ends_of_the_input),
        cmocka_unit_test(inputs_of_many_megabytes),
    };
    return cmocka_run_group_tests_name("differential", tests, NULL, NULL) != 0;
}
