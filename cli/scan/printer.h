/* Prints each occurrence. */
#ifndef GILLNET_CLI_SCAN_PRINTER_H
#define GILLNET_CLI_SCAN_PRINTER_H

#include "cli/search/search.h"
#include "io/excerpts.h"

typedef enum match_format { FORMAT_TABS, FORMAT_TERMINAL, FORMAT_COLOR, FORMAT_JSON } match_format;

typedef struct match_printer {
    sink *out;
    const pattern_set *patterns;
    match_format format;
    bool by_record;
    bool has_fields;      /* even if a name is empty */
    bool text_is_pattern; /* a match's own bytes are its pattern's */
    const char *encoding;
    size_t opening_length;
    /* What starts each of an input's lines. */
    char opening[(WALK_PATH_SIZE + MEMBER_NAME_SIZE) * JSON_TEXT_GROWTH + 64];
} match_printer;

void match_printer_start(match_printer *printer, const search_job *job, const pattern_set *patterns,
                         match_format format, bool by_record, bool has_fields);

static inline bool prints_matched_text(const match_printer *printer)
{
    const gillnet_dict_info *info = &printer->patterns->info;
    return (info->has_indicators || info->has_expressions) && printer->format != FORMAT_TABS;
}

void print_match(const match_printer *printer, const scan_match *found);

/* A callback for gillnet_query.on_results, whose context is a match_printer. */
bool print_matches(void *context, const gillnet_results *results);

#endif
