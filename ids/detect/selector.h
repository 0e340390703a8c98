/* Gathers payloads and fields as rows, has the library search them in batches, and gives the
 * rules and words that they select. One for each thread. */
#ifndef IDS_DETECT_SELECTOR_H
#define IDS_DETECT_SELECTOR_H

#include "ids/detect/shared_segments.h"

#include <pthread.h>

enum { GROUP_WORDS = GROUP_COUNT, SCANNER_COUNT };

/* One thread's scanner for each buffer group. On a GPU the threads share those of the rules,
 * because each scanner has pinned memory of its own. */
typedef struct scanner_set {
    gillnet_scanner *scanners[SCANNER_COUNT];
    struct scanner_set *lender; /* NULL, or the set that owns those of the rules */
    pthread_mutex_t locks[SCANNER_COUNT];
    bool keeps_word_hits; /* alerts tell of them, for indicators, forms and expressions */
} scanner_set;

static inline bool owns_scanner(const scanner_set *self, int group)
{
    return !self->lender || group == GROUP_WORDS;
}

/* Fills a zeroed set. `words` and `lender` may be NULL. Complains on failure. */
bool scanner_set_open(scanner_set *self, const literal_index *index, const gillnet_dict *words,
                      const gillnet_scanner_options *options, scanner_set *lender);
void scanner_set_free(scanner_set *self);

typedef struct row_batch {
    buffer bytes;
    id_list offsets;
    GN_VECTOR(row) rows;
} row_batch;

/* A slot in the upper half; in the lower, a rule's index, or a word's id plus the rule count. */
typedef uint64_t selection;

/* What a word hit. The text lies in the words' batch. */
typedef struct word_hit {
    selection selected;
    span text;
    uint8_t form;
} word_hit;

typedef GN_VECTOR(size_t) size_list;

typedef struct selector {
    const literal_index *index;
    scanner_set *scanners; /* the caller sets those of the thread that is running */
    row_batch batches[SCANNER_COUNT];
    size_t bytes;
    shared_segments segments;
    GN_VECTOR(selection) found, selected; /* in the order of the hits, and sorted */
    GN_VECTOR(word_hit) word_hits;        /* the first of each selection, sorted */
    size_list slot_ends;
    uint32_t *last_slots; /* see select_in_row() */
} selector;

void selector_init(selector *self, const literal_index *index);

/* Copies `data`, and returns its row for the caller to fill in. */
row *selector_add(selector *self, int group, span data);

/* Searches the rows, and the segments that are still held. Fills `selected`, sorted and without
 * repeats. */
gillnet_status selector_scan(selector *self, gillnet_error *error);

/* After that, for a word that was selected. NULL unless such hits are kept. */
const word_hit *selector_word_hit(const selector *self, selection selected);

void selector_clear(selector *self);
void selector_free(selector *self);

#endif
