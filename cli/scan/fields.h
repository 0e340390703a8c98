/* Searches the decoded strings at some paths of JSON Lines. */
#ifndef GILLNET_CLI_FIELDS_H
#define GILLNET_CLI_FIELDS_H

#include "input/json.h"
#include "search/search.h"

/* As job_scan(). Each match has its line, and covers its text as written in the input, escapes
 * and all. Sets a bit of *paths_seen for each path that led to a string. A line that is
 * not JSON is reported; if the search `redacts`, that line is then searched as it stands. */
void scan_fields(search_job *job, const json_paths *paths, bool redacts, const gillnet_query *query,
                 uint64_t *total, uint64_t *paths_seen);

#endif
