/* Bitmaps of where units begin and which of them are marked, and the ordered list of the marked. */
#ifndef GILLNET_ENGINE_CUDA_UNITS_CUH
#define GILLNET_ENGINE_CUDA_UNITS_CUH

#include "lib/engine/cuda/expression_arguments.h"
#include "lib/engine/cuda/warp.cuh"

GN_INLINE uint32_t thread_number()
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

/* For a bit before the span's first, this wraps round or lies before the span. */
GN_INLINE uint32_t place_of(const gn_expression_arguments &a, uint32_t bit)
{
    return a.span.begin + bit - a.skew;
}

GN_INLINE uint32_t bit_of(const gn_expression_arguments &a, uint32_t place)
{
    return place - a.span.begin + a.skew;
}

/* Whether the 32 bytes of a word, and the one before them, all lie in the span. */
GN_INLINE bool is_inner_word(const gn_expression_arguments &a, uint32_t word)
{
    return word && 32 * word + 32 <= bit_of(a, a.span.end);
}

GN_INLINE uint32_t equal_bytes(uint32_t word, uint32_t wanted)
{
    word ^= wanted;
    const uint32_t tops =
        ~(((word & 0x7F * EACH_BYTE) + 0x7F * EACH_BYTE) | word) & 0x80 * EACH_BYTE;
    return tops * 0x00204081 >> 28;
}

GN_INLINE uint32_t equal_bytes(uint4 chunk, uint32_t wanted)
{
    return equal_bytes(chunk.x, wanted) | equal_bytes(chunk.y, wanted) << 4 |
           equal_bytes(chunk.z, wanted) << 8 | equal_bytes(chunk.w, wanted) << 12;
}

GN_INLINE uint32_t starts_in_word(const gn_expression_arguments &a, uint32_t word)
{
    const uint32_t terminator = gn_terminator(a.text.flags);
    if (is_inner_word(a, word) && !gn_has_rows(&a.text)) {
        const uint8_t *bytes = a.text.bytes + place_of(a, 32 * word);
        return equal_bytes(__ldg((const uint4 *)bytes), terminator * EACH_BYTE) << 1 |
               equal_bytes(__ldg((const uint4 *)bytes + 1), terminator * EACH_BYTE) << 17 |
               (bytes[-1] == terminator);
    }
    uint32_t bits = 0;
    const uint32_t end = min(32 * word + 32, bit_of(a, a.span.end) + !gn_has_rows(&a.text));
    for (uint32_t bit = max(32 * word, a.skew), next; bit < end; bit = next) {
        const uint32_t at = place_of(a, bit);
        bool begins = bit == a.skew;
        next = bit + 1;
        if (gn_has_rows(&a.text)) {
            const gn_span row = gn_row_around(&a.text, at);
            begins |= row.begin == at;
            next = bit_of(a, row.end);
        } else if (!begins) {
            begins = a.text.bytes[at - 1] == terminator;
        }
        bits |= uint32_t(begins) << bit % 32;
    }
    return bits;
}

/* A warp takes a tile, and also clears its marks. */
GN_INLINE void find_starts(const gn_expression_arguments &a, uint32_t tile)
{
    if (tile >= a.tiles)
        return;
    uint32_t count = 0, last = 0;
#pragma unroll 4
    for (uint32_t i = 0; i < GN_UNIT_TILE_WORDS; i += GN_WARP) {
        const uint32_t word = tile * GN_UNIT_TILE_WORDS + i + lane();
        const uint32_t bits = a.starts[word] = starts_in_word(a, word);
        a.marked[word] = a.sure[word] = 0;
        count += __popc(bits);
        last = bits ? 32 * word + gn_highest_bit(bits) : last;
    }
    count = warp_sum(count);
    for (int distance = GN_WARP / 2; distance > 0; distance /= 2)
        last = max(last, __shfl_xor_sync(ALL_LANES, last, distance));
    if (lane() == 0)
        a.tallies[tile] = gn_unit_tally{count, 0, last};
    if (thread_number() == 0)
        *a.miss_count = *a.end_count = 0;
}

GN_INLINE gn_unit_tally joined(gn_unit_tally a, gn_unit_tally b)
{
    return gn_unit_tally{a.units + b.units, a.marked + b.marked, max(a.last, b.last)};
}

/* Over the lanes before this one. */
GN_INLINE gn_unit_tally sum_before(gn_unit_tally own)
{
    gn_unit_tally before = {0, 0, 0};
    for (uint32_t distance = 1; distance < GN_WARP; distance *= 2) {
        const gn_unit_tally upto = joined(before, own);
        const gn_unit_tally other = {__shfl_up_sync(ALL_LANES, upto.units, distance),
                                     __shfl_up_sync(ALL_LANES, upto.marked, distance),
                                     __shfl_up_sync(ALL_LANES, upto.last, distance)};
        before = lane() >= distance ? joined(before, other) : before;
    }
    return before;
}

GN_INLINE gn_unit_tally of_last_lane(gn_unit_tally own)
{
    return gn_unit_tally{__shfl_sync(ALL_LANES, own.units, GN_WARP - 1),
                         __shfl_sync(ALL_LANES, own.marked, GN_WARP - 1),
                         __shfl_sync(ALL_LANES, own.last, GN_WARP - 1)};
}

