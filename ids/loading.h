/* Loads what the command line names: rules, the files that tune them, and lists. Each function
 * complains on failure. */
#ifndef IDS_LOADING_H
#define IDS_LOADING_H

#include "ids/options.h"

/* It must not move. */
typedef struct signatures {
    ruleset rules;
    pattern_set words;
    literal_index index;
    bool is_first; /* no other thread runs while it loads */
} signatures;

signatures *signatures_create(const ids_options *options, bool is_first);

/* Call these two in turn. */
bool load_rules(const ids_options *options, signatures *self);
bool compile_signatures(const ids_options *options, signatures *self);

/* Only a whole file has a digest, so lists of digests raise the limits that were not given. Call it
 * once, before any traffic. */
void widen_limits(ids_options *options, const signatures *self);

/* False if a rule was skipped, and the options do not allow that. */
bool check_skipped_rules(const ids_options *options, const signatures *self);

/* The options' settings, with those that follow from the signatures. */
pipeline_settings settings_with(const ids_options *options, const signatures *self);

void count_signatures(const signatures *self, counters *counts);

/* Accepts NULL. */
void signatures_free(signatures *self);

#endif
