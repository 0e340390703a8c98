#include "io/gpu/gpu_pool.h"

#include "io/gpu/workspace.h"
#include "lib/base/memory.h"
#include "lib/base/portable.h"
#include "lib/base/threads.h"

enum {
    MOST_GPUS = 64,
    TEXT_FOR_A_GPU = 640 << 20,
    /* Workspaces leave this much free, for the scanners of small and plain files. */
    LEAST_HEADROOM = 32 << 20,
    MOST_HEADROOM = 640 << 20,
    MOST_WORKSPACES = 16,
    LEAST_TEXT = 64 << 10,
    BLOCKS_IN_TEXT = 64,
    /* A batch takes some 10 ms, however small. A core needs about 30 for this. */
    SMALLEST_FILE = 4 << 20,
    /* For a smaller one, the calls that search it cost what a core needs to unpack it. */
    SMALLEST_BATCHED_FILE = 64 << 10,
    /* Batches of small files leave half of a GPU's room to large ones. */
    BATCHES_FOR_A_GPU = 3,
    TEXT_FOR_A_BATCH = TEXT_FOR_A_GPU / 2 / BATCHES_FOR_A_GPU,
    /* These bound the memory for searching them. */
    SEARCHERS_FOR_A_GPU = 32,
    COPIES_IN_BATCH = 32,
    /* For each thread. Less is done within half the time that a GPU takes to start. */
    LEAST_EXPECTED = 16 << 20,
    GENEROUS_RATIO = 32
};

/* The CPU's work that repays starting a GPU, and how long it is timed first. */
#define START_SECONDS 0.5
#define SAMPLE_SECONDS 0.02

struct gpu_pool {
    const gillnet_dict *dict;
    gillnet_scanner_options options;
    gn_task starter;

    pthread_mutex_t lock; /* guards the rest */
    enum { UNTRIED, STARTING, READY, GIVEN_UP } state;
    enum { DRIVER_UNKNOWN, HAS_DRIVER, LACKS_DRIVER } driver;
    gillnet_error failure;
    uint64_t expected, done;
    gpu_pool_work work;
    double first_progress;
    gpu_device devices[MOST_GPUS];
    size_t text_in_use[MOST_GPUS], device_count; /* idle workspaces count too */
    size_t most_text;                            /* for each; lowered if one is short of memory */
    gpu_workspace *idle;
    gpu_searcher *idle_searchers[MOST_GPUS];
    size_t searcher_counts[MOST_GPUS];
    atomic_uint turn;
};

gpu_pool *gpu_pool_create(const gillnet_dict *dict, const gillnet_scanner_options *options)
{
    gpu_pool *pool = calloc(1, sizeof *pool);
    if (pool) {
        pool->dict = dict;
        pool->most_text = TEXT_FOR_A_GPU;
        pool->options = *options;
        pool->options.threads = gn_thread_count(options->threads);
        pool->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    }
    return pool;
}

static void count_work(gpu_pool *pool, const gpu_searcher *searcher)
{
    gillnet_stats stats = {.struct_size = sizeof stats};
    gillnet_scanner_stats(searcher->scanner, &stats);
    pool->work.searched += stats.gpu_bytes;
    pool->work.match_seconds += stats.match_seconds;
    pool->work.deliver_seconds += stats.deliver_seconds;
}

static void free_first_idle(gpu_pool *pool)
{
    gpu_workspace *first = pool->idle;
    count_work(pool, first->searcher);
    pool->text_in_use[first->unpacking.device - pool->devices] -= first->text_capacity;
    pool->idle = first->next;
    workspace_free(first);
}

gpu_pool_work gpu_pool_finish(gpu_pool *pool)
{
    gn_task_wait(&pool->starter);
    while (pool->idle)
        free_first_idle(pool);
    for (size_t i = 0; i < pool->device_count; i++) {
        for (gpu_searcher *first; (first = pool->idle_searchers[i]); searcher_free(first)) {
            pool->idle_searchers[i] = first->next;
            count_work(pool, first);
        }
    }
    return pool->work;
}

void gpu_pool_free(gpu_pool *pool)
{
    if (pool)
        gpu_pool_finish(pool);
    free(pool);
}

