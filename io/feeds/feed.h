/* Reads one list's text, in whichever format it is. */
#ifndef GILLNET_IO_FEEDS_FEED_H
#define GILLNET_IO_FEEDS_FEED_H

#include "io/feeds/options.h"
#include "io/feeds/origins.h"

typedef struct feed {
    gillnet_list *list; /* made with options->list */
    const feed_options *options;
    list_format format;
    bool is_allowlist;
    label_search *labels;
    origins *origins;   /* NULL unless its entries are expressions */
    const char *name;   /* for messages */
    gillnet_bytes text; /* with no BOM */
} feed;

/* Whether it is a plain list, whatever it holds, so that gillnet_list_add_text() reads it. */
bool is_read_by_library(const feed *self);

/* Adds its entries to the list. Messages give its name and the line. */
gillnet_status read_feed(const feed *self, gillnet_error *error);

#endif
