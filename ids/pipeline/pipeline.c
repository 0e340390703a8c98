#include "ids/pipeline/pipeline.h"

#include "app/messages.h"
#include "ids/flows/words.h"
#include "ids/pipeline/budget.h"
#include "ids/pipeline/intake.h"
#include "ids/pipeline/merger.h"

/* These sizes are guesses unless a measurement is given. */
enum {
    /* A thread that is held up by a busy pair of hosts can leave its other shards to the rest. */
    SHARDS_FOR_EACH_THREAD = 2,
    BATCH_FOR_EACH_THREAD = 2 * 1024 * 1024,
    LARGEST_BATCH = 32 * 1024 * 1024,
    /* Busy pairs of hosts load the shards unevenly, so one may run this far ahead of another. */
    MOST_BYTES_IN_FLIGHT = 192 * 1024 * 1024,
    /* Waking the workers takes longer than inspecting this much. */
    SMALL_BATCH = 64 * 1024,
    /* Time-outs are checked at fixed frame numbers, so that they do not depend on the threads. */
    EXPIRY_FRAMES = 4096,
    EXPIRY_SECONDS = 30
};

struct pipeline {
    pipeline_settings settings;
    const literal_index *index;
    counters *counts;
    double started;
    scheduler threads;
    const tracker **trackers; /* of its shards */
    intake intake;
    merger merger;
    decoder with_fragments;
    stage_times times;
    size_t wordless_bytes;
    uint64_t frames_copied; /* and not yet counted */
    bool has_lost_pages;

    microseconds earliest, latest, expired_at;
    budget budget;
    memory_ceiling ceiling;
    size_t counted_at; /* the last checkpoint has its count once this many batches are merged */

    block_slice slice; /* the frames of the current block that are in no batch yet */
    batch batches[MOST_BATCHES];
    batch *ring[MOST_BATCHES]; /* by number, from `merged` to the open one */
    batch *idle[MOST_BATCHES];
    size_t batch_count, idle_count, batch_size;
    size_t submitted, merged;
};

static void add_counts(counters *sum, const counters *more)
{
    for (counter k = 0; k < COUNTER_COUNT; k++)
        sum->of[k] += more->of[k];
}

/* ---- Batches ---- */

static batch *batch_at(const pipeline *self, size_t number)
{
    return self->ring[number % MOST_BATCHES];
}

static void merge(pipeline *self, batch *done)
{
    usage held = {0};
    for (size_t i = 0; i < self->threads.shard_count; i++) {
        shard_result *each = &done->results[i];
        if (each->failure)
            merger_fail(&self->merger, each->failure);
        merger_take(&self->merger, &each->found);
        held = usage_sum(held, each->held);
    }
    if (done->is_checkpoint)
        self->budget.counted = held;
    done->is_checkpoint = false;
    merger_write(&self->merger);
    for (size_t i = 0; i < self->threads.shard_count; i++)
        finding_lines_clear(&done->results[i].found);
    for (size_t i = 0; i < done->ended_blocks.count; i++)
        intake_recycle(&self->intake, done->ended_blocks.items[i]);
    for (size_t i = 0; i < done->ended_files.count; i++) {
        intake_forget(&self->intake, done->ended_files.items[i]);
        self->has_lost_pages |= !unmap_file(done->ended_files.items[i]);
    }
    done->slices.count = done->ended_blocks.count = done->ended_files.count = done->size = 0;
    self->idle[self->idle_count++] = done;
}

/* Waits for the first `count` batches, and also merges any others that are ready. */
static void merge_up_to(pipeline *self, size_t count)
{
    while (
        self->merged < self->submitted &&
        scheduler_has_inspected(&self->threads, batch_at(self, self->merged), self->merged < count))
        merge(self, batch_at(self, self->merged++));
}

/* Reuses the batch that was merged last. The others are never touched unless the workers fall
 * behind. */
static void open_batch(pipeline *self)
{
    self->ring[self->submitted % MOST_BATCHES] = self->idle[--self->idle_count];
}

static void close_slice(pipeline *self)
{
    block_slice *slice = &self->slice;
    if (slice->first == slice->end)
        return;
    batch *open = batch_at(self, self->submitted);
    PUSH(open->slices, *slice);
    open->size += slice->source->size * (slice->end - slice->first) / slice->source->notes.count;
    slice->first = slice->end;
}

