/* The calling thread cuts the input into batches, a pool works on them, and the calling thread
 * delivers them in order. How much it must do to find a cut depends on the layout: nothing for JSON
 * Lines in a plain file, and all of the parsing for a document or for rows with quotes. */
#include "io/gpu/gpu_pool.h"
#include "io/records/device_prefilter.h"
#include "lib/base/bytes.h"
#include "lib/base/status.h"

#include <errno.h>
#include <inttypes.h>

/* A batch, its copy and its outline stay in the second cache. Half and twice this were slower. */
enum { BATCH_SIZE = 256 << 10 };

/* Each call to a GPU has its cost. This is the most that leaves a task room for its last line. */
enum { GPU_BATCH_SIZE = LARGEST_TASK / 8 * 7 };

record_scanner *record_scanner_create(const gillnet_dict *dict,
                                      const gillnet_scanner_options *options)
{
    record_scanner *self = calloc(1, sizeof *self);
    if (self)
        *self = (record_scanner){dict, .options = *options};
    return self;
}

void record_scanner_free(record_scanner *self)
{
    if (!self)
        return;
    pool_destroy(self->pool);
    gn_vector_free(&self->window);
    likely_lines_free(&self->likely);
    free(self);
}

/* ---- Choosing ---- */

/* The slower way is tried again, soon at first, since first tries also pay for lazy tables. Doing
 * without is tried less often: it can cost five times as much. The numbers are
 * guesses. */
static bool chooses_with(timed_choice *choice)
{
    const uint64_t number = choice->batches++;
    if (choice->without && choice->without < choice->with)
        return number == 4 || number % 32 == 8;
    return number != 0 && number % 512 != 2;
}

/* A slow batch may only have been interrupted, so it counts for less than a fast one. */
static void note_time(timed_choice *choice, bool was_with, const record_task *task)
{
    double *known = was_with ? &choice->with : &choice->without;
    const double rate = task->seconds / (double)task->batch.text.size;
    *known = !*known || rate < *known ? rate : (7 * *known + GN_MIN(rate, 3 * *known)) / 8;
}

static bool chooses_gpu(record_scan *scan)
{
    gpu_pool *gpus = scan->setup.in->gpus;
    return scan->may_use_gpu && (gpu_pool_is_required(gpus) ||
                                 (gpu_pool_is_ready(gpus) && chooses_with(&scan->kept->gpu)));
}

/* A GPU is started for a plain file only if searching is most of the work. */
static void learn_from(record_scan *scan, const record_task *task)
{
    const uint64_t new_paths = task->batch.paths_seen & ~task->paths_seen;
    if (parses_json_lines(task->kind) && (!task->tries_prefilter || !new_paths))
        note_time(&scan->kept->prefilter, task->tries_prefilter, task);
    note_time(&scan->kept->gpu, task->tries_gpu, task);
    scan->task_seconds += task->seconds;
    if (scan->may_use_gpu && scan->is_random_access &&
        2 * scan->delivery.outcome->match_seconds > scan->task_seconds)
        gpu_pool_note_progress(scan->setup.in->gpus, task->batch.text.size);
}

/* ---- Delivering ---- */

static gillnet_status deliver_task(record_scan *scan, const record_task *task)
{
    record_delivery *delivery = &scan->delivery;
    const record_batch *batch = &task->batch;
    if (batch->is_out_of_memory)
        return gn_fail_memory(delivery->error, "the records");
    if (batch->piece)
        return deliver_piece(delivery, batch,
                             (gillnet_bytes){task->decoded.items, task->row_offsets.items[1]},
                             scan->scanner);
    start_delivery(delivery, batch);
    if (task->is_searched) {
        delivery->outcome->total += task->total;
        if (!deliver_matches(delivery, &(gillnet_results){.matches = task->matches.items,
                                                          .count = task->matches.count,
                                                          .forms = task->forms.items}))
            return GILLNET_STOPPED;
    } else if (batch->values.count) {
        gillnet_query query = query_for_values(delivery->query);
        query.on_results = deliver_matches;
        query.context = delivery;
        const gillnet_rows rows = rows_of(task);
        const gillnet_status status =
            gillnet_scan_rows(scan->scanner, &rows, &query, NULL, delivery->error);
        if (status != GILLNET_OK)
            return status;
    }
    return finish_delivery(delivery) ? GILLNET_OK : GILLNET_STOPPED;
}