const gillnet_dict *gpu_pool_dict(const gpu_pool *pool)
{
    return pool->dict;
}

bool gpu_pool_is_required(const gpu_pool *pool)
{
    return pool->options.engine == GILLNET_ENGINE_GPU;
}

int gpu_pool_next_device(gpu_pool *pool)
{
    uint64_t left = pool->options.devices;
    if (!left)
        return pool->options.device;
    for (unsigned passed = pool->turn++ % (unsigned)__builtin_popcountll(left); passed; passed--)
        left &= left - 1;
    return (int)gn_lowest_bit(left);
}

/* ---- Starting ---- */

static void give_up(gpu_pool *pool, const gillnet_error *why)
{
    if (pool->state != GIVEN_UP)
        pool->failure = *why;
    pool->state = GIVEN_UP;
}

static size_t text_that_fits(const gpu_device *device)
{
    const size_t usable = device->free_bytes - GN_MIN(device->free_bytes, LEAST_HEADROOM);
    const size_t text = (usable - GN_MIN(usable / 4, MOST_HEADROOM)) / WORKSPACE_FACTOR;
    return text < LEAST_TEXT ? 0 : text;
}

/* Nobody looks at the devices or `most_text` until the state says so. Making a scanner sends them
 * the dictionary.
 */
static gillnet_status open_devices(gpu_pool *pool, gillnet_error *error)
{
    gillnet_scanner_options options = pool->options;
    options.engine = GILLNET_ENGINE_GPU;
    gillnet_scanner *scanner = NULL;
    gillnet_status status = gillnet_scanner_create(pool->dict, &options, &scanner, error);
    gillnet_scanner_free(scanner);
    for (uint64_t left = options.devices; status == GILLNET_OK && (left || !pool->device_count);
         left &= left - 1)
        status = gpu_device_open(left ? (int)gn_lowest_bit(left) : options.device,
                                 &pool->devices[pool->device_count++], error);
    for (size_t i = 0; i < pool->device_count; i++)
        pool->most_text = GN_MIN(pool->most_text, text_that_fits(&pool->devices[i]));
    return status;
}

static void start_now(gpu_pool *pool)
{
    pool->state = open_devices(pool, &pool->failure) == GILLNET_OK ? READY : GIVEN_UP;
}

static void start_aside(void *context)
{
    gpu_pool *pool = context;
    gillnet_error error;
    const gillnet_status status = open_devices(pool, &error);
    pthread_mutex_lock(&pool->lock);
    if (status == GILLNET_OK)
        pool->state = READY;
    else
        give_up(pool, &error);
    pthread_mutex_unlock(&pool->lock);
}

void gpu_pool_expect(gpu_pool *pool, uint64_t size)
{
    pthread_mutex_lock(&pool->lock);
    pool->expected = GN_MAX(pool->expected, size);
    pthread_mutex_unlock(&pool->lock);
}

bool gpu_pool_could_take(const gpu_pool *pool, uint64_t size)
{
    return pool->options.engine != GILLNET_ENGINE_CPU &&
           (size >= SMALLEST_FILE || pool->options.block_size);
}

bool gpu_pool_could_batch(const gpu_pool *pool, uint64_t size)
{
    return pool->options.engine != GILLNET_ENGINE_CPU &&
           (pool->options.block_size ? size && size < gpu_pool_batch_text(pool) / COPIES_IN_BATCH
                                     : size >= SMALLEST_BATCHED_FILE && size < SMALLEST_FILE);
}

static bool has_driver(gpu_pool *pool)
{
    if (pool->driver == DRIVER_UNKNOWN)
        pool->driver = gn_driver_is_installed() ? HAS_DRIVER : LACKS_DRIVER;
    return pool->driver == HAS_DRIVER;
}

bool gpu_pool_may_start(gpu_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    const bool is_enough =
        pool->options.block_size || pool->expected / pool->options.threads >= LEAST_EXPECTED;
    const bool may_start =
        gpu_pool_is_required(pool) ||
        (pool->state == UNTRIED ? is_enough && has_driver(pool) : pool->state != GIVEN_UP);
    pthread_mutex_unlock(&pool->lock);
    return may_start;
}

