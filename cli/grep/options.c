#include "cli/grep/options.h"

#include "app/messages.h"
#include "cli/search/options.h"

#include <langinfo.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

static const command_help help = {
    .usage = "gillnet grep [OPTION]... {PATTERN | -e PATTERN | -f LIST}... [FILE]...",
    .summary = "Print the lines that hold any of the patterns, as GNU grep does, but with -F as "
               "the default.",
    .notes = "The status is 0 if a line was selected, 1 if none was, and 2 on trouble.",
    .examples = "gillnet grep -n -i -w -f words.txt book.txt\n"
                "gillnet grep -c --boundary indicator --decompress -f blocklist.txt /var/log/*.gz\n"
                "gillnet grep -E -o '[0-9a-f]{32}' access.log\n"
                "tail -f access.log | gillnet grep --index indicators.gillnet"};

/* What is only settled once every option has been read. A number of lines is -1 until given. */
typedef struct choices {
    long long max_count;
    long long before;
    long long after;
    long long context;
    bool color;
} choices;

/* A number too large to hold is as good as the largest. The row's constant allows negative ones. */
static bool take_lines(const option_use *use)
{
    long long *lines = use->place;
    char *end = NULL;
    *lines = strtoll(use->value, &end, 10);
    if (end != use->value && !*end && (*lines >= 0 || use->row->constant))
        return true;
    usage_error("%s: '%s' is not a number of lines", use->name, use->value);
    return false;
}

static bool take_report(const option_use *use)
{
    grep_report *report = use->place;
    const grep_report asked = (grep_report)use->row->constant;
    if (*report != PRINT_NOTHING && (asked != PRINT_COUNTS || *report == PRINT_LINES))
        *report = asked;
    return true;
}

/* GNU grep lets this value be abbreviated, and no other. */
static bool take_folder_action(const option_use *use)
{
    option_use completed = *use;
    size_t count = 0;
    for (const char *const *name = use->row->choices; *name; name++)
        if (strncmp(*name, use->value, strlen(use->value)) == 0)
            completed.value = count++ ? use->value : *name;
    return option_store_choice(&completed);
}

static bool choose_syntax(pattern_options *patterns, pattern_syntax syntax)
{
    if (patterns->syntax_given && patterns->syntax != syntax) {
        usage_error("choose one of -E, -F, -G and -P");
        return false;
    }
    patterns->syntax = syntax;
    return patterns->syntax_given = true;
}

static bool take_syntax(const option_use *use)
{
    return choose_syntax(use->place, (pattern_syntax)use->row->constant);
}

static bool take_matcher(const option_use *use)
{
    static const pattern_syntax syntaxes[] = {SYNTAX_FIXED, SYNTAX_EXTENDED, SYNTAX_BASIC,
                                              SYNTAX_REGEX};
    int index = 0;
    return option_choice(use, &index) && choose_syntax(use->place, syntaxes[index]);
}

#define SYNTAX(chosen) CALLS(take_syntax, *patterns), .constant = (chosen)

static bool print_version(const option_use *use)
{
    (void)use;
    printf("gillnet grep %s\n", gillnet_version());
    exit(finish_stdout(0));
}

static void add_matching_options(option_table *table, grep_options *options)
{
    pattern_options *patterns = &options->plan.patterns;
    ADD_OPTIONS(table, HEADING("Patterns"));
    add_pattern_options(table, patterns);
    add_case_and_word_options(table, patterns);
    ADD_OPTIONS(
        table, {"-v, --invert-match", "select the lines that do not match", FLAG(options->invert)},
        {"-F, --fixed-strings, --fixed-regexp", "the patterns are strings (the default)",
         SYNTAX(SYNTAX_FIXED)},
        {"-E, --extended-regexp", "they are POSIX extended expressions", SYNTAX(SYNTAX_EXTENDED)},
        {"-G, --basic-regexp", "they are POSIX basic expressions", SYNTAX(SYNTAX_BASIC)},
        {"-P, --perl-regexp", "they are Perl's expressions", SYNTAX(SYNTAX_REGEX)},
        {"-V, --version", NULL, .take = print_version},
        {"-X MATCHER", NULL, CALLS(take_matcher, *patterns),
         .choices = {"fgrep", "egrep", "grep", "perl"}},
        {"-y", NULL, FLAG(patterns->ignore_case), .given = &patterns->case_given});
}

