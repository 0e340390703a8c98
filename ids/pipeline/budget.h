/* Decides when all the workers' flows are checked against --max-flows and --max-memory.
 *
 * Workers run at different speeds, so a shared running total would depend on timing. Flows are
 * instead counted at checkpoints, which are placed by an estimate from the packets alone. Far
 * from a limit, checkpoints are rare and use the previous count, so no worker waits. Near a
 * limit they are frequent, and each waits for its own count. */
#ifndef IDS_PIPELINE_BUDGET_H
#define IDS_PIPELINE_BUDGET_H

#include "ids/flows/tracker.h"

typedef struct budget {
    usage limit;
    usage counted; /* at the last checkpoint; the caller sets it when the workers get there */
    usage added;   /* since then, by estimate */
    usage step;    /* as much as may be added before the next */
} budget;

void budget_init(budget *self, usage limit);

/* Overestimates for ordinary traffic: any packet may start a flow, any connection may need a
 * parser, and a buffer that doubles may be half empty. The sizes are rounded up from a flow's
 * struct and from what http.c charges for a connection and a request. */
static inline uint32_t budget_estimate_for(const packet *next)
{
    enum { PER_PACKET = 768, PER_CONNECTION = 10 * 1024, PER_BYTE = 2 };
    const bool connects = is_tcp(&next->ends) && (tcp_flags(next) & (TCP_SYN | TCP_ACK)) == TCP_SYN;
    return PER_PACKET + PER_BYTE * (uint32_t)next->payload.size + (connects ? PER_CONNECTION : 0);
}

static inline void budget_add(budget *self, uint32_t packets, uint32_t memory)
{
    self->added = usage_sum(self->added, (usage){packets, memory});
}

static inline bool budget_is_due(const budget *self)
{
    return self->added.flows >= self->step.flows || self->added.memory >= self->step.memory;
}

/* What the flows are thought to hold now. */
usage budget_estimate(const budget *self);

/* Whether the estimate is too near a limit to go on without a count. */
bool budget_is_tight(const budget *self);

/* Passes a checkpoint, at which the flows hold this much. */
void budget_restart(budget *self, usage held);

/* Compressed bodies can outgrow any estimate, so memory also has this bound between checkpoints.
 * It is the one check that depends on timing. */
uint64_t budget_ceiling(const budget *self);

#endif
