#include "io/gpu/stage.h"

#include "io/gpu/unpacker.h"
#include "lib/base/portable.h"
#include "lib/base/threads.h"

enum {
    LARGEST_PIECE = 4 << 20,
    FEWEST_PIECES = 16 /* in a batch */,
    HEAD_PIECE = 96 << 10,        /* of a small file, whose rest may never be needed on the host */
    LARGEST_SMALL_TEXT = 16 << 20 /* at once, since a search may copy it */
};

/* How much of each is timed before the GPU may be found slower than the cores. */
#define CPU_SAMPLE_BYTES 16e6
#define GPU_SAMPLE_SECONDS 0.5

typedef struct gpu_stage {
    io_stream base;
    gpu_pool *pool;
    batch_unpacker *unpack;
    enum { WAITS_FOR_GPU, ON_GPU, ENDED, FELL_BACK } state;
    uint64_t given, cpu_end, gpu_end;        /* in the text */
    uint64_t packed_done;                    /* by the CPU */
    double opened, cpu_seconds, gpu_seconds; /* the last is the time spent waiting for batches */

    /* The batch that ends at gpu_end, and the one after it. That and `progress` are the task's. */
    text_batch current, next;
    unpacking progress;
    gn_task task;
    gpu_searcher *searcher; /* the workspace's; a file in a batch with others has only this */
} gpu_stage;

static void unpack_next(void *context)
{
    gpu_stage *self = context;
    uint8_t *const *texts = self->progress.workspace->texts;
    self->next = (text_batch){.text = texts[self->progress.last.text == texts[0]]};
    self->next.outcome = self->unpack(&self->progress, &self->next);
    self->progress.last = self->next;
}

static void return_workspace(gpu_stage *self)
{
    gn_task_wait(&self->task);
    if (self->progress.workspace)
        gpu_pool_return(self->pool, self->progress.workspace, self->gpu_end);
    else if (self->searcher)
        gpu_pool_return_searcher(self->pool, self->searcher, self->gpu_end);
    self->progress.workspace = NULL;
    self->searcher = NULL;
}

static void fall_back(gpu_stage *self)
{
    return_workspace(self);
    self->state = FELL_BACK;
    if (gpu_pool_is_required(self->pool) && gpu_pool_failure(self->pool))
        stream_fail(&self->base, "%s", gpu_pool_failure(self->pool));
}

static bool gpu_is_slower(const gpu_stage *self)
{
    return (double)self->cpu_end > CPU_SAMPLE_BYTES && self->gpu_seconds > GPU_SAMPLE_SECONDS &&
           self->gpu_seconds * (double)self->cpu_end > self->cpu_seconds * (double)self->gpu_end;
}

static void take_batch(gpu_stage *self)
{
    if (self->current.outcome == BATCH_IS_LAST) {
        return_workspace(self);
        self->state = ENDED;
        return;
    }
    const double start = gn_seconds();
    if (self->task.is_started)
        gn_task_wait(&self->task);
    else
        unpack_next(self);
    self->current = self->next;
    self->gpu_seconds += gn_seconds() - start;
    self->gpu_end += self->current.outcome == BATCH_DECLINED ? 0 : self->current.size;
    if (self->current.outcome == BATCH_DECLINED ||
        (self->current.outcome == BATCH_HAS_MORE && gpu_is_slower(self)))
        fall_back(self);
    else if (self->current.outcome == BATCH_HAS_MORE)
        gn_task_start(&self->task, unpack_next, self);
}

/* The GPU would start from the beginning, so the CPU keeps a file that it has nearly finished. */
static void ask_for_gpu(gpu_stage *self)
{
    const uint64_t size = file_size(self->progress.file);
    const uint64_t left = size - GN_MIN(self->packed_done, size);
    if (left >= size / 8 && gpu_pool_may_take(self->pool, left) &&
        (self->progress.workspace = gpu_pool_borrow(self->pool, size, self->progress.threads))) {
        self->searcher = self->progress.workspace->searcher;
        self->state = ON_GPU;
    } else if (gpu_pool_failure(self->pool)) {
        fall_back(self);
    }
}

/* From `behind` bytes before the next that would be given. */
static device_text current_text(const gpu_stage *self, size_t behind)
{
    const size_t left = self->gpu_end - self->given + behind;
    if (self->state != ON_GPU || left > self->current.size)
        return (device_text){0};
    const size_t size = self->progress.workspace ? left : GN_MIN(left, LARGEST_SMALL_TEXT);
    return (device_text){self->searcher, self->current.text + self->current.size - left, size,
                         size == left && self->current.outcome == BATCH_IS_LAST};
}

static device_text next_text(gpu_stage *self)
{
    if (self->state == WAITS_FOR_GPU)
        ask_for_gpu(self);
    while (self->state == ON_GPU && self->gpu_end <= self->given)
        take_batch(self);
    return current_text(self, 0);
}

