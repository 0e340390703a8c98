#include "matrix.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };

double *allocate_doubles(size_t count)
{
    const size_t size = count * sizeof(double);
    void *memory = NULL;
    if (posix_memalign(&memory, size < HUGE_PAGE ? CACHE_LINE : HUGE_PAGE, size) != 0)
        return NULL;
    if (size >= HUGE_PAGE)
        madvise(memory, size, MADV_HUGEPAGE); /* only advice, so a refusal does no harm */
    return memory;
}
