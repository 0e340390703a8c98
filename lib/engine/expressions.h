/* One thread's search for a dictionary's expressions. */
#ifndef GILLNET_ENGINE_EXPRESSIONS_H
#define GILLNET_ENGINE_EXPRESSIONS_H

#include "lib/engine/engine.h"
#include "lib/regex/dfa.h"

struct gn_expression_search;

gillnet_status gn_expression_search_create(const struct gn_cpu_engine *cpu,
                                           struct gn_expression_search **out, gillnet_error *error);
void gn_expression_search_free(struct gn_expression_search *search);

/* Adds the hits in `units`, which are whole ones of a text in host memory, as `find` does. */
gillnet_status gn_find_expressions(struct gn_expression_search *search, const struct gn_text *text,
                                   struct gn_span units, gillnet_selection selection,
                                   struct gn_findings *found, gillnet_error *error);

struct gn_dfas *gn_dfas_of(struct gn_expression_search *search);

/* ---- The GPU, which leaves some of the work to a search on the CPU ---- */

struct gn_gpu_expressions;

/* `context` is the engine's, and has loaded a text. */
gillnet_status gn_gpu_expressions_create(const struct gn_engine *engine, void *context,
                                         struct gn_expression_search *host,
                                         struct gn_gpu_expressions **out, gillnet_error *error);
void gn_gpu_expressions_free(struct gn_gpu_expressions *g);

/* The most bytes that it should be given next. */
uint32_t gn_gpu_expressions_step(const struct gn_gpu_expressions *g);

/* For the context's text, which is also at `host_bytes` unless that is NULL. Where units are lines,
 * it numbers its hits from found->terminators on, and adds to that. */
gillnet_status gn_gpu_find_expressions(struct gn_gpu_expressions *g, void *context,
                                       const uint8_t *host_bytes, struct gn_span units,
                                       gillnet_selection selection, struct gn_findings *found,
                                       gillnet_error *error);

#endif
