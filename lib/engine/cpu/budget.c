#include "lib/engine/cpu/budget.h"

#include "lib/engine/cpu/trie.h"

/* These were chosen by hand on the lists of `make bench`. They change speed, never a result. */
enum {
    /* A guess at the prefix search's cycles, for each byte and for each start that has a match. */
    GUESSED_RATE = 16,
    GUESSED_TRIE_RATE = 1,
    GUESSED_HIT = 100,
    GUESSED_LEAP = 16,      /* the bytes that it passes over after a hit, for a selection */
    COST_UNNEEDED_HIT = 25, /* to sort, and to pass over in delivery */
    SAVED_BYTES = 1 << 15,  /* the budget saves up the refills of this much text */
    BACKOFF = 32 /* a text on which the classes failed buys the prefix search this many like it */
};

/* The table is made only when the classes have wasted as long as that takes. */
struct gn_budget gn_budget_for(const gillnet_dict *dict)
{
    const int64_t most =
        (int64_t)GUESSED_RATE * SAVED_BYTES +
        (gn_find_lazy_table(dict, GN_PREFIX_TABLE) ? 0 : gn_prefix_table_cost(dict));
    struct gn_budget budget = {.dict = dict, .left = most, .most = most, .rate = GUESSED_RATE};
    if (dict->overrides.prefilter >= GN_PREFIX_SEARCH)
        budget.table = gn_prefix_table_of(dict);
    budget.backoff = budget.table ? SIZE_MAX : 0;
    return budget;
}

void gn_overspend(struct gn_budget *budget)
{
    budget->left = (int64_t)budget->rate * SAVED_BYTES;
    if (!budget->found || budget->found->room != GN_HAS_ROOM)
        return;
    if (!budget->table)
        budget->table = gn_prefix_table_of(budget->dict);
    if (budget->table)
        budget->found->room = GN_OVER_BUDGET;
}

/* A selection keeps few of many hits, and with a trie it costs little to pass over the others. */
static uint64_t guess_cycles(const struct gn_budget *budget, uint64_t size, uint64_t hits)
{
    if (budget->found->needed != GN_EVERY_HIT && budget->dict->tables->entry_count <= GN_MOST_PATHS)
        return GUESSED_TRIE_RATE * size + GUESSED_HIT * GN_MIN(hits, size / GUESSED_LEAP);
    return GUESSED_RATE * size + GUESSED_HIT * GN_MIN(hits, size);
}

void gn_refill_budget(struct gn_budget *budget, uint32_t size, uint64_t hits)
{
    const uint64_t cycles =
        budget->table ? (uint64_t)budget->rate * size : guess_cycles(budget, size, hits);
    budget->left = GN_MIN(budget->most, budget->left + (int64_t)cycles);
    if (budget->found->needed != GN_EVERY_HIT)
        gn_spend(budget, COST_UNNEEDED_HIT * hits);
}

void gn_review_budget(struct gn_budget *budget, uint32_t size, uint64_t cycles)
{
    const uint32_t rate = (uint32_t)GN_MIN(cycles / size + 1, UINT16_MAX);
    /* If it cost much more than the classes were allowed, they get another chance at once. */
    if (budget->backoff)
        budget->backoff -= GN_MIN(budget->backoff, size);
    else if (rate <= budget->rate + budget->rate / 4)
        budget->backoff = BACKOFF * (size_t)size;
    budget->rate = rate;
    budget->left = budget->most = (int64_t)rate * SAVED_BYTES;
}
