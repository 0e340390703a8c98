/* One batch of zstd frames on the GPU, by NVIDIA's nvCOMP. That is not free software, so it is
 * opened at run time if it is there, and the little that is called is declared here.
 *
 * nvCOMP does not look for damage, and takes no notice of a frame's checksum. So it is given only
 * frames that have one, and a kernel of ours checks them. */
#include "io/codecs/frames.h"
#include "io/gpu/arguments.h"
#include "io/gpu/unpacker.h"

#include <dlfcn.h>
#include <pthread.h>

enum {
    MOST_FRAMES = 4096,
    /* A batch must hold dozens, since each frame gets only a few warps. */
    LARGEST_FRAME = 16 << 20,
    FRAME_SLOWNESS = 6 /* measured on an H100 and a Xeon */
};

typedef struct nvcomp_options {
    int backend;
    char reserved[60];
} nvcomp_options;

/* Each returns 0 on success. Both are NULL without the library. */
static struct {
    int (*scratch_size)(const uint8_t *const *packed, const size_t *packed_sizes, size_t frames,
                        size_t largest_text, size_t *size, size_t all_text, nvcomp_options options,
                        int *statuses, CUstream stream);
    int (*decompress)(const uint8_t *const *packed, const size_t *packed_sizes, const size_t *rooms,
                      size_t *sizes, size_t frames, void *scratch, size_t scratch_size,
                      const uint8_t *const *texts, nvcomp_options options, int *statuses,
                      CUstream stream);
} nvcomp;

/* The same on the host and on the device. */
typedef struct frame_table {
    const uint8_t *packed[MOST_FRAMES], *texts[MOST_FRAMES];
    size_t packed_sizes[MOST_FRAMES], rooms[MOST_FRAMES], sizes[MOST_FRAMES];
    int statuses[MOST_FRAMES];
} frame_table;

typedef struct zstd_batch {
    unpacking *file;
    uint8_t *text;
    frame_table table;
    bool fills_room[MOST_FRAMES]; /* its header states its size */
    size_t count, packed_size, room, largest;
} zstd_batch;

static void load_nvcomp(void)
{
    void *library = dlopen("libnvcomp.so.6", RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        return;
    *(void **)&nvcomp.scratch_size = dlsym(library, "nvcompBatchedZstdDecompressGetTempSizeSync");
    *(void **)&nvcomp.decompress = dlsym(library, "nvcompBatchedZstdDecompressAsync");
}

static bool measure_frame(const file_stream *file, uint64_t offset, frame_size *frame)
{
    return measure_frame_in_file(file, offset, &zstd_frames, LARGEST_FRAME, frame) &&
           (frame->is_skipped || frame->has_checksum);
}

bool can_unpack_zstd(const file_stream *file)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    frame_size frame;
    return measure_frame(file, 0, &frame) && pthread_once(&once, load_nvcomp) == 0 &&
           nvcomp.scratch_size && nvcomp.decompress;
}

static size_t scratch_for_nvcomp(const gpu_workspace *space)
{
    return space->scratch_size - sizeof(frame_table);
}

static bool has_room(const zstd_batch *self, const frame_size *frame)
{
    const gpu_workspace *space = self->file->workspace;
    return self->count < MOST_FRAMES &&
           self->packed_size + frame->packed <= space->packed_capacity &&
           self->room + frame->unpacked <= space->text_capacity;
}

static void choose_frames(zstd_batch *self)
{
    const unpacking *file = self->file;
    frame_table *table = &self->table;
    for (frame_size frame; measure_frame(file->file, file->bit / 8 + self->packed_size, &frame) &&
                           has_room(self, &frame);
         self->packed_size += frame.packed) {
        if (frame.is_skipped)
            continue;
        table->packed[self->count] = file->workspace->packed + self->packed_size;
        table->packed_sizes[self->count] = frame.packed;
        table->texts[self->count] = self->text + self->room;
        self->fills_room[self->count] = frame.is_exact;
        table->rooms[self->count++] = frame.unpacked;
        self->room += frame.unpacked;
        self->largest = GN_MAX(self->largest, frame.unpacked);
    }
}

