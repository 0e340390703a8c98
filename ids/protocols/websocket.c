/* WebSocket (RFC 6455), with its compression (RFC 7692). Each frame is a transaction, and the last
 * of a message has all of that message as its payload. */
#include "ids/protocols/parser.h"

#define ZLIB_CONST
#include <zlib.h>

enum { FINAL = 0x80, COMPRESSED = 0x40, OPCODE = 0x0f, FIRST_CONTROL = 8, MASKED = 0x80 };
enum { ZLIB_MEMORY = 40 * 1024, INFLATION_FACTOR = 16 /* times the body limit, for a message */ };

typedef struct frame_header {
    uint64_t size;
    uint32_t mask;
    uint8_t first_byte;
    bool is_masked;
} frame_header;

typedef struct websocket_side {
    frame_header frame;
    uint64_t taken; /* of its payload */
    buffer message, control;
    size_t frame_start, inflated;
    z_stream *inflater; /* it lasts from message to message */
    bool is_in_frame, is_compressed, is_cut, is_published;
    bool is_lost; /* after a gap */
} websocket_side;

typedef struct websocket_state {
    websocket_side sides[2];
} websocket_state;

static frame_header take_header(cursor *in)
{
    enum { TWO_BYTES = 126, EIGHT_BYTES = 127 };
    frame_header header = {.first_byte = (uint8_t)take_number(in, 1)};
    const uint32_t second = take_number(in, 1);
    header.is_masked = second & MASKED;
    header.size = second & ~(uint32_t)MASKED;
    if (header.size == EIGHT_BYTES) {
        header.size = (uint64_t)take_number(in, 4) << 32;
        header.size |= take_number(in, 4);
    } else if (header.size == TWO_BYTES) {
        header.size = take_number(in, 2);
    }
    header.mask = take_number(in, header.is_masked ? 4 : 0);
    return header;
}

static bool is_control(frame_header header)
{
    return (header.first_byte & OPCODE) >= FIRST_CONTROL;
}

static void stop_inflater(session *owner, websocket_side *side)
{
    if (!side->inflater)
        return;
    inflateEnd(side->inflater);
    free(side->inflater);
    side->inflater = NULL;
    owner->parser_memory -= ZLIB_MEMORY;
}

static void keep_plain(session *owner, websocket_side *side, span piece)
{
    side->is_cut =
        side->is_cut || is_overfull(owner) || !collect_body(owner, &side->message, piece);
}

/* It goes on past the body limit, because later messages may refer to the end of this one. */
static void keep_compressed(session *owner, websocket_side *side, span piece)
{
    const size_t most = owner->shared->body_limit * INFLATION_FACTOR;
    if (side->inflated > most)
        return;
    if (!side->inflater) {
        side->inflater = allocate_zeroed(sizeof *side->inflater);
        if (inflateInit2(side->inflater, -MAX_WBITS) != Z_OK)
            exit_out_of_memory();
        owner->parser_memory += ZLIB_MEMORY;
    }
    z_stream *stream = side->inflater;
    stream->next_in = piece.bytes;
    stream->avail_in = (uInt)piece.size;
    int status;
    do {
        uint8_t out[16384];
        stream->next_out = out;
        stream->avail_out = sizeof out;
        status = inflate(stream, Z_SYNC_FLUSH);
        side->inflated += sizeof out - stream->avail_out;
        keep_plain(owner, side, (span){out, sizeof out - stream->avail_out});
    } while (status == Z_OK && (stream->avail_in || !stream->avail_out) && side->inflated <= most);
    if (status == Z_MEM_ERROR)
        exit_out_of_memory();
    if ((status == Z_OK || status == Z_BUF_ERROR) && side->inflated <= most)
        return;
    owner->shared->counts->of[COUNT_PARSE_ERRORS] += status == Z_DATA_ERROR;
    side->inflated = SIZE_MAX;
    stop_inflater(owner, side);
}

static void take_payload(session *owner, websocket_side *side, span piece)
{
    enum { LONGEST_CONTROL = 125 };
    const uint64_t start = side->taken;
    side->taken += piece.size;
    if (!is_wanted(owner, FIELD_WEBSOCKET_PAYLOAD) || piece.size == 0)
        return;
    if (side->frame.is_masked) {
        buffer *plain = empty_scratch(owner);
        append_span(plain, piece);
        for (size_t i = 0; i < plain->size; i++)
            plain->bytes[i] ^= (uint8_t)(side->frame.mask >> (24 - (start + i) % 4 * 8));
        piece = buffer_span(plain);
    }
    if (is_control(side->frame))
        collect_up_to(owner, &side->control, piece, LONGEST_CONTROL);
    else
        (side->is_compressed ? keep_compressed : keep_plain)(owner, side, piece);
}

