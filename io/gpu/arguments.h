/* What the host and the kernels of this folder tell each other. */
#ifndef GILLNET_IO_GPU_ARGUMENTS_H
#define GILLNET_IO_GPU_ARGUMENTS_H

#include "io/codecs/gzip_format.h"

enum { WARP = 32, PLAIN_THREADS = 256, WIDE_THREADS = 1024 };
#define ALL_LANES 0xFFFFFFFFu

/* ---- gzip. Places in the packed bytes are counted in bits, from the batch's start. ---- */

enum {
    /* Bounds are checked only once for a block's header, which is shorter than this. */
    PACKED_PADDING = 1024,
    CRC_SEGMENT = 2048 /* bytes for a thread */
};

#define NO_START UINT32_MAX

/* The blocks from one guessed start on, as far as the next that they meet. */
typedef struct deflate_piece {
    uint32_t start, end; /* equal if there are no whole blocks */
    uint32_t size;       /* of their text */
    uint32_t members;    /* that end in it */
    uint32_t open_size;  /* of the text after the last of those */
    uint32_t blocks, ends_file;
} deflate_piece;

/* A piece that follows on from the last, and where its text goes. */
typedef struct placed_piece {
    uint32_t start, end;
    uint32_t offset;
    uint32_t first_member;
    uint32_t history; /* how much of the window belongs to the same member */
} placed_piece;

typedef struct member_trailer {
    uint32_t end; /* in the text */
    uint32_t crc, size;
    uint32_t found_crc; /* of its text in this batch */
} member_trailer;

typedef struct gzip_arguments {
    const uint32_t *packed;
    uint32_t packed_size; /* in bytes */
    uint32_t is_last;     /* they end with the file */
    uint32_t first_bit;

    /* The packed bytes are divided into equal cells, and at most one piece starts in each. */
    uint32_t cell_bits, cell_count;
    uint32_t *starts;
    deflate_piece *pieces;
    uint32_t most_text, most_members;

    /* One more of each follows these: its offset, or its end, is the text's size. */
    const placed_piece *placed;
    member_trailer *members;
    uint32_t placed_count, member_count;
    uint32_t group_size; /* in pieces: see resolve.cuh */

    uint16_t *symbols;
    uint8_t *text; /* aligned; the window lies before it */
} gzip_arguments;

/* ---- zstd ---- */

enum { XXH64_LANES = 4 };

typedef struct frame_arguments {
    const uint8_t *const *packed;
    const size_t *packed_sizes;
    const uint8_t *const *texts;
    const size_t *rooms;
    size_t *sizes; /* SIZE_MAX is written for a frame whose checksum is wrong */
} frame_arguments;

/* ---- Text ---- */

enum { CHECKED_CHUNK = 16 };

typedef struct check_arguments {
    const uint8_t *text;
    uint32_t size;
    uint32_t refuses_nul, needs_utf8;
    uint32_t *first_refused; /* starts as UINT32_MAX */
} check_arguments;

enum { LINE_SLOT = 4096, LINE_REACH = 64 << 10 };

/* The kernel widens it to whole lines, with the terminators on both sides. It makes it empty if an
 * edge is further off than LINE_REACH. */
typedef struct line_span {
    uint32_t begin, end;
} line_span;

typedef struct line_arguments {
    const uint8_t *text;
    uint32_t size, terminator;
    line_span *spans;
    uint8_t *slots; /* one for each span, which is copied there if it fits */
} line_arguments;

#endif
