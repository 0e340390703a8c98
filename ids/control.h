/* What signals ask of a running sensor: SIGHUP reopens the output, and SIGUSR2 reloads the rules
 * and lists. */
#ifndef IDS_CONTROL_H
#define IDS_CONTROL_H

#include "ids/loading.h"
#include "lib/base/threads.h"

typedef struct controller {
    ids_options *options;
    pipeline *running;
    counters counts;
    double stats_logged_at;
    signatures *current;
    signatures *next; /* NULL unless a reload is under way */
    gn_task loader;
    atomic_bool has_loaded;
    bool is_sound; /* what was loaded can run */
} controller;

/* Makes the file that -o names standard output, and catches the signals. Complains on failure. */
bool control_start(const ids_options *options);

/* Acts on the signals that have come, and logs `stats` when they are due. Call it between frames.
 * False once the pipeline has failed. */
bool control_attend(void *context);

/* Abandons a reload that is under way. */
void control_finish(controller *self);

#endif
