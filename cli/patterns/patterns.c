#include "patterns/patterns.h"

#include "common/messages.h"
#include "common/progress.h"
#include "patterns/feed.h"
#include "patterns/traits.h"

#include <gillnet/list.h>

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct source {
    const char *text; /* a pattern, or a list's path */
    bool is_list;
} source;

static const source *sources_of(const pattern_options *options, size_t *count)
{
    *count = options->sources.size / sizeof(source);
    return (const source *)options->sources.bytes;
}

static bool set_once(const char *name, const char **setting, const char *value)
{
    if (*setting && strcmp(*setting, value) != 0) {
        usage_error("%s can be given only once", name);
        return false;
    }
    *setting = value;
    return true;
}

bool parse_search_option(pattern_options *patterns, compute_options *compute, int option,
                         const char *value)
{
    switch (option) {
    case 'e':
    case 'f':
        return buffer_append(&patterns->sources, &(source){value, option == 'f'}, sizeof(source)) ||
               out_of_memory();
    case 'i':
    case OPTION_NO_IGNORE_CASE:
        patterns->case_given = true;
        patterns->ignore_case = option == 'i';
        return true;
    case 'w':
    case 'x':
        /* As in grep, -x wins over -w in either order. */
        patterns->boundary_given = true;
        if (patterns->boundary != GILLNET_BOUNDARY_LINE)
            patterns->boundary = option == 'w' ? GILLNET_BOUNDARY_WORD : GILLNET_BOUNDARY_LINE;
        return true;
    case OPTION_BOUNDARY:
        patterns->boundary_given = true;
        return parse_boundary(value, &patterns->boundary);
    case OPTION_RAW_PATTERNS:
        patterns->list_flags |= GILLNET_LIST_RAW;
        return true;
    case OPTION_ESCAPES:
        patterns->list_flags |= GILLNET_LIST_ESCAPES;
        return true;
    case OPTION_REFANG:
        patterns->list_flags |= GILLNET_LIST_REFANG;
        return true;
    case OPTION_COMMENT:
        return set_once("--comment", &patterns->comment, value);
    case OPTION_COLUMN:
        return set_once("--column", &patterns->column, value);
    case OPTION_LABEL_COLUMN:
        return set_once("--label-column", &patterns->label_column, value);
    case OPTION_INDEX:
        return set_once("--index", &patterns->index, value);
    case OPTION_ENGINE:
    case OPTION_THREADS:
    case OPTION_STATS:
        return parse_compute_option(compute, option, value);
    default:
        return false;
    }
}

bool patterns_given(const pattern_options *options)
{
    return options->sources.size || options->index;
}

bool patterns_come_from_stdin(const pattern_options *options)
{
    size_t count = 0;
    const source *sources = sources_of(options, &count);
    for (size_t i = 0; i < count; i++)
        if (sources[i].is_list && strcmp(sources[i].text, "-") == 0)
            return true;
    return options->index && strcmp(options->index, "-") == 0;
}

/* For calls that only take a path. */
static const char *path_of(const char *name)
{
    return strcmp(name, "-") == 0 ? "/dev/stdin" : name;
}

bool patterns_come_from_file(const pattern_options *options, const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return false;
    size_t count = 0;
    const source *sources = sources_of(options, &count);
    for (size_t i = 0; i < count; i++) {
        struct stat list;
        if (sources[i].is_list && stat(path_of(sources[i].text), &list) == 0 &&
            list.st_dev == file.st_dev && list.st_ino == file.st_ino)
            return true;
    }
    return false;
}

uint64_t patterns_file_size(const pattern_options *options)
{
    struct stat info;
    uint64_t size = options->index && stat(options->index, &info) == 0 ? (uint64_t)info.st_size : 0;
    size_t count = 0;
    const source *sources = sources_of(options, &count);
    for (size_t i = 0; i < count; i++)
        if (sources[i].is_list && stat(sources[i].text, &info) == 0)
            size += (uint64_t)info.st_size;
    return size;
}

void pattern_options_free(pattern_options *options)
{
    free(options->sources.bytes);
}

static bool succeeded(gillnet_status status, const gillnet_error *error)
{
    if (status != GILLNET_OK)
        complain("%s", error->message);
    return status == GILLNET_OK;
}

static bool add_pattern(const pattern_options *options, gillnet_list *list, const char *text)
{
    if (!*text && !options->like_grep) {
        complain("a pattern given with -e is empty");
        return false;
    }
    for (const char *at = text;; at++) {
        const size_t length = options->like_grep ? strcspn(at, "\n") : strlen(at);
        gillnet_error error;
        if (gillnet_list_add(list, (gillnet_bytes){at, length}, (gillnet_bytes){0}, &error) !=
            GILLNET_OK) {
            complain("pattern '%.200s': %s", text, error.message);
            return false;
        }
        at += length;
        if (!*at)
            return true;
    }
}

