/* The few X.509 fields that rules read. OpenSSL's parser also decodes the public key, which costs
 * more than all the rest of a connection's inspection, and it refuses the malformed certificates
 * that rules most want to see. */
#include "ids/protocols/der.h"
#include "ids/protocols/parser.h"
#include "ids/util/encodings.h"

#include <time.h>

enum { OCTET_STRING = 4, BMP_STRING = 0x1e, VERSION = 0xa0, EXTENSIONS = 0xa3, DNS_NAME = 0x82 };

/* Spelt as Suricata spells them. */
static const struct attribute {
    const char *identifier, *label;
} attributes[] = {{"\x55\x04\x03", "CN"},
                  {"\x55\x04\x06", "C"},
                  {"\x55\x04\x07", "L"},
                  {"\x55\x04\x08", "ST"},
                  {"\x55\x04\x0a", "O"},
                  {"\x55\x04\x0b", "OU"},
                  {"\x55\x04\x04", "surname"},
                  {"\x55\x04\x05", "serialNumber"},
                  {"\x55\x04\x09", "streetAddress"},
                  {"\x55\x04\x0c", "title"},
                  {"\x55\x04\x0d", "description"},
                  {"\x55\x04\x0f", "businessCategory"},
                  {"\x55\x04\x11", "postalCode"},
                  {"\x55\x04\x29", "name"},
                  {"\x55\x04\x2a", "givenName"},
                  {"\x55\x04\x2b", "initials"},
                  {"\x55\x04\x2e", "dnQualifier"},
                  {"\x2a\x86\x48\x86\xf7\x0d\x01\x09\x01", "Email"},
                  {"\x2a\x86\x48\x86\xf7\x0d\x01\x09\x02", "unstructuredName"},
                  {"\x09\x92\x26\x89\x93\xf2\x2c\x64\x01\x01", "uid"},
                  {"\x09\x92\x26\x89\x93\xf2\x2c\x64\x01\x19", "DC"},
                  {"\x2b\x06\x01\x04\x01\x82\x37\x3c\x02\x01\x01", "msJurisdictionLocality"},
                  {"\x2b\x06\x01\x04\x01\x82\x37\x3c\x02\x01\x02", "msJurisdictionStateOrProvince"},
                  {"\x2b\x06\x01\x04\x01\x82\x37\x3c\x02\x01\x03", "msJurisdictionCountry"}};

static bool is_identifier(span identifier, const char *known)
{
    return identifier.size == strlen(known) && span_starts(identifier, known);
}

static void append_label(buffer *text, span identifier)
{
    for (size_t i = 0; i < COUNT_OF(attributes); i++) {
        if (is_identifier(identifier, attributes[i].identifier)) {
            append_text(text, attributes[i].label);
            return;
        }
    }
    append_text(text, "OID(");
    uint64_t arc = 0;
    for (size_t i = 0; i < identifier.size; i++) {
        arc = arc << 7 | (identifier.bytes[i] & 0x7f);
        if (identifier.bytes[i] & 0x80)
            continue;
        if (i == 0) /* the first byte holds two arcs */
            append_decimal(text, arc / 40);
        append_byte(text, '.');
        append_decimal(text, i == 0 ? arc % 40 : arc);
        arc = 0;
    }
    append_byte(text, ')');
}

static void publish_name(field_sink to, field_id id, cursor name)
{
    buffer *text = empty_scratch(to.owner);
    while (name.rest.size) {
        cursor set = take_element(&name);
        for (const char *separator = ", "; set.rest.size; separator = " + ") {
            cursor pair = take_element(&set);
            append_text(text, text->size ? separator : "");
            append_label(text, take_element(&pair).rest);
            append_byte(text, '=');
            const bool is_wide = next_tag(&pair) == BMP_STRING;
            const span value = take_element(&pair).rest;
            if (is_wide)
                append_hex(text, value, HEX_UPPER);
            else
                append_span(text, value);
        }
    }
    publish(to, id, buffer_span(text));
}

