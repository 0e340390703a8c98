/* A scanner runs each scan alone if the input is small or on the GPU, and otherwise in a pipeline.
 */
#ifndef GILLNET_SCAN_SCANNER_H
#define GILLNET_SCAN_SCANNER_H

#include "lib/scan/choice.h"
#include "lib/scan/delivery.h"
#include "lib/scan/input.h"
#include "lib/scan/worker.h"

struct gillnet_scanner {
    const gillnet_dict *dict;
    size_t threads, block_size;
    gillnet_stats stats;
    struct gn_choice choice; /* during a scan with a pipeline, guarded by its lock */
    struct gn_worker worker; /* the calling thread's */
    struct gn_block block;   /* for scans without a pipeline */
    struct gn_pipeline *pipeline;
};

/* Searches all of the input, and delivers what it holds. */
gillnet_status gn_scanner_run(gillnet_scanner *scanner, struct gn_input *input,
                              struct gn_delivery *delivery, gillnet_error *error);

/* The starts to give the next block. */
size_t gn_scanner_block_size(const gillnet_scanner *scanner, const struct gn_input *input,
                             const struct gn_engine *engine);

/* Gives the engine that can read these bytes in a GPU's memory, unless there are none. */
gillnet_status gn_scanner_check_device(gillnet_scanner *scanner, const void *bytes, size_t size,
                                       const struct gn_engine **gpu, gillnet_error *error);

/* Adds the block's latest search to the statistics, and delivers it. */
gillnet_status gn_scanner_deliver(gillnet_scanner *scanner, struct gn_delivery *delivery,
                                  struct gn_block *block, gillnet_error *error);

/* A pipeline's threads read and search blocks in any order, while the calling thread delivers them
 * in the input's order, and searches too when it has none to deliver. This makes scanner->pipeline
 * when it is first needed. */
gillnet_status gn_pipeline_run(gillnet_scanner *scanner, struct gn_input *input,
                               struct gn_delivery *delivery, gillnet_error *error);

void gn_pipeline_free(struct gn_pipeline *pipeline);

#endif
