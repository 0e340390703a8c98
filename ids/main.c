/* gillnet ids: inspects packets with rules or lists. */
#include "app/messages.h"
#include "app/patterns/census.h"
#include "ids/alerts/alerts.h"
#include "ids/capture/capture.h"
#include "ids/control.h"

#include <time.h>

static bool read_traffic(controller *control)
{
    const ids_options *options = control->options;
    capture source = {control->running, options->filter,
                      &control->counts, .threads = options->pipeline.compute.threads,
                      control_attend,   control};
    progress_start(&source.meter, "inspected", 0);
    bool ok = !options->interface || capture_interface(&source, options->interface);
    for (size_t i = 0; i < options->captures.count && !source.is_refused; i++)
        ok &= capture_file(&source, options->captures.items[i]);
    progress_clear(&source.meter);
    control_finish(control);
    return ok;
}

static bool inspect(controller *control, double started)
{
    const ids_options *options = control->options;
    const signatures *first = control->current;
    widen_limits(control->options, first);
    const pipeline_settings settings = settings_with(options, first);
    count_signatures(first, &control->counts);
    name_memory_use("this traffic (a lower --max-memory, or fewer --threads, would take less)");
    control->stats_logged_at = gn_seconds();
    control->running =
        pipeline_start(&settings, &first->index, first->words.dict, &control->counts);
    if (!control->running)
        return false;
    const double loaded = gn_seconds();
    bool ok = read_traffic(control);
    ok &= pipeline_finish(control->running);
    const double seconds = gn_seconds() - loaded;
    const signatures *last = control->current;
    ok &= save_datasets(&last->rules.datasets);
    if (settings.compute.stats)
        complain("loaded in %.3f s; inspected in %.3f s, at %.2f Gbit/s", loaded - started, seconds,
                 8e-9 * (double)control->counts.of[COUNT_BYTES] / seconds);
    if (settings.compute.stats && last->words.dict)
        ok &= print_stats_census(&last->words);
    print_summary(&control->counts);
    /* A sensor must outlast a flood, and its status says only whether it stopped cleanly. */
    return (options->interface || check_limits(&control->counts)) && ok;
}

static bool run(ids_options *options)
{
    const double started = gn_seconds();
    controller control = {options, .current = signatures_create(options, true)};
    const ruleset *set = &control.current->rules;
    const bool is_loaded = control_start(options) && load_rules(options, control.current);
    bool ok = is_loaded;
    if (ok && options->only_checks)
        printf("%zu loaded, %zu skipped\n", set->rules.count, set->skipped);
    else if (ok)
        ok = compile_signatures(options, control.current) && inspect(&control, started);
    if (options->only_checks) /* before the complaint about it */
        fflush(stdout);
    ok &= is_loaded && check_skipped_rules(options, control.current);
    signatures_free(control.current);
    return ok;
}

int main(int argc, char **argv)
{
    reserve_standard_descriptors();
    set_command_name("ids");
    tzset();
    static char buffered[256 * 1024]; /* the pipeline flushes it whenever the input pauses */
    setvbuf(stdout, buffered, _IOFBF, sizeof buffered);
    ids_options options;
    bool ok = ids_options_parse(&options, argc, argv);
    if (ok && options.lists_keywords)
        print_keywords(stdout);
    else if (ok)
        ok = run(&options);
    ids_options_free(&options);
    return finish_stdout(ok ? 0 : EXIT_TROUBLE);
}
