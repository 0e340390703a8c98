/* Where an expression's matches lie in one unit, in time that is linear in its length. */
#ifndef GILLNET_REGEX_SPANS_H
#define GILLNET_REGEX_SPANS_H

#include "lib/match/findings.h"
#include "lib/regex/dfa.h"

struct gn_span_query {
    bool overlaps;      /* the match from every start, for a selection to choose among */
    bool takes_first;   /* only the first */
    bool marks_empty;   /* an empty match is a hit where it lies */
    bool answers_empty; /* an empty match is a hit at the start of its line */
};

/* Adds hits for the expression with this number. `unit` holds one unit, or is the line without its
 * end. Sets found->room if they do not fit, or memory runs out. */
void gn_find_spans(struct gn_dfas *dfas, uint32_t number, const struct gn_units *unit,
                   struct gn_span_query query, struct gn_findings *found);

#endif
