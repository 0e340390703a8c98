/* Decodes gzip from the start of any deflate block (RFC 1951, 1952), without the 32 KiB before it.
 *
 * The output is symbols (gzip_format.h), whose markers are resolved once the window is known. The
 * idea is from pugz (Kerbiriou and Chikhi, 2019) and rapidgzip (Knespel and Brunst, 2023).
 *
 * This decoder never judges a file. It takes whole blocks that are plainly right, and stops before
 * anything else. */
#ifndef GILLNET_IO_CODECS_DEFLATE_H
#define GILLNET_IO_CODECS_DEFLATE_H

#include "io/codecs/gzip_format.h"
#include "lib/base/vector.h"

#include <stdint.h>

enum { DEFLATE_PADDING = 64 };

/* DEFLATE_PADDING bytes past the end can be read. Places in it are counted in bits. */
typedef struct deflate_input {
    const unsigned char *bytes;
    size_t size;
} deflate_input;

typedef struct member_end {
    size_t position; /* in the symbols */
    uint32_t crc, size;
} member_end;

/* Starts zeroed, and can be used again. */
typedef struct deflate_output {
    uint16_t *symbols; /* all the markers lie just before these, in order */
    size_t count;
    GN_VECTOR(member_end) member_ends;
    uint64_t start, end; /* of the blocks, in the input; equal if there are none */
} deflate_output;

void deflate_output_free(deflate_output *out);

/* Decodes the blocks from `start`, until one would start at `stop` or later or the output is some
 * millions. A member's last block includes its trailer and the next member's header. */
void deflate_blocks(deflate_input in, uint64_t start, uint64_t stop, deflate_output *out);

/* The same, from the first place before `stop` that passes for a block with its own codes. Other
 * blocks' headers are too short to be told from chance. */
void deflate_from_guess(deflate_input in, uint64_t stop, deflate_output *out);

#endif
