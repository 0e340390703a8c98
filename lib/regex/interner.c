#include "lib/regex/interner.h"

enum { LEAST_SLOTS = 64 };

static size_t hash_of(const uint32_t *words, size_t count)
{
    uint64_t hash = count;
    for (size_t i = 0; i < count; i++)
        hash = ((hash << 23 | hash >> 41) ^ words[i]) * 0x9E3779B97F4A7C15;
    return (size_t)(hash >> 32);
}

static uint32_t *slot_for(const struct gn_interner *interner, const uint32_t *words, size_t count)
{
    for (size_t at = hash_of(words, count);; at++) {
        uint32_t *slot = &interner->slots[at & (interner->slot_count - 1)], known_count;
        if (!*slot)
            return slot;
        const uint32_t *known = gn_interned(interner, *slot - 1, &known_count);
        if (known_count == count && (!count || memcmp(known, words, count * sizeof *words) == 0))
            return slot;
    }
}

static bool add_slots(struct gn_interner *interner)
{
    const size_t slot_count = interner->slot_count ? 4 * interner->slot_count : LEAST_SLOTS;
    uint32_t *slots = calloc(slot_count, sizeof *slots);
    if (!slots)
        return false;
    free(interner->slots);
    interner->slots = slots;
    interner->slot_count = slot_count;
    for (uint32_t number = 0, count; number < interner->ends.count; number++) {
        const uint32_t *words = gn_interned(interner, number, &count);
        *slot_for(interner, words, count) = number + 1;
    }
    return true;
}

uint32_t gn_intern(struct gn_interner *interner, const uint32_t *words, size_t count)
{
    if (2 * interner->ends.count >= interner->slot_count && !add_slots(interner))
        return GN_NONE;
    uint32_t *slot = slot_for(interner, words, count);
    if (*slot)
        return *slot - 1;
    if (interner->words.count + count >= GN_NONE || !gn_vector_reserve(&interner->ends, 1) ||
        !gn_vector_append(&interner->words, words, count))
        return GN_NONE;
    interner->ends.items[interner->ends.count++] = (uint32_t)interner->words.count;
    *slot = (uint32_t)interner->ends.count;
    return *slot - 1;
}

void gn_interner_clear(struct gn_interner *interner)
{
    interner->words.count = interner->ends.count = 0;
    if (interner->slots)
        memset(interner->slots, 0, interner->slot_count * sizeof *interner->slots);
}

void gn_interner_free(struct gn_interner *interner)
{
    gn_vector_free(&interner->words);
    gn_vector_free(&interner->ends);
    free(interner->slots);
    *interner = (struct gn_interner){0};
}
