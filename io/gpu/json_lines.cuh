/* The kernels of json_lines.c. A warp takes a segment of the text, or a thread takes a line. */
#ifndef GILLNET_IO_GPU_JSON_LINES_CUH
#define GILLNET_IO_GPU_JSON_LINES_CUH

#include "io/gpu/arguments.h"
#include "io/gpu/json_grammar.cuh"
#include "lib/driver/kernel.cuh"

constexpr uint32_t IS_DOUBTFUL = 1u << 31;     /* in a line's end */
constexpr uint32_t LONGEST_CHECKED = 64 << 10; /* which one thread needs some milliseconds for */

template <bool LISTS> GN_INLINE void find_line_ends(const json_arguments &a, uint32_t segment)
{
    constexpr uint32_t SHARE = 8;
    uint32_t count = LISTS ? a.lines_before[segment] : 0;
    const uint32_t end = min((segment + 1) * LINE_SEGMENT, a.size);
    for (uint32_t from = segment * LINE_SEGMENT; from < end; from += SHARE * WARP) {
        const uint32_t at = from + SHARE * threadIdx.x;
        const uint64_t bytes = gn_load8_within(a.text, a.size, at);
        uint32_t ends = 0;
#pragma unroll
        for (uint32_t i = 0; i < SHARE; i++)
            ends |= uint32_t(uint8_t(bytes >> 8 * i) == '\n') << i;
        const uint32_t up_to = warp_prefix_sum(__popc(ends));
        for (uint32_t line = count + up_to - __popc(ends); LISTS && ends; ends &= ends - 1)
            a.line_ends[line++] = at + __ffs(ends);
        count += __shfl_sync(ALL_LANES, up_to, WARP - 1);
    }
    if (!LISTS && threadIdx.x == 0)
        a.lines_before[segment] = count;
}

GN_INLINE uint32_t start_of_line(const json_arguments &a, uint32_t line)
{
    return line ? a.line_ends[line - 1] & ~IS_DOUBTFUL : 0;
}

/* The line's copy keeps its place, and is padded with LFs. */
GN_INLINE void check_json_line(const json_arguments &a, uint32_t line)
{
    if (line >= a.line_count)
        return;
    const uint32_t start = start_of_line(a, line), end = a.line_ends[line];
    json_cursor cursor = {a.text, a.copy, start, start, a.parts_values != 0};
    if (end - start > LONGEST_CHECKED || !pass_line(cursor))
        atomicOr(a.line_ends + line, IS_DOUBTFUL);
    for (; cursor.to < cursor.at; cursor.to++)
        a.copy[cursor.to] = '\n';
}

GN_INLINE bool has_hit(const json_arguments &a, uint32_t start, uint32_t end)
{
    uint32_t first = 0;
    for (uint32_t last = a.hit_count; first < last;) {
        const uint32_t middle = (first + last) / 2;
        if (a.hits[middle] < start)
            first = middle + 1;
        else
            last = middle;
    }
    return first < a.hit_count && a.hits[first] < end;
}

/* The copy has been searched, and its room takes the lines. A whole warp copies each. */
GN_INLINE void keep_json_line(const json_arguments &a, uint32_t line)
{
    kept_line kept = {};
    if (line < a.line_count) {
        const uint32_t start = start_of_line(a, line), end = start_of_line(a, line + 1);
        if (line + 1 == a.line_count)
            a.tally->size = end;
        if (a.line_ends[line] & IS_DOUBTFUL || has_hit(a, start, end)) {
            kept = {start, end - start, line, atomicAdd(&a.tally->bytes, end - start)};
            if (const uint32_t index = atomicAdd(&a.tally->lines, 1u); index < a.most_kept)
                a.kept[index] = kept;
        }
    }
    const bool fits = kept.size && kept.at + kept.size <= a.most_kept_bytes;
    for (unsigned left = __ballot_sync(ALL_LANES, fits); left; left &= left - 1) {
        const int owner = __ffs(left) - 1;
        const uint32_t start = __shfl_sync(ALL_LANES, kept.start, owner),
                       size = __shfl_sync(ALL_LANES, kept.size, owner),
                       at = __shfl_sync(ALL_LANES, kept.at, owner);
#pragma unroll 4
        for (uint32_t i = threadIdx.x % WARP; i < size; i += WARP)
            a.copy[at + i] = __ldg(a.text + start + i);
    }
}

#endif
