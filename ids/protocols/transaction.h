/* What parsers write to: a flow's session, its transactions and their fields. */
#ifndef IDS_PROTOCOLS_TRANSACTION_H
#define IDS_PROTOCOLS_TRANSACTION_H

#include "ids/decode/packet.h"
#include "ids/protocols/fields.h"
#include "ids/util/limits.h"
#include "ids/util/table.h"

typedef struct field {
    span value;
    field_id id;
    bool is_little_endian;
    bool is_truncated, has_gaps; /* of the file that it belongs to */
} field;

/* A request and its response, a handshake or a message. Fields are only ever added,
 * except provisional ones. */
typedef struct transaction {
    struct transaction *next;
    protocol app_proto;
    uint32_t number; /* in its session, from 0 */
    bool is_logged;
    uint8_t long_repeats; /* in alerts; see may_repeat() */
    arena storage;
    struct transaction_half {
        GN_VECTOR(field) fields;
        buffer body; /* fields may lie in it, as in the storage */
        arena provisional_storage;
        uint32_t provisional_count; /* the last fields */
        tx_progress progress;
        bool absent;                 /* there is nothing to inspect in this direction */
        bool is_truncated, has_gaps; /* of the files that are published from now on */
        bool lacks_head; /* it was not captured whole, so no field is known to be absent */
        size_t queued;   /* fields that detection has been told of */
        tx_progress queued_progress;
        id_list undecided; /* detection's: rules that await more progress */
        id_list fired;
    } halves[2];
} transaction;

static inline size_t field_memory_of(const transaction *each)
{
    return each->storage.total + each->halves[0].body.capacity + each->halves[1].body.capacity +
           each->halves[0].provisional_storage.total + each->halves[1].provisional_storage.total;
}

void transaction_free(transaction *done);

typedef struct http_header {
    span name, value;
    field_id id;
    bool has_nul; /* or another in its head has */
} http_header;

typedef GN_VECTOR(http_header) header_list;

/* What the sessions of one thread share. */
typedef struct parser_context {
    const bool *wanted; /* by field: whether any rule reads it */
    size_t body_limit;
    counters *counts;
    microseconds now;
    table announced_transfers; /* FTP's data connections */
    buffer scratch;            /* any parser's, for the length of a call */
    header_list headers;       /* the same */
    buffer joined_headers;
} parser_context;

/* A parser may move its session from the first phase to the second or third. The flow acts on that
 * when the parser returns; see advance_session(). */
typedef enum session_phase {
    PHASE_PARSING,
    PHASE_SWITCHING,  /* the bytes that follow are another protocol's, as after STARTTLS */
    PHASE_ENCRYPTING, /* the handshake is over, and its last bytes are still to be inspected */
    PHASE_ENCRYPTED   /* rules see no more payloads */
} session_phase;

/* What HTTP/1 knows of the protocol that follows it. */
typedef struct upgrade {
    protocol app_proto;
    buffer request; /* the head that asked for HTTP/2, which then answers it */
} upgrade;

typedef struct session {
    parser_context *shared;
    endpoints ends; /* the client is the source */
    protocol app_proto;
    protocol detected[2]; /* what each direction's first bytes looked like */
    void *state;          /* the parser's; NULL if none runs */
    transaction *first, *last;
    transaction *retired; /* unlinked, and not yet taken */
    size_t open_transactions;
    uint32_t transaction_count;
    bool has_completions; /* some direction of a transaction has reached PROGRESS_DONE */
    size_t parser_memory;
    size_t field_memory;   /* of the open transactions */
    bool has_updates[2];   /* some transaction has moved on in this direction */
    bool message_ended[2]; /* a good place to inspect the raw stream */
    bool is_cut_off[2];    /* the stream goes on past the depth that is parsed */
    uint16_t preamble[2];  /* bytes that await_tls() has passed */
    uint8_t tls_state; /* the last hello or key exchange in the newest bytes of either side, or 0 */
    uint8_t queued_tls_states[2];
    session_phase phase;
    upgrade upgrade;
} session;

/* Unlinks and returns a transaction of which detection has been told everything, if any. Call it
 * until there is none. */
transaction *session_take_retired(session *self);

/* Where a parser publishes: one direction of one transaction. */
typedef struct field_sink {
    session *owner;
    transaction *transaction;
    direction direction;
    bool is_provisional;
} field_sink;

/* It stays valid until the parser has brought both directions to PROGRESS_DONE. */
transaction *open_transaction(session *owner);

/* The same for one that has only this direction. */
field_sink open_message(session *owner, direction dir);

/* A sink for an unfinished body on a live link. Its fields last until the next such sink, or the
 * next ordinary field, so that a slow body is not held many times over. */
field_sink start_provisional(field_sink to);

static inline bool is_wanted(const session *owner, field_id id)
{
    return owner->shared->wanted[id];
}

static inline buffer *empty_scratch(const session *owner)
{
    owner->shared->scratch.size = 0;
    return &owner->shared->scratch;
}

/* Copies `value` if some rule or event wants the field. A file's names go before its bytes. */
void publish(field_sink to, field_id id, span value);
void publish_number(field_sink to, field_id id, uint32_t value);
void publish_little_endian(field_sink to, field_id id, span value);
void set_progress(field_sink to, tx_progress progress);

/* Only a whole file has digests. publish() does this for a file's bytes. */
void publish_digests(field_sink to, span data);

/* Appends what fits under the limit. Returns false, and counts, when it cuts something off. */
bool collect_up_to(session *owner, buffer *body, span data, size_t limit);

/* Lost bytes are shown as ASCII's SUB, so that the rest keep their offsets and match nothing across
 * the gap. */
enum { FILLER = 0x1a };
void append_filler(buffer *body, size_t size);
bool collect_gap(session *owner, buffer *body, uint64_t size, size_t limit);

static inline bool collect_body(session *owner, buffer *body, span data)
{
    return collect_up_to(owner, body, data, owner->shared->body_limit);
}

/* For parsers of many messages at once, where a few bytes can ask for much memory. If it is true,
 * it has counted the breach, and the parser is to keep no more. */
bool is_overfull(const session *owner);

void release_body(session *owner, buffer *body);

/* Moves the body into the transaction, so that its parts are published without a copy. Call it
 * once for each direction. */
span keep_body(field_sink to, buffer *body);

#endif
