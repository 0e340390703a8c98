/* The piece of input that one thread reads and searches. */
#ifndef GILLNET_SCAN_BLOCK_H
#define GILLNET_SCAN_BLOCK_H

#include "lib/engine/engine.h"

enum { GN_MOST_HITS = 1 << 18 };

/* In a pipeline a block is borrowed (taken), cut or read, queued, taken again, and searched. After
 * its delivery it is spare again. */
enum gn_block_state {
    GN_SPARE,
    GN_QUEUED,  /* it has its place in the order, and waits for any thread */
    GN_TAKEN,   /* one thread owns it, and cuts, reads or searches it */
    GN_SEARCHED /* waiting for its turn to be delivered */
};

struct gn_block {
    enum gn_block_state state;
    struct gn_text text;
    struct gn_span owned; /* the matches that start here are this block's */
    enum gn_text_memory memory_kind;
    void *cuda_stream; /* the caller's, for a text on the device */
    bool is_last;
    int read_error; /* an errno that follows its results, or 0 */

    gillnet_selection selection;
    struct gn_findings found;
    size_t most_hits; /* to hold at once, unless one start has more */
    bool on_gpu;
    gillnet_status status;
    gillnet_error error;
    double read_seconds, match_seconds;

    uint8_t *buffer; /* for input that is not in memory already */
    size_t capacity;
    const struct gn_engine *pinned_by;
    const struct gn_worker *last_worker; /* whose caches hold the buffer */
};

/* The bytes that a text needs beyond its last start, unless the input ends sooner. */
static inline uint32_t gn_margin(const gillnet_dict *dict)
{
    return gn_longest_match(dict) + gn_context(dict);
}

/* Gives the block a buffer of `size` bytes, pinned if the engine wants that and can. */
bool gn_block_reserve(struct gn_block *block, size_t size, const struct gn_engine *engine);
void gn_block_release(struct gn_block *block);

#endif
