/* Follows one thread's share of the flows, and turns their packets into inspections. */
#ifndef IDS_FLOWS_TRACKER_H
#define IDS_FLOWS_TRACKER_H

#include "flows/inspection.h"
#include "protocols/session.h"

#include <sys/queue.h>

typedef struct tracker_settings {
    bool midstream;
    uint64_t stream_depth, body_limit, max_flows, max_memory;
    const bool *wanted; /* by field; NULL if there are no rules */
    size_t rule_lookback;
    size_t word_lookback;  /* 0 if there are no lists */
    size_t word_lookahead; /* what decides a word's boundary */
} tracker_settings;

typedef struct tracker {
    tracker_settings settings;
    counters *counts;
    void (*inspect)(void *context, const inspection *ready);
    void *context;

    parsing parsing;
    table flows;
    TAILQ_HEAD(flow_queue, flow) by_use; /* the longest idle first */
    size_t memory;
    position position;
    VECTOR(update) updates;
    VECTOR(struct flow *) ended_flows;
    VECTOR(transaction *) spent_transactions;
    size_t spent_memory;
} tracker;

void tracker_init(tracker *self, const tracker_settings *settings, counters *counts,
                  void (*inspect)(void *, const inspection *), void *context);

/* `next` must stay valid until its inspections have been evaluated. */
void tracker_add(tracker *self, const packet *next);

/* Ends the flows that have timed out for a clock that read from `earliest` to `latest`. */
void tracker_expire(tracker *self, uint64_t frame_number, microseconds earliest,
                    microseconds latest);

/* Hands over what is waiting for more traffic, so that live alerts are not held back. */
void tracker_hurry(tracker *self, uint64_t frame_number);
void tracker_end_all(tracker *self, uint64_t frame_number);

/* Frees what only inspections still point to. Call it when all have been evaluated. */
void tracker_collect(tracker *self);

/* After tracker_end_all(). */
void tracker_free(tracker *self);

#endif
