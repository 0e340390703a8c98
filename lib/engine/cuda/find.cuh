/* The search. Each warp takes tiles in turn, and passes what survives one stage to the next
 * through a queue, so that every stage runs with all its lanes busy. */
#ifndef GILLNET_ENGINE_CUDA_FIND_CUH
#define GILLNET_ENGINE_CUDA_FIND_CUH

#include "lib/driver/kernel.cuh"
#include "lib/engine/cuda/keys.cuh"

GN_INLINE bool is_sought_fold(const gn_find_arguments &a, uint32_t at)
{
    uint32_t code = 0;
    if (!gn_is_variable_fold(a.view.unicode, a.haystack + at, a.text.size - at))
        return false;
    gn_decode(a.haystack + at, a.text.size - at, &code);
    for (uint64_t rest = a.folds.which; rest; rest &= rest - 1)
        if (a.view.unicode->variable_folds[gn_lowest_bit(rest)] == code)
            return true;
    return false;
}

/* In this lane's chunks of those rows. Its loops are not unrolled, since what a warp runs for each
 * tile barely fits the cache for instructions. */
static __device__ __noinline__ void mark_variable_folds(const gn_find_arguments &a, int32_t tile_at,
                                                        uint32_t rows)
{
    for (; rows; rows &= rows - 1) {
        const int32_t first =
            tile_at + int32_t(highest_bit(rows & -rows) * GN_ROW + lane() * GN_CHUNK);
        uint32_t leads = 0;
#pragma unroll 1
        for (int i = 0; i < CHUNK_WORDS; i++)
            leads |= bytes_between(load_word(haystack_of(a), first + 4 * i), a.folds.lowest_lead,
                                   a.folds.highest_lead) >>
                     i;
        for (; leads; leads &= leads - 1) {
            const uint32_t bit = __ffs(leads) - 1, at = first + 4 * (7 - bit % 8) + bit / 8;
            /* A three-byte one's second byte has bit 5 or 2, unlike that of dashes and quotes. */
            if (at + 1 < a.text.size && (a.haystack[at] < 0xE0 || a.haystack[at + 1] & 0x24) &&
                is_sought_fold(a, at)) {
                a.fold_segments[at / GN_FOLD_SEGMENT] = 1;
                a.tally->saw_variable_fold = 1;
            }
        }
    }
}

/* Counts the matches of the first group, whose classes are all direct, with no probes or queues. */
GN_INLINE void count_directly(const gn_find_arguments &a, warp_state &warp, const tile &text,
                              int32_t tile_at)
{
    if (tile_at >= int32_t(a.owned.begin) && uint32_t(tile_at) + GN_TILE < a.owned.end) {
#pragma unroll
        for (int row = 0; row < GN_TILE_ROWS; row++) {
            /* Sixteen counts fit, since ids have 27 bits. */
            uint32_t count = 0;
#pragma unroll
            for (int i = 0; i < GN_CHUNK; i++)
                count += read_global(a.tables.direct_counts, word_at(text, row, i) & 0xFFFF, true);
            warp.sink.count += count;
        }
        return;
    }
#pragma unroll 1
    for (uint32_t number = 0; number < a.pass.groups[0].end_class; number++) {
        const gn_class *c = &a.view.classes[number];
        const uint32_t last = c->key_length - 1, end = min(a.owned.end, a.text.size - last);
#pragma unroll 1
        for (uint32_t i = 0; i < GN_TILE; i += GN_WARP) {
            const uint32_t at = uint32_t(tile_at) + i + lane();
            if (at >= a.owned.begin && at < end)
                warp.sink.count += gn_count_direct(
                    &a.view, c,
                    __ldg(a.haystack + at) | uint32_t{__ldg(a.haystack + at + last)} << 8);
        }
    }
}

