/* Deflate's bits and Huffman codes (RFC 1951, 3.2.2 and 3.2.7), for a block of one warp. */
#ifndef GILLNET_IO_GPU_HUFFMAN_CUH
#define GILLNET_IO_GPU_HUFFMAN_CUH

#include "io/gpu/arguments.h"
#include "lib/driver/kernel.cuh"

constexpr uint32_t LONGEST_CODE = 15, LITLEN_SYMBOLS = 288, DISTANCE_SYMBOLS = 32;
constexpr uint32_t END_OF_BLOCK = 256, LITLENS_IN_USE = 286, DISTANCES_IN_USE = 30;

/* It loads a word before that is needed, so that decoding does not wait for memory. */
struct bit_reader {
    const uint32_t *words;
    uint32_t low, high, ahead;
    uint32_t index; /* of `ahead` */
    uint32_t shift;
};

GN_INLINE bit_reader read_from(const uint32_t *words, uint32_t bit)
{
    const uint32_t *at = words + bit / 32;
    return {words, __ldg(at), __ldg(at + 1), __ldg(at + 2), bit / 32 + 2, bit % 32};
}

GN_INLINE uint32_t position_of(const bit_reader &in)
{
    return 32 * (in.index - 2) + in.shift;
}

GN_INLINE uint32_t peek(const bit_reader &in)
{
    return __funnelshift_r(in.low, in.high, in.shift);
}

/* At most 32. */
GN_INLINE void skip(bit_reader &in, uint32_t count)
{
    in.shift += count;
    if (in.shift >= 32) {
        in.shift -= 32;
        in.low = in.high;
        in.high = in.ahead;
        in.ahead = __ldg(in.words + ++in.index);
    }
}

GN_INLINE uint32_t low_bits(uint32_t bits, uint32_t count)
{
    return bits & ~(~0u << count);
}

GN_INLINE uint32_t take(bit_reader &in, uint32_t count)
{
    const uint32_t bits = low_bits(peek(in), count);
    skip(in, count);
    return bits;
}

/* ---- A dynamic block's header ---- */

/* The code in which the other codes' lengths are written. It has no table, so that each lane can
 * hold one: bit i of symbol s's length is bit s of planes[i]. */
struct precode {
    uint32_t planes[3];
};

/* False unless it is complete. */
GN_INLINE bool read_precode(bit_reader &in, uint32_t count, precode &code)
{
    code = {};
    uint32_t used = 0;
    for (uint32_t i = 0; i < count; i++) {
        /* The order is 16, 17, 18, 0, and then 8, 7, 9, 6 and so on outwards. */
        const uint32_t symbol = i < 3 ? 16 + i : i == 3 ? 0 : i % 2 ? 9 - i / 2 : 6 + i / 2;
        const uint32_t length = take(in, 3);
        for (uint32_t plane = 0; plane < 3; plane++)
            code.planes[plane] |= (length >> plane & 1) << symbol;
        used += length ? 128 >> length : 0;
    }
    return used == 128;
}

GN_INLINE uint32_t read_precode_symbol(bit_reader &in, const precode &code)
{
    const uint32_t bits = peek(in);
    uint32_t rank = 0, length = 0, symbols = 0;
    do {
        rank = 2 * (rank - __popc(symbols)) + (bits >> length++ & 1);
        symbols = ~0u;
        for (uint32_t plane = 0; plane < 3; plane++)
            symbols &= length >> plane & 1 ? code.planes[plane] : ~code.planes[plane];
    } while (rank >= uint32_t(__popc(symbols)));
    skip(in, length);
    for (; rank; rank--)
        symbols &= symbols - 1;
    return __ffs(symbols) - 1;
}

/* Reads what follows the block's first three bits, into zeroed `lengths` unless that is null. False
 * unless both codes are complete, but for distances of which there is one or none. */
