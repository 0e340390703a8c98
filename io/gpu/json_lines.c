#include "io/gpu/json_lines.h"

/* Past any of these, the host had better take all of the text. */
enum { BYTES_PER_LINE = 16, BYTES_PER_HIT = 256, BYTES_PER_KEPT_BYTE = 2, ALWAYS_ALLOWED = 16 };

static uint32_t allowed(size_t size, size_t bytes_for_each)
{
    return (uint32_t)(size / bytes_for_each + ALWAYS_ALLOWED);
}

static void divide_room(json_arguments *a, uint8_t *room, size_t size)
{
    a->copy = take_scratch(&room, size, 1);
    a->lines_before = take_scratch(&room, size / LINE_SEGMENT + 1, sizeof *a->lines_before);
    a->line_ends = take_scratch(&room, allowed(size, BYTES_PER_LINE), sizeof *a->line_ends);
    a->hits = take_scratch(&room, allowed(size, BYTES_PER_HIT), sizeof *a->hits);
    a->kept = take_scratch(&room, allowed(size, BYTES_PER_HIT), sizeof *a->kept);
    a->tally = take_scratch(&room, 1, sizeof *a->tally);
}

/* ---- The steps ---- */

static bool find_line_ends(gpu_queue *queue, json_arguments *a, likely_lines *out)
{
    const size_t segments = a->size / LINE_SEGMENT + 1, size = segments * sizeof *a->lines_before;
    out->places.count = 0;
    if (!gn_vector_reserve(&out->places, segments))
        return false;
    queue_launch(queue, COUNT_LINE_ENDS, segments, WARP, a);
    if (!queue_download(queue, out->places.items, a->lines_before, size))
        return false;
    for (size_t i = 0; i < segments; i++) {
        const uint32_t count = out->places.items[i];
        out->places.items[i] = a->line_count;
        a->line_count += count;
    }
    if (!a->line_count || a->line_count > allowed(a->size, BYTES_PER_LINE))
        return false;
    queue_upload(queue, a->lines_before, out->places.items, size);
    queue_launch(queue, LIST_LINE_ENDS, segments, WARP, a);
    return true;
}

static bool check_lines(gpu_queue *queue, const json_arguments *a)
{
    queue_copy(queue, a->copy, a->text, a->size);
    queue_launch(queue, CHECK_JSON_LINES, (a->line_count - 1) / PLAIN_THREADS + 1, PLAIN_THREADS,
                 a);
    return queue_wait(queue);
}

typedef struct hit_list {
    likely_lines *lines;
    size_t most;
} hit_list;

static bool note_hits(void *context, const gillnet_results *results)
{
    const hit_list *to = context;
    if (to->lines->places.count + results->count > to->most ||
        !gn_vector_reserve(&to->lines->places, results->count))
        return false;
    for (size_t i = 0; i < results->count; i++)
        to->lines->places.items[to->lines->places.count++] = (uint32_t)results->matches[i].start;
    return true;
}

static bool search_copy(gpu_searcher *searcher, json_arguments *a, uint32_t flags,
                        likely_lines *out)
{
    hit_list hits = {out, allowed(a->size, BYTES_PER_HIT)};
    const gillnet_query query = {
        .struct_size = sizeof query, .flags = flags, .on_results = note_hits, .context = &hits};
    gillnet_error error;
    const gillnet_status status = gillnet_scan_device(searcher->scanner, a->copy, a->size,
                                                      searcher->queue.stream, &query, NULL, &error);
    searcher_note(searcher, status, &error);
    a->hit_count = (uint32_t)out->places.count;
    if (status == GILLNET_OK && a->hit_count)
        queue_upload(&searcher->queue, a->hits, out->places.items, a->hit_count * sizeof *a->hits);
    return status == GILLNET_OK;
}

static int by_number(const void *left, const void *right)
{
    return (int)((const kept_line *)left)->number - (int)((const kept_line *)right)->number;
}

static bool fetch_lines(gpu_queue *queue, const json_arguments *a, likely_lines *out)
{
    json_tally tally = {0};
    queue_fill(queue, a->tally, 0, sizeof tally);
    queue_launch(queue, KEEP_JSON_LINES, (a->line_count - 1) / PLAIN_THREADS + 1, PLAIN_THREADS, a);
    out->kept.count = out->bytes.count = 0;
    if (!queue_download(queue, &tally, a->tally, sizeof tally) || tally.lines > a->most_kept ||
        tally.bytes > a->most_kept_bytes || !gn_vector_reserve(&out->kept, tally.lines) ||
        !gn_vector_reserve(&out->bytes, tally.bytes) ||
        !queue_download(queue, out->kept.items, a->kept, tally.lines * sizeof *a->kept) ||
        !queue_download(queue, out->bytes.items, a->copy, tally.bytes))
        return false;
    out->kept.count = tally.lines;
    out->size = tally.size;
    out->line_count = a->line_count;
    qsort(out->kept.items, out->kept.count, sizeof(kept_line), by_number);
    return true;
}

bool find_likely_lines(device_text text, uint32_t flags, bool parts_values, likely_lines *out)
{
    gpu_searcher *searcher = text.searcher;
    gpu_queue *queue = &searcher->queue;
    json_arguments a = {text.bytes, (uint32_t)text.size, parts_values,
                        .most_kept = allowed(text.size, BYTES_PER_HIT),
                        .most_kept_bytes = (uint32_t)(text.size / BYTES_PER_KEPT_BYTE)};
    /* The arrays take under half of the text, and then their least sizes. */
    if (!searcher->json_room)
        searcher->json_room = queue_allocate(queue, searcher->largest_copy / 2 * 3 + 4096, false);
    if (!searcher->json_room)
        return false;
    divide_room(&a, searcher->json_room, text.size);
    return find_line_ends(queue, &a, out) && check_lines(queue, &a) &&
           search_copy(searcher, &a, flags, out) && fetch_lines(queue, &a, out);
}

void likely_lines_free(likely_lines *self)
{
    gn_vector_free(&self->kept);
    gn_vector_free(&self->bytes);
    gn_vector_free(&self->places);
}
