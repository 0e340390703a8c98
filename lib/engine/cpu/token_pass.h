/* The pass over a tile's tokens, which stands in for those of all the classes. It is compiled once
 * for each instruction set, and needs in_range() and list_bits() as prefilter.h does. */
#ifndef GILLNET_ENGINE_CPU_TOKEN_PASS_H
#define GILLNET_ENGINE_CPU_TOKEN_PASS_H

#include "lib/engine/cpu/prefilter.h"
#include "lib/engine/cpu/tokens.h"

/* Marks the positions where a row or record begins, among the first `size` of the tile. */
static void mark_row_starts(const struct gn_text *text, const struct gn_tile *tile, uint32_t size,
                            uint64_t *bitmap)
{
    const uint64_t begin = text->offset + tile->at, record = text->record_size;
    memset(bitmap, 0, (size + 63) / 64 * sizeof *bitmap);
    for (uint64_t at = record ? (record - begin % record) % record : size; at < size;
         at += GN_MIN(record, size))
        bitmap[at / 64] |= 1ull << at % 64;
    if (!text->row_offsets)
        return;
    const uint32_t width = text->offset_size;
    for (uint64_t row = gn_row_holding(text->row_offsets, width, 0, text->row_count, begin);
         row <= text->row_count; row++) {
        const uint64_t offset = gn_row_offset(text->row_offsets, width, row), at = offset - begin;
        if (offset >= begin + size)
            break;
        if (offset >= begin)
            bitmap[at / 64] |= 1ull << at % 64;
    }
}

GN_INLINE uint64_t among(const uint8_t *bytes, struct gn_byte_range range)
{
    return range.low <= range.high ? in_range(bytes, range.low, range.high) : 0;
}

/* Where escapes and colour codes have left off, in the 64 bytes before those at hand. */
struct escape_marks {
    uint64_t percents, backslashes, hashes, code_ends;
    uint64_t parameters; /* what a colour code's last letter can follow */
};

GN_INLINE uint64_t moved_on(uint64_t own, uint64_t earlier, uint32_t distance)
{
    return own << distance | earlier >> (64 - distance);
}

/* The positions among 64 bytes that could follow an escape, by the lengths that those have. */
GN_INLINE uint64_t after_escapes(const uint8_t *bytes, struct escape_marks *earlier)
{
    struct escape_marks own = {in_range(bytes, '%', '%'), in_range(bytes, '\\', '\\'),
                               in_range(bytes, '#', '#'), 0,
                               in_range(bytes, '0', ';') | in_range(bytes, '[', '[')};
    own.code_ends = (in_range(bytes, 'm', 'm') | in_range(bytes, 'K', 'K')) &
                    moved_on(own.parameters, earlier->parameters, 1);
    uint64_t after =
        moved_on(own.hashes, earlier->hashes, 4) | moved_on(own.code_ends, earlier->code_ends, 1);
    for (uint32_t length = 2; length < GN_LONGEST_ESCAPE; length += 2)
        after |= moved_on(own.percents, earlier->percents, length + 1) |
                 moved_on(own.backslashes, earlier->backslashes, length);
    *earlier = own;
    return after;
}

/* Marks the first bytes of the tokens that are worth a probe, and the last bytes of all. */
static void mark_tokens(struct gn_cpu *cpu, const struct gn_tokens *tokens,
                        const struct gn_tile *tile, uint64_t *firsts, uint64_t *lasts)
{
    const uint32_t words = (tile->size + 63) / 64;
    mark_row_starts(cpu->sink.text, tile, 64 * (words + 1), lasts);
    const struct gn_byte_range symbols[2] = {tokens->symbols[0], tokens->symbols[1]};
    uint64_t earlier = tile->at && gn_is_alphanumeric(tile->haystack[tile->at - 1]);
    const bool reads_escapes = cpu->sink.view->traits.has_rules;
    /* What lies before the tile could be anything. */
    struct escape_marks marks = {UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX};
    for (size_t i = 0; i <= words; i++) {
        const uint8_t *bytes = tile->bytes + 64 * i;
        const uint64_t runs =
            in_range(bytes, 'a', 'z') | in_range(bytes, 'A', 'Z') | in_range(bytes, '0', '9');
        const uint64_t goes_on = runs & (runs << 1 | earlier) & ~lasts[i];
        firsts[i] =
            (runs & ~goes_on) | ((among(bytes, symbols[0]) | among(bytes, symbols[1])) & ~runs);
        firsts[i] |= reads_escapes ? runs & after_escapes(bytes, &marks) : 0;
        lasts[i] = ~goes_on;
        earlier = runs >> 63;
    }
    for (size_t i = 0; i < words; i++)
        lasts[i] = gn_bits_after(lasts, i, 1);
    lasts[words] >>= 1;
    firsts[words - 1] &= UINT64_MAX >> (-tile->size & 63);
}

GN_INLINE uint64_t hash_token_at(const struct gn_tokens *tokens, const uint8_t *bytes,
                                 const uint64_t *lasts, size_t position)
{
    const uint64_t ahead = gn_load8((const uint8_t *)lasts + position / 8) >> position % 8;
    return gn_token_hash(tokens, bytes + position, (uint8_t)ahead);
}

GN_INLINE uint32_t passes_filter(const uint32_t *filter, uint32_t shift, uint64_t hash)
{
    return filter[hash >> (shift + 5)] >> (hash >> shift) % 32 & 1;
}