static void publish_alternative_names(field_sink to, cursor extensions)
{
    while (extensions.rest.size) {
        cursor extension = take_element(&extensions);
        if (!is_identifier(take_element(&extension).rest, "\x55\x1d\x11"))
            continue;
        if (next_tag(&extension) != OCTET_STRING) /* the flag that marks it critical */
            take_element(&extension);
        cursor value = take_element(&extension);
        for (cursor names = take_element(&value); names.rest.size;) {
            const bool is_host = next_tag(&names) == DNS_NAME;
            const span name = take_element(&names).rest;
            if (is_host)
                publish(to, FIELD_TLS_ALTERNATIVE_NAME, name);
        }
    }
}

static void publish_hex(field_sink to, field_id id, span bytes, hex_style style)
{
    append_hex(empty_scratch(to.owner), bytes, style);
    publish(to, id, buffer_span(&to.owner->shared->scratch));
}

static int take_two_digits(cursor *in)
{
    const uint32_t digits = take_number(in, 2);
    return (int)((digits >> 8 & 15) * 10 + (digits & 15));
}

/* Seconds since 1970. A UTCTime has no century, and lies between 1950 and 2049. */
static int64_t take_time(cursor *in)
{
    enum { UTC_TIME = 0x17 };
    const bool has_century = next_tag(in) != UTC_TIME;
    cursor text = take_element(in);
    const int century = has_century ? take_two_digits(&text) : 0;
    const int year = take_two_digits(&text);
    struct tm date = {.tm_year = year + (has_century ? (century - 19) * 100 : year < 50 ? 100 : 0)};
    date.tm_mon = take_two_digits(&text) - 1;
    date.tm_mday = take_two_digits(&text);
    date.tm_hour = take_two_digits(&text);
    date.tm_min = take_two_digits(&text);
    date.tm_sec = take_two_digits(&text);
    return timegm(&date);
}

static void publish_validity(field_sink to, cursor validity)
{
    const int64_t start = take_time(&validity), end = take_time(&validity);
    const int64_t now = (int64_t)(to.owner->shared->now / SECONDS(1));
    publish_number(to, FIELD_TLS_NOT_BEFORE, (uint32_t)MIN(MAX(start, 0), UINT32_MAX));
    publish_number(to, FIELD_TLS_NOT_AFTER, (uint32_t)MIN(MAX(end, 0), UINT32_MAX));
    publish_number(to, FIELD_TLS_IS_VALID, start <= now && now <= end);
}

void publish_certificate(field_sink to, span certificate)
{
    cursor whole = {.rest = certificate};
    cursor signed_part = take_element(&whole);
    cursor in = take_element(&signed_part);
    if (next_tag(&in) == VERSION)
        take_element(&in);
    const cursor serial = take_element(&in);
    take_element(&in); /* the signature's algorithm */
    const cursor issuer = take_element(&in);
    const cursor validity = take_element(&in);
    const cursor subject = take_element(&in);
    if (in.failed) {
        to.owner->shared->counts->of[COUNT_PARSE_ERRORS]++;
        return;
    }
    publish_hex(to, FIELD_TLS_SERIAL, serial.rest, HEX_UPPER_COLONS);
    publish_name(to, FIELD_TLS_ISSUER, issuer);
    publish_name(to, FIELD_TLS_SUBJECT, subject);
    if (is_wanted(to.owner, FIELD_TLS_NOT_BEFORE) || is_wanted(to.owner, FIELD_TLS_NOT_AFTER) ||
        is_wanted(to.owner, FIELD_TLS_IS_VALID))
        publish_validity(to, validity);
    if (is_wanted(to.owner, FIELD_TLS_FINGERPRINT)) {
        uint8_t storage[LONGEST_DIGEST];
        publish_hex(to, FIELD_TLS_FINGERPRINT, compute_digest(storage, certificate, DIGEST_SHA1),
                    HEX_COLONS);
    }
    while (in.rest.size && next_tag(&in) != EXTENSIONS)
        take_element(&in);
    cursor extensions = take_element(&in);
    publish_alternative_names(to, take_element(&extensions));
}