static void count_work(record_outcome *outcome, record_task *task)
{
    gillnet_stats stats = {.struct_size = sizeof stats}, *counted = &task->counted[task->tries_gpu];
    gillnet_scanner_stats(task->scanners[task->tries_gpu], &stats);
    outcome->cpu_bytes += stats.cpu_bytes - counted->cpu_bytes;
    outcome->gpu_bytes += stats.gpu_bytes - counted->gpu_bytes;
    outcome->match_seconds += stats.match_seconds - counted->match_seconds;
    *counted = stats;
}

static void retire_oldest(record_scan *scan, bool delivers)
{
    record_task *task = pool_oldest(scan->kept->pool);
    const size_t size = task->batch.text.size;
    if (delivers && scan->status == GILLNET_OK)
        scan->status = deliver_task(scan, task);
    if (scan->delivery.is_out_of_memory)
        scan->status = gn_fail_memory(scan->delivery.error, "a match's text");
    if (task->scanners[task->tries_gpu])
        count_work(scan->delivery.outcome, task);
    if (size && task->kind != TASK_LIKELY_LINES)
        learn_from(scan, task);
    if (size > LARGEST_TASK)
        free_task_buffers(task);
    pool_retire(scan->kept->pool);
}

void retire_all(record_scan *scan, bool delivers)
{
    while (!pool_is_empty(scan->kept->pool))
        retire_oldest(scan, delivers);
}

/* ---- Reading ---- */

static void read_once(record_scan *scan, size_t size)
{
    gn_byte_vector *window = &scan->kept->window;
    input *in = scan->setup.in;
    char *end = window->items + window->count;
    const ptrdiff_t got = scan->is_random_access
                              ? input_read_at(in, end, size, scan->offset + window->count)
                              : input_read(in, end, size);
    if (got < 0 && scan->is_random_access)
        input_note_read_error(in, errno);
    scan->has_failed = got < 0 || (got == 0 && scan->is_random_access && input_has_shrunk(in));
    scan->has_ended = got == 0 && !scan->has_failed;
    window->count += got > 0 ? (size_t)got : 0;
}

/* Reads until `wanted` bytes are pending, or until a pipe pauses with more than `least`. Before it
 * waits for a pipe, it answers all that it can. */
static void fill(record_scan *scan, size_t least, size_t wanted)
{
    gn_byte_vector *window = &scan->kept->window;
    if (pending(scan).size >= wanted || scan->has_ended || scan->has_failed)
        return;
    gn_vector_drop_front(window, scan->start);
    scan->start = 0;
    if (!gn_vector_reserve(window, wanted - window->count + TEXT_PADDING))
        scan->status = gn_fail_memory(scan->delivery.error, "the records");
    while (scan->status == GILLNET_OK && window->count < wanted && !scan->has_ended &&
           !scan->has_failed) {
        const bool pauses = input_would_block(scan->setup.in);
        if (pauses && window->count > least)
            break;
        if (pauses && !pool_is_empty(scan->kept->pool))
            retire_oldest(scan, true);
        else
            read_once(scan, wanted - window->count);
    }
    if (scan->status == GILLNET_OK)
        memset(window->items + window->count, '\n', TEXT_PADDING);
}

/* For when the pending text was not enough. Doubling keeps the cost of trying again linear. */
static void fill_more(record_scan *scan)
{
    const size_t size = pending(scan).size;
    fill(scan, size, GN_MIN(GN_MAX(2 * size, scan->setup.range_size), (size_t)LONGEST_HELD));
}

/* ---- Cutting ---- */

record_task *start_task(record_scan *scan, task_kind kind)
{
    if (!pool_vacant(scan->kept->pool))
        retire_oldest(scan, true);
    record_task *task = pool_vacant(scan->kept->pool);
    const record_delivery *delivery = &scan->delivery;
    task->setup = &scan->setup;
    task->kind = kind;
    task->paths_seen = delivery->query->paths_seen | delivery->outcome->paths_seen;
    task->tries_prefilter =
        parses_json_lines(kind) && scan->setup.make_outline && chooses_with(&scan->kept->prefilter);
    task->tries_gpu = kind != TASK_LIKELY_LINES && chooses_gpu(scan);
    batch_start(&task->batch, pending(scan).bytes, scan->offset);
    return task;
}

