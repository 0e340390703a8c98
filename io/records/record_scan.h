/* One input's scan, for the files that cut it into tasks. */
#ifndef GILLNET_IO_RECORDS_RECORD_SCAN_H
#define GILLNET_IO_RECORDS_RECORD_SCAN_H

#include "io/records/delivery.h"
#include "io/records/layout.h"
#include "io/records/task.h"

/* Whether the prefilter pays depends on the list, the hits and the fields' share of the text, so
 * both ways are timed. So it is with the GPU. Each is in seconds a byte, and 0 until it is known.
 */
typedef struct timed_choice {
    double with, without;
    uint64_t batches;
} timed_choice;

struct record_scanner {
    const gillnet_dict *dict;
    gillnet_scanner_options options;
    job_pool *pool; /* between scans, only one without threads */
    gn_byte_vector window;
    likely_lines likely;
    timed_choice prefilter, gpu;
};

typedef struct record_scan {
    record_scanner *kept;
    gillnet_scanner *scanner;
    task_setup setup;
    record_delivery delivery;
    gillnet_status status;

    /* The window holds the pending text from `start` on, which is at `offset` in the input. */
    size_t start;
    uint64_t offset;
    bool is_random_access, has_ended, has_failed;

    bool may_use_gpu;
    double task_seconds;

    /* For text that a GPU unpacks. No byte is offered to its prefilter twice. */
    unsigned device_tries;
    uint64_t offered_end;

    layout_kind layout;
    table_layout table;
    bool is_in_long_line;
    json_reader reader;
} record_scan;

static inline pending_text pending(const record_scan *scan)
{
    const gn_byte_vector *window = &scan->kept->window;
    return (pending_text){window->items + scan->start, window->count - scan->start,
                          scan->has_ended};
}

/* The next task, with an empty batch at the pending text. It may first deliver an earlier one. */
record_task *start_task(record_scan *scan, task_kind kind);

/* Waits for all the tasks that have been submitted. */
void retire_all(record_scan *scan, bool delivers);

#endif
