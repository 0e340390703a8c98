/* The promises of gillnet.h that random comparison cannot reach, with answers worked out by hand.
 */
#include "trial.h"

#include <errno.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static const gillnet_bytes animals[] = {BYTES("cat"), BYTES("caterpillar"), BYTES("dog")};

static gillnet_dict *compile_animals(gillnet_boundary boundary)
{
    const problem p = {.patterns = animals, .count = COUNT_OF(animals), .boundary = boundary};
    gillnet_dict *dict;
    assert_ok(compile_problem(&p, 1, &dict, &error));
    return dict;
}

typedef struct collected {
    gillnet_match matches[16];
    size_t count;
} collected;

static bool collect(void *context, const gillnet_results *results)
{
    collected *c = context;
    for (size_t i = 0; i < results->count; i++, c->count++)
        c->matches[c->count % COUNT_OF(c->matches)] = results->matches[i];
    return true;
}

static gillnet_query collecting(collected *c)
{
    *c = (collected){0};
    return (gillnet_query){
        .struct_size = sizeof(gillnet_query), .on_results = collect, .context = c};
}

/* These also pin the oracle, which the random tests trust. */
static void worked_examples(void **state)
{
    enum { EXACT, ASCII, UNICODE };
    enum { NONE, WORD, TEXT, LINE, INDICATOR };
    static const struct {
        const char *pattern;
        int letter_case, boundary;
        const char *text;
        size_t count;
    } examples[] = {
        {"aa", EXACT, NONE, "aaaa", 3},
        {"é[", ASCII, NONE, "É[ é{ é[", 1},
        {"kiss", UNICODE, NONE, "KISS kıſſ \u212Aiss kİss", 2},
        {"σμȺ", UNICODE, NONE, "ςµⱥ ΣΜȺ", 2},
        {"ß", UNICODE, NONE, "ss ẞ ß", 1},
        {"\xA9", UNICODE, NONE, "é É \xA9", 2},
        {"cat", EXACT, WORD,
         "cat écat cat_ cat٣ —cat² \xFF"
         "cat 中cat",
         3},
        {"cat", EXACT, TEXT, "中catの 한cat cats", 1},
        {"中", EXACT, TEXT, "a中b", 1},
        {"cat", EXACT, LINE, "cat\ncat\r\n cat\ncat\r\r\ncat\r", 3},
        {"evil.com", EXACT, INDICATOR,
         "www.EVIL.com/x notevil.com evil.com.au a-evil.com evil.com.", 2},
        {"1.2.3.4", EXACT, INDICATOR, "1.2.3.4:80 1.2.3.4.80 11.2.3.45 9.1.2.3.4", 2},
        {"0123456789abcdef", EXACT, INDICATOR, "_0123456789ABCDEF.exe 0123456789abcdef0", 1},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        const gillnet_bytes pattern = {examples[i].pattern, strlen(examples[i].pattern)};
        const problem p = {.patterns = &pattern,
                           .count = 1,
                           .letter_case = (gillnet_case)examples[i].letter_case,
                           .boundary = (gillnet_boundary)examples[i].boundary,
                           .text = (const unsigned char *)examples[i].text,
                           .size = strlen(examples[i].text)};
        trial t = begin_trial(p, &(rng){i}, SIZE_MAX);
        const row_edges whole = {(uint64_t[]){0, p.size}, 1};
        const match_list chosen = naive_select(&p, &t.occurrences, &whole, GILLNET_MATCH_ALL, 0);
        free(chosen.items);
        if (chosen.count != examples[i].count)
            fail_msg("the oracle finds %zu in %s", chosen.count, examples[i].text);
        for (const engine *e = engines; e < engines + engine_count; e++) {
            use_scanner(&t, e, 1, 0);
            check_plan(&t, &(plan){.outputs = WANT_EVERYTHING});
        }
        end_trial(&t);
    }
}

