/* gillnet grep: GNU grep's output and status. */
#include "cli/grep/grep.h"

#include "app/messages.h"
#include "cli/grep/records.h"
#include "cli/grep/select.h"
#include "cli/search/diagnose.h"

#include <stdlib.h>

typedef struct grep_worker {
    line_matcher matcher;
    field_worker fields;
} grep_worker;

typedef struct grep_command {
    grep_options options;
    pattern_set patterns;
    grep_worker *workers; /* one for each thread */
} grep_command;

static bool grep_input(void *context, search_job *job)
{
    const grep_command *command = context;
    const grep_options *options = &command->options;
    grep_worker *worker = &command->workers[job->worker];
    line_matcher *matcher = &worker->matcher;
    if (!matcher->patterns)
        matcher_start(matcher, options, &command->patterns);
    /* Whoever passes -a, -I or -z knows what the files hold. */
    if (!options->plan.hide_file_errors && options->report != PRINT_NOTHING &&
        options->binary == BINARY_WITHHELD && options->terminator)
        warn_of_hidden_text(job, &command->patterns,
                            options->fields.count                 ? LINES_ARE_JSON
                            : matcher->flags & GILLNET_CR_IS_TEXT ? LINES_END_IN_LF
                                                                  : LINES_MAY_END_IN_CRLF);

    line_printer printer = printer_for(options, matcher, job);
    const uint64_t selected = options->fields.count ? select_records(job, &worker->fields, &printer)
                                                    : select_lines(job, &printer);
    if (!worker->fields.outcome.has_no_fields)
        print_file_summary(&printer, selected);
    job->out->marks.ends_run = selected && options->report == PRINT_NOTHING;
    return selected != 0;
}

/* GNU grep then opens no file, and prints no count. */
static bool can_select_nothing(const grep_command *command)
{
    const grep_options *options = &command->options;
    if (options->report == PRINT_FILES_WITHOUT_MATCH)
        return false;
    if (!options->max_count || command->patterns.reported_count)
        return !options->max_count;
    if (command->patterns.traits & PATTERNS_HAVE_EMPTY)
        return options->invert && command->patterns.boundary == GILLNET_BOUNDARY_NONE;
    return !options->invert;
}

/* To GNU grep, -v with an empty list is a plain search for the empty pattern. */
static void restate_empty_list(grep_command *command)
{
    pattern_set *patterns = &command->patterns;
    if (!command->options.invert || patterns->reported_count ||
        patterns->traits & PATTERNS_HAVE_EMPTY)
        return;
    command->options.invert = false;
    patterns->traits |= PATTERNS_HAVE_EMPTY;
    patterns->boundary = GILLNET_BOUNDARY_NONE;
}

static int run_grep(grep_command *command)
{
    const grep_options *options = &command->options;
    search_plan *plan = &command->options.plan;
    if (!search_prepare(plan, &command->patterns))
        return EXIT_TROUBLE;
    if (can_select_nothing(command) && !plan->output_folder)
        return EXIT_NO_MATCH;
    if (options->fields.count && command->patterns.traits & PATTERNS_HAVE_EMPTY)
        return usage_error("--field cannot go with an empty pattern");
    if (!options->terminator && command->patterns.info.forms & GILLNET_FORM_UTF16)
        return usage_error(
            "-z ends lines at the NULs of UTF-16, so it cannot go with --also utf16");
    if (!options->fields.count)
        restate_empty_list(command);

    const size_t workers = search_worker_limit(plan);
    command->workers = calloc(workers, sizeof *command->workers);
    char *separator = options->group_separator ? format_group_separator(options) : NULL;
    search_outcome outcome = {.trouble = true};
    if (command->workers && (separator || !options->group_separator)) {
        plan->group_separator = (gillnet_bytes){separator, separator ? strlen(separator) : 0};
        plan->scans_in_place = !(command->patterns.traits & PATTERNS_HAVE_LF_OR_NUL);
        plan->search = grep_input;
        plan->context = command;
        outcome = search_all(plan, &command->patterns);
    } else {
        out_of_memory();
    }
    field_worker fields = {0};
    for (size_t i = 0; command->workers && i < workers; i++) {
        gillnet_scanner_free(command->workers[i].matcher.scanner);
        finish_field_worker(&command->workers[i].fields, &fields);
    }
    free(command->workers);
    free(separator);
    if (!fields_were_found(&options->fields, &fields))
        return EXIT_TROUBLE;
    if (outcome.trouble && !(outcome.matched && options->report == PRINT_NOTHING))
        return EXIT_TROUBLE;
    return outcome.matched ? EXIT_MATCH : EXIT_NO_MATCH;
}

int command_grep(int argc, char **argv)
{
    grep_command command = {0};
    const int status =
        parse_grep_options(argc, argv, &command.options) ? run_grep(&command) : EXIT_TROUBLE;
    gillnet_dict_free(command.patterns.dict);
    search_plan_free(&command.options.plan);
    return status;
}
