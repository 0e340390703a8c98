/* The formats that a GPU unpacks.
 *
 * An unpacker never judges a file. It declines one that is damaged or unusual, or that it cannot
 * divide among enough warps, and the CPU's decoder then says what the file gives. */
#ifndef GILLNET_IO_GPU_UNPACKER_H
#define GILLNET_IO_GPU_UNPACKER_H

#include "io/gpu/gzip_batch.h"

typedef enum batch_outcome {
    BATCH_HAS_MORE,
    BATCH_IS_LAST,
    BATCH_DECLINED /* also if the workspace's `unpacking` queue has failed */
} batch_outcome;

typedef struct text_batch {
    uint8_t *text; /* one of the workspace's */
    size_t size;
    batch_outcome outcome;
} text_batch;

/* How far a file has been unpacked. It starts with the first three, and zeros. */
typedef struct unpacking {
    gpu_workspace *workspace;
    const file_stream *file;
    size_t threads;
    uint64_t bit;    /* where the next batch starts */
    text_batch last; /* the one before it */
    size_t loaded;   /* this and the next are gzip's: the packed bytes that are on the device */
    open_member member;
    double lost_work;
} unpacking;

/* Sets batch->size, unless it declines. */
typedef batch_outcome batch_unpacker(unpacking *self, text_batch *batch);
batch_unpacker unpack_gzip_batch, unpack_zstd_batch;

/* Whether the file starts with a frame that is small enough. */
bool can_unpack_zstd(const file_stream *file);

/* A batch takes as long as its longest piece, which one warp works on, `slowness` times as slowly
 * as a core would. False once the cores would have been well ahead. Work is in bytes of text. */
static inline bool keeps_up_with_cores(unpacking *self, double longest, double total,
                                       double slowness)
{
    const double patience = 256e6; /* about half a second of a core */
    self->lost_work += longest * slowness - total / (double)self->threads;
    return self->lost_work < patience;
}

#endif
