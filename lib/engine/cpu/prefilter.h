/* One class's pass over a tile: a prefilter lists candidates, the key filter thins them, and the
 * rest are compared. Each stage finishes the tile before the next begins, so that cache misses
 * overlap and few branches depend on the text.
 *
 * This is compiled once for each instruction set. The file that includes it defines in_range() as
 * for sweeps.h, and:
 *
 * teddy_positions(teddy)
 *     how many bytes of a key to test; 0 to use the Bloom filter
 * mark_by_teddy(teddy, positions, bytes, count, bitmap, fetch)
 *     a bit for each of `count` starts; it prefetches its share of the next tile
 * have_bytes(texts, at, wanted, count, kept_bits)
 *     a bit for each of 64 places at which every text has its wanted byte, in the kept bits
 * mark_by_low_nibbles(...)
 *     optional, as a macro too: the same by low nibbles alone, for keys in ASCII
 * PAIR_BITS
 *     of a pair's hash
 * mark_by_pairs(group, tests, pass, bitmap)
 *     adds a bit for each start that passes
 * mark_by_bloom(class, bloom, bytes, count, bitmap)
 *     a bit for each of `count` windows, a stride apart
 * list_bits(bitmap, words, out)
 *     the numbers of the set bits; it may write 64 more
 *
 * Bits beyond `count` may be anything. */
#ifndef GILLNET_ENGINE_CPU_PREFILTER_H
#define GILLNET_ENGINE_CPU_PREFILTER_H

#include "lib/engine/cpu/candidate_entries.h"
#include "lib/engine/cpu/shift_or_pass.h"

/* These were chosen by hand on the lists of `make bench`, on cores with 32 to 48 KiB of first cache
 * and 1 to 2 MiB of second. They change speed, never a result. */
enum {
    GN_FIRST_CACHE_BLOOM_BITS = 13,  /* 32 KiB */
    GN_SECOND_CACHE_BLOOM_BITS = 17, /* 512 KiB */
    GN_PROBES_PER_KEY = 8,           /* dense probes that cost as much as one GN_COST_KEY */
    GN_TEDDY_BYTES_PER_PROBE = 16,   /* that Teddy passes over in the time of one probe */
    GN_SPARSE_PROBE_GAIN = 8,        /* how many times fewer candidates a sparse pass leaves */
    GN_TESTS_PER_HASHING = 8, /* hashing a tile's pairs costs as much as these tests of them */
    GN_TESTS_PER_BYTE_HASHING = 3,
    GN_MOST_COMPARED_POSITIONS = 3,
    GN_MOST_LOW_NIBBLE_KEYS = 24,
    GN_LOW_NIBBLES_PER_POSITION = 3, /* that cost as much as testing a whole byte */
    GN_TEDDY_TILES = 256,            /* after which Teddy tries testing less again */
    GN_DENSE_LINES = 16,             /* a candidate in this many bytes means most lines match */
    GN_LEAST_NARROWED = GN_TILE / 16,
    GN_BACKOFF_TILES = 31
};

GN_INLINE void add_effort(const struct pass *pass, double cycles)
{
    gn_add_effort(&pass->cpu->choice, pass->class,
                  (uint32_t)(pass->class - pass->cpu->sink.view->classes), cycles);
}

/* Keeps the positions that pass the key filter. */
GN_INLINE size_t filter_keys_with(const struct pass *pass, uint16_t *keys, size_t count,
                                  bool is_long)
{
    const struct gn_class c = *pass->class;
    const uint32_t *filters = pass->cpu->sink.view->filters;
    const uint8_t *bytes = pass->tile->bytes;
    uint64_t *hashes = pass->cpu->candidate_entries;
    size_t kept = 0;
    for (size_t first = 0; first < count; first += GN_KEYS_AT_ONCE) {
        const size_t some = GN_MIN(count - first, (size_t)GN_KEYS_AT_ONCE);
        for (size_t i = 0; i < some; i++) {
            const uint8_t *key = bytes + keys[first + i];
            hashes[i] = gn_key_hash(&c, gn_load8(key), is_long ? gn_load8(key + 8) : 0);
            __builtin_prefetch(filters + gn_key_word(&c, hashes[i]));
        }
        for (size_t i = 0; i < some; i++) {
            keys[kept] = keys[first + i];
            kept += gn_bloom_has(filters[gn_key_word(&c, hashes[i])], (uint32_t)hashes[i]);
        }
    }
    return kept;
}

