/* What the host and the kernels of this folder tell each other. */
#ifndef GILLNET_IO_GPU_ARGUMENTS_H
#define GILLNET_IO_GPU_ARGUMENTS_H

#include "io/codecs/gzip_format.h"

enum { WARP = 32, PLAIN_THREADS = 256, WIDE_THREADS = 1024 };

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
    uint32_t is_last; /* nothing is left of the files after these bytes */

    /* The packed bytes are divided into equal cells. Each belongs to one file, and at most one
     * piece starts in it. A start that the host does not give is guessed. */
    uint32_t cell_bits, cell_count;
    uint32_t *file_ends; /* in bytes */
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

enum { LARGEST_ZSTD_FRAME = 32 << 20, FRAME_THREADS = 512, XXH64_LANES = 4 };

typedef struct zstd_frame {
    uint32_t start, end; /* of its blocks, in the packed bytes */
    uint32_t first_block, block_count;
    uint32_t offset; /* of its text */
    bool has_checksum, is_bad;
    unsigned long long size;
} zstd_frame;

/* Only kernels read this. Its places are in the packed bytes, and 0 is none. */
typedef struct zstd_block {
    uint32_t frame, end;
    uint32_t literal_kind, literal_count, literals_at, literals_end, streams, tree_at;
    uint32_t sequence_count, sequences_at, tables_at[3];
    uint8_t table_kinds[3];
    bool has_words; /* where its sequences go, and then its decoded literals */
    uint32_t first_word;
    uint32_t size, recent[3]; /* its text, and the offsets that it leaves to the next */
} zstd_block;

typedef struct zstd_arguments {
    const uint8_t *packed;
    zstd_frame *frames;
    zstd_block *blocks;
    uint64_t *words;
    size_t word_count;
    unsigned long long *words_used;
    uint8_t *text;
} zstd_arguments;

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

/* ---- JSON Lines ---- */

enum { LINE_SEGMENT = 16 << 10 }; /* bytes for a warp */

typedef struct kept_line {
    uint32_t start, size, number; /* in the text */
    uint32_t at;                  /* among the bytes that are kept */
} kept_line;

typedef struct json_tally {
    uint32_t lines, bytes; /* that would be kept, if there were room */
    uint32_t size;         /* of the text's whole lines */
} json_tally;

typedef struct json_arguments {
    const uint8_t *text;
    uint32_t size, parts_values;
    uint8_t *copy;
    uint32_t *lines_before; /* each segment; at first, those that end in it */
    uint32_t *line_ends;
    uint32_t *hits; /* their starts, in order */
    kept_line *kept;
    json_tally *tally;
    uint32_t line_count, hit_count, most_kept, most_kept_bytes;
} json_arguments;

#endif
