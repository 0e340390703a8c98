/* The files in MIME messages and in multipart request bodies. */
#include "ids/protocols/parser.h"
#include "ids/util/encodings.h"
#include "lib/base/bytes.h"

/* RFC 2046 allows a boundary of 70 bytes. The rest are generous guesses. */
enum { DEEPEST_NESTING = 16, LONGEST_BOUNDARY = 256, MOST_SECTIONS = 100 };

/* Servers take a comma or a space in place of the semicolon before a parameter. */
static span last_word(span text)
{
    size_t start = text.size;
    while (start && !is_space(text.bytes[start - 1]) && text.bytes[start - 1] != ';' &&
           text.bytes[start - 1] != ',')
        start--;
    return span_after(text, start);
}

/* Moves the next NAME=VALUE out of a header's parameters. The value loses its quotes. */
static span take_parameter(span *header, span *value)
{
    const span key = last_word(span_trim(span_split(header, '=')));
    *header = span_trim(*header);
    if (!span_starts(*header, "\"")) {
        *value = span_trim(span_split(header, ';'));
        return key;
    }
    size_t end = 1;
    while (end < header->size && header->bytes[end] != '"')
        end += span_starts(span_after(*header, end), "\\\"") && end + 2 < header->size ? 2 : 1;
    *value = span_after(span_first(*header, end), 1);
    *header = span_after(*header, end + 1);
    return key;
}

/* Its bytes are NULL if there is none. */
static span plain_parameter(span header, const char *name)
{
    for (span value; header.size;) {
        if (span_is_like(take_parameter(&header, &value), name))
            return value;
    }
    return (span){0};
}

static void append_unescaped(buffer *out, span text)
{
    for (size_t i = 0; i < text.size; i++) {
        const int byte =
            text.bytes[i] == '%' && i + 2 < text.size ? gn_hex_pair(text.bytes + i + 1) : -1;
        append_byte(out, byte < 0 ? text.bytes[i] : (uint8_t)byte);
        i += byte < 0 ? 0 : 2;
    }
}

/* Joins and decodes RFC 2231's NAME*, NAME*0, NAME*1* and so on, which may come in any order. */
static void append_extended_parameter(buffer *out, span header, const char *name)
{
    struct {
        span text;
        bool is_escaped;
    } sections[MOST_SECTIONS] = {0};
    for (span value; header.size;) {
        span key = take_parameter(&header, &value);
        const span whole = key;
        if (!span_is_like(span_split(&key, '*'), name) || whole.size == strlen(name))
            continue;
        size_t number = 0;
        for (size_t i = 0; i < key.size && key.bytes[i] != '*' && number < MOST_SECTIONS; i++)
            number = number * 10 + (key.bytes[i] & 15);
        if (number < MOST_SECTIONS) {
            sections[number].text = value;
            sections[number].is_escaped = whole.bytes[whole.size - 1] == '*';
        }
    }
    span *first = &sections[0].text; /* after CHARSET'LANGUAGE' */
    for (int i = 0; i < 2 && sections[0].is_escaped && memchr(first->bytes, '\'', first->size); i++)
        span_split(first, '\'');
    for (size_t i = 0; i < MOST_SECTIONS; i++)
        (sections[i].is_escaped ? append_unescaped : append_span)(out, sections[i].text);
}

/* Decodes RFC 2047's =?CHARSET?B?TEXT?=, and appends nothing if there is no such word. */
static void append_encoded_words(buffer *out, span text)
{
    bool has_word = false;
    for (size_t at; (at = span_find(text, span_of("=?"), false)) != NOT_FOUND; has_word = true) {
        if (span_trim(span_first(text, at)).size) /* space between words is not text */
            append_span(out, span_first(text, at));
        text = span_after(text, at + 2);
        span_split(&text, '?');
        const bool is_base64 = span_is_like(span_split(&text, '?'), "b");
        span word = span_split(&text, '?');
        text = span_after(text, span_starts(text, "="));
        if (is_base64)
            decode_base64(out, word, BASE64_SKIPS);
        while (!is_base64 && word.size) {
            const size_t left = word.size;
            const span part = span_split(&word, '_');
            decode_escapes(out, part, '=');
            append_text(out, part.size < left ? " " : "");
        }
    }
    if (has_word)
        append_span(out, text);
}

bool publish_file_names(field_sink to, span header, const char *parameter)
{
    if (header.size == 0)
        return false;
    const span plain = plain_parameter(header, parameter);
    buffer *decoded = empty_scratch(to.owner);
    append_extended_parameter(decoded, header, parameter);
    if (plain.bytes)
        publish(to, FIELD_FILE_NAME, plain);
    if (plain.bytes && decoded->size == 0)
        append_encoded_words(decoded, plain);
    if (decoded->size)
        publish(to, FIELD_FILE_NAME, buffer_span(decoded));
    return plain.bytes || decoded->size;
}

/* Moves the headers out of `entity`, which is left as the body. */
static span take_headers(span *entity)
{
    const span all = *entity;
    span line;
    while (span_take_line(entity, &line) && line.size)
        continue;
    return span_first(all, all.size - entity->size);
}