static void defaults_need_no_structs(void **state)
{
    (void)state;
    gillnet_dict *dict;
    gillnet_scanner *scanner;
    uint64_t total;
    assert_int_equal(gillnet_dict_compile(animals, 3, NULL, &dict, NULL), GILLNET_OK);
    assert_int_equal(gillnet_scanner_create(dict, NULL, &scanner, NULL), GILLNET_OK);
    assert_int_equal(gillnet_scan_buffer(scanner, "caterpillar", 11, NULL, &total, NULL),
                     GILLNET_OK);
    assert_int_equal(total, 2);
    assert_int_equal(gillnet_scan_buffer(scanner, "dog", 3, NULL, NULL, NULL), GILLNET_OK);
    assert_int_equal(gillnet_scan_buffer(scanner, NULL, 0, NULL, &total, NULL), GILLNET_OK);
    assert_int_equal(total, 0);

    gillnet_stats stats = {.struct_size = sizeof stats};
    gillnet_scanner_stats(scanner, &stats);
    assert_int_equal(stats.cpu_bytes, 14);
    assert_int_equal(stats.gpu_bytes, 0);
    assert_null(stats.warning);

    gillnet_scanner_free(scanner);
    gillnet_dict_free(dict);
    gillnet_stream_free(NULL);
    gillnet_scanner_free(NULL);
    gillnet_dict_free(NULL);
}

static void bad_dictionaries_are_refused(void **state)
{
    (void)state;
    gillnet_dict *dict = (gillnet_dict *)&dict;
    const gillnet_bytes with_empty[] = {BYTES("a"), BYTES("")};
    assert_refused(gillnet_dict_compile(with_empty, 2, NULL, &dict, &error),
                   GILLNET_INVALID_ARGUMENT, "pattern 1");
    assert_null(dict);

    gillnet_compile_options options = {.struct_size = sizeof options, .boundary = 99};
    assert_refused(gillnet_dict_compile(animals, 3, &options, &dict, &error),
                   GILLNET_INVALID_ARGUMENT, "");
    options = (gillnet_compile_options){.struct_size = sizeof options, .letter_case = 99};
    assert_refused(gillnet_dict_compile(animals, 3, &options, &dict, &error),
                   GILLNET_INVALID_ARGUMENT, "");
}

static void bad_scans_are_refused(void **state)
{
    (void)state;
    gillnet_dict *dict = compile_animals(GILLNET_BOUNDARY_NONE);
    gillnet_scanner *scanner = (gillnet_scanner *)&scanner;
    const gillnet_scanner_options options = {.struct_size = sizeof options,
                                             .instruction_set = "z80"};
    assert_refused(gillnet_scanner_create(dict, &options, &scanner, &error), GILLNET_NO_DEVICE,
                   "z80");
    assert_null(scanner);

    for (const engine *e = engines; e < engines + engine_count; e++) {
        scanner = open_scanner(dict, e, 2, 0);
        gillnet_query query = {.struct_size = sizeof query, .selection = 99};
        assert_refused(gillnet_scan_buffer(scanner, "cat", 3, &query, NULL, &error),
                       GILLNET_INVALID_ARGUMENT, "");
        query = (gillnet_query){.struct_size = sizeof query, .flags = 1u << 30};
        assert_refused(gillnet_scan_buffer(scanner, "cat", 3, &query, NULL, &error),
                       GILLNET_INVALID_ARGUMENT, "");

        gillnet_rows rows = {"catdog", (uint32_t[]){0, 6, 3}, 4, 2};
        assert_refused(gillnet_scan_rows(scanner, &rows, NULL, NULL, &error),
                       GILLNET_INVALID_ARGUMENT, "");
        rows = (gillnet_rows){"catdog", (uint16_t[]){0, 3, 6}, 2, 2};
        assert_refused(gillnet_scan_rows(scanner, &rows, NULL, NULL, &error),
                       GILLNET_INVALID_ARGUMENT, "");

        uint8_t hits[2] = {0};
        query = (gillnet_query){
            .struct_size = sizeof query, .record_size = 3, .row_hits = hits, .row_capacity = 1};
        assert_ok(gillnet_scan_buffer(scanner, "catcow", 6, &query, NULL, &error));
        assert_int_not_equal(gillnet_scan_buffer(scanner, "catdog", 6, &query, NULL, NULL),
                             GILLNET_OK);
        assert_int_equal(hits[1], 0);

        const gillnet_source source = {.struct_size = sizeof source};
        assert_refused(gillnet_scan_source(scanner, &source, NULL, NULL, &error),
                       GILLNET_INVALID_ARGUMENT, "");
        assert_refused(gillnet_scan_fd(scanner, -1, NULL, NULL, &error), GILLNET_IO_ERROR,
                       strerror(EBADF));
        if (e->kind == GILLNET_ENGINE_CPU)
            assert_int_not_equal(gillnet_scan_device(scanner, "cat", 3, NULL, NULL, NULL, NULL),
                                 GILLNET_OK);
        gillnet_scanner_free(scanner);
    }
    gillnet_dict_free(dict);
}

