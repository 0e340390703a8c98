/* All that one packed file needs on a GPU. Its bytes are unpacked a batch at a time, and one batch
 * is read or searched while the next is unpacked. */
#ifndef GILLNET_IO_GPU_WORKSPACE_H
#define GILLNET_IO_GPU_WORKSPACE_H

#include "io/gpu/queue.h"
#include "io/stream/file.h"

#include <gillnet/gillnet.h>

enum { MOST_READERS = 8 };

typedef struct gpu_workspace {
    gpu_queue unpacking, searching;
    gillnet_scanner *scanner; /* for the texts; it uses this GPU */

    /* On the device. Each is an allocation, so that a memory checker sees its bounds. */
    size_t text_capacity, packed_capacity, scratch_size;
    uint8_t *packed;
    uint8_t *texts[2]; /* a deflate window fits before each */
    uint8_t *scratch;  /* the unpacker's own: twice a text, and room for its tables */
    uint32_t *word;    /* for the answer of a kernel that looks at a text */

    /* Pinned, and made when first needed. */
    struct packed_reader {
        gpu_queue queue;
        uint8_t *buffer;
    } readers[MOST_READERS];
    uint8_t *lines;

    struct gpu_workspace *next;
} gpu_workspace;

/* `text_capacity` is a multiple of 4,096. It takes 4.4 times that. */
gillnet_status workspace_create(const gpu_device *device, const gillnet_dict *dict,
                                size_t text_capacity, gpu_workspace **out, gillnet_error *error);
void workspace_free(gpu_workspace *self);

/* Fills `packed` from the file, on several threads. False if the file or `unpacking` fails. */
bool workspace_load(gpu_workspace *self, const file_stream *file, uint64_t offset, size_t size,
                    size_t threads);

#endif
