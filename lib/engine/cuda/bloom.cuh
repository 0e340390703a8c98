/* The search's first stage: probing the GPU's Bloom filters with a tile. */
#ifndef GILLNET_ENGINE_CUDA_BLOOM_CUH
#define GILLNET_ENGINE_CUDA_BLOOM_CUH

#include "lib/engine/cuda/tile.cuh"

GN_INLINE uint32_t hash_window(const gn_probe_group &group, uint32_t low, uint32_t middle,
                               uint32_t high)
{
    return low * group.factors[0] + middle * group.factors[1] + high * group.factors[2];
}

/* Where a window lies in a filter. Only the low five bits of each bit's number count. */
struct bloom_bits {
    uint32_t word;
    uint32_t numbers[GN_GLOBAL_BITS];
};

/* The low bits of the product depend on few of the window's bytes, but they need no shift. */
GN_INLINE bloom_bits bits_in(const gn_gpu_bloom &bloom, uint32_t hash)
{
    const uint64_t product = uint64_t{hash} * bloom.words;
    const uint32_t rest = uint32_t(product);
    return {uint32_t(product >> 32), {rest >> 27, rest >> 22, rest}};
}

GN_INLINE bloom_bits shared_bits(const gn_probe_group &group, uint32_t hash)
{
    return bits_in(group.shared, hash);
}

/* The factor makes them unrelated to the window's bits in the shared filter. */
GN_INLINE bloom_bits global_bits(const gn_probe_group &group, uint32_t hash)
{
    return bits_in(group.global, hash * 0x2C1B3C6D);
}

/* For a shared filter that comes before a global one, whose word's number serves as its bit's. */
GN_INLINE bloom_bits leading_bit(const gn_probe_group &group, uint32_t hash)
{
    return {__umulhi(hash, group.shared.words), {global_bits(group, hash).word}};
}

/* Bit `place` is set if the word has the window's bits, rotated by that. */
template <int COUNT> GN_INLINE uint32_t test_bits(uint32_t word, bloom_bits bits)
{
    uint32_t all = UINT32_MAX;
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        all &= __funnelshift_r(word, word, bits.numbers[i]);
    return all;
}

template <int COUNT> GN_INLINE uint32_t ask_shared(const uint32_t *words, bloom_bits bits)
{
    return test_bits<COUNT>(read_shared(words, bits.word), bits);
}

GN_INLINE bool has_half(const uint32_t *words, const gn_probe_group &group, uint32_t half)
{
    return ask_shared<1>(words, shared_bits(group, hash_window(group, half, 0, 0))) & 1;
}

/* A byte beyond ASCII may borrow from the next; the planner leaves the ceiling room for that. */
GN_INLINE uint32_t bytes_out_of_range(const gn_probe_group &group, uint32_t word)
{
    return ((word - group.floor) | (group.ceiling - word)) & ~word;
}

/* A bit for each byte of a lane's chunks, in order. A probe's candidates have the bits from its own
 * on. */
using candidates = uint2;

/* What a probe is made of. Each set that a plan may ask for is compiled apart. */
enum probe_part { SHARED = 1, HALVES = 2, RANGE = 4, GLOBAL = 8, WIDE = 16 };

