/* Decodes a piece with one warp, twice. The first time only measures it, so that the second writes
 * its symbols in their final place, whatever their number. Like io/codecs/deflate.c, this takes
 * whole blocks that are plainly right, and stops before anything else. */
#ifndef GILLNET_IO_GPU_INFLATE_CUH
#define GILLNET_IO_GPU_INFLATE_CUH

#include "io/gpu/huffman.cuh"

constexpr uint32_t LITLEN_BITS = 10, DISTANCE_BITS = 8;

/* A warp decodes some 20 MB a second, and all others wait for it. No block is begun after the first
 * of these, or goes on past the second. */
constexpr uint32_t ENOUGH_BITS = 8 << 20, MOST_BITS = 24 << 20;
constexpr uint32_t ENOUGH_BLOCKS = 2048; /* each makes tables, however short it is */

/* A table's entry has, from its lowest bit: the code's length (4 bits), the extra bits (3 for a
 * length, 4 for a distance), and the value. It is 0 for a longer code. */
constexpr uint32_t IS_LENGTH = 1 << 15, NO_LENGTH = 7 /* as its extra bits */;

/* Tokens are first written as 16-bit words: a literal as itself, and a match as its distance less
 * one, and then its length. They are copied in groups. */
constexpr uint32_t DISTANCE_WORD = 1 << 15, LENGTH_WORD = 1 << 9, GROUP_WORDS = 2 * WARP;

/* For that, each has its offset in the group's text, this flag, and the literal or the distance. */
constexpr uint32_t IS_LITERAL = 1 << 16, TOKEN_OFFSET_SHIFT = 17;

struct inflate_tables {
    uint16_t litlens[1 << LITLEN_BITS];
    uint32_t distances[1 << DISTANCE_BITS];
    canonical_code<LITLEN_SYMBOLS> litlen_code;
    canonical_code<DISTANCE_SYMBOLS> distance_code;
    uint8_t lengths[LITLEN_SYMBOLS + DISTANCE_SYMBOLS];
    uint32_t tokens[GROUP_WORDS];
};

/* The same in every lane. */
struct inflater {
    deflate_piece piece; /* so far */
    uint32_t last_bit, file_end;
    int member_start; /* in the piece's text */
    /* Only for writing. */
    uint16_t *out;
    member_trailer *members;
    uint32_t offset;
};

GN_INLINE uint32_t litlen_entry(coded_symbol found)
{
    const uint32_t symbol = found.symbol, rank = symbol - 257;
    if (symbol < END_OF_BLOCK)
        return found.length | symbol << 7;
    if (symbol == END_OF_BLOCK || symbol >= LITLENS_IN_USE)
        return found.length | NO_LENGTH << 4 | (symbol - END_OF_BLOCK) << 7 | IS_LENGTH;
    const uint32_t extra = rank < 8 || rank == 28 ? 0 : rank / 4 - 1;
    const uint32_t past_three = rank < 8 ? rank : rank == 28 ? 255 : (4 + rank % 4) << extra;
    return found.length | extra << 4 | past_three << 7 | IS_LENGTH;
}

GN_INLINE uint32_t distance_entry(coded_symbol found)
{
    const uint32_t symbol = found.symbol, extra = symbol < 4 ? 0 : symbol / 2 - 1;
    const uint32_t base = 1 + (symbol < 4 ? symbol : (2 + symbol % 2) << extra);
    return found.length && symbol < DISTANCES_IN_USE ? found.length | extra << 4 | base << 8 : 0;
}

/* Leaves the first lane's reader at the block's first token. */
GN_INLINE bool make_tables(inflate_tables &t, bit_reader &in, bool is_fixed)
{
    for (uint32_t i = threadIdx.x; i < sizeof t.lengths; i += WARP)
        t.lengths[i] = !is_fixed ? 0 : i < 144 ? 8 : i < 256 ? 9 : i < 280 ? 7 : i < 288 ? 8 : 5;
    __syncwarp();
    const bool is_valid = is_fixed || threadIdx.x != 0 || read_code_lengths(in, t.lengths);
    __syncwarp();
    if (!__all_sync(ALL_LANES, is_valid))
        return false;
    make_code(t.litlen_code, t.lengths);
    make_code(t.distance_code, t.lengths + LITLEN_SYMBOLS);
    for (uint32_t bits = threadIdx.x; bits < 1 << LITLEN_BITS; bits += WARP)
        t.litlens[bits] = uint16_t(litlen_entry(find_symbol(t.litlen_code, bits, 1, LITLEN_BITS)));
    for (uint32_t bits = threadIdx.x; bits < 1 << DISTANCE_BITS; bits += WARP)
        t.distances[bits] = distance_entry(find_symbol(t.distance_code, bits, 1, DISTANCE_BITS));
    __syncwarp();
    return true;
}

