/* HTTP/2's frames (RFC 9113). One that belongs to no open stream is a transaction of its own. */
#include "ids/protocols/anomalies.h"
#include "ids/protocols/hpack.h"
#include "ids/protocols/http2_fields.h"
#include "ids/protocols/http2_streams.h"
#include "ids/protocols/parser.h"

enum {
    DATA,
    HEADERS,
    PRIORITY,
    RST_STREAM,
    SETTINGS,
    PUSH_PROMISE,
    PING,
    GOAWAY,
    WINDOW_UPDATE,
    CONTINUATION
};
enum { END_STREAM = 1, END_HEADERS = 4, PADDED = 8, HAS_PRIORITY = 0x20 };
enum { HEADER_SIZE = 9, SETTING_SIZE = 6, USUAL_LONGEST_FRAME = 16384, ID_MASK = 0x7fffffff };

static const char preface[] = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";

typedef struct frame_header {
    uint32_t size, stream;
    uint8_t type, flags;
} frame_header;

typedef struct http2_side {
    frame_header frame;     /* the latest */
    uint32_t left, padding; /* of its content, and after that */
    uint32_t data_stream;   /* that of the latest DATA */
    frame_header opening;   /* the frame that began `block` */
    buffer block;
    hpack_decoder decoder;
    bool has_begun, is_in_block, is_block_cut;
    bool has_gap, is_lost; /* the second, until it has found a frame */
} http2_side;

typedef struct http2_state {
    http2_side sides[2];
    stream_set streams;
    uint32_t highest_stream;
} http2_state;

static frame_header take_header(cursor *in)
{
    frame_header header = {.size = take_number(in, 3)};
    header.type = (uint8_t)take_number(in, 1);
    header.flags = (uint8_t)take_number(in, 1);
    header.stream = take_number(in, 4) & ID_MASK;
    return header;
}

static bool has_right_size(frame_header header)
{
    switch (header.type) {
    case PRIORITY:
        return header.size == 5;
    case RST_STREAM:
    case WINDOW_UPDATE:
        return header.size == 4;
    case SETTINGS:
        return header.size % SETTING_SIZE == 0;
    case PING:
        return header.size == 8;
    default:
        return header.type != GOAWAY || header.size >= 8;
    }
}

/* ---- Blocks of headers ---- */

static void end_block(session *owner, direction dir, bool is_whole)
{
    http2_state *state = owner->state;
    http2_side *side = &state->sides[dir];
    if (!side->is_in_block)
        return;
    side->is_in_block = false;
    http2_stream *stream = get_stream(owner, &state->streams, side->opening.stream);
    uint32_t size;
    for (cursor in = {.rest = buffer_span(&side->block)}; hpack_take_table_size(&in, &size);)
        publish_number(sink_of_stream(owner, stream, dir), FIELD_HTTP2_TABLE_SIZE, size);
    buffer decoded = {0};
    const bool has_room = !is_overfull(owner);
    is_whole &= !side->is_block_cut && has_room;
    const bool is_decoded =
        has_room && hpack_decode(owner, &side->decoder, buffer_span(&side->block), &decoded);
    if (!is_whole)
        hpack_miss(&side->decoder);
    take_stream_head(owner, stream, dir, buffer_span(&decoded), is_whole && is_decoded,
                     side->opening.type == PUSH_PROMISE);
    buffer_free(&decoded);
    release_body(owner, &side->block);
    if (side->opening.type == HEADERS && (side->opening.flags & END_STREAM))
        end_stream_message(owner, &state->streams, stream, dir);
}

static void add_to_block(session *owner, http2_side *side, span piece)
{
    if (!side->is_in_block || side->is_block_cut)
        return;
    const size_t room = LONGEST_HTTP2_HEAD - side->block.size;
    side->is_block_cut = piece.size > room;
    owner->shared->counts->of[COUNT_HEAD_LIMIT] += side->is_block_cut;
    collect_up_to(owner, &side->block, span_first(piece, room), LONGEST_HTTP2_HEAD);
}

/* ---- Frames ---- */

/* Once for a stream, which may be NULL. */
static void publish_type(field_sink to, http2_stream *stream, uint8_t type)
{
    const uint16_t bit = stream && type <= CONTINUATION ? (uint16_t)(1 << type) : 0;
    if (!bit || !(stream->messages[to.direction].frame_types & bit))
        publish_number(to, FIELD_HTTP2_FRAME_TYPE, type);
    if (bit)
        stream->messages[to.direction].frame_types |= bit;
}

static void publish_control(field_sink to, frame_header header, cursor in)
{
    if (!has_right_size(header)) {
        to.owner->shared->counts->of[COUNT_PARSE_ERRORS]++;
        publish_anomaly(to, HTTP2_INVALID_FRAME_LENGTH);
        return;
    }
    take_bytes(&in, header.type == GOAWAY || header.type == PRIORITY ? 4 : 0); /* a stream */
    if (header.type == GOAWAY || header.type == RST_STREAM)
        publish_number(to, FIELD_HTTP2_ERROR_CODE, take_number(&in, 4));
    else if (header.type == PRIORITY)
        publish_number(to, FIELD_HTTP2_PRIORITY, take_number(&in, 1));
    else if (header.type == WINDOW_UPDATE)
        publish_number(to, FIELD_HTTP2_WINDOW, take_number(&in, 4) & ID_MASK);
    while (header.type == SETTINGS && in.rest.size >= SETTING_SIZE)
        publish(to, FIELD_HTTP2_SETTING, take_bytes(&in, SETTING_SIZE));
}

