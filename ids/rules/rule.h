/* A rule as it runs. Parsed once; any number of threads may then read it. */
#ifndef IDS_RULES_RULE_H
#define IDS_RULES_RULE_H

#include "ids/protocols/fields.h"
#include "ids/rules/datasets.h"
#include "ids/rules/ranges.h"
#include "ids/rules/regex.h"
#include "ids/rules/reputation.h"
#include "ids/rules/transforms.h"

/* Holds when the masked value is from `low` to `high`; or when it is not, if negated. */
typedef struct comparison {
    uint64_t low, high, mask;
    bool negated;
} comparison;

static inline bool holds(const comparison *test, uint64_t value)
{
    value &= test->mask;
    return (test->low <= value && value <= test->high) != test->negated;
}

/* ---- Steps: what is asked of one field's bytes, in order ---- */

/* A constant, or the variable that an earlier step set. */
typedef struct operand {
    int32_t constant;
    uint8_t variable; /* from 1 */
    bool is_set;
} operand;

/* The order matters: the byte steps come last, and from STEP_BYTE_JUMP on they move the cursor. */
typedef enum step_kind {
    STEP_CONTENT,
    STEP_REGEX,
    STEP_SIZE,
    STEP_NUMBER,
    STEP_DATA_AT,
    STEP_ENTROPY,
    STEP_LOOKUP,
    STEP_ASN1,
    STEP_FTP_BOUNCE,
    STEP_BASE64_DECODE,
    STEP_BASE64_DATA,
    STEP_BYTE_TEST,
    STEP_BYTE_JUMP,
    STEP_BYTE_EXTRACT,
    STEP_BYTE_MATH
} step_kind;

typedef struct content {
    span bytes;
    operand offset, depth, distance, within;
    bool ignore_case, at_end, is_preferred;
} content;

typedef enum jump_origin { FROM_HERE, FROM_BEGINNING, FROM_END } jump_origin;

/* How a byte_ keyword reads a number, and what it does with it. */
typedef struct byte_reading {
    operand size, offset, post_offset;
    uint64_t value;
    uint32_t mask, multiplier;
    uint8_t value_variable, result_variable;
    uint8_t base, alignment, origin;
    char operation; /* 'l' is <= or <<, and 'g' is >= or >> */
    bool is_text, is_little_endian;
    bool has_field_order; /* `dce`: the message says which end comes first */
} byte_reading;

/* Holds if the set has the value, with such a reputation; or if not, when the step is negated. */
typedef struct lookup {
    dataset *set;
    comparison reputation;
    bool changes; /* where it holds, it adds or removes the value */
    bool subdomains;
} lookup;

/* Faults that have overflowed decoders of ASN.1. Any one of them is a match. */
typedef struct asn1_checks {
    int32_t offset;
    uint32_t longest; /* UINT32_MAX for no limit */
    bool bit_strings, reals;
} asn1_checks;

typedef struct step {
    step_kind kind;
    bool negated;
    bool relative;
    bool retries; /* a later step counts from this one, so other occurrences are worth trying */
    union {
        content content;
        regex *regex;
        comparison comparison;
        lookup lookup;
        asn1_checks asn1;
        byte_reading bytes; /* also the place of STEP_DATA_AT and STEP_BASE64_DECODE */
        struct {
            float low, high;
            uint32_t offset, size;
        } entropy;
    };
} step;

static inline bool moves_cursor(const step *each)
{
    return ((each->kind == STEP_CONTENT || each->kind == STEP_REGEX) && !each->negated) ||
           each->kind >= STEP_BYTE_JUMP || each->kind == STEP_BASE64_DATA;
}

enum { MAX_TRANSFORMS = 8 };

/* A field after some transforms. Rules that ask for the same share one. */
typedef struct view {
    uint32_t id;
    field_id field;
    size_t transform_count;
    transform transforms[];
} view;

typedef enum absence { MUST_BE_PRESENT, MUST_BE_ABSENT, MAY_BE_ABSENT } absence;

typedef struct clause {
    const view *view;
    const step *steps;
    uint16_t step_count;
    uint8_t absence;
    uint8_t directions; /* a bit for each direction in which the field occurs */
} clause;

/* ---- Tests of a packet's headers, its flow or its hosts ---- */

