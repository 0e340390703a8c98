/* What a kernel needs to read a string table and write to an append buffer. It has no library
 * behind it. gillnet/gpu.h makes the views, which a kernel takes by value. */
#ifndef GILLNET_GPU_KERNEL_H
#define GILLNET_GPU_KERNEL_H

#include <stddef.h>
#include <stdint.h>

/* String i is bytes[offsets[i]] up to bytes[offsets[i + 1]]. */
typedef struct gillnet_strings_view {
    const uint64_t *offsets;
    unsigned char *bytes;
    size_t count;
} gillnet_strings_view;

/* Each record is its length in 8 bytes, then its own bytes, padded to a multiple of 8. */
typedef struct gillnet_append_view {
    unsigned long long *needed; /* keeps counting past the capacity */
    unsigned char *bytes;
    size_t capacity;
} gillnet_append_view;

#define GILLNET_RECORD_ROOM(length) (8 + ((size_t)(length) + 7) / 8 * 8)

#ifdef __CUDACC__

/* Not NUL-terminated. A kernel may change the bytes in place. */
typedef struct gillnet_device_string {
    unsigned char *bytes;
    size_t length;
} gillnet_device_string;

/* Past the last string, `bytes` is null and `length` is 0. */
static __device__ inline gillnet_device_string gillnet_string_at(gillnet_strings_view strings,
                                                                 size_t index)
{
    gillnet_device_string string = {NULL, 0};
    if (index < strings.count) {
        string.bytes = strings.bytes + strings.offsets[index];
        string.length = strings.offsets[index + 1] - strings.offsets[index];
    }
    return string;
}

/* Adds a record of `length` zero bytes, aligned to 8, for this thread alone to fill in. Returns
 * null if it does not fit, which the host learns when it reads the buffer. Any threads may call
 * this at any time: one atomic addition gives each its own range. */
static __device__ inline void *gillnet_append_reserve(gillnet_append_view out, size_t length)
{
    /* More than any GPU holds. A negative length must overflow the buffer, not wrap round. */
    const size_t most = (size_t)1 << 40;
    const size_t room = GILLNET_RECORD_ROOM(length < most ? length : most);
    const size_t start = atomicAdd(out.needed, (unsigned long long)room);
    if (start > out.capacity || room > out.capacity - start)
        return NULL;
    uint64_t *header = (uint64_t *)(out.bytes + start);
    *header = length;
    return header + 1;
}

/* Adds a copy of the bytes as one record. False if it does not fit. */
static __device__ inline bool gillnet_append(gillnet_append_view out, const void *bytes,
                                             size_t length)
{
    unsigned char *record = (unsigned char *)gillnet_append_reserve(out, length);
    for (size_t i = 0; record && i < length; i++)
        record[i] = ((const unsigned char *)bytes)[i];
    return record != NULL;
}

#endif

#endif