/* Gives the task the first `size` pending bytes. False if that leaves it nothing to do. */
static bool submit(record_scan *scan, record_task *task, size_t size)
{
    const record_batch *batch = &task->batch;
    if (!size && !batch->records.count && !batch->has_records && !batch->is_out_of_memory &&
        batch->piece != LAST_PIECE)
        return false;
    keep_text(task, size);
    scan->start += size;
    scan->offset += size;
    pool_submit(scan->kept->pool);
    if (size > LARGEST_TASK)
        retire_all(scan, true);
    return true;
}

/* The size of the whole lines in a batch, or of a longer first one that a task can take, or 0. */
static size_t whole_lines(const record_scan *scan, pending_text text)
{
    const size_t size = GN_MIN(text.size, scan->setup.range_size);
    if (text.is_last && text.size == size)
        return size;
    const char *last = memrchr(text.bytes, '\n', size);
    if (!last)
        last = memchr(text.bytes + size, '\n', GN_MIN(text.size, (size_t)LARGEST_TASK) - size);
    return last ? (size_t)(last + 1 - text.bytes) : 0;
}

/* Each of these takes a batch from the pending text, or returns false. */

static bool cut_document(record_scan *scan, pending_text text)
{
    record_task *task = start_task(scan, TASK_PARSED);
    return submit(scan, task,
                  json_read(&scan->reader, &task->batch, text, 0, scan->setup.range_size));
}

static bool cut_long_line(record_scan *scan, pending_text text)
{
    size_t limit = GN_MIN(text.size, scan->setup.range_size);
    const char *end = memchr(text.bytes, '\n', limit);
    limit = end ? (size_t)(end + 1 - text.bytes) : limit;
    record_task *task = start_task(scan, TASK_PARSED);
    const size_t size = json_read(&scan->reader, &task->batch, text, 0, limit);
    scan->is_in_long_line = !task->batch.line_count;
    return submit(scan, task, size);
}

/* A long line's values come in several batches. So that a bad one can still be left out, it is
 * checked first, if it can be held. */
static bool start_long_line(record_scan *scan, pending_text text)
{
    const char *end = rawmemchr(text.bytes, '\n');
    const size_t size = GN_MIN((size_t)(end + 1 - text.bytes), text.size);
    const bool is_whole = end < text.bytes + text.size || text.is_last;
    if (is_whole) {
        record_task *task = start_task(scan, TASK_PARSED);
        json_start(&scan->reader, NULL, JSON_WHOLE_LINES, scan->offset);
        json_read(&scan->reader, &task->batch, (pending_text){text.bytes, size, true}, 0, size);
        if (task->batch.records.count || task->batch.is_out_of_memory)
            return submit(scan, task, size);
    } else if (!is_full(text)) {
        return false;
    }
    json_start(&scan->reader, scan->setup.query, JSON_LONG_LINE, scan->offset);
    return cut_long_line(scan, text);
}

static bool cut_lines(record_scan *scan, pending_text text)
{
    if (scan->is_in_long_line)
        return cut_long_line(scan, text);
    const size_t size = whole_lines(scan, text);
    if (size || !text.size)
        return size && submit(scan, start_task(scan, TASK_LINES), size);
    return start_long_line(scan, text);
}

static bool cut_rows(record_scan *scan, pending_text text)
{
    const size_t size = whole_lines(scan, text);
    if (size && has_only_plain_rows(&scan->table, text.bytes, size))
        return submit(scan, start_task(scan, TASK_ROWS), size);
    /* A Zeek log's layout may change now. */
    if (scan->table.is_zeek)
        retire_all(scan, true);
    record_task *task = start_task(scan, TASK_PARSED);
    return submit(
        scan, task,
        read_rows(&scan->table, scan->setup.query, &task->batch, text, scan->setup.range_size));
}