/* nvCOMP's bound for any frames is several times what it needs for these, so it is asked about
 * them. The last are left for the next batch until the rest fit. */
static bool fit_scratch(zstd_batch *self, frame_table *there)
{
    const gpu_workspace *space = self->file->workspace;
    for (size_t needed = 0; self->count;) {
        if (nvcomp.scratch_size(there->packed, there->packed_sizes, self->count, self->largest,
                                &needed, self->room, (nvcomp_options){0}, there->statuses,
                                space->unpacking.stream) != 0)
            return false;
        if (needed <= scratch_for_nvcomp(space))
            return true;
        if (!(self->count = self->count * scratch_for_nvcomp(space) / needed))
            return false;
        self->packed_size = (size_t)(self->table.packed[self->count] - space->packed);
        self->room = (size_t)(self->table.texts[self->count] - self->text);
    }
    return true;
}

static bool decompress_frames(zstd_batch *self)
{
    gpu_workspace *space = self->file->workspace;
    gpu_queue *queue = &space->unpacking;
    frame_table *there = (frame_table *)space->scratch;
    queue_upload(queue, there, &self->table, sizeof *there);
    const bool has_started =
        queue->status == GILLNET_OK && fit_scratch(self, there) &&
        (!self->count ||
         nvcomp.decompress(there->packed, there->packed_sizes, there->rooms, there->sizes,
                           self->count, there + 1, scratch_for_nvcomp(space), there->texts,
                           (nvcomp_options){0}, there->statuses, queue->stream) == 0);
    if (!queue_wait(queue) || !has_started)
        return false;
    const frame_arguments arguments = {there->packed, there->packed_sizes, there->texts,
                                       there->rooms, there->sizes};
    queue_launch(queue, CHECK_FRAMES, self->count, WARP, &arguments);
    bool is_sound = queue_download(queue, &self->table, there, sizeof *there);
    for (size_t i = 0; i < self->count; i++)
        is_sound = is_sound && !self->table.statuses[i] && self->table.sizes[i] != SIZE_MAX &&
                   (!self->fills_room[i] || self->table.sizes[i] == self->table.rooms[i]);
    return is_sound;
}

/* A frame that does not state its size may have left part of its room empty. */
static bool close_gaps(const zstd_batch *self, size_t *size)
{
    gpu_workspace *space = self->file->workspace;
    const frame_table *table = &self->table;
    size_t in_place = 0, moved = 0;
    for (size_t i = 0; i < self->count; i++) {
        if (!moved && table->texts[i] == self->text + in_place) {
            in_place += table->sizes[i];
        } else if (table->sizes[i]) {
            queue_copy(&space->unpacking, space->scratch + moved, table->texts[i], table->sizes[i]);
            moved += table->sizes[i];
        }
    }
    if (moved)
        queue_copy(&space->unpacking, self->text + in_place, space->scratch, moved);
    *size = in_place + moved;
    return queue_wait(&space->unpacking);
}

/* nvCOMP works in the context that is current. */
batch_outcome unpack_zstd_batch(unpacking *self, text_batch *out)
{
    gpu_queue *queue = &self->workspace->unpacking;
    if ((queue->status = gillnet_gpu_push(queue->device->gpu, &queue->error)) != GILLNET_OK)
        return BATCH_DECLINED;
    zstd_batch *batch = calloc(1, sizeof *batch);
    if (batch) {
        batch->file = self;
        batch->text = out->text;
        choose_frames(batch);
    }
    const bool is_sound =
        batch && batch->packed_size &&
        keeps_up_with_cores(self, (double)batch->largest, (double)batch->room, FRAME_SLOWNESS) &&
        workspace_load(self->workspace, self->file, self->bit / 8, batch->packed_size,
                       self->threads) &&
        decompress_frames(batch) && close_gaps(batch, &out->size);
    self->bit += is_sound ? 8 * batch->packed_size : 0;
    free(batch);
    gillnet_gpu_pop(queue->device->gpu);
    return !is_sound                                ? BATCH_DECLINED
           : self->bit / 8 == file_size(self->file) ? BATCH_IS_LAST
                                                    : BATCH_HAS_MORE;
}
