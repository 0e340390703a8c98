/* Device and pinned memory, both from the host's heap so that AddressSanitizer watches kernels. */
#include "driver.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>

namespace fake
{
namespace
{

constexpr size_t GARBAGE_BYTES = size_t{1} << 20;

struct allocation {
    CUdeviceptr start;
    size_t size;
    bool pinned;
    int device;
};

/* Never destroyed: a program may free things while it exits. */
auto &allocations = *new std::map<CUdeviceptr, allocation>;
size_t device_bytes;

char *pointer(CUdeviceptr address)
{
    return reinterpret_cast<char *>(address); /* NOLINT(performance-no-int-to-ptr) */
}

CUdeviceptr address_of(const void *memory)
{
    return reinterpret_cast<uintptr_t>(memory);
}

const allocation *find(CUdeviceptr address)
{
    auto after = allocations.upper_bound(address);
    if (after == allocations.begin())
        return nullptr;
    const allocation &found = (--after)->second;
    return address - found.start < found.size ? &found : nullptr;
}

void check_range(const char *operation, CUdeviceptr address, size_t size)
{
    const allocation *found = find(address);
    if (size != 0 && (!found || size > found->size - (address - found->start)))
        misuse("%s: %zu bytes at %#llx are not inside one allocation", operation, size, address);
}

/* Whether the host's side of a copy is pinned. */
bool check_host_range(const char *operation, const void *memory, size_t size)
{
    const allocation *found = find(address_of(memory));
    if (!found)
        return false;
    if (!found->pinned)
        misuse("%s: the host's side is device memory", operation);
    check_range(operation, address_of(memory), size);
    return true;
}

CUresult allocate(CUdeviceptr *address, size_t size, bool pinned)
{
    if (size == 0)
        return CUDA_ERROR_INVALID_VALUE;
    const size_t limit = pinned ? size_t(settings{}.memory) : size_t(config.memory);
    void *memory = nullptr;
    if (size > limit || (!pinned && device_bytes > limit - size) ||
        posix_memalign(&memory, 256, size) != 0)
        return CUDA_ERROR_OUT_OF_MEMORY;
    memset(memory, 0xCD, std::min(size, GARBAGE_BYTES));
    *address = address_of(memory);
    allocations[*address] = allocation{*address, size, pinned, current_device()};
    device_bytes += pinned ? 0 : size;
    return CUDA_SUCCESS;
}

CUresult release(CUdeviceptr address, bool pinned)
{
    if (address == 0)
        return CUDA_SUCCESS;
    const allocation *found = find(address);
    if (!found || found->start != address || found->pinned != pinned)
        misuse("%#llx was freed twice, by the wrong call, or never allocated", address);
    finish_all_streams();
    device_bytes -= pinned ? 0 : found->size;
    allocations.erase(address);
    free(pointer(address));
    return CUDA_SUCCESS;
}

CUresult enqueue_copy(void *to, const void *from, size_t size, CUstream stream)
{
    enqueue(stream, [=] {
        if (size != 0)
            memcpy(to, from, size);
    });
    return CUDA_SUCCESS;
}

} // namespace

size_t free_device_bytes()
{
    return size_t(config.memory) - std::min(device_bytes, size_t(config.memory));
}

size_t live_allocations()
{
    return allocations.size();
}

CUresult mem_info(size_t *free_bytes, size_t *all_bytes)
{
    *all_bytes = size_t(config.memory);
    *free_bytes = *all_bytes - std::min(device_bytes, *all_bytes);
    return CUDA_SUCCESS;
}

CUresult mem_alloc(CUdeviceptr *address, size_t size)
{
    return allocate(address, size, false);
}

CUresult mem_free(CUdeviceptr address)
{
    return release(address, false);
}

CUresult host_alloc(void **memory, size_t size, unsigned)
{
    CUdeviceptr address = 0;
    const CUresult result = allocate(&address, size, true);
    *memory = pointer(address);
    return result;
}

CUresult host_free(void *memory)
{
    return release(address_of(memory), true);
}

CUresult host_device_address(CUdeviceptr *address, void *memory, unsigned)
{
    *address = address_of(memory);
    return check_host_range("cuMemHostGetDevicePointer", memory, 1) ? CUDA_SUCCESS
                                                                    : CUDA_ERROR_INVALID_VALUE;
}

CUresult pointer_attributes(unsigned count, int *attributes, void **values, CUdeviceptr address)
{
    const allocation *found = find(address);
    const allocation memory = found ? *found : allocation{0, 0, false, -2};
    const unsigned type = memory.pinned ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
    for (unsigned i = 0; i < count; i++)
        switch (attributes[i]) {
        case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
            *static_cast<unsigned *>(values[i]) = found ? type : 0;
            break;
        case CU_POINTER_ATTRIBUTE_IS_MANAGED:
            *static_cast<unsigned *>(values[i]) = 0;
            break;
        case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
            *static_cast<int *>(values[i]) = memory.device;
            break;
        case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
            *static_cast<CUdeviceptr *>(values[i]) = memory.start;
            break;
        case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
            *static_cast<size_t *>(values[i]) = memory.size;
            break;
        default:
            misuse("pointer attribute %d is not implemented", attributes[i]);
        }
    return CUDA_SUCCESS;
}

/* Ordinary memory is staged before the call returns; pinned memory is read when the copy runs. */
CUresult copy_to_device_async(CUdeviceptr to, const void *from, size_t size, CUstream stream)
{
    check_range("cuMemcpyHtoDAsync", to, size);
    if (check_host_range("cuMemcpyHtoDAsync", from, size))
        return enqueue_copy(pointer(to), from, size, stream);
    const char *bytes = static_cast<const char *>(from);
    enqueue(stream, [to, staged = std::vector<char>(bytes, bytes + size)] {
        std::copy(staged.begin(), staged.end(), pointer(to));
    });
    return CUDA_SUCCESS;
}

/* A copy to ordinary memory is complete when the call returns. */
CUresult copy_to_host_async(void *to, CUdeviceptr from, size_t size, CUstream stream)
{
    check_range("cuMemcpyDtoHAsync", from, size);
    enqueue_copy(to, pointer(from), size, stream);
    return check_host_range("cuMemcpyDtoHAsync", to, size) ? CUDA_SUCCESS
                                                           : stream_synchronize(stream);
}

CUresult copy_on_device_async(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream)
{
    check_range("cuMemcpyDtoDAsync", to, size);
    check_range("cuMemcpyDtoDAsync", from, size);
    if (to < from + size && from < to + size)
        misuse("cuMemcpyDtoDAsync: the ranges overlap");
    return enqueue_copy(pointer(to), pointer(from), size, stream);
}

CUresult memset_async(CUdeviceptr to, unsigned char value, size_t size, CUstream stream)
{
    check_range("cuMemsetD8Async", to, size);
    enqueue(stream, [=] { std::fill_n(pointer(to), size, char(value)); });
    return CUDA_SUCCESS;
}

} // namespace fake
