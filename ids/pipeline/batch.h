/* What all shards inspect together, and what they find in it. */
#ifndef IDS_PIPELINE_BATCH_H
#define IDS_PIPELINE_BATCH_H

#include "ids/pipeline/block.h"
#include "ids/pipeline/lines.h"

/* Some frames of a block. A checkpoint or a time-out can end a batch within one. */
typedef struct block_slice {
    frame_block *source;
    size_t first, end;
} block_slice;

/* What happens to the flows after a batch's packets. */
typedef struct flow_action {
    enum { THEN_NOTHING, THEN_EXPIRE, THEN_FLUSH, THEN_EVICT } action;
    uint64_t frame_number;
    microseconds earliest, latest; /* of the frames since flows last expired */
    uint64_t cutoff;               /* for tracker_evict() */
} flow_action;

typedef struct shard_result {
    finding_lines found;
    usage held;          /* by its flows, afterwards */
    const char *failure; /* NULL, or why the findings are incomplete */
} shard_result;

typedef struct batch {
    GN_VECTOR(block_slice) slices;
    size_t size;
    flow_action after;
    bool is_checkpoint;
    printer style; /* a copy, since the calling thread goes on to name more captures */
    GN_VECTOR(frame_block *) ended_blocks; /* no later batch reads these, nor the files */
    GN_VECTOR(mapped_file *) ended_files;
    shard_result *results; /* by shard */
    size_t shards_left;    /* the scheduler's lock guards it */
} batch;

#endif
