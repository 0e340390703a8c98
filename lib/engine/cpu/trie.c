#include "lib/engine/cpu/trie.h"

#include <stdlib.h>

enum { SLOTS_PER_PATH = 3, FILTER_BITS_PER_PATH = 64, LEAST_FILTER_BITS = 15 };

/* A path, and how many bytes it shares with the one before. */
struct ancestor {
    struct gn_path *path;
    uint32_t depth;
};

static bool begins_path(const struct gn_prefix_table *table, uint32_t literal)
{
    return !literal || table->literals[literal].prefix != literal - 1;
}

/* `stack` holds the paths that lead to the latest one, and has room for all. */
static void add_paths(struct gn_trie *trie, const struct gn_prefix_table *table,
                      struct ancestor *stack)
{
    const struct gn_linked_literal *literals = table->literals;
    const uint32_t head_length = GN_MIN(table->levels[1].length, 8u);
    trie->head_mask = gn_first_bytes(head_length);
    for (uint32_t first = 0, last, height = 0; first < table->literal_count; first = last + 1) {
        for (last = first; last + 1 < table->literal_count && !begins_path(table, last + 1);)
            last++;
        const uint8_t *bytes = table->bytes + literals[last].offset;
        const uint32_t depth =
            first ? gn_shared_length(table->bytes + literals[first - 1].offset, bytes,
                                     GN_MIN(literals[first - 1].length, literals[last].length))
                  : 0;
        while (height && stack[height - 1].depth >= depth)
            height--;
        struct gn_path path = {
            gn_load8(bytes) & trie->head_mask, GN_NO_ENTRY, first, last, literals[last].offset,
            .length = literals[last].length};
        if (!height || depth < head_length) {
            const uint64_t bit = gn_head_bit(trie, bytes);
            trie->head_filter[bit / 64] |= 1ull << bit % 64;
        } else {
            stack[height - 1].path->branches |= 1ull << depth % 64;
            path.parent = stack[height - 1].path->first;
            path.label = gn_branch_label(depth, bytes[depth]);
        }
        struct gn_path *slot = &trie->paths[gn_path_slot(trie, path.parent, path.label)];
        *slot = path;
        stack[height++] = (struct ancestor){slot, depth};
    }
}

static uint32_t count_paths(const struct gn_prefix_table *table)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < table->literal_count && count <= GN_MOST_PATHS; i++)
        count += begins_path(table, i);
    return count;
}

const struct gn_trie *gn_trie_of(const gillnet_dict *dict, const struct gn_prefix_table *table)
{
    struct gn_trie *trie = (struct gn_trie *)gn_find_lazy_table(dict, GN_TRIE);
    if (trie)
        return trie;
    const uint32_t count = count_paths(table), slots = SLOTS_PER_PATH * count;
    if (!count || count > GN_MOST_PATHS)
        return NULL;
    const uint32_t bits =
        GN_MAX(gn_highest_bit(FILTER_BITS_PER_PATH * count), (uint32_t)LEAST_FILTER_BITS);
    struct ancestor *stack = calloc(count, sizeof *stack);
    trie = stack ? calloc(1, sizeof *trie + slots * sizeof *trie->paths + (1u << bits) / 8) : NULL;
    if (trie) {
        trie->table = (struct gn_lazy_table){.key = GN_TRIE, .free = free};
        trie->filter_shift = 64 - bits;
        trie->head_filter = (uint64_t *)(trie->paths + slots);
        trie->slot_count = slots;
        add_paths(trie, table, stack);
    }
    free(stack);
    return trie ? (const struct gn_trie *)gn_add_lazy_table(dict, &trie->table) : NULL;
}