#define REPORTS(asked) CALLS(take_report, options->report), .constant = (asked)

static void add_output_options(option_table *table, grep_options *options, choices *chosen)
{
    search_plan *plan = &options->plan;
    ADD_OPTIONS(
        table, HEADING("Output"),
        {"-c, --count", "only the number of selected lines in each file", REPORTS(PRINT_COUNTS)},
        {"-l, --files-with-matches", "only the names of files with a selected line",
         REPORTS(PRINT_FILES_WITH_MATCH)},
        {"-L, --files-without-match", "only the names of files with none",
         REPORTS(PRINT_FILES_WITHOUT_MATCH)},
        {"-q, --quiet, --silent", "nothing; stop at the first selected line",
         REPORTS(PRINT_NOTHING)},
        {"-m, --max-count NUM", "stop each file after NUM selected lines",
         CALLS(take_lines, chosen->max_count), .constant = true},
        {"-o, --only-matching", "only the matches, each on a line", FLAG(options->only_matching)},
        {"-n, --line-number", "start each line with its number", FLAG(options->line_numbers)},
        {"-b, --byte-offset", "start each line with its byte offset", FLAG(options->byte_offsets)},
        {"-H, --with-filename", "start each line with its file (the default for several)",
         SETS(options->names, NAMES_ALWAYS)},
        {"-h, --no-filename", "never start a line with its file",
         SETS(options->names, NAMES_NEVER)},
        {"--label NAME", "what to call stdin", TEXT(plan->stdin_name)},
        {"-T, --initial-tab", "line the text up with a tab", FLAG(options->initial_tab)},
        {"-Z, --null", "put a NUL after each file name", FLAG(options->nul_after_name)},
        {"-A, --after-context NUM", "also NUM lines after each selected one",
         CALLS(take_lines, chosen->after)},
        {"-B, --before-context NUM", "also NUM lines before each selected one",
         CALLS(take_lines, chosen->before)},
        {"-NUM, -C, --context NUM", "also NUM lines on both sides",
         CALLS(take_lines, chosen->context)},
        {"--group-separator SEP", "between groups of context (default --)",
         TEXT(options->group_separator)},
        {"--no-group-separator", "nothing between groups of context",
         TEXT(options->group_separator)},
        {"--line-buffered", "write results as they are found", FLAG(plan->line_buffered)},
        {"-s, --no-messages", "say nothing of files that cannot be read",
         FLAG(plan->hide_file_errors)},
        {"-u, --unix-byte-offsets", NULL, IGNORED});
    add_color_option(table, &chosen->color, "auto, always or never; GREP_COLORS sets the colours");
}

static void add_input_options(option_table *table, grep_options *options)
{
    walk_options *inputs = &options->plan.walk;
    ADD_OPTIONS(
        table, HEADING("Input"),
        {"-z, --null-data", "lines end in NUL", SETS(options->terminator, '\0')},
        {"--binary-files TYPE", "binary (default), text or without-match",
         CHOICE(options->binary, "binary", "text", "without-match")},
        {"-a, --text", "as --binary-files text", SETS(options->binary, BINARY_AS_TEXT)},
        {"-I", "as --binary-files without-match", SETS(options->binary, BINARY_WITHOUT_MATCH)},
        {"-U, --binary", "changes nothing on Linux", IGNORED},
        {"-D, --devices ACTION", "read or skip", CHOICE(inputs->devices, "read", "skip")},
        {"-d, --directories ACTION", "read, skip or recurse",
         CALLS(take_folder_action, inputs->folders), .choices = {"read", "skip", "recurse"}});
    add_walk_options(table, inputs);
    ADD_OPTIONS(table, {"--exclude-from FILE", "skip files named by any glob in FILE",
                        CALLS(take_exclude_from, inputs->file_filter)});
}

