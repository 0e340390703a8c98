/* The measurements that need a GPU. Each repeats the haystack to at least `bytes`. */
#ifndef GILLNET_BENCH_GPU_H
#define GILLNET_BENCH_GPU_H

#include "contest.h"

/* Asks in a child, so that this process has still not started the driver. */
bool gpu_is_usable(const workload *w);

/* Each engine from a cold start, by the size of the input. Call it before the others. */
void measure_engine_choice(contest *c, const workload *w, size_t bytes);

/* Counts the bytes read and those written: what the GPU's memory can move. */
void measure_device_copy(contest *c, const workload *w, size_t bytes);
void measure_device(contest *c, const workload *w, size_t bytes);
/* Beside the copy from pinned memory that bounds it. */
void measure_file(contest *c, const workload *w, size_t bytes, size_t threads);
void measure_rows(contest *c, const workload *w, size_t bytes, size_t threads);

#endif
