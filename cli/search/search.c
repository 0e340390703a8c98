/* A team of threads takes inputs from one source: the walk over the operands, or an archive. The
 * thread that meets an archive starts a team for its members, whose output goes into its own. */
#include "cli/search/search.h"

#include "app/messages.h"
#include "app/text.h"
#include "cli/search/diagnose.h"
#include "cli/search/output_folder.h"
#include "cli/search/report.h"
#include "cli/search/rewrite.h"
#include "cli/search/seats.h"
#include "io/gpu/small_files.h"
#include "lib/base/threads.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct team {
    search_run *run;
    ordered_output *output;
    size_t size_limit;
    /* For an archive: its job, and whether --include has chosen all of it. */
    search_job *archive;
    bool is_included;

    pthread_mutex_t lock; /* guards the source, and these */
    walk *walker;
    uint64_t tickets;
    struct worker *hired; /* the newest first */
    size_t size;
    bool has_ended;
} team;

/* It is mostly buffers, which cost nothing until they are used. */
typedef struct worker {
    team *team;
    seat *seat;
    pthread_t thread;
    struct worker *next;
    walk_entry entry; /* for a member, only its verdict */
    uint64_t ticket;
    input input;
    gn_byte_vector head; /* for the next file */
    char name[WALK_PATH_SIZE + MEMBER_NAME_SIZE * ESCAPED_TEXT_GROWTH + 2];
    sink out;
} worker;

static bool run_team(team *self, seat *first_seat);

/* ---- One input ---- */

static void search_text(worker *self, search_job *job, thread_share share)
{
    search_run *run = job->run;
    input *in = job->input;
    if (!check_encoding(job, run->plan, run->patterns) || !lend_scanner(self->seat, job, share))
        return;
    rewriter *copy = NULL;
    if (start_rewriting(job, &copy)) {
        job->was_searched = true;
        if (run->plan->search(run->plan->context, job))
            run->matched = true;
        finish_rewriting(job, copy);
        if (in->head_size || !*in->failure)
            run->searched_any = true;
    }
    return_scanner(self->seat, job);
    if (in->utf8 == UTF8_CHECKED && in->first_not_utf8 < job->bytes_done) {
        input_note_bad_utf8(in);
        job_refuse(job, in->failure);
    }
}

