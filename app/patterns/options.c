/* Collects the options that say what to look for. */
#include "app/messages.h"
#include "app/patterns/patterns.h"
#include "io/feeds/folder.h"

#include <gillnet/list.h>

#include <sys/stat.h>

#define BOUNDARY_NAMES "none", "word", "text", "line", "indicator"

const char *boundary_name(gillnet_boundary boundary)
{
    static const char *const names[] = {BOUNDARY_NAMES};
    return names[boundary];
}

#define SYNTAX_NAMES "fixed", "regex", "glob"

const char *syntax_name(pattern_syntax syntax)
{
    static const char *const names[] = {SYNTAX_NAMES, "posix-extended", "posix-basic", "mixed"};
    return names[syntax];
}

bool patterns_add(pattern_options *options, const char *text, bool is_list)
{
    return gn_vector_push(&options->sources, (pattern_source){text, is_list}) || out_of_memory();
}

/* The row's constant says whether it is a list. */
static bool take_source(const option_use *use)
{
    return patterns_add(use->place, use->value, use->row->constant);
}

void add_pattern_options(option_table *table, pattern_options *options)
{
    ADD_OPTIONS(table, {"-e, --regexp PATTERN", "a pattern to find", CALLS(take_source, *options)},
                {"-f, --file LIST", "a list, or a folder of them; -e and -f may repeat",
                 CALLS(take_source, *options), .constant = true});
}

/* The row's constant is the boundary. As in grep, -x wins over -w in either order. */
static bool take_words_or_lines(const option_use *use)
{
    pattern_options *options = use->place;
    if (options->boundary == GILLNET_BOUNDARY_INDICATOR) {
        usage_error("%s would undo --boundary indicator, and make networks and feeds plain strings",
                    use->name);
        return false;
    }
    options->whole_words |= use->row->constant == GILLNET_BOUNDARY_WORD;
    if (options->boundary != GILLNET_BOUNDARY_LINE)
        options->boundary = (gillnet_boundary)use->row->constant;
    return true;
}

void add_case_and_word_options(option_table *table, pattern_options *options)
{
    ADD_OPTIONS(table,
                {"-i, --ignore-case", "match upper and lower case alike",
                 FLAG(options->ignore_case), .given = &options->case_given},
                {"--no-ignore-case", "undo -i", SETS(options->ignore_case, false),
                 .given = &options->case_given},
                {"-w, --word-regexp", "whole words only", CALLS(take_words_or_lines, *options),
                 .constant = GILLNET_BOUNDARY_WORD, .given = &options->boundary_given},
                {"-x, --line-regexp", "whole lines only", CALLS(take_words_or_lines, *options),
                 .constant = GILLNET_BOUNDARY_LINE, .given = &options->boundary_given});
}

static bool take_another(const option_use *use)
{
    return gn_vector_push((option_values *)use->place, use->value) || out_of_memory();
}

/* Sets a bit for each name in a value such as "a,b". False if one is not among `names`. */
static bool take_names(const option_use *use, const char *const *names)
{
    for (const char *at = use->value;; at++) {
        const size_t length = strcspn(at, ",");
        size_t bit = 0;
        while (names[bit] && (strlen(names[bit]) != length || strncmp(at, names[bit], length) != 0))
            bit++;
        if (!names[bit])
            return false;
        *(uint64_t *)use->place |= UINT64_C(1) << bit;
        at += length;
        if (!*at)
            return true;
    }
}

static bool take_forms(const option_use *use)
{
    static const char *const names[] = {"utf16", "base64", NULL};
    if (take_names(use, names))
        return true;
    usage_error("%s takes utf16, base64 or utf16,base64, not '%s'", use->name, use->value);
    return false;
}

const char *const normalization_names[] = {"space", "punctuation", "accents", "compatibility",
                                           NULL};

static bool take_changes(const option_use *use)
{
    if (take_names(use, normalization_names))
        return true;
    usage_error("%s takes any of space,punctuation,accents,compatibility, not '%s'", use->name,
                use->value);
    return false;
}

void add_syntax_option(option_table *table, pattern_options *options)
{
    ADD_OPTIONS(table, {"--syntax KIND", "the patterns are fixed (default), regex or glob",
                        CHOICE(options->syntax, SYNTAX_NAMES), .given = &options->syntax_given});
}

static bool take_bytes(const option_use *use)
{
    int only_choice = 0;
    return *(bool *)use->place = option_choice(use, &only_choice);
}

void add_bytes_option(option_table *table, pattern_options *options)
{
    ADD_OPTIONS(table, {"--encoding NAME", "only bytes: to an expression, each byte is a character",
                        CALLS(take_bytes, options->reads_bytes), .choices = {"bytes"}});
}

