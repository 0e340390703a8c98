/* CUDA C++ for the host compiler: included before each kernel file. */
#ifndef GILLNET_TESTS_STANDIN_CUDA_SHIM_HPP
#define GILLNET_TESTS_STANDIN_CUDA_SHIM_HPP

#include "threads.hpp"

#include <cassert>
#include <cstdio>
#include <cstring>
#include <type_traits>
#include <utility>

/* NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses): CUDA's own names */

#define GN_STANDIN 1
#define __CUDACC__ 1
#define __CUDA_ARCH__ 750
#define __host__
#define __device__
#define __constant__
#define __grid_constant__
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __shared__ static /* one block runs at a time */
#define GN_DYNAMIC_SHARED(type, name) type *const name = static_cast<type *>(fake::dynamic_shared())

/* list_kernels.py looks for these two in the preprocessor's output. */
#ifndef STANDIN_LISTING
#define __global__
#define __launch_bounds__(...)
#endif

constexpr int warpSize = fake::WARP_LANES;

struct alignas(8) uint2 {
    unsigned x, y;
};
struct alignas(16) uint4 {
    unsigned x, y, z, w;
};
struct alignas(16) ulonglong2 {
    unsigned long long x, y;
};

namespace fake
{

template <class T> using same = typename std::common_type<T>::type;

template <class T> uint64_t to_bits(T value)
{
    static_assert(sizeof value <= sizeof(uint64_t), "a warp exchanges at most 8 bytes");
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof value);
    return bits;
}

template <class T> T shuffle(unsigned mask, T value, unsigned source_lane)
{
    const uint64_t bits = warp_shuffle(mask, to_bits(value), source_lane);
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* A GPU faults on a misaligned access, which x86 would let through. */
template <class T> T *aligned(T *address)
{
    if (reinterpret_cast<uintptr_t>(address) % alignof(T) != 0)
        misuse("misaligned access of %zu bytes at %p", sizeof(T), (const void *)address);
    return address;
}

template <class T> T replace(T *address, T value)
{
    return std::exchange(*aligned(address), value);
}

template <class... Parameters, size_t... I>
void call(void (*function)(Parameters...), void **arguments, std::index_sequence<I...>)
{
    (void)arguments;
    function(*static_cast<Parameters *>(arguments[I])...);
}

template <auto function, class... Parameters>
bool add_kernel(void (*)(Parameters...), const char *name, unsigned max_threads, unsigned = 0)
{
    kernels().push_back(kernel{name, max_threads, {sizeof(Parameters)...}, [](void **arguments) {
                                   call(function, arguments,
                                        std::index_sequence_for<Parameters...>{});
                               }});
    return true;
}

} // namespace fake

/* clang-format off */

inline uint2 make_uint2(unsigned x, unsigned y) { return {x, y}; }
inline uint4 make_uint4(unsigned x, unsigned y, unsigned z, unsigned w) { return {x, y, z, w}; }

template <class A, class B> std::common_type_t<A, B> min(A a, B b)
{ using T = std::common_type_t<A, B>; return T(a) < T(b) ? T(a) : T(b); }
template <class A, class B> std::common_type_t<A, B> max(A a, B b)
{ using T = std::common_type_t<A, B>; return T(a) > T(b) ? T(a) : T(b); }

/* ---- Barriers, votes and shuffles ---- */

inline void __syncthreads() { fake::block_barrier(false); }
inline int __syncthreads_count(int vote) { return int(fake::block_barrier(vote != 0)); }
inline int __syncthreads_or(int vote) { return fake::block_barrier(vote != 0) != 0; }
inline int __syncthreads_and(int vote) { return fake::block_barrier(vote == 0) == 0; }
inline void __threadfence() { fake::yield(); }
inline void __threadfence_block() { fake::yield(); }
inline void __threadfence_system() { fake::yield(); }
inline void __nanosleep(unsigned) { fake::yield(); }
[[noreturn]] inline void __trap() { fake::misuse("a kernel called __trap()"); }

/* A GPU may run any lanes apart, so this is always a legal answer. */
inline unsigned __activemask() { return 1u << fake::lane(); }

#define STANDIN_FOLD(name, combined) \
    inline unsigned name(unsigned mask, unsigned value) \
    { return unsigned(fake::warp_fold(mask, value, [](uint64_t a, uint64_t b) { return combined; })); }
STANDIN_FOLD(__reduce_add_sync, a + b)
STANDIN_FOLD(__reduce_min_sync, min(a, b))
STANDIN_FOLD(__reduce_max_sync, max(a, b))
STANDIN_FOLD(__reduce_and_sync, a & b)
STANDIN_FOLD(__reduce_or_sync, a | b)
STANDIN_FOLD(__reduce_xor_sync, a ^ b)

inline void __syncwarp(unsigned mask = ~0u) { __reduce_and_sync(mask, 0); }
inline unsigned __ballot_sync(unsigned mask, int vote)
{ return __reduce_or_sync(mask, unsigned(vote != 0) << fake::lane()); }
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }
template <class T> unsigned __match_any_sync(unsigned mask, T value)
{ return fake::warp_match(mask, fake::to_bits(value)); }

