#ifndef GILLNET_TESTS_SHRINK_H
#define GILLNET_TESTS_SHRINK_H

#include "trial.h"

/* Drops patterns and text for a few seconds while the plan still fails, and prints what is left. */
void print_smallest_failure(const trial *t, const plan *how, const verdict *first);

#endif
