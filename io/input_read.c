/* Passes an input's text to the library or a reader, by the fastest way that its stages allow. */
#include "io/input.h"
#include "io/input_gpu.h"
#include "io/stream/read_ahead.h"
#include "lib/unicode/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum {
    /* A piece that is still in the core's own cache when it is checked. */
    CACHED_PIECE = 256 << 10,
    LOOK_AHEAD = 2 * GN_LONGEST_CHARACTER,
    /* The library reads at most this far behind what has been delivered. */
    KEPT_BEHIND = 64 << 10,
    USUAL_RATIO = 3 /* of text to its packed size, at least */
};

/* ---- Failures ---- */

void input_note_truncation(input *in)
{
    snprintf(in->failure, sizeof in->failure, FILE_WAS_TRUNCATED);
}

bool input_has_shrunk(input *in)
{
    const bool has_shrunk = file_has_shrunk(in->file);
    if (has_shrunk)
        input_note_truncation(in);
    return has_shrunk;
}

void input_note_bad_utf8(input *in)
{
    snprintf(in->failure, sizeof in->failure,
             "byte %" PRIu64 " is not UTF-8, and entries beyond ASCII are missed in another "
             "encoding; name it with --encoding",
             (uint64_t)in->first_not_utf8);
}

void input_note_read_error(input *in, int error)
{
    char text[64];
    if (in->utf8 == UTF8_REQUIRED && in->first_not_utf8 != NOWHERE)
        input_note_bad_utf8(in);
    else
        snprintf(in->failure, sizeof in->failure, "%s", strerror_r(error, text, sizeof text));
}

/* ---- What is done to each piece, on whichever thread reads it ---- */

static void lower_to(_Atomic uint64_t *first, uint64_t offset)
{
    for (uint64_t was = *first; offset < was && !atomic_compare_exchange_weak(first, &was, offset);)
        continue;
}

static void find_nuls(input *in, unsigned char *bytes, size_t size, uint64_t offset)
{
    const unsigned char *nul = memchr(bytes, '\0', size);
    if (!nul)
        return;
    size_t at = (size_t)(nul - bytes);
    lower_to(&in->first_nul, offset + at);
    if (!in->nuls_end_lines)
        return;
    enum { VECTOR = 32 };
    for (; size - at >= VECTOR; at += VECTOR)
        for (size_t i = 0; i < VECTOR; i++)
            bytes[at + i] = bytes[at + i] ? bytes[at + i] : '\n';
    for (; at < size; at++)
        bytes[at] = bytes[at] ? bytes[at] : '\n';
}

/* How far `bytes` are UTF-8, going on into `after`, which follows them. */
static size_t utf8_prefix_across(const unsigned char *bytes, size_t size,
                                 const unsigned char *after, size_t after_size)
{
    const size_t valid = gn_utf8_prefix(bytes, size), left = size - valid;
    if (left >= GN_LONGEST_CHARACTER)
        return valid;
    unsigned char joined[GN_LONGEST_CHARACTER + LOOK_AHEAD];
    after_size = GN_MIN(after_size, (size_t)LOOK_AHEAD);
    memcpy(mempcpy(joined, bytes + valid, left), after, after_size);
    return valid + gn_utf8_prefix(joined, left + after_size);
}

/* Returns how much of the piece may be used, or -1 if none. */
static ptrdiff_t finish_piece(input *in, unsigned char *bytes, size_t size, uint64_t offset)
{
    if (in->watches_for_nuls)
        find_nuls(in, bytes, size, offset);
    const uint64_t limit = in->utf8 == UTF8_REQUIRED ? in->first_not_utf8 : NOWHERE;
    errno = EILSEQ;
    return limit > offset ? (ptrdiff_t)GN_MIN(size, limit - offset) : -1;
}

void input_watch_for_nuls(input *in, bool end_lines)
{
    in->watches_for_nuls = true;
    in->nuls_end_lines = end_lines;
    find_nuls(in, (unsigned char *)in->head, in->head_size, 0);
}

/* ---- Reading in order ---- */

/* A thread that waits for a pipe could not be stopped. */
void input_read_ahead(input *in)
{
    if (!in->ahead && !in->file->is_live && !in->bytes->has_ended)
        in->ahead = read_ahead_start(in->bytes, in->position);
}

