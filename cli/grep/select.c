/* Lines without a match are not visited at all, unless they are selected or printed. */
#include "cli/grep/select.h"

#include "cli/grep/context.h"
#include "lib/base/bytes.h"

/* Another core read the lines, so they are fetched this many matches ahead. A guess. */
enum { PREFETCH_DISTANCE = 8 };

typedef struct selector {
    search_job *job;
    const grep_options *options;
    line_matcher *matcher;
    context_window window;
    bool prints;
    bool has_all_matches; /* the scan gives each line's matches, not only its first */
    uint64_t limit;       /* of lines to select */

    uint64_t selected;
    uint64_t selected_end; /* where the last selected line ends */
    bool binary_line_selected;
    bool out_of_memory;
    uint64_t next_number; /* of the next line to be looked at, when numbers are wanted */
} selector;

/* Lines that end past this offset are binary. */
static uint64_t text_limit(const selector *state)
{
    const uint64_t first_nul = state->job->input->first_nul;
    return first_nul < INPUT_HEAD_SIZE ? 0 : first_nul;
}

static bool wants_more_lines(const selector *state)
{
    return state->selected < state->limit && !state->binary_line_selected;
}

/* The scan's word on a line is then not final. */
static bool matches_again(const selector *state)
{
    return state->matcher->has_empty || state->matcher->checks_lines;
}

static void select_line(selector *state, const text_line *line, known_matches known)
{
    state->selected++;
    state->selected_end = line->offset + line->length + 1;
    if (state->selected_end > text_limit(state))
        state->binary_line_selected =
            state->prints || state->options->binary == BINARY_WITHOUT_MATCH;
    else if (state->prints)
        print_selected(&state->window, line, known);
}

static void consider_line(selector *state, const text_line *line, bool offered, known_matches known)
{
    const bool matches =
        matches_again(state) ? line_matches(state->matcher, line, offered) : offered;
    if (matches != state->options->invert)
        select_line(state, line, known);
}

/* Takes all of these selected lines at once, if no single one needs a look. */
static bool select_in_bulk(selector *state, line_run lines)
{
    const grep_options *options = state->options;
    if (state->matcher->has_empty || state->limit != UINT64_MAX)
        return false;
    if (!state->prints) {
        state->selected += gn_count_byte(lines.bytes, lines.size, options->terminator);
        return true;
    }
    if (options->group_separator || options->before || options->after ||
        lines.offset + lines.size > text_limit(state) ||
        !try_to_print_verbatim(state->window.printer, lines.bytes, lines.size))
        return false;
    state->selected++;
    return true;
}

/* Looks at lines in which the scan found nothing. */
static void consider_gap(selector *state, line_run gap)
{
    static const gillnet_match none;
    if (!gap.size || (!state->options->invert && !state->matcher->has_empty) ||
        select_in_bulk(state, gap))
        return;
    for (size_t at = 0; at < gap.size && wants_more_lines(state);) {
        const char *start = gap.bytes + at;
        const size_t length = end_of_line(gap, at, state->options->terminator) - at;
        const text_line line = {start, length, gap.offset + at, state->next_number++, false};
        consider_line(state, &line, false, (known_matches){&none, 0});
        at += length + 1;
    }
}

/* Returns false when no more input is needed. */
static bool finish_run(selector *state)
{
    context_window *window = &state->window;
    const uint64_t end = window->run.offset + window->run.size;
    const uint64_t limit = text_limit(state);
    if (state->prints) {
        print_owed_context(window, end < limit ? end : limit);
        if (end > limit)
            window->lines_owed = 0;
        state->out_of_memory |= !leave_run(window);
    }
    return !state->out_of_memory && !state->matcher->failed &&
           (wants_more_lines(state) || window->lines_owed);
}

static bool take_run(void *context, line_run run, uint64_t number, const gillnet_match *matches,
                     size_t count)
{
    selector *state = context;
    const char terminator = state->options->terminator;
    state->window.run = run;
    state->next_number = number;
    size_t done = 0;
    for (size_t i = 0; i < count && wants_more_lines(state);) {
        if (i + PREFETCH_DISTANCE < count) {
            const char *ahead = run.bytes + (matches[i + PREFETCH_DISTANCE].start - run.offset);
            __builtin_prefetch(ahead - 64);
            __builtin_prefetch(ahead);
            __builtin_prefetch(ahead + 64);
        }
        const size_t hit = matches[i].start - run.offset;
        const char *before = memrchr(run.bytes + done, terminator, hit - done);
        const size_t start = before ? (size_t)(before + 1 - run.bytes) : done;
        const size_t end = end_of_line(run, hit, terminator);
        const text_line line = {run.bytes + start, end - start, run.offset + start, matches[i].line,
                                false};
        const size_t first = i;
        while (i < count && matches[i].start <= run.offset + end)
            i++;

        consider_gap(state, (line_run){run.bytes + done, start - done, run.offset + done});
        if (wants_more_lines(state))
            consider_line(
                state, &line, true,
                (known_matches){state->has_all_matches ? matches + first : NULL, i - first});
        state->next_number = line.number + 1;
        done = end + 1;
    }
    if (wants_more_lines(state))
        consider_gap(state, (line_run){run.bytes + done, run.size - done, run.offset + done});
    return finish_run(state);
}