template <class T> T __shfl_sync(unsigned mask, T value, int source, unsigned width = 32)
{ return fake::shuffle(mask, value, (fake::lane() & ~(width - 1)) | (unsigned(source) & (width - 1))); }
template <class T> T __shfl_up_sync(unsigned mask, T value, unsigned delta, unsigned width = 32)
{ return fake::shuffle(mask, value, fake::lane() - (fake::lane() % width >= delta ? delta : 0)); }
template <class T> T __shfl_down_sync(unsigned mask, T value, unsigned delta, unsigned width = 32)
{ return fake::shuffle(mask, value, fake::lane() + (fake::lane() % width + delta < width ? delta : 0)); }
template <class T> T __shfl_xor_sync(unsigned mask, T value, int flip, unsigned width = 32)
{
    const unsigned source = fake::lane() ^ (unsigned(flip) % 32);
    return fake::shuffle(mask, value, source / width > fake::lane() / width ? fake::lane() : source);
}

/* ---- Memory. No thread is ever interrupted, so plain updates are atomic. ---- */

#define STANDIN_ATOMIC(name, updated) \
    template <class T> T name(T *address, fake::same<T> value) \
    { const T old = *fake::aligned(address); *address = updated; return old; }
STANDIN_ATOMIC(atomicAdd, old + value)
STANDIN_ATOMIC(atomicSub, old - value)
STANDIN_ATOMIC(atomicMin, min(old, value))
STANDIN_ATOMIC(atomicMax, max(old, value))
STANDIN_ATOMIC(atomicAnd, old & value)
STANDIN_ATOMIC(atomicOr, old | value)
STANDIN_ATOMIC(atomicXor, old ^ value)
STANDIN_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
STANDIN_ATOMIC(atomicExch, value)
template <class T> T atomicCAS(T *address, fake::same<T> expected, fake::same<T> value)
{ return fake::replace(address, *address == expected ? value : *address); }

template <class T> T __ldg(const T *address) { return *fake::aligned(address); }
template <class T> T __ldca(const T *address) { return __ldg(address); }
template <class T> T __ldcg(const T *address) { return __ldg(address); }
template <class T> T __ldcs(const T *address) { return __ldg(address); }
template <class T> void __stcg(T *address, fake::same<T> value) { *fake::aligned(address) = value; }
template <class T> void __stcs(T *address, fake::same<T> value) { __stcg(address, value); }

/* ---- Integers ---- */

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __ffs(unsigned x) { return x ? __builtin_ctz(x) + 1 : 0; }
inline int __ffsll(unsigned long long x) { return x ? __builtin_ctzll(x) + 1 : 0; }
inline int __clz(unsigned x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(unsigned long long x) { return x ? __builtin_clzll(x) : 64; }
inline unsigned __brev(unsigned x)
{
    x = (x >> 1 & 0x55555555) | (x & 0x55555555) << 1;
    x = (x >> 2 & 0x33333333) | (x & 0x33333333) << 2;
    return __builtin_bswap32((x >> 4 & 0x0F0F0F0F) | (x & 0x0F0F0F0F) << 4);
}
inline unsigned __umulhi(unsigned a, unsigned b) { return unsigned(uint64_t{a} * b >> 32); }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b)
{ return uint64_t(__uint128_t{a} * b >> 64); }

inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift)
{ return unsigned((uint64_t{high} << 32 | low) >> min(shift, 32u)); }
inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift)
{ return unsigned((uint64_t{high} << 32 | low) << min(shift, 32u) >> 32); }
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift)
{ return __funnelshift_rc(low, high, shift % 32); }
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift)
{ return __funnelshift_lc(low, high, shift % 32); }

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector)
{
    unsigned result = 0;
    for (unsigned i = 0; i < 4; i++)
        result |= unsigned((uint64_t{high} << 32 | low) >> (selector >> 4 * i & 7) * 8 & 0xFF) << 8 * i;
    return result;
}

inline unsigned __dp4a(unsigned a, unsigned b, unsigned sum)
{
    for (unsigned i = 0; i < 32; i += 8)
        sum += (a >> i & 0xFF) * (b >> i & 0xFF);
    return sum;
}
inline int __dp4a(int a, int b, int sum)
{
    for (unsigned i = 0; i < 32; i += 8)
        sum += int8_t(a >> i) * int8_t(b >> i);
    return sum;
}

#define STANDIN_BYTEWISE(name, byte) \
    inline unsigned name(unsigned left, unsigned right) \
    { \
        unsigned result = 0; \
        for (unsigned i = 0; i < 32; i += 8) { \
            const unsigned a = left >> i & 0xFF, b = right >> i & 0xFF; \
            result |= ((byte) & 0xFFu) << i; \
        } \
        return result; \
    }
STANDIN_BYTEWISE(__vadd4, a + b)
STANDIN_BYTEWISE(__vsub4, a - b)
STANDIN_BYTEWISE(__vcmpeq4, a == b ? 0xFF : 0)
STANDIN_BYTEWISE(__vcmpne4, a != b ? 0xFF : 0)
STANDIN_BYTEWISE(__vcmpltu4, a < b ? 0xFF : 0)
STANDIN_BYTEWISE(__vcmpleu4, a <= b ? 0xFF : 0)
STANDIN_BYTEWISE(__vcmpgtu4, a > b ? 0xFF : 0)
STANDIN_BYTEWISE(__vcmpgeu4, a >= b ? 0xFF : 0)

/* clang-format on */
/* NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses) */

#endif
