/* Runs a clause's steps over one buffer, backtracking over relative matches. */
#ifndef IDS_DETECT_STEPS_H
#define IDS_DETECT_STEPS_H

#include "ids/rules/rule.h"

/* One thread's working memory. */
typedef struct step_runner {
    counters *counts;
    transformer transformer;
    buffer decoded;
    uint64_t variables[MAX_RULE_VARIABLES + 1];
    size_t work;
    bool is_little_endian; /* of the field that the next clause reads */
    bool gave_up;          /* at a limit on work; the caller clears it */
} step_runner;

void step_runner_init(step_runner *self, counters *counts);
void step_runner_free(step_runner *self);

/* Forgets the variables of the rule before. */
void step_runner_start_rule(step_runner *self);

/* `data` is the field before its transforms. */
bool clause_matches(step_runner *self, const clause *part, span data);

#endif
