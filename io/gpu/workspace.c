#include "io/gpu/workspace.h"

#include "io/gpu/arguments.h"
#include "lib/base/status.h"
#include "lib/base/threads.h"

enum {
    READ_SIZE = 1 << 20, /* which goes from a core's caches to the link */
    LEAST_HEADROOM = 32 << 20,
    MOST_HEADROOM = 256 << 20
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
    /* Scanners will need room too: this one for a folded copy of the text, and others for blocks.
     */
    void *headroom =
        queue_allocate(queue, GN_MIN(self->text_capacity, MOST_HEADROOM) + LEAST_HEADROOM, false);
    self->word = queue_allocate(queue, sizeof *self->word, false);
    queue_free(queue, headroom, false);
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
    queue_open(&self->searching, device);
    allocate(self);
    const gpu_queue *failed = self->word ? &self->searching : &self->unpacking;
    const gillnet_scanner_options options = {sizeof options, GILLNET_ENGINE_GPU,
                                             device->gpu->ordinal, .threads = 1};
    const gillnet_status status =
        failed->status != GILLNET_OK
            ? gn_fail(error, failed->status, "%s", failed->error.message)
            : gillnet_scanner_create(dict, &options, &self->scanner, error);
    if (status != GILLNET_OK) {
        workspace_free(self);
        *out = NULL;
    }
    return status;
}

void workspace_free(gpu_workspace *self)
{
    gillnet_scanner_free(self->scanner);
    for (size_t i = 0; i < MOST_READERS; i++) {
        queue_free(&self->unpacking, self->readers[i].buffer, true);
        queue_close(&self->readers[i].queue);
    }
    queue_free(&self->unpacking, self->lines, true);
    queue_free(&self->unpacking, self->scratch, false);
    for (size_t i = 0; i < 2; i++)
        queue_free(&self->unpacking, self->texts[i] ? self->texts[i] - DEFLATE_WINDOW : NULL,
                   false);
    queue_free(&self->unpacking, self->packed, false);
    queue_free(&self->unpacking, self->word, false);
    queue_close(&self->unpacking);
    queue_close(&self->searching);
    free(self);
}

typedef struct loading {
    gpu_workspace *workspace;
    const file_stream *file;
    uint64_t offset;
    size_t size, step;
    atomic_size_t taken;
    atomic_bool has_failed;
} loading;

static bool read_fully(const file_stream *file, uint8_t *to, size_t size, uint64_t offset)
{
    ptrdiff_t got = 0;
    for (size_t done = 0; done < size; done += (size_t)got)
        if ((got = file_read_at(file, to + done, size - done, offset + done)) <= 0)
            return false;
    return true;
}

/* A reader fills one half of its buffer while the other crosses the link. */
static void load_some(void *context, size_t number)
{
    loading *job = context;
    struct packed_reader *reader = &job->workspace->readers[number];
    if (!reader->queue.device) {
        queue_open(&reader->queue, job->workspace->unpacking.device);
        reader->buffer = queue_allocate(&reader->queue, 2 * job->step, true);
    }
    bool goes_on = reader->buffer != NULL;
    for (size_t at, turn = 0;
         goes_on && (at = atomic_fetch_add(&job->taken, job->step)) < job->size; turn++) {
        uint8_t *half = reader->buffer + turn % 2 * job->step;
        const size_t size = GN_MIN(job->step, job->size - at);
        goes_on = read_fully(job->file, half, size, job->offset + at) && queue_wait(&reader->queue);
        queue_upload(&reader->queue, job->workspace->packed + at, half, size);
    }
    if (!queue_wait(&reader->queue) || !goes_on)
        job->has_failed = true;
}

bool workspace_load(gpu_workspace *self, const file_stream *file, uint64_t offset, size_t size,
                    size_t threads)
{
    loading job = {self, file, offset, size, .step = GN_MIN(READ_SIZE, self->packed_capacity / 4)};
    const size_t readers = GN_MIN(GN_MIN(threads, MOST_READERS), size / job.step + 1);
    gn_parallel(readers, readers, load_some, &job);
    for (const struct packed_reader *each = self->readers; each < self->readers + readers; each++) {
        if (each->queue.status != GILLNET_OK) {
            self->unpacking.status = each->queue.status;
            self->unpacking.error = each->queue.error;
        }
    }
    return !job.has_failed;
}
