#include "ids/pipeline/shard.h"

/* How many packets ahead to prefetch, and how much of each. Both are guesses. */
enum { LOOKAHEAD = 2, PREFETCHED_BYTES = 512 };

static void detect(shard *self)
{
    gillnet_error error;
    if (detector_run(&self->detector, &self->current->findings, &error) != GILLNET_OK &&
        !*self->error.message)
        self->error = error;
}

static void inspect(void *context, const inspection *subject)
{
    shard *self = context;
    detector_queue(&self->detector, subject);
    if (detector_backlog(&self->detector) >= self->backlog_limit)
        detect(self);
}

void shard_init(shard *self, const tracker_settings *settings, const literal_index *index,
                scanner_set *scanners, size_t backlog_limit)
{
    *self = (shard){.backlog_limit = backlog_limit};
    tracker_init(&self->tracker, settings, &self->counts, inspect, self);
    detector_init(&self->detector, index, scanners, settings, &self->counts);
}

/* The bytes were written long ago, and often by another core. */
static void prefetch_packet(const packet *later)
{
    __builtin_prefetch(later->transport_header.bytes);
    for (size_t i = 0; i < MIN(later->payload.size, PREFETCHED_BYTES); i += CACHE_LINE)
        __builtin_prefetch(later->payload.bytes + i);
}

void shard_run(shard *self, shard_batch *work, const flow_action *after)
{
    self->current = work;
    for (size_t i = 0; i < work->packets.count; i++) {
        if (i + LOOKAHEAD < work->packets.count)
            prefetch_packet(&work->packets.items[i + LOOKAHEAD]);
        tracker_add(&self->tracker, &work->packets.items[i]);
        /* A few compressed bytes can become large fields, so free those without waiting for the
         * batch's end. */
        if (self->tracker.retired_memory >= self->backlog_limit) {
            detect(self);
            tracker_collect(&self->tracker);
        }
    }
    if (after->action == THEN_EXPIRE)
        tracker_expire(&self->tracker, after->frame_number, after->earliest, after->latest);
    else if (after->action == THEN_FLUSH)
        tracker_flush(&self->tracker, after->frame_number);
    else if (after->action == THEN_EVICT)
        tracker_evict(&self->tracker, after->frame_number, after->cutoff);
    detect(self);
    tracker_collect(&self->tracker);
    take_events(&work->findings, &self->tracker.events);
    work->held = tracker_usage(&self->tracker);
    work->failure = *self->error.message ? self->error.message : NULL;
}

void shard_reload(shard *self, const tracker_settings *settings, const literal_index *index,
                  scanner_set *scanners, const uint32_t *numbers)
{
    tracker_reconfigure(&self->tracker, settings, renumber_rules, numbers);
    detector_free(&self->detector);
    detector_init(&self->detector, index, scanners, settings, &self->counts);
}

void shard_free(shard *self)
{
    tracker_free(&self->tracker);
    detector_free(&self->detector);
}
