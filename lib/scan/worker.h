/* One thread's means of searching blocks, on either engine. */
#ifndef GILLNET_SCAN_WORKER_H
#define GILLNET_SCAN_WORKER_H

#include "lib/engine/expressions.h"
#include "lib/scan/block.h"
#include "lib/scan/normalized.h"

/* Starts as {cpu}. */
struct gn_worker {
    const struct gn_engine *cpu, *gpu;
    size_t number;                   /* among its scanner's, from 0 */
    void *cpu_context, *gpu_context; /* made when first needed */
    struct gn_expression_search *expressions;
    struct gn_gpu_expressions *gpu_expressions;
    struct gn_sorter sorter;
    struct gn_normalized normalized;
    uint32_t step; /* how many starts are thought to fit the limit on hits; 0 if all do */
};

/* Fills block->found for the block's starts from `from` on: for all of them, unless they have too
 * many hits to hold at once. `is_loaded` says that this worker has just sent the block, or searched
 * it, on the same engine. */
gillnet_status gn_worker_search(struct gn_worker *worker, struct gn_block *block, uint32_t from,
                                const struct gn_engine *engine, bool is_loaded);

/* Starts the GPU on a block that has starts, without waiting. gn_worker_search() must come next. */
gillnet_status gn_worker_send(struct gn_worker *worker, struct gn_block *block,
                              const struct gn_engine *engine);

void gn_worker_release(struct gn_worker *worker);

#endif
