/* The part of a TLS connection that is in the clear. The handshake is one transaction. */
#include "ids/protocols/anomalies.h"
#include "ids/protocols/parser.h"

enum { CHANGE_CIPHER = 20, HANDSHAKE = 22, APPLICATION_DATA = 23, HEARTBEAT = 24 };
enum { CERTIFICATE = 11, LONGEST_MESSAGE = 256 * 1024 };
enum { SERVER_NAME = 0, GROUPS = 10, POINT_FORMATS = 11, ALPN = 16, VERSIONS = 43 };
enum { SSL_2 = 0x0200, TLS_1_3 = 0x0304 };

typedef struct tls_state {
    transaction *handshake;
    struct tls_half {
        buffer messages; /* they can span records */
        bool said_hello, gave_certificate, ciphered;
        bool may_resume;       /* a server has sent its hello, and no certificate or keys */
        bool has_gap, is_lost; /* the second, until it has found a record */
    } halves[2];
} tls_state;

static void append_ja3_value(buffer *text, uint32_t value)
{
    if (is_grease(value))
        return;
    if (text->bytes[text->size - 1] != ',')
        append_byte(text, '-');
    append_decimal(text, value);
}

static void append_ja3_list(buffer *text, cursor values, size_t value_size)
{
    append_byte(text, ',');
    while (values.rest.size >= value_size)
        append_ja3_value(text, take_number(&values, value_size));
}

static void publish_names(field_sink to, field_id id, cursor list)
{
    while (list.rest.size) {
        take_bytes(&list, id == FIELD_TLS_SNI); /* its type */
        const cursor name = take_counted(&list, id == FIELD_TLS_SNI ? 2 : 1);
        if (name.rest.size)
            publish(to, id, name.rest);
    }
}

static uint32_t chosen_version(direction dir, cursor extension, uint32_t otherwise)
{
    cursor versions = dir == TO_SERVER ? take_counted(&extension, 1) : extension;
    while (versions.rest.size >= 2) {
        const uint32_t version = take_number(&versions, 2);
        if (!is_grease(version))
            return version >> 8 == 0x7f || version >> 8 == 0xfb ? TLS_1_3 : version; /* drafts */
    }
    return otherwise;
}

bool publish_hello(field_sink to, cursor in)
{
    const bool from_client = to.direction == TO_SERVER;
    uint32_t version = take_number(&in, 2);
    const span random = take_bytes(&in, 32);
    take_counted(&in, 1);
    const cursor ciphers = from_client ? take_counted(&in, 2) : (cursor){take_bytes(&in, 2), false};
    take_bytes(&in, from_client ? take_number(&in, 1) : 1);
    if (in.failed)
        return false;

    cursor extensions = take_counted(&in, 2);
    if (from_client && is_wanted(to.owner, FIELD_JA4_HASH))
        publish_ja4(to, version, ciphers, extensions);
    buffer *ja3 = empty_scratch(to.owner);
    append_decimal(ja3, version);
    append_ja3_list(ja3, ciphers, 2);
    append_byte(ja3, ',');
    cursor groups = {0};
    cursor point_formats = {0};
    while (extensions.rest.size) {
        const uint32_t type = take_number(&extensions, 2);
        cursor extension = take_counted(&extensions, 2);
        append_ja3_value(ja3, type);
        if (type == SERVER_NAME || type == ALPN)
            publish_names(to, type == ALPN ? FIELD_TLS_ALPN : FIELD_TLS_SNI,
                          take_counted(&extension, 2));
        else if (type == GROUPS)
            groups = take_counted(&extension, 2);
        else if (type == POINT_FORMATS)
            point_formats = take_counted(&extension, 1);
        else if (type == VERSIONS)
            version = chosen_version(to.direction, extension, version);
    }
    if (from_client) {
        append_ja3_list(ja3, groups, 2);
        append_ja3_list(ja3, point_formats, 1);
    }
    if (to.owner->app_proto == PROTOCOL_QUIC)
        publish(to, FIELD_QUIC_JA3, buffer_span(ja3));
    publish_fingerprint(to, from_client ? FIELD_JA3_STRING : FIELD_JA3S_STRING,
                        from_client ? FIELD_JA3_HASH : FIELD_JA3S_HASH);
    publish(to, FIELD_TLS_RANDOM, random);
    publish(to, FIELD_TLS_RANDOM_TIME, span_first(random, 4));
    publish(to, FIELD_TLS_RANDOM_BYTES, span_after(random, 4));
    publish_number(to, FIELD_TLS_VERSION, version);
    return true;
}

