/* Runs a command's search over all of its inputs.
 *
 * Small files are searched several at a time, each by one thread, and so are an archive's members.
 * A large plain file, a pipe or a lone input waits for its turn and then gets every core.
 * A packed file gets threads in proportion to its share of all the files' bytes. */
#ifndef GILLNET_CLI_SEARCH_H
#define GILLNET_CLI_SEARCH_H

#include "app/patterns/patterns.h"
#include "cli/search/job.h"
#include "cli/search/walk.h"

typedef struct search_plan {
    pattern_options patterns;
    compute_options compute;
    walk_options walk;
    input_options input; /* but for its threads */
    const char *stdin_name;
    const char *output_folder;
    gillnet_bytes group_separator;
    bool hide_file_errors;
    bool line_buffered;
    bool scans_in_place; /* where that pays; see in_place.h */
    bool copies_input;   /* so an input that is also the output would never end */
    bool rewrites;       /* the output is the input with its matches replaced */

    /* Called from several threads at once. Returns true if anything matched. */
    bool (*search)(void *context, search_job *job);
    void *context;
} search_plan;

typedef struct search_outcome {
    bool searched_any;
    bool matched;
    bool trouble;
} search_outcome;

/* Loads the patterns, while the GPU starts if it will be wanted. Complains on failure. */
bool search_prepare(const search_plan *plan, pattern_set *patterns);

search_outcome search_all(const search_plan *plan, const pattern_set *patterns);
void search_plan_free(search_plan *plan);

size_t search_worker_limit(const search_plan *plan);

#endif