/* ---- Reading tokens ---- */

enum block_state : uint32_t { BLOCK_GOES_ON, BLOCK_ENDS, BLOCK_IS_BAD };

/* The tokens that begin from `start` on and before `stop`. */
struct token_run {
    uint32_t start, stop;
    uint32_t end, state;
    uint32_t size, words;
};

template <bool WRITES>
GN_INLINE block_state read_token(const inflate_tables &t, bit_reader &in, token_run &run,
                                 uint16_t *out)
{
    uint32_t bits = peek(in);
    uint32_t entry = t.litlens[low_bits(bits, LITLEN_BITS)];
    if (!entry)
        entry = litlen_entry(find_symbol(t.litlen_code, bits, LITLEN_BITS + 1, LONGEST_CODE));
    if (!(entry & IS_LENGTH)) {
        skip(in, entry & 15);
        if (WRITES)
            out[run.words] = uint16_t(entry >> 7);
        run.words++;
        run.size++;
        return BLOCK_GOES_ON;
    }
    const uint32_t extra = entry >> 4 & 7, value = entry >> 7 & 255;
    if (extra == NO_LENGTH) {
        skip(in, entry & 15);
        return value ? BLOCK_IS_BAD : BLOCK_ENDS;
    }
    const uint32_t length = 3 + value + low_bits(bits >> (entry & 15), extra);
    skip(in, (entry & 15) + extra);

    bits = peek(in);
    entry = t.distances[low_bits(bits, DISTANCE_BITS)];
    if (!entry && !(entry = distance_entry(find_symbol(t.distance_code, bits, 1, LONGEST_CODE))))
        return BLOCK_IS_BAD;
    skip(in, (entry & 15) + (entry >> 4 & 15));
    if (WRITES) {
        const uint32_t distance = (entry >> 8) + low_bits(bits >> (entry & 15), entry >> 4 & 15);
        out[run.words] = uint16_t(DISTANCE_WORD + distance - 1);
        out[run.words + 1] = uint16_t(LENGTH_WORD + length);
    }
    run.words += 2;
    run.size += length;
    return BLOCK_GOES_ON;
}

template <bool WRITES>
GN_INLINE token_run read_run(const gzip_arguments &a, const inflate_tables &t, uint32_t start,
                             uint32_t stop, uint16_t *out)
{
    token_run run = {start, stop, start, BLOCK_GOES_ON};
    bit_reader in = read_from(a.packed, min(start, stop));
    for (; run.end < stop && run.state == BLOCK_GOES_ON; run.end = position_of(in))
        run.state = read_token<WRITES>(t, in, run, out);
    return run;
}

/* Each lane takes a share of the bits, though only the first knows where a token starts. Huffman
 * codes mostly fall into step within a few tokens (Klein and Wiseman, 2003), so a lane is likely to
 * end in the right place all the same. The lanes read again from where the one before ended, until
 * they agree. Codes that never fall into step cost a round for each lane.
 *
 * Lanes after the block's end get no words, and all get the end and the state of the last run. */
GN_INLINE token_run share_tokens(const gzip_arguments &a, const inflater &self,
                                 const inflate_tables &t)
{
    constexpr uint32_t SHARE = 512;
    uint32_t start = self.piece.end + SHARE * threadIdx.x, last;
    const uint32_t stop = min(start + SHARE, self.last_bit + 1);
    token_run run;
    for (bool must_read = true;;) {
        if (must_read)
            run = read_run<false>(a, t, start, stop, nullptr);
        __syncwarp();
        const uint32_t next =
            __shfl_up_sync(ALL_LANES, run.state == BLOCK_GOES_ON ? run.end : NO_START, 1);
        must_read = threadIdx.x && next != NO_START && next != start;
        start = must_read ? next : start;
        last = __ffs(__ballot_sync(ALL_LANES, run.state != BLOCK_GOES_ON) | 1u << (WARP - 1)) - 1;
        if (!__any_sync(ALL_LANES, must_read && threadIdx.x <= last))
            break;
    }
    if (threadIdx.x > last)
        run.size = run.words = 0;
    run.end = __shfl_sync(ALL_LANES, run.end, last);
    run.state = __shfl_sync(ALL_LANES, run.state, last);
    return run;
}

/* ---- Writing ---- */

/* Where the symbol at `at` among the tokens comes from: a place before them, which is negative, or
 * else it is that literal. Matches among the tokens are followed back, so no lane waits for
 * another's copy. */
