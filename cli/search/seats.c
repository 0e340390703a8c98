#include "cli/search/seats.h"

#include "cli/search/report.h"
#include "lib/base/portable.h"

#include <stdio.h>

/* Both are guesses: enough blocks to keep many cores busy, and enough to unpack on several. */
enum { LARGE_FILE = 8 << 20, LARGE_PACKED_FILE = 1 << 20 };

bool make_seats(search_run *run, size_t count)
{
    run->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    run->seat_count = count;
    return (run->seats = calloc(count, sizeof *run->seats)) != NULL;
}

void free_scanner(search_run *run, gillnet_scanner *scanner)
{
    pthread_mutex_lock(&run->lock);
    add_scanner_stats(&run->stats, scanner);
    if (run->stats.warning)
        snprintf(run->warning.message, sizeof run->warning.message, "%s", run->stats.warning);
    run->stats.warning = NULL;
    pthread_mutex_unlock(&run->lock);
    gillnet_scanner_free(scanner);
}

void free_seats(search_run *run)
{
    for (size_t i = 0; i < run->seat_count; i++)
        free_scanner(run, run->seats[i].scanner);
    free(run->seats);
}

seat *take_seat(search_run *run)
{
    seat *found = NULL;
    pthread_mutex_lock(&run->lock);
    for (size_t i = 0; !found && i < run->seat_count; i++)
        found = run->seats[i].is_taken ? NULL : &run->seats[i];
    if (found)
        found->is_taken = true;
    pthread_mutex_unlock(&run->lock);
    return found;
}

void leave_seat(search_run *run, seat *taken)
{
    pthread_mutex_lock(&run->lock);
    if (taken)
        taken->is_taken = false;
    pthread_mutex_unlock(&run->lock);
}

/* A packed byte of bzip2 costs some 30 times one of the other formats, as profiled on logs. The
 * name must do, since the files that come later are not opened yet. */
static uint64_t weight_of(const char *path, uint64_t size)
{
    const char *ending = strrchr(path, '.');
    return ending && strstr(ending, "bz") ? 30 * size : size;
}

/* The weight of all the files, or any amount past `enough` or after `most_steps` more entries. */
static uint64_t weight_of_files(search_run *run, uint64_t enough, size_t most_steps)
{
    walk_entry entry;
    struct stat info;
    pthread_mutex_lock(&run->lock);
    while (run->size_so_far <= enough && most_steps-- && walk_next(&run->sizer, &entry))
        if (entry.kind == ENTRY_FILE && entry.verdict == NAME_PASSES &&
            stat(entry.path, &info) == 0)
            run->size_so_far += weight_of(entry.path, (uint64_t)info.st_size);
    const uint64_t size = run->size_so_far;
    pthread_mutex_unlock(&run->lock);
    return size;
}

static bool is_packed(const search_job *job)
{
    const gn_format_kind kind = job->input->format->kind;
    return job->run->plan->input.unpacks && (kind == GN_COMPRESSED || kind == GN_ARCHIVE);
}

static bool suits_gpu(const search_job *job)
{
    const input *in = job->input;
    const gpu_pool *gpus = job->run->gpus;
    return is_packed(job) &&
           (gpu_pool_could_take(gpus, in->size) ||
            (gpu_pool_could_batch(gpus, in->size) && strcmp(in->format->name, "gzip") == 0));
}

/* The files to come are taken to be like those so far. Each looks only a little further ahead. */
static void expect_files_like(const search_job *job)
{
    enum { STEPS_FOR_A_FILE = 64 };
    search_run *run = job->run;
    const bool suits = suits_gpu(job);
    const double size = (double)job->input->size;
    pthread_mutex_lock(&run->lock);
    run->size_opened += size;
    run->size_for_gpu += suits ? size : 0;
    const double share = run->size_for_gpu / GN_MAX(run->size_opened, 1);
    pthread_mutex_unlock(&run->lock);
    if (suits) {
        const uint64_t weight = weight_of_files(run, GPU_POOL_MOST_EXPECTED, STEPS_FOR_A_FILE);
        gpu_pool_expect(run->gpus, (uint64_t)(share * (double)weight));
    }
}

