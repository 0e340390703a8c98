#include "io/records/task.h"

#include "io/gpu/gpu_pool.h"
#include "io/records/delivery.h"
#include "lib/base/portable.h"
#include "lib/base/threads.h"

enum {
    FIRST_OVERRUN =
        4 << 10, /* read past a range, for its last line; then twice as much each time */
    MOST_KEPT_MATCHES = 128 << 10 /* which take 4 MiB */
};

static void pad_text(record_task *self, size_t start, size_t end)
{
    memset(self->text.items + end, '\n', TEXT_PADDING);
    self->batch.text.bytes = self->text.items + start;
    self->batch.text.size = end - start;
}

void keep_text(record_task *self, size_t size)
{
    self->text.count = 0;
    if (!gn_vector_reserve(&self->text, size + TEXT_PADDING)) {
        self->batch.is_out_of_memory = true;
        return;
    }
    memcpy(self->text.items, self->batch.text.bytes, size);
    pad_text(self, 0, size);
}

size_t keep_likely_lines(record_task *self, const likely_lines *lines, size_t first,
                         uint32_t first_number)
{
    const kept_line *kept = lines->kept.items + first;
    size_t count = 1;
    while (first + count < lines->kept.count &&
           kept[count].start + kept[count].size - kept->start <= LARGEST_TASK)
        count++;
    const size_t size = kept[count - 1].start + kept[count - 1].size - kept->start;
    self->text.count = self->likely.count = 0;
    if (!gn_vector_reserve(&self->text, size + TEXT_PADDING) ||
        !gn_vector_append(&self->likely, kept, count)) {
        self->batch.is_out_of_memory = true;
        return count;
    }
    for (kept_line *line = self->likely.items; line < self->likely.items + count; line++) {
        line->start -= kept->start;
        line->number -= first_number;
        if (line->start)
            self->text.items[line->start - 1] = '\n';
        memcpy(self->text.items + line->start, lines->bytes.items + line->at, line->size);
    }
    pad_text(self, 0, size);
    return count;
}

/* False if the text does not reach `size`, for any reason. The caller then reads it again. */
static bool read_up_to(record_task *self, size_t size)
{
    gn_byte_vector *text = &self->text;
    if (size > LARGEST_TASK || !gn_vector_reserve(text, size - text->count + TEXT_PADDING))
        return false;
    for (ptrdiff_t got; text->count < size; text->count += (size_t)got)
        if ((got = input_read_at(self->setup->in, text->items + text->count, size - text->count,
                                 self->range_start + text->count)) <= 0)
            return false;
    return true;
}

static void read_range(record_task *self)
{
    const size_t range = self->setup->range_size;
    gn_byte_vector *text = &self->text;
    text->count = 0;
    batch_start(&self->batch, NULL, 0);
    bool has_more = read_up_to(self, range + FIRST_OVERRUN);
    self->stops_short = text->count <= range;
    if (self->stops_short)
        return;
    size_t start = 0;
    if (self->kind == TASK_RANGE) {
        const char *before = memchr(text->items, '\n', range);
        if (!before)
            return;
        start = (size_t)(before + 1 - text->items);
    }
    const char *last = NULL;
    for (size_t from = range; !(last = memchr(text->items + from, '\n', text->count - from)) &&
                              has_more && text->count < LARGEST_TASK;) {
        from = text->count;
        has_more = read_up_to(self, GN_MIN(from + (from - range), (size_t)LARGEST_TASK));
    }
    self->stops_short = !last;
    if (!last && !(last = memrchr(text->items, '\n', range)))
        return;
    self->batch.text.offset = self->range_start + start;
    pad_text(self, start, (size_t)(last + 1 - text->items));
}

static void parse_lines(record_task *self, gillnet_scanner *scanner)
{
    const task_setup *setup = self->setup;
    record_batch *batch = &self->batch;
    json_reader reader;
    json_start(&reader, setup->query, JSON_WHOLE_LINES, batch->text.offset);
    self->prefilter.make_outline = setup->make_outline;
    self->prefilter.scanner = scanner;
    self->prefilter.matches_whole_lines = setup->matches_whole_lines;
    if (!self->tries_prefilter || !scanner ||
        !read_likely_lines(&self->prefilter, setup->query, self->paths_seen, &reader, batch))
        json_read(&reader, batch, (pending_text){batch->text.bytes, batch->text.size, true}, 0,
                  batch->text.size);
}

static void parse_likely_lines(record_task *self)
{
    record_batch *batch = &self->batch;
    const pending_text text = {batch->text.bytes, batch->text.size, false};
    json_reader reader;
    json_start(&reader, self->setup->query, JSON_WHOLE_LINES, batch->text.offset);
    for (size_t i = 0; i < self->likely.count; i++) {
        const kept_line *line = &self->likely.items[i];
        batch->line_count = line->number;
        json_read(&reader, batch, text, line->start, line->start + line->size);
    }
}

