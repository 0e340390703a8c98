/* Chooses how to read gzip, and reads BGZF: the kind that bgzip writes, whose members are small and
 * state their size. */
#include "io/codecs/gzip.h"

#include "io/codecs/codecs.h"
#include "io/codecs/frames.h"
#include "lib/base/portable.h"

#include <libdeflate.h>

enum {
    /* Splitting does half as much work again as ISA-L, which on two threads overlaps the search. */
    FEWEST_THREADS_TO_SPLIT = 3,
    BGZF_HEADER_SIZE = 18
};

static bool is_bgzf(const unsigned char *bytes, size_t size)
{
    return size >= BGZF_HEADER_SIZE && memcmp(bytes, "\x1F\x8B\x08\x04", 4) == 0 &&
           memcmp(bytes + 12, "BC\2\0", 4) == 0;
}

static bool measure_member(frame_view *member, frame_size *size)
{
    const unsigned char *bytes = view_frame(member, 0, BGZF_HEADER_SIZE);
    if (!bytes || !is_bgzf(bytes, BGZF_HEADER_SIZE))
        return false;
    size->packed = 1 + (bytes[16] | (size_t)bytes[17] << 8);
    if (size->packed < BGZF_HEADER_SIZE + GZIP_TRAILER_SIZE ||
        !(bytes = view_frame(member, size->packed - GZIP_TRAILER_SIZE, GZIP_TRAILER_SIZE)))
        return false;
    size->unpacked = gn_load8(bytes) >> 32;
    return true;
}

static bool unpack_members(void **state, const unsigned char *members, size_t size,
                           gn_byte_vector *out)
{
    if (!*state && !(*state = libdeflate_alloc_decompressor()))
        return false;
    for (size_t at = 0, used = 0, written = 0; at < size; at += used, out->count += written)
        if (libdeflate_gzip_decompress_ex(*state, members + at, size - at, out->items + out->count,
                                          out->capacity - out->count, &used,
                                          &written) != LIBDEFLATE_SUCCESS)
            return false;
    return true;
}

static void destroy_decompressor(void *state)
{
    libdeflate_free_decompressor(state);
}

io_stream *open_gzip(io_stream *packed, size_t threads)
{
    static const frame_format bgzf = {&isal_decoder, measure_member, unpack_members,
                                      destroy_decompressor};
    if (is_bgzf(stream_bytes(packed), stream_size(packed)))
        return open_frames(packed, &bgzf, threads);
    return threads < FEWEST_THREADS_TO_SPLIT ? open_decoder(packed, &isal_decoder, threads)
                                             : open_split_gzip(packed, threads, 0);
}
