#include "io/gpu/searcher.h"

#include "lib/base/status.h"

#include <stdlib.h>

gillnet_status searcher_create(const gpu_device *device, const gillnet_dict *dict,
                               size_t largest_copy, gpu_searcher **out, gillnet_error *error)
{
    gpu_searcher *self = *out = calloc(1, sizeof *self);
    if (!self)
        return gn_fail_memory(error, "searching on the GPU");
    self->largest_copy = largest_copy;
    queue_open(&self->queue, device);
    self->word = queue_allocate(&self->queue, sizeof *self->word, false);
    /* The scanner may copy a block, to fold its case. */
    const gillnet_scanner_options options = {sizeof options, GILLNET_ENGINE_GPU,
                                             device->gpu->ordinal, .threads = 1,
                                             .block_size = largest_copy};
    const gillnet_status status =
        self->word ? gillnet_scanner_create(dict, &options, &self->scanner, error)
                   : gn_fail(error, self->queue.status, "%s", self->queue.error.message);
    if (status != GILLNET_OK) {
        searcher_free(self);
        *out = NULL;
    }
    return status;
}

void searcher_free(gpu_searcher *self)
{
    if (!self)
        return;
    gillnet_scanner_free(self->scanner);
    queue_free(&self->queue, self->lines, true);
    queue_free(&self->queue, self->json_room, false);
    queue_free(&self->queue, self->word, false);
    queue_close(&self->queue);
    free(self);
}

void searcher_note(gpu_searcher *self, gillnet_status status, const gillnet_error *error)
{
    if (status != GILLNET_OK && status != GILLNET_STOPPED && status != GILLNET_LIMIT) {
        self->queue.status = status;
        self->queue.error = *error;
    }
}
