/* The GPUs on which one command's files are unpacked: when to start them, and their memory.
 *
 * Under `auto`, files begin on the CPU, which is timed. The GPUs start when the rest of the files
 * would take it longer than starting them does. Any thread may make these calls. */
#ifndef GILLNET_IO_GPU_GPU_POOL_H
#define GILLNET_IO_GPU_GPU_POOL_H

#include <gillnet/gillnet.h>

typedef struct gpu_pool gpu_pool;
struct gpu_searcher;
struct gpu_workspace;

/* The options are those of a scanner with every thread. A `block_size` shrinks the batches, and
 * sends a file of any size to the GPU. NULL if memory ran out. */
gpu_pool *gpu_pool_create(const gillnet_dict *dict, const gillnet_scanner_options *options);
void gpu_pool_free(gpu_pool *pool);

const gillnet_dict *gpu_pool_dict(const gpu_pool *pool);
bool gpu_pool_is_required(const gpu_pool *pool); /* the engine is not `auto` */

/* Each GPU's ordinal in turn, for scanners that have one thread. */
int gpu_pool_next_device(gpu_pool *pool);

/* Says that the files have at least this many packed bytes. Beyond the limit, more changes nothing.
 */
#define GPU_POOL_MOST_EXPECTED (UINT64_C(16) << 30)
void gpu_pool_expect(gpu_pool *pool, uint64_t size);

/* Whether that many packed bytes would be worth sending to a GPU that had started: alone, or as a
 * gzip file in a batch with others. */
bool gpu_pool_could_take(const gpu_pool *pool, uint64_t size);
bool gpu_pool_could_batch(const gpu_pool *pool, uint64_t size);

/* Whether a GPU has started, or may soon; and that together with gpu_pool_could_take(). */
bool gpu_pool_may_start(gpu_pool *pool);
bool gpu_pool_may_take(gpu_pool *pool, uint64_t size);

/* The CPU has done this many more. */
void gpu_pool_note_progress(gpu_pool *pool, uint64_t size);

/* For a file of `size` bytes that has `threads` of the command's. NULL if there is none for now. */
struct gpu_workspace *gpu_pool_borrow(gpu_pool *pool, uint64_t size, size_t threads);

/* `unpacked` is the text that it made. If one of its queues has failed, no more is lent. */
void gpu_pool_return(gpu_pool *pool, struct gpu_workspace *workspace, uint64_t unpacked);

/* For batches of small files: the text of each, and how many may be under way. */
size_t gpu_pool_batch_text(const gpu_pool *pool);
size_t gpu_pool_most_batches(const gpu_pool *pool);
struct gpu_workspace *gpu_pool_borrow_for_batch(gpu_pool *pool);

/* For one file's text in such a workspace, as above. */
struct gpu_searcher *gpu_pool_borrow_searcher(gpu_pool *pool, const struct gpu_workspace *space);
void gpu_pool_return_searcher(gpu_pool *pool, struct gpu_searcher *searcher, uint64_t unpacked);

/* For other work than unpacking: whether scanners for the GPU can be made at once, and that one of
 * them has failed. */
bool gpu_pool_is_ready(gpu_pool *pool);
void gpu_pool_give_up(gpu_pool *pool, const gillnet_error *why);

/* NULL, or why no more is lent. It lasts as long as the pool. */
const char *gpu_pool_failure(gpu_pool *pool);

/* What the GPUs have done, once all is returned. This frees their memory. */
typedef struct gpu_pool_work {
    uint64_t unpacked, searched; /* in bytes of text */
    double match_seconds, deliver_seconds;
} gpu_pool_work;
gpu_pool_work gpu_pool_finish(gpu_pool *pool);

#endif