bool gpu_pool_may_take(gpu_pool *pool, uint64_t size)
{
    return gpu_pool_could_take(pool, size) && gpu_pool_may_start(pool);
}

/* A GPU that is required starts when it is first borrowed, so that no file passes it meanwhile. */
void gpu_pool_note_progress(gpu_pool *pool, uint64_t size)
{
    if (gpu_pool_is_required(pool))
        return;
    pthread_mutex_lock(&pool->lock);
    pool->first_progress = pool->done ? pool->first_progress : gn_seconds();
    pool->done += size;
    const double seconds = gn_seconds() - pool->first_progress;
    const double left = (double)pool->expected - (double)pool->done;
    const bool repays =
        gn_gpu_is_open(pool->options.device) ||
        (seconds > SAMPLE_SECONDS && seconds * left > START_SECONDS * (double)pool->done);
    if (pool->state == UNTRIED && pool->options.block_size)
        start_now(pool);
    else if (pool->state == UNTRIED && repays && gn_task_start(&pool->starter, start_aside, pool))
        pool->state = STARTING;
    pthread_mutex_unlock(&pool->lock);
}

/* ---- Lending ---- */

static size_t device_count(const gpu_pool *pool)
{
    return GN_MAX((size_t)__builtin_popcountll(pool->options.devices), 1);
}

/* `text`, unless a block size sets it. */
static size_t text_or_blocks(const gpu_pool *pool, uint64_t text)
{
    const size_t block_size = pool->options.block_size;
    return GN_MIN(block_size ? GN_MAX(BLOCKS_IN_TEXT * block_size, LEAST_TEXT) : text,
                  TEXT_FOR_A_GPU);
}

size_t gpu_pool_batch_text(const gpu_pool *pool)
{
    return text_or_blocks(pool, TEXT_FOR_A_BATCH);
}

size_t gpu_pool_most_batches(const gpu_pool *pool)
{
    return BATCHES_FOR_A_GPU * device_count(pool);
}

static gpu_workspace *take_idle(gpu_pool *pool, size_t least_text, size_t most_text)
{
    gpu_workspace **link = &pool->idle;
    while (*link && ((*link)->text_capacity < least_text || (*link)->text_capacity > most_text))
        link = &(*link)->next;
    gpu_workspace *found = *link;
    *link = found ? found->next : NULL;
    return found;
}

/* Takes room on the GPU that has the most. Idle workspaces, which do not suit, give theirs up.
 * Failing that, half of `text` will do. */
static const gpu_device *reserve_text(gpu_pool *pool, size_t *text)
{
    for (;; free_first_idle(pool)) {
        size_t freest = 0;
        for (size_t i = 1; i < pool->device_count; i++)
            freest = pool->text_in_use[i] < pool->text_in_use[freest] ? i : freest;
        const size_t room = pool->most_text - GN_MIN(pool->text_in_use[freest], pool->most_text);
        if (room >= (pool->idle ? *text : *text / 2)) {
            *text = GN_MIN(*text, room) / 4096 * 4096;
            pool->text_in_use[freest] += *text;
            return &pool->devices[freest];
        }
        if (!pool->idle)
            return NULL;
    }
}

/* An idle workspace will do if it has at least half of `wanted`, and at most `largest`. */
static gpu_workspace *borrow(gpu_pool *pool, size_t wanted, size_t largest)
{
    pthread_mutex_lock(&pool->lock);
    if (pool->state == UNTRIED && gpu_pool_is_required(pool))
        start_now(pool);
    size_t text = pool->state == READY ? GN_MIN(wanted, pool->most_text) : 0;
    gpu_workspace *workspace = text ? take_idle(pool, text / 8192 * 4096, largest) : NULL;
    const gpu_device *device = text && !workspace ? reserve_text(pool, &text) : NULL;
    pthread_mutex_unlock(&pool->lock);
    if (!device)
        return workspace;

    /* A GPU that others have filled since may still have room for smaller batches. */
    gillnet_error error;
    size_t tried = text;
    gillnet_status status = GILLNET_OK;
    while ((status = workspace_create(device, pool->dict, tried, &workspace, &error)) ==
               GILLNET_OUT_OF_MEMORY &&
           tried / 2 >= TEXT_FOR_A_GPU / MOST_WORKSPACES)
        tried = tried / 8192 * 4096;
    pthread_mutex_lock(&pool->lock);
    size_t *in_use = &pool->text_in_use[device - pool->devices];
    *in_use -= text - (workspace ? tried : 0);
    if (status == GILLNET_OUT_OF_MEMORY && *in_use)
        pool->most_text = GN_MIN(pool->most_text, *in_use);
    else if (!workspace)
        give_up(pool, &error);
    pthread_mutex_unlock(&pool->lock);
    return workspace;
}

