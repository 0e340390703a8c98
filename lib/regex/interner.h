/* Numbers arrays of words from 0, so that equal arrays have one number. */
#ifndef GILLNET_REGEX_INTERNER_H
#define GILLNET_REGEX_INTERNER_H

#include "lib/base/vector.h"

#include <stdint.h>

#define GN_NONE UINT32_MAX

typedef GN_VECTOR(uint32_t) gn_word_vector;

/* Zero is an empty one. */
struct gn_interner {
    gn_word_vector words, ends;
    uint32_t *slots; /* a hash table of numbers, plus 1 */
    size_t slot_count;
};

/* A new array gets the next number. GN_NONE if memory runs out. */
uint32_t gn_intern(struct gn_interner *interner, const uint32_t *words, size_t count);

/* Valid until the next gn_intern(). */
static inline const uint32_t *gn_interned(const struct gn_interner *interner, uint32_t number,
                                          uint32_t *count)
{
    const uint32_t begin = number ? interner->ends.items[number - 1] : 0;
    *count = interner->ends.items[number] - begin;
    return interner->words.items + begin;
}

/* Keeps its memory. */
void gn_interner_clear(struct gn_interner *interner);
void gn_interner_free(struct gn_interner *interner);

#endif
