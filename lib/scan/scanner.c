#include "lib/scan/scanner.h"

#include "lib/base/status.h"
#include "lib/base/threads.h"

#include <stdlib.h>

/* The sizes of blocks were chosen by hand, with `make bench` on a 16-thread Xeon and an H100. */
enum {
    UNTIMED = 1 << 14, /* the clock would cost a smaller block too much */
    SMALLEST_BLOCK = 1 << 16,
    CACHED_BLOCK = 1 << 18, /* read or folded, and still in the second cache when it is searched */
    MEMORY_BLOCK = 1 << 20,
    LINK_BLOCK = 1 << 20,   /* the few that a thread takes turns with stay in the caches */
    STAGED_BLOCK = 1 << 21, /* of which a thread has one */
    FOLDED_DEVICE_BLOCK = 1 << 28,
    LARGEST_BLOCK = 15 << 27 /* which leaves room for the longest margin below 2^31 */
};

static gillnet_status open_gpu(gillnet_scanner *scanner, gillnet_error *error)
{
    const struct gn_gpu_start start = gn_start_gpu(&scanner->choice, error);
    return gn_choice_add_gpu(&scanner->choice, &start);
}

gillnet_status gillnet_scanner_create(const gillnet_dict *dict,
                                      const gillnet_scanner_options *options, gillnet_scanner **out,
                                      gillnet_error *error)
{
    *out = NULL;
    gillnet_scanner_options ours;
    struct gn_cpu_engine cpu;
    gillnet_status status =
        gn_import_struct(&ours, sizeof ours, options, "gillnet_scanner_options", error);
    if (status == GILLNET_OK)
        status = gn_cpu_open(dict, ours.instruction_set, &cpu, error);
    if (status != GILLNET_OK)
        return status;
    if (!dict)
        return gn_fail(error, GILLNET_INVALID_ARGUMENT, "a scanner needs a dictionary");
    if ((unsigned)ours.engine > GILLNET_ENGINE_GPU)
        return gn_fail(error, GILLNET_INVALID_ARGUMENT, "engine %d is unknown", (int)ours.engine);

    gillnet_scanner *scanner = calloc(1, sizeof *scanner);
    if (!scanner)
        return gn_fail_memory(error, "a scanner");
    scanner->dict = dict;
    scanner->choice.cpu = cpu;
    scanner->worker.cpu = &scanner->choice.cpu.engine;
    scanner->threads = scanner->stats.threads = gn_thread_count(ours.threads);
    scanner->block_size = GN_MIN(ours.block_size, (size_t)LARGEST_BLOCK);
    scanner->stats.instruction_set = cpu.name;
    scanner->choice.requested = ours.engine;
    scanner->choice.device = ours.device;
    scanner->choice.devices = ours.devices;
    if (ours.engine == GILLNET_ENGINE_GPU)
        status = open_gpu(scanner, error);
    if (status == GILLNET_OK)
        *out = scanner;
    else
        gillnet_scanner_free(scanner);
    return status;
}

void gillnet_scanner_free(gillnet_scanner *scanner)
{
    if (!scanner)
        return;
    gn_pipeline_free(scanner->pipeline);
    gn_worker_release(&scanner->worker);
    gn_block_release(&scanner->block);
    free(scanner);
}

void gillnet_scanner_stats(const gillnet_scanner *scanner, gillnet_stats *stats)
{
    gillnet_stats ours = scanner->stats;
    ours.gpu_start_seconds = scanner->choice.start_seconds;
    ours.warning = scanner->choice.warning.message[0] ? scanner->choice.warning.message : NULL;
    gn_export_struct(stats, &ours, sizeof ours);
}

size_t gn_scanner_block_size(const gillnet_scanner *scanner, const struct gn_input *input,
                             const struct gn_engine *engine)
{
    const bool folds = scanner->dict->view.traits.folds_text;
    if (scanner->block_size)
        return scanner->block_size;
    if (input->memory_kind == GN_ON_DEVICE)
        return folds ? FOLDED_DEVICE_BLOCK : LARGEST_BLOCK;
    size_t size = CACHED_BLOCK;
    if (engine->ops->is_gpu) {
        size = input->ops == &gn_memory_input ? STAGED_BLOCK : LINK_BLOCK;
    } else if (input->ops == &gn_memory_input) {
        /* Smaller towards the end, so that several threads finish together. */
        const uint64_t left = input->end - input->next;
        const uint64_t share = scanner->threads > 1 ? left / (2 * scanner->threads) : left;
        size = GN_MAX(GN_MIN(share, folds ? CACHED_BLOCK : MEMORY_BLOCK), SMALLEST_BLOCK);
    }
    return GN_MAX(size, 4 * (size_t)gn_margin(scanner->dict));
}

