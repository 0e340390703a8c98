#include "lib/engine/cuda/buffer.h"

#include "lib/base/memory.h"
#include "lib/base/portable.h"

enum { LEAST_BUFFER = 1 << 16 };

void gn_cuda_release(gillnet_gpu *gpu, struct gn_cuda_buffer *buffer)
{
    if (buffer->pinned)
        gpu->cu->host_free(buffer->pinned);
    else if (buffer->address)
        gpu->cu->mem_free(buffer->address);
    *buffer = (struct gn_cuda_buffer){0};
}

gillnet_status gn_cuda_reserve(gillnet_gpu *gpu, struct gn_cuda_buffer *buffer, size_t size,
                               bool is_pinned, gillnet_error *error)
{
    if (size <= buffer->size && buffer->size)
        return GILLNET_OK;
    struct gn_cuda_buffer larger = {.size = gn_round_up(GN_MAX(size + size / 8, 1), LEAST_BUFFER)};
    gn_cuda_release(gpu, buffer);
    void *pinned = NULL;
    const gillnet_status status =
        is_pinned ? gn_gpu_alloc_pinned(gpu, larger.size, &pinned, &larger.address, error)
                  : gn_gpu_check(gpu, gpu->cu->mem_alloc(&larger.address, larger.size), error,
                                 "allocating %zu bytes for a scan", larger.size);
    larger.pinned = pinned;
    if (status == GILLNET_OK)
        *buffer = larger;
    return status;
}