static bool decode_values(record_task *self)
{
    const record_batch *batch = &self->batch;
    if (!gn_vector_reserve(&self->decoded, batch->text.size) ||
        !gn_vector_reserve(&self->row_offsets, batch->values.count + 1))
        return false;
    char *const start = self->decoded.items, *end = start;
    uint32_t *offsets = self->row_offsets.items;
    *offsets++ = 0;
    for (size_t i = 0; i < batch->values.count; i++) {
        const field_value *value = &batch->values.items[i];
        const char *raw = batch->text.bytes + value->start;
        end = value->has_escapes ? decode_value(value->syntax, raw, value->length, end)
                                 : mempcpy(end, raw, value->length);
        *offsets++ = (uint32_t)(end - start);
    }
    return true;
}

static bool keep_matches(void *context, const gillnet_results *results)
{
    record_task *self = context;
    return self->matches.count + results->count <= MOST_KEPT_MATCHES &&
           gn_vector_append(&self->matches, results->matches, results->count) &&
           (!results->forms || gn_vector_append(&self->forms, results->forms, results->count));
}

static bool went_well(const record_task *self, gillnet_status status, const gillnet_error *error)
{
    if (self->tries_gpu && status != GILLNET_OK && status != GILLNET_STOPPED)
        gpu_pool_give_up(self->setup->in->gpus, error);
    return status == GILLNET_OK;
}

/* After any failure the caller searches again, and meets it or does without it. */
static void search_values(record_task *self, gillnet_scanner *scanner)
{
    const record_query *asked = self->setup->query;
    const bool only_counts = !asked->on_match && !wants_good_records(asked) &&
                             !(asked->stops_at_partial && self->batch.records.count);
    gillnet_query query = query_for_values(asked);
    query.on_results = only_counts ? NULL : keep_matches;
    query.context = self;
    const gillnet_rows rows = rows_of(self);
    gillnet_error error;
    self->is_searched = went_well(
        self, gillnet_scan_rows(scanner, &rows, &query, only_counts ? &self->total : NULL, &error),
        &error);
}

/* NULL leaves the search to the caller. A few lines are not worth another trip to the GPU. */
static gillnet_scanner *scanner_for(record_task *self)
{
    const task_setup *setup = self->setup;
    if ((!setup->searches || setup->own_scanner) && self->kind != TASK_LIKELY_LINES)
        return setup->searches ? setup->own_scanner : NULL;
    gillnet_scanner **scanner = &self->scanners[self->tries_gpu];
    gillnet_scanner_options options = setup->options;
    options.engine = self->tries_gpu ? GILLNET_ENGINE_GPU : GILLNET_ENGINE_CPU;
    gillnet_error error;
    if (!*scanner && self->tries_gpu)
        options.device = gpu_pool_next_device(setup->in->gpus);
    if (!*scanner)
        went_well(self, gillnet_scanner_create(setup->dict, &options, scanner, &error), &error);
    return *scanner;
}

static void run_task(void *context)
{
    record_task *self = context;
    record_batch *batch = &self->batch;
    self->is_searched = self->stops_short = false;
    self->total = self->matches.count = self->forms.count = 0;
    if (self->kind == TASK_RANGE || self->kind == TASK_FIRST_RANGE)
        read_range(self);
    if (batch->is_out_of_memory || (!batch->text.size && self->kind != TASK_PARSED))
        return;

    gillnet_scanner *scanner = scanner_for(self);
    const double started = gn_seconds();
    if (self->kind == TASK_ROWS)
        read_rows(self->setup->table, self->setup->query, batch,
                  (pending_text){batch->text.bytes, batch->text.size, true}, batch->text.size);
    else if (self->kind == TASK_LIKELY_LINES)
        parse_likely_lines(self);
    else if (self->kind != TASK_PARSED)
        parse_lines(self, scanner);
    batch->is_out_of_memory = batch->is_out_of_memory || !decode_values(self);
    if (scanner && batch->values.count && !batch->is_out_of_memory && !batch->piece)
        search_values(self, scanner);
    self->seconds = gn_seconds() - started;
}

void free_task_buffers(record_task *self)
{
    batch_free(&self->batch);
    gn_vector_free(&self->text);
    gn_vector_free(&self->likely);
    gn_vector_free(&self->decoded);
    gn_vector_free(&self->row_offsets);
    gn_vector_free(&self->matches);
    gn_vector_free(&self->forms);
    prefilter_free(&self->prefilter);
}

static void destroy_task(void *context)
{
    record_task *self = context;
    free_task_buffers(self);
    gillnet_scanner_free(self->scanners[0]);
    gillnet_scanner_free(self->scanners[1]);
}

const job_kind record_task_kind = {sizeof(record_task), run_task, destroy_task};
