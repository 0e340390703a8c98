/* One thread's search for a dictionary's expressions. */
#ifndef GILLNET_ENGINE_EXPRESSIONS_H
#define GILLNET_ENGINE_EXPRESSIONS_H

#include "lib/engine/engine.h"

struct gn_expression_search;

gillnet_status gn_expression_search_create(const struct gn_cpu_engine *cpu,
                                           struct gn_expression_search **out, gillnet_error *error);
void gn_expression_search_free(struct gn_expression_search *search);

/* Adds the hits in `units`, which are whole ones of a text in host memory, as `find` does. */
gillnet_status gn_find_expressions(struct gn_expression_search *search, const struct gn_text *text,
                                   struct gn_span units, gillnet_selection selection,
                                   struct gn_findings *found, gillnet_error *error);

#endif
