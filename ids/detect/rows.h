/* What is known of each piece of traffic that is searched for literals. */
#ifndef IDS_DETECT_ROWS_H
#define IDS_DETECT_ROWS_H

#include "detect/literals.h"

typedef struct row {
    audience audience;
    uint32_t size; /* of the whole payload or field */
    uint32_t slot; /* the caller's number for what the row belongs to */
    uint32_t view : 27, origins : 4, way : 1;
    uint32_t from; /* a rule's offsets count from here; a word must end after it */
    union {
        struct {
            uint32_t first_inlay, inlay_count; /* of a chunk */
        };
        uint32_t to; /* a word must not end after it */
    };
} row;

#endif
