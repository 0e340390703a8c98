/* Follows one thread's share of the flows, and turns their packets into inspections. */
#ifndef IDS_FLOWS_TRACKER_H
#define IDS_FLOWS_TRACKER_H

#include "ids/events/events.h"
#include "ids/flows/flow_table.h"
#include "ids/flows/inspection.h"
#include "ids/protocols/registry.h"

#include <gillnet/gillnet.h>
#include <stdatomic.h>
#include <sys/queue.h>

typedef struct usage {
    uint64_t flows, memory;
} usage;

static inline usage usage_sum(usage a, usage b)
{
    return (usage){a.flows + b.flows, a.memory + b.memory};
}

/* A bound on the memory of all trackers together. One that would pass it ends flows at once. */
typedef struct memory_ceiling {
    uint64_t most;
    _Atomic uint64_t held;
} memory_ceiling;

typedef struct tracker_settings {
    bool midstream;
    uint64_t stream_depth, body_limit;
    memory_ceiling *ceiling;
    const bool *wanted; /* by field; NULL if nothing needs the parsers */
    size_t rule_lookback;
    size_t word_lookback;           /* 0 if there are no lists */
    size_t word_lookahead;          /* what decides whether a word counts */
    bool words_lack_lf_and_nul;     /* so nothing after either bears on a word before it */
    bool words_need_lines;          /* some are expressions */
    const gillnet_dict *indicators; /* NULL unless the lists are such */
    event_settings events;
    /* Nonzero if only lists read the streams: each then keeps just this many of its last bytes, and
     * junction.c uses the rest. */
    size_t tail_size;
    size_t word_context, shortest_word;
    uint16_t margin; /* these two are for stream_add_wordless() */
    uint8_t separator;
    bool alphabet[256]; /* the bytes that a match can hold */
} tracker_settings;

/* A record other than an alert. */
typedef struct logged_event {
    event_kind kind;
    position position;
    microseconds time;
    uint64_t frame_number, flow_id;
    char *members; /* its JSON from event_type on; whoever takes the event frees it */
} logged_event;

typedef GN_VECTOR(logged_event) event_list;

typedef struct tracker {
    tracker_settings settings;
    counters *counts;
    void (*inspect)(void *context, const inspection *ready);
    void *context;

    parser_context parsers;
    flow_table flows;
    TAILQ_HEAD(flow_queue, flow) by_use; /* the longest idle first */
    size_t memory;
    uint64_t reported_memory; /* its part of the ceiling's total */
    position position;
    GN_VECTOR(update) updates;
    buffer junction_text;
    GN_VECTOR(struct flow *) ended_flows;
    GN_VECTOR(transaction *) retired_transactions;
    size_t retired_memory;
    event_list events; /* for the owner to take, after tracker_collect() */
    json_text text;
} tracker;

void tracker_init(tracker *self, const tracker_settings *settings, counters *counts,
                  void (*inspect)(void *, const inspection *), void *context);

/* `next` must stay valid until its inspections have been evaluated. */
void tracker_add(tracker *self, const packet *next);

/* Ends the flows that have timed out for a clock that read from `earliest` to `latest`. */
void tracker_expire(tracker *self, uint64_t frame_number, microseconds earliest,
                    microseconds latest);

usage tracker_usage(const tracker *self);

/* Counts memory that detection has given to a flow's indicators. The flow may have ended. */
void tracker_charge(tracker *self, flow_vars *vars, size_t size);

/* Chooses the longest idle flows of several trackers, until the rest are within `limit`. Takes them
 * from *held, counts those that have not timed out by `now`, and returns the cutoff for each
 * tracker_evict(). No tracker may be running. */
uint64_t choose_evictions(const tracker *const *trackers, size_t count, usage limit,
                          microseconds now, usage *held, counters *counts);

#define EVERYTHING UINT64_MAX

/* Ends the flows whose last packet has a position up to `cutoff`. */
void tracker_evict(tracker *self, uint64_t frame_number, uint64_t cutoff);

/* Inspects what is waiting for more traffic, so that live alerts are not held back. */
void tracker_flush(tracker *self, uint64_t frame_number);

/* Keeps the flows under new settings, and has `revise` visit each open transaction. If
 * there were rules, there must still be some. */
void tracker_reconfigure(tracker *self, const tracker_settings *settings,
                         void (*revise)(transaction *open, const uint32_t *context),
                         const uint32_t *context);

/* Logs the flows that have ended, and frees what only inspections still point to. Call it when all
 * have been evaluated. */
void tracker_collect(tracker *self);

/* After EVERYTHING has been evicted. */
void tracker_free(tracker *self);

#endif
