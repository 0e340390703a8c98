/* The text goes to a gillnet_stream in pieces, from the device where it can and otherwise from the
 * host. If the GPU declines the file or fails, or the file is damaged, the scan begins again in the
 * ordinary way, and what the caller has had already is left out. */
#include "io/input_gpu.h"

#include "io/gpu/stage.h"
#include "io/gpu/text.h"
#include "io/results.h"
#include "lib/base/status.h"
#include "lib/base/threads.h"

enum {
    HOST_PIECE = 256 << 10, /* for each thread */
    /* With lines to fetch, the host needs room for a stretch, which may be a whole piece. */
    PIECE_WITH_LINES = 32 << 20,
    SMALL_TEXT = 16 << 20
};

/* How long the device's search is timed before it may be found too slow. */
#define SAMPLE_SECONDS 0.2

typedef struct timing {
    double seconds, bytes;
} timing;

typedef struct device_scan {
    input *in;
    const gillnet_query *query;
    gillnet_scanner *scanner;
    gillnet_stream *stream;
    device_text text; /* that is being fed, from in->position on */
    gn_byte_vector piece, lines;
    timing on_host, on_device;

    /* What the caller has had. */
    uint64_t matches, offset, progress;
    bool has_stopped;
} device_scan;

bool can_scan_on_device(const input *in, const gillnet_query *query)
{
    if (!gpu_pool_of(in->bytes) || in->utf8 == UTF8_REQUIRED ||
        (query->on_results && in->text_needed == NEEDS_ALL_TEXT))
        return false;
    /* The host's threads normalize. */
    gillnet_dict_info info = {.struct_size = sizeof info};
    gillnet_dict_describe(gpu_pool_dict(gpu_pool_of(in->bytes)), &info);
    return !info.normalization;
}

size_t input_clean_size(const input *in, device_text text)
{
    return device_text_clean_size(text, in->watches_for_nuls,
                                  in->utf8 && in->first_not_utf8 == NOWHERE);
}

void input_skip_on_device(input *in, size_t size)
{
    gpu_stage_skip(in->bytes, size);
    in->utf8_up_to = in->position += size;
}

/* ---- Callbacks ---- */

static bool pass_on(device_scan *self, const gillnet_results *results)
{
    self->has_stopped = !self->query->on_results(self->query->context, results);
    return !self->has_stopped;
}

static bool take_results(void *context, const gillnet_results *results)
{
    device_scan *self = context;
    gillnet_results ours = *results;
    if (!ours.bytes && self->in->text_needed == NEEDS_MATCHING_LINES) {
        device_text text = self->text;
        text.bytes += ours.offset - self->in->position;
        if (!device_text_fetch_lines(text, &ours, terminator_of(self->query), &self->lines))
            return false;
        ours.bytes = (const unsigned char *)self->lines.items;
    }
    self->matches += ours.count;
    self->offset = ours.offset + ours.size;
    return pass_on(self, &ours);
}

/* Matches are left out by their number, since any of a line's may have stood for it. */
static bool take_results_again(void *context, const gillnet_results *results)
{
    device_scan *self = context;
    const size_t count = GN_MIN(self->matches, results->count);
    const uint64_t seen = self->offset - GN_MIN(results->offset, self->offset);
    gillnet_results rest =
        results_after(*results, GN_MIN(seen, results->size), count, terminator_of(self->query));
    self->matches -= count;
    if (rest.count && rest.matches->start < self->offset) {
        /* This time an earlier one stands for the line that the first scan ended in. */
        gillnet_match moved = *rest.matches;
        moved.start = self->offset;
        moved.length = 0;
        const gillnet_results alone = {&moved,    1, rest.bytes, self->offset, .line = moved.line,
                                       rest.forms};
        if (!pass_on(self, &alone))
            return false;
        rest = results_after(rest, 0, 1, 0);
    }
    return (!rest.count && !rest.size) || pass_on(self, &rest);
}

static bool take_progress(void *context, uint64_t bytes_done)
{
    device_scan *self = context;
    const gillnet_query *query = self->query;
    self->progress = GN_MAX(self->progress, bytes_done);
    self->has_stopped = query->on_progress && !query->on_progress(query->context, self->progress);
    return !self->has_stopped;
}

/* ---- Feeding ---- */

/* With very many matches, one thread sorts the device's more slowly than all would find them. */
static bool device_is_slower(const device_scan *self)
{
    return !gpu_pool_is_required(gpu_pool_of(self->in->bytes)) &&
           self->on_device.seconds > SAMPLE_SECONDS &&
           self->on_device.seconds * self->on_host.bytes >
               2 * self->on_host.seconds * self->on_device.bytes;
}

static size_t size_to_feed(const device_scan *self, device_text text)
{
    const input *in = self->in;
    const bool needs_utf8 = in->utf8 && in->first_not_utf8 == NOWHERE;
    if (!text.size || device_is_slower(self) || (needs_utf8 && in->utf8_up_to != in->position))
        return 0;
    if (self->query->on_results && in->text_needed == NEEDS_MATCHING_LINES)
        text.size = GN_MIN(text.size, PIECE_WITH_LINES);
    return input_clean_size(in, text);
}