gpu_workspace *gpu_pool_borrow(gpu_pool *pool, uint64_t size, size_t threads)
{
    const uint64_t share =
        (uint64_t)TEXT_FOR_A_GPU * threads * device_count(pool) / pool->options.threads;
    const uint64_t text =
        GN_MAX(GN_MIN(share, GENEROUS_RATIO * size), TEXT_FOR_A_GPU / MOST_WORKSPACES);
    return borrow(pool, text_or_blocks(pool, text), TEXT_FOR_A_GPU);
}

gpu_workspace *gpu_pool_borrow_for_batch(gpu_pool *pool)
{
    return borrow(pool, gpu_pool_batch_text(pool), gpu_pool_batch_text(pool));
}

static void give_up_if_failed(gpu_pool *pool, const gpu_queue *queue)
{
    if (queue->status != GILLNET_OK)
        give_up(pool, &queue->error);
}

void gpu_pool_return(gpu_pool *pool, gpu_workspace *workspace, uint64_t unpacked)
{
    pthread_mutex_lock(&pool->lock);
    give_up_if_failed(pool, &workspace->unpacking);
    give_up_if_failed(pool, &workspace->searcher->queue);
    pool->work.unpacked += unpacked;
    workspace->next = pool->idle;
    pool->idle = workspace;
    pthread_mutex_unlock(&pool->lock);
}

gpu_searcher *gpu_pool_borrow_searcher(gpu_pool *pool, const gpu_workspace *space)
{
    const gpu_device *device = space->unpacking.device;
    const size_t index = (size_t)(device - pool->devices);
    pthread_mutex_lock(&pool->lock);
    gpu_searcher *searcher = pool->state == READY ? pool->idle_searchers[index] : NULL;
    const bool adds_one =
        pool->state == READY && !searcher && pool->searcher_counts[index] < SEARCHERS_FOR_A_GPU;
    pool->searcher_counts[index] += adds_one;
    if (searcher)
        pool->idle_searchers[index] = searcher->next;
    pthread_mutex_unlock(&pool->lock);
    if (!adds_one)
        return searcher;
    gillnet_error error;
    const gillnet_status status = searcher_create(
        device, pool->dict, gpu_pool_batch_text(pool) / COPIES_IN_BATCH, &searcher, &error);
    if (status != GILLNET_OK && status != GILLNET_OUT_OF_MEMORY)
        gpu_pool_give_up(pool, &error);
    return searcher;
}

void gpu_pool_return_searcher(gpu_pool *pool, gpu_searcher *searcher, uint64_t unpacked)
{
    gpu_searcher **idle = &pool->idle_searchers[searcher->queue.device - pool->devices];
    pthread_mutex_lock(&pool->lock);
    give_up_if_failed(pool, &searcher->queue);
    pool->work.unpacked += unpacked;
    searcher->next = *idle;
    *idle = searcher;
    pthread_mutex_unlock(&pool->lock);
}

bool gpu_pool_is_ready(gpu_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    const bool is_ready = pool->state == READY;
    pthread_mutex_unlock(&pool->lock);
    return is_ready;
}

void gpu_pool_give_up(gpu_pool *pool, const gillnet_error *why)
{
    pthread_mutex_lock(&pool->lock);
    give_up(pool, why);
    pthread_mutex_unlock(&pool->lock);
}

const char *gpu_pool_failure(gpu_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    const bool has_failed = pool->state == GIVEN_UP;
    pthread_mutex_unlock(&pool->lock);
    return has_failed ? pool->failure.message : NULL;
}
