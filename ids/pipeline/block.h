/* About a megabyte of consecutive frames. Any thread decodes a block, deals its packets to the
 * shards and searches it for the lists' words, without knowing what came before it. */
#ifndef IDS_PIPELINE_BLOCK_H
#define IDS_PIPELINE_BLOCK_H

#include "app/mapping.h"
#include "ids/decode/decode.h"

#include <gillnet/gillnet.h>

/* A mapped capture. Any thread may call its functions. */
typedef struct record_file {
    mapped_file *mapping;
    size_t size;
    const void *layout;
    /* Returns the size of the record that begins `rest`, or 0 unless it is an ordinary one. The
     * bytes of `out` are NULL if it holds no frame. */
    size_t (*read)(const void *layout, span rest, frame *out);
    /* Where the first record from `from` on seems to begin, or `to` if none does before that. */
    size_t (*guess)(const void *layout, span file, size_t from, size_t to);
} record_file;

typedef struct file_range {
    size_t begin, end;
} file_range;

/* What the time-outs and the budget need to know of a frame. */
typedef struct frame_note {
    microseconds time;
    uint32_t memory; /* by budget_estimate_for() */
    uint32_t size : 24, packets : 8;
} frame_note;

/* Both are indexes in the block. */
typedef struct dealt_packet {
    uint32_t frame, packet;
} dealt_packet;

typedef GN_VECTOR(dealt_packet) dealt_list;

typedef struct deferred_frame {
    frame captured;
    uint32_t index;
} deferred_frame;

/* Where a thread's time went, in seconds. */
typedef struct stage_times {
    double mapping, decoding, searching, inspecting;
} stage_times;

typedef struct frame_block {
    /* Its frames are either those of a file whose records begin in `owned`... */
    record_file file;
    file_range owned;
    file_range unused;   /* pages of the file that nothing reads any more */
    bool is_guessed;     /* `owned` may begin within a record */
    file_range consumed; /* the records that were read; an unusual one ends them early */
    /* ...or copies. */
    buffer copies; /* never grows while frames point into it */
    GN_VECTOR(frame) frames;

    GN_VECTOR(frame_note) notes;
    packet_list packets;
    dealt_list *dealt; /* by shard, in the frames' order */
    size_t shard_count;
    GN_VECTOR(deferred_frame) with_fragments;
    arena pool;
    counters counts;
    size_t size; /* of its frames and packets */

    /* Rows for the search: each payload, and then the headers up to the next. */
    const uint8_t *base;
    id_list row_offsets, row_packets;
    size_t payload_bytes;
    buffer row_hits;

    stage_times times;
    size_t searched_bytes, wordless_bytes;
    gillnet_error error; /* empty unless the search failed */
    bool is_decoded;     /* the scheduler's lock guards it */
    uint64_t frames_before;
} frame_block;

frame_block *block_create(size_t shard_count);

/* Fills all that follows from its frames, but for those with a fragment. It may be repeated. */
void block_decode(frame_block *self, bool verify_checksums);

/* Sets `has_no_word` in the packets for which it holds, unless that would not pay. Returns false if
 * most of the payloads have a word, so that the search was wasted. */
bool block_search(frame_block *self, gillnet_scanner *scanner);

/* Decodes the frames with a fragment, which depend on earlier blocks. Call it in their order. */
void block_add_fragments(frame_block *self, decoder *in_order);

/* The first of a shard's packets from this frame on. */
size_t first_dealt_from(const dealt_list *list, size_t frame_index);

void block_free(frame_block *self);

#endif
