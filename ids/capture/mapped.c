#include "ids/capture/mapped.h"

#include <sys/mman.h>

/* These are guesses. A declaration in pcapng wastes the blocks that were decoded ahead of it, so a
 * file with many is read in order instead. */
enum {
    SMALLEST_MAPPED_FILE = 1024 * 1024,
    FREE_RESTARTS = 8,
    BYTES_FOR_A_RESTART = 256 * 1024 * 1024
};

/* Returns where it stopped. */
static size_t pump_records(capture *self, const record_file *file, const layout *form)
{
    const span all = {(const uint8_t *)file->mapping->bytes, file->size};
    size_t at = form->first_record;
    for (size_t starts = 0; starts <= FREE_RESTARTS + at / BYTES_FOR_A_RESTART; starts++) {
        const size_t declared = read_declarations(form, span_after(all, at));
        at += declared;
        if (self->is_refused || (starts && !declared))
            break;
        self->is_refused |= !pipeline_add_records(self->destination, file, &at, &self->meter);
    }
    return at;
}

bool pump_mapped_frames(capture *self, const layout *form, input *in)
{
    const size_t size = (size_t)in->size;
    if (self->filter || !input_is_random_access(in) || in->file->start ||
        size < SMALLEST_MAPPED_FILE)
        return false;
    mapped_file *mapped = form->section || form->first_record ? map_file(in->file->fd, size) : NULL;
    if (!mapped)
        return false;
    madvise((void *)mapped->bytes, size, MADV_SEQUENTIAL);
    const record_file file = {mapped, size, form, read_record, guess_record};
    input_seek(in, pump_records(self, &file, form));
    pipeline_unmap_later(self->destination, mapped);
    input_has_shrunk(in);
    return true;
}