/* The tasks read the file themselves, until one of them cannot. */
static void cut_ranges(record_scan *scan)
{
    job_pool *pool = scan->kept->pool;
    const uint64_t first = scan->offset, range = scan->setup.range_size;
    retire_all(scan, true);
    scan->kept->window.count = scan->start = 0;
    bool goes_on = true;
    for (uint64_t next = first; goes_on && scan->status == GILLNET_OK;) {
        for (; next + range < scan->setup.in->size && pool_vacant(pool); next += range) {
            start_task(scan, next == first ? TASK_FIRST_RANGE : TASK_RANGE)->range_start = next;
            pool_submit(pool);
        }
        const record_task *task = pool_oldest(pool);
        if (!task)
            break;
        /* Two tasks disagree on where a line starts only if the file has changed. */
        const record_text text = task->batch.text;
        const bool follows = text.size && text.offset == scan->offset;
        goes_on = !task->stops_short && (follows || !text.size);
        scan->offset += follows ? text.size : 0;
        retire_oldest(scan, follows);
    }
    retire_all(scan, false);
}

static bool can_cut_ranges(const record_scan *scan)
{
    return scan->layout == LAYOUT_JSON_LINES && scan->is_random_access && !scan->has_ended &&
           !scan->has_failed && !scan->is_in_long_line &&
           scan->offset + 2 * scan->setup.range_size < scan->setup.in->size;
}

static void refuse_long_token(record_scan *scan)
{
    retire_all(scan, true);
    if (scan->status != GILLNET_OK)
        return;
    scan->delivery.outcome->failure_line = scan->delivery.lines_before + 1;
    scan->status =
        gn_fail(scan->delivery.error, GILLNET_BAD_FORMAT, "%s is past the limit of 8 MiB",
                scan->layout == LAYOUT_TABLE ? "this row" : "a key or a number");
}

static void cut_all(record_scan *scan)
{
    bool (*const cut)(record_scan *, pending_text) = scan->layout == LAYOUT_TABLE ? cut_rows
                                                     : scan->layout == LAYOUT_JSON_LINES
                                                         ? cut_lines
                                                         : cut_document;
    for (bool has_cut = true; scan->status == GILLNET_OK;) {
        if (has_cut && can_cut_ranges(scan))
            cut_ranges(scan);
        if (has_cut && cut_on_device(scan))
            continue;
        if (!scan->device_tries && scan->setup.in->threads > 1 && !scan->is_random_access)
            input_read_ahead(scan->setup.in);
        if (has_cut)
            fill(scan, 0, scan->setup.range_size);
        else
            fill_more(scan);
        const pending_text text = pending(scan);
        has_cut = scan->status == GILLNET_OK && cut(scan, text);
        if (!has_cut && is_full(text))
            refuse_long_token(scan);
        if (has_cut ? scan->has_ended && !pending(scan).size && scan->reader.state != JSON_IN_STRING
                    : scan->has_ended || scan->has_failed)
            break;
    }
}

/* ---- The whole input ---- */

static void find_records(record_scan *scan)
{
    record_outcome *outcome = scan->delivery.outcome;
    record_layout layout = {.kind = LAYOUT_UNDECIDED};
    while (layout.kind == LAYOUT_UNDECIDED) {
        fill_more(scan);
        if (scan->status != GILLNET_OK)
            return;
        pending_text text = pending(scan);
        text.is_last |= scan->has_failed;
        layout = find_layout(text, scan->setup.query->paths, &scan->table);
    }
    scan->layout = layout.kind;
    outcome->is_doubtful = layout.is_doubtful;
    outcome->has_no_fields = layout.kind == LAYOUT_NONE && !scan->has_failed;
    if (layout.kind == LAYOUT_OUT_OF_MEMORY)
        scan->status = gn_fail_memory(scan->delivery.error, "the header");
    if (layout.kind == LAYOUT_NONE || scan->status != GILLNET_OK)
        return;

    record_task *head = start_task(scan, TASK_PARSED);
    head->batch.line_count = gn_count_byte(pending(scan).bytes, layout.rows_start, '\n');
    head->batch.paths_seen = layout.kind == LAYOUT_TABLE ? scan->table.paths_seen : 0;
    submit(scan, head, layout.rows_start);
    json_start(&scan->reader, scan->setup.query, JSON_DOCUMENTS, 0);
    cut_all(scan);
    retire_all(scan, true);
    outcome->has_no_fields = layout.kind == LAYOUT_TABLE && !outcome->paths_seen;
}

