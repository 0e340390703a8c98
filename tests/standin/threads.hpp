/* CUDA's threads as fibers on the calling thread. One launch runs at a time. */
#ifndef GILLNET_TESTS_STANDIN_THREADS_HPP
#define GILLNET_TESTS_STANDIN_THREADS_HPP

#include <cstddef>
#include <cstdint>
#include <vector>

struct uint3 {
    unsigned x, y, z;
};

extern uint3 threadIdx, blockIdx, blockDim, gridDim;

namespace fake
{

constexpr unsigned WARP_LANES = 32;
constexpr unsigned MAX_BLOCK_THREADS = 1024;

struct kernel {
    const char *name;
    unsigned max_threads;
    std::vector<size_t> parameter_sizes;
    void (*run)(void **arguments);
};

/* Every kernel that was compiled for the host. */
std::vector<kernel> &kernels();

/* Something that a real GPU would answer with a fault, a hang or a wrong result. */
[[noreturn]] void misuse(const char *format, ...) __attribute__((format(printf, 1, 2)));

void run_grid(const kernel &code, uint3 grid, uint3 shape, size_t shared_bytes, void **arguments);

/* ---- For the running thread ---- */

void *dynamic_shared();
unsigned lane();
void yield();

/* Waits for the block, and returns how many of its threads voted true. */
unsigned block_barrier(bool vote);

/* Each waits for the lanes in `mask` that have not returned. */
using combiner = uint64_t (*)(uint64_t, uint64_t);
uint64_t warp_fold(unsigned mask, uint64_t value, combiner combine);
uint64_t warp_shuffle(unsigned mask, uint64_t value, unsigned source_lane);
unsigned warp_match(unsigned mask, uint64_t value);

} // namespace fake

#endif
