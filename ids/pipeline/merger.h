/* Puts the findings of all shards in capture order, and writes the alerts and other events. */
#ifndef IDS_PIPELINE_MERGER_H
#define IDS_PIPELINE_MERGER_H

#include "ids/pipeline/lines.h"

typedef struct queued_finding {
    position position;
    size_t order;
    const finding *found;
    span line;
} queued_finding;

/* The caller sets the fields up to `hosts`, and zeroes the rest. */
typedef struct merger {
    printer printer;
    event_settings events;
    const gillnet_dict *words;
    counters *counts;
    host_records hosts;
    table slow_rules; /* those that have been reported */
    GN_VECTOR(queued_finding) queue;
    bool failed; /* nothing more is written */
} merger;

/* Borrows them until merger_write(). */
void merger_take(merger *self, const finding_lines *more);

/* Complains of the first failure only. */
void merger_fail(merger *self, const char *reason);

/* After the findings of all shards for a batch. */
void merger_write(merger *self);
void merger_write_stats(merger *self, const counters *sum, usage held, double uptime);
void merger_flush(merger *self);

void merger_reload(merger *self, const table *thresholds, const gillnet_dict *words);
void merger_free(merger *self);

#endif
