/* The search's last stage: from keys to hits. */
#ifndef GILLNET_ENGINE_CUDA_CONFIRM_CUH
#define GILLNET_ENGINE_CUDA_CONFIRM_CUH

#include "lib/engine/cuda/tile.cuh"
#include "lib/match/accept.h"
#include "lib/match/confirm.h"

struct gn_sink {
    const gn_find_arguments &arguments;
    uint64_t count; /* this lane's, when hits are not listed */
    /* A constant in each kernel. The usual one lacks the code for rules, for searching by
     * halving and for a global probe at each byte, which would take the registers that it needs. */
    bool is_full;
};

GN_INLINE void add_hit(gn_sink *sink, gn_span match, uint32_t pattern)
{
    const gn_find_arguments &a = sink->arguments;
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
        a.hits[place] = gn_hit{match.begin, match.end - match.begin, pattern, 0};
}

enum neighbour { NOT_OF_A_WORD, OF_A_WORD, UNKNOWN_NEIGHBOUR };

/* gn_flags_beside() for characters of one and two bytes, which most are. `near` is the neighbour's
 * nearest byte, and any other lies in that `direction` from it. */
GN_INLINE uint32_t neighbour_of(const gn_find_arguments &a, const uint8_t *near, int direction)
{
    const uint32_t byte = __ldg(near), other = byte < 0x80 ? 0 : __ldg(near + direction);
    const uint32_t lead = direction > 0 ? byte : other, last = direction > 0 ? other : byte;
    const bool is_pair = lead - 0xC2 <= 0xDF - 0xC2 && gn_is_continuation(last);
    const uint32_t kind =
        __ldg(a.tables.word_characters + (is_pair ? (lead - 0xC0) * 64 + last - 0x80 : byte));
    return byte < 0x80 || is_pair ? kind : uint32_t{UNKNOWN_NEIGHBOUR};
}

GN_INLINE bool is_accepted(const gn_find_arguments &a, gn_entry entry, gn_span *match)
{
    uint32_t neighbours = a.only_ownership_matters ? NOT_OF_A_WORD : UNKNOWN_NEIGHBOUR;
    if (a.only_words_matter && match->begin >= 2 && match->end + 2 <= a.text.size)
        neighbours = neighbour_of(a, a.text.bytes + match->begin - 1, -1) |
                     neighbour_of(a, a.text.bytes + match->end, 1);
    if (neighbours == UNKNOWN_NEIGHBOUR)
        return gn_accept(&a.view, &a.text, a.owned, entry, match, nullptr);
    return neighbours == NOT_OF_A_WORD &&
           match->begin - a.owned.begin < a.owned.end - a.owned.begin;
}

GN_INLINE void gn_found(gn_sink *sink, gn_entry entry, uint32_t start)
{
    entry.pattern &= sink->is_full ? UINT32_MAX : uint32_t{GN_ID_MASK};
    gn_span match = {start, start + gn_literal_length(entry)};
    if (is_accepted(sink->arguments, entry, &match))
        add_hit(sink, match, entry.pattern);
}

GN_INLINE bool gn_is_settled(const gn_sink *, uint32_t)
{
    return false;
}

struct warp_state {
    gn_sink sink;
    uint32_t *queues;          /* that of keys, and then one of candidates for each group */
    uint32_t key_count;        /* in their queue */
    uint32_t candidate_counts; /* a byte for each group */
};

GN_INLINE gn_haystack haystack_of(const gn_find_arguments &a)
{
    return {a.haystack, a.text.size};
}

constexpr uint32_t LONG_LITERAL = 128; /* whose comparison counts as more work than its turn */
constexpr uint32_t TAGS = 1 << (32 - GN_LENGTH_BITS);
static_assert(GN_MOST_SHARED_ENTRIES * TAGS < 1 << 16 && GN_MOST_TURNS >= GN_WARP);

/* A key that waits to be compared with a bucket's entries, one at each turn. */
struct waiting_key {
    uint32_t at;
    uint32_t next; /* the entry, or at first the bucket */
    uint32_t tag;
    uint32_t left; /* how many entries; 0 at first */
};

GN_INLINE uint2 *key_positions(const warp_state &warp)
{
    return (uint2 *)warp.queues;
}

GN_INLINE uint16_t *key_details(const warp_state &warp)
{
    return (uint16_t *)(key_positions(warp) + GN_QUEUE);
}

/* A warp's work in turns, which lane 0 counts, and then what single lanes add. */
GN_INLINE uint2 *work_counts(const warp_state &warp)
{
    return (uint2 *)(warp.queues + GN_KEY_QUEUE_WORDS) - 1;
}

GN_INLINE void add_work(const warp_state &warp, uint32_t work)
{
    atomicAdd(&work_counts(warp)->y, work);
}

/* All lanes call this together. It returns the work that was done before. */
GN_INLINE uint32_t count_turn(const warp_state &warp)
{
    __syncwarp();
    const uint2 work = *work_counts(warp);
    __syncwarp();
    if (lane() == 0)
        work_counts(warp)->x = work.x + GN_WORK_PER_TURN;
    return work.x + work.y;
}

