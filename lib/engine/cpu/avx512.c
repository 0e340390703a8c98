/* For x86 with AVX-512 and its byte permutations (VBMI and VBMI2): Ice Lake, Zen 4 and later. */
#include "lib/engine/cpu/isa.h"

#ifdef __x86_64__
#include <immintrin.h>

GN_INLINE __m512i load(const void *bytes)
{
    return _mm512_loadu_si512(bytes);
}

/* For the first to read some text. On Zen 5, a whole load that straddles two cache lines and misses
 * them takes a third off the rate from memory. */
GN_INLINE __m512i load_in_halves(const uint8_t *bytes)
{
    return _mm512_inserti64x4(_mm512_castsi256_si512(_mm256_loadu_si256((const void *)bytes)),
                              _mm256_loadu_si256((const void *)(bytes + 32)), 1);
}

GN_INLINE __m512i byte_numbers(void)
{
    return _mm512_setr_epi64(0x0706050403020100, 0x0F0E0D0C0B0A0908, 0x1716151413121110,
                             0x1F1E1D1C1B1A1918, 0x2726252423222120, 0x2F2E2D2C2B2A2928,
                             0x3736353433323130, 0x3F3E3D3C3B3A3938);
}

GN_INLINE uint64_t in_range(const uint8_t *bytes, uint8_t low, uint8_t high)
{
    return _mm512_cmple_epu8_mask(_mm512_sub_epi8(load(bytes), _mm512_set1_epi8((char)low)),
                                  _mm512_set1_epi8((char)(high - low)));
}

/* One round for each first byte that occurs: a script has few. */
GN_INLINE void fold_pairs(const struct gn_unicode *unicode, const uint8_t *bytes, uint64_t leads,
                          uint8_t *to)
{
    const __m512i firsts = load(bytes), seconds = load(bytes + 1);
    const __m512i even = _mm512_add_epi8(seconds, seconds), odd = even | _mm512_set1_epi8(1);
    __m512i new_firsts = firsts, new_seconds = seconds;
    for (uint64_t left = leads; left;) {
        const uint8_t lead = bytes[gn_lowest_bit(left)];
        const uint64_t same =
            _mm512_mask_cmpeq_epi8_mask(left, firsts, _mm512_set1_epi8((char)lead));
        const uint16_t *row = &unicode->folded_pairs[(lead & 31) << 6];
        const __m512i a = load(row), b = load(row + 32);
        new_firsts = _mm512_mask_mov_epi8(new_firsts, same, _mm512_permutex2var_epi8(a, even, b));
        new_seconds = _mm512_mask_mov_epi8(new_seconds, same, _mm512_permutex2var_epi8(a, odd, b));
        left &= ~same;
    }
    _mm512_mask_storeu_epi8(to, leads, new_firsts);
    _mm512_mask_storeu_epi8(to + 1, leads, new_seconds);
}

GN_INLINE uint64_t have_bytes(const uint8_t *const *texts, size_t at, const uint8_t *wanted,
                              uint32_t count, uint8_t kept_bits)
{
    uint64_t all = UINT64_MAX;
#pragma GCC unroll 3
    for (uint32_t i = 0; i < count; i++) {
        const __m512i text = i ? load(texts[i] + at) : load_in_halves(texts[i] + at);
        all = _mm512_mask_cmpeq_epi8_mask(all, text & _mm512_set1_epi8((char)kept_bits),
                                          _mm512_set1_epi8((char)wanted[i]));
    }
    return all;
}

/* ---- Teddy ---- */

static uint32_t teddy_positions(const struct gn_teddy *teddy)
{
    return teddy->wide_positions;
}

GN_INLINE void teddy_with(const struct gn_teddy *teddy, uint32_t positions, const uint8_t *bytes,
                          uint32_t count, uint64_t *bitmap, struct gn_fetch fetch)
{
    __m512i lower[GN_TEDDY_POSITIONS], upper[GN_TEDDY_POSITIONS];
    const uint8_t *texts[GN_TEDDY_POSITIONS];
#pragma GCC unroll 6
    for (uint32_t p = 0; p < positions; p++) {
        lower[p] = load(teddy->wide[p]);
        upper[p] = load(teddy->wide[p] + 64);
        texts[p] = bytes + teddy->offsets[p];
    }
    for (size_t at = 0; at < count; at += 64) {
        gn_fetch_next(bytes, &fetch);
        __m512i bits = _mm512_set1_epi8(-1);
#pragma GCC unroll 6
        for (uint32_t p = 0; p < positions; p++)
            bits &= _mm512_permutex2var_epi8(
                lower[p], p ? load(texts[p] + at) : load_in_halves(texts[p] + at), upper[p]);
        bitmap[at / 64] = _mm512_test_epi8_mask(bits, bits);
    }
}

