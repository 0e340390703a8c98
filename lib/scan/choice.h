/* Which engine a scan's next block goes to.
 *
 * Under `auto`, a scan begins on the CPU and times it, and asks for the GPU when the matching that
 * is left would take longer than starting that. From then on both are timed, and a block goes to
 * the one that takes less of a thread's time. Threads wait longer as the GPU or its link fills, so
 * the cores get what it has no room for. */
#ifndef GILLNET_SCAN_CHOICE_H
#define GILLNET_SCAN_CHOICE_H

#include "lib/scan/block.h"

enum { GN_MOST_GPUS = 64 };

enum gn_gpu_state { GN_GPU_UNTRIED, GN_GPU_WANTED, GN_GPU_STARTING, GN_GPU_READY, GN_GPU_GIVEN_UP };

/* What the CPU has done with some blocks, in the seconds of single threads. */
struct gn_effort {
    double bytes, hits, match_seconds;
};

struct gn_gpus {
    const struct gn_engine *engines[GN_MOST_GPUS];
    size_t count;
};

struct gn_choice {
    gillnet_engine requested; /* by the caller, as are the next two */
    int device;
    uint64_t devices;
    struct gn_cpu_engine cpu;
    struct gn_gpus gpus; /* once they have been ready */
    enum gn_gpu_state state;
    double start_seconds;
    gillnet_error warning;

    bool may_use_gpu; /* in this scan */
    struct gn_effort effort;
    double missed_seconds; /* that a GPU would have saved in all scans so far */

    /* A thread's seconds for each byte of the latest blocks, or 0 until that is known. */
    double cpu_cost, gpu_cost;
    uint64_t gpu_blocks, choices;
};

void gn_choice_begin_scan(struct gn_choice *choice);

/* For the next block of the thread with that number. A thread always gets the same GPU. */
const struct gn_engine *gn_choose_engine(struct gn_choice *choice, size_t thread);

/* Starting the GPU takes a good part of a second, so it is done in two steps. The first changes
 * nothing in the choice, and needs no lock. */
struct gn_gpu_start {
    struct gn_gpus gpus;
    gillnet_status status;
    double seconds;
};
struct gn_gpu_start gn_start_gpu(const struct gn_choice *choice, gillnet_error *error);
gillnet_status gn_choice_add_gpu(struct gn_choice *choice, const struct gn_gpu_start *start);

/* Learns from a block that was searched, with `remaining` bytes to come on `threads`. */
void gn_choice_learn(struct gn_choice *choice, const struct gn_block *block, uint64_t remaining,
                     size_t threads);

/* Only the first warning is kept. `why` is NULL if there is no need for one. */
void gn_choice_give_up(struct gn_choice *choice, const gillnet_error *why);

#endif
