#include "cli/grep/matcher.h"

#include "cli/grep/fallback.h"
#include "lib/unicode/text.h"

#include <wchar.h>
#include <wctype.h>

void matcher_start(line_matcher *matcher, const grep_options *options, const pattern_set *patterns)
{
    const unsigned traits = patterns->traits;
    const gillnet_dict_info *info = &patterns->info;
    const bool checks_starts = options->is_utf8 && !info->has_expressions &&
                               traits & PATTERNS_HAVE_STRAY_BYTES &&
                               (info->letter_case != GILLNET_CASE_SENSITIVE ||
                                patterns->boundary == GILLNET_BOUNDARY_WORD);
    /* Under -P, the words of -w are those of \w. */
    const bool has_ascii_words = !options->is_utf8 || (patterns->syntax == SYNTAX_REGEX &&
                                                       info->boundary == GILLNET_BOUNDARY_WORD);
    /* A record is selected whole, so a match may cross the lines within one of its fields. */
    *matcher = (line_matcher){.patterns = patterns,
                              .flags = (options->terminator ? 0 : GILLNET_NUL_ENDS_LINES) |
                                       (traits & PATTERNS_HAD_CRLF ? 0 : GILLNET_CR_IS_TEXT) |
                                       (has_ascii_words ? GILLNET_ASCII_WORDS : 0) |
                                       (options->fields.count ? 0 : GILLNET_KEEP_LINES) |
                                       (info->has_expressions ? GILLNET_EMPTY_MATCHES : 0),
                              .has_empty = traits & PATTERNS_HAVE_EMPTY,
                              .checks_starts = checks_starts,
                              .checks_lines = checks_starts || (traits & PATTERNS_HAVE_LF_OR_NUL &&
                                                                !info->has_expressions)};
    if (patterns->boundary == GILLNET_BOUNDARY_WORD)
        matcher->splits_characters = matcher->has_empty && !gnu_grep_falls_back(options, patterns);
    if (patterns->boundary == GILLNET_BOUNDARY_LINE && options->plan.patterns.whole_words)
        matcher->takes_terminator = gnu_grep_falls_back(options, patterns);
}

/* Sets *length to that of the character at `at`; a byte that is not text has 1. */
static bool is_word_character(const text_line *line, size_t at, size_t *length)
{
    wchar_t character = 0;
    *length = mbrtowc(&character, line->bytes + at, line->length - at, &(mbstate_t){0});
    if (*length && *length <= line->length - at)
        return character == L'_' || iswalnum((wint_t)character);
    *length = 1;
    return false;
}

/* True if some place in the line has no word character on either side. */
static bool has_gap_between_words(const line_matcher *matcher, const text_line *line)
{
    bool after_word = false;
    for (size_t at = 0, length = 0; at < line->length; at += length) {
        const bool is_word = is_word_character(line, at, &length);
        if (!is_word && (!after_word || (length > 1 && matcher->splits_characters)))
            return true;
        after_word = is_word;
    }
    return !after_word;
}

static bool matches_empty_pattern(const line_matcher *matcher, const text_line *line)
{
    const gillnet_boundary boundary = matcher->patterns->boundary;
    if (boundary == GILLNET_BOUNDARY_LINE)
        return !line->length || (line->length == 1 && *line->bytes == '\r' &&
                                 !(matcher->flags & GILLNET_CR_IS_TEXT));
    return boundary == GILLNET_BOUNDARY_NONE || has_gap_between_words(matcher, line);
}

/* In GNU grep a match starts inside a character only without -i, and then has that character as its
 * left neighbour. */
static bool may_start_at(const line_matcher *matcher, const text_line *line, size_t place)
{
    const unsigned char *bytes = (const unsigned char *)line->bytes;
    size_t length = 0;
    for (size_t back = 1; back <= 3 && back <= place; back++)
        if (gn_utf8_length(bytes + place - back, line->length - place + back) > back)
            return matcher->patterns->info.letter_case == GILLNET_CASE_SENSITIVE &&
                   !is_word_character(line, place - back, &length);
    return true;
}

/* Picks the leftmost longest of matches that come in the order of their starts. */
typedef struct picker {
    const line_matcher *matcher;
    const text_line *line;
    match_taker *take;
    void *context;
    size_t start; /* of the best so far, which is not given until a later start comes */
    size_t length;
} picker;

static bool pick(void *context, const gillnet_results *results)
{
    picker *best = context;
    for (size_t i = 0; i < results->count; i++) {
        const size_t start = results->matches[i].start;
        const size_t length = results->matches[i].length;
        if (best->matcher->checks_starts && !may_start_at(best->matcher, best->line, start))
            continue;
        if (start == best->start) {
            best->length = length > best->length ? length : best->length;
        } else if (start >= best->start + best->length) {
            if (best->length && !best->take(best->context, best->start, best->length))
                return false;
            best->start = start;
            best->length = length;
        }
    }
    return true;
}

static gillnet_status scan_text(line_matcher *matcher, const void *bytes, size_t size,
                                const gillnet_query *query, uint64_t *total)
{
    const gillnet_scanner_options options = {sizeof options, GILLNET_ENGINE_CPU, .threads = 1};
    gillnet_error error;
    gillnet_status status = GILLNET_OK;
    if (!matcher->scanner)
        status =
            gillnet_scanner_create(matcher->patterns->dict, &options, &matcher->scanner, &error);
    if (status == GILLNET_OK)
        status = gillnet_scan_buffer(matcher->scanner, bytes, size, query, total, &error);
    if (status != GILLNET_OK && status != GILLNET_STOPPED) {
        matcher->error = error;
        matcher->failed = true;
    }
    return status;
}

bool matches_empty_text(line_matcher *matcher)
{
    const gillnet_query query = {sizeof query, GILLNET_MATCH_PER_LINE,
                                 .flags = GILLNET_EMPTY_MATCHES};
    uint64_t total = 0;
    return matcher->patterns->info.has_expressions &&
           scan_text(matcher, "\n", 1, &query, &total) == GILLNET_OK && total;
}

void each_match(line_matcher *matcher, const text_line *line, match_taker *take, void *context)
{
    picker best = {matcher, line, take, context, 0, 0};
    const gillnet_query query = {.struct_size = sizeof query,
                                 .selection = matcher->checks_starts ? GILLNET_MATCH_ALL
                                              : matcher->patterns->syntax == SYNTAX_REGEX
                                                  ? GILLNET_MATCH_FIRST
                                                  : GILLNET_MATCH_LONGEST,
                                 .flags = matcher->flags & ~(uint32_t)GILLNET_EMPTY_MATCHES,
                                 .on_results = pick,
                                 .context = &best};
    /* Without the LF after it, the CR of a CRLF would be text to an expression. */
    const bool drops_cr = matcher->patterns->info.has_expressions &&
                          !(matcher->flags & (GILLNET_CR_IS_TEXT | GILLNET_NUL_ENDS_LINES)) &&
                          line->length && line->bytes[line->length - 1] == '\r';
    if (scan_text(matcher, line->bytes, line->length - drops_cr, &query, NULL) == GILLNET_OK &&
        best.length)
        take(context, best.start, best.length);
}

static bool note_match(void *context, size_t start, size_t length)
{
    (void)start;
    (void)length;
    *(bool *)context = true;
    return false;
}

bool line_matches(line_matcher *matcher, const text_line *line, bool offered)
{
    if (matcher->has_empty && matches_empty_pattern(matcher, line))
        return true;
    if (!offered || !matcher->checks_lines)
        return offered;
    bool found = false;
    each_match(matcher, line, note_match, &found);
    return found;
}