static size_t filter_keys(const struct pass *pass, uint16_t *keys, size_t count)
{
    add_effort(pass, GN_COST_KEY * (double)count);
    return pass->class->key_length > 8 ? filter_keys_with(pass, keys, count, true)
                                       : filter_keys_with(pass, keys, count, false);
}

/* A probe stands for a stride of positions. A key at any of them has a window at the last. */
GN_INLINE const uint8_t *first_window(const struct pass *pass)
{
    return pass->tile->bytes + pass->class->stride - 1;
}

/* Lists the probes that stand for any open position and pass the Bloom filter, by their first
 * positions. */
static size_t probe_open_candidates(const struct pass *pass, uint16_t *probes)
{
    struct gn_cpu *cpu = pass->cpu;
    const struct gn_class c = *pass->class;
    const uint32_t *bloom = cpu->sink.view->filters + c.bloom;
    const uint8_t *bytes = first_window(pass);
    for (size_t i = 0; i < pass->words; i++)
        cpu->bitmap[i] = gn_merge_bits(cpu->candidates[i], c.stride);
    const size_t count = list_bits(cpu->bitmap, pass->words, probes);
    uint32_t words[GN_KEYS_AT_ONCE], hashes[GN_KEYS_AT_ONCE];
    size_t kept = 0;
    for (size_t first = 0; first < count; first += GN_KEYS_AT_ONCE) {
        const size_t some = GN_MIN(count - first, (size_t)GN_KEYS_AT_ONCE);
        for (size_t i = 0; i < some; i++) {
            const uint64_t window = gn_load8(bytes + probes[first + i]) & c.window_mask;
            words[i] = gn_bloom_word((uint32_t)window, (uint32_t)(window >> 32), c.bloom_bits);
            hashes[i] = gn_bloom_hash((uint32_t)window, (uint32_t)(window >> 32), c.bloom_bits);
            __builtin_prefetch(bloom + words[i], 0, 2);
        }
        for (size_t i = 0; i < some; i++) {
            probes[kept] = probes[first + i];
            kept += gn_bloom_has(bloom[words[i]], hashes[i]);
        }
    }
    return kept;
}

/* Lists the open positions that these probes stand for. A probe's number times `scale` is its
 * first.
 */
GN_INLINE size_t list_candidates_with(const struct pass *pass, size_t probe_count, uint32_t scale,
                                      uint32_t stride)
{
    struct gn_cpu *cpu = pass->cpu;
    const bool is_narrowed = pass->is_narrowed;
    size_t count = 0;
    for (size_t i = 0; i < probe_count; i++) {
        const uint32_t first = cpu->probes[i] * scale;
        const uint64_t open = is_narrowed ? cpu->candidates[first / 64] >> first % 64 : UINT64_MAX;
#pragma GCC unroll 8
        for (uint32_t phase = 0; phase < stride; phase++) {
            cpu->keys[count] = (uint16_t)(first + phase);
            count += open >> phase & 1;
        }
    }
    while (count && cpu->keys[count - 1] >= pass->size)
        count--;
    return count;
}

static size_t list_candidates(const struct pass *pass, size_t probe_count, uint32_t scale)
{
    const uint32_t stride = pass->class->stride;
    return stride == 1   ? list_candidates_with(pass, probe_count, scale, 1)
           : stride == 2 ? list_candidates_with(pass, probe_count, scale, 2)
           : stride == 4 ? list_candidates_with(pass, probe_count, scale, 4)
                         : list_candidates_with(pass, probe_count, scale, GN_LONGEST_STRIDE);
}