/* A character that the piece cuts is judged now, so that no part of a bad one is given out. */
static void check_next_piece(input *in, const unsigned char *bytes, size_t size)
{
    const uint64_t end = in->position + size;
    if (in->utf8_up_to >= end || in->first_not_utf8 != NOWHERE)
        return;
    in->utf8_up_to += gn_utf8_prefix(bytes + (in->utf8_up_to - in->position), end - in->utf8_up_to);
    const size_t left = end - in->utf8_up_to;
    for (size_t more = 1; in->utf8_up_to < end && left + more <= GN_LONGEST_CHARACTER &&
                          stream_fill(in->bytes, more, -1) > 0;
         more++)
        in->utf8_up_to +=
            utf8_prefix_across(bytes + size - left, left, stream_bytes(in->bytes), more);
    const bool is_cut_by_failure = end - in->utf8_up_to < GN_LONGEST_CHARACTER &&
                                   !stream_size(in->bytes) && *in->bytes->failure;
    if (in->utf8_up_to < end && !is_cut_by_failure)
        in->first_not_utf8 = in->utf8_up_to;
}

static ptrdiff_t read_next(input *in, void *buffer, size_t size)
{
    if (in->ahead) {
        read_ahead_release(in->ahead, in->position);
        return input_read_at(in, buffer, size, in->position);
    }
    if (in->utf8 == UTF8_REQUIRED && in->first_not_utf8 <= in->position)
        return -1;
    ptrdiff_t got = 0;
    while ((got = stream_read(in->bytes, buffer, size)) == STREAM_PAUSED)
        stream_wait(in->bytes, -1);
    if (got > 0 && in->utf8)
        check_next_piece(in, buffer, (size_t)got);
    return got > 0 ? finish_piece(in, buffer, (size_t)got, in->position) : got;
}

ptrdiff_t input_read(input *in, void *buffer, size_t size)
{
    if (in->kind == INPUT_ARCHIVE && !*in->failure)
        snprintf(in->failure, sizeof in->failure, "this is %s", in->format->description);
    const ptrdiff_t got = *in->failure ? -1 : read_next(in, buffer, size);
    if (got >= 0) {
        in->position += (uint64_t)got;
        return got;
    }
    if (in->utf8 == UTF8_REQUIRED && in->first_not_utf8 <= in->position)
        input_note_bad_utf8(in);
    else if (!*in->failure)
        snprintf(in->failure, sizeof in->failure, "%s", in->bytes->failure);
    errno = EIO;
    return -1;
}

bool input_would_block(input *in)
{
    io_stream *bytes = in->bytes;
    if (!in->file->is_live || stream_size(bytes) || bytes->has_ended || *bytes->failure ||
        *in->failure)
        return false;
    return bytes == &in->file->base ? file_would_pause(in->file)
                                    : stream_fill(bytes, 1, 0) == STREAM_PAUSED;
}

/* ---- Reading anywhere ---- */

bool input_is_random_access(const input *in)
{
    return as_seekable_file(in->bytes) != NULL;
}

static ptrdiff_t read_unchecked(const input *in, void *buffer, size_t size, uint64_t offset)
{
    if (!in->ahead)
        return file_read_at(in->file, buffer, size, offset);
    const ptrdiff_t got = read_ahead_at(in->ahead, buffer, size, offset);
    errno = EIO;
    return got;
}

/* A piece answers for the characters that start in it or just after it. So it can pass over its own
 * first bytes, if they may be the rest of a character. */
static void check_any_piece(input *in, const unsigned char *bytes, size_t size, uint64_t offset)
{
    unsigned char after[LOOK_AHEAD];
    size_t after_size = 0, skipped = 0;
    ptrdiff_t got = 1;
    for (; after_size < LOOK_AHEAD && got > 0; after_size += got > 0 ? (size_t)got : 0)
        got = read_unchecked(in, after + after_size, LOOK_AHEAD - after_size,
                             offset + size + after_size);
    while (offset && skipped < GN_MIN(size, GN_LONGEST_CHARACTER - 1) &&
           gn_is_continuation(bytes[skipped]))
        skipped++;
    const size_t valid =
        skipped + utf8_prefix_across(bytes + skipped, size - skipped, after, after_size);
    /* Unless the text ends there, the last bytes at hand may be a character that is cut. */
    if (skipped < size && valid + (got ? GN_LONGEST_CHARACTER - 1 : 0) < size + after_size)
        lower_to(&in->first_not_utf8, offset + valid);
}

