#include "io/stream/ranges.h"

bool source_has(io_stream *source, size_t size, int milliseconds)
{
    const file_stream *file = as_seekable_file(source);
    return file ? file_position(file) + size <= file_size(file)
                : stream_fill(source, size, milliseconds) > 0;
}

bool choose_range(const io_stream *source, size_t at, size_t size, byte_range *range)
{
    range->file = as_seekable_file(source);
    range->offset = range->file ? file_position(range->file) + at : 0;
    range->size = size;
    return range->file || (make_piece(&range->bytes, size) &&
                           gn_vector_append(&range->bytes, stream_bytes(source) + at, size));
}

bool load_range(byte_range *range)
{
    gn_byte_vector *bytes = &range->bytes;
    if (!range->file)
        return true;
    if (!make_piece(bytes, range->size))
        return false;
    const ptrdiff_t got = file_read_fully_at(range->file, bytes->items, range->size, range->offset);
    bytes->count = got > 0 ? (size_t)got : 0;
    return bytes->count == range->size;
}

void skip_source(io_stream *source, size_t size)
{
    if (size <= stream_size(source))
        stream_skip(source, size);
    else
        file_seek((file_stream *)source, file_position((file_stream *)source) + size);
}

bool return_range(io_stream *source, byte_range *range)
{
    if (range->file)
        file_seek((file_stream *)source, range->offset);
    return range->file || stream_unread(source, &range->bytes);
}

const unsigned char *view_source(source_viewer *viewer, size_t at, size_t size, int milliseconds)
{
    io_stream *source = viewer->source;
    if (!source_has(source, at + size, milliseconds))
        return NULL;
    if (at + size <= stream_size(source))
        return stream_bytes(source) + at;
    if (at < viewer->at || at + size > viewer->at + viewer->size) {
        const file_stream *file = (file_stream *)source;
        const ptrdiff_t got =
            file_read_at(file, viewer->seen, sizeof viewer->seen, file_position(file) + at);
        viewer->at = at;
        viewer->size = got > 0 ? (size_t)got : 0;
    }
    return at + size <= viewer->at + viewer->size ? viewer->seen + (at - viewer->at) : NULL;
}
