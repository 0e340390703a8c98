/* Matches one line at a time, for what the scan of the whole input leaves open: the empty pattern,
 * patterns that grep reads differently from the library, and the places of matches in a line whose
 * own were not kept. */
#ifndef GILLNET_CLI_GREP_MATCHER_H
#define GILLNET_CLI_GREP_MATCHER_H

#include "cli/grep/options.h"
#include "cli/search/lines.h"

typedef struct line_matcher {
    const pattern_set *patterns;
    uint32_t flags; /* for every query */
    bool has_empty;
    bool checks_starts; /* a pattern that is not UTF-8 could start inside a character */
    /* That, or a pattern holds a line's end: each line that the scan offers is matched again. */
    bool checks_lines;
    bool splits_characters; /* this and the next: see fallback.h */
    bool takes_terminator;
    gillnet_scanner *scanner; /* made when first needed; the owner frees it */
    bool failed;
    gillnet_error error;
} line_matcher;

void matcher_start(line_matcher *matcher, const grep_options *options, const pattern_set *patterns);

/* `offered` says that the scan found a match in the line. */
bool line_matches(line_matcher *matcher, const text_line *line, bool offered);

/* Whether an expression does. */
bool matches_empty_text(line_matcher *matcher);

/* Gives the line's leftmost longest matches (under -P, leftmost first), by their place in it, until
 * `take` returns false. */
typedef bool match_taker(void *context, size_t start, size_t length);
void each_match(line_matcher *matcher, const text_line *line, match_taker *take, void *context);

#endif
