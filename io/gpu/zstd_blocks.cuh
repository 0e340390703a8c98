/* Reads zstd's blocks (RFC 8878, 3.1.1.2 and 3.1.1.3) as far as their literals and sequences.
 *
 * A block may use an earlier one's tables. So a frame's headers are first walked in order, and each
 * block is told where its tables are described. All the blocks are then decoded at once. */
#ifndef GILLNET_IO_GPU_ZSTD_BLOCKS_CUH
#define GILLNET_IO_GPU_ZSTD_BLOCKS_CUH

#include "io/gpu/zstd_tables.cuh"
#include "lib/driver/kernel.cuh"

constexpr uint32_t LARGEST_BLOCK = 128 << 10;

/* Of a block, its literals, and a table for its sequences. A block has no "repeated". */
enum zstd_kind : uint32_t { RAW_OR_PREDEFINED, ONE_VALUE, CODED, REPEATED };

enum zstd_table : uint32_t { LITERAL_LENGTHS, OFFSETS, MATCH_LENGTHS, TABLES };

/* A sequence has, from its lowest bit, where it ends in the block's text and in its literals, and
 * its offset. A block's first is empty, and its last has only the literals that were left. */
constexpr uint32_t END_BITS = 18, END_MASK = (1 << END_BITS) - 1;

/* An offset from this on stands for one of the three that the block inherits, less a little. */
constexpr uint32_t INHERITED = LARGEST_ZSTD_FRAME;

GN_INLINE uint32_t inherited_offset(uint32_t index)
{
    return (index + 2) * INHERITED - 1;
}

GN_INLINE uint32_t most_accuracy(uint32_t table)
{
    return table == OFFSETS ? 8 : 9;
}

GN_INLINE uint32_t most_symbols(uint32_t table)
{
    return table == LITERAL_LENGTHS ? 36 : table == OFFSETS ? 32 : 53;
}

GN_INLINE void spoil(const zstd_arguments &a, const zstd_block &block)
{
    a.frames[block.frame].is_bad = true;
}

/* ---- Headers. Each of these returns where the next part starts, or 0 if it is bad. ---- */

/* `block` comes with the tables of the one before. */
GN_INLINE uint32_t read_literals_header(const uint8_t *packed, uint32_t at, zstd_block &block)
{
    const uint64_t header = gn_load8(packed + at);
    const uint32_t kind = header & 3, format = header >> 2 & 3;
    block.literal_kind = min(kind, uint32_t(CODED));
    if (kind < CODED) {
        const uint32_t size = format % 2 ? 2 + format / 2 : 1;
        block.literal_count = uint32_t(header & gn_first_bytes(size)) >> (format % 2 ? 4 : 3);
        block.literals_at = at + size;
        return block.literals_at + (kind == ONE_VALUE ? 1 : block.literal_count);
    }
    const uint32_t width = format < 2 ? 10 : 6 + 4 * format, mask = (1u << width) - 1;
    block.literal_count = header >> 4 & mask;
    block.streams = format ? 4 : 1;
    block.literals_at = at + (4 + 2 * width) / 8;
    const uint32_t end = block.literals_at + (header >> (4 + width) & mask);
    if (kind == CODED) {
        block.tree_at = block.literals_at;
        block.literals_at += tree_size(packed[block.tree_at]);
    }
    block.literals_end = end;
    const bool is_long_enough = format ? block.literal_count >= 6 && block.literals_at + 10 <= end
                                       : block.literal_count && block.literals_at < end;
    return block.tree_at && is_long_enough ? end : 0;
}

GN_INLINE uint32_t read_sequences_header(const uint8_t *packed, uint32_t at, zstd_block &block)
{
    __shared__ distribution unused;
    const uint32_t first = packed[at];
    block.sequence_count = first < 128   ? first
                           : first < 255 ? (first - 128) << 8 | packed[at + 1]
                                         : 0x7F00 + (packed[at + 1] | packed[at + 2] << 8);
    at += first < 128 ? 1 : first < 255 ? 2 : 3;
    if (!block.sequence_count)
        return !first && at == block.end ? at : 0;
    const uint32_t kinds = packed[at++];
    for (uint32_t table = 0; table < TABLES && at; table++) {
        const uint32_t kind = kinds >> (6 - 2 * table) & 3;
        if (kind != REPEATED) {
            block.table_kinds[table] = uint8_t(kind);
            block.tables_at[table] = at;
        }
        if (!block.tables_at[table] || (kind == ONE_VALUE && packed[at++] >= most_symbols(table)))
            return 0;
        if (kind == CODED)
            at = read_distribution(packed, at, most_accuracy(table), most_symbols(table), unused);
    }
    return kinds % 4 == 0 && at < block.end ? at : 0;
}