enum { PAIR_BITS = GN_WIDE_PAIR_BITS };

GN_INLINE void pairs_with(const struct gn_pair_group *group, uint32_t tests,
                          const struct gn_pair_pass *pass, uint64_t *restrict bitmap)
{
    __m512i tables[GN_MOST_PAIR_TESTS];
#pragma GCC unroll 12
    for (uint32_t test = 0; test < tests; test++)
        tables[test] = load(group->buckets[test]);
    struct gn_fetch fetch = pass->fetch;
    for (size_t at = 0; at < pass->size; at += 64) {
        gn_fetch_next(pass->text, &fetch);
        __m512i bits = _mm512_set1_epi8(-1);
#pragma GCC unroll 12
        for (uint32_t test = 0; test < tests; test++)
            bits &= _mm512_permutexvar_epi8(load(pass->hashes[test] + at), tables[test]);
        bitmap[at / 64] |= _mm512_test_epi8_mask(bits, bits);
    }
}

/* ---- Bloom filters ---- */

GN_INLINE __m512i times(__m512i words, uint32_t factor)
{
    return _mm512_mullo_epi32(words, _mm512_set1_epi32((int)factor));
}

/* The first four bytes of 16 windows. */
GN_INLINE __m512i window_words(const uint8_t *bytes, uint32_t stride)
{
    const __m512i lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    if (stride == 8)
        return _mm512_permutex2var_epi32(load(bytes), times(lanes, 2), load(bytes + 64));
    if (stride == 4)
        return load(bytes);
    const __m512i indices =
        _mm512_add_epi32(times(lanes, stride * 0x01010101), _mm512_set1_epi32(0x03020100));
    return _mm512_permutexvar_epi8(indices, load(bytes));
}

/* For a multishift in place of a shift: the unit that shifts also has the products to make. */
GN_INLINE __m512i field_at(uint32_t bit)
{
    return _mm512_set1_epi64((int64_t)(bit + 32) << 32 | bit);
}

GN_INLINE void bloom_with(const struct gn_class *c, const uint32_t *bloom, const uint8_t *bytes,
                          uint32_t count, uint64_t *bitmap, uint32_t stride, bool is_long,
                          bool is_wide)
{
    const __m512i low_mask = _mm512_set1_epi32((int)c->window_mask);
    const __m512i high_mask = _mm512_set1_epi32((int)(c->window_mask >> 32));
    const __m512i shift = _mm512_set1_epi32(32 - (int)c->bloom_bits);
    const uint32_t used = is_wide ? 0 : c->bloom_bits;
    const __m512i first = field_at(GN_FIRST_BIT - used), second = field_at(GN_SECOND_BIT - used),
                  third = field_at(GN_THIRD_BIT - used);
    for (size_t group = 0; group * 16 < count; group++, bytes += (size_t)16 * stride) {
        gn_fetch_ahead(bytes, GN_TILE);
        if (stride == 8)
            gn_fetch_ahead(bytes + 64, GN_TILE);
        const __m512i low = window_words(bytes, stride) & low_mask;
        __m512i position = times(low, GN_BLOOM_WORD_LOW), hash = times(low, GN_BLOOM_BITS_LOW);
        if (is_long) {
            const __m512i high = window_words(bytes + 4, stride) & high_mask;
            position = _mm512_add_epi32(position, times(high, GN_BLOOM_WORD_HIGH));
            hash = _mm512_add_epi32(hash, times(high, GN_BLOOM_BITS_HIGH));
        }
        const __m512i words = _mm512_i32gather_epi32(_mm512_srlv_epi32(position, shift), bloom, 4);
        hash = is_wide ? hash : position;
        /* A rotation uses only the low five bits of its count. */
        const __m512i has = _mm512_rorv_epi32(words, _mm512_multishift_epi64_epi8(first, hash)) &
                            _mm512_rorv_epi32(words, _mm512_multishift_epi64_epi8(second, hash)) &
                            _mm512_rorv_epi32(words, _mm512_multishift_epi64_epi8(third, hash));
        const uint16_t passed = _mm512_test_epi32_mask(has, _mm512_set1_epi32(1));
        memcpy((uint8_t *)bitmap + 2 * group, &passed, sizeof passed);
    }
}

