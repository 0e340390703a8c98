#include "cli/scan/printer.h"

#include "app/patterns/indicators.h"
#include "app/patterns/listing.h"

enum {
    /* Looking patterns up in runs lets their cache misses overlap. The length is a guess. */
    LOOKUP_RUN = 32,
    NUMBERS_ROOM = 2 * NUMBER_ROOM + 32 /* for put_place() */
};

#define PUT(out, literal) ((char *)mempcpy(out, literal, sizeof(literal) - 1))

static char *put_json_name(char *at, const char *path, const char *member)
{
    at = escape_json(PUT(at, "{\"path\":\""), path, strlen(path));
    if (member)
        at = escape_json(PUT(at, "\",\"member\":\""), member, strlen(member));
    return PUT(at, "\"");
}

static char *put_text_name(char *at, const char *path, const char *member, match_format format)
{
    static const char *const after_name[] = {"\t", ":", "\033[m:\033[32m"};
    const backslashes style = format == FORMAT_TABS ? DOUBLE_BACKSLASHES : KEEP_BACKSLASHES;
    at = escape_text(format == FORMAT_COLOR ? PUT(at, "\033[35m") : at, path, strlen(path), style);
    if (member)
        at = PUT(escape_text(PUT(at, "{"), member, strlen(member), style), "}");
    return stpcpy(at, after_name[format]);
}

void match_printer_start(match_printer *printer, const search_job *job, const pattern_set *patterns,
                         match_format format, bool by_record, bool has_fields)
{
    printer->out = job->out;
    printer->patterns = patterns;
    printer->format = format;
    printer->by_record = by_record;
    printer->has_fields = has_fields;
    printer->encoding = job->input->encoding;
    printer->text_is_pattern = !patterns->info.format_version && !patterns->info.forms &&
                               !patterns->info.normalization && !patterns->info.has_expressions &&
                               !(patterns->traits & PATTERNS_HAVE_WIDE_TEXT) &&
                               patterns->info.letter_case == GILLNET_CASE_SENSITIVE &&
                               patterns->info.boundary != GILLNET_BOUNDARY_INDICATOR;
    const char *member = job->input->member;
    const char *end = format == FORMAT_JSON
                          ? put_json_name(printer->opening, job->path, member)
                          : put_text_name(printer->opening, job->path, member, format);
    printer->opening_length = (size_t)(end - printer->opening);
}

/* `json` is a copy, so that the caller's can stay in registers. */
static void put_indicator_and_form(json_writer json, const pattern_set *patterns,
                                   const scan_match *found)
{
    const uint32_t id = found->match.pattern;
    if (patterns->info.has_indicators) {
        json_put_text(&json, "type", type_name(gillnet_dict_type(patterns->dict, id)));
        json_put_string(&json, "match", found->text.bytes, found->text.length);
        put_feeds(&json, patterns->dict, id);
    }
    if (patterns->info.forms)
        json_put_text(&json, "form", form_name(found->form));
}

/* The opening has begun the object, with the path. */
GN_INLINE void print_json(const match_printer *printer, const scan_match *found,
                          gillnet_bytes pattern, gillnet_bytes label)
{
    const pattern_set *patterns = printer->patterns;
    const gillnet_match *match = &found->match;
    json_writer json = {&printer->out->window, .needs_comma = true};
    if (printer->encoding)
        json_put_text(&json, "encoding", printer->encoding);
    json_put_number(&json, "offset", match->start);
    json_put_number(&json, "length", match->length);
    json_put_number(&json, "line", match->line);
    if (printer->by_record)
        json_put_number(&json, "record", match->row);
    if (printer->has_fields)
        json_put_string(&json, "field", found->field.bytes, found->field.length);
    json_put_number(&json, "id", match->pattern);
    json_put_string(&json, "pattern", pattern.bytes, pattern.length);
    if (label.length)
        json_put_string(&json, "label", label.bytes, label.length);
    if (patterns->info.has_expressions && !patterns->info.has_indicators)
        json_put_string(&json, "match", found->text.bytes, found->text.length);
    if (patterns->info.has_indicators || patterns->info.forms)
        put_indicator_and_form(json, patterns, found);
    if (found->line.bytes)
        json_put_string(&json, "text", found->line.bytes, found->line.length);
    json_end_object(&json);
    json_end_line(&json);
}