/* Loads a tile as the filters see it, and notices its variable folds on the way. */
GN_INLINE tile prepare_tile(const gn_find_arguments &a, int32_t at)
{
    const gn_haystack haystack = haystack_of(a);
    tile text = load_tile(haystack, at);
    uint32_t before = 0, after = 0;
    if (a.pass.blanks) {
        before = load_word(haystack, at - 4);
        after = load_word(haystack, at + GN_TILE + 4 * FOLLOWING_WORDS);
    }
    if (a.fold_segments && !is_ascii(text))
        if (const uint32_t rows = rows_with(text, a.folds.lowest_lead, a.folds.highest_lead))
            mark_variable_folds(a, at, rows);
    if (a.pass.blanks)
        blank(text, before, after, a.pass.kept_bits);
    else if (a.pass.kept_bits != UINT32_MAX)
        keep_bits(text, a.pass.kept_bits);
    share_words(text, 0);
    if (a.pass.needs_second_word)
        share_words(text, 1);
    return text;
}

/* Where a lane's candidates wait until the later groups have probed, and the tile's registers are
 * free for following them up. */
GN_INLINE uint2 &waiting_candidates(const warp_state &warp, uint32_t number)
{
    return ((uint2 *)(candidate_queue(warp, number) + GN_WARP))[lane()];
}

GN_INLINE void sweep(const gn_find_arguments &a, warp_state &warp, const uint32_t *shared_blooms)
{
    const uint32_t step = gridDim.x * GN_FIND_WARPS * GN_TILE;
    uint32_t done = (blockIdx.x * GN_FIND_WARPS + warp_number()) * GN_TILE;
    if (done >= a.probed_bytes)
        return;
    /* One more round than there are tiles empties the queues. */
    for (bool is_last = false; !is_last; done += step) {
        is_last = done >= a.probed_bytes;
        const int32_t at = int32_t(uint32_t(a.first_probe) + done);
        candidates passed = {};
        if (!is_last) {
            const tile text = prepare_tile(a, at);
            if (a.counts_directly)
                count_directly(a, warp, text, at);
#pragma unroll 1
            for (uint32_t number = a.counts_directly; number < a.pass.group_count; number++) {
                passed = probe_group(a.pass, a.pass.groups[number], shared_blooms, text,
                                     warp.sink.is_full);
                if (number + 1 < a.pass.group_count)
                    waiting_candidates(warp, number) = passed;
            }
            if (a.pass.group_count == 1 && !__any_sync(ALL_LANES, passed.x | passed.y))
                continue;
        }
#pragma unroll 1
        for (uint32_t number = a.pass.group_count; number-- > a.counts_directly;) {
            if (!is_last && number + 1 < a.pass.group_count)
                passed = waiting_candidates(warp, number);
            take_candidates(a, warp, number, done, passed, is_last);
            passed = {};
        }
    }
}

/* The last block to finish tells the host, and leaves the tally ready for the next launch. */
GN_INLINE void report(const gn_find_arguments &a, uint64_t count)
{
    count = warp_sum((unsigned long long)count);
    if (lane() == 0 && count)
        atomicAdd(&a.tally->hits, (unsigned long long)count);
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0 && atomicInc(&a.tally->finished_blocks, gridDim.x - 1) == gridDim.x - 1) {
        __threadfence();
        a.report->hits = atomicExch(&a.tally->hits, 0ull);
        a.report->saw_variable_fold = atomicExch(&a.tally->saw_variable_fold, 0u);
        a.report->excess = atomicExch(&a.tally->excess, 0u);
    }
}

GN_INLINE void find(const gn_find_arguments &a, bool is_full)
{
    GN_DYNAMIC_SHARED(uint32_t, shared);
    for (uint32_t i = threadIdx.x; i < a.pass.shared_words / 4; i += GN_FIND_THREADS)
        ((uint4 *)shared)[i] = __ldg((const uint4 *)a.pass.blooms + i);
    __syncthreads();
    uint32_t *queues = shared + a.pass.shared_words + warp_number() * a.pass.queue_words;
    warp_state warp = {{a, 0, is_full}, queues, 0, 0};
    if (lane() == 0)
        *work_counts(warp) = make_uint2(0, 0);
    sweep(a, warp, shared);
    if (const uint32_t work = count_turn(warp); lane() == 0 && work > a.allowance)
        atomicMax(&a.tally->excess, work - a.allowance);
    report(a, warp.sink.count);
}

#endif
