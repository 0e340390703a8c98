#include "lib/dictionary/spellings.h"

#include "lib/base/status.h"
#include "lib/dictionary/indicators.h"
#include "lib/match/text.h"
#include "lib/unicode/text.h"

#include <stdio.h>

enum { HTTP_PORT = 80, HTTPS_PORT = 443 };

static void borrow(struct gn_speller *s, gillnet_bytes part)
{
    s->spellings[s->count].borrowed = part.bytes;
    s->spellings[s->count++].length = part.length;
}

/* Makes the bytes from `offset` on a spelling, unless they are one already. */
static void keep(struct gn_speller *s, size_t offset)
{
    const size_t length = s->bytes.count - offset;
    for (size_t i = 0; i < s->count; i++)
        if (s->spellings[i].length == length &&
            memcmp(gn_spelling(s, i).bytes, s->bytes.items + offset, length) == 0)
            return;
    s->spellings[s->count].borrowed = NULL;
    s->spellings[s->count].offset = offset;
    s->spellings[s->count++].length = length;
}

/* ---- NFC and NFD ---- */

static bool keep_normalized(struct gn_speller *s)
{
    const size_t offset = s->bytes.count;
    if (!gn_vector_reserve(&s->bytes, GN_LONGEST_CHARACTER * s->normalizer.count))
        return false;
    s->bytes.count += gn_write_normalized(&s->normalizer, s->bytes.items + offset);
    keep(s, offset);
    return true;
}

static bool add_normal_forms(struct gn_speller *s)
{
    for (size_t i = 0, count = s->count; i < count; i++) {
        const gillnet_bytes text = gn_spelling(s, i);
        if (gn_ascii_prefix(text.bytes, text.length) == text.length ||
            !gn_may_have_other_spelling(text.bytes, (uint32_t)text.length))
            continue;
        if (!gn_decompose(&s->normalizer, text.bytes, (uint32_t)text.length) || !keep_normalized(s))
            return false;
        gn_compose(&s->normalizer);
        if (!keep_normalized(s))
            return false;
    }
    return true;
}

/* ---- Normalization ---- */

bool gn_is_normalized_away(const struct gn_patterns *patterns, uint32_t id)
{
    const gillnet_bytes pattern = gn_string(patterns->strings, id);
    return patterns->normalization &&
           gn_loose_leaves_nothing(patterns->normalization, pattern.bytes,
                                   (uint32_t)pattern.length);
}

gillnet_status gn_refuse_normalized_away(const struct gn_patterns *patterns,
                                         const gillnet_compile_options *options,
                                         gillnet_error *error)
{
    const char *reason = "normalizing leaves nothing of it";
    for (uint32_t id = 0; patterns->normalization && id < patterns->count; id++) {
        const gillnet_bytes pattern = gn_string(patterns->strings, id);
        if (gn_is_normalized_away(patterns, id) &&
            !(options->on_refusal && options->on_refusal(options->context, id, 1, reason)))
            return gn_fail(error, GILLNET_BAD_FORMAT, "pattern %u, '%.*s': %s", id,
                           (int)gn_whole_characters(pattern.bytes, pattern.length, 200),
                           (const char *)pattern.bytes, reason);
    }
    return GILLNET_OK;
}

/* A space at either end is dropped: it would only ask for something beside the match. */
static bool normalize(struct gn_speller *s, gillnet_bytes *pattern)
{
    const uint32_t changes = s->patterns->normalization, size = (uint32_t)pattern->length;
    uint32_t at = 0;
    if (!s->loose.changes)
        gn_loose_start(&s->loose, changes, GN_NO_TERMINATOR);
    s->loose.bytes.count = s->loose.origins.count = 0;
    s->loose.follows_space = true;
    if (!gn_loose_append(&s->loose, pattern->bytes, size, &at, size))
        return false;
    *pattern = (gillnet_bytes){s->loose.bytes.items, s->loose.bytes.count - s->loose.follows_space};
    return true;
}

/* ---- Indicators ---- */

static bool is_ipv4_shaped(const uint8_t *bytes, size_t length)
{
    size_t dots = 0, digits = 0;
    for (size_t i = 0; i < length; i++) {
        const bool ends_group = bytes[i] == '.' && digits;
        if (!ends_group && (!gn_is_digit(bytes[i]) || digits == 3))
            return false;
        dots += ends_group;
        digits = ends_group ? 0 : digits + 1;
    }
    return dots == 3 && digits;
}

/* Also for every entry of an index whose indicators have no types. */
static enum gn_rule rule_for_string(const uint8_t *bytes, size_t length)
{
    if (is_ipv4_shaped(bytes, length))
        return GN_RULE_ADDRESS;
    bool hash = length >= GN_SHORTEST_HASH, name = true;
    for (size_t i = 0; i < length; i++) {
        const uint32_t byte = bytes[i];
        hash &= gn_is_digit(byte) | ((byte | 0x20) - 'a' < 6);
        name &=
            gn_is_alphanumeric(byte) | (byte == '.') | (byte == '-') | (byte == '_') | (byte > 127);
    }
    return name && !hash ? GN_RULE_NAME : GN_RULE_STRING;
}

