/* The search's middle stage: from candidates that passed a Bloom filter to keys. */
#ifndef GILLNET_ENGINE_CUDA_KEYS_CUH
#define GILLNET_ENGINE_CUDA_KEYS_CUH

#include "lib/engine/cuda/bloom.cuh"
#include "lib/engine/cuda/confirm.cuh"

/* Queues the key at `at`, if its bucket has an entry with its tag. */
GN_INLINE void look_up_key(const gn_find_arguments &a, warp_state &warp, const gn_class *c,
                           uint64_t hash, uint32_t at, bool is_wanted)
{
    const uint32_t bucket = gn_key_bucket(c, hash), tag = gn_key_tag(hash);
    const uint2 slot = __ldg((const uint2 *)a.tables.slots + bucket);
    const uint32_t others = slot.y ^ tag * EACH_BYTE;
    const uint32_t same = ~((others + 0x7F * EACH_BYTE) | others) & 0x80 * EACH_BYTE;
    const uint32_t skipped = uint32_t(__ffs(same) - 1) / 8;
    const bool is_crowded = slot.x == GN_NO_ENTRY;
    is_wanted &= at - a.keys.begin < a.keys.end - a.keys.begin;
    is_wanted &= (is_crowded ? slot.y >> tag % 32 & 1 : same) != 0;
    queue_keys(warp, is_wanted,
               {at, is_crowded ? bucket : slot.x + skipped, tag,
                is_crowded ? 0 : gn_highest_bit(same | 1) / 8 - skipped + 1});
}

GN_INLINE uint32_t *candidate_queue(const warp_state &warp, uint32_t number)
{
    return warp.queues + GN_KEY_QUEUE_WORDS + number * GN_CANDIDATE_QUEUE_WORDS;
}

/* Seeks each class's key at a warp's worth of candidates, or at the last few. Keys are confirmed
 * while `due` or more wait. */
GN_INLINE void follow_candidates(const gn_find_arguments &a, const gn_probe_group &group,
                                 warp_state &warp, const uint32_t *places, uint32_t count,
                                 uint32_t due)
{
    __syncwarp();
    const uint32_t place = lane() < count ? places[lane()] : a.keys.begin;
    __syncwarp();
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
 * a warp's worth. `first` is where this lane's begin. In the last round, every queue is emptied. */
GN_INLINE void take_candidates(const gn_find_arguments &a, warp_state &warp, uint32_t number,
                               uint32_t first, candidates passed, bool is_last)
{
    uint32_t *queue = candidate_queue(warp, number);
    uint32_t count = warp.candidate_counts >> 8 * number & 0xFF;
    warp.candidate_counts -= count << 8 * number;
    uint32_t bits = passed.x, later = passed.y;
    for (;;) {
        if (bits == 0) {
            bits = later;
            later = 0;
            first += GN_TILE / 2;
        }
        const unsigned having = __ballot_sync(ALL_LANES, bits != 0);
        if (!having && !is_last)
            break;
        const uint32_t place = count + rank_among(having);
        if (bits && place < GN_WARP) {
            const uint32_t bit = gn_highest_bit(bits);
            queue[place] = first + bit + bit / GN_CHUNK * (GN_ROW - GN_CHUNK);
            bits ^= 1u << bit;
        }
        count += __popc(having);
        if (count < GN_WARP && !is_last)
            continue;
        follow_candidates(a, a.pass.groups[number], warp, queue, count, is_last ? 1 : GN_WARP);
        count = 0;
        if (is_last)
            break;
    }
    warp.candidate_counts += count << 8 * number;
}

#endif
