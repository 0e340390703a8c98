/* For any 64-bit CPU. */
#include "lib/engine/cpu/scalar.h"

#define mark_by_bloom scalar_bloom
#define list_bits scalar_list_bits
#define fold_pairs scalar_fold_pairs

/* `low` and `high` are on the same side of 128. */
GN_INLINE uint64_t in_range(const uint8_t *bytes, uint8_t low, uint8_t high)
{
    const uint64_t ones = 0x0101010101010101, tops = 0x80 * ones;
    uint64_t bitmap = 0;
    for (size_t i = 0; i < 64; i += 8) {
        const uint64_t word = gn_load8(bytes + i), rest = word & ~tops;
        const uint64_t inside = (rest + (0x80u - (low & 127)) * ones) &
                                ~(rest + (0x7Fu - (high & 127)) * ones) &
                                (low & 128 ? word : ~word) & tops;
        bitmap |= (inside * 0x0002040810204081 >> 56) << i;
    }
    return bitmap;
}

GN_INLINE uint64_t have_bytes(const uint8_t *const *texts, size_t at, const uint8_t *wanted,
                              uint32_t count, uint8_t kept_bits)
{
    const uint64_t ones = 0x0101010101010101, tops = 0x80 * ones;
    uint64_t bitmap = 0;
    for (size_t k = 0; k < 64; k += 8) {
        uint64_t differences = 0;
#pragma GCC unroll 3
        for (uint32_t i = 0; i < count; i++)
            differences |= gn_load8(texts[i] + at + k) ^ wanted[i] * ones;
        differences &= kept_bits * ones;
        const uint64_t equal = ~(((differences & ~tops) + ~tops) | differences) & tops;
        bitmap |= (equal * 0x0002040810204081 >> 56) << k;
    }
    return bitmap;
}

static uint32_t teddy_positions(const struct gn_teddy *teddy)
{
    return teddy->wide_positions <= 3 ? teddy->wide_positions : 0;
}

GN_INLINE void mark_by_teddy(const struct gn_teddy *teddy, uint32_t positions, const uint8_t *bytes,
                             uint32_t count, uint64_t *bitmap, struct gn_fetch fetch)
{
    const uint32_t second = positions > 1, third = positions - 1;
    const uint8_t *a = bytes + teddy->offsets[0], *b = bytes + teddy->offsets[second],
                  *c = bytes + teddy->offsets[third];
    for (uint32_t at = 0; at < count; at += 8) {
        if (at % 64 == 0)
            gn_fetch_next(bytes, &fetch);
        uint32_t passed = 0;
#pragma GCC unroll 8
        for (uint32_t i = 0; i < 8; i++)
            passed |=
                (uint32_t)((teddy->wide[0][a[at + i] & 127] & teddy->wide[second][b[at + i] & 127] &
                            teddy->wide[third][c[at + i] & 127]) != 0)
                << i;
        ((uint8_t *)bitmap)[at / 8] = (uint8_t)passed;
    }
}

enum { PAIR_BITS = GN_WIDE_PAIR_BITS };

GN_INLINE void mark_by_pairs(const struct gn_pair_group *group, uint32_t tests,
                             const struct gn_pair_pass *pass, uint64_t *bitmap)
{
    for (uint32_t at = 0; at < pass->size; at++) {
        uint8_t buckets = UINT8_MAX;
        for (uint32_t test = 0; test < tests; test++)
            buckets &= group->buckets[test][pass->hashes[test][at]];
        bitmap[at / 64] |= (uint64_t)(buckets != 0) << at % 64;
    }
}

#include "lib/engine/cpu/address_pass.h"
#include "lib/engine/cpu/prefilter.h"
#include "lib/engine/cpu/sweeps.h"
#include "lib/engine/cpu/token_pass.h"

const struct gn_isa gn_portable = {
    "portable",    {5, 0.8, 2, 1},   PAIR_BITS, teddy_positions,    shift_or_tile, search_class,
    search_tokens, search_addresses, fold,      next_variable_fold, number_lines};
