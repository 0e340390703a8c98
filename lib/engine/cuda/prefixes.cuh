/* The prefix search, for text on which the usual one runs out of budget. A block keeps the rolling
 * hashes of a stretch in shared memory, and each thread then searches starts of its own. */
#ifndef GILLNET_ENGINE_CUDA_PREFIXES_CUH
#define GILLNET_ENGINE_CUDA_PREFIXES_CUH

#include "lib/engine/cuda/find.cuh"

/* Each hash goes on from the one eight bytes before it. So there are eight chains, and a thread
 * takes one segment of one. */
constexpr uint32_t SEGMENT_WORDS = GN_HASHED_STRETCH / GN_PLAIN_THREADS,
                   SEGMENT = 8 * SEGMENT_WORDS;

struct stretch {
    uint64_t *hashes; /* of what lies before each position */
    uint32_t begin;
};

GN_INLINE uint64_t word_for_hash(const gn_find_arguments &a, uint32_t at)
{
    const uint64_t word = gn_load8_within(a.haystack, a.text.size, at);
    return a.view.traits.has_caseless ? gn_fold_ascii(word) : word;
}

/* A segment is first hashed alone. What its chain had come to before it is then added. */
GN_INLINE void hash_stretch(const gn_find_arguments &a, stretch text)
{
    const uint32_t chain = threadIdx.x % 8, first = threadIdx.x / 8 * SEGMENT + chain;
    uint64_t hash = 0, segment_power = 1;
    __syncthreads();
    if (first == chain)
        text.hashes[chain] = 0;
    for (uint32_t at = first; at < first + SEGMENT; at += 8) {
        text.hashes[at + 8] = hash = gn_roll(hash, word_for_hash(a, text.begin + at));
        segment_power *= GN_ROLLING_FACTOR;
    }
    __syncthreads();
    uint64_t earlier = 0;
    for (uint32_t at = chain + SEGMENT; at <= first; at += SEGMENT)
        earlier = earlier * segment_power + text.hashes[at];
    __syncthreads();
    for (uint32_t at = first; at < first + SEGMENT; at += 8)
        text.hashes[at + 8] += earlier *= GN_ROLLING_FACTOR;
    __syncthreads();
}

GN_INLINE uint64_t hash_at(const gn_find_arguments &a, stretch text, const gn_level &level,
                           uint32_t start)
{
    const uint32_t whole = level.length & ~7u;
    const uint64_t *hashes = text.hashes + (start - text.begin);
    return gn_prefix_hash(&level, hashes[whole] - hashes[0] * level.power,
                          word_for_hash(a, start + whole));
}

GN_INLINE const gn_marker *find_marker(const gn_find_arguments &a, const gn_prefix_table &table,
                                       stretch text, uint32_t start, uint32_t level)
{
    const uint64_t hash = hash_at(a, text, table.levels[level], start);
    const uint32_t shape =
        table.levels[level].length | (a.view.traits.has_caseless ? uint32_t{GN_CASELESS} : 0);
    for (uint32_t slot = gn_place_of(hash, table.slot_count); table.markers[slot].level;
         slot = gn_next_slot(&table, slot)) {
        const gn_marker *marker = &table.markers[slot];
        if (marker->tag == uint32_t(hash) && marker->level == level &&
            gn_literal_occurs(&a.view, {marker->offset, shape, 0, 0}, haystack_of(a), start))
            return marker;
    }
    return nullptr;
}

/* Of at most `room` bytes. Where the filter has passed too much, the search goes on below. */
GN_INLINE uint32_t longest_literal(const gn_find_arguments &a, const gn_prefix_table &table,
                                   stretch text, uint32_t start, uint32_t room)
{
    for (uint32_t level = 0, bit = table.top_level;; level ^= bit, bit /= 2) {
        for (; bit; bit /= 2) {
            const gn_level probed = table.levels[level | bit];
            if (probed.length <= room &&
                gn_filter_has(table.marker_filter, hash_at(a, text, probed, start)))
                level |= bit;
        }
        if (!level)
            return GN_NO_ENTRY;
        if (const gn_marker *marker = find_marker(a, table, text, start, level))
            return marker->literal;
        bit = level & -level;
    }
}

GN_INLINE void search_start(const gn_find_arguments &a, const gn_prefix_table &table, stretch text,
                            uint32_t start, gn_sink *sink)
{
    const gn_span row =
        a.view.traits.has_partial_ends ? gn_span{0, a.text.size} : gn_row_around(&a.text, start);
    if (table.levels[1].length > row.end - start ||
        (table.has_start_test && !gn_boundary_accepts_start(&a.view, &a.text, row, start)))
        return;
    uint32_t literal = longest_literal(a, table, text, start, row.end - start);
    if (literal != GN_NO_ENTRY && !a.hits && table.only_boundary_matters) {
        sink->count += gn_count_prefixes(&a.view, &a.text, a.owned, &table, literal, start);
        return;
    }
    for (; literal != GN_NO_ENTRY; literal = table.literals[literal].possible) {
        for (uint32_t i = table.literals[literal].first; i < table.literals[literal + 1].first;
             i++) {
            const gn_entry entry = a.view.entries[table.order[i]];
            if (gn_case_agrees(&a.view, &table, entry, haystack_of(a), start))
                gn_found(sink, entry, start);
        }
    }
}

GN_INLINE void mark_all_variable_folds(const gn_find_arguments &a)
{
    for (uint32_t at = a.keys.begin + blockIdx.x * GN_PLAIN_THREADS + threadIdx.x; at < a.keys.end;
         at += gridDim.x * GN_PLAIN_THREADS) {
        if (a.haystack[at] >= 0xC2 && is_sought_fold(a, at)) {
            a.fold_segments[at / GN_FOLD_SEGMENT] = 1;
            a.tally->saw_variable_fold = 1;
        }
    }
}

/* Reports as find() does, but for the raw class. Launch it with GN_PLAIN_THREADS, and shared memory
 * for GN_HASHED_STRETCH + 8 hashes. No literal may be longer than GN_LONGEST_HASHED_LITERAL. */
GN_INLINE void find_prefixes(const gn_find_arguments &a, const gn_prefix_table &table)
{
    GN_DYNAMIC_SHARED(uint64_t, hashes);
    gn_sink sink = {a, 0, true};
    if (a.fold_segments)
        mark_all_variable_folds(a);
    const gn_level head = table.levels[1];
    const uint32_t step = GN_HASHED_STRETCH - table.longest;
    const uint32_t end =
        min(a.text.size + 1 - min(a.text.size, head.length),
            a.owned.end + (a.view.traits.has_partial_ends ? GN_LONGEST_PARTIAL_UTF8 : 0));
    for (stretch text = {hashes, a.owned.begin + blockIdx.x * step}; text.begin < end;
         text.begin += gridDim.x * step) {
        hash_stretch(a, text);
        for (uint32_t start = text.begin + threadIdx.x; start < min(end, text.begin + step);
             start += GN_PLAIN_THREADS)
            if (gn_filter_has(table.head_filter, hash_at(a, text, head, start)))
                search_start(a, table, text, start, &sink);
    }
    report(a, sink.count);
}

#endif
