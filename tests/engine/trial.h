/* Runs problems on every engine, inside a cmocka test. The environment chooses how:
 *
 *   GILLNET_TEST_ENGINES  a comma-separated choice of cpu (every instruction set), gpu, auto and
 *                         instruction sets' names; by default all that this machine has
 *   GILLNET_REQUIRE_GPU   if set, a missing GPU is a failure and not a skip
 *   GILLNET_TEST_SCALE    multiplies the rounds; below 1 it also shrinks large lists and inputs
 *   GILLNET_TEST_SEED     another set of cases
 *   GILLNET_TEST_ONLY     a pattern for the tests' names, such as '*edges'
 *   GILLNET_TEST_ROUND    only this round of each test */
#ifndef GILLNET_TESTS_TRIAL_H
#define GILLNET_TESTS_TRIAL_H

#include "generate.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

typedef struct engine {
    const char *name;
    gillnet_engine kind;
    const char *instruction_set;
} engine;

extern engine engines[8];
extern size_t engine_count;

/* Reads the environment. Exits with status 77 if none of the engines asked for is here. */
void choose_engines(void);

/* Calls `body` about `rounds` times, each with numbers of its own that `name` and the seed fix. */
void repeat(const char *name, size_t rounds, void (*body)(rng *r, size_t round));
size_t scaled_size(size_t size);

gillnet_scanner *open_scanner(const gillnet_dict *dict, const engine *e, size_t threads,
                              size_t block_size);

/* A problem, its answer and its dictionary, with one scanner at a time. */
typedef struct trial {
    problem problem;
    match_list occurrences;
    gillnet_dict *dict;
    bool reloaded;
    gillnet_scanner *scanner;
    const engine *engine;
    size_t threads;
    size_t block_size;
} trial;

/* Cuts the text short where it has more than `most_matches`. */
trial begin_trial(problem p, rng *r, size_t most_matches);
void change_text(trial *t, const unsigned char *text, size_t size);
void use_scanner(trial *t, const engine *e, size_t threads, size_t block_size);
void use_random_scanner(trial *t, const engine *e, rng *r);
/* On a difference, prints the smallest case that it can find with one, and fails the test. */
void check_plan(trial *t, const plan *how);
void end_trial(trial *t);

/* Tries the sample in `plans` random ways on each engine, and frees it. */
void check_sample(sample *s, rng *r, size_t plans);

#define BYTES(literal)                                                                             \
    {                                                                                              \
        (literal), sizeof(literal) - 1                                                             \
    }

#define assert_refused(call, expected, words)                                                      \
    do {                                                                                           \
        gillnet_error error = {""};                                                                \
        assert_int_equal((call), (expected));                                                      \
        if (!error.message[0] || !strstr(error.message, (words)))                                  \
            fail_msg("%s: \"%s\" lacks \"%s\"", #call, error.message, (words));                    \
    } while (0)

#define assert_ok(call)                                                                            \
    do {                                                                                           \
        gillnet_error error = {""};                                                                \
        const gillnet_status status_of_call = (call);                                              \
        if (status_of_call != GILLNET_OK)                                                          \
            fail_msg("%s: status %d, %s", #call, status_of_call, error.message);                   \
    } while (0)

#endif