/* Lists the open ones of the positions that cpu->bitmap has, unless it can settle them sooner. */
static size_t list_passed_candidates(struct pass *pass)
{
    struct gn_cpu *cpu = pass->cpu;
    cpu->bitmap[pass->words - 1] &= UINT64_MAX >> (-pass->size & 63);
    for (size_t i = 0; pass->is_narrowed && i < pass->words; i++)
        cpu->bitmap[i] &= cpu->candidates[i];
    if (cpu->sink.open_starts &&
        gn_count_bits(cpu->bitmap, pass->words) > pass->size / GN_DENSE_LINES) {
        confirm_bitmap_in_turn(pass, cpu->bitmap);
        return 0;
    }
    return list_bits(cpu->bitmap, pass->words, cpu->keys);
}

GN_INLINE struct gn_fetch share_of_fetch(const struct pass *pass)
{
    const struct gn_view *view = pass->cpu->sink.view;
    return gn_divide_fetch(GN_FETCH_WHOLE_TILE, (uint32_t)(pass->class - view->classes),
                           view->traits.class_count);
}

/* Comparing with a lone key's most telling bytes costs less than looking them up. */
GN_INLINE bool is_lone_key(const struct pass *pass)
{
    return pass->class->count == 1 && pass->teddy_effort->positions <= GN_MOST_COMPARED_POSITIONS;
}

/* Returns whether it marked any start. */
GN_INLINE bool mark_lone_key_with(const struct pass *pass, uint32_t positions, uint8_t kept_bits)
{
    const struct gn_view *view = pass->cpu->sink.view;
    const struct gn_entry entry = view->entries[view->buckets[pass->class->first_bucket]];
    const uint8_t *key = view->search + entry.offset + gn_key_offset(entry);
    const uint8_t *bytes = pass->tile->bytes, *texts[GN_MOST_COMPARED_POSITIONS];
    uint8_t wanted[GN_MOST_COMPARED_POSITIONS];
#pragma GCC unroll 3
    for (uint32_t i = 0; i < positions; i++) {
        texts[i] = bytes + pass->teddy->offsets[i];
        wanted[i] = key[pass->teddy->offsets[i]] & kept_bits;
    }
    struct gn_fetch fetch = share_of_fetch(pass);
    uint64_t *bitmap = pass->cpu->bitmap, any = 0;
#pragma GCC unroll 4
    for (size_t i = 0, words = pass->words; i < words; i++) {
        gn_fetch_next(bytes, &fetch);
        bitmap[i] = have_bytes(texts, 64 * i, wanted, positions, kept_bits);
        any |= bitmap[i];
    }
    return any != 0;
}

GN_INLINE bool mark_lone_key(const struct pass *pass, uint32_t positions)
{
    return pass->cpu->sink.view->traits.has_caseless
               ? mark_lone_key_with(pass, positions, (uint8_t)gn_kept_bits(true))
               : mark_lone_key_with(pass, positions, (uint8_t)gn_kept_bits(false));
}

/* ---- The prefilters. Each leaves the positions of likely keys in cpu->keys, and counts them. ----
 */

static size_t run_key_filter_alone(struct pass *pass)
{
    struct gn_cpu *cpu = pass->cpu;
    return filter_keys(pass, cpu->keys, list_bits(cpu->candidates, pass->words, cpu->keys));
}

static bool suits_low_nibbles(const struct pass *pass)
{
#ifdef mark_by_low_nibbles
    uint64_t high_bytes = 0;
    for (size_t i = 0; i < GN_TEDDY_POSITIONS; i++)
        high_bytes |= gn_load8(pass->teddy->nibbles[i][1] + 8);
    return !high_bytes && pass->class->count <= GN_MOST_LOW_NIBBLE_KEYS;
#else
#define mark_by_low_nibbles mark_by_teddy
    (void)pass;
    return false;
#endif
}

/* For each byte. */
static double teddy_position_cost(const struct pass *pass)
{
    return pass->cpu->isa->costs.teddy_position /
           (pass->teddy_effort->takes_low_nibbles || is_lone_key(pass) ? GN_LOW_NIBBLES_PER_POSITION
                                                                       : 1);
}

