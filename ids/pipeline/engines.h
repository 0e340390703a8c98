/* The scanners of all the threads, and when `--engine auto` sends blocks to the GPU. */
#ifndef IDS_PIPELINE_ENGINES_H
#define IDS_PIPELINE_ENGINES_H

#include "app/compute.h"
#include "ids/detect/selector.h"
#include "ids/pipeline/block.h"
#include "lib/base/threads.h"

typedef struct thread_engines {
    scanner_set rows;
    gillnet_scanner *blocks_on_gpu; /* only under `auto` */
    size_t blocks_to_pass;          /* without a search, because the last was wasted */
} thread_engines;

typedef struct engines {
    compute_options compute;
    const gillnet_dict *words;
    bool searches_blocks;
    thread_engines *threads;
    size_t thread_count;

    double searched_bytes, searching_seconds; /* of blocks on the CPU */
    bool has_tried_gpu;
    gn_task gpu_starter;
    atomic_bool is_gpu_ready;
    gillnet_error gpu_failure; /* empty if there was none */
} engines;

/* Borrows `index`, and `words`, which may be NULL. Complains and returns NULL on failure. */
engines *engines_open(const compute_options *compute, size_t thread_count,
                      const literal_index *index, const gillnet_dict *words, bool searches_blocks);

/* Called by that thread. */
void engines_search_block(engines *self, size_t thread, frame_block *decoded);

/* Call it for each block in order, with the bytes that are known to follow. Returns false if its
 * search failed, and the CPU may not take over. */
bool engines_learn(engines *self, const frame_block *decoded, size_t remaining);

/* Warns of a GPU that was given up, and gives the figures for --stats. No thread may be busy. */
void engines_report(engines *self);

/* Accepts NULL. */
void engines_free(engines *self);

#endif