static void structs_may_be_older_or_newer(void **state)
{
    (void)state;
    struct {
        gillnet_compile_options known;
        uint64_t later;
    } newer = {{.struct_size = sizeof newer}, 1};
    gillnet_dict *dict;
    assert_refused(gillnet_dict_compile(animals, 3, &newer.known, &dict, &error),
                   GILLNET_INVALID_ARGUMENT, "");
    newer.later = 0;
    assert_ok(gillnet_dict_compile(animals, 3, &newer.known, &dict, &error));

    gillnet_dict_info older = {.struct_size = offsetof(gillnet_dict_info, pattern_bytes),
                               .pattern_bytes = 12345};
    gillnet_dict_describe(dict, &older);
    assert_int_equal(older.pattern_count, 3);
    assert_int_equal(older.pattern_bytes, 12345);
    gillnet_dict_free(dict);
}

static void assert_bytes_equal(gillnet_bytes a, gillnet_bytes b)
{
    assert_int_equal(a.length, b.length);
    assert_memory_equal(a.bytes, b.bytes, a.length);
}

static void a_saved_index_keeps_everything(void **state)
{
    (void)state;
    const gillnet_bytes labels[] = {BYTES("pet\0"), BYTES(""), BYTES("friend")};
    const gillnet_compile_options options = {.struct_size = sizeof options,
                                             .letter_case = GILLNET_CASE_IGNORE_UNICODE,
                                             .boundary = GILLNET_BOUNDARY_TEXT,
                                             .labels = labels,
                                             .metadata = BYTES("zoo")};
    char path[] = "/tmp/gillnet-index-XXXXXX";
    close(mkstemp(path));
    gillnet_dict *dict;
    assert_refused(gillnet_dict_load(path, &dict, &error), GILLNET_BAD_FORMAT, path);
    assert_ok(gillnet_dict_compile(animals, 3, &options, &dict, &error));
    assert_int_not_equal(gillnet_dict_serialize(dict, (char[8]){0}, 8, NULL), GILLNET_OK);
    assert_ok(gillnet_dict_save(dict, path, &error));
    gillnet_dict_free(dict);
    assert_ok(gillnet_dict_load(path, &dict, &error));
    assert_int_equal(truncate(path, 0), 0); /* loading does not keep the file */
    unlink(path);

    gillnet_dict_info info = {.struct_size = sizeof info};
    gillnet_dict_describe(dict, &info);
    assert_int_equal(info.pattern_count, 3);
    assert_int_equal(info.pattern_bytes, 17);
    assert_int_equal(info.shortest_pattern, 3);
    assert_int_equal(info.longest_pattern, 11);
    assert_int_equal(info.letter_case, options.letter_case);
    assert_int_equal(info.boundary, options.boundary);
    assert_true(info.format_version >= 1 && info.has_labels && info.unicode_version[0]);
    assert_bytes_equal(info.metadata, options.metadata);
    for (size_t id = 0; id < 3; id++) {
        assert_bytes_equal(gillnet_dict_pattern(dict, id), animals[id]);
        assert_bytes_equal(gillnet_dict_label(dict, id), labels[id]);
    }
    assert_int_equal(gillnet_dict_pattern(dict, 3).length + gillnet_dict_label(dict, 3).length, 0);

    for (const engine *e = engines; e < engines + engine_count; e++) {
        gillnet_scanner *scanner = open_scanner(dict, e, 1, 0);
        uint64_t total;
        assert_ok(gillnet_scan_buffer(scanner, "CAT dogs", 8, NULL, &total, &error));
        assert_int_equal(total, 1);
        gillnet_scanner_free(scanner);
    }
    gillnet_dict_free(dict);
    assert_refused(gillnet_dict_load(path, &dict, &error), GILLNET_IO_ERROR, path);
}

