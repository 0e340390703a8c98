/* The parts of the gzip codec that its files share. */
#ifndef GILLNET_IO_CODECS_GZIP_H
#define GILLNET_IO_CODECS_GZIP_H

#include "io/codecs/decoder.h"
#include "io/codecs/deflate.h"

/* All that is needed to go on from the start of a block. */
typedef struct gzip_place {
    unsigned bit;                /* of the next byte */
    const unsigned char *window; /* the last DEFLATE_WINDOW bytes */
    uint32_t crc, size;          /* of the member so far */
} gzip_place;

extern const decoder_ops isal_decoder;

/* Makes a decoder that has not been used go on from `place`. It may take a byte of `packed`. False
 * if memory ran out. */
bool isal_resume(decoder *self, io_stream *packed, const gzip_place *place);

/* `piece_size` is 0, or for tests the packed size of every piece. */
io_stream *open_split_gzip(io_stream *packed, size_t threads, size_t piece_size);

/* For tests, since ISA-L would hide a splitter that gave up: the packed bytes that it has decoded
 * itself, and those of them that came from right guesses. */
typedef struct split_counts {
    uint64_t decoded, guessed;
} split_counts;
split_counts count_split(const io_stream *split);

#endif
