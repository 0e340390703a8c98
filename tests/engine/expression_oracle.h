/* The matches of a set of expressions, from PCRE2's answer at each start of each unit. */
#ifndef GILLNET_TESTS_EXPRESSION_ORACLE_H
#define GILLNET_TESTS_EXPRESSION_ORACLE_H

#include "expression_cases.h"
#include "plan.h"

typedef struct selected {
    gillnet_match *matches; /* with only `start`, in the whole text, `length` and `pattern` */
    size_t count, capacity;
} selected;

/* False if PCRE2 gives up. */
bool select_by_pcre2(const expression_case *c, const plan *how, selected *out);

void add_selected(selected *to, gillnet_match match);

#endif
