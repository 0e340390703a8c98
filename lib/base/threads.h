/* Running work on several cores. */
#ifndef GILLNET_BASE_THREADS_H
#define GILLNET_BASE_THREADS_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

enum { GN_MAX_THREADS = 256 };

/* What a caller's `threads` option means: 0 is every core that the process may use. */
size_t gn_thread_count(size_t wanted);

/* Starts a thread that takes no signals, so that they reach the caller's own threads. */
bool gn_thread_start(pthread_t *thread, void *(*run)(void *), void *context);

/* Calls `task` for each index below `count`, on up to `threads` threads including this one. The
 * others take over the share of a thread that cannot start. */
void gn_parallel(size_t threads, size_t count, void (*task)(void *context, size_t index),
                 void *context);

/* A monotonic clock. */
double gn_seconds(void);

#endif