template <int STRIDE, int PARTS, int BYTES = LANE_BYTES>
GN_INLINE candidates probe(const gn_pass &pass, const gn_probe_group &group,
                           const uint32_t *shared_blooms, const tile &text)
{
    const uint32_t *shared = shared_blooms + group.shared.first;
    const uint32_t *global = pass.blooms + group.global.first;
    candidates passed = {};
    bool has_second_half = false;
#pragma unroll
    for (int i = 0; i < BYTES; i += STRIDE) {
        const int row = i / GN_CHUNK, offset = i % GN_CHUNK;
        const uint32_t low = word_at(text, row, offset), middle = word_at(text, row, offset + 4);
        const uint32_t hash =
            hash_window(group, low, middle, PARTS & WIDE ? word_at(text, row, offset + 8) : 0);
        uint32_t &half = i < 32 ? passed.x : passed.y;
        if (!(PARTS & GLOBAL)) {
            const uint32_t places =
                ask_shared<GN_SHARED_BITS>(shared, shared_bits(group, hash)) & ((1u << STRIDE) - 1);
            half = multiply_add(places, 1u << i % 32, half);
            continue;
        }
        bool is_wanted = !(PARTS & SHARED) || ask_shared<1>(shared, leading_bit(group, hash)) & 1;
        if (PARTS & HALVES) {
            /* A window's second half is the next one's first, except at the end of a chunk. */
            is_wanted = offset ? has_second_half : has_half(shared, group, low);
            has_second_half = has_half(shared, group, middle);
            is_wanted &= has_second_half;
        }
        if (PARTS & RANGE)
            is_wanted &= !((bytes_out_of_range(group, low) & group.tested_tops[0]) |
                           (bytes_out_of_range(group, middle) & group.tested_tops[1]));
        const bloom_bits bits = global_bits(group, hash);
        const uint32_t word = read_global(global, bits.word, is_wanted);
        half = __funnelshift_r(half, test_bits<GN_GLOBAL_BITS>(word, bits), STRIDE);
    }
    return passed;
}

/* For stride 1. Unrolled further, a warp's work on a tile would outgrow the cache for instructions.
 */
GN_INLINE candidates probe_in_two_steps(const gn_pass &pass, const gn_probe_group &group,
                                        const uint32_t *blooms, const tile &text)
{
    candidates passed = {};
#pragma unroll 1
    for (int half = 0; half < 2; half++) {
        tile rows = {};
#pragma unroll
        for (int row = 0; row < 2; row++)
#pragma unroll
            for (int i = 0; i < CHUNK_WORDS + FOLLOWING_WORDS; i++)
                rows.words[row][i] = half ? text.words[row + 2][i] : text.words[row][i];
        passed = make_uint2(passed.y, probe<1, 0, LANE_BYTES / 2>(pass, group, blooms, rows).x);
    }
    return passed;
}

/* size_filters() in cost_model.c plans no group that this cannot serve. */
GN_INLINE candidates probe_group(const gn_pass &pass, const gn_probe_group &group,
                                 const uint32_t *blooms, const tile &text, bool is_full)
{
    const bool is_wide = group.window > 8;
    if (!group.global.words)
        return group.stride == 2   ? is_wide ? probe<2, WIDE>(pass, group, blooms, text)
                                             : probe<2, 0>(pass, group, blooms, text)
                 : group.stride == 4 ? is_wide ? probe<4, WIDE>(pass, group, blooms, text)
                                               : probe<4, 0>(pass, group, blooms, text)
                 : group.stride == 8 ? probe<8, 0>(pass, group, blooms, text)
                                   : probe_in_two_steps(pass, group, blooms, text);
    if (group.stride == 4 && !group.shared.words)
        return probe<4, GLOBAL | RANGE | WIDE>(pass, group, blooms, text);
    if (group.stride == 4)
        return group.has_halves ? probe<4, GLOBAL | HALVES>(pass, group, blooms, text)
               : is_wide        ? probe<4, GLOBAL | SHARED | WIDE>(pass, group, blooms, text)
                                : probe<4, GLOBAL | SHARED>(pass, group, blooms, text);
    if (group.stride == 8)
        return group.shared.words ? probe<8, GLOBAL | SHARED>(pass, group, blooms, text)
                                  : probe<8, GLOBAL | RANGE>(pass, group, blooms, text);
    return group.stride == 2 || !is_full
               ? probe<2, GLOBAL | SHARED | WIDE>(pass, group, blooms, text)
               : probe<1, GLOBAL | SHARED>(pass, group, blooms, text);
}

#endif
