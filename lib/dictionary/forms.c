#include "lib/dictionary/forms.h"

#include "lib/base/bytes.h"
#include "lib/unicode/text.h"

/* iconv would need a descriptor, and a module that a static program lacks. */
static size_t write_utf16(const uint8_t *text, size_t length, uint8_t *to)
{
    size_t size = 0;
    for (uint32_t at = 0, code = 0; at < length;) {
        at += gn_decode(text + at, (uint32_t)length - at, &code);
        const uint16_t pair[2] = {(uint16_t)(code > 0xFFFF ? 0xD7C0 + (code >> 10) : code),
                                  (uint16_t)(0xDC00 | (code & 0x3FF))};
        memcpy(to + size, pair, code > 0xFFFF ? 4 : 2);
        size += code > 0xFFFF ? 4 : 2;
    }
    return size;
}

/* The characters that hold the bytes' bits, when `skipped` bits of the first are not theirs. */
static size_t write_base64(gillnet_bytes bytes, uint32_t skipped, char *to)
{
    static const char alphabet[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    size_t size = 0;
    uint32_t bits = 0, count = skipped;
    for (size_t i = 0; i < bytes.length; i++) {
        bits = (bits & 63) << 8 | ((const uint8_t *)bytes.bytes)[i];
        for (count += 8; count >= 6; count -= 6)
            to[size++] = alphabet[bits >> (count - 6) & 63];
    }
    if (count)
        to[size++] = alphabet[bits << (6 - count) & 63];
    return size;
}

static bool add_base64(gillnet_bytes bytes, uint32_t pattern, char *room,
                       const struct gn_form_sink *sink)
{
    for (uint32_t skipped = 0; skipped < 6; skipped += 2) {
        const gillnet_bytes encoded = {room, write_base64(bytes, skipped, room)};
        const uint32_t head = skipped != 0, tail = (8 * bytes.length + skipped) % 6 != 0;
        const uint32_t length = (uint32_t)encoded.length - head - tail;
        const struct gn_entry entry = {head,
                                       length | skipped / 2 << GN_DETAIL_SHIFT |
                                           head << GN_HEAD_SHIFT | tail << GN_TAIL_SHIFT,
                                       pattern | (uint32_t)GILLNET_FORM_BASE64 << GN_FORM_SHIFT, 0};
        if (!sink->add(sink->context, encoded, entry))
            return false;
        bool differs_in_urls = false;
        for (char *at = room + head; at < room + head + length; at++) {
            differs_in_urls |= *at == '+' || *at == '/';
            *at = (char)(*at == '+' ? '-' : *at == '/' ? '_' : *at);
        }
        if (differs_in_urls && !sink->add(sink->context, encoded, entry))
            return false;
    }
    return true;
}

/* How many of a spelling's first bytes may have another ASCII case. */
static size_t caseless_length(gillnet_bytes text, struct gn_entry traits)
{
    const char *bytes = text.bytes;
    size_t length =
        traits.shape & GN_CASELESS && !gn_trait(traits, GN_DETAIL_SHIFT) ? text.length : 0;
    while (gn_trait(traits, GN_DETAIL_SHIFT) && length < text.length && bytes[length] != '/' &&
           bytes[length] != '?' && bytes[length] != '#')
        length++;
    return length;
}

static uint8_t lowered_byte(gillnet_bytes text, size_t at, size_t caseless)
{
    const uint8_t byte = ((const uint8_t *)text.bytes)[at];
    return at < caseless ? gn_ascii_lower(byte) : byte;
}

static bool equals_an_earlier_one(const struct gn_speller *speller, size_t index, size_t caseless)
{
    const gillnet_bytes ours = gn_spelling(speller, index);
    for (size_t i = 0; i < index; i++) {
        const gillnet_bytes theirs = gn_spelling(speller, i);
        size_t at = 0;
        while (theirs.length == ours.length && at < ours.length &&
               lowered_byte(theirs, at, caseless) == lowered_byte(ours, at, caseless))
            at++;
        if (at == ours.length)
            return true;
    }
    return false;
}

static bool encode(gillnet_bytes text, uint32_t forms, bool only_base64, struct gn_entry traits,
                   uint8_t *room, const struct gn_form_sink *sink)
{
    const bool has_base64 = forms & GILLNET_FORM_BASE64;
    if (has_base64 && !add_base64(text, traits.pattern, (char *)room, sink))
        return false;
    if (!(forms & GILLNET_FORM_UTF16) || gn_utf8_prefix(text.bytes, text.length) < text.length)
        return true;
    const gillnet_bytes wide = {room, write_utf16(text.bytes, text.length, room)};
    traits.shape |= (uint32_t)wide.length;
    traits.pattern |= (uint32_t)GILLNET_FORM_UTF16 << GN_FORM_SHIFT;
    return (only_base64 || sink->add(sink->context, wide, traits)) &&
           (!has_base64 || add_base64(wide, traits.pattern, (char *)room + wide.length, sink));
}

bool gn_encode_forms(const struct gn_speller *speller, uint32_t forms, struct gn_entry traits,
                     const struct gn_form_sink *sink)
{
    for (size_t i = 0; i < speller->count; i++) {
        const gillnet_bytes text = gn_spelling(speller, i);
        const size_t caseless = caseless_length(text, traits);
        /* For the text in lower case, in UTF-16, and that in base64. */
        if (!gn_vector_reserve(sink->scratch, 6 * text.length + 4))
            return false;
        uint8_t *lowered = sink->scratch->items, *room = lowered + text.length;
        for (size_t at = 0; at < text.length; at++)
            lowered[at] = lowered_byte(text, at, caseless);
        const bool is_new = !equals_an_earlier_one(speller, i, caseless);
        if (is_new &&
            !encode((gillnet_bytes){lowered, text.length}, forms, false, traits, room, sink))
            return false;
        if (memcmp(lowered, text.bytes, text.length) != 0 &&
            !encode(text, forms, true, traits, room, sink))
            return false;
    }
    return true;
}

bool gn_may_be_folded(gillnet_bytes bytes)
{
    const uint8_t *at = bytes.bytes;
    bool may = gn_is_continuation(at[0]) || gn_promised_length(at[bytes.length - 1]) > 1;
    for (size_t i = 1; i < bytes.length; i++)
        may |= gn_promised_length(at[i - 1]) > 1 && gn_is_continuation(at[i]);
    return may;
}