static bool take_line(void *context, const text_line *joined, bool has_match)
{
    selector *state = context;
    text_line line = *joined;
    /* A line without a match is selected only where every line before it has been counted. */
    if (!line.number)
        line.number = state->next_number;
    if (state->prints)
        state->window.run = (line_run){line.bytes, line.length + 1, line.offset};
    if (wants_more_lines(state))
        consider_line(state, &line, has_match, (known_matches){0});
    return finish_run(state);
}

static bool stop_at_first_match(void *context, const gillnet_results *results)
{
    *(uint64_t *)context = results->count != 0;
    return !results->count;
}

/* The library can answer alone when no line is printed or has to be looked at. */
static bool count_without_lines(selector *state, gillnet_query query, bool *complete)
{
    const grep_options *options = state->options;
    const bool counts_all = state->limit == UINT64_MAX;
    if (state->prints || options->invert || matches_again(state) ||
        (!counts_all &&
         (options->report == PRINT_COUNTS || options->binary == BINARY_WITHOUT_MATCH)))
        return false;
    state->job->input->text_needed = NEEDS_NO_TEXT;
    query.on_results = counts_all ? NULL : stop_at_first_match;
    query.context = &state->selected;
    *complete = job_scan(state->job, &query, counts_all ? &state->selected : NULL);
    return true;
}

static bool scan_lines(selector *state, gillnet_query query)
{
    const grep_options *options = state->options;
    if (state->prints && options->line_numbers)
        query.flags |= GILLNET_LINE_NUMBERS;
    if (state->has_all_matches)
        query.selection = GILLNET_MATCH_LONGEST;
    line_assembler lines = {state->job->input, options->terminator,
                            .consumer = {state, take_run, take_line,
                                         .needs_text = state->prints || matches_again(state)}};
    if (!options->invert && !state->matcher->has_empty && !options->before && !options->after)
        state->job->input->text_needed = NEEDS_MATCHING_LINES;
    query.on_results = assemble_lines;
    query.context = &lines;
    const bool complete = job_scan(state->job, &query, NULL) && end_last_line(&lines);

    state->out_of_memory |= lines.out_of_memory;
    if (lines.is_cut) {
        input_note_truncation(state->job->input);
        job_fail(state->job, 0, state->job->input->failure);
    }
    if (*state->job->input->failure)
        sink_end_line(state->job->out, options->terminator);
    if (state->out_of_memory || state->matcher->failed)
        job_fail(state->job, 0,
                 state->out_of_memory
                     ? "out of memory for a line, which is held whole until it ends"
                     : state->matcher->error.message);
    state->matcher->failed = false;
    line_assembler_free(&lines);
    gn_vector_free(&state->window.history);
    return complete;
}

/* How far the scan had come depends on the engine and its blocks, so that must not count. One
 * match settles -l, -L and -q, whatever was missed before it. */
void note_early_end(search_job *job, const grep_options *options, uint64_t selected_end)
{
    job->bytes_done = options->report > PRINT_COUNTS && !options->invert ? 0 : selected_end;
}

uint64_t select_lines(search_job *job, line_printer *printer)
{
    const grep_options *options = printer->options;
    input *in = job->input;
    const bool stops_early = options->report > PRINT_COUNTS && options->max_count;
    /* An expression can select a line by an empty match, which only a search for lines gives. */
    const bool scan_decides =
        !printer->matcher->checks_lines && !printer->matcher->patterns->info.has_expressions;
    selector state = {job,
                      options,
                      printer->matcher,
                      {.printer = printer},
                      .prints = options->report == PRINT_LINES,
                      .has_all_matches = prints_matches(options) && scan_decides,
                      .limit = stops_early ? 1 : options->max_count};
    const bool skips_binary = options->binary == BINARY_WITHOUT_MATCH;
    if (options->terminator && options->binary != BINARY_AS_TEXT)
        input_watch_for_nuls(in, !(printer->matcher->patterns->info.forms & GILLNET_FORM_UTF16));
    if (!state.limit || (skips_binary && in->first_nul != NOWHERE))
        return 0;

    const gillnet_query query = {.struct_size = sizeof query,
                                 .selection = GILLNET_MATCH_PER_LINE,
                                 .flags = printer->matcher->flags | GILLNET_ANY_IN_LINE};
    bool complete = false;
    if (!count_without_lines(&state, query, &complete))
        complete = scan_lines(&state, query);

    if (!wants_more_lines(&state))
        note_early_end(job, options, state.selected_end);
    const bool met_max_count = !stops_early && state.selected == state.limit;
    input_leave_at(in, met_max_count ? state.selected_end : NOWHERE);
    if (skips_binary)
        return state.binary_line_selected || (complete && in->first_nul != NOWHERE)
                   ? 0
                   : state.selected;
    if (state.binary_line_selected || printer->withheld) {
        job->out->marks.has_group = true;
        job_note(job, "binary file matches");
    }
    return state.selected;
}