/* Each task needs buffers of its own there, which a small file would not repay. */
static bool tasks_may_use_gpu(const input *in)
{
    if (!in->gpus || in->threads == 1 || in->level)
        return false;
    gpu_pool_expect(in->gpus, in->size);
    return gpu_pool_may_take(in->gpus, in->size);
}

static task_setup setup_for(const record_scanner *self, gillnet_scanner *scanner, input *in,
                            const record_query *query, bool may_use_gpu)
{
    gillnet_dict_info info = {.struct_size = sizeof info};
    gillnet_dict_describe(self->dict, &info);
    gillnet_stats stats = {.struct_size = sizeof stats};
    gillnet_scanner_stats(scanner, &stats);
    const bool searches = self->options.engine != GILLNET_ENGINE_GPU || may_use_gpu;
    const bool prefilters = searches && can_prefilter(&info);
    const size_t block_size = self->options.block_size;
    const bool has_long_list = info.table_bytes > BATCH_SIZE; /* else the CPU will keep it */
    return (task_setup){query,
                        in,
                        self->dict,
                        .own_scanner = in->threads == 1 ? scanner : NULL,
                        .options = {sizeof(gillnet_scanner_options), .threads = 1,
                                    .instruction_set = stats.instruction_set},
                        .searches = searches,
                        .matches_whole_lines = info.boundary == GILLNET_BOUNDARY_LINE ||
                                               info.boundary == GILLNET_BOUNDARY_ANY_LINE,
                        .make_outline =
                            prefilters ? outline_maker_for(stats.instruction_set) : NULL,
                        .range_size = block_size ? GN_MIN(block_size, (size_t)BATCH_SIZE)
                                      : has_long_list && may_use_gpu ? GPU_BATCH_SIZE
                                                                     : BATCH_SIZE};
}

gillnet_status scan_records(record_scanner *self, gillnet_scanner *scanner, input *in,
                            const record_query *query, record_outcome *outcome,
                            gillnet_error *error)
{
    *outcome = (record_outcome){0};
    if (in->threads > 1 || !self->pool) {
        pool_destroy(self->pool);
        self->pool = pool_create(&record_task_kind, in->threads);
    }
    /* It is mostly the reader's stack, which need not be cleared. */
    record_scan *scan =
        self->pool && gn_vector_reserve(&self->window, 0) ? malloc(sizeof *scan) : NULL;
    if (scan) {
        memset(scan, 0, offsetof(record_scan, reader));
        scan->kept = self;
        scan->scanner = scanner;
        scan->may_use_gpu = tasks_may_use_gpu(in);
        scan->setup = setup_for(self, scanner, in, query, scan->may_use_gpu);
        scan->setup.table = &scan->table;
        scan->delivery = (record_delivery){query, self->dict, outcome, .error = error};
        scan->is_random_access = input_is_random_access(in) && !in->bytes->has_ended;
        prepare_device_prefilter(scan);
        self->window.count = 0;
        find_records(scan);
        retire_all(scan, false);
    }
    if (in->threads > 1) {
        pool_destroy(self->pool);
        self->pool = NULL;
    }
    if (self->window.capacity > LARGEST_TASK)
        gn_vector_free(&self->window);
    if (!scan)
        return gn_fail_memory(error, "the records");

    gillnet_status status = scan->status;
    const record *partial = &scan->delivery.partial;
    if (partial->problem) {
        outcome->failure_line = partial->line;
        status = gn_fail(error, GILLNET_BAD_FORMAT, "%s (byte %" PRIu64 "); the copy ends there",
                         partial->problem, partial->problem_byte);
    }
    if (status == GILLNET_OK && scan->has_failed)
        status = gn_fail(error, GILLNET_IO_ERROR, "%s", in->failure);
    outcome->has_no_fields &= status == GILLNET_OK;
    delivery_free(&scan->delivery);
    table_layout_free(&scan->table);
    free(scan);
    return status;
}
