/* The linear engine gives the match that PCRE2 gives, with any flags and from any start. */
#include "ids/rules/linear_regex.h"
#include "ids/util/memory.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { ROUNDS = 1500, SUBJECTS = 12 };

#define ONE_OF(choices) ((choices)[(size_t)random() % COUNT_OF(choices)])

static void write_pattern(buffer *out)
{
    static const char *const repeated[] = {"a",   "B",   ".",      "\\w",     "\\s",        "\\xe9",
                                           "\\v", "\\h", "[^a]",   "(a|ab)",  "(?i:b)",     "\\n",
                                           "\\R", "\\W", "\\p{L}", "(?-x: )", "[[:upper:]]"};
    static const char *const repeats[] = {"", "", "", "*", "+", "?", "*?", "+?", "{1,2}"};
    static const char *const others[] = {"^",     "$",      "\\b",      "\\B",  "\\A", "\\Z", "\\z",
                                         "(?!a)", "(?<=a)", "(?<!\\n)", "(?m)", "|",   " ",   "#"};
    for (long count = 1 + random() % 4; count; count--) {
        const bool is_repeated = random() % 3;
        append_span(out, span_of(is_repeated ? ONE_OF(repeated) : ONE_OF(others)));
        append_span(out, span_of(is_repeated ? ONE_OF(repeats) : ""));
    }
}

static uint32_t choose_flags(char *flags)
{
    static const uint32_t meanings[] = {PCRE2_CASELESS, PCRE2_DOTALL,   PCRE2_MULTILINE,
                                        PCRE2_EXTENDED, PCRE2_ANCHORED, PCRE2_DOLLAR_ENDONLY,
                                        PCRE2_UNGREEDY};
    uint32_t options = 0;
    for (size_t i = 0; i < COUNT_OF(meanings); i++) {
        if (random() % 4 == 0) {
            *flags++ = "ismxAEG"[i];
            options |= meanings[i];
        }
    }
    *flags = '\0';
    return options;
}

/* False if the engine gave up. */
static bool compare(linear_regex *ours, const pcre2_code *code, span pattern, const char *flags)
{
    static const uint8_t letters[] = {'a',  'a',  'b', 'B',  ' ',  '#',
                                      '\n', '\r', 0,   0x85, 0xC9, 0xE9};
    uint8_t text[8];
    const span subject = {text, 1 + (size_t)random() % sizeof text};
    for (size_t i = 0; i < subject.size; i++)
        text[i] = ONE_OF(letters);
    const size_t start = random() % 2 ? 0 : (size_t)random() % (subject.size + 1);

    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    const bool is_found = pcre2_match(code, text, subject.size, start, 0, match, NULL) >= 0;
    const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(match);
    span found = {0};
    const regex_result result = linear_regex_search(ours, subject, start, &found);
    const bool is_same = is_found ? result == REGEX_FOUND && found.bytes == text + bounds[0] &&
                                        found.size == bounds[1] - bounds[0]
                                  : result == REGEX_MISSED;
    pcre2_match_data_free(match);
    if (!is_same && result != REGEX_GAVE_UP) {
        for (size_t i = 0; i < subject.size; i++)
            print_error("%02x ", text[i]);
        fail_msg("/%.*s/%s differs, from %zu", (int)pattern.size, pattern.bytes, flags, start);
    }
    return result != REGEX_GAVE_UP;
}

static void random_expressions_match_alike(void **state)
{
    (void)state;
    size_t answered = 0;
    srandom(1);
    for (int round = 0; round < ROUNDS; round++) {
        buffer pattern = {0};
        write_pattern(&pattern);
        char flags[8];
        int error;
        PCRE2_SIZE place;
        /* PCRE2's shortcuts have had faults of their own. */
        const uint32_t options =
            choose_flags(flags) | PCRE2_NO_AUTO_POSSESS | PCRE2_NO_START_OPTIMIZE;
        pcre2_code *code =
            pcre2_compile(pattern.bytes, pattern.size, options, &error, &place, NULL);
        assert_non_null(code);
        uint32_t may_match_empty = true;
        pcre2_pattern_info(code, PCRE2_INFO_MATCHEMPTY, &may_match_empty);
        linear_regex *ours =
            linear_regex_create(buffer_span(&pattern), span_of(flags), may_match_empty);
        for (int i = 0; i < SUBJECTS; i++)
            answered += compare(ours, code, buffer_span(&pattern), flags);
        linear_regex_free(ours);
        pcre2_code_free(code);
        buffer_free(&pattern);
    }
    assert_in_range(answered, ROUNDS * SUBJECTS * 3 / 4, ROUNDS * SUBJECTS - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_expressions_match_alike)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