static gillnet_status feed_from_device(device_scan *self, size_t size, gillnet_error *error)
{
    gpu_searcher *searcher = self->text.searcher;
    const gillnet_status status = gillnet_stream_feed_device(
        self->stream, searcher->scanner, self->text.bytes, size, searcher->queue.stream, error);
    searcher_note(searcher, status, error);
    input_skip_on_device(self->in, size);
    return status;
}

/* A read ends with what the stage has buffered, so the next piece can be the device's again. */
static gillnet_status feed_from_host(device_scan *self, size_t *size, gillnet_error *error)
{
    const size_t most = HOST_PIECE * self->in->threads;
    if (!make_piece(&self->piece, most))
        return gn_fail_memory(error, "a block of input");
    const ptrdiff_t got = input_read(self->in, self->piece.items, most);
    if (got < 0 || gpu_stage_has_fallen_back(self->in->bytes))
        return GILLNET_IO_ERROR;
    *size = (size_t)got;
    return gillnet_stream_feed(self->stream, self->scanner, self->piece.items, *size, error);
}

static gillnet_status feed_all(device_scan *self, uint64_t *total, gillnet_error *error)
{
    gillnet_status status = GILLNET_OK;
    for (size_t size = 1; size && status == GILLNET_OK;) {
        self->text =
            stream_size(self->in->bytes) ? (device_text){0} : gpu_stage_peek(self->in->bytes, 0);
        if (gpu_stage_has_fallen_back(self->in->bytes))
            return GILLNET_IO_ERROR;
        const double start = gn_seconds();
        size = size_to_feed(self, self->text);
        timing *spent = size ? &self->on_device : &self->on_host;
        status = size ? feed_from_device(self, size, error) : feed_from_host(self, &size, error);
        spent->seconds += gn_seconds() - start;
        spent->bytes += (double)size;
    }
    return status == GILLNET_OK ? gillnet_stream_finish(self->stream, self->scanner, total, error)
                                : status;
}

/* A small file needs no stream, whose seams would cost more calls than its search. */
static gillnet_status scan_text(device_scan *self, const gillnet_dict *dict,
                                const gillnet_query *query, uint64_t *total, gillnet_error *error)
{
    const device_text text = self->text = gpu_stage_peek(self->in->bytes, 0);
    gillnet_status status = GILLNET_OK;
    if (text.is_last && text.size <= SMALL_TEXT && size_to_feed(self, text) == text.size) {
        status = gillnet_scan_device(text.searcher->scanner, text.bytes, text.size,
                                     text.searcher->queue.stream, query, total, error);
        searcher_note(text.searcher, status, error);
        input_skip_on_device(self->in, text.size);
        return status;
    }
    status = gillnet_stream_create(dict, query, &self->stream, error);
    return status == GILLNET_OK ? feed_all(self, total, error) : status;
}

/* The caller's counts change only if the scan will not begin again. */
static gillnet_status scan_first(device_scan *self, gillnet_query relayed, uint64_t *total,
                                 gillnet_error *error)
{
    const gillnet_dict *dict = gpu_pool_dict(gpu_pool_of(self->in->bytes));
    gillnet_dict_info info = {.struct_size = sizeof info};
    gillnet_dict_describe(dict, &info);
    uint64_t *counts = relayed.pattern_counts;
    if (counts && !(relayed.pattern_counts = calloc(info.pattern_count + 1, sizeof *counts)))
        return gn_fail_memory(error, "the patterns' counts");
    const gillnet_status status = scan_text(self, dict, &relayed, total, error);
    for (size_t id = 0; counts && status == GILLNET_OK && id < info.pattern_count; id++)
        counts[id] += relayed.pattern_counts[id];
    free(relayed.pattern_counts);
    gillnet_stream_free(self->stream);
    gn_vector_free(&self->piece);
    gn_vector_free(&self->lines);
    return status;
}

gillnet_status scan_on_device(input *in, gillnet_scanner *scanner, const gillnet_query *query,
                              uint64_t *total, gillnet_error *error)
{
    gpu_pool *pool = gpu_pool_of(in->bytes);
    device_scan self = {in, query, .scanner = scanner};
    gillnet_query relayed = *query;
    relayed.context = &self;
    relayed.on_results = query->on_results ? take_results : NULL;
    relayed.on_progress = take_progress;
    const gillnet_status status = scan_first(&self, relayed, total, error);
    if (self.has_stopped)
        return status;
    if (status == GILLNET_OK)
        return input_has_shrunk(in) ? GILLNET_IO_ERROR : status;

    if (!input_begin_again_on_cpu(in))
        return gn_fail_memory(error, "unpacking");
    if (gpu_pool_is_required(pool) && gpu_pool_failure(pool))
        return gn_fail(error, GILLNET_DEVICE_ERROR, "%s", gpu_pool_failure(pool));
    relayed.on_results = query->on_results ? take_results_again : NULL;
    return input_scan(in, scanner, &relayed, total, error);
}
