/* What all of the project's kernels share. */
#ifndef GILLNET_DRIVER_KERNEL_CUH
#define GILLNET_DRIVER_KERNEL_CUH

#include "lib/base/portable.h"

/* Declares `type name[]`: the launch's dynamic shared memory, aligned to 16 bytes. The tests'
 * stand-in for the driver defines it first, to compile kernels for the host. */
#ifndef GN_DYNAMIC_SHARED
#define GN_DYNAMIC_SHARED(type, name) extern __shared__ __align__(16) type name[]
#endif

constexpr unsigned ALL_LANES = 0xFFFFFFFF;

template <class T> GN_INLINE T warp_sum(T value)
{
    for (int distance = 16; distance > 0; distance /= 2)
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    return value;
}

/* Over this lane and those before it. */
GN_INLINE uint32_t warp_prefix_sum(uint32_t value)
{
    for (uint32_t distance = 1; distance < 32; distance *= 2) {
        const uint32_t earlier = __shfl_up_sync(ALL_LANES, value, distance);
        value += threadIdx.x % 32 >= distance ? earlier : 0;
    }
    return value;
}

#endif
