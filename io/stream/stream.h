/* One stage on the way from a file to its text: the file itself, a decompressor, an archive's
 * member or a change of encoding. Each reads the stage before it, and looks the same to the next.
 *
 * A stage embeds an `io_stream` as its first field. One thread at a time uses it. */
#ifndef GILLNET_IO_STREAM_H
#define GILLNET_IO_STREAM_H

#include "lib/base/vector.h"

#include <gillnet/status.h>

#include <stdatomic.h>
#include <stdint.h>

/* What reading gives, if not a number of bytes. No stage waits long for a pipe: it says that it has
 * paused, so that what has arrived can be answered first. */
enum { STREAM_END = 0, STREAM_FAILED = -1, STREAM_PAUSED = -2 };

/* Against an archive that is made to unpack without end. Logs reach 20 to 1, and zeros in gzip or
 * zip 1,000 to 1. */
#define FIRST_ALLOWANCE (INT64_C(256) << 20)
#define ALLOWANCE_PER_BYTE 10000
#define PAST_ALLOWANCE                                                                             \
    "nested data expands past the limit of 256 MiB plus 10,000 times the file's size"

typedef struct io_stream io_stream;

/* A stage has `read` or `take`, which are not called again after the end or a failure. */
typedef struct stream_ops {
    /* Writes at most `size` bytes, which is below 2 GiB. */
    ptrdiff_t (*read)(io_stream *self, void *buffer, size_t size);
    /* For a stage whose threads have already written the bytes somewhere: it swaps that buffer with
     * the empty `piece`. */
    ptrdiff_t (*take)(io_stream *self, gn_byte_vector *piece);
    void (*destroy)(io_stream *self); /* NULL, or frees what the stage points to */
    /* For a first stage that can pause. A negative time has no end. */
    void (*wait)(io_stream *self, int milliseconds);
} stream_ops;

struct io_stream {
    const stream_ops *ops;
    io_stream *source;     /* NULL for the first stage */
    gn_byte_vector buffer; /* from `start` on, what has been looked at but not yet read */
    size_t start;
    gn_byte_vector spare;
    _Atomic int64_t *allowance; /* NULL, or the bytes that this stage and others may still give */
    bool has_ended;
    char failure[256]; /* empty, or why nothing follows the buffer */
};

/* A zeroed stage of `size` bytes, which owns `source`. NULL if memory ran out; `source` is then
 * still the caller's. */
void *stream_create(size_t size, const stream_ops *ops, io_stream *source);

/* Closes its sources too. Takes NULL. */
void stream_close(io_stream *self);
void stream_close_up_to(io_stream *self, const io_stream *kept);

/* Both return STREAM_FAILED. */
ptrdiff_t stream_fail(io_stream *self, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
ptrdiff_t stream_fail_for_memory(io_stream *self);

ptrdiff_t stream_read(io_stream *self, void *buffer, size_t size);

/* Replaces `piece` with the next bytes, without a copy where the stage can. */
ptrdiff_t stream_take(io_stream *self, gn_byte_vector *piece);

/* After a pause: returns when the pipe has more, or the time has passed. */
void stream_wait(io_stream *self, int milliseconds);

/* ---- Looking ahead ---- */

/* After stream_fill(), this many bytes past the buffered ones can be read, whatever they hold. */
enum { STREAM_PADDING = 64 };

/* Buffers at least `size` bytes, waiting for a pipe no longer than `milliseconds` in all. The
 * result is positive if they are there, and otherwise says why not. */
ptrdiff_t stream_fill(io_stream *self, size_t size, int milliseconds);

static inline const unsigned char *stream_bytes(const io_stream *self)
{
    return self->buffer.items ? (const unsigned char *)self->buffer.items + self->start
                              : (const unsigned char *)"";
}

static inline size_t stream_size(const io_stream *self)
{
    return self->buffer.count - self->start;
}

static inline void stream_skip(io_stream *self, size_t size)
{
    self->start += size;
}

/* Empties `piece`, and makes room for `size` bytes and the padding. False if memory ran out. */
bool make_piece(gn_byte_vector *piece, size_t size);

/* Puts `bytes` back before what is buffered, and empties it. False if memory ran out. */
bool stream_unread(io_stream *self, gn_byte_vector *bytes);

static inline void swap_bytes(gn_byte_vector *a, gn_byte_vector *b)
{
    const gn_byte_vector was_a = *a;
    *a = *b;
    *b = was_a;
}

#endif
