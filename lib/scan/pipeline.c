/* Each thread runs one loop: take a task under the lock, then do it without. A function takes the
 * lock for all of its body, or is only called with it held, or never touches what it guards. */
#include "lib/scan/scanner.h"

#include "lib/base/status.h"
#include "lib/base/threads.h"
#include "lib/scan/ring.h"

#include <stdlib.h>
#include <unistd.h>

enum { SMALLEST_DENSE_BLOCK = 1 << 12 };

struct helper {
    struct gn_pipeline *pipeline;
    pthread_t thread;
    struct gn_worker worker;
};

struct gn_pipeline {
    gillnet_scanner *scanner;
    pid_t process;
    struct helper *helpers;

    pthread_mutex_t lock; /* guards the rest, scanner->choice, and an input that any thread cuts */
    pthread_cond_t has_work, has_news; /* wake the helpers, and the calling thread */
    size_t helper_count, idle_count, busy_count;
    bool is_closing, cannot_start_threads;
    struct gn_ring ring;

    struct gn_input *input; /* NULL between scans */
    uint64_t queued_up_to;  /* of input that the calling thread reads without the lock */
    enum gn_detail detail;
    size_t most_starts; /* lowered when a block has more hits than it can hold */
    bool has_ended;     /* the last block, or one that failed, has been seen: cut no more */
    bool is_paused;     /* the source has nothing ready */
};

struct task {
    enum {
        NOTHING,
        SEARCH,
        START_GPU,
        READ,
        DELIVER
    } kind; /* helpers do neither of the last two */
    struct gn_input *input;
    struct gn_block *block;
    const struct gn_engine *engine;
    size_t size;       /* of the block to READ */
    bool owes_results; /* blocks before that one are still to be delivered */
};

/* ---- Choosing tasks. All of these are called with the lock held. ---- */

static size_t next_block_size(const struct gn_pipeline *p, const struct gn_engine *engine)
{
    const size_t size = gn_scanner_block_size(p->scanner, p->input, engine);
    return GN_MIN(size, p->most_starts);
}

static bool can_cut(const struct gn_pipeline *p)
{
    const struct gn_input *input = p->input;
    if (p->has_ended || p->ring.spare_count == 0)
        return false;
    /* A block that reads past a file's expected end is likely to be the last, so wait and see. */
    return !input->ops->fill || input->end == 0 || !gn_ring_oldest(&p->ring) ||
           input->next + gn_margin(input->dict) <= input->end;
}

static const struct gn_engine *engine_for(struct gn_pipeline *p, const struct gn_worker *worker)
{
    return gn_choose_engine(&p->scanner->choice, worker->number);
}

static struct task search_task(struct gn_pipeline *p, const struct gn_worker *worker)
{
    /* Between scans, the caller changes the choice without the lock. */
    if (!p->input)
        return (struct task){.kind = NOTHING};
    const struct gn_engine *engine = engine_for(p, worker);
    if (p->input->ops->cut && can_cut(p)) {
        struct gn_block *block = gn_ring_borrow(&p->ring, worker, p->detail);
        p->input->ops->cut(p->input, block, next_block_size(p, engine));
        p->has_ended |= block->is_last;
        gn_ring_push(&p->ring, block);
    }
    struct gn_block *block = gn_ring_take(&p->ring);
    return (struct task){block ? SEARCH : NOTHING, p->input, block, .engine = engine};
}

static struct task gpu_or_search_task(struct gn_pipeline *p, const struct gn_worker *worker)
{
    if (!p->input || p->scanner->choice.state != GN_GPU_WANTED)
        return search_task(p, worker);
    p->scanner->choice.state = GN_GPU_STARTING;
    return (struct task){.kind = START_GPU};
}

/* The calling thread delivers if it can, else keeps the helpers supplied, else searches. */
static struct task leader_task(struct gn_pipeline *p)
{
    struct gn_worker *worker = &p->scanner->worker;
    struct gn_block *oldest = gn_ring_oldest(&p->ring);
    if (oldest && oldest->state == GN_SEARCHED)
        return (struct task){DELIVER, p->input, .block = oldest};
    /* Reading may wait for ever, so after a pause all that has arrived is answered first. */
    p->is_paused &= oldest != NULL;
    if (p->input->ops->read_next && !p->is_paused && can_cut(p) &&
        p->ring.cut - p->ring.taken <= p->helper_count) {
        const struct gn_engine *engine = engine_for(p, worker);
        return (struct task){READ,
                             p->input,
                             gn_ring_borrow(&p->ring, worker, p->detail),
                             engine,
                             next_block_size(p, engine),
                             oldest != NULL};
    }
    return p->helper_count ? search_task(p, worker) : gpu_or_search_task(p, worker);
}

