#include "plan.h"

#include "lib/dictionary/dict.h"
#include "naive_loose.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>

/* Outputs start from these, to show that a scan adds to counts and leaves other rows alone. */
enum { COUNT_BEFORE = 7, ROW_BEFORE = 2 };

typedef struct watcher {
    const problem *problem;
    const plan *plan;
    row_edges rows;
    match_list expected;
    match_list all; /* where any match may stand for its line */
    pthread_t caller;
    size_t delivered;
    uint64_t covered;
    uint64_t line;
    uint64_t progress;
    size_t calls;
    bool stopped;
    verdict verdict;
} watcher;

__attribute__((format(printf, 2, 3))) static bool complain(watcher *w, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!w->verdict.complaint[0])
        vsnprintf(w->verdict.complaint, sizeof w->verdict.complaint, format, arguments);
    va_end(arguments);
    return false;
}

#define MATCH_FORMAT                                                                               \
    "{start %" PRIu64 ", length %u, pattern %u, form %d, row %" PRIu64 ", line %" PRIu64 "}"
#define MATCH_FIELDS(m) (m).start, (m).length, (m).pattern, (m).form, (m).row, (m).line

static bool are_equal(occurrence a, occurrence b)
{
    return a.start == b.start && a.length == b.length && a.pattern == b.pattern &&
           a.form == b.form && a.row == b.row && a.line == b.line;
}

static bool finish_callback(watcher *w)
{
    if (!pthread_equal(pthread_self(), w->caller))
        complain(w, "a callback ran on another thread");
    if (w->stopped)
        complain(w, "a callback came after one had returned false");
    w->stopped = ++w->calls == w->plan->stop_at;
    return !w->stopped && !w->verdict.complaint[0];
}

/* `got` as the oracle has it, if it is a match in the line that `first` is the first of. */
static occurrence stand_in_for(const watcher *w, occurrence first, occurrence got)
{
    if (got.row != first.row)
        return first;
    got.start += w->plan->form == FORM_ROWS ? w->rows.offsets[got.row] : 0;
    size_t low = 0;
    for (size_t high = w->all.count; low < high;) {
        const size_t middle = (low + high) / 2;
        *(w->all.items[middle].start < got.start ? &low : &high) =
            middle + (w->all.items[middle].start < got.start);
    }
    for (; low < w->all.count && w->all.items[low].start == got.start; low++)
        if (are_equal(w->all.items[low], got) && got.start >= first.start &&
            !memchr(w->problem->text + first.start, line_terminator(w->plan->flags),
                    got.start - first.start))
            return w->all.items[low];
    return first;
}

static bool check_matches(watcher *w, const gillnet_results *results, uint64_t *reach)
{
    const uint64_t end = w->covered + results->size;
    for (size_t i = 0; i < results->count; i++, w->delivered++) {
        const gillnet_match m = results->matches[i];
        const occurrence got = {m.start,   m.row,
                                m.line,    m.length,
                                m.pattern, .form = results->forms ? results->forms[i] : 0};
        if (w->delivered == w->expected.count)
            return complain(w, "invented " MATCH_FORMAT, MATCH_FIELDS(got));
        occurrence want = w->expected.items[w->delivered];
        if (w->all.count)
            want = stand_in_for(w, want, got);
        const uint64_t start = want.start;
        if (w->plan->form == FORM_ROWS)
            want.start -= w->rows.offsets[want.row];
        if (!are_equal(got, want))
            return complain(w, "match %zu is " MATCH_FORMAT ", not " MATCH_FORMAT, w->delivered,
                            MATCH_FIELDS(got), MATCH_FIELDS(want));
        if (start < w->covered || start > end)
            return complain(w, MATCH_FORMAT " came with the stretch %" PRIu64 "..%" PRIu64,
                            MATCH_FIELDS(got), w->covered, end);
        if (start + want.length > *reach)
            *reach = start + want.length;
    }
    if (!w->all.count && w->delivered < w->expected.count &&
        w->expected.items[w->delivered].start < end)
        return complain(w, "missed " MATCH_FORMAT, MATCH_FIELDS(w->expected.items[w->delivered]));
    return true;
}

