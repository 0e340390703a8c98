/* Finding class sequences, and deciding the branches that hits and the starts of units lead to.
 *
 * Each unit with a match is marked: as sure if nothing more is needed, and otherwise for the host
 * to search. So is one where a run is too long, or needs a transition that the table lacks. */
#ifndef GILLNET_ENGINE_CUDA_BRANCHES_CUH
#define GILLNET_ENGINE_CUDA_BRANCHES_CUH

#include "lib/engine/cuda/units.cuh"

GN_INLINE bool is_settled(const gn_expression_arguments &a, uint32_t unit)
{
    if (!has_bit(a.marked, unit))
        return false;
    /* Other runs may yet make it sure. A miss can follow a long run, so their number is bounded. */
    return !a.can_be_sure || has_bit(a.sure, unit) ||
           *(const volatile uint32_t *)a.miss_count >=
               GN_MOST_MISSES + (a.span.end - a.span.begin) / 128;
}

GN_INLINE gn_units units_at(const gn_expression_arguments &a, uint32_t at)
{
    return gn_units_in(&a.text, gn_has_rows(&a.text) ? gn_row_around(&a.text, at) : a.span,
                       a.tables.is_utf8);
}

GN_INLINE void give_up(const gn_expression_arguments &a, uint32_t unit, gn_miss miss)
{
    const uint32_t slot = atomicAdd(a.miss_count, 1u);
    if (slot < GN_MOST_MISSES)
        a.misses[slot] = miss;
    mark_unit(a, unit, GN_NOT_SURE);
}

/* False if it has marked the unit. */
GN_INLINE bool run_branch(const gn_expression_arguments &a, const gn_units &units, uint32_t unit,
                          gn_miss run_of, uint32_t limit)
{
    const uint32_t place = a.dfas[run_of.branch];
    gn_verdict verdict = GN_UNKNOWN;
    if (place) {
        gn_run run = {run_of.start, gn_start_state(a.dfas + place, &units, run_of.start), 0};
        verdict = gn_run_dfa(a.dfas, a.dfas + place, &units, run_of.last_start, limit, &run);
    }
    if (verdict == GN_UNKNOWN)
        give_up(a, unit, run_of);
    else if (verdict == GN_MATCHES)
        mark_unit(a, unit,
                  !a.can_be_sure ? GN_NOT_SURE
                  : a.text.flags & GILLNET_EMPTY_MATCHES
                      ? a.tables.ids[run_of.branch] & ~GN_NOT_SURE
                      : a.tables.ids[run_of.branch]);
    return verdict == GN_NO_MATCH;
}

GN_OUT_OF_LINE void try_hit(const gn_expression_arguments &a, uint32_t factor, uint32_t hit)
{
    const uint32_t end = a.tables.first_triggers[factor + 1];
    uint32_t i = a.tables.first_triggers[factor];
    if (i == end)
        return;
    const uint32_t unit = unit_holding(a, hit), begin = place_of(a, unit);
    const gn_units units = units_at(a, hit);
    for (bool is_open = !is_settled(a, unit); is_open && i < end; i++) {
        const gn_trigger trigger = a.tables.triggers[i];
        if (trigger.is_anchored && hit - begin > trigger.lead)
            continue;
        const uint32_t start =
            trigger.is_anchored
                ? begin
                : gn_earliest_start(&units, hit, begin, min(trigger.lead, GN_LONGEST_RUN),
                                    &a.tables.lead_sets[trigger.lead_bytes]);
        const gn_miss run_of = {trigger.branch, start, trigger.is_anchored ? start : hit};
        if (!trigger.is_anchored && hit - start >= GN_LONGEST_RUN) {
            give_up(a, unit, run_of);
            return;
        }
        is_open = run_branch(a, units, unit, run_of, run_of.last_start + GN_LONGEST_RUN) ||
                  !is_settled(a, unit);
    }
}

/* ---- The starts of units ---- */