/* The first `capitals` bytes of the host are put in upper case, which it may already be in. */
static bool add_location(struct gn_speller *s, gillnet_bytes host, size_t capitals, int port)
{
    const gillnet_bytes path = s->indicator.path;
    const size_t offset = s->bytes.count, port_room = sizeof ":65535";
    if (!gn_vector_reserve(&s->bytes, gn_folded_room(host.length) + port_room + path.length))
        return false;
    uint8_t *to = s->bytes.items + offset;
    to += gn_fold_fully(&gn_simple_folding, host.bytes, capitals, to, NULL);
    to = mempcpy(to, (const char *)host.bytes + capitals, host.length - capitals);
    if (port == HTTP_PORT || port == HTTPS_PORT)
        to = (uint8_t *)stpcpy((char *)to, port == HTTP_PORT ? ":80" : ":443");
    else if (port != GN_NO_PORT)
        to += snprintf((char *)to, port_room, ":%u", (uint16_t)port);
    if (path.length)
        to = mempcpy(to, path.bytes, path.length);
    s->bytes.count = (size_t)(to - s->bytes.items);
    keep(s, offset);
    return true;
}

static bool add_host(struct gn_speller *s, gillnet_bytes host, size_t capitals)
{
    const struct gn_indicator *indicator = &s->indicator;
    const int port = indicator->port;
    if (indicator->type != GILLNET_TYPE_URL ||
        (port != GN_NO_PORT && port != HTTP_PORT && port != HTTPS_PORT))
        return add_location(s, host, capitals, port);
    const bool is_whole =
        !indicator->path.length || indicator->path.bytes == (const char *)host.bytes + host.length;
    if (!s->count && is_whole)
        borrow(s, (gillnet_bytes){host.bytes, host.length + indicator->path.length});
    else if (!add_location(s, host, capitals, GN_NO_PORT))
        return false;
    return !indicator->path.length || (add_location(s, host, capitals, HTTP_PORT) &&
                                       add_location(s, host, capitals, HTTPS_PORT));
}

/* Ignoring case beyond ASCII would slow every search, so the usual cases are spelt out. */
static bool add_other_hosts(struct gn_speller *s)
{
    struct gn_respelling names;
    do {
        gillnet_bytes rest = s->respellings;
        if (!gn_take_respelling(&rest, &names) || names.id > s->id)
            return true;
        s->respellings = rest;
    } while (names.id < s->id);
    s->ascii_host = names.ascii;
    return add_host(s, names.ascii, 0) && add_host(s, names.unicode, 0) &&
           add_host(s, names.unicode, gn_utf8_length(names.unicode.bytes, names.unicode.length)) &&
           add_host(s, names.unicode, names.unicode.length);
}

static bool spell_indicator(struct gn_speller *s, gillnet_bytes pattern)
{
    const struct gn_indicator *indicator = &s->indicator;
    const gillnet_type type = indicator->type;
    s->is_by_value = indicator->has_addresses && type != GILLNET_TYPE_URL;
    if (s->is_by_value || !indicator->host.length) {
        s->rule = s->is_by_value                ? GN_RULE_ADDRESS
                  : type == GILLNET_TYPE_STRING ? rule_for_string(pattern.bytes, pattern.length)
                                                : GN_RULE_STRING;
        if (type != GILLNET_TYPE_NETWORK)
            borrow(s, pattern);
        return true;
    }
    s->ascii_host = indicator->host;
    s->path_has_case = indicator->path.length && !gn_ignores_case(s->patterns, s->id);
    s->rule = indicator->path.length     ? GN_RULE_URL
              : type == GILLNET_TYPE_URL ? GN_RULE_URL_HOST
              : indicator->is_wildcard   ? GN_RULE_SUBDOMAIN
                                         : GN_RULE_DOMAIN;
    if (type == GILLNET_TYPE_DOMAIN)
        borrow(s, indicator->host);
    return (s->count || add_host(s, indicator->host, 0)) && add_other_hosts(s);
}

gillnet_status gn_spell(struct gn_speller *s, uint32_t id, gillnet_error *error)
{
    const struct gn_patterns *patterns = s->patterns;
    gillnet_bytes pattern = gn_string(patterns->strings, id);
    s->id = id;
    if (patterns->normalization && !normalize(s, &pattern))
        return gn_fail_memory(error, "a normalized pattern");
    s->count = s->bytes.count = s->ascii_host.length = 0;
    s->is_by_value = s->path_has_case = false;
    s->indicator = (struct gn_indicator){.type = GILLNET_TYPE_NONE};
    const char *fault =
        gn_is_indicator(patterns, id) ? gn_parse_indicator(pattern, &s->indicator) : NULL;
    if (fault)
        return gn_fail(error, GILLNET_BAD_FORMAT, "pattern %u, '%.*s': %s", id,
                       (int)gn_whole_characters(pattern.bytes, pattern.length, 200),
                       (const char *)pattern.bytes, fault);
    if (!s->indicator.type) {
        s->rule = patterns->boundary == GILLNET_BOUNDARY_INDICATOR
                      ? rule_for_string(pattern.bytes, pattern.length)
                      : GN_RULE_BOUNDARY;
        borrow(s, pattern);
    }
    if ((s->indicator.type && !spell_indicator(s, pattern)) ||
        (gn_pattern_kind(patterns, id) != GILLNET_PATTERN_BYTES && !add_normal_forms(s)))
        return gn_fail_memory(error, "the patterns' other spellings");
    /* UTF-16 in base64 is nearly three times as long, and a normalized match may be too. */
    const size_t most =
        GILLNET_MAX_PATTERN_LENGTH / (patterns->forms || patterns->normalization ? 3 : 1);
    for (size_t i = 0; i < s->count; i++)
        if (s->spellings[i].length > most)
            return gn_fail(
                error, GILLNET_LIMIT,
                "decomposed or encoded, pattern %u is past the pattern length limit of %zu bytes",
                id, GILLNET_MAX_PATTERN_LENGTH);
    return GILLNET_OK;
}

void gn_speller_free(struct gn_speller *speller)
{
    gn_vector_free(&speller->bytes);
    gn_vector_free(&speller->normalizer);
    gn_loose_free(&speller->loose);
}
