/* The file is mapped and scanned as one buffer. Two things can spoil that: the file shrinks, or
 * it has a NUL that must read as a line's end, which cannot be rewritten in a mapping. Either way
 * the scan starts again by reading, and drops the results that the caller has already had. The
 * drawback is that a file whose first NUL comes late is searched twice up to there. */
#include "cli/search/in_place.h"

#include "app/mapping.h"
#include "io/results.h"

#include <string.h>
#include <sys/mman.h>

/* Both are guesses. */
enum {
    LEAST_MAPPED = 4 << 20, /* a smaller file is copied in less time than its faults would take */
    RELEASE_STEP = 4 << 20  /* scanned pages are let go, so that resident memory stays small */
};

/* Stands between the scans and the caller's callbacks. */
typedef struct relay {
    const gillnet_query *query;
    uint64_t delivered; /* the caller has had the results up to this offset */
    uint64_t reported;  /* and has been told of this much progress, which never goes back */

    /* For the scan of the mapping. */
    mapped_file *file; /* NULL afterwards */
    size_t size, reach;
    const gillnet_results *results; /* those at hand */
    uint64_t checked;               /* no NUL that matters lies before this */
    uint64_t released;
    bool met_nul;
    volatile bool caller_is_done; /* it asked to stop, or was abandoned at a lost page */
} relay;

static bool pass_on(const relay *to, const gillnet_results *results)
{
    return !to->query->on_results || to->query->on_results(to->query->context, results);
}

static uint64_t end_of_reach(const relay *to, uint64_t end)
{
    if (to->reach != TO_END_OF_LINE)
        return GN_MIN(end + to->reach, to->size);
    if (end < to->checked)
        return to->checked;
    const char *bytes = (const char *)to->file->bytes,
               *lf = memchr(bytes + end, '\n', to->size - end);
    return lf ? (uint64_t)(lf + 1 - bytes) : to->size;
}

/* A NUL up to `reach` past the results could have changed them. */
static bool deliver_unless_nul(void *context)
{
    relay *to = context;
    const uint64_t end = to->results->offset + to->results->size;
    const uint64_t needed = end_of_reach(to, end);
    if (needed > to->checked) {
        to->met_nul = memchr(to->file->bytes + to->checked, '\0', needed - to->checked) != NULL;
        to->checked = needed;
    }
    if (to->met_nul)
        return false;
    to->delivered = end;
    to->caller_is_done = true; /* in case pass_on() never returns */
    to->caller_is_done = !pass_on(to, to->results);
    return !to->caller_is_done;
}

static bool deliver_from_mapping(void *context, const gillnet_results *results)
{
    relay *to = context;
    to->results = results;
    return read_mapped(to->file, deliver_unless_nul, to);
}

/* For the second scan, whose stretches need not end where the first one's did. */
static bool deliver_the_rest(void *context, const gillnet_results *results)
{
    const relay *to = context;
    if (results->offset >= to->delivered)
        return pass_on(to, results);
    const uint64_t seen = to->delivered - results->offset;
    if (seen >= results->size)
        return true;
    size_t count = 0;
    while (count < results->count && results->matches[count].start < to->delivered)
        count++;
    const gillnet_results rest = results_after(*results, seen, count, terminator_of(to->query));
    return pass_on(to, &rest);
}

static bool report_progress(void *context, uint64_t bytes_done)
{
    relay *to = context;
    for (; to->file && bytes_done >= to->released + RELEASE_STEP; to->released += RELEASE_STEP)
        madvise((char *)to->file->bytes + to->released, RELEASE_STEP, MADV_DONTNEED);
    to->reported = GN_MAX(to->reported, bytes_done);
    return to->query->on_progress(to->query->context, to->reported);
}

gillnet_status input_scan_in_place(input *in, gillnet_scanner *scanner, const gillnet_query *query,
                                   size_t reach, uint64_t *total, gillnet_error *error)
{
    const size_t size = (size_t)in->size;
    const bool may_map = size >= LEAST_MAPPED && input_is_random_access(in) && !in->file->start &&
                         in->first_nul == NOWHERE && !in->utf8;
    mapped_file *file = may_map ? map_file(in->file->fd, size) : NULL;
    if (!file)
        return input_scan(in, scanner, query, total, error);

    relay to = {query, .file = file, .size = size, .reach = reach,
                .checked = in->nuls_end_lines ? 0 : size};
    gillnet_query relayed = *query;
    relayed.context = &to;
    relayed.on_results = deliver_from_mapping;
    relayed.on_progress = report_progress;
    gillnet_status status = gillnet_scan_buffer(scanner, file->bytes, size, &relayed, total, error);
    const bool is_cut = !unmap_file(file);
    to.file = NULL;

    if (!to.caller_is_done && (to.met_nul || is_cut)) {
        relayed.on_results = deliver_the_rest;
        status = input_scan(in, scanner, &relayed, total, error);
    }
    if (is_cut)
        input_note_truncation(in);
    return is_cut || (status == GILLNET_OK && input_has_shrunk(in)) ? GILLNET_IO_ERROR : status;
}
