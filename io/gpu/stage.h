/* A decompressing stage whose work a GPU can take over, and hand back.
 *
 * It stands after the CPU's stage for the same file, and both give the same text. Neither resumes
 * from the other's state: the one that takes over passes over what has been given already. The GPU
 * does that in a moment. The CPU takes its usual time, so a file that the GPU declines costs about
 * what it would have without one, and gives exactly the same. */
#ifndef GILLNET_IO_GPU_STAGE_H
#define GILLNET_IO_GPU_STAGE_H

#include "io/gpu/small_files.h"

/* `on_cpu` unpacks the format `name` from the start of its source, and has not been read. It is
 * returned itself unless the pool may take the file. */
io_stream *add_gpu_stage(io_stream *on_cpu, const char *name, gpu_pool *pool, size_t threads);

/* The same for a file that may be in a batch, as the input of that number. */
io_stream *add_batched_stage(io_stream *on_cpu, const char *name, gpu_pool *pool,
                             small_files *batches, uint64_t number);

/* NULL for any other stage. */
gpu_pool *gpu_pool_of(const io_stream *stage);

/* The stage's next bytes where they lie, after the last `behind` that have been read. They last
 * until it is next used. The size is 0 if they are not on a GPU. */
device_text gpu_stage_peek(io_stream *stage, size_t behind);
void gpu_stage_skip(io_stream *stage, size_t size);

/* Whether the GPU has declined the file, or failed, so that all of the rest is the CPU's. */
bool gpu_stage_has_fallen_back(const io_stream *stage);

#endif
