/* The search. Each warp takes tiles in turn, and passes what survives one stage to the next
 * through a queue, so that every stage runs with all its lanes busy. */
#ifndef GILLNET_CUDA_FIND_CUH
#define GILLNET_CUDA_FIND_CUH

#include "cuda/sieve.cuh"
#include "dictionary/accept.h"
#include "dictionary/confirm.h"
#include "gpu/kernel.cuh"

struct gn_sink {
    const gn_find_arguments &arguments;
    uint64_t count; /* this lane's, when hits are not listed */
};

GN_INLINE void gn_found(gn_sink *sink, gn_entry entry, uint32_t start)
{
    const gn_find_arguments &a = sink->arguments;
    gn_span match = {start, start + gn_core_length(entry)};
    if (!gn_accept(&a.view, &a.text, a.owned, entry, &match))
        return;
    if (!a.hits) {
        sink->count++;
        return;
    }
    /* One atomic serves all the lanes that are here together. */
    const unsigned here = __activemask();
    unsigned long long place = 0;
    if (rank_among(here) == 0)
        place = atomicAdd(&a.tally->hits, (unsigned long long)__popc(here));
    place = __shfl_sync(here, place, __ffs(here) - 1) + rank_among(here);
    if (place < a.capacity)
        a.hits[place] = gn_hit{match.begin, match.end - match.begin, entry.pattern, 0};
}

struct warp_state {
    gn_sink sink;
    uint32_t *queues;   /* that of keys, and then one of probes for each set */
    uint32_t key_count; /* in their queue */
};

GN_INLINE gn_haystack haystack_of(const gn_find_arguments &a)
{
    return {a.haystack, a.text.size};
}

GN_INLINE uint8_t *queued_classes(const warp_state &warp)
{
    return (uint8_t *)(warp.queues + GN_QUEUE);
}

/* Takes up to a warp's worth of keys from their queue. */
GN_INLINE void confirm_keys(const gn_find_arguments &a, warp_state &warp)
{
    const uint32_t taken = min(warp.key_count, uint32_t{GN_WARP});
    warp.key_count -= taken;
    __syncwarp();
    if (lane() < taken) {
        const uint32_t at = warp.queues[warp.key_count + lane()];
        const gn_class *c = &a.view.classes[queued_classes(warp)[warp.key_count + lane()]];
        gn_confirm(&a.view, c, haystack_of(a), at, gn_hash_key_at(c, haystack_of(a), at),
                   &warp.sink);
    }
    __syncwarp();
}

/* The text from a probe's first possible key to the end of its last. */
constexpr int VICINITY_WORDS = (GN_LONGEST_STRIDE - 1 + GN_LONGEST_KEY + 3) / 4;

struct vicinity {
    uint32_t words[VICINITY_WORDS];
};

GN_INLINE vicinity load_vicinity(gn_haystack text, int32_t at, bool is_wanted)
{
    const uint32_t skew = (uint32_t(uintptr_t(text.bytes)) + uint32_t(at)) % 8;
    const int32_t aligned = at - int32_t(skew);
    uint32_t words[VICINITY_WORDS + 2] = {};
    if (is_wanted && lies_within(text, aligned, sizeof words)) {
#pragma unroll
        for (int i = 0; i < VICINITY_WORDS + 2; i += 2) {
            const uint2 pair = __ldg((const uint2 *)(text.bytes + aligned) + i / 2);
            words[i] = pair.x;
            words[i + 1] = pair.y;
        }
    } else if (is_wanted) {
#pragma unroll
        for (int i = 0; i < VICINITY_WORDS + 2; i++)
            words[i] = load_word_at_edge(text, aligned + 4 * i);
    }
    vicinity loaded;
#pragma unroll
    for (int i = 0; i <= VICINITY_WORDS; i++)
        words[i] = skew >= 4 ? words[i + 1] : words[i];
#pragma unroll
    for (int i = 0; i < VICINITY_WORDS; i++)
        loaded.words[i] = __funnelshift_r(words[i], words[i + 1], 8 * skew);
    return loaded;
}