/* Rounded up, but for a quarter: files of about one size get one thread each. */
static size_t threads_by_size(size_t threads, uint64_t size, uint64_t total)
{
    return size >= total ? threads : GN_MAX((size * threads + total / 4 * 3) / total, 1);
}

/* Each thread that unpacks needs memory, so members that are read at once share their archive's. */
static thread_share borrow_threads(size_t wanted, search_job *archive)
{
    size_t lent = archive->threads_lent, extra = 0;
    do
        extra = GN_MIN(wanted - 1, archive->input->threads - 1 - lent);
    while (!atomic_compare_exchange_weak(&archive->threads_lent, &lent, lent + extra));
    return (thread_share){1 + extra, .borrowed = extra};
}

void return_threads(thread_share share, search_job *archive)
{
    if (share.borrowed)
        archive->threads_lent -= share.borrowed;
}

static thread_share share_for_member(const search_job *job, search_job *archive)
{
    const input *in = job->input, *outer = archive->input;
    if (in->bytes->has_ended || outer->threads == 1)
        return (thread_share){.threads = 1};
    if (!input_has_index(outer))
        return (thread_share){outer->threads,
                              .waits_for_turn = outer->threads == job->run->threads};
    if (is_packed(job))
        return borrow_threads(threads_by_size(outer->threads, in->size, outer->size), archive);
    /* A second thread searches while the first unpacks. Other members are being read meanwhile. */
    return (thread_share){.threads = 2};
}

thread_share share_of_threads(const search_job *job, search_job *archive)
{
    search_run *run = job->run;
    const input *in = job->input;
    const thread_share all = {run->threads, .waits_for_turn = true};
    /* Under --engine gpu, only files that it unpacks are searched several at a time. */
    if (run->seat_count == 1 || (gpu_pool_is_required(run->gpus) && (archive || !suits_gpu(job))))
        return all;
    if (archive)
        return share_for_member(job, archive);
    if (in->file->is_live || (run->plan->walk.operand_count < 2 && !job->in_folder))
        return all;
    expect_files_like(job);
    const input_options *options = &run->plan->input;
    const bool is_decoded = options->encoding || (options->obeys_bom && input_has_wide_bom(in));
    if (!is_packed(job) && !is_decoded)
        return in->size >= LARGE_FILE ? all : (thread_share){.threads = 1};
    const uint64_t weight = weight_of(job->path, in->size);
    if (weight < LARGE_PACKED_FILE)
        return (thread_share){.threads = 1};
    const uint64_t total = weight_of_files(run, weight * run->threads, SIZE_MAX);
    return (thread_share){threads_by_size(run->threads, weight, total),
                          .waits_for_turn = weight > total / 4 * 3};
}

bool lend_scanner(seat *taken, search_job *job, thread_share share)
{
    if (share.waits_for_turn) {
        job->scanner = job->run->shared_scanner;
        return sink_take_turn(job->out);
    }
    gillnet_scanner **scanner = share.threads == 1 ? &taken->scanner : &job->scanner;
    gillnet_scanner_options options = scanner_options_for(&job->run->plan->compute);
    options.threads = share.threads;
    if (!*scanner && share.threads == 1) {
        options.device = gpu_pool_next_device(job->run->gpus);
        options.devices = 0;
    }
    gillnet_error error;
    if (!*scanner &&
        gillnet_scanner_create(job->run->patterns->dict, &options, scanner, &error) != GILLNET_OK)
        job_fail(job, 0, error.message);
    job->scanner = *scanner;
    return job->scanner != NULL;
}

void return_scanner(const seat *taken, search_job *job)
{
    if (job->scanner != taken->scanner && job->scanner != job->run->shared_scanner)
        free_scanner(job->run, job->scanner);
}
