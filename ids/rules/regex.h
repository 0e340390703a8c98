/* Regular expressions, with PCRE2's meaning. Those that libgillnet takes never give up. */
#ifndef IDS_RULES_REGEX_H
#define IDS_RULES_REGEX_H

#include "ids/util/limits.h"
#include "ids/util/span.h"

typedef struct regex regex;

/* One thread's working memory. */
typedef struct regex_runner regex_runner;

/* `flags` are letters from "ismxAEG"; others are ignored. Returns NULL and fills `reason` for a
 * pattern that is not valid. */
regex *regex_compile(span pattern, span flags, char *reason, size_t reason_size);
void regex_free(regex *compiled);

regex_runner *regex_runner_create(counters *counts);
void regex_runner_free(regex_runner *runner);

typedef enum regex_result { REGEX_MISSED, REGEX_FOUND, REGEX_GAVE_UP } regex_result;

/* Searches from `start`. Gives the whole match for `group` 0, and the first capture for 1. */
regex_result regex_search(regex_runner *runner, regex *compiled, span subject, size_t start,
                          size_t group, span *found);

#endif
