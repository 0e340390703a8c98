#include "cli/search/fields.h"

#include "app/messages.h"
#include "cli/search/run.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct field_relay {
    search_job *job;
    const record_query *query;
    const record_outcome *outcome;
    record first_bad; /* of those that are only counted */
    uint64_t bad_count;
} field_relay;

static bool take_field(const option_use *use)
{
    field_paths *paths = use->place;
    if (!*use->value || paths->count == MOST_FIELD_PATHS) {
        usage_error(*use->value ? "--field is past the limit of 64 paths" : "--field is empty");
        return false;
    }
    paths->names[paths->count++] = use->value;
    return true;
}

void add_field_option(option_table *table, field_paths *paths, const char *help)
{
    ADD_OPTIONS(table, {"--field PATH", help, CALLS(take_field, *paths)});
}

static void report(search_job *job, const record *bad, uint64_t more)
{
    char why[256];
    int length = snprintf(why, sizeof why, bad->problem_byte ? "%s (byte %" PRIu64 ")" : "%s",
                          bad->problem, bad->problem_byte);
    if (more)
        snprintf(why + length, sizeof why - (size_t)length,
                 "; %" PRIu64 " more records are bad too", more);
    job_skip_record(job, bad->line, why);
}

/* A folder holds all kinds of file, and some of those have a line that looks like a record. */
static bool relay_bad_record(void *context, const record_text *text, const record *bad)
{
    field_relay *to = context;
    if (!to->job->in_folder || !to->outcome->is_doubtful)
        report(to->job, bad, 0);
    else if (!to->bad_count++)
        to->first_bad = *bad;
    return !to->query->on_bad_record || to->query->on_bad_record(to->query->context, text, bad);
}

static bool relay_match(void *context, const record_text *text, const field_match *found)
{
    const record_query *query = ((field_relay *)context)->query;
    return query->on_match(query->context, text, found);
}

static bool relay_record(void *context, const record_text *text, const record *found,
                         bool has_match)
{
    const record_query *query = ((field_relay *)context)->query;
    return query->on_record(query->context, text, found, has_match);
}

static bool relay_text(void *context, const record_text *text)
{
    const field_relay *to = context;
    return (!to->query->on_text || to->query->on_text(to->query->context, text)) &&
           job_advance(to->job, text->offset + text->size);
}

static void refuse_input(search_job *job, const field_paths *paths)
{
    char why[384];
    if (paths->count == 1 && strcmp(paths->names[0], ".") == 0)
        strcpy(why, "--field needs JSON, or a table with a header");
    else
        snprintf(why, sizeof why, "this is neither JSON nor a table with a column '%.200s'%s",
                 paths->names[0], paths->count > 1 ? ", or that of another --field" : "");
    job_refuse(job, why);
}

bool job_scan_fields(search_job *job, field_worker *worker, const record_query *query)
{
    search_run *run = job->run;
    record_outcome *outcome = &worker->outcome;
    const gillnet_scanner_options options = scanner_options_for(&run->plan->compute);
    *outcome = (record_outcome){0};
    if (!worker->scanner &&
        !(worker->scanner = record_scanner_create(run->patterns->dict, &options))) {
        job_fail(job, 0, "out of memory");
        return false;
    }
    field_relay relay = {job, query, .outcome = outcome};
    record_query relayed = *query;
    relayed.paths_seen = worker->paths_seen;
    relayed.on_match = query->on_match ? relay_match : NULL;
    relayed.on_record = query->on_record ? relay_record : NULL;
    relayed.on_bad_record = relay_bad_record;
    relayed.on_text = relay_text;
    relayed.context = &relay;
    gillnet_error error;
    const gillnet_status status =
        scan_records(worker->scanner, job->scanner, job->input, &relayed, outcome, &error);

    if (relay.bad_count)
        report(job, &relay.first_bad, relay.bad_count - 1);
    if (outcome->has_no_fields)
        refuse_input(job, query->paths);
    else if (status == GILLNET_IO_ERROR)
        job_fail_to_read(job, job->input->failure);
    else if (status != GILLNET_OK && status != GILLNET_STOPPED)
        job_fail(job, outcome->failure_line, error.message);
    worker->paths_seen |= outcome->paths_seen;
    worker->has_records |= outcome->has_records && !outcome->has_no_fields;
    worker->has_refusals |= outcome->has_no_fields;
    worker->has_stopped |= status == GILLNET_STOPPED;
    if (outcome->cpu_bytes || outcome->gpu_bytes) {
        pthread_mutex_lock(&run->lock);
        run->stats.cpu_bytes += outcome->cpu_bytes;
        run->stats.gpu_bytes += outcome->gpu_bytes;
        run->stats.match_seconds += outcome->match_seconds;
        pthread_mutex_unlock(&run->lock);
    }
    return status == GILLNET_OK && !outcome->has_no_fields;
}

void finish_field_worker(field_worker *worker, field_worker *sum)
{
    sum->paths_seen |= worker->paths_seen;
    sum->has_records |= worker->has_records;
    sum->has_refusals |= worker->has_refusals;
    sum->has_stopped |= worker->has_stopped;
    record_scanner_free(worker->scanner);
    worker->scanner = NULL;
}

bool fields_were_found(const field_paths *paths, const field_worker *sum)
{
    for (size_t i = 0; i < paths->count && sum->has_records && !sum->has_stopped; i++)
        if (!(sum->paths_seen >> i & 1))
            (sum->paths_seen ? warn_user : complain)("no record has --field %s", paths->names[i]);
    return sum->paths_seen || sum->has_stopped || !(sum->has_records || sum->has_refusals);
}
