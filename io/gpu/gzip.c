/* A large gzip file, a batch at a time. */
#include "io/gpu/unpacker.h"

/* Measured on an H100 and a Xeon. Only the rough size matters. */
enum { WARP_SLOWNESS = 20 };

static void load(unpacking *self, size_t wanted)
{
    const size_t size = GN_MIN(file_size(self->file) - self->bit / 8, wanted);
    const bool is_loaded =
        workspace_load(self->workspace, self->file, self->bit / 8, size, self->threads);
    self->loaded = is_loaded ? size : 0;
}

/* Enough to fill a text at this part's ratio, since whatever does not fit is measured again. */
static size_t next_packed_size(const gpu_workspace *space, const gzip_part *part)
{
    const uint64_t filling =
        part->all.end / 8 * (uint64_t)space->text_capacity / (part->all.size + 1);
    return GN_MIN(GN_MAX(filling, space->packed_capacity / 4), space->packed_capacity);
}

/* The next batch crosses the link while this one is resolved. */
static bool unpack(unpacking *self, gzip_batch *batch)
{
    const text_batch *last = &self->last;
    const gzip_part *part = batch->parts;
    if (last->text)
        queue_copy(&self->workspace->unpacking, batch->text - DEFLATE_WINDOW,
                   last->text + last->size - DEFLATE_WINDOW, DEFLATE_WINDOW);
    if (!gzip_batch_measure(batch) ||
        !keeps_up_with_cores(self, batch->longest_work, batch->all_work, WARP_SLOWNESS) ||
        !gzip_batch_inflate(batch))
        return false;
    self->bit += part->all.end - part->first_bit;
    if (!part->all.ends_file)
        load(self, next_packed_size(self->workspace, part));
    return gzip_batch_check(batch);
}

batch_outcome unpack_gzip_batch(unpacking *self, text_batch *out)
{
    if (!self->bit && (self->bit = first_gzip_block(self->file)))
        load(self, self->workspace->packed_capacity);
    gzip_part part = {0, (uint32_t)self->loaded, self->bit % 8, .member = self->member};
    gzip_batch batch = {self->workspace, out->text, &part, 1,
                        .is_last = self->bit / 8 + self->loaded == file_size(self->file)};
    const bool is_sound = self->loaded && unpack(self, &batch);
    gzip_batch_free(&batch);
    self->member = part.member;
    out->size = part.all.size;
    return !is_sound ? BATCH_DECLINED : part.all.ends_file ? BATCH_IS_LAST : BATCH_HAS_MORE;
}
