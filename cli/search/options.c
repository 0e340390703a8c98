#include "cli/search/options.h"

#include "app/messages.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

/* The row's constant says whether the glob includes. */
static bool take_file_glob(const option_use *use)
{
    return filter_add(use->place, use->row->constant, use->value, strlen(use->value));
}

static bool take_folder_glob(const option_use *use)
{
    size_t length = strlen(use->value);
    while (length > 1 && use->value[length - 1] == '/')
        length--;
    return filter_add(use->place, false, use->value, length);
}

bool take_exclude_from(const option_use *use)
{
    return filter_exclude_from(use->place, use->value);
}

void add_walk_options(option_table *table, walk_options *options)
{
    ADD_OPTIONS(
        table, {"-r, --recursive", "search folders", SETS(options->folders, FOLDERS_RECURSE)},
        {"-R, --dereference-recursive", "search folders, and follow the links in them",
         SETS(options->folders, FOLDERS_RECURSE), .given = &options->follow_links},
        {"--include GLOB", "search only files so named",
         CALLS(take_file_glob, options->file_filter), .constant = true},
        {"--exclude GLOB", "skip files so named", CALLS(take_file_glob, options->file_filter)},
        {"--exclude-dir GLOB", "skip folders so named",
         CALLS(take_folder_glob, options->folder_filter)});
}

static bool take_encoding(const option_use *use)
{
    *(const char **)use->place = use->value;
    if (strcmp(use->value, "bytes") == 0 || is_known_encoding(use->value))
        return true;
    usage_error("--encoding %s is not one that iconv knows; `iconv -l` lists them", use->value);
    return false;
}

void add_text_options(option_table *table, search_plan *plan)
{
    ADD_OPTIONS(
        table,
        {"--encoding NAME", "of text without a BOM, as iconv names it; bytes decodes nothing",
         CALLS(take_encoding, plan->input.encoding)},
        {"--output-dir DIR", "write a file there for each input, with its name and compression",
         TEXT_ONCE(plan->output_folder)});
}

bool settle_text_options(search_plan *plan, bool is_text)
{
    input_options *how = &plan->input;
    const bool is_bytes = how->encoding && strcmp(how->encoding, "bytes") == 0;
    plan->patterns.reads_bytes = is_bytes;
    how->encoding = is_bytes ? NULL : how->encoding;
    how->obeys_bom = is_text && !is_bytes && (how->unpacks || how->encoding);
    how->has_no_lines = !is_text;
    how->advice = "; --encoding names another, or bytes";
    plan->walk.opens_archives = how->unpacks && !plan->rewrites && !plan->output_folder;
    if (how->encoding && !is_text)
        usage_error("--record-size leaves input as it is, so it cannot go with --encoding");
    else if (plan->output_folder && !*plan->output_folder)
        usage_error("--output-dir is empty");
    else
        return true;
    return false;
}

bool stdout_shows_color(void)
{
    const char *terminal = getenv("TERM");
    return terminal && strcmp(terminal, "dumb") != 0 && isatty(STDOUT_FILENO);
}

static bool take_color(const option_use *use)
{
    enum { NEVER, ALWAYS, AUTO, CHOICES };
    /* GNU grep has three spellings of each, in either case. */
    static const char *const names[] = {"never", "always", "auto",  "no",    "yes",
                                        "tty",   "none",   "force", "if-tty"};
    option_use plain = *use;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strcasecmp(use->value ? use->value : "auto", names[i]) == 0)
            plain.value = names[i % CHOICES];
    int when = NEVER;
    if (!option_choice(&plain, &when))
        return false;
    *(bool *)use->place = when == ALWAYS || (when == AUTO && stdout_shows_color());
    return true;
}

void add_color_option(option_table *table, bool *color, const char *help)
{
    ADD_OPTIONS(table, {"--color, --colour[=WHEN]", help, CALLS(take_color, *color),
                        .choices = {"never", "always", "auto"}});
}
