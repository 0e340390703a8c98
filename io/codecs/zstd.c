#include "io/codecs/codecs.h"
#include "io/codecs/frames.h"
#include "lib/base/portable.h"

#include <stdint.h>
#define ZSTD_STATIC_LINKING_ONLY /* for ZSTD_getFrameHeader(), there since 1.4 */
#include <zstd.h>
#include <zstd_errors.h>

enum { LARGEST_WINDOW_LOG = 31, BLOCK_HEADER_SIZE = 3 };

typedef struct zstd_state {
    ZSTD_DCtx *context;
    size_t hint;
    bool owes_output;
} zstd_state;

static void *create_zstd(size_t threads)
{
    (void)threads;
    zstd_state *self = calloc(1, sizeof *self);
    if (self && (self->context = ZSTD_createDCtx())) {
        ZSTD_DCtx_setParameter(self->context, ZSTD_d_windowLogMax, LARGEST_WINDOW_LOG);
        return self;
    }
    free(self);
    return NULL;
}

static const char *run_zstd(void *state, codec_step *step)
{
    zstd_state *self = state;
    const size_t offered =
        self->owes_output ? 0 : input_up_to_block_end(step, self->hint, BLOCK_HEADER_SIZE);
    if (!offered && !self->owes_output)
        return NULL;
    ZSTD_inBuffer in = {step->in, offered, 0};
    ZSTD_outBuffer out = {step->out, step->out_size, 0};
    self->hint = ZSTD_decompressStream(self->context, &out, &in);
    codec_advance(step, step->in_size - in.pos, out.size - out.pos);
    self->owes_output = self->hint && !step->out_size;
    step->between_members = self->hint == 0;
    switch (ZSTD_getErrorCode(self->hint)) {
    case ZSTD_error_no_error:
        return NULL;
    case ZSTD_error_frameParameter_windowTooLarge:
        return "its window is past zstd's limit of 2 GiB";
    case ZSTD_error_memory_allocation:
        return NO_MEMORY;
    case ZSTD_error_dictionary_wrong:
        return "it needs a dictionary";
    case ZSTD_error_prefix_unknown:
        return OTHER_DATA_FOLLOWS;
    default:
        return CORRUPT;
    }
}

static void destroy_zstd(void *state)
{
    ZSTD_freeDCtx(((zstd_state *)state)->context);
    free(state);
}

/* A block's header has, from its lowest bit: whether it is the last, its type (2), and its size. */
static bool measure_frame(frame_view *frame, frame_size *size)
{
    enum { ONE_BYTE_REPEATED = 1, CHECKSUM_SIZE = 4 };
    const unsigned char *bytes = view_frame(frame, 0, ZSTD_FRAMEHEADERSIZE_MAX);
    ZSTD_frameHeader header;
    if (!bytes || ZSTD_getFrameHeader(&header, bytes, ZSTD_FRAMEHEADERSIZE_MAX) != 0)
        return false;
    if (header.frameType == ZSTD_skippableFrame) {
        *size = (frame_size){ZSTD_SKIPPABLEHEADERSIZE + header.frameContentSize, .unpacked = 0};
        return true;
    }
    *size =
        (frame_size){header.headerSize, .header = header.headerSize,
                     .has_checksum = header.checksumFlag, .needs_dictionary = header.dictID != 0};
    for (uint32_t block = 0; !(block & 1); size->unpacked += header.blockSizeMax, size->blocks++) {
        if (!(bytes = view_frame(frame, size->packed, BLOCK_HEADER_SIZE)))
            return false;
        block = bytes[0] | bytes[1] << 8 | (uint32_t)bytes[2] << 16;
        size->packed +=
            BLOCK_HEADER_SIZE + ((block >> 1 & 3) == ONE_BYTE_REPEATED ? 1 : block >> 3);
    }
    size->packed += header.checksumFlag ? CHECKSUM_SIZE : 0;
    size->is_exact = header.frameContentSize != ZSTD_CONTENTSIZE_UNKNOWN;
    if (size->is_exact && header.frameContentSize > size->unpacked)
        return false;
    size->unpacked = GN_MIN(size->unpacked, header.frameContentSize);
    return true;
}

static bool unpack_frames(void **state, const unsigned char *frames, size_t size,
                          gn_byte_vector *out)
{
    if (!*state && !(*state = ZSTD_createDCtx()))
        return false;
    const size_t result = ZSTD_decompressDCtx(*state, out->items, out->capacity, frames, size);
    out->count = ZSTD_isError(result) ? 0 : result;
    return !ZSTD_isError(result);
}

static void destroy_context(void *state)
{
    ZSTD_freeDCtx(state);
}

static const decoder_ops serial = {"zstd", create_zstd, run_zstd, destroy_zstd};
const frame_format zstd_frames = {&serial, measure_frame, unpack_frames, destroy_context};

io_stream *open_zstd(io_stream *packed, size_t threads)
{
    return open_frames(packed, &zstd_frames, threads);
}