static uint64_t bytes_remaining(const struct gn_pipeline *p)
{
    const struct gn_input *input = p->input;
    /* Input of unknown size is taken to be half read. */
    const uint64_t next = input->ops->cut ? input->next : p->queued_up_to;
    return p->has_ended ? 0 : input->end >= next ? input->end - next : next;
}

static void *help(void *context);

/* Wakes or starts a helper for each block that is waiting, as far as there are threads. */
static void call_helpers(struct gn_pipeline *p)
{
    const gillnet_scanner *scanner = p->scanner;
    uint64_t wanted = p->ring.cut - p->ring.taken;
    if (p->input->ops->cut && can_cut(p))
        wanted = GN_MIN(p->ring.spare_count,
                        bytes_remaining(p) / next_block_size(p, scanner->worker.cpu));
    else if (p->has_ended && wanted)
        wanted--; /* this thread has nothing more to read, and takes one itself */
    wanted += scanner->choice.state == GN_GPU_WANTED;
    for (size_t woken = 0; wanted && woken < p->idle_count; woken++, wanted--)
        pthread_cond_signal(&p->has_work);
    for (; wanted && p->helper_count + 1 < scanner->threads && !p->cannot_start_threads; wanted--) {
        struct helper *helper = &p->helpers[p->helper_count];
        *helper = (struct helper){
            p, .worker = {.cpu = scanner->worker.cpu, .number = p->helper_count + 1}};
        p->cannot_start_threads = !gn_thread_start(&helper->thread, help, helper);
        p->helper_count += !p->cannot_start_threads;
    }
}

/* ---- Steps that take the lock ---- */

/* Waits for one. NOTHING means that the pipeline is closing. */
static struct task next_helper_task(struct gn_pipeline *p, const struct gn_worker *worker,
                                    bool was_busy)
{
    struct task task;
    pthread_mutex_lock(&p->lock);
    p->busy_count -= was_busy;
    if (!p->input && !p->busy_count)
        pthread_cond_signal(&p->has_news);
    while ((task = gpu_or_search_task(p, worker)).kind == NOTHING && !p->is_closing) {
        p->idle_count++;
        pthread_cond_wait(&p->has_work, &p->lock);
        p->idle_count--;
    }
    p->busy_count++;
    pthread_mutex_unlock(&p->lock);
    return task;
}

static struct task next_leader_task(struct gn_pipeline *p)
{
    struct task task;
    pthread_mutex_lock(&p->lock);
    while ((task = leader_task(p)).kind == NOTHING)
        pthread_cond_wait(&p->has_news, &p->lock);
    pthread_mutex_unlock(&p->lock);
    return task;
}

static struct task try_search_task(struct gn_pipeline *p, const struct gn_worker *worker)
{
    pthread_mutex_lock(&p->lock);
    const struct task task = search_task(p, worker);
    pthread_mutex_unlock(&p->lock);
    return task;
}

static void queue_block(struct gn_pipeline *p, struct gn_block *block, bool is_paused)
{
    pthread_mutex_lock(&p->lock);
    gn_ring_push(&p->ring, block);
    p->has_ended |= block->is_last || block->status != GILLNET_OK;
    p->is_paused = is_paused;
    p->queued_up_to = p->input->next;
    /* After a pause the block is small, and this thread has nothing else to do. */
    if (!is_paused)
        call_helpers(p);
    pthread_mutex_unlock(&p->lock);
}

static void finish_block(struct gn_pipeline *p, struct gn_block *block)
{
    pthread_mutex_lock(&p->lock);
    block->state = GN_SEARCHED;
    p->has_ended |= block->is_last || block->status != GILLNET_OK;
    if (p->input && block->status == GILLNET_OK)
        gn_choice_learn(&p->scanner->choice, block, bytes_remaining(p), p->scanner->threads);
    pthread_cond_signal(&p->has_news);
    pthread_mutex_unlock(&p->lock);
}

static void add_gpu(struct gn_pipeline *p, const struct gn_gpu_start *start,
                    const gillnet_error *warning)
{
    pthread_mutex_lock(&p->lock);
    if (gn_choice_add_gpu(&p->scanner->choice, start) != GILLNET_OK)
        gn_choice_give_up(&p->scanner->choice, warning);
    pthread_mutex_unlock(&p->lock);
}

