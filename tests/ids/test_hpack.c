/* The decoder of HTTP/2's headers, on the requests of RFC 7541, appendix C.4. */
#include "ids/protocols/hpack.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define BYTES(literal) ((span){(const uint8_t *)(literal), sizeof(literal) - 1})

#define FIRST BYTES("\x82\x86\x84\x41\x8c\xf1\xe3\xc2\xe5\xf2\x3a\x6b\xa0\xab\x90\xf4\xff")
#define SECOND BYTES("\x82\x86\x84\xbe\x58\x86\xa8\xeb\x10\x64\x9c\xbf")
#define THIRD                                                                                      \
    BYTES("\x82\x87\x85\xbf\x40\x88\x25\xa8\x49\xe9\x5b\xa9\x7d\x7f\x89\x25\xa8\x49\xe9\x5b\xb8"   \
          "\xe8\xb4\xbf")

static counters counts;
static parser_context shared = {.counts = &counts};
static session app = {.shared = &shared};

static void expect(hpack_decoder *decoder, span block, bool is_whole, const char *expected)
{
    buffer decoded = {0}, text = {0};
    assert_int_equal(hpack_decode(&app, decoder, block, &decoded), is_whole);
    for (cursor in = {.rest = buffer_span(&decoded)}; in.rest.size;) {
        append_span(&text, take_counted(&in, 4).rest);
        append_byte(&text, ' ');
    }
    append_byte(&text, 0);
    assert_string_equal((const char *)text.bytes, expected);
    buffer_free(&decoded);
    buffer_free(&text);
}

static void later_blocks_refer_to_earlier_ones(void **state)
{
    (void)state;
    hpack_decoder decoder = {0};
    expect(&decoder, FIRST, true, ":method GET :scheme http :path / :authority www.example.com ");
    expect(&decoder, SECOND, true,
           ":method GET :scheme http :path / :authority www.example.com cache-control no-cache ");
    expect(&decoder, THIRD, true,
           ":method GET :scheme https :path /index.html :authority www.example.com custom-key "
           "custom-value ");
    assert_true(app.parser_memory > 0);
    hpack_free(&decoder);
    assert_int_equal(app.parser_memory, 0);
}

static void only_the_entries_that_were_missed_are_left_out(void **state)
{
    (void)state;
    hpack_decoder decoder = {0};
    hpack_miss(&decoder);
    expect(&decoder, SECOND, false, ":method GET :scheme http :path / cache-control no-cache ");
    expect(&decoder, BYTES("\xbe"), true, "cache-control no-cache ");
    hpack_free(&decoder);
}

static void a_damaged_block_gives_its_start_and_the_next_is_read(void **state)
{
    (void)state;
    hpack_decoder decoder = {0};
    expect(&decoder, span_first(FIRST, 8), false, ":method GET :scheme http :path / ");
    assert_int_equal(counts.of[COUNT_PARSE_ERRORS], 1);
    expect(&decoder, FIRST, true, ":method GET :scheme http :path / :authority www.example.com ");
    hpack_free(&decoder);
    assert_int_equal(app.parser_memory, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(later_blocks_refer_to_earlier_ones),
        cmocka_unit_test(only_the_entries_that_were_missed_are_left_out),
        cmocka_unit_test(a_damaged_block_gives_its_start_and_the_next_is_read)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
