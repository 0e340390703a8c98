#include "base/span.h"

#include <endian.h>

typedef uint8_t byte_vector __attribute__((vector_size(16)));

bool equal_ignoring_case(const uint8_t *left, const uint8_t *right, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (to_lower(left[i]) != to_lower(right[i]))
            return false;
    }
    return true;
}

bool span_starts(span data, const char *prefix)
{
    const size_t size = strlen(prefix);
    return data.size >= size && memcmp(data.bytes, prefix, size) == 0;
}

bool span_starts_like(span data, const char *prefix)
{
    return span_is_like(span_first(data, strlen(prefix)), prefix);
}

bool span_is_like(span data, const char *text)
{
    return data.size == strlen(text) &&
           equal_ignoring_case(data.bytes, (const uint8_t *)text, data.size);
}

/* Marks, with a byte of ones, the 16 places that have the needle's first and last bytes apart from
 * the case bit. */
static void mark_block(const uint8_t *block, span needle, uint64_t halves[2])
{
    byte_vector first;
    byte_vector last;
    memcpy(&first, block, sizeof first);
    memcpy(&last, block + needle.size - 1, sizeof last);
    const byte_vector differences =
        ((first ^ needle.bytes[0]) | (last ^ needle.bytes[needle.size - 1])) & 0xdf;
    const byte_vector same = (byte_vector)(differences == 0);
    memcpy(halves, &same, sizeof same);
}

static bool lies_at(const uint8_t *bytes, span needle, bool ignore_case)
{
    return ignore_case ? equal_ignoring_case(bytes, needle.bytes, needle.size)
                       : *bytes == *needle.bytes && memcmp(bytes, needle.bytes, needle.size) == 0;
}

size_t span_find(span data, span needle, bool ignore_case)
{
    if (needle.size > data.size)
        return NOT_FOUND;
    if (needle.size == 1 && !ignore_case) {
        const uint8_t *found = memchr(data.bytes, *needle.bytes, data.size);
        return found ? (size_t)(found - data.bytes) : NOT_FOUND;
    }
    const size_t starts = data.size - needle.size + 1;
    size_t block = 0;
    for (; block + sizeof(byte_vector) <= starts; block += sizeof(byte_vector)) {
        uint64_t halves[2];
        mark_block(data.bytes + block, needle, halves);
        if (!(halves[0] | halves[1]))
            continue;
        for (size_t half = 0; half < 2; half++) {
            for (uint64_t left = le64toh(halves[half]) & 0x0101010101010101; left;
                 left &= left - 1) {
                const size_t at = block + 8 * half + (size_t)__builtin_ctzll(left) / 8;
                if (lies_at(data.bytes + at, needle, ignore_case))
                    return at;
            }
        }
    }
    for (; block < starts; block++) {
        if (lies_at(data.bytes + block, needle, ignore_case))
            return block;
    }
    return NOT_FOUND;
}

span span_trim(span data)
{
    while (data.size && is_space(data.bytes[0]))
        data = span_after(data, 1);
    while (data.size && is_space(data.bytes[data.size - 1]))
        data.size--;
    return data;
}

span span_split(span *rest, uint8_t separator)
{
    const uint8_t *found = rest->size ? memchr(rest->bytes, separator, rest->size) : NULL;
    const span head = span_first(*rest, found ? (size_t)(found - rest->bytes) : rest->size);
    *rest = span_after(*rest, head.size + 1);
    return head;
}

bool span_take_line(span *rest, span *line)
{
    span after = *rest;
    *line = span_split(&after, '\n');
    if (line->size == rest->size)
        return false;
    *rest = after;
    if (line->size && line->bytes[line->size - 1] == '\r')
        line->size--;
    return true;
}
