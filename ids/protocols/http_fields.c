#include "ids/protocols/http_fields.h"

#include "ids/protocols/anomalies.h"

enum { MOST_HEADERS = 1024 }; /* as in Suricata */

static const struct named_header {
    const char *name;
    field_id id;
} named_headers[] = {{"user-agent", FIELD_HTTP_USER_AGENT},
                     {"accept", FIELD_HTTP_ACCEPT},
                     {"accept-encoding", FIELD_HTTP_ACCEPT_ENCODING},
                     {"accept-language", FIELD_HTTP_ACCEPT_LANGUAGE},
                     {"referer", FIELD_HTTP_REFERER},
                     {"connection", FIELD_HTTP_CONNECTION},
                     {"content-type", FIELD_HTTP_CONTENT_TYPE},
                     {"content-length", FIELD_HTTP_CONTENT_LENGTH},
                     {"location", FIELD_HTTP_LOCATION},
                     {"server", FIELD_HTTP_SERVER},
                     {"x-forwarded-for", FIELD_HTTP_FORWARDED_FOR},
                     {"content-range", FIELD_HTTP_CONTENT_RANGE}};

/* ---- First lines ---- */

static span without_line_end(span line)
{
    while (line.size && (line.bytes[line.size - 1] == '\n' || line.bytes[line.size - 1] == '\r'))
        line.size--;
    return line;
}

/* Drops the space on both sides of it. */
static span take_word(span *rest)
{
    size_t start = 0;
    while (start < rest->size && is_space(rest->bytes[start]))
        start++;
    size_t end = start;
    while (end < rest->size && !is_space(rest->bytes[end]))
        end++;
    const span word = span_after(span_first(*rest, end), start);
    while (end < rest->size && is_space(rest->bytes[end]))
        end++;
    *rest = span_after(*rest, end);
    return word;
}

request_line split_request_line(span line)
{
    request_line parts = {.whole = without_line_end(line)};
    span rest = span_trim(line);
    parts.method = take_word(&rest);
    /* A target may hold spaces, so the version is the last word. */
    const uint8_t *space = rest.size ? memrchr(rest.bytes, ' ', rest.size) : NULL;
    size_t last = space ? (size_t)(space + 1 - rest.bytes) : rest.size;
    while (last && !is_space(rest.bytes[last - 1]))
        last--;
    parts.target = last ? span_trim(span_first(rest, last)) : rest;
    parts.version = span_after(rest, last ? last : rest.size);
    return parts;
}

int read_status(span line)
{
    take_word(&line);
    const span code = take_word(&line);
    int status = 0;
    for (size_t i = 0; i < code.size; i++) {
        if (code.size != 3 || code.bytes[i] < '0' || code.bytes[i] > '9')
            return 0;
        status = status * 10 + (code.bytes[i] - '0');
    }
    return status;
}

static void publish_if_any(field_sink to, field_id id, span value)
{
    if (value.size)
        publish(to, id, value);
}

void publish_request_line(field_sink to, const request_line *line)
{
    publish(to, FIELD_HTTP_REQUEST_LINE, line->whole);
    publish(to, FIELD_HTTP_METHOD, line->method);
    publish_if_any(to, FIELD_HTTP_URI_RAW, line->target);
    publish_if_any(to, FIELD_HTTP_PROTOCOL, line->version);
    if (!is_wanted(to.owner, FIELD_HTTP_URI) || span_is_like(line->method, "CONNECT"))
        return;
    const uri_parts uri = split_uri(line->target);
    buffer *text = empty_scratch(to.owner);
    append_normal_path(text, uri.path);
    append_decoded(text, uri.tail);
    publish_if_any(to, FIELD_HTTP_URI, buffer_span(text));
}

/* Suricata 8 keeps this line's end, here and in http.start, and Suricata 7 did not. Rules were
 * written for each, so they get both forms. */
static void publish_status_line(field_sink to, span line)
{
    span rest = without_line_end(line);
    publish(to, FIELD_HTTP_RESPONSE_LINE, rest);
    publish(to, FIELD_HTTP_RESPONSE_LINE, line);
    publish(to, FIELD_HTTP_PROTOCOL, take_word(&rest));
    const span code = take_word(&rest);
    if (code.size) {
        publish(to, FIELD_HTTP_STATUS_CODE, code);
        publish(to, FIELD_HTTP_STATUS_MESSAGE, rest);
    }
}

/* ---- Splitting headers ---- */

/* Some servers ignore a NUL in a name. */
static bool is_named_past_nuls(span name, const char *text)
{
    for (size_t i = 0; i < name.size; i++) {
        if (name.bytes[i] && to_lower(name.bytes[i]) != (uint8_t)*text++)
            return false;
    }
    return *text == 0;
}

