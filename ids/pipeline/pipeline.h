/* From frames to alerts. Workers decode blocks of frames, in any order. The calling thread puts
 * the blocks in order, as batches. Workers then inspect each shard's packets, and the calling
 * thread merges their findings in capture order. */
#ifndef IDS_PIPELINE_PIPELINE_H
#define IDS_PIPELINE_PIPELINE_H

#include "app/compute.h"
#include "app/progress.h"
#include "ids/alerts/alerts.h"
#include "ids/flows/tracker.h"
#include "ids/pipeline/block.h"

typedef struct pipeline_settings {
    tracker_settings flows; /* the pipeline fills in what follows from the rules and lists */
    usage limit;
    compute_options compute;
    bool verify_checksums;
    const table *thresholds; /* NULL, or those of threshold.config */
    alert_format format;
    FILE *output;
    const char *interface; /* NULL for captures */
} pipeline_settings;

typedef struct pipeline pipeline;

/* Borrows `index`, and `words`, which may be NULL. Complains and returns NULL on failure.
 * `counts` is complete after pipeline_finish(). */
pipeline *pipeline_start(const pipeline_settings *settings, const literal_index *index,
                         const gillnet_dict *words, counters *counts);

/* These return false once matching has failed, with a complaint, or the output has. */
bool pipeline_add(pipeline *self, const frame *captured);

/* Takes the frames of the ordinary records from *offset on, without a copy, and leaves *offset at
 * the first other record. The mapping must later be given to the next function. */
bool pipeline_add_records(pipeline *self, const record_file *file, size_t *offset, progress *meter);

/* Releases the file once the frames so far have been inspected. pipeline_finish() fails if it lost
 * pages while it was mapped. */
void pipeline_unmap_later(pipeline *self, mapped_file *file);

/* How many it has been given. */
uint64_t pipeline_frame_count(const pipeline *self);

/* The frames that follow come from this file. */
void pipeline_name_capture(pipeline *self, const char *name);

/* Writes the alerts of the frames so far, and then a `stats` event. */
bool pipeline_log_stats(pipeline *self);

/* Writes the alerts of the frames so far. With `include_waiting`, also inspects the bytes that
 * would wait for an acknowledgment or the end of a chunk. */
bool pipeline_flush(pipeline *self, bool include_waiting);

/* Goes on with other rules and lists, and the settings that follow from them, and keeps every flow.
 * The old ones may then be freed. On failure it complains, and goes on with the old ones. */
bool pipeline_reload(pipeline *self, const pipeline_settings *settings, const literal_index *index,
                     const gillnet_dict *words);

/* Ends every flow, writes the last alerts and frees the pipeline. */
bool pipeline_finish(pipeline *self);

#endif
