/* The exact step, for the keys that one pass has found. Part of each instruction set. */
#ifndef GILLNET_ENGINE_CPU_CANDIDATE_ENTRIES_H
#define GILLNET_ENGINE_CPU_CANDIDATE_ENTRIES_H

#include "lib/engine/cpu/narrowing.h"
#include "lib/match/accept.h"
#include "lib/match/confirm.h"

enum {
    GN_PRECHECK_BYTES = 16, /* the bytes of a literal that are compared without a branch */
    GN_ENTRIES_AT_ONCE = 8, /* of a bucket, at once */
    GN_LARGEST_BATCHED_BUCKET = 32,
    GN_LONG_LITERAL = 256,
    /* What the budget is charged, in cycles. */
    GN_COST_BUCKET = 14,
    GN_COST_ENTRY = 7,
    GN_COST_PRECHECKED_ENTRY = 8,
    GN_COST_NEAR_MISS = 40, /* a comparison that fails after the precheck */
    GN_COST_STEP = 12       /* as gn_confirm() counts them */
};

GN_INLINE void gn_found(struct gn_sink *sink, struct gn_entry entry, uint32_t start)
{
    struct gn_span match = {start, start + gn_literal_length(entry)};
    if (__builtin_expect(sink->origins != NULL, 0)) {
        gn_found_in_fully_folded(sink, entry, start);
    } else if (gn_accept(sink->view, sink->text, sink->owned, entry, &match, NULL) &&
               (!sink->open_starts || gn_answer_line(sink, match.begin))) {
        gn_add_match(sink->found, match, entry.pattern);
    }
}

GN_INLINE bool gn_is_settled(const struct gn_sink *sink, uint32_t key_at)
{
    return sink->has_answered_lines && answers_whole_lines(sink) &&
           !gn_bit_is_set(sink->open_starts, key_at - sink->tile.begin);
}

GN_INLINE struct gn_haystack haystack_of(const struct pass *pass)
{
    return (struct gn_haystack){pass->tile->haystack, pass->tile->haystack_size};
}

/* Most that fail do so early, and are not charged for their length. */
static __attribute__((noinline)) bool long_literal_occurs(const struct pass *pass,
                                                          struct gn_entry entry, uint32_t start)
{
    const struct gn_view *view = pass->cpu->sink.view;
    struct gn_entry head = entry;
    head.shape -= gn_literal_length(entry) - GN_LONG_LITERAL;
    if (pass->cpu->sink.found->room != GN_HAS_ROOM ||
        !gn_literal_occurs(view, head, haystack_of(pass), start))
        return false;
    gn_spend(&pass->cpu->budget, gn_literal_length(entry) / (entry.shape & GN_CASELESS ? 2 : 32));
    return gn_literal_occurs(view, entry, haystack_of(pass), start);
}

/* A long literal that nearly occurs costs as much as several short ones. */
GN_INLINE bool literal_occurs(const struct pass *pass, struct gn_entry entry, uint32_t start)
{
    struct gn_sink *sink = &pass->cpu->sink;
    const bool occurs = gn_literal_length(entry) > GN_LONG_LITERAL
                            ? long_literal_occurs(pass, entry, start)
                            : gn_literal_occurs(sink->view, entry, haystack_of(pass), start);
    if (!occurs)
        sink->token_budget -= gn_literal_length(entry) / GN_PRECHECK_BYTES;
    return occurs;
}

static __attribute__((noinline)) void confirm_key(const struct pass *pass, uint32_t position)
{
    const uint8_t *key = pass->tile->bytes + position;
    if (pass->cpu->sink.found->room != GN_HAS_ROOM)
        return;
    const uint64_t steps =
        gn_confirm(pass->cpu->sink.view, pass->class, haystack_of(pass), pass->tile->at + position,
                   gn_key_hash(pass->class, gn_load8(key), gn_load8(key + 8)), &pass->cpu->sink);
    gn_spend(&pass->cpu->budget, GN_COST_STEP * steps);
}

/* A direct key needs no comparison. */
GN_INLINE void confirm_direct_key(const struct pass *pass, uint32_t position)
{
    struct gn_sink *sink = &pass->cpu->sink;
    const uint64_t hash = gn_key_hash(pass->class, gn_load8(pass->tile->bytes + position), 0);
    const uint32_t *bucket = sink->view->buckets + gn_key_bucket(pass->class, hash);
    const uint32_t at = pass->tile->at + position;
    for (uint32_t i = bucket[0]; i < bucket[1]; i++)
        if (gn_literal_length(sink->view->entries[i]) == pass->class->key_length)
            gn_found(sink, sink->view->entries[i], at);
    gn_spend(&pass->cpu->budget, GN_COST_ENTRY * (uint64_t)(bucket[1] - bucket[0]));
}

