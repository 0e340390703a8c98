/* HTTP's record, with the fields that Suricata calls extended. */
#include "ids/events/events.h"

static const field_id fields[] = {FIELD_HTTP_HOST,          FIELD_HTTP_HOST_RAW,
                                  FIELD_HTTP_URI_RAW,       FIELD_HTTP_USER_AGENT,
                                  FIELD_HTTP_FORWARDED_FOR, FIELD_HTTP_CONTENT_TYPE,
                                  FIELD_HTTP_CONTENT_RANGE, FIELD_HTTP_REFERER,
                                  FIELD_HTTP_METHOD,        FIELD_HTTP_PROTOCOL,
                                  FIELD_HTTP_STATUS_CODE,   FIELD_HTTP_LOCATION,
                                  FIELD_HTTP_LENGTH,        FIELD_PAYLOAD};

/* Writes nothing unless the text is all digits. */
static void put_decimal(json_writer *json, const char *key, span text)
{
    enum { MOST_DIGITS = 15 }; /* JSON's readers keep these exact */
    uint64_t number = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (i == MOST_DIGITS || text.bytes[i] < '0' || text.bytes[i] > '9')
            return;
        number = number * 10 + (text.bytes[i] - '0');
    }
    if (text.size)
        json_put_number(json, key, number);
}

static void put_port(json_writer *json, const tx_view *tx)
{
    const bool is_tunnel = span_is_like(find_field(tx, TO_SERVER, FIELD_HTTP_METHOD), "CONNECT");
    const span host =
        find_field(tx, TO_SERVER, is_tunnel ? FIELD_HTTP_URI_RAW : FIELD_HTTP_HOST_RAW);
    const uint8_t *colon = host.size ? memrchr(host.bytes, ':', host.size) : NULL;
    if (colon)
        put_decimal(json, "http_port", span_after(host, (size_t)(colon + 1 - host.bytes)));
}

/* As in "bytes 0-499/1234". */
static void put_range(json_writer *json, span range)
{
    json_begin_object(json, "content_range");
    json_put_span(json, "raw", range);
    span_split(&range, ' ');
    span bounds = span_split(&range, '/');
    put_decimal(json, "start", span_trim(span_split(&bounds, '-')));
    put_decimal(json, "end", bounds);
    put_decimal(json, "size", range);
    json_end_object(json);
}

static void put_http(json_writer *json, const tx_view *tx)
{
    span type = find_field(tx, TO_CLIENT, FIELD_HTTP_CONTENT_TYPE);
    const span range = find_field(tx, TO_CLIENT, FIELD_HTTP_CONTENT_RANGE);
    uint32_t length = 0;
    find_number(tx, TO_CLIENT, FIELD_HTTP_LENGTH, &length);
    json_begin_object(json, "http");
    put_field(json, "hostname", tx, TO_SERVER, FIELD_HTTP_HOST);
    put_port(json, tx);
    put_field(json, "url", tx, TO_SERVER, FIELD_HTTP_URI_RAW);
    put_field(json, "http_user_agent", tx, TO_SERVER, FIELD_HTTP_USER_AGENT);
    put_field(json, "xff", tx, TO_SERVER, FIELD_HTTP_FORWARDED_FOR);
    if (type.bytes)
        json_put_span(json, "http_content_type", span_split(&type, ';'));
    if (range.bytes)
        put_range(json, range);
    put_field(json, "http_refer", tx, TO_SERVER, FIELD_HTTP_REFERER);
    put_field(json, "http_method", tx, TO_SERVER, FIELD_HTTP_METHOD);
    put_field(json, "protocol", tx, TO_SERVER, FIELD_HTTP_PROTOCOL);
    put_decimal(json, "status", find_field(tx, TO_CLIENT, FIELD_HTTP_STATUS_CODE));
    put_field(json, "redirect", tx, TO_CLIENT, FIELD_HTTP_LOCATION);
    json_put_number(json, "length", length);
    json_end_object(json);
}

const tx_logger http_logger = {EVENT_HTTP, fields, put_http, NULL};