GN_INLINE void try_starters(const gn_expression_arguments &a, uint32_t unit)
{
    const uint32_t begin = place_of(a, unit), words = (a.tables.starter_count + 63) / 64;
    const gn_units units = units_at(a, begin);
    uint32_t end = end_of_unit(a, unit);
    if (units.bytes[end - 1] == units.separator)
        end -= 1 + (units.drops_cr && end - begin > 1 && units.bytes[end - 2] == '\r');
    const uint32_t length = end - begin;
    for (uint32_t word = 0; word < words; word++) {
        uint64_t bits = UINT64_MAX >> (word + 1 == words ? (0 - a.tables.starter_count) % 64 : 0);
        for (uint32_t place = 0; bits && place < min(length, GN_START_PLACES); place++)
            bits &=
                a.tables
                    .start_table[size_t(256 * place + units.bytes[begin + place]) * words + word];
        for (; bits; bits &= bits - 1) {
            const gn_starter starter = a.tables.starters[64 * word + gn_lowest_bit(bits)];
            const gn_miss run_of = {starter.branch, begin, starter.is_anchored ? begin : end};
            if (length >= starter.shortest && length <= starter.longest &&
                !run_branch(a, units, unit, run_of, begin + 8 * GN_LONGEST_RUN) &&
                is_settled(a, unit))
                return;
        }
    }
}

/* A thread takes a word of the bitmaps. */
GN_INLINE void try_starts(const gn_expression_arguments &a, uint32_t word)
{
    for (uint32_t bits = word < a.tiles * GN_UNIT_TILE_WORDS ? a.starts[word] : 0; bits;
         bits &= bits - 1) {
        const uint32_t unit = 32 * word + gn_lowest_bit(bits);
        if (place_of(a, unit) == a.span.end || is_settled(a, unit))
            continue;
        if (a.marks_all)
            mark_unit(a, unit, GN_NOT_SURE);
        else
            try_starters(a, unit);
    }
}

/* ---- Class sequences, by shift-and ---- */

GN_INLINE uint4 advance(uint4 state, uint4 firsts, uint4 places)
{
    return make_uint4((state.x << 1 | firsts.x) & places.x, (state.y << 1 | firsts.y) & places.y,
                      (state.z << 1 | firsts.z) & places.z, (state.w << 1 | firsts.w) & places.w);
}

GN_INLINE uint32_t ends_any(uint4 state, uint4 lasts)
{
    return (state.x & lasts.x) | (state.y & lasts.y) | (state.z & lasts.z) | (state.w & lasts.w);
}

/* Finds again which of the group's sequences end there, and tries them. */
GN_OUT_OF_LINE void try_end(const gn_expression_arguments &a, gn_sequence_end end)
{
    const gn_sequence_group &group = a.tables.groups[end.group];
    const uint4 firsts = *(const uint4 *)group.firsts, lasts = *(const uint4 *)group.lasts;
    uint4 state = make_uint4(0, 0, 0, 0);
#pragma unroll 8
    for (uint32_t at = end.place - min(end.place - a.span.begin, group.longest - 1);
         at <= end.place; at++)
        state = advance(state, firsts, __ldg((const uint4 *)group.places[a.text.bytes[at]]));
    uint64_t low = (state.x & lasts.x) | uint64_t(state.y & lasts.y) << 32;
    uint64_t high = (state.z & lasts.z) | uint64_t(state.w & lasts.w) << 32;
    while (low | high) {
        const uint32_t bit = low ? gn_lowest_bit(low) : 64 + gn_lowest_bit(high);
        high &= high - !low;
        low &= low - 1;
        const uint32_t last = bit % 32;
        const uint32_t first = gn_highest_bit(group.firsts[bit / 32] & 0xFFFFFFFF >> (31 - last));
        try_hit(a, group.factors[bit / 32][last], end.place - (last - first));
    }
}