/* For lines that nearly all match: one candidate at a time, so that a hit can spare those after it.
 */
static void confirm_bitmap_in_turn(const struct pass *pass, const uint64_t *bitmap)
{
    const struct gn_sink *sink = &pass->cpu->sink;
    const uint32_t reach = latest_key(sink, pass->class);
    for (uint32_t at = 0; at < pass->size && sink->found->room == GN_HAS_ROOM;) {
        const uint64_t ahead = bitmap[at / 64] >> at % 64;
        if (!ahead) {
            at = (at | 63) + 1;
            continue;
        }
        at += gn_lowest_bit(ahead);
        if (pass->class->is_direct)
            confirm_direct_key(pass, at++);
        else
            confirm_key(pass, at++);
        if (at >= sink->last_answered.begin + reach)
            at = GN_MAX(at, sink->last_answered.end);
    }
}

/* A candidate entry is a position that passed the key filter, with one entry of its bucket. It is
 * packed into 64 bits: the entry's number, the position in the tile, and the key's tag. For a
 * token, the last is the token's offset in the literal. */
enum { GN_POSITION_SHIFT = 32, GN_TAG_SHIFT = 48 };

/* Keeps the entries whose first 16 bytes agree with the text, and stores where each starts. */
GN_INLINE size_t precheck_entries(const struct pass *pass, uint64_t *candidate_entries,
                                  size_t count, bool of_tokens)
{
    static const uint8_t ones[2 * GN_PRECHECK_BYTES] = {255, 255, 255, 255, 255, 255, 255, 255,
                                                        255, 255, 255, 255, 255, 255, 255, 255};
    const struct gn_view *view = pass->cpu->sink.view;
    const struct gn_entry *entries = view->entries;
    const uint8_t *search = view->search, *haystack = pass->tile->haystack;
    const uint64_t kept_bits = gn_kept_bits(view->traits.has_caseless);
    const uint32_t tile_at = pass->tile->at;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t candidate = candidate_entries[i];
        const struct gn_entry entry = entries[(uint32_t)candidate];
        const uint32_t key_at = tile_at + (uint16_t)(candidate >> GN_POSITION_SHIFT);
        const uint32_t tag = (uint32_t)(candidate >> GN_TAG_SHIFT);
        /* If the tags differ, the top bits stay set, and the offset fails the next test. */
        const uint32_t key_offset = of_tokens ? tag : entry.group ^ tag << GN_LENGTH_BITS;
        const uint32_t is_possible = key_offset <= GN_MIN(key_at, (uint32_t)GN_LENGTH_MASK);
        const uint32_t start = key_at - (key_offset & -is_possible);
        const uint8_t *literal = search + (entry.offset & -is_possible), *text = haystack + start;
        const uint8_t *mask = ones + GN_PRECHECK_BYTES -
                              GN_MIN(gn_literal_length(entry), (uint32_t)GN_PRECHECK_BYTES);
        const uint64_t differences =
            ((gn_load8(literal) ^ gn_load8(text)) & gn_load8(mask)) |
            ((gn_load8(literal + 8) ^ gn_load8(text + 8)) & gn_load8(mask + 8));
        candidate_entries[kept] = (uint32_t)candidate | (uint64_t)start << GN_POSITION_SHIFT;
        kept += is_possible & ((differences & kept_bits) == 0);
    }
    return kept;
}

GN_INLINE bool only_counts(const struct gn_sink *sink)
{
    return sink->found->detail == GN_COUNT && !sink->origins &&
           gn_accepts_all_owned(sink->view, sink->text);
}