GN_INLINE bool read_block_header(const zstd_arguments &a, uint32_t frame_end, zstd_block &block)
{
    const uint32_t header = bits_at(a.packed, int(8 * block.end), 24), at = block.end + 3;
    const uint32_t kind = header >> 1 & 3, size = header >> 3;
    block.end = at + (kind == ONE_VALUE ? 1 : size);
    block.literal_kind = kind;
    block.literal_count = size;
    block.literals_at = at;
    block.sequence_count = 0;
    if (kind == REPEATED || size + (kind == CODED) > LARGEST_BLOCK || block.end > frame_end)
        return false;
    if (kind == CODED) {
        const uint32_t next = read_literals_header(a.packed, at, block);
        if (!next || next >= block.end || block.literal_count > LARGEST_BLOCK ||
            !(block.sequences_at = read_sequences_header(a.packed, next, block)))
            return false;
    }
    const uint32_t words =
        block.sequence_count + 2 + (block.literal_kind == CODED ? block.literal_count / 8 + 1 : 0);
    const unsigned long long first = atomicAdd(a.words_used, (unsigned long long)words);
    block.first_word = uint32_t(first);
    return first + words <= a.word_count;
}

/* For one thread. The blocks from a bad one on are left without words. */
GN_INLINE void walk_frame(const zstd_arguments &a, uint32_t index)
{
    zstd_frame &frame = a.frames[index];
    zstd_block block = {index, frame.start};
    bool is_sound = true;
    for (uint32_t i = 0; i < frame.block_count; i++) {
        is_sound = is_sound && read_block_header(a, frame.end, block);
        block.has_words = is_sound;
        a.blocks[frame.first_block + i] = block;
    }
    frame.is_bad = !is_sound || block.end != frame.end;
}

/* ---- Literals ---- */

GN_INLINE uint8_t *decoded_literals(const zstd_arguments &a, const zstd_block &block)
{
    return (uint8_t *)(a.words + block.first_word + block.sequence_count + 2);
}

/* A lane takes each stream. */
GN_INLINE void decode_literals(const zstd_arguments &a, const zstd_block &block)
{
    __shared__ literal_table table;
    if (!block.has_words || block.literal_kind != CODED)
        return;
    const bool has_table = threadIdx.x != 0 || make_literal_table(a.packed, block.tree_at, table);
    __syncwarp();
    if (!__all_sync(ALL_LANES, has_table))
        return spoil(a, block);
    if (threadIdx.x >= block.streams)
        return;
    /* The sizes of three of four streams come first. */
    uint32_t begin = 0, end = block.literals_at + (block.streams == 4 ? 6 : 0);
    for (uint32_t i = 0; i <= threadIdx.x; i++) {
        begin = end;
        end = i + 1 < block.streams
                  ? end + bits_at(a.packed, int(8 * block.literals_at + 16 * i), 16)
                  : block.literals_end;
    }
    const uint32_t share = (block.literal_count + block.streams - 1) / block.streams;
    const uint32_t last = min((threadIdx.x + 1) * share, block.literal_count),
                   longest = table.longest;
    backward_reader in = read_backward(a.packed, begin, end <= block.literals_end ? end : 0);
    uint8_t *out = decoded_literals(a, block);
    for (uint32_t i = threadIdx.x * share; i < last; i++) {
        const uint32_t entry = table.entries[peek_back(in, longest)];
        out[i] = uint8_t(entry);
        in.at -= int(entry >> 8);
    }
    if (in.at != in.start)
        spoil(a, block);
}

/* ---- Sequences ---- */

struct sequence_table {
    uint32_t accuracy;
    fse_state states[512];
    uint32_t
        values[MOST_FSE_SYMBOLS]; /* for each symbol: its least, above its 5 extra bits' count */
    distribution shares;
};

GN_INLINE uint32_t extra_bits(uint32_t table, uint32_t symbol)
{
    if (table == LITERAL_LENGTHS)
        return symbol < 16 ? 0 : symbol < 25 ? "111122334"[symbol - 16] - '0' : symbol - 19;
    if (table == MATCH_LENGTHS)
        return symbol < 32 ? 0 : symbol < 43 ? "11112233445"[symbol - 32] - '0' : symbol - 36;
    return symbol;
}

GN_INLINE void predefine(uint32_t table, distribution &shares)
{
    /* A dash is "less than one". */
    const char *counts = table == LITERAL_LENGTHS ? "43222222222221112222222223211111----"
                         : table == OFFSETS
                             ? "111111222111111111111111-----"
                             : "1432222221111111111111111111111111111111111111-------";
    shares.accuracy = table == OFFSETS ? 5 : 6;
    for (shares.symbols = 0; *counts; counts++)
        shares.counts[shares.symbols++] = int16_t(*counts == '-' ? -1 : *counts - '0');
}