/* One block does it, each warp for a run of tiles. */
GN_INLINE void sum_tiles(const gn_expression_arguments &a)
{
    __shared__ gn_unit_tally of_warps[GN_WARP];
    const gn_unit_tally none = {0, 0, 0};
    const uint32_t share = (a.tiles + blockDim.x - 1) / blockDim.x * GN_WARP;
    const uint32_t first = min(threadIdx.x / GN_WARP * share, a.tiles);
    const uint32_t end = min(first + share, a.tiles);
    gn_unit_tally sum = none;
#pragma unroll 8
    for (uint32_t tile = first + lane(); tile < end; tile += GN_WARP)
        sum = joined(sum, a.tallies[tile]);
    sum = joined(sum_before(sum), sum);
    if (lane() == GN_WARP - 1)
        of_warps[threadIdx.x / GN_WARP] = sum;
    __syncthreads();
    sum = none;
    for (uint32_t warp = 0; warp < threadIdx.x / GN_WARP; warp++)
        sum = joined(sum, of_warps[warp]);
    gn_unit_tally next = first + lane() < end ? a.tallies[first + lane()] : none;
    for (uint32_t tile = first + lane(); tile - lane() < end; tile += GN_WARP) {
        const gn_unit_tally own = next;
        next = tile + GN_WARP < end ? a.tallies[tile + GN_WARP] : none;
        sum = joined(sum, sum_before(own));
        if (tile < end)
            a.sums[tile] = sum;
        sum = of_last_lane(joined(sum, own));
    }
    if (threadIdx.x == blockDim.x - 1)
        *a.report = gn_expression_report{sum, *a.miss_count};
}

/* The bit at which the unit that holds `place` begins. */
GN_INLINE uint32_t unit_holding(const gn_expression_arguments &a, uint32_t place)
{
    const uint32_t bit = bit_of(a, place), tile = bit / 32 / GN_UNIT_TILE_WORDS;
    uint32_t word = bit / 32, bits = a.starts[word] & 0xFFFFFFFF >> (31 - bit % 32);
    while (!bits && word % GN_UNIT_TILE_WORDS && a.tallies[tile].units)
        bits = a.starts[--word];
    return bits ? 32 * word + gn_highest_bit(bits) : a.sums[tile].last;
}

/* Whether `place` is among the first 32 bytes of its unit. */
GN_INLINE bool is_in_head(const gn_expression_arguments &a, uint32_t place)
{
    const uint32_t word = bit_of(a, place) / 32, later = 0xFFFFFFFE << bit_of(a, place) % 32;
    return (a.starts[word] & ~later) || (word && a.starts[word - 1] & later);
}

/* Where the next unit begins, or else the span ends. */
GN_INLINE uint32_t end_of_unit(const gn_expression_arguments &a, uint32_t bit)
{
    uint32_t word = bit / 32, bits = a.starts[word] & 0xFFFFFFFE << bit % 32;
    while (!bits && ++word < a.tiles * GN_UNIT_TILE_WORDS) {
        if (word % GN_UNIT_TILE_WORDS == 0 && !a.tallies[word / GN_UNIT_TILE_WORDS].units)
            word += GN_UNIT_TILE_WORDS - 1;
        bits = a.starts[word];
    }
    return bits ? place_of(a, 32 * word + gn_lowest_bit(bits)) : a.span.end;
}

/* Other threads may be setting bits. One that is missed only costs time. */
GN_INLINE bool has_bit(const uint32_t *bitmap, uint32_t bit)
{
    return ((const volatile uint32_t *)bitmap)[bit / 32] >> bit % 32 & 1;
}

/* `pattern` is one that is sure to match, or has GN_NOT_SURE. */
GN_INLINE void mark_unit(const gn_expression_arguments &a, uint32_t unit, uint32_t pattern)
{
    const uint32_t bit = 1u << unit % 32, earlier = bit - (bit >> unit % GN_PATTERN_SPACING);
    if (!(pattern & GN_NOT_SURE) && !(a.starts[unit / 32] & earlier) &&
        !(atomicOr(&a.sure[unit / 32], bit) & bit))
        a.patterns[unit / GN_PATTERN_SPACING] = pattern;
    if (!(atomicOr(&a.marked[unit / 32], bit) & bit))
        atomicAdd(&a.tallies[unit / 32 / GN_UNIT_TILE_WORDS].marked, 1u);
}

/* A warp takes a tile. What is past the list's capacity is left out. */
GN_INLINE void list_units(const gn_expression_arguments &a, uint32_t tile)
{
    if (tile >= a.tiles || !a.tallies[tile].marked)
        return;
    gn_unit_tally sum = a.sums[tile];
    for (uint32_t i = 0; i < GN_UNIT_TILE_WORDS; i += GN_WARP) {
        const uint32_t word = tile * GN_UNIT_TILE_WORDS + i + lane();
        const uint32_t starts = a.starts[word], marked = a.marked[word];
        const gn_unit_tally own = {uint32_t(__popc(starts)), uint32_t(__popc(marked)), 0};
        const gn_unit_tally before = joined(sum, sum_before(own));
        uint32_t slot = before.marked;
        for (uint32_t bits = marked; bits && slot < a.list_capacity; bits &= bits - 1) {
            const uint32_t bit = 32 * word + gn_lowest_bit(bits);
            const uint32_t end = has_bit(a.sure, bit) ? 0 : end_of_unit(a, bit);
            const uint32_t number = before.units + __popc(starts & ((1u << bit % 32) - 1));
            *(uint4 *)&a.listed[slot++] = make_uint4(
                place_of(a, bit), end, number, end ? 0 : a.patterns[bit / GN_PATTERN_SPACING]);
        }
        sum = of_last_lane(joined(before, own));
    }
}

/* A warp takes a unit. */
GN_INLINE void gather_unit(const gn_gather_arguments &a, uint32_t unit)
{
    if (unit >= a.count)
        return;
    const uint32_t begin = a.begins[unit], offset = a.offsets[unit];
    for (uint32_t i = lane(), size = a.offsets[unit + 1] - offset; i < size; i += GN_WARP)
        a.to[offset + i] = a.from[begin + i];
}

#endif
