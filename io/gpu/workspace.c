#include "io/gpu/workspace.h"

#include "io/gpu/arguments.h"
#include "lib/base/status.h"
#include "lib/base/threads.h"

enum {
    READ_SIZE = 1 << 20, /* which goes from a core's caches to the link */
    COPIES_IN_TEXT = 5
};

/* Logs pack about 3 to 1 or better. Data that packs worse just has smaller batches. */
static size_t packed_capacity_for(size_t text_capacity)
{
    return text_capacity / 1024 * 256 + text_capacity / 4096 * 256;
}

static size_t scratch_size_for(size_t text_capacity)
{
    return 2 * text_capacity + text_capacity / 32 + (256 << 10);
}

static void allocate(gpu_workspace *self)
{
    gpu_queue *queue = &self->unpacking;
    self->scratch = queue_allocate(queue, self->scratch_size, false);
    for (size_t i = 0; i < 2; i++) {
        uint8_t *window =
            queue_allocate(queue, DEFLATE_WINDOW + self->text_capacity + GN_LOAD_REACH, false);
        self->texts[i] = window ? window + DEFLATE_WINDOW : NULL;
    }
    self->packed = queue_allocate(queue, self->packed_capacity + PACKED_PADDING, false);
}

gillnet_status workspace_create(const gpu_device *device, const gillnet_dict *dict,
                                size_t text_capacity, gpu_workspace **out, gillnet_error *error)
{
    gpu_workspace *self = *out = calloc(1, sizeof *self);
    if (!self)
        return gn_fail_memory(error, "unpacking on the GPU");
    self->text_capacity = text_capacity;
    self->packed_capacity = packed_capacity_for(text_capacity);
    self->scratch_size = scratch_size_for(text_capacity);
    queue_open(&self->unpacking, device);
    allocate(self);
    const gpu_queue *queue = &self->unpacking;
    const gillnet_status status =
        queue->status != GILLNET_OK
            ? gn_fail(error, queue->status, "%s", queue->error.message)
            : searcher_create(device, dict, text_capacity / COPIES_IN_TEXT, &self->searcher, error);
    if (status != GILLNET_OK) {
        workspace_free(self);
        *out = NULL;
    }
    return status;
}

void workspace_free(gpu_workspace *self)
{
    searcher_free(self->searcher);
    for (size_t i = 0; i < MOST_READERS; i++) {
        queue_free(&self->unpacking, self->readers[i].buffer, true);
        queue_close(&self->readers[i].queue);
    }
    queue_free(&self->unpacking, self->scratch, false);
    for (size_t i = 0; i < 2; i++)
        queue_free(&self->unpacking, self->texts[i] ? self->texts[i] - DEFLATE_WINDOW : NULL,
                   false);
    queue_free(&self->unpacking, self->packed, false);
    queue_close(&self->unpacking);
    free(self);
}

/* ---- Loading ---- */

bool reader_load(packed_reader *reader, const file_stream *file, uint64_t offset, size_t size,
                 size_t at)
{
    for (size_t done = 0; done < size; done += reader->half_size, reader->turn++) {
        uint8_t *half = reader->buffer + reader->turn % 2 * reader->half_size;
        const size_t step = GN_MIN(reader->half_size, size - done);
        if (file_read_fully_at(file, half, step, offset + done) != (ptrdiff_t)step ||
            !queue_wait(&reader->queue))
            return false;
        queue_upload(&reader->queue, reader->packed + at + done, half, step);
    }
    return true;
}

static size_t read_size_for(const gpu_workspace *self)
{
    return GN_MIN(READ_SIZE, self->packed_capacity / 4);
}

typedef struct loading {
    gpu_workspace *workspace;
    size_t count;
    packed_loader *load;
    void *context;
    atomic_size_t taken;
} loading;

static void run_reader(void *context, size_t number)
{
    loading *job = context;
    packed_reader *reader = &job->workspace->readers[number];
    if (!reader->queue.device) {
        queue_open(&reader->queue, job->workspace->unpacking.device);
        reader->half_size = read_size_for(job->workspace);
        reader->buffer = queue_allocate(&reader->queue, 2 * reader->half_size, true);
        reader->packed = job->workspace->packed;
    }
    for (size_t index; reader->queue.status == GILLNET_OK && (index = job->taken++) < job->count;)
        job->load(job->context, index, reader);
    queue_wait(&reader->queue);
}

bool workspace_load_each(gpu_workspace *self, size_t threads, size_t count, packed_loader *load,
                         void *context)
{
    loading job = {self, count, load, .context = context};
    const size_t readers = GN_MIN(GN_MIN(threads, MOST_READERS), count);
    gn_parallel(readers, readers, run_reader, &job);
    for (const packed_reader *each = self->readers; each < self->readers + readers; each++) {
        if (each->queue.status != GILLNET_OK) {
            self->unpacking.status = each->queue.status;
            self->unpacking.error = each->queue.error;
        }
    }
    return self->unpacking.status == GILLNET_OK;
}

typedef struct file_range {
    const file_stream *file;
    uint64_t offset;
    size_t size;
    atomic_bool has_failed;
} file_range;

static void load_step(void *context, size_t index, packed_reader *reader)
{
    file_range *range = context;
    const size_t at = index * reader->half_size, size = GN_MIN(reader->half_size, range->size - at);
    if (!range->has_failed && !reader_load(reader, range->file, range->offset + at, size, at))
        range->has_failed = true;
}

bool workspace_load(gpu_workspace *self, const file_stream *file, uint64_t offset, size_t size,
                    size_t threads)
{
    file_range range = {file, offset, .size = size};
    return workspace_load_each(self, threads, size / read_size_for(self) + 1, load_step, &range) &&
           !range.has_failed;
}
