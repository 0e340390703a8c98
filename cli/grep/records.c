#include "cli/grep/records.h"

#include "cli/grep/select.h"
#include "lib/base/portable.h"

/* With what reading it takes, this stays within the memory that a thread may use. */
enum { LONGEST_PRINTED = 32 << 20 };

typedef struct record_selector {
    search_job *job;
    const field_worker *worker;
    line_printer *printer;
    bool prints, copies;
    uint64_t limit; /* of records to select */

    uint64_t selected;
    uint64_t selected_end;
    gn_byte_vector held; /* the start of a record, up to the stretch at hand */
    uint64_t copied_to;
    bool has_kept_element; /* in the array at hand */
} record_selector;

/* Returns the last byte that it wrote. */
static char write_text(const record_selector *state, const record_text *text, uint64_t start,
                       uint64_t end)
{
    const gn_byte_vector *held = &state->held;
    const uint64_t held_offset = text->offset - held->count;
    if (start < text->offset)
        sink_write(state->job->out, held->items + (start - held_offset),
                   GN_MIN(end, text->offset) - start);
    if (end <= text->offset)
        return held->items[end - held_offset - 1];
    start = GN_MAX(start, text->offset);
    sink_write(state->job->out, text->bytes + (start - text->offset), end - start);
    return text->bytes[end - text->offset - 1];
}

static void copy_up_to(record_selector *state, const record_text *text, uint64_t end)
{
    if (end > state->copied_to) {
        write_text(state, text, state->copied_to, end);
        state->copied_to = end;
    }
}

static bool leave_out(void *context, const record_text *text, const record *found)
{
    record_selector *state = context;
    copy_up_to(state, text, found->lead);
    state->copied_to = found->end;
    return true;
}

/* An element that is left out takes the comma before it along, and the first one kept has none. */
static void filter_record(record_selector *state, const record_text *text, const record *found,
                          bool is_selected)
{
    const bool has_comma = found->lead < found->start;
    state->has_kept_element &= has_comma;
    if (!is_selected) {
        leave_out(state, text, found);
    } else if (found->is_element && has_comma && !state->has_kept_element) {
        copy_up_to(state, text, found->lead);
        state->copied_to++;
    }
    state->has_kept_element |= is_selected;
}

/* Until some record has had a path, it is not known whether the answer is an error. */
static bool wants_more(const record_selector *state)
{
    const field_worker *worker = state->worker;
    return state->selected < state->limit || state->copies ||
           !(worker->paths_seen | worker->outcome.paths_seen);
}

static bool take_record(void *context, const record_text *text, const record *found, bool has_match)
{
    record_selector *state = context;
    const bool is_selected =
        has_match != state->printer->options->invert && state->selected < state->limit;
    state->selected += is_selected;
    state->selected_end = is_selected ? found->end : state->selected_end;
    if (state->copies) {
        filter_record(state, text, found, is_selected);
    } else if (is_selected && state->prints) {
        print_prefix(state->printer, found->line, found->start, true, true);
        if (write_text(state, text, found->start, found->end) != '\n')
            sink_byte(state->job->out, '\n');
    }
    return wants_more(state);
}

static bool hold_open_record(void *context, const record_text *text)
{
    record_selector *state = context;
    gn_byte_vector *held = &state->held;
    const uint64_t end = text->offset + text->size, from = GN_MIN(text->open_from, end);
    if (state->copies)
        copy_up_to(state, text, from);
    const size_t kept = from < text->offset ? text->offset - from : 0, added = end - from - kept;
    gn_vector_drop_front(held, held->count - kept);
    if (kept + added > LONGEST_PRINTED)
        job_fail(state->job, 0, "a record is past the limit of 32 MiB for printing");
    else if (added && !gn_vector_append(held, text->bytes + text->size - added, added))
        job_fail(state->job, 0, "out of memory");
    else
        return true;
    return false;
}

uint64_t select_records(search_job *job, field_worker *worker, line_printer *printer)
{
    const grep_options *options = printer->options;
    const bool stops_early = options->report > PRINT_COUNTS && options->max_count;
    record_selector state = {job,
                             worker,
                             printer,
                             .prints = options->report == PRINT_LINES,
                             .copies = options->plan.output_folder != NULL,
                             .limit = stops_early ? 1 : options->max_count};
    const record_query query = {&options->fields,
                                .selection = GILLNET_MATCH_PER_LINE,
                                .flags = printer->matcher->flags,
                                .lists_all_records = options->invert || state.copies,
                                .selects_empty_values = matches_empty_text(printer->matcher),
                                .stops_at_partial = state.copies,
                                .on_record = take_record,
                                .on_bad_record = state.copies ? leave_out : NULL,
                                .on_text = state.prints ? hold_open_record : NULL,
                                .context = &state};
    if (printer->matcher->failed)
        job_fail(job, 0, printer->matcher->error.message);
    printer->matcher->failed = false;
    job->input->text_needed = state.copies ? NEEDS_ALL_TEXT : NEEDS_MATCHING_LINES;
    job_scan_fields(job, worker, &query);
    if (state.selected == state.limit)
        note_early_end(job, options, state.selected_end);
    const bool met_max_count = !stops_early && state.selected == state.limit;
    input_leave_at(job->input, met_max_count ? state.selected_end : NOWHERE);
    gn_vector_free(&state.held);
    return state.selected;
}
