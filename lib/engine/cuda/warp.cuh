/* What the 32 threads of a warp do together. */
#ifndef GILLNET_ENGINE_CUDA_WARP_CUH
#define GILLNET_ENGINE_CUDA_WARP_CUH

#include "lib/driver/kernel.cuh"
#include "lib/engine/cuda/arguments.h"

constexpr uint32_t EACH_BYTE = 0x01010101;

GN_INLINE uint32_t lane()
{
    return threadIdx.x % GN_WARP;
}

/* The shuffle shows the compiler that all lanes agree, so that it spares them checks. */
GN_INLINE uint32_t warp_number()
{
    return __shfl_sync(ALL_LANES, threadIdx.x / GN_WARP, 0);
}

/* How many of `lanes` come before this one. */
GN_INLINE uint32_t rank_among(unsigned lanes)
{
#ifdef GN_STANDIN
    const unsigned earlier = (1u << lane()) - 1;
#else
    unsigned earlier;
    asm("mov.u32 %0, %%lanemask_lt;" : "=r"(earlier));
#endif
    return __popc(lanes & earlier);
}

/* On the multiplier, which the compiler would leave idle in favour of the busier shifter. */
GN_INLINE uint32_t multiply_add(uint32_t a, uint32_t b, uint32_t c)
{
#ifdef GN_STANDIN
    return a * b + c;
#else
    asm("mad.lo.u32 %0, %1, %2, %0;" : "+r"(c) : "r"(a), "r"(b));
    return c;
#endif
}

/* These two keep the compiler from taking an address apart, and adding up the parts at each use. */
GN_INLINE uint32_t read_shared(const uint32_t *words, uint32_t number)
{
#ifdef GN_STANDIN
    return words[number];
#else
    uint32_t word;
    const uint32_t address = multiply_add(number, 4, uint32_t(__cvta_generic_to_shared(words)));
    asm("ld.shared.u32 %0, [%1];" : "=r"(word) : "r"(address));
    return word;
#endif
}

/* 0 if the word is not wanted. There is no branch, so reads overlap. */
GN_INLINE uint32_t read_global(const uint32_t *words, uint32_t number, bool is_wanted)
{
#ifdef GN_STANDIN
    return is_wanted ? words[number] : 0;
#else
    uint32_t word = 0;
    asm("mad.wide.u32 %0, %1, 4, %0;" : "+l"(words) : "r"(number));
    asm("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p ld.global.nc.u32 %0, [%1]; }"
        : "+r"(word)
        : "l"(words), "r"(uint32_t{is_wanted}));
    return word;
#endif
}

/* UINT32_MAX if there is none. The compiler would take three instructions. */
GN_INLINE uint32_t highest_bit(uint32_t word)
{
#ifdef GN_STANDIN
    return 31 - __clz(word);
#else
    asm("bfind.u32 %0, %0;" : "+r"(word));
    return word;
#endif
}

/* Fills each byte with its top bit. */
GN_INLINE uint32_t spread_tops(uint32_t word)
{
#ifdef GN_STANDIN
    return (word >> 7 & EACH_BYTE) * 0xFF;
#else
    asm("prmt.b32 %0, %0, 0, 0xBA98;" : "+r"(word));
    return word;
#endif
}

#endif
