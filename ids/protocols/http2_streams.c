#include "ids/protocols/http2_streams.h"

#include "ids/protocols/http2_fields.h"
#include "ids/protocols/parser.h"
#include "ids/util/encodings.h"

enum { MOST_STREAMS = 1000 }; /* servers allow 100 to 256 at once */

http2_stream *find_stream(const stream_set *self, uint32_t id)
{
    return table_find(&self->by_id, KEY_OF(id));
}

http2_stream *get_stream(session *owner, stream_set *self, uint32_t id)
{
    http2_stream *stream = find_stream(self, id);
    if (stream)
        return stream;
    if (self->by_id.count == MOST_STREAMS) {
        owner->shared->counts->of[COUNT_PARSER_LIMIT] += !self->has_gap;
        close_stream(owner, self, TAILQ_FIRST(&self->by_age));
    }
    if (self->by_id.count == 0)
        TAILQ_INIT(&self->by_age);
    stream = table_get(&self->by_id, KEY_OF(id), sizeof *stream);
    stream->id = id;
    stream->published = open_transaction(owner);
    TAILQ_INSERT_TAIL(&self->by_age, stream, link);
    owner->parser_memory += sizeof *stream;
    return stream;
}

/* ---- DNS over HTTP (RFC 8484) ---- */

static void publish_dns(field_sink to, span message)
{
    if (!is_dns_message(message, false))
        return;
    session *owner = to.owner;
    owner->app_proto = to.transaction->app_proto = PROTOCOL_DOH2;
    owner->detected[TO_SERVER] = owner->detected[TO_CLIENT] = PROTOCOL_DOH2;
    publish_dns_message(to, message);
}

static void publish_query_in_path(field_sink to, span path)
{
    span_split(&path, '?');
    while (path.size && !span_starts(path, "dns="))
        span_split(&path, '&');
    const span text = span_after(span_split(&path, '&'), strlen("dns="));
    if (text.size == 0)
        return;
    buffer *standard = empty_scratch(to.owner);
    for (size_t i = 0; i < text.size; i++)
        append_byte(standard, text.bytes[i] == '-'   ? '+'
                              : text.bytes[i] == '_' ? '/'
                                                     : text.bytes[i]);
    buffer message = {0};
    decode_base64(&message, buffer_span(standard), BASE64_STOPS);
    publish_dns(to, buffer_span(&message));
    buffer_free(&message);
}

/* ---- Messages ---- */

static bool wants_body(const session *owner, const struct http2_message *message, direction dir)
{
    return !message->is_published &&
           (message->is_dns || is_wanted(owner, FIELD_FILE_DATA) ||
            (dir == TO_SERVER && is_wanted(owner, FIELD_HTTP_REQUEST_BODY)));
}

void take_stream_head(session *owner, http2_stream *stream, direction dir, span decoded,
                      bool is_whole, bool is_promise)
{
    static const char dns_type[] = "application/dns-message";
    struct http2_message *message = &stream->messages[dir];
    const field_sink to = sink_of_stream(owner, stream, dir);
    const header_list *headers = list_http2_headers(owner, dir, decoded);
    if (!message->has_begun)
        publish_number(to, FIELD_HTTP2_STREAM, stream->id);
    message->has_begun = true;
    publish(to, FIELD_HTTP2_HEADERS, decoded);
    publish_single_headers(to, headers);
    if (message->has_head || is_promise || span_starts(header_value(headers, ":status"), "1"))
        return;
    message->has_head = true;
    stream->published->halves[dir].lacks_head = !is_whole;
    publish_http2_head(to, headers, is_whole);
    set_progress(to, PROGRESS_HEADERS);
    message->is_dns = span_is_like(header_value(headers, "content-type"), dns_type);
    if (wants_body(owner, message, dir))
        body_add_codings(owner, &message->body, header_value(headers, "content-encoding"));
    if (dir == TO_SERVER && span_is_like(header_value(headers, "accept"), dns_type))
        publish_query_in_path(to, header_value(headers, ":path"));
}

static void publish_content(field_sink to, span body)
{
    if (body.size == 0)
        return;
    publish(to, FIELD_HTTP_REQUEST_BODY, body);
    publish(to, FIELD_FILE_DATA, body);
}

static void publish_body(session *owner, http2_stream *stream, direction dir, bool is_whole)
{
    struct http2_message *message = &stream->messages[dir];
    if (message->is_published)
        return;
    const field_sink to = sink_of_stream(owner, stream, dir);
    stream->published->halves[dir].is_truncated = !is_whole;
    const span body = keep_body(to, &message->body.decoded);
    publish_content(to, body);
    publish_content(to, body_if_plain(&message->body));
    if (message->is_dns)
        publish_dns(to, body);
    body_free(owner, &message->body);
    message->is_published = true;
}

void take_stream_data(session *owner, http2_stream *stream, direction dir, span data)
{
    struct http2_message *message = &stream->messages[dir];
    message->has_begun = true;
    if (data.size && wants_body(owner, message, dir) &&
        (is_overfull(owner) || !body_add(owner, &message->body, data)))
        publish_body(owner, stream, dir, false);
}

void skip_stream_data(session *owner, http2_stream *stream, direction dir, uint64_t size)
{
    struct http2_message *message = &stream->messages[dir];
    if (size == 0 || !wants_body(owner, message, dir))
        return;
    stream->published->halves[dir].has_gaps = true;
    if (!body_skip(owner, &message->body, size))
        publish_body(owner, stream, dir, false);
}

/* A direction stays open after its message, for the frames that control the other. */
void end_stream_message(session *owner, stream_set *self, http2_stream *stream, direction dir)
{
    const struct http2_message *request = &stream->messages[TO_SERVER];
    publish_body(owner, stream, dir, true);
    stream->messages[dir].has_ended = true;
    if (stream->messages[TO_CLIENT].has_ended && (request->has_ended || !request->has_begun))
        close_stream(owner, self, stream);
}

void close_stream(session *owner, stream_set *self, http2_stream *stream)
{
    for (direction dir = TO_SERVER; dir <= TO_CLIENT; dir++) {
        struct transaction_half *half = &stream->published->halves[dir];
        publish_body(owner, stream, dir, false);
        half->lacks_head |= !stream->messages[dir].has_head;
        half->absent = !stream->messages[dir].has_begun && half->fields.count == 0;
        set_progress(sink_of_stream(owner, stream, dir), PROGRESS_DONE);
    }
    const uint32_t id = stream->id;
    TAILQ_REMOVE(&self->by_age, stream, link);
    table_remove(&self->by_id, KEY_OF(id));
    owner->parser_memory -= sizeof *stream;
}

void publish_streams_early(session *owner, const stream_set *self)
{
    for (http2_stream *each = TAILQ_FIRST(&self->by_age); each; each = TAILQ_NEXT(each, link)) {
        for (direction dir = TO_SERVER; dir <= TO_CLIENT; dir++) {
            struct http2_message *message = &each->messages[dir];
            const span decoded = buffer_span(&message->body.decoded);
            const span plain = body_if_plain(&message->body);
            if (message->is_published || decoded.size + plain.size == message->published_early)
                continue;
            message->published_early = decoded.size + plain.size;
            const field_sink to = start_provisional(sink_of_stream(owner, each, dir));
            publish_content(to, decoded);
            publish_content(to, plain);
        }
    }
}

void close_streams(session *owner, stream_set *self)
{
    while (self->by_id.count)
        close_stream(owner, self, TAILQ_FIRST(&self->by_age));
    table_free(&self->by_id);
}
