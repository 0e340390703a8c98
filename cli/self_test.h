/* The steps of `gillnet devices --self-test`. */
#ifndef GILLNET_CLI_SELF_TEST_H
#define GILLNET_CLI_SELF_TEST_H

#include <gillnet/status.h>

enum { SELF_TEST_CPU = -1 };

typedef struct self_test_step {
    const char *name;
    /* `device` is a GPU's ordinal or SELF_TEST_CPU. A failure's message includes its remedy. */
    gillnet_status (*run)(int device, gillnet_error *error);
} self_test_step;

/* The steps for that device in order, then one with no name. */
const self_test_step *self_test_steps(int device);

#endif
