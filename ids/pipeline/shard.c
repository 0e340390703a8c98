#include "ids/pipeline/shard.h"

#include "lib/base/threads.h"

/* Bytes of rows to search at once. Each search must repay loading a buffer group's tables into the
 * cache, or a GPU launch. On one core, 256 KiB to 16 MiB were within noise of each other. */
enum { BACKLOG = 4 * 1024 * 1024 };

/* How many packets ahead to prefetch, and how much of each. Both are guesses. */
enum { LOOKAHEAD = 4, PREFETCHED_BYTES = 512 };

/* Then frees what only the inspections pointed to. */
static void detect(shard *self)
{
    gillnet_error error;
    if (detector_run(&self->detector, &self->current->found.findings, &error) != GILLNET_OK &&
        !*self->error.message)
        self->error = error;
    while (self->detector.charges.count) {
        const memory_charge next = self->detector.charges.items[--self->detector.charges.count];
        tracker_charge(&self->tracker, next.vars, next.size);
    }
    tracker_collect(&self->tracker);
}

/* A few compressed bytes can become large fields, so those count too. */
static void inspect(void *context, const inspection *subject)
{
    shard *self = context;
    detector_queue(&self->detector, subject);
    if (detector_backlog(&self->detector) >= BACKLOG || self->tracker.retired_memory >= BACKLOG)
        detect(self);
}

void shard_init(shard *self, const tracker_settings *settings, const literal_index *index)
{
    *self = (shard){0};
    tracker_init(&self->tracker, settings, &self->counts, inspect, self);
    detector_init(&self->detector, index, settings, &self->counts);
}

/* The bytes were last read long ago, and often by another core. These are always inlined, because
 * GCC drops a call to a function that only prefetches. */
static inline __attribute__((always_inline)) void prefetch_packet(const packet *later)
{
    for (size_t at = 0; at < sizeof *later; at += CACHE_LINE)
        __builtin_prefetch((const char *)later + at, 1);
    __builtin_prefetch((const char *)(later + 1) - 1, 1);
}

static inline __attribute__((always_inline)) void prefetch_bytes(const packet *later)
{
    const span payload = later->payload;
    __builtin_prefetch(later->transport_header.bytes);
    if (later->has_no_word) { /* only its ends are read */
        __builtin_prefetch(payload.bytes + MIN(payload.size - 1, CACHE_LINE / 2));
        __builtin_prefetch(payload.bytes + payload.size - MIN(payload.size, CACHE_LINE));
        __builtin_prefetch(payload.bytes + payload.size - 1);
        return;
    }
    for (size_t i = 0; i < MIN(payload.size, PREFETCHED_BYTES); i += CACHE_LINE)
        __builtin_prefetch(payload.bytes + i);
}

static void add_packets(shard *self, const block_slice *slice, size_t number)
{
    const dealt_list *list = &slice->source->dealt[number];
    const dealt_packet *dealt = list->items;
    packet *packets = slice->source->packets.items;
    const size_t first = first_dealt_from(list, slice->first);
    const size_t end = first_dealt_from(list, slice->end);
    for (size_t i = first; i < MIN(first + 2 * (size_t)LOOKAHEAD, end); i++)
        prefetch_packet(&packets[dealt[i].packet]);
    for (size_t i = first; i < MIN(first + LOOKAHEAD, end); i++)
        prefetch_bytes(&packets[dealt[i].packet]);
    for (size_t i = first; i < end; i++) {
        if (i + 2 * (size_t)LOOKAHEAD < end)
            prefetch_packet(&packets[dealt[i + 2 * (size_t)LOOKAHEAD].packet]);
        if (i + LOOKAHEAD < end)
            prefetch_bytes(&packets[dealt[i + LOOKAHEAD].packet]);
        packet *next = &packets[dealt[i].packet];
        next->frame_number = slice->source->frames_before + dealt[i].frame + 1;
        tracker_add(&self->tracker, next);
        if (self->tracker.retired_memory >= BACKLOG) /* without an inspection */
            detect(self);
    }
}

void shard_run(shard *self, scanner_set *scanners, batch *work, size_t number)
{
    const double started = gn_seconds();
    const flow_action *after = &work->after;
    self->current = &work->results[number];
    self->detector.selector.scanners = scanners;
    for (size_t i = 0; i < work->slices.count; i++)
        add_packets(self, &work->slices.items[i], number);
    if (after->action == THEN_EXPIRE)
        tracker_expire(&self->tracker, after->frame_number, after->earliest, after->latest);
    else if (after->action == THEN_FLUSH)
        tracker_flush(&self->tracker, after->frame_number);
    else if (after->action == THEN_EVICT)
        tracker_evict(&self->tracker, after->frame_number, after->cutoff);
    detect(self);
    take_events(&self->current->found.findings, &self->tracker.events);
    self->current->held = tracker_usage(&self->tracker);
    self->current->failure = *self->error.message ? self->error.message : NULL;
    self->seconds += gn_seconds() - started;
}

void shard_reload(shard *self, const tracker_settings *settings, const literal_index *index,
                  const uint32_t *numbers)
{
    tracker_reconfigure(&self->tracker, settings, renumber_rules, numbers);
    detector_free(&self->detector);
    detector_init(&self->detector, index, settings, &self->counts);
}

void shard_free(shard *self)
{
    tracker_free(&self->tracker);
    detector_free(&self->detector);
}
