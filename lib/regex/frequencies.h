/* Guesses at how often bytes and words occur in the text. They decide only speed. */
#ifndef GILLNET_REGEX_FREQUENCIES_H
#define GILLNET_REGEX_FREQUENCIES_H

#include "lib/regex/characters.h"

struct gn_frequencies {
    float bytes[256];
    float nibbles[64][16]; /* the sums of those, for each four bits of a byte set */
    /* By hash, how often the first sources have each short string. What is common in a list is
     * common in its input. NULL for a list too short to tell. */
    uint16_t *grams;
    uint32_t gram_bits;
    size_t sampled;
    float gram_share; /* of the text, for each time */
};

/* `size` is that of all the sources. False if memory runs out. */
bool gn_frequencies_create(struct gn_frequencies *out, size_t size);
void gn_count_grams(struct gn_frequencies *frequencies, gillnet_bytes source);
void gn_frequencies_free(struct gn_frequencies *frequencies);

/* The share of the text's bytes that are in the set. */
float gn_frequency_of(const struct gn_frequencies *frequencies, const struct gn_byte_set *set);
/* The share at which the literal begins, going by the list alone. */
float gn_frequency_in_list(const struct gn_frequencies *frequencies, const uint8_t *literal,
                           size_t length);

#endif
