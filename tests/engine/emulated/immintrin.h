/* The AVX-512 instructions that lib/engine/cpu/avx512.c uses, lane by lane, so that machines
 * without them test that file too. Their meanings are those of Intel's manual. */
#ifndef GILLNET_TESTS_EMULATED_IMMINTRIN_H
#define GILLNET_TESTS_EMULATED_IMMINTRIN_H

#include <stdint.h>
#include <string.h>

typedef long long __m512i __attribute__((vector_size(64), aligned(1), may_alias));
typedef long long __m256i __attribute__((vector_size(32), aligned(1), may_alias));

typedef union each_lane {
    __m512i all;
    __m256i halves[2];
    uint8_t u8[64];
    uint16_t u16[32];
    uint32_t u32[16];
    uint64_t u64[8];
} each_lane;

/* Inlined or instrumented, these would take minutes to compile. Those that touch memory are both.
 */
#define IN_REGISTERS static __attribute__((noinline, no_sanitize("address", "undefined", "thread")))
#define EACH(bits) for (int i = 0; i < 512 / (bits); i++)
#define OF(vector, bits) ((each_lane){vector}).u##bits
#define ROTATE(value, count, bits)                                                                 \
    ((value) >> (count) % (bits) | (value) << (0u - (count)) % (bits))

/* A function whose result has `value` in lane `i`. */
#define BY_LANE(name, bits, value, ...)                                                            \
    IN_REGISTERS __m512i _mm512_##name(__VA_ARGS__)                                                \
    {                                                                                              \
        each_lane result;                                                                          \
        EACH(bits) result.u##bits[i] = (uint##bits##_t)(value);                                    \
        return result.all;                                                                         \
    }

/* The same, of two vectors whose lanes are `a` and `b`. */
#define OF_TWO(name, bits, value)                                                                  \
    IN_REGISTERS __m512i _mm512_##name(__m512i x, __m512i y)                                       \
    {                                                                                              \
        const each_lane a = {x}, b = {y};                                                          \
        each_lane result;                                                                          \
        EACH(bits) result.u##bits[i] = (uint##bits##_t)(value);                                    \
        return result.all;                                                                         \
    }

#define MASK_OF_TWO(name, bits, condition)                                                         \
    IN_REGISTERS uint64_t _mm512_##name(__m512i x, __m512i y)                                      \
    {                                                                                              \
        const each_lane a = {x}, b = {y};                                                          \
        uint64_t mask = 0;                                                                         \
        EACH(bits) mask |= (uint64_t)((condition) != 0) << i;                                      \
        return mask;                                                                               \
    }

#define PERMUTE_TWO(bits)                                                                          \
    IN_REGISTERS __m512i _mm512_permutex2var_epi##bits(__m512i x, __m512i numbers, __m512i y)      \
    {                                                                                              \
        const each_lane both[2] = {{x}, {y}}, n = {numbers};                                       \
        const unsigned count = 512 / (bits);                                                       \
        each_lane result;                                                                          \
        EACH(bits)                                                                                 \
        result.u##bits[i] = both[n.u##bits[i] / count % 2].u##bits[n.u##bits[i] % count];          \
        return result.all;                                                                         \
    }