GN_INLINE size_t list_bits(const uint64_t *bitmap, uint32_t words, uint16_t *out)
{
    size_t count = 0;
    for (uint32_t first = 0; first < words; first += 64) {
        uint64_t nonzero = 0;
        for (uint32_t i = 0; i < 64 && first + i < words; i += 8) {
            const __m512i some = load(bitmap + first + i);
            nonzero |= (uint64_t)_mm512_test_epi64_mask(some, some) << i;
        }
        for (nonzero = _bzhi_u64(nonzero, GN_MIN(words - first, 64)); nonzero;
             nonzero &= nonzero - 1) {
            const uint32_t word = first + gn_lowest_bit(nonzero);
            const __m512i bits = _mm512_maskz_compress_epi8(bitmap[word], byte_numbers());
            const __m512i base = _mm512_set1_epi16((short)(64 * word));
            const size_t more = (size_t)__builtin_popcountll(bitmap[word]);
            _mm512_storeu_si512(out + count,
                                _mm512_cvtepu8_epi16(_mm512_castsi512_si256(bits)) | base);
            if (more > 32)
                _mm512_storeu_si512(out + count + 32,
                                    _mm512_cvtepu8_epi16(_mm512_extracti64x4_epi64(bits, 1)) |
                                        base);
            count += more;
        }
    }
    return count;
}

/* ---- Tokens ---- */

/* Each byte, with the one bit that is not hashed saying whether it ends a token. */
GN_INLINE __m512i token_bytes(const uint8_t *bytes, uint64_t lasts)
{
    const __m512i kept = load(bytes) & _mm512_set1_epi8((char)GN_TOKEN_BYTE_MASK);
    return _mm512_mask_add_epi8(kept, lasts, kept, _mm512_set1_epi8(0x20));
}

/* A bit for each of eight tokens that passes. Each byte of `candidates` numbers one of 128. */
GN_INLINE uint64_t probe_tokens(const struct gn_tokens *tokens, __m512i these, __m512i next,
                                __m512i candidates, __m512i shift)
{
    const __m512i text = _mm512_permutex2var_epi8(these, candidates, next);
    const __m512i tops = _mm512_slli_epi64(text, 2) & _mm512_set1_epi8((char)0x80);
    const __m512i token = text & (tops ^ _mm512_sub_epi64(tops, _mm512_set1_epi64(1))) &
                          _mm512_set1_epi8((char)GN_TOKEN_BYTE_MASK);
    const __m512i bit = _mm512_srlv_epi64(
        _mm512_mullo_epi64(token, _mm512_set1_epi64((int64_t)GN_TOKEN_FACTOR)), shift);
    const __m512i words = _mm512_i64gather_epi64(_mm512_srli_epi64(bit, 6), tokens->filter, 8);
    return _mm512_test_epi64_mask(_mm512_rorv_epi64(words, bit), _mm512_set1_epi64(1));
}

#define filter_tokens filter_tokens_in_registers
static size_t filter_tokens(const struct gn_tokens *tokens, const uint8_t *bytes,
                            const uint64_t *lasts, uint64_t *bitmap, uint32_t words, uint16_t *out)
{
    const __m512i shift = _mm512_set1_epi64(32 + tokens->filter_shift);
    const __m512i seven = _mm512_set1_epi8(7), eight = _mm512_set1_epi8(8);
    const __m512i within = byte_numbers() & seven;
    const __m512i first_eight = _mm512_srli_epi64(byte_numbers(), 3) & seven;
    __m512i these = token_bytes(bytes, lasts[0]);
    for (size_t i = 0; i < words; i++) {
        gn_fetch_ahead(bytes + 64 * i, GN_TILE);
        const __m512i next = token_bytes(bytes + 64 * (i + 1), lasts[i + 1]);
        const __m512i firsts = _mm512_maskz_compress_epi8(bitmap[i], byte_numbers());
        const int count = __builtin_popcountll(bitmap[i]);
        __m512i chosen = first_eight;
        uint64_t passed = 0;
        /* Sixteen at a time, since prose seldom has more: the branch is then foreseen. */
        for (int done = 0; done < count; done += 16) {
#pragma GCC unroll 2
            for (int half = 0; half < 16; half += 8, chosen = _mm512_add_epi8(chosen, eight)) {
                const __m512i candidates =
                    _mm512_add_epi8(_mm512_permutexvar_epi8(chosen, firsts), within);
                passed |= probe_tokens(tokens, these, next, candidates, shift) << (done + half);
            }
        }
        bitmap[i] = _pdep_u64(passed, bitmap[i]);
        these = next;
    }
    return list_bits(bitmap, words, out);
}

#include "lib/engine/cpu/specialize.h"

#include "lib/engine/cpu/address_pass.h"
#include "lib/engine/cpu/prefilter.h"
#include "lib/engine/cpu/sweeps.h"
#include "lib/engine/cpu/token_pass.h"

const struct gn_isa gn_avx512 = {
    "avx512",      {1, 0.025, 1.1, 0.018}, PAIR_BITS,     teddy_positions,
    shift_or_tile, search_class,           search_tokens, search_addresses,
    fold,          next_variable_fold,     number_lines};
#endif