static void search_members(worker *self, search_job *job, name_verdict verdict)
{
    const search_plan *plan = job->run->plan;
    input *in = job->input;
    const char *name = in->own_name ? in->own_name : job->path;
    const bool is_included =
        self->team->is_included || self->entry.kind == ENTRY_STDIN ||
        (verdict == NAME_PASSES && filter_takes_whole_archive(&plan->walk.file_filter, name));
    const size_t size = plan->compute.engine == GILLNET_ENGINE_GPU ? 1 : in->threads;
    team members = {job->run,    output_create(job->out),          size, job,
                    is_included, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (members.output)
        members.output->is_awaited = job_is_awaited(job);
    if (!members.output || !run_team(&members, self->seat))
        job_fail(job, 0, "out of memory");
    else if (!*in->failure)
        job->run->searched_any = true;
    else if (members.tickets)
        job_fail_to_read(job, in->failure);
    else /* it may be encrypted, or packed by an unknown method */
        job_refuse(job, in->failure);
    free(members.output);
}

static void refuse_to_rewrite(search_job *job, const char *description)
{
    char why[128];
    snprintf(why, sizeof why, "%s cannot be rewritten; unpack it first", description);
    job_refuse(job, why);
}

static void unpack_and_search(worker *self, search_job *job, thread_share share)
{
    const search_plan *plan = job->run->plan;
    input *in = job->input;
    const name_verdict verdict = self->entry.verdict;
    input_options options = plan->input;
    options.threads = share.threads;
    options.gpus = job->run->gpus;
    options.batches = job->run->batches;
    options.number = self->ticket;
    input_unpack(in, &options);
    const bool ends_in_zip = options.unpacks && in->kind == INPUT_TEXT && input_ends_in_zip(in);
    if (*in->compressions || in->encoding || in->kind == INPUT_ARCHIVE || ends_in_zip)
        job->run->has_unpacked = true;
    if ((in->kind == INPUT_ARCHIVE || ends_in_zip) && (plan->rewrites || plan->output_folder)) {
        refuse_to_rewrite(job, ends_in_zip ? "a file that ends in a zip" : in->format->description);
        return;
    }
    if (verdict == NAME_PASSES && in->kind == INPUT_TEXT)
        search_text(self, job, share);
    if (ends_in_zip && !job->out->marks.ends_run)
        input_open_zip_at_end(in);
    if (in->kind == INPUT_ARCHIVE)
        search_members(self, job, verdict);
    else if (in->kind == INPUT_UNSEARCHABLE &&
             (verdict == NAME_PASSES || ends_in_zip || in->format->kind == GN_ARCHIVE))
        job_refuse(job, in->failure);
}

static void search_input(worker *self, search_job *job)
{
    const thread_share share = share_of_threads(job, self->team->archive);
    unpack_and_search(self, job, share);
    return_threads(share, self->team->archive);
    job_show_results(job);
}

static void search_member(worker *self, search_job *job)
{
    const char *member = job->input->member;
    job->path = self->team->archive->path;
    job->name = self->name;
    job->in_folder = true;
    /* grep's --label can be longer than any path. */
    char *at = stpcpy(mempcpy(self->name, job->path, strnlen(job->path, WALK_PATH_SIZE - 1)), "{");
    stpcpy(escape_text(at, member, strlen(member), KEEP_BACKSLASHES), "}");
    input_start_member(job->input);
    search_input(self, job);
    input_close(job->input);
}

static void search_file(worker *self, search_job *job)
{
    const search_run *run = job->run;
    const search_plan *plan = run->plan;
    const walk_entry *entry = &self->entry;
    const bool is_stdin = entry->kind == ENTRY_STDIN;
    job->name = job->path = is_stdin ? plan->stdin_name : entry->path;
    job->in_folder = entry->in_folder;
    if (entry->kind == ENTRY_LOOP) {
        if (!plan->hide_file_errors)
            job_warn(job, "recursive directory loop");
        return;
    }
    /* What may wait, or be read only once, is not touched before its turn. */
    if ((is_stdin || entry->kind == ENTRY_DEVICE) && !sink_flush(job->out))
        return;
    if (entry->kind == ENTRY_ERROR ||
        !input_open_with(job->input, is_stdin ? NULL : entry->path, &self->head)) {
        if (entry->verdict == NAME_PASSES)
            job_fail_to_read(job, strerror(entry->kind == ENTRY_ERROR ? entry->error : errno));
        return;
    }
    const struct stat *info = &job->input->file->info;
    if (plan->copies_input && entry->verdict == NAME_PASSES && S_ISREG(info->st_mode) &&
        info->st_dev == run->output_info.st_dev && info->st_ino == run->output_info.st_ino)
        job_fail_to_read(job, "input file is also the output");
    else
        search_input(self, job);
    input_close_keeping(job->input, &self->head);
}

/* ---- Teams ---- */

static bool next_member(const team *from, worker *self)
{
    const walk_options *options = &from->run->plan->walk;
    input *archive = from->archive->input;
    while (input_next_member(archive, &self->input)) {
        const char *name = self->input.own_name;
        const name_verdict verdict = name ? judge_member(options, name) : NAME_PASSES;
        self->entry.kind = ENTRY_FILE;
        self->entry.verdict =
            verdict == NAME_NOT_INCLUDED && from->is_included ? NAME_PASSES : verdict;
        if (verdict != NAME_EXCLUDED)
            return true;
        input_close(&self->input);
    }
    return false;
}

static void *work(void *context);

static worker *new_worker(team *of, seat *taken)
{
    worker *added = taken ? malloc(sizeof *added) : NULL;
    if (added) {
        added->team = of;
        added->seat = taken;
        added->head = (gn_byte_vector){0};
        added->next = of->hired;
    }
    return added;
}

/* Without a seat, memory or a thread for one more, those at work do it all. */
static void hire_worker(team *self)
{
    seat *taken = take_seat(self->run);
    worker *added = new_worker(self, taken);
    if (added && pthread_create(&added->thread, NULL, work, added) == 0) {
        self->hired = added;
        self->size++;
    } else {
        free(added);
        leave_seat(self->run, taken);
    }
}

static bool take_input(worker *self)
{
    team *from = self->team;
    pthread_mutex_lock(&from->lock);
    from->has_ended =
        from->has_ended || !output_is_open(from->output) ||
        !(from->archive ? next_member(from, self) : walk_next(from->walker, &self->entry));
    const bool has_input = !from->has_ended;
    if (has_input) {
        self->ticket = from->tickets++;
        sink_start(&self->out, from->output, self->ticket);
        if (from->size + 1 < from->size_limit &&
            (from->archive || walk_may_have_more(from->walker)))
            hire_worker(from);
    }
    pthread_mutex_unlock(&from->lock);
    return has_input;
}

static void *work(void *context)
{
    worker *self = context;
    while (take_input(self)) {
        search_job job = {&self->input, &self->out,
                          .worker = seat_number(self->team->run, self->seat),
                          .run = self->team->run};
        (self->team->archive ? search_member : search_file)(self, &job);
        if (job.run->batches && !self->team->archive)
            small_files_release(job.run->batches, self->ticket);
        job.run->inputs += job.was_searched || job.is_incomplete;
        job.run->incomplete_inputs += job.is_incomplete;
        sink_finish(&self->out);
    }
    gn_vector_free(&self->head);
    return NULL;
}

/* The calling thread is the first worker. When it runs out of inputs, nobody is hired any more.
 * False if there is no memory to start. */
static bool run_team(team *self, seat *first_seat)
{
    worker *first = new_worker(self, first_seat);
    if (!first)
        return false;
    work(first);
    free(first);
    for (worker *done = self->hired, *next; done; done = next) {
        pthread_join(done->thread, NULL);
        leave_seat(self->run, done->seat);
        next = done->next;
        free(done);
    }
    return true;
}

/* ---- The whole run ---- */

static size_t thread_count(const search_plan *plan)
{
    return plan->compute.threads ? plan->compute.threads : gn_thread_count(0);
}

/* The walk's team, and as many again for the archives that it meets. */
size_t search_worker_limit(const search_plan *plan)
{
    return 2 * thread_count(plan) - 1;
}

static search_run *start_run(const search_plan *plan, const pattern_set *patterns)
{
    /* Beyond these, copying a file out is a small share of the time, and suits the GPU better. */
    enum { MOST_PATTERNS_IN_PLACE = 2000, MOST_THREADS_IN_PLACE = 4 };
    const gillnet_scanner_options options = scanner_options_for(&plan->compute);
    gillnet_error error = {"out of memory"};
    search_run *run = malloc(sizeof *run);
    if (run)
        memset(run, 0, offsetof(search_run, output));
    if (!run || !make_seats(run, search_worker_limit(plan)) ||
        !(run->gpus = gpu_pool_create(patterns->dict, &options)) ||
        gillnet_scanner_create(patterns->dict, &options, &run->shared_scanner, &error) !=
            GILLNET_OK) {
        complain("%s", error.message);
        free(run ? run->seats : NULL);
        gpu_pool_free(run ? run->gpus : NULL);
        free(run);
        return NULL;
    }
    run->plan = plan;
    run->patterns = patterns;
    run->threads = thread_count(plan);
    run->sizer.options = &plan->walk;
    run->in_place = plan->scans_in_place && plan->compute.engine != GILLNET_ENGINE_GPU &&
                    patterns->info.pattern_count <= MOST_PATTERNS_IN_PLACE &&
                    run->threads <= MOST_THREADS_IN_PLACE;
    output_start(&run->output, plan->group_separator);
    if (fstat(STDOUT_FILENO, &run->output_info) != 0)
        run->output_info = (struct stat){0};
    progress_start(&run->meter, "scanned", 0);
    if (run->meter.enabled)
        run->meter.total = size_of_operands(&plan->walk);
    return run;
}

/* A second walk, which is ahead of the team's and gives the same entries. */
typedef struct look_ahead {
    walk walker;
    walk_entry entry;
} look_ahead;

static const char *next_path(void *context)
{
    look_ahead *ahead = context;
    const walk_entry *entry = &ahead->entry;
    if (!walk_next(&ahead->walker, &ahead->entry))
        return NULL;
    return entry->kind == ENTRY_FILE && entry->verdict == NAME_PASSES ? entry->path : "";
}

static void search_files(search_run *run, walk *walker)
{
    const search_plan *plan = run->plan;
    team files = {run, &run->output, run->threads, .lock = PTHREAD_MUTEX_INITIALIZER,
                  .walker = walker};
    look_ahead ahead = {.walker = *walker};
    if (plan->walk.operand_count > 1 || plan->walk.folders == FOLDERS_RECURSE)
        run->batches = small_files_create(run->gpus, run->threads, next_path, &ahead);
    if (!run_team(&files, take_seat(run)))
        run->trouble = !out_of_memory();
    small_files_free(run->batches);
    walk_free(&ahead.walker);
}

search_outcome search_all(const search_plan *plan, const pattern_set *patterns)
{
    const double started = gn_seconds();
    search_run *run = start_run(plan, patterns);
    if (!run)
        return (search_outcome){.trouble = true};
    walk walker = {.options = &plan->walk};
    if (plan->output_folder && !(run->folder = output_folder_open(plan, &walker)))
        run->trouble = true;
    else
        search_files(run, &walker);
    progress_clear(&run->meter);
    const bool written = output_finish(&run->output);
    /* Of a run that ended early, the count would depend on how far other threads had come. */
    if (run->refusals > MOST_REFUSALS_NAMED && output_is_open(&run->output))
        complain("%" PRIu64 " more could not be searched as text",
                 run->refusals - MOST_REFUSALS_NAMED);
    const search_outcome outcome = {run->searched_any, run->matched, run->trouble || !written};

    free_seats(run);
    free_scanner(run, run->shared_scanner);
    const gpu_pool_work on_gpus = gpu_pool_finish(run->gpus);
    if (*run->warning.message)
        warn_user("%s", run->warning.message);
    else if (gpu_pool_failure(run->gpus) && !gpu_pool_is_required(run->gpus))
        warn_user("%s; the CPU does the work", gpu_pool_failure(run->gpus));
    if (plan->compute.stats)
        print_stats(run->stats, on_gpus, patterns, run->inputs, run->incomplete_inputs,
                    gn_seconds() - started);
    gpu_pool_free(run->gpus);
    output_folder_close(run->folder);
    walk_free(&walker);
    walk_free(&run->sizer);
    free(run);
    return outcome;
}

void search_plan_free(search_plan *plan)
{
    pattern_options_free(&plan->patterns);
    filter_free(&plan->walk.file_filter);
    filter_free(&plan->walk.folder_filter);
}