static void parse_certificates(field_sink to, cursor in)
{
    cursor chain = take_counted(&in, 3);
    uint32_t length = 0;
    while (chain.rest.size) {
        const span certificate = take_counted(&chain, 3).rest;
        if (certificate.size == 0)
            continue;
        if (length++ == 0)
            publish_certificate(to, certificate);
        publish(to, FIELD_TLS_CERTIFICATE, certificate);
    }
    if (length)
        publish_number(to, FIELD_TLS_CHAIN_LENGTH, length);
}

static bool parse_handshake(field_sink to, struct tls_half *half, span record)
{
    append_span(&half->messages, record);
    cursor in = {.rest = buffer_span(&half->messages)};
    for (;;) {
        const span unread = in.rest;
        const uint32_t type = take_number(&in, 1);
        const cursor body = take_counted(&in, 3);
        if (body.failed) {
            if (unread.size && unread.size < half->messages.size)
                memmove(half->messages.bytes, unread.bytes, unread.size);
            half->messages.size = unread.size;
            return unread.size <= LONGEST_MESSAGE;
        }
        if (type == TLS_CLIENT_HELLO + (uint32_t)to.direction && !half->said_hello) {
            if (!publish_hello(to, body))
                return false;
            half->may_resume = to.direction == TO_CLIENT;
            half->said_hello = true;
            set_progress(to, PROGRESS_START);
        } else if (type == CERTIFICATE && !half->gave_certificate) {
            parse_certificates(to, body);
            half->gave_certificate = true;
            set_progress(to, PROGRESS_HEADERS);
        }
        half->may_resume &= type < CERTIFICATE;
        if (type == TLS_CLIENT_HELLO || type == TLS_SERVER_HELLO || type == TLS_SERVER_KEYS ||
            type == TLS_CLIENT_KEYS)
            to.owner->tls_state = (uint8_t)type;
    }
}

/* Clients once began in SSL 2's format, to reach servers of any age. */
static void parse_ssl2_record(field_sink to, struct tls_half *half, span record)
{
    enum { CLIENT_HELLO = 1, SERVER_HELLO = 4 };
    const uint8_t hello = to.direction == TO_SERVER ? CLIENT_HELLO : SERVER_HELLO;
    if (half->said_hello || record.size == 0 || record.bytes[0] != hello)
        return;
    half->said_hello = true;
    const bool offers_more = to.direction == TO_SERVER && record.size >= 3 && record.bytes[1] == 3;
    publish_number(to, FIELD_TLS_VERSION, offers_more ? load16(record.bytes + 1) : SSL_2);
    to.owner->tls_state = (uint8_t)(TLS_CLIENT_HELLO + to.direction);
    set_progress(to, PROGRESS_START);
}

/* One that asks for more than it holds is Heartbleed. */
static void check_heartbeat(field_sink to, cursor in)
{
    enum { REQUEST = 1, RESPONSE = 2, LEAST_PADDING = 16 };
    const uint32_t type = take_number(&in, 1), size = take_number(&in, 2);
    if (type != REQUEST && type != RESPONSE)
        publish_anomaly(to, TLS_INVALID_HEARTBEAT_MESSAGE);
    else if (type == REQUEST && size + LEAST_PADDING > in.rest.size)
        publish_anomaly(to, size > in.rest.size ? TLS_OVERFLOW_HEARTBEAT_MESSAGE
                                                : TLS_INVALID_HEARTBEAT_MESSAGE);
}

