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
    buffer postponed;      /* the rule's lookups in sets that rules change, one after another */
    address client;        /* of the flow whose transaction is being read */
    bool is_little_endian; /* of the field that the next clause reads */
    bool gave_up;          /* at a limit on work; the caller clears it */
} step_runner;

/* Such a step passes here, and alerts/hosts.c makes the lookup after the merge. The value's bytes
 * follow it. */
typedef struct postponed_lookup {
    const step *asked;
    size_t size;
} postponed_lookup;

bool lookup_holds(const step *asked, span value);
bool has_asn1_fault(const asn1_checks *checks, span data);

void step_runner_init(step_runner *self, counters *counts);
void step_runner_free(step_runner *self);

/* Forgets the variables of the rule before. */
void step_runner_start_rule(step_runner *self);

/* `data` is the field before its transforms. */
bool clause_matches(step_runner *self, const clause *part, span data);

#endif
