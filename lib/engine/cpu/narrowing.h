/* Narrowing: ruling out many candidates at once, without a table lookup for each. A candidate that
 * is left is called open. Part of prefilter.h. */
#ifndef GILLNET_ENGINE_CPU_NARROWING_H
#define GILLNET_ENGINE_CPU_NARROWING_H

#include "lib/dictionary/plan.h"
#include "lib/engine/cpu/bitmap.h"
#include "lib/engine/cpu/isa.h"

/* One class's pass over one tile. */
struct pass {
    struct gn_cpu *cpu;
    const struct gn_class *class; /* NULL in the pass over tokens */
    const struct gn_teddy *teddy;
    struct gn_teddy_effort *teddy_effort;
    const struct gn_pair_class *pairs; /* NULL unless Teddy on pairs can serve the class */
    uint8_t
        shift_or_buckets; /* 0 unless the shift-or filter has run over the tile for this class */
    struct gn_backoff *backoff;
    const struct gn_tile *tile;
    uint32_t size, words; /* of the positions where a whole key fits, and of their bits */
    bool is_narrowed;     /* only cpu->candidates can have keys */
};

/* Keeps the candidates whose bits are set or, with `flip` all ones, clear. */
static void narrow(struct pass *pass, const uint64_t *bitmap, uint64_t flip)
{
    uint64_t *candidates = pass->cpu->candidates;
    if (!pass->is_narrowed)
        memset(candidates, 0xFF, pass->words * sizeof *candidates);
    for (size_t i = 0; i < pass->words; i++)
        candidates[i] &= bitmap[i] ^ flip;
    candidates[pass->words - 1] &= UINT64_MAX >> (-pass->size & 63);
    pass->is_narrowed = true;
}

/* Whether a key in a line that has its match can only lead to more of that line's. */
GN_INLINE bool answers_whole_lines(const struct gn_sink *sink)
{
    return sink->found->detail == GN_LIST_ANY_IN_LINE &&
           !gn_some_literal_has(&sink->view->traits, gn_terminator(sink->text->flags));
}

/* The most by which a key that is still wanted can lie past an open start. */
GN_INLINE uint32_t latest_key(const struct gn_sink *sink, const struct gn_class *c)
{
    if (answers_whole_lines(sink))
        return 0;
    return c->last_key_offset + (sink->view->traits.has_partial_ends ? GN_LONGEST_PARTIAL_UTF8 : 0);
}

/* In per-line mode, leaves out the lines that have their match. */
static void narrow_to_open_lines(struct pass *pass)
{
    struct gn_cpu *cpu = pass->cpu;
    const uint32_t reach = latest_key(&cpu->sink, pass->class);
    if (!cpu->sink.has_answered_lines || reach >= 64)
        return;
    gn_spread_bits(cpu->bitmap, cpu->sink.open_starts, pass->words, reach);
    narrow(pass, cpu->bitmap, 0);
}

GN_INLINE bool may_have_key_of_one_byte(const struct pass *pass, uint8_t byte)
{
    const uint64_t repeated = byte * 0x0101010101010101u;
    const uint64_t hash = gn_key_hash(pass->class, repeated, repeated);
    return gn_bloom_has(pass->cpu->sink.view->filters[gn_key_word(pass->class, hash)],
                        (uint32_t)hash);
}

/* A long run of one byte, such as zeros, has the same key everywhere. */
static void narrow_past_runs(struct pass *pass)
{
    const struct gn_class *c = pass->class;
    const uint8_t *bytes = pass->tile->bytes, *middle = bytes + pass->size / 2;
    const uint64_t repeated = *middle * 0x0101010101010101u;
    if ((gn_load8(middle) ^ repeated) | (gn_load8(middle + 64) ^ repeated))
        return;
    if (may_have_key_of_one_byte(pass, *middle))
        return;
    uint64_t *bitmap = pass->cpu->bitmap;
    for (size_t i = 0; i <= pass->words; i++) {
        gn_fetch_ahead(bytes + 64 * i, GN_TILE);
        bitmap[i] = in_range(bytes + 64 * i, *middle, *middle);
    }
    gn_keep_runs(bitmap, pass->words, c->key_length);
    narrow(pass, bitmap, UINT64_MAX);
}

/* A key cannot lie across a byte that no key has. */
static void narrow_to_alphabet(struct pass *pass)
{
    uint64_t *bitmap = pass->cpu->bitmap;
    const uint8_t *bytes = pass->tile->bytes;
    mark_by_teddy(pass->teddy, 1, bytes, 64 * (pass->words + 1), bitmap, GN_FETCH_WHOLE_TILE);
    for (size_t i = 0; pass->class->has_high_bytes && i <= pass->words; i++)
        bitmap[i] |= in_range(bytes + 64 * i, 0x80, 0xFF);
    gn_keep_runs(bitmap, pass->words, pass->class->key_length);
    narrow(pass, bitmap, 0);
}

#endif
