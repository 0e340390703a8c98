#include "cli/grep/printer.h"

#include "app/decimal.h"
#include "lib/unicode/text.h"

#include <stdio.h>
#include <wchar.h>

line_printer printer_for(const grep_options *options, line_matcher *matcher, const search_job *job)
{
    line_printer printer = {options, matcher, job->out, .name = {job->name, strlen(job->name)}};
    printer.shows_name =
        options->names == NAMES_IF_SEVERAL ? job->in_folder : options->names == NAMES_ALWAYS;
    printer.has_prefix = printer.shows_name || options->line_numbers || options->byte_offsets;
    printer.checks_encoding = options->is_utf8 && options->binary != BINARY_AS_TEXT;
    if (options->initial_tab) {
        /* As wide as the largest number that the file could need. */
        const input *in = job->input;
        const uint64_t largest = in->file->is_live || in->bytes != &in->file->base
                                     ? INT64_MAX
                                     : (uint64_t)in->file->info.st_size + options->line_numbers;
        char digits[NUMBER_ROOM];
        printer.number_width = (int)(put_number(digits, largest) - digits);
    }
    return printer;
}

bool prints_matches(const grep_options *options)
{
    return options->report == PRINT_LINES && !options->invert &&
           (options->only_matching || options->palette.colors[COLOR_SELECTED_MATCH].length);
}

static inline bool has_color(const line_printer *printer, color_role role)
{
    return printer->options->palette.colors[role].length != 0;
}

static void write_sequence(const line_printer *printer, gillnet_bytes color)
{
    sink_string(printer->out, "\033[");
    sink_write(printer->out, color.bytes, color.length);
    sink_string(printer->out, printer->options->palette.erases ? "m\033[K" : "m");
}

static inline void start_color(const line_printer *printer, color_role role)
{
    if (has_color(printer, role))
        write_sequence(printer, printer->options->palette.colors[role]);
}

static inline void end_color(const line_printer *printer, color_role role)
{
    if (has_color(printer, role))
        write_sequence(printer, (gillnet_bytes){"", 0});
}

static inline void write_colored(const line_printer *printer, color_role role, const void *bytes,
                                 size_t size)
{
    start_color(printer, role);
    sink_write(printer->out, bytes, size);
    end_color(printer, role);
}

static inline void write_number(const line_printer *printer, color_role role, uint64_t number,
                                char separator)
{
    start_color(printer, role);
    char *at = writer_reserve(&printer->out->window, NUMBER_ROOM);
    printer->out->window.at =
        printer->number_width
            ? at + snprintf(at, NUMBER_ROOM, "%*ju", printer->number_width, (uintmax_t)number)
            : put_number(at, number);
    end_color(printer, role);
    write_colored(printer, COLOR_SEPARATOR, &separator, 1);
}

/* The colour is for the separators inside a line, not for its end. */
static void write_name(const line_printer *printer, char separator)
{
    write_colored(printer, COLOR_FILE_NAME, printer->name.bytes, printer->name.length);
    if (printer->options->nul_after_name || separator == '\n')
        sink_byte(printer->out, printer->options->nul_after_name ? '\0' : '\n');
    else
        write_colored(printer, COLOR_SEPARATOR, &separator, 1);
}

/* The C library has the last word, since it is GNU grep's judge and allows a little more. */
static bool is_valid_text(const char *bytes, size_t size)
{
    for (size_t at = 0; (at += gn_utf8_prefix(bytes + at, size - at)) < size;) {
        const size_t length = mbrlen(bytes + at, size - at, &(mbstate_t){0});
        if (length > size - at)
            return false;
        at += length;
    }
    return true;
}

void print_prefix(const line_printer *printer, uint64_t number, uint64_t offset, bool selected,
                  bool has_text)
{
    const grep_options *options = printer->options;
    const char separator = selected ? ':' : '-';
    if (printer->shows_name)
        write_name(printer, separator);
    if (options->line_numbers)
        write_number(printer, COLOR_LINE_NUMBER, number, separator);
    if (options->byte_offsets)
        write_number(printer, COLOR_BYTE_OFFSET, offset, separator);
    if (options->initial_tab && printer->has_prefix && has_text)
        sink_byte(printer->out, '\t');
}

