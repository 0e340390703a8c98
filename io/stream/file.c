#include "io/stream/file.h"

#include "lib/base/portable.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

enum {
    /* A busy writer refills a pipe sooner than this, so its data stays in whole blocks. */
    REFILL_PATIENCE_MS = 2,
    /* A pipe that has carried this much is made larger. */
    BUSY_PIPE = 96 << 10,
    PIPE_SIZE = 1 << 20
};

static bool is_ready(const file_stream *file, int milliseconds)
{
    return poll(&(struct pollfd){.fd = file->fd, .events = POLLIN}, 1, milliseconds) > 0;
}

ptrdiff_t stream_fail_with_errno(io_stream *self)
{
    char text[64];
    return stream_fail(self, "%s", strerror_r(errno, text, sizeof text));
}

bool file_would_pause(file_stream *file)
{
    file->is_paused = file->is_live && !is_ready(file, file->is_paused ? 0 : REFILL_PATIENCE_MS);
    return file->is_paused;
}

static ptrdiff_t read_file(io_stream *self, void *buffer, size_t size)
{
    file_stream *file = (file_stream *)self;
    if (file_would_pause(file))
        return STREAM_PAUSED;
    ssize_t got = 0;
    do
        got = read(file->fd, buffer, size);
    while (got < 0 && errno == EINTR);
    if (got < 0)
        return errno == EAGAIN ? STREAM_PAUSED : stream_fail_with_errno(self);
    const uint64_t before = file->bytes_read;
    file->bytes_read += (uint64_t)got;
    file->allowance += file->is_live ? ALLOWANCE_PER_BYTE * got : 0;
    if (S_ISFIFO(file->info.st_mode) && before < BUSY_PIPE && before + (uint64_t)got >= BUSY_PIPE)
        fcntl(file->fd, F_SETPIPE_SZ, PIPE_SIZE);
    if (got == 0 && before < file_size(file) && file_has_shrunk(file))
        return stream_fail(self, FILE_WAS_TRUNCATED);
    return got;
}

static void wait_for_file(io_stream *self, int milliseconds)
{
    is_ready((file_stream *)self, milliseconds);
}

static void close_file(io_stream *self)
{
    const file_stream *file = (file_stream *)self;
    if (file->owns_fd)
        close(file->fd);
}

static const stream_ops file_ops = {
    .read = read_file, .destroy = close_file, .wait = wait_for_file};

file_stream *file_open(const char *path)
{
    file_stream *file = stream_create(sizeof *file, &file_ops, NULL);
    if (!file)
        return NULL;
    do
        file->fd = path ? open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC) : STDIN_FILENO;
    while (file->fd < 0 && errno == EINTR);
    if (file->fd < 0) {
        free(file);
        return NULL;
    }
    file->owns_fd = path != NULL;
    if (fstat(file->fd, &file->info) != 0)
        stream_fail_with_errno(&file->base);
    file->is_live = !S_ISREG(file->info.st_mode);
    if (!path && !file->is_live) {
        const off_t position = lseek(file->fd, 0, SEEK_CUR);
        file->start = position > 0 ? (uint64_t)position : 0;
    }
    file->allowance =
        FIRST_ALLOWANCE + ALLOWANCE_PER_BYTE * (int64_t)GN_MIN(file_size(file), UINT64_C(1) << 48);
    return file;
}

file_stream *file_spool(io_stream *source)
{
    const char *folder = getenv("TMPDIR") && *getenv("TMPDIR") ? getenv("TMPDIR") : P_tmpdir;
    char path[PATH_MAX], text[64];
    snprintf(path, sizeof path, "%s/gillnet-XXXXXX", folder);
    file_stream *file = stream_create(sizeof *file, &file_ops, NULL);
    if (!file) {
        stream_fail_for_memory(source);
        return NULL;
    }
    file->fd = mkostemp(path, O_CLOEXEC);
    file->owns_fd = file->fd >= 0;
    ptrdiff_t supply = 1, written = file->owns_fd ? unlink(path) : -1;
    while (written >= 0 && (supply = stream_fill(source, 1, -1)) > 0)
        if ((written = write(file->fd, stream_bytes(source), stream_size(source))) > 0)
            stream_skip(source, (size_t)written);
    if (supply == STREAM_END && fstat(file->fd, &file->info) == 0)
        return file;
    if (supply != STREAM_FAILED)
        stream_fail(source, "cannot copy it to a temporary file in %.100s: %s", folder,
                    strerror_r(errno, text, sizeof text));
    stream_close(&file->base);
    return NULL;
}

ptrdiff_t file_read_at(const file_stream *file, void *buffer, size_t size, uint64_t offset)
{
    ssize_t got = 0;
    do
        got = pread(file->fd, buffer, size, (off_t)(file->start + offset));
    while (got < 0 && errno == EINTR);
    return got;
}

ptrdiff_t file_read_fully_at(const file_stream *file, void *buffer, size_t size, uint64_t offset)
{
    size_t done = 0;
    ptrdiff_t got = 0;
    while (done < size &&
           (got = file_read_at(file, (char *)buffer + done, size - done, offset + done)) > 0)
        done += (size_t)got;
    return got < 0 ? got : (ptrdiff_t)done;
}

uint64_t file_size(const file_stream *file)
{
    const uint64_t end = file->is_live ? 0 : (uint64_t)file->info.st_size;
    return end > file->start ? end - file->start : 0;
}

bool file_has_size(const file_stream *file)
{
    return file_size(file) && file_size(file) >= file->bytes_read;
}

const file_stream *as_seekable_file(const io_stream *stage)
{
    const file_stream *file = (const file_stream *)stage;
    return stage->ops == &file_ops && file_has_size(file) && !*stage->failure ? file : NULL;
}

void file_seek(file_stream *file, uint64_t position)
{
    stream_skip(&file->base, stream_size(&file->base));
    file->base.has_ended = false;
    file->bytes_read = position;
    if (lseek(file->fd, (off_t)(file->start + position), SEEK_SET) < 0)
        stream_fail_with_errno(&file->base);
}

bool file_has_shrunk(const file_stream *file)
{
    struct stat now;
    return !file->is_live && fstat(file->fd, &now) == 0 && now.st_size < file->info.st_size;
}
