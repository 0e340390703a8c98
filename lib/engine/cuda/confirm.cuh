/* The search's last stage: from keys to hits. */
#ifndef GILLNET_ENGINE_CUDA_CONFIRM_CUH
#define GILLNET_ENGINE_CUDA_CONFIRM_CUH

#include "lib/engine/cuda/tile.cuh"
#include "lib/match/accept.h"
#include "lib/match/confirm.h"

struct gn_sink {
    const gn_find_arguments &arguments;
    uint64_t count; /* this lane's, when hits are not listed */
    /* A constant in each kernel. The usual one lacks the code for rules and for searching by
     * halving, which would take the registers that its loops need. */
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
    const uint32_t byte = __ldg(near);
    if (byte < 0x80)
        return gn_is_alphanumeric(byte) | (byte == '_') ? OF_A_WORD : NOT_OF_A_WORD;
    const uint32_t other = __ldg(near + direction);
    const uint32_t lead = direction > 0 ? byte : other, last = direction > 0 ? other : byte;
    if (lead - 0xC2 > 0xDF - 0xC2 || !gn_is_continuation(last))
        return UNKNOWN_NEIGHBOUR;
    const uint32_t flags = gn_character_flags(a.view.unicode, (lead & 0x1F) << 6 | (last & 0x3F));
    const bool is_uts18 = a.view.traits.boundary >= GILLNET_BOUNDARY_UNICODE_WORD;
    return flags >> (is_uts18 ? GN_UTS18_SHIFT : 0) & GN_WORD_CHARACTER ? OF_A_WORD : NOT_OF_A_WORD;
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

/* Returns what it was before. Only this touches the count, once that is cleared. */
GN_INLINE uint32_t add_work(const warp_state &warp, uint32_t work)
{
    return atomicAdd(warp.queues + GN_KEY_QUEUE_WORDS - 1, work);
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

/* gn_literal_occurs(), with far fewer reads for the literal's first bytes, which are in `head`. */
GN_INLINE bool literal_occurs(const gn_find_arguments &a, const warp_state &warp, gn_entry entry,
                              uint4 head, uint32_t start)
{
    const uint32_t length = gn_literal_length(entry);
    const vicinity text = load_vicinity(haystack_of(a), int32_t(start), length);
    const uint32_t ours[CHUNK_WORDS] = {head.x, head.y, head.z, head.w};
    uint32_t differences[CHUNK_WORDS], all = 0;
#pragma unroll
    for (int i = 0; i < CHUNK_WORDS; i++)
        differences[i] = ours[i] ^ text.words[i];
    if (entry.shape & GN_CASELESS) {
#pragma unroll
        for (int i = 0; i < CHUNK_WORDS; i++)
            differences[i] &= ~(find_letters(ours[i]) >> 2 & 0x20 * EACH_BYTE);
    }
#pragma unroll
    for (int i = 0; i < CHUNK_WORDS; i++)
        all |=
            differences[i] & __funnelshift_lc(UINT32_MAX, 0, max(int32_t(8 * length) - 32 * i, 0));
    if (all || length > a.text.size - start)
        return false;
    if (length >= LONG_LITERAL)
        add_work(warp, length / GN_BYTES_PER_STEP);
    entry.offset += GN_CHUNK;
    entry.shape -= GN_CHUNK;
    return length <= GN_CHUNK ||
           gn_literal_occurs(&a.view, entry, haystack_of(a), start + GN_CHUNK);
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
    __syncwarp();
    const uint32_t work = __shfl_sync(ALL_LANES, lane() ? 0 : add_work(warp, GN_WORK_PER_TURN), 0);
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
    const uint4 head = __ldg((const uint4 *)a.tables.heads + key.next);
    const gn_entry entry = {loaded.x, loaded.y, loaded.z, loaded.w};
    const uint32_t start = key.at - gn_key_offset(entry);
    if (entry.group >> GN_LENGTH_BITS == key.tag && gn_key_offset(entry) <= key.at &&
        literal_occurs(a, warp, entry, head, start))
        gn_found(&warp.sink, entry, start);
}

#endif