static bool check_stretch(watcher *w, const gillnet_results *results)
{
    const uint64_t offset = w->covered + (w->plan->form == FORM_ROWS ? plan_lead(w->plan) : 0);
    if (results->offset != offset || results->size > w->problem->size - w->covered)
        return complain(w, "a stretch of %zu bytes at %" PRIu64 " follows one ending at %" PRIu64,
                        results->size, results->offset, offset);
    if (w->plan->flags & GILLNET_LINE_NUMBERS && results->line != w->line)
        return complain(w, "the stretch at %" PRIu64 " has line %" PRIu64 ", not %" PRIu64, offset,
                        results->line, w->line);
    if (results->count && !results->forms != !w->problem->forms)
        return complain(w, "the results have forms, or the dictionary has, but not both");
    uint64_t reach = w->covered + results->size;
    if (!check_matches(w, results, &reach))
        return false;

    const unsigned char *text = w->problem->text + w->covered;
    const bool is_on_device = w->plan->form == FORM_DEVICE;
    if (is_on_device && !w->plan->piece && results->bytes)
        return complain(w, "a stretch of GPU memory has bytes");
    if (reach > w->covered &&
        (results->bytes ? memcmp(results->bytes, text, reach - w->covered) != 0 : !is_on_device)) {
        return complain(w, "the stretch at %" PRIu64 " has other bytes than the input", offset);
    }
    if (w->plan->flags & GILLNET_LINE_NUMBERS)
        for (size_t i = 0; i < results->size; i++)
            w->line += text[i] == line_terminator(w->plan->flags);
    w->covered += results->size;
    return true;
}

static bool on_results(void *context, const gillnet_results *results)
{
    check_stretch(context, results);
    return finish_callback(context);
}

static bool on_progress(void *context, uint64_t bytes_done)
{
    watcher *w = context;
    if (bytes_done < w->progress || bytes_done > w->problem->size)
        complain(w, "progress went from %" PRIu64 " to %" PRIu64, w->progress, bytes_done);
    w->progress = bytes_done;
    return finish_callback(w);
}

/* After a failure or a stop, counts and hits may fall short but never exceed the answer. */
static void check_counts(watcher *w, const uint64_t *counts, bool complete)
{
    uint64_t *want = zeroed(w->problem->count, sizeof *want);
    for (size_t i = 0; i < w->expected.count; i++)
        want[w->expected.items[i].pattern]++;
    for (size_t id = 0; id < w->problem->count; id++) {
        const uint64_t got = counts[id] - COUNT_BEFORE;
        if (complete ? got != want[id] : got > want[id])
            complain(w, "pattern %zu counts %" PRIu64 ", not %" PRIu64, id, got, want[id]);
    }
    free(want);
}

static void check_row_hits(watcher *w, const uint8_t *hits, bool complete)
{
    for (size_t row = 0, i = 0; row < w->rows.count; row++) {
        while (i < w->expected.count && w->expected.items[i].row < row)
            i++;
        const int want = i < w->expected.count && w->expected.items[i].row == row ? 1 : ROW_BEFORE;
        if (hits[row] != want && (complete || hits[row] != ROW_BEFORE))
            complain(w, "row %zu's hit is %d, not %d", row, hits[row], want);
    }
}

static void check_ending(watcher *w, const gillnet_query *query, uint64_t total)
{
    const bool complete = w->verdict.status == GILLNET_OK;
    if (complete && w->stopped)
        complain(w, "a callback returned false, but the status is GILLNET_OK");
    if (w->verdict.status == GILLNET_STOPPED && !w->stopped)
        complain(w, "GILLNET_STOPPED, though no callback returned false");
    if (complete && total != w->expected.count)
        complain(w, "the total is %" PRIu64 ", not %zu", total, w->expected.count);
    if (complete && query->on_results && w->delivered != total)
        complain(w, "%zu of %" PRIu64 " matches were delivered", w->delivered, total);
    if (complete && query->on_results && w->covered != w->problem->size)
        complain(w, "the stretches cover %" PRIu64 " of %zu bytes", w->covered, w->problem->size);
    if (query->pattern_counts)
        check_counts(w, query->pattern_counts, complete);
    if (query->row_hits)
        check_row_hits(w, query->row_hits, complete);
}