GN_INLINE void queue_keys(warp_state &warp, bool has_one, waiting_key key)
{
    const unsigned having = __ballot_sync(ALL_LANES, has_one);
    if (has_one) {
        const uint32_t place = warp.key_count + rank_among(having);
        key_positions(warp)[place] = make_uint2(key.at, key.next);
        key_details(warp)[place] = uint16_t(key.left * TAGS + key.tag);
    }
    warp.key_count += __popc(having);
}

/* Whether the text from `start` has the first `length` bytes of `ours`, or all if those are fewer.
 */
GN_INLINE bool chunk_occurs(gn_haystack haystack, uint32_t start, uint4 chunk, uint32_t length,
                            bool is_caseless)
{
    const vicinity text = load_vicinity(haystack, int32_t(start), length);
    const uint32_t ours[CHUNK_WORDS] = {chunk.x, chunk.y, chunk.z, chunk.w};
    uint32_t differences[CHUNK_WORDS], all = 0;
#pragma unroll
    for (int i = 0; i < CHUNK_WORDS; i++) {
        const uint32_t within =
            __funnelshift_lc(UINT32_MAX, 0, max(int32_t(8 * length) - 32 * i, 0));
        all |= differences[i] = (ours[i] ^ text.words[i]) & within;
    }
    if (!all || !is_caseless || all & ~(0x20 * EACH_BYTE))
        return !all;
    all = 0;
#pragma unroll
    for (int i = 0; i < CHUNK_WORDS; i++)
        all |= differences[i] * 4 & ~find_letters(ours[i]);
    return !all;
}

/* gn_literal_occurs(), with far fewer reads for the literal's head. */
GN_INLINE bool literal_occurs(const gn_find_arguments &a, const warp_state &warp, uint32_t number,
                              gn_entry entry, uint32_t start)
{
    const uint32_t length = gn_literal_length(entry);
    const uint4 *head = (const uint4 *)a.tables.heads + number * (GN_HEAD / GN_CHUNK);
    bool occurs = length <= a.text.size - start;
#pragma unroll
    for (uint32_t at = 0; at < GN_HEAD; at += GN_CHUNK)
        if (occurs && (at == 0 || at < length))
            occurs = chunk_occurs(haystack_of(a), start + at, __ldg(head + at / GN_CHUNK),
                                  length - at, entry.shape & GN_CASELESS);
    if (!occurs || length <= GN_HEAD)
        return occurs;
    if (length >= LONG_LITERAL)
        add_work(warp, length / GN_BYTES_PER_STEP);
    entry.offset += GN_HEAD;
    entry.shape -= GN_HEAD;
    return gn_literal_occurs(&a.view, entry, haystack_of(a), start + GN_HEAD);
}

/* All lanes take one entry each of that lane's key, and the other keys go back as they are. */
GN_INLINE waiting_key share_key(warp_state &warp, waiting_key key, int owner)
{
    const waiting_key shared = {__shfl_sync(ALL_LANES, key.at, owner),
                                __shfl_sync(ALL_LANES, key.next, owner) + lane(),
                                __shfl_sync(ALL_LANES, key.tag, owner), 1};
    const uint32_t taken = int(lane()) == owner ? GN_WARP : 0;
    queue_keys(warp, key.left > 0, {key.at, key.next + taken, key.tag, key.left - taken});
    return shared;
}

/* Gives a turn to a warp's worth of keys, and puts back those that need more. */
GN_INLINE void confirm_keys(const gn_find_arguments &a, warp_state &warp)
{
    const uint32_t taken = min(warp.key_count, uint32_t{GN_WARP});
    warp.key_count -= taken;
    waiting_key key = {};
    const uint32_t work = count_turn(warp);
    if (lane() < taken && work <= a.budget) {
        const uint2 place = key_positions(warp)[warp.key_count + lane()];
        const uint32_t details = key_details(warp)[warp.key_count + lane()];
        key = {place.x, place.y, details % TAGS, details / TAGS};
        if (key.left == 0) {
            key.next = __ldg(a.view.buckets + place.y);
            key.left = __ldg(a.view.buckets + place.y + 1) - key.next;
        }
        if (warp.sink.is_full && key.left > GN_MOST_TURNS) {
            const uint64_t steps =
                gn_confirm_bucket(&a.view, place.y, key.tag, haystack_of(a), key.at, &warp.sink);
            add_work(warp, uint32_t(GN_MIN(steps / 2, 1 << 24)));
            key.left = 0;
        }
    }
    __syncwarp();
    if (const unsigned large =
            warp.sink.is_full ? 0 : __ballot_sync(ALL_LANES, key.left > GN_MOST_TURNS))
        key = share_key(warp, key, __ffs(large) - 1);
    else
        queue_keys(warp, key.left > 1, {key.at, key.next + 1, key.tag, key.left - 1});
    if (key.left == 0)
        return;
    const uint4 loaded = __ldg((const uint4 *)(a.view.entries + key.next));
    const gn_entry entry = {loaded.x, loaded.y, loaded.z, loaded.w};
    const uint32_t start = key.at - gn_key_offset(entry);
    if (entry.group >> GN_LENGTH_BITS == key.tag && gn_key_offset(entry) <= key.at &&
        literal_occurs(a, warp, key.next, entry, start))
        gn_found(&warp.sink, entry, start);
}

#endif
