/* One ordinary gzip stream on many threads. It is cut into pieces, and each takes four steps:
 *
 *   1. A thread guesses where the piece's first block starts, and decodes from there (deflate.h).
 *   2. In order, the reading thread accepts a guess that starts exactly where the blocks before it
 *      ended. Whatever no such guess covers it decodes itself, so a wrong guess costs only time.
 *      It resolves the last 32 KiB, which are the next piece's window.
 *   3. A thread resolves all the symbols to bytes, and takes their CRC.
 *   4. In order, the reading thread joins the CRCs, and checks each member's.
 *
 * Wherever step 2 cannot go on, ISA-L takes over for good: at the last piece, at damage, at a block
 * of several megabytes, and when a pipe is slow. So ISA-L says what a damaged stream gives. */
#include "io/codecs/gzip.h"
#include "io/stream/pool.h"
#include "io/stream/ranges.h"
#include "lib/base/portable.h"

#include <libdeflate.h>
#include <zlib.h>

enum {
    /* Pieces are sized to unpack to about this. Finding a block then takes a twentieth of the time.
     */
    UNPACKED_PIECE = 2 << 20,
    SMALLEST_PIECE = 64 << 10,
    LARGEST_PIECE = 1 << 20,
    /* In pieces: what must be there for splitting to start, and what step 2 may look through. */
    LOOKAHEAD = 2,
    /* A piece's last block runs on into the next. Most are far shorter than this. */
    OVERLAP = 128 << 10,
    PIPE_PATIENCE_MS = 250,
    /* Fewer threads lack the memory for their spare jobs to hold larger pieces, as of zeros. */
    THREADS_FOR_ANY_PIECE = 8,
    MOST_SYMBOLS_ON_FEW = 6 << 20
};

_Static_assert((int)STREAM_PADDING >= (int)DEFLATE_PADDING, "step 2 decodes the source's buffer");

typedef struct guess {
    uint64_t offset; /* of `packed` in the source */
    size_t own_size; /* without the overlap */
    byte_range packed;
    deflate_output blocks;
} guess;

typedef struct resolution {
    deflate_output blocks;
    unsigned char byte_of[FIRST_MARKER + DEFLATE_WINDOW];
    gn_byte_vector bytes;
    GN_VECTOR(uint32_t) crcs; /* of the bytes up to each member's end, and of the rest */
    bool is_done;
} resolution;

typedef struct split_stream {
    io_stream base;
    job_pool *guesses, *resolutions;
    size_t piece_size, largest_piece, overlap;
    bool sizes_pieces, has_few_threads;
    uint64_t cut; /* the offset of the next piece */
    bool is_cutting, is_splitting;

    /* Step 2 has reached this bit of the source, which keeps every byte from there on. */
    uint64_t position;
    uint64_t bits_guessed;
    unsigned char window[DEFLATE_WINDOW];

    uint32_t crc, size; /* of the member, as far as step 4 has come */
    decoder serial;
} split_stream;

/* ---- Step 1 ---- */

static void make_guess(void *job)
{
    guess *self = job;
    const gn_byte_vector *bytes = &self->packed.bytes;
    const bool is_loaded = load_range(&self->packed);
    deflate_from_guess((deflate_input){(unsigned char *)bytes->items, bytes->count},
                       is_loaded ? 8 * (uint64_t)self->own_size : 0, &self->blocks);
}

static void destroy_guess(void *job)
{
    free(((guess *)job)->packed.bytes.items);
    deflate_output_free(&((guess *)job)->blocks);
}

static void cut_pieces(split_stream *self)
{
    io_stream *packed = self->base.source;
    for (guess *next; self->is_cutting && (next = pool_vacant(self->guesses));) {
        self->cut = GN_MAX(self->cut, self->position / 8);
        const size_t at = self->cut - self->position / 8, size = self->piece_size + self->overlap;
        self->is_cutting = source_has(packed, at + size, PIPE_PATIENCE_MS) &&
                           choose_range(packed, at, size, &next->packed);
        if (!self->is_cutting)
            return;
        next->offset = self->cut;
        next->own_size = self->piece_size;
        self->cut += self->piece_size;
        pool_submit(self->guesses);
    }
}

/* ---- Step 3 ---- */

static void resolve(const unsigned char *restrict byte_of, const uint16_t *restrict symbols,
                    size_t count, unsigned char *restrict out)
{
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++)
        out[i] = byte_of[symbols[i]];
}

