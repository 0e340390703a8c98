#include "io/gpu/text.h"

#include "io/gpu/arguments.h"
#include "io/stream/stream.h"
#include "lib/base/status.h"

enum {
    SPANS_AT_ONCE = 520, /* the library's matches in one call, and both ends */
    /* Up to this much, and this much more for each match, one copy of everything is quicker. */
    SMALL_TEXT = 16 << 10,
    DENSE_GAP = 512
};

size_t device_text_clean_size(device_text text, bool refuses_nul, bool needs_utf8)
{
    if (!refuses_nul && !needs_utf8)
        return text.size;
    gpu_queue *queue = &text.searcher->queue;
    const check_arguments arguments = {text.bytes, (uint32_t)text.size, refuses_nul, needs_utf8,
                                       text.searcher->word};
    uint32_t first = 0;
    queue_fill(queue, arguments.first_refused, 0xFF, sizeof first);
    queue_launch(queue, CHECK_TEXT, (text.size / CHECKED_CHUNK + 1) / PLAIN_THREADS + 1,
                 PLAIN_THREADS, &arguments);
    return queue_download(queue, &first, arguments.first_refused, sizeof first)
               ? GN_MIN(first, text.size)
               : 0;
}

/* The matches come first, and then the stretch's two ends. */
static line_span span_at(const gillnet_results *results, size_t index)
{
    if (index >= results->count) {
        const uint32_t edge = index == results->count ? 0 : (uint32_t)results->size;
        return (line_span){edge, edge};
    }
    const uint32_t start = (uint32_t)(results->matches[index].start - results->offset);
    return (line_span){start, start + results->matches[index].length};
}

/* False if a line is too long to find the ends of. */
static bool gather_lines(device_text text, const gillnet_results *results, size_t first,
                         char terminator, char *copy)
{
    gpu_searcher *searcher = text.searcher;
    const size_t count = GN_MIN(results->count + 2 - first, SPANS_AT_ONCE);
    if (!searcher->lines)
        searcher->lines =
            queue_allocate(&searcher->queue, SPANS_AT_ONCE * (LINE_SLOT + sizeof(line_span)), true);
    if (!searcher->lines)
        return false;
    line_span *spans = (line_span *)(searcher->lines + (size_t)SPANS_AT_ONCE * LINE_SLOT);
    for (size_t i = 0; i < count; i++)
        spans[i] = span_at(results, first + i);
    const line_arguments arguments = {text.bytes, (uint32_t)results->size, (uint8_t)terminator,
                                      spans, searcher->lines};
    queue_launch(&searcher->queue, GATHER_LINES, count, WARP, &arguments);
    bool goes_on = queue_wait(&searcher->queue);
    for (size_t i = 0; goes_on && i < count; i++) {
        const size_t begin = spans[i].begin, size = spans[i].end - begin;
        if (size <= LINE_SLOT)
            memcpy(copy + begin, searcher->lines + i * LINE_SLOT, size);
        else if (!i || memcmp(&spans[i], &spans[i - 1], sizeof *spans) != 0)
            goes_on = queue_download(&searcher->queue, copy + begin, text.bytes + begin, size);
        goes_on = goes_on && size;
    }
    return goes_on;
}

bool device_text_fetch_lines(device_text text, const gillnet_results *results, char terminator,
                             gn_byte_vector *copy)
{
    gpu_queue *queue = &text.searcher->queue;
    size_t size = results->size;
    for (size_t i = 0; i < results->count; i++)
        size = GN_MAX(size, span_at(results, i).end);
    if (!make_piece(copy, size)) {
        queue->status = gn_fail_memory(&queue->error, "the lines that match");
        return false;
    }
    bool is_sparse = size > SMALL_TEXT + DENSE_GAP * results->count;
    for (size_t first = 0; is_sparse && first < results->count + 2; first += SPANS_AT_ONCE)
        is_sparse = gather_lines(text, results, first, terminator, copy->items);
    return is_sparse || queue_download(queue, copy->items, text.bytes, size);
}
