/* Cuts frames into blocks, has them decoded, and gives them back in order.
 *
 * Only the record before it says where a record begins. So that no thread has to read them all, a
 * mapped file is cut at fixed offsets, and each block's first record is guessed. The guess is
 * checked against the end of the block before; a wrong one costs only time. */
#ifndef IDS_PIPELINE_INTAKE_H
#define IDS_PIPELINE_INTAKE_H

#include "ids/pipeline/scheduler.h"

typedef struct intake {
    scheduler *threads;
    size_t block_size, most_ahead;
    GN_VECTOR(frame_block *) spare;
    frame_block *ahead[MOST_BLOCKS_AHEAD]; /* by number, from `taken` to `given` */
    size_t given, taken;
    frame_block *open; /* NULL, or the one that takes copies */

    record_file file;
    size_t cut_at, next_record, wrong_guesses;
    size_t inspected_to, dropped_to, unmapped_to; /* what lies before each is done with */
} intake;

void intake_init(intake *self, scheduler *threads, size_t block_size);

/* Copies the frame. Returns true if that began a new block: call intake_next() then. */
bool intake_copy(intake *self, const frame *captured);

/* Gives up the copies so far for decoding. */
void intake_close_block(intake *self);

/* The next block of copies, or NULL. Unless it `waits`, it does so only if it must to make room. */
frame_block *intake_next(intake *self, bool waits);

/* When no copies are left: goes on in a file, from the record at `offset`. */
void intake_start_records(intake *self, const record_file *file, size_t offset);

/* NULL at the file's end or an unusual record, which `next_record` then names, or if it `stops`. No
 * thread reads the layout after that. */
frame_block *intake_next_records(intake *self, bool stops);

/* Takes back the blocks in their order, once they have been inspected. */
void intake_recycle(intake *self, frame_block *done);

/* Before the file is unmapped. */
void intake_forget(intake *self, const mapped_file *mapping);
void intake_free(intake *self);

#endif
