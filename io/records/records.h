/* Searches some fields of an input's records: JSON Lines, other JSON, CSV, TSV or a Zeek log, known
 * by its content. Values are decoded first, and no match crosses one. Nothing here prints. */
#ifndef GILLNET_IO_RECORDS_RECORDS_H
#define GILLNET_IO_RECORDS_RECORDS_H

#include "io/input.h"

enum {
    MOST_FIELD_PATHS = 64,
    FIELD_NAME_SIZE = 4096 /* a longer name is cut */
};

/* In a path such as a.b, a dot either joins two keys or is part of one. Arrays on the way, and at
 * the end, stand for each of their elements. A path leads to every string and number at or below
 * it, and the path . to all of them. A column's name is a key whose ASCII case does not count. */
typedef struct field_paths {
    const char *names[MOST_FIELD_PATHS];
    size_t count;
} field_paths;

/* How a value is written. */
typedef enum value_syntax {
    JSON_STRING_VALUE,
    JSON_NUMBER_VALUE,
    BARE_CELL,
    QUOTED_CELL,
    ZEEK_CELL
} value_syntax;

typedef struct field_match {
    /* It covers its text as written, escapes and all, and has its line. Its row is 0. */
    gillnet_match match;
    uint8_t form;
    gillnet_bytes text;  /* its own, decoded, if asked for */
    gillnet_bytes field; /* the column, or the path with its indexes, if asked for */
    value_syntax syntax;
    uint64_t value_start, value_end; /* without any quotes; these two are not for JSON strings */
} field_match;

/* A line of JSON Lines, or a row, with its line end. In other JSON, a value at the top, but for
 * an array or {"Records":[...]}, whose elements are the records. */
typedef struct record {
    uint64_t start, end;
    uint64_t lead; /* the comma before it, or `start` */
    uint64_t line; /* of its start, or of its problem */
    /* NULL, or why it is not searched; and 0, or the byte of that line where this shows. */
    const char *problem;
    uint64_t problem_byte;
    bool is_element;
    bool may_be_header; /* it is then a record only if it has a match */
    bool is_partial;    /* with a problem: it ends there, and was searched that far */
} record;

/* A stretch of the input. */
typedef struct record_text {
    const char *bytes;
    uint64_t offset;
    size_t size;
    uint64_t open_from;        /* the lead of a record that goes on after it, or NOWHERE */
    char delimiter, separator; /* of a table's cells, and of the elements of Zeek's sets */
} record_text;

/* Callbacks may be NULL. They run on the calling thread, in the input's order, and return false to
 * stop. Each gets the stretch at hand, which holds the match, or the record's end. */
typedef struct record_query {
    const field_paths *paths;
    uint64_t paths_seen;         /* those that earlier inputs have had, which need no looking for */
    gillnet_selection selection; /* within a value; GILLNET_MATCH_PER_LINE gives one a record */
    uint32_t flags;              /* those of gillnet_query_flags that bear on boundaries */
    bool names_fields, decodes_matches;
    bool lists_all_records;    /* otherwise on_record() may miss those without a match */
    bool selects_empty_values; /* for on_record(), each counts as a match */
    bool stops_at_partial; /* for a copy, which cannot leave such a record out: the scan fails */

    bool (*on_match)(void *context, const record_text *text, const field_match *found);
    bool (*on_record)(void *context, const record_text *text, const record *found, bool has_match);
    bool (*on_bad_record)(void *context, const record_text *text, const record *found);
    bool (*on_text)(void *context, const record_text *text); /* the last call for each stretch */
    void *context;
} record_query;

/* Filled in as the scan goes, so callbacks may read it. */
typedef struct record_outcome {
    uint64_t total;
    uint64_t paths_seen; /* a bit for each that some record has */
    bool has_records;
    bool is_doubtful;      /* its start is not of the layout that it was taken for */
    bool has_no_fields;    /* it is neither JSON nor a table with one of the columns */
    uint64_t failure_line; /* 0, or the line that the error is about */
    /* The work of scanners other than the caller's. */
    uint64_t cpu_bytes, gpu_bytes;
    double match_seconds;
} record_outcome;

/* Memory that is kept from one input to the next. One thread at a time. */
typedef struct record_scanner record_scanner;

/* Borrows `dict`. Of the options, it obeys the engine and the block size. NULL if memory ran out.
 */
record_scanner *record_scanner_create(const gillnet_dict *dict,
                                      const gillnet_scanner_options *options);
void record_scanner_free(record_scanner *self);

/* Reads all of `in`, on in->threads threads. `scanner` is the caller's own, for the same
 * dictionary. After GILLNET_IO_ERROR, the reason is in in->failure.
 *
 * Unless in->text_needed is all of it, stretches may have gaps between them, and within them the
 * lines that have neither a match nor a problem may hold anything. */
gillnet_status scan_records(record_scanner *self, gillnet_scanner *scanner, input *in,
                            const record_query *query, record_outcome *outcome,
                            gillnet_error *error);

#endif
