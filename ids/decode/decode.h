/* Turns captured frames into IP packets. */
#ifndef IDS_DECODE_DECODE_H
#define IDS_DECODE_DECODE_H

#include "ids/decode/fragments.h"

typedef struct frame {
    int link_type; /* libpcap's DLT_ value */
    microseconds time;
    span bytes;
    uint32_t original_size;
} frame;

typedef GN_VECTOR(packet) packet_list;

typedef struct decoder {
    fragment_table fragments;
    counters *counts;
    bool verify_checksums;
    bool defers_fragments; /* it then has no table, and needs neither of the next two functions */
} decoder;

void decoder_init(decoder *self, bool verify_checksums, counters *counts);
void decoder_free(decoder *self);
bool is_known_link_type(int link_type);

/* Appends the frame's packets, outermost first, without their frame numbers. They point into the
 * frame or into `pool`. Returns false, and counts nothing, at a fragment that is deferred. */
bool decode_frame(decoder *self, const frame *captured, packet_list *out, arena *pool);

#endif
