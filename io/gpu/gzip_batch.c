#include "io/gpu/gzip_batch.h"

#include <zlib.h>

enum {
    CELL_SIZE = 16 << 10, /* gzip's and zlib's blocks are mostly 20 to 80 KiB */
    LEAST_CELL = 128,
    FEWEST_CELLS = 512,
    TEXT_FOR_A_MEMBER = 1024, /* a batch of smaller members ends sooner */
    LONGEST_HEADER = 4096
};

size_t gzip_cell_size(const gpu_workspace *workspace)
{
    return GN_MAX(GN_MIN(workspace->packed_capacity / FEWEST_CELLS, CELL_SIZE) / 4 * 4, LEAST_CELL);
}

uint32_t first_gzip_block(const file_stream *file)
{
    uint8_t bytes[LONGEST_HEADER];
    const ptrdiff_t got = file_read_at(file, bytes, sizeof bytes, 0);
    return got > 0 ? 8 * (uint32_t)gzip_header_size(bytes, (size_t)got) : 0;
}

/* ---- Measuring ---- */

static gzip_arguments arguments_for(const gzip_batch *self)
{
    const gpu_workspace *space = self->workspace;
    const gzip_part *last = &self->parts[self->part_count - 1];
    const size_t cell = gzip_cell_size(space);
    gzip_arguments a = {.packed = (const uint32_t *)space->packed,
                        .is_last = self->is_last,
                        .cell_bits = (uint32_t)(8 * cell),
                        .cell_count = (uint32_t)((last->at + last->size) / cell + 1),
                        .most_text = (uint32_t)space->text_capacity,
                        .most_members = (uint32_t)(space->text_capacity / TEXT_FOR_A_MEMBER),
                        .text = self->text};
    uint8_t *scratch = space->scratch;
    a.symbols = (uint16_t *)(scratch + space->scratch_size) - a.most_text;
    a.file_ends = take_scratch(&scratch, a.cell_count, 2 * sizeof *a.file_ends);
    a.starts = a.file_ends + a.cell_count;
    a.pieces = take_scratch(&scratch, a.cell_count, sizeof *a.pieces);
    a.placed = take_scratch(&scratch, a.cell_count + 1, sizeof *a.placed);
    a.members = take_scratch(&scratch, a.most_members + 1, sizeof *a.members);
    return a;
}

/* `cells` has room for the files' ends and for the starts, and is zeroed. */
static bool measure_pieces(gzip_batch *self, uint32_t *cells)
{
    const gzip_arguments *a = &self->arguments;
    gpu_queue *queue = &self->workspace->unpacking;
    uint32_t *starts = memset(cells + a->cell_count, 0xFF, a->cell_count * sizeof *cells);
    for (const gzip_part *part = self->parts; part < self->parts + self->part_count; part++) {
        const uint32_t start = 8 * part->at + part->first_bit, end = part->at + part->size;
        if (!part->size)
            continue;
        starts[start / a->cell_bits] = start;
        for (uint32_t cell = start / a->cell_bits; cell <= 8 * end / a->cell_bits; cell++)
            cells[cell] = end;
    }
    queue_upload(queue, a->file_ends, cells, 2 * sizeof *cells * a->cell_count);
    queue_launch(queue, GUESS_STARTS, a->cell_count, WARP, a);
    queue_launch(queue, MEASURE_PIECES, a->cell_count, WARP, a);
    return queue_download(queue, self->pieces, a->pieces, a->cell_count * sizeof *a->pieces);
}

static double work_of(const deflate_piece *piece)
{
    return (piece->end - piece->start) / 3.0 + piece->size / 4.0 + 2000.0 * piece->blocks;
}

