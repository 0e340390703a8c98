/* What the files of this folder share during one command. */
#ifndef GILLNET_CLI_SEARCH_RUN_H
#define GILLNET_CLI_SEARCH_RUN_H

#include "app/progress.h"
#include "cli/search/search.h"

enum { MOST_REFUSALS_NAMED = 10 };

typedef struct search_run {
    const search_plan *plan;
    const pattern_set *patterns;
    size_t threads;
    struct stat output_info;
    bool in_place;
    struct gpu_pool *gpus;
    struct small_files *batches;  /* NULL for a single input */
    struct output_folder *folder; /* NULL without --output-dir */
    atomic_bool searched_any;
    atomic_bool matched;
    atomic_bool trouble;
    atomic_bool has_unpacked; /* so the files' sizes no longer say how much there is to search */
    _Atomic uint64_t bytes_done;
    _Atomic uint64_t inputs, incomplete_inputs;
    _Atomic uint64_t refusals, refusals_named;

    pthread_mutex_t lock; /* guards these */
    struct seat *seats;
    size_t seat_count;
    gillnet_stats stats;   /* of the scanners that have been freed */
    gillnet_error warning; /* of the last that had one */
    walk sizer;            /* it adds up the files' sizes, as far as anybody has needed */
    uint64_t size_so_far;
    double size_opened,
        size_for_gpu; /* of the files so far, and of those that a GPU could unpack */

    /* These go with the turn at standard output. */
    gillnet_scanner *shared_scanner;
    progress meter;

    ordered_output output; /* last, since it clears itself */
} search_run;

#endif
