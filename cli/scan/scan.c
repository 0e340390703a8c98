/* gillnet scan: each occurrence, or a summary of them. */
#include "cli/scan/scan.h"

#include "app/messages.h"
#include "app/patterns/listing.h"
#include "cli/scan/options.h"
#include "cli/scan/places.h"
#include "cli/scan/replace.h"
#include "cli/search/diagnose.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* What one thread has found, over all of its files. */
typedef struct tally {
    uint64_t total;
    field_worker fields;
    uint64_t *pattern_counts;
    input_places places;
} tally;

typedef struct scan_command {
    scan_options options;
    pattern_set patterns;
    tally *tallies;
    size_t tally_count;
    place_table places;
    listing_style style; /* of --per-pattern */
} scan_command;

/* For matches that need more than the library does for a query. Each part may be NULL. */
typedef struct match_taker {
    tally *found;
    place_table *places;
    const match_printer *printer;
    excerpts *shown;
    bool by_record;
    bool takes_one_a_record; /* the library gives one for each of a record's lines */
    uint64_t total, next_record;
    bool is_out_of_memory;
} match_taker;

static bool counts_patterns(const scan_options *options)
{
    return options->report == REPORT_PER_PATTERN || options->report == REPORT_UNMATCHED;
}

static void warn_of_short_record(search_job *job, uint64_t record_size)
{
    const uint64_t left = job->bytes_done % record_size;
    char text[128];
    snprintf(text, sizeof text, "the last record has only %" PRIu64 " of its %" PRIu64 " bytes",
             left, record_size);
    if (left)
        job_warn(job, text);
}

static void take_with_line(void *context, const scan_match *found)
{
    match_taker *self = context;
    if (self->printer)
        print_match(self->printer, found);
    else
        self->is_out_of_memory |=
            !note_first_line(&self->found->places, found->match.pattern, found->line);
}

static bool take_match(match_taker *self, const void *text, uint64_t offset, scan_match found)
{
    const gillnet_match *match = &found.match;
    if (self->takes_one_a_record && match->row < self->next_record)
        return true;
    self->next_record = match->row + 1;
    self->total++;
    if (self->found->pattern_counts)
        self->found->pattern_counts[match->pattern]++;
    if (!self->printer || !prints_matched_text(self->printer))
        found.text.length = 0;
    /* A summary shows only each pattern's first line. */
    const bool needs_line = self->shown && !has_place(&self->found->places, match->pattern);
    if ((self->places && !note_place(self->places, &self->found->places, match->pattern,
                                     self->by_record ? match->row : match->line)) ||
        (needs_line && !excerpts_add_match(self->shown, text, offset, &found)))
        self->is_out_of_memory = true;
    else if (self->printer && !needs_line)
        print_match(self->printer, &found);
    return !self->is_out_of_memory;
}

static bool take_text(match_taker *self, const void *text, uint64_t offset, size_t size)
{
    if (self->shown && !excerpts_add_text(self->shown, text, offset, offset + size))
        self->is_out_of_memory = true;
    return !self->is_out_of_memory;
}

static bool take_results(void *self, const gillnet_results *results)
{
    for (size_t i = 0; i < results->count; i++)
        if (!take_match(self, results->bytes, results->offset, match_among(results, i)))
            return false;
    return take_text(self, results->bytes, results->offset, results->size);
}

static bool take_field_match(void *self, const record_text *text, const field_match *found)
{
    return take_match(self, text->bytes, text->offset,
                      (scan_match){found->match, found->form, found->text, .field = found->field});
}

static bool take_field_text(void *self, const record_text *text)
{
    return take_text(self, text->bytes, text->offset, text->size);
}

