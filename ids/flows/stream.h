/* One direction of a TCP connection, put back in order. Offsets count from its first byte. */
#ifndef IDS_FLOWS_STREAM_H
#define IDS_FLOWS_STREAM_H

#include "ids/util/pieces.h"

/* How a segment that holds no word is shortened: to this many bytes at each end, with a byte that
 * no word has between them. */
typedef struct abridgment {
    uint16_t margin; /* 0 leaves it whole */
    uint8_t separator;
} abridgment;

typedef struct stream {
    uint32_t first_sequence;
    abridgment abridgment; /* for the waiting pieces that are marked */
    uint64_t abridged;     /* the bytes left out of `ordered`; those before them have moved up */
    uint64_t base;         /* the offset of `ordered` */
    buffer ordered;        /* what has come without a hole, and some reader still needs */
    pieces waiting;        /* what lies beyond a hole */
    uint64_t acknowledged;
    uint64_t highest; /* the end of the furthest segment */
} stream;

static inline uint64_t stream_end(const stream *self)
{
    return self->base + self->ordered.size;
}

/* Where parsing and inspection may read to: as far as the receiver has acknowledged. A capture of
 * one direction has no acknowledgments, so a long run without any is taken as received. */
static inline uint64_t stream_ready_end(const stream *self)
{
    enum { MOST_UNACKNOWLEDGED = 256 * 1024 }; /* a guess */
    const uint64_t end = stream_end(self);
    return end > self->acknowledged + MOST_UNACKNOWLEDGED ? end : MIN(end, self->acknowledged);
}

/* Negative for a sequence number before the first byte. */
static inline int64_t stream_offset(const stream *self, uint32_t sequence)
{
    const uint64_t near = stream_end(self);
    return (int64_t)near + (int32_t)(sequence - self->first_sequence - (uint32_t)near);
}

/* Bytes that came before keep their place. Returns false for a segment that lies before the start
 * or implausibly far ahead. */
bool stream_add(stream *self, uint32_t sequence, span data);

/* The same for a segment that holds no word. If it has to wait, it will join the stream abridged.
 */
bool stream_add_wordless(stream *self, uint32_t sequence, span data, abridgment how);

/* For new lists. */
void stream_forget_marks(stream *self);

/* As stream_add(), where the last byte is urgent. Receivers take that one out of band, so it is
 * left out if the segment is the next in order. */
bool stream_add_urgent(stream *self, uint32_t sequence, span data);
void stream_acknowledge(stream *self, uint32_t sequence);

/* The part of that range that is held. */
span stream_view(const stream *self, uint64_t from, uint64_t to);

/* Drops the ordered bytes and goes on at the first waiting ones. */
void stream_skip_hole(stream *self);

/* Allows the bytes before `offset` to be dropped. If the stream `may_idle`, spare room is freed
 * too. */
void stream_release(stream *self, uint64_t offset, bool may_idle);

/* Adds the next bytes, possibly none, and keeps only the last `size`, in just that much memory. So
 * what a flow is charged does not depend on how its bytes came. */
void stream_add_to_tail(stream *self, span data, size_t size);

static inline bool stream_is_tail(const stream *self, size_t size)
{
    return self->ordered.capacity == size || self->ordered.capacity == 0;
}

void stream_free(stream *self);

#endif
