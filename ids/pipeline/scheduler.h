/* The threads. Each inspects its own shards' part of a batch if it can, else decodes a block, and
 * else takes over another thread's shard. All of these are for the calling thread. */
#ifndef IDS_PIPELINE_SCHEDULER_H
#define IDS_PIPELINE_SCHEDULER_H

#include "ids/pipeline/engines.h"
#include "ids/pipeline/shard.h"

/* As many as may have been given and not yet awaited. */
enum { MOST_BLOCKS_AHEAD = 64, MOST_BATCHES = 16 };

typedef struct shard_place {
    size_t next_batch;
    size_t thread; /* that ran it last, and has its flows in the cache */
    bool is_running;
} shard_place;

typedef struct worker {
    struct scheduler *owner;
    pthread_t thread;
} worker;

typedef struct scheduler {
    shard *shards;
    size_t shard_count;
    bool verify_checksums;
    /* For each worker, and then for the calling thread. Change it only while nothing is given. */
    engines *engines;
    worker *workers;
    size_t worker_count, running_count;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t has_work, has_news;
    shard_place *places;
    frame_block *blocks[MOST_BLOCKS_AHEAD];
    batch *batches[MOST_BATCHES];
    size_t blocks_given, blocks_begun, batches_given;
    const void *awaited;
    bool is_stopping;
} scheduler;

/* The caller has set the fields up to `engines`. With no workers, the calling thread does all
 * the work. Complains on failure; it must be stopped either way. */
bool scheduler_start(scheduler *self, size_t worker_count);

void scheduler_decode(scheduler *self, frame_block *filled);
void scheduler_decode_here(scheduler *self, frame_block *filled);
bool scheduler_has_decoded(scheduler *self, const frame_block *given, bool waits);

void scheduler_inspect(scheduler *self, batch *full);

/* Only when every earlier batch has been inspected. */
void scheduler_inspect_here(scheduler *self, batch *full);
bool scheduler_has_inspected(scheduler *self, const batch *given, bool waits);

void scheduler_stop(scheduler *self);

#endif