GN_INLINE bool read_code_lengths(bit_reader &in, uint8_t *lengths)
{
    constexpr int FULL = 1 << LONGEST_CODE;
    const uint32_t litlens = 257 + take(in, 5), distances = 1 + take(in, 5);
    precode code;
    if (litlens > LITLENS_IN_USE || distances > DISTANCES_IN_USE ||
        !read_precode(in, 4 + take(in, 4), code))
        return false;
    int litlen_room = FULL, distance_room = FULL;
    uint32_t distances_used = 0, length = 0;
    for (uint32_t at = 0; at < litlens + distances;) {
        const uint32_t symbol = read_precode_symbol(in, code);
        const uint32_t repeats = symbol < 16   ? 1
                                 : symbol < 18 ? 3 + take(in, symbol - 14)
                                               : 11 + take(in, 7);
        length = symbol < 16 ? symbol : symbol == 16 ? length : 0;
        const uint32_t end = at + repeats;
        if ((symbol == 16 && at == 0) || end > litlens + distances ||
            (!length && at <= END_OF_BLOCK && END_OF_BLOCK < end))
            return false;
        for (; length && at < end; at++) {
            const bool is_distance = at >= litlens;
            litlen_room -= is_distance ? 0 : FULL >> length;
            distance_room -= is_distance ? FULL >> length : 0;
            distances_used += is_distance;
            if (lengths)
                lengths[is_distance ? LITLEN_SYMBOLS + at - litlens : at] = uint8_t(length);
        }
        at = end;
        if (litlen_room < 0 || distance_room < 0)
            return false;
    }
    return litlen_room == 0 &&
           (distance_room == 0 || (distances_used < 2 && distance_room == FULL >> distances_used));
}

/* ---- Canonical codes ---- */

template <uint32_t SYMBOLS> struct canonical_code {
    uint16_t counts[LONGEST_CODE + 1];
    /* For each length: the first code that is longer, padded to LONGEST_CODE bits, and what makes
     * a code of that length an index into `symbols`. */
    uint16_t limits[LONGEST_CODE + 1];
    int16_t offsets[LONGEST_CODE + 1];
    uint16_t symbols[SYMBOLS];
};

/* A lane takes each length. */
template <uint32_t SYMBOLS>
GN_INLINE void make_code(canonical_code<SYMBOLS> &code, const uint8_t *lengths)
{
    const uint32_t length = threadIdx.x;
    const bool has_work = length >= 1 && length <= LONGEST_CODE;
    if (has_work) {
        uint32_t count = 0;
        for (uint32_t symbol = 0; symbol < SYMBOLS; symbol++)
            count += lengths[symbol] == length;
        code.counts[length] = uint16_t(count);
    }
    __syncwarp();
    if (has_work) {
        uint32_t first = 0, index = 0;
        for (uint32_t shorter = 1; shorter < length; shorter++) {
            first = 2 * (first + code.counts[shorter]);
            index += code.counts[shorter];
        }
        code.limits[length] = uint16_t((first + code.counts[length]) << (LONGEST_CODE - length));
        code.offsets[length] = int16_t(index - first);
        for (uint32_t symbol = 0; symbol < SYMBOLS; symbol++)
            if (lengths[symbol] == length)
                code.symbols[index++] = uint16_t(symbol);
    }
    __syncwarp();
}

struct coded_symbol {
    uint32_t symbol, length; /* the length is 0 if there is none */
};

template <uint32_t SYMBOLS>
GN_INLINE coded_symbol find_symbol(const canonical_code<SYMBOLS> &code, uint32_t bits,
                                   uint32_t shortest, uint32_t longest)
{
    const uint32_t padded = __brev(bits) >> (32 - LONGEST_CODE);
    GN_NO_UNROLL
    for (uint32_t length = shortest; length <= longest; length++)
        if (padded < code.limits[length])
            return {code.symbols[int(padded >> (LONGEST_CODE - length)) + code.offsets[length]],
                    length};
    return {0, 0};
}

#endif
