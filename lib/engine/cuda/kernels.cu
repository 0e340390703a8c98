/* The CUDA engine's kernels, which are loaded as one module. */
#include "lib/engine/cuda/addresses.cuh"
#include "lib/engine/cuda/fetch.cuh"
#include "lib/engine/cuda/fill.cuh"
#include "lib/engine/cuda/find.cuh"
#include "lib/engine/cuda/fold.cuh"
#include "lib/engine/cuda/lines.cuh"
#include "lib/engine/cuda/prefixes.cuh"

extern "C" __global__ void __launch_bounds__(GN_FIND_THREADS, 1)
    gn_find(const __grid_constant__ gn_find_arguments arguments)
{
    find(arguments, false);
}

extern "C" __global__ void __launch_bounds__(GN_FIND_THREADS, 1)
    gn_find_in_full(const __grid_constant__ gn_find_arguments arguments)
{
    find(arguments, true);
}

extern "C" __global__ void __launch_bounds__(GN_PLAIN_THREADS, 4)
    gn_find_addresses(const __grid_constant__ gn_find_arguments arguments)
{
    find_addresses(arguments);
}

extern "C" __global__ void __launch_bounds__(GN_PLAIN_THREADS, 4)
    gn_find_prefixes(const __grid_constant__ gn_prefix_arguments arguments)
{
    find_prefixes(arguments.search, arguments.table);
}

extern "C" __global__ void gn_fill_blooms(const __grid_constant__ gn_fill_arguments arguments)
{
    fill_blooms(arguments.view, arguments.pass);
}

extern "C" __global__ void gn_fill_tables(const __grid_constant__ gn_table_arguments arguments)
{
    fill_tables(arguments);
}

extern "C" __global__ void __launch_bounds__(GN_FETCH_THREADS)
    gn_fetch(const __grid_constant__ gn_fetch_arguments arguments)
{
    fetch_chunks(arguments);
}

extern "C" __global__ void gn_fold(const __grid_constant__ gn_fold_arguments arguments)
{
    fold_chunk(arguments, blockIdx.x * blockDim.x + threadIdx.x);
}

extern "C" __global__ void gn_count_lines(const __grid_constant__ gn_count_arguments arguments)
{
    count_piece(arguments, (blockIdx.x * blockDim.x + threadIdx.x) / GN_WARP);
}
