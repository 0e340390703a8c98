/* The steps for which some instruction sets have nothing better than ordinary code. */
#ifndef GILLNET_ENGINE_CPU_SCALAR_H
#define GILLNET_ENGINE_CPU_SCALAR_H

#include "lib/engine/cpu/isa.h"

GN_INLINE void scalar_bloom(const struct gn_class *c, const uint32_t *bloom, const uint8_t *bytes,
                            uint32_t count, uint64_t *bitmap)
{
    const uint64_t mask = c->window_mask;
    const uint32_t bits = c->bloom_bits, stride = c->stride;
    for (uint32_t group = 0; group * 8 < count; group++) {
        uint32_t passed = 0;
#pragma GCC unroll 8
        for (uint32_t i = 0; i < 8; i++, bytes += stride) {
            const uint64_t window = gn_load8(bytes) & mask;
            const uint32_t low = (uint32_t)window, high = (uint32_t)(window >> 32);
            passed |=
                gn_bloom_has(bloom[gn_bloom_word(low, high, bits)], gn_bloom_hash(low, high, bits))
                << i;
        }
        ((uint8_t *)bitmap)[group] = (uint8_t)passed;
    }
}

/* Writes four numbers at a time, needed or not, to save branches. */
GN_INLINE size_t list_word(uint64_t bits, uint32_t first, uint16_t *out)
{
    const size_t count = (size_t)__builtin_popcountll(bits);
    do {
#pragma GCC unroll 4
        for (int k = 0; k < 4; k++, bits &= bits - 1)
            *out++ = (uint16_t)(first + gn_lowest_bit(bits | 1ull << 63));
    } while (bits);
    return count;
}

GN_INLINE size_t scalar_list_bits(const uint64_t *bitmap, uint32_t words, uint16_t *out)
{
    uint8_t nonzero[GN_TILE / 64 + 1];
    size_t nonzero_count = 0, count = 0;
    for (uint32_t word = 0; word < words; word++) {
        nonzero[nonzero_count] = (uint8_t)word;
        nonzero_count += bitmap[word] != 0;
    }
    for (size_t i = 0; i < nonzero_count; i++)
        count += list_word(bitmap[nonzero[i]], nonzero[i] * 64u, out + count);
    return count;
}

GN_INLINE void scalar_fold_pairs(const struct gn_unicode *unicode, const uint8_t *bytes,
                                 uint64_t leads, uint8_t *to)
{
    for (; leads; leads &= leads - 1) {
        const uint32_t at = gn_lowest_bit(leads);
        memcpy(to + at, &unicode->folded_pairs[(bytes[at] & 31) << 6 | (bytes[at + 1] & 63)], 2);
    }
}

#endif
