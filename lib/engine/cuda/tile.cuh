/* A warp's share of the text, in registers. */
#ifndef GILLNET_ENGINE_CUDA_TILE_CUH
#define GILLNET_ENGINE_CUDA_TILE_CUH

#include "lib/engine/cuda/warp.cuh"
#include "lib/match/compare.h"

constexpr int CHUNK_WORDS = GN_CHUNK / 4;

constexpr int FOLLOWING_WORDS = 2;
constexpr uint32_t LANE_BYTES = GN_TILE_ROWS * GN_CHUNK;

/* Each lane has a chunk of each row, and the words that follow that chunk. */
struct tile {
    uint32_t words[GN_TILE_ROWS][CHUNK_WORDS + FOLLOWING_WORDS];
    uint32_t beyond[FOLLOWING_WORDS]; /* the last row; only lane 0 needs them */
};

/* Positions are signed here: an aligned address may lie a little before the text. */
static __device__ __noinline__ uint32_t load_word_at_edge(gn_haystack text, int32_t at)
{
    uint32_t word = 0;
    for (uint32_t i = 0; i < 4; i++)
        if (uint32_t(at) + i < text.size)
            word |= uint32_t{text.bytes[uint32_t(at) + i]} << 8 * i;
    return word;
}

GN_INLINE bool lies_within(gn_haystack text, int32_t at, uint32_t size)
{
    return at >= 0 && uint32_t(at) + size <= text.size;
}

/* The address of position `at` is a multiple of 4. */
GN_INLINE uint32_t load_word(gn_haystack text, int32_t at)
{
    return lies_within(text, at, 4) ? __ldg((const uint32_t *)(text.bytes + at))
                                    : load_word_at_edge(text, at);
}

/* The address of position `at` is a multiple of GN_CHUNK. Bytes outside the text are 0. The words
 * that follow each chunk are left to share_words(). */
GN_INLINE tile load_tile(gn_haystack text, int32_t at)
{
    tile loaded = {};
    const int32_t own = at + int32_t(lane() * GN_CHUNK);
    if (lies_within(text, at, GN_TILE + sizeof loaded.beyond)) {
#pragma unroll
        for (int row = 0; row < GN_TILE_ROWS; row++) {
            const uint4 chunk = __ldg((const uint4 *)(text.bytes + own) + row * GN_WARP);
            loaded.words[row][0] = chunk.x;
            loaded.words[row][1] = chunk.y;
            loaded.words[row][2] = chunk.z;
            loaded.words[row][3] = chunk.w;
        }
        const uint2 beyond = __ldg((const uint2 *)(text.bytes + at + GN_TILE));
        loaded.beyond[0] = beyond.x;
        loaded.beyond[1] = beyond.y;
        return loaded;
    }
#pragma unroll
    for (int row = 0; row < GN_TILE_ROWS; row++)
#pragma unroll
        for (int i = 0; i < CHUNK_WORDS; i++)
            loaded.words[row][i] = load_word_at_edge(text, own + row * GN_ROW + 4 * i);
#pragma unroll
    for (int i = 0; i < FOLLOWING_WORDS; i++)
        loaded.beyond[i] = load_word_at_edge(text, at + GN_TILE + 4 * i);
    return loaded;
}

/* Gives each lane word `i` of those that follow its chunks. */
GN_INLINE void share_words(tile &text, int i)
{
#pragma unroll
    for (int row = 0; row < GN_TILE_ROWS; row++) {
        const uint32_t below = row + 1 < GN_TILE_ROWS ? text.words[row + 1][i] : text.beyond[i];
        text.words[row][CHUNK_WORDS + i] = __shfl_sync(
            ALL_LANES, lane() == 0 ? below : text.words[row][i], int(lane() + 1) % GN_WARP);
    }
}

/* The four bytes from `offset` in a lane's chunk, or as many as it has. */
GN_INLINE uint32_t word_at(const tile &text, int row, int offset)
{
    const int i = offset / 4;
    return __funnelshift_r(text.words[row][i],
                           i + 1 < CHUNK_WORDS + FOLLOWING_WORDS ? text.words[row][i + 1] : 0,
                           8 * (offset % 4));
}

GN_INLINE void keep_bits(tile &text, uint32_t kept)
{
#pragma unroll
    for (int row = 0; row < GN_TILE_ROWS; row++)
#pragma unroll
        for (int i = 0; i < CHUNK_WORDS; i++)
            text.words[row][i] &= kept;
#pragma unroll
    for (int i = 0; i < FOLLOWING_WORDS; i++)
        text.beyond[i] &= kept;
}