static void publish_frame(session *owner, direction dir, websocket_side *side, bool has_all)
{
    if (side->is_published)
        return;
    side->is_published = true;
    const frame_header header = side->frame;
    const field_sink to = open_message(owner, dir);
    publish_number(to, FIELD_WEBSOCKET_OPCODE, header.first_byte & OPCODE);
    publish_number(to, FIELD_WEBSOCKET_FLAGS, header.first_byte & ~(uint32_t)OPCODE);
    if (header.is_masked)
        publish_number(to, FIELD_WEBSOCKET_MASK, header.mask);
    publish(to, FIELD_WEBSOCKET_PAYLOAD,
            is_control(header)
                ? buffer_span(&side->control)
                : span_after(buffer_span(&side->message), has_all ? 0 : side->frame_start));
    set_progress(to, PROGRESS_DONE);
    owner->message_ended[dir] = true;
}

static void end_frame(session *owner, direction dir, websocket_side *side, bool ends_message)
{
    ends_message &= !is_control(side->frame);
    if (ends_message && side->is_compressed && is_wanted(owner, FIELD_WEBSOCKET_PAYLOAD))
        keep_compressed(owner, side, (span){(const uint8_t *)"\0\0\xff\xff", 4});
    publish_frame(owner, dir, side, ends_message);
    release_body(owner, &side->control);
    if (ends_message) {
        release_body(owner, &side->message);
        side->is_compressed = side->is_cut = false;
        side->inflated = 0;
    }
    side->is_in_frame = false;
}

/* After a gap: a whole message in one frame, masked as its sender must. */
static bool take_likely_frame(cursor *in, direction dir)
{
    const frame_header header = take_header(in);
    const unsigned opcode = header.first_byte & OPCODE;
    take_bytes(in, header.size);
    return (header.first_byte & ~(COMPRESSED | OPCODE)) == FINAL && opcode && opcode % 8 <= 2 &&
           header.is_masked == (dir == TO_SERVER);
}

/* Frames have no mark, so it looks for one that ends where the data does, or where another starts.
 */
static span find_frame(span rest, direction dir)
{
    for (; rest.size; rest = span_after(rest, 1)) {
        cursor in = {.rest = rest};
        if (take_likely_frame(&in, dir) && !in.failed &&
            (in.rest.size == 0 || (take_likely_frame(&in, dir) && !in.failed)))
            break;
    }
    return rest;
}

static size_t parse_websocket(session *owner, direction dir, span data)
{
    websocket_side *side = &((websocket_state *)owner->state)->sides[dir];
    cursor in = {.rest = side->is_lost ? find_frame(data, dir) : data};
    side->is_lost &= in.rest.size == 0;
    while (in.rest.size) {
        const size_t used = data.size - in.rest.size;
        if (!side->is_in_frame) {
            const frame_header header = take_header(&in);
            if (in.failed)
                return used;
            side->frame = header;
            side->taken = 0;
            side->frame_start = side->message.size;
            side->is_in_frame = true;
            side->is_published = false;
            side->is_compressed |= !is_control(header) && (header.first_byte & COMPRESSED);
        }
        take_payload(owner, side,
                     take_bytes(&in, MIN(side->frame.size - side->taken, in.rest.size)));
        if (side->taken == side->frame.size)
            end_frame(owner, dir, side, side->frame.first_byte & FINAL);
        else if (side->is_cut && !is_control(side->frame))
            publish_frame(owner, dir, side, side->frame.first_byte & FINAL);
    }
    return data.size;
}

static void break_off(session *owner, direction dir, websocket_side *side)
{
    if (side->is_in_frame)
        end_frame(owner, dir, side, true);
    release_body(owner, &side->message);
    stop_inflater(owner, side);
    side->is_compressed = side->is_cut = false;
    side->inflated = 0;
}

static bool skip_websocket(session *owner, direction dir, uint64_t size)
{
    websocket_side *side = &((websocket_state *)owner->state)->sides[dir];
    if (!side->is_in_frame || size > side->frame.size - side->taken) {
        break_off(owner, dir, side);
        side->is_lost = true;
        return true;
    }
    side->taken += size;
    if (side->is_compressed) {
        side->inflated = SIZE_MAX;
        stop_inflater(owner, side);
    } else if (is_wanted(owner, FIELD_WEBSOCKET_PAYLOAD) && !is_control(side->frame) &&
               !side->is_cut) {
        side->is_cut = !collect_gap(owner, &side->message, size, owner->shared->body_limit);
    }
    if (side->taken == side->frame.size)
        end_frame(owner, dir, side, side->frame.first_byte & FINAL);
    return true;
}

static void finish_websocket(session *owner)
{
    for (direction dir = TO_SERVER; dir <= TO_CLIENT; dir++)
        break_off(owner, dir, &((websocket_state *)owner->state)->sides[dir]);
}

const parser websocket_parser = {sizeof(websocket_state), parse_websocket, skip_websocket,
                                 .finish = finish_websocket};
