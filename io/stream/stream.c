#include "io/stream/stream.h"

#include "lib/base/memory.h"
#include "lib/base/portable.h"
#include "lib/base/threads.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>

enum {
    /* Small enough for malloc() to reuse from one file to the next. */
    LEAST_FILL = 96 << 10,
    /* Still in the core's own cache when the next stage reads it. */
    TAKEN_PIECE = 256 << 10,
    LARGEST_READ = 1 << 30
};

void *stream_create(size_t size, const stream_ops *ops, io_stream *source)
{
    io_stream *self = calloc(1, size);
    if (self) {
        self->ops = ops;
        self->source = source;
    }
    return self;
}

void stream_close(io_stream *self)
{
    stream_close_up_to(self, NULL);
}

void stream_close_up_to(io_stream *self, const io_stream *kept)
{
    for (io_stream *source; self != kept; self = source) {
        source = self->source;
        if (self->ops->destroy)
            self->ops->destroy(self);
        free(self->buffer.items);
        free(self->spare.items);
        free(self);
    }
}

ptrdiff_t stream_fail(io_stream *self, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(self->failure, sizeof self->failure, format, arguments);
    va_end(arguments);
    return STREAM_FAILED;
}

ptrdiff_t stream_fail_for_memory(io_stream *self)
{
    return stream_fail(self, "out of memory");
}

void stream_wait(io_stream *self, int milliseconds)
{
    while (self->source)
        self = self->source;
    self->ops->wait(self, milliseconds);
}

static bool is_over(const io_stream *self)
{
    return self->has_ended || *self->failure;
}

static ptrdiff_t how_it_ended(const io_stream *self)
{
    return *self->failure ? STREAM_FAILED : STREAM_END;
}

/* A stage that fails without a reason of its own has its source's. */
static ptrdiff_t note_result(io_stream *self, ptrdiff_t result)
{
    self->has_ended = result == STREAM_END;
    if (result == STREAM_FAILED && !*self->failure)
        stream_fail(self, "%s", self->source->failure);
    if (result > 0 && self->allowance && atomic_fetch_sub(self->allowance, result) < result)
        stream_fail(self, PAST_ALLOWANCE);
    return result;
}

static ptrdiff_t read_stage(io_stream *self, void *buffer, size_t size)
{
    return note_result(self, self->ops->read(self, buffer, GN_MIN(size, (size_t)LARGEST_READ)));
}

/* Adds the stage's next bytes to `to`: at most `size`, unless they come as a piece. */
static ptrdiff_t append_more(io_stream *self, gn_byte_vector *to, size_t size)
{
    if (is_over(self))
        return how_it_ended(self);
    if (self->ops->read) {
        if (!gn_vector_reserve(to, size + STREAM_PADDING))
            return stream_fail_for_memory(self);
        const ptrdiff_t got = read_stage(self, to->items + to->count, size);
        to->count += got > 0 ? (size_t)got : 0;
        return got;
    }
    gn_byte_vector *piece = to->count ? &self->spare : to;
    piece->count = 0;
    const ptrdiff_t got = note_result(self, self->ops->take(self, piece));
    if (got > 0 && piece != to && !gn_vector_append(to, piece->items, piece->count))
        return stream_fail_for_memory(self);
    return got;
}

static ptrdiff_t buffer_more(io_stream *self, size_t size)
{
    /* Moving no more bytes than were read keeps the cost linear. */
    if (self->start >= stream_size(self)) {
        gn_vector_drop_front(&self->buffer, self->start);
        self->start = 0;
    }
    const size_t room = LEAST_FILL - GN_MIN(self->buffer.count, (size_t)LEAST_FILL);
    const ptrdiff_t got = append_more(self, &self->buffer, size <= room ? room : size + LEAST_FILL);
    if (got > 0 && !gn_vector_reserve(&self->buffer, STREAM_PADDING)) {
        self->buffer.count -= (size_t)got;
        return stream_fail_for_memory(self);
    }
    return got;
}

ptrdiff_t stream_fill(io_stream *self, size_t size, int milliseconds)
{
    for (double deadline = 0; stream_size(self) < size;) {
        const ptrdiff_t got = buffer_more(self, size - stream_size(self));
        if (got > 0)
            continue;
        if (got != STREAM_PAUSED)
            return got;
        const double now = 1000 * gn_seconds();
        deadline = deadline > 0 ? deadline : now + milliseconds;
        if (milliseconds >= 0 && now >= deadline)
            return STREAM_PAUSED;
        stream_wait(self, milliseconds < 0 ? -1 : (int)(deadline - now) + 1);
    }
    return 1;
}

ptrdiff_t stream_read(io_stream *self, void *buffer, size_t size)
{
    if (!stream_size(self) && self->ops->read)
        return is_over(self) ? how_it_ended(self) : read_stage(self, buffer, size);
    const ptrdiff_t filled = stream_fill(self, 1, 0);
    if (filled <= 0)
        return filled;
    size = GN_MIN(size, stream_size(self));
    memcpy(buffer, stream_bytes(self), size);
    stream_skip(self, size);
    return (ptrdiff_t)size;
}

ptrdiff_t stream_take(io_stream *self, gn_byte_vector *piece)
{
    piece->count = 0;
    if (!stream_size(self))
        return append_more(self, piece, TAKEN_PIECE);
    swap_bytes(piece, &self->buffer);
    if (self->start)
        gn_vector_drop_front(piece, self->start);
    self->start = 0;
    return (ptrdiff_t)piece->count;
}

/* With small pages, 2 GB of zstd on 16 threads took a tenth longer. */
bool make_piece(gn_byte_vector *piece, size_t size)
{
    const size_t huge_page = 2 << 20;
    piece->count = 0;
    size += STREAM_PADDING;
    if (size <= piece->capacity || size < huge_page / 2)
        return gn_vector_reserve(piece, size);
    gn_vector_free(piece);
    size = gn_round_up(size, huge_page);
    if (!(piece->items = aligned_alloc(huge_page, size)))
        return false;
    madvise(piece->items, size, MADV_HUGEPAGE);
    piece->capacity = size;
    return true;
}

bool stream_unread(io_stream *self, gn_byte_vector *bytes)
{
    if (!gn_vector_append(bytes, stream_bytes(self), stream_size(self)) ||
        !gn_vector_reserve(bytes, STREAM_PADDING))
        return false;
    swap_bytes(bytes, &self->buffer);
    self->start = bytes->count = 0;
    return true;
}
