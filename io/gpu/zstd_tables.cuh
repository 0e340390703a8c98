/* zstd's bitstreams, and its FSE and Huffman tables (RFC 8878, section 4). One lane makes a table.
 * Places are in the batch's packed bytes, and count bits where they are ints. */
#ifndef GILLNET_IO_GPU_ZSTD_TABLES_CUH
#define GILLNET_IO_GPU_ZSTD_TABLES_CUH

#include "io/gpu/arguments.h"

/* At most 31. */
GN_INLINE uint32_t bits_at(const uint8_t *packed, int bit, uint32_t count)
{
    const uint32_t *words = (const uint32_t *)packed + bit / 32;
    return __funnelshift_r(__ldg(words), __ldg(words + 1), bit) & ~(~0u << count);
}

/* It reads from a stream's end to its start, and then zeros. */
struct backward_reader {
    const uint8_t *packed;
    int start, at;
};

/* The last byte's highest bit marks the end. Without one, the reader is past its start. */
GN_INLINE backward_reader read_backward(const uint8_t *packed, uint32_t begin, uint32_t end)
{
    const uint32_t last = begin < end ? packed[end - 1] : 0;
    return {packed, int(8 * begin), last ? int(8 * (end - 1) + gn_highest_bit(last)) : -1};
}

GN_INLINE uint32_t peek_back(const backward_reader &in, uint32_t count)
{
    const int low = in.at - int(count);
    if (low >= in.start)
        return bits_at(in.packed, low, count);
    return in.at > in.start ? bits_at(in.packed, in.start, in.at - in.start) << (in.start - low)
                            : 0;
}

GN_INLINE uint32_t take_back(backward_reader &in, uint32_t count)
{
    const uint32_t bits = peek_back(in, count);
    in.at -= int(count);
    return bits;
}

/* ---- FSE ---- */

constexpr uint32_t MOST_FSE_SYMBOLS = 53;

struct distribution {
    uint32_t accuracy, symbols;
    int16_t counts[MOST_FSE_SYMBOLS]; /* -1 is "less than one" */
};

/* Returns where the description ends, or 0 if it is bad. It may read 100 bytes before it knows. */
GN_INLINE uint32_t read_distribution(const uint8_t *packed, uint32_t at, uint32_t most_accuracy,
                                     uint32_t most_symbols, distribution &out)
{
    int bit = int(8 * at + 4);
    out.accuracy = 5 + bits_at(packed, bit - 4, 4);
    out.symbols = 0;
    if (out.accuracy > most_accuracy)
        return 0;
    for (uint32_t left = 1u << out.accuracy, zeros = 0; left;) {
        if (out.symbols + zeros >= most_symbols)
            return 0;
        for (; zeros; zeros--)
            out.counts[out.symbols++] = 0;
        /* The lowest values take one bit less. */
        const uint32_t width = gn_highest_bit(left + 1) + 1, half = 1u << (width - 1);
        const uint32_t short_values = 2 * half - 1 - (left + 1), bits = bits_at(packed, bit, width);
        const bool is_short = bits % half < short_values;
        const uint32_t value = is_short ? bits % half : bits >= half ? bits - short_values : bits;
        bit += int(width) - is_short;
        out.counts[out.symbols++] = int16_t(int(value) - 1);
        left -= value ? value - 1 : 1;
        for (uint32_t more = 3; value == 1 && more == 3 && zeros < most_symbols; bit += 2)
            zeros += more = bits_at(packed, bit, 2);
    }
    return uint32_t(bit + 7) / 8;
}

struct alignas(4) fse_state {
    uint8_t symbol, bits;
    uint16_t base; /* of the next state, to which so many bits are added */
};