GN_INLINE void make_sequence_table(const uint8_t *packed, const zstd_block &block, uint32_t table,
                                   sequence_table &t)
{
    /* An offset too large for any frame stays so. */
    for (uint32_t symbol = 0, least = table == MATCH_LENGTHS ? 3 : table == OFFSETS;
         symbol < most_symbols(table); symbol++) {
        const uint32_t bits = min(extra_bits(table, symbol), 25u);
        t.values[symbol] = least << 5 | bits;
        least = min(least + (1u << bits), 2 * INHERITED);
    }
    const uint32_t kind = block.table_kinds[table], at = block.tables_at[table];
    if (kind == ONE_VALUE) {
        t.accuracy = 0;
        t.states[0] = {packed[at], 0, 0};
        return;
    }
    if (kind == CODED)
        read_distribution(packed, at, most_accuracy(table), most_symbols(table), t.shares);
    else
        predefine(table, t.shares);
    t.accuracy = t.shares.accuracy;
    make_fse_table(t.shares, t.states);
}

GN_INLINE uint32_t take_value(backward_reader &in, const sequence_table &t, fse_state state)
{
    const uint32_t value = t.values[state.symbol];
    return (value >> 5) + take_back(in, value & 31);
}

/* Values up to 3 name a recent offset. Returns 0 for a bad one. */
GN_INLINE uint32_t next_offset(uint32_t recent[3], uint32_t value, bool has_literals)
{
    const uint32_t index = value > 3 ? 4 : value - has_literals;
    const uint32_t offset = index == 0   ? recent[0]
                            : index == 1 ? recent[1]
                            : index == 2 ? recent[2]
                            : index == 3 ? recent[0] - 1
                                         : value - 3;
    recent[2] = index >= 2 ? recent[1] : recent[2];
    recent[1] = index >= 1 ? recent[0] : recent[1];
    recent[0] = offset;
    return value < INHERITED ? offset : 0;
}

/* For one lane. Returns the size of the block's text, or more than any has if it is bad. */
GN_INLINE uint32_t read_sequences(const zstd_arguments &a, zstd_block &block,
                                  const sequence_table *tables)
{
    const uint32_t count = block.sequence_count, literal_count = block.literal_count;
    uint64_t *out = a.words + block.first_word;
    uint32_t recent[3] = {inherited_offset(0), inherited_offset(1), inherited_offset(2)};
    uint32_t size = 0, literals = 0;
    fse_state states[TABLES] = {};
    backward_reader in =
        count ? read_backward(a.packed, block.sequences_at, block.end) : backward_reader{};
#pragma unroll
    for (uint32_t table = 0; table < TABLES; table++)
        if (count)
            states[table] = tables[table].states[take_back(in, tables[table].accuracy)];
    *out++ = 0;
    for (uint32_t left = count; left--;) {
        const uint32_t value = take_value(in, tables[OFFSETS], states[OFFSETS]);
        const uint32_t length = take_value(in, tables[MATCH_LENGTHS], states[MATCH_LENGTHS]);
        const uint32_t run = take_value(in, tables[LITERAL_LENGTHS], states[LITERAL_LENGTHS]);
        const uint32_t offset = next_offset(recent, value, run != 0);
        literals += run;
        size += run + length;
        if (!offset || literals > literal_count || size > LARGEST_BLOCK)
            return UINT32_MAX;
        *out++ = size | uint64_t(literals) << END_BITS | uint64_t(offset) << 2 * END_BITS;
#pragma unroll
        for (uint32_t i = 0; i < TABLES; i++) {
            const uint32_t table =
                i ? TABLES - i : 0; /* the match's length goes before the offset */
            if (left)
                states[table] =
                    tables[table].states[states[table].base + take_back(in, states[table].bits)];
        }
    }
    size += literal_count - literals;
    *out = size | uint64_t(literal_count) << END_BITS;
    for (uint32_t i = 0; i < 3; i++)
        block.recent[i] = recent[i];
    return in.at == in.start ? size : UINT32_MAX;
}

GN_INLINE void decode_sequences(const zstd_arguments &a, zstd_block &block)
{
    __shared__ sequence_table tables[TABLES];
    if (!block.has_words)
        return;
    if (threadIdx.x < TABLES && block.sequence_count)
        make_sequence_table(a.packed, block, threadIdx.x, tables[threadIdx.x]);
    __syncwarp();
    if (threadIdx.x != 0)
        return;
    block.size = read_sequences(a, block, tables);
    if (block.size > LARGEST_BLOCK)
        spoil(a, block);
    else
        atomicAdd(&a.frames[block.frame].size, (unsigned long long)block.size);
}

#endif
