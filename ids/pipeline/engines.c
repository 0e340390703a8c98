#include "ids/pipeline/engines.h"

#include "app/messages.h"

#include <inttypes.h>

/* After a search that was wasted, a thread leaves this many blocks alone. A guess. */
enum { BLOCKS_AFTER_WASTE = 15 };

enum { LARGEST_SEARCH = 8 * 1024 * 1024 };

/* As the library has them for an H100: the bytes a second that one thread can send and that the
 * link carries, and the saving that repays the driver's start. */
#define THREAD_RATE 3e9
#define LINK_RATE 25e9
#define DRIVER_SECONDS 0.45

/* Fewer bytes for each thread are timed with cold caches. */
#define LEAST_SAMPLE 4e6

static gillnet_scanner_options options_for_thread(const engines *self)
{
    gillnet_scanner_options options = scanner_options_for(&self->compute);
    options.threads = 1;
    if (self->searches_blocks && !options.block_size) /* one launch for each of our blocks */
        options.block_size = LARGEST_SEARCH;
    return options;
}

engines *engines_open(const compute_options *compute, size_t thread_count,
                      const literal_index *index, const gillnet_dict *words, bool searches_blocks)
{
    engines *self = allocate_zeroed(sizeof *self);
    *self = (engines){*compute, words, searches_blocks,
                      allocate_zeroed(thread_count * sizeof *self->threads),
                      .thread_count = thread_count};
    const gillnet_scanner_options options = options_for_thread(self);
    for (size_t i = 0; i < thread_count; i++) {
        scanner_set *lender =
            i && options.engine == GILLNET_ENGINE_GPU ? &self->threads->rows : NULL;
        if (!scanner_set_open(&self->threads[i].rows, index, words, &options, lender)) {
            engines_free(self);
            return NULL;
        }
    }
    return self;
}

void engines_search_block(engines *self, size_t thread, frame_block *decoded)
{
    thread_engines *own = &self->threads[thread];
    if (own->blocks_to_pass)
        own->blocks_to_pass--;
    else if (self->searches_blocks &&
             !block_search(decoded, self->is_gpu_ready ? own->blocks_on_gpu
                                                       : own->rows.scanners[GROUP_WORDS]))
        own->blocks_to_pass = BLOCKS_AFTER_WASTE;
}

/* A machine without a GPU deserves no warning. */
static void start_gpu(void *context)
{
    engines *self = context;
    gillnet_scanner_options options = options_for_thread(self);
    options.engine = GILLNET_ENGINE_GPU;
    gillnet_status status = GILLNET_OK;
    for (size_t i = 0; i < self->thread_count && status == GILLNET_OK; i++)
        status = gillnet_scanner_create(self->words, &options, &self->threads[i].blocks_on_gpu,
                                        &self->gpu_failure);
    if (status == GILLNET_NO_DEVICE)
        *self->gpu_failure.message = 0;
    self->is_gpu_ready = status == GILLNET_OK;
}

/* A run that has read much is likely to read as much again. */
static bool would_gpu_pay(const engines *self, size_t remaining)
{
    const double threads = (double)self->compute.threads;
    const double on_cpu = self->searching_seconds / self->searched_bytes / threads;
    const double on_gpu = 1 / MIN(threads * THREAD_RATE, LINK_RATE);
    return self->searched_bytes >= LEAST_SAMPLE * threads &&
           (on_cpu - on_gpu) * MAX((double)remaining, self->searched_bytes) > DRIVER_SECONDS;
}

bool engines_learn(engines *self, const frame_block *decoded, size_t remaining)
{
    const bool has_failed = *decoded->error.message;
    if (self->compute.engine != GILLNET_ENGINE_AUTO)
        return !has_failed;
    if (has_failed && self->is_gpu_ready) { /* the block's packets are searched as rows instead */
        self->is_gpu_ready = false;
        self->gpu_failure = decoded->error;
    }
    /* Frames that have to be copied come no faster than the CPU searches them. */
    if (self->has_tried_gpu || !decoded->searched_bytes || !decoded->file.mapping)
        return true;
    self->searched_bytes += (double)decoded->searched_bytes;
    self->searching_seconds += decoded->times.searching;
    self->has_tried_gpu = would_gpu_pay(self, remaining);
    if (self->has_tried_gpu)
        (void)gn_task_start(&self->gpu_starter, start_gpu, self);
    return true;
}

static void add_stats(gillnet_stats *sum, const gillnet_scanner *scanner)
{
    gillnet_stats stats = {.struct_size = sizeof stats};
    if (scanner)
        gillnet_scanner_stats(scanner, &stats);
    sum->cpu_bytes += stats.cpu_bytes;
    sum->gpu_bytes += stats.gpu_bytes;
    sum->warning = sum->warning ? sum->warning : stats.warning;
}

void engines_report(engines *self)
{
    gn_task_wait(&self->gpu_starter);
    gillnet_stats sum = {0};
    for (const thread_engines *each = self->threads; each < self->threads + self->thread_count;
         each++) {
        for (int group = 0; group < SCANNER_COUNT; group++)
            add_stats(&sum, owns_scanner(&each->rows, group) ? each->rows.scanners[group] : NULL);
        add_stats(&sum, each->blocks_on_gpu);
    }
    if (sum.warning)
        warn_user("%s", sum.warning);
    else if (*self->gpu_failure.message)
        warn_user("%s; the CPU does the work", self->gpu_failure.message);
    if (self->compute.stats)
        complain("searched %" PRIu64 " bytes on the CPU and %" PRIu64 " on the GPU; threads: %zu",
                 sum.cpu_bytes, sum.gpu_bytes, self->compute.threads);
}

void engines_free(engines *self)
{
    if (!self)
        return;
    gn_task_wait(&self->gpu_starter);
    for (size_t i = 0; i < self->thread_count; i++) {
        scanner_set_free(&self->threads[i].rows);
        gillnet_scanner_free(self->threads[i].blocks_on_gpu);
    }
    free(self->threads);
    free(self);
}
