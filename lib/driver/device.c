/* Finds GPUs and shares their primary contexts. */
#include "lib/driver/device.h"

#include "lib/base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* The list only grows, at its head, so readers need no lock. */
static _Atomic(gillnet_gpu *) open_gpus;
static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;

static gillnet_gpu *find_open(int ordinal)
{
    gillnet_gpu *gpu = atomic_load(&open_gpus);
    while (gpu && gpu->ordinal != ordinal)
        gpu = gpu->next;
    return gpu;
}

bool gn_gpu_is_open(int ordinal)
{
    gillnet_gpu *gpu = find_open(ordinal);
    return gpu && atomic_load(&gpu->lost) == CUDA_SUCCESS && !gn_driver_is_inherited();
}

gillnet_status gillnet_gpu_count(int *count, gillnet_error *error)
{
    *count = 0;
    const struct gn_driver *cu;
    const gillnet_status status = gn_driver_open(&cu, error);
    if (status != GILLNET_OK)
        return status;
    CUresult result = cu->device_count(count);
    if (result == CUDA_SUCCESS && *count == 0)
        result = CUDA_ERROR_NO_DEVICE;
    return result == CUDA_SUCCESS ? GILLNET_OK : gn_driver_fail(cu, result, "counting GPUs", error);
}

static CUresult read_properties(const struct gn_driver *cu, CUdevice device, gillnet_gpu_info *info)
{
    enum { MAJOR, MINOR, MULTIPROCESSORS, L2, SHARED, COUNT };
    static const int attributes[COUNT] = {
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
        CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE,
        CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN};
    int values[COUNT] = {0};

    *info = (gillnet_gpu_info){.struct_size = sizeof *info};
    CUresult result = cu->device_name(info->name, (int)sizeof info->name, device);
    if (result == CUDA_SUCCESS)
        result = cu->device_memory(&info->memory_bytes, device);
    for (int i = 0; i < COUNT && result == CUDA_SUCCESS; i++)
        result = cu->device_attribute(&values[i], attributes[i], device);
    info->compute_capability = 10 * values[MAJOR] + values[MINOR];
    info->multiprocessors = values[MULTIPROCESSORS];
    info->l2_bytes = (size_t)values[L2];
    info->shared_bytes_per_block = (size_t)values[SHARED];
    return result;
}

static gillnet_status find_device(const struct gn_driver *cu, int ordinal, CUdevice *device,
                                  gillnet_gpu_info *info, gillnet_error *error)
{
    int count;
    const gillnet_status status = gillnet_gpu_count(&count, error);
    if (status != GILLNET_OK)
        return status;
    if (ordinal < 0 || ordinal >= count)
        return gn_fail(error, GILLNET_NO_DEVICE,
                       "there is no GPU %d: the driver shows %d, numbered from 0", ordinal, count);
    CUresult result = cu->device_get(device, ordinal);
    if (result == CUDA_SUCCESS)
        result = read_properties(cu, *device, info);
    if (result != CUDA_SUCCESS)
        return gn_driver_fail(cu, result, "reading a GPU's properties", error);
    return GILLNET_OK;
}

gillnet_status gillnet_gpu_describe(int ordinal, gillnet_gpu_info *info, gillnet_error *error)
{
    const struct gn_driver *cu;
    CUdevice device;
    gillnet_gpu_info ours;
    gillnet_status status = gn_driver_open(&cu, error);
    if (status == GILLNET_OK)
        status = find_device(cu, ordinal, &device, &ours, error);
    if (status == GILLNET_OK)
        gn_export_struct(info, &ours, sizeof ours);
    return status;
}

/* The context is never released: starting it again would cost a tenth of a second. */
static gillnet_status add_gpu(const struct gn_driver *cu, int ordinal, gillnet_error *error)
{
    gillnet_gpu *gpu = malloc(sizeof *gpu);
    if (!gpu)
        return gn_fail_memory(error, "a GPU's description");
    *gpu = (gillnet_gpu){.cu = cu,
                         .ordinal = ordinal,
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .next = atomic_load(&open_gpus)};
    CUdevice device = 0;
    gillnet_status status = find_device(cu, ordinal, &device, &gpu->info, error);
    if (status == GILLNET_OK)
        status = gn_gpu_check(gpu, cu->context_retain(&gpu->context, device), error,
                              "starting its context");
    if (status == GILLNET_OK)
        atomic_store(&open_gpus, gpu);
    else
        free(gpu);
    return status;
}

static gillnet_status check_not_lost(gillnet_gpu *gpu, gillnet_error *error)
{
    return gn_gpu_check(gpu, atomic_load(&gpu->lost), error,
                        "lost to this process since an earlier error");
}

