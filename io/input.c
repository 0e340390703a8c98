/* Builds an input's stages from what its first bytes turn out to be. input_read.c reads them. */
#include "io/input.h"

#include "io/archive.h"
#include "io/codecs/codecs.h"
#include "io/gpu/stage.h"
#include "io/stream/decode.h"
#include "io/stream/read_ahead.h"
#include "lib/base/transcode.h"
#include "lib/unicode/unicode.h"

#include <stdio.h>
#include <strings.h>

/* All are guesses. */
enum {
    /* What opening a nested member takes from the allowance, so that empty ones have an end too. */
    MEMBER_COST = 16 << 10,
    /* How long a pipe may take to fill the head, which decides whether it is text. */
    HEAD_PATIENCE_MS = 50,
    /* Larger members are searched by all threads, as they are read. */
    SMALL_MEMBER = 4 << 20
};

/* Text has a line's end soon, and a tar's first header has none; a 7z's may, by chance. */
static bool needs_more_to_tell(const io_stream *bytes, const input_options *options)
{
    const unsigned char *head = stream_bytes(bytes);
    const size_t size = stream_size(bytes);
    if (!size || size >= GN_SIGNATURE_REACH || !options || bytes->has_ended)
        return !size;
    const bool is_archive = options->unpacks && gn_format_of(head, size)->kind == GN_ARCHIVE;
    return is_archive ||
           ((options->unpacks || options->obeys_bom) && gn_may_have_signature(head, size)) ||
           (options->unpacks && !options->has_no_lines && !memchr(head, '\n', size) &&
            gn_format_of(head, size)->kind != GN_COMPRESSED);
}

/* `options` is NULL, or says which formats are worth waiting for. */
static void read_head(input *in, const input_options *options)
{
    while (needs_more_to_tell(in->bytes, options) &&
           stream_fill(in->bytes, stream_size(in->bytes) + 1, -1) > 0)
        continue;
    stream_fill(in->bytes, INPUT_HEAD_SIZE, HEAD_PATIENCE_MS);
    in->head = stream_bytes(in->bytes);
    in->head_size = GN_MIN(stream_size(in->bytes), (size_t)INPUT_HEAD_SIZE);
    in->format = gn_format_of(in->head, in->head_size);
}

bool input_open(input *in, const char *path)
{
    return input_open_with(in, path, &(gn_byte_vector){0});
}

bool input_open_with(input *in, const char *path, gn_byte_vector *spare)
{
    file_stream *file = file_open(path);
    if (!file)
        return false;
    swap_bytes(spare, &file->base.buffer);
    *in = (input){file,         &file->base,          .size = file_size(file),
                  .threads = 1, .first_nul = NOWHERE, .first_not_utf8 = NOWHERE};
    read_head(in, NULL);
    return true;
}

/* The end of a name is what is kept, since globs are mostly about that. */
static bool name_member(input *member, const char *outer, const char *name)
{
    const char *own = name ? name : "?";
    const size_t own_length = strlen(own);
    size_t length = (outer ? strlen(outer) + 1 : 0) + own_length;
    char *joined = member->member = malloc(length + 1);
    if (!joined)
        return false;
    stpcpy(outer ? stpcpy(stpcpy(joined, outer), ":") : joined, own);
    if (length >= MEMBER_NAME_SIZE) {
        const char *kept = joined + length - (MEMBER_NAME_SIZE - sizeof "...");
        for (int i = 1; i < GN_LONGEST_CHARACTER && gn_is_continuation((uint8_t)*kept); i++)
            kept++;
        memmove(mempcpy(joined, "...", 3), kept, strlen(kept) + 1);
        length = strlen(joined);
    }
    member->own_name = name ? joined + length - GN_MIN(own_length, length) : NULL;
    return true;
}

static bool end_members(input *outer, const char *failure)
{
    snprintf(outer->failure, sizeof outer->failure, "%s", failure);
    return false;
}

bool input_next_member(input *outer, input *member)
{
    _Atomic int64_t *allowance = &outer->file->allowance;
    archive_member next;
    if (atomic_fetch_sub(allowance, outer->level ? MEMBER_COST : 0) < 0)
        return end_members(outer, PAST_ALLOWANCE);
    if (!archive_next(outer->archive, &next))
        return end_members(outer, archive_failure(outer->archive));
    *member =
        (input){outer->file,  next.bytes,           .level = outer->level + 1, .size = next.size,
                .threads = 1, .first_nul = NOWHERE, .first_not_utf8 = NOWHERE};
    next.bytes->allowance = next.may_expand ? allowance : NULL;
    if (name_member(member, outer->member, next.name))
        return true;
    stream_close(next.bytes);
    return end_members(outer, "out of memory");
}

void input_start_member(input *member)
{
    if (member->size <= SMALL_MEMBER)
        stream_fill(member->bytes, member->size + 1, -1);
    read_head(member, NULL);
}

static void refuse(input *in, const char *why, const char *detail)
{
    in->kind = INPUT_UNSEARCHABLE;
    snprintf(in->failure, sizeof in->failure, "%s%s", why, detail);
}

static bool add_stage(input *in, io_stream *stage)
{
    if (stage)
        in->bytes = stage;
    else
        refuse(in, "out of memory", "");
    return stage != NULL;
}

static void offer_to_gpu(input *in, const input_options *options)
{
    const char *format = in->format->name;
    if (options->batches)
        in->bytes =
            add_batched_stage(in->bytes, format, options->gpus, options->batches, options->number);
    if (!gpu_pool_of(in->bytes))
        in->bytes = add_gpu_stage(in->bytes, format, options->gpus, in->threads);
}

