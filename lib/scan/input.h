/* Cutting any kind of input into blocks. */
#ifndef GILLNET_SCAN_INPUT_H
#define GILLNET_SCAN_INPUT_H

#include "lib/scan/block.h"

struct gn_input;

/* A kind of input has either `cut` or `read_next`. */
struct gn_input_ops {
    /* Gives the block the next `size` starts, or fewer. It is quick, and reads nothing. */
    void (*cut)(struct gn_input *input, struct gn_block *block, size_t size);
    /* Reads a block that was cut, on any thread. NULL if its bytes are in memory already. */
    gillnet_status (*fill)(const struct gn_input *input, struct gn_block *block,
                           const struct gn_engine *engine);
    /* Cuts and reads the next block, on the calling thread. It stops short and sets *paused when
     * the source would block and there is something to answer: in this block or, if `owes_results`,
     * before. */
    gillnet_status (*read_next)(struct gn_input *input, struct gn_block *block, size_t size,
                                const struct gn_engine *engine, bool owes_results, bool *paused);
};

/* A buffer; a source that any thread can read at any offset; and one that is read in order. */
extern const struct gn_input_ops gn_memory_input, gn_positioned_input, gn_sequential_input;

/* Not an errno: the input ended before bytes that had been read from it. */
enum { GN_INPUT_SHRANK = -1 };

struct gn_input {
    const struct gn_input_ops *ops;
    const gillnet_dict *dict;
    const gillnet_query *query;
    uint64_t next; /* the first start that no block has */
    uint64_t end;  /* of the starts; for a source only a guess, and 0 if there is none */

    /* In memory, `bytes` holds the input from `origin` to `limit`. */
    const uint8_t *bytes;
    uint64_t origin, limit;
    enum gn_text_memory memory_kind;
    const struct gn_engine *gpu; /* that has the bytes, if they are on a device */
    void *cuda_stream;
    const gillnet_rows *rows;

    gillnet_source source;
    /* What was read in order, and belongs to the next block. */
    uint8_t *held;
    size_t held_size, held_capacity;
};

/* The starts from `begin` to `end` of input that has `size` bytes in memory, from `origin` on. */
struct gn_input gn_input_in_memory(const void *bytes, uint64_t origin, size_t size, uint64_t begin,
                                   uint64_t end);

/* Near the end of what has arrived, later bytes could still complete a match or decide a boundary.
 * Each of these gives the first start, from `begin` on, of which that may be true. */

/* Goes by the longest pattern, records and line ends alone. */
uint32_t gn_first_undecided_roughly(const gillnet_dict *dict, const struct gn_text *text,
                                    uint32_t begin);

/* Also compares the last bytes with the patterns. The first call sorts the dictionary. */
uint32_t gn_first_undecided(const gillnet_dict *dict, const struct gn_text *text, uint32_t begin);

/* The same for a text that has been normalized. */
uint32_t gn_first_unfinished(const gillnet_dict *dict, const struct gn_text *text, uint32_t begin);

#endif
