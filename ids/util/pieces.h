/* Pieces of a stream or datagram that came out of order. Empty when zeroed.
 *
 * Where two overlap, the one that starts first wins, and of two that start together the one that
 * came first: the rule of BSD and Windows, and Suricata's default. */
#ifndef IDS_UTIL_PIECES_H
#define IDS_UTIL_PIECES_H

#include "ids/util/memory.h"

typedef struct piece {
    uint64_t offset;
    size_t size;
    uint8_t *bytes;
    bool is_marked; /* for the caller */
} piece;

typedef struct pieces {
    GN_VECTOR(piece) sorted;
    size_t memory;
} pieces;

/* Returns the new piece, until the next call, or NULL if it would add nothing. */
piece *pieces_add(pieces *set, uint64_t offset, span data);

/* Whether they leave no hole from 0 to `size`. */
bool pieces_cover(const pieces *set, uint64_t size);

/* Moves onto `out`, whose first byte is at `base`, all that follows it without a hole. */
void pieces_drain(pieces *set, buffer *out, uint64_t base);
void pieces_drop_first(pieces *set, size_t count);
void pieces_free(pieces *set);

#endif