static void decompress(input *in, const input_options *options)
{
    for (int layer = 0; in->format->kind == GN_COMPRESSED && in->kind == INPUT_TEXT; layer++) {
        if (layer == MOST_LEVELS) {
            refuse(in, "it is compressed more often than the limit of 8 levels", "");
        } else if (add_stage(in,
                             find_codec(in->format->name)(in->bytes, layer ? 1 : in->threads))) {
            in->compressions[layer] = in->format->name;
            in->bytes->allowance = layer || in->level ? &in->file->allowance : NULL;
            if (options->gpus && !layer && !in->level)
                offer_to_gpu(in, options);
            read_head(in, options);
        }
    }
}

bool input_begin_again_on_cpu(input *in)
{
    stream_close_up_to(in->bytes, &in->file->base);
    file_seek(in->file, 0);
    in->bytes = &in->file->base;
    in->position = in->utf8_up_to = 0;
    in->first_not_utf8 = NOWHERE;
    *in->failure = '\0';
    read_head(in, NULL);
    if (!add_stage(in, find_codec(*in->compressions)(in->bytes, in->threads)))
        return false;
    read_head(in, NULL);
    return true;
}

static void open_as_archive(input *in, io_stream *source, const char *format)
{
    const file_stream *seekable = !source || input_is_random_access(in) ? in->file : NULL;
    if (in->level == MOST_LEVELS)
        refuse(in, "archives are nested past the limit of 8 levels", "");
    else if ((in->archive = archive_open(source, seekable, format)))
        in->kind = INPUT_ARCHIVE;
    else
        refuse(in, "out of memory", "");
}

static bool is_named(const char *encoding, const char *name)
{
    return strncasecmp(encoding, "UTF", 3) == 0 &&
           strcmp(encoding + 3 + (encoding[3] == '-'), name) == 0;
}

/* A UTF-8 BOM stays, so that offsets are the file's own. */
static void decode(input *in, const input_options *options)
{
    const bool has_bom = options->obeys_bom && in->format->kind == GN_HAS_BOM;
    const char *encoding = has_bom ? in->format->name : options->encoding;
    if (!encoding || is_named(encoding, "8") || !in->head_size)
        return;
    if (is_named(encoding, "16") || is_named(encoding, "32")) {
        refuse(in, "it has no BOM, so --encoding must give the byte order, as in UTF-16LE", "");
        return;
    }
    const size_t bom_size = !has_bom ? 0 : strstr(encoding, "16") ? 2 : 4;
    stream_skip(in->bytes, bom_size);
    if (!add_stage(in, open_decoded(in->bytes, encoding, bom_size, options->advice)))
        return;
    in->encoding = encoding;
    in->had_bom = has_bom;
    read_head(in, NULL);
}

void input_unpack(input *in, const input_options *options)
{
    in->threads = options->threads;
    in->gpus = options->gpus;
    if (needs_more_to_tell(in->bytes, options))
        read_head(in, options);
    if (options->unpacks)
        decompress(in, options);
    if (in->kind != INPUT_TEXT)
        return;
    if (in->level && !in->head_size && *in->bytes->failure)
        refuse(in, in->bytes->failure, "");
    else if (options->unpacks && in->format->kind == GN_OPAQUE)
        refuse(in, in->format->description, " cannot be searched as text; convert or unpack it");
    else if (options->unpacks && in->format->kind == GN_ARCHIVE)
        open_as_archive(in, in->bytes, in->format->name);
    else
        decode(in, options);
}

/* A failure ends the input after its head. */
static bool read_file_end(const input *in, unsigned char *bytes, size_t size)
{
    const ptrdiff_t got = file_read_fully_at(in->file, bytes, size, in->size - size);
    if (got < 0)
        stream_fail_with_errno(in->bytes);
    return got == (ptrdiff_t)size;
}

/* It must end in the record that locates the index, with no comment. */
bool input_ends_in_zip(const input *in)
{
    unsigned char end[ZIP_END_SIZE];
    if (!input_is_random_access(in) || in->size <= sizeof end)
        return false;
    if (in->size == in->head_size)
        memcpy(end, in->head + in->head_size - sizeof end, sizeof end);
    else if (!read_file_end(in, end, sizeof end))
        return false;
    return memcmp(end, ZIP_END, 4) == 0 && !end[sizeof end - 2] && !end[sizeof end - 1];
}

void input_open_zip_at_end(input *in)
{
    *in->failure = '\0';
    open_as_archive(in, NULL, "zip");
}

bool input_has_index(const input *in)
{
    return archive_has_index(in->archive);
}

void input_close(input *in)
{
    if (in->ahead)
        read_ahead_stop(in->ahead);
    archive_close(in->archive);
    stream_close(in->bytes);
    free(in->member);
}

void input_close_keeping(input *in, gn_byte_vector *spare)
{
    if (in->bytes == &in->file->base && !in->ahead && !in->archive &&
        in->bytes->buffer.capacity <= 2 * INPUT_HEAD_SIZE) {
        swap_bytes(spare, &in->bytes->buffer);
        spare->count = 0;
    }
    input_close(in);
}

bool is_known_encoding(const char *name)
{
    /* After //, iconv takes options that would drop or change characters. */
    gn_transcoder trial = {0};
    gillnet_error error;
    const bool is_known = *name && !strchr(name, '/') &&
                          gn_transcoder_open(&trial, name, "UTF-8", &error) == GILLNET_OK;
    gn_transcoder_close(&trial);
    return is_known;
}
