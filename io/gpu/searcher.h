/* What one thread needs to search text that lies on a GPU, and to fetch parts of it. */
#ifndef GILLNET_IO_GPU_SEARCHER_H
#define GILLNET_IO_GPU_SEARCHER_H

#include "io/gpu/queue.h"

#include <gillnet/gillnet.h>

typedef struct gpu_searcher {
    gpu_queue queue; /* keeps any failure */
    gillnet_scanner *scanner;
    uint32_t *word;      /* on the device, for the answer of a kernel that looks at a text */
    size_t largest_copy; /* of text that a search may make on the device */

    /* Made when first needed: text.c's is pinned, and json_lines.c's is on the device. */
    uint8_t *lines, *json_room;

    struct gpu_searcher *next;
} gpu_searcher;

gillnet_status searcher_create(const gpu_device *device, const gillnet_dict *dict,
                               size_t largest_copy, gpu_searcher **out, gillnet_error *error);
void searcher_free(gpu_searcher *self); /* takes NULL */

/* Keeps the status of a call to the scanner, if it says that the GPU has failed. */
void searcher_note(gpu_searcher *self, gillnet_status status, const gillnet_error *error);

typedef struct device_text {
    gpu_searcher *searcher;
    const uint8_t *bytes;
    size_t size;
    bool is_last; /* the input ends there */
} device_text;

#endif
