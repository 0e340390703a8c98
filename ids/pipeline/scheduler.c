#include "ids/pipeline/scheduler.h"

#include "app/messages.h"

#include <errno.h>

static void decode(scheduler *self, size_t thread, frame_block *filled)
{
    block_decode(filled, self->verify_checksums);
    engines_search_block(self->engines, thread, filled);
}

static void inspect(scheduler *self, size_t thread, size_t number, batch *full)
{
    shard_run(&self->shards[number], &self->engines->threads[thread].rows, full, number);
}

/* ---- The workers. These are called with the lock held, and let go of it while they work. ---- */

static void announce(scheduler *self, const void *done)
{
    if (self->awaited == done)
        pthread_cond_signal(&self->has_news);
}

static bool decode_next(scheduler *self, size_t thread)
{
    if (self->blocks_begun == self->blocks_given)
        return false;
    frame_block *next = self->blocks[self->blocks_begun++ % MOST_BLOCKS_AHEAD];
    pthread_mutex_unlock(&self->lock);
    decode(self, thread, next);
    pthread_mutex_lock(&self->lock);
    next->is_decoded = true;
    announce(self, next);
    return true;
}

/* The shard that is furthest behind, or NULL if none has work. */
static shard_place *choose_shard(const scheduler *self, size_t thread, bool takes_any)
{
    shard_place *chosen = NULL;
    size_t oldest = self->batches_given;
    for (shard_place *each = self->places; each < self->places + self->shard_count; each++) {
        if (each->next_batch < oldest && !each->is_running &&
            (takes_any || each->thread == thread)) {
            chosen = each;
            oldest = each->next_batch;
        }
    }
    return chosen;
}

static bool inspect_next(scheduler *self, size_t thread, bool takes_any)
{
    shard_place *place = choose_shard(self, thread, takes_any);
    if (!place)
        return false;
    batch *next = self->batches[place->next_batch % MOST_BATCHES];
    *place = (shard_place){place->next_batch + 1, thread, .is_running = true};
    if (choose_shard(self, thread, true)) /* such as the one that this thread has just left */
        pthread_cond_signal(&self->has_work);
    pthread_mutex_unlock(&self->lock);
    const size_t number = (size_t)(place - self->places);
    inspect(self, thread, number, next);
    print_ahead(&next->results[number].found, &next->style, self->engines->words);
    pthread_mutex_lock(&self->lock);
    place->is_running = false;
    if (--next->shards_left == 0)
        announce(self, next);
    return true;
}

static void *run_worker(void *context)
{
    scheduler *self = ((worker *)context)->owner;
    const size_t thread = (size_t)((worker *)context - self->workers);
    pthread_mutex_lock(&self->lock);
    while (!self->is_stopping) {
        if (!inspect_next(self, thread, false) && !decode_next(self, thread) &&
            !inspect_next(self, thread, true))
            pthread_cond_wait(&self->has_work, &self->lock);
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

/* ---- The calling thread ---- */

bool scheduler_start(scheduler *self, size_t worker_count)
{
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->has_work, NULL);
    pthread_cond_init(&self->has_news, NULL);
    self->worker_count = worker_count;
    self->workers = allocate_zeroed(worker_count * sizeof *self->workers);
    self->places = allocate_zeroed(self->shard_count * sizeof *self->places);
    for (size_t i = 0; worker_count && i < self->shard_count; i++)
        self->places[i].thread = i % worker_count;
    for (; self->running_count < worker_count; self->running_count++) {
        worker *next = &self->workers[self->running_count];
        next->owner = self;
        errno = pthread_create(&next->thread, NULL, run_worker, next);
        if (errno) {
            complain("cannot start a thread: %s (try fewer with --threads)", strerror(errno));
            return false;
        }
    }
    return true;
}

void scheduler_decode_here(scheduler *self, frame_block *filled)
{
    decode(self, self->worker_count, filled);
    filled->is_decoded = true;
}

void scheduler_decode(scheduler *self, frame_block *filled)
{
    if (self->worker_count == 0) {
        scheduler_decode_here(self, filled);
        return;
    }
    pthread_mutex_lock(&self->lock);
    filled->is_decoded = false;
    self->blocks[self->blocks_given++ % MOST_BLOCKS_AHEAD] = filled;
    pthread_mutex_unlock(&self->lock);
    pthread_cond_signal(&self->has_work);
}

bool scheduler_has_decoded(scheduler *self, const frame_block *given, bool waits)
{
    pthread_mutex_lock(&self->lock);
    self->awaited = given;
    while (waits && !given->is_decoded)
        pthread_cond_wait(&self->has_news, &self->lock);
    const bool is_decoded = given->is_decoded;
    pthread_mutex_unlock(&self->lock);
    return is_decoded;
}

void scheduler_inspect_here(scheduler *self, batch *full)
{
    for (size_t i = 0; i < self->shard_count; i++)
        inspect(self, self->worker_count, i, full);
}

void scheduler_inspect(scheduler *self, batch *full)
{
    pthread_mutex_lock(&self->lock);
    full->shards_left = self->shard_count;
    self->batches[self->batches_given++ % MOST_BATCHES] = full;
    pthread_mutex_unlock(&self->lock);
    pthread_cond_broadcast(&self->has_work);
}

bool scheduler_has_inspected(scheduler *self, const batch *given, bool waits)
{
    pthread_mutex_lock(&self->lock);
    self->awaited = given;
    while (waits && given->shards_left)
        pthread_cond_wait(&self->has_news, &self->lock);
    const bool is_inspected = given->shards_left == 0;
    pthread_mutex_unlock(&self->lock);
    return is_inspected;
}

void scheduler_stop(scheduler *self)
{
    pthread_mutex_lock(&self->lock);
    self->is_stopping = true;
    pthread_mutex_unlock(&self->lock);
    pthread_cond_broadcast(&self->has_work);
    for (size_t i = 0; i < self->running_count; i++)
        pthread_join(self->workers[i].thread, NULL);
    free(self->workers);
    free(self->places);
}
