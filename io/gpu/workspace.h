/* All that one packed file needs on a GPU. Its bytes are unpacked a batch at a time, and one batch
 * is read or searched while the next is unpacked. */
#ifndef GILLNET_IO_GPU_WORKSPACE_H
#define GILLNET_IO_GPU_WORKSPACE_H

#include "io/gpu/searcher.h"
#include "io/stream/file.h"

enum { MOST_READERS = 8 };

/* Takes packed bytes to the device. It fills one half of its buffer while the other crosses. */
typedef struct packed_reader {
    gpu_queue queue;
    uint8_t *buffer; /* pinned */
    size_t half_size, turn;
    uint8_t *packed; /* the workspace's */
} packed_reader;

typedef struct gpu_workspace {
    gpu_queue unpacking;
    gpu_searcher *searcher;

    /* On the device. Each is an allocation, so that a memory checker sees its bounds. */
    size_t text_capacity, packed_capacity, scratch_size;
    uint8_t *packed;
    uint8_t *texts[2]; /* a deflate window fits before each */
    uint8_t *scratch;  /* the unpacker's own: twice a text, and room for its tables */

    packed_reader readers[MOST_READERS]; /* made when first needed */
    struct gpu_workspace *next;
} gpu_workspace;

/* The device's memory for each byte of `text_capacity`, with what its searcher may take later. */
enum { WORKSPACE_FACTOR = 5 };

/* `text_capacity` is a multiple of 4,096. */
gillnet_status workspace_create(const gpu_device *device, const gillnet_dict *dict,
                                size_t text_capacity, gpu_workspace **out, gillnet_error *error);
void workspace_free(gpu_workspace *self);

/* Fills `packed` from the file, on several threads. False if the file or `unpacking` fails. */
bool workspace_load(gpu_workspace *self, const file_stream *file, uint64_t offset, size_t size,
                    size_t threads);

/* For several files: calls `load` for each index below `count`. False if `unpacking` fails. */
typedef void packed_loader(void *context, size_t index, packed_reader *reader);
bool workspace_load_each(gpu_workspace *self, size_t threads, size_t count, packed_loader *load,
                         void *context);

/* Puts the bytes `at` that place in `packed`. False if the file or the reader fails. */
bool reader_load(packed_reader *reader, const file_stream *file, uint64_t offset, size_t size,
                 size_t at);

#endif