static uint64_t scan_fields(search_job *job, const scan_options *options, match_taker *taker)
{
    record_query query = {&options->fields,
                          .selection = options->selection,
                          .names_fields = taker->printer && options->format == FORMAT_JSON,
                          .decodes_matches = taker->printer && prints_matched_text(taker->printer),
                          .on_match = options->report == REPORT_COUNT ? NULL : take_field_match,
                          .on_text = take_field_text,
                          .context = taker};
    replacer copier = {job->out, .replacement = options->replacement};
    if (options->report == REPORT_REPLACED)
        replace_in_fields(&copier, &query);
    else
        job->input->text_needed = NEEDS_MATCHING_LINES;
    job_scan_fields(job, &taker->found->fields, &query);
    input_leave_at(job->input, NOWHERE);
    return taker->found->fields.outcome.total;
}

static text_need text_needed(const scan_options *options, const match_taker *taker)
{
    if (options->report == REPORT_REPLACED || (taker->shown && taker->by_record))
        return NEEDS_ALL_TEXT;
    return taker->shown || (taker->printer && prints_matched_text(taker->printer))
               ? NEEDS_MATCHING_LINES
               : NEEDS_NO_TEXT;
}

static uint64_t scan_text(search_job *job, const scan_options *options, match_taker *taker)
{
    gillnet_query query = {.struct_size = sizeof query,
                           .selection = options->selection,
                           .record_size = options->record_size};
    if ((taker->printer && (!options->record_size || options->format == FORMAT_JSON)) ||
        (taker->places && !options->record_size))
        query.flags = GILLNET_LINE_NUMBERS;
    replacer copier = {job->out, .replacement = options->replacement};
    if (taker->places || taker->shown || taker->takes_one_a_record) {
        query.on_results = take_results;
        query.context = taker;
    } else if (options->report == REPORT_REPLACED) {
        query.on_results = replace_matches;
        query.context = &copier;
    } else {
        query.on_results = taker->printer ? print_matches : NULL;
        query.context = (void *)taker->printer;
        query.pattern_counts = taker->found->pattern_counts;
    }
    job->input->text_needed = text_needed(options, taker);
    uint64_t total = 0;
    if (job_scan(job, &query, &total) && options->record_size)
        warn_of_short_record(job, options->record_size);
    return query.context == taker ? taker->total : total;
}

static bool scan_input(void *context, search_job *job)
{
    scan_command *command = context;
    const scan_options *options = &command->options;
    tally *found = &command->tallies[job->worker];
    const bool in_fields = options->fields.count != 0, by_record = options->record_size != 0;
    if (counts_patterns(options) && !found->pattern_counts &&
        !(found->pattern_counts =
              calloc(command->patterns.info.pattern_count + 1, sizeof(uint64_t)))) {
        job_fail(job, 0, "out of memory");
        return false;
    }
    match_printer printer;
    excerpts shown = {take_with_line, .record_size = options->record_size};
    match_taker taker = {
        found, .shown = options->shows_lines ? &shown : NULL, .by_record = by_record,
        .takes_one_a_record = by_record && options->selection == GILLNET_MATCH_PER_LINE};
    shown.context = &taker;
    if (options->report == REPORT_MATCHES) {
        match_printer_start(&printer, job, &command->patterns, options->format, by_record,
                            in_fields);
        taker.printer = &printer;
    }
    if (options->report == REPORT_PER_PATTERN &&
        (command->style != LISTING_COUNTS || options->shows_lines))
        taker.places = &command->places;
    if (options->plan.input.obeys_bom)
        warn_of_hidden_text(job, &command->patterns,
                            in_fields ? LINES_ARE_JSON : LINES_MAY_END_IN_CRLF);

    const uint64_t total = (in_fields ? scan_fields : scan_text)(job, options, &taker);
    excerpts_finish(&shown);
    if (!merge_places(&command->places, &found->places, job) || taker.is_out_of_memory)
        job_fail(job, 0, "out of memory");
    found->total += total;
    return total != 0;
}

/* Leaves everything in the first tally. */
static void add_tallies(const scan_command *command)
{
    tally *sum = command->tallies;
    for (tally *each = sum; each < sum + command->tally_count; each++) {
        finish_field_worker(&each->fields, &sum->fields);
        input_places_free(&each->places);
    }
    for (tally *other = sum + 1; other < sum + command->tally_count; other++) {
        sum->total += other->total;
        if (!sum->pattern_counts) {
            sum->pattern_counts = other->pattern_counts;
            continue;
        }
        for (size_t id = 0; other->pattern_counts && id < command->patterns.info.pattern_count;
             id++)
            sum->pattern_counts[id] += other->pattern_counts[id];
        free(other->pattern_counts);
    }
}