/* The value, with its folded lines; its bytes are NULL if there is no such header. */
static span find_header(span headers, const char *name)
{
    for (span line; span_take_line(&headers, &line);) {
        /* RFC 5322, 4.5, allows space before the colon. */
        if (!span_starts_like(line, name) || !span_is_like(span_trim(span_split(&line, ':')), name))
            continue;
        for (span more; (span_starts(headers, " ") || span_starts(headers, "\t")) &&
                        span_take_line(&headers, &more);)
            line.size = (size_t)(more.bytes + more.size - line.bytes);
        return span_trim(line);
    }
    return (span){0};
}

static bool mentions(span header, const char *word)
{
    return span_find(header, span_of(word), true) != NOT_FOUND;
}

/* Undoes the transfer encoding into `storage`, if there is one. */
static span decode_entity(buffer *storage, span headers, span body)
{
    const span encoding = find_header(headers, "content-transfer-encoding");
    if (mentions(encoding, "base64")) /* perhaps in quotes, or after a comment */
        decode_base64(storage, body, BASE64_SKIPS);
    else if (mentions(encoding, "quoted-printable"))
        decode_escapes(storage, body, '=');
    return storage->size ? buffer_span(storage) : body;
}

/* Without a name, a part is still a file unless it is a mail's text or a form's field. */
static bool is_unnamed_file(span type, span disposition)
{
    return span_starts_like(disposition, "attachment") ||
           (type.size && !span_starts_like(type, "text/") && !span_starts_like(type, "message/") &&
            !span_starts_like(disposition, "form-data"));
}

static void publish_entity(field_sink to, span body, const char *default_type, int depth)
{
    if (depth > DEEPEST_NESTING) {
        to.owner->shared->counts->of[COUNT_LAYER_LIMIT]++;
        return;
    }
    const span headers = take_headers(&body);
    const span given = find_header(headers, "content-type");
    const span type = given.size ? given : span_of(default_type);
    const span disposition = find_header(headers, "content-disposition");
    if (span_starts_like(type, "multipart/") && publish_multipart(to, type, body, depth + 1))
        return;
    const bool is_file = publish_file_names(to, disposition, "filename") ||
                         publish_file_names(to, type, "name") || is_unnamed_file(type, disposition);
    const bool is_message = span_starts_like(type, "message/");
    if (!is_file && !is_message)
        return;
    buffer storage = {0};
    body = decode_entity(&storage, headers, body);
    if (is_file)
        publish(to, FIELD_FILE_DATA, body);
    if (is_message)
        publish_entity(to, body, "", depth + 1);
    buffer_free(&storage);
}

/* An inner boundary may begin with an outer one, so within a part the whole line must agree. */
static bool is_delimiter(span line, span boundary, bool is_in_part)
{
    if (line.size < boundary.size + 2 || !span_starts(line, "--") ||
        memcmp(line.bytes + 2, boundary.bytes, boundary.size) != 0)
        return false;
    const span rest = span_trim(span_after(line, boundary.size + 2));
    return !is_in_part || rest.size == 0 || span_is_like(rest, "--");
}

/* A part may be whole though its message is not. */
static void publish_part(field_sink to, span part, bool is_closed, const char *default_type,
                         int depth)
{
    struct transaction_half *half = &to.transaction->halves[to.direction];
    const bool was_truncated = half->is_truncated, had_gaps = half->has_gaps;
    half->is_truncated = was_truncated && !is_closed;
    half->has_gaps = had_gaps && (!is_closed || memchr(part.bytes, FILLER, part.size));
    publish_entity(to, part, default_type, depth);
    half->is_truncated = was_truncated;
    half->has_gaps = had_gaps;
}

static bool publish_parts(field_sink to, span boundary, span body, const char *default_type,
                          int depth)
{
    if (boundary.size == 0 || boundary.size > LONGEST_BOUNDARY)
        return false;
    span part = {0};
    while (body.size) {
        const span line = span_split(&body, '\n');
        if (!is_delimiter(line, boundary, part.bytes))
            continue;
        if (part.bytes) {
            part.size = (size_t)(line.bytes - part.bytes);
            part.size -= part.size > 0; /* the line end belongs to the boundary */
            part.size -= part.size > 0 && part.bytes[part.size - 1] == '\r';
            publish_part(to, part, true, default_type, depth);
        }
        part = body;
    }
    if (part.size)
        publish_part(to, part, false, default_type, depth);
    return part.bytes;
}

bool publish_multipart(field_sink to, span content_type, span body, int depth)
{
    if (!mentions(content_type, "boundary"))
        return false;
    const char *default_type =
        span_starts_like(content_type, "multipart/digest") ? "message/rfc822" : "";
    if (publish_parts(to, plain_parameter(content_type, "boundary"), body, default_type, depth))
        return true;
    buffer joined = {0};
    append_extended_parameter(&joined, content_type, "boundary");
    const bool has_parts = publish_parts(to, buffer_span(&joined), body, default_type, depth);
    buffer_free(&joined);
    return has_parts;
}

void publish_email(field_sink to, span message)
{
    static const char *const names[] = {"from", "to", "cc", "subject"};
    span body = message;
    const span headers = take_headers(&body);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const span value = find_header(headers, names[i]);
        if (value.bytes)
            publish(to, FIELD_EMAIL_FROM + i, value);
    }
    publish_entity(to, message, "", 0);
}
