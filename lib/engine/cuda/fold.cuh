/* Folding the text's characters beyond ASCII to upper case, a chunk to a thread. */
#ifndef GILLNET_ENGINE_CUDA_FOLD_CUH
#define GILLNET_ENGINE_CUDA_FOLD_CUH

#include "lib/engine/cuda/tile.cuh"

/* Mends the chunk at `at` for the characters of three and four bytes that reach into it. Bit
 * 8 * byte + 7 - i of `leads` is set if one may begin in that byte of word i - 1. */
static __device__ __noinline__ void fold_long_characters(const gn_fold_arguments &a, int32_t at,
                                                         uint32_t leads)
{
    const uint32_t begin = max(at, 0), end = min(uint32_t(at + GN_CHUNK), a.size);
    for (; leads; leads &= leads - 1) {
        const uint32_t bit = __ffs(leads) - 1, lead = at + 4 * (6 - bit % 8) + bit / 8;
        uint32_t code = 0;
        const uint32_t length = gn_decode(a.bytes + lead, a.size - lead, &code);
        const uint32_t upper = length ? gn_fold_character(a.unicode, code) : code;
        if (upper == code || gn_encoded_length(upper) != length)
            continue;
        uint8_t encoded[GN_LONGEST_CHARACTER];
        gn_encode(upper, encoded);
        for (uint32_t i = max(lead, begin); i < min(lead + length, end); i++)
            a.folded[i] = encoded[i - lead];
    }
}

/* What folding changes in the two-byte characters that end in a word. */
struct pair_changes {
    uint32_t leads; /* each in the place of its character's second byte */
    uint32_t seconds;
};

GN_INLINE pair_changes fold_pairs(const gn_unicode *unicode, uint32_t previous, uint32_t word)
{
    const uint32_t before = __funnelshift_l(previous, word, 8);
    const uint32_t ends = spread_tops(bytes_between(before, 0xC2, 0xDF) & word & ~(word << 1));
    const uint32_t high = before & ends & 0x1F * EACH_BYTE, low = word & ends & 0x3F * EACH_BYTE;
    /* Pairs cannot overlap, so each half of a word ends at most one: its sum is that one's code. */
    const uint32_t first =
        __ldg(unicode->folded_pairs + __dp4a(high, 0x4040u, __dp4a(low, 0x0101u, 0u)));
    const uint32_t second =
        __ldg(unicode->folded_pairs + __dp4a(high, 0x40400000u, __dp4a(low, 0x01010000u, 0u)));
    return {(__byte_perm(first, second, 0x4400) ^ before) & ends,
            (__byte_perm(first, second, 0x5511) ^ word) & ends};
}

/* Chunks are aligned, so the first may begin before the text. */
GN_INLINE void fold_chunk(const gn_fold_arguments &a, uint32_t number)
{
    const int32_t at = int32_t(number * GN_CHUNK - uint32_t(uintptr_t(a.bytes)) % GN_CHUNK);
    if (at >= int32_t(a.size))
        return;
    uint32_t words[CHUNK_WORDS + 2]; /* the chunk, with a word on either side */
    if (lies_within({a.bytes, a.size}, at - 4, sizeof words)) {
        const uint4 chunk = __ldg((const uint4 *)(a.bytes + at));
        words[0] = __ldg((const uint32_t *)(a.bytes + at) - 1);
        words[1] = chunk.x;
        words[2] = chunk.y;
        words[3] = chunk.z;
        words[4] = chunk.w;
        words[5] = __ldg((const uint32_t *)(a.bytes + at) + CHUNK_WORDS);
    } else {
#pragma unroll
        for (int i = 0; i < CHUNK_WORDS + 2; i++)
            words[i] = load_word_at_edge({a.bytes, a.size}, at + 4 * (i - 1));
    }
    uint32_t folded[CHUNK_WORDS], long_leads = 0;
    pair_changes changes = fold_pairs(a.unicode, words[0], words[1]);
#pragma unroll
    for (int i = 0; i < CHUNK_WORDS; i++) {
        const pair_changes next = fold_pairs(a.unicode, words[i + 1], words[i + 2]);
        folded[i] = words[i + 1] ^ changes.seconds ^ __funnelshift_r(changes.leads, next.leads, 8);
        changes = next;
    }
    *(uint4 *)(a.folded + at) = make_uint4(folded[0], folded[1], folded[2], folded[3]);
#pragma unroll
    for (int i = 0; i <= CHUNK_WORDS; i++)
        long_leads |= (words[i] & words[i] << 1 & words[i] << 2 & 0x80 * EACH_BYTE) >> i;
    if (long_leads)
        fold_long_characters(a, at, long_leads);
}

#endif
