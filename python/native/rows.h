/* Every input reaches the library as batches of rows that lie end to end. */
#ifndef GILLNET_PYTHON_ROWS_H
#define GILLNET_PYTHON_ROWS_H

#include "call.h"
#include "vector.h"

enum row_kind {
    ROW_NULL = 0, /* always empty */
    ROW_BYTES,
    ROW_ASCII, /* text whose characters are known to be its bytes */
    ROW_TEXT   /* UTF-8 */
};

struct row {
    const unsigned char *bytes;
    size_t length;
    enum row_kind kind;
};

/* Valid during a consumer's `take`. */
struct batch {
    gillnet_rows rows;
    const uint8_t *kinds; /* one for each row, or NULL if all are of `kind` */
    enum row_kind kind;
    void *stream; /* for bytes on a GPU, the CUDA stream that orders them */
};

/* Rows that lie apart are copied together, BATCH_BYTES at a time: enough to occupy the
 * threads, and little enough to stay in the cache. A stretch of IN_PLACE_BYTES is not copied. */
enum { BATCH_BYTES = 4 << 20, BATCH_ROWS = 1 << 18, IN_PLACE_BYTES = 1 << 20 };

static inline uint64_t batch_offset(const struct batch *batch, size_t index)
{
    return batch->rows.offset_size == sizeof(uint32_t)
               ? ((const uint32_t *)batch->rows.offsets)[index]
               : ((const uint64_t *)batch->rows.offsets)[index];
}

static inline struct row batch_row(const struct batch *batch, size_t index)
{
    const uint64_t start = batch_offset(batch, index);
    return (struct row){(const unsigned char *)batch->rows.bytes + start,
                        batch_offset(batch, index + 1) - start,
                        batch->kinds ? batch->kinds[index] : batch->kind};
}

static inline bool starts_character(unsigned char byte)
{
    return (byte & 0xC0) != 0x80;
}

/* What is done with the rows. It is the first member of the doer's own state. */
struct consumer {
    struct call call;
    /* May run without the GIL. False ends the reading, with the failure in `call`. */
    bool (*take)(struct consumer *consumer, const struct batch *batch);
    bool may_wait;    /* even a small batch can take long, as a GPU starts */
    size_t rows_done; /* in earlier batches */
    bool saw_bytes;   /* some row, or the column's type, is bytes and not text */
};

/* Each is called with the GIL and may return without it: follow it with call_end().
 *
 * `input` is one of the forms that gillnet._inputs makes: a str or a contiguous buffer, a list
 * of them and None, an Arrow stream's capsule, the pair of capsules of an Arrow array, or a
 * tuple that describes memory. */
bool read_input(struct consumer *consumer, PyObject *input);
bool read_arrow_array(struct consumer *consumer, PyObject *schema_capsule, PyObject *array_capsule);
bool read_arrow_stream(struct consumer *consumer, PyObject *capsule);

/* The GPU that holds `input`, or -1. */
int input_device(PyObject *input);

/* Whether `input` is a single run of bytes. */
bool input_is_bytes(PyObject *input);

/* Hands a batch over, letting go of the GIL unless the batch is tiny. */
bool deliver(struct consumer *consumer, const struct batch *batch);

bool rows_initialize(void);

#endif
