/* The tables that lead from a factor's hit, or a unit's first bytes, to branches. */
#include "lib/regex/compiler.h"

static uint32_t factor_of(const struct gn_regexes *out, const struct gn_found_trigger *found)
{
    return found->factor + (found->is_literal ? 0 : (uint32_t)out->literals.ends.count);
}

static bool sort_triggers(const struct gn_compiler *c)
{
    struct gn_regexes *out = c->out;
    const size_t factors = out->literals.ends.count + out->sequences.ends.count;
    uint32_t *firsts = out->first_triggers = calloc(factors + 1, sizeof *firsts);
    out->triggers = malloc((c->triggers.count + 1) * sizeof *out->triggers);
    out->trigger_count = c->triggers.count;
    if (!firsts || !out->triggers)
        return false;
    for (size_t i = 0; i < c->triggers.count; i++)
        firsts[factor_of(out, &c->triggers.items[i])]++;
    for (size_t factor = 0; factor < factors; factor++)
        firsts[factor + 1] += firsts[factor];
    for (size_t i = c->triggers.count; i-- > 0;)
        out->triggers[--firsts[factor_of(out, &c->triggers.items[i])]] =
            c->triggers.items[i].trigger;
    return true;
}

/* Places that are far apart say more than neighbours do, so those of a run are interleaved. */
static uint32_t reversed(uint32_t offset)
{
    return (offset & 1) << 4 | (offset & 2) << 2 | (offset & 4) | (offset & 8) >> 2 | offset >> 4;
}

static bool order_terms(const struct gn_compiler *c)
{
    struct gn_regexes *out = c->out;
    struct gn_term *terms = out->terms = malloc((out->sequences.words.count + 1) * sizeof *terms);
    for (uint32_t number = 0, length; terms && number < out->sequences.ends.count; number++) {
        const uint32_t *sets = gn_interned(&out->sequences, number, &length);
        float frequencies[GN_LONGEST_SEQUENCE];
        for (uint32_t i = 0, count = 0; i < GN_LONGEST_SEQUENCE; i++) {
            const uint32_t offset = reversed(i);
            if (offset >= length)
                continue;
            frequencies[offset] =
                gn_frequency_of(&c->frequencies, &gn_byte_sets(&out->byte_sets)[sets[offset]]);
            uint32_t place = count++;
            for (; place && frequencies[terms[place - 1].offset] > frequencies[offset]; place--)
                terms[place] = terms[place - 1];
            terms[place] = (struct gn_term){sets[offset], offset};
        }
        terms += length;
    }
    return terms != NULL;
}

static bool make_start_table(const struct gn_compiler *c)
{
    struct gn_regexes *out = c->out;
    const size_t words = out->starter_words = (uint32_t)(out->starters.count + 63) / 64;
    out->start_table =
        calloc(GN_START_PLACES * 256 * words + GN_START_LANES, sizeof *out->start_table);
    for (size_t i = 0; out->start_table && i < out->starters.count; i++)
        for (uint32_t row = 0; row < GN_START_PLACES * 256; row++)
            out->start_table[row * words + i / 64] |=
                (uint64_t)gn_has_byte(&c->start_places.items[i].places[row / 256], row % 256)
                << i % 64;
    return out->start_table != NULL;
}

bool gn_index_triggers(struct gn_compiler *compiler)
{
    return sort_triggers(compiler) && order_terms(compiler) && make_start_table(compiler);
}
