/* Filling the GPU's own tables and Bloom filters, when a dictionary first reaches it. */
#ifndef GILLNET_ENGINE_CUDA_FILL_CUH
#define GILLNET_ENGINE_CUDA_FILL_CUH

#include "lib/engine/cuda/bloom.cuh"
#include "lib/match/confirm.h"

constexpr uint32_t WILDCARD = 256;

struct literal {
    const uint8_t *bytes;
    uint32_t length;
};

GN_INLINE bool has_letter_at(literal sought, uint32_t at)
{
    return at < sought.length && (sought.bytes[at] | 0x20u) - 'a' < 26;
}

/* What a filter sees at that place of a match. A place before it wraps round to a large one. */
GN_INLINE uint32_t seen_byte(const gn_pass &pass, literal sought, uint32_t at)
{
    if (pass.blanks && !has_letter_at(sought, at) &&
        (has_letter_at(sought, at - 1) || has_letter_at(sought, at + 1)))
        return 0;
    return at < sought.length ? sought.bytes[at] & pass.kept_bits : WILDCARD;
}

GN_INLINE void add_bits(uint32_t *blooms, const gn_gpu_bloom &bloom, bloom_bits bits, int count,
                        uint32_t place)
{
    uint32_t word = 0;
#pragma unroll
    for (int i = 0; i < count; i++)
        word |= 1u << (bits.numbers[i] + place) % 32;
    atomicOr(blooms + bloom.first + bits.word, word);
}

/* The last filter rotates a window's bits by the key's place in the stride, so one load shows which
 * places may match. */
GN_INLINE void add_window(const gn_pass &pass, const gn_probe_group &group, uint32_t hash,
                          uint32_t place)
{
    if (group.global.words)
        add_bits(pass.blooms, group.global, global_bits(group, hash), GN_GLOBAL_BITS, place);
    else
        add_bits(pass.blooms, group.shared, shared_bits(group, hash), GN_SHARED_BITS, place);
    if (group.global.words && group.shared.words && !group.has_halves)
        add_bits(pass.blooms, group.shared, leading_bit(group, hash), 1, 0);
}

/* Adds the window that begins at `begin` in a literal, with one in every `step` of its wildcards'
 * values, from `value` on. */
GN_INLINE void add_windows(const gn_pass &pass, const gn_probe_group &group, literal sought,
                           uint32_t begin, uint32_t place, uint32_t value, uint32_t step)
{
    uint32_t known[GN_WINDOW_WORDS] = {}, wildcards = 0;
#pragma unroll
    for (uint32_t i = 0; i < 4 * GN_WINDOW_WORDS; i++) {
        const uint32_t byte = i < group.window ? seen_byte(pass, sought, begin + i) : 0;
        known[i / 4] |= byte % WILDCARD << 8 * (i % 4);
        wildcards |= byte / WILDCARD << i;
    }
    static_assert(GN_MOST_WILDCARD_BYTES == 2);
    const uint32_t first = __ffs(wildcards | 1 << 16) - 1, last = gn_highest_bit(wildcards | 1);
    for (; value < 1u << 8 * __popc(wildcards); value += step) {
        if (value & ~pass.kept_bits)
            continue;
        uint32_t words[GN_WINDOW_WORDS];
#pragma unroll
        for (uint32_t i = 0; i < GN_WINDOW_WORDS; i++)
            words[i] = known[i] | (first / 4 == i ? value % 256 << 8 * (first % 4) : 0) |
                       (last / 4 == i ? value / 256 << 8 * (last % 4) : 0);
        add_window(pass, group, hash_window(group, words[0], words[1], words[2]), place);
        for (int half = 0; group.has_halves && half < 2; half++)
            add_bits(pass.blooms, group.shared,
                     shared_bits(group, hash_window(group, half ? words[1] : words[0], 0, 0)), 1,
                     0);
    }
}

GN_INLINE void fill_blooms(const gn_view &view, const gn_pass &pass)
{
    for (const gn_probe_group *group = pass.groups; group < pass.groups + pass.group_count;
         group++) {
        for (uint32_t number = group->first_class; number < group->end_class; number++) {
            const gn_class &c = view.classes[number];
            const gn_entry *entries = view.entries + view.buckets[c.first_bucket];
            /* A warp shares the work on a key that may have wildcards. */
            const uint32_t shift = c.key_length < group->window + group->stride - 1 ? 5 : 0;
            for (uint64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < uint64_t{c.count} << shift;
                 i += gridDim.x * blockDim.x) {
                const gn_entry entry = entries[i >> shift];
                const uint32_t last = gn_key_offset(entry) - pass.leads[number] + group->stride - 1;
                for (uint32_t place = 0; place < group->stride; place++)
                    add_windows(
                        pass, *group, {view.search + entry.offset, gn_literal_length(entry)},
                        last - place, place, uint32_t(i) & ((1u << shift) - 1), 1u << shift);
            }
        }
    }
}

GN_INLINE gn_slot slot_for(const gn_view &view, uint32_t bucket)
{
    const uint32_t first = view.buckets[bucket], count = view.buckets[bucket + 1] - first;
    /* One thread would take long over a large bucket. */
    if (count > GN_MOST_TURNS)
        return {GN_NO_ENTRY, {UINT32_MAX}};
    const gn_entry *entries = view.entries + first;
    if (count > GN_SLOT_TAGS) {
        uint32_t tags = 0;
        for (uint32_t i = 0; i < count; i++)
            tags |= 1u << (entries[i].group >> GN_LENGTH_BITS) % 32;
        return {GN_NO_ENTRY, {tags}};
    }
    gn_slot slot = {first, {}};
#pragma unroll
    for (uint32_t i = 0; i < GN_SLOT_TAGS; i++)
        slot.tags[i % GN_TAG_WORDS] |= (i < count ? entries[i].group >> GN_LENGTH_BITS : 0x80)
                                       << 8 * (i / GN_TAG_WORDS);
    return slot;
}

GN_INLINE void fill_tables(const gn_table_arguments &a)
{
    const uint32_t own = blockIdx.x * blockDim.x + threadIdx.x, step = gridDim.x * blockDim.x;
    for (uint32_t bucket = own; bucket < a.bucket_count; bucket += step)
        a.tables.slots[bucket] = slot_for(a.view, bucket);
    for (uint32_t i = own; i < a.entry_count * (GN_HEAD / 8); i += step) {
        const gn_entry entry = a.view.entries[i / (GN_HEAD / 8)];
        const uint32_t at = i % (GN_HEAD / 8) * 8;
        ((uint64_t *)a.tables.heads)[i] =
            at < gn_literal_length(entry) ? gn_load8(a.view.search + entry.offset + at) : 0;
    }
    const bool is_uts18 = a.view.traits.boundary >= GILLNET_BOUNDARY_UNICODE_WORD;
    for (uint32_t code = own; code < GN_TWO_BYTE_LIMIT; code += step)
        a.tables.word_characters[code] = code < 0x80 ? gn_is_alphanumeric(code) || code == '_'
                                                     : gn_character_flags(a.view.unicode, code) >>
                                                               (is_uts18 ? GN_UTS18_SHIFT : 0) &
                                                           GN_WORD_CHARACTER;
    for (uint32_t pair = own; a.tables.direct_counts && pair < 1 << 16; pair += step) {
        uint32_t count = 0;
        for (uint32_t i = 0; i < a.view.traits.class_count && a.view.classes[i].is_direct; i++)
            count += gn_count_direct(&a.view, &a.view.classes[i], pair);
        a.tables.direct_counts[pair] = count;
    }
}

#endif
