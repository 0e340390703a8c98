/* How lists and feeds are read. docs/lists.md has the formats. */
#ifndef GILLNET_IO_FEEDS_OPTIONS_H
#define GILLNET_IO_FEEDS_OPTIONS_H

#include "io/table.h"

#include <gillnet/list.h>

typedef enum list_format {
    FORMAT_AUTO,
    FORMAT_LIST,
    FORMAT_HOSTS,
    FORMAT_ADBLOCK,
    FORMAT_CSV,
    FORMAT_ZEEK,
    FORMAT_MISP,
    FORMAT_STIX,
    /* These have no name for users. */
    FORMAT_ANY_JSON, /* not parsed yet: MISP, STIX or records */
    FORMAT_DSHIELD
} list_format;

/* In the same order. */
#define LIST_FORMAT_NAMES "auto", "list", "hosts", "adblock", "csv", "zeek", "misp", "stix"

/* Zero is the default of each. */
typedef struct feed_options {
    /* With GILLNET_LIST_INDICATORS, formats are known by content. Whatever cannot be used, in any
     * format, goes to on_bad_line. Its struct_size need not be set. */
    gillnet_list_options list;
    list_format format;
    column_names columns, label_columns;
    bool refuses_folders;
    bool has_expressions; /* the entries to find; not with escapes, refanging or indicators */
} feed_options;

/* Among several tables, some may have no label column. If none has, its name is likely wrong. */
typedef struct label_search {
    bool is_found;
    gillnet_error first_miss;
} label_search;

#endif
