/* For x86 with AVX2 and BMI2. */
#include "lib/engine/cpu/bitmap.h"
#include "lib/engine/cpu/scalar.h"

#ifdef __x86_64__
#include <immintrin.h>

#define fold_pairs scalar_fold_pairs

GN_INLINE __m256i load(const uint8_t *bytes)
{
    return _mm256_loadu_si256((const void *)bytes);
}

GN_INLINE __m256i load_twice(const uint8_t *bytes)
{
    return _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)bytes));
}

GN_INLINE uint64_t zero_bytes(__m256i first, __m256i second)
{
    const __m256i zero = _mm256_setzero_si256();
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(first, zero)) |
           (uint64_t)(uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(second, zero)) << 32;
}

GN_INLINE uint64_t in_range(const uint8_t *bytes, uint8_t low, uint8_t high)
{
    const __m256i lows = _mm256_set1_epi8((char)low), width = _mm256_set1_epi8((char)(high - low));
    if (__builtin_constant_p(high == low) && high == low)
        return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(load(bytes), lows)) |
               (uint64_t)(uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(load(bytes + 32), lows))
                   << 32;
    return zero_bytes(_mm256_subs_epu8(_mm256_sub_epi8(load(bytes), lows), width),
                      _mm256_subs_epu8(_mm256_sub_epi8(load(bytes + 32), lows), width));
}

GN_INLINE uint64_t have_bytes(const uint8_t *const *texts, size_t at, const uint8_t *wanted,
                              uint32_t count, uint8_t kept_bits)
{
    const __m256i kept = _mm256_set1_epi8((char)kept_bits);
    __m256i first = _mm256_set1_epi8(-1), second = first;
#pragma GCC unroll 3
    for (uint32_t i = 0; i < count; i++) {
        const __m256i byte = _mm256_set1_epi8((char)wanted[i]);
        first &= _mm256_cmpeq_epi8(load(texts[i] + at) & kept, byte);
        second &= _mm256_cmpeq_epi8(load(texts[i] + at + 32) & kept, byte);
    }
    return (uint32_t)_mm256_movemask_epi8(first) | (uint64_t)(uint32_t)_mm256_movemask_epi8(second)
                                                       << 32;
}

/* ---- Teddy ---- */

static uint32_t teddy_positions(const struct gn_teddy *teddy)
{
    return teddy->nibble_positions;
}

/* Or the compiler makes all the shuffles first, and runs out of registers. */
GN_INLINE void keep_order(__m256i *first, __m256i *second)
{
    __asm__("" : "+x"(*first), "+x"(*second));
}

GN_INLINE __m256i look_up(__m256i lows, __m256i highs, __m256i text)
{
    const __m256i nibble = _mm256_set1_epi8(15);
    /* Or the compiler loads the text twice. */
    __asm__("" : "+x"(text));
    return _mm256_shuffle_epi8(lows, text & nibble) &
           _mm256_shuffle_epi8(highs, _mm256_srli_epi16(text, 4) & nibble);
}

GN_INLINE void teddy_with(const struct gn_teddy *teddy, uint32_t positions, const uint8_t *bytes,
                          uint32_t count, uint64_t *bitmap, struct gn_fetch fetch)
{
    __m256i lows[GN_TEDDY_POSITIONS], highs[GN_TEDDY_POSITIONS];
    const uint8_t *texts[GN_TEDDY_POSITIONS];
#pragma GCC unroll 6
    for (uint32_t p = 0; p < positions; p++) {
        lows[p] = load_twice(teddy->nibbles[p][0]);
        highs[p] = load_twice(teddy->nibbles[p][1]);
        texts[p] = bytes + teddy->offsets[p];
    }
    for (size_t at = 0; at < count; at += 64) {
        gn_fetch_next(bytes, &fetch);
        __m256i first = _mm256_set1_epi8(-1), second = first;
#pragma GCC unroll 6
        for (uint32_t p = 0; p < positions; p++) {
            first &= look_up(lows[p], highs[p], load(texts[p] + at));
            second &= look_up(lows[p], highs[p], load(texts[p] + at + 32));
            keep_order(&first, &second);
        }
        bitmap[at / 64] = ~zero_bytes(first, second);
    }
}

