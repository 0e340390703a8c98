/* Each allocation and driver call of a search for expressions fails in turn. The scan then fails
 * with a message, or gives the right answer. */
#include "rounds.h"
#include "tests/engine/trial.h"

static const gillnet_bytes sources[] = {BYTES("(?i)secret.{1,40}token\\b"),
                                        BYTES("\\d{3}-\\p{Lu}+"), BYTES("^[a-z]+$|é(?:x|)*"),
                                        BYTES("(a)\\1")};
static const char text[] = "a Secret, then a token\n123-ABC\nword\nnothing here\nÉ é";
enum { MATCHES = 4 };

static bool goes_on(void *context, size_t id, size_t column, const char *reason)
{
    (void)context, (void)id, (void)column, (void)reason;
    return true;
}

static void scan_stream(fault kind, const void *context)
{
    (void)kind;
    const gillnet_compile_options how = {sizeof how, .threads = 1, .kind = GILLNET_PATTERN_REGEX,
                                         .on_refusal = goes_on};
    const gillnet_scanner_options where = {sizeof where, *(const gillnet_engine *)context,
                                           .threads = 1};
    const gillnet_query query = {sizeof query, .selection = GILLNET_MATCH_LONGEST};
    gillnet_dict *dict = NULL;
    gillnet_scanner *scanner = NULL;
    gillnet_stream *stream = NULL;
    gillnet_error error = {""};
    uint64_t total = 0;
    arm_fault();
    gillnet_status status = gillnet_dict_compile(sources, COUNT_OF(sources), &how, &dict, &error);
    if (status == GILLNET_OK)
        status = gillnet_scanner_create(dict, &where, &scanner, &error);
    if (status == GILLNET_OK)
        status = gillnet_stream_create(dict, &query, &stream, &error);
    if (status == GILLNET_OK)
        status = gillnet_stream_feed(stream, scanner, text, sizeof text - 1, &error);
    if (status == GILLNET_OK)
        status = gillnet_stream_finish(stream, scanner, &total, &error);
    if (status == GILLNET_OK)
        assert_int_equal(total, MATCHES);
    else
        assert_true(fault_has_struck() && error.message[0]);
    gillnet_stream_free(stream);
    gillnet_scanner_free(scanner);
    gillnet_dict_free(dict);
}

static void test_allocations(void **state)
{
    (void)state;
    fail_each_call(HOST_MEMORY, scan_stream, &(gillnet_engine){GILLNET_ENGINE_CPU});
}

static void test_driver_calls(void **state)
{
    (void)state;
    fail_each_call(DRIVER_CALL, scan_stream, &(gillnet_engine){GILLNET_ENGINE_GPU});
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_allocations),
                                       cmocka_unit_test(test_driver_calls)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
