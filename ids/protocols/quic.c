/* QUIC (RFC 9000), and Google's versions before it, up to each side's hello. Each packet with a
 * version is a transaction. */
#include "ids/protocols/anomalies.h"
#include "ids/protocols/parser.h"
#include "ids/protocols/quic_crypto.h"
#include "ids/util/pieces.h"

enum { LONG_HEADER = 0x80, FIXED_BIT = 0x40, LONGEST_ID = 20, LONGEST_HELLO = 64 * 1024 };
enum { GOOGLE_VERSION = 0x01, GOOGLE_ID = 0x08 };
enum { INITIAL, EARLY_DATA, HANDSHAKE, RETRY };
enum { PADDING, PING, ACK, ACK_WITH_COUNTS, CRYPTO = 6, CONNECTION_CLOSE = 0x1c };

typedef struct quic_state {
    struct quic_side {
        pieces waiting;
        buffer hello;
        bool has_said_hello;
    } sides[2];
    uint8_t client_id[LONGEST_ID]; /* what the keys are made from */
    size_t client_id_size, memory;
    bool has_keys;
} quic_state;

typedef struct quic_packet {
    span whole, version, destination;
    size_t number_at;
    unsigned type;
    bool is_googles;
} quic_packet;

static uint64_t take_varint(cursor *in)
{
    const uint32_t first = take_number(in, 1);
    uint64_t number = first & 0x3f;
    for (size_t left = ((size_t)1 << (first >> 6)) - 1; left; left--)
        number = number << 8 | take_number(in, 1);
    return number;
}

/* Up to Q046 the hello is in the clear. */
static bool is_google_version(span version)
{
    return version.size == 4 && span_starts(version, "Q0") && load32(version.bytes) <= 0x51303436;
}

/* False for a short header, or one that is malformed. */
static bool take_packet(cursor *in, quic_packet *out)
{
    const span all = in->rest;
    const uint32_t first = take_number(in, 1);
    if (!(first & LONG_HEADER))
        take_bytes(in, first & GOOGLE_ID ? 8 : 0);
    *out = (quic_packet){all, take_bytes(in, 4), .type = INITIAL};
    out->is_googles = is_google_version(out->version);
    if (out->is_googles) {
        take_bytes(in, in->rest.size);
        return first & LONG_HEADER || (first & (FIXED_BIT | GOOGLE_VERSION)) == GOOGLE_VERSION;
    }
    if (!(first & LONG_HEADER) || in->failed)
        return false;
    const uint32_t version = load32(out->version.bytes);
    out->destination = take_counted(in, 1).rest;
    const span source = take_counted(in, 1).rest;
    out->type = version == 0 ? RETRY : ((first >> 4) - (version == QUIC_VERSION_2)) & 3;
    if (out->type == INITIAL)
        take_bytes(in, take_varint(in)); /* a token */
    const uint64_t size = out->type == RETRY ? in->rest.size : take_varint(in);
    out->number_at = all.size - in->rest.size;
    take_bytes(in, size);
    out->whole = span_first(all, all.size - in->rest.size);
    return !in->failed && out->destination.size <= LONGEST_ID && source.size <= LONGEST_ID;
}

bool is_quic_packet(span datagram, bool strictly)
{
    enum { SMALLEST_FIRST = 1200, SMALLEST_SHORT = 21 };
    quic_packet first;
    if (take_packet(&(cursor){.rest = datagram}, &first))
        return !strictly || (datagram.size >= SMALLEST_FIRST && first.type == INITIAL &&
                             has_initial_keys(load32(first.version.bytes)));
    /* A short header, from a connection that is under way. */
    return !strictly && datagram.size >= SMALLEST_SHORT && !(datagram.bytes[0] & LONG_HEADER) &&
           (datagram.bytes[0] & (FIXED_BIT | GOOGLE_ID));
}

/* ---- Google's hello: tags, each with the end of its value, and then the values ---- */

