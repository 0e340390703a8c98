/* Writes numbers with digits that read back exactly. */
#ifndef GILLNET_SOLVE_WRITER_H
#define GILLNET_SOLVE_WRITER_H

#include <stdbool.h>
#include <stdio.h>

/* A line for each row, with tabs between its numbers. False if memory ran out. It stops early at
 * a failed write, which leaves the stream's error flag and errno set. */
bool write_rows(FILE *stream, const double *values, size_t rows, size_t columns, size_t threads);

#endif