static void report_entries(const struct pass *pass, uint64_t *candidate_entries, size_t count)
{
    struct gn_sink *sink = &pass->cpu->sink;
    const struct gn_view *view = sink->view;
    const struct gn_span owned = sink->owned;
    const uint32_t proven = view->traits.has_caseless ? 0 : GN_PRECHECK_BYTES;
    const bool counts = only_counts(sink);
    uint64_t counted = 0;
    const size_t listed = count;
    size_t near_misses = 0;
    count = pass->class ? precheck_entries(pass, candidate_entries, count, false)
                        : precheck_entries(pass, candidate_entries, count, true);
    for (size_t i = 0; i < count; i++) {
        const struct gn_entry entry = view->entries[(uint32_t)candidate_entries[i]];
        const uint32_t start = (uint32_t)(candidate_entries[i] >> GN_POSITION_SHIFT);
        if (gn_literal_length(entry) > proven && !literal_occurs(pass, entry, start)) {
            near_misses++;
            continue;
        }
        if (counts)
            counted += start - owned.begin < owned.end - owned.begin;
        else
            gn_found(sink, entry, start);
    }
    sink->found->count += counted;
    if (pass->class)
        gn_spend(&pass->cpu->budget, GN_COST_ENTRY * listed + GN_COST_PRECHECKED_ENTRY * count +
                                         GN_COST_NEAR_MISS * near_misses);
}

/* No branch here depends on the text, but for rare cases, so the cache misses overlap. */
static void confirm_batch(const struct pass *pass, const uint16_t *keys, size_t count)
{
    const struct gn_class c = *pass->class;
    const struct gn_view *view = pass->cpu->sink.view;
    const uint32_t *buckets = view->buckets;
    const uint8_t *bytes = pass->tile->bytes;
    uint64_t *candidate_entries = pass->cpu->candidate_entries, firsts[GN_KEYS_AT_ONCE];
    uint32_t sizes[GN_KEYS_AT_ONCE];
    for (size_t i = 0; i < count; i++) {
        const uint64_t hash =
            gn_key_hash(&c, gn_load8(bytes + keys[i]), gn_load8(bytes + keys[i] + 8));
        const uint32_t *bucket = buckets + gn_key_bucket(&c, hash);
        firsts[i] = bucket[0] | (uint64_t)keys[i] << GN_POSITION_SHIFT |
                    (uint64_t)gn_key_tag(hash) << GN_TAG_SHIFT;
        sizes[i] = bucket[1] - bucket[0];
        __builtin_prefetch(&view->entries[bucket[0]]);
    }
    size_t listed = 0;
    gn_spend(&pass->cpu->budget, GN_COST_BUCKET * count);
    for (size_t i = 0; i < count; i++) {
        if (sizes[i] > GN_LARGEST_BATCHED_BUCKET) {
            confirm_key(pass, keys[i]);
            continue;
        }
        uint32_t done = 0;
        do {
            for (uint32_t k = 0; k < GN_ENTRIES_AT_ONCE; k++)
                candidate_entries[listed + done + k] = firsts[i] + done + k;
        } while ((done += GN_ENTRIES_AT_ONCE) < sizes[i]);
        listed += sizes[i];
        if (listed > GN_MOST_CANDIDATE_ENTRIES - GN_LARGEST_BATCHED_BUCKET) {
            report_entries(pass, candidate_entries, listed);
            listed = 0;
        }
    }
    report_entries(pass, candidate_entries, listed);
}

static void count_direct_keys(const struct pass *pass, const uint16_t *keys, size_t count)
{
    const struct gn_class c = *pass->class;
    const struct gn_sink *sink = &pass->cpu->sink;
    uint64_t counted = 0;
    while (count && pass->tile->at + keys[count - 1] >= sink->owned.end)
        count--;
    for (size_t i = 0; i < count; i++)
        counted += gn_count_direct(sink->view, &c, gn_load8(pass->tile->bytes + keys[i]));
    sink->found->count += counted;
}

static void confirm_keys(const struct pass *pass, const uint16_t *keys, size_t count)
{
    const struct gn_sink *sink = &pass->cpu->sink;
    if (pass->class->is_direct && only_counts(sink)) {
        count_direct_keys(pass, keys, count);
        return;
    }
    size_t far_from_end = count;
    while (far_from_end &&
           pass->tile->haystack_size - pass->tile->at - keys[far_from_end - 1] < GN_PRECHECK_BYTES)
        far_from_end--;
    for (size_t i = 0; i < far_from_end && sink->found->room == GN_HAS_ROOM; i += GN_KEYS_AT_ONCE)
        confirm_batch(pass, keys + i, GN_MIN(far_from_end - i, (size_t)GN_KEYS_AT_ONCE));
    for (size_t i = far_from_end; i < count; i++)
        confirm_key(pass, keys[i]);
}

#endif
