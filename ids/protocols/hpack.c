#include "ids/protocols/hpack.h"

#include <stdalign.h>

/* Browsers announce 64 KiB at most. */
enum { FIRST_TABLE_SIZE = 4096, LARGEST_TABLE = 256 * 1024, EMPTY_ENTRY_SIZE = 32 };

/* nghttp2 does not say how much it frees, so each block starts with its size. */
typedef struct counted_block {
    size_t size;
    alignas(max_align_t) uint8_t bytes[];
} counted_block;

static counted_block *uncount(void *bytes, size_t *total)
{
    counted_block *block = bytes ? (counted_block *)bytes - 1 : NULL;
    *total -= block ? block->size : 0;
    return block;
}

static void counted_free(void *bytes, void *total)
{
    free(uncount(bytes, total));
}

static void *counted_realloc(void *bytes, size_t size, void *total)
{
    counted_block *block = allocated(realloc(uncount(bytes, total), sizeof *block + size));
    block->size = sizeof *block + size;
    *(size_t *)total += block->size;
    return block->bytes;
}

static void *counted_malloc(size_t size, void *total)
{
    return counted_realloc(NULL, size, total);
}

static void *counted_calloc(size_t count, size_t size, void *total)
{
    return memset(counted_malloc(count * size, total), 0, count * size);
}

bool hpack_take_table_size(cursor *block, uint32_t *size)
{
    enum { PREFIX = 0x1f };
    if (block->rest.size == 0 || block->rest.bytes[0] >> 5 != 1)
        return false;
    *size = take_number(block, 1) & PREFIX;
    bool goes_on = *size == PREFIX;
    for (int shift = 0; goes_on && shift < 28; shift += 7) {
        const uint32_t byte = take_number(block, 1);
        *size += (byte & 0x7f) << shift;
        goes_on = byte & 0x80;
    }
    return !block->failed && !goes_on;
}

static void append_with_size(buffer *out, span text)
{
    for (int shift = 24; shift >= 0; shift -= 8)
        append_byte(out, (uint8_t)(text.size >> shift));
    append_span(out, text);
}

void hpack_append_header(buffer *out, span name, span value)
{
    append_with_size(out, name);
    append_with_size(out, value);
}

/* `out` may be NULL. A header without a name is a stand-in for one that was missed. */
static bool inflate_block(session *owner, hpack_decoder *self, span block, buffer *out)
{
    bool is_whole = true, is_full = false;
    size_t count = 0;
    for (int flags = 0; !(flags & NGHTTP2_HD_INFLATE_FINAL);) {
        nghttp2_nv header;
        const ssize_t used =
            nghttp2_hd_inflate_hd2(self->inflater, &header, &flags, block.bytes, block.size, true);
        if (used < 0) {
            owner->shared->counts->of[COUNT_PARSE_ERRORS]++;
            hpack_miss(self);
            return false;
        }
        block = span_after(block, (size_t)used);
        if (!(flags & NGHTTP2_HD_INFLATE_EMIT) || !out)
            continue;
        is_whole &= header.namelen > 0;
        if (header.namelen == 0)
            continue;
        if (count == MOST_HTTP2_HEADERS ||
            out->size + header.namelen + header.valuelen > LONGEST_HTTP2_HEAD) {
            is_full = true;
            continue;
        }
        count++;
        hpack_append_header(out, (span){header.name, header.namelen},
                            (span){header.value, header.valuelen});
    }
    nghttp2_hd_inflate_end_headers(self->inflater);
    owner->shared->counts->of[COUNT_HEAD_LIMIT] += is_full;
    return is_whole && !is_full;
}

/* Entries are numbered from the newest. So if as many stand-ins as the sender's table could hold
 * take the place of those that were missed, each later entry has its right number. */
static void add_stand_ins(session *owner, hpack_decoder *self)
{
    const uint32_t size = MAX(self->table_size, FIRST_TABLE_SIZE);
    buffer block = {0};
    append_byte(&block, 0x3f); /* a change of size */
    for (uint32_t rest = size - 0x1f; rest; rest >>= 7)
        append_byte(&block, (uint8_t)((rest & 0x7f) | (rest > 0x7f ? 0x80 : 0)));
    for (size_t i = 0; i < size / EMPTY_ENTRY_SIZE; i++)
        append_span(&block, (span){(const uint8_t *)"\x40\0", 3});
    inflate_block(owner, self, buffer_span(&block), NULL);
    buffer_free(&block);
}

static void start_inflater(session *owner, hpack_decoder *self)
{
    self->allocator = (nghttp2_mem){&owner->parser_memory, counted_malloc, counted_free,
                                    counted_calloc, counted_realloc};
    if (nghttp2_hd_inflate_new2(&self->inflater, &self->allocator) != 0)
        exit_out_of_memory();
    nghttp2_hd_inflate_change_table_size(self->inflater, LARGEST_TABLE);
    if (self->has_missed)
        add_stand_ins(owner, self);
}

bool hpack_decode(session *owner, hpack_decoder *self, span block, buffer *out)
{
    if (!self->inflater)
        start_inflater(owner, self);
    uint32_t size;
    for (cursor in = {.rest = block}; hpack_take_table_size(&in, &size);) {
        self->table_size = MAX(self->table_size, MIN(size, LARGEST_TABLE));
        owner->shared->counts->of[COUNT_HEAD_LIMIT] += size > LARGEST_TABLE;
    }
    return self->inflater && inflate_block(owner, self, block, out);
}

void hpack_miss(hpack_decoder *self)
{
    hpack_free(self);
    self->has_missed = true;
}

void hpack_free(hpack_decoder *self)
{
    if (self->inflater)
        nghttp2_hd_inflate_del(self->inflater);
    self->inflater = NULL;
}