static bool publish_google_hello(field_sink to, const quic_packet *received)
{
    enum { LONGEST_LEAD = 64 }; /* the header, a hash and the start of a frame */
    if (load32(received->version.bytes) <
        0x51303433) /* as in Suricata, those before Q043 are only named */
        return true;
    const size_t at = span_find(span_first(received->whole, LONGEST_LEAD), span_of("CHLO"), false);
    cursor in = {span_after(received->whole, at), false};
    take_bytes(&in, 4);
    const size_t count = take_little(&in, 2);
    take_bytes(&in, 2);
    cursor tags = {take_bytes(&in, count * 8), false};
    if (in.failed)
        return false;
    buffer *names = empty_scratch(to.owner);
    append_span(names, span_after(received->version, 2));
    for (size_t i = 0, start = 0; i < count; i++) {
        span name = take_bytes(&tags, 4);
        name = span_split(&name, 0);
        const size_t end = take_little(&tags, 4);
        const span value = span_after(span_first(in.rest, end), start);
        start = end;
        append_byte(names, i ? '-' : ',');
        append_span(names, name);
        if (span_is_like(name, "SNI") || span_is_like(name, "UAID"))
            publish(to, name.size == 3 ? FIELD_QUIC_SNI : FIELD_QUIC_USER_AGENT, value);
    }
    publish_fingerprint(to, FIELD_QUIC_CYU_STRING, FIELD_QUIC_CYU_HASH);
    return true;
}

/* ---- TLS's hello, which CRYPTO frames carry in any order ---- */

static void forget_hello(struct quic_side *side)
{
    pieces_free(&side->waiting);
    buffer_free(&side->hello);
}

static void add_crypto(field_sink to, struct quic_side *side, uint64_t offset, span data)
{
    if (offset + data.size > LONGEST_HELLO || side->waiting.memory > 4 * (size_t)LONGEST_HELLO) {
        to.owner->shared->counts->of[COUNT_PARSER_LIMIT]++;
        publish_anomaly(to, QUIC_CRYPTO_FRAG_TOO_LONG);
        return;
    }
    pieces_add(&side->waiting, offset, data);
    pieces_drain(&side->waiting, &side->hello, 0);
}

static bool take_frames(field_sink to, struct quic_side *side, cursor in)
{
    while (in.rest.size) {
        const uint64_t type = take_varint(&in);
        if (type == ACK || type == ACK_WITH_COUNTS) {
            take_varint(&in); /* the largest number */
            take_varint(&in); /* the delay */
            uint64_t numbers = 1 + 2 * take_varint(&in) + (type == ACK ? 0 : 3);
            for (; numbers && !in.failed; numbers--)
                take_varint(&in);
        } else if (type == CRYPTO) {
            const uint64_t offset = take_varint(&in);
            const span data = take_bytes(&in, take_varint(&in));
            if (!in.failed)
                add_crypto(to, side, offset, data);
        } else if (type > PING) {
            return type == CONNECTION_CLOSE;
        }
    }
    return !in.failed;
}

static void publish_extensions(field_sink to, cursor hello)
{
    enum { VERSION_AND_RANDOM = 34, SERVER_NAME = 0 };
    const bool from_client = to.direction == TO_SERVER;
    take_bytes(&hello, VERSION_AND_RANDOM);
    take_counted(&hello, 1);
    take_bytes(&hello, from_client ? take_number(&hello, 2) : 2); /* ciphers */
    take_bytes(&hello, from_client ? take_number(&hello, 1) : 1); /* compression */
    cursor extensions = take_counted(&hello, 2);
    publish(to, FIELD_QUIC_EXTENSIONS, extensions.rest);
    while (extensions.rest.size) {
        const uint32_t type = take_number(&extensions, 2);
        cursor extension = take_counted(&extensions, 2);
        take_bytes(&extension, 3); /* the list's size, and the type of its name */
        const cursor name = take_counted(&extension, 2);
        if (type == SERVER_NAME && !name.failed)
            publish(to, FIELD_QUIC_SNI, name.rest);
    }
}

