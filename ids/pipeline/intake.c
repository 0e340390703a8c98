#include "ids/pipeline/intake.h"

/* These sizes are guesses unless a measurement is given. */
enum {
    BLOCK_SIZE = 1024 * 1024,
    SMALLEST_BLOCK_SIZE = 1024,
    LARGEST_BLOCK_SIZE = 64 * 1024 * 1024,
    BLOCKS_FOR_EACH_THREAD = 4,
    SMALL_BLOCK = 64 * 1024, /* waking a worker takes longer than decoding this much */
    /* Dropping pages interrupts every core, and unmapping them also stops those that map others. */
    DROPPED_AT_ONCE = 8 * 1024 * 1024,
    UNMAPPED_AT_ONCE = 1024 * 1024 * 1024
};

void intake_init(intake *self, scheduler *threads, size_t block_size)
{
    *self = (intake){
        threads,
        block_size ? MIN(MAX(block_size, SMALLEST_BLOCK_SIZE), LARGEST_BLOCK_SIZE) : BLOCK_SIZE,
        .most_ahead =
            MIN(MAX(BLOCKS_FOR_EACH_THREAD * threads->worker_count, 1), MOST_BLOCKS_AHEAD)};
}

/* The one that was used last is still in the cache. */
static frame_block *take_spare(intake *self)
{
    return self->spare.count ? self->spare.items[--self->spare.count]
                             : block_create(self->threads->shard_count);
}

static void give(intake *self, frame_block *filled, bool is_little_work)
{
    self->ahead[self->given++ % MOST_BLOCKS_AHEAD] = filled;
    (is_little_work ? scheduler_decode_here : scheduler_decode)(self->threads, filled);
}

static bool is_full(const intake *self)
{
    return self->given - self->taken == self->most_ahead;
}

frame_block *intake_next(intake *self, bool waits)
{
    frame_block *oldest = self->ahead[self->taken % MOST_BLOCKS_AHEAD];
    if (self->taken == self->given ||
        !scheduler_has_decoded(self->threads, oldest, waits || is_full(self)))
        return NULL;
    self->taken++;
    return oldest;
}

/* ---- Copies ---- */

void intake_close_block(intake *self)
{
    if (self->open)
        give(self, self->open, self->open->copies.size < MIN(SMALL_BLOCK, self->block_size / 2));
    self->open = NULL;
}

bool intake_copy(intake *self, const frame *captured)
{
    const size_t size = captured->bytes.size;
    frame_block *open = self->open;
    const bool begins_block =
        !open || open->copies.size + open->frames.count * sizeof(frame) + size > self->block_size;
    if (begins_block) {
        intake_close_block(self);
        open = self->open = take_spare(self);
        open->file.mapping = NULL;
        open->copies.size = open->frames.count = 0;
        reserve_bytes(&open->copies, MAX(self->block_size, size));
    }
    frame kept = *captured;
    kept.bytes.bytes = open->copies.bytes + open->copies.size;
    append_span(&open->copies, captured->bytes);
    PUSH(open->frames, kept);
    return begins_block;
}

/* ---- Mapped files ---- */

void intake_start_records(intake *self, const record_file *file, size_t offset)
{
    if (file->mapping != self->file.mapping)
        self->inspected_to = self->dropped_to = self->unmapped_to = 0;
    self->file = *file;
    self->cut_at = self->next_record = offset;
}

static void cut_block(intake *self)
{
    frame_block *next = take_spare(self);
    const size_t begin = self->cut_at;
    self->cut_at = MIN(begin - begin % self->block_size + self->block_size, self->file.size);
    next->file = self->file;
    next->owned = (file_range){begin, self->cut_at};
    next->is_guessed = begin != self->next_record;
    next->unused =
        (file_range){self->dropped_to, self->inspected_to - self->inspected_to % DROPPED_AT_ONCE};
    self->dropped_to = next->unused.end;
    give(self, next, false);
}

/* All earlier blocks have been decoded too, so no thread is still dropping these pages. */
static void unmap_dropped(intake *self, const frame_block *decoded)
{
    if (decoded->unused.end < self->unmapped_to + UNMAPPED_AT_ONCE)
        return;
    self->unmapped_to = decoded->unused.end;
    unmap_before(self->file.mapping, self->unmapped_to);
}

frame_block *intake_next_records(intake *self, bool stops)
{
    for (frame_block *next;; PUSH(self->spare, next)) {
        while (!stops && self->cut_at < self->file.size && !is_full(self))
            cut_block(self);
        if (!(next = intake_next(self, true)))
            return NULL;
        unmap_dropped(self, next);
        /* The block before this one ended early, or in a record that covers all of this one. */
        stops |= self->next_record < next->owned.begin || self->file.mapping->is_cut;
        if (stops || self->next_record >= next->owned.end)
            continue;
        if (next->consumed.begin != self->next_record) {
            next->owned.begin = self->next_record;
            next->is_guessed = false;
            next->unused = (file_range){0}; /* those addresses may be in other use by now */
            self->wrong_guesses++;
            scheduler_decode_here(self->threads, next);
        }
        self->next_record = next->consumed.end;
        return next;
    }
}

void intake_recycle(intake *self, frame_block *done)
{
    if (done->file.mapping && done->file.mapping == self->file.mapping)
        self->inspected_to = done->owned.begin;
    arena_free(&done->pool);
    PUSH(self->spare, done);
}

void intake_forget(intake *self, const mapped_file *mapping)
{
    if (self->file.mapping == mapping)
        self->file.mapping = NULL;
}

void intake_free(intake *self)
{
    for (size_t i = 0; i < self->spare.count; i++)
        block_free(self->spare.items[i]);
    free(self->spare.items);
}
