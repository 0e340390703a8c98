/* The class filters for x86 with AVX2. */
#include "lib/engine/cpu/classes.h"

#ifdef __x86_64__
#include <immintrin.h>

GN_INLINE __m256i twice(const void *bytes)
{
    return _mm256_broadcastsi128_si256(_mm_loadu_si128(bytes));
}

/* A byte's high five bits choose one of the set's 32 bytes, and its low three a bit of that. */
GN_INLINE uint32_t members(__m256i low, __m256i high, const uint8_t *bytes)
{
    const __m256i text = _mm256_loadu_si256((const void *)bytes);
    const __m256i place = _mm256_srli_epi16(text, 3) & _mm256_set1_epi8(15);
    const __m256i bit = _mm256_shuffle_epi8(_mm256_set1_epi64x((long long)0x8040201008040201),
                                            text & _mm256_set1_epi8(7));
    const __m256i chosen =
        _mm256_blendv_epi8(_mm256_shuffle_epi8(low, place), _mm256_shuffle_epi8(high, place), text);
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(chosen & bit, bit));
}

static void classify(const struct gn_byte_set *set, const uint8_t *bytes, uint32_t words,
                     uint64_t *out)
{
    const __m256i low = twice(set->words), high = twice(set->words + 2);
    for (size_t word = 0; word < words; word++, bytes += 64)
        out[word] = members(low, high, bytes) | (uint64_t)members(low, high, bytes + 32) << 32;
}

GN_INLINE uint32_t equal_bytes(uint8_t byte, const uint8_t *bytes)
{
    return (uint32_t)_mm256_movemask_epi8(
        _mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)bytes), _mm256_set1_epi8((char)byte)));
}

static void find_byte(uint8_t byte, const uint8_t *bytes, uint32_t words, uint64_t *out)
{
    for (size_t word = 0; word < words; word++, bytes += 64)
        out[word] = equal_bytes(byte, bytes) | (uint64_t)equal_bytes(byte, bytes + 32) << 32;
}

#include "lib/engine/cpu/class_pass.h"

const struct gn_class_filters gn_avx2_classes = {narrow, find_starters};
#endif
