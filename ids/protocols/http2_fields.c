#include "ids/protocols/http2_fields.h"

#include "ids/protocols/anomalies.h"
#include "ids/protocols/hpack.h"

const header_list *list_http2_headers(session *owner, direction dir, span decoded)
{
    header_list *headers = &owner->shared->headers;
    headers->count = 0;
    for (cursor in = {.rest = decoded}; in.rest.size;) {
        http_header added = {.name = take_counted(&in, 4).rest};
        added.value = take_counted(&in, 4).rest;
        added.id = field_of_header(&added, dir);
        PUSH(*headers, added);
    }
    return headers;
}

void convert_http1_head(session *owner, span head, buffer *decoded)
{
    const request_line line = split_request_line(span_split(&head, '\n'));
    const header_list *headers = split_headers(owner, TO_SERVER, head);
    hpack_append_header(decoded, span_of(":method"), line.method);
    hpack_append_header(decoded, span_of(":path"), line.target);
    for (size_t i = 0; i < headers->count; i++) {
        const http_header *each = &headers->items[i];
        hpack_append_header(decoded,
                            span_is_like(each->name, "host") ? span_of(":authority") : each->name,
                            each->value);
    }
}

void publish_single_headers(field_sink to, const header_list *headers)
{
    const field_id whole =
        to.direction == TO_SERVER ? FIELD_HTTP_REQUEST_HEADER : FIELD_HTTP_RESPONSE_HEADER;
    for (size_t i = 0; i < headers->count; i++) {
        publish(to, FIELD_HTTP2_HEADER_NAME, headers->items[i].name);
        if (is_wanted(to.owner, whole)) {
            append_header(empty_scratch(to.owner), &headers->items[i]);
            publish(to, whole, buffer_span(&to.owner->shared->scratch));
        }
    }
}

static void publish_all_headers(field_sink to, const header_list *headers, field_id id)
{
    if (!is_wanted(to.owner, id))
        return;
    const char *edge = id == FIELD_HTTP_HEADER_NAMES ? "\r\n" : "";
    buffer *text = empty_scratch(to.owner);
    append_text(text, edge);
    append_headers(text, headers, id);
    append_text(text, edge);
    publish(to, id, buffer_span(text));
}

/* The values of all headers of one name are joined. */
static void publish_named_headers(field_sink to, const header_list *headers)
{
    bool is_published[FIELD_COUNT] = {false};
    for (size_t i = 0; i < headers->count; i++) {
        const field_id id = headers->items[i].id;
        if (id == FIELD_COUNT || is_published[id] || !is_wanted(to.owner, id))
            continue;
        is_published[id] = true;
        buffer *text = empty_scratch(to.owner);
        for (size_t later = i; later < headers->count; later++) {
            if (headers->items[later].id != id)
                continue;
            append_text(text, later > i ? ", " : "");
            append_span(text, headers->items[later].value);
        }
        publish(to, id, buffer_span(text));
    }
}

static void publish_authority(field_sink to, const header_list *headers)
{
    const span named = header_value(headers, "host");
    span authority = header_value(headers, ":authority");
    if (authority.bytes && named.bytes &&
        (authority.size != named.size ||
         !equal_ignoring_case(authority.bytes, named.bytes, named.size)))
        publish_anomaly(to, HTTP2_AUTHORITY_HOST_MISMATCH);
    authority = authority.bytes ? authority : named;
    if (!authority.bytes)
        return;
    publish(to, FIELD_HTTP_HOST_RAW, authority);
    const uint8_t *mark = memrchr(authority.bytes, '@', authority.size);
    if (mark) {
        publish_anomaly(to, HTTP2_USERINFO_IN_URI);
        authority = span_after(authority, (size_t)(mark + 1 - authority.bytes));
    }
    buffer *host = empty_scratch(to.owner);
    append_span(host, host_of(authority));
    for (size_t i = 0; i < host->size; i++)
        host->bytes[i] = to_lower(host->bytes[i]);
    publish(to, FIELD_HTTP_HOST, buffer_span(host));
}

/* Suricata does not normalise the path in HTTP/2. Rules get both forms, so that no escape hides it.
 */
static void publish_path(field_sink to, span path)
{
    publish(to, FIELD_HTTP_URI_RAW, path);
    publish(to, FIELD_HTTP_URI, path);
    const uri_parts uri = split_uri(path);
    buffer *normal = empty_scratch(to.owner);
    append_normal_path(normal, uri.path);
    append_decoded(normal, uri.tail);
    if (normal->size &&
        (normal->size != path.size || memcmp(normal->bytes, path.bytes, path.size) != 0))
        publish(to, FIELD_HTTP_URI, buffer_span(normal));
}

static void publish_request(field_sink to, const header_list *headers)
{
    const span method = header_value(headers, ":method"), path = header_value(headers, ":path");
    if (method.bytes)
        publish(to, FIELD_HTTP_METHOD, method);
    if (path.bytes)
        publish_path(to, path);
    publish_authority(to, headers);
    buffer *line = empty_scratch(to.owner);
    append_span(line, method.bytes ? method : span_of(""));
    append_byte(line, ' ');
    append_span(line, path.bytes ? path : span_of(""));
    append_text(line, " HTTP/2\r\n");
    publish(to, FIELD_HTTP_REQUEST_LINE, buffer_span(line));
}

static void publish_response(field_sink to, const header_list *headers)
{
    const span status = header_value(headers, ":status");
    if (status.bytes)
        publish(to, FIELD_HTTP_STATUS_CODE, status);
    publish(to, FIELD_HTTP_STATUS_MESSAGE, span_of(""));
    buffer *line = empty_scratch(to.owner);
    append_text(line, "HTTP/2 ");
    append_span(line, status.bytes ? status : span_of(""));
    append_text(line, "\r\n");
    publish(to, FIELD_HTTP_RESPONSE_LINE, buffer_span(line));
}

void publish_http2_head(field_sink to, const header_list *headers, bool is_whole)
{
    (to.direction == TO_SERVER ? publish_request : publish_response)(to, headers);
    publish(to, FIELD_HTTP_PROTOCOL, span_of("HTTP/2"));
    publish_named_headers(to, headers);
    publish_all_headers(to, headers, FIELD_HTTP_HEADERS_RAW);
    if (is_whole) {
        publish_all_headers(to, headers, FIELD_HTTP_HEADERS);
        publish_all_headers(to, headers, FIELD_HTTP_HEADER_NAMES);
    }
}
