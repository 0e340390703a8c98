/* Gives each match its line, or the part of a long one that is round it.
 * The input comes in stretches that end anywhere, so a match waits until enough has followed. */
#ifndef GILLNET_IO_EXCERPTS_H
#define GILLNET_IO_EXCERPTS_H

#include "lib/base/vector.h"

#include <gillnet/gillnet.h>

/* A match, and what is shown with it. */
typedef struct scan_match {
    gillnet_match match;
    uint8_t form;
    gillnet_bytes text;  /* that was hit; empty if it is not to be shown */
    gillnet_bytes field; /* likewise */
    gillnet_bytes line;  /* its bytes are NULL if it is not to be shown */
} scan_match;

static inline scan_match match_among(const gillnet_results *results, size_t index)
{
    const gillnet_match *match = &results->matches[index];
    const unsigned char *text =
        results->bytes ? results->bytes + (match->start - results->offset) : NULL;
    return (scan_match){*match, results->forms ? results->forms[index] : 0,
                        .text = {text, match->length}};
}

typedef struct waiting_match {
    gillnet_match match;
    uint8_t form;
    size_t copy_start, field_length, text_length; /* excerpts.copies has its field, then its text */
} waiting_match;

/* Starts as {take, context, record_size}. */
typedef struct excerpts {
    void (*take)(void *context, const scan_match *found);
    void *context;
    uint64_t record_size;  /* 0, or records take the place of lines */
    gn_byte_vector recent; /* the input up to `seen`, from as far back as can be needed */
    uint64_t seen;
    GN_VECTOR(waiting_match) waiting;
    gn_byte_vector copies;
} excerpts;

/* Both return false if memory ran out. `text` holds the input from `offset` on. The first takes it
 * up to `end`; the second takes it up to the match, and then the match. */
bool excerpts_add_text(excerpts *self, const void *text, uint64_t offset, uint64_t end);
bool excerpts_add_match(excerpts *self, const void *text, uint64_t offset, const scan_match *found);

/* Passes on the matches that still wait, and frees the memory. */
void excerpts_finish(excerpts *self);

#endif
