/* Memory that a thread's kernels use, and that grows as they need. The context must be pushed. */
#ifndef GILLNET_ENGINE_CUDA_BUFFER_H
#define GILLNET_ENGINE_CUDA_BUFFER_H

#include "lib/driver/device.h"

struct gn_cuda_buffer {
    CUdeviceptr address;
    uint8_t *pinned; /* NULL for one in device memory */
    size_t size;
};

/* Its contents are lost if it grows. No work may be in flight on it. */
gillnet_status gn_cuda_reserve(gillnet_gpu *gpu, struct gn_cuda_buffer *buffer, size_t size,
                               bool is_pinned, gillnet_error *error);
void gn_cuda_release(gillnet_gpu *gpu, struct gn_cuda_buffer *buffer);

#endif
