#include "lib/regex/frequencies.h"

#include <stdlib.h>

enum { LEAST_SAMPLE = 1 << 11, USUAL_SAMPLE = 1 << 16, MOST_GRAM_BITS = 21 };

bool gn_frequencies_create(struct gn_frequencies *out, size_t size)
{
    static const char by_rank[] = "etaoinsrhldcumpfgwybvkxjqz";
    for (uint32_t byte = 0; byte < 256; byte++)
        out->bytes[byte] = byte == ' '                                       ? 0.12f
                           : byte == '.' || byte == '/'                      ? 0.02f
                           : gn_is_digit(byte)                               ? 0.012f
                           : byte - ' ' < 95 && strchr(",-_:=\"", (int)byte) ? 0.012f
                           : byte - ' ' < 95 && strchr("();'", (int)byte)    ? 0.004f
                           : byte - ' ' < 95                                 ? 0.001f
                                                                             : 0.00002f;
    float frequency = 0.06f;
    for (const char *letter = by_rank; *letter; letter++, frequency *= 0.89f) {
        out->bytes[(uint8_t)*letter] = frequency;
        out->bytes[*letter ^ 0x20] = frequency / 8;
    }
    if (size < LEAST_SAMPLE)
        return true;
    while (out->gram_bits < MOST_GRAM_BITS && (size_t)1 << out->gram_bits < 4 * size)
        out->gram_bits++;
    out->gram_share = 0.2f / (float)GN_MAX(size, USUAL_SAMPLE);
    return (out->grams = calloc((size_t)1 << out->gram_bits, sizeof *out->grams)) != NULL;
}

void gn_frequencies_free(struct gn_frequencies *frequencies)
{
    free(frequencies->grams);
}

/* The latest four bytes, in lower case, with zeros for those before the word began. */
static uint32_t roll(uint32_t gram, uint32_t byte)
{
    return gn_is_alphanumeric(byte) ? gram << 8 | byte | 0x20 : 0;
}

static uint16_t *count_of(const struct gn_frequencies *frequencies, uint32_t gram)
{
    return &frequencies->grams[gram * 0x9E3779B1u >> (32 - frequencies->gram_bits)];
}

static void count(const struct gn_frequencies *frequencies, uint32_t gram)
{
    uint16_t *times = count_of(frequencies, gram);
    *times += *times != UINT16_MAX;
}

void gn_count_grams(struct gn_frequencies *frequencies, gillnet_bytes source)
{
    uint32_t gram = 0;
    for (size_t i = 0; frequencies->grams && i < source.length; i++) {
        gram = roll(gram, ((const uint8_t *)source.bytes)[i]);
        if (gram >> 16)
            count(frequencies, gram & 0xFFFFFF);
        if (gram >> 24)
            count(frequencies, gram);
    }
}

float gn_frequency_of(const struct gn_frequencies *frequencies, const struct gn_byte_set *set)
{
    float sum = 0;
    for (uint32_t word = 0; word < 4; word++)
        for (uint64_t bits = set->words[word]; bits; bits &= bits - 1)
            sum += frequencies->bytes[64 * word + gn_lowest_bit(bits)];
    return GN_MIN(sum, 1);
}

float gn_frequency_in_list(const struct gn_frequencies *frequencies, const uint8_t *literal,
                           size_t length)
{
    uint32_t least = UINT32_MAX, gram = 0;
    for (size_t i = 0; frequencies->grams && i < length; i++) {
        gram = roll(gram, literal[i]);
        if (gram >> 16)
            least = GN_MIN(least, *count_of(frequencies, gram));
    }
    /* One of those times is the literal's own. A text is more skewed than a list. */
    const float others = least == UINT32_MAX || !least ? 0 : (float)(least - 1);
    return others * (1 + GN_MIN(others, 64) / 8) * frequencies->gram_share;
}