GN_INLINE void advance(vicinity &text)
{
#pragma unroll
    for (int i = 0; i < VICINITY_WORDS; i++)
        text.words[i] =
            __funnelshift_r(text.words[i], i + 1 < VICINITY_WORDS ? text.words[i + 1] : 0, 8);
}

/* Asks the key filters about every key that could have made a probe pass. Bit
 * class + phase * (classes in the set) of the result stands for each. */
GN_INLINE uint32_t filter_keys(const gn_find_arguments &a, const gn_set &set, uint32_t first_at,
                               bool is_wanted)
{
    vicinity text = load_vicinity(haystack_of(a), int32_t(first_at), is_wanted);
    uint32_t passed = 0, bit = 0;
    for (uint32_t at = first_at; at != first_at + set.stride; at++, advance(text)) {
        const bool is_sought = is_wanted && at - a.keys.begin < a.keys.end - a.keys.begin;
        for (uint32_t number = set.first_class; number < set.end_class; number++, bit++) {
            const gn_class *c = &a.view.classes[number];
            const uint64_t hash = gn_key_hash(c, text.words[0] | uint64_t{text.words[1]} << 32,
                                              text.words[2] | uint64_t{text.words[3]} << 32);
            const uint32_t word = is_sought ? __ldg(a.view.filters + gn_key_word(c, hash)) : 0;
            passed |= gn_bloom_has(word, uint32_t(hash)) << bit;
        }
    }
    return passed;
}

/* Follows up `count` probes that passed. With `is_last`, leaves no key in its queue. */
GN_INLINE void follow_probes(const gn_find_arguments &a, const gn_set &set, warp_state &warp,
                             const uint32_t *positions, uint32_t count, bool is_last)
{
    __syncwarp();
    const uint32_t first_at = lane() < count ? positions[lane()] - (set.stride - 1) : 0;
    __syncwarp();
    uint32_t passed = filter_keys(a, set, first_at, lane() < count);
    const uint32_t classes = set.end_class - set.first_class;
    for (;;) {
        const unsigned busy = __ballot_sync(ALL_LANES, passed != 0);
        if (passed) {
            const uint32_t bit = __ffs(passed) - 1, phase = bit * set.per_class >> 16;
            const uint32_t place = warp.key_count + rank_among(busy);
            warp.queues[place] = first_at + phase;
            queued_classes(warp)[place] = uint8_t(set.first_class + bit - phase * classes);
            passed &= passed - 1;
        }
        warp.key_count += __popc(busy);
        if (warp.key_count >= (is_last && !busy ? 1 : GN_WARP))
            confirm_keys(a, warp);
        if (!busy)
            return;
    }
}

static __device__ __noinline__ void mark_odd_characters(const gn_find_arguments &a, int32_t tile_at,
                                                        uint32_t leads)
{
    for (; leads; leads &= leads - 1) {
        const uint32_t bit = __ffs(leads) - 1;
        const uint32_t first = tile_at + (7 - bit % 8) * GN_ROW + lane() * GN_CHUNK + bit / 8;
        for (uint32_t i = 0, at = first; i < CHUNK_WORDS; i++, at += 4) {
            if (at < a.text.size &&
                gn_is_odd_character(a.view.unicode, a.haystack + at, a.text.size - at)) {
                a.odd_segments[at / GN_ODD_SEGMENT] = 1;
                a.tally->saw_odd = 1;
            }
        }
    }
}

