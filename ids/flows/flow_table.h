/* Finds a flow by its key. Each slot also has its flow's clock, so that looking for time-outs reads
 * one array, and no flow. Empty when zeroed. */
#ifndef IDS_FLOWS_FLOW_TABLE_H
#define IDS_FLOWS_FLOW_TABLE_H

#include "ids/decode/packet.h"

typedef struct flow_slot {
    struct flow *flow; /* NULL if it is free */
    uint32_t hash;
    uint32_t timeout_seconds;
    microseconds last_time;
} flow_slot;

typedef struct flow_table {
    flow_slot *slots;
    size_t size, count;
    size_t latest; /* the slot that was last asked for */
    uint64_t seed;
} flow_table;

/* The key's slot. If that is new, the caller gives it a flow. It moves with any later call. */
flow_slot *flow_table_get(flow_table *self, const endpoints *key);

/* `hash` is that of its slot. */
void flow_table_remove(flow_table *self, const struct flow *ended, uint32_t hash);

/* Gives back the room that a flood has left. */
void flow_table_shrink(flow_table *self);
void flow_table_free(flow_table *self);

#endif
