/* The exact step: from a position where a key may lie to the literals that occur round it.
 * The engine that includes this defines `struct gn_sink`, gn_found() and gn_is_settled(). The
 * searches return how many steps they took: an entry is one, and a comparison is several, and more
 * if it is long. */
#ifndef GILLNET_MATCH_CONFIRM_H
#define GILLNET_MATCH_CONFIRM_H

#include "lib/match/compare.h"

enum { GN_STEPS_PER_COMPARISON = 4, GN_BYTES_PER_STEP = 32 };

struct gn_sink;

/* The literal of `entry` occurs at `start`. */
GN_INLINE void gn_found(struct gn_sink *sink, struct gn_entry entry, uint32_t start);

/* True if no more literals are wanted whose key lies there. */
GN_INLINE bool gn_is_settled(const struct gn_sink *sink, uint32_t key_at);

/* A group's literals share a key offset and are sorted. Any that occurs is a prefix of the last one
 * that sorts no later than the text, so one search and that entry's links find them all. */
GN_INLINE uint64_t gn_confirm_group(const struct gn_view *view, uint32_t first, uint32_t end,
                                    struct gn_haystack text, uint32_t start, struct gn_sink *sink)
{
    const bool folded = view->traits.has_caseless;
    uint64_t steps = 0;
    for (bool meets_copies = true; meets_copies;) {
        uint32_t last = GN_NO_ENTRY, common = 0;
        for (uint32_t low = first, high = end; low < high;) {
            const uint32_t middle = low + (high - low) / 2;
            bool sorts_after;
            const uint32_t length =
                gn_common_length(view, view->entries[middle], text, start, folded, &sorts_after);
            steps += GN_STEPS_PER_COMPARISON + length / GN_BYTES_PER_STEP;
            high = sorts_after ? middle : high;
            low = sorts_after ? low : middle + 1;
            last = sorts_after ? last : middle;
            common = sorts_after ? common : length;
        }
        /* There may be any number of copies of a literal that is too long. A search for the text's
         * common part alone gets past them all. */
        meets_copies = false;
        text.size = start + common;
        for (uint32_t longer = 0; last != GN_NO_ENTRY && !meets_copies;) {
            const struct gn_entry entry = view->entries[last];
            if (gn_literal_length(entry) > common) {
                meets_copies = gn_literal_length(entry) == longer;
                longer = gn_literal_length(entry);
                end = last;
            } else if (!folded || entry.shape & GN_CASELESS ||
                       gn_literal_occurs(view, entry, text, start)) {
                gn_found(sink, entry, start);
            }
            last = last == first ? GN_NO_ENTRY : view->links[last];
            steps++;
        }
    }
    return steps;
}

/* Calls gn_found() for each literal of the bucket whose key lies at `key_at`, below the text's
 * size. `bucket` and `tag` are those of the text's bytes there. */
GN_INLINE uint64_t gn_confirm_bucket(const struct gn_view *view, uint32_t bucket, uint32_t tag,
                                     struct gn_haystack text, uint32_t key_at, struct gn_sink *sink)
{
    const uint32_t end = view->buckets[bucket + 1];
    uint32_t next = view->buckets[bucket];
    const bool sorted = end - next > GN_LIGHT_BUCKET;
    uint64_t steps = 0;
    while (next < end && !gn_is_settled(sink, key_at)) {
        /* A loop of its own, so that a GPU's lanes reach the comparison together. */
        uint32_t at;
        struct gn_entry entry;
        do {
            at = next;
            entry = view->entries[at];
            next = sorted ? view->links[at] : at + 1;
            steps++;
        } while (entry.group >> GN_LENGTH_BITS != tag && next < end);
        if (entry.group >> GN_LENGTH_BITS != tag || gn_key_offset(entry) > key_at)
            continue;
        const uint32_t start = key_at - gn_key_offset(entry);
        if (next - at > 1) {
            steps += gn_confirm_group(view, at, next, text, start, sink);
            continue;
        }
        steps += GN_STEPS_PER_COMPARISON + gn_literal_length(entry) / GN_BYTES_PER_STEP;
        if (gn_literal_occurs(view, entry, text, start))
            gn_found(sink, entry, start);
    }
    return steps;
}

/* How many literals of a direct class these bytes begin with. */
GN_INLINE uint32_t gn_count_direct(const struct gn_view *view, const struct gn_class *c,
                                   uint64_t bytes)
{
    const uint32_t *bucket = view->buckets + gn_key_bucket(c, gn_key_hash(c, bytes, 0));
    return bucket[1] - bucket[0];
}

GN_INLINE uint64_t gn_confirm(const struct gn_view *view, const struct gn_class *c,
                              struct gn_haystack text, uint32_t key_at, uint64_t hash,
                              struct gn_sink *sink)
{
    return gn_confirm_bucket(view, gn_key_bucket(c, hash), gn_key_tag(hash), text, key_at, sink);
}

#endif