/* After a tile in which so many candidates were false. */
static void review_teddy(struct pass *pass, size_t wasted)
{
    struct gn_teddy_effort *effort = pass->teddy_effort;
    const double positions_worth =
        GN_COST_CANDIDATE * (double)wasted / (teddy_position_cost(pass) * GN_TILE);
    if (effort->positions < GN_MIN(pass->class->key_length, (uint32_t)GN_TEDDY_POSITIONS))
        effort->positions += positions_worth > 1;
    else if (effort->takes_low_nibbles && positions_worth > effort->positions)
        *effort =
            (struct gn_teddy_effort){effort->tiles, .positions = teddy_positions(pass->teddy)};
    /* Its false candidates cost more than the Bloom filter's whole pass would have. */
    else if (wasted * GN_PROBES_PER_KEY * pass->class->stride > GN_TILE)
        pass->backoff->teddy = GN_BACKOFF_TILES;
}

/* Returns false if it knows that no start is marked. */
static __attribute__((noinline)) bool mark_keys(const struct pass *pass, uint32_t positions)
{
    if (is_lone_key(pass))
        return positions == 1   ? mark_lone_key(pass, 1)
               : positions == 2 ? mark_lone_key(pass, 2)
                                : mark_lone_key(pass, GN_MOST_COMPARED_POSITIONS);
    (pass->teddy_effort->takes_low_nibbles ? mark_by_low_nibbles : mark_by_teddy)(
        pass->teddy, positions, pass->tile->bytes, pass->size, pass->cpu->bitmap,
        share_of_fetch(pass));
    return true;
}

static size_t run_teddy(struct pass *pass)
{
    struct gn_cpu *cpu = pass->cpu;
    const uint32_t positions = pass->teddy_effort->positions;
    const bool has_marks = mark_keys(pass, positions);
    add_effort(pass, teddy_position_cost(pass) * (positions + 1) * pass->size);
    const size_t count = has_marks ? list_passed_candidates(pass) : 0;
    if (pass->class->key_length == 1)
        return count;
    const size_t kept = filter_keys(pass, cpu->keys, count);
    pass->teddy_effort->waste +=
        (GN_COST_CANDIDATE * (double)(count - kept) / GN_TILE - pass->teddy_effort->waste) / 8;
    if (kept < count)
        review_teddy(pass, count - kept);
    return kept;
}

GN_INLINE void hash_pairs(const uint8_t *restrict bytes, size_t words, uint16_t kept_bits,
                          uint16_t *restrict firsts, uint16_t *restrict seconds)
{
    for (size_t word = 0; word < words; word++, bytes += 64, firsts += 32, seconds += 32) {
        for (size_t i = 0; i < 32 && (int)PAIR_BITS == GN_NARROW_PAIR_BITS; i++) {
            const uint16_t highs =
                (uint16_t)(gn_pair_product(bytes + 2 * i, kept_bits, 0) >> 8 |
                           (gn_pair_product(bytes + 2 * i + 1, kept_bits, 0) & 0xFF00));
            firsts[i] = highs & 0x0F0F;
            seconds[i] = highs >> 4 & 0x0F0F;
        }
        for (size_t i = 0; i < 32 && (int)PAIR_BITS == GN_WIDE_PAIR_BITS; i++) {
            firsts[i] = (uint16_t)(gn_pair_hash(bytes + 2 * i, kept_bits, 0, PAIR_BITS) |
                                   gn_pair_hash(bytes + 2 * i + 1, kept_bits, 0, PAIR_BITS) << 8);
            seconds[i] = (uint16_t)(gn_pair_hash(bytes + 2 * i, kept_bits, 1, PAIR_BITS) |
                                    gn_pair_hash(bytes + 2 * i + 1, kept_bits, 1, PAIR_BITS) << 8);
        }
    }
}

GN_INLINE void hash_bytes(const uint8_t *restrict bytes, size_t words, uint8_t kept_bits,
                          uint8_t *restrict hashes)
{
    for (size_t i = 0; i < 64 * words; i++)
        hashes[i] = gn_byte_hash(bytes[i], kept_bits, PAIR_BITS);
}

