/* What the 32 threads of a warp do together. */
#ifndef GILLNET_CUDA_WARP_CUH
#define GILLNET_CUDA_WARP_CUH

#include "cuda/arguments.h"

constexpr unsigned ALL_LANES = 0xFFFFFFFF;
constexpr uint32_t EACH_BYTE = 0x01010101;

GN_INLINE uint32_t lane()
{
    return threadIdx.x % GN_WARP;
}

/* How many of `lanes` come before this one. */
GN_INLINE uint32_t rank_among(unsigned lanes)
{
    return __popc(lanes & ((1u << lane()) - 1));
}

template <class T> GN_INLINE T warp_sum(T value)
{
    for (int distance = GN_WARP / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    return value;
}

#endif
