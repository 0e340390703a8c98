/* From findings, which come in capture order, to what the user reads. */
#ifndef IDS_ALERTS_ALERTS_H
#define IDS_ALERTS_ALERTS_H

#include "ids/detect/detector.h"

/* What rules keep across flows: thresholds and hosts' bits. Empty when zeroed, but for `counts`. */
typedef struct host_records {
    counters *counts;
    const table *thresholds; /* NULL, or those of threshold.config */
    table records;
    size_t prune_at;
} host_records;

/* Applies a finding, and tells whether it is an alert. */
bool host_records_admit(host_records *self, const finding *found);

typedef enum alert_format { FORMAT_EVE, FORMAT_FAST } alert_format;

enum { FIRST_WORD_SID = 9000000 };

typedef struct capture_name {
    uint64_t frames_before;
    char *name;
} capture_name;

/* Where records go, and what they say of where their packets came from. */
typedef struct printer {
    FILE *stream;
    alert_format format;
    const char *interface;            /* NULL for captures */
    GN_VECTOR(capture_name) captures; /* in the order in which they are read */
} printer;

void printer_add_capture(printer *self, const char *name, uint64_t frames_before);
void printer_free(printer *self);

/* Writes a line of Suricata's EVE JSON or of its fast.log. `words` is the dictionary of the lists,
 * if there are any. False if a write failed. */
bool print_finding(const printer *self, const finding *found, const gillnet_dict *words);

/* Writes a `stats` event. False if a write failed. */
bool print_stats(FILE *stream, const counters *counts, usage held, double uptime);

/* On stderr: the totals, then a line for each kind of thing that was skipped or dropped. */
void print_summary(const counters *counts);

/* Complains, and returns false, if a limit may have cost an alert. */
bool check_limits(const counters *counts);

#endif