static inline bool is_named(const http_header *each, const char *text)
{
    return each->has_nul ? is_named_past_nuls(each->name, text) : span_is_like(each->name, text);
}

field_id field_of_header(const http_header *each, direction dir)
{
    if (dir == TO_SERVER ? is_named(each, "cookie") : is_named(each, "set-cookie"))
        return FIELD_HTTP_COOKIE;
#pragma GCC unroll 16 /* which makes constants of the lengths */
    for (size_t i = 0; i < COUNT_OF(named_headers); i++) {
        if (is_named(each, named_headers[i].name))
            return named_headers[i].id;
    }
    return FIELD_COUNT;
}

/* It searches in windows, so that many of one byte do not each cost a search for the other. */
static size_t find_cr_or_lf(span text)
{
    enum { WINDOW = 256 }; /* a guess */
    for (size_t at = 0;; at += WINDOW) {
        span window = span_first(span_after(text, at), WINDOW);
        span line = span_split(&window, '\n');
        const size_t size = span_split(&line, '\r').size;
        if (size < WINDOW)
            return at + size;
    }
}

/* Browsers also end a line at a lone CR; servers do not. */
static span take_header_line(span *rest, direction dir)
{
    if (dir == TO_SERVER) {
        span line = span_split(rest, '\n');
        line.size -= line.size && line.bytes[line.size - 1] == '\r';
        return line;
    }
    const span line = span_first(*rest, find_cr_or_lf(*rest));
    *rest = span_after(*rest, line.size);
    *rest = span_after(*rest, span_starts(*rest, "\r\n") ? 2 : 1);
    return line;
}

static bool is_folded(span line, direction dir)
{
    return (line.bytes[0] == ' ' || line.bytes[0] == '\t') &&
           (dir == TO_SERVER || !memchr(line.bytes, ':', line.size));
}

static bool have_same_name(const http_header *one, const http_header *other)
{
    return one->name.size == other->name.size &&
           equal_ignoring_case(one->name.bytes, other->name.bytes, one->name.size);
}

static void append_unfolded(buffer *out, span value)
{
    for (span line; span_take_line(&value, &line);)
        append_span(out, line);
    append_span(out, value);
}

/* Gives each header one line, and the values of all that share its name. */
static void join_headers(header_list *headers, buffer *storage, size_t size_of_lines)
{
    storage->size = 0;
    reserve_bytes(storage, size_of_lines + 2 * headers->count); /* so that it never moves */
    for (size_t i = 0; i < headers->count; i++) {
        http_header *first = &headers->items[i];
        const size_t start = storage->size;
        size_t kept = i + 1;
        append_unfolded(storage, first->value);
        for (const http_header *later = first + 1; later < headers->items + headers->count;
             later++) {
            if (!have_same_name(first, later)) {
                headers->items[kept++] = *later;
            } else if (first->id != FIELD_HTTP_CONTENT_LENGTH) {
                append_text(storage, ", ");
                append_unfolded(storage, later->value);
            }
        }
        headers->count = kept;
        first->value = span_after(buffer_span(storage), start);
    }
}

const header_list *split_headers(session *owner, direction dir, span lines)
{
    header_list *headers = &owner->shared->headers;
    headers->count = 0;
    bool needs_joining = false;
    const bool has_nul = lines.size && memchr(lines.bytes, 0, lines.size);
    for (span rest = lines; rest.size;) {
        const span line = take_header_line(&rest, dir);
        if (line.size == 0)
            continue;
        if (headers->count && is_folded(line, dir)) {
            if (span_trim(line).size == 0) /* or each would be trimmed again with the next */
                continue;
            span *value = &headers->items[headers->count - 1].value;
            *value =
                span_trim((span){value->bytes, (size_t)(line.bytes + line.size - value->bytes)});
            needs_joining = true;
            continue;
        }
        if (headers->count == MOST_HEADERS) {
            owner->shared->counts->of[COUNT_HEAD_LIMIT]++;
            break;
        }
        const uint8_t *colon = memchr(line.bytes, ':', line.size);
        const size_t name_size = colon ? (size_t)(colon - line.bytes) : 0;
        const span name = span_trim(span_first(line, name_size));
        http_header added = {name, span_trim(span_after(line, colon ? name_size + 1 : 0)),
                             .has_nul = has_nul};
        added.id = field_of_header(&added, dir);
        for (size_t i = 0; i < headers->count && !needs_joining; i++)
            needs_joining = have_same_name(&headers->items[i], &added);
        PUSH(*headers, added);
    }
    if (needs_joining)
        join_headers(headers, &owner->shared->joined_headers, lines.size);
    return headers;
}

span header_value(const header_list *headers, const char *name)
{
    const size_t size = strlen(name);
    for (size_t i = 0; i < headers->count; i++) {
        if (headers->items[i].name.size >= size && is_named(&headers->items[i], name))
            return headers->items[i].value;
    }
    return (span){0};
}

