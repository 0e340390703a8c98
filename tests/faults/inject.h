/* Fails one allocation, mapping or thread start in a program built with gillnet_inject_faults().
 * Calls from shared libraries, libc among them, are not counted.
 *
 * A whole program takes the number from the environment variable GILLNET_FAIL_CALL, and writes
 * "injected fault: NAME" on stderr when it gets there. Count up until that line no longer comes. */
#ifndef GILLNET_TESTS_INJECT_H
#define GILLNET_TESTS_INJECT_H

#include <stddef.h>

/* The call with this number, counting from 1 and from now, fails. 0 fails none. */
void fail_call(size_t number);

/* The same, and so does every call after it. */
void fail_calls_from(size_t number);

/* NULL, or the name of the call that has failed since then. */
const char *failed_call(void);

/* The pages that the program has mapped and not unmapped, which LeakSanitizer does not see. */
size_t mapped_pages(void);

#endif