verdict run_plan(const problem *p, const match_list *occurrences, const gillnet_dict *dict,
                 gillnet_scanner *scanner, const plan *how)
{
    watcher w = {.problem = p, .plan = how, .caller = pthread_self(), .line = 1};
    w.rows = plan_rows(how, p->size);
    /* What normalizing gives depends on the rows and flags, so the search is made anew. */
    match_list loose = {0};
    for (size_t i = 0; p->normalization && i < w.rows.count; i++)
        add_loose_matches(&loose, p, w.rows.offsets[i], w.rows.offsets[i + 1], how->flags);
    occurrences = p->normalization ? &loose : occurrences;
    w.expected = naive_select(p, occurrences, &w.rows, how->selection, how->flags);
    if (how->selection == GILLNET_MATCH_PER_LINE && how->flags & GILLNET_ANY_IN_LINE)
        w.all = naive_select(p, occurrences, &w.rows, GILLNET_MATCH_ALL, how->flags);

    gillnet_query query = {.struct_size = sizeof query,
                           .selection = how->selection,
                           .flags = how->flags,
                           .record_size = how->record_size,
                           .on_results = how->outputs & WANT_RESULTS ? on_results : NULL,
                           .on_progress = how->outputs & WANT_PROGRESS ? on_progress : NULL,
                           .context = &w};
    if (how->outputs & WANT_COUNTS) {
        query.pattern_counts = zeroed(p->count, sizeof(uint64_t));
        for (size_t id = 0; id < p->count; id++)
            query.pattern_counts[id] = COUNT_BEFORE;
    }
    if (how->outputs & WANT_ROW_HITS && (how->form == FORM_ROWS || how->record_size)) {
        query.row_capacity = w.rows.count;
        query.row_hits = memset(zeroed(w.rows.count, 1), ROW_BEFORE, w.rows.count);
    }

    uint64_t total = UINT64_MAX;
    w.verdict.status = scan_in_form(p, dict, scanner, how, &query, &total, &w.verdict.error);
    check_ending(&w, &query, total);

    free(query.pattern_counts);
    free(query.row_hits);
    free(loose.items);
    free(w.all.items);
    free(w.expected.items);
    free(w.rows.offsets);
    return w.verdict;
}

gillnet_status compile_problem(const problem *p, size_t threads, gillnet_dict **out,
                               gillnet_error *error)
{
    const gillnet_compile_options options = {.struct_size = sizeof options,
                                             .letter_case = p->letter_case,
                                             .boundary = p->boundary,
                                             .ignore_ascii_case = p->ignore_ascii_case,
                                             .threads = threads,
                                             .kinds = p->kinds,
                                             .kind = p->kind,
                                             .forms = p->forms,
                                             .normalization = p->normalization};
    const gillnet_status status = gillnet_dict_compile(p->patterns, p->count, &options, out, error);
    if (status == GILLNET_OK)
        (*out)->overrides.prefilter = (enum gn_prefilter)p->prefilter;
    return status;
}

gillnet_status reload(gillnet_dict **dict, gillnet_error *error)
{
    const size_t size = gillnet_dict_serialized_size(*dict);
    unsigned char *index = zeroed(size, 1);
    gillnet_status status = gillnet_dict_serialize(*dict, index + 1, size, error); /* unaligned */
    gillnet_dict_free(*dict);
    *dict = NULL;
    if (status == GILLNET_OK)
        status = gillnet_dict_deserialize(index + 1, size, dict, error);
    free(index);
    return status;
}

gillnet_status reload_without_tables(gillnet_dict **dict, gillnet_error *error)
{
    ((struct gn_tables *)(*dict)->tables)->layout = 0;
    return reload(dict, error);
}
