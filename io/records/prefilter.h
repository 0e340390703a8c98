/* Reads whole JSON Lines as json_read() does, but passes over those that can have no match. */
#ifndef GILLNET_IO_RECORDS_PREFILTER_H
#define GILLNET_IO_RECORDS_PREFILTER_H

#include "io/records/json.h"
#include "io/records/outline.h"

/* A hit in the copy starts at one of these bytes of the text, or between them. */
typedef struct hit_place {
    size_t first, last;
} hit_place;

/* The owner sets the first three, and the rest starts zeroed. */
typedef struct line_prefilter {
    outline_maker *make_outline;
    gillnet_scanner *scanner;
    bool matches_whole_lines; /* the dictionary's boundary is that of a line */

    json_outline outline;
    gn_byte_vector copy;
    GN_VECTOR(uint64_t) line_ends;
    GN_VECTOR(uint32_t) lines_before, copy_offsets;
    GN_VECTOR(hit_place) hits;
} line_prefilter;

/* An allow entry could reach beyond a value, and UTF-16 could take the quote for half of a letter.
 * Either would hide a value's match from the search of its line. Normalization could join values,
 * and an expression sees a value's edges. */
static inline bool can_prefilter(const gillnet_dict_info *info)
{
    return !info->allow_count && !info->normalization && !info->has_expressions &&
           !(info->forms & GILLNET_FORM_UTF16);
}

/* The batch's text is padded with LFs. False, with nothing read, if every line has to be: for its
 * many hits, a line that may be bad, or a path that no record has had yet and one of these may. */
bool read_likely_lines(line_prefilter *self, const record_query *query, uint64_t paths_seen,
                       json_reader *reader, record_batch *batch);

void prefilter_free(line_prefilter *self);

#endif