static void a_flush_answers_what_is_decided(void **state)
{
    static const struct {
        const char *piece;
        size_t delivered;
    } steps[] = {{"a dog", 0}, {" ", 1}, {"cat", 1}, {"erp", 1}, {"illar, cat!", 3}, {" dog", 3}};
    (void)state;
    gillnet_dict *dict = compile_animals(GILLNET_BOUNDARY_WORD);
    for (const engine *e = engines; e < engines + engine_count; e++) {
        gillnet_scanner *scanners[] = {open_scanner(dict, e, 1, 0),
                                       open_scanner(dict, engines, 2, 0)};
        collected c;
        const gillnet_query query = collecting(&c);
        gillnet_stream *stream;
        assert_ok(gillnet_stream_create(dict, &query, &stream, &error));
        for (int input = 0; input < 2; input++, c.count = 0) {
            for (size_t i = 0; i < COUNT_OF(steps); i++) {
                assert_ok(gillnet_stream_feed(stream, scanners[i % 2], steps[i].piece,
                                              strlen(steps[i].piece), &error));
                assert_ok(gillnet_stream_flush(stream, scanners[0], &error));
                assert_int_equal(c.count, steps[i].delivered);
            }
            uint64_t total;
            assert_ok(gillnet_stream_finish(stream, scanners[0], &total, &error));
            assert_int_equal(total, 4);
            assert_int_equal(c.matches[3].start, 24);
        }
        gillnet_stream_free(stream);
        gillnet_scanner_free(scanners[0]);
        gillnet_scanner_free(scanners[1]);
    }
    gillnet_dict_free(dict);
}

/* The input ends only once its first line has been answered, so a scan that waits would hang. */
static bool close_on_a_match(void *context, const gillnet_results *results)
{
    int *fd = context;
    if (results->count && *fd >= 0) {
        close(*fd);
        *fd = -1;
    }
    return true;
}

static void a_quiet_pipe_is_answered_at_once(void **state)
{
    (void)state;
    gillnet_dict *dict = compile_animals(GILLNET_BOUNDARY_WORD);
    for (const engine *e = engines; e < engines + engine_count; e++) {
        int ends[2];
        assert_int_equal(pipe(ends), 0);
        assert_int_equal(write(ends[1], "cat\ndog", 7), 7);
        const gillnet_query query = {
            .struct_size = sizeof query, .on_results = close_on_a_match, .context = &ends[1]};
        gillnet_scanner *scanner = open_scanner(dict, e, 3, 0);
        uint64_t total;
        alarm(120);
        assert_ok(gillnet_scan_fd(scanner, ends[0], &query, &total, &error));
        alarm(0);
        assert_int_equal(total, 2);
        close(ends[0]);
        gillnet_scanner_free(scanner);
    }
    gillnet_dict_free(dict);
}

static const uint64_t far_starts[] = {(1ull << 31) - 1, (1ull << 32) - 2, (1ull << 32) + 4099};

static ptrdiff_t read_far(void *context, void *into, size_t size, uint64_t offset)
{
    (void)context;
    const uint64_t end = far_starts[2] + 3;
    size = offset < end ? smaller(size, end - offset) : 0;
    memset(into, '\n', size);
    for (size_t i = 0; i < 3 * COUNT_OF(far_starts); i++) {
        const uint64_t at = far_starts[i / 3] + i % 3 - offset;
        if (at < size)
            ((char *)into)[at] = "dog"[i % 3];
    }
    return (ptrdiff_t)size;
}

static void offsets_and_lines_pass_four_gibibytes(void **state)
{
    (void)state;
    if (scaled_size(100) < 100) {
        print_message("GILLNET_TEST_SCALE is below 1\n");
        skip();
    }
    gillnet_dict *dict = compile_animals(GILLNET_BOUNDARY_LINE);
    for (const engine *e = engines; e < engines + engine_count; e++) {
        if (e != engines && e->kind != GILLNET_ENGINE_GPU)
            continue;
        collected c;
        gillnet_query query = collecting(&c);
        query.flags = GILLNET_LINE_NUMBERS;
        const gillnet_source source = {.struct_size = sizeof source, .read_at = read_far};
        gillnet_scanner *scanner = open_scanner(dict, e, 0, 0);
        assert_ok(gillnet_scan_source(scanner, &source, &query, NULL, &error));
        assert_int_equal(c.count, 3);
        for (size_t i = 0; i < 3; i++) {
            assert_int_equal(c.matches[i].start, far_starts[i]);
            assert_int_equal(c.matches[i].line, far_starts[i] + 1 - 3 * i);
        }
        gillnet_scanner_free(scanner);
    }
    gillnet_dict_free(dict);
}

