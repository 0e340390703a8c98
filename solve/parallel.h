/* Runs one function on several threads. */
#ifndef GILLNET_SOLVE_PARALLEL_H
#define GILLNET_SOLVE_PARALLEL_H

#include <stddef.h>

/* Calls `work` on up to `threads` threads, this one included, and waits for them. Fewer run if
 * some cannot start, so `work` must go on taking pieces until none are left. */
void run_on_threads(size_t threads, void (*work)(void *context), void *context);

/* Calls `work` for ranges of at most `step` that together cover 0 up to `count`. */
void run_on_ranges(size_t threads, size_t count, size_t step,
                   void (*work)(void *context, size_t first, size_t end), void *context);

#endif