/* Prints what goes before a part of a line, unless that part has to be withheld. */
static bool start_text(line_printer *printer, const text_line *line, size_t start, size_t length,
                       bool selected)
{
    if (printer->checks_encoding && !line->is_known_ascii &&
        !is_valid_text(line->bytes + start, length)) {
        printer->withheld = true;
        return false;
    }
    if (printer->has_prefix)
        print_prefix(printer, line->number, line->offset + start, selected, length != 0);
    return true;
}

typedef struct line_in_print {
    line_printer *printer;
    const text_line *line;
    bool selected;
    color_role line_color;
    size_t written;
    bool withheld;
} line_in_print;

static bool print_match(void *context, size_t start, size_t length)
{
    line_in_print *state = context;
    line_printer *printer = state->printer;
    const grep_options *options = printer->options;
    const char *bytes = state->line->bytes;
    length += printer->matcher->takes_terminator && length == state->line->length;
    if (!options->only_matching) {
        start_color(printer, state->line_color);
        sink_write(printer->out, bytes + state->written, start - state->written);
    } else if (!start_text(printer, state->line, start, length, state->selected)) {
        state->withheld = true;
        return false;
    }
    write_colored(printer, state->selected ? COLOR_SELECTED_MATCH : COLOR_CONTEXT_MATCH,
                  bytes + start, length);
    if (options->only_matching)
        sink_byte(printer->out, options->terminator);
    state->written = start + length;
    return true;
}

static void print_matches_of(line_in_print *state, known_matches known)
{
    const line_matcher *matcher = state->printer->matcher;
    const bool may_be_empty = matcher->has_empty || matcher->patterns->info.has_expressions;
    if (matcher->takes_terminator && may_be_empty && !state->line->length) {
        print_match(state, 0, 0);
        return;
    }
    if (!known.matches) {
        each_match(state->printer->matcher, state->line, print_match, state);
        return;
    }
    for (size_t i = 0; i < known.count; i++)
        if (!print_match(state, known.matches[i].start - state->line->offset,
                         known.matches[i].length))
            return;
}

bool print_line(line_printer *printer, const text_line *line, bool selected, known_matches known)
{
    const grep_options *options = printer->options;
    if (!options->only_matching && !start_text(printer, line, 0, line->length, selected))
        return false;
    const bool swapped = options->invert && options->palette.invert_swaps_lines;
    line_in_print state = {printer, line, selected,
                           .line_color =
                               selected != swapped ? COLOR_SELECTED_LINE : COLOR_CONTEXT_LINE};
    if (selected != options->invert &&
        (options->only_matching ||
         has_color(printer, selected ? COLOR_SELECTED_MATCH : COLOR_CONTEXT_MATCH)))
        print_matches_of(&state, known);
    if (options->only_matching || state.written > line->length)
        return !state.withheld;

    const char *rest = line->bytes + state.written;
    size_t left = line->length - state.written;
    if (has_color(printer, state.line_color)) {
        const size_t colored = left - (left && rest[left - 1] == '\r');
        if (colored)
            write_colored(printer, state.line_color, rest, colored);
        rest += colored;
        left -= colored;
    }
    sink_write(printer->out, rest, left + 1);
    return true;
}

bool try_to_print_verbatim(line_printer *printer, const char *lines, size_t size)
{
    if (printer->has_prefix || printer->options->only_matching ||
        has_color(printer, COLOR_SELECTED_LINE) || has_color(printer, COLOR_CONTEXT_LINE) ||
        (printer->checks_encoding && !is_valid_text(lines, size)))
        return false;
    sink_write(printer->out, lines, size);
    return true;
}

void print_file_summary(const line_printer *printer, uint64_t selected)
{
    const grep_report report = printer->options->report;
    if (report == (selected ? PRINT_FILES_WITH_MATCH : PRINT_FILES_WITHOUT_MATCH))
        write_name(printer, '\n');
    if (report != PRINT_COUNTS)
        return;
    if (printer->shows_name)
        write_name(printer, ':');
    printer->out->window.at =
        put_number(writer_reserve(&printer->out->window, NUMBER_ROOM), selected);
    sink_byte(printer->out, '\n');
}

char *format_group_separator(const grep_options *options)
{
    const gillnet_bytes color = options->palette.colors[COLOR_SEPARATOR];
    const char *erase = options->palette.erases ? "\033[K" : "";
    char *text = NULL;
    const int length =
        color.length ? asprintf(&text, "\033[%.*sm%s%s\033[m%s\n", (int)color.length,
                                (const char *)color.bytes, erase, options->group_separator, erase)
                     : asprintf(&text, "%s\n", options->group_separator);
    return length < 0 ? NULL : text;
}