static sample busy_sample(rng *r)
{
    sample s = {.alphabet = ALPHABET_WORDS};
    add_random_patterns(&s, r, 500, 3, 20);
    add_random_text(&s, r, 20000 + scaled_size(200000), 50);
    return s;
}

static void a_scanner_survives_fork(void **state)
{
    (void)state;
#if defined __SANITIZE_THREAD__ || defined __SANITIZE_ADDRESS__
    print_message("a sanitizer's locks, unlike libc's, can stay held in a forked child\n");
    skip();
#endif
    if (engines->kind == GILLNET_ENGINE_GPU || getenv("QEMU_LD_PREFIX")) {
        print_message("neither a GPU nor qemu-user supports a forked child's threads\n");
        skip();
    }
    rng r = {1};
    sample s = busy_sample(&r);
    trial t = begin_trial(pose(&s, &r), &r, SIZE_MAX);
    const plan how = {.outputs = WANT_EVERYTHING};
    use_scanner(&t, engines, 4, 4096);
    check_plan(&t, &how);
    const pid_t child = fork();
    if (child == 0) {
        alarm(120);
        const verdict v = run_plan(&t.problem, &t.occurrences, t.dict, t.scanner, &how);
        gillnet_scanner_free(t.scanner);
        _exit(!passed(&v));
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    check_plan(&t, &how);
    end_trial(&t);
    free_sample(&s);
}

typedef struct guest {
    pthread_t thread;
    const trial *trial;
    size_t number;
    verdict verdict;
} guest;

static void *scan_as_guest(void *context)
{
    guest *g = context;
    const engine *e = &engines[g->number % engine_count];
    const gillnet_scanner_options options = {.struct_size = sizeof options,
                                             .engine = e->kind,
                                             .threads = 1 + g->number % 3,
                                             .instruction_set = e->instruction_set,
                                             .block_size = 8192};
    const trial *t = g->trial;
    rng r = {g->number};
    gillnet_scanner *scanner;
    g->verdict.status = gillnet_scanner_create(t->dict, &options, &scanner, &g->verdict.error);
    for (int i = 0; i < 4 && passed(&g->verdict); i++) {
        const plan how = random_plan(&r, t->problem.size, e->kind == GILLNET_ENGINE_GPU);
        g->verdict = run_plan(&t->problem, &t->occurrences, t->dict, scanner, &how);
    }
    gillnet_scanner_free(scanner);
    return NULL;
}

static void threads_share_a_dictionary(void **state)
{
    (void)state;
    rng r = {2};
    sample s = busy_sample(&r);
    trial t = begin_trial(pose(&s, &r), &r, SIZE_MAX);
    guest guests[8];
    for (size_t i = 0; i < COUNT_OF(guests); i++) {
        guests[i] = (guest){.trial = &t, .number = i};
        assert_int_equal(pthread_create(&guests[i].thread, NULL, scan_as_guest, &guests[i]), 0);
    }
    for (size_t i = 0; i < COUNT_OF(guests); i++)
        pthread_join(guests[i].thread, NULL);
    for (size_t i = 0; i < COUNT_OF(guests); i++)
        if (!passed(&guests[i].verdict))
            fail_msg("%s%s", guests[i].verdict.complaint, guests[i].verdict.error.message);
    end_trial(&t);
    free_sample(&s);
}

int main(void)
{
    choose_engines();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(worked_examples),
        cmocka_unit_test(defaults_need_no_structs),
        cmocka_unit_test(bad_dictionaries_are_refused),
        cmocka_unit_test(bad_scans_are_refused),
        cmocka_unit_test(structs_may_be_older_or_newer),
        cmocka_unit_test(a_saved_index_keeps_everything),
        cmocka_unit_test(a_flush_answers_what_is_decided),
        cmocka_unit_test(a_quiet_pipe_is_answered_at_once),
        cmocka_unit_test(offsets_and_lines_pass_four_gibibytes),
        cmocka_unit_test(a_scanner_survives_fork),
        cmocka_unit_test(threads_share_a_dictionary),
    };
    return cmocka_run_group_tests_name("contract", tests, NULL, NULL) != 0;
}
