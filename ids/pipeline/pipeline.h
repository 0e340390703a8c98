/* From frames to alerts. The calling thread decodes frames into batches. Each worker inspects
 * the packets of its pairs of hosts. The calling thread then merges their findings in capture
 * order. */
#ifndef IDS_PIPELINE_PIPELINE_H
#define IDS_PIPELINE_PIPELINE_H

#include "app/compute.h"
#include "app/mapping.h"
#include "ids/alerts/alerts.h"
#include "ids/decode/decode.h"
#include "ids/flows/tracker.h"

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

/* Without a copy: the bytes must be in a mapping that is later given to the next function. */
bool pipeline_add_in_place(pipeline *self, const frame *captured);

#define WHOLE_FILE SIZE_MAX

/* Once the frames so far have been inspected, unmaps the pages before `offset`. WHOLE_FILE also
 * releases the file, and pipeline_finish() fails if that lost pages while it was mapped. */
void pipeline_unmap_later(pipeline *self, mapped_file *file, size_t offset);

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
