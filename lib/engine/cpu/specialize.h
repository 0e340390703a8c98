/* Compiles an instruction set's teddy_with(), pairs_with() and bloom_with() once for each shape of
 * probe. */
#ifndef GILLNET_ENGINE_CPU_SPECIALIZE_H
#define GILLNET_ENGINE_CPU_SPECIALIZE_H

#include "lib/engine/cpu/isa.h"

static void mark_by_teddy(const struct gn_teddy *teddy, uint32_t positions, const uint8_t *bytes,
                          uint32_t count, uint64_t *bitmap, struct gn_fetch fetch)
{
#pragma GCC unroll 6
    for (uint32_t constant = 1; constant <= GN_TEDDY_POSITIONS; constant++)
        if (positions == constant)
            teddy_with(teddy, constant, bytes, count, bitmap, fetch);
}

static void mark_by_pairs(const struct gn_pair_group *group, uint32_t tests,
                          const struct gn_pair_pass *pass, uint64_t *bitmap)
{
#pragma GCC unroll 6
    for (uint32_t constant = 2; constant <= GN_MOST_PAIR_TESTS; constant += 2)
        if (tests == constant)
            pairs_with(group, constant, pass, bitmap);
}

static void mark_by_bloom(const struct gn_class *c, const uint32_t *bloom, const uint8_t *bytes,
                          uint32_t count, uint64_t *bitmap)
{
    const bool is_wide = gn_bloom_is_wide(c->bloom_bits);
#pragma GCC unroll 4
    for (uint32_t stride = 1; stride <= GN_LONGEST_STRIDE; stride *= 2) {
        if (c->stride == stride && is_wide)
            bloom_with(c, bloom, bytes, count, bitmap, stride, true, true);
        else if (c->stride == stride && c->window > 4)
            bloom_with(c, bloom, bytes, count, bitmap, stride, true, false);
        else if (c->stride == stride)
            bloom_with(c, bloom, bytes, count, bitmap, stride, false, false);
    }
}

#endif
