/* The size of a tile, and prefetching the next one. */
#ifndef GILLNET_ENGINE_CPU_FETCH_H
#define GILLNET_ENGINE_CPU_FETCH_H

#include "lib/match/text.h"

#include <stddef.h>

/* Every class passes over a tile while it is in the first cache. */
enum { GN_TILE = 8192 };

/* Brings the next tile near while this one keeps the core busy. It need not exist. */
GN_INLINE void gn_fetch_ahead(const uint8_t *bytes, size_t distance)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): a pointer may not leave its array */
    __builtin_prefetch((const void *)((uintptr_t)bytes + distance), 0, 2);
}

/* Quick passes share the prefetching of the next tile, so that memory is at work during them all.
 * Each takes `step` bytes for each 64 that it reads, from `ahead` on. */
struct gn_fetch {
    size_t ahead, step;
};

#define GN_FETCH_WHOLE_TILE ((struct gn_fetch){GN_TILE, 64})

GN_INLINE struct gn_fetch gn_divide_fetch(struct gn_fetch whole, uint32_t part, uint32_t parts)
{
    const size_t step = ((uint32_t)whole.step + parts - 1) / parts;
    return (struct gn_fetch){whole.ahead + part * step * (GN_TILE / 64), step};
}

GN_INLINE void gn_fetch_next(const uint8_t *tile, struct gn_fetch *fetch)
{
    gn_fetch_ahead(tile, fetch->ahead);
    fetch->ahead += fetch->step;
}

#endif