static ptrdiff_t take_from_cpu(gpu_stage *self, gn_byte_vector *piece)
{
    while (self->cpu_end <= self->given) {
        const ptrdiff_t got = stream_take(self->base.source, piece);
        if (got <= 0) {
            piece->count = 0;
            return got;
        }
        self->cpu_end += piece->count;
    }
    gn_vector_drop_front(piece, piece->count - (self->cpu_end - self->given));
    self->given = self->cpu_end;
    self->cpu_seconds = gn_seconds() - self->opened;
    const uint64_t position = file_position(self->progress.file);
    if (self->state == WAITS_FOR_GPU && position > self->packed_done) {
        gpu_pool_note_progress(self->pool, position - self->packed_done);
        self->packed_done = position;
    }
    return (ptrdiff_t)piece->count;
}

static size_t piece_size(const gpu_stage *self)
{
    const gpu_workspace *space = self->progress.workspace;
    if (space)
        return GN_MIN(LARGEST_PIECE, space->text_capacity / FEWEST_PIECES);
    return GN_MIN(GN_MAX(2 * self->given, HEAD_PIECE), self->searcher->largest_copy);
}

static ptrdiff_t take_text(io_stream *stage, gn_byte_vector *piece)
{
    gpu_stage *self = (gpu_stage *)stage;
    const device_text text = next_text(self);
    if (text.size) {
        const size_t size = GN_MIN(text.size, piece_size(self));
        if (!make_piece(piece, size))
            return stream_fail_for_memory(stage);
        if (queue_download(&text.searcher->queue, piece->items, text.bytes, size)) {
            self->given += piece->count = size;
            return (ptrdiff_t)size;
        }
        fall_back(self);
    }
    return *stage->failure        ? STREAM_FAILED
           : self->state == ENDED ? STREAM_END
                                  : take_from_cpu(self, piece);
}

static void close_gpu_stage(io_stream *stage)
{
    return_workspace((gpu_stage *)stage);
}

static const stream_ops gpu_stage_ops = {.take = take_text, .destroy = close_gpu_stage};

io_stream *add_gpu_stage(io_stream *on_cpu, const char *name, gpu_pool *pool, size_t threads)
{
    const file_stream *file = as_seekable_file(on_cpu->source);
    const bool is_gzip = strcmp(name, "gzip") == 0;
    if (!file || !(is_gzip || strcmp(name, "zstd") == 0))
        return on_cpu;
    gpu_pool_expect(pool, file_size(file));
    gpu_stage *self = gpu_pool_may_take(pool, file_size(file)) && (is_gzip || can_unpack_zstd(file))
                          ? stream_create(sizeof *self, &gpu_stage_ops, on_cpu)
                          : NULL;
    if (!self)
        return on_cpu;
    self->pool = pool;
    self->opened = gn_seconds();
    self->unpack = is_gzip ? unpack_gzip_batch : unpack_zstd_batch;
    self->progress = (unpacking){.file = file, .threads = threads};
    return &self->base;
}

io_stream *add_batched_stage(io_stream *on_cpu, const char *name, gpu_pool *pool,
                             small_files *batches, uint64_t number)
{
    const file_stream *file = as_seekable_file(on_cpu->source);
    if (!file || strcmp(name, "gzip") != 0 || !gpu_pool_could_batch(pool, file_size(file)) ||
        !gpu_pool_may_start(pool))
        return on_cpu;
    gpu_pool_note_progress(pool, file_size(file));
    const device_text text = small_files_find(batches, number, file);
    gpu_stage *self = text.searcher ? stream_create(sizeof *self, &gpu_stage_ops, on_cpu) : NULL;
    if (!self) {
        if (text.searcher)
            gpu_pool_return_searcher(pool, text.searcher, 0);
        return on_cpu;
    }
    self->pool = pool;
    self->state = ON_GPU;
    self->gpu_end = text.size;
    self->current = (text_batch){(uint8_t *)text.bytes, text.size, BATCH_IS_LAST};
    self->progress.file = file;
    self->searcher = text.searcher;
    return &self->base;
}

gpu_pool *gpu_pool_of(const io_stream *stage)
{
    return stage->ops == &gpu_stage_ops ? ((const gpu_stage *)stage)->pool : NULL;
}

device_text gpu_stage_peek(io_stream *stage, size_t behind)
{
    gpu_stage *self = (gpu_stage *)stage;
    behind += stream_size(stage);
    return behind ? current_text(self, behind) : next_text(self);
}

void gpu_stage_skip(io_stream *stage, size_t size)
{
    const size_t buffered = GN_MIN(size, stream_size(stage));
    stream_skip(stage, buffered);
    ((gpu_stage *)stage)->given += size - buffered;
}

bool gpu_stage_has_fallen_back(const io_stream *stage)
{
    return ((const gpu_stage *)stage)->state == FELL_BACK;
}
