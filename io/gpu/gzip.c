/* One batch of gzip on the GPU, whether of one stream, of many members or of BGZF:
 *
 *   1. In each cell of the packed bytes, a warp guesses where a block starts (guess.cuh).
 *   2. From each guess, a warp measures the blocks up to the next guess that they meet
 * (inflate.cuh).
 *   3. From the batch's known start, the host follows the pieces that join. It never reaches a
 * wrong guess, which so costs only time.
 *   4. Those pieces are decoded to symbols, and resolved to text (resolve.cuh).
 *   5. Each member's CRC is taken (checksums.cuh). */
#include "io/gpu/arguments.h"
#include "io/gpu/unpacker.h"

#include <zlib.h>

enum {
    CELL_SIZE = 16 << 10, /* gzip's and zlib's blocks are mostly 20 to 80 KiB */
    LEAST_CELL = 128,
    FEWEST_CELLS = 512,
    TEXT_FOR_A_MEMBER = 1024, /* a batch of smaller members ends sooner */
    LONGEST_HEADER = 4096,
    /* Measured on an H100 and a Xeon. Only the rough size matters. */
    WARP_SLOWNESS = 20
};

typedef struct gzip_batch {
    unpacking *file;
    gzip_arguments arguments;
    uint64_t offset; /* of the packed bytes in the file */
    /* The host's copies. */
    deflate_piece *pieces;
    placed_piece *placed;
    member_trailer *members;
    deflate_piece all; /* the placed pieces as one */
    double longest_work;
} gzip_batch;

static bool pass_first_header(unpacking *self)
{
    uint8_t bytes[LONGEST_HEADER];
    const ptrdiff_t got = file_read_at(self->file, bytes, sizeof bytes, 0);
    self->bit = got > 0 ? 8 * gzip_header_size(bytes, (size_t)got) : 0;
    return self->bit != 0;
}

static gzip_arguments arguments_for(const unpacking *self, uint8_t *text)
{
    const gpu_workspace *space = self->workspace;
    const uint64_t left = file_size(self->file) - self->bit / 8;
    const size_t size = GN_MIN(left, self->next_size ? self->next_size : space->packed_capacity);
    const size_t cell =
        GN_MAX(GN_MIN(space->packed_capacity / FEWEST_CELLS, CELL_SIZE) / 4 * 4, LEAST_CELL);
    gzip_arguments a = {.packed = (const uint32_t *)space->packed,
                        .packed_size = (uint32_t)size,
                        .is_last = size == left,
                        .first_bit = self->bit % 8,
                        .cell_bits = (uint32_t)(8 * cell),
                        .cell_count = (uint32_t)(size / cell + 1),
                        .most_text = (uint32_t)space->text_capacity,
                        .most_members = (uint32_t)(space->text_capacity / TEXT_FOR_A_MEMBER),
                        .text = text};
    uint8_t *scratch = space->scratch;
    a.symbols = (uint16_t *)(scratch + space->scratch_size) - a.most_text;
    a.starts = take_scratch(&scratch, a.cell_count, sizeof *a.starts);
    a.pieces = take_scratch(&scratch, a.cell_count, sizeof *a.pieces);
    a.placed = take_scratch(&scratch, a.cell_count + 1, sizeof *a.placed);
    a.members = take_scratch(&scratch, a.most_members + 1, sizeof *a.members);
    return a;
}

static bool measure_pieces(gzip_batch *self)
{
    const gzip_arguments *a = &self->arguments;
    gpu_workspace *space = self->file->workspace;
    if (!workspace_load(space, self->file->file, self->offset, a->packed_size, self->file->threads))
        return false;
    queue_launch(&space->unpacking, GUESS_STARTS, a->cell_count, WARP, a);
    queue_launch(&space->unpacking, MEASURE_PIECES, a->cell_count, WARP, a);
    return queue_download(&space->unpacking, self->pieces, a->pieces,
                          a->cell_count * sizeof *a->pieces);
}

/* Roughly, in the bytes of logs that would take as long. */
static double work_of(const deflate_piece *piece)
{
    return (piece->end - piece->start) / 3.0 + piece->size / 4.0 + 2000.0 * piece->blocks;
}

