/* The command line of gillnet ids. */
#ifndef IDS_OPTIONS_H
#define IDS_OPTIONS_H

#include "app/patterns/patterns.h"
#include "ids/pipeline/pipeline.h"

typedef GN_VECTOR(const char *) text_list;

typedef struct ids_options {
    bool only_checks, lists_keywords;
    bool has_body_limit, has_stream_depth; /* they were given */
    text_list captures, variables, disable_files, threshold_files, reputation_files;
    text_list rule_paths, rule_files; /* as given, and with each folder's files in its place */
    const char *interface, *filter, *output;
    pattern_options lists;
    pipeline_settings pipeline;
    arena paths; /* of the files found in folders */
} ids_options;

/* Complains on failure; the options must be freed either way. */
bool ids_options_parse(ids_options *self, int argc, char **argv);

/* Lists the folders of rules again. Complains on failure. */
bool ids_options_find_rules(ids_options *self);
void ids_options_free(ids_options *self);

#endif
