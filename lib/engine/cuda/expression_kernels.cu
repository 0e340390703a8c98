/* The kernels for expressions, which are loaded as one module, in the order of their launches. */
#include "lib/engine/cuda/branches.cuh"

extern "C" __global__ void gn_update_dfas(const __grid_constant__ gn_update_arguments a)
{
    const uint32_t i = thread_number();
    if (i < a.count)
        a.table[a.first + i] = a.words[i];
    else if (i - a.count < a.pairs)
        a.table[a.words[2 * i - a.count]] = a.words[2 * i - a.count + 1];
}

extern "C" __global__ void gn_find_starts(const __grid_constant__ gn_expression_arguments a)
{
    find_starts(a, thread_number() / GN_WARP);
}

extern "C" __global__ void __launch_bounds__(GN_WARP *GN_WARP)
    gn_sum_tiles(const __grid_constant__ gn_expression_arguments a)
{
    sum_tiles(a);
}

extern "C" __global__ void gn_try_literals(const __grid_constant__ gn_expression_arguments a)
{
    if (thread_number() >= a.hit_count)
        return;
    const gn_hit &hit = a.hits[thread_number()];
    if (!a.is_dense || is_in_head(a, hit.start) == bool(a.tries_heads))
        try_hit(a, hit.pattern, hit.start);
}

extern "C" __global__ void __launch_bounds__(GN_PLAIN_THREADS, 4)
    gn_find_sequences(const __grid_constant__ gn_expression_arguments a)
{
    find_sequences(a);
}

extern "C" __global__ void gn_try_sequences(const __grid_constant__ gn_expression_arguments a)
{
    const uint32_t count = min(*a.end_count, a.end_capacity);
    for (uint32_t i = thread_number(); i < count; i += gridDim.x * blockDim.x)
        try_end(a, a.ends[i]);
}

extern "C" __global__ void gn_try_starts(const __grid_constant__ gn_expression_arguments a)
{
    try_starts(a, thread_number());
}

extern "C" __global__ void gn_list_units(const __grid_constant__ gn_expression_arguments a)
{
    list_units(a, thread_number() / GN_WARP);
}

extern "C" __global__ void gn_gather_units(const __grid_constant__ gn_gather_arguments a)
{
    gather_unit(a, thread_number() / GN_WARP);
}