static void take_control(session *owner, direction dir, frame_header header, span content)
{
    stream_set *streams = &((http2_state *)owner->state)->streams;
    http2_stream *stream = header.stream ? find_stream(streams, header.stream) : NULL;
    const field_sink to = stream ? sink_of_stream(owner, stream, dir) : open_message(owner, dir);
    publish_type(to, stream, header.type);
    publish_control(to, header, (cursor){.rest = content});
    if (header.type == DATA)
        publish_anomaly(to, HTTP2_DATA_STREAM_ZERO);
    if (!stream) {
        publish_number(to, FIELD_HTTP2_STREAM, header.stream);
        set_progress(to, PROGRESS_DONE);
    } else if (header.type == RST_STREAM) {
        close_stream(owner, streams, stream);
    }
}

static bool carries_message(frame_header header)
{
    return header.stream &&
           (header.type <= HEADERS || header.type == PUSH_PROMISE || header.type == CONTINUATION);
}

/* What comes before a frame's content. Of a frame that carries no message, that is all that is
 * read. */
static size_t size_of_start(frame_header header)
{
    if (!carries_message(header))
        return MIN(header.size, USUAL_LONGEST_FRAME);
    const size_t padding = header.type != CONTINUATION && (header.flags & PADDED);
    const size_t rest = header.type == PUSH_PROMISE                               ? 4
                        : header.type == HEADERS && (header.flags & HAS_PRIORITY) ? 5
                                                                                  : 0;
    return MIN(header.size, padding + rest);
}

static void start_frame(session *owner, direction dir, frame_header header, cursor start)
{
    http2_state *state = owner->state;
    http2_side *side = &state->sides[dir];
    if (header.type != CONTINUATION)
        end_block(owner, dir, false);
    side->frame = header;
    side->left = header.size - (uint32_t)start.rest.size;
    if (!carries_message(header)) {
        take_control(owner, dir, header, start.rest);
        return;
    }
    const uint32_t padding =
        take_number(&start, header.type != CONTINUATION && (header.flags & PADDED));
    side->padding = MIN(padding, side->left);
    side->left -= side->padding;
    if (header.type == PUSH_PROMISE)
        header.stream = take_number(&start, 4) & ID_MASK;
    if (header.type == CONTINUATION && side->is_in_block)
        header.stream = side->opening.stream;
    state->highest_stream = MAX(state->highest_stream, header.stream);
    http2_stream *stream = get_stream(owner, &state->streams, header.stream);
    const field_sink to = sink_of_stream(owner, stream, dir);
    publish_type(to, stream, header.type);
    if (header.type == HEADERS && start.rest.size == 5)
        publish_number(to, FIELD_HTTP2_PRIORITY, start.rest.bytes[4]);
    if (header.type == DATA) {
        side->data_stream = header.stream;
    } else if (header.type != CONTINUATION) {
        side->opening = header;
        side->is_in_block = true;
        side->is_block_cut = false;
    }
}

static void end_frame(session *owner, direction dir)
{
    http2_state *state = owner->state;
    const frame_header header = state->sides[dir].frame;
    owner->message_ended[dir] = true;
    if (!carries_message(header))
        return;
    if (header.type != DATA && (header.flags & END_HEADERS))
        end_block(owner, dir, true);
    http2_stream *stream = find_stream(&state->streams, header.stream);
    if (stream && header.type == DATA && (header.flags & END_STREAM))
        end_stream_message(owner, &state->streams, stream, dir);
}

/* Returns how much of the data belongs to the frame. */
static size_t take_content(session *owner, direction dir, span data)
{
    http2_state *state = owner->state;
    http2_side *side = &state->sides[dir];
    const span piece = span_first(data, side->left);
    const size_t padding = MIN(side->padding, data.size - piece.size);
    side->left -= (uint32_t)piece.size;
    side->padding -= (uint32_t)padding;
    http2_stream *stream = find_stream(&state->streams, side->frame.stream);
    if (side->frame.type == DATA && stream)
        take_stream_data(owner, stream, dir, piece);
    else if (carries_message(side->frame))
        add_to_block(owner, side, piece);
    return piece.size + padding;
}

/* ---- Finding frames after a gap ---- */

