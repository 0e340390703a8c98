/* Reads pcapng's blocks. libpcap refuses a file whose interfaces differ in link type or snapshot
 * length, as those from mergecap and from `dumpcap -i A -i B` do. */
#ifndef IDS_CAPTURE_PCAPNG_H
#define IDS_CAPTURE_PCAPNG_H

#include "ids/decode/decode.h"

enum { PCAPNG_FIRST_BYTE = 0x0a, SMALLEST_BLOCK = 12 };

typedef struct pcapng_interface {
    int link_type;
    uint32_t snapshot_length;
    uint64_t ticks_per_second, first_second;
} pcapng_interface;

/* What the blocks so far have declared. Zeroed at a file's start; free `interfaces.items`. */
typedef struct pcapng_section {
    bool is_open, is_swapped;
    GN_VECTOR(pcapng_interface) interfaces;
} pcapng_section;

/* The size that a block's first SMALLEST_BLOCK bytes give it, or 0 if they begin no block. */
size_t pcapng_block_size(const pcapng_section *self, span start);

/* Whether a block that has a size declares a section or an interface. No other changes `self`. */
bool pcapng_is_declaration(const pcapng_section *self, span start);

/* Takes a block of that size. Returns NULL, or what is wrong with it. The bytes of `out` are NULL
 * unless it holds a frame. */
const char *pcapng_read_block(pcapng_section *self, span block, frame *out);

#endif
