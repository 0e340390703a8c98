/* Finds the first place in a cell that passes for the start of a block with its own codes. A warp
 * puts every bit through three tests, each dearer than the last. */
#ifndef GILLNET_IO_GPU_GUESS_CUH
#define GILLNET_IO_GPU_GUESS_CUH

#include "io/gpu/huffman.cuh"

/* Of the 32 places from the first of `bits`: those with the right type, and with no more than 286
 * and 30 codes. About one in five passes. */
GN_INLINE uint32_t likely_headers(uint64_t bits)
{
    const uint64_t four_ones = bits & bits >> 1 & bits >> 2 & bits >> 3;
    return uint32_t(~bits >> 1 & bits >> 2 & ~four_ones >> 4 & ~four_ones >> 9);
}

/* `shares` has, for three lengths at once, how many 128ths of the code they take. */
GN_INLINE bool has_complete_precode(const uint32_t words[4], uint32_t place, const uint8_t *shares)
{
    const uint32_t first = __funnelshift_r(words[0], words[1], place),
                   second = __funnelshift_r(words[1], words[2], place),
                   third = __funnelshift_r(words[2], words[3], place);
    const uint32_t count = 4 + (first >> 13 & 15);
    uint64_t lengths =
        __funnelshift_r(first, second, 17) | uint64_t(__funnelshift_r(second, third, 17)) << 32;
    lengths &= ~(~uint64_t(0) << 3 * count);
    uint32_t used = 0;
#pragma unroll
    for (uint32_t i = 0; i < 7; i++)
        used += shares[lengths >> 9 * i & 511];
    return used == 128;
}

GN_INLINE void guess_start(const gzip_arguments &a, uint32_t cell)
{
    /* About one place in a thousand is queued. If the queue overflows, a start may be lost. */
    constexpr uint32_t QUEUE = 2 * WARP;
    __shared__ uint8_t shares[512];
    __shared__ uint32_t queue[QUEUE], queued;
    for (uint32_t three = threadIdx.x; three < 512; three += WARP)
        shares[three] = uint8_t((128 >> (three & 7) & 127) + (128 >> (three >> 3 & 7) & 127) +
                                (128 >> (three >> 6) & 127));
    if (threadIdx.x == 0)
        queued = 0;
    __syncwarp();

    const uint32_t end = min((cell + 1) * a.cell_bits, 8 * a.file_ends[cell]);
    uint32_t found = a.starts[cell];
    __syncwarp();
    for (uint32_t from = cell * a.cell_bits; found == NO_START && from < end; from += 32 * WARP) {
        const uint32_t bit = from + 32 * threadIdx.x;
        const uint32_t *at = a.packed + bit / 32;
        const uint32_t words[4] = {__ldg(at), __ldg(at + 1), __ldg(at + 2), __ldg(at + 3)};
        uint32_t places = bit < end ? likely_headers(words[0] | uint64_t(words[1]) << 32) : 0;
        for (; places; places &= places - 1) {
            const uint32_t place = __ffs(places) - 1;
            const uint32_t slot =
                has_complete_precode(words, place, shares) ? atomicAdd(&queued, 1) : QUEUE;
            if (slot < QUEUE)
                queue[slot] = bit + place;
        }
        __syncwarp();
        const uint32_t count = min(queued, QUEUE);
        __syncwarp();
        if (count < WARP - WARP / 8 && from + 32 * WARP < end)
            continue;
        for (uint32_t i = threadIdx.x; i < count; i += WARP) {
            bit_reader in = read_from(a.packed, queue[i] + 3);
            if (queue[i] < end && read_code_lengths(in, nullptr))
                found = min(found, queue[i]);
        }
        for (uint32_t distance = 1; distance < WARP; distance *= 2)
            found = min(found, __shfl_xor_sync(ALL_LANES, found, distance));
        if (threadIdx.x == 0)
            queued = 0;
        __syncwarp();
    }
    if (threadIdx.x == 0)
        a.starts[cell] = found;
}

#endif