static void submit(pipeline *self, int action)
{
    close_slice(self);
    batch *full = batch_at(self, self->submitted);
    full->after = (flow_action){action, self->counts->of[COUNT_PACKETS], self->earliest,
                                self->latest, full->after.cutoff};
    const bool is_little_work =
        full->size < SMALL_BATCH && (action == THEN_NOTHING || action == THEN_EVICT);
    if (self->threads.worker_count == 0 || (is_little_work && self->merged == self->submitted)) {
        scheduler_inspect_here(&self->threads, full);
        merge(self, full);
    } else {
        full->style = self->merger.printer;
        scheduler_inspect(&self->threads, full);
        self->submitted++;
        merge_up_to(self, self->merged + (self->idle_count == 0));
    }
    open_batch(self);
}

/* ---- What depends on the order of frames: limits and time-outs ---- */

/* `memory` is what those flows hold. It tells submit() whether to wake the workers. */
static void evict(pipeline *self, uint64_t cutoff, size_t memory)
{
    batch *open = batch_at(self, self->submitted);
    open->after.cutoff = cutoff;
    open->size += memory;
    submit(self, THEN_EVICT);
}

/* No shard may be running. */
static void enforce_limits(pipeline *self, microseconds now)
{
    usage *held = &self->budget.counted;
    const uint64_t before = held->memory;
    const uint64_t cutoff = choose_evictions(self->trackers, self->threads.shard_count,
                                             self->budget.limit, now, held, self->counts);
    if (cutoff)
        evict(self, cutoff, before - held->memory);
}

static void pass_checkpoint(pipeline *self, microseconds now)
{
    merge_up_to(self, self->counted_at);
    const bool is_tight = budget_is_tight(&self->budget);
    const usage estimate = budget_estimate(&self->budget);
    batch_at(self, self->submitted)->is_checkpoint = true;
    submit(self, THEN_NOTHING);
    self->counted_at = self->submitted;
    if (is_tight) {
        merge_up_to(self, self->counted_at);
        enforce_limits(self, now);
    }
    budget_restart(&self->budget, is_tight ? self->budget.counted : estimate);
}

static void keep_time(pipeline *self, microseconds now)
{
    const uint64_t place = self->counts->of[COUNT_PACKETS] % EXPIRY_FRAMES;
    self->earliest = place == 1 ? now : MIN(self->earliest, now);
    self->latest = place == 1 ? now : MAX(self->latest, now);
    if (place == 0 && llabs(self->earliest - self->expired_at) >= SECONDS(EXPIRY_SECONDS)) {
        self->expired_at = self->earliest;
        submit(self, THEN_EXPIRE);
    }
}

static void add_block(pipeline *self, frame_block *next, size_t remaining)
{
    uint64_t *counts = self->counts->of;
    if (!engines_learn(self->threads.engines, next, remaining))
        merger_fail(&self->merger, next->error.message);
    block_add_fragments(next, &self->with_fragments);
    add_counts(self->counts, &next->counts);
    self->times.mapping += next->times.mapping;
    self->times.decoding += next->times.decoding;
    self->times.searching += next->times.searching;
    self->wordless_bytes += next->wordless_bytes;
    next->frames_before = counts[COUNT_PACKETS];
    self->slice = (block_slice){next, 0, 0};
    while (self->slice.end < next->notes.count) {
        const frame_note note = next->notes.items[self->slice.end++];
        counts[COUNT_PACKETS]++;
        counts[COUNT_BYTES] += note.size;
        budget_add(&self->budget, note.packets, note.memory);
        keep_time(self, note.time);
        if (budget_is_due(&self->budget))
            pass_checkpoint(self, note.time);
    }
    close_slice(self);
    batch *open = batch_at(self, self->submitted);
    PUSH(open->ended_blocks, next);
    open->size += next->notes.count ? 0 : self->intake.block_size; /* it holds pages even so */
    if (open->size >= self->batch_size)
        submit(self, THEN_NOTHING);
}

/* ---- Taking frames ---- */

static void add_copied_blocks(pipeline *self, bool waits)
{
    for (frame_block *next; (next = intake_next(&self->intake, waits));) {
        self->frames_copied -= next->notes.count;
        add_block(self, next, 0);
    }
}

static void add_all_copies(pipeline *self)
{
    intake_close_block(&self->intake);
    add_copied_blocks(self, true);
}

bool pipeline_add(pipeline *self, const frame *captured)
{
    self->frames_copied++;
    if (intake_copy(&self->intake, captured))
        add_copied_blocks(self, false);
    return !self->merger.failed;
}

uint64_t pipeline_frame_count(const pipeline *self)
{
    return self->counts->of[COUNT_PACKETS] + self->frames_copied;
}