static int by_falling_count(const void *left, const void *right, void *context)
{
    const uint64_t *counts = context;
    const uint32_t a = *(const uint32_t *)left;
    const uint32_t b = *(const uint32_t *)right;
    if (counts[a] != counts[b])
        return counts[a] > counts[b] ? -1 : 1;
    return (a > b) - (a < b);
}

static bool print_per_pattern(const scan_command *command, uint64_t *counts)
{
    const pattern_set *patterns = &command->patterns;
    uint32_t *ids = malloc((patterns->info.pattern_count + 1) * sizeof *ids);
    if (!ids)
        return out_of_memory();
    size_t count = 0;
    for (uint32_t id = 0; id < patterns->info.pattern_count; id++)
        if (counts[id])
            ids[count++] = id;
    qsort_r(ids, count, sizeof *ids, by_falling_count, counts);
    for (size_t i = 0; i < count && !ferror(stdout); i++)
        list_count(patterns, ids[i], counts[ids[i]], spread_of(&command->places, ids[i]),
                   command->style);
    free(ids);
    return true;
}

static bool print_summary(const scan_command *command)
{
    const scan_options *options = &command->options;
    const pattern_set *patterns = &command->patterns;
    const tally *sum = command->tallies;
    const bool json = options->format == FORMAT_JSON;
    if (options->report == REPORT_COUNT)
        printf(json ? "{\"count\":%" PRIu64 "}\n" : "%" PRIu64 "\n", sum->total);
    if (options->report == REPORT_PER_PATTERN && sum->pattern_counts)
        return print_per_pattern(command, sum->pattern_counts);
    if (options->report == REPORT_UNMATCHED)
        list_patterns(patterns, sum->pattern_counts, json);
    return true;
}

static listing_style style_of_counts(const scan_options *options, const pattern_set *patterns)
{
    if (options->format == FORMAT_JSON)
        return LISTING_JSON;
    return (patterns->info.has_indicators || options->shows_lines) && isatty(STDOUT_FILENO)
               ? LISTING_FOR_PEOPLE
               : LISTING_COUNTS;
}

static int run_scan(scan_command *command)
{
    search_plan *plan = &command->options.plan;
    if (!search_prepare(plan, &command->patterns))
        return EXIT_TROUBLE;
    command->tally_count = search_worker_limit(plan);
    command->tallies = calloc(command->tally_count, sizeof *command->tallies);
    if (!command->tallies) {
        out_of_memory();
        return EXIT_TROUBLE;
    }
    command->places =
        (place_table){command->patterns.info.pattern_count, .lock = PTHREAD_MUTEX_INITIALIZER};
    command->style = style_of_counts(&command->options, &command->patterns);
    plan->search = scan_input;
    plan->context = command;
    search_outcome outcome = search_all(plan, &command->patterns);
    add_tallies(command);
    /* A summary of nothing would pass for an answer. */
    if (!fields_were_found(&command->options.fields, &command->tallies->fields))
        outcome = (search_outcome){.trouble = true};
    if ((outcome.searched_any || !outcome.trouble) && !print_summary(command))
        outcome.trouble = true;
    free(command->tallies->pattern_counts);
    free(command->tallies);
    place_table_free(&command->places);
    return outcome.trouble ? EXIT_TROUBLE : outcome.matched ? EXIT_MATCH : EXIT_NO_MATCH;
}

int command_scan(int argc, char **argv)
{
    scan_command command = {0};
    const int status =
        parse_scan_options(argc, argv, &command.options) ? run_scan(&command) : EXIT_TROUBLE;
    gillnet_dict_free(command.patterns.dict);
    search_plan_free(&command.options.plan);
    return status;
}