/* ---- Publishing headers ---- */

void append_header(buffer *text, const http_header *each)
{
    append_span(text, each->name);
    append_text(text, ": ");
    append_span(text, each->value);
}

void append_headers(buffer *text, const header_list *headers, field_id id)
{
    for (size_t i = 0; i < headers->count; i++) {
        const http_header *each = &headers->items[i];
        if (id == FIELD_HTTP_HEADERS && each->id == FIELD_HTTP_COOKIE)
            continue;
        if (id == FIELD_HTTP_HEADER_NAMES)
            append_span(text, each->name);
        else
            append_header(text, each);
        append_text(text, "\r\n");
    }
}

/* One of the three fields that are made of all the headers. */
static void publish_header_block(field_sink to, span first_line, const header_list *headers,
                                 field_id id)
{
    if (!is_wanted(to.owner, id))
        return;
    buffer *text = empty_scratch(to.owner);
    if (id == FIELD_HTTP_START)
        append_span(text, first_line);
    if (id != FIELD_HTTP_HEADERS)
        append_text(text, "\r\n");
    append_headers(text, headers, id);
    if (id != FIELD_HTTP_HEADERS)
        append_text(text, "\r\n");
    if (id == FIELD_HTTP_START || headers->count)
        publish(to, id, buffer_span(text));
}

/* A host in the target overrides the header. */
static void publish_host(field_sink to, span first_line, span header)
{
    if (!is_wanted(to.owner, FIELD_HTTP_HOST) && !is_wanted(to.owner, FIELD_HTTP_HOST_RAW))
        return;
    const request_line line = split_request_line(first_line);
    const span authority = span_is_like(line.method, "CONNECT") ? line.target
                           : span_starts(line.target, "/")      ? (span){0}
                                                                : split_uri(line.target).authority;
    const span in_target = host_of(authority);
    buffer *host = empty_scratch(to.owner);
    if (in_target.size)
        append_decoded(host, in_target);
    else
        append_span(host, host_of(header));
    while (in_target.size && host->size && host->bytes[host->size - 1] == '.')
        host->size--;
    for (size_t i = 0; i < host->size; i++)
        host->bytes[i] = to_lower(host->bytes[i]);
    publish_if_any(to, FIELD_HTTP_HOST, buffer_span(host));
    if (in_target.size || header.bytes)
        publish(to, FIELD_HTTP_HOST_RAW, in_target.size ? buffer_span(host) : header);
}

static void publish_anomalies(field_sink to, span first_line, span header)
{
    const request_line line = split_request_line(first_line);
    const bool has_authority =
        !span_starts(line.target, "/") && !span_is_like(line.method, "CONNECT");
    const span in_target = has_authority ? host_of(split_uri(line.target).authority) : (span){0};
    const span named = host_of(header);
    if (!header.bytes && span_is_like(line.version, "HTTP/1.1"))
        publish_anomaly(to, HTTP_MISSING_HOST_HEADER);
    if (in_target.size && named.size &&
        (in_target.size != named.size ||
         !equal_ignoring_case(in_target.bytes, named.bytes, named.size)))
        publish_anomaly(to, HTTP_HOST_HEADER_AMBIGUOUS);
}

void publish_head(field_sink to, span first_line, span lines, const header_list *headers,
                  bool is_whole)
{
    const field_id whole =
        to.direction == TO_SERVER ? FIELD_HTTP_REQUEST_HEADER : FIELD_HTTP_RESPONSE_HEADER;
    if (to.direction == TO_SERVER)
        publish_host(to, first_line, header_value(headers, "host"));
    else
        publish_status_line(to, first_line);
    if (to.direction == TO_SERVER && is_whole && is_wanted(to.owner, FIELD_ANOMALY))
        publish_anomalies(to, first_line, header_value(headers, "host"));
    publish_if_any(to, FIELD_HTTP_HEADERS_RAW, lines);
    if (is_whole) {
        publish_header_block(to, without_line_end(first_line), headers, FIELD_HTTP_START);
        if (to.direction == TO_CLIENT)
            publish_header_block(to, first_line, headers, FIELD_HTTP_START);
        publish_header_block(to, first_line, headers, FIELD_HTTP_HEADERS);
        publish_header_block(to, first_line, headers, FIELD_HTTP_HEADER_NAMES);
    }
    for (size_t i = 0; i < headers->count; i++) {
        const http_header *each = &headers->items[i];
        if (each->id != FIELD_COUNT)
            publish(to, each->id, each->value);
        if (is_wanted(to.owner, whole)) {
            append_header(empty_scratch(to.owner), each);
            publish(to, whole, buffer_span(&to.owner->shared->scratch));
        }
    }
}