static bool is_likely(const http2_state *state, span data)
{
    enum { MOST_MISSED_STREAMS = 2000 }; /* a guess */
    static const uint8_t flags[] = {0x09, 0x2d, 0, 0, 0x01, 0x0c, 0x01, 0, 0, 0x04};
    const frame_header header = take_header(&(cursor){.rest = data});
    const bool is_for_connection =
        header.type == SETTINGS || header.type == PING || header.type == GOAWAY;
    return header.type <= CONTINUATION && !(header.flags & ~flags[header.type]) &&
           data.bytes[5] < 0x80 && has_right_size(header) &&
           (header.type == WINDOW_UPDATE || is_for_connection == (header.stream == 0)) &&
           header.stream <= state->highest_stream + MOST_MISSED_STREAMS;
}

/* Drops what precedes a likely frame, as more of the latest body. False if it needs more bytes. */
static bool find_frame(session *owner, direction dir, span *rest)
{
    http2_state *state = owner->state;
    size_t at = 0;
    for (; at + HEADER_SIZE <= rest->size; at++) {
        const span here = span_after(*rest, at);
        const uint32_t size = load32(here.bytes) >> 8;
        const span next = span_after(here, HEADER_SIZE + size);
        if (size <= USUAL_LONGEST_FRAME && is_likely(state, here) &&
            (next.size < HEADER_SIZE || is_likely(state, next)))
            break;
    }
    http2_stream *stream = find_stream(&state->streams, state->sides[dir].data_stream);
    if (stream)
        take_stream_data(owner, stream, dir, span_first(*rest, at));
    *rest = span_after(*rest, at);
    return rest->size >= HEADER_SIZE;
}

static void lose_place(http2_side *side)
{
    side->has_gap = side->is_lost = true;
    side->left = side->padding = 0;
    hpack_miss(&side->decoder);
}

/* ---- The connection ---- */

/* False if it needs more bytes. */
static bool take_preface(session *owner, http2_side *side, span *rest)
{
    const span start = span_first(*rest, strlen(preface));
    if (memcmp(start.bytes, preface, start.size) != 0) {
        report_anomaly(owner, TO_SERVER, HTTP2_INVALID_CLIENT_MAGIC);
        lose_place(side);
    } else if (start.size == strlen(preface)) {
        *rest = span_after(*rest, start.size);
    } else {
        return false;
    }
    return true;
}

static size_t parse_http2(session *owner, direction dir, span data)
{
    http2_state *state = owner->state;
    http2_side *side = &state->sides[dir];
    span rest = data;
    if (!side->has_begun && dir == TO_SERVER && !take_preface(owner, side, &rest))
        return 0;
    side->has_begun = true;
    owner->detected[dir] = owner->app_proto; /* a server's first frame has no mark of its own */
    while (rest.size) {
        if (side->left || side->padding) {
            rest = span_after(rest, take_content(owner, dir, rest));
        } else {
            if (side->has_gap && rest.size >= HEADER_SIZE && !is_likely(state, rest))
                lose_place(side);
            side->is_lost = side->is_lost && !find_frame(owner, dir, &rest);
            cursor in = {.rest = rest};
            const frame_header header = take_header(&in);
            const cursor start = {take_bytes(&in, size_of_start(header)), false};
            if (in.failed)
                break;
            rest = in.rest;
            start_frame(owner, dir, header, start);
        }
        if (!side->left && !side->padding)
            end_frame(owner, dir);
    }
    return data.size - rest.size;
}

static bool skip_http2(session *owner, direction dir, uint64_t size)
{
    http2_state *state = owner->state;
    http2_side *side = &state->sides[dir];
    const bool was_in_data = side->frame.type == DATA && (side->left || side->padding);
    const uint64_t of_frame = side->left + side->padding;
    side->has_begun = state->streams.has_gap = true;
    end_block(owner, dir, false);
    http2_stream *stream = find_stream(&state->streams, side->data_stream);
    if (stream)
        skip_stream_data(owner, stream, dir,
                         was_in_data && size <= of_frame ? MIN(size, side->left) : size);
    if (size > of_frame) {
        if (was_in_data)
            end_frame(owner, dir);
        lose_place(side);
        return true;
    }
    const uint32_t of_content = (uint32_t)MIN(size, side->left);
    side->left -= of_content;
    side->padding -= (uint32_t)size - of_content;
    if (size == of_frame)
        end_frame(owner, dir);
    return true;
}

static void take_upgrade_request(session *owner, span head)
{
    stream_set *streams = &((http2_state *)owner->state)->streams;
    http2_stream *first = get_stream(owner, streams, 1);
    buffer decoded = {0};
    convert_http1_head(owner, head, &decoded);
    take_stream_head(owner, first, TO_SERVER, buffer_span(&decoded), true, false);
    end_stream_message(owner, streams, first, TO_SERVER);
    buffer_free(&decoded);
}

static void publish_http2_early(session *owner)
{
    publish_streams_early(owner, &((http2_state *)owner->state)->streams);
}

static void finish_http2(session *owner)
{
    http2_state *state = owner->state;
    for (direction dir = TO_SERVER; dir <= TO_CLIENT; dir++) {
        end_block(owner, dir, false);
        hpack_free(&state->sides[dir].decoder);
    }
    close_streams(owner, &state->streams);
}

const parser http2_parser = {sizeof(http2_state), parse_http2,  skip_http2,
                             publish_http2_early, finish_http2, take_upgrade_request};