/* For each byte: the pass of the filter that the class would use if it had no Teddy on pairs. */
static double cost_without_pairs(const struct pass *pass)
{
    const uint32_t positions = pass->teddy_effort->positions;
    return positions && !pass->backoff->teddy
               ? teddy_position_cost(pass) * (positions + 1) + pass->teddy_effort->waste
               : pass->cpu->isa->costs.probe / pass->class->stride;
}

/* The tests of single bytes come last. */
GN_INLINE bool lacks_byte_hashes(const struct pass *pass)
{
    return !pass->cpu->has_byte_hashes &&
           pass->pairs->hashes[pass->pairs->test_count - 1] == GN_PAIR_HASHES;
}

/* What the tile's hashes would still cost, as a number of tests. */
GN_INLINE uint32_t cost_of_hashing(const struct pass *pass)
{
    return (pass->cpu->has_pair_hashes ? 0 : GN_TESTS_PER_HASHING) +
           (lacks_byte_hashes(pass) ? GN_TESTS_PER_BYTE_HASHING : 0);
}

static size_t run_pair_teddy(struct pass *pass)
{
    struct gn_cpu *cpu = pass->cpu;
    const struct gn_pair_class *pairs = pass->pairs;
    const uint32_t tests = pairs->group_count * (pairs->test_count + GN_TESTS_PER_GROUP);
    const double test_cost = cpu->isa->costs.pair_test * pass->size;
    add_effort(pass, test_cost * (tests + cost_of_hashing(pass)));
    uint16_t *firsts = cpu->pair_hashes + -(uintptr_t)cpu->pair_hashes % 64 / 2;
    uint16_t *seconds = firsts + GN_HASH_ROOM / 2;
    if (!cpu->has_pair_hashes)
        hash_pairs(pass->tile->bytes, (pass->tile->size + 63) / 64 + 1,
                   (uint16_t)gn_kept_bits(cpu->sink.view->traits.has_caseless), firsts, seconds);
    cpu->has_pair_hashes = true;
    if (lacks_byte_hashes(pass)) {
        hash_bytes(pass->tile->bytes, (pass->tile->size + 63) / 64 + 1,
                   (uint8_t)gn_kept_bits(cpu->sink.view->traits.has_caseless),
                   (uint8_t *)(seconds + GN_HASH_ROOM / 2));
        cpu->has_byte_hashes = true;
    }
    struct gn_pair_pass each = {.size = pass->size, .text = pass->tile->bytes};
    for (uint32_t test = 0; test < pairs->test_count; test++)
        each.hashes[test] = (const uint8_t *)firsts + (size_t)pairs->hashes[test] * GN_HASH_ROOM +
                            pairs->offsets[test];
    memset(cpu->bitmap, 0, pass->words * sizeof *cpu->bitmap);
    /* With only the class's share of the prefetching, the next tile would come too late. */
    for (uint32_t group = 0; group < pairs->group_count; group++) {
        each.fetch = gn_divide_fetch(GN_FETCH_WHOLE_TILE, group, pairs->group_count);
        mark_by_pairs(&pairs->groups[group], pairs->test_count, &each, cpu->bitmap);
    }
    const size_t count = list_passed_candidates(pass), kept = filter_keys(pass, cpu->keys, count);
    if (GN_COST_KEY * (double)(count - kept) + test_cost * tests >
        2 * cost_without_pairs(pass) * GN_TILE)
        pass->backoff->pair_teddy = GN_BACKOFF_TILES;
    return kept;
}

GN_INLINE uint32_t probes_in(const struct pass *pass)
{
    return (pass->size + pass->class->stride - 1) >> gn_lowest_bit(pass->class->stride);
}

