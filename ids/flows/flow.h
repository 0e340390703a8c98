/* A flow, as the parts of the tracker share it. */
#ifndef IDS_FLOWS_FLOW_H
#define IDS_FLOWS_FLOW_H

#include "ids/flows/stream.h"
#include "ids/flows/tracker.h"

typedef enum tcp_state { TCP_UNTRACKED, TCP_OPENING, TCP_ANSWERED, TCP_OPEN, TCP_ENDED } tcp_state;

/* One host, and what it sends. */
typedef struct side {
    stream stream;
    uint64_t parsed, inspected, searched; /* how far the parser, rules and lists have read */
    segment_queue held_segments;
    uint64_t fin_offset;
    uint64_t packets, bytes, last_frame;
    microseconds hole_time; /* when the receiver acknowledged what the capture lacks */
    uint32_t hole_packets;  /* and the flow's packets since */
    uint8_t tcp_flags;      /* all that it has sent */
    bool is_started, has_fin;
    bool is_recognized, follows_message, is_too_deep;
    uint64_t line_start, line_checked; /* for lists of expressions: no LF lies between these */
} side;

typedef struct flow {
    TAILQ_ENTRY(flow) link;
    microseconds last_time;
    uint32_t hash; /* of its key */
    tcp_state state;
    bool is_established;
    endpoints ends; /* side 0 is the source */
    endpoints key;
    side sides[2];
    int client; /* which side */
    uint64_t id;
    microseconds first_time;
    uint32_t new_syn_sequence; /* of a SYN that may be reusing the ports */
    bool has_new_syn;
    bool has_several_answers; /* SYN-ACKs that differ: the client's ACK chooses one */
    bool is_closing;          /* the client sent the first FIN */
    bool may_reverse, is_flushed;
    session session;
    flow_vars vars;
    size_t memory;
    uint64_t last_position;
    position end_position;
    const char *end_reason;
} flow;

static inline direction direction_of(const flow *self, int sender)
{
    return sender == self->client ? TO_SERVER : TO_CLIENT;
}

static inline bool is_encrypted(const flow *self)
{
    return self->session.phase == PHASE_ENCRYPTED;
}

/* ---- tcp.c ---- */

/* Whether the segment belongs to a new connection on the same ports. */
bool tcp_starts_anew(const flow *self, int sender, const packet *segment);
void tcp_add(tracker *owner, flow *self, int sender, const packet *segment);

/* ---- junction.c ---- */

/* The bytes around a segment's start, as an inspection's text. Empty if no word can be there. */
typedef struct junction {
    span text;
    size_t from, to;
} junction;

/* For the next segment in order, if it `has_no_word`. False leaves it to stream_add(). */
bool pass_wordless_segment(tracker *owner, side *host, span payload, junction *out);

/* ---- delivery.c ---- */

/* Words that need more lookback than this are not searched for with every segment. A guess. */
enum { FREE_LOOKBACK = 512 };

/* How far words are decided. */
uint64_t end_of_decided(const tracker *owner, const side *host);

void deliver_datagram(tracker *owner, flow *self, int sender, const packet *datagram);

/* How a segment's payload went into its stream. */
typedef struct arrival {
    bool is_reassembled;
    bool is_in_order; /* all of it, unchanged, at `offset` */
    uint64_t offset;
    junction start; /* where pass_wordless_segment() took it */
} arrival;

/* Parses what has been acknowledged, then inspects the sender's direction. */
void deliver_segment(tracker *owner, flow *self, int sender, const packet *segment,
                     const arrival *how);
void deliver_across_hole(tracker *owner, flow *self, int sender);

/* Both inspect whatever the flow holds. After deliver_rest(), it has no bytes and no parser. */
void deliver_early(tracker *owner, flow *self);
void deliver_rest(tracker *owner, flow *self);

/* ---- logging.c ---- */

/* Logs the transactions that have been completed by the time of this inspection. */
void log_transactions(tracker *owner, flow *self, const inspection *now);
void log_flow(tracker *owner, const flow *ended);

/* ---- parsing.c ---- */

void set_client(flow *self, int client);
void parse_datagram(flow *self, int sender, span payload);

/* Parses what is ready on both sides. The bytes of side `first` came earlier in the conversation.
 */
void parse_streams(tracker *owner, flow *self, int first);

#endif
