#include "cli/scan/options.h"

#include "app/messages.h"
#include "cli/search/options.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const command_help help = {
    .usage = "gillnet scan {-e PATTERN | -f LIST}... [OPTION]... [FILE]...",
    .summary =
        "Print each occurrence of the patterns: path, line, byte offset, pattern and any label.\n"
        "In a pipe, tabs part them. Packed files and archives are opened. No FILE, or -, is stdin.",
    .notes = "The status is 0 if something matched, 1 if nothing did, and 2 on trouble.",
    .examples =
        "gillnet scan -i -w -f words.txt book.txt\n"
        "gillnet scan --boundary indicator -f feeds --allow ours.txt --per-pattern -r logs\n"
        "gillnet scan --syntax regex -f secrets.txt --json -r src\n"
        "gillnet scan --field dns.rrname --per-pattern -f domains.txt eve.json\n"
        "gillnet scan -w --replace '***' -f names.txt notes.txt > redacted.txt"};

/* What is only known once every option has been read. */
typedef struct choices {
    bool selection_given;
    bool json;
    bool color;
} choices;

static bool refuse(const char *why)
{
    usage_error("%s", why);
    return false;
}

static bool take_selection(const option_use *use)
{
    static const gillnet_selection selections[] = {GILLNET_MATCH_ALL, GILLNET_MATCH_LONGEST,
                                                   GILLNET_MATCH_FIRST, GILLNET_MATCH_COVER,
                                                   GILLNET_MATCH_PER_LINE};
    int index = 0;
    const bool is_known = option_choice(use, &index);
    *(gillnet_selection *)use->place = selections[index];
    return is_known;
}

static bool take_report(const option_use *use)
{
    scan_options *options = use->place;
    const scan_report report = (scan_report)use->row->constant;
    if (options->report != REPORT_MATCHES && options->report != report)
        return refuse("choose one of --count, --per-pattern, --unmatched and --replace");
    options->report = report;
    options->replacement = use->value;
    return true;
}

#define REPORTS(report) CALLS(take_report, *options), .constant = (report)

static void add_scan_options(option_table *table, scan_options *options, choices *chosen)
{
    search_plan *plan = &options->plan;
    ADD_OPTIONS(table, HEADING("Patterns"));
    add_pattern_options(table, &plan->patterns);
    add_syntax_option(table, &plan->patterns);
    add_case_and_word_options(table, &plan->patterns);
    add_list_options(table, &plan->patterns);
    add_normalize_option(table, &plan->patterns);
    add_index_option(table, &plan->patterns);
    ADD_OPTIONS(
        table,
        {"--match WHICH", "all (default); longest or first, without overlaps; cover; or line",
         CALLS(take_selection, options->selection),
         .choices = {"all", "longest", "first", "cover", "line"},
         .given = &chosen->selection_given},
        HEADING("Output"),
        {"-c, --count", "one number: the occurrences in all the files", REPORTS(REPORT_COUNT)},
        {"--per-pattern", "COUNT<TAB>PATTERN for those that occur, most frequent first",
         REPORTS(REPORT_PER_PATTERN)},
        {"--unmatched", "the patterns that never occur", REPORTS(REPORT_UNMATCHED)},
        {"--replace TEXT", "copy the input with each run of matches replaced",
         REPORTS(REPORT_REPLACED)},
        {"--show-line", "also each match's line, or a pattern's first; at most 4 KiB",
         FLAG(options->shows_lines)},
        {"--json", "an object a line", FLAG(chosen->json)});
    add_color_option(table, &chosen->color, "auto (default), always or never");
    ADD_OPTIONS(
        table, HEADING("Input"),
        {"--record-size N", "fixed-size records, numbered from 0; no match crosses one",
         SIZE(options->record_size, 1, INT64_MAX)},
        {"--no-decompress", "search each file's own bytes", SETS(plan->input.unpacks, false)});
    add_field_option(table, &options->fields,
                     "search only a column, or the JSON at or below a.b; . is all");
    add_text_options(table, plan);
    add_walk_options(table, &plan->walk);
    add_compute_options(table, &plan->compute);
}

static bool searches_stdin(const walk_options *inputs)
{
    for (size_t i = 0; i < inputs->operand_count; i++)
        if (strcmp(inputs->operands[i], "-") == 0)
            return true;
    return !inputs->operand_count && inputs->folders != FOLDERS_RECURSE;
}

static bool settle(scan_options *options, const choices *chosen)
{
    const bool replaces = options->report == REPORT_REPLACED;
    if (!patterns_given(&options->plan.patterns))
        return refuse("give the patterns with -e PATTERN, -f LIST or --index FILE");
    if (patterns_come_from_stdin(&options->plan.patterns) && searches_stdin(&options->plan.walk))
        return refuse("stdin cannot hold both the patterns and the input; name a file for one");
    if (options->record_size && options->fields.count)
        return refuse("--field finds its own records, so it cannot go with --record-size");
    if (replaces &&
        (chosen->json || (chosen->selection_given && options->selection == GILLNET_MATCH_ALL)))
        return refuse("--replace cannot go with --json or --match all");
    if (replaces && options->selection == GILLNET_MATCH_PER_LINE)
        return refuse("--replace cannot go with --match line, which would leave matches in place");
    if (options->shows_lines && options->report != REPORT_MATCHES &&
        options->report != REPORT_PER_PATTERN)
        return refuse("--show-line cannot go with --count, --unmatched or --replace");
    if (options->plan.output_folder && !replaces)
        return refuse("--output-dir needs --replace");
    if (replaces && !chosen->selection_given)
        options->selection = GILLNET_MATCH_COVER;

    if (chosen->json || chosen->color)
        options->format = chosen->json ? FORMAT_JSON : FORMAT_COLOR;
    else if (isatty(STDOUT_FILENO))
        options->format = FORMAT_TERMINAL;
    options->plan.copies_input = replaces || options->report == REPORT_MATCHES;
    options->plan.rewrites = replaces;
    return settle_text_options(&options->plan, !options->record_size);
}

bool parse_scan_options(int argc, char **argv, scan_options *options)
{
    search_plan *plan = &options->plan;
    plan->input.unpacks = true;
    plan->stdin_name = "-";
    plan->walk.devices = DEVICES_READ_IF_NAMED;
    plan->walk.sort_by_name = true;
    const char *no_color = getenv("NO_COLOR");
    choices chosen = {.color = !(no_color && *no_color) && stdout_shows_color()};

    option_table table;
    options_start(&table, &help);
    add_scan_options(&table, options, &chosen);
    if (!options_parse(&table, argc, argv))
        return false;
    plan->walk.operands = table.operands;
    plan->walk.operand_count = table.operand_count;
    return settle(options, &chosen);
}