static bool add_list(const pattern_options *options, gillnet_list *list, const char *path)
{
    gillnet_error error;
    const bool is_stdin = strcmp(path, "-") == 0;
    if (!is_stdin && !options->column)
        return succeeded(gillnet_list_add_file(list, path, &error), &error);

    const char *name = is_stdin ? "(standard input)" : path;
    byte_buffer text = {0};
    bool added = buffer_read_file(&text, path);
    if (added && options->column)
        added = add_feed(list, name, &text, options);
    else if (added)
        added = succeeded(
            gillnet_list_add_text(list, name, (gillnet_bytes){text.bytes, text.size}, &error),
            &error);
    free(text.bytes);
    return added;
}

static bool read_lists(const pattern_options *options, gillnet_list *list,
                       gillnet_list_contents *contents)
{
    size_t count = 0;
    const source *sources = sources_of(options, &count);
    for (size_t i = 0; i < count; i++)
        if (!(sources[i].is_list ? add_list : add_pattern)(options, list, sources[i].text))
            return false;
    gillnet_error error;
    if (!succeeded(gillnet_list_view(list, contents, &error), &error))
        return false;
    if (contents->warning)
        warn_user("%s", contents->warning);
    if (contents->count || options->like_grep)
        return true;
    complain("%s: the list has no entries%s", sources[0].text,
             count > 1 ? ", and neither have the others" : "");
    return false;
}

static bool compile_lists(const pattern_options *options, size_t threads, pattern_set *set)
{
    if (options->label_column && !options->column) {
        usage_error("--label-column needs --column");
        return false;
    }
    const double started = seconds_now();
    const gillnet_list_options reading = {sizeof reading, options->comment, options->list_flags};
    gillnet_list_contents contents = {.struct_size = sizeof contents};
    gillnet_list *list = NULL;
    gillnet_error error;
    bool done = succeeded(gillnet_list_create(&reading, &list, &error), &error) &&
                read_lists(options, list, &contents);
    if (done) {
        set->traits = traits_of_list(&contents, options->list_flags);
        set->read_seconds = seconds_now() - started;
        char metadata[TRAITS_TEXT_SIZE];
        gillnet_compile_options compiling = {.struct_size = sizeof compiling,
                                             .boundary = options->boundary,
                                             .labels = contents.labels,
                                             .metadata = traits_to_metadata(set->traits, metadata),
                                             .threads = threads};
        if (options->ignore_case)
            compiling.letter_case =
                options->ascii_case ? GILLNET_CASE_IGNORE_ASCII : GILLNET_CASE_IGNORE_UNICODE;
        done = succeeded(
            gillnet_dict_compile(contents.patterns, contents.count, &compiling, &set->dict, &error),
            &error);
        set->compile_seconds = seconds_now() - started - set->read_seconds;
    }
    gillnet_list_free(list);
    if (done)
        gillnet_dict_describe(set->dict, &set->info);
    return done;
}

static bool open_index(const pattern_options *options, pattern_set *set)
{
    if (options->sources.size || options->list_flags || options->comment || options->column ||
        options->label_column) {
        usage_error("--index takes the place of -e, -f and the options for reading lists");
        return false;
    }
    const double started = seconds_now();
    gillnet_error error;
    if (!succeeded(gillnet_dict_load(path_of(options->index), &set->dict, &error), &error))
        return false;
    gillnet_dict_describe(set->dict, &set->info);
    set->traits = traits_of_index(set->dict, &set->info);
    set->read_seconds = seconds_now() - started;

    const bool ignores_case = set->info.letter_case != GILLNET_CASE_SENSITIVE;
    if (options->case_given && options->ignore_case != ignores_case) {
        complain("%s: this index was compiled %s -i; drop %s, or compile it again", options->index,
                 ignores_case ? "with" : "without", ignores_case ? "--no-ignore-case" : "-i");
        return false;
    }
    if (options->boundary_given && options->boundary != set->info.boundary) {
        complain("%s: this index was compiled with --boundary %s, not %s; drop the option, or "
                 "compile it again",
                 options->index, boundary_name(set->info.boundary),
                 boundary_name(options->boundary));
        return false;
    }
    return true;
}

bool patterns_load(const pattern_options *options, size_t threads, pattern_set *set)
{
    *set = (pattern_set){.info.struct_size = sizeof set->info};
    return options->index ? open_index(options, set) : compile_lists(options, threads, set);
}
