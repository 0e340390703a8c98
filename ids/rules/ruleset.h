/* Rules read from files, in Suricata's, Snort 2's or Snort 3's syntax. */
#ifndef IDS_RULES_RULESET_H
#define IDS_RULES_RULESET_H

#include "ids/rules/tuning.h"

#include <stdio.h>

/* A rule's loss is harmless if a later revision replaces it, or if it `requires` another engine. */
typedef void skip_handler(const char *file, uint32_t line, const char *reason, bool is_harmless);

typedef struct ruleset {
    GN_VECTOR(rule) rules;    /* after ruleset_finish(), in the order in which they run */
    size_t skipped, harmless; /* the first includes the second */
    bool wanted[FIELD_COUNT];
    range_catalog catalog;
    table views, names, classes, identities;
    disable_list disabled;
    size_t disabled_count;
    table thresholds, datasets;
    reputations reputations;
    const char *path; /* of the file or archive that is being read */
    GN_VECTOR(regex *) regexes;
    arena storage;
    skip_handler *on_skip;
} ruleset;

void ruleset_init(ruleset *set, skip_handler *on_skip);

/* Reads rules, variables and classifications. A rule that cannot run in full is skipped. */
void ruleset_add_text(ruleset *set, const char *file, span text);

/* The same from a file, or an archive of them; "-" is stdin. Complains if it cannot be read. */
bool ruleset_add_file(ruleset *set, const char *path);

/* Both complain of the first line that they cannot use. Add a disable.conf before the rules, and a
 * threshold.config after the variables. */
bool ruleset_add_disable_file(ruleset *set, const char *path);
bool ruleset_add_threshold_file(ruleset *set, const char *path);

/* Suricata's file of categories, or one of its reputations. Add them before the rules. */
bool ruleset_add_reputation_file(ruleset *set, const char *path);

/* Which files of a folder or an archive are read. */
bool is_name_of_rules(const char *name);

void ruleset_finish(ruleset *set);
void ruleset_free(ruleset *set);

/* As the rows of a Markdown table. */
void print_keywords(FILE *stream);

#endif
