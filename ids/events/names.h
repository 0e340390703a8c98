/* The names that records give to a protocol's numbers. */
#ifndef IDS_EVENTS_NAMES_H
#define IDS_EVENTS_NAMES_H

#include "ids/events/events.h"

/* A list of them ends with a NULL name. */
typedef struct number_name {
    uint32_t number;
    const char *name;
} number_name;

/* NULL if it has none. */
const char *find_name(const number_name *names, uint32_t number);

/* Writes the prefix and the name, or without a name the number as text. */
void put_name(json_writer *json, const char *key, const char *prefix, const number_name *names,
              uint32_t number);

/* The same for a field that is a number. It writes nothing if there is none. */
void put_named_field(json_writer *json, const char *key, const char *prefix,
                     const number_name *names, const tx_view *tx, direction dir, field_id id);

#endif
