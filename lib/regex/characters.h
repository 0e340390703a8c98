/* Reading a unit's characters, on the host and on the GPU. */
#ifndef GILLNET_REGEX_CHARACTERS_H
#define GILLNET_REGEX_CHARACTERS_H

#include "lib/match/text.h"

/* Codes past Unicode's own. With the last three, an assertion needs to see only one character on
 * each side. A set that has LF or CR also has its last form. */
enum {
    GN_STRAY = 0x110000,      /* plus a byte that is not UTF-8 */
    GN_EDGE = GN_STRAY + 256, /* what lies before and after a unit */
    GN_LAST_LF,               /* an LF that ends its unit */
    GN_LAST_CR,               /* a CR that ends its line */
    GN_CODE_LIMIT
};

enum { GN_NO_BYTE = 256 };

struct gn_byte_set {
    uint64_t words[4];
};

GN_INLINE bool gn_has_byte(const struct gn_byte_set *set, uint32_t byte)
{
    return set->words[byte / 64] >> byte % 64 & 1;
}

/* One row or record, or any number of whole lines. */
struct gn_units {
    const uint8_t *bytes;
    struct gn_span span;
    uint32_t separator; /* the byte between units, or GN_NO_BYTE */
    uint32_t terminator;
    bool drops_cr, is_utf8;
};

GN_INLINE bool gn_has_rows(const struct gn_text *text)
{
    return text->record_size || text->row_offsets;
}

/* The lines in `span`. If the text has rows, narrow the span to one. */
GN_INLINE struct gn_units gn_units_in(const struct gn_text *text, struct gn_span span, bool is_utf8)
{
    const uint32_t terminator = gn_terminator(text->flags);
    const bool are_lines = !gn_has_rows(text);
    const struct gn_units units = {text->bytes,
                                   span,
                                   are_lines ? terminator : (uint32_t)GN_NO_BYTE,
                                   terminator,
                                   are_lines && terminator == '\n' &&
                                       !(text->flags & GILLNET_CR_IS_TEXT),
                                   is_utf8};
    return units;
}

/* The code of the character at `at`, and its length. */
GN_INLINE uint32_t gn_character_at(const struct gn_units *units, uint32_t at, uint32_t *length)
{
    *length = 1;
    if (at == units->span.end || units->bytes[at] == units->separator)
        return GN_EDGE;
    uint32_t code = units->bytes[at];
    if (code == '\r' || code == '\n') {
        const bool is_last = at + 1 == units->span.end;
        const uint32_t next = is_last ? units->terminator : units->bytes[at + 1];
        if (code == '\n')
            return is_last || next == units->separator ? (uint32_t)GN_LAST_LF : code;
        if (next == units->terminator)
            return units->drops_cr && !is_last ? GN_EDGE : GN_LAST_CR;
    }
    if (code < 0x80 || !units->is_utf8)
        return code;
    const uint32_t decoded = gn_decode(units->bytes + at, units->span.end - at, &code);
    *length = decoded ? decoded : 1;
    return decoded ? code : (uint32_t)GN_STRAY + units->bytes[at];
}

GN_INLINE bool gn_begins_unit(const struct gn_units *units, uint32_t at)
{
    return at == units->span.begin || units->bytes[at - 1] == units->separator;
}

/* The same for the character that ends at `at`. */
GN_INLINE uint32_t gn_character_before(const struct gn_units *units, uint32_t at, uint32_t *length)
{
    *length = 1;
    if (gn_begins_unit(units, at))
        return GN_EDGE;
    uint32_t code = units->bytes[at - 1];
    if (code < 0x80 || !units->is_utf8)
        return code;
    const uint32_t decoded = gn_decode_before(units->bytes + at, at - units->span.begin, &code);
    *length = decoded ? decoded : 1;
    return decoded ? code : (uint32_t)GN_STRAY + units->bytes[at - 1];
}

/* The start of the character that has the byte at `at`. */
GN_INLINE uint32_t gn_character_start(const struct gn_units *units, uint32_t at)
{
    if (!gn_is_continuation(units->bytes[at]) || !units->is_utf8)
        return at;
    uint32_t code = 0;
    for (uint32_t back = 1; back < GN_LONGEST_CHARACTER && back <= at - units->span.begin; back++)
        if (gn_decode(units->bytes + at - back, units->span.end - at + back, &code) > back)
            return at - back;
    return at;
}

#endif
