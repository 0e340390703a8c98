#include "ids/pipeline/pipeline.h"

#include "app/messages.h"
#include "ids/pipeline/budget.h"
#include "ids/pipeline/placement.h"
#include "ids/pipeline/shard.h"
#include "lib/base/threads.h"

#include <errno.h>
#include <inttypes.h>

/* These sizes are guesses unless a measurement is given. */
enum {
    /* Bytes of rows to search at once. Each search must repay loading a buffer group's tables
     * into the cache, or a GPU launch. On one core, 256 KiB to 16 MiB were within noise of each
     * other. */
    BACKLOG = 4 * 1024 * 1024,
    LARGEST_BATCH = 16 * 1024 * 1024,
    /* Busy pairs of hosts load the workers unevenly, so one may run this far ahead of another. */
    MOST_BYTES_IN_FLIGHT = 128 * 1024 * 1024,
    MOST_BATCHES = 12,
    /* Waking the workers takes longer than inspecting this much. */
    SMALL_BATCH = 64 * 1024,
    /* Time-outs are checked at fixed frame numbers, so that they do not depend on the threads. */
    EXPIRY_FRAMES = 4096,
    EXPIRY_SECONDS = 30
};

typedef struct file_prefix {
    mapped_file *file;
    size_t end;
} file_prefix;

typedef struct batch {
    buffer frames; /* never grows while packets point into it */
    GN_VECTOR(file_prefix) used_pages;
    arena datagrams;
    size_t size;
    shard_batch *parts;
    flow_action after;
    bool is_checkpoint;
    size_t workers_left;
} batch;

typedef struct worker {
    shard shard;
    pipeline *owner;
    pthread_t thread;
} worker;

struct pipeline {
    pipeline_settings settings;
    const literal_index *index;
    const gillnet_dict *words;
    scanner_set *scanners; /* for each worker; a GPU has only the first */
    counters *counts;
    decoder decoder;
    packet_list decoded;
    placement placement;
    microseconds earliest, latest, expired_at;
    budget budget;
    memory_ceiling ceiling;
    size_t counted_at; /* the last checkpoint has its count once this many batches are merged */

    worker *workers;
    const tracker **trackers; /* theirs */
    size_t worker_count, ready_workers, running_threads;
    batch *batches;
    batch *ring[MOST_BATCHES]; /* by number, from `merged` to the open one */
    batch *idle[MOST_BATCHES];
    size_t batch_count, idle_count, batch_size;
    pthread_mutex_t lock; /* guards `submitted`, `is_stopping` and `workers_left` */
    pthread_cond_t has_work, has_findings;
    size_t submitted, merged;
    bool is_stopping;

    printer printer;
    double started;
    host_records hosts;
    table slow_rules; /* those that have been reported */
    finding_list findings;
    bool failed, has_lost_pages;
};

static batch *batch_at(const pipeline *self, size_t number)
{
    return self->ring[number % MOST_BATCHES];
}

/* Batches finish in order, so this runs on one thread at a time. */
static void unmap_pages(pipeline *self, batch *done)
{
    for (size_t i = 0; i < done->used_pages.count; i++) {
        const file_prefix used = done->used_pages.items[i];
        if (used.end != WHOLE_FILE)
            unmap_before(used.file, used.end);
        else if (!unmap_file(used.file))
            self->has_lost_pages = true;
    }
    done->used_pages.count = 0;
}

static void *run_worker(void *context)
{
    worker *self = context;
    pipeline *owner = self->owner;
    pthread_mutex_lock(&owner->lock);
    for (size_t number = 0;; number++) {
        while (number == owner->submitted && !owner->is_stopping)
            pthread_cond_wait(&owner->has_work, &owner->lock);
        if (number == owner->submitted)
            break;
        pthread_mutex_unlock(&owner->lock);
        batch *next = batch_at(owner, number);
        shard_run(&self->shard, &next->parts[self - owner->workers], &next->after);
        pthread_mutex_lock(&owner->lock);
        if (next->workers_left == 1) { /* the calling thread is the bottleneck, so do it here */
            pthread_mutex_unlock(&owner->lock);
            unmap_pages(owner, next);
            pthread_mutex_lock(&owner->lock);
        }
        if (--next->workers_left == 0)
            pthread_cond_signal(&owner->has_findings);
    }
    pthread_mutex_unlock(&owner->lock);
    return NULL;
}

