/* gzip's CRC-32 and zstd's XXH64, of text that stays on the device. */
#ifndef GILLNET_IO_GPU_CHECKSUMS_CUH
#define GILLNET_IO_GPU_CHECKSUMS_CUH

#include "io/gpu/arguments.h"
#include "lib/driver/kernel.cuh"

/* ---- CRC-32. Polynomials have their lowest power in the highest bit. ---- */

GN_INLINE uint32_t times_x(uint32_t value)
{
    return value >> 1 ^ (value & 1 ? 0xEDB88320 : 0);
}

GN_INLINE uint32_t multiply(uint32_t left, uint32_t right)
{
    uint32_t product = 0;
#pragma unroll 8
    for (int bit = 31; bit >= 0; bit--, right = times_x(right))
        product ^= left >> bit & 1 ? right : 0;
    return product;
}

/* What a part's CRC adds to that of the whole, when `count` bytes follow it. */
GN_INLINE uint32_t moved_by(uint32_t crc, uint32_t count)
{
    constexpr uint32_t X_TO_THE_8 = 1u << 23;
    for (uint32_t power = X_TO_THE_8; count; count /= 2, power = multiply(power, power))
        crc = count % 2 ? multiply(crc, power) : crc;
    return crc;
}

/* tables[n][byte] is the effect of that byte when n more follow it. */
GN_INLINE uint32_t crc_of(const uint32_t tables[4][256], const uint8_t *at, const uint8_t *end)
{
    uint32_t crc = ~0u;
    while (at < end) {
        if (uintptr_t(at) % sizeof(uint4) || end - at < int(sizeof(uint4))) {
            crc = crc >> 8 ^ tables[0][(crc ^ *at++) & 255];
            continue;
        }
        const uint4 chunk = __ldg((const uint4 *)at);
        const uint32_t words[4] = {chunk.x, chunk.y, chunk.z, chunk.w};
        for (const uint32_t word : words) {
            crc ^= word;
            crc = tables[3][crc & 255] ^ tables[2][crc >> 8 & 255] ^ tables[1][crc >> 16 & 255] ^
                  tables[0][crc >> 24];
        }
        at += sizeof chunk;
    }
    return ~crc;
}

/* A thread adds its segment of the text to the CRCs of the members that it overlaps. */
GN_INLINE void take_crcs(const gzip_arguments &a, uint32_t segment)
{
    static_assert(PLAIN_THREADS == 256, "a thread makes each byte's entries");
    __shared__ uint32_t tables[4][256];
    for (uint32_t bit = 1, value = threadIdx.x; bit <= 32; bit++) {
        value = times_x(value);
        if (bit % 8 == 0)
            tables[bit / 8 - 1][threadIdx.x] = value;
    }
    __syncthreads();

    uint32_t at = segment * CRC_SEGMENT, member = 0;
    const uint32_t end = min(at + CRC_SEGMENT, a.members[a.member_count].end);
    for (uint32_t last = a.member_count; member < last;) {
        const uint32_t middle = (member + last) / 2;
        if (a.members[middle].end <= at)
            member = middle + 1;
        else
            last = middle;
    }
    for (; at < end; member++) {
        const uint32_t member_end = a.members[member].end, stop = min(end, member_end);
        atomicXor(&a.members[member].found_crc,
                  moved_by(crc_of(tables, a.text + at, a.text + stop), member_end - stop));
        at = stop;
    }
}

/* ---- XXH64, with a seed of 0 (doc/xxhash_spec.md in xxHash's repository) ---- */

constexpr uint64_t PRIME_1 = 0x9E3779B185EBCA87, PRIME_2 = 0xC2B2AE3D27D4EB4F,
                   PRIME_3 = 0x165667B19E3779F9, PRIME_4 = 0x85EBCA77C2B2AE63,
                   PRIME_5 = 0x27D4EB2F165667C5;

GN_INLINE uint64_t rotated(uint64_t value, uint32_t left)
{
    return value << left | value >> (64 - left);
}

GN_INLINE uint64_t mixed(uint64_t sum, uint64_t word)
{
    return rotated(sum + word * PRIME_2, 31) * PRIME_1;
}

/* Four lanes each keep one of the sums. The whole warp loads for them. */
GN_INLINE uint64_t hash_stripes(const uint8_t *text, size_t stripes)
{
    constexpr uint32_t AT_ONCE = 8, STRIPES_IN_LOAD = WARP / XXH64_LANES;
    const uint32_t column = threadIdx.x % XXH64_LANES;
    uint64_t sum = column == 0   ? PRIME_1 + PRIME_2
                   : column == 1 ? PRIME_2
                   : column == 2 ? 0
                                 : 0 - PRIME_1;
    size_t stripe = 0;
    for (; stripe + AT_ONCE * STRIPES_IN_LOAD <= stripes; stripe += AT_ONCE * STRIPES_IN_LOAD) {
        unsigned long long words[AT_ONCE];
#pragma unroll
        for (uint32_t i = 0; i < AT_ONCE; i++)
            words[i] = gn_load8(text + 32 * stripe + 8 * (i * WARP + threadIdx.x));
#pragma unroll
        for (uint32_t i = 0; i < AT_ONCE * STRIPES_IN_LOAD; i++)
            sum = mixed(sum, __shfl_sync(ALL_LANES, words[i / STRIPES_IN_LOAD],
                                         i % STRIPES_IN_LOAD * XXH64_LANES + column));
    }
    for (; stripe < stripes; stripe++)
        sum = mixed(sum, gn_load8(text + 32 * stripe + 8 * column));

    uint64_t sums[XXH64_LANES];
    for (uint32_t i = 0; i < XXH64_LANES; i++)
        sums[i] = __shfl_sync(ALL_LANES, (unsigned long long)sum, i);
    uint64_t hash =
        rotated(sums[0], 1) + rotated(sums[1], 7) + rotated(sums[2], 12) + rotated(sums[3], 18);
    for (const uint64_t each : sums)
        hash = (hash ^ mixed(0, each)) * PRIME_1 + PRIME_4;
    return hash;
}

GN_INLINE uint64_t xxh64(const uint8_t *text, size_t size)
{
    uint64_t hash = (size < 32 ? PRIME_5 : hash_stripes(text, size / 32)) + size;
    size_t at = size - size % 32;
    for (; at + 8 <= size; at += 8)
        hash = rotated(hash ^ mixed(0, gn_load8(text + at)), 27) * PRIME_1 + PRIME_4;
    for (; at + 4 <= size; at += 4)
        hash = rotated(hash ^ uint32_t(gn_load8(text + at)) * PRIME_1, 23) * PRIME_2 + PRIME_3;
    for (; at < size; at++)
        hash = rotated(hash ^ text[at] * PRIME_5, 11) * PRIME_1;
    hash = (hash ^ hash >> 33) * PRIME_2;
    hash = (hash ^ hash >> 29) * PRIME_3;
    return hash ^ hash >> 32;
}

/* A frame ends in the low half of its text's hash. */
GN_INLINE void check_frame(const zstd_arguments &a, zstd_frame &frame)
{
    if (frame.has_checksum && uint32_t(xxh64(a.text + frame.offset, frame.size)) !=
                                  uint32_t(gn_load8(a.packed + frame.end)))
        frame.is_bad = true;
}

#endif
