/* Reads and compiles the lists, or opens the index. */
#include "app/messages.h"
#include "app/patterns/patterns.h"
#include "app/patterns/traits.h"
#include "io/feeds/loader.h"
#include "io/whole_file.h"
#include "lib/base/threads.h"

#include <gillnet/list.h>

#include <stdlib.h>

static bool succeeded(gillnet_status status, const gillnet_error *error)
{
    if (status != GILLNET_OK)
        complain("%s", error->message);
    return status == GILLNET_OK;
}

typedef struct list_reading {
    const pattern_options *options;
    list_loader loader;
    bool has_complained;
} list_reading;

static bool skip_bad_line(void *context, const char *message)
{
    list_reading *reading = context;
    reading->has_complained = !skips_unusable(reading->options, message);
    return !reading->has_complained;
}

/* It always goes on, so that one run names every such expression. */
static bool report_refusal(void *context, size_t id, size_t column, const char *reason)
{
    list_reading *reading = context;
    gillnet_error refusal;
    describe_refusal(&reading->loader.origins, id, column, reason, &refusal);
    reading->has_complained |= !skips_unusable(reading->options, refusal.message);
    return true;
}

static bool add_pattern(list_reading *reading, const char *text)
{
    const pattern_options *options = reading->options;
    if (!*text && !options->like_grep) {
        complain("a pattern given with -e is empty");
        return false;
    }
    for (const char *at = text;; at++) {
        const size_t length = options->like_grep ? strcspn(at, "\n") : strlen(at);
        gillnet_error error;
        if (load_entry(&reading->loader, TO_FIND, (gillnet_bytes){at, length}, (gillnet_bytes){0},
                       &error) != GILLNET_OK) {
            /* The message about a malformed indicator starts with the entry. */
            if (*error.message == '\'')
                complain("pattern %s", error.message);
            else
                complain("pattern '%.200s': %s", text, error.message);
            return false;
        }
        at += length;
        if (!*at)
            return true;
    }
}

static bool add_list(list_reading *reading, list_role role, const char *path)
{
    gillnet_error error;
    const gillnet_status status = load_list(&reading->loader, role, path, &error);
    return !reading->has_complained && succeeded(status, &error);
}

static void start_reading(list_reading *reading, const pattern_options *options,
                          gillnet_boundary boundary, uint64_t normalization)
{
    const bool has_indicators = boundary == GILLNET_BOUNDARY_INDICATOR;
    const bool is_greps = options->like_grep && !has_indicators;
    *reading = (list_reading){.options = options};
    reading->loader.options = (feed_options){
        .list = {.comment = options->comment,
                 .flags = options->list_flags | (is_greps ? GILLNET_LIST_EXACT : 0) |
                          (has_indicators ? GILLNET_LIST_INDICATORS : 0),
                 .on_bad_line = skip_bad_line,
                 .context = reading,
                 .normalization = normalization},
        .format = options->format,
        .has_expressions = options->syntax != SYNTAX_FIXED,
        .columns = {options->columns.items, options->columns.count},
        .label_columns = {options->label_columns.items, options->label_columns.count},
        .refuses_folders =
            is_greps && !options->columns.count && !options->format && !options->allowlists.count};
}

static bool read_lists(list_reading *reading)
{
    const pattern_options *options = reading->options;
    const size_t count = options->sources.count;
    const pattern_source *sources = options->sources.items;
    for (size_t i = 0; i < count; i++)
        if (!(sources[i].is_list ? add_list(reading, TO_FIND, sources[i].text)
                                 : add_pattern(reading, sources[i].text)))
            return false;
    for (size_t i = 0; i < options->allowlists.count; i++)
        if (!add_list(reading, TO_ALLOW, options->allowlists.items[i]))
            return false;
    gillnet_error error;
    if (!succeeded(finish_loading(&reading->loader, &error), &error))
        return false;
    const gillnet_list_contents *contents = reading->loader.contents;
    for (list_role role = 0; role < LIST_ROLES; role++)
        if (contents[role].warning)
            warn_user("%s", contents[role].warning);
    if (contents[TO_FIND].count || options->like_grep || !count)
        return true;
    complain("%s: the list has no entries%s", sources[0].text,
             count > 1 ? ", and neither have the others" : "");
    return false;
}

/* Each boundary as the user names it, and as it is compiled unless it is for grep's -w or -x. */
static const gillnet_boundary unicode_boundaries[] = {
    [GILLNET_BOUNDARY_NONE] = GILLNET_BOUNDARY_NONE,
    [GILLNET_BOUNDARY_WORD] = GILLNET_BOUNDARY_UNICODE_WORD,
    [GILLNET_BOUNDARY_TEXT] = GILLNET_BOUNDARY_UNICODE_TEXT,
    [GILLNET_BOUNDARY_LINE] = GILLNET_BOUNDARY_ANY_LINE,
    [GILLNET_BOUNDARY_INDICATOR] = GILLNET_BOUNDARY_INDICATOR};