static bool publish_hello_if_whole(field_sink to, struct quic_side *side)
{
    cursor in = {.rest = buffer_span(&side->hello)};
    const uint32_t type = take_number(&in, 1);
    const cursor body = take_counted(&in, 3);
    if (body.failed)
        return true;
    const bool is_hello =
        type == TLS_CLIENT_HELLO + (uint32_t)to.direction && publish_hello(to, body);
    if (is_hello)
        publish_extensions(to, body);
    side->has_said_hello = is_hello;
    forget_hello(side);
    return is_hello;
}

/* The keys come from the client's first packet. Another of its packets may begin anew. */
static bool decrypt(quic_state *state, direction dir, const quic_packet *received, buffer *out)
{
    const uint32_t version = load32(received->version.bytes);
    if (state->has_keys && decrypt_initial(version, (span){state->client_id, state->client_id_size},
                                           dir, received->whole, received->number_at, out))
        return true;
    if (dir == TO_CLIENT || !decrypt_initial(version, received->destination, dir, received->whole,
                                             received->number_at, out))
        return false;
    forget_hello(&state->sides[TO_SERVER]);
    if (received->destination.size)
        memcpy(state->client_id, received->destination.bytes, received->destination.size);
    state->client_id_size = received->destination.size;
    state->has_keys = true;
    return true;
}

static void take_initial(session *owner, direction dir, const quic_packet *received)
{
    quic_state *state = owner->state;
    struct quic_side *side = &state->sides[dir];
    buffer frames = {0};
    if (decrypt(state, dir, received, &frames)) {
        const field_sink to = open_message(owner, dir);
        publish(to, FIELD_QUIC_VERSION, received->version);
        if (!take_frames(to, side, (cursor){.rest = buffer_span(&frames)}) ||
            !publish_hello_if_whole(to, side)) {
            owner->shared->counts->of[COUNT_PARSE_ERRORS]++;
            publish_anomaly(to, QUIC_ERROR_ON_DATA);
        }
        set_progress(to, PROGRESS_DONE);
    } else {
        report_anomaly(owner, dir, QUIC_FAILED_DECRYPT);
    }
    buffer_free(&frames);
}

static void count_memory(session *owner, quic_state *state)
{
    owner->parser_memory -= state->memory;
    state->memory = 0;
    for (const struct quic_side *side = state->sides; side < state->sides + 2; side++)
        state->memory += side->waiting.memory + side->hello.capacity;
    owner->parser_memory += state->memory;
}

static size_t parse_quic(session *owner, direction dir, span data)
{
    quic_state *state = owner->state;
    struct quic_side *side = &state->sides[dir];
    quic_packet received;
    for (cursor in = {.rest = data}; !side->has_said_hello && take_packet(&in, &received);) {
        if (received.type == INITIAL && has_initial_keys(load32(received.version.bytes))) {
            take_initial(owner, dir, &received);
            continue;
        }
        const field_sink to = open_message(owner, dir);
        publish(to, FIELD_QUIC_VERSION, received.version);
        if (received.is_googles)
            side->has_said_hello = dir == TO_CLIENT || publish_google_hello(to, &received);
        else if (received.type == RETRY && dir == TO_CLIENT) /* the client will start again */
            state->sides[TO_SERVER].has_said_hello = false;
        set_progress(to, PROGRESS_DONE);
    }
    count_memory(owner, state);
    return data.size;
}

static void finish_quic(session *owner)
{
    quic_state *state = owner->state;
    forget_hello(&state->sides[TO_SERVER]);
    forget_hello(&state->sides[TO_CLIENT]);
}

const parser quic_parser = {sizeof(quic_state), parse_quic, .finish = finish_quic};