GN_INLINE int trace_back(const uint32_t *tokens, int at)
{
    do {
        const uint32_t beyond = uint32_t(at + 1) << TOKEN_OFFSET_SHIFT;
        uint32_t index = 0;
#pragma unroll
        for (uint32_t step = GROUP_WORDS / 2; step; step /= 2)
            index += tokens[index + step] < beyond ? step : 0;
        const uint32_t token = tokens[index], value = token & 0xFFFF;
        if (token & IS_LITERAL)
            return int(value);
        const uint32_t start = token >> TOKEN_OFFSET_SHIFT, within = at - start;
        at = int(start - value + (within < value ? within : within % value));
    } while (at >= 0);
    return at;
}

GN_INLINE void copy_tokens(const inflater &self, const uint32_t *tokens, int done, uint32_t size)
{
    constexpr uint32_t AT_ONCE = 4; /* loads that a lane has in flight */
    for (uint32_t first = threadIdx.x; first < size; first += AT_ONCE * WARP) {
        uint16_t symbols[AT_ONCE];
#pragma unroll
        for (uint32_t i = 0; i < AT_ONCE; i++) {
            const uint32_t at = first + i * WARP;
            const int source = at < size ? trace_back(tokens, int(at)) : 0, from = done + source;
            symbols[i] = source >= 0                ? source
                         : from < self.member_start ? BEFORE_MEMBER
                         : from < 0                 ? FIRST_MARKER + DEFLATE_WINDOW + from
                                                    : self.out[from];
        }
#pragma unroll
        for (uint32_t i = 0; i < AT_ONCE; i++)
            if (first + i * WARP < size)
                self.out[done + first + i * WARP] = symbols[i];
    }
}

/* Returns the size of their text. A distance has no text, so its token is never chosen. */
GN_INLINE uint32_t make_group(uint32_t *tokens, const uint32_t *words, uint32_t &last_word)
{
    uint32_t size = 0;
#pragma unroll
    for (uint32_t row = 0; row < GROUP_WORDS / WARP; row++) {
        const uint32_t word = words[row];
        const uint32_t before = __shfl_sync(ALL_LANES, threadIdx.x == WARP - 1 ? last_word : word,
                                            (threadIdx.x - 1) % WARP);
        const bool is_literal = word < LENGTH_WORD;
        const uint32_t length = is_literal ? 1 : word < DISTANCE_WORD ? word - LENGTH_WORD : 0;
        const uint32_t end = size + warp_prefix_sum(length);
        tokens[row * WARP + threadIdx.x] =
            (end - length) << TOKEN_OFFSET_SHIFT |
            (is_literal ? IS_LITERAL | word : before % DISTANCE_WORD + 1);
        size = __shfl_sync(ALL_LANES, end, WARP - 1);
        last_word = word;
    }
    return size;
}

GN_INLINE void load_group(uint32_t *group, const uint16_t *words, uint32_t first, uint32_t count)
{
#pragma unroll
    for (uint32_t row = 0; row < GROUP_WORDS / WARP; row++) {
        const uint32_t at = first + row * WARP + threadIdx.x;
        group[row] = at < count ? words[at] : DISTANCE_WORD;
    }
}

/* The words wait at the end of their own text's room. No token has more words than symbols, so
 * the text never overtakes them. */
GN_INLINE void write_runs(const gzip_arguments &a, const inflater &self, inflate_tables &t,
                          const token_run &run, uint32_t size)
{
    const uint32_t up_to = warp_prefix_sum(run.words);
    const uint32_t count = __shfl_sync(ALL_LANES, up_to, WARP - 1);
    uint16_t *words = self.out + self.piece.size + size - count;
    if (run.words)
        read_run<true>(a, t, run.start, run.stop, words + up_to - run.words);
    __syncwarp();
    uint32_t group[GROUP_WORDS / WARP], last_word = 0;
    load_group(group, words, 0, count);
    for (uint32_t first = 0, done = self.piece.size; first < count; first += GROUP_WORDS) {
        const uint32_t group_size = make_group(t.tokens, group, last_word);
        load_group(group, words, first + GROUP_WORDS, count);
        __syncwarp();
        copy_tokens(self, t.tokens, int(done), group_size);
        __syncwarp();
        done += group_size;
    }
}

/* ---- Blocks and members ---- */

template <bool WRITES>
GN_INLINE bool decode_coded(const gzip_arguments &a, inflater &self, inflate_tables &t,
                            const bit_reader &in)
{
    self.piece.end = __shfl_sync(ALL_LANES, position_of(in), 0);
    uint32_t state = BLOCK_GOES_ON;
    while (state == BLOCK_GOES_ON && self.piece.end <= self.last_bit &&
           self.piece.size <= a.most_text) {
        const token_run run = share_tokens(a, self, t);
        const uint32_t size = warp_sum(run.size);
        if (WRITES)
            write_runs(a, self, t, run, size);
        self.piece.end = run.end;
        self.piece.size += size;
        state = run.state;
    }
    return state == BLOCK_ENDS;
}

