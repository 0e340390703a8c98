/* Reads and compiles the lists, or opens the index. */
#include "common/messages.h"
#include "common/progress.h"
#include "patterns/feed.h"
#include "patterns/sources.h"
#include "patterns/traits.h"

#include <gillnet/list.h>

#include <stdlib.h>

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
