/* The class filters for x86 with AVX-512 VBMI. */
#include "lib/engine/cpu/classes.h"

#ifdef __x86_64__
#include <immintrin.h>

/* A byte's high five bits choose one of the set's 32 bytes, and its low three a bit of that. The
 * tables repeat, so that the other bits of an index do not matter. */
static void classify(const struct gn_byte_set *set, const uint8_t *bytes, uint32_t words,
                     uint64_t *out)
{
    const __m512i bitmap = _mm512_broadcast_i64x4(_mm256_loadu_si256((const void *)set->words));
    const __m512i bits = _mm512_set1_epi64((long long)0x8040201008040201);
#pragma GCC unroll 4
    for (size_t word = 0; word < words; word++) {
        const __m512i text = _mm512_loadu_si512(bytes + 64 * word);
        out[word] =
            _mm512_test_epi8_mask(_mm512_permutexvar_epi8(_mm512_srli_epi16(text, 3), bitmap),
                                  _mm512_permutexvar_epi8(text, bits));
    }
}

static void find_byte(uint8_t byte, const uint8_t *bytes, uint32_t words, uint64_t *out)
{
#pragma GCC unroll 4
    for (size_t word = 0; word < words; word++)
        out[word] = _mm512_cmpeq_epi8_mask(_mm512_loadu_si512(bytes + 64 * word),
                                           _mm512_set1_epi8((char)byte));
}

#include "lib/engine/cpu/class_pass.h"

const struct gn_class_filters gn_avx512_classes = {narrow, find_starters};
#endif