static size_t run_dense_bloom(struct pass *pass)
{
    struct gn_cpu *cpu = pass->cpu;
    const struct gn_class *c = pass->class;
    const uint32_t probes = probes_in(pass), words = (probes + 63) / 64;
    mark_by_bloom(c, cpu->sink.view->filters + c->bloom, first_window(pass), probes, cpu->bitmap);
    add_effort(pass, cpu->isa->costs.probe * probes);
    if (c->stride == 1) /* then a window is a whole key, and the key filter would add nothing */
        return list_passed_candidates(pass);
    cpu->bitmap[words - 1] &= UINT64_MAX >> (-probes & 63);
    const size_t passed = list_bits(cpu->bitmap, words, cpu->probes);
    return filter_keys(pass, cpu->keys, list_candidates(pass, passed, c->stride));
}

static size_t run_sparse_bloom(struct pass *pass)
{
    const size_t passed = probe_open_candidates(pass, pass->cpu->probes);
    return filter_keys(pass, pass->cpu->keys, list_candidates(pass, passed, 1));
}

static size_t run_shift_or(struct pass *pass)
{
    struct gn_cpu *cpu = pass->cpu;
    add_effort(pass, GN_COST_KEY / 4 * (double)cpu->passed.count);
    return filter_keys(pass, cpu->keys,
                       list_shift_or_candidates(pass, pass->shift_or_buckets, cpu->keys));
}

/* ---- Choosing one ---- */

/* Whether asking the key filter about each open candidate costs less than `probes` probes. */
static bool are_few_open(const struct pass *pass, uint32_t probes)
{
    return pass->is_narrowed &&
           GN_PROBES_PER_KEY * gn_count_bits(pass->cpu->candidates, pass->words) < probes;
}

/* Rules candidates out in bulk before a Bloom filter. Returns whether few are left. */
static bool narrow_for_bloom(struct pass *pass)
{
    const struct gn_class *c = pass->class;
    narrow_past_runs(pass);
    bool are_few = are_few_open(pass, probes_in(pass));
    if (pass->backoff->narrowing) {
        pass->backoff->narrowing--;
    } else if (!are_few && pass->size >= GN_LEAST_NARROWED) {
        if (c->count > GN_MOST_TEDDY_KEYS)
            narrow_to_alphabet(pass);
        const uint32_t probe_weight = c->bloom_bits > GN_FIRST_CACHE_BLOOM_BITS ? 2 : 1;
        are_few = are_few_open(pass, probes_in(pass) * probe_weight);
        /* Where each probe misses the caches, any that is spared repays the narrowing. */
        if (!are_few && c->bloom_bits <= GN_SECOND_CACHE_BLOOM_BITS)
            pass->backoff->narrowing = GN_BACKOFF_TILES;
    }
    return are_few;
}

/* The cost of hashing the tile is shared if another class is likely to use the hashes too. */
static bool do_pairs_pay(const struct pass *pass)
{
    const struct gn_cpu *cpu = pass->cpu;
    if (!pass->pairs || pass->size < GN_LEAST_NARROWED)
        return false;
    const double hashing = cost_of_hashing(pass) * cpu->isa->costs.pair_test;
    return pass->pairs->cost + hashing / (cpu->pair_teddy->likely_classes > 1 ? 2 : 1) <
           cost_without_pairs(pass);
}

/* It also narrows the pass where that may change the choice, and counts down the backoffs. */
static enum gn_prefilter cheapest_prefilter(struct pass *pass)
{
    if (pass->shift_or_buckets)
        return GN_SHIFT_OR_FILTER;
    if (pass->backoff->pair_teddy) {
        pass->backoff->pair_teddy--;
    } else if (do_pairs_pay(pass)) {
        narrow_past_runs(pass);
        return are_few_open(pass, pass->size / GN_TEDDY_BYTES_PER_PROBE) ? GN_KEY_FILTER_ALONE
                                                                         : GN_PAIR_TEDDY;
    }
    if (pass->backoff->teddy)
        pass->backoff->teddy--;
    else if (pass->teddy_effort->positions)
        return are_few_open(pass, pass->size / GN_TEDDY_BYTES_PER_PROBE) ? GN_KEY_FILTER_ALONE
                                                                         : GN_TEDDY;
    const bool are_few = narrow_for_bloom(pass);
    if (pass->class->bloom_bits <= GN_SECOND_CACHE_BLOOM_BITS)
        return are_few ? GN_KEY_FILTER_ALONE : GN_DENSE_BLOOM;
    if (are_few && are_few_open(pass, probes_in(pass) / GN_SPARSE_PROBE_GAIN))
        return GN_KEY_FILTER_ALONE;
    return pass->is_narrowed ? GN_SPARSE_BLOOM : GN_DENSE_BLOOM;
}