/* A shuffle gives zero for a byte beyond ASCII, so the text needs no mask. */
GN_INLINE void low_nibbles_with(const struct gn_teddy *teddy, uint32_t positions,
                                const uint8_t *bytes, uint32_t count, uint64_t *bitmap,
                                struct gn_fetch fetch)
{
    __m256i lows[GN_TEDDY_POSITIONS];
    const uint8_t *texts[GN_TEDDY_POSITIONS];
#pragma GCC unroll 6
    for (uint32_t p = 0; p < positions; p++) {
        lows[p] = load_twice(teddy->nibbles[p][0]);
        texts[p] = bytes + teddy->offsets[p];
    }
    for (size_t at = 0; at < count; at += 64) {
        gn_fetch_next(bytes, &fetch);
        __m256i first = _mm256_set1_epi8(-1), second = first;
#pragma GCC unroll 6
        for (uint32_t p = 0; p < positions; p++) {
            first &= _mm256_shuffle_epi8(lows[p], load(texts[p] + at));
            second &= _mm256_shuffle_epi8(lows[p], load(texts[p] + at + 32));
            keep_order(&first, &second);
        }
        bitmap[at / 64] = ~zero_bytes(first, second);
    }
}

#define mark_by_low_nibbles mark_by_low_nibbles
static void mark_by_low_nibbles(const struct gn_teddy *teddy, uint32_t positions,
                                const uint8_t *bytes, uint32_t count, uint64_t *bitmap,
                                struct gn_fetch fetch)
{
#pragma GCC unroll 6
    for (uint32_t constant = 1; constant <= GN_TEDDY_POSITIONS; constant++)
        if (positions == constant)
            low_nibbles_with(teddy, constant, bytes, count, bitmap, fetch);
}

enum { PAIR_BITS = GN_NARROW_PAIR_BITS };

GN_INLINE void pairs_with(const struct gn_pair_group *group, uint32_t tests,
                          const struct gn_pair_pass *pass, uint64_t *restrict bitmap)
{
    __m256i tables[GN_MOST_PAIR_TESTS];
#pragma GCC unroll 12
    for (uint32_t test = 0; test < tests; test++)
        tables[test] = load_twice(group->buckets[test]);
    struct gn_fetch fetch = pass->fetch;
    for (size_t at = 0; at < pass->size; at += 64) {
        gn_fetch_next(pass->text, &fetch);
        __m256i first = _mm256_set1_epi8(-1), second = first;
#pragma GCC unroll 12
        for (uint32_t test = 0; test < tests; test++) {
            first &= _mm256_shuffle_epi8(tables[test], load(pass->hashes[test] + at));
            second &= _mm256_shuffle_epi8(tables[test], load(pass->hashes[test] + at + 32));
            keep_order(&first, &second);
        }
        bitmap[at / 64] |= ~zero_bytes(first, second);
    }
}

/* ---- Bloom filters ---- */

/* The first four bytes of eight windows. */
GN_INLINE __m256i window_words(const uint8_t *bytes, uint32_t stride)
{
    if (stride == 8) {
        const __m256 evens = _mm256_shuffle_ps(_mm256_castsi256_ps(load(bytes)),
                                               _mm256_castsi256_ps(load(bytes + 32)), 0x88);
        return _mm256_permute4x64_epi64(_mm256_castps_si256(evens), 0xD8);
    }
    if (stride == 4)
        return load(bytes);
    const __m256i lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    const __m256i starts = _mm256_mullo_epi32(lanes, _mm256_set1_epi32((int)stride * 0x01010101));
    const __m256i indices = _mm256_add_epi32(starts, _mm256_set1_epi32(0x03020100));
    /* At stride 2 the last window needs byte 17, so the upper half is loaded on its own. */
    if (stride == 2)
        return _mm256_shuffle_epi8(
            _mm256_loadu2_m128i((const void *)(bytes + 8), (const void *)bytes),
            _mm256_permute4x64_epi64(indices, 0x44));
    return _mm256_shuffle_epi8(load_twice(bytes), indices);
}

