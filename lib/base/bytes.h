/* Finding and counting bytes several at a time, and reading them from hexadecimal. */
#ifndef GILLNET_BASE_BYTES_H
#define GILLNET_BASE_BYTES_H

#include "lib/base/portable.h"

size_t gn_count_byte(const void *bytes, size_t size, char byte);

static inline uint8_t gn_ascii_lower(uint8_t byte)
{
    return byte >= 'A' && byte <= 'Z' ? byte | 0x20 : byte;
}

/* -1 for a byte that is no hexadecimal digit. */
GN_INLINE int gn_hex_value(uint8_t digit)
{
    const unsigned letter = (digit | 0x20u) - 'a';
    return digit >= '0' && digit <= '9' ? digit - '0' : letter < 6 ? (int)letter + 10 : -1;
}

/* The byte that two such digits spell, or -1. */
GN_INLINE int gn_hex_pair(const void *digits)
{
    const uint8_t *pair = (const uint8_t *)digits;
    const int high = gn_hex_value(pair[0]), low = gn_hex_value(pair[1]);
    return high < 0 || low < 0 ? -1 : 16 * high + low;
}

#define GN_EVERY_BYTE(value) (UINT64_C(0x0101010101010101) * (value))

/* These test the eight bytes of a word from gn_load8(). Each sets the top bit of the first byte
 * that qualifies, and of no byte before it; a borrow may set those of later bytes wrongly. */
static inline uint64_t gn_bytes_below(uint64_t word, unsigned limit)
{
    return (word - GN_EVERY_BYTE(limit)) & ~word & GN_EVERY_BYTE(0x80);
}

static inline uint64_t gn_bytes_equal(uint64_t word, unsigned char value)
{
    return gn_bytes_below(word ^ GN_EVERY_BYTE(value), 1);
}

/* The bytes that a JSON string cannot hold as they are. */
static inline uint64_t gn_bytes_special_in_json(uint64_t word)
{
    return gn_bytes_below(word, 0x20) | gn_bytes_equal(word, '"') | gn_bytes_equal(word, '\\');
}

#endif