static void make_resolution(void *job)
{
    enum { CACHED = 64 << 10 };
    resolution *self = job;
    const deflate_output *blocks = &self->blocks;
    const size_t members = blocks->member_ends.count;
    self->bytes.count = self->crcs.count = 0;
    self->is_done =
        make_piece(&self->bytes, blocks->count) && gn_vector_reserve(&self->crcs, members + 1);
    unsigned char *out = (unsigned char *)self->bytes.items;
    for (size_t i = 0, at = 0; self->is_done && i <= members; i++) {
        const size_t end = i < members ? blocks->member_ends.items[i].position : blocks->count;
        self->crcs.items[i] = 0;
        for (size_t size; (size = GN_MIN(end - at, (size_t)CACHED)); at += size) {
            resolve(self->byte_of, blocks->symbols + at, size, out + at);
            self->crcs.items[i] = libdeflate_crc32(self->crcs.items[i], out + at, size);
        }
    }
}

static void destroy_resolution(void *job)
{
    resolution *self = job;
    deflate_output_free(&self->blocks);
    free(self->bytes.items);
    free(self->crcs.items);
}

/* ---- Step 2 ---- */

/* `next` has the blocks that start at `position`. False if splitting ends there. */
static bool accept_blocks(split_stream *self, resolution *next)
{
    const deflate_output *blocks = &next->blocks;
    const uint64_t bits = blocks->end - blocks->start;
    if (!bits)
        return false;
    for (size_t byte = 0; byte < FIRST_MARKER; byte++)
        next->byte_of[byte] = (unsigned char)byte;
    memcpy(next->byte_of + FIRST_MARKER, self->window, DEFLATE_WINDOW);
    resolve(next->byte_of, blocks->symbols + blocks->count - DEFLATE_WINDOW, DEFLATE_WINDOW,
            self->window);
    const size_t members = blocks->member_ends.count;
    const size_t in_member =
        members ? blocks->count - blocks->member_ends.items[members - 1].position : DEFLATE_WINDOW;
    memset(self->window, BEFORE_MEMBER, DEFLATE_WINDOW - GN_MIN(in_member, DEFLATE_WINDOW));
    skip_source(self->base.source, (self->position + bits) / 8 - self->position / 8);
    self->position += bits;
    if (self->sizes_pieces && blocks->count > SMALLEST_PIECE) {
        const uint64_t size = bits / 8 * UNPACKED_PIECE / blocks->count;
        self->piece_size = GN_MIN(GN_MAX(size, SMALLEST_PIECE), LARGEST_PIECE);
    }
    const bool goes_on = !self->has_few_threads || blocks->count <= MOST_SYMBOLS_ON_FEW;
    pool_submit(self->resolutions);
    return goes_on;
}

/* Decodes from `position` towards `stop`: in the piece's bytes if they will do, as they mostly do,
 * and otherwise in the source's. */
static void decode_gap(split_stream *self, const guess *piece, uint64_t stop, deflate_output *out)
{
    const gn_byte_vector *bytes = &piece->packed.bytes;
    const uint64_t first = 8 * piece->offset;
    if (self->position >= first && bytes->count == piece->packed.size) {
        deflate_blocks((deflate_input){(unsigned char *)bytes->items, bytes->count},
                       self->position - first, stop - first, out);
        if (out->end > out->start)
            return;
    }
    io_stream *packed = self->base.source;
    const int patience = self->is_cutting ? PIPE_PATIENCE_MS : 0;
    if (stream_fill(packed, LOOKAHEAD * self->largest_piece, patience) == STREAM_PAUSED)
        self->is_cutting = false;
    deflate_blocks((deflate_input){stream_bytes(packed), stream_size(packed)}, self->position % 8,
                   stream_size(packed) ? stop - self->position / 8 * 8 : 0, out);
}

/* Passes on some blocks, or retires a piece. False if it cannot. */
static bool advance(split_stream *self, resolution *next)
{
    guess *oldest = pool_oldest(self->guesses);
    if (!oldest)
        return false;
    const uint64_t piece_end = 8 * (oldest->offset + oldest->own_size);
    const uint64_t guessed = 8 * oldest->offset + oldest->blocks.start;
    const bool may_be_right =
        oldest->blocks.end > oldest->blocks.start && guessed >= self->position;
    if (self->position >= piece_end) {
        pool_retire(self->guesses);
        return true;
    }
    if (may_be_right && guessed == self->position) {
        const deflate_output spare = next->blocks;
        next->blocks = oldest->blocks;
        oldest->blocks = spare;
        self->bits_guessed += next->blocks.end - next->blocks.start;
        pool_retire(self->guesses);
        return accept_blocks(self, next);
    }
    decode_gap(self, oldest, may_be_right ? guessed : piece_end, &next->blocks);
    return accept_blocks(self, next);
}

/* ---- Step 4 ---- */