/* False if not even the first is whole. */
static bool place_pieces(gzip_batch *self)
{
    gzip_arguments *a = &self->arguments;
    deflate_piece *all = &self->all;
    uint64_t member_size = self->file->member_size;
    *all = (deflate_piece){a->first_bit, .end = a->first_bit};
    while (!all->ends_file) {
        const deflate_piece *next = &self->pieces[all->end / a->cell_bits];
        if (next->start != all->end || next->end == next->start ||
            next->size > a->most_text - all->size || next->members > a->most_members - all->members)
            break;
        self->placed[a->placed_count++] =
            (placed_piece){next->start, next->end, all->size, all->members,
                           (uint32_t)GN_MIN(member_size, DEFLATE_WINDOW)};
        member_size = next->members ? next->open_size : member_size + next->size;
        self->longest_work = GN_MAX(self->longest_work, work_of(next));
        all->end = next->end;
        all->size += next->size;
        all->members += next->members;
        all->blocks += next->blocks;
        all->ends_file = next->ends_file;
    }
    self->placed[a->placed_count] = (placed_piece){.offset = all->size};
    a->member_count = all->members;
    while (a->group_size * a->group_size < a->placed_count)
        a->group_size++;
    return a->placed_count != 0;
}

static bool inflate_pieces(gzip_batch *self)
{
    const gzip_arguments *a = &self->arguments;
    const text_batch *last = &self->file->last;
    gpu_queue *queue = &self->file->workspace->unpacking;
    const member_trailer open = {.end = self->all.size};
    if (last->text)
        queue_copy(queue, a->text - DEFLATE_WINDOW, last->text + last->size - DEFLATE_WINDOW,
                   DEFLATE_WINDOW);
    queue_upload(queue, (void *)a->placed, self->placed, (a->placed_count + 1) * sizeof *a->placed);
    queue_upload(queue, a->members + a->member_count, &open, sizeof open);
    queue_launch(queue, INFLATE_PIECES, a->placed_count, WARP, a);
    queue_wait(queue); /* as in queue_download() */
    queue_launch(queue, LINK_WINDOWS, (a->placed_count - 1) / a->group_size + 1, WIDE_THREADS, a);
    queue_launch(queue, RESOLVE_WINDOWS, 1, WIDE_THREADS, a);
    queue_launch(queue, RESOLVE_PIECES, a->placed_count, WIDE_THREADS / 2, a);
    queue_launch(queue, TAKE_CRCS, self->all.size / CRC_SEGMENT / PLAIN_THREADS + 1, PLAIN_THREADS,
                 a);
    const size_t size = (a->member_count + 1) * sizeof *a->members;
    self->members = malloc(size);
    return queue_download(queue, self->members, a->members, self->members ? size : 0) &&
           self->members;
}

static bool check_members(const gzip_batch *self)
{
    unpacking *file = self->file;
    for (uint32_t i = 0, start = 0;; start = self->members[i++].end) {
        const member_trailer *member = &self->members[i];
        const uint32_t size = member->end - start;
        file->crc = file->member_size ? (uint32_t)crc32_combine(file->crc, member->found_crc, size)
                                      : member->found_crc;
        file->member_size += size;
        if (i == self->arguments.member_count)
            return true;
        if (file->crc != member->crc || (uint32_t)file->member_size != member->size)
            return false;
        file->member_size = 0;
    }
}

/* Enough to fill a text at this batch's ratio, since whatever does not fit is measured again. */
static size_t next_packed_size(const gzip_batch *self)
{
    const gpu_workspace *space = self->file->workspace;
    const uint64_t filling =
        self->all.end / 8 * (uint64_t)space->text_capacity / (self->all.size + 1);
    return GN_MIN(GN_MAX(filling, space->packed_capacity / 4), space->packed_capacity);
}

batch_outcome unpack_gzip_batch(unpacking *self, text_batch *out)
{
    if (!self->bit && !pass_first_header(self))
        return BATCH_DECLINED;
    gzip_batch batch = {self, arguments_for(self, out->text), .offset = self->bit / 8};
    batch.pieces = malloc(batch.arguments.cell_count * sizeof *batch.pieces);
    batch.placed = malloc((batch.arguments.cell_count + 1) * sizeof *batch.placed);
    const bool is_sound =
        batch.pieces && batch.placed && measure_pieces(&batch) && place_pieces(&batch) &&
        keeps_up_with_cores(self, batch.longest_work, work_of(&batch.all), WARP_SLOWNESS) &&
        inflate_pieces(&batch) && check_members(&batch);
    free(batch.pieces);
    free(batch.placed);
    free(batch.members);
    if (!is_sound)
        return BATCH_DECLINED;
    out->size = batch.all.size;
    self->bit = 8 * batch.offset + batch.all.end;
    self->next_size = next_packed_size(&batch);
    return batch.all.ends_file ? BATCH_IS_LAST : BATCH_HAS_MORE;
}
