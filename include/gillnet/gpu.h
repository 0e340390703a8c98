/* A checked layer over NVIDIA's driver, which is opened at run time. Nothing here needs
 * CUDA's headers or libraries. Without a driver, a call that needs one fails with
 * GILLNET_NO_DEVICE and says what is missing.
 *
 * A call that makes an object gives it to the caller in *out, which is NULL on failure.
 * Every free accepts NULL. Any thread may make any call, and the thread's current CUDA
 * context is the same afterwards. */
#ifndef GILLNET_GPU_H
#define GILLNET_GPU_H

#include <gillnet/status.h>

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Devices ---- */

/* One GPU and its primary context, which the CUDA runtime uses too. It is shared by the
 * whole process and lasts as long, so there is nothing to free. A forked child cannot use it. */
typedef struct gillnet_gpu gillnet_gpu;

/* The newest CUDA that the driver runs, as 1000 * major + 10 * minor. Works even when the
 * driver is too old or finds no GPU. */
GILLNET_API gillnet_status gillnet_gpu_driver_version(int *version, gillnet_error *error);

/* Succeeds only if there is at least one GPU; otherwise *count is 0. */
GILLNET_API gillnet_status gillnet_gpu_count(int *count, gillnet_error *error);

typedef struct gillnet_gpu_info {
    size_t struct_size;
    char name[256];
    int compute_capability; /* 10 * major + minor */
    int multiprocessors;
    size_t memory_bytes;
    size_t l2_bytes;
    size_t shared_bytes_per_block; /* the most that a kernel can ask for */
} gillnet_gpu_info;

/* Fills `info`, whose struct_size the caller has set, without starting a context. */
GILLNET_API gillnet_status gillnet_gpu_describe(int ordinal, gillnet_gpu_info *info,
                                                gillnet_error *error);

GILLNET_API gillnet_status gillnet_gpu_open(int ordinal, gillnet_gpu **out, gillnet_error *error);

/* Makes the GPU's context current on this thread until the matching pop, for calls to the
 * driver, the runtime or libraries such as cuSOLVER. Pop only after a push that succeeded. */
GILLNET_API gillnet_status gillnet_gpu_push(gillnet_gpu *gpu, gillnet_error *error);
GILLNET_API void gillnet_gpu_pop(gillnet_gpu *gpu);

/* Waits for all of the process's work on the GPU, and reports a kernel's fault. After such
 * a fault the context is lost: every later call on this GPU fails. */
GILLNET_API gillnet_status gillnet_gpu_synchronize(gillnet_gpu *gpu, gillnet_error *error);

#ifdef __cplusplus
}
#endif

#endif
