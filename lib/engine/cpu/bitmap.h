/* Arrays of a bit for each position in a tile. */
#ifndef GILLNET_ENGINE_CPU_BITMAP_H
#define GILLNET_ENGINE_CPU_BITMAP_H

#include "lib/match/text.h"

#include <stddef.h>

GN_INLINE uint32_t gn_bit_is_set(const uint64_t *bitmap, uint32_t at)
{
    return bitmap[at / 64] >> at % 64 & 1;
}

GN_INLINE void gn_set_bit(uint64_t *bitmap, uint32_t at)
{
    bitmap[at / 64] |= 1ull << at % 64;
}

/* The first set bit from `at` on, or `end` if there is none before that. */
GN_INLINE uint32_t gn_next_bit(const uint64_t *bitmap, uint32_t at, uint32_t end)
{
    for (; at < end; at = (at | 63) + 1)
        if (bitmap[at / 64] >> at % 64)
            return GN_MIN(end, at + gn_lowest_bit(bitmap[at / 64] >> at % 64));
    return end;
}

GN_INLINE uint32_t gn_count_bits(const uint64_t *bitmap, uint32_t words)
{
    uint32_t count = 0;
    for (size_t i = 0; i < words; i++)
        count += (uint32_t)__builtin_popcountll(bitmap[i]);
    return count;
}

/* The bits of the 64 positions that lie `distance`, from 1 to 63, after those of word `i`. */
GN_INLINE uint64_t gn_bits_after(const uint64_t *bitmap, size_t i, uint32_t distance)
{
    return bitmap[i] >> distance | bitmap[i + 1] << (64 - distance);
}

/* Keeps the bits that begin `length` in a row. Reads and spoils one more word. */
GN_INLINE void gn_keep_runs(uint64_t *bitmap, uint32_t words, uint32_t length)
{
    for (uint32_t run = 1; run < length;) {
        const uint32_t distance = GN_MIN(run, length - run);
        for (size_t i = 0; i < words; i++)
            bitmap[i] &= gn_bits_after(bitmap, i, distance);
        bitmap[words] &= bitmap[words] >> distance;
        run += distance;
    }
}

/* Copies a bitmap, adding the `reach` positions, fewer than 64, after each and after the start. */
GN_INLINE void gn_spread_bits(uint64_t *restrict to, const uint64_t *restrict bitmap,
                              uint32_t words, uint32_t reach)
{
    for (size_t i = 0; i < words; i++) {
        uint64_t own = bitmap[i], earlier = i ? bitmap[i - 1] : UINT64_MAX;
        for (uint32_t spread = 0; (own | earlier) && spread < reach;) {
            const uint32_t distance = GN_MIN(spread + 1, reach - spread);
            own |= own << distance | earlier >> (64 - distance);
            earlier |= earlier << distance;
            spread += distance;
        }
        to[i] = own;
    }
}

GN_INLINE void gn_clear_bits(uint64_t *bitmap, struct gn_span span)
{
    for (uint32_t at = span.begin; at < span.end; at = (at | 63) + 1) {
        const uint64_t ones = span.end - at < 64 ? (1ull << (span.end - at)) - 1 : UINT64_MAX;
        bitmap[at / 64] &= ~(ones << at % 64);
    }
}

/* Leaves a bit at the first of each `stride` positions of which any had one. */
GN_INLINE uint64_t gn_merge_bits(uint64_t bitmap, uint32_t stride)
{
    for (uint32_t distance = 1; distance < stride; distance *= 2)
        bitmap |= bitmap >> distance;
    return bitmap & UINT64_MAX / ((1u << stride) - 1);
}

#endif
