/* The class filters for NEON or any other CPU, and the choice among all. */
#include "lib/engine/cpu/classes.h"

#ifdef __aarch64__
#include <arm_neon.h>

static void classify(const struct gn_byte_set *set, const uint8_t *bytes, uint32_t words,
                     uint64_t *out)
{
    const uint8x16x2_t bitmap = vld1q_u8_x2((const uint8_t *)set->words);
    const uint8x16_t bits = vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201));
    for (size_t word = 0; word < words; word++) {
        uint8x16_t parts[4];
        for (size_t i = 0; i < 4; i++) {
            const uint8x16_t text = vld1q_u8(bytes + 64 * word + 16 * i);
            parts[i] = vtstq_u8(vqtbl2q_u8(bitmap, vshrq_n_u8(text, 3)),
                                vqtbl1q_u8(bits, vandq_u8(text, vdupq_n_u8(7)))) &
                       bits;
        }
        const uint8x16_t sums =
            vpaddq_u8(vpaddq_u8(parts[0], parts[1]), vpaddq_u8(parts[2], parts[3]));
        out[word] = vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)), 0);
    }
}
#else
static void classify(const struct gn_byte_set *set, const uint8_t *bytes, uint32_t words,
                     uint64_t *out)
{
    for (size_t word = 0; word < words; word++) {
        uint64_t bits = 0;
        for (size_t i = 0; i < 64; i++)
            bits |= (uint64_t)gn_has_byte(set, bytes[64 * word + i]) << i;
        out[word] = bits;
    }
}
#endif

static void find_byte(uint8_t byte, const uint8_t *bytes, uint32_t words, uint64_t *out)
{
    struct gn_byte_set set = {0};
    gn_add_byte(&set, byte);
    classify(&set, bytes, words, out);
}

#include "lib/engine/cpu/class_pass.h"

const struct gn_class_filters *gn_class_filters_for(const char *instruction_set)
{
    static const struct gn_class_filters plain = {narrow, find_starters};
#ifdef __x86_64__
    if (strcmp(instruction_set, "avx512") == 0)
        return &gn_avx512_classes;
    if (strcmp(instruction_set, "avx2") == 0)
        return &gn_avx2_classes;
#endif
    (void)instruction_set;
    return &plain;
}
