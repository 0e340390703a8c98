/* Kernels whose answers test_cuda_model.c knows, on a real GPU and on the stand-in alike. */
#include "lib/driver/kernel.cuh"

/* Each block writes the inclusive prefix sums of its threads' numbers, last thread first. */
extern "C" __global__ void __launch_bounds__(1024, 1) model_prefix_sums(unsigned *out)
{
    __shared__ unsigned warp_totals[32];
    GN_DYNAMIC_SHARED(unsigned, sums);
    const unsigned lane = threadIdx.x % 32;

    unsigned sum = blockIdx.x + threadIdx.x;
    for (unsigned step = 1; step < 32; step *= 2) {
        const unsigned lower = __shfl_up_sync(ALL_LANES, sum, step);
        sum += lane >= step ? lower : 0;
    }
    if (lane == 31)
        warp_totals[threadIdx.x / 32] = sum;
    __syncthreads();
    for (unsigned warp = 0; warp < threadIdx.x / 32; warp++)
        sum += warp_totals[warp];
    sums[threadIdx.x] = sum;
    __syncthreads();
    out[blockIdx.x * blockDim.x + threadIdx.x] = sums[blockDim.x - 1 - threadIdx.x];
}

/* One warp writes eight words a lane. */
extern "C" __global__ void model_warp(unsigned *out)
{
    const unsigned lane = threadIdx.x;
    out += lane * 8;
    out[0] = __shfl_sync(ALL_LANES, lane, 11, 8);
    out[1] = __shfl_down_sync(ALL_LANES, lane, 3, 16);
    out[2] = __shfl_xor_sync(ALL_LANES, lane, 5);
    out[3] = __match_any_sync(ALL_LANES, lane / 4);
    out[4] = __any_sync(ALL_LANES, lane == 9) + 2 * __all_sync(ALL_LANES, lane != 9);
    out[5] = __syncthreads_count(lane < 7);
    if (lane % 2 == 0)
        out[6] = __ballot_sync(0x55555555, lane < 16);
    else
        out[6] = __ballot_sync(0xAAAAAAAA, lane >= 16);
    out[7] = unsigned(__shfl_sync(ALL_LANES, (unsigned long long)lane << 40, 31 - lane) >> 40);
}

/* Reads two words, and writes over them and ten more. */
extern "C" __global__ void model_integers(unsigned *words)
{
    const unsigned low = words[0];
    const unsigned high = __ldg(&words[1]);
    const unsigned results[12] = {__funnelshift_r(low, high, 40),
                                  __funnelshift_l(low, high, 8),
                                  __byte_perm(low, high, 0x7150),
                                  __umulhi(low, high),
                                  __brev(low),
                                  __dp4a(low, high, 1u),
                                  unsigned(__dp4a(int(low), int(high), 1)),
                                  unsigned(__popc(low)),
                                  unsigned(__ffs(high)),
                                  unsigned(__clz(low)),
                                  __vcmpgeu4(low, 0x22222222),
                                  __vsub4(low, high)};
    for (unsigned i = 0; i < 12; i++)
        words[i] = results[i];
}