static const gillnet_pattern_kind expression_kinds[] = {
    [SYNTAX_REGEX] = GILLNET_PATTERN_REGEX,
    [SYNTAX_GLOB] = GILLNET_PATTERN_GLOB,
    [SYNTAX_EXTENDED] = GILLNET_PATTERN_POSIX_EXTENDED,
    [SYNTAX_BASIC] = GILLNET_PATTERN_POSIX_BASIC};

static pattern_syntax syntax_of(const pattern_set *set)
{
    if (!set->info.has_expressions)
        return SYNTAX_FIXED;
    for (pattern_syntax syntax = SYNTAX_REGEX; syntax < SYNTAX_MIXED; syntax++) {
        size_t count = 0;
        for (size_t id = 0; id < set->info.pattern_count; id++)
            count += gillnet_dict_kind(set->dict, id) == expression_kinds[syntax];
        if (count == set->reported_count)
            return syntax;
    }
    return SYNTAX_MIXED;
}

static void describe(pattern_set *set)
{
    gillnet_dict_describe(set->dict, &set->info);
    set->reported_count = set->info.pattern_count - set->info.allow_count;
    set->syntax = syntax_of(set);
    set->boundary = set->info.boundary;
    for (gillnet_boundary named = 0; named <= GILLNET_BOUNDARY_INDICATOR; named++)
        if (unicode_boundaries[named] == set->info.boundary)
            set->boundary = named;
}

static gillnet_compile_options rules_for(const pattern_options *options)
{
    gillnet_compile_options rules = {.struct_size = sizeof rules,
                                     .boundary = options->boundary,
                                     .forms = options->forms,
                                     .normalization = with_implied_changes(options->normalization)};
    if (options->ignore_case)
        rules.letter_case = !options->like_grep   ? GILLNET_CASE_FOLD
                            : options->ascii_case ? GILLNET_CASE_IGNORE_ASCII
                                                  : GILLNET_CASE_IGNORE_UNICODE;
    if (!options->like_grep || options->boundary == GILLNET_BOUNDARY_TEXT)
        rules.boundary = unicode_boundaries[options->boundary];
    if (!options->like_grep && !(options->list_flags & (GILLNET_LIST_RAW | GILLNET_LIST_ESCAPES)))
        rules.kind = GILLNET_PATTERN_TEXT;
    if (options->syntax != SYNTAX_FIXED) {
        rules.kind = expression_kinds[options->syntax];
        rules.characters = options->reads_bytes || options->ascii_case ? GILLNET_CHARACTERS_BYTES
                           : options->like_grep ? GILLNET_CHARACTERS_STRICT_UTF8
                                                : GILLNET_CHARACTERS_UTF8;
        rules.on_refusal = report_refusal;
    }
    return rules;
}

static void free_loader(void *reading)
{
    list_loader_free(&((list_reading *)reading)->loader);
}

/* NULL, or an option that was given and is only for fixed strings. */
static const char *find_option_for_strings(const pattern_options *options)
{
    const list_format format = options->format;
    return options->normalization                            ? "--normalize"
           : options->forms                                  ? "--also"
           : options->boundary == GILLNET_BOUNDARY_INDICATOR ? "--boundary indicator"
           : options->list_flags & GILLNET_LIST_ESCAPES      ? "--escapes"
           : options->list_flags & GILLNET_LIST_REFANG       ? "--refang"
           : format > FORMAT_LIST && format != FORMAT_CSV    ? "this --list-format"
                                                             : NULL;
}

static bool compile_lists(const pattern_options *options, size_t threads, pattern_set *set)
{
    if (options->label_columns.count && !options->columns.count &&
        options->boundary != GILLNET_BOUNDARY_INDICATOR && options->format != FORMAT_ZEEK) {
        usage_error("--label-column needs --column");
        return false;
    }
    if (options->normalization &&
        (options->forms || options->boundary == GILLNET_BOUNDARY_INDICATOR)) {
        usage_error("--normalize cannot go with %s",
                    options->forms ? "--also" : "--boundary indicator");
        return false;
    }
    if (options->syntax != SYNTAX_FIXED && find_option_for_strings(options)) {
        usage_error("%s is for fixed strings, not expressions", find_option_for_strings(options));
        return false;
    }
    const double started = gn_seconds();
    list_reading reading;
    start_reading(&reading, options, options->boundary, options->normalization);
    bool done = read_lists(&reading);
    if (done) {
        set->traits = traits_of_list(&reading.loader.contents[TO_FIND], options->list_flags) |
                      traits_of_additions(&reading.loader.contents[TO_ALLOW], options->forms);
        set->read_seconds = gn_seconds() - started;
        char metadata[TRAITS_TEXT_SIZE];
        gillnet_error error;
        gillnet_compile_options rules = rules_for(options);
        rules.metadata = traits_to_metadata(set->traits, metadata);
        rules.threads = threads;
        rules.on_copied = free_loader;
        rules.context = &reading;
        done = succeeded(compile_loaded(&reading.loader, &rules, &set->dict, &error), &error) &&
               !reading.has_complained;
        set->compile_seconds = gn_seconds() - started - set->read_seconds;
    }
    list_loader_free(&reading.loader);
    if (done)
        describe(set);
    return done;
}