/* A test's choice, where the class has the tables for it. */
static enum gn_prefilter forced_prefilter(struct pass *pass, enum gn_prefilter wanted)
{
    const bool is_small = pass->class->count <= GN_MOST_TEDDY_KEYS;
    if (wanted >= GN_TOKEN_FILTER || (wanted == GN_TEDDY && !is_small) ||
        (wanted == GN_PAIR_TEDDY && !pass->pairs) ||
        (wanted == GN_SHIFT_OR_FILTER && !pass->shift_or_buckets))
        return cheapest_prefilter(pass);
    if (!pass->teddy_effort->positions && is_small)
        pass->teddy_effort->positions = GN_MIN(pass->class->key_length, 3u);
    if (!is_small)
        narrow_to_alphabet(pass);
    else if (wanted == GN_KEY_FILTER_ALONE || wanted == GN_SPARSE_BLOOM)
        narrow(pass, memset(pass->cpu->bitmap, 0xFF, sizeof pass->cpu->bitmap), 0);
    gn_note_prefilter(pass->cpu->dict, wanted);
    return wanted;
}

static size_t run_prefilter(struct pass *pass, enum gn_prefilter prefilter)
{
    switch (prefilter) {
    case GN_KEY_FILTER_ALONE:
        return run_key_filter_alone(pass);
    case GN_TEDDY:
        return run_teddy(pass);
    case GN_PAIR_TEDDY:
        return run_pair_teddy(pass);
    case GN_SPARSE_BLOOM:
        return run_sparse_bloom(pass);
    case GN_SHIFT_OR_FILTER:
        return run_shift_or(pass);
    case GN_DENSE_BLOOM:
    case GN_CHEAPEST_PREFILTER: /* These are listed so that the compiler asks for a new one. */
    case GN_TOKEN_FILTER:
    case GN_PREFIX_SEARCH:
    case GN_TRIE_WALK:
    case GN_PREFILTER_COUNT:
        break;
    }
    return run_dense_bloom(pass);
}

static void search_class(struct gn_cpu *cpu, uint32_t number, const struct gn_tile *tile)
{
    const struct gn_class *c = &cpu->dict->view.classes[number];
    if (tile->haystack_size - tile->at < c->key_length)
        return;
    const uint32_t size = GN_MIN(tile->size, tile->haystack_size - tile->at - c->key_length + 1);
    struct pass pass = {.cpu = cpu,
                        .class = c,
                        .tile = tile,
                        .size = size,
                        .words = (size + 63) / 64,
                        .teddy = &cpu->dict->tables->teddies[number],
                        .teddy_effort = &cpu->teddy_efforts[number],
                        .backoff = &cpu->backoffs[number],
                        .shift_or_buckets = cpu->choice.is_on && !tile->is_one_run
                                                ? cpu->choice.shift_or->buckets[number]
                                                : 0};
    if (tile->is_one_run && !may_have_key_of_one_byte(&pass, *tile->bytes))
        return;
    if (!pass.teddy_effort->tiles--)
        *pass.teddy_effort =
            (struct gn_teddy_effort){GN_TEDDY_TILES, teddy_positions(pass.teddy),
                                     c->key_length > 2 && suits_low_nibbles(&pass), 0};
    if (cpu->pair_teddy && cpu->pair_teddy->classes[number].test_count)
        pass.pairs = &cpu->pair_teddy->classes[number];
    narrow_to_open_lines(&pass);
    const enum gn_prefilter forced = cpu->dict->overrides.prefilter;
    const size_t count =
        run_prefilter(&pass, forced ? forced_prefilter(&pass, forced) : cheapest_prefilter(&pass));
    if (count)
        confirm_keys(&pass, cpu->keys, count);
}

#endif
