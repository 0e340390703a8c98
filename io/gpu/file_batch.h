/* Whole gzip files that are unpacked together. */
#ifndef GILLNET_IO_GPU_FILE_BATCH_H
#define GILLNET_IO_GPU_FILE_BATCH_H

#include "io/gpu/gzip_batch.h"

typedef struct batched_file {
    uint64_t number;
    size_t path;      /* where it is among the paths */
    struct stat info; /* when it was added */
} batched_file;

/* It starts zeroed. */
typedef struct file_batch {
    GN_VECTOR(batched_file) files;
    gn_byte_vector paths;
    uint64_t packed_size;

    gpu_workspace *workspace; /* the caller sets it before unpacking */
    gzip_part *parts;         /* NULL, or one for each file */
    double ratio;             /* of the sound ones' text to their size, or 0 */
} file_batch;

/* Numbers must rise. False if memory ran out. */
bool file_batch_add(file_batch *self, uint64_t number, const char *path, const struct stat *info);

/* NULL if the batch has none of that number. */
const batched_file *file_batch_find(const file_batch *self, uint64_t number);

void file_batch_unpack(file_batch *self, size_t threads);

/* Without a searcher. It has no bytes unless `found` was unpacked, and is still what `opened` is.
 */
device_text file_batch_text(const file_batch *self, const batched_file *found,
                            const file_stream *opened);

void file_batch_free(file_batch *self); /* but not its workspace */

#endif