GN_INLINE uint32_t without_settled(const gn_expression_arguments &a, uint32_t word, uint32_t bits)
{
    for (uint32_t left = bits; left;) {
        const uint32_t first = gn_lowest_bit(left), starts = a.starts[word] & 0xFFFFFFFE << first;
        const uint32_t in_unit = (starts - 1) & ~starts;
        if (is_settled(a, unit_holding(a, place_of(a, 32 * word + first))))
            bits &= ~(left & in_unit);
        left &= ~in_unit;
    }
    return bits;
}

/* `bits` has one for each byte of the word at which a sequence ends. */
GN_INLINE void queue_ends(const gn_expression_arguments &a, uint32_t group, uint32_t word,
                          uint32_t bits)
{
    /* With several groups the count could wrap round, so it is left alone once it is full. */
    uint32_t slot = a.end_capacity;
    if (a.tables.group_count < 2 || *(const volatile uint32_t *)a.end_count < a.end_capacity)
        slot = atomicAdd(a.end_count, uint32_t(__popc(bits)));
    for (; bits; bits &= bits - 1, slot++) {
        const gn_sequence_end end = {place_of(a, 32 * word + gn_lowest_bit(bits)), group};
        if (slot < a.end_capacity)
            a.ends[slot] = end;
        else
            try_end(a, end);
    }
}

/* A block takes one group, and each thread the sequences that end in its chunk. No sequence is
 * longer than a word's 32 bytes, so the word before gives the state to begin with. */
GN_INLINE void find_sequences(const gn_expression_arguments &a)
{
    /* Eight lanes read shared memory at once. Each has a copy of the table in banks of its own. */
    constexpr uint32_t COPIES = 8;
    __shared__ uint4 copies[256 * COPIES];
    const uint32_t number = blockIdx.x % a.tables.group_count;
    const gn_sequence_group &group = a.tables.groups[number];
    const uint32_t separator = gn_has_rows(&a.text) ? GN_NO_BYTE : gn_terminator(a.text.flags);
    for (uint32_t byte = threadIdx.x; byte < 256; byte += blockDim.x) {
        const uint4 row =
            byte == separator ? make_uint4(0, 0, 0, 0) : *(const uint4 *)group.places[byte];
        for (uint32_t i = 0; i < COPIES; i++)
            copies[COPIES * byte + (byte + i) % COPIES] = row;
    }
    __syncthreads();

    const uint4 *places = copies + threadIdx.x % COPIES;
    const uint4 firsts = *(const uint4 *)group.firsts, lasts = *(const uint4 *)group.lasts;
    const uint32_t chunk = blockIdx.x / a.tables.group_count * blockDim.x + threadIdx.x;
    const uint32_t own = chunk * (GN_SEQUENCE_CHUNK / 32), end_bit = bit_of(a, a.span.end);
    const uint32_t end = min(own + GN_SEQUENCE_CHUNK / 32, (end_bit + 31) / 32);
    uint4 state = make_uint4(0, 0, 0, 0);
    for (uint32_t word = own - (own != 0); word < end; word++) {
        uint32_t bits = 0;
        if (is_inner_word(a, word)) {
            const uint4 *text = (const uint4 *)(a.text.bytes + place_of(a, 32 * word));
            const uint4 low = __ldg(text), high = __ldg(text + 1);
            const uint32_t parts[] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
#pragma unroll
            for (uint32_t i = 0; i < 32; i++) {
                state = advance(state, firsts,
                                places[COPIES * __byte_perm(parts[i / 4], 0, 0x4440 + i % 4)]);
                bits |= ends_any(state, lasts) ? 1u << i : 0;
            }
        } else {
            for (uint32_t bit = max(32 * word, a.skew); bit < min(32 * word + 32, end_bit); bit++) {
                state = advance(state, firsts, places[COPIES * a.text.bytes[place_of(a, bit)]]);
                bits |= ends_any(state, lasts) ? 1u << bit % 32 : 0;
            }
        }
        if (a.is_dense && word >= own)
            bits = without_settled(a, word, bits);
        if (bits && word >= own)
            queue_ends(a, number, word, bits);
    }
}

#endif
