/* What bounds the inspector's time and memory, and the counts of what it met or left out. */
#ifndef IDS_UTIL_LIMITS_H
#define IDS_UTIL_LIMITS_H

#include <stdint.h>

/* The defaults for depth and bodies are Suricata's. The rest are generous guesses. */
enum {
    MAX_RULE_LENGTH = 64 * 1024,
    MAX_RULE_STEPS = 256,
    MAX_RULE_VARIABLES = 16,
    MAX_REGEX_WORK = 1000 * 1000, /* PCRE2's match limit, for one search */
    MAX_MATCH_WORK = 1000 * 1000, /* attempts, and 64-byte blocks searched, for one rule */
    DEFAULT_MAX_FLOWS = 1000 * 1000,
    DEFAULT_MAX_MEMORY = 1024 * 1024 * 1024,
    DEFAULT_STREAM_DEPTH = 1024 * 1024,
    DEFAULT_BODY_LIMIT = 100 * 1024,
    HASHED_BODY_LIMIT = 16 * 1024 * 1024, /* the defaults where lists have digests */
    HASHED_STREAM_DEPTH = 64 * 1024 * 1024,
    MAX_BODY_LIMIT = 64 * 1024 * 1024,
    MAX_RULE_FILE_SIZE = 1024 * 1024 * 1024,
    MAX_WAITING_SEGMENTS = 8192, /* out of order, in one direction */
    MAX_WAITING_BYTES = 16 * 1024 * 1024,
    MAX_LINE_LENGTH = 16 * 1024 * 1024, /* that is held for a list of expressions */
    MAX_FRAGMENT_MEMORY = 64 * 1024 * 1024,
    MAX_LAYERS = 32,
    MAX_OPEN_TRANSACTIONS = 1024,
    MAX_TRANSACTION_FIELDS = 4096,
    MAX_SESSION_MEMORY = 64 * 1024 * 1024, /* of HTTP/2, SMB or DCERPC */
    MAX_HOST_RECORDS = 1000 * 1000         /* of thresholds and xbits */
};

typedef enum counter {
    COUNT_PACKETS,
    COUNT_BYTES,
    COUNT_FLOWS,
    COUNT_ALERTS,
    COUNT_RULES,
    COUNT_WORDS,
    /* The rest are reported only when they are not zero. */
    COUNT_SKIPPED_RULES,
    COUNT_DISABLED_RULES,
    COUNT_SUPPRESSED,
    COUNT_DROPPED,
    COUNT_CUT_SHORT,
    COUNT_MALFORMED,
    COUNT_NOT_IP,
    COUNT_BAD_CHECKSUMS,
    COUNT_NO_HANDSHAKE,
    COUNT_GAPS,
    COUNT_LOST_DATAGRAMS,
    COUNT_PARSE_ERRORS,
    COUNT_ENCRYPTED,
    COUNT_DEPTH_LIMIT,
    COUNT_BODY_LIMIT,
    /* The rest may cost an alert that the rules and settings call for. */
    COUNT_LAYER_LIMIT,
    COUNT_FRAGMENT_LIMIT,
    COUNT_FLOW_LIMIT,
    COUNT_MEMORY_LIMIT,
    COUNT_SEGMENT_LIMIT,
    COUNT_TRANSACTION_LIMIT,
    COUNT_FIELD_LIMIT,
    COUNT_HEAD_LIMIT,
    COUNT_PARSER_LIMIT,
    COUNT_LINE_LIMIT,
    COUNT_REGEX_LIMIT,
    COUNT_MATCH_LIMIT,
    COUNT_HOST_LIMIT,
    COUNTER_COUNT
} counter;

typedef struct counters {
    uint64_t of[COUNTER_COUNT];
} counters;

#endif