GN_INLINE void sweep(const gn_find_arguments &a, warp_state &warp, const uint32_t *near_sieves)
{
    const uint32_t skew = (uint32_t(uintptr_t(a.haystack)) + a.keys.begin) % GN_CHUNK;
    const uint32_t step = gridDim.x * GN_FIND_WARPS * GN_TILE;
    const uint32_t span = skew + (a.keys.end - a.keys.begin) + GN_LONGEST_STRIDE;
    uint32_t queued = 0; /* a byte for each set */
    /* One more round than there are tiles empties the queues. */
    for (uint32_t done = (blockIdx.x * GN_FIND_WARPS + threadIdx.x / GN_WARP) * GN_TILE;;
         done += step) {
        const bool is_last = done >= span;
        const int32_t at = int32_t(a.keys.begin - skew + done);
        tile text = {};
        if (!is_last) {
            text = load_tile(haystack_of(a), at);
            prefetch_tile({a.haystack, a.keys.end}, uint32_t(at) + step);
        }
        if (a.odd_segments && !is_ascii(text))
            if (const uint32_t leads = find_odd_leads(text))
                mark_odd_characters(a, at, leads);
#pragma unroll
        for (int row = 0; row < GN_TILE_ROWS; row++)
#pragma unroll
            for (int i = 0; i <= CHUNK_WORDS; i++)
                text.words[row][i] &= a.pass.kept_bits;

        /* All the probing comes first, so that the tile's registers are free for what follows. */
        uint64_t passed[GN_MAX_SETS] = {};
        for (uint32_t number = is_last ? 0 : a.pass.set_count; number-- > 0;) {
#pragma unroll
            for (int i = GN_MAX_SETS - 1; i > 0; i--)
                passed[i] = passed[i - 1];
            passed[0] = probe_set(a.pass, a.pass.sets[number], near_sieves, text);
        }
        for (uint32_t number = 0; number < a.pass.set_count; number++) {
            const gn_set &set = a.pass.sets[number];
            uint32_t *queue = warp.queues + GN_KEY_QUEUE_WORDS + number * GN_QUEUE;
            uint32_t count = queued >> 8 * number & 0xFF;
            queued -= count << 8 * number;
            for (unsigned busy; (busy = __ballot_sync(ALL_LANES, passed[0] != 0)) || is_last;) {
                if (passed[0]) {
                    queue[count + rank_among(busy)] =
                        uint32_t(at) + probe_offset(set, gn_lowest_bit(passed[0]));
                    passed[0] &= passed[0] - 1;
                }
                count += __popc(busy);
                if (count < GN_WARP && !is_last)
                    continue;
                const uint32_t taken = min(count, uint32_t{GN_WARP});
                count -= taken;
                follow_probes(a, set, warp, queue + count, taken, is_last);
                if (is_last)
                    break;
            }
            queued += count << 8 * number;
#pragma unroll
            for (int i = 1; i < GN_MAX_SETS; i++)
                passed[i - 1] = passed[i];
        }
        if (is_last)
            return;
    }
}

/* The last block to finish tells the host, and leaves the tally ready for the next launch. */
GN_INLINE void report(const gn_find_arguments &a, uint64_t count)
{
    count = warp_sum((unsigned long long)count);
    if (lane() == 0 && count)
        atomicAdd(&a.tally->hits, (unsigned long long)count);
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0 && atomicInc(&a.tally->finished_blocks, gridDim.x - 1) == gridDim.x - 1) {
        __threadfence();
        a.report->hits = atomicExch(&a.tally->hits, 0ull);
        a.report->saw_odd = atomicExch(&a.tally->saw_odd, 0u);
    }
}

GN_INLINE void find(const gn_find_arguments &a)
{
    GN_DYNAMIC_SHARED(uint32_t, shared);
    for (uint32_t i = threadIdx.x; i < a.pass.near_words / 4; i += GN_FIND_THREADS)
        ((uint4 *)shared)[i] = __ldg((const uint4 *)a.pass.sieves + i);
    __syncthreads();
    const uint32_t queue_words = GN_KEY_QUEUE_WORDS + a.pass.set_count * GN_QUEUE;
    warp_state warp = {{a, 0}, shared + a.pass.near_words + threadIdx.x / GN_WARP * queue_words, 0};
    sweep(a, warp, shared);
    report(a, warp.sink.count);
}

#endif