void add_normalize_option(option_table *table, pattern_options *options)
{
    ADD_OPTIONS(table, {"--normalize CHANGES", "any of space,punctuation,accents,compatibility",
                        CALLS(take_changes, options->normalization)});
}

void add_list_options(option_table *table, pattern_options *options)
{
    ADD_OPTIONS(
        table,
        {"--boundary KIND", "none, word, text, line or indicator",
         CHOICE(options->boundary, BOUNDARY_NAMES), .given = &options->boundary_given},
        {"--raw-patterns", "a list's lines are exact bytes, ended by LF",
         SETS_BITS(options->list_flags, GILLNET_LIST_RAW)},
        {"--comment TEXT", "drop a list's lines that start with TEXT", TEXT_ONCE(options->comment)},
        {"--escapes", "read \\xNN, \\n, \\r, \\t and \\\\ in patterns",
         SETS_BITS(options->list_flags, GILLNET_LIST_ESCAPES)},
        {"--column NAME", "a table's column of entries; may repeat",
         CALLS(take_another, options->columns)},
        {"--label-column NAME", "a table's column of labels; may repeat",
         CALLS(take_another, options->label_columns)},
        {"--list-format FORMAT", "list, hosts, adblock, csv, zeek, misp or stix",
         CHOICE(options->format, LIST_FORMAT_NAMES)},
        {"--allow LIST", "drop the hits that this list covers; may repeat",
         CALLS(take_another, options->allowlists)},
        {"--also FORMS", "find patterns as utf16, in base64, or utf16,base64",
         CALLS(take_forms, options->forms)},
        {"--refang", "turn evil[.]com and hxxp:// back",
         SETS_BITS(options->list_flags, GILLNET_LIST_REFANG)},
        {"--skip-unsupported", "only warn of an entry or rule that cannot be used",
         FLAG(options->skip_unsupported)});
}

void add_index_option(option_table *table, pattern_options *options)
{
    ADD_OPTIONS(
        table, {"--index FILE", "a saved index, in place of -e and -f", TEXT_ONCE(options->index)});
}

bool skips_unusable(const pattern_options *options, const char *message)
{
    if (options->skip_unsupported)
        warn_user("%s; it is skipped", message);
    else
        complain("%s (--skip-unsupported leaves it out)", message);
    return options->skip_unsupported;
}

bool patterns_given(const pattern_options *options)
{
    return options->sources.count || options->index;
}

bool patterns_come_from_stdin(const pattern_options *options)
{
    const pattern_source *sources = options->sources.items;
    for (size_t i = 0; i < options->sources.count; i++)
        if (sources[i].is_list && strcmp(sources[i].text, "-") == 0)
            return true;
    for (size_t i = 0; i < options->allowlists.count; i++)
        if (strcmp(options->allowlists.items[i], "-") == 0)
            return true;
    return options->index && strcmp(options->index, "-") == 0;
}

/* A list that cannot be read is reported when it is loaded. */
static void visit_all_lists(const pattern_options *options, list_visitor *visit, void *context)
{
    for (size_t i = 0; i < options->sources.count; i++)
        if (options->sources.items[i].is_list)
            visit_lists(options->sources.items[i].text, visit, context, NULL);
    for (size_t i = 0; i < options->allowlists.count; i++)
        visit_lists(options->allowlists.items[i], visit, context, NULL);
}

typedef struct sought_file {
    struct stat info;
    bool is_found;
} sought_file;

static gillnet_status compare_file(void *context, const char *path, gillnet_error *error)
{
    (void)error;
    sought_file *sought = context;
    struct stat list;
    sought->is_found |= stat(path_of(path), &list) == 0 && list.st_dev == sought->info.st_dev &&
                        list.st_ino == sought->info.st_ino;
    return GILLNET_OK;
}

bool patterns_come_from_file(const pattern_options *options, const char *path)
{
    sought_file sought = {0};
    if (stat(path, &sought.info) == 0 && S_ISREG(sought.info.st_mode))
        visit_all_lists(options, compare_file, &sought);
    return sought.is_found;
}

static gillnet_status add_size(void *size, const char *path, gillnet_error *error)
{
    (void)error;
    struct stat info;
    *(uint64_t *)size += stat(path, &info) == 0 ? (uint64_t)info.st_size : 0;
    return GILLNET_OK;
}

uint64_t patterns_file_size(const pattern_options *options)
{
    uint64_t size = 0;
    if (options->index)
        add_size(&size, options->index, NULL);
    visit_all_lists(options, add_size, &size);
    return size;
}

void pattern_options_free(pattern_options *options)
{
    gn_vector_free(&options->sources);
    gn_vector_free(&options->allowlists);
    gn_vector_free(&options->columns);
    gn_vector_free(&options->label_columns);
}
