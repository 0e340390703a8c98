/* Turns the pieces' symbols into text.
 *
 * A piece's window is the 32 KiB before it, so it lies in the tails (the last 32 KiB) of earlier
 * pieces, which have markers of their own. Resolving those in turn would take a step for each of
 * thousands of pieces. So the pieces are taken in groups, as in a parallel prefix sum:
 *
 *   1. In every group at once, the tails' markers are made to refer to the group's window.
 *   2. One group after another, the last 32 KiB become text.
 *   3. All the rest does, at once. */
#ifndef GILLNET_IO_GPU_RESOLVE_CUH
#define GILLNET_IO_GPU_RESOLVE_CUH

#include "io/gpu/arguments.h"

struct text_range {
    int begin, end;
};

GN_INLINE text_range range_of(const gzip_arguments &a, uint32_t first_piece, uint32_t count)
{
    return {int(a.placed[first_piece].offset),
            int(a.placed[min(first_piece + count, a.placed_count)].offset)};
}

GN_INLINE text_range tail_of(text_range range)
{
    return {max(range.begin, range.end - DEFLATE_WINDOW), range.end};
}

/* For a marker in what begins at `begin`: the place that it stands for. */
GN_INLINE int place_of(uint32_t marker, int begin)
{
    return begin - DEFLATE_WINDOW + int(marker - FIRST_MARKER);
}

/* The same symbol, in terms of the group's window. The tails before the piece already are. */
GN_INLINE uint32_t in_group(const gzip_arguments &a, uint32_t symbol, int piece, int group)
{
    const int place = place_of(symbol, piece);
    return symbol < FIRST_MARKER ? symbol
           : place < group       ? symbol + piece - group
                                 : a.symbols[place];
}

GN_INLINE uint32_t as_byte(const gzip_arguments &a, uint32_t symbol, int group)
{
    return symbol < FIRST_MARKER ? symbol : a.text[place_of(symbol, group)];
}

/* Sets out[i] to convert(i). A thread converts several before it stores any, since the compiler
 * cannot tell that its loads may overlap. */
template <class Item, class Convert>
GN_INLINE void convert_range(text_range range, Item *out, Convert convert)
{
    constexpr int AT_ONCE = 8;
    const int step = int(blockDim.x);
    for (int first = range.begin + int(threadIdx.x); first < range.end; first += AT_ONCE * step) {
        uint32_t values[AT_ONCE];
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++)
            values[i] = first + i * step < range.end ? convert(first + i * step) : 0;
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++)
            if (first + i * step < range.end)
                out[first + i * step] = Item(values[i]);
    }
}

GN_INLINE void link_windows(const gzip_arguments &a, uint32_t group_index)
{
    const uint32_t first = group_index * a.group_size;
    const int group = int(a.placed[first].offset);
    for (uint32_t index = first + 1; index < min(first + a.group_size, a.placed_count); index++) {
        const text_range piece = range_of(a, index, 1);
        convert_range(tail_of(piece), a.symbols,
                      [&](int at) { return in_group(a, a.symbols[at], piece.begin, group); });
        __syncthreads();
    }
}

GN_INLINE void resolve_windows(const gzip_arguments &a)
{
    for (uint32_t first = 0; first < a.placed_count; first += a.group_size) {
        const text_range group = range_of(a, first, a.group_size);
        convert_range(tail_of(group), a.text,
                      [&](int at) { return as_byte(a, a.symbols[at], group.begin); });
        __syncthreads();
    }
}

GN_INLINE void resolve_piece(const gzip_arguments &a, uint32_t index)
{
    const text_range piece = range_of(a, index, 1);
    const text_range group = range_of(a, index - index % a.group_size, a.group_size);
    const int tail = tail_of(piece).begin;
    convert_range({piece.begin, min(piece.end, tail_of(group).begin)}, a.text, [&](int at) {
        const uint32_t symbol = a.symbols[at];
        return as_byte(a, at < tail ? in_group(a, symbol, piece.begin, group.begin) : symbol,
                       group.begin);
    });
}

#endif
