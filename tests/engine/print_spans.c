/* Answers cases for test_conformance.py, one a line: `u` or `b` for UTF-8 or bytes, and then in hex
 * the text and each expression. Prints `refused`, or whether there is a match and the spans. */
#include "support.h"

#include <gillnet/gillnet.h>

enum { MOST_FIELDS = 32 };

static bool print_spans(void *context, const gillnet_results *results)
{
    (void)context;
    for (const gillnet_match *m = results->matches; m < results->matches + results->count; m++)
        printf(" %u,%zu,%zu", m->pattern, (size_t)m->start, (size_t)m->start + m->length);
    return true;
}

static gillnet_bytes decode_in_place(char *hex)
{
    const size_t length = strspn(hex, "0123456789abcdef") / 2;
    for (size_t i = 0; i < length; i++)
        hex[i] = (char)strtoul((char[]){hex[2 * i], hex[2 * i + 1], '\0'}, NULL, 16);
    return (gillnet_bytes){hex, length};
}

static void answer(const gillnet_dict *dict, gillnet_bytes text)
{
    gillnet_scanner *scanner;
    gillnet_error error;
    require(gillnet_scanner_create(dict, NULL, &scanner, &error) == GILLNET_OK, error.message);
    /* An empty row has no line to match, so an empty line stands for it. */
    const gillnet_bytes line = text.length ? text : (gillnet_bytes){"\n", 1};
    const gillnet_query any = {sizeof any, GILLNET_MATCH_PER_LINE, GILLNET_EMPTY_MATCHES,
                               .record_size = text.length};
    const gillnet_query first = {sizeof first, GILLNET_MATCH_FIRST, .record_size = text.length,
                                 .on_results = print_spans};
    uint64_t lines;
    require(gillnet_scan_buffer(scanner, line.bytes, line.length, &any, &lines, &error) ==
                GILLNET_OK,
            error.message);
    printf(lines ? "yes" : "no");
    require(gillnet_scan_buffer(scanner, text.bytes, text.length, &first, NULL, &error) ==
                GILLNET_OK,
            error.message);
    gillnet_scanner_free(scanner);
}

int main(void)
{
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, stdin) > 0; putchar('\n')) {
        gillnet_bytes fields[MOST_FIELDS] = {0};
        size_t count = 0;
        for (char *rest = line + 2; rest && count < MOST_FIELDS;)
            fields[count++] = decode_in_place(strsep(&rest, " "));
        const gillnet_compile_options options = {
            sizeof options, .kind = GILLNET_PATTERN_REGEX,
            .characters = *line == 'b' ? GILLNET_CHARACTERS_BYTES : GILLNET_CHARACTERS_STRICT_UTF8};
        gillnet_dict *dict;
        if (gillnet_dict_compile(fields + 1, count - 1, &options, &dict, NULL) == GILLNET_OK)
            answer(dict, fields[0]);
        else
            printf("refused");
        gillnet_dict_free(dict);
    }
    free(line);
    return 0;
}
