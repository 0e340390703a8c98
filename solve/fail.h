#ifndef GILLNET_SOLVE_FAIL_H
#define GILLNET_SOLVE_FAIL_H

#include <gillnet/status.h>

#include <stdbool.h>
#include <stdio.h>

/* Writes a gillnet_error's message, and has the value false. */
#define fail_with(error, ...)                                                                      \
    (snprintf((error)->message, sizeof(error)->message, __VA_ARGS__), false)

#endif
