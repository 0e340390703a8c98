/* What the host would have learnt from the text, if it had it. */
#ifndef GILLNET_IO_GPU_TEXT_CUH
#define GILLNET_IO_GPU_TEXT_CUH

#include "io/gpu/arguments.h"
#include "lib/driver/kernel.cuh"
#include "lib/unicode/unicode.h"

/* Whether the byte at `at` is part of a valid character. */
GN_INLINE bool is_in_character(const uint8_t *text, uint32_t size, uint32_t at)
{
    uint32_t start = at, code;
    while (start && at - start + 1 < GN_LONGEST_CHARACTER && gn_is_continuation(text[start]))
        start--;
    return start + gn_decode(text + start, size - start, &code) > at;
}

/* A thread takes an aligned chunk, which may begin before the text. */
GN_INLINE void check_chunk(const check_arguments &a, uint32_t chunk)
{
    const int first = int(chunk * CHECKED_CHUNK) - int(uintptr_t(a.text) % CHECKED_CHUNK);
    if (first >= int(a.size))
        return;
    const uint4 loaded = __ldg((const uint4 *)(a.text + first));
    const uint32_t words[4] = {loaded.x, loaded.y, loaded.z, loaded.w};
    uint32_t suspects = 0;
    for (const uint32_t word : words)
        suspects |= (a.refuses_nul ? (word - 0x01010101) & ~word : 0) | (a.needs_utf8 ? word : 0);
    const uint32_t end = suspects & 0x80808080 ? min(first + CHECKED_CHUNK, int(a.size)) : 0;
    for (uint32_t at = max(first, 0); at < end; at++) {
        if (a.text[at] ? !a.needs_utf8 || is_in_character(a.text, a.size, at) : !a.refuses_nul)
            continue;
        /* Looking first spares text that is all refused an atomic for each chunk. */
        if (at < *(volatile uint32_t *)a.first_refused)
            atomicMin(a.first_refused, at);
        return;
    }
}

/* How many bytes there are from `from` in `direction` up to and with a terminator, or else `room`.
 * More than LINE_REACH if neither is near. */
GN_INLINE uint32_t reach_terminator(const line_arguments &a, int from, int direction, uint32_t room)
{
    uint32_t done = 0;
    for (; done < room && done <= LINE_REACH; done += WARP) {
        const uint32_t step = done + threadIdx.x;
        const unsigned found = __ballot_sync(
            ALL_LANES, step < room && __ldg(a.text + from + direction * int(step)) == a.terminator);
        if (found)
            return done + __ffs(found);
    }
    return min(done, room);
}

GN_INLINE void gather_lines(const line_arguments &a, uint32_t index)
{
    const line_span span = a.spans[index];
    const uint32_t before = reach_terminator(a, int(span.begin) - 1, -1, span.begin);
    const uint32_t after = reach_terminator(a, int(span.end), 1, a.size - min(span.end, a.size));
    const bool is_near = before <= LINE_REACH && after <= LINE_REACH;
    const line_span lines =
        is_near ? line_span{span.begin - before, span.end + after} : line_span{};
    if (lines.end - lines.begin <= LINE_SLOT)
        for (uint32_t i = threadIdx.x; i < lines.end - lines.begin; i += WARP)
            a.slots[index * LINE_SLOT + i] = __ldg(a.text + lines.begin + i);
    __syncwarp();
    if (threadIdx.x == 0)
        a.spans[index] = lines;
}

#endif
