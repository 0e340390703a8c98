/* The classes of characters that an automaton cannot tell apart. */
#ifndef GILLNET_REGEX_ALPHABET_H
#define GILLNET_REGEX_ALPHABET_H

#include "lib/regex/sets.h"

/* Zero is an empty one, and it can be made again and again. Classes are numbered from 1. */
struct gn_alphabet {
    gn_word_vector firsts;  /* each interval's first code */
    gn_word_vector classes; /* and its class */
    gn_word_vector codes;   /* one character of each class */
    gn_word_vector behinds; /* for each class, the first that is the same to a lookbehind */
    gn_word_vector scratch;
};

/* The sets have no repeats, and the first `behind_count` are those that are looked behind for. */
bool gn_make_alphabet(struct gn_alphabet *alphabet, const struct gn_sets *sets,
                      const uint32_t *numbers, size_t count, size_t behind_count);
void gn_alphabet_free(struct gn_alphabet *alphabet);

void gn_sort_words(uint32_t *words, size_t count);

#endif
