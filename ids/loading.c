#include "ids/loading.h"

#include "app/messages.h"
#include "app/writer.h"

static void warn_of_skip(const char *file, uint32_t line, const char *reason, bool is_harmless)
{
    (void)is_harmless;
    warn_user("%s:%u: rule skipped: %s", file, line, reason);
}

static void complain_of_skip(const char *file, uint32_t line, const char *reason, bool is_harmless)
{
    (is_harmless ? warn_user : complain)("%s:%u: rule skipped: %s", file, line, reason);
}

static void list_skip(const char *file, uint32_t line, const char *reason, bool is_harmless)
{
    (void)is_harmless;
    print_as_text(stdout, file, strlen(file), KEEP_BACKSLASHES);
    printf(":%u: ", line);
    print_as_text(stdout, reason, strlen(reason), KEEP_BACKSLASHES);
    putchar('\n');
}

/* Leaves the value of NAME=VALUE in *value. */
static span split_setting(const char *setting, span *value)
{
    *value = span_of(setting);
    const span name = span_trim(span_split(value, '='));
    *value = span_trim(*value);
    return span_after(name, span_starts(name, "$"));
}

/* A mistyped value would otherwise only skip, one by one, the rules that use it. */
static bool check_value(range_catalog *catalog, const char *setting)
{
    span value;
    const span name = split_setting(setting, &value);
    const range_kind likely =
        span_find(name, span_of("PORT"), false) != NOT_FOUND ? PORTS : ADDRESSES;
    char reason[REASON_SIZE], other_reason[REASON_SIZE];
    if (catalog_parse(catalog, value, likely, reason) ||
        (!catalog_find(catalog, name).is_stock &&
         catalog_parse(catalog, value, !likely, other_reason)))
        return true;
    complain("--var %s: %s", setting, reason);
    return false;
}

/* A mistyped name would leave the variable that was meant at its stock value. */
static bool check_name(const range_catalog *catalog, const char *setting)
{
    span value;
    const span name = split_setting(setting, &value);
    const range_variable known = catalog_find(catalog, name);
    if (known.is_stock || known.is_named)
        return true;
    complain("--var %s: no rule uses $%.*s, and it is not a stock variable such as HOME_NET",
             setting, (int)name.size, name.bytes);
    return false;
}

signatures *signatures_create(const ids_options *options, bool is_first)
{
    signatures *self = allocate_zeroed(sizeof *self);
    self->is_first = is_first;
    ruleset_init(&self->rules, options->only_checks              ? list_skip
                               : options->lists.skip_unsupported ? warn_of_skip
                                                                 : complain_of_skip);
    return self;
}

bool load_rules(const ids_options *options, signatures *self)
{
    ruleset *set = &self->rules;
    const text_list *variables = &options->variables;
    for (size_t i = 0; i < variables->count; i++) {
        span value;
        const span name = split_setting(variables->items[i], &value);
        catalog_define(&set->catalog, name, value, FROM_COMMAND_LINE);
    }
    bool ok = true;
    for (size_t i = 0; ok && i < variables->count; i++)
        ok = check_value(&set->catalog, variables->items[i]);
    for (size_t i = 0; ok && i < options->disable_files.count; i++)
        ok = ruleset_add_disable_file(set, options->disable_files.items[i]);
    for (size_t i = 0; ok && i < options->reputation_files.count; i++)
        ok = ruleset_add_reputation_file(set, options->reputation_files.items[i]);
    for (size_t i = 0; ok && i < options->rule_files.count; i++) {
        if (self->is_first)
            name_memory_use("the rules in %s", options->rule_files.items[i]);
        ok = ruleset_add_file(set, options->rule_files.items[i]);
    }
    for (size_t i = 0; ok && i < options->threshold_files.count; i++)
        ok = ruleset_add_threshold_file(set, options->threshold_files.items[i]);
    for (size_t i = 0; ok && i < variables->count; i++)
        ok = check_name(&set->catalog, variables->items[i]);
    if (self->is_first)
        name_memory_use("%zu rules", set->rules.count);
    if (ok)
        ruleset_finish(set);
    return ok;
}