GN_INLINE __m256i times(__m256i words, uint32_t factor)
{
    return _mm256_mullo_epi32(words, _mm256_set1_epi32((int)factor));
}

GN_INLINE __m256i two_words(const uint32_t *words, const uint32_t *numbers)
{
    return _mm256_blend_epi32(_mm256_set1_epi32((int)words[numbers[0]]),
                              _mm256_set1_epi32((int)words[numbers[1]]), 0xAA);
}

/* The instruction for this is slow on AMD's cores. */
GN_INLINE __m256i gather(const uint32_t *words, const uint32_t *numbers)
{
    return _mm256_blend_epi32(
        _mm256_blend_epi32(two_words(words, numbers), two_words(words, numbers + 2), 0xCC),
        _mm256_blend_epi32(two_words(words, numbers + 4), two_words(words, numbers + 6), 0xCC),
        0xF0);
}

enum { PROBES_AT_ONCE = 256 };

/* Probes whose hashes are all made before any is looked up, so that no read waits for a product. */
struct probes {
    uint32_t numbers[PROBES_AT_ONCE]; /* of their words */
    __m256i hashes[PROBES_AT_ONCE / 8];
};

static void test_probes(const uint32_t *bloom, const struct probes *probes, size_t groups,
                        uint8_t *passed)
{
    const __m256i five = _mm256_set1_epi32(31);
    for (size_t group = 0; group < groups; group++) {
        const __m256i words = gather(bloom, probes->numbers + 8 * group);
        const __m256i hash = probes->hashes[group];
        const __m256i has =
            _mm256_srlv_epi32(words, _mm256_srli_epi32(hash, GN_FIRST_BIT)) &
            _mm256_srlv_epi32(words, _mm256_srli_epi32(hash, GN_SECOND_BIT) & five) &
            _mm256_srlv_epi32(words, _mm256_srli_epi32(hash, GN_THIRD_BIT) & five);
        passed[group] =
            (uint8_t)_mm256_movemask_ps(_mm256_castsi256_ps(_mm256_slli_epi32(has, 31)));
    }
}

GN_INLINE void bloom_with(const struct gn_class *c, const uint32_t *bloom, const uint8_t *bytes,
                          uint32_t count, uint64_t *bitmap, uint32_t stride, bool is_long,
                          bool is_wide)
{
    const __m256i low_mask = _mm256_set1_epi32((int)c->window_mask);
    const __m256i high_mask = _mm256_set1_epi32((int)(c->window_mask >> 32));
    const __m256i shift = _mm256_set1_epi32(32 - (int)c->bloom_bits);
    const __m256i used = _mm256_set1_epi32((int)c->bloom_bits);
    struct probes probes;
    for (uint32_t first = 0; first < count; first += PROBES_AT_ONCE) {
        const size_t groups = (GN_MIN(count - first, (uint32_t)PROBES_AT_ONCE) + 7) / 8;
        for (size_t group = 0; group < groups; group++, bytes += (size_t)8 * stride) {
            gn_fetch_ahead(bytes, GN_TILE);
            const __m256i low = window_words(bytes, stride) & low_mask;
            __m256i position = times(low, GN_BLOOM_WORD_LOW), hash = times(low, GN_BLOOM_BITS_LOW);
            if (is_long) {
                const __m256i high = window_words(bytes + 4, stride) & high_mask;
                position = _mm256_add_epi32(position, times(high, GN_BLOOM_WORD_HIGH));
                hash = _mm256_add_epi32(hash, times(high, GN_BLOOM_BITS_HIGH));
            }
            _mm256_storeu_si256((void *)(probes.numbers + 8 * group),
                                _mm256_srlv_epi32(position, shift));
            probes.hashes[group] = is_wide ? hash : _mm256_sllv_epi32(position, used);
        }
        test_probes(bloom, &probes, groups, (uint8_t *)bitmap + first / 8);
    }
}

