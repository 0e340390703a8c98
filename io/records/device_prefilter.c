#include "io/records/device_prefilter.h"

#include "io/gpu/stage.h"
#include "io/input_gpu.h"

/* After the prefilter on a GPU has not served so many times in a row, it is not asked again. */
enum { DEVICE_TRIES = 8 };

void prepare_device_prefilter(record_scan *scan)
{
    const task_setup *setup = &scan->setup;
    gillnet_dict_info info = {.struct_size = sizeof info};
    gillnet_dict_describe(setup->dict, &info);
    if (gpu_pool_of(setup->in->bytes) && setup->in->text_needed != NEEDS_ALL_TEXT &&
        can_prefilter(&info) && !setup->query->lists_all_records &&
        !setup->query->selects_empty_values)
        scan->device_tries = DEVICE_TRIES;
}

static bool has_seen_all_paths(const record_scan *scan)
{
    const record_query *query = scan->setup.query;
    const uint64_t seen = query->paths_seen | scan->delivery.outcome->paths_seen;
    return (size_t)__builtin_popcountll(seen) == query->paths->count;
}

/* The last task has no text, and only counts the lines up to the end. Returns the size that the
 * tasks cover, which stops before a line that is too long for one. */
static size_t submit_likely_lines(record_scan *scan, const likely_lines *lines)
{
    const kept_line *kept = lines->kept.items;
    size_t next = 0;
    uint32_t number = 0;
    while (next < lines->kept.count && kept[next].size <= LARGEST_TASK) {
        record_task *task = start_task(scan, TASK_LIKELY_LINES);
        task->batch.text.offset += kept[next].start;
        next += keep_likely_lines(task, lines, next, number);
        number = kept[next - 1].number + 1;
        pool_submit(scan->kept->pool);
    }
    const bool is_cut = next < lines->kept.count;
    const size_t size = is_cut ? kept[next].start : lines->size;
    record_task *last = start_task(scan, TASK_LIKELY_LINES);
    last->batch.text.offset += size;
    last->batch.line_count = (is_cut ? kept[next].number : lines->line_count) - number;
    pool_submit(scan->kept->pool);
    return size;
}

bool cut_on_device(record_scan *scan)
{
    input *in = scan->setup.in;
    if (scan->device_tries &&
        (scan->layout != LAYOUT_JSON_LINES || gpu_stage_has_fallen_back(in->bytes)))
        scan->device_tries = 0;
    if (!scan->device_tries || scan->is_in_long_line || scan->offset < scan->offered_end)
        return false;
    const size_t behind = pending(scan).size;
    device_text text = gpu_stage_peek(in->bytes, behind);
    text.size = text.size ? GN_MIN(text.size, text.searcher->largest_copy) : 0;
    if (text.size <= behind)
        return false;
    if (!has_seen_all_paths(scan))
        retire_all(scan, true);
    if (!has_seen_all_paths(scan) && !scan->delivery.outcome->has_records)
        return false;

    likely_lines *lines = &scan->kept->likely;
    scan->offered_end = scan->offset + text.size;
    scan->device_tries--;
    if (!has_seen_all_paths(scan) || !(text.size = input_clean_size(in, text)) ||
        !find_likely_lines(text, scan->setup.query->flags, scan->setup.matches_whole_lines, lines))
        return false;
    const size_t size = submit_likely_lines(scan, lines);
    scan->offset += size;
    scan->start += GN_MIN(size, behind);
    if (size > behind)
        input_skip_on_device(in, size - behind);
    if (size == lines->size) {
        scan->device_tries = DEVICE_TRIES;
        scan->offered_end = scan->offset;
    }
    return true;
}