/* An empty file, as a failed download leaves, would otherwise look like traffic without alerts. */
static bool check_for_rules(const ids_options *options, const ruleset *set)
{
    const text_list *files = &options->rule_files;
    if (set->rules.count || set->skipped || files->count == 0)
        return true;
    complain("there is no rule%s in %s%s", set->disabled_count ? " that is not disabled" : "",
             files->items[0], files->count > 1 ? ", or in the files after it" : "");
    return false;
}

static bool load_words(const pattern_options *lists, size_t threads, pattern_set *words)
{
    if (!patterns_load(lists, threads, words))
        return false;
    if (words->info.normalization)
        complain("%s: this index was compiled with --normalize, which ids does not have",
                 lists->index);
    return !words->info.normalization;
}

static void want_fields(const ids_options *options, signatures *self)
{
    bool *wanted = self->rules.wanted;
    if (self->words.info.has_indicators)
        want_indicator_fields(self->words.dict, wanted);
    for (field_id id = FIELD_FILE_MD5; id <= FIELD_FILE_SIZE; id++)
        wanted[FIELD_FILE_DATA] |= wanted[id];
    want_logged_fields(options->pipeline.flows.events, wanted);
}

bool compile_signatures(const ids_options *options, signatures *self)
{
    const size_t threads = options->pipeline.compute.threads;
    if (!check_for_rules(options, &self->rules) ||
        (patterns_given(&options->lists) && !load_words(&options->lists, threads, &self->words)))
        return false;
    want_fields(options, self);
    return literal_index_build(&self->index, &self->rules, threads);
}

void widen_limits(ids_options *options, const signatures *self)
{
    bool digests[FIELD_COUNT] = {false};
    if (self->words.info.has_indicators)
        want_indicator_fields(self->words.dict, digests);
    if (!digests[FIELD_FILE_MD5] && !digests[FIELD_FILE_SHA1] && !digests[FIELD_FILE_SHA256])
        return;
    if (!options->has_body_limit)
        options->pipeline.flows.body_limit = HASHED_BODY_LIMIT;
    if (!options->has_stream_depth)
        options->pipeline.flows.stream_depth = HASHED_STREAM_DEPTH;
}

bool check_skipped_rules(const ids_options *options, const signatures *self)
{
    const size_t count = self->rules.skipped - self->rules.harmless;
    if (count == 0 || options->lists.skip_unsupported)
        return true;
    complain("%zu %s cannot run; --skip-unsupported makes that only a warning", count,
             count == 1 ? "rule" : "rules");
    return false;
}

pipeline_settings settings_with(const ids_options *options, const signatures *self)
{
    pipeline_settings settings = options->pipeline;
    settings.flows.words_lack_lf_and_nul = !(self->words.traits & PATTERNS_HAVE_LF_OR_NUL);
    settings.interface = options->interface;
    settings.flows.indicators = self->words.info.has_indicators ? self->words.dict : NULL;
    if (events_need_parsers(settings.flows.events) || settings.flows.indicators)
        settings.flows.wanted = self->rules.wanted;
    settings.thresholds = self->rules.thresholds.count ? &self->rules.thresholds : NULL;
    return settings;
}

void count_signatures(const signatures *self, counters *counts)
{
    counts->of[COUNT_RULES] = self->rules.rules.count;
    counts->of[COUNT_SKIPPED_RULES] = self->rules.skipped;
    counts->of[COUNT_DISABLED_RULES] = self->rules.disabled_count;
    counts->of[COUNT_WORDS] = self->words.reported_count;
}

void signatures_free(signatures *self)
{
    if (!self)
        return;
    literal_index_free(&self->index);
    gillnet_dict_free(self->words.dict);
    ruleset_free(&self->rules);
    free(self);
}
