#ifndef GILLNET_BENCH_HYPERSCAN_H
#define GILLNET_BENCH_HYPERSCAN_H

#include "contest.h"

/* Enters Hyperscan on one core and prints its compile time, or says why it cannot take part.
 * `cache` is NULL, or a folder that keeps its databases, with the time that each took to compile.
 * Expressions are tried on each line and, if `on_all_lines`, also on the whole haystack at once. */
void enter_hyperscan(contest *c, const workload *w, const char *cache, bool on_all_lines);

#endif
