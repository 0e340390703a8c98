/* Threat feeds and spreadsheets: entries and labels from named columns of a CSV or TSV file. */
#ifndef GILLNET_CLI_FEED_H
#define GILLNET_CLI_FEED_H

#include "patterns/patterns.h"

#include <gillnet/list.h>

/* May rewrite `text`. Complains on failure, naming `name` and the line. */
bool add_feed(gillnet_list *list, const char *name, byte_buffer *text,
              const pattern_options *options);

#endif
