#include "io/gpu/file_batch.h"

bool file_batch_add(file_batch *self, uint64_t number, const char *path, const struct stat *info)
{
    const batched_file added = {number, self->paths.count, *info};
    self->packed_size += (uint64_t)info->st_size;
    return gn_vector_append(&self->paths, path, strlen(path) + 1) &&
           gn_vector_push(&self->files, added);
}

static int by_number(const void *number, const void *file)
{
    const uint64_t left = *(const uint64_t *)number, right = ((const batched_file *)file)->number;
    return (left > right) - (left < right);
}

const batched_file *file_batch_find(const file_batch *self, uint64_t number)
{
    return bsearch(&number, self->files.items, self->files.count, sizeof(batched_file), by_number);
}

/* Writing to a file, or setting its times, always sets the time of its last change. */
static bool is_unchanged(const batched_file *listed, const file_stream *opened)
{
    const struct stat *was = &listed->info, *is = &opened->info;
    return was->st_dev == is->st_dev && was->st_ino == is->st_ino && was->st_size == is->st_size &&
           was->st_ctim.tv_sec == is->st_ctim.tv_sec && was->st_ctim.tv_nsec == is->st_ctim.tv_nsec;
}

static void load_file(void *context, size_t index, packed_reader *reader)
{
    const file_batch *self = context;
    const batched_file *listed = &self->files.items[index];
    gzip_part *part = &self->parts[index];
    file_stream *file = file_open(self->paths.items + listed->path);
    if (!file || !is_unchanged(listed, file) || !(part->first_bit = first_gzip_block(file)) ||
        !reader_load(reader, file, 0, part->size, part->at))
        part->size = 0;
    stream_close(file ? &file->base : NULL);
}

/* Returns how many fit. */
static size_t lay_out(file_batch *self)
{
    const size_t cell = gzip_cell_size(self->workspace);
    size_t count = 0;
    for (size_t at = 0; count < self->files.count; count++) {
        const size_t size = (size_t)self->files.items[count].info.st_size;
        if (at + size > self->workspace->packed_capacity)
            break;
        self->parts[count] = (gzip_part){(uint32_t)at, .size = (uint32_t)size};
        at += (size / cell + 1) * cell;
    }
    return count;
}

void file_batch_unpack(file_batch *self, size_t threads)
{
    self->parts = calloc(self->files.count, sizeof *self->parts);
    if (!self->parts)
        return;
    gzip_batch batch = {self->workspace, self->workspace->texts[0], self->parts,
                        lay_out(self),   .is_last = true,           .needs_whole = true};
    const bool has_text =
        batch.part_count &&
        workspace_load_each(self->workspace, threads, batch.part_count, load_file, self) &&
        gzip_batch_measure(&batch) && gzip_batch_inflate(&batch) && gzip_batch_check(&batch);
    gzip_batch_free(&batch);
    double text = 0, packed = 0;
    for (size_t i = 0; i < batch.part_count; i++) {
        gzip_part *part = &self->parts[i];
        part->is_sound &= has_text;
        text += part->is_sound ? part->all.size : 0;
        packed += part->is_sound ? part->size : 0;
    }
    self->ratio = has_text ? text / packed : 0;
}

device_text file_batch_text(const file_batch *self, const batched_file *found,
                            const file_stream *opened)
{
    const gzip_part *part = self->parts ? &self->parts[found - self->files.items] : NULL;
    if (!part || !part->is_sound || !is_unchanged(found, opened))
        return (device_text){0};
    return (device_text){NULL, self->workspace->texts[0] + part->offset, part->all.size, true};
}

void file_batch_free(file_batch *self)
{
    gn_vector_free(&self->files);
    gn_vector_free(&self->paths);
    free(self->parts);
}
