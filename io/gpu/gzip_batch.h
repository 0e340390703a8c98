/* One batch of gzip on the GPU: some of one file, or all of many. Each may be one stream, many
 * members or BGZF.
 *
 *   1. In each cell of the packed bytes, a warp guesses where a block starts (guess.cuh).
 *   2. From each guess, a warp measures the blocks up to the next guess that they meet
 *      (inflate.cuh).
 *   3. From each file's known start, the host follows the pieces that join. It never reaches a
 *      wrong guess, which so costs only time.
 *   4. Those pieces are decoded to symbols, and resolved to text (resolve.cuh).
 *   5. Each member's CRC is taken (checksums.cuh). */
#ifndef GILLNET_IO_GPU_GZIP_BATCH_H
#define GILLNET_IO_GPU_GZIP_BATCH_H

#include "io/gpu/arguments.h"
#include "io/gpu/workspace.h"

/* The member that a batch ends in. */
typedef struct open_member {
    uint64_t size;
    uint32_t crc;
} open_member;

/* What a batch has of one file. The caller sets the first four. */
typedef struct gzip_part {
    uint32_t at,
        size; /* in the packed bytes; it starts a cell, and its end is in none of the next's */
    uint32_t first_bit; /* of its first block, from `at`; a part of size 0 has none */
    open_member member;

    deflate_piece all; /* its placed pieces as one */
    uint32_t offset, first_member;
    bool is_sound; /* so far */
} gzip_part;

/* The caller sets the first six, and the rest starts zeroed. */
typedef struct gzip_batch {
    gpu_workspace *workspace;
    uint8_t *text;
    gzip_part *parts;
    size_t part_count;
    bool is_last;     /* each part ends with its file */
    bool needs_whole; /* a part that stops short of that is left out */

    gzip_arguments arguments;
    double longest_work, all_work; /* of the pieces, in the bytes of logs that would take as long */
    /* The host's copies. */
    deflate_piece *pieces;
    placed_piece *placed;
    member_trailer *members;
} gzip_batch;

size_t gzip_cell_size(const gpu_workspace *workspace);

/* Where the file's first block starts, in bits; 0 if its header is unusual, or it has none. */
uint32_t first_gzip_block(const file_stream *file);

/* The steps, in order, once the packed bytes are loaded. Each is false if the GPU has failed, or no
 * part is sound. After the second, the next batch's packed bytes may be loaded. */
bool gzip_batch_measure(gzip_batch *self);
bool gzip_batch_inflate(gzip_batch *self);
bool gzip_batch_check(gzip_batch *self);

void gzip_batch_free(gzip_batch *self);

#endif