#ifndef filter_tokens
/* Lists the marked tokens that pass the filter. It may spoil the bits. */
static size_t filter_tokens(const struct gn_tokens *tokens, const uint8_t *bytes,
                            const uint64_t *lasts, uint64_t *bitmap, uint32_t words,
                            uint16_t *candidates)
{
    const size_t count = list_bits(bitmap, words, candidates);
    const uint32_t *filter = tokens->filter, shift = 32 + tokens->filter_shift;
    size_t kept = 0;
    for (size_t first = 0; first < count; first += 64) {
        const size_t some = GN_MIN(count - first, (size_t)64);
        uint64_t passed = 0;
#pragma GCC unroll 4
        for (size_t i = first + some; i-- > first;) {
            const uint64_t hash = hash_token_at(tokens, bytes, lasts, candidates[i]);
            passed = 2 * passed + passes_filter(filter, shift, hash);
        }
        /* About as much text as 64 words take. */
        for (size_t i = 0; i < 384; i += 64)
            gn_fetch_ahead(bytes + candidates[first] + i, GN_TILE);
        for (; passed; passed &= passed - 1)
            candidates[kept++] = candidates[first + gn_lowest_bit(passed)];
    }
    return kept;
}
#endif

GN_INLINE struct gn_span items_for(const struct gn_tokens *tokens, uint32_t hash)
{
    const uint32_t *bucket = tokens->buckets + (hash >> tokens->bucket_shift);
    return (struct gn_span){bucket[0], bucket[1]};
}

static bool spend_budget(struct gn_sink *sink, uint64_t items)
{
    sink->token_budget -= (int64_t)items;
    return sink->token_budget >= 0;
}

/* One at a time, so that a hit can spare the rest of its line, and nothing is read past the end. */
static bool confirm_tokens_in_turn(const struct pass *pass, const struct gn_tokens *tokens,
                                   const uint16_t *candidates, size_t count)
{
    struct gn_sink *sink = &pass->cpu->sink;
    for (size_t i = 0; i < count; i++) {
        const uint32_t position = candidates[i], at = pass->tile->at + position;
        if (position >= sink->last_answered.begin + tokens->last_key_offset &&
            position < sink->last_answered.end)
            continue;
        const uint32_t hash =
            (uint32_t)(hash_token_at(tokens, pass->tile->bytes, pass->cpu->token_ends, position) >>
                       32);
        const struct gn_span span = items_for(tokens, hash);
        if (!spend_budget(sink, span.end - span.begin))
            return false;
        for (const struct gn_token_item *item = tokens->items + span.begin;
             item < tokens->items + span.end; item++) {
            const struct gn_entry *entry = &sink->view->entries[item->entry];
            if (item->hash == hash && item->key_offset <= at &&
                literal_occurs(pass, *entry, at - item->key_offset))
                gn_found(sink, *entry, at - item->key_offset);
        }
    }
    return true;
}

/* In stages, as confirm_batch() is. */
static bool confirm_tokens(const struct pass *pass, const struct gn_tokens *tokens,
                           const uint16_t *candidates, size_t count)
{
    struct gn_cpu *cpu = pass->cpu;
    struct gn_span spans[GN_KEYS_AT_ONCE];
    uint32_t hashes[GN_KEYS_AT_ONCE];
    uint64_t items = 0;
    for (size_t i = 0; i < count; i++) {
        hashes[i] =
            (uint32_t)(hash_token_at(tokens, pass->tile->bytes, cpu->token_ends, candidates[i]) >>
                       32);
        spans[i] = items_for(tokens, hashes[i]);
        __builtin_prefetch(tokens->items + spans[i].begin);
        items += spans[i].end - spans[i].begin;
    }
    if (!spend_budget(&cpu->sink, items))
        return false;
    size_t listed = 0;
    for (size_t i = 0; i < count; i++) {
        for (const struct gn_token_item *item = tokens->items + spans[i].begin;
             item < tokens->items + spans[i].end; item++) {
            __builtin_prefetch(&cpu->sink.view->entries[item->entry]);
            cpu->candidate_entries[listed] = item->entry |
                                             (uint64_t)candidates[i] << GN_POSITION_SHIFT |
                                             (uint64_t)item->key_offset << GN_TAG_SHIFT;
            listed += item->hash == hashes[i];
            if (listed == GN_MOST_CANDIDATE_ENTRIES) {
                report_entries(pass, cpu->candidate_entries, listed);
                listed = 0;
            }
        }
    }
    report_entries(pass, cpu->candidate_entries, listed);
    return true;
}

static bool search_tokens(struct gn_cpu *cpu, const struct gn_tokens *tokens,
                          const struct gn_tile *tile)
{
    const struct pass pass = {.cpu = cpu, .tile = tile};
    /* A run of one letter or digit is few tokens, but one of another byte is all tokens. */
    if (tile->is_one_run && !gn_is_alphanumeric(*tile->bytes) &&
        !passes_filter(tokens->filter, 32 + tokens->filter_shift,
                       gn_token_hash(tokens, tile->bytes, 1)))
        return true;
    mark_tokens(cpu, tokens, tile, cpu->bitmap, cpu->token_ends);
    const size_t count = filter_tokens(tokens, tile->bytes, cpu->token_ends, cpu->bitmap,
                                       (tile->size + 63) / 64, cpu->keys);
    size_t batched = cpu->sink.open_starts && count > tile->size / GN_DENSE_LINES ? 0 : count;
    while (batched && tile->haystack_size - tile->at - cpu->keys[batched - 1] < GN_PRECHECK_BYTES)
        batched--;
    for (size_t i = 0; i < batched && cpu->sink.found->room == GN_HAS_ROOM; i += GN_KEYS_AT_ONCE)
        if (!confirm_tokens(&pass, tokens, cpu->keys + i,
                            GN_MIN(batched - i, (size_t)GN_KEYS_AT_ONCE)))
            return false;
    return confirm_tokens_in_turn(&pass, tokens, cpu->keys + batched, count - batched);
}

#endif
