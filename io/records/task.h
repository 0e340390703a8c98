/* What one thread does with one batch: as much as it can of reading, parsing and searching it. */
#ifndef GILLNET_IO_RECORDS_TASK_H
#define GILLNET_IO_RECORDS_TASK_H

#include "io/gpu/json_lines.h"
#include "io/records/columns.h"
#include "io/records/prefilter.h"
#include "io/stream/pool.h"

/* A thread parses at most this much at once, since its values may take 15 times the room. */
enum { LARGEST_TASK = 1 << 20 };

/* The same for all of an input's tasks, and unchanged while any is at work. */
typedef struct task_setup {
    const record_query *query;
    input *in;
    const gillnet_dict *dict;
    gillnet_scanner *own_scanner;    /* the caller's, if it runs the tasks itself */
    gillnet_scanner_options options; /* otherwise, for each task's, but for the engine */
    bool searches;                   /* if not, that is left to the caller */
    bool matches_whole_lines;
    outline_maker *make_outline; /* or NULL */
    table_layout *table;
    size_t range_size;
} task_setup;

typedef enum task_kind {
    /* The JSON Lines that start after `range_start`, and at most a range after it. */
    TASK_RANGE,
    TASK_FIRST_RANGE,  /* those, and the one that starts there */
    TASK_LINES,        /* the batch has whole JSON Lines */
    TASK_LIKELY_LINES, /* or only those that a GPU has kept, in their places */
    TASK_ROWS,         /* or plain rows */
    TASK_PARSED        /* or has its values already */
} task_kind;

typedef struct record_task {
    const task_setup *setup;
    task_kind kind;
    uint64_t range_start;
    bool tries_prefilter, tries_gpu;
    uint64_t paths_seen; /* by earlier batches */

    record_batch batch;
    gn_byte_vector text;         /* the batch's lies in it */
    GN_VECTOR(kept_line) likely; /* their starts and numbers count in the batch */
    bool stops_short; /* of its range's last line, which is long, unended or unreadable */
    gn_byte_vector decoded;
    GN_VECTOR(uint32_t) row_offsets;
    bool is_searched; /* if not, the caller does that: there may be any number of matches */
    GN_VECTOR(gillnet_match) matches;
    GN_VECTOR(uint8_t) forms; /* of those, if the dictionary has any */
    uint64_t total;           /* where only that is wanted */
    double seconds;

    gillnet_scanner *scanners[2]; /* for the CPU and the GPU, made when first needed */
    gillnet_stats counted[2];     /* what the caller has seen of their work */
    line_prefilter prefilter;
} record_task;

extern const job_kind record_task_kind;

static inline bool parses_json_lines(task_kind kind)
{
    return kind <= TASK_LINES;
}

/* Copies the first `size` bytes of the batch's text into the task, and makes them all of it. */
void keep_text(record_task *self, size_t size);

/* Makes the batch's text out of the kept lines from `first` on, as many as lie within LARGEST_TASK,
 * and returns how many that is. The batch's offset is that of the first, and its lines are counted
 * from `first_number`. */
size_t keep_likely_lines(record_task *self, const likely_lines *lines, size_t first,
                         uint32_t first_number);

static inline gillnet_rows rows_of(const record_task *self)
{
    return (gillnet_rows){self->decoded.items, self->row_offsets.items, sizeof(uint32_t),
                          self->batch.values.count};
}

/* Gives back what a batch larger than LARGEST_TASK took. */
void free_task_buffers(record_task *self);

#endif
