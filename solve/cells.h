/* The cells of one line, which ends in LF and has DECIMAL_READ_AHEAD readable bytes after it. */
#ifndef GILLNET_SOLVE_CELLS_H
#define GILLNET_SOLVE_CELLS_H

#include <stdbool.h>
#include <stddef.h>

enum { PROBLEM_SIZE = 200 };

/* Both count from 1; a column is a cell. Line 0 means nowhere. */
typedef struct place {
    size_t line;
    size_t column;
} place;

/* Where each kind of decimal mark was first seen. A doubtful one might separate thousands. */
enum { POINT, COMMA, MARKS };
enum { CERTAIN, DOUBTFUL, CERTAINTIES };
typedef struct mark_places {
    place first[MARKS][CERTAINTIES];
} mark_places;

/* Where the line's cells start, or NULL if it is blank or a comment. */
const char *line_content(const char *line);

typedef struct line_survey {
    char delimiter; /* ',', ';', or ' ' for any run of spaces and tabs */
    size_t cells;
    size_t numbers; /* NaN and infinities included */
    bool is_row;    /* every cell is a finite number */
} line_survey;

/* Finds the delimiter that makes the most sense of a line. */
line_survey survey_line(const char *content);

typedef struct row_parser {
    char delimiter;
    mark_places marks;
    /* After a failure: */
    size_t column;
    char problem[PROBLEM_SIZE];
} row_parser;

/* Stores up to `capacity` of the line's numbers, and their count in parser->column. False if a
 * cell is not a finite number. */
bool parse_row(row_parser *parser, const char *content, size_t line, double *values,
               size_t capacity);

#endif
