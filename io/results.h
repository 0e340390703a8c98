/* For a scan that is begun again after some of its results were given out. */
#ifndef GILLNET_IO_RESULTS_H
#define GILLNET_IO_RESULTS_H

#include "lib/base/bytes.h"

#include <gillnet/gillnet.h>

static inline char terminator_of(const gillnet_query *query)
{
    return query->flags & GILLNET_NUL_ENDS_LINES ? '\0' : '\n';
}

/* The results without their first `size` bytes and their first `count` matches. */
static inline gillnet_results results_after(gillnet_results results, size_t size, size_t count,
                                            char terminator)
{
    results.matches += count;
    results.count -= count;
    if (results.forms)
        results.forms += count;
    results.line += results.line ? gn_count_byte(results.bytes, size, terminator) : 0;
    results.bytes += size;
    results.offset += size;
    results.size -= size;
    return results;
}

#endif