static int compare_findings(const void *left, const void *right)
{
    const finding *a = left;
    const finding *b = right;
    if (a->position.packet != b->position.packet)
        return a->position.packet < b->position.packet ? -1 : 1;
    if (a->position.flow != b->position.flow)
        return a->position.flow < b->position.flow ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

/* Reported here, while errno still has the cause. A closed pipe needs no message. */
static void note_write(pipeline *self, bool succeeded)
{
    if (succeeded)
        return;
    if (errno != EPIPE && !self->failed)
        complain("cannot write the alerts: %s", strerror(errno));
    self->failed = true;
    clearerr(self->settings.output);
}

static void report_slow_rule(pipeline *self, const finding *found)
{
    const uintptr_t key = (uintptr_t)found->rule;
    bool *is_reported = table_get(&self->slow_rules, KEY_OF(key), sizeof *is_reported);
    if (!*is_reported)
        complain("%s:%u: sid %u was given up at a limit on its work, first in packet %" PRIu64,
                 found->rule->file, found->rule->line, found->rule->sid, found->frame_number);
    *is_reported = true;
}

static void write_alerts(pipeline *self)
{
    SORT(self->findings, compare_findings);
    for (size_t i = 0; i < self->findings.count && !self->failed; i++) {
        const finding *found = &self->findings.items[i];
        if (found->gave_up) {
            report_slow_rule(self, found);
            continue;
        }
        if (found->event == EVENT_ALERT && !host_records_admit(&self->hosts, found))
            continue;
        self->counts->of[COUNT_ALERTS] += found->event == EVENT_ALERT;
        const event_settings events = self->settings.flows.events;
        if (events.kinds == 0 || is_logged(events, found->event))
            note_write(self, print_finding(&self->printer, found, self->words));
    }
    clear_findings(&self->findings);
}

static void merge(pipeline *self, batch *done)
{
    usage held = {0};
    for (shard_batch *each = done->parts; each < done->parts + self->worker_count; each++) {
        if (each->failure && !self->failed) {
            complain("%s", each->failure);
            self->failed = true;
        }
        if (!gn_vector_append(&self->findings, each->findings.items, each->findings.count))
            exit_out_of_memory();
        each->packets.count = each->findings.count = 0;
        held = usage_sum(held, each->held);
    }
    if (done->is_checkpoint)
        self->budget.counted = held;
    done->is_checkpoint = false;
    write_alerts(self);
    unmap_pages(self, done);
    arena_free(&done->datagrams);
    done->frames.size = done->size = 0;
    self->idle[self->idle_count++] = done;
}

static void merge_up_to(pipeline *self, size_t count)
{
    while (self->merged < count) {
        batch *done = batch_at(self, self->merged++);
        pthread_mutex_lock(&self->lock);
        while (done->workers_left)
            pthread_cond_wait(&self->has_findings, &self->lock);
        pthread_mutex_unlock(&self->lock);
        merge(self, done);
    }
}

static bool is_oldest_done(pipeline *self)
{
    pthread_mutex_lock(&self->lock);
    const bool is_done = batch_at(self, self->merged)->workers_left == 0;
    pthread_mutex_unlock(&self->lock);
    return is_done;
}

/* Reuses the batch that was merged last. Its memory is still in the cache, and the other batches
 * are never touched unless the workers fall behind. */
static void open_batch(pipeline *self)
{
    self->ring[self->submitted % MOST_BATCHES] = self->idle[--self->idle_count];
}

static void wake_workers(pipeline *self, batch *full)
{
    pthread_mutex_lock(&self->lock);
    full->workers_left = self->running_threads;
    self->submitted++;
    pthread_mutex_unlock(&self->lock);
    pthread_cond_broadcast(&self->has_work);
    while (self->merged < self->submitted && (self->idle_count == 0 || is_oldest_done(self)))
        merge_up_to(self, self->merged + 1);
}

static void inspect_here(pipeline *self, batch *full)
{
    for (size_t i = 0; i < self->worker_count; i++)
        shard_run(&self->workers[i].shard, &full->parts[i], &full->after);
    merge(self, full);
}

static void submit(pipeline *self, int action)
{
    batch *full = batch_at(self, self->submitted);
    full->after = (flow_action){action, self->counts->of[COUNT_PACKETS], self->earliest,
                                self->latest, full->after.cutoff};
    const bool is_little_work =
        full->size < SMALL_BATCH && (action == THEN_NOTHING || action == THEN_EVICT);
    if (self->running_threads == 0 || (is_little_work && self->merged == self->submitted))
        inspect_here(self, full);
    else
        wake_workers(self, full);
    placement_fade(&self->placement, 2 * self->batch_count);
    open_batch(self);
}

/* `memory` is what those flows hold. It tells submit() whether to wake the workers. */
static void evict(pipeline *self, uint64_t cutoff, size_t memory)
{
    batch *open = batch_at(self, self->submitted);
    open->after.cutoff = cutoff;
    open->size += memory;
    submit(self, THEN_EVICT);
}

/* The workers must be idle at a checkpoint. */
static void enforce_limits(pipeline *self, microseconds now)
{
    usage *held = &self->budget.counted;
    const uint64_t before = held->memory;
    const uint64_t cutoff = choose_evictions(self->trackers, self->worker_count, self->budget.limit,
                                             now, held, self->counts);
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

/* These cache lines were last used by a worker's core, and the hardware prefetcher cannot follow
 * a list for each worker. */
static void prefetch_room(const packet_list *packets)
{
    if (packets->count + 1 < packets->capacity) {
        __builtin_prefetch(&packets->items[packets->count + 1].ends, 1);
        __builtin_prefetch(&packets->items[packets->count + 1].payload, 1);
    }
}

static batch *batch_with_room(pipeline *self, size_t size)
{
    const batch *open = batch_at(self, self->submitted);
    if (open->size && open->size + size > self->batch_size)
        submit(self, THEN_NOTHING);
    return batch_at(self, self->submitted);
}

bool pipeline_add_in_place(pipeline *self, const frame *captured)
{
    batch *open = batch_with_room(self, captured->bytes.size);
    self->decoded.count = 0;
    decode_frame(&self->decoder, captured, &self->decoded, &open->datagrams);
    for (size_t i = 0; i < self->decoded.count; i++) {
        const packet *each = &self->decoded.items[i];
        shard_batch *destination = &open->parts[place_packet(&self->placement, each)];
        PUSH(destination->packets, *each);
        prefetch_room(&destination->packets);
        budget_add(&self->budget, each);
    }
    open->size += captured->bytes.size + self->decoded.count * sizeof(packet);
    keep_time(self, captured->time);
    if (budget_is_due(&self->budget))
        pass_checkpoint(self, captured->time);
    return !self->failed;
}

bool pipeline_add(pipeline *self, const frame *captured)
{
    batch *open = batch_with_room(self, captured->bytes.size);
    if (open->frames.size == 0)
        reserve_bytes(&open->frames, MAX(self->batch_size, captured->bytes.size));
    frame kept = *captured;
    kept.bytes.bytes = open->frames.bytes + open->frames.size;
    append_span(&open->frames, captured->bytes);
    return pipeline_add_in_place(self, &kept);
}

void pipeline_unmap_later(pipeline *self, mapped_file *file, size_t offset)
{
    batch *open = batch_at(self, self->submitted);
    /* One entry for each file, because each munmap() interrupts every core. */
    if (open->used_pages.count && open->used_pages.items[open->used_pages.count - 1].file == file)
        open->used_pages.count--;
    PUSH(open->used_pages, (file_prefix){file, offset});
}

static bool drain(pipeline *self)
{
    merge_up_to(self, self->submitted);
    note_write(self, fflush(self->settings.output) == 0);
    return !self->failed;
}

bool pipeline_flush(pipeline *self, bool include_waiting)
{
    submit(self, include_waiting ? THEN_FLUSH : THEN_NOTHING);
    return drain(self);
}

void pipeline_name_capture(pipeline *self, const char *name)
{
    printer_add_capture(&self->printer, name, self->counts->of[COUNT_PACKETS]);
}

bool pipeline_log_stats(pipeline *self)
{
    if (!pipeline_flush(self, false))
        return false;
    counters sum = *self->counts;
    usage held = {0};
    for (const worker *each = self->workers; each < self->workers + self->worker_count; each++) {
        for (counter k = 0; k < COUNTER_COUNT; k++) /* the flush has left them idle */
            sum.of[k] += each->shard.counts.of[k];
        held = usage_sum(held, tracker_usage(&each->shard.tracker));
    }
    note_write(self, print_stats(self->settings.output, &sum, held, gn_seconds() - self->started));
    return drain(self);
}

static void report_engines(const pipeline *self)
{
    gillnet_stats sum = {0};
    for (size_t i = 0; i < self->worker_count * SCANNER_COUNT; i++) {
        const scanner_set *set = &self->scanners[i / SCANNER_COUNT];
        gillnet_stats stats = {.struct_size = sizeof stats};
        if (set->scanners[i % SCANNER_COUNT])
            gillnet_scanner_stats(set->scanners[i % SCANNER_COUNT], &stats);
        sum.cpu_bytes += stats.cpu_bytes;
        sum.gpu_bytes += stats.gpu_bytes;
        sum.warning = sum.warning ? sum.warning : stats.warning;
    }
    if (sum.warning)
        warn_user("%s", sum.warning);
    if (self->settings.compute.stats)
        complain("searched %" PRIu64 " bytes on the CPU and %" PRIu64 " on the GPU; threads: %zu",
                 sum.cpu_bytes, sum.gpu_bytes, self->worker_count);
}

static void free_scanners(const pipeline *self, scanner_set *sets)
{
    for (size_t i = 0; sets && i < self->worker_count; i++)
        scanner_set_free(&sets[i]);
    free(sets);
}

static size_t scanners_of_worker(const pipeline *self, size_t number)
{
    return scanner_options_for(&self->settings.compute).engine == GILLNET_ENGINE_GPU ? 0 : number;
}

/* Complains and returns NULL on failure. */
static scanner_set *open_scanners(const pipeline *self, const literal_index *index,
                                  const gillnet_dict *words)
{
    gillnet_scanner_options options = scanner_options_for(&self->settings.compute);
    options.threads = 1;
    scanner_set *sets = allocate_zeroed(self->worker_count * sizeof *sets);
    for (size_t i = 0; i < self->worker_count && scanners_of_worker(self, i) == i; i++) {
        if (!scanner_set_open(&sets[i], index, words, &options)) {
            free_scanners(self, sets);
            return NULL;
        }
    }
    return sets;
}

static void pipeline_free(pipeline *self)
{
    pthread_mutex_lock(&self->lock);
    self->is_stopping = true;
    pthread_mutex_unlock(&self->lock);
    pthread_cond_broadcast(&self->has_work);
    for (size_t i = 0; i < self->running_threads; i++)
        pthread_join(self->workers[i].thread, NULL);
    for (worker *each = self->workers; each < self->workers + self->ready_workers; each++) {
        for (counter k = 0; k < COUNTER_COUNT; k++)
            self->counts->of[k] += each->shard.counts.of[k];
        shard_free(&each->shard);
    }
    free_scanners(self, self->scanners);
    for (batch *each = self->batches; each < self->batches + self->batch_count; each++) {
        for (size_t i = 0; i < self->worker_count; i++) {
            free(each->parts[i].packets.items);
            clear_findings(&each->parts[i].findings);
            free(each->parts[i].findings.items);
        }
        free(each->parts);
        free(each->used_pages.items);
        buffer_free(&each->frames);
    }
    printer_free(&self->printer);
    decoder_free(&self->decoder);
    placement_free(&self->placement);
    table_free(&self->hosts.records);
    table_free(&self->slow_rules);
    free(self->findings.items);
    free(self->decoded.items);
    free(self->batches);
    free(self->trackers);
    free(self->workers);
    free(self);
}

bool pipeline_finish(pipeline *self)
{
    evict(self, EVERYTHING, SMALL_BATCH);
    const bool logs_stats = is_logged(self->settings.flows.events, EVENT_STATS);
    const bool ok = (logs_stats ? pipeline_log_stats(self) : drain(self)) && !self->has_lost_pages;
    report_engines(self);
    if (self->has_lost_pages)
        complain("a capture was truncated, or became unreadable, while it was being inspected");
    pipeline_free(self);
    return ok;
}

static tracker_settings settings_for_each(pipeline *self, const literal_index *index)
{
    tracker_settings each = self->settings.flows;
    each.ceiling = &self->ceiling;
    if (index->rule_count)
        each.wanted = index->wanted;
    each.rule_lookback = index->lookback;
    if (self->words) {
        gillnet_dict_info info = {.struct_size = sizeof info};
        gillnet_dict_describe(self->words, &info);
        each.word_lookback = info.longest_match + info.context;
        const bool is_decided_at_its_end =
            info.boundary == GILLNET_BOUNDARY_NONE && !info.has_indicators && !info.allow_count;
        each.word_lookahead = is_decided_at_its_end ? 0 : info.context;
    }
    return each;
}

static bool start_workers(pipeline *self, const literal_index *index)
{
    const tracker_settings each = settings_for_each(self, index);
    if (!(self->scanners = open_scanners(self, index, self->words)))
        return false;
    for (size_t i = 0; i < self->worker_count; i++, self->ready_workers++) {
        worker *next = &self->workers[i];
        self->trackers[i] = &next->shard.tracker;
        next->owner = self;
        shard_init(&next->shard, &each, index, &self->scanners[scanners_of_worker(self, i)],
                   BACKLOG);
    }
    for (; self->worker_count > 1 && self->running_threads < self->worker_count;
         self->running_threads++) {
        worker *next = &self->workers[self->running_threads];
        errno = pthread_create(&next->thread, NULL, run_worker, next);
        if (errno) {
            complain("cannot start a thread: %s (try fewer with --threads)", strerror(errno));
            return false;
        }
    }
    return true;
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
    scanner_set *scanners = pipeline_flush(self, false) ? open_scanners(self, index, words) : NULL;
    if (!scanners)
        return false;
    uint32_t *numbers = match_rules(self->index, index);
    self->settings.flows = settings->flows;
    self->hosts.thresholds = settings->thresholds;
    self->index = index;
    self->words = words;
    const tracker_settings each = settings_for_each(self, index);
    for (size_t i = 0; i < self->worker_count; i++) /* the flush has left them idle */
        shard_reload(&self->workers[i].shard, &each, index, &scanners[scanners_of_worker(self, i)],
                     numbers);
    free_scanners(self, self->scanners);
    self->scanners = scanners;
    table_free(&self->slow_rules);
    free(numbers);
    return true;
}

pipeline *pipeline_start(const pipeline_settings *settings, const literal_index *index,
                         const gillnet_dict *words, counters *counts)
{
    const size_t threads = settings->compute.threads;
    pipeline *self = allocate_zeroed(sizeof *self);
    *self = (pipeline){
        *settings,
        index,
        words,
        .counts = counts,
        .worker_count = threads,
        .printer = {settings->output, settings->format, .interface = settings->interface},
        .started = gn_seconds(),
        .hosts = {counts, .thresholds = settings->thresholds},
        .batch_size = MIN(threads * BACKLOG / 2, LARGEST_BATCH)};
    self->batch_count =
        threads == 1 ? 1 : MIN(MOST_BATCHES, MOST_BYTES_IN_FLIGHT / self->batch_size);
    self->workers = allocate_zeroed(threads * sizeof *self->workers);
    self->trackers = allocate_zeroed(threads * sizeof *self->trackers);
    self->batches = allocate_zeroed(self->batch_count * sizeof *self->batches);
    for (size_t i = 0; i < self->batch_count; i++) {
        self->batches[i].parts = allocate_zeroed(threads * sizeof(shard_batch));
        self->idle[self->idle_count++] = &self->batches[i];
    }
    open_batch(self);
    budget_init(&self->budget, settings->limit);
    self->ceiling.most = budget_ceiling(&self->budget);
    placement_init(&self->placement, threads);
    decoder_init(&self->decoder, settings->verify_checksums, counts);
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->has_work, NULL);
    pthread_cond_init(&self->has_findings, NULL);
    if (start_workers(self, index))
        return self;
    pipeline_free(self);
    return NULL;
}