gillnet_status gillnet_gpu_open(int ordinal, gillnet_gpu **out, gillnet_error *error)
{
    *out = NULL;
    const struct gn_driver *cu;
    gillnet_status status = gn_driver_open(&cu, error);
    if (status == GILLNET_OK && !find_open(ordinal)) {
        pthread_mutex_lock(&opening);
        if (!find_open(ordinal))
            status = add_gpu(cu, ordinal, error);
        pthread_mutex_unlock(&opening);
    }
    if (status != GILLNET_OK)
        return status;
    gillnet_gpu *gpu = find_open(ordinal);
    status = check_not_lost(gpu, error);
    if (status == GILLNET_OK)
        *out = gpu;
    return status;
}

gillnet_status gn_gpu_check(gillnet_gpu *gpu, CUresult result, gillnet_error *error,
                            const char *operation_format, ...)
{
    if (result == CUDA_SUCCESS)
        return GILLNET_OK;
    CUresult healthy = CUDA_SUCCESS;
    if (gn_driver_error_is_sticky(result))
        atomic_compare_exchange_strong(&gpu->lost, &healthy, result);

    char operation[512];
    const int used = snprintf(operation, sizeof operation, "GPU %d: ", gpu->ordinal);
    va_list arguments;
    va_start(arguments, operation_format);
    vsnprintf(operation + used, sizeof operation - (size_t)used, operation_format, arguments);
    va_end(arguments);
    return gn_driver_fail(gpu->cu, result, operation, error);
}

gillnet_status gillnet_gpu_push(gillnet_gpu *gpu, gillnet_error *error)
{
    if (!gpu)
        return gn_fail(error, GILLNET_NO_DEVICE, "no GPU is open: gillnet_gpu_open() says why");
    gillnet_status status = gn_driver_check_process(error);
    if (status == GILLNET_OK)
        status = check_not_lost(gpu, error);
    if (status == GILLNET_OK)
        status = gn_gpu_check(gpu, gpu->cu->context_push(gpu->context), error,
                              "making its context current");
    return status;
}

bool gn_gpu_push_to_free(gillnet_gpu *gpu)
{
    return !gn_driver_is_inherited() && gpu->cu->context_push(gpu->context) == CUDA_SUCCESS;
}

void gillnet_gpu_pop(gillnet_gpu *gpu)
{
    CUcontext popped;
    gn_gpu_check(gpu, gpu->cu->context_pop(&popped), NULL, "restoring the thread's context");
}

gillnet_status gillnet_gpu_synchronize(gillnet_gpu *gpu, gillnet_error *error)
{
    gillnet_status status = gillnet_gpu_push(gpu, error);
    if (status != GILLNET_OK)
        return status;
    status = gn_gpu_check(gpu, gpu->cu->context_synchronize(), error, "waiting for its work");
    gillnet_gpu_pop(gpu);
    return status;
}

gillnet_status gn_gpu_copy_to_host(gillnet_gpu *gpu, void *to, const void *from, size_t size,
                                   CUstream stream, gillnet_error *error)
{
    const gillnet_status status = gillnet_gpu_push(gpu, error);
    if (status != GILLNET_OK)
        return status;
    const CUresult queued = gpu->cu->copy_to_host_async(to, (uintptr_t)from, size, stream);
    const CUresult waited = gpu->cu->stream_synchronize(stream);
    gillnet_gpu_pop(gpu);
    return gn_gpu_check(gpu, queued != CUDA_SUCCESS ? queued : waited, error,
                        "copying part of the input from it");
}

gillnet_status gn_gpu_alloc_pinned(gillnet_gpu *gpu, size_t size, void **memory,
                                   CUdeviceptr *address, gillnet_error *error)
{
    CUresult result =
        gpu->cu->host_alloc(memory, size, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
    if (result == CUDA_SUCCESS) {
        result = gpu->cu->host_device_address(address, *memory, 0);
        if (result != CUDA_SUCCESS)
            gpu->cu->host_free(*memory);
    }
    if (result != CUDA_SUCCESS) {
        *memory = NULL;
        *address = 0;
    }
    return gn_gpu_check(gpu, result, error, "pinning %zu bytes of host memory", size);
}

gillnet_status gn_gpu_locate(gillnet_gpu *gpu, const void *pointer, struct gn_memory_info *out,
                             gillnet_error *error)
{
    unsigned type = 0;
    unsigned managed = 0;
    struct gn_memory_info found = {0};
    int attributes[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                        CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    void *values[] = {&type, &managed, &found.ordinal, &found.start, &found.size};
    const CUresult result = gpu->cu->pointer_attributes(sizeof attributes / sizeof *attributes,
                                                        attributes, values, (uintptr_t)pointer);
    if (result != CUDA_SUCCESS || type == 0)
        found = (struct gn_memory_info){.kind = GN_MEMORY_UNKNOWN};
    else if (managed)
        found.kind = GN_MEMORY_MANAGED;
    else
        found.kind = type == CU_MEMORYTYPE_HOST ? GN_MEMORY_PINNED : GN_MEMORY_DEVICE;
    *out = found;
    return gn_gpu_check(gpu, result, error, "finding out what memory %p is", pointer);
}
