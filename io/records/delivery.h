/* Gives batches and their matches to the query's callbacks, with places in the input. */
#ifndef GILLNET_IO_RECORDS_DELIVERY_H
#define GILLNET_IO_RECORDS_DELIVERY_H

#include "io/records/batch.h"
#include "io/records/escapes.h"

/* The owner sets the first four, and the rest starts zeroed. */
typedef struct record_delivery {
    const record_query *query;
    const gillnet_dict *dict;
    record_outcome *outcome;
    gillnet_error *error;

    uint64_t lines_before;
    bool has_match; /* the record at hand */
    record partial; /* if it has a problem, that stopped the scan */
    const record_batch *batch;
    record_text text;
    size_t records_done;
    size_t values_measured; /* to see whether they are empty */

    size_t value;        /* that of the last match; the next one's is no earlier */
    value_cursor cursor; /* at the last match's start */
    uint64_t cursor_line;
    size_t values_named, name_length;
    char name[FIELD_NAME_SIZE];
    gn_byte_vector decoded; /* the last match's text */
    bool is_out_of_memory;

    /* For a string in pieces: its search, and the text whose matches are not all known. */
    gillnet_stream *stream;
    gn_byte_vector held;
} record_delivery;

/* What to ask of gillnet_scan_rows(), which has a row for each of a batch's values. */
gillnet_query query_for_values(const record_query *query);

/* For each batch: the first, then any number of the second, then the third. The second is a
 * callback for that query. The last two return false to stop. */
void start_delivery(record_delivery *self, const record_batch *batch);
bool deliver_matches(void *self, const gillnet_results *results);
bool finish_delivery(record_delivery *self);

/* In place of those, for a batch with a piece of a string, which it also searches. */
gillnet_status deliver_piece(record_delivery *self, const record_batch *batch,
                             gillnet_bytes decoded, gillnet_scanner *scanner);

void delivery_free(record_delivery *self);

#endif