/* Gives the bytes as far as the end of a member that is corrupt. */
static void check_members(split_stream *self, resolution *done)
{
    const size_t members = done->blocks.member_ends.count;
    for (size_t i = 0; i <= members; i++) {
        const member_end *member = i < members ? &done->blocks.member_ends.items[i] : NULL;
        const size_t size = (member ? member->position : done->blocks.count) - done->bytes.count;
        self->crc = (uint32_t)crc32_combine(self->crc, done->crcs.items[i], (z_off_t)size);
        self->size += (uint32_t)size;
        done->bytes.count += size;
        if (member && (member->crc != self->crc || member->size != self->size)) {
            fail_to_decompress(&self->base, "gzip", CORRUPT);
            return;
        }
        if (member)
            self->crc = self->size = 0;
    }
}

/* ---- The stream ---- */

/* A short stream, or one with an unusual header, is left to ISA-L. */
static void start_splitting(split_stream *self, size_t threads)
{
    static const job_kind guesses = {sizeof(guess), make_guess, destroy_guess};
    static const job_kind resolutions = {sizeof(resolution), make_resolution, destroy_resolution};
    io_stream *packed = self->base.source;
    if (!source_has(packed, LOOKAHEAD * self->largest_piece, PIPE_PATIENCE_MS) ||
        stream_fill(packed, 1, 0) <= 0)
        return;
    const size_t header = gzip_header_size(stream_bytes(packed), stream_size(packed));
    /* Resolving takes about a quarter of the time. */
    if (!header || !(self->guesses = pool_create(&guesses, threads)) ||
        !(self->resolutions = pool_create(&resolutions, threads < 2 ? 1 : 2 + threads / 4)))
        return;
    memset(self->window, BEFORE_MEMBER, DEFLATE_WINDOW);
    stream_skip(packed, header);
    self->position = 8 * (uint64_t)header;
    self->is_cutting = self->is_splitting = true;
}

static ptrdiff_t take_serially(split_stream *self, gn_byte_vector *piece)
{
    const gzip_place place = {self->position % 8, self->window, self->crc, self->size};
    if (self->position && !self->serial.state) {
        /* That byte has been read before, so only a file that changes can lack it. */
        const ptrdiff_t supply = place.bit ? stream_fill(self->base.source, 1, 0) : 1;
        if (supply <= 0)
            return supply ? supply : fail_to_decompress(&self->base, "gzip", TRUNCATED);
        if (!isal_resume(&self->serial, self->base.source, &place))
            return stream_fail_for_memory(&self->base);
    }
    return decoder_take(&self->serial, &self->base, piece, false);
}

static ptrdiff_t take_split(io_stream *stage, gn_byte_vector *piece)
{
    split_stream *self = (split_stream *)stage;
    while (self->position && !piece->count && !*stage->failure) {
        for (resolution *next; self->is_splitting && (next = pool_vacant(self->resolutions));) {
            cut_pieces(self);
            if (!pool_is_empty(self->resolutions) && !pool_oldest_is_done(self->guesses))
                break;
            self->is_splitting = advance(self, next);
        }
        resolution *done = pool_oldest(self->resolutions);
        if (!done)
            break;
        if (!done->is_done)
            return stream_fail_for_memory(stage);
        check_members(self, done);
        swap_bytes(piece, &done->bytes);
        pool_retire(self->resolutions);
    }
    if (piece->count || *stage->failure)
        return piece->count ? (ptrdiff_t)piece->count : STREAM_FAILED;
    return take_serially(self, piece);
}

split_counts count_split(const io_stream *split)
{
    const split_stream *self = (const split_stream *)split;
    return (split_counts){self->position / 8, self->bits_guessed / 8};
}

static void close_split(io_stream *stage)
{
    split_stream *self = (split_stream *)stage;
    pool_destroy(self->guesses);
    pool_destroy(self->resolutions);
    decoder_close(&self->serial);
}

io_stream *open_split_gzip(io_stream *packed, size_t threads, size_t piece_size)
{
    static const stream_ops ops = {.take = take_split, .destroy = close_split};
    split_stream *self = stream_create(sizeof *self, &ops, packed);
    if (!self)
        return NULL;
    self->serial = (decoder){&isal_decoder, .threads = 1};
    self->sizes_pieces = !piece_size;
    self->has_few_threads = threads < THREADS_FOR_ANY_PIECE;
    self->piece_size = piece_size ? piece_size : 4 * SMALLEST_PIECE;
    self->largest_piece = piece_size ? piece_size : LARGEST_PIECE;
    self->overlap = piece_size ? piece_size : OVERLAP;
    start_splitting(self, threads);
    return &self->base;
}
