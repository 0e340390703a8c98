/* One class's pass over a tile, compiled once for each instruction set. Each stage ends before the
 * next begins, so that none waits on a branch or on memory. The file that includes this defines:
 *
 *   shuffle_positions(shuffle)   how many positions of it to test; 0 to use the sieve
 *   mark_by_shuffle(shuffle, positions, bytes, count, marks)    a bit for each of `count` places
 *   mark_by_sieve(c, sieve, bytes, count, marks)    a bit for each of `count` windows, `stride`
 * apart list_marks(marks, words, out)    the numbers of the set bits; it may write 64 more
 *
 * Marks beyond `count` may be anything. */
#ifndef GILLNET_CPU_SIFT_H
#define GILLNET_CPU_SIFT_H

#include "cpu/isa.h"
#include "dictionary/accept.h"
#include "dictionary/confirm.h"

/* The tables of a larger class do not stay in a core's own caches. */
enum { GN_MOST_CACHED_PATTERNS = 8192 };

GN_INLINE void gn_found(struct gn_sink *sink, struct gn_entry entry, uint32_t start)
{
    struct gn_span match = {start, start + gn_core_length(entry)};
    if (__builtin_expect(sink->origins != NULL, 0)) {
        gn_found_in_odd_text(sink, entry, start);
    } else if (gn_accept(sink->view, sink->text, sink->owned, entry, &match)) {
        gn_add_match(sink->found, match, entry.pattern);
        if (sink->answered)
            gn_note_answered_line(sink, match.begin);
    }
}

/* The keys from which every start would lie in `starts`. */
GN_INLINE struct gn_span keys_within(const struct gn_view *view, const struct gn_class *c,
                                     struct gn_span starts)
{
    const uint32_t head = view->traits.has_ragged ? GN_LONGEST_RAGGED_END : 0;
    return (struct gn_span){starts.begin + c->last_anchor + head, starts.end};
}

static void unmark_answered_lines(struct gn_cpu *cpu, const struct gn_class *c,
                                  const struct gn_tile *tile, uint32_t shift)
{
    for (size_t i = 0; i < cpu->sink.answered_count; i++) {
        const struct gn_span keys = keys_within(cpu->sink.view, c, cpu->answered[i]);
        if (keys.end <= tile->at)
            continue;
        uint32_t first = (GN_MAX(keys.begin, tile->at) - tile->at + (1u << shift) - 1) >> shift;
        for (const uint32_t end = (keys.end - tile->at) >> shift; first < end;
             first = (first | 63) + 1) {
            const uint64_t ones = end - first < 64 ? (1ull << (end - first)) - 1 : UINT64_MAX;
            cpu->marks[first / 64] &= ~(ones << first % 64);
        }
    }
}

/* Tries each place that a passing probe stands for. */
GN_INLINE size_t filter_keys(struct gn_cpu *cpu, const struct gn_class *class, const uint8_t *bytes,
                             size_t probe_count, uint32_t stride, bool is_long)
{
    const struct gn_class c = *class;
    const uint32_t *filters = cpu->dict->view.filters;
    size_t count = 0;
    for (size_t i = 0; i < probe_count; i++) {
        const uint32_t first = cpu->probes[i] * stride;
#pragma GCC unroll 4
        for (uint32_t phase = 0; phase < stride; phase++) {
            const uint8_t *key = bytes + first + phase;
            const uint64_t hash = gn_key_hash(&c, gn_load8(key), is_long ? gn_load8(key + 8) : 0);
            cpu->keys[count] = (uint16_t)(first + phase);
            cpu->hashes[count] = hash;
            count += gn_bloom_has(filters[gn_key_word(&c, hash)], (uint32_t)hash);
        }
    }
    return count;
}

static size_t filter_keys_of(struct gn_cpu *cpu, const struct gn_class *c, const uint8_t *bytes,
                             size_t probe_count, uint32_t stride)
{
    if (c->key_length > 8)
        return filter_keys(cpu, c, bytes, probe_count, stride, true);
    return stride == 1 ? filter_keys(cpu, c, bytes, probe_count, 1, false)
                       : filter_keys(cpu, c, bytes, probe_count, stride, false);
}

/* Each loop's cache misses overlap, where gn_confirm() alone would take them in turn. */
static void fetch_entries(const struct gn_cpu *cpu, const struct gn_class *c, size_t count)
{
    const struct gn_view *view = &cpu->dict->view;
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(&view->buckets[gn_key_bucket(c, cpu->hashes[i])]);
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(&view->entries[view->buckets[gn_key_bucket(c, cpu->hashes[i])]]);
}

static void confirm_keys(struct gn_cpu *cpu, const struct gn_class *c, const struct gn_tile *tile,
                         size_t count)
{
    struct gn_sink *sink = &cpu->sink;
    const struct gn_haystack haystack = {tile->haystack, tile->haystack_size};
    if (c->count > GN_MOST_CACHED_PATTERNS)
        fetch_entries(cpu, c, count);
    for (size_t i = 0; i < count && sink->found->room == GN_HAS_ROOM; i++) {
        gn_confirm(sink->view, c, haystack, tile->at + cpu->keys[i], cpu->hashes[i], sink);
        if (!sink->answered_count)
            continue;
        const struct gn_span needless =
            keys_within(sink->view, c, sink->answered[sink->answered_count - 1]);
        while (i + 1 < count && tile->at + cpu->keys[i + 1] >= needless.begin &&
               tile->at + cpu->keys[i + 1] < needless.end)
            i++;
    }
}

static void sift(struct gn_cpu *cpu, uint32_t class_number, const struct gn_tile *tile)
{
    const struct gn_class *c = &cpu->dict->view.classes[class_number];
    const struct gn_shuffle *shuffle = &cpu->dict->tables->shuffles[class_number];
    if (tile->haystack_size - tile->at < c->key_length)
        return;
    const uint32_t size = GN_MIN(tile->size, tile->haystack_size - tile->at - c->key_length + 1);

    const uint32_t positions = shuffle_positions(shuffle);
    const uint32_t stride = positions ? 1 : c->stride, shift = gn_lowest_bit(stride);
    const uint32_t probes = (size + stride - 1) >> shift, words = (probes + 63) / 64;
    if (positions)
        mark_by_shuffle(shuffle, positions, tile->bytes, probes, cpu->marks);
    else /* a key that begins at any of a probe's places has a window at the last of them */
        mark_by_sieve(c, cpu->dict->view.filters + c->sieve, tile->bytes + stride - 1, probes,
                      cpu->marks);
    cpu->marks[words - 1] &= UINT64_MAX >> (-probes & 63);
    unmark_answered_lines(cpu, c, tile, shift);

    const size_t passed = list_marks(cpu->marks, words, cpu->probes);
    if (passed == 0)
        return;
    size_t count = filter_keys_of(cpu, c, tile->bytes, passed, stride);
    while (count && cpu->keys[count - 1] >= size)
        count--;
    confirm_keys(cpu, c, tile, count);
}

#endif
