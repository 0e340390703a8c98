#include "io/gpu/small_files.h"

#include "io/gpu/file_batch.h"
#include "lib/base/threads.h"

enum {
    MOST_INPUTS = 8192, /* that are looked at for one batch, since threads may wait for that */
    FEWEST_FILES = 2,
    FIRST_RATIO = 8,
    THREADS_FOR_A_READER = 4,
    /* The CPU's share is counted in eighths of a batch. */
    FIRST_EIGHTHS = 2,
    MOST_EIGHTHS = 64
};

typedef struct planned_batch {
    file_batch batch;
    small_files *owner;
    gn_task task;
    size_t unreleased;
    bool is_unpacked, was_awaited;
    struct planned_batch *next;
} planned_batch;

struct small_files {
    gpu_pool *pool;
    size_t threads;

    pthread_mutex_t planning; /* guards these, and is taken first */
    input_lister *list;
    void *context;
    uint64_t listed; /* UINT64_MAX after the last */
    uint64_t resume; /* after a batch came to nothing: the input that may try again */

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t unpacked;
    uint64_t planned;      /* no input before this will join a batch */
    uint64_t first_unseen; /* the inputs from here on are not too far on to join one */
    planned_batch *batches;
    size_t batch_count;
    double ratio;
    /* Under `auto`, the cores unpack the files between two batches. They get more after they have
     * had to wait for one, and otherwise less. */
    unsigned cpu_eighths;
};

small_files *small_files_create(gpu_pool *pool, size_t threads, input_lister *list, void *context)
{
    small_files *self = malloc(sizeof *self);
    if (self)
        *self = (small_files){pool,
                              threads,
                              PTHREAD_MUTEX_INITIALIZER,
                              list,
                              context,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .unpacked = PTHREAD_COND_INITIALIZER,
                              .ratio = FIRST_RATIO,
                              .cpu_eighths = FIRST_EIGHTHS};
    return self;
}

static void free_batch(small_files *self, planned_batch *done)
{
    gn_task_wait(&done->task);
    if (done->batch.workspace)
        gpu_pool_return(self->pool, done->batch.workspace, 0);
    file_batch_free(&done->batch);
    free(done);
}

void small_files_free(small_files *self)
{
    for (planned_batch *each = self ? self->batches : NULL, *next; each; each = next) {
        next = each->next;
        free_batch(self, each);
    }
    free(self);
}

/* ---- Planning ---- */

static void unpack_batch(void *context)
{
    planned_batch *planned = context;
    small_files *self = planned->owner;
    file_batch_unpack(&planned->batch, self->threads / THREADS_FOR_A_READER + 1);
    pthread_mutex_lock(&self->lock);
    planned->is_unpacked = true;
    self->ratio = planned->batch.ratio > 0 ? planned->batch.ratio : self->ratio;
    pthread_cond_broadcast(&self->unpacked);
    pthread_mutex_unlock(&self->lock);
}

static bool is_full(const file_batch *batch, uint64_t wanted)
{
    return batch->packed_size >= wanted && batch->files.count >= FEWEST_FILES;
}

/* Files whose text does not fit are measured for nothing, so some room is left. Returns whether
 * they are worth a batch. A full one is, however well it packs: only a batch can correct the ratio.
 */
static bool choose_files(small_files *self, file_batch *batch)
{
    pthread_mutex_lock(&self->lock);
    const uint64_t first = self->first_unseen;
    const uint64_t wanted =
        (uint64_t)((double)gpu_pool_batch_text(self->pool) / GN_MAX(1.125 * self->ratio, 3.6));
    uint64_t for_cpu = gpu_pool_is_required(self->pool) ? 0 : wanted / 8 * self->cpu_eighths;
    pthread_mutex_unlock(&self->lock);
    const uint64_t end = GN_MAX(first, self->listed) + MOST_INPUTS;
    for (struct stat info; self->listed < end && !is_full(batch, wanted);) {
        const char *path = self->list(self->context);
        const uint64_t number = self->listed++;
        if (!path)
            self->listed = UINT64_MAX;
        else if (number < first || stat(path, &info) != 0 || !S_ISREG(info.st_mode) ||
                 !gpu_pool_could_batch(self->pool, (uint64_t)info.st_size))
            continue;
        else if (for_cpu)
            for_cpu -= GN_MIN(for_cpu, (uint64_t)info.st_size);
        else if (!file_batch_add(batch, number, path, &info))
            break;
    }
    return is_full(batch, wanted) || (batch->files.count >= FEWEST_FILES &&
                                      gpu_pool_could_take(self->pool, batch->packed_size));
}

