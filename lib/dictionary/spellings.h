/* The ways in which one pattern may be written in the text, and the rule that goes with them. */
#ifndef GILLNET_DICTIONARY_SPELLINGS_H
#define GILLNET_DICTIONARY_SPELLINGS_H

#include "lib/dictionary/patterns.h"
#include "lib/indicator/indicator.h"
#include "lib/match/layout.h"
#include "lib/unicode/loose.h"

typedef GN_VECTOR(uint8_t) gn_byte_buffer;

/* A URL has the most: five spellings of its host, with three ports, each as given, NFC and NFD. */
enum { GN_MOST_SPELLINGS = 5 * 3 * 3 };

/* Starts as {patterns, patterns->respellings}, and takes the patterns in the order of their ids. */
struct gn_speller {
    const struct gn_patterns *patterns;
    gillnet_bytes respellings; /* those that are still to come */

    /* Of the latest pattern. */
    uint32_t id;
    struct gn_indicator indicator; /* its type is none unless it is one */
    gillnet_bytes ascii_host;      /* in Punycode, if it is international and that is known */
    uint32_t rule;
    bool path_has_case;
    bool is_by_value; /* it is sought among the networks, and its spellings serve only for its forms
                       */
    size_t count;
    struct {
        /* In the pattern or `loose`; NULL if it lies at `offset` in `bytes`. */
        const void *borrowed;
        size_t offset, length;
    } spellings[GN_MOST_SPELLINGS];
    gn_byte_buffer bytes;
    gn_normalizer normalizer;
    struct gn_loose_text loose;
};

/* Such a pattern has no spelling, and is not for gn_spell(). */
bool gn_is_normalized_away(const struct gn_patterns *patterns, uint32_t id);
/* Fails at the first of those that options->on_refusal does not let pass. */
gillnet_status gn_refuse_normalized_away(const struct gn_patterns *patterns,
                                         const gillnet_compile_options *options,
                                         gillnet_error *error);

/* Fails for a malformed indicator. No two of the spellings have the same bytes. */
gillnet_status gn_spell(struct gn_speller *speller, uint32_t id, gillnet_error *error);
void gn_speller_free(struct gn_speller *speller);

static inline gillnet_bytes gn_spelling(const struct gn_speller *speller, size_t index)
{
    const void *borrowed = speller->spellings[index].borrowed;
    return (gillnet_bytes){borrowed ? borrowed
                                    : speller->bytes.items + speller->spellings[index].offset,
                           speller->spellings[index].length};
}

#endif
