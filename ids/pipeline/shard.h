/* The flows of some pairs of hosts, and their detection. One thread at a time runs it. */
#ifndef IDS_PIPELINE_SHARD_H
#define IDS_PIPELINE_SHARD_H

#include "ids/pipeline/batch.h"

typedef struct shard {
    counters counts;
    tracker tracker;
    detector detector;
    shard_result *current;
    double seconds;
    gillnet_error error; /* the first; empty if there was none */
} shard;

void shard_init(shard *self, const tracker_settings *settings, const literal_index *index);

/* Inspects the packets that were dealt to this `number`, with the running thread's scanners. */
void shard_run(shard *self, scanner_set *scanners, batch *work, size_t number);

/* Between batches. `numbers` is as for renumber_rules(). */
void shard_reload(shard *self, const tracker_settings *settings, const literal_index *index,
                  const uint32_t *numbers);

/* After a batch that evicted EVERYTHING, or before the first. */
void shard_free(shard *self);

#endif
