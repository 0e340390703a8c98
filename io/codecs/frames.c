#include "io/codecs/frames.h"

#include "io/stream/pool.h"
#include "io/stream/ranges.h"
#include "lib/base/portable.h"

enum {
    /* Frames are grouped to about this many unpacked bytes, which stay in a core's own cache. */
    GROUP_SIZE = 1 << 20,
    /* Besides one for each thread: the pool's spare jobs, and the pieces that readers hold. */
    SPARE_GROUPS = 5,
    /* A frame that a pipe has not finished by then is read as it comes. */
    FRAME_PATIENCE_MS = 50
};

typedef struct group {
    const frame_format *format;
    void *state;
    byte_range packed;
    gn_byte_vector unpacked;
    size_t room;
    bool is_sound;
} group;

typedef struct frame_stream {
    io_stream base;
    const frame_format *format;
    job_pool *groups;
    size_t largest_frame; /* packed and unpacked together */
    decoder serial;
    bool in_serial_frame;
    bool stays_serial; /* a group has failed */
} frame_stream;

struct frame_view {
    source_viewer source;
    size_t start, limit;
};

static void unpack_group(void *job)
{
    group *self = job;
    self->is_sound = load_range(&self->packed) && make_piece(&self->unpacked, self->room) &&
                     self->format->unpack(&self->state, (unsigned char *)self->packed.bytes.items,
                                          self->packed.size, &self->unpacked);
}

static void destroy_group(void *job)
{
    group *self = job;
    if (self->state)
        self->format->destroy(self->state);
    free(self->packed.bytes.items);
    free(self->unpacked.items);
}

const unsigned char *view_frame(frame_view *frame, size_t at, size_t size)
{
    const bool has_begun = stream_size(frame->source.source) > frame->start;
    return at < frame->limit ? view_source(&frame->source, frame->start + at, size,
                                           has_begun ? FRAME_PATIENCE_MS : 0)
                             : NULL;
}

bool measure_frame_in_file(const file_stream *file, uint64_t offset, const frame_format *format,
                           size_t limit, frame_size *size)
{
    file_stream unbuffered = {{.ops = file->base.ops},
                              file->fd,
                              .info = file->info,
                              .start = file->start,
                              .bytes_read = offset};
    frame_view frame = {{.source = &unbuffered.base}, 0, limit};
    return format->measure(&frame, size) && size->unpacked <= limit && size->packed <= limit &&
           source_has(&unbuffered.base, size->packed, 0);
}

/* Returns false once the next frame is not one for a group. */
static bool submit_group(const frame_stream *self, group *next)
{
    io_stream *packed = self->base.source;
    frame_view frame = {{.source = packed}, 0, self->largest_frame};
    next->format = self->format;
    next->room = 0;
    bool goes_on = true;
    for (frame_size size; goes_on && GN_MAX(next->room, frame.start) < GROUP_SIZE;) {
        goes_on = self->format->measure(&frame, &size) && size.unpacked <= frame.limit &&
                  size.packed <= frame.limit - size.unpacked &&
                  source_has(packed, frame.start + size.packed, FRAME_PATIENCE_MS);
        frame.start += goes_on ? size.packed : 0;
        next->room += goes_on ? size.unpacked : 0;
    }
    if (!frame.start || !choose_range(packed, 0, frame.start, &next->packed))
        return false;
    skip_source(packed, frame.start);
    pool_submit(self->groups);
    return goes_on;
}

/* The serial decoder reads the groups again. It gives what lies before the damage, and names it. */
static bool give_groups_back(frame_stream *self)
{
    byte_range *ranges[MOST_JOBS];
    size_t count = 0;
    for (group *oldest; (oldest = pool_oldest(self->groups)); pool_retire(self->groups))
        ranges[count++] = &oldest->packed;
    self->stays_serial = true;
    while (count)
        if (!return_range(self->base.source, ranges[--count]))
            return false;
    return true;
}

static ptrdiff_t take_frames(io_stream *stage, gn_byte_vector *piece)
{
    frame_stream *self = (frame_stream *)stage;
    while (!self->stays_serial) {
        if (self->in_serial_frame) {
            const ptrdiff_t got = decoder_take(&self->serial, stage, piece, true);
            if (got != STREAM_END)
                return got;
            self->in_serial_frame = false;
        }
        for (group *next; (next = pool_vacant(self->groups)) && submit_group(self, next);)
            continue;
        group *oldest = pool_oldest(self->groups);
        if (!oldest) {
            const ptrdiff_t supply = stream_fill(stage->source, 1, 0);
            if (supply <= 0)
                return supply;
            self->in_serial_frame = true;
            decoder_begin_member(&self->serial);
        } else if (oldest->is_sound) {
            swap_bytes(piece, &oldest->unpacked);
            pool_retire(self->groups);
            if (piece->count)
                return (ptrdiff_t)piece->count;
        } else if (!give_groups_back(self)) {
            return stream_fail_for_memory(stage);
        }
    }
    return decoder_take(&self->serial, stage, piece, false);
}

static void close_frames(io_stream *stage)
{
    frame_stream *self = (frame_stream *)stage;
    pool_destroy(self->groups);
    decoder_close(&self->serial);
}

io_stream *open_frames(io_stream *packed, const frame_format *format, size_t threads)
{
    static const stream_ops ops = {.take = take_frames, .destroy = close_frames};
    static const job_kind groups = {sizeof(group), unpack_group, destroy_group};
    frame_stream *self = stream_create(sizeof *self, &ops, packed);
    if (!self)
        return NULL;
    self->format = format;
    self->serial = (decoder){format->serial, .threads = threads};
    self->largest_frame = MEMORY_PER_THREAD * threads / (threads + SPARE_GROUPS);
    self->groups = pool_create(&groups, threads);
    self->stays_serial = !self->groups;
    return &self->base;
}
