#include "common/text.h"

#include <stdbool.h>
#include <string.h>

size_t utf8_length(const unsigned char *bytes, size_t size)
{
    const unsigned lead = bytes[0];
    if (lead < 0x80)
        return 1;
    const size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    if (lead < 0xC2 || lead > 0xF4 || size < length)
        return 0;
    /* The second byte's range rules out overlong forms, surrogates and values past U+10FFFF. */
    const unsigned low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    const unsigned high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    if (bytes[1] < low || bytes[1] > high)
        return 0;
    for (size_t i = 2; i < length; i++)
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
    return length;
}

/* C0, DEL and C1: terminals obey all three. */
static bool is_control(const unsigned char *character, size_t length)
{
    if (length == 1)
        return character[0] < 0x20 || character[0] == 0x7F;
    return character[0] == 0xC2 && character[1] < 0xA0;
}

static char *put_hex(char *out, unsigned char byte)
{
    *out++ = "0123456789abcdef"[byte >> 4];
    *out++ = "0123456789abcdef"[byte & 15];
    return out;
}

char *escape_text(char *out, const void *bytes, size_t size, backslashes style)
{
    const unsigned char *in = bytes;
    for (size_t i = 0; i < size;) {
        const unsigned char byte = in[i];
        if (byte >= 0x20 && byte < 0x7F) {
            if (byte == '\\' && style == DOUBLE_BACKSLASHES)
                *out++ = '\\';
            *out++ = (char)in[i++];
            continue;
        }
        const size_t length = utf8_length(in + i, size - i);
        if (length && !is_control(in + i, length)) {
            out = mempcpy(out, in + i, length);
            i += length;
            continue;
        }
        if (byte == '\n' || byte == '\t')
            out = mempcpy(out, byte == '\n' ? "\\n" : "\\t", 2);
        else
            out = put_hex(mempcpy(out, "\\x", 2), byte);
        i++;
    }
    return out;
}

char *escape_json(char *out, const void *bytes, size_t size)
{
    const unsigned char *in = bytes;
    for (size_t i = 0; i < size;) {
        const unsigned char byte = in[i];
        if (byte >= 0x20 && byte < 0x7F) {
            if (byte == '\\' || byte == '"')
                *out++ = '\\';
            *out++ = (char)in[i++];
            continue;
        }
        const size_t length = utf8_length(in + i, size - i);
        if (!length)
            out = mempcpy(out, "\\ufffd", 6);
        else if (byte == '\n' || byte == '\t' || byte == '\r')
            out = mempcpy(out, byte == '\n' ? "\\n" : byte == '\t' ? "\\t" : "\\r", 2);
        else if (is_control(in + i, length))
            out = put_hex(mempcpy(out, "\\u00", 4), in[i + length - 1]);
        else
            out = mempcpy(out, in + i, length);
        i += length ? length : 1;
    }
    return out;
}