static bool parse_record(field_sink to, tls_state *state, uint32_t type, span record)
{
    struct tls_half *half = &state->halves[to.direction];
    if (type == HANDSHAKE && !half->ciphered)
        return parse_handshake(to, half, record);
    if (type == HEARTBEAT && !half->ciphered)
        check_heartbeat(to, (cursor){.rest = record});
    /* Early data comes before the server's hello, which is still to be read. */
    const bool awaits_server = state->halves[TO_SERVER].said_hello &&
                               !state->halves[TO_CLIENT].said_hello &&
                               !state->halves[TO_CLIENT].has_gap;
    if (type == APPLICATION_DATA && !awaits_server)
        to.owner->phase = PHASE_ENCRYPTING;
    if (type == CHANGE_CIPHER && half->may_resume && !half->has_gap && !half->ciphered)
        publish_number(to, FIELD_TLS_RESUMED, true);
    half->ciphered |= type == CHANGE_CIPHER;
    return true;
}

/* Drops what precedes the next likely record. False if it needs more bytes. */
static bool find_record(span *rest)
{
    enum { HEADER_SIZE = 5, LONGEST_RECORD = 18 * 1024 };
    for (; rest->size >= HEADER_SIZE; *rest = span_after(*rest, 1)) {
        const uint8_t *header = rest->bytes;
        if (header[0] >= CHANGE_CIPHER && header[0] <= APPLICATION_DATA && header[1] == 3 &&
            header[2] <= 3 && load16(header + 3) && load16(header + 3) <= LONGEST_RECORD)
            return true;
    }
    return false;
}

static size_t parse_records(session *owner, direction dir, span data)
{
    tls_state *state = owner->state;
    if (!state->handshake)
        state->handshake = open_transaction(owner);
    const field_sink to = {owner, state->handshake, dir, false};
    for (cursor in = {.rest = data};;) {
        const size_t used = data.size - in.rest.size;
        const uint32_t type = take_number(&in, 1);
        if (in.failed)
            return used;
        if (type & 0x80) {
            const span record = take_bytes(&in, (type & 0x7f) << 8 | take_number(&in, 1));
            if (!in.failed)
                parse_ssl2_record(to, &state->halves[dir], record);
        } else {
            const uint32_t version = take_number(&in, 2);
            const bool is_known = type >= CHANGE_CIPHER && type <= HEARTBEAT;
            if (!is_known && !state->halves[dir].has_gap)
                publish_anomaly(to, TLS_INVALID_RECORD_TYPE);
            if (!is_known || (!in.failed && version >> 8 != 3))
                return PARSE_FAILED;
            const cursor record = take_counted(&in, 2);
            if (used == 0 && !in.failed)
                owner->tls_state = 0;
            if (!in.failed && !parse_record(to, state, type, record.rest))
                return PARSE_FAILED;
        }
        owner->parser_memory =
            state->halves[0].messages.capacity + state->halves[1].messages.capacity;
        if (in.failed)
            return used;
        owner->message_ended[dir] = true;
    }
}

static size_t parse_tls(session *owner, direction dir, span data)
{
    struct tls_half *half = &((tls_state *)owner->state)->halves[dir];
    span rest = data;
    half->is_lost = half->is_lost && !find_record(&rest);
    const size_t used = half->is_lost ? 0 : parse_records(owner, dir, rest);
    if (used != PARSE_FAILED)
        return data.size - rest.size + used;
    half->is_lost = half->has_gap; /* it only looked like a record */
    half->messages.size = 0;
    return half->has_gap ? data.size : PARSE_FAILED;
}

static bool skip_tls(session *owner, direction dir, uint64_t size)
{
    (void)size;
    struct tls_half *half = &((tls_state *)owner->state)->halves[dir];
    half->has_gap = half->is_lost = true;
    half->messages.size = 0;
    return true;
}

static void finish_tls(session *owner)
{
    tls_state *state = owner->state;
    buffer_free(&state->halves[TO_SERVER].messages);
    buffer_free(&state->halves[TO_CLIENT].messages);
}

const parser tls_parser = {sizeof(tls_state), parse_tls, skip_tls, .finish = finish_tls};
