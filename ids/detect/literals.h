/* The rules' fast patterns, with a dictionary for each buffer group. A rule is evaluated only
 * where its pattern occurs. Built once; any number of threads may then read it. */
#ifndef IDS_DETECT_LITERALS_H
#define IDS_DETECT_LITERALS_H

#include "ids/detect/fast_pattern.h"
#include "ids/detect/header_prefilter.h"
#include "ids/rules/ruleset.h"

#include <gillnet/gillnet.h>

/* How far a rule of several steps looks back into the previous chunk. A guess. */
enum { CHUNK_OVERLAP = 256 };

/* Only a segment this long shares its chunk's search; see shared_segments.h. Many rules match
 * only shorter segments, and their short patterns then stay out of the streams' dictionaries.
 * With ET Open, 64 saves nothing, and 1,024 costs 1% more instructions. */
enum { LONG_SEGMENT = 256 };

/* Is put on both sides of a field, and before a prefix. A short pattern that must touch that
 * edge is searched for with the sentinel joined to it, which makes it long and rare. Traffic
 * that holds these bytes can only cause a needless evaluation. */
#define SENTINEL " e t a "
enum { SENTINEL_SIZE = sizeof SENTINEL - 1 };

static inline bool has_sentinels(int group)
{
    return group >= GROUP_PREFIX_TO_SERVER && group < GROUP_COUNT;
}

static inline bool holds_prefixes(int group)
{
    return group >= GROUP_PREFIX_TO_SERVER && group <= GROUP_FILE_PREFIX;
}

/* What a row was cut from, as bits. */
enum origin { FROM_SEGMENT = 1, FROM_STREAM = 2, FROM_DATAGRAM = 4, FROM_FIELD = 8 };

/* A one-word summary of the application protocol and both ports, each port modulo
 * PORT_REMAINDERS. A hit is dropped if its row has a bit that the rule lacks. Other ports with
 * the same remainder pass, and are rejected later. */
typedef uint64_t port_mask;

enum { PORT_REMAINDERS = 24 };
_Static_assert(PROTOCOL_COUNT + 2 * PORT_REMAINDERS <= 64, "a port mask is one word");

static inline port_mask port_bit(size_t end, uint32_t port)
{
    return (port_mask)1 << (PROTOCOL_COUNT + end * PORT_REMAINDERS + port % PORT_REMAINDERS);
}

/* One payload, chunk or field in a batch that is searched for fast patterns. For lists, a match
 * counts only if it ends in (from, size]. */
typedef struct row {
    port_mask port_mask;
    uint32_t size; /* of the whole payload or field */
    uint32_t slot; /* which inspection or update it belongs to */
    uint32_t view;
    uint32_t from;         /* a rule's offsets count from here */
    uint32_t first_shared; /* of a chunk */
    uint16_t shared_count;
    uint8_t origins, direction;
} row;

/* What a hit of a pattern selects: a rule, if the hit and its row meet these constraints. */
typedef struct fast_pattern_entry {
    uint32_t rule;
    uint32_t view; /* 0 for the payload */
    uint32_t first_start, last_end;
    uint32_t least_size, most_size; /* of the payload or field */
    port_mask port_mask;
    uint8_t origins, directions;
    uint8_t lead, tail; /* how many of the pattern's bytes are sentinel */
    bool at_end;
} fast_pattern_entry;

typedef struct group_index {
    gillnet_dict *dict; /* NULL without literals */
    fast_pattern_entry *entries;
    uint32_t *first_entry; /* for each pattern, and one past the last */
} group_index;

typedef GN_VECTOR(const view *) view_list;

typedef struct literal_index {
    const rule *rules;
    size_t rule_count;
    const bool *wanted; /* by field */
    group_index groups[GROUP_COUNT];
    view_list searched_views[FIELD_COUNT][2]; /* by direction */
    size_t lookback;                          /* that stream rules need */
    header_prefilter header_prefilter;
    id_list on_every_transaction[PROTOCOL_COUNT][2]; /* without a literal */
} literal_index;

/* Borrows `set`. Complains on failure; the index must be freed either way. */
bool literal_index_build(literal_index *self, const ruleset *set, size_t threads);
void literal_index_free(literal_index *self);

#endif
