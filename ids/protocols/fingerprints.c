/* Digests that identify a program by what it offers: JA4, and the MD5 that JA3 and its kin share.
 */
#include "ids/protocols/parser.h"
#include "ids/util/encodings.h"

#include <ctype.h>
#include <stdio.h>

enum { SERVER_NAME = 0, SIGNATURE_ALGORITHMS = 13, ALPN = 16, VERSIONS = 43 };

void publish_fingerprint(field_sink to, field_id text, field_id hash)
{
    buffer *scratch = &to.owner->shared->scratch;
    publish(to, text, buffer_span(scratch));
    if (!is_wanted(to.owner, hash))
        return;
    uint8_t storage[LONGEST_DIGEST];
    const span digest = compute_digest(storage, buffer_span(scratch), DIGEST_MD5);
    append_hex(empty_scratch(to.owner), digest, HEX_PLAIN);
    publish(to, hash, buffer_span(scratch));
}

static void take_values(id_list *out, cursor values)
{
    while (values.rest.size >= 2) {
        const uint32_t value = take_number(&values, 2);
        if (!is_grease(value))
            PUSH(*out, value);
    }
}

static int compare_values(const void *left, const void *right)
{
    return (int)*(const uint32_t *)left - (int)*(const uint32_t *)right;
}

static void append_values(buffer *text, const id_list *values)
{
    for (size_t i = 0; i < values->count; i++) {
        const uint8_t bytes[] = {(uint8_t)(values->items[i] >> 8), (uint8_t)values->items[i]};
        append_text(text, i ? "," : "");
        append_hex(text, KEY_OF(bytes), HEX_PLAIN);
    }
}

/* Replaces the text from `start` on with the beginning of its SHA-256. */
static void condense(buffer *text, size_t start)
{
    uint8_t storage[LONGEST_DIGEST];
    const span digest =
        compute_digest(storage, span_after(buffer_span(text), start), DIGEST_SHA256);
    text->size = start;
    append_hex(text, span_first(digest, 6), HEX_PLAIN);
}

static const char *name_of_version(uint32_t version)
{
    static const char *const names[] = {"s3", "10", "11", "12", "13"};
    return version - 0x0300 < COUNT_OF(names) ? names[version - 0x0300]
           : version == 2                     ? "s2"
                                              : "00";
}

/* Its first and last characters, or hexadecimal digits if one of those is unusual. */
static void append_protocol(buffer *text, span name)
{
    static const char digits[] = "0123456789abcdef";
    const uint8_t first = name.size ? name.bytes[0] : 0;
    const uint8_t last = name.size ? name.bytes[name.size - 1] : 0;
    const bool is_plain = first < 0x80 && last < 0x80 && isalnum(first) && isalnum(last);
    append_byte(text, is_plain ? first : (uint8_t)digits[first >> 4]);
    append_byte(text, is_plain ? last : (uint8_t)digits[last & 15]);
}

void publish_ja4(field_sink to, uint32_t version, cursor ciphers, cursor extensions)
{
    enum { MOST_COUNTED = 99 };
    id_list suites = {0}, types = {0}, algorithms = {0}, versions = {0};
    size_t extension_count = 0;
    bool has_name = false;
    span first_protocol = {0};
    take_values(&suites, ciphers);
    while (extensions.rest.size) {
        const uint32_t type = take_number(&extensions, 2);
        cursor extension = take_counted(&extensions, 2);
        cursor list = take_counted(&extension, type == VERSIONS ? 1 : 2);
        if (extensions.failed || is_grease(type))
            continue;
        extension_count++;
        has_name |= type == SERVER_NAME;
        if (type == ALPN)
            first_protocol = take_counted(&list, 1).rest;
        else if (type != SERVER_NAME)
            PUSH(types, type);
        if (type == VERSIONS || type == SIGNATURE_ALGORITHMS)
            take_values(type == VERSIONS ? &versions : &algorithms, list);
    }
    for (size_t i = 0; i < versions.count; i++)
        version = MAX(version, versions.items[i]);
    SORT(suites, compare_values);
    SORT(types, compare_values);

    char start[16];
    snprintf(start, sizeof start, "%c%s%c%02zu%02zu",
             to.owner->app_proto == PROTOCOL_QUIC ? 'q' : 't', name_of_version(version),
             has_name ? 'd' : 'i', MIN(suites.count, MOST_COUNTED),
             MIN(extension_count, MOST_COUNTED));
    buffer *text = empty_scratch(to.owner);
    append_text(text, start);
    append_protocol(text, first_protocol);
    append_byte(text, '_');
    size_t part = text->size;
    append_values(text, &suites);
    condense(text, part);
    append_byte(text, '_');
    part = text->size;
    append_values(text, &types);
    append_text(text, algorithms.count ? "_" : "");
    append_values(text, &algorithms);
    condense(text, part);
    publish(to, FIELD_JA4_HASH, buffer_span(text));
    free(suites.items);
    free(types.items);
    free(algorithms.items);
    free(versions.items);
}