static void give_up_gpu(struct gn_pipeline *p, const gillnet_error *why)
{
    pthread_mutex_lock(&p->lock);
    gn_choice_give_up(&p->scanner->choice, why);
    pthread_mutex_unlock(&p->lock);
}

/* After a block that had too many hits, later ones are cut shorter. Returns the engine for its
 * rest. */
static const struct gn_engine *shorten_blocks(struct gn_pipeline *p, struct gn_span fitted)
{
    pthread_mutex_lock(&p->lock);
    p->most_starts = GN_MAX((fitted.end - fitted.begin) / 2,
                            GN_MAX((uint32_t)SMALLEST_DENSE_BLOCK, gn_margin(p->scanner->dict)));
    const struct gn_engine *engine = engine_for(p, &p->scanner->worker);
    pthread_mutex_unlock(&p->lock);
    return engine;
}

static void retire_block(struct gn_pipeline *p, bool has_fitted)
{
    pthread_mutex_lock(&p->lock);
    if (has_fitted && p->most_starts < INT32_MAX)
        p->most_starts += p->most_starts / 64;
    gn_ring_retire(&p->ring);
    call_helpers(p);
    pthread_mutex_unlock(&p->lock);
}

/* ---- The tasks themselves ---- */

static void start_gpu(struct gn_pipeline *p)
{
    gillnet_error error;
    const struct gn_gpu_start start = gn_start_gpu(&p->scanner->choice, &error);
    add_gpu(p, &start, start.status != GILLNET_OK && gn_cuda_is_installed() ? &error : NULL);
}

static void fill(struct task task)
{
    if (!task.block || !task.input->ops->fill)
        return;
    const double start = gn_seconds();
    task.block->status = task.input->ops->fill(task.input, task.block, task.engine);
    task.block->read_seconds = gn_seconds() - start;
}

static void read_next(struct gn_pipeline *p, struct task task)
{
    bool is_paused = false;
    const double start = gn_seconds();
    task.block->status = task.input->ops->read_next(task.input, task.block, task.size, task.engine,
                                                    task.owes_results, &is_paused);
    task.block->read_seconds = gn_seconds() - start;
    queue_block(p, task.block, is_paused);
}

/* Searches the block from `from` on. Under `auto`, the CPU takes over from a GPU that fails. */
static void search(struct gn_pipeline *p, struct gn_worker *worker, struct gn_block *block,
                   uint32_t from, const struct gn_engine *engine, bool was_sent)
{
    if (block->status != GILLNET_OK && !was_sent)
        return;
    const double start = gn_seconds();
    if (block->status == GILLNET_OK)
        block->status = gn_worker_search(worker, block, from, engine, was_sent);
    if (block->status != GILLNET_OK && engine->ops->is_gpu &&
        p->scanner->choice.requested == GILLNET_ENGINE_AUTO) {
        give_up_gpu(p, &block->error);
        block->status = gn_worker_search(worker, block, from, worker->cpu, false);
    }
    block->match_seconds += gn_seconds() - start;
}

/* While a block of a file crosses to the GPU, a helper reads its next one, and so goes on until
 * none is left. The calling thread does not, since it has results to deliver. */
static void fill_and_search(struct gn_pipeline *p, struct gn_worker *worker, struct task task)
{
    const bool can_overlap = worker != &p->scanner->worker && task.input->ops->fill;
    fill(task);
    while (task.block) {
        struct gn_block *block = task.block;
        const bool sends = can_overlap && task.engine->ops->begin && block->status == GILLNET_OK &&
                           !block->is_last;
        struct task next = {.kind = NOTHING};
        if (sends) {
            const double start = gn_seconds();
            block->status = gn_worker_send(worker, block, task.engine);
            block->match_seconds = gn_seconds() - start;
            next = try_search_task(p, worker);
            fill(next);
        }
        search(p, worker, block, block->owned.begin, task.engine, sends);
        finish_block(p, block);
        task = next;
    }
}