static char *put_place(const match_printer *printer, char *at, const gillnet_match *match)
{
    at = put_number(at, printer->by_record ? match->row : match->line);
    if (printer->format == FORMAT_TABS)
        return PUT(put_number(PUT(at, "\t"), match->start), "\t");
    if (printer->format == FORMAT_TERMINAL)
        return PUT(put_number(PUT(at, ":"), match->start), ": ");
    return PUT(put_number(PUT(at, "\033[m:\033[36m"), match->start), "\033[m: \033[1;31m");
}

/* Says how the text differs from the entry: a network's address, another spelling, a form, or what
 * an expression took. */
static void write_difference(const match_printer *printer, const scan_match *found,
                             gillnet_bytes pattern)
{
    const gillnet_bytes text = found->text;
    const bool differs =
        prints_matched_text(printer) &&
        (!memmem(pattern.bytes, pattern.length, text.bytes, text.length) ||
         (printer->patterns->info.has_expressions && text.length != pattern.length) ||
         gillnet_dict_type(printer->patterns->dict, found->match.pattern) == GILLNET_TYPE_NETWORK);
    if (!found->form && !differs)
        return;
    sink_string(printer->out, " (");
    if (found->form)
        sink_string(printer->out, form_name(found->form));
    else
        write_as_text(&printer->out->window, text.bytes, text.length, KEEP_BACKSLASHES);
    sink_byte(printer->out, ')');
}

GN_INLINE void print_text(const match_printer *printer, const scan_match *found,
                          gillnet_bytes pattern, gillnet_bytes label)
{
    sink *out = printer->out;
    const bool tabs = printer->format == FORMAT_TABS;
    out->window.at = put_place(printer, writer_reserve(&out->window, NUMBERS_ROOM), &found->match);
    write_as_text(&out->window, pattern.bytes, pattern.length,
                  tabs ? DOUBLE_BACKSLASHES : backslashes_for(printer->patterns));
    if (!tabs) {
        sink_string(out, printer->format == FORMAT_COLOR ? "\033[m" : "");
        write_difference(printer, found, pattern);
        write_feeds_or_label(&out->window, printer->patterns->dict, found->match.pattern);
    } else if (printer->patterns->info.has_labels) {
        sink_byte(out, '\t');
        write_as_text(&out->window, label.bytes, label.length, DOUBLE_BACKSLASHES);
    }
    if (found->line.bytes) {
        sink_string(out, tabs ? "\t" : ": ");
        write_as_text(&out->window, found->line.bytes, found->line.length,
                      tabs ? DOUBLE_BACKSLASHES : KEEP_BACKSLASHES);
    }
    sink_byte(out, '\n');
}

GN_INLINE void print_one(const match_printer *printer, const scan_match *found,
                         gillnet_bytes pattern)
{
    const pattern_set *patterns = printer->patterns;
    const gillnet_bytes label = patterns->info.has_labels
                                    ? gillnet_dict_label(patterns->dict, found->match.pattern)
                                    : (gillnet_bytes){0};
    sink_write(printer->out, printer->opening, printer->opening_length);
    if (printer->format == FORMAT_JSON)
        print_json(printer, found, pattern, label);
    else
        print_text(printer, found, pattern, label);
}

void print_match(const match_printer *printer, const scan_match *found)
{
    print_one(printer, found, gillnet_dict_pattern(printer->patterns->dict, found->match.pattern));
}

bool print_matches(void *context, const gillnet_results *results)
{
    const match_printer *printer = context;
    const gillnet_dict *dict = printer->patterns->dict;
    for (size_t first = 0; first < results->count; first += LOOKUP_RUN) {
        const gillnet_match *run = results->matches + first;
        const size_t count =
            results->count - first < LOOKUP_RUN ? results->count - first : LOOKUP_RUN;
        gillnet_bytes patterns[LOOKUP_RUN];
        for (size_t i = 0; i < count; i++) {
            patterns[i] = printer->text_is_pattern && results->bytes
                              ? (gillnet_bytes){results->bytes + (run[i].start - results->offset),
                                                run[i].length}
                              : gillnet_dict_pattern(dict, run[i].pattern);
            __builtin_prefetch(patterns[i].bytes);
        }
        for (size_t i = 0; i < count; i++) {
            const scan_match found = match_among(results, first + i);
            print_one(printer, &found, patterns[i]);
        }
    }
    return true;
}
