/* The search's middle stage: from candidates that passed a Bloom filter to keys. */
#ifndef GILLNET_ENGINE_CUDA_KEYS_CUH
#define GILLNET_ENGINE_CUDA_KEYS_CUH

#include "lib/engine/cuda/bloom.cuh"
#include "lib/engine/cuda/confirm.cuh"

/* The top bit of each byte of a slot's word that is the tag. */
GN_INLINE uint32_t find_tag(uint32_t tags, uint32_t tag)
{
    const uint32_t others = tags ^ tag * EACH_BYTE;
    return ~((others + 0x7F * EACH_BYTE) | others) & 0x80 * EACH_BYTE;
}

/* Of a bucket, by 8 * byte + word of its tag. */
GN_INLINE uint32_t entry_of(uint32_t bit)
{
    return bit - bit / 8 * (8 - GN_TAG_WORDS);
}

/* Queues the key at `at`, if its bucket has an entry with its tag. */
GN_INLINE void look_up_key(const gn_find_arguments &a, warp_state &warp, const gn_class *c,
                           uint64_t hash, uint32_t at, bool is_wanted)
{
    const uint32_t bucket = gn_key_bucket(c, hash), tag = gn_key_tag(hash);
    const uint4 slot = __ldg((const uint4 *)a.tables.slots + bucket);
    const uint32_t same =
        find_tag(slot.y, tag) >> 7 | find_tag(slot.z, tag) >> 6 | find_tag(slot.w, tag) >> 5;
    const uint32_t first = entry_of(highest_bit(same & -same)), last = entry_of(highest_bit(same));
    const bool is_crowded = slot.x == GN_NO_ENTRY;
    is_wanted &= at - a.keys.begin < a.keys.end - a.keys.begin;
    is_wanted &= (is_crowded ? slot.y >> tag % 32 & 1 : same) != 0;
    queue_keys(warp, is_wanted,
               {at, is_crowded ? bucket : slot.x + first, tag, is_crowded ? 0 : last - first + 1});
}

GN_INLINE uint32_t *candidate_queue(const warp_state &warp, uint32_t number)
{
    return warp.queues + GN_KEY_QUEUE_WORDS + number * GN_CANDIDATE_QUEUE_WORDS;
}

/* A queued candidate is its tile's offset from the first probe, plus the number of its bit among
 * all the lanes' bits. This is its own offset. */
GN_INLINE uint32_t offset_of(uint32_t item)
{
    const uint32_t owner = item % GN_TILE / LANE_BYTES, row = item % LANE_BYTES / GN_CHUNK;
    return item - item % GN_TILE + row * GN_ROW + owner * GN_CHUNK + item % GN_CHUNK;
}

/* Seeks each class's key at a warp's worth of candidates, or at the last few. Keys are confirmed
 * while `due` or more wait. */
GN_INLINE void follow_candidates(const gn_find_arguments &a, const gn_probe_group &group,
                                 warp_state &warp, const uint32_t *queue, uint32_t count,
                                 uint32_t due)
{
    __syncwarp();
    const uint32_t item = lane() < count ? queue[lane()] : 0;
    __syncwarp();
    const uint32_t place = uint32_t(a.first_probe) - (group.stride - 1) + offset_of(item);
    const vicinity text = load_vicinity(haystack_of(a), int32_t(place), group.reach);
#pragma unroll 1
    for (uint32_t number = group.first_class; number < group.end_class; number++) {
        const gn_class *c = &a.view.classes[number];
        const uint32_t lead = a.pass.leads[number];
        uint32_t key[CHUNK_WORDS];
#pragma unroll
        for (int i = 0; i < CHUNK_WORDS; i++)
            key[i] = __funnelshift_r(text.words[i], i + 1 < CHUNK_WORDS ? text.words[i + 1] : 0,
                                     8 * lead);
        look_up_key(
            a, warp, c,
            gn_key_hash(c, key[0] | uint64_t{key[1]} << 32, key[2] | uint64_t{key[3]} << 32),
            place + lead, lane() < count);
        while (warp.key_count >= due)
            confirm_keys(a, warp);
    }
}

/* Queues a group's candidates, one from each lane at a time, and follows them up whenever there is
 * a warp's worth. In the last round, every queue is emptied. */
GN_INLINE void take_candidates(const gn_find_arguments &a, warp_state &warp, uint32_t number,
                               uint32_t tile_offset, candidates passed, bool is_last)
{
    uint32_t bits = passed.x ? passed.x : passed.y, later = passed.x ? passed.y : 0;
    unsigned having = __ballot_sync(ALL_LANES, bits != 0);
    if (!having && !is_last)
        return;
    uint32_t first = tile_offset + lane() * LANE_BYTES + (passed.x ? 0 : 32);
    uint32_t *queue = candidate_queue(warp, number);
    uint32_t count = warp.candidate_counts >> 8 * number & 0xFF;
    warp.candidate_counts -= count << 8 * number;
    do {
        while (having && count < GN_WARP) {
            const uint32_t place = count + rank_among(having), bit = highest_bit(bits);
            if (bits && place < GN_WARP) {
                queue[place] = first + bit;
                bits ^= 1u << bit;
            }
            if (!bits) {
                first += 32;
                bits = later;
                later = 0;
            }
            count += __popc(having);
            having = __ballot_sync(ALL_LANES, bits != 0);
        }
        if (count < GN_WARP && !is_last)
            break;
        follow_candidates(a, a.pass.groups[number], warp, queue, count, is_last ? 1 : GN_WARP);
        count = 0;
    } while (having);
    warp.candidate_counts += count << 8 * number;
}

#endif
