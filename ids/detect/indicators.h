/* Where indicators are looked for besides payloads: in addresses, names, URLs and digests. Each is
 * spelt as text, and searched for the lists as a row of its own. */
#ifndef IDS_DETECT_INDICATORS_H
#define IDS_DETECT_INDICATORS_H

#include "ids/flows/inspection.h"

#include <gillnet/gillnet.h>

typedef struct indicator_field {
    const char *name; /* as an alert gives it */
    unsigned types;   /* a bit for each gillnet_type that can hit it */
} indicator_field;

extern const indicator_field payload_field;

typedef struct field_visitor {
    /* `tx_update` is NULL for an address. The text lasts only for the call. */
    void (*visit)(void *context, const indicator_field *kind, span text, const update *tx_update);
    void *context;
    buffer *scratch;
} field_visitor;

/* Marks the fields that this dictionary's types of entry can hit. */
void want_indicator_fields(const gillnet_dict *dict, bool wanted[FIELD_COUNT]);

/* A fragment's addresses come again with its whole datagram. */
static inline bool has_new_addresses(const inspection *subject)
{
    return subject->packet && !subject->packet->is_fragment &&
           !(subject->vars && subject->vars->has_shown_addresses);
}

/* Visits what is new in the inspection, and the addresses once for each flow. */
void visit_indicator_fields(const field_visitor *to, const inspection *subject);

#endif
