/* A compressed trie of the prefix table's literals. Where a text's first bytes leave few of them in
 * question, it gives the longest by one comparison. Halving needs a probe for each bit of the
 * number of lengths, and each has to wait for the last. The drawback: a walk takes a step at each
 * branch, so the prefix search counts those, and goes back to halving if they are many.
 *
 * The trie is cut into paths. A path is a run of the sorted literals, each a prefix of the next. */
#ifndef GILLNET_ENGINE_CPU_TRIE_H
#define GILLNET_ENGINE_CPU_TRIE_H

#include "lib/dictionary/prefix_table.h"

enum { GN_MOST_PATHS = 1 << 15 }; /* more would outgrow the caches */

struct gn_path {
    /* Its key. A root has no parent, and its label is its head. */
    uint64_t label;
    uint32_t parent; /* by its first literal */

    uint32_t first, last;    /* its literals */
    uint32_t offset, length; /* of the last one's bytes. The length is 0 in an empty slot. */
    uint64_t branches;       /* a bit for each depth, modulo 64, at which another path leaves it */
};

struct gn_trie {
    struct gn_lazy_table table;
    uint64_t head_mask;    /* for the first bytes that every literal has, up to eight */
    uint32_t filter_shift; /* from a head's hash to its bit */
    uint64_t *head_filter;
    uint32_t slot_count;
    struct gn_path paths[]; /* a hash table */
};

/* Makes it on the first call. NULL if it would have too many paths, or memory is short. */
const struct gn_trie *gn_trie_of(const gillnet_dict *dict, const struct gn_prefix_table *table);

GN_INLINE uint64_t gn_branch_label(uint32_t depth, uint8_t byte)
{
    return (uint64_t)depth << 8 | byte;
}

GN_INLINE uint64_t gn_head_bit(const struct gn_trie *trie, const uint8_t *bytes)
{
    return (gn_load8(bytes) & trie->head_mask) * GN_ROLLING_FACTOR >> trie->filter_shift;
}

GN_INLINE bool gn_may_be_head(const struct gn_trie *trie, const uint8_t *bytes)
{
    const uint64_t bit = gn_head_bit(trie, bytes);
    return trie->head_filter[bit / 64] >> bit % 64 & 1;
}

/* The slot of the path with this key, or else an empty one. */
GN_INLINE uint32_t gn_path_slot(const struct gn_trie *trie, uint32_t parent, uint64_t label)
{
    uint32_t slot =
        gn_place_of((label ^ (uint64_t)parent << 32) * GN_ROLLING_FACTOR, trie->slot_count);
    while (trie->paths[slot].length &&
           (trie->paths[slot].label != label || trie->paths[slot].parent != parent))
        slot = slot + 1 < trie->slot_count ? slot + 1 : 0;
    return slot;
}

/* The longest literal that is a prefix of the path's first `depth` bytes, or GN_NO_ENTRY. */
GN_INLINE uint32_t gn_literal_within(const struct gn_linked_literal *literals,
                                     const struct gn_path *path, uint32_t depth)
{
    uint32_t low = path->first;
    if (depth < literals[low].length)
        return literals[low].prefix;
    /* Each is at least a byte longer than the one before. */
    const uint32_t high = GN_MIN(path->last, low + (depth - literals[low].length));
    if (literals[high].length <= depth)
        return high;
    for (uint32_t count = high - low; count > 1; count -= count / 2)
        low += literals[low + count / 2].length <= depth ? count / 2 : 0;
    return low;
}

#endif
