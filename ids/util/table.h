/* A hash table from bytes to values that never move. Empty when zeroed. */
#ifndef IDS_UTIL_TABLE_H
#define IDS_UTIL_TABLE_H

#include "ids/util/span.h"

typedef struct table {
    struct table_entry **buckets;
    size_t bucket_count, count;
    uint64_t seed;
} table;

/* A struct used as a key must have no padding. */
#define KEY_OF(object) ((span){(const uint8_t *)&(object), sizeof(object)})

/* NULL if there is none. */
void *table_find(const table *map, span key);

/* Finds the value, or adds a zeroed one. */
void *table_get(table *map, span key, size_t value_size);
void table_remove(table *map, span key);

/* Removes each value for which `is_done`, which may release what the value owns, is true. */
void table_prune(table *map, bool (*is_done)(void *value, void *context), void *context);
void table_visit(const table *map, void (*visit)(span key, void *value, void *context),
                 void *context);
void table_free(table *map);

#endif