/* A block with more hits than it can hold is searched and delivered a part at a time. */
static gillnet_status deliver(struct gn_pipeline *p, struct gn_block *block,
                              struct gn_delivery *delivery, gillnet_error *error)
{
    const struct gn_span *searched = &block->found.searched;
    gillnet_status status = gn_scanner_deliver(p->scanner, delivery, block, error);
    while (status == GILLNET_OK && searched->end < block->owned.end) {
        search(p, &p->scanner->worker, block, searched->end, shorten_blocks(p, *searched), false);
        status = gn_scanner_deliver(p->scanner, delivery, block, error);
    }
    if (status != GILLNET_OK || !block->read_error)
        return status;
    return gn_fail(error, GILLNET_IO_ERROR, "%s",
                   block->read_error == GN_INPUT_SHRANK
                       ? "the input was truncated while it was being read"
                       : strerror(block->read_error));
}

/* ---- The two loops ---- */

static void *help(void *context)
{
    struct helper *helper = context;
    struct gn_pipeline *p = helper->pipeline;
    struct task task = next_helper_task(p, &helper->worker, false);
    for (; task.kind != NOTHING; task = next_helper_task(p, &helper->worker, true)) {
        if (task.kind == START_GPU)
            start_gpu(p);
        else
            fill_and_search(p, &helper->worker, task);
    }
    return NULL;
}

static gillnet_status lead(struct gn_pipeline *p, struct gn_delivery *delivery,
                           gillnet_error *error)
{
    for (;;) {
        const struct task task = next_leader_task(p);
        if (task.kind == START_GPU) {
            start_gpu(p);
        } else if (task.kind == READ) {
            read_next(p, task);
        } else if (task.kind == SEARCH) {
            fill_and_search(p, &p->scanner->worker, task);
        } else {
            const gillnet_status status = deliver(p, task.block, delivery, error);
            if (status != GILLNET_OK || task.block->is_last)
                return status;
            retire_block(p, task.block->found.searched.begin == task.block->owned.begin);
        }
    }
}

/* ---- Beginning and ending ---- */

static struct gn_pipeline *create(gillnet_scanner *scanner)
{
    struct gn_pipeline *p = calloc(1, sizeof *p);
    if (!p)
        return NULL;
    *p = (struct gn_pipeline){.scanner = scanner,
                              .process = getpid(),
                              .helpers = calloc(scanner->threads, sizeof *p->helpers),
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .has_work = PTHREAD_COND_INITIALIZER,
                              .has_news = PTHREAD_COND_INITIALIZER};
    /* A helper may hold two blocks, and as many again may wait behind a slow one. */
    if (p->helpers && gn_ring_create(&p->ring, 4 * scanner->threads - 2))
        return p;
    gn_ring_free(&p->ring);
    free(p->helpers);
    free(p);
    return NULL;
}

static void begin_scan(struct gn_pipeline *p, struct gn_input *input, enum gn_detail detail)
{
    pthread_mutex_lock(&p->lock);
    p->input = input;
    p->queued_up_to = input->next;
    p->detail = detail;
    p->most_starts = SIZE_MAX;
    p->has_ended = p->is_paused = p->cannot_start_threads = false;
    call_helpers(p);
    pthread_mutex_unlock(&p->lock);
}

/* Waits for the helpers, which may still be reading the caller's memory. */
static void end_scan(struct gn_pipeline *p)
{
    pthread_mutex_lock(&p->lock);
    p->input = NULL;
    while (p->busy_count)
        pthread_cond_wait(&p->has_news, &p->lock);
    while (gn_ring_oldest(&p->ring))
        gn_ring_retire(&p->ring);
    pthread_mutex_unlock(&p->lock);
}

gillnet_status gn_pipeline_run(gillnet_scanner *scanner, struct gn_input *input,
                               struct gn_delivery *delivery, gillnet_error *error)
{
    /* A forked child has neither the threads nor the pinned memory. */
    if (!scanner->pipeline || scanner->pipeline->process != getpid())
        scanner->pipeline = create(scanner);
    if (!scanner->pipeline)
        return gn_fail_memory(error, "a scanner's threads");
    begin_scan(scanner->pipeline, input, delivery->detail);
    const gillnet_status status = lead(scanner->pipeline, delivery, error);
    end_scan(scanner->pipeline);
    return status;
}

void gn_pipeline_free(struct gn_pipeline *p)
{
    if (!p || p->process != getpid())
        return;
    pthread_mutex_lock(&p->lock);
    p->is_closing = true;
    pthread_cond_broadcast(&p->has_work);
    pthread_mutex_unlock(&p->lock);
    for (size_t i = 0; i < p->helper_count; i++) {
        pthread_join(p->helpers[i].thread, NULL);
        gn_worker_release(&p->helpers[i].worker);
    }
    gn_ring_free(&p->ring);
    free(p->helpers);
    free(p);
}