/* The top bit of each byte says whether it is an ASCII letter. The other bits mean nothing. */
GN_INLINE uint32_t find_letters(uint32_t word)
{
    const uint32_t upper = word & 0x5F * EACH_BYTE;
    return (upper + (0x80 - 'A') * EACH_BYTE) & ~(upper + (0x7F - 'Z') * EACH_BYTE) & ~word;
}

/* `before` and `after` are the words on either side of these. */
template <int COUNT>
GN_INLINE void blank_words(uint32_t *words, uint32_t before, uint32_t after, uint32_t kept)
{
    uint32_t previous = find_letters(before), letters = find_letters(words[0]);
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        const uint32_t next = find_letters(i + 1 < COUNT ? words[i + 1] : after);
        const uint32_t beside =
            __funnelshift_l(previous, letters, 8) | __funnelshift_r(letters, next, 8);
        words[i] &= kept & ~spread_tops(beside & ~letters);
        previous = letters;
        letters = next;
    }
}

/* As keep_bits(), and zeroes each byte beside an ASCII letter that is not one itself. `before` is
 * the word before the tile, and `after` the one after text.beyond. */
GN_INLINE void blank(tile &text, uint32_t before, uint32_t after, uint32_t kept)
{
    share_words(text, 0);
#pragma unroll
    for (int row = 0; row < GN_TILE_ROWS; row++) {
        const uint32_t last = text.words[row][CHUNK_WORDS - 1];
        const uint32_t previous = __shfl_sync(ALL_LANES, lane() == GN_WARP - 1 ? before : last,
                                              int(lane() + GN_WARP - 1) % GN_WARP);
        blank_words<CHUNK_WORDS>(text.words[row], previous, text.words[row][CHUNK_WORDS], kept);
        before = last;
    }
    blank_words<FOLLOWING_WORDS>(text.beyond, __shfl_sync(ALL_LANES, before, GN_WARP - 1), after,
                                 kept);
}

/* The text at some position of each lane's own. */
struct vicinity {
    uint32_t words[CHUNK_WORDS];
};

/* Only its first `size` bytes are sure to be loaded. Bytes outside the text are 0. */
GN_INLINE vicinity load_vicinity(gn_haystack text, int32_t at, uint32_t size)
{
    constexpr int LOADED = CHUNK_WORDS + 2;
    const uint32_t skew = (uint32_t(uintptr_t(text.bytes)) + uint32_t(at)) % 8;
    const int32_t aligned = at - int32_t(skew);
    uint32_t words[LOADED] = {};
    if (lies_within(text, aligned, sizeof words)) {
#pragma unroll
        for (uint32_t i = 0; i < LOADED; i += 2) {
            const uint2 pair = i == 0 || skew + size > 4 * i
                                   ? __ldg((const uint2 *)(text.bytes + aligned) + i / 2)
                                   : make_uint2(0, 0);
            words[i] = pair.x;
            words[i + 1] = pair.y;
        }
    } else {
#pragma unroll
        for (int i = 0; i < LOADED; i++)
            words[i] = load_word_at_edge(text, aligned + 4 * i);
    }
    vicinity loaded;
#pragma unroll
    for (int i = 0; i + 1 < LOADED; i++)
        words[i] = skew >= 4 ? words[i + 1] : words[i];
#pragma unroll
    for (int i = 0; i < CHUNK_WORDS; i++)
        loaded.words[i] = __funnelshift_r(words[i], words[i + 1], 8 * skew);
    return loaded;
}

/* The top bit of each byte that is from `low` to `high`, which are beyond ASCII. */
GN_INLINE uint32_t bytes_between(uint32_t word, uint32_t low, uint32_t high)
{
    const uint32_t rest = word & 0x7F * EACH_BYTE;
    return word & (rest + (0x100 - low) * EACH_BYTE) & ~(rest + (0xFF - high) * EACH_BYTE) &
           0x80 * EACH_BYTE;
}

GN_INLINE bool is_ascii(const tile &text)
{
    uint32_t all = 0;
#pragma unroll
    for (int row = 0; row < GN_TILE_ROWS; row++)
#pragma unroll
        for (int i = 0; i < CHUNK_WORDS; i++)
            all |= text.words[row][i];
    return !(all & 0x80 * EACH_BYTE);
}

/* A bit for each row whose chunk in this lane has such a byte. */
GN_INLINE uint32_t rows_with(const tile &text, uint32_t low, uint32_t high)
{
    uint32_t rows = 0;
#pragma unroll
    for (int row = 0; row < GN_TILE_ROWS; row++) {
        uint32_t all = 0;
#pragma unroll
        for (int i = 0; i < CHUNK_WORDS; i++)
            all |= bytes_between(text.words[row][i], low, high);
        rows |= all ? 1u << row : 0;
    }
    return rows;
}

#endif