static bool allow_in_index(const pattern_options *options, size_t threads, pattern_set *set)
{
    /* Compiling again would lose what only a C program can set, or an old index's meaning. */
    if (!is_from_command(&set->info) || (set->boundary == GILLNET_BOUNDARY_INDICATOR &&
                                         !set->info.has_indicators && set->info.pattern_count)) {
        complain("%s: --allow needs an index that this release's gillnet compile has made; compile "
                 "it again",
                 options->index);
        return false;
    }
    const double started = gn_seconds();
    list_reading reading;
    start_reading(&reading, options, set->boundary, set->info.normalization);
    gillnet_dict *dict = NULL;
    bool done = read_lists(&reading);
    if (done) {
        char metadata[TRAITS_TEXT_SIZE];
        gillnet_error error;
        set->traits |= traits_of_additions(&reading.loader.contents[TO_ALLOW], 0);
        done = succeeded(recompile_allowing(&reading.loader, set->dict,
                                            traits_to_metadata(set->traits, metadata), threads,
                                            &dict, &error),
                         &error);
    }
    list_loader_free(&reading.loader);
    if (done) {
        gillnet_dict_free(set->dict);
        set->dict = dict;
        describe(set);
        set->compile_seconds = gn_seconds() - started;
    }
    return done;
}

static bool open_index(const pattern_options *options, pattern_set *set)
{
    const bool says_how_to_read =
        options->list_flags || options->comment || options->columns.count || options->format;
    if (options->sources.count || options->label_columns.count ||
        (says_how_to_read && !options->allowlists.count)) {
        usage_error("--index takes the place of -e, -f and the options for reading lists");
        return false;
    }
    const double started = gn_seconds();
    gillnet_error error;
    if (!succeeded(load_index_file(path_of(options->index), &set->dict, &error), &error))
        return false;
    describe(set);
    set->traits = traits_of_index(set->dict, &set->info);
    set->read_seconds = gn_seconds() - started;

    const bool ignores_case = set->info.letter_case != GILLNET_CASE_SENSITIVE;
    if (options->case_given && options->ignore_case != ignores_case) {
        complain("%s: this index was compiled %s -i; drop %s, or compile it again", options->index,
                 ignores_case ? "with" : "without", ignores_case ? "--no-ignore-case" : "-i");
        return false;
    }
    const bool has_other_forms = options->forms && options->forms != set->info.forms;
    if (has_other_forms ||
        (options->normalization && with_implied_changes(options->normalization) !=
                                       with_implied_changes(set->info.normalization))) {
        complain("%s: this index was not compiled with that %s; drop the option, or compile it "
                 "again",
                 options->index, has_other_forms ? "--also" : "--normalize");
        return false;
    }
    if (options->syntax_given && options->syntax != set->syntax) {
        complain("%s: this index has the syntax %s, not %s; drop the option, or compile it again",
                 options->index, syntax_name(set->syntax), syntax_name(options->syntax));
        return false;
    }
    if (options->reads_bytes && set->info.has_expressions &&
        set->info.characters != GILLNET_CHARACTERS_BYTES) {
        complain("%s: this index's expressions are for UTF-8; compile it with --encoding bytes",
                 options->index);
        return false;
    }
    if (options->boundary_given && options->boundary != set->boundary) {
        complain("%s: this index was compiled with --boundary %s, not %s; drop the option, or "
                 "compile it again",
                 options->index, boundary_name(set->boundary), boundary_name(options->boundary));
        return false;
    }
    return true;
}

bool patterns_load(const pattern_options *options, size_t threads, pattern_set *set)
{
    *set = (pattern_set){.info.struct_size = sizeof set->info};
    if (!options->index)
        return compile_lists(options, threads, set);
    return open_index(options, set) &&
           (!options->allowlists.count || allow_in_index(options, threads, set));
}
