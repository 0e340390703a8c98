/* gillnet ids: inspects packets with rules or lists. */
#include "alerts/summary.h"
#include "base/encodings.h"
#include "capture/mapped.h"
#include "common/messages.h"
#include "options.h"

#include <time.h>

static void warn_of_skip(const char *file, uint32_t line, const char *reason)
{
    warn_user("%s:%u: rule skipped: %s", file, line, reason);
}

static void list_skip(const char *file, uint32_t line, const char *reason)
{
    buffer raw = {0};
    buffer harmless = {0};
    append_format(&raw, "%s:%u: %s", file, line, reason);
    append_harmless(&harmless, buffer_span(&raw));
    printf("%.*s\n", (int)harmless.size, harmless.bytes);
    buffer_free(&raw);
    buffer_free(&harmless);
}

static void define_variable(ruleset *set, const char *setting)
{
    span value = span_of(setting);
    span name = span_trim(span_split(&value, '='));
    name = span_after(name, span_starts(name, "$"));
    catalog_define(&set->catalog, name, span_trim(value), FROM_COMMAND_LINE);
}

/* A mistyped variable would otherwise only skip, one by one, the rules that use it. */
static bool check_variable(ruleset *set, const char *setting)
{
    span value = span_of(setting);
    span_split(&value, '=');
    char reasons[2][REASON_SIZE];
    if (catalog_parse(&set->catalog, value, ADDRESSES, reasons[ADDRESSES]) ||
        catalog_parse(&set->catalog, value, PORTS, reasons[PORTS]))
        return true;
    complain("--var %s: %s", setting, reasons[strstr(setting, "PORT") ? PORTS : ADDRESSES]);
    return false;
}

static bool load_rules(const ids_options *options, ruleset *set)
{
    const text_list *variables = &options->variables;
    for (size_t i = 0; i < variables->count; i++)
        define_variable(set, variables->items[i]);
    for (size_t i = 0; i < variables->count; i++) {
        if (!check_variable(set, variables->items[i]))
            return false;
    }
    for (size_t i = 0; i < options->rule_files.count; i++) {
        if (!ruleset_add_file(set, options->rule_files.items[i]))
            return false;
    }
    ruleset_finish(set);
    return true;
}

static bool read_traffic(const ids_options *options, pipeline *destination, counters *counts)
{
    capture source = {destination, options->filter, counts,
                      .has_workers = options->pipeline.compute.threads > 1};
    progress_start(&source.meter, "inspected", 0);
    bool ok = !options->interface || capture_interface(&source, options->interface);
    for (size_t i = 0; i < options->captures.count && !source.is_refused; i++)
        ok &= capture_file(&source, options->captures.items[i]);
    progress_clear(&source.meter);
    return ok;
}

static bool inspect(const ids_options *options, const ruleset *set, double started)
{
    const size_t threads = options->pipeline.compute.threads;
    counters counts = {
        .of = {[COUNT_RULES] = set->rules.count, [COUNT_SKIPPED_RULES] = set->skipped}};
    pattern_set words = {0};
    literal_index index = {0};
    pipeline *running = NULL;
    if ((!patterns_given(&options->lists) || patterns_load(&options->lists, threads, &words)) &&
        literal_index_build(&index, set, threads))
        running = pipeline_start(&options->pipeline, &index, words.dict, &counts);
    bool ok = running;
    if (running) {
        const double loaded = seconds_now();
        counts.of[COUNT_WORDS] = words.info.pattern_count;
        ok = read_traffic(options, running, &counts);
        ok &= pipeline_finish(running);
        ok &= check_mapped_frames();
        const double seconds = seconds_now() - loaded;
        if (options->pipeline.compute.stats)
            complain("loaded in %.3f s; inspected in %.3f s, at %.2f Gbit/s", loaded - started,
                     seconds, 8e-9 * (double)counts.of[COUNT_BYTES] / seconds);
        print_summary(&counts);
    }
    literal_index_free(&index);
    gillnet_dict_free(words.dict);
    return ok;
}

static bool run(const ids_options *options)
{
    const double started = seconds_now();
    ruleset set;
    ruleset_init(&set, options->task == TASK_CHECK ? list_skip : warn_of_skip);
    bool ok = load_rules(options, &set);
    if (ok && options->task == TASK_CHECK) {
        printf("%zu loaded, %zu skipped\n", set.rules.count, set.skipped);
    } else if (ok) {
        if (set.rules.count == 0 && options->rule_files.count)
            warn_user("%s: no rule was loaded", options->rule_files.items[0]);
        ok = inspect(options, &set, started);
    }
    ruleset_free(&set);
    return ok;
}

int main(int argc, char **argv)
{
    set_command_name("ids");
    tzset();
    ids_options options;
    bool ok = ids_options_parse(&options, argc, argv);
    if (ok && options.task == TASK_HELP)
        fputs(ids_help, stdout);
    else if (ok && options.task == TASK_KEYWORDS)
        print_keywords(stdout);
    else if (ok)
        ok = run(&options);
    ids_options_free(&options);
    return finish_stdout(ok ? 0 : EXIT_TROUBLE);
}
