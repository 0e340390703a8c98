#include "cli/search/job.h"

#include "app/messages.h"
#include "cli/search/in_place.h"
#include "cli/search/run.h"

#include <inttypes.h>

/* A log that is being followed is not long work, however long it is watched. A guess. */
enum { LIVE_BYTES_BEFORE_PROGRESS = 64 << 20 };

/* A name with a member's may be too long to leave a message room for its cause. */
#define NAME "%.4800s"

void job_skip_record(search_job *job, uint64_t line, const char *why)
{
    if (!sink_flush(job->out))
        return;
    job->run->trouble = true;
    if (line)
        complain(NAME ":%" PRIu64 ": %s", job->name, line, why);
    else
        complain(NAME ": %s", job->name, why);
}

void job_fail(search_job *job, uint64_t line, const char *why)
{
    job->is_incomplete = true;
    job_skip_record(job, line, why);
}

void job_fail_to_read(search_job *job, const char *why)
{
    job->is_incomplete = true;
    if (strcmp(why, PAST_ALLOWANCE) == 0) /* it ends all that is open in the file at once */
        job_refuse(job, why);
    else if (job->run->plan->hide_file_errors)
        job->run->trouble = true;
    else
        job_fail(job, 0, why);
}

/* The count goes up only with the turn, so the same inputs are named on any number of threads. */
void job_refuse(search_job *job, const char *why)
{
    search_run *run = job->run;
    job->is_incomplete = true;
    run->trouble = true;
    if (run->plan->hide_file_errors)
        return;
    run->refusals++;
    if (run->refusals_named < MOST_REFUSALS_NAMED && sink_flush(job->out) &&
        run->refusals_named < MOST_REFUSALS_NAMED) {
        run->refusals_named++;
        job_fail(job, 0, why);
    }
}

void job_note(search_job *job, const char *text)
{
    if (sink_flush(job->out))
        complain(NAME ": %s", job->name, text);
}

void job_warn(search_job *job, const char *text)
{
    if (sink_flush(job->out))
        warn_user(NAME ": %s", job->name, text);
}

static bool count_progress(search_job *job, uint64_t bytes_done)
{
    search_run *run = job->run;
    const uint64_t step = bytes_done - job->bytes_done;
    job->bytes_done = bytes_done;
    if (run->meter.enabled) {
        const uint64_t all = atomic_fetch_add(&run->bytes_done, step) + step;
        /* What reads a pipe may be printing on the same terminal. */
        if (sink_has_turn(job->out) &&
            (!job->input->file->is_live || bytes_done > LIVE_BYTES_BEFORE_PROGRESS)) {
            run->meter.total = run->has_unpacked ? 0 : run->meter.total;
            if (run->output.has_written && S_ISFIFO(run->output_info.st_mode))
                progress_clear(&run->meter);
            else
                progress_update(&run->meter, all);
        }
    }
    return sink_is_open(job->out);
}

bool job_is_awaited(const search_job *job)
{
    return job->input->file->is_live || job->run->plan->line_buffered ||
           job->run->output.is_terminal;
}

bool job_show_results(search_job *job)
{
    if (job_is_awaited(job) && sink_has_turn(job->out))
        return sink_flush(job->out);
    return sink_is_open(job->out);
}

bool job_advance(search_job *job, uint64_t bytes_done)
{
    return job_show_results(job) && count_progress(job, bytes_done);
}

typedef struct relay {
    search_job *job;
    const gillnet_query *query;
} relay;

static bool relay_results(void *context, const gillnet_results *results)
{
    const relay *to = context;
    return to->query->on_results(to->query->context, results) && job_show_results(to->job);
}

static bool relay_progress(void *context, uint64_t bytes_done)
{
    return count_progress(((relay *)context)->job, bytes_done);
}

bool job_scan(search_job *job, const gillnet_query *query, uint64_t *total)
{
    gillnet_query relayed = *query;
    relayed.context = &(relay){job, query};
    relayed.on_results = query->on_results ? relay_results : NULL;
    relayed.on_progress = relay_progress;
    gillnet_error error;
    const gillnet_dict_info *info = &job->run->patterns->info;
    const size_t reach =
        info->has_expressions ? TO_END_OF_LINE : info->longest_match + info->context;
    const gillnet_status status =
        job->run->in_place
            ? input_scan_in_place(job->input, job->scanner, &relayed, reach, total, &error)
            : input_scan(job->input, job->scanner, &relayed, total, &error);
    if (status == GILLNET_IO_ERROR)
        job_fail_to_read(job, *job->input->failure ? job->input->failure : error.message);
    else if (status != GILLNET_OK && status != GILLNET_STOPPED)
        job_fail(job, 0, error.message);
    return status == GILLNET_OK;
}
