/* The parsers of expressions, and the search. The first byte holds the options. Then come the
 * expression, a line feed and the text. Its spans are found in two ways, which must agree. */
#include "tests/engine/support.h"

#include "lib/dictionary/expressions.h"
#include "lib/regex/spans.h"

static bool check_refusal(void *context, size_t id, size_t column, const char *reason)
{
    const gillnet_bytes *source = context;
    require(id == 0 && column >= 1 && column <= source->length && *reason, "a refusal is wrong");
    return false;
}

static bool add_up(void *context, const gillnet_results *results)
{
    uint64_t *sum = context;
    for (size_t i = 0; i < results->count; i++)
        *sum = scramble(*sum + (results->matches[i].start << 32) + results->matches[i].length);
    return true;
}

static uint64_t scan(const gillnet_dict *dict, gillnet_bytes text)
{
    const gillnet_scanner_options options = {sizeof options, GILLNET_ENGINE_CPU, .threads = 1};
    uint64_t sum = 0;
    const gillnet_query query = {sizeof query, .record_size = text.length, .on_results = add_up,
                                 .context = &sum};
    gillnet_scanner *scanner;
    gillnet_error error;
    require(gillnet_scanner_create(dict, &options, &scanner, &error) == GILLNET_OK &&
                gillnet_scan_buffer(scanner, text.bytes, text.length, &query, NULL, &error) ==
                    GILLNET_OK,
            error.message);
    gillnet_scanner_free(scanner);
    return sum;
}

/* Without any filter, and by the pass backwards. */
static uint64_t search_directly(struct gn_regexes *regexes, gillnet_bytes bytes)
{
    const struct gn_text text = {bytes.bytes, .size = (uint32_t)bytes.length, .record_size = 1};
    const struct gn_units unit = gn_units_in(&text, (struct gn_span){0, text.size},
                                             regexes->sets.characters != GILLNET_CHARACTERS_BYTES);
    struct gn_dfas dfas = {.regexes = regexes};
    struct gn_findings found = {.detail = GN_LIST, .limit = SIZE_MAX};
    regexes->always_runs_backwards = true;
    require(gn_dfas_prepare(&dfas, 0), "out of memory");
    gn_find_spans(&dfas, 0, &unit, (struct gn_span_query){0}, &found);
    uint64_t sum = 0;
    for (size_t i = 0; i < found.count; i++)
        sum = scramble(sum + ((uint64_t)found.hits[i].start << 32) + found.hits[i].length);
    free(found.hits);
    gn_dfas_free(&dfas);
    return sum;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *end = size > 2 ? memchr(data + 2, '\n', size - 2) : NULL;
    if (!end)
        return 0;
    gillnet_bytes source = {data + 1, (size_t)(end - data) - 1};
    const gillnet_bytes text = {end + 1, size - source.length - 2};
    const gillnet_compile_options options = {sizeof options,
                                             (gillnet_case)(data[0] >> 2 & 3),
                                             data[0] & 64 ? GILLNET_BOUNDARY_ANY_LINE : 0,
                                             .threads = 1,
                                             .kind = GILLNET_PATTERN_REGEX + (data[0] & 3),
                                             .characters = (data[0] >> 4 & 3) % 3,
                                             .on_refusal = check_refusal,
                                             .context = &source};
    gillnet_dict *dict;
    if (gillnet_dict_compile(&source, 1, &options, &dict, NULL) != GILLNET_OK)
        return 0;
    const uint64_t sum = scan(dict, text);
    require(sum == search_directly(&dict->expressions->regexes, text), "the spans differ");
    gillnet_dict_free(dict);
    return 0;
}
