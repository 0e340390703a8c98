/* DCE's remote procedure calls (C706 and MS-RPCE). A call or a bind, with its answer, is a
 * transaction. They run over TCP and UDP, and through SMB's pipes. */
#ifndef IDS_PROTOCOLS_DCERPC_H
#define IDS_PROTOCOLS_DCERPC_H

#include "ids/protocols/transaction.h"

enum {
    RPC_REQUEST = 0,
    RPC_RESPONSE = 2,
    RPC_FAULT = 3,
    RPC_BIND = 11,
    RPC_BIND_ACK,
    RPC_BIND_NAK,
    RPC_ALTER_CONTEXT,
    RPC_ALTER_CONTEXT_RESPONSE,
    RPC_LAST_TYPE = 20
};

/* The value of FIELD_DCERPC_INTERFACE and FIELD_DCERPC_OFFER. All of it is big-endian. */
typedef struct rpc_interface {
    uint8_t uuid[16], major[2], minor[2];
    bool is_from_later_fragment; /* of a bind; only `any_frag` matches it */
} rpc_interface;

/* The value of FIELD_DCERPC_MESSAGE. */
typedef struct rpc_message {
    uint32_t type, call_id, fragments, stub_size;
} rpc_message;

/* Takes a UUID and its version, in the sender's order of bytes. */
enum { RPC_SYNTAX_SIZE = 20 };
rpc_interface take_interface(cursor *in, bool is_little_endian);

static inline uint32_t take_ordered(cursor *in, size_t size, bool is_little_endian)
{
    return is_little_endian ? (uint32_t)take_little(in, size) : take_number(in, size);
}

/* One connection or pipe. Empty when zeroed. */
typedef struct rpc_channel {
    GN_VECTOR(struct rpc_context) contexts;
    GN_VECTOR(struct rpc_call) calls;
    void (*describe)(field_sink to); /* optional: adds the carrier's fields to each message */
    size_t memory;
    bool has_gap, is_lost[2];
} rpc_channel;

/* As a parser's parse(). It passes over bytes that begin no PDU. */
size_t rpc_parse(session *owner, rpc_channel *self, direction dir, span data);
void rpc_skip(session *owner, rpc_channel *self, direction dir);
void rpc_finish(session *owner, rpc_channel *self);

/* These two look at the header alone. */
enum { RPC_HEADER_SIZE = 16 };
bool starts_rpc_pdu(span data);
bool starts_rpc_datagram(span data);

/* For the parser of datagrams. */
typedef struct rpc_activities {
    GN_VECTOR(struct rpc_exchange) open;
} rpc_activities;

void rpc_parse_datagram(session *owner, rpc_activities *self, span datagram, direction dir);
void rpc_finish_datagrams(session *owner, rpc_activities *self);

#endif
