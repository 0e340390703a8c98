/* One thread checks one line of JSON (RFC 8259), and decodes its strings in a copy of the text.
 *
 * It accepts nothing that io/records/json.c refuses, and decodes as io/records/escapes.h does. It
 * refuses a little more: nesting past 63 levels, a BOM, NaN and Infinity. No token passes an LF, so
 * none needs to know where the line ends. */
#ifndef GILLNET_IO_GPU_JSON_GRAMMAR_CUH
#define GILLNET_IO_GPU_JSON_GRAMMAR_CUH

#include "lib/base/bytes.h"
#include "lib/unicode/unicode.h"

struct json_cursor {
    const uint8_t *text;
    uint8_t *copy;   /* which starts the same as the text */
    uint32_t at, to; /* in each */
    bool parts_values;
};

GN_INLINE uint32_t next_byte(const json_cursor &c, uint32_t ahead = 0)
{
    return __ldg(c.text + c.at + ahead);
}

/* Passes `byte`, which is the next. One that is no part of a value may be left as an LF. */
GN_INLINE void pass_byte(json_cursor &c, uint32_t byte, bool is_of_value)
{
    const bool is_replaced = c.parts_values && !is_of_value;
    if (is_replaced || c.to != c.at)
        c.copy[c.to] = is_replaced ? '\n' : uint8_t(byte);
    c.at++;
    c.to++;
}

GN_INLINE bool pass_if(json_cursor &c, uint32_t byte)
{
    const bool is_next = next_byte(c) == byte;
    if (is_next)
        pass_byte(c, byte, true);
    return is_next;
}

/* Of a \u escape that starts so far ahead, or -1. */
GN_INLINE int code_unit_at(const json_cursor &c, uint32_t ahead)
{
    int unit = next_byte(c, ahead) == '\\' && next_byte(c, ahead + 1) == 'u' ? 0 : -1;
    for (uint32_t i = 2; i < 6 && unit >= 0; i++) {
        const int digit = gn_hex_value(uint8_t(next_byte(c, ahead + i)));
        unit = digit < 0 ? -1 : 16 * unit + digit;
    }
    return unit;
}

GN_INLINE bool pass_escape(json_cursor &c)
{
    const uint32_t letter = next_byte(c, 1);
    int code = letter == '"' || letter == '\\' || letter == '/' ? int(letter)
               : letter == 'n'                                  ? '\n'
               : letter == 't'                                  ? '\t'
               : letter == 'r'                                  ? '\r'
               : letter == 'b'                                  ? '\b'
               : letter == 'f'                                  ? '\f'
                                                                : code_unit_at(c, 0);
    if (code < 0)
        return false;
    c.at += letter == 'u' ? 6 : 2;
    const int low = code >> 10 == 0xD800 >> 10 ? code_unit_at(c, 0) : -1;
    if (low >> 10 == 0xDC00 >> 10) {
        code = 0x10000 + ((code & 0x3FF) << 10) + (low & 0x3FF);
        c.at += 6;
    }
    c.to += gn_encode(code >> 11 == 0xD800 >> 11 ? 0xFFFD : uint32_t(code), c.copy + c.to);
    return true;
}

GN_INLINE bool pass_string(json_cursor &c)
{
    pass_byte(c, '"', false);
    for (uint32_t byte; (byte = next_byte(c)) != '"';) {
        if (byte < ' ' || (byte == '\\' && !pass_escape(c)))
            return false;
        if (byte != '\\')
            pass_byte(c, byte, true);
    }
    pass_byte(c, '"', false);
    return true;
}

GN_INLINE bool pass_digits(json_cursor &c)
{
    const uint32_t start = c.at;
    for (uint32_t byte; (byte = next_byte(c)) - '0' < 10;)
        pass_byte(c, byte, true);
    return c.at > start;
}

GN_INLINE bool pass_number(json_cursor &c)
{
    pass_if(c, '-');
    if ((!pass_if(c, '0') && !pass_digits(c)) || (pass_if(c, '.') && !pass_digits(c)))
        return false;
    if (!pass_if(c, 'e') && !pass_if(c, 'E'))
        return true;
    if (!pass_if(c, '+'))
        pass_if(c, '-');
    return pass_digits(c);
}

GN_INLINE bool pass_word(json_cursor &c, const char *word)
{
    while (*word && pass_if(c, uint8_t(*word)))
        word++;
    return !*word;
}

GN_INLINE bool pass_scalar(json_cursor &c, uint32_t first)
{
    return first == '"'  ? pass_string(c)
           : first < 'a' ? pass_number(c)
                         : pass_word(c, first == 't'   ? "true"
                                        : first == 'f' ? "false"
                                                       : "null");
}

/* Whether the line is blank, or one value. If so, the cursor is left at its LF. */
GN_INLINE bool pass_line(json_cursor &c)
{
    enum { AT_VALUE, AT_FIRST_ELEMENT, AT_KEY, AT_FIRST_KEY, AT_COLON, AT_COMMA } state = AT_VALUE;
    /* A bit for each open bracket, set for an object, under a leading 1. */
    constexpr uint64_t AT_TOP = 1;
    uint64_t levels = AT_TOP;
    for (uint32_t byte; (byte = next_byte(c)) != '\n';) {
        const bool in_object = levels & 1, is_inside = levels != AT_TOP;
        if (byte == '{' || byte == '[') {
            if (state > AT_FIRST_ELEMENT || levels >> 63)
                return false;
            levels = 2 * levels + (byte == '{');
            state = byte == '{' ? AT_FIRST_KEY : AT_FIRST_ELEMENT;
        } else if (byte == (in_object ? '}' : ']') && is_inside &&
                   (state == AT_COMMA || state == AT_FIRST_KEY || state == AT_FIRST_ELEMENT)) {
            levels /= 2;
            state = AT_COMMA;
        } else if (byte == ',' && is_inside && state == AT_COMMA) {
            state = in_object ? AT_KEY : AT_VALUE;
        } else if (byte == ':' && state == AT_COLON) {
            state = AT_VALUE;
        } else if (byte != ' ' && byte != '\t' && byte != '\r') {
            if (state > (byte == '"' ? AT_FIRST_KEY : AT_FIRST_ELEMENT) || !pass_scalar(c, byte))
                return false;
            state = state >= AT_KEY ? AT_COLON : AT_COMMA;
            continue;
        }
        pass_byte(c, byte, false);
    }
    return levels == AT_TOP;
}

#endif
