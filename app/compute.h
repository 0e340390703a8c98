/* The options that say where work runs. */
#ifndef GILLNET_APP_COMPUTE_H
#define GILLNET_APP_COMPUTE_H

#include "app/option_table.h"

#include <gillnet/gillnet.h>

/* Zero is the default of each. */
typedef struct compute_options {
    gillnet_engine engine;
    int device;       /* the first that was named */
    uint64_t devices; /* a bit for each, if several were */
    size_t threads;
    bool stats;
} compute_options;

/* --engine, --threads and --stats, under a heading. */
void add_compute_options(option_table *table, compute_options *options);

gillnet_scanner_options scanner_options_for(const compute_options *options);

#endif