/* Other threads may have come to its first files meanwhile. Nobody waits for those. */
static bool start_batch(small_files *self, planned_batch *planned)
{
    file_batch *batch = &planned->batch;
    size_t seen = 0;
    while (seen < batch->files.count && batch->files.items[seen].number < self->first_unseen)
        seen++;
    gn_vector_drop_front(&batch->files, seen);
    planned->owner = self;
    planned->unreleased = batch->files.count;
    if (!planned->unreleased || !gn_task_start(&planned->task, unpack_batch, planned))
        return false;
    planned->next = self->batches;
    self->batches = planned;
    self->batch_count++;
    return true;
}

static bool plan_batch(small_files *self)
{
    planned_batch *planned = calloc(1, sizeof *planned);
    if (!planned)
        return false;
    file_batch *batch = &planned->batch;
    if (choose_files(self, batch))
        batch->workspace = gpu_pool_borrow_for_batch(self->pool);
    pthread_mutex_lock(&self->lock);
    const bool has_started = batch->workspace && start_batch(self, planned);
    self->planned = self->listed;
    pthread_mutex_unlock(&self->lock);
    if (!has_started)
        free_batch(self, planned);
    return has_started;
}

static bool has_vacancy(small_files *self)
{
    const size_t most = gpu_pool_most_batches(self->pool);
    pthread_mutex_lock(&self->lock);
    const bool is_vacant = self->batch_count < most;
    pthread_mutex_unlock(&self->lock);
    return is_vacant;
}

/* A thread only waits for another's planning if that may be about its own input. */
static void plan_ahead(small_files *self, uint64_t number)
{
    pthread_mutex_lock(&self->lock);
    const bool is_planned = number < self->planned;
    pthread_mutex_unlock(&self->lock);
    if ((is_planned ? pthread_mutex_trylock : pthread_mutex_lock)(&self->planning) != 0)
        return;
    while (self->listed != UINT64_MAX && number >= self->resume && has_vacancy(self))
        if (!plan_batch(self))
            self->resume = GN_MAX(self->listed, number + 1);
    pthread_mutex_unlock(&self->planning);
}

/* ---- Using ---- */

/* The link to the batch that has that input, or to none. */
static planned_batch **batch_with(small_files *self, uint64_t number)
{
    planned_batch **link = &self->batches;
    while (*link && !file_batch_find(&(*link)->batch, number))
        link = &(*link)->next;
    return link;
}

device_text small_files_find(small_files *self, uint64_t number, const file_stream *file)
{
    if (!gpu_pool_is_required(self->pool) && !gpu_pool_is_ready(self->pool))
        return (device_text){0};
    plan_ahead(self, number);
    pthread_mutex_lock(&self->lock);
    self->first_unseen = GN_MAX(self->first_unseen, number + 1);
    planned_batch *planned = *batch_with(self, number);
    while (planned && !planned->is_unpacked) {
        planned->was_awaited = true;
        pthread_cond_wait(&self->unpacked, &self->lock);
    }
    pthread_mutex_unlock(&self->lock);
    if (!planned)
        return (device_text){0};
    const file_batch *batch = &planned->batch;
    device_text text = file_batch_text(batch, file_batch_find(batch, number), file);
    if (text.bytes)
        text.searcher = gpu_pool_borrow_searcher(self->pool, batch->workspace);
    return text.searcher ? text : (device_text){0};
}

void small_files_release(small_files *self, uint64_t number)
{
    pthread_mutex_lock(&self->lock);
    self->first_unseen = GN_MAX(self->first_unseen, number + 1);
    planned_batch **link = batch_with(self, number);
    planned_batch *done = *link && --(*link)->unreleased == 0 ? *link : NULL;
    if (done) {
        *link = done->next;
        self->cpu_eighths = done->was_awaited ? GN_MIN(self->cpu_eighths + 1, MOST_EIGHTHS)
                                              : self->cpu_eighths - (self->cpu_eighths > 0);
    }
    pthread_mutex_unlock(&self->lock);
    if (!done)
        return;
    free_batch(self, done);
    pthread_mutex_lock(&self->lock);
    self->batch_count--;
    pthread_mutex_unlock(&self->lock);
}