/* It uses up the counts. */
GN_INLINE void make_fse_table(distribution &shares, fse_state *table)
{
    const uint32_t size = 1u << shares.accuracy, step = size / 2 + size / 8 + 3;
    uint32_t common = size, place = 0;
    for (uint32_t symbol = 0; symbol < shares.symbols; symbol++)
        if (shares.counts[symbol] < 0)
            table[--common].symbol = uint8_t(symbol);
    for (uint32_t symbol = 0; symbol < shares.symbols; symbol++) {
        for (int i = 0; i < shares.counts[symbol]; i++) {
            table[place].symbol = uint8_t(symbol);
            do
                place = (place + step) & (size - 1);
            while (place >= common);
        }
        shares.counts[symbol] = shares.counts[symbol] < 0 ? 1 : shares.counts[symbol];
    }
    for (fse_state *state = table; state < table + size; state++) {
        const uint32_t number = shares.counts[state->symbol]++;
        state->bits = uint8_t(shares.accuracy - gn_highest_bit(number));
        state->base = uint16_t((number << state->bits) - size);
    }
}

/* ---- Huffman ---- */

constexpr uint32_t LONGEST_LITERAL_CODE = 11, WEIGHT_ACCURACY = 6, DIRECT_WEIGHTS = 128;

struct literal_table {
    uint32_t longest;
    uint16_t entries[1 << LONGEST_LITERAL_CODE]; /* the literal, and its code's length above that */
    /* For making it. */
    uint8_t weights[256];
    uint16_t places[LONGEST_LITERAL_CODE + 1];
    distribution shares;
    fse_state states[1 << WEIGHT_ACCURACY];
};

GN_INLINE uint32_t tree_size(uint32_t first_byte)
{
    return 1 + (first_byte < DIRECT_WEIGHTS ? first_byte : (first_byte - DIRECT_WEIGHTS) / 2 + 1);
}

/* Returns how many there are, or 0 if they are bad. */
GN_INLINE uint32_t read_weights(const uint8_t *packed, uint32_t at, literal_table &t)
{
    if (packed[at] >= DIRECT_WEIGHTS) {
        const uint32_t count = packed[at] - DIRECT_WEIGHTS + 1;
        for (uint32_t i = 0; i < count; i++)
            t.weights[i] = packed[at + 1 + i / 2] >> (i % 2 ? 0 : 4) & 15;
        return count;
    }
    const uint32_t begin =
        read_distribution(packed, at + 1, WEIGHT_ACCURACY, LONGEST_LITERAL_CODE + 1, t.shares);
    if (!begin)
        return 0;
    make_fse_table(t.shares, t.states);
    /* Two states take turns, until one of them runs out of bits. */
    backward_reader in = read_backward(packed, begin, at + tree_size(packed[at]));
    uint32_t state = take_back(in, t.shares.accuracy), other = take_back(in, t.shares.accuracy);
    for (uint32_t count = 0; in.at >= in.start && count + 2 < sizeof t.weights;) {
        const fse_state now = t.states[state];
        t.weights[count++] = now.symbol;
        state = other;
        other = now.base + take_back(in, now.bits);
        if (in.at < in.start) {
            t.weights[count] = t.states[state].symbol;
            return count + 1;
        }
    }
    return 0;
}

/* The last weight is not written: it is what completes the code. */
GN_INLINE bool make_literal_table(const uint8_t *packed, uint32_t at, literal_table &t)
{
    const uint32_t count = read_weights(packed, at, t);
    uint32_t total = 0;
    for (uint32_t i = 0; i < count; i++)
        total += 1u << t.weights[i] >> 1;
    t.longest = gn_highest_bit(total | 1) + 1;
    const uint32_t rest = (1u << t.longest) - total;
    if (!total || t.longest > LONGEST_LITERAL_CODE || rest & (rest - 1))
        return false;
    t.weights[count] = uint8_t(gn_highest_bit(rest) + 1);

    /* The longest codes, whose weight is 1, come first. */
    for (uint16_t &place : t.places)
        place = 0;
    for (uint32_t i = 0; i <= count; i++)
        t.places[t.weights[i]] += 1u << t.weights[i] >> 1;
    if (!t.places[1])
        return false;
    for (uint32_t weight = 1; weight <= t.longest; weight++)
        t.places[weight] += t.places[weight - 1];
    for (int literal = int(count); literal >= 0; literal--) {
        const uint32_t weight = t.weights[literal];
        for (uint32_t left = 1u << weight >> 1; left; left--)
            t.entries[--t.places[weight]] = uint16_t(literal | (t.longest + 1 - weight) << 8);
    }
    return true;
}

#endif
