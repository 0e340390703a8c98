/* One input during its search: a file, a pipe, or a member of an archive. */
#ifndef GILLNET_CLI_SEARCH_JOB_H
#define GILLNET_CLI_SEARCH_JOB_H

#include "cli/search/sink.h"
#include "io/input.h"

typedef struct search_job {
    input *input; /* input->member is NULL, or its name in `path` */
    sink *out;
    const char *path;
    const char *name; /* `path`, or PATH{MEMBER} with the member's name made safe to print */
    bool in_folder;   /* or in an archive: the user did not name it */
    size_t worker;    /* below search_worker_limit(); no two searches at once have the same */
    gillnet_scanner *scanner; /* it has input->threads */
    struct search_run *run;
    _Atomic size_t threads_lent; /* to its members, beyond one each */
    uint64_t bytes_done; /* afterwards, the text that must have been UTF-8 for a sound answer */
    bool was_searched;   /* itself, and not only its members */
    bool is_incomplete;  /* it has failed */
} search_job;

/* Scans the job's input and reports any failure. Returns true if it reached the end. */
bool job_scan(search_job *job, const gillnet_query *query, uint64_t *total);

/* For a search that reads the input itself: call after each piece's results. Returns false when
 * the search should stop. */
bool job_advance(search_job *job, uint64_t bytes_done);

/* Messages about the input, in their place among the results. All but the last two make the status
 * 2. Those with a line name it, unless it is 0. */
void job_fail(search_job *job, uint64_t line, const char *why);
void job_skip_record(search_job *job, uint64_t line, const char *why); /* the search goes on */
void job_fail_to_read(search_job *job, const char *why);               /* grep's -s hides it */
void job_refuse(search_job *job, const char *why); /* after the first few, these are only counted */
void job_note(search_job *job, const char *text);
void job_warn(search_job *job, const char *text);

/* Whether somebody may be waiting for each result. If so, the second passes them on now; it returns
 * false once the output is closed. */
bool job_is_awaited(const search_job *job);
bool job_show_results(search_job *job);

#endif
