#include "io/codecs/deflate.h"

#include "io/codecs/huffman.h"
#include "lib/base/memory.h"

enum {
    /* No block is begun after the first of these, or goes on past the second. The largest that
     * gzip or zlib writes has 8.5 million bytes. */
    ENOUGH_SYMBOLS = 4 << 20,
    MOST_SYMBOLS = 9 << 20,
    COPY_STEP = 16, /* symbols, which fill a vector of AVX2 */
    /* What one round of the inner loop may write past MOST_SYMBOLS. */
    OVERRUN = 2 + 258 + 2 * COPY_STEP,
    BUFFER_SIZE = (DEFLATE_WINDOW + MOST_SYMBOLS + OVERRUN) * sizeof(uint16_t),
    /* Input made to look like headers could otherwise be decoded over and over. */
    MOST_FAILED_GUESSES = 8
};

typedef struct inflater {
    deflate_input in;
    uint64_t bit;
    uint16_t *out;
    const uint16_t *oldest, *limit; /* a match may not start before the one, nor after the other */
    huffman_tables tables;
    bool tables_are_fixed;
} inflater;

/* ---- A block's symbols ---- */

/* The low `count` bits of `bits` are the next of the input. Any above them are right, or zero. */
typedef struct bit_buffer {
    const unsigned char *next;
    uint64_t bits;
    unsigned count;
} bit_buffer;

#define INLINED static inline __attribute__((always_inline))

/* Leaves at least 56 bits, without a branch. */
INLINED void refill(bit_buffer *in)
{
    in->bits |= gn_load8(in->next) << in->count;
    in->next += (63 - in->count) / 8;
    in->count |= 56;
}

INLINED void consume(bit_buffer *in, uint32_t entry)
{
    in->bits >>= entry & 63;
    in->count -= entry & 0xFF;
}

INLINED uint64_t low_bits(uint64_t bits, unsigned count)
{
    return bits & ((UINT64_C(1) << count) - 1);
}

INLINED uint32_t enter_subtable(bit_buffer *in, const uint32_t *table, uint32_t entry)
{
    consume(in, entry);
    return table[(entry >> 16) + low_bits(in->bits, entry >> 8 & 15)];
}

/* A length or a distance: the entry's base, and its extra bits. Such an entry has no flag. */
INLINED size_t take_number(bit_buffer *in, uint32_t entry)
{
    const uint64_t bits = low_bits(in->bits, entry & 0xFF);
    consume(in, entry);
    return (entry >> 16) + (bits >> (entry >> 8 & 63));
}

/* Writes up to two steps too many. */
INLINED void copy_match(uint16_t *out, size_t distance, size_t length)
{
    const uint16_t *from = out - distance, *end = out + length;
    if (__builtin_expect(distance < COPY_STEP, 0)) {
        /* Once its first step is there, a short period repeats at any multiple of itself. */
        for (size_t i = 0; i < COPY_STEP; i++)
            out[i] = from[i];
        if (length <= COPY_STEP)
            return;
        from += COPY_STEP - (COPY_STEP - 1) / distance * distance;
    } else {
        memcpy(out, from, COPY_STEP * sizeof *out);
        from += COPY_STEP;
    }
    out += COPY_STEP;
    do {
        memcpy(out, from, COPY_STEP * sizeof *out);
        out += COPY_STEP;
        from += COPY_STEP;
    } while (out < end);
}

/* Each round starts with full bits and with its entry looked up, so that the lookup overlaps the
 * last round's copy. A length and its distance take at most 48 bits. */
INLINED bool decode_symbols(inflater *self)
{
    const uint32_t *litlen = self->tables.litlen, *distances = self->tables.distance;
    const unsigned char *in_end = self->in.bytes + self->in.size + sizeof(uint64_t);
    const uint16_t *oldest = self->oldest, *limit = self->limit;
    uint16_t *out = self->out;
    bit_buffer in = {.next = self->in.bytes + self->bit / 8};
    refill(&in);
    consume(&in, self->bit % 8);
    refill(&in);
    uint32_t entry = litlen[low_bits(in.bits, LITLEN_BITS)];
    while (__builtin_expect(in.next <= in_end && out <= limit, 1)) {
        if (entry & IS_LITERAL) {
            consume(&in, entry);
            *out++ = (uint16_t)(entry >> 16);
            entry = litlen[low_bits(in.bits, LITLEN_BITS)];
            if (entry & IS_LITERAL) {
                consume(&in, entry);
                *out++ = (uint16_t)(entry >> 16);
                entry = litlen[low_bits(in.bits, LITLEN_BITS)];
            }
            refill(&in);
            if (entry & IS_LITERAL)
                continue;
        }
        if (__builtin_expect(entry & (IS_SUBTABLE | IS_END | IS_INVALID), 0)) {
            if (entry & IS_SUBTABLE)
                entry = enter_subtable(&in, litlen, entry);
            if (entry & IS_LITERAL)
                continue;
            if (entry & (IS_END | IS_INVALID)) {
                consume(&in, entry);
                self->bit = 8 * (uint64_t)(in.next - self->in.bytes) - in.count;
                self->out = out;
                return entry & IS_END;
            }
        }
        const size_t length = take_number(&in, entry);
        entry = distances[low_bits(in.bits, DISTANCE_BITS)];
        if (__builtin_expect(entry & (IS_SUBTABLE | IS_INVALID), 0)) {
            if (entry & IS_INVALID)
                return false;
            entry = enter_subtable(&in, distances, entry);
        }
        const size_t distance = take_number(&in, entry);
        if (__builtin_expect(distance > (size_t)(out - oldest), 0))
            return false;
        refill(&in);
        entry = litlen[low_bits(in.bits, LITLEN_BITS)];
        copy_match(out, distance, length);
        out += length;
    }
    return false;
}