ptrdiff_t input_read_at(input *in, void *buffer, size_t size, uint64_t offset)
{
    if (!in->watches_for_nuls && !in->utf8)
        return read_unchecked(in, buffer, size, offset);
    const ptrdiff_t got = read_unchecked(in, buffer, GN_MIN(size, CACHED_PIECE), offset);
    if (got > 0 && in->utf8 && offset < in->first_not_utf8)
        check_any_piece(in, buffer, (size_t)got, offset);
    return got > 0 ? finish_piece(in, buffer, (size_t)got, offset) : got;
}

void input_seek(input *in, uint64_t offset)
{
    file_seek(in->file, offset);
    in->position = offset;
}

void input_leave_at(input *in, uint64_t offset)
{
    const file_stream *file = in->file;
    if (file->owns_fd || file->is_live || in->level)
        return;
    if (offset == NOWHERE || in->bytes != &file->base)
        lseek(file->fd, 0, SEEK_END);
    else
        lseek(file->fd, (off_t)(file->start + offset), SEEK_SET);
}

/* ---- Scanning ---- */

static gillnet_status scan_buffered(input *in, gillnet_scanner *scanner, const gillnet_query *query,
                                    uint64_t *total, gillnet_error *error)
{
    unsigned char *bytes = (unsigned char *)stream_bytes(in->bytes);
    const size_t size = stream_size(in->bytes);
    if (in->watches_for_nuls)
        find_nuls(in, bytes + in->head_size, size - in->head_size, in->head_size);
    const size_t good = in->utf8 ? gn_utf8_prefix(bytes, size) : size;
    in->first_not_utf8 = good < size ? good : NOWHERE;
    return gillnet_scan_buffer(scanner, bytes, size, query, total, error);
}

static ptrdiff_t source_read_at(void *in, void *buffer, size_t size, uint64_t offset)
{
    return input_read_at(in, buffer, size, offset);
}

typedef struct relay {
    read_ahead *ahead;
    const gillnet_query *query;
} relay;

static bool relay_results(void *context, const gillnet_results *results)
{
    const gillnet_query *query = ((relay *)context)->query;
    return query->on_results(query->context, results);
}

static bool release_delivered(void *context, uint64_t bytes_done)
{
    const relay *to = context;
    if (to->ahead)
        read_ahead_release(to->ahead, bytes_done - GN_MIN(bytes_done, KEPT_BEHIND));
    return !to->query->on_progress || to->query->on_progress(to->query->context, bytes_done);
}

/* The library's threads read the file itself, or else what has been read ahead. */
static gillnet_status scan_in_parallel(input *in, gillnet_scanner *scanner,
                                       const gillnet_query *query, uint64_t *total,
                                       gillnet_error *error)
{
    const gillnet_source source = {sizeof source, in, .read_at = source_read_at,
                                   .expected_size =
                                       in->size * (*in->compressions ? USUAL_RATIO : 1)};
    gillnet_query relayed = *query;
    relayed.context = &(relay){in->ahead, query};
    relayed.on_results = query->on_results ? relay_results : NULL;
    relayed.on_progress = release_delivered;
    const gillnet_status status = gillnet_scan_source(scanner, &source, &relayed, total, error);
    if (in->ahead)
        read_ahead_stop(in->ahead);
    in->ahead = NULL;
    if (status == GILLNET_IO_ERROR && in->utf8 == UTF8_REQUIRED && in->first_not_utf8 != NOWHERE)
        input_note_bad_utf8(in);
    else if (status == GILLNET_IO_ERROR)
        snprintf(in->failure, sizeof in->failure, "%s", in->bytes->failure);
    return status == GILLNET_OK && input_has_shrunk(in) ? GILLNET_IO_ERROR : status;
}

static ptrdiff_t source_read(void *in, void *buffer, size_t size)
{
    return input_read(in, buffer, size);
}

static bool source_would_block(void *in)
{
    return input_would_block(in);
}

/* This is the one place that knows how a stage's bytes reach the library. */
gillnet_status input_scan(input *in, gillnet_scanner *scanner, const gillnet_query *query,
                          uint64_t *total, gillnet_error *error)
{
    if (in->bytes->has_ended && in->utf8 != UTF8_REQUIRED)
        return scan_buffered(in, scanner, query, total, error);
    if (can_scan_on_device(in, query))
        return scan_on_device(in, scanner, query, total, error);
    if (in->threads > 1 && in->bytes->ops->take)
        input_read_ahead(in);
    if (in->ahead || input_is_random_access(in))
        return scan_in_parallel(in, scanner, query, total, error);
    const gillnet_source source = {sizeof source, in, source_read,
                                   .would_block = source_would_block};
    return gillnet_scan_source(scanner, &source, query, total, error);
}
