/* Borrowed bytes, and reading them without running past their end. */
#ifndef IDS_UTIL_SPAN_H
#define IDS_UTIL_SPAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>

#define NOT_FOUND SIZE_MAX

typedef struct span {
    const uint8_t *bytes;
    size_t size;
} span;

static inline span span_of(const char *text)
{
    return (span){(const uint8_t *)text, strlen(text)};
}

/* Both stop at the end. */
static inline span span_first(span data, size_t size)
{
    return (span){data.bytes, MIN(size, data.size)};
}

static inline span span_after(span data, size_t size)
{
    size = MIN(size, data.size);
    return size ? (span){data.bytes + size, data.size - size} : data;
}

static inline uint8_t to_lower(uint8_t byte)
{
    return byte >= 'A' && byte <= 'Z' ? byte + ('a' - 'A') : byte;
}

static inline bool is_space(uint8_t byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

static inline uint16_t load16(const uint8_t *bytes)
{
    return (uint16_t)(bytes[0] << 8 | bytes[1]);
}

static inline uint32_t load32(const uint8_t *bytes)
{
    return (uint32_t)load16(bytes) << 16 | load16(bytes + 2);
}

static inline bool equal_ignoring_case(const uint8_t *left, const uint8_t *right, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (to_lower(left[i]) != to_lower(right[i]))
            return false;
    }
    return true;
}

bool span_starts(span data, const char *prefix);

/* These two ignore ASCII case. */
bool span_starts_like(span data, const char *prefix);
static inline bool span_is_like(span data, const char *text)
{
    return data.size == strlen(text) &&
           equal_ignoring_case(data.bytes, (const uint8_t *)text, data.size);
}

/* The offset of the first occurrence of a non-empty `needle`, or NOT_FOUND. */
size_t span_find(span data, span needle, bool ignore_case);
span span_trim(span data);

/* Moves what precedes `separator`, or everything, out of `rest`, and drops the separator. */
span span_split(span *rest, uint8_t separator);

/* Moves a complete line out of `rest`, and drops its LF or CRLF. */
bool span_take_line(span *rest, span *line);

/* Reads big-endian fields. Past the end it gives zeros and empty spans, and stays failed. */
typedef struct cursor {
    span rest;
    bool failed;
} cursor;

static inline span take_bytes(cursor *in, size_t size)
{
    if (in->failed || size > in->rest.size) {
        in->failed = true;
        in->rest.size = 0;
        return in->rest;
    }
    const span taken = span_first(in->rest, size);
    in->rest = span_after(in->rest, size);
    return taken;
}

static inline uint32_t take_number(cursor *in, size_t size)
{
    const span taken = take_bytes(in, size);
    uint32_t number = 0;
    for (size_t i = 0; i < taken.size; i++)
        number = number << 8 | taken.bytes[i];
    return number;
}

/* Up to 8 bytes, the least significant first. */
static inline uint64_t take_little(cursor *in, size_t size)
{
    const span taken = take_bytes(in, size);
    uint64_t number = 0;
    for (size_t i = taken.size; i-- > 0;)
        number = number << 8 | taken.bytes[i];
    return number;
}

/* Takes a length of `length_size` bytes, then that many bytes. */
static inline cursor take_counted(cursor *in, size_t length_size)
{
    const span taken = take_bytes(in, take_number(in, length_size));
    return (cursor){taken, in->failed};
}

#endif