#ifdef __x86_64__
static __attribute__((target("avx2,bmi,bmi2"))) bool decode_with_avx2(inflater *self)
{
    return decode_symbols(self);
}
#endif

static bool decode_coded(inflater *self)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
        return decode_with_avx2(self);
#endif
    return decode_symbols(self);
}

static bool decode_stored(inflater *self)
{
    const size_t at = (self->bit + 7) / 8;
    const uint64_t lengths = gn_load8(self->in.bytes + at);
    const size_t length = lengths & 0xFFFF;
    if (length != (~lengths >> 16 & 0xFFFF) || at + 4 + length > self->in.size ||
        self->limit - self->out < (ptrdiff_t)length)
        return false;
    const unsigned char *restrict from = self->in.bytes + at + 4;
    uint16_t *restrict to = self->out;
    for (size_t i = 0; i < length; i++)
        to[i] = from[i];
    self->out += length;
    self->bit = 8 * (uint64_t)(at + 4 + length);
    return true;
}

/* ---- Blocks and members ---- */

static bool start_next_member(inflater *self, deflate_output *out)
{
    const size_t at = (self->bit + 7) / 8 + GZIP_TRAILER_SIZE;
    if (at > self->in.size)
        return false;
    const uint64_t trailer = gn_load8(self->in.bytes + at - GZIP_TRAILER_SIZE);
    const size_t header = gzip_header_size(self->in.bytes + at, self->in.size - at);
    self->bit = 8 * (uint64_t)(at + header);
    self->oldest = self->out;
    return header &&
           gn_vector_push(&out->member_ends, (member_end){(size_t)(self->out - out->symbols),
                                                          (uint32_t)trailer, trailer >> 32});
}

static bool decode_block(inflater *self, deflate_output *out, bool *has_codes)
{
    const uint64_t end = 8 * (uint64_t)self->in.size, header = peek_bits(self->in.bytes, self->bit);
    const unsigned type = header >> 1 & 3;
    self->bit += 3;
    if (type == FIXED_BLOCK && !self->tables_are_fixed)
        make_fixed_tables(&self->tables);
    if (type != STORED_BLOCK)
        self->tables_are_fixed = type == FIXED_BLOCK;
    *has_codes = type == FIXED_BLOCK ||
                 (type == DYNAMIC_BLOCK &&
                  read_dynamic_tables(self->in.bytes, &self->bit, end, &self->tables));
    return (type == STORED_BLOCK ? decode_stored(self) : *has_codes && decode_coded(self)) &&
           self->bit <= end && (!(header & 1) || start_next_member(self, out));
}

static bool has_buffer(deflate_output *out)
{
    uint16_t *markers = out->symbols ? NULL : gn_pages_alloc(BUFFER_SIZE);
    for (size_t i = 0; markers && i < DEFLATE_WINDOW; i++)
        markers[i] = (uint16_t)(FIRST_MARKER + i);
    if (markers)
        out->symbols = markers + DEFLATE_WINDOW;
    return out->symbols != NULL;
}

void deflate_output_free(deflate_output *out)
{
    if (out->symbols)
        gn_pages_free(out->symbols - DEFLATE_WINDOW, BUFFER_SIZE);
    free(out->member_ends.items);
}

/* Returns whether the last block that it tried had valid codes. */
static bool decode_blocks(deflate_input in, uint64_t start, uint64_t stop, deflate_output *out)
{
    out->start = out->end = start;
    out->count = out->member_ends.count = 0;
    if (!has_buffer(out))
        return true;
    inflater self;
    self.in = in;
    self.bit = start;
    self.out = out->symbols;
    self.oldest = out->symbols - DEFLATE_WINDOW;
    self.limit = out->symbols + MOST_SYMBOLS;
    self.tables_are_fixed = false;
    bool has_codes = false;
    while (out->end < stop && out->count < ENOUGH_SYMBOLS && decode_block(&self, out, &has_codes)) {
        out->end = self.bit;
        out->count = (size_t)(self.out - out->symbols);
    }
    return has_codes;
}

void deflate_blocks(deflate_input in, uint64_t start, uint64_t stop, deflate_output *out)
{
    decode_blocks(in, start, stop, out);
}

void deflate_from_guess(deflate_input in, uint64_t stop, deflate_output *out)
{
    out->start = out->end = 0;
    for (uint64_t bit = 0, failed = 0; out->end == out->start && failed < MOST_FAILED_GUESSES &&
                                       (bit = find_dynamic_header(in.bytes, bit, stop)) < stop;
         bit++)
        failed += decode_blocks(in, bit, stop, out);
}
