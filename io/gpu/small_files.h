/* Unpacks many small gzip files in one batch, ahead of the threads that will open them.
 *
 * A command's inputs are numbered in the order that they are taken. A file's text is only used if
 * the file that its thread opens is the same, unchanged. Any other is left to the CPU, as is one
 * that is damaged or finds no room. Any thread may make these calls. */
#ifndef GILLNET_IO_GPU_SMALL_FILES_H
#define GILLNET_IO_GPU_SMALL_FILES_H

#include "io/gpu/gpu_pool.h"
#include "io/gpu/searcher.h"
#include "io/stream/file.h"

typedef struct small_files small_files;

/* Gives the next input's path, or "" for one that is no file to search, or NULL at the end. */
typedef const char *input_lister(void *context);

/* NULL if memory ran out. */
small_files *small_files_create(gpu_pool *pool, size_t threads, input_lister *list, void *context);
void small_files_free(small_files *self); /* takes NULL */

/* The text of that input, which may need waiting for, or none. The caller returns its searcher. */
device_text small_files_find(small_files *self, uint64_t number, const file_stream *file);

/* For every input that was taken, once it is closed. */
void small_files_release(small_files *self, uint64_t number);

#endif