void pipeline_name_capture(pipeline *self, const char *name)
{
    printer *style = &self->merger.printer;
    if (style->captures.count ==
        style->captures.capacity) /* they will move, and workers read them */
        merge_up_to(self, self->submitted);
    printer_add_capture(style, name, pipeline_frame_count(self));
}

bool pipeline_add_records(pipeline *self, const record_file *file, size_t *offset, progress *meter)
{
    add_all_copies(self);
    intake_start_records(&self->intake, file, *offset);
    for (frame_block *next; (next = intake_next_records(&self->intake, self->merger.failed));) {
        add_block(self, next, file->size - next->owned.end);
        progress_update(meter, self->counts->of[COUNT_BYTES]);
    }
    *offset = self->intake.next_record;
    return !self->merger.failed;
}

void pipeline_unmap_later(pipeline *self, mapped_file *file)
{
    PUSH(batch_at(self, self->submitted)->ended_files, file);
}

static bool drain(pipeline *self)
{
    merge_up_to(self, self->submitted);
    merger_flush(&self->merger);
    return !self->merger.failed;
}

bool pipeline_flush(pipeline *self, bool include_waiting)
{
    add_all_copies(self);
    submit(self, include_waiting ? THEN_FLUSH : THEN_NOTHING);
    return drain(self);
}

bool pipeline_log_stats(pipeline *self)
{
    if (!pipeline_flush(self, false))
        return false;
    counters sum = *self->counts;
    usage held = {0};
    for (size_t i = 0; i < self->threads.shard_count; i++) { /* the flush has left them idle */
        add_counts(&sum, &self->threads.shards[i].counts);
        held = usage_sum(held, tracker_usage(self->trackers[i]));
    }
    merger_write_stats(&self->merger, &sum, held, gn_seconds() - self->started);
    return drain(self);
}

/* ---- Starting, reloading and finishing ---- */

/* At a GPU's rate, the calling thread is busy enough to need a core. Of 16 threads, 15 workers were
 * 3 to 15% faster than 16. Where that starts to pay is a guess. */
static size_t worker_count_for(const pipeline_settings *settings)
{
    enum { MANY_THREADS = 12 };
    const size_t threads = settings->compute.threads;
    const bool spares_core =
        settings->compute.engine == GILLNET_ENGINE_GPU && threads >= MANY_THREADS;
    return threads == 1 ? 0 : threads - spares_core;
}

/* Fills in what follows from the rules and lists. Complains and returns NULL on failure. */
static engines *prepare_search(const pipeline_settings *settings, const literal_index *index,
                               const gillnet_dict *words, tracker_settings *each)
{
    *each = settings->flows;
    if (index->rule_count)
        each->wanted = index->wanted;
    each->rule_lookback = index->lookback;
    if (words)
        describe_words(words, each);
    return engines_open(&settings->compute, worker_count_for(settings) + 1, index, words,
                        each->tail_size);
}

/* For each old rule, the number of the new one with its gid and sid, or NO_RULE. */
static uint32_t *match_rules(const literal_index *old, const literal_index *index)
{
    table places = {0};
    for (uint32_t i = 0; i < index->rule_count; i++) {
        const uint64_t identity = rule_identity(index->rules[i].gid, index->rules[i].sid);
        *(uint32_t *)table_get(&places, KEY_OF(identity), sizeof i) = i;
    }
    uint32_t *numbers = allocate_zeroed((old->rule_count + 1) * sizeof *numbers);
    for (size_t i = 0; i < old->rule_count; i++) {
        const uint64_t identity = rule_identity(old->rules[i].gid, old->rules[i].sid);
        const uint32_t *place = table_find(&places, KEY_OF(identity));
        numbers[i] = place && index->rules[*place].type == ON_TRANSACTION ? *place : NO_RULE;
    }
    table_free(&places);
    return numbers;
}

bool pipeline_reload(pipeline *self, const pipeline_settings *settings, const literal_index *index,
                     const gillnet_dict *words)
{
    tracker_settings each;
    engines *opened =
        pipeline_flush(self, false) ? prepare_search(settings, index, words, &each) : NULL;
    if (!opened)
        return false;
    each.ceiling = &self->ceiling;
    uint32_t *numbers = match_rules(self->index, index);
    self->index = index;
    merger_reload(&self->merger, settings->thresholds, words);
    for (size_t i = 0; i < self->threads.shard_count; i++) /* the flush has left them idle */
        shard_reload(&self->threads.shards[i], &each, index, numbers);
    engines_free(self->threads.engines);
    self->threads.engines = opened;
    free(numbers);
    return true;
}

