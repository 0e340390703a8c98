/* Seeded sets of expressions, each also written for PCRE2, and texts in which they nearly match. */
#ifndef GILLNET_TESTS_EXPRESSION_CASES_H
#define GILLNET_TESTS_EXPRESSION_CASES_H

#include "support.h"

#include <gillnet/gillnet.h>

enum { MOST_EXPRESSIONS = 6 };

typedef struct expression {
    gillnet_pattern_kind kind;
    buffer source, for_pcre2;
    buffer example; /* a string that it is likely to match */
    bool has_perl_ends;
} expression;

typedef struct expression_case {
    expression expressions[MOST_EXPRESSIONS];
    size_t count;
    bool is_utf8, ignores_case;
    gillnet_boundary boundary; /* none, word or line */
    buffer text;
} expression_case;

expression_case generate_expression_case(rng *r, size_t text_size);
void free_expression_case(expression_case *c);

#endif
