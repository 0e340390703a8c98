/* The record of an HTTP/2 stream, or of a frame that sets up or ends the connection. */
#include "ids/events/names.h"

static const field_id fields[] = {
    FIELD_HTTP2_STREAM,   FIELD_HTTP2_HEADERS,    FIELD_HTTP2_SETTING, FIELD_HTTP2_ERROR_CODE,
    FIELD_HTTP2_PRIORITY, FIELD_HTTP2_TABLE_SIZE, FIELD_PAYLOAD};

static const number_name errors[] = {{0, "NOERROR"},
                                     {1, "PROTOCOLERROR"},
                                     {2, "INTERNALERROR"},
                                     {3, "FLOWCONTROLERROR"},
                                     {4, "SETTINGSTIMEOUT"},
                                     {5, "STREAMCLOSED"},
                                     {6, "FRAMESIZEERROR"},
                                     {7, "REFUSEDSTREAM"},
                                     {8, "CANCEL"},
                                     {9, "COMPRESSIONERROR"},
                                     {10, "CONNECTERROR"},
                                     {11, "ENHANCEYOURCALM"},
                                     {12, "INADEQUATESECURITY"},
                                     {13, "HTTP11REQUIRED"},
                                     {0, NULL}};
static const number_name settings[] = {
    {1, "HEADERTABLESIZE"},       {2, "ENABLEPUSH"},          {3, "MAXCONCURRENTSTREAMS"},
    {4, "INITIALWINDOWSIZE"},     {5, "MAXFRAMESIZE"},        {6, "MAXHEADERLISTSIZE"},
    {8, "ENABLECONNECTPROTOCOL"}, {9, "NORFC7540PRIORITIES"}, {0, NULL}};

static bool has_field(const tx_view *tx, direction dir, field_id id)
{
    return find_field(tx, dir, id).bytes;
}

static void put_block(json_writer *json, cursor headers)
{
    while (headers.rest.size) {
        json_begin_object(json, NULL);
        json_put_span(json, "name", take_counted(&headers, 4).rest);
        json_put_span(json, "value", take_counted(&headers, 4).rest);
        json_end_object(json);
    }
}

static void put_headers(json_writer *json, const tx_view *tx, direction dir)
{
    if (!has_field(tx, dir, FIELD_HTTP2_HEADERS))
        return;
    json_begin_array(json, dir == TO_SERVER ? "request_headers" : "response_headers");
    for (size_t i = 0; i < tx->field_counts[dir]; i++) {
        const field *each = &tx->transaction->halves[dir].fields.items[i];
        if (each->id == FIELD_HTTP2_HEADERS)
            put_block(json, (cursor){.rest = each->value});
        if (each->id != FIELD_HTTP2_TABLE_SIZE)
            continue;
        uint32_t size;
        memcpy(&size, each->value.bytes, sizeof size);
        json_begin_object(json, NULL);
        json_put_number(json, "table_size_update", size);
        json_end_object(json);
    }
    json_end_array(json);
}

/* The last of that name. Its bytes are NULL if there is none. */
static span find_header(const tx_view *tx, direction dir, const char *name)
{
    span found = {0};
    for (size_t i = 0; i < tx->field_counts[dir]; i++) {
        const field *each = &tx->transaction->halves[dir].fields.items[i];
        for (cursor in = {.rest = each->value}; each->id == FIELD_HTTP2_HEADERS && in.rest.size;) {
            const bool is_it = span_is_like(take_counted(&in, 4).rest, name);
            const span value = take_counted(&in, 4).rest;
            found = is_it ? value : found;
        }
    }
    return found;
}

/* A pushed stream has its request among the server's headers. */
static void put_request_header(json_writer *json, const char *key, const tx_view *tx,
                               const char *name)
{
    span value = find_header(tx, TO_SERVER, name);
    value = value.bytes ? value : find_header(tx, TO_CLIENT, name);
    if (value.bytes)
        json_put_span(json, key, value);
}

static void put_response_number(json_writer *json, const char *key, const tx_view *tx,
                                const char *name)
{
    enum { MOST_DIGITS = 18 };
    const span digits = find_header(tx, TO_CLIENT, name);
    uint64_t number = 0;
    size_t count = 0;
    for (; count < MIN(digits.size, MOST_DIGITS) && digits.bytes[count] - (unsigned)'0' < 10;
         count++)
        number = number * 10 + (digits.bytes[count] - (unsigned)'0');
    if (count && count == digits.size)
        json_put_number(json, key, number);
}

static bool has_controls(const tx_view *tx, direction dir)
{
    return has_field(tx, dir, FIELD_HTTP2_SETTING) || has_field(tx, dir, FIELD_HTTP2_ERROR_CODE) ||
           (dir == TO_SERVER && has_field(tx, dir, FIELD_HTTP2_PRIORITY));
}

static void put_settings(json_writer *json, const tx_view *tx, direction dir)
{
    json_begin_array(json, "settings");
    for (size_t i = 0; i < tx->field_counts[dir]; i++) {
        const field *each = &tx->transaction->halves[dir].fields.items[i];
        if (each->id != FIELD_HTTP2_SETTING)
            continue;
        json_begin_object(json, NULL);
        put_name(json, "settings_id", "SETTINGS", settings, load16(each->value.bytes));
        json_put_number(json, "settings_value", load32(each->value.bytes + 2));
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_controls(json_writer *json, const tx_view *tx, direction dir)
{
    if (!has_controls(tx, dir))
        return;
    json_begin_object(json, dir == TO_SERVER ? "request" : "response");
    if (has_field(tx, dir, FIELD_HTTP2_SETTING))
        put_settings(json, tx, dir);
    put_named_field(json, "error_code", "", errors, tx, dir, FIELD_HTTP2_ERROR_CODE);
    if (dir == TO_SERVER)
        put_number_field(json, "priority", tx, dir, FIELD_HTTP2_PRIORITY);
    json_end_object(json);
}

static void put_http2(json_writer *json, const tx_view *tx)
{
    const bool names_authority = find_header(tx, TO_SERVER, ":authority").bytes ||
                                 find_header(tx, TO_CLIENT, ":authority").bytes;
    json_begin_object(json, "http");
    json_put_text(json, "version", "2");
    put_request_header(json, "hostname", tx, names_authority ? ":authority" : "host");
    put_request_header(json, "url", tx, ":path");
    put_request_header(json, "http_user_agent", tx, "user-agent");
    put_request_header(json, "http_method", tx, ":method");
    put_response_number(json, "status", tx, ":status");
    put_response_number(json, "length", tx, "content-length");
    put_headers(json, tx, TO_SERVER);
    put_headers(json, tx, TO_CLIENT);
    json_begin_object(json, "http2");
    put_number_field(json, "stream_id", tx,
                     has_field(tx, TO_SERVER, FIELD_HTTP2_STREAM) ? TO_SERVER : TO_CLIENT,
                     FIELD_HTTP2_STREAM);
    put_controls(json, tx, TO_SERVER);
    put_controls(json, tx, TO_CLIENT);
    json_end_object(json);
    json_end_object(json);
}

static bool says_something(const tx_view *tx)
{
    return has_controls(tx, TO_SERVER) || has_controls(tx, TO_CLIENT) ||
           has_field(tx, TO_SERVER, FIELD_HTTP2_HEADERS) ||
           has_field(tx, TO_CLIENT, FIELD_HTTP2_HEADERS);
}

const tx_logger http2_logger = {EVENT_HTTP, fields, put_http2, says_something};
