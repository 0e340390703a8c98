/* The kernels that unpack input and look at it, which are loaded as one module. */
#include "io/gpu/checksums.cuh"
#include "io/gpu/guess.cuh"
#include "io/gpu/inflate.cuh"
#include "io/gpu/json_lines.cuh"
#include "io/gpu/resolve.cuh"
#include "io/gpu/text.cuh"
#include "io/gpu/zstd_frames.cuh"

extern "C" __global__ void __launch_bounds__(WARP)
    io_guess_starts(const __grid_constant__ gzip_arguments arguments)
{
    guess_start(arguments, blockIdx.x);
}

extern "C" __global__ void __launch_bounds__(WARP)
    io_measure_pieces(const __grid_constant__ gzip_arguments arguments)
{
    measure_piece(arguments, blockIdx.x);
}

extern "C" __global__ void __launch_bounds__(WARP)
    io_inflate_pieces(const __grid_constant__ gzip_arguments arguments)
{
    inflate_piece(arguments, blockIdx.x);
}

extern "C" __global__ void __launch_bounds__(WIDE_THREADS)
    io_link_windows(const __grid_constant__ gzip_arguments arguments)
{
    link_windows(arguments, blockIdx.x);
}

extern "C" __global__ void __launch_bounds__(WIDE_THREADS)
    io_resolve_windows(const __grid_constant__ gzip_arguments arguments)
{
    resolve_windows(arguments);
}

extern "C" __global__ void __launch_bounds__(WIDE_THREADS)
    io_resolve_pieces(const __grid_constant__ gzip_arguments arguments)
{
    resolve_piece(arguments, blockIdx.x);
}

extern "C" __global__ void __launch_bounds__(PLAIN_THREADS)
    io_take_crcs(const __grid_constant__ gzip_arguments arguments)
{
    take_crcs(arguments, blockIdx.x * blockDim.x + threadIdx.x);
}

extern "C" __global__ void __launch_bounds__(WARP)
    io_walk_frames(const __grid_constant__ zstd_arguments arguments)
{
    walk_frame(arguments, blockIdx.x);
}

extern "C" __global__ void __launch_bounds__(WARP)
    io_decode_literals(const __grid_constant__ zstd_arguments arguments)
{
    decode_literals(arguments, arguments.blocks[blockIdx.x]);
}

extern "C" __global__ void __launch_bounds__(WARP)
    io_decode_sequences(const __grid_constant__ zstd_arguments arguments)
{
    decode_sequences(arguments, arguments.blocks[blockIdx.x]);
}

extern "C" __global__ void __launch_bounds__(FRAME_THREADS, 2)
    io_write_frames(const __grid_constant__ zstd_arguments arguments)
{
    write_frame(arguments, arguments.frames[blockIdx.x]);
}

extern "C" __global__ void __launch_bounds__(WARP)
    io_check_frames(const __grid_constant__ zstd_arguments arguments)
{
    check_frame(arguments, arguments.frames[blockIdx.x]);
}

extern "C" __global__ void __launch_bounds__(PLAIN_THREADS)
    io_check_text(const __grid_constant__ check_arguments arguments)
{
    check_chunk(arguments, blockIdx.x * blockDim.x + threadIdx.x);
}

extern "C" __global__ void __launch_bounds__(WARP)
    io_gather_lines(const __grid_constant__ line_arguments arguments)
{
    gather_lines(arguments, blockIdx.x);
}

extern "C" __global__ void __launch_bounds__(WARP)
    io_count_line_ends(const __grid_constant__ json_arguments arguments)
{
    find_line_ends<false>(arguments, blockIdx.x);
}

extern "C" __global__ void __launch_bounds__(WARP)
    io_list_line_ends(const __grid_constant__ json_arguments arguments)
{
    find_line_ends<true>(arguments, blockIdx.x);
}

extern "C" __global__ void __launch_bounds__(PLAIN_THREADS)
    io_check_json_lines(const __grid_constant__ json_arguments arguments)
{
    check_json_line(arguments, blockIdx.x * blockDim.x + threadIdx.x);
}

extern "C" __global__ void __launch_bounds__(PLAIN_THREADS)
    io_keep_json_lines(const __grid_constant__ json_arguments arguments)
{
    keep_json_line(arguments, blockIdx.x * blockDim.x + threadIdx.x);
}
