/* One of PCRE2's expressions on libgillnet's engine, whose time is linear in the subject. */
#ifndef IDS_RULES_LINEAR_REGEX_H
#define IDS_RULES_LINEAR_REGEX_H

#include "ids/rules/regex.h"

typedef struct linear_regex linear_regex;

/* The pattern must be valid for PCRE2, and `flags` are as for regex_compile(). Both are copied.
 * Most expressions are never reached, so nothing is compiled until a search needs it. */
linear_regex *linear_regex_create(span pattern, span flags, bool may_match_empty);
void linear_regex_free(linear_regex *self);

/* Finds what pcre2_match() would from `start`. It gives up only on an empty subject, and on an
 * expression that the engine refuses or reads differently. Threads may call it at once. */
regex_result linear_regex_search(linear_regex *self, span subject, size_t start, span *found);

#endif
