/* The first stage: an open file or pipe. */
#ifndef GILLNET_IO_STREAM_FILE_H
#define GILLNET_IO_STREAM_FILE_H

#include "io/stream/stream.h"

#include <sys/stat.h>

#define FILE_WAS_TRUNCATED "the file was truncated while it was being read"

typedef struct file_stream {
    io_stream base;
    int fd;
    bool owns_fd;
    struct stat info;
    bool is_live;   /* not a regular file: reading may wait */
    uint64_t start; /* the descriptor's position when it was opened */
    uint64_t bytes_read;
    _Atomic int64_t allowance; /* for all that is nested in it */
    bool is_paused;
} file_stream;

/* Opens `path`, or stdin for NULL. Gives NULL, with errno, if it cannot. */
file_stream *file_open(const char *path);

/* Copies the rest of `source` to a file without a name, in the folder for temporary files. Gives
 * NULL if it cannot, and `source` then has the reason. */
file_stream *file_spool(io_stream *source);

/* pread() from the file's start, on any thread. */
ptrdiff_t file_read_at(const file_stream *file, void *buffer, size_t size, uint64_t offset);

/* The same, but it gives less than `size` only where the file ends. */
ptrdiff_t file_read_fully_at(const file_stream *file, void *buffer, size_t size, uint64_t offset);

/* False for a pipe, and for a file in /proc, which claims to be empty and is made up as it is read.
 */
bool file_has_size(const file_stream *file);
uint64_t file_size(const file_stream *file);
bool file_has_shrunk(const file_stream *file);

/* As stream_fail(), with errno's message. */
ptrdiff_t stream_fail_with_errno(io_stream *self);

/* NULL unless the stage is a file that has a size. */
const file_stream *as_seekable_file(const io_stream *stage);

/* Of its next byte, from its start. */
static inline uint64_t file_position(const file_stream *file)
{
    return file->bytes_read - stream_size(&file->base);
}

void file_seek(file_stream *file, uint64_t position);

/* True if reading would now pause. */
bool file_would_pause(file_stream *file);

#endif