static void pipeline_free(pipeline *self)
{
    scheduler *threads = &self->threads;
    scheduler_stop(threads);
    for (shard *each = threads->shards; each < threads->shards + threads->shard_count; each++) {
        add_counts(self->counts, &each->counts);
        shard_free(each);
    }
    for (batch *each = self->batches; each < self->batches + self->batch_count; each++) {
        for (size_t i = 0; i < threads->shard_count; i++)
            finding_lines_free(&each->results[i].found);
        free(each->results);
        free(each->slices.items);
        free(each->ended_blocks.items);
        free(each->ended_files.items);
    }
    engines_free(threads->engines);
    intake_free(&self->intake);
    merger_free(&self->merger);
    decoder_free(&self->with_fragments);
    free(threads->shards);
    free(self->trackers);
    free(self);
}

static void report_stages(const pipeline *self)
{
    stage_times sum = self->times;
    for (size_t i = 0; i < self->threads.shard_count; i++)
        sum.inspecting += self->threads.shards[i].seconds;
    complain("seconds on all threads: mapping %.3f, decoding %.3f, searching blocks %.3f, "
             "inspecting %.3f",
             sum.mapping, sum.decoding, sum.searching, sum.inspecting);
    complain("blocks decoded twice: %zu; bytes of payload cleared in place: %zu",
             self->intake.wrong_guesses, self->wordless_bytes);
}

bool pipeline_finish(pipeline *self)
{
    add_all_copies(self);
    evict(self, EVERYTHING, SMALL_BATCH);
    const bool logs_stats = is_logged(self->settings.flows.events, EVENT_STATS);
    const bool ok = (logs_stats ? pipeline_log_stats(self) : drain(self)) && !self->has_lost_pages;
    engines_report(self->threads.engines);
    if (self->settings.compute.stats)
        report_stages(self);
    if (self->has_lost_pages)
        complain("a capture was truncated, or became unreadable, while it was being inspected");
    pipeline_free(self);
    return ok;
}

static void create_shards(pipeline *self, const tracker_settings *each, size_t count)
{
    shard *shards = self->threads.shards = allocate_zeroed(count * sizeof *shards);
    self->threads.shard_count = count;
    self->trackers = allocate_zeroed(count * sizeof *self->trackers);
    for (size_t i = 0; i < count; i++) {
        shard_init(&shards[i], each, self->index);
        self->trackers[i] = &shards[i].tracker;
    }
}

static void create_batches(pipeline *self, size_t threads)
{
    self->batch_size = MIN(threads * BATCH_FOR_EACH_THREAD, LARGEST_BATCH);
    self->batch_count =
        threads == 1 ? 1 : MIN(MOST_BATCHES, MOST_BYTES_IN_FLIGHT / self->batch_size);
    for (batch *each = self->batches; each < self->batches + self->batch_count; each++) {
        each->results = allocate_zeroed(self->threads.shard_count * sizeof *each->results);
        self->idle[self->idle_count++] = each;
    }
    open_batch(self);
}

pipeline *pipeline_start(const pipeline_settings *settings, const literal_index *index,
                         const gillnet_dict *words, counters *counts)
{
    tracker_settings each;
    engines *opened = prepare_search(settings, index, words, &each);
    if (!opened)
        return NULL;
    const size_t workers = worker_count_for(settings);
    pipeline *self = allocate_zeroed(sizeof *self);
    *self = (pipeline){
        *settings,
        index,
        counts,
        gn_seconds(),
        .threads = {.verify_checksums = settings->verify_checksums, .engines = opened},
        .merger = {{settings->output, settings->format, .interface = settings->interface},
                   settings->flows.events,
                   words,
                   counts,
                   .hosts = {counts, .thresholds = settings->thresholds}}};
    budget_init(&self->budget, settings->limit);
    self->ceiling.most = budget_ceiling(&self->budget);
    each.ceiling = &self->ceiling;
    create_shards(self, &each, MAX(SHARDS_FOR_EACH_THREAD * workers, 1));
    create_batches(self, settings->compute.threads);
    decoder_init(&self->with_fragments, settings->verify_checksums, counts);
    if (!scheduler_start(&self->threads, workers)) {
        pipeline_free(self);
        return NULL;
    }
    intake_init(&self->intake, &self->threads, scanner_options_for(&settings->compute).block_size);
    return self;
}
