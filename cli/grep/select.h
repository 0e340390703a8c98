/* Finds an input's selected lines. */
#ifndef GILLNET_CLI_GREP_SELECT_H
#define GILLNET_CLI_GREP_SELECT_H

#include "cli/grep/printer.h"

/* Prints them, if lines are wanted. Returns their number for -c; otherwise, nonzero for any. */
uint64_t select_lines(search_job *job, line_printer *printer);

/* For a search that has selected all that it wants, up to `selected_end`. */
void note_early_end(search_job *job, const grep_options *options, uint64_t selected_end);

#endif
