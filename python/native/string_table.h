/* Rows copied end to end, in the layout of Arrow's large strings. */
#ifndef GILLNET_PYTHON_STRING_TABLE_H
#define GILLNET_PYTHON_STRING_TABLE_H

#include "rows.h"

#include <string.h>

/* All zero is an empty one. */
struct string_table {
    struct storage *bytes;
    struct storage *offsets; /* uint64: 0, then the end of each row */
    struct storage *kinds;   /* a row_kind in a byte for each row */
};

/* A row is written in pieces and then ended. Each is false when memory has run out. */
static inline bool string_table_write(struct string_table *table, const void *bytes, size_t size)
{
    void *end = storage_extend(&table->bytes, size);
    if (end && size)
        memcpy(end, bytes, size);
    return end != NULL;
}

static inline bool string_table_end_row(struct string_table *table, enum row_kind kind)
{
    if (!table->offsets)
        table->offsets = storage_zeroed(sizeof(uint64_t));
    uint64_t *end = table->offsets ? storage_extend(&table->offsets, sizeof *end) : NULL;
    uint8_t *row_kind = storage_extend(&table->kinds, 1);
    if (!end || !row_kind)
        return false;
    *end = storage_size(table->bytes);
    *row_kind = (uint8_t)kind;
    return true;
}

static inline bool string_table_add(struct string_table *table, struct row row)
{
    return string_table_write(table, row.bytes, row.length) &&
           string_table_end_row(table, row.kind);
}

static inline bool string_table_is_full_batch(const struct string_table *table)
{
    return storage_size(table->bytes) >= BATCH_BYTES || storage_size(table->kinds) >= BATCH_ROWS;
}

struct batch string_table_batch(const struct string_table *table);
void string_table_clear(struct string_table *table);
void string_table_free(struct string_table *table);

/* Hands the rows over, and clears the table. */
bool string_table_deliver(struct string_table *table, struct consumer *consumer);

/* In Python, a table is the tuple (bytes, offsets, kinds, is_binary), of three Vectors and a
 * bool. The first moves the memory there. The second is an "O&" converter that borrows it as a
 * struct batch. */
PyObject *string_table_take(struct string_table *table, bool is_binary);
int string_table_borrow(PyObject *tuple, void *batch);

/* Of the module: collect(input) -> table, and to_list(table). */
PyObject *collect(PyObject *module, PyObject *input);
PyObject *to_list(PyObject *module, PyObject *table);

#endif
