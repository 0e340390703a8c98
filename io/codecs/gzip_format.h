/* What gzip's decoders on the host and on the GPU share (RFC 1951, 1952). */
#ifndef GILLNET_IO_CODECS_GZIP_FORMAT_H
#define GILLNET_IO_CODECS_GZIP_FORMAT_H

#include "lib/base/portable.h"

enum { DEFLATE_WINDOW = 32 << 10, GZIP_TRAILER_SIZE = 8 };

enum { STORED_BLOCK, FIXED_BLOCK, DYNAMIC_BLOCK };

/* A decoder that starts without the window writes 16-bit symbols. One below this is that byte. Any
 * other is a marker: it stands for a byte of the window, from the oldest on. */
enum { FIRST_MARKER = 256 };

/* What a damaged match finds before its member's start; the CRC then fails. If ISA-L met such a
 * match itself, it would count bytes that it never wrote. */
enum { BEFORE_MEMBER = ' ' };

/* The size of the member's header that starts `bytes`, or 0 if it is cut short or unusual. */
GN_INLINE size_t gzip_header_size(const uint8_t *bytes, size_t size)
{
    enum { FIXED_PART = 10, IS_TEXT = 1, HAS_EXTRA = 4, HAS_NAME = 8, HAS_COMMENT = 16 };
    if (size < FIXED_PART + 2 || bytes[0] != 0x1F || bytes[1] != 0x8B || bytes[2] != 8 ||
        bytes[3] & ~(IS_TEXT | HAS_EXTRA | HAS_NAME | HAS_COMMENT))
        return 0;
    size_t at = FIXED_PART;
    if (bytes[3] & HAS_EXTRA)
        at += 2 + (bytes[at] | (size_t)bytes[at + 1] << 8);
    for (int flag = HAS_NAME; flag <= HAS_COMMENT; flag *= 2)
        for (bool in_string = bytes[3] & flag; in_string && at < size; at++)
            in_string = bytes[at] != 0;
    return at < size ? at : 0;
}

#endif
