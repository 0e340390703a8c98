/* One batch of zstd frames on the GPU:
 *
 *   1. The host chooses whole frames by their headers.
 *   2. All their blocks are decoded at once, to literals and sequences (zstd_blocks.cuh).
 *   3. The host adds up the frames' sizes, and each is written in its place (zstd_frames.cuh).
 *   4. Their checksums are checked (checksums.cuh).
 *
 * NVIDIA's nvCOMP is not used. Its behaviour on damaged data is undefined, and version 6.0 hangs.
 */
#include "io/codecs/frames.h"
#include "io/gpu/arguments.h"
#include "io/gpu/unpacker.h"

enum {
    MOST_FRAMES = 4096,
    TEXT_FOR_A_BLOCK = 4096, /* a batch of smaller blocks ends sooner */
    CHECKSUM_SIZE = 4,
    FRAME_SLOWNESS = 2 /* its checksum is taken at about a core's rate, and its text written too */
};

typedef struct zstd_batch {
    unpacking *file;
    zstd_arguments arguments;
    zstd_frame frames[MOST_FRAMES];
    frame_size stated[MOST_FRAMES];
    size_t count, block_count, packed_size, room;
    double longest_work, all_work;
} zstd_batch;

static bool measure_frame(const file_stream *file, uint64_t offset, frame_size *frame)
{
    return measure_frame_in_file(file, offset, &zstd_frames, LARGEST_ZSTD_FRAME, frame) &&
           !frame->needs_dictionary;
}

bool can_unpack_zstd(const file_stream *file)
{
    frame_size frame;
    return measure_frame(file, 0, &frame);
}

static bool has_room(const zstd_batch *self, const frame_size *frame)
{
    const gpu_workspace *space = self->file->workspace;
    return self->count < MOST_FRAMES &&
           self->block_count + frame->blocks <= space->text_capacity / TEXT_FOR_A_BLOCK &&
           self->packed_size + frame->packed <= space->packed_capacity &&
           self->room + frame->unpacked <= space->text_capacity;
}

static void choose_frames(zstd_batch *self)
{
    const unpacking *file = self->file;
    for (frame_size frame; measure_frame(file->file, file->bit / 8 + self->packed_size, &frame) &&
                           has_room(self, &frame);
         self->packed_size += frame.packed) {
        if (!frame.blocks) /* it is a skippable one */
            continue;
        const size_t end =
            self->packed_size + frame.packed - (frame.has_checksum ? CHECKSUM_SIZE : 0);
        self->stated[self->count] = frame;
        self->frames[self->count++] =
            (zstd_frame){(uint32_t)(self->packed_size + frame.header), (uint32_t)end,
                         (uint32_t)self->block_count, (uint32_t)frame.blocks,
                         .has_checksum = frame.has_checksum};
        self->block_count += frame.blocks;
        self->room += frame.unpacked;
        const double work = (double)(frame.unpacked + TEXT_FOR_A_BLOCK * frame.blocks);
        self->longest_work = GN_MAX(self->longest_work, work);
        self->all_work += work;
    }
}

static zstd_arguments arguments_for(const zstd_batch *self, uint8_t *text)
{
    const gpu_workspace *space = self->file->workspace;
    uint8_t *scratch = space->scratch;
    zstd_arguments a = {
        .packed = space->packed, .word_count = space->text_capacity / 4, .text = text};
    a.words = (uint64_t *)(scratch + space->scratch_size) - a.word_count;
    a.words_used = take_scratch(&scratch, 1, sizeof *a.words_used);
    a.frames = take_scratch(&scratch, self->count, sizeof *a.frames);
    a.blocks = take_scratch(&scratch, self->block_count, sizeof *a.blocks);
    return a;
}

static bool frames_are_sound(zstd_batch *self)
{
    bool are_sound = queue_download(&self->file->workspace->unpacking, self->frames,
                                    self->arguments.frames, self->count * sizeof *self->frames);
    for (size_t i = 0; are_sound && i < self->count; i++) {
        const frame_size *stated = &self->stated[i];
        are_sound = !self->frames[i].is_bad &&
                    (stated->is_exact ? self->frames[i].size == stated->unpacked
                                      : self->frames[i].size <= stated->unpacked);
    }
    return are_sound;
}

static bool decode_blocks(zstd_batch *self)
{
    const zstd_arguments *a = &self->arguments;
    gpu_queue *queue = &self->file->workspace->unpacking;
    queue_fill(queue, a->words_used, 0, sizeof *a->words_used);
    queue_upload(queue, a->frames, self->frames, self->count * sizeof *self->frames);
    queue_launch(queue, WALK_FRAMES, self->count, 1, a);
    queue_launch(queue, DECODE_LITERALS, self->block_count, WARP, a);
    queue_launch(queue, DECODE_SEQUENCES, self->block_count, WARP, a);
    return frames_are_sound(self);
}

static bool write_frames(zstd_batch *self, size_t *size)
{
    const zstd_arguments *a = &self->arguments;
    gpu_queue *queue = &self->file->workspace->unpacking;
    *size = 0;
    for (zstd_frame *frame = self->frames; frame < self->frames + self->count; frame++) {
        frame->offset = (uint32_t)*size;
        *size += frame->size;
    }
    queue_upload(queue, a->frames, self->frames, self->count * sizeof *self->frames);
    queue_launch(queue, WRITE_FRAMES, self->count, FRAME_THREADS, a);
    queue_launch(queue, CHECK_FRAMES, self->count, WARP, a);
    return frames_are_sound(self);
}

batch_outcome unpack_zstd_batch(unpacking *self, text_batch *out)
{
    zstd_batch *batch = calloc(1, sizeof *batch);
    if (!batch)
        return BATCH_DECLINED;
    batch->file = self;
    choose_frames(batch);
    batch->arguments = arguments_for(batch, out->text);
    const bool is_sound =
        batch->packed_size &&
        keeps_up_with_cores(self, batch->longest_work, batch->all_work, FRAME_SLOWNESS) &&
        workspace_load(self->workspace, self->file, self->bit / 8, batch->packed_size,
                       self->threads) &&
        (!batch->count || (decode_blocks(batch) && write_frames(batch, &out->size)));
    self->bit += 8 * batch->packed_size;
    free(batch);
    return !is_sound                                ? BATCH_DECLINED
           : self->bit / 8 == file_size(self->file) ? BATCH_IS_LAST
                                                    : BATCH_HAS_MORE;
}