#define GATHER(bits)                                                                               \
    static __m512i _mm512_i##bits##gather_epi##bits(__m512i numbers, const void *base, int scale)  \
    {                                                                                              \
        const each_lane n = {numbers};                                                             \
        each_lane result;                                                                          \
        EACH(bits)                                                                                 \
        memcpy(&result.u##bits[i],                                                                 \
               (const char *)base + (int64_t)(int##bits##_t)n.u##bits[i] * scale, (bits) / 8);     \
        return result.all;                                                                         \
    }

/* clang-format off */
BY_LANE(set1_epi8, 8, value, char value)
BY_LANE(set1_epi16, 16, value, short value)
BY_LANE(set1_epi32, 32, value, int value)
BY_LANE(set1_epi64, 64, value, long long value)
BY_LANE(slli_epi64, 64, OF(x, 64)[i] << count, __m512i x, int count)
BY_LANE(srli_epi64, 64, OF(x, 64)[i] >> count, __m512i x, int count)
BY_LANE(cvtepu8_epi16, 16, ((const uint8_t *)&x)[i], __m256i x)
BY_LANE(mask_mov_epi8, 8, ((const uint8_t *)(mask >> i & 1 ? &y : &x))[i], __m512i x, uint64_t mask, __m512i y)
BY_LANE(inserti64x4, 64, i / 4 == half ? (uint64_t)y[i % 4] : OF(x, 64)[i], __m512i x, __m256i y, int half)
OF_TWO(add_epi8, 8, a.u8[i] + b.u8[i])
OF_TWO(sub_epi8, 8, a.u8[i] - b.u8[i])
OF_TWO(add_epi32, 32, a.u32[i] + b.u32[i])
OF_TWO(sub_epi64, 64, a.u64[i] - b.u64[i])
OF_TWO(mullo_epi32, 32, a.u32[i] * b.u32[i])
OF_TWO(mullo_epi64, 64, a.u64[i] * b.u64[i])
OF_TWO(srlv_epi32, 32, b.u32[i] < 32 ? a.u32[i] >> b.u32[i] : 0)
OF_TWO(srlv_epi64, 64, b.u64[i] < 64 ? a.u64[i] >> b.u64[i] : 0)
OF_TWO(rorv_epi32, 32, ROTATE(a.u32[i], b.u32[i], 32))
OF_TWO(rorv_epi64, 64, ROTATE(a.u64[i], b.u64[i], 64))
OF_TWO(multishift_epi64_epi8, 8, ROTATE(b.u64[i / 8], a.u8[i], 64))
OF_TWO(permutexvar_epi8, 8, b.u8[a.u8[i] % 64])
MASK_OF_TWO(cmple_epu8_mask, 8, a.u8[i] <= b.u8[i])
MASK_OF_TWO(cmpeq_epi8_mask, 8, a.u8[i] == b.u8[i])
MASK_OF_TWO(test_epi8_mask, 8, a.u8[i] & b.u8[i])
MASK_OF_TWO(test_epi32_mask, 32, a.u32[i] & b.u32[i])
MASK_OF_TWO(test_epi64_mask, 64, a.u64[i] & b.u64[i])
PERMUTE_TWO(8)
PERMUTE_TWO(32)
GATHER(32)
GATHER(64)
/* clang-format on */

#define _mm512_setr_epi32(...) ((each_lane){.u32 = {__VA_ARGS__}}).all
#define _mm512_setr_epi64(...) ((each_lane){.u64 = {__VA_ARGS__}}).all
#define _mm512_loadu_si512(from) (*(const __m512i *)(from))
#define _mm512_storeu_si512(to, x) (*(__m512i *)(to) = (x))
#define _mm512_extracti64x4_epi64(x, half) ((each_lane){x}).halves[half]
#define _mm512_castsi512_si256(x) _mm512_extracti64x4_epi64(x, 0)
#define _mm256_loadu_si256(from) (*(const __m256i *)(from))
#define _mm512_castsi256_si512(x) ((each_lane){.halves = {x}}).all
#define _mm512_mask_cmpeq_epi8_mask(mask, x, y) ((mask)&_mm512_cmpeq_epi8_mask(x, y))
#define _mm512_mask_add_epi8(others, mask, x, y)                                                   \
    _mm512_mask_mov_epi8(others, mask, _mm512_add_epi8(x, y))
#define _bzhi_u64 __builtin_ia32_bzhi_di
#define _pdep_u64 __builtin_ia32_pdep_di

static void _mm512_mask_storeu_epi8(void *to, uint64_t mask, __m512i x)
{
    for (; mask; mask &= mask - 1)
        ((uint8_t *)to)[__builtin_ctzll(mask)] = OF(x, 8)[__builtin_ctzll(mask)];
}

IN_REGISTERS __m512i _mm512_maskz_compress_epi8(uint64_t mask, __m512i x)
{
    const each_lane all = {x};
    each_lane result = {{0}};
    for (int kept = 0; mask; mask &= mask - 1)
        result.u8[kept++] = all.u8[__builtin_ctzll(mask)];
    return result.all;
}

#endif
