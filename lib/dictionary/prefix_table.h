/* Making the prefix search's table, which lib/match/prefixes.h describes. It is a lazy one. */
#ifndef GILLNET_DICTIONARY_PREFIX_TABLE_H
#define GILLNET_DICTIONARY_PREFIX_TABLE_H

#include "lib/dictionary/dict.h"
#include "lib/match/prefixes.h"

void gn_copy_in_upper_case(uint8_t *to, const uint8_t *bytes, size_t size);

/* How many first bytes are equal, up to `most`. It reads whole words. */
GN_INLINE uint32_t gn_shared_length(const uint8_t *a, const uint8_t *b, uint32_t most)
{
    for (uint32_t at = 0; at < most; at += 8) {
        const uint64_t differences = gn_load8(a + at) ^ gn_load8(b + at);
        if (differences)
            return GN_MIN(most, at + gn_lowest_bit(differences) / 8);
    }
    return most;
}

/* About how many cycles it takes to make. */
int64_t gn_prefix_table_cost(const gillnet_dict *dict);

/* Makes it on the first call. NULL while another thread does, and if memory was short. */
const struct gn_prefix_table *gn_prefix_table_of(const gillnet_dict *dict);

#endif
