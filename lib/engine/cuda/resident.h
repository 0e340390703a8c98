/* A dictionary's copy on one GPU, which all threads share. Each call makes the GPU's context
 * current for as long as it needs it. */
#ifndef GILLNET_ENGINE_CUDA_RESIDENT_H
#define GILLNET_ENGINE_CUDA_RESIDENT_H

#include "lib/driver/device.h"
#include "lib/engine/cuda/probe_groups.h"
#include "lib/engine/engine.h"

struct gn_cuda {
    struct gn_engine engine;
    struct gn_lazy_table table;
    gillnet_gpu *gpu;
    struct gn_kernel find, find_addresses, fetch, fold, count_lines;
    CUdeviceptr memory;
    struct gn_view view;
    struct gn_gpu_tables tables;
    struct gn_pass passes[GN_PASS_KINDS];
    struct gn_sought_folds folds;
    atomic_bool is_copying_prefixes;
};

extern const unsigned char gn_engine_kernels[];
extern const size_t gn_engine_kernels_size;
extern const struct gn_engine_ops gn_cuda_ops;

/* These take one of its contexts. The first gives the text as the GPU addresses it. */
const struct gn_text *gn_cuda_loaded_text(void *self, CUstream *stream);
/* As `find` for short, plain literals, but into the GPU's memory, with its context pushed. The
 * count goes on past the capacity. */
gillnet_status gn_cuda_list_on_device(void *self, struct gn_span owned, struct gn_hit *hits,
                                      uint32_t capacity, uint64_t *count, gillnet_error *error);

void *gn_cuda_alloc_pinned(const struct gn_engine *engine, size_t size);
void gn_cuda_free_pinned(const struct gn_engine *engine, void *memory);
gillnet_status gn_cuda_check_input(const struct gn_engine *engine, const void *bytes, size_t size,
                                   gillnet_error *error);
gillnet_status gn_cuda_copy_to_host(const struct gn_engine *engine, void *to, const void *from,
                                    size_t size, void *cuda_stream, gillnet_error *error);

static inline void *gn_device_pointer(CUdeviceptr address)
{
    return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

static inline unsigned gn_blocks_for(size_t items, size_t in_block)
{
    return (unsigned)((items + in_block - 1) / in_block);
}

#endif