/* Code tells the groups apart by comparing these, so a new one goes inside its own group. */
typedef enum quantity {
    PAYLOAD_SIZE,
    IP_TIME_TO_LIVE,
    IP_ID,
    IP_SERVICE_TYPE,
    IP_PROTOCOL,
    IP_FLAGS,
    IP_FRAGMENT_OFFSET,
    IP_OPTION, /* which: its kind, or ANY_OPTION */
    SAME_ADDRESS,
    IP_VERSION,
    HAS_CHECKSUM, /* which: a CHECKSUM_KIND */
    RPC_CALL,     /* which: the offset of its program, version or procedure */
    ICMP_TYPE,
    ICMP_CODE,
    ICMP_ID,
    ICMP_SEQUENCE,
    ICMP_MTU,
    TCP_FLAGS,
    TCP_SEQUENCE,
    TCP_ACKNOWLEDGMENT,
    TCP_WINDOW,
    TCP_SEGMENT_SIZE,
    VLAN_COUNT,
    VLAN_ID, /* which: a layer, or ANY_LAYER or ALL_LAYERS */
    IS_FRAGMENT,
    IS_ESTABLISHED, /* the first that needs no packet */
    STREAM_SIZE,    /* which, for these three: a flow_part */
    FLOW_PACKETS,
    FLOW_BYTES,
    FLOW_AGE,
    APPLICATION,  /* which: a flow_part */
    REPUTATION,   /* which: a category times REPUTATION_SIDES, plus an end or a flow_part */
    FLOW_BIT,     /* which: a name; `or_next` chains alternatives */
    FLOW_INTEGER, /* which: a name */
    HAS_INTEGER,  /* which: a name */
    HOST_BIT      /* which: a name; `scope` says whose */
} quantity;

enum { ANY_OPTION = 256, ANY_LAYER = 100, ALL_LAYERS = 101, REPUTATION_SIDES = 4 };

/* The IP version times 256, plus the protocol; IP's own header is protocol 0. */
#define CHECKSUM_KIND(version, protocol) ((version) << 8 | (protocol))

/* The first two are the directions. */
typedef enum flow_part { PART_BOTH = 2, PART_EITHER, PART_PACKET, PART_WHOLE } flow_part;

typedef enum scope { BY_SOURCE, BY_DESTINATION, BY_PAIR, BY_RULE, BY_FLOW } scope;

typedef struct test {
    quantity quantity;
    int32_t which;
    scope scope;
    bool or_next;
    comparison comparison;
} test;

/* ---- What a match does ---- */

typedef enum change { CHANGE_SET, CHANGE_UNSET, CHANGE_TOGGLE, CHANGE_ADD } change;

typedef struct effect {
    change change;
    scope scope; /* BY_FLOW for flowbits and flowint */
    int32_t name;
    bool is_integer;
    int64_t value;    /* for a host's bit, the seconds that it lasts */
    const char *text; /* of the name */
} effect;

typedef enum rate_kind {
    RATE_NONE,
    RATE_LIMIT,
    RATE_THRESHOLD,
    RATE_BOTH,
    RATE_BACKOFF,
    RATE_FILTER
} rate_kind;

typedef struct rate {
    rate_kind kind;
    scope scope;
    uint32_t count, seconds, multiplier;
} rate;

/* When a rule is evaluated. */
typedef enum rule_type {
    ON_PACKET,
    ON_FIRST_PACKET, /* of each direction: it asks only about addresses and ports */
    ON_RECOGNITION,
    ON_TRANSACTION
} rule_type;

enum { ANY_IP_PROTOCOL = -1, BOTH_DIRECTIONS = 3 };

typedef struct rule {
    const range_set *addresses[2], *ports[2];
    int16_t ip_protocol; /* IPPROTO_ICMP stands for both kinds */
    uint16_t protocols;  /* a bit for each; 0 for any */
    uint8_t ip_version;  /* 0 for any */
    uint8_t directions;  /* a bit for each direction */
    uint8_t type;
    uint8_t ready[2];    /* the progress that a transaction must reach */
    bool is_symmetric;   /* <> */
    bool spans_exchange; /* =>: reads a request and its response, and runs on the response */
    bool has_payload;    /* some clause is on the payload */
    bool on_segments;    /* of TCP, it reads single segments */
    bool on_stream;      /* of TCP, it reads the reassembled stream */
    bool only_stream;
    bool touches_hosts;    /* it tests or changes their bits, or a set that rules change */
    bool is_unanchored;    /* nothing in it depends on where the payload starts or ends */
    bool may_match_later;  /* a later part of the transaction may still satisfy it */
    bool shares_variables; /* one clause sets them, and another may read them */
    bool is_pass, is_drop, is_silent;
    uint16_t test_count, clause_count, effect_count;
    const test *tests;
    const clause *clauses;
    const effect *effects;

    const reputations *reputations;
    rate rate;
    uint32_t gid, sid, rev, priority;
    const char *message, *class_name, *category;
    enum { NO_TARGET, TARGETS_SOURCE, TARGETS_DESTINATION } target;
    span metadata; /* KEY VALUE, KEY VALUE */
    const char *file;
    uint32_t line;
} rule;

#endif
