#include "ids/flows/stream.h"

/* RFC 7323 bounds the window. A buffer above the other two sizes may shrink; they are guesses. */
enum { LARGEST_WINDOW = 1 << 30, BUSY_CAPACITY = 16 * 1024, IDLE_CAPACITY = 2048 };

/* Moves the waiting pieces that follow without a hole. */
static void drain(stream *self)
{
    const size_t margin = self->abridgment.margin, count = self->waiting.sorted.count;
    const piece *items = self->waiting.sorted.items;
    size_t used = 0;
    for (; used < count && items[used].offset <= stream_end(self); used++) {
        span data = span_after((span){items[used].bytes, items[used].size},
                               stream_end(self) - items[used].offset);
        if (items[used].is_marked && data.size > 2 * margin) {
            const size_t left_out = data.size - 2 * margin - 1;
            append_span(&self->ordered, span_first(data, margin));
            append_byte(&self->ordered, self->abridgment.separator);
            data = span_after(data, data.size - margin);
            self->base += left_out;
            self->abridged += left_out;
        }
        append_span(&self->ordered, data);
    }
    if (used)
        pieces_drop_first(&self->waiting, used);
}

bool stream_add_wordless(stream *self, uint32_t sequence, span data, abridgment how)
{
    const int64_t offset = stream_offset(self, sequence);
    const int64_t after = offset + (int64_t)data.size;
    const int64_t end = (int64_t)stream_end(self);
    if (after <= 0 || offset > end + LARGEST_WINDOW)
        return false;
    self->highest = MAX(self->highest, (uint64_t)after);
    if (offset > end) {
        piece *added = pieces_add(&self->waiting, (uint64_t)offset, data);
        if (added && how.margin) {
            added->is_marked = true;
            self->abridgment = how;
        }
    } else {
        append_span(&self->ordered, span_after(data, (size_t)(end - offset)));
        drain(self);
    }
    return offset >= 0;
}

bool stream_add(stream *self, uint32_t sequence, span data)
{
    return stream_add_wordless(self, sequence, data, (abridgment){0});
}

void stream_forget_marks(stream *self)
{
    for (size_t i = 0; i < self->waiting.sorted.count; i++)
        self->waiting.sorted.items[i].is_marked = false;
}

bool stream_add_urgent(stream *self, uint32_t sequence, span data)
{
    if (self->waiting.sorted.count || stream_offset(self, sequence) != (int64_t)stream_end(self))
        return stream_add(self, sequence, data);
    stream_add(self, sequence, span_first(data, data.size - 1));
    self->first_sequence++;
    return true;
}

void stream_acknowledge(stream *self, uint32_t sequence)
{
    const int64_t offset = stream_offset(self, sequence);
    if (offset > (int64_t)self->acknowledged && offset < (int64_t)stream_end(self) + LARGEST_WINDOW)
        self->acknowledged = (uint64_t)offset;
}

span stream_view(const stream *self, uint64_t from, uint64_t to)
{
    const span head = span_first(buffer_span(&self->ordered), MAX(to, self->base) - self->base);
    return span_after(head, MAX(from, self->base) - self->base);
}

void stream_skip_hole(stream *self)
{
    self->base = self->waiting.sorted.items[0].offset;
    self->ordered.size = 0;
    drain(self);
}

void stream_release(stream *self, uint64_t offset, bool may_idle)
{
    const span kept = stream_view(self, offset, UINT64_MAX);
    /* Moving the bytes only when half can be dropped keeps the copying linear. */
    if (kept.size * 2 >= self->ordered.size)
        return;
    self->base = stream_end(self) - kept.size;
    const size_t capacity = self->ordered.capacity;
    if (may_idle ? capacity > IDLE_CAPACITY
                 : capacity > BUSY_CAPACITY && kept.size < capacity / 16) {
        buffer smaller = {0};
        append_span(&smaller, kept);
        buffer_free(&self->ordered);
        self->ordered = smaller;
    } else {
        memmove(self->ordered.bytes, kept.bytes, kept.size);
        self->ordered.size = kept.size;
    }
}

void stream_add_to_tail(stream *self, span data, size_t size)
{
    if (data.size == 0 && stream_is_tail(self, size))
        return;
    buffer *held = &self->ordered;
    const uint64_t end = stream_end(self) + data.size;
    const span added = span_after(data, data.size - MIN(data.size, size));
    const span kept =
        span_after(buffer_span(held), held->size - MIN(held->size, size - added.size));
    uint8_t *bytes = held->capacity == size ? held->bytes : allocated(malloc(size));
    if (kept.size)
        memmove(bytes, kept.bytes, kept.size);
    if (added.size)
        memcpy(bytes + kept.size, added.bytes, added.size);
    if (bytes != held->bytes)
        free(held->bytes);
    *held = (buffer){bytes, kept.size + added.size, size};
    self->base = end - held->size;
    self->highest = MAX(self->highest, end);
}

void stream_free(stream *self)
{
    self->base = stream_end(self);
    buffer_free(&self->ordered);
    pieces_free(&self->waiting);
}
