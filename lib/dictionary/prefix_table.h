/* Making the prefix search's table, which lib/match/prefixes.h describes. It is a lazy one. */
#ifndef GILLNET_DICTIONARY_PREFIX_TABLE_H
#define GILLNET_DICTIONARY_PREFIX_TABLE_H

#include "lib/dictionary/dict.h"
#include "lib/match/prefixes.h"

void gn_copy_in_upper_case(uint8_t *to, const uint8_t *bytes, size_t size);

/* About how many cycles it takes to make. */
int64_t gn_prefix_table_cost(const gillnet_dict *dict);

/* Makes it on the first call. NULL while another thread does, and if memory was short. */
const struct gn_prefix_table *gn_prefix_table_of(const gillnet_dict *dict);

#endif
