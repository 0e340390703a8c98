/* Filling the GPU's sieves, and probing them with a tile. */
#ifndef GILLNET_CUDA_SIEVE_CUH
#define GILLNET_CUDA_SIEVE_CUH

#include "cuda/tile.cuh"

GN_INLINE uint32_t word_number(const gn_gpu_sieve &sieve, uint32_t low, uint32_t high)
{
    return __umulhi(low * sieve.word_factors[0] + high * sieve.word_factors[1], sieve.words);
}

/* The low five bits of this number one of a window's bits. */
GN_INLINE uint32_t bit_number(const gn_gpu_sieve &sieve, uint32_t low, uint32_t high, int which)
{
    return (low * sieve.bit_factors[0] + high * sieve.bit_factors[1]) >> (27 - 5 * which);
}

template <int BITS>
GN_INLINE void add_window(uint32_t *sieves, const gn_gpu_sieve &sieve, uint64_t window,
                          bool is_whole)
{
    const uint32_t low = uint32_t(window), high = uint32_t(window >> 32);
    uint32_t bits = is_whole ? 0 : UINT32_MAX;
    for (int i = 0; i < BITS; i++)
        bits |= 1u << bit_number(sieve, low, high, i) % 32;
    if (sieve.words)
        atomicOr(sieves + sieve.first + word_number(sieve, low, high), bits);
}

GN_INLINE void fill_sieves(const gn_view &view, const gn_pass &pass)
{
    const uint64_t kept = pass.kept_bits | uint64_t{pass.kept_bits} << 32;
    for (const gn_set *set = pass.sets; set < pass.sets + pass.set_count; set++) {
        for (uint32_t number = set->first_class; number < set->end_class; number++) {
            const gn_class &c = view.classes[number];
            const gn_entry *entries = view.entries + view.buckets[c.first_bucket];
            for (uint32_t i = blockIdx.x * blockDim.x + threadIdx.x; i < c.count;
                 i += gridDim.x * blockDim.x) {
                const uint8_t *key = view.search + entries[i].offset + gn_anchor(entries[i]);
                for (uint32_t phase = 0; phase < set->stride; phase++) {
                    const uint64_t window = gn_load8(key + phase) & kept;
                    const bool is_whole = phase + set->window <= c.key_length;
                    add_window<GN_NEAR_BITS>(pass.sieves, set->near, window, is_whole);
                    add_window<GN_FAR_BITS>(pass.sieves, set->far, window, is_whole);
                }
            }
        }
    }
}

/* A lane's probes of one tile, a bit for each. They are numbered along its chunks. */
template <int STRIDE> struct probes {
    static constexpr int IN_CHUNK = GN_CHUNK / STRIDE;
    static constexpr int COUNT = GN_TILE_ROWS * IN_CHUNK;
    static constexpr uint64_t ALL = UINT64_MAX >> (64 - COUNT);
};

/* Which of the `wanted` probes pass. A near sieve is asked about all of them. */
template <int STRIDE, bool IS_FAR>
GN_INLINE uint64_t probe(const uint32_t *sieves, const gn_gpu_sieve &sieve, const tile &text,
                         uint64_t wanted)
{
    using shape = probes<STRIDE>;
    const uint32_t *words = sieves + sieve.first;
    uint32_t passed[2] = {0, 0};
#pragma unroll
    for (int i = 0; i < shape::COUNT; i++) {
        const int row = i / shape::IN_CHUNK, offset = i % shape::IN_CHUNK * STRIDE;
        const uint32_t low = word_at(text, row, offset), high = word_at(text, row, offset + 4);
        const uint32_t *place = words + word_number(sieve, low, high);
        const uint32_t word = !IS_FAR ? *place : wanted >> i & 1 ? __ldg(place) : 0;
        uint32_t all = UINT32_MAX;
#pragma unroll
        for (int bit = 0; bit < (IS_FAR ? GN_FAR_BITS : GN_NEAR_BITS); bit++)
            all &= __funnelshift_r(word, word, bit_number(sieve, low, high, bit));
        passed[i / 32] = __funnelshift_r(passed[i / 32], all, 1);
    }
    if constexpr (shape::COUNT < 32)
        return passed[0] >> (32 - shape::COUNT);
    return passed[0] | uint64_t{passed[1]} << 32;
}

template <int STRIDE>
GN_INLINE uint64_t probe_both(const gn_pass &pass, const gn_set &set, const uint32_t *near_sieves,
                              const tile &text)
{
    uint64_t passed = probes<STRIDE>::ALL;
    if (set.near.words)
        passed = probe<STRIDE, false>(near_sieves, set.near, text, passed);
    if (set.far.words)
        passed = probe<STRIDE, true>(pass.sieves, set.far, text, passed);
    return passed;
}

GN_INLINE uint64_t probe_set(const gn_pass &pass, const gn_set &set, const uint32_t *near_sieves,
                             const tile &text)
{
    switch (set.stride) {
    case 1:
        return probe_both<1>(pass, set, near_sieves, text);
    case 2:
        return probe_both<2>(pass, set, near_sieves, text);
    case 4:
        return probe_both<4>(pass, set, near_sieves, text);
    default:
        return probe_both<8>(pass, set, near_sieves, text);
    }
}

/* Where in its tile this lane's probe of that number lies. */
GN_INLINE uint32_t probe_offset(const gn_set &set, uint32_t number)
{
    const uint32_t along = number * set.stride;
    return along / GN_CHUNK * GN_ROW + lane() * GN_CHUNK + along % GN_CHUNK;
}

#endif
