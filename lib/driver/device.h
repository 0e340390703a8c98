/* An open GPU, as the library's own code uses it:
 *
 *     status = gillnet_gpu_open(ordinal, &gpu, error);
 *     status = gillnet_gpu_push(gpu, error);
 *     status = gn_gpu_check(gpu, gpu->cu->mem_alloc(&address, size), error, "allocating");
 *     gillnet_gpu_pop(gpu);
 *
 * Pushing fails once the context is lost, and in a forked child. To free things, push with
 * gn_gpu_push_to_free() and skip the driver's calls if it returns false. */
#ifndef GILLNET_DRIVER_DEVICE_H
#define GILLNET_DRIVER_DEVICE_H

#include "lib/driver/driver.h"

#include <gillnet/gpu.h>

#include <pthread.h>
#include <stdatomic.h>

struct gillnet_gpu {
    const struct gn_driver *cu;
    int ordinal;
    gillnet_gpu_info info;
    CUcontext context;

    _Atomic CUresult lost; /* the sticky error that ended the context, if any */
    pthread_mutex_t lock;  /* guards `embedded` */
    struct gn_embedded_module *embedded;
    struct gillnet_gpu *next;
};

/* Whether this process has that GPU open and usable. Never loads the driver and never waits. */
bool gn_gpu_is_open(int ordinal);

/* As gillnet_gpu_push(), but also for a lost context, whose pinned memory is still worth trying
 * to give back. */
bool gn_gpu_push_to_free(gillnet_gpu *gpu);

/* GILLNET_OK for CUDA_SUCCESS. Otherwise writes "GPU N: OPERATION: ERROR; REMEDY", and marks the
 * context lost if the error is sticky. */
gillnet_status gn_gpu_check(gillnet_gpu *gpu, CUresult result, gillnet_error *error,
                            const char *operation_format, ...)
    __attribute__((format(printf, 4, 5)));

/* Copies after the work that is queued on `stream`, and waits. It pushes the context itself. */
gillnet_status gn_gpu_copy_to_host(gillnet_gpu *gpu, void *to, const void *from, size_t size,
                                   CUstream stream, gillnet_error *error);

/* ---- The calls below need the context pushed. ---- */

/* Pinned host memory that kernels can address as *address. Free it with cu->host_free. */
gillnet_status gn_gpu_alloc_pinned(gillnet_gpu *gpu, size_t size, void **memory,
                                   CUdeviceptr *address, gillnet_error *error);

enum gn_memory_kind {
    GN_MEMORY_UNKNOWN, /* ordinary host memory, or no memory at all: the other fields are 0 */
    GN_MEMORY_PINNED,
    GN_MEMORY_MANAGED,
    GN_MEMORY_DEVICE
};

struct gn_memory_info {
    enum gn_memory_kind kind;
    int ordinal;
    CUdeviceptr start; /* of the allocation, or of the address range reserved for it */
    size_t size;
};

gillnet_status gn_gpu_locate(gillnet_gpu *gpu, const void *pointer, struct gn_memory_info *out,
                             gillnet_error *error);

/* A kernel of an embedded fat binary. It lasts as long as the process. */
struct gn_kernel {
    CUfunction function;
    const char *name;
    size_t max_shared_bytes; /* dynamic; its limit has been raised to all that the GPU has */
};

/* Finds the kernel `name`, a string that is kept, in what gillnet_embed_kernels() built in, which
 * is loaded once for each GPU. GILLNET_NO_DEVICE if that was built without nvcc (`size` is 0), or
 * cannot run on this GPU or driver. */
gillnet_status gn_gpu_kernel(gillnet_gpu *gpu, const unsigned char *image, size_t size,
                             const char *name, struct gn_kernel *out, gillnet_error *error);

/* Queues a one-dimensional launch of a kernel that takes one argument, which is copied. */
gillnet_status gn_gpu_launch(gillnet_gpu *gpu, const struct gn_kernel *kernel, unsigned blocks,
                             unsigned threads, size_t shared_bytes, CUstream stream,
                             const void *argument, gillnet_error *error);

#endif
