/* For 64-bit ARM, which has byte shuffles but no gathers. */
#include "lib/engine/cpu/scalar.h"

#ifdef __aarch64__
#include <arm_neon.h>

#define mark_by_bloom scalar_bloom
#define list_bits scalar_list_bits
#define fold_pairs scalar_fold_pairs

/* A bit for each of 64 bytes that are all ones or all zeros. */
GN_INLINE uint64_t to_bitmap(const uint8x16_t *parts)
{
    const uint8x16_t weights = vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201));
    const uint8x16_t sums =
        vpaddq_u8(vpaddq_u8(vandq_u8(parts[0], weights), vandq_u8(parts[1], weights)),
                  vpaddq_u8(vandq_u8(parts[2], weights), vandq_u8(parts[3], weights)));
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)), 0);
}

GN_INLINE uint64_t in_range(const uint8_t *bytes, uint8_t low, uint8_t high)
{
    uint8x16_t parts[4];
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; i++)
        parts[i] = vcleq_u8(vsubq_u8(vld1q_u8(bytes + 16 * i), vdupq_n_u8(low)),
                            vdupq_n_u8((uint8_t)(high - low)));
    return to_bitmap(parts);
}

GN_INLINE uint64_t have_bytes(const uint8_t *const *texts, size_t at, const uint8_t *wanted,
                              uint32_t count, uint8_t kept_bits)
{
    uint8x16_t parts[4] = {vdupq_n_u8(255), vdupq_n_u8(255), vdupq_n_u8(255), vdupq_n_u8(255)};
#pragma GCC unroll 3
    for (uint32_t i = 0; i < count; i++) {
#pragma GCC unroll 4
        for (size_t k = 0; k < 4; k++) {
            const uint8x16_t text =
                vandq_u8(vld1q_u8(texts[i] + at + 16 * k), vdupq_n_u8(kept_bits));
            parts[k] = vandq_u8(parts[k], vceqq_u8(text, vdupq_n_u8(wanted[i])));
        }
    }
    return to_bitmap(parts);
}

static uint32_t teddy_positions(const struct gn_teddy *teddy)
{
    /* The Bloom filter is slow enough here that a weak Teddy filter still wins. */
    return GN_MAX(teddy->nibble_positions, teddy->wide_positions);
}

GN_INLINE void mark_by_teddy(const struct gn_teddy *teddy, uint32_t positions, const uint8_t *bytes,
                             uint32_t count, uint64_t *bitmap, struct gn_fetch fetch)
{
    for (uint32_t at = 0; at < count; at += 64) {
        gn_fetch_next(bytes, &fetch);
        uint8x16_t parts[4] = {vdupq_n_u8(255), vdupq_n_u8(255), vdupq_n_u8(255), vdupq_n_u8(255)};
        for (uint32_t p = 0; p < positions; p++) {
            const uint8x16_t lows = vld1q_u8(teddy->nibbles[p][0]);
            const uint8x16_t highs = vld1q_u8(teddy->nibbles[p][1]);
#pragma GCC unroll 4
            for (size_t i = 0; i < 4; i++) {
                const uint8x16_t text = vld1q_u8(bytes + at + teddy->offsets[p] + 16 * i);
                parts[i] =
                    vandq_u8(parts[i], vandq_u8(vqtbl1q_u8(lows, vandq_u8(text, vdupq_n_u8(15))),
                                                vqtbl1q_u8(highs, vshrq_n_u8(text, 4))));
            }
        }
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++)
            parts[i] = vtstq_u8(parts[i], parts[i]);
        bitmap[at / 64] = to_bitmap(parts);
    }
}

enum { PAIR_BITS = GN_NARROW_PAIR_BITS };

GN_INLINE void mark_by_pairs(const struct gn_pair_group *group, uint32_t tests,
                             const struct gn_pair_pass *pass, uint64_t *bitmap)
{
    struct gn_fetch fetch = pass->fetch;
    for (uint32_t at = 0; at < pass->size; at += 64) {
        gn_fetch_next(pass->text, &fetch);
        uint8x16_t parts[4] = {vdupq_n_u8(255), vdupq_n_u8(255), vdupq_n_u8(255), vdupq_n_u8(255)};
        for (uint32_t test = 0; test < tests; test++) {
            const uint8x16_t table = vld1q_u8(group->buckets[test]);
#pragma GCC unroll 4
            for (size_t i = 0; i < 4; i++)
                parts[i] = vandq_u8(parts[i],
                                    vqtbl1q_u8(table, vld1q_u8(pass->hashes[test] + at + 16 * i)));
        }
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++)
            parts[i] = vtstq_u8(parts[i], parts[i]);
        bitmap[at / 64] |= to_bitmap(parts);
    }
}

#include "lib/engine/cpu/address_pass.h"
#include "lib/engine/cpu/prefilter.h"
#include "lib/engine/cpu/sweeps.h"
#include "lib/engine/cpu/token_pass.h"

const struct gn_isa gn_neon = {
    "neon",        {4, 0.12, 1.3, 0.045}, PAIR_BITS,     teddy_positions,
    shift_or_tile, search_class,          search_tokens, search_addresses,
    fold,          next_variable_fold,    number_lines};
#endif
