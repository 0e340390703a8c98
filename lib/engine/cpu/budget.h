/* The classes' passes are fast on most text, but their worst case grows with the list. So they pay
 * for their comparisons from a budget, which the text refills. When it runs out, the prefix search
 * takes over for a while, and what that cost becomes the new rate of refill. */
#ifndef GILLNET_ENGINE_CPU_BUDGET_H
#define GILLNET_ENGINE_CPU_BUDGET_H

#include "lib/dictionary/prefix_table.h"
#include "lib/match/findings.h"

/* In estimated cycles. */
struct gn_budget {
    const gillnet_dict *dict;
    const struct gn_prefix_table *table; /* once the budget has run out */
    struct gn_findings *found;           /* NULL, or those of a search that may be stopped */
    int64_t left, most;
    uint32_t rate;  /* for each byte of text */
    size_t backoff; /* the bytes to search before trying the classes again */
};

struct gn_budget gn_budget_for(const gillnet_dict *dict);

/* Sets found->room to GN_OVER_BUDGET, if there is a table for the prefix search or one can be made.
 */
void gn_overspend(struct gn_budget *budget);

GN_INLINE void gn_spend(struct gn_budget *budget, uint64_t cycles)
{
    if (__builtin_expect((budget->left -= (int64_t)cycles) < 0, 0))
        gn_overspend(budget);
}

/* After the classes have found so many hits in a tile of this size. */
void gn_refill_budget(struct gn_budget *budget, uint32_t size, uint64_t hits);

/* After the prefix search has taken so many cycles for a text of this size. */
void gn_review_budget(struct gn_budget *budget, uint32_t size, uint64_t cycles);

#endif
