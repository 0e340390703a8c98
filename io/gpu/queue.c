#include "io/gpu/queue.h"

extern const unsigned char io_kernels[];
extern const size_t io_kernels_size;

gillnet_status gpu_device_open(int ordinal, gpu_device *out, gillnet_error *error)
{
    static const char *const names[KERNEL_COUNT] = {[GUESS_STARTS] = "io_guess_starts",
                                                    [MEASURE_PIECES] = "io_measure_pieces",
                                                    [INFLATE_PIECES] = "io_inflate_pieces",
                                                    [LINK_WINDOWS] = "io_link_windows",
                                                    [RESOLVE_WINDOWS] = "io_resolve_windows",
                                                    [RESOLVE_PIECES] = "io_resolve_pieces",
                                                    [TAKE_CRCS] = "io_take_crcs",
                                                    [WALK_FRAMES] = "io_walk_frames",
                                                    [DECODE_LITERALS] = "io_decode_literals",
                                                    [DECODE_SEQUENCES] = "io_decode_sequences",
                                                    [WRITE_FRAMES] = "io_write_frames",
                                                    [CHECK_FRAMES] = "io_check_frames",
                                                    [CHECK_TEXT] = "io_check_text",
                                                    [GATHER_LINES] = "io_gather_lines",
                                                    [COUNT_LINE_ENDS] = "io_count_line_ends",
                                                    [LIST_LINE_ENDS] = "io_list_line_ends",
                                                    [CHECK_JSON_LINES] = "io_check_json_lines",
                                                    [KEEP_JSON_LINES] = "io_keep_json_lines"};
    gillnet_status status = gillnet_gpu_open(ordinal, &out->gpu, error);
    if (status != GILLNET_OK || (status = gillnet_gpu_push(out->gpu, error)) != GILLNET_OK)
        return status;
    for (size_t i = 0; status == GILLNET_OK && i < KERNEL_COUNT; i++)
        status =
            gn_gpu_kernel(out->gpu, io_kernels, io_kernels_size, names[i], &out->kernels[i], error);
    size_t all_bytes;
    if (status == GILLNET_OK)
        status = gn_gpu_check(out->gpu, out->gpu->cu->mem_info(&out->free_bytes, &all_bytes), error,
                              "asking for its free memory");
    gillnet_gpu_pop(out->gpu);
    return status;
}

/* The driver, with the GPU's context current until leave(); or NULL. */
static const struct gn_driver *enter(gpu_queue *queue)
{
    if (queue->status == GILLNET_OK)
        queue->status = gillnet_gpu_push(queue->device->gpu, &queue->error);
    return queue->status == GILLNET_OK ? queue->device->gpu->cu : NULL;
}

static void leave(gpu_queue *queue, CUresult result)
{
    if (queue->status == GILLNET_OK)
        queue->status = gn_gpu_check(queue->device->gpu, result, &queue->error, "unpacking input");
    gillnet_gpu_pop(queue->device->gpu);
}

void queue_open(gpu_queue *queue, const gpu_device *device)
{
    *queue = (gpu_queue){.device = device};
    const struct gn_driver *cu = enter(queue);
    if (cu)
        leave(queue, cu->stream_create(&queue->stream, CU_STREAM_NON_BLOCKING));
}

void queue_close(gpu_queue *queue)
{
    if (queue->stream && gn_gpu_push_to_free(queue->device->gpu)) {
        queue->device->gpu->cu->stream_destroy(queue->stream);
        gillnet_gpu_pop(queue->device->gpu);
    }
}

void *queue_allocate(gpu_queue *queue, size_t size, bool is_pinned)
{
    const struct gn_driver *cu = enter(queue);
    CUdeviceptr address = 0;
    void *pinned = NULL;
    if (cu && is_pinned)
        queue->status =
            gn_gpu_alloc_pinned(queue->device->gpu, size, &pinned, &address, &queue->error);
    if (cu)
        leave(queue, is_pinned ? CUDA_SUCCESS : cu->mem_alloc(&address, size));
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return is_pinned ? pinned : (void *)(uintptr_t)address;
}

void queue_free(const gpu_queue *queue, void *memory, bool is_pinned)
{
    if (!memory || !gn_gpu_push_to_free(queue->device->gpu))
        return;
    if (is_pinned)
        queue->device->gpu->cu->host_free(memory);
    else
        queue->device->gpu->cu->mem_free((uintptr_t)memory);
    gillnet_gpu_pop(queue->device->gpu);
}

void queue_launch(gpu_queue *queue, kernel_name name, size_t blocks, unsigned threads,
                  const void *arguments)
{
    if (!blocks || !enter(queue))
        return;
    queue->status =
        gn_gpu_launch(queue->device->gpu, &queue->device->kernels[name], (unsigned)blocks, threads,
                      0, queue->stream, arguments, &queue->error);
    leave(queue, CUDA_SUCCESS);
}

void queue_upload(gpu_queue *queue, void *to, const void *from, size_t size)
{
    const struct gn_driver *cu = enter(queue);
    if (cu)
        leave(queue, cu->copy_to_device_async((uintptr_t)to, from, size, queue->stream));
}

void queue_copy(gpu_queue *queue, void *to, const void *from, size_t size)
{
    const struct gn_driver *cu = enter(queue);
    if (cu)
        leave(queue, cu->copy_on_device_async((uintptr_t)to, (uintptr_t)from, size, queue->stream));
}

void queue_fill(gpu_queue *queue, void *to, unsigned char value, size_t size)
{
    const struct gn_driver *cu = enter(queue);
    if (cu)
        leave(queue, cu->memset_async((uintptr_t)to, value, size, queue->stream));
}

/* A copy that had to wait for a kernel would hold up other threads' work behind it. */
bool queue_download(gpu_queue *queue, void *to, const void *from, size_t size)
{
    if (queue_wait(queue) && size)
        queue->status =
            gn_gpu_copy_to_host(queue->device->gpu, to, from, size, queue->stream, &queue->error);
    return queue->status == GILLNET_OK;
}

bool queue_wait(gpu_queue *queue)
{
    if (enter(queue) || gn_gpu_push_to_free(queue->device->gpu))
        leave(queue, queue->device->gpu->cu->stream_synchronize(queue->stream));
    return queue->status == GILLNET_OK;
}
