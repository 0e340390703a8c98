/* gillnet inspect: describes a saved index, or prints its patterns again. */
#include "app/json_writer.h"
#include "app/messages.h"
#include "app/patterns/census.h"
#include "app/patterns/listing.h"
#include "cli/commands.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum { TITLE_WIDTH = 17 };

static const command_help help = {
    .usage = "gillnet inspect [FILE] [--patterns] [--json]",
    .summary = "Check a saved index, and show its options, sizes, feeds, version and filters.\n"
               "No FILE, or -, is stdin.",
    .examples = "gillnet inspect indicators.gillnet\n"
                "gillnet inspect --patterns indicators.gillnet > indicators.txt"};

/* Each fact is a member of the JSON object or, where `json` is NULL, a line with a title. */
static void show_text(json_writer *json, const char *key, const char *title, const char *text)
{
    if (json)
        json_put_text(json, key, text);
    else
        printf("%-*s%s\n", TITLE_WIDTH, title, text);
}

static void show_number(json_writer *json, const char *key, const char *title, uint64_t number)
{
    if (json)
        json_put_number(json, key, number);
    else
        printf("%-*s%" PRIu64 "\n", TITLE_WIDTH, title, number);
}

static void show_facts(const pattern_set *patterns, json_writer *json)
{
    static const char *const case_names[] = {"sensitive", "ignore-ascii", "ignore", "ignore"};
    const gillnet_dict_info *info = &patterns->info;
    const bool is_uts18 =
        info->letter_case == GILLNET_CASE_FOLD || info->boundary != patterns->boundary;
    const bool is_grep =
        !is_uts18 &&
        (info->letter_case != GILLNET_CASE_SENSITIVE ||
         (info->boundary != GILLNET_BOUNDARY_NONE && info->boundary != GILLNET_BOUNDARY_INDICATOR));
    const bool has_spellings =
        info->has_text && (patterns->syntax == SYNTAX_FIXED || patterns->syntax == SYNTAX_MIXED);
    show_number(json, "format_version", "format version:", info->format_version);
    show_number(json, "patterns", "patterns:", patterns->reported_count);
    show_text(json, "syntax", "syntax:", syntax_name(patterns->syntax));
    if (info->has_expressions)
        show_text(json, "characters",
                  "characters:", info->characters == GILLNET_CHARACTERS_BYTES ? "bytes" : "utf-8");
    show_text(json, "case", "case:", case_names[info->letter_case]);
    show_text(json, "boundary", "boundary:", boundary_name(patterns->boundary));
    show_text(json, "rules", "rules:", is_grep ? "grep" : "unicode");
    show_text(json, "spellings", "spellings:", has_spellings ? "canonical" : "exact");
    if (json)
        json_put_bool(json, "labels", info->has_labels);
    else
        show_text(NULL, NULL, "labels:", info->has_labels ? "true" : "false");
    show_number(json, "shortest", "shortest:", info->shortest_pattern);
    show_number(json, "longest", "longest:", info->longest_pattern);
    show_number(json, "pattern_bytes", "pattern bytes:", info->pattern_bytes);
    show_number(json, "table_bytes", "table bytes:", info->table_bytes);
    show_text(json, "unicode_version", "Unicode version:", info->unicode_version);
}

static bool describe(const pattern_set *patterns, bool as_json)
{
    char plan[4096];
    gillnet_error error;
    if (gillnet_dict_explain(patterns->dict, plan, sizeof plan, &error) != GILLNET_OK) {
        complain("%s", error.message);
        return false;
    }
    if (!as_json) {
        show_facts(patterns, NULL);
        const bool is_counted = print_census(stdout, patterns, TITLE_WIDTH, ":");
        printf("\n%s", plan);
        return is_counted;
    }
    stream_writer out;
    json_writer json = {.out = stream_writer_start(&out, stdout)};
    json_begin_object(&json, NULL);
    show_facts(patterns, &json);
    if (!put_census(&json, patterns))
        return false;
    json_put_text(&json, "plan", plan);
    json_end_object(&json);
    json_end_line(&json);
    stream_writer_flush(&out);
    return true;
}

int command_inspect(int argc, char **argv)
{
    bool list = false;
    bool json = false;
    option_table table;
    options_start(&table, &help);
    ADD_OPTIONS(
        &table, {"--patterns", "print its patterns instead, one a line, in order", FLAG(list)},
        {"--json", "as JSON; with --patterns, ids, labels, types and feeds too", FLAG(json)});
    if (!options_parse(&table, argc, argv))
        return EXIT_TROUBLE;
    if (table.operand_count > 1 || (!table.operand_count && isatty(STDIN_FILENO)))
        return usage_error("name one index");

    pattern_set patterns;
    const char *path = table.operand_count ? table.operands[0] : "-";
    const bool loaded = patterns_load(&(pattern_options){.index = path}, 0, &patterns) &&
                        (list || describe(&patterns, json));
    if (loaded && list)
        list_patterns(&patterns, NULL, json);
    gillnet_dict_free(patterns.dict);
    return loaded ? 0 : EXIT_TROUBLE;
}
