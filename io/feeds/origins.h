/* Where each expression was written. Only compiling shows that one is refused, and it gives an id.
 */
#ifndef GILLNET_IO_FEEDS_ORIGINS_H
#define GILLNET_IO_FEEDS_ORIGINS_H

#include "lib/base/vector.h"

#include <gillnet/list.h>

typedef struct origin {
    size_t text, length; /* these and `name` are offsets in origins.texts */
    size_t name;
    size_t line; /* 0 if it came alone */
} origin;

/* Starts zeroed. */
typedef struct origins {
    GN_VECTOR(origin) items; /* as they came, and after origins_settle(), by id */
    gn_byte_vector texts;
    size_t last_name;
    bool dropped_cr;
} origins;

/* Notes an entry that was added to the list. `name` is its list's, or NULL. */
gillnet_status origins_add(origins *self, gillnet_bytes entry, const char *name,
                           gillnet_error *error);

/* Gives the last entry its line, unless it has one. */
void origins_set_line(origins *self, size_t line);

/* Drops the repeats, as the list has. */
void origins_settle(origins *self, const gillnet_list_contents *contents);

/* Writes LIST:LINE:COLUMN: REASON, or for an entry that came alone, the entry and the column. */
void describe_refusal(const origins *self, size_t id, size_t column, const char *reason,
                      gillnet_error *message);

void origins_free(origins *self);

#endif
