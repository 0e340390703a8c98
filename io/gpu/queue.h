/* One thread's work for a GPU. After a failure the queue does nothing more, so a caller may ask for
 * several steps and look at the status once. */
#ifndef GILLNET_IO_GPU_QUEUE_H
#define GILLNET_IO_GPU_QUEUE_H

#include "lib/base/memory.h"
#include "lib/driver/device.h"

typedef enum kernel_name {
    GUESS_STARTS,
    MEASURE_PIECES,
    INFLATE_PIECES,
    LINK_WINDOWS,
    RESOLVE_WINDOWS,
    RESOLVE_PIECES,
    TAKE_CRCS,
    WALK_FRAMES,
    DECODE_LITERALS,
    DECODE_SEQUENCES,
    WRITE_FRAMES,
    CHECK_FRAMES,
    CHECK_TEXT,
    GATHER_LINES,
    COUNT_LINE_ENDS,
    LIST_LINE_ENDS,
    CHECK_JSON_LINES,
    KEEP_JSON_LINES,
    KERNEL_COUNT
} kernel_name;

/* A GPU that has this folder's kernels. There is nothing to free. */
typedef struct gpu_device {
    gillnet_gpu *gpu;
    struct gn_kernel kernels[KERNEL_COUNT];
    size_t free_bytes; /* of its memory, once those were loaded */
} gpu_device;

gillnet_status gpu_device_open(int ordinal, gpu_device *out, gillnet_error *error);

typedef struct gpu_queue {
    const gpu_device *device;
    CUstream stream;
    gillnet_status status;
    gillnet_error error;
} gpu_queue;

void queue_open(gpu_queue *queue, const gpu_device *device);
void queue_close(gpu_queue *queue); /* takes a zeroed one */

/* Memory on the device, or pinned on the host, where kernels know it by the same address. NULL
 * after a failure. */
void *queue_allocate(gpu_queue *queue, size_t size, bool is_pinned);
void queue_free(const gpu_queue *queue, void *memory, bool is_pinned);

/* Cuts an aligned array from the start of such memory. */
static inline void *take_scratch(uint8_t **scratch, size_t count, size_t size)
{
    void *taken = *scratch;
    *scratch += gn_round_up(count * size, 256);
    return taken;
}

void queue_launch(gpu_queue *queue, kernel_name name, size_t blocks, unsigned threads,
                  const void *arguments);
void queue_upload(gpu_queue *queue, void *to, const void *from, size_t size);
void queue_copy(gpu_queue *queue, void *to, const void *from, size_t size); /* within the device */
void queue_fill(gpu_queue *queue, void *to, unsigned char value, size_t size);

/* These two wait for all that was asked for, even after a failure, and say whether it went well. */
bool queue_download(gpu_queue *queue, void *to, const void *from, size_t size);
bool queue_wait(gpu_queue *queue);

#endif
