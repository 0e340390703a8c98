/* Queues one thread's inspections, and evaluates them, in order, once their rows are searched. */
#ifndef IDS_DETECT_DETECTOR_H
#define IDS_DETECT_DETECTOR_H

#include "ids/detect/indicators.h"
#include "ids/detect/selector.h"
#include "ids/detect/steps.h"
#include "ids/flows/tracker.h"

/* A rule or word that matched. Thresholds and hosts' bits decide later whether it is an alert.
 * Other events travel as findings too, so that all are written in one order. */
typedef struct finding {
    endpoints ends;
    position position;
    size_t order;     /* in its thread's list */
    const rule *rule; /* NULL for a word */
    uint32_t word;
    microseconds time;
    uint64_t frame_number;
    uint64_t flow_id; /* 0 without a flow */
    protocol app_proto;
    direction direction;
    bool is_passed;
    bool gave_up; /* so it is not known whether the rule matches */
    uint8_t form;
    uint32_t match_size;
    void *match; /* NULL, or its own copy of the text that a word hit, or of a rule's postponed
                    lookups */
    const char *field; /* NULL, or where an indicator hit */
    event_kind event;
    char *members; /* NULL, or its own JSON: an alert's evidence, or the most of another event */
} finding;

typedef GN_VECTOR(finding) finding_list;

void clear_findings(finding_list *list);

/* Moves them to `out`. Each sorts after the alerts of its packet. */
void take_events(finding_list *out, event_list *events);

typedef struct queued_inspection {
    inspection subject;
    size_t chunk_in_batch;
    size_t first_update;
    const indicator_field *field; /* NULL, or it is only that text of the inspection before it */
} queued_inspection;

typedef struct memory_charge {
    flow_vars *vars;
    size_t size;
} memory_charge;

typedef struct detector {
    const literal_index *index;
    selector selector;
    step_runner runner;
    GN_VECTOR(queued_inspection) queue;
    GN_VECTOR(update) updates;
    uint32_t slot; /* of what is being queued */
    id_list candidates, by_header, by_payload;
    event_settings events;
    const gillnet_dict *indicators;
    GN_VECTOR(memory_charge) charges; /* for the owner to take, after detector_run() */
    bool words_need_lines;
    buffer field_text;
    json_text evidence;
    arena texts; /* what the lists were searched in, for --payload */
} detector;

void detector_init(detector *self, const literal_index *index, const tracker_settings *settings,
                   counters *counts);

void detector_queue(detector *self, const inspection *subject);

/* The memory that the queue holds. */
size_t detector_backlog(const detector *self);

/* Appends to `out`, and empties the queue, even on failure. */
gillnet_status detector_run(detector *self, finding_list *out, gillnet_error *error);
void detector_free(detector *self);

#define NO_RULE UINT32_MAX

/* Carries what is known of a transaction over to new rules. `numbers` has each old rule's new
 * index, or NO_RULE. */
void renumber_rules(transaction *open, const uint32_t *numbers);

#endif