template <bool WRITES> GN_INLINE bool decode_stored(const gzip_arguments &a, inflater &self)
{
    const uint32_t at = (self.piece.end + 3 + 7) / 8;
    const uint32_t lengths = peek(read_from(a.packed, 8 * at)), length = lengths & 0xFFFF;
    const uint8_t *bytes = (const uint8_t *)a.packed + at + 4;
    if (WRITES) {
#pragma unroll 8
        for (uint32_t i = threadIdx.x; i < length; i += WARP)
            self.out[self.piece.size + i] = __ldg(bytes + i);
        __syncwarp();
    }
    self.piece.size += length;
    self.piece.end = 8 * (at + 4 + length);
    return length == ~lengths >> 16;
}

/* Tapes and block devices pad with zeros. */
GN_INLINE bool is_padding(const uint8_t *bytes, uint32_t size)
{
    bool has_only_zeros = size <= ENOUGH_BITS / 8;
    for (uint32_t at = threadIdx.x; has_only_zeros && at < size; at += WARP)
        has_only_zeros = !bytes[at];
    return __all_sync(ALL_LANES, has_only_zeros);
}

/* Passes a member's trailer, and the next one's header unless the file ends. */
template <bool WRITES> GN_INLINE bool end_member(const gzip_arguments &a, inflater &self)
{
    const uint8_t *bytes = (const uint8_t *)a.packed;
    const uint32_t next = (self.piece.end + 7) / 8 + GZIP_TRAILER_SIZE;
    if (next > self.file_end)
        return false;
    const uint64_t trailer = gn_load8(bytes + next - GZIP_TRAILER_SIZE);
    if (WRITES && threadIdx.x == 0)
        self.members[self.piece.members] = {self.offset + self.piece.size, uint32_t(trailer),
                                            uint32_t(trailer >> 32), 0};
    const uint32_t header =
        uint32_t(gzip_header_size(bytes + next, min(self.file_end - next, ENOUGH_BITS / 8)));
    self.piece.members++;
    self.piece.ends_file = !header && a.is_last && is_padding(bytes + next, self.file_end - next);
    self.piece.end = 8 * (self.piece.ends_file ? self.file_end : next + header);
    self.member_start = int(self.piece.size);
    return header || self.piece.ends_file;
}

template <bool WRITES> GN_INLINE bool decode_block(const gzip_arguments &a, inflater &self)
{
    __shared__ inflate_tables tables;
    self.piece.blocks++;
    bit_reader in = read_from(a.packed, self.piece.end);
    const uint32_t is_last = take(in, 1), type = take(in, 2);
    const bool is_whole = type == STORED_BLOCK ? decode_stored<WRITES>(a, self)
                                               : type <= DYNAMIC_BLOCK &&
                                                     make_tables(tables, in, type == FIXED_BLOCK) &&
                                                     decode_coded<WRITES>(a, self, tables, in);
    return is_whole && self.piece.end <= self.last_bit && self.piece.size <= a.most_text &&
           (!is_last || end_member<WRITES>(a, self));
}

GN_INLINE void measure_piece(const gzip_arguments &a, uint32_t cell)
{
    const uint32_t start = a.starts[cell];
    inflater self = {
        {start, start}, min(start + MOST_BITS, 8 * a.file_ends[cell]), a.file_ends[cell]};
    deflate_piece whole = self.piece;
    while (start != NO_START && decode_block<false>(a, self)) {
        whole = self.piece;
        whole.open_size = whole.size - self.member_start;
        if (whole.ends_file || a.starts[whole.end / a.cell_bits] == whole.end ||
            whole.end - start >= ENOUGH_BITS || whole.size >= a.most_text / 4 ||
            whole.members == a.most_members || whole.blocks == ENOUGH_BLOCKS)
            break;
    }
    if (threadIdx.x == 0)
        a.pieces[cell] = whole;
}

/* The blocks are those that measure_piece() took, so they fit. */
GN_INLINE void inflate_piece(const gzip_arguments &a, uint32_t index)
{
    const placed_piece placed = a.placed[index];
    inflater self = {{placed.start, placed.start},
                     placed.end,
                     a.file_ends[placed.start / a.cell_bits],
                     -int(placed.history),
                     a.symbols + placed.offset,
                     a.members + placed.first_member,
                     placed.offset};
    while (self.piece.end < placed.end && decode_block<true>(a, self))
        continue;
}

#endif
