#include "lib/regex/frequencies.h"

#include <stdlib.h>

enum { LEAST_SAMPLE = 1 << 11, USUAL_SAMPLE = 1 << 16, MOST_SAMPLE = 1 << 18, LONG_PHRASE = 9 };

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
    for (uint32_t nibble = 0; nibble < 64; nibble++)
        for (uint32_t bits = 1; bits < 16; bits++)
            out->nibbles[nibble][bits] = out->nibbles[nibble][bits & (bits - 1)] +
                                         out->bytes[4 * nibble + gn_lowest_bit(bits)];
    if (size < LEAST_SAMPLE)
        return true;
    size = GN_MIN(size, MOST_SAMPLE);
    while ((size_t)1 << out->gram_bits < 6 * size)
        out->gram_bits++;
    out->gram_share = 0.2f / (float)GN_MAX(size, USUAL_SAMPLE);
    return (out->grams = calloc((size_t)1 << out->gram_bits, sizeof *out->grams)) != NULL;
}

void gn_frequencies_free(struct gn_frequencies *frequencies)
{
    free(frequencies->grams);
}

/* The last seven letters and digits of a word so far, in lower case. It is counted by its last
 * three, its last four, and all seven. */
static uint64_t roll(uint64_t word, uint32_t byte)
{
    return gn_is_alphanumeric(byte) ? (word << 8 | byte | 0x20) << 8 >> 8 : 0;
}

static uint16_t *count_of(const struct gn_frequencies *frequencies, uint64_t gram)
{
    return &frequencies->grams[gram * 0x9E3779B97F4A7C15 >> (64 - frequencies->gram_bits)];
}

static void count(const struct gn_frequencies *frequencies, uint64_t gram)
{
    uint16_t *times = count_of(frequencies, gram);
    *times += *times != UINT16_MAX;
}

void gn_count_grams(struct gn_frequencies *frequencies, gillnet_bytes source)
{
    uint64_t word = 0;
    for (size_t i = 0;
         frequencies->grams && i < source.length && frequencies->sampled < MOST_SAMPLE;
         i++, frequencies->sampled++) {
        word = roll(word, ((const uint8_t *)source.bytes)[i]);
        if (word >> 16)
            count(frequencies, word & 0xFFFFFF);
        if (word >> 24)
            count(frequencies, (uint32_t)word);
        if (word >> 48)
            count(frequencies, word);
    }
}

float gn_frequency_of(const struct gn_frequencies *frequencies, const struct gn_byte_set *set)
{
    float sum = 0;
    for (uint32_t word = 0; word < 4; word++) {
        float part = 0;
        uint32_t nibble = 16 * word;
        for (uint64_t bits = set->words[word]; bits; bits >>= 4)
            part += frequencies->nibbles[nibble++][bits & 15];
        sum += part;
    }
    return GN_MIN(sum, 1);
}

float gn_frequency_in_list(const struct gn_frequencies *frequencies, const uint8_t *literal,
                           size_t length)
{
    uint32_t least = UINT32_MAX;
    uint64_t word = 0;
    for (size_t i = 0; frequencies->grams && i < length && least > 1; i++) {
        word = roll(word, literal[i]);
        if (word >> 16)
            least = GN_MIN(least, *count_of(frequencies, word >> 48 ? word : (uint32_t)word));
    }
    /* A long one has several words, which are seldom together. */
    if (least != UINT32_MAX && length > LONG_PHRASE)
        least >>= GN_MIN(length - LONG_PHRASE, 31);
    /* One of those times is the literal's own. A text is more skewed than a list. */
    const float others = least == UINT32_MAX || !least ? 0 : (float)(least - 1);
    return others * (1 + GN_MIN(others, 64) / 8) * frequencies->gram_share;
}
