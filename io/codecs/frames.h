/* Decompresses, on several threads, a stream of frames that need nothing of each other and whose
 * headers say where they end: zstd's frames, and the members of BGZF. */
#ifndef GILLNET_IO_CODECS_FRAMES_H
#define GILLNET_IO_CODECS_FRAMES_H

#include "io/codecs/decoder.h"
#include "io/stream/file.h"

/* The next frame, of which nothing may be there yet. */
typedef struct frame_view frame_view;

/* The frame's bytes from `at` on. NULL if they have not come, or the frame is too large to hold. */
const unsigned char *view_frame(frame_view *frame, size_t at, size_t size);

typedef struct frame_size {
    size_t packed;
    size_t unpacked; /* at most */
    /* These are set only for zstd. */
    size_t header, blocks;
    bool is_exact, has_checksum, needs_dictionary;
} frame_size;

typedef struct frame_format {
    /* For a frame that is too large to hold, is of another kind, or is damaged. */
    const decoder_ops *serial;
    /* Goes by its headers. False if the frame is for the serial decoder. */
    bool (*measure)(frame_view *frame, frame_size *size);
    /* Appends whole frames to `out`, which has room. *state starts NULL, and is kept for the next
     * call. False after any failure. */
    bool (*unpack)(void **state, const unsigned char *frames, size_t size, gn_byte_vector *out);
    void (*destroy)(void *state);
} frame_format;

extern const frame_format zstd_frames;

io_stream *open_frames(io_stream *packed, const frame_format *format, size_t threads);

/* On any thread. False unless a whole frame is there, with no more than `limit` bytes, packed or
 * not. */
bool measure_frame_in_file(const file_stream *file, uint64_t offset, const frame_format *format,
                           size_t limit, frame_size *size);

#endif