static void add_grep_options(option_table *table, grep_options *options, choices *chosen)
{
    add_matching_options(table, options);
    add_output_options(table, options, chosen);
    add_input_options(table, options);
    /* Those are GNU grep's. Ours go below, where they cannot spoil an abbreviation that it takes.
     */
    table->preferred = table->count;

    search_plan *plan = &options->plan;
    ADD_OPTIONS(table, HEADING("Beyond GNU grep"));
    add_list_options(table, &plan->patterns);
    add_normalize_option(table, &plan->patterns);
    add_index_option(table, &plan->patterns);
    ADD_OPTIONS(table, {"--decompress", "open packed files and archives, and obey a BOM",
                        FLAG(plan->input.unpacks)});
    add_field_option(table, &options->fields, "select records of JSON or a table by this field");
    add_text_options(table, plan);
    add_compute_options(table, &plan->compute);
}

static uint64_t context_length(long long own, long long both)
{
    return own >= 0 ? (uint64_t)own : both >= 0 ? (uint64_t)both : 0;
}

/* Each file then gets its own selected lines, whatever they hold. */
static bool settle_output_folder(grep_options *options)
{
    options->plan.input.unpacks = true;
    options->binary = BINARY_AS_TEXT;
    if (options->names == NAMES_IF_SEVERAL)
        options->names = NAMES_NEVER;
    if (options->report != PRINT_LINES)
        usage_error("--output-dir cannot go with -c, -l, -L or -q");
    return options->report == PRINT_LINES;
}

static bool settle_fields(const grep_options *options, const choices *chosen)
{
    if (chosen->before >= 0 || chosen->after >= 0 || chosen->context >= 0)
        usage_error("--field selects whole records, so it cannot go with -A, -B or -C");
    else if (options->only_matching)
        usage_error("--field cannot go with -o; gillnet scan --field prints each match");
    else if (!options->terminator)
        usage_error("--field cannot go with -z");
    else if (options->plan.output_folder &&
             (options->line_numbers || options->byte_offsets || options->names == NAMES_ALWAYS))
        usage_error("--field with --output-dir keeps each file's syntax, so it cannot go with -n, "
                    "-b or -H");
    else
        return true;
    return false;
}

static bool settle(grep_options *options, const choices *chosen)
{
    search_plan *plan = &options->plan;
    options->max_count = chosen->max_count < 0 ? UINT64_MAX : (uint64_t)chosen->max_count;
    options->before = context_length(chosen->before, chosen->context);
    options->after = context_length(chosen->after, chosen->context);
    if (chosen->before < 0 && chosen->after < 0 && chosen->context < 0)
        options->group_separator = NULL;
    if (chosen->color)
        options->palette = palette_from_environment();
    if (plan->walk.follow_links && plan->walk.devices == DEVICES_READ_IF_NAMED)
        plan->walk.devices = DEVICES_READ;
    if (options->fields.count && !settle_fields(options, chosen))
        return false;
    if (plan->output_folder && !settle_output_folder(options))
        return false;
    if (options->names == NAMES_IF_SEVERAL && plan->walk.operand_count > 1)
        options->names = NAMES_ALWAYS;
    plan->copies_input = options->report == PRINT_LINES && options->max_count > 1;
    return settle_text_options(plan, true);
}

bool parse_grep_options(int argc, char **argv, grep_options *options)
{
    search_plan *plan = &options->plan;
    options->is_utf8 = setlocale(LC_CTYPE, "") && strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
    options->group_separator = "--";
    options->terminator = '\n';
    plan->stdin_name = "(standard input)";
    plan->walk.devices = DEVICES_READ_IF_NAMED;
    plan->patterns.like_grep = true;
    plan->patterns.ascii_case = !options->is_utf8;

    choices chosen = {.max_count = -1, .before = -1, .after = -1, .context = -1};
    option_table table;
    options_start(&table, &help);
    add_grep_options(&table, options, &chosen);
    if (!options_parse(&table, argc, argv))
        return false;
    const bool first_is_pattern = !patterns_given(&plan->patterns);
    if (first_is_pattern && !table.operand_count) {
        usage_error("give a PATTERN, or use -e, -f or --index");
        return false;
    }
    plan->walk.operands = table.operands + first_is_pattern;
    plan->walk.operand_count = table.operand_count - first_is_pattern;
    return settle(options, &chosen) &&
           (!first_is_pattern || patterns_add(&plan->patterns, table.operands[0], false));
}
