/* A table's text as lines and cells, and the header that says which columns are wanted. */
#ifndef GILLNET_IO_TABLE_H
#define GILLNET_IO_TABLE_H

#include "io/csv.h"
#include "lib/base/vector.h"

#include <gillnet/status.h>

#define NO_COLUMN SIZE_MAX

typedef struct line_cursor {
    const char *at;
    const char *end;
    size_t number; /* of the line taken last */
} line_cursor;

static inline line_cursor lines_of(gillnet_bytes text)
{
    return (line_cursor){text.bytes, (const char *)text.bytes + text.length, 0};
}

/* Takes a line with its LF, CRLF or CR; false at the end. Tables joined with cat have a BOM at the
 * start of each part, so one is dropped if the line starts a row. */
bool next_table_line(line_cursor *lines, bool starts_row, gillnet_bytes *line);

bool line_starts_with(gillnet_bytes line, const char *start);

/* A cell's value, without the spaces round it. It lies in the splitter's text, or else in
 * `scratch`, which is overwritten. False if memory ran out. */
bool cell_value(const csv_splitter *splitter, const csv_cell *cell, gn_byte_vector *scratch,
                gillnet_bytes *value);

/* A table uses the first of these that it has. */
typedef struct column_names {
    const char *const *names;
    size_t count;
} column_names;

typedef struct table_header {
    gillnet_bytes line;  /* without the spaces round it */
    gillnet_bytes names; /* the part of the line that has them */
    bool is_comment;     /* it starts with #, so the other lines that do are comments */
    bool is_zeek;        /* it is Zeek's #fields line */
    char delimiter;
    size_t column_count; /* 0 if there is no header */
    size_t column;
    const char *column_name;
    bool has_equal_names;
} table_header;

/* Finds the first line that names one of `columns`, and leaves `lines` after it. */
table_header find_table_header(line_cursor *lines, column_names columns);

/* The column of the first of these names that the header has, or NO_COLUMN. */
size_t find_column(const table_header *header, column_names wanted);

/* The same, with its spaces. */
bool whole_cell_value(const csv_splitter *splitter, const csv_cell *cell, gn_byte_vector *scratch,
                      gillnet_bytes *value);

#endif
