/* What the tracker passes to detection: a packet or a pause, and the data that became ready with
 * it. */
#ifndef IDS_FLOWS_INSPECTION_H
#define IDS_FLOWS_INSPECTION_H

#include "ids/decode/packet.h"
#include "ids/events/text.h"
#include "ids/protocols/transaction.h"

/* Puts the alerts of all threads in one order. */
typedef struct position {
    uint64_t packet; /* in the whole capture; a tunnel's layers each have their own */
    uint64_t flow;   /* nonzero for flows that end together, after that packet */
} position;

typedef struct flow_variable {
    int32_t name;
    uint32_t value;
    const char *text; /* of the name */
    bool is_integer;
} flow_variable;

/* A flow's flowbits and flowints. They stay valid until its inspections have been evaluated. */
typedef struct flow_vars {
    GN_VECTOR(flow_variable) variables;
    table *indicators; /* NULL, or those that have alerted */
    size_t indicator_memory;
    bool is_passed, is_dropped, has_alerted;
    bool has_shown_addresses; /* to the indicators that are now loaded */
} flow_vars;

/* Writes those that are set as an event's `metadata`. It is in logging.c. */
void put_flow_vars(json_writer *json, const flow_vars *vars);

/* The segments of one direction that detect/shared_segments.c is holding back. */
typedef struct segment_queue {
    uint32_t first, last;
} segment_queue;

/* A snapshot of one direction of a transaction. The fields from `first_new` on are new. */
typedef struct update {
    transaction *transaction;
    uint32_t first_new, field_count;
    uint32_t other_field_count;
    tx_progress progress, other_progress;
    bool is_first;
    uint8_t tls_state;
    bool lacks_heads[2]; /* by direction */
} update;

/* Evaluation comes later, so it reads this and not the flow. Arrays are indexed by direction. */
typedef struct flow_snapshot {
    uint64_t id;
    uint64_t packets[2], bytes[2], stream_sizes[2];
    microseconds start;
    uint32_t age;
    uint8_t app_proto, detected[2];
    bool is_established, has_streams;
} flow_snapshot;

typedef struct inspection {
    endpoints ends;       /* the sender is the source */
    const packet *packet; /* NULL at a gap, a pause or the end of a flow */
    flow_vars *vars;      /* NULL for a packet without a flow */
    flow_snapshot flow;
    position position;
    microseconds time;
    uint64_t frame_number;
    direction direction;
    bool is_first;       /* of the packets in this direction */
    bool is_recognized;  /* this direction's protocol has just been decided */
    bool is_reassembled; /* the packet's payload is, or will be, part of a chunk */
    bool is_in_order;    /* and all of it joined the stream at `payload_offset` */
    bool is_encrypted;
    uint64_t payload_offset, chunk_offset;
    segment_queue *held_segments;

    /* The spans and updates are valid only while the inspection is being handed over. */
    span chunk;           /* of the stream, for rules */
    size_t lookback;      /* the bytes at its start that were inspected before */
    bool follows_message; /* a message of the protocol ended there */
    span text;            /* for lists; a word is new if it ends in (text_from, text_to] */
    size_t text_from, text_to;
    const update *updates;
    size_t update_count;
} inspection;

#endif
