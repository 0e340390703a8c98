/* Fails each driver call or allocation of a job in turn. Every round is a new process, since a
 * lost GPU stays lost; the stand-in driver and LeakSanitizer check for leaks as it exits. */
#ifndef GILLNET_TESTS_ROUNDS_H
#define GILLNET_TESTS_ROUNDS_H

#include <stdbool.h>

typedef enum fault { HOST_MEMORY, DRIVER_CALL, GPU_MEMORY, LOST_GPU } fault;

/* Runs `job`, with a later call failing each time, until it no longer gets as far as that call.
 * The job fails by an assertion. The calling process must not have started the driver. */
void fail_each_call(fault kind, void (*job)(fault kind, const void *context), const void *context);

/* The job calls this at the point from which calls count. */
void arm_fault(void);
bool fault_has_struck(void);

#endif