gillnet_status gn_scanner_deliver(gillnet_scanner *scanner, struct gn_delivery *delivery,
                                  struct gn_block *block, gillnet_error *error)
{
    if (block->status != GILLNET_OK)
        return gn_fail(error, block->status, "%s", block->error.message);
    gillnet_stats *stats = &scanner->stats;
    const uint32_t size = block->found.searched.end - block->found.searched.begin;
    *(block->on_gpu ? &stats->gpu_bytes : &stats->cpu_bytes) += size;
    stats->read_seconds += block->read_seconds;
    stats->match_seconds += block->match_seconds;
    block->read_seconds = block->match_seconds = 0;
    const bool is_timed = size >= UNTIMED && delivery->detail != GN_COUNT;
    const double start = is_timed ? gn_seconds() : 0;
    const gillnet_status status = gn_deliver(delivery, block, error);
    stats->deliver_seconds += is_timed ? gn_seconds() - start : 0;
    return status;
}

/* For input that other threads could not help with. */
static gillnet_status run_alone(gillnet_scanner *scanner, struct gn_input *input,
                                struct gn_delivery *delivery, const struct gn_engine *engine,
                                gillnet_error *error)
{
    struct gn_block *block = &scanner->block;
    block->found.detail = delivery->detail;
    block->most_hits = GN_MOST_HITS;
    gillnet_status status = GILLNET_OK;
    while (status == GILLNET_OK && input->next < input->end) {
        input->ops->cut(input, block, gn_scanner_block_size(scanner, input, engine));
        if (block->status != GILLNET_OK)
            return gn_scanner_deliver(scanner, delivery, block, error);
        const bool is_timed = block->text.size >= UNTIMED;
        for (uint32_t from = block->owned.begin; status == GILLNET_OK && from < block->owned.end;
             from = block->found.searched.end) {
            const double start = is_timed ? gn_seconds() : 0;
            block->status =
                gn_worker_search(&scanner->worker, block, from, engine, from > block->owned.begin);
            block->match_seconds = is_timed ? gn_seconds() - start : 0;
            status = gn_scanner_deliver(scanner, delivery, block, error);
        }
    }
    return status;
}

gillnet_status gn_scanner_check_device(gillnet_scanner *scanner, const void *bytes, size_t size,
                                       const struct gn_engine **gpu, gillnet_error *error)
{
    if (scanner->choice.requested == GILLNET_ENGINE_CPU)
        return gn_fail(error, GILLNET_INVALID_ARGUMENT,
                       "the CPU engine cannot scan data in GPU memory");
    if (!size)
        return GILLNET_OK;
    const gillnet_status status =
        scanner->choice.gpus.count ? GILLNET_OK : open_gpu(scanner, error);
    *gpu = scanner->choice.gpus.engines[0];
    return status == GILLNET_OK ? (*gpu)->ops->check_input(*gpu, bytes, size, error) : status;
}

static gillnet_status run_on_device(gillnet_scanner *scanner, struct gn_input *input,
                                    struct gn_delivery *delivery, gillnet_error *error)
{
    const struct gn_engine *gpu = NULL;
    const gillnet_status status =
        gn_scanner_check_device(scanner, input->bytes, input->limit - input->origin, &gpu, error);
    input->gpu = gpu;
    return status == GILLNET_OK && gpu ? run_alone(scanner, input, delivery, gpu, error) : status;
}

gillnet_status gn_scanner_run(gillnet_scanner *scanner, struct gn_input *input,
                              struct gn_delivery *delivery, gillnet_error *error)
{
    input->dict = scanner->dict;
    input->query = &delivery->query;
    if (input->memory_kind == GN_ON_DEVICE)
        return run_on_device(scanner, input, delivery, error);
    gn_choice_begin_scan(&scanner->choice);
    const struct gn_engine *engine = gn_choose_engine(&scanner->choice, 0);
    if (input->ops != &gn_memory_input ||
        input->end - input->next > gn_scanner_block_size(scanner, input, engine))
        return gn_pipeline_run(scanner, input, delivery, error);
    return run_alone(scanner, input, delivery, engine, error);
}
