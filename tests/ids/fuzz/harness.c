#include "harness.h"

static void ignore_skip(const char *file, uint32_t line, const char *reason, bool is_harmless)
{
    (void)file, (void)line, (void)reason, (void)is_harmless;
}

void harness_load(harness *self, span rules)
{
    *self = (harness){0};
    ruleset_init(&self->rules, ignore_skip);
    ruleset_add_text(&self->rules, "rules", rules);
    ruleset_finish(&self->rules);
    if (!literal_index_build(&self->index, &self->rules, 1))
        abort();
}

void harness_inspect(harness *self, int link_type, span frames, const gillnet_dict *words)
{
    const bool is_fast = frames.size % 3 == 0;
    const event_settings events = {is_fast ? 0 : (1 << EVENT_KIND_COUNT) - 1, !is_fast};
    gillnet_dict_info info = {.struct_size = sizeof info};
    if (words)
        gillnet_dict_describe(words, &info);
    const pipeline_settings settings = {.flows = {frames.size % 2, .stream_depth = 2000, 300,
                                                  .indicators = info.has_indicators ? words : NULL,
                                                  .events = events},
                                        .limit = {.flows = 3, .memory = 20000},
                                        .compute = {GILLNET_ENGINE_CPU, .threads = 1},
                                        .verify_checksums = frames.size % 7 == 0,
                                        .format = is_fast,
                                        .output = allocated(fopen("/dev/null", "w"))};
    pipeline *running = allocated(pipeline_start(&settings, &self->index, words, &self->counts));
    microseconds now = 0;
    for (cursor in = {.rest = frames}; in.rest.size;) {
        const size_t size = take_number(&in, 2);
        const uint32_t pause = take_number(&in, 1);
        const span bytes = take_bytes(&in, MIN(size, in.rest.size));
        now += SECONDS(pause);
        pipeline_add(running, &(frame){link_type, now, bytes, (uint32_t)size});
        if (pause % 2)
            pipeline_flush(running, true);
    }
    pipeline_finish(running);
    fclose(settings.output);
}

void harness_free(harness *self)
{
    literal_index_free(&self->index);
    ruleset_free(&self->rules);
}