/* Its text follows that of the sound parts before it. */
static void place_pieces(gzip_batch *self, gzip_part *part)
{
    gzip_arguments *a = &self->arguments;
    const uint32_t first = a->placed_count, start = 8 * part->at + part->first_bit;
    deflate_piece *all = &part->all;
    *all = (deflate_piece){start, .end = start};
    part->offset = self->placed[first].offset;
    part->first_member = a->member_count;
    for (uint64_t member_size = part->member.size; part->size && !all->ends_file;) {
        const deflate_piece *next = &self->pieces[all->end / a->cell_bits];
        const uint32_t offset = part->offset + all->size, members = a->member_count + all->members;
        if (next->start != all->end || next->end == next->start ||
            next->size > a->most_text - offset || next->members > a->most_members - members)
            break;
        self->placed[a->placed_count++] = (placed_piece){
            next->start, next->end, offset, members, (uint32_t)GN_MIN(member_size, DEFLATE_WINDOW)};
        member_size = next->members ? next->open_size : member_size + next->size;
        self->longest_work = GN_MAX(self->longest_work, work_of(next));
        all->end = next->end;
        all->size += next->size;
        all->members += next->members;
        all->blocks += next->blocks;
        all->ends_file = next->ends_file;
    }
    part->is_sound = self->needs_whole ? all->ends_file : a->placed_count > first;
    if (!part->is_sound) {
        a->placed_count = first;
        *all = (deflate_piece){0};
    }
    self->placed[a->placed_count] = (placed_piece){.offset = part->offset + all->size};
    a->member_count += all->members;
    self->all_work += work_of(all);
}

bool gzip_batch_measure(gzip_batch *self)
{
    gzip_arguments *a = &self->arguments;
    *a = arguments_for(self);
    self->pieces = malloc(a->cell_count * sizeof *self->pieces);
    self->placed = calloc(a->cell_count + 1, sizeof *self->placed);
    uint32_t *cells = calloc(a->cell_count, 2 * sizeof *cells);
    const bool is_measured = self->pieces && self->placed && cells && measure_pieces(self, cells);
    free(cells);
    for (size_t i = 0; is_measured && i < self->part_count; i++)
        place_pieces(self, &self->parts[i]);
    while (a->group_size * a->group_size < a->placed_count)
        a->group_size++;
    return a->placed_count != 0;
}

/* ---- Writing ---- */

bool gzip_batch_inflate(gzip_batch *self)
{
    const gzip_arguments *a = &self->arguments;
    gpu_queue *queue = &self->workspace->unpacking;
    const member_trailer open = {.end = self->placed[a->placed_count].offset};
    queue_upload(queue, (void *)a->placed, self->placed, (a->placed_count + 1) * sizeof *a->placed);
    queue_upload(queue, a->members + a->member_count, &open, sizeof open);
    queue_launch(queue, INFLATE_PIECES, a->placed_count, WARP, a);
    const bool is_inflated = queue_wait(queue);
    queue_launch(queue, LINK_WINDOWS, (a->placed_count - 1) / a->group_size + 1, WIDE_THREADS, a);
    queue_launch(queue, RESOLVE_WINDOWS, 1, WIDE_THREADS, a);
    queue_launch(queue, RESOLVE_PIECES, a->placed_count, WIDE_THREADS / 2, a);
    queue_launch(queue, TAKE_CRCS, open.end / CRC_SEGMENT / PLAIN_THREADS + 1, PLAIN_THREADS, a);
    return is_inflated;
}

/* Only the last part can end in an open member, whose CRC so far comes after all the others. */
static bool members_are_sound(const gzip_batch *self, gzip_part *part)
{
    open_member *open = &part->member;
    const member_trailer *member = self->members + part->first_member;
    const member_trailer *end = member + part->all.members;
    for (uint32_t start = part->offset; member < end || !part->all.ends_file;
         start = member++->end) {
        const uint32_t size = member->end - start;
        open->crc = open->size ? (uint32_t)crc32_combine(open->crc, member->found_crc, size)
                               : member->found_crc;
        open->size += size;
        if (member == end)
            break;
        if (open->crc != member->crc || (uint32_t)open->size != member->size)
            return false;
        open->size = 0;
    }
    return true;
}

bool gzip_batch_check(gzip_batch *self)
{
    const gzip_arguments *a = &self->arguments;
    const size_t size = (a->member_count + 1) * sizeof *a->members;
    self->members = malloc(size);
    if (!queue_download(&self->workspace->unpacking, self->members, a->members,
                        self->members ? size : 0) ||
        !self->members)
        return false;
    bool has_sound_part = false;
    for (gzip_part *part = self->parts; part < self->parts + self->part_count; part++) {
        part->is_sound = part->is_sound && members_are_sound(self, part);
        has_sound_part |= part->is_sound;
    }
    return has_sound_part;
}

void gzip_batch_free(gzip_batch *self)
{
    free(self->pieces);
    free(self->placed);
    free(self->members);
}