/* ---- Lists ---- */

/* The numbers of a byte's set bits, in a byte each. */
#define WITH(byte, bit, later)                                                                     \
    ((uint64_t)(later) << 8 * ((byte) >> (bit)&1) | (bit) * ((byte) >> (bit)&1))
#define BITS_1(b)                                                                                  \
    WITH(b, 0,                                                                                     \
         WITH(b, 1, WITH(b, 2, WITH(b, 3, WITH(b, 4, WITH(b, 5, WITH(b, 6, WITH(b, 7, 0))))))))
#define BITS_4(b) BITS_1(b), BITS_1((b) + 1), BITS_1((b) + 2), BITS_1((b) + 3)
#define BITS_16(b) BITS_4(b), BITS_4((b) + 4), BITS_4((b) + 8), BITS_4((b) + 12)
#define BITS_64(b) BITS_16(b), BITS_16((b) + 16), BITS_16((b) + 32), BITS_16((b) + 48)
static const uint64_t bits_of[256] = {BITS_64(0), BITS_64(64), BITS_64(128), BITS_64(192)};

GN_INLINE size_t list_sparse_bits(const uint64_t *bitmap, uint32_t words, uint16_t *out)
{
    size_t count = 0;
    for (uint32_t first = 0; first < words; first += 64) {
        uint64_t zeros = 0;
        for (uint32_t i = 0; i < 64 && first + i < words; i += 4) {
            const __m256i are_zero = _mm256_cmpeq_epi64(load((const uint8_t *)(bitmap + first + i)),
                                                        _mm256_setzero_si256());
            zeros |= (uint64_t)_mm256_movemask_pd(_mm256_castsi256_pd(are_zero)) << i;
        }
        for (uint64_t left = _bzhi_u64(~zeros, GN_MIN(words - first, 64)); left; left &= left - 1) {
            const uint32_t word = first + gn_lowest_bit(left);
            count += list_word(bitmap[word], 64 * word, out + count);
        }
    }
    return count;
}

/* Marks that begin densely are looked up a byte at a time. */
GN_INLINE size_t list_bits(const uint64_t *bitmap, uint32_t words, uint16_t *out)
{
    if (gn_count_bits(bitmap, GN_MIN(words, 16)) < 4 * GN_MIN(words, 16))
        return list_sparse_bits(bitmap, words, out);
    size_t count = 0;
    __m128i base = _mm_setzero_si128();
    for (size_t word = 0; word < words; word++) {
        uint64_t bits = bitmap[word];
#pragma GCC unroll 8
        for (size_t i = 0; i < 8; i++, bits >>= 8) {
            const __m128i numbers = _mm_loadl_epi64((const void *)&bits_of[bits & 255]);
            _mm_storeu_si128((void *)(out + count), _mm_cvtepu8_epi16(numbers) | base);
            count += (size_t)__builtin_popcountll(bits & 255);
            base = _mm_add_epi16(base, _mm_set1_epi16(8));
        }
    }
    return count;
}

#include "lib/engine/cpu/specialize.h"

#include "lib/engine/cpu/address_pass.h"
#include "lib/engine/cpu/prefilter.h"
#include "lib/engine/cpu/sweeps.h"
#include "lib/engine/cpu/token_pass.h"

const struct gn_isa gn_avx2 = {"avx2",        {1.3, 0.06, 0.85, 0.014},
                               PAIR_BITS,     teddy_positions,
                               shift_or_tile, search_class,
                               search_tokens, search_addresses,
                               fold,          next_variable_fold,
                               number_lines};
#endif
