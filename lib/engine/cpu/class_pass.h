/* The class filters, written once. Each instruction set first defines classify(), which gives a
 * bit for each of 64 * `words` bytes that is in a set, and find_byte(), for a set of one. */
#include "lib/engine/cpu/classes.h"

GN_INLINE uint64_t keep_shifted(uint64_t *restrict starts, const uint64_t *restrict mask,
                                uint32_t shift, uint32_t words)
{
    uint64_t any = 0;
    for (size_t i = 0; i < words; i++)
        any |= starts[i] &= mask[i] >> shift | mask[i + 1] << 1 << (63 - shift);
    return any;
}

/* So few starts are tested one by one, rather than make another mask. */
enum { FEW_STARTS = 12 };

GN_INLINE bool are_few(const uint64_t *starts, uint32_t words)
{
    int count = 0;
    for (size_t i = 0; i < words; i++)
        count += starts[i] != 0;
    for (size_t i = 0, rest = count <= FEW_STARTS ? words : 0; i < rest; i++)
        count += __builtin_popcountll(starts[i] & (starts[i] - 1));
    return count <= FEW_STARTS;
}

static bool test_each(const struct gn_class_tile *tile, const struct gn_term *terms,
                      const struct gn_term *end, uint64_t *starts)
{
    bool any = false;
    for (size_t word = 0; word < tile->words; word++)
        for (uint64_t bits = starts[word]; bits; bits &= bits - 1) {
            const uint8_t *bytes = tile->bytes + 64 * word + gn_lowest_bit(bits);
            const struct gn_term *term = terms;
            while (term < end && gn_has_byte(&tile->sets[term->byte_set], bytes[term->offset]))
                term++;
            starts[word] ^= term < end ? bits & (0 - bits) : 0;
            any |= term == end;
        }
    return any;
}

GN_INLINE void make_mask(const struct gn_class_tile *tile, struct gn_byte_set set, uint64_t *out)
{
    set.words[0] &= tile->separator < 64 ? ~((uint64_t)1 << tile->separator) : UINT64_MAX;
    uint32_t count = 0, member = 0;
    for (uint32_t i = 0; i < 4; i++) {
        count += (uint32_t)__builtin_popcountll(set.words[i]);
        member = set.words[i] ? 64 * i + gn_lowest_bit(set.words[i]) : member;
    }
    if (count == 1)
        find_byte((uint8_t)member, tile->bytes, tile->words + 1, out);
    else
        classify(&set, tile->bytes, tile->words + 1, out);
}

static bool narrow(const struct gn_class_tile *tile, const struct gn_term *terms, uint32_t count,
                   const uint64_t *closed, uint64_t *starts)
{
    for (size_t i = 0; i < tile->words; i++)
        starts[i] = closed ? ~closed[i] : UINT64_MAX;
    for (const struct gn_term *term = terms; term < terms + count; term++) {
        struct gn_class_mask *mask = &tile->masks[term->byte_set];
        if (mask->tile != tile->number) {
            if (term > terms && are_few(starts, tile->words))
                return test_each(tile, term, terms + count, starts);
            make_mask(tile, tile->sets[term->byte_set], mask->words);
            mask->tile = tile->number;
        }
        if (!(tile->words == GN_CLASS_WORDS
                  ? keep_shifted(starts, mask->words, term->offset, GN_CLASS_WORDS)
                  : keep_shifted(starts, mask->words, term->offset, tile->words)))
            return false;
    }
    return true;
}

static void find_starters(const struct gn_regexes *regexes, const uint8_t *bytes, uint32_t size,
                          uint32_t first, uint32_t count, uint64_t *out)
{
    typedef uint64_t lanes __attribute__((vector_size(GN_START_LANES * sizeof(uint64_t))));
    const uint32_t places = GN_MIN(size, (uint32_t)GN_START_PLACES);
    for (uint32_t word = 0; word < count; word += GN_START_LANES) {
        lanes all = ~(lanes){0}, row;
        for (size_t place = 0; place < places; place++) {
            memcpy(&row,
                   regexes->start_table + (256 * place + bytes[place]) * regexes->starter_words +
                       first + word,
                   sizeof row);
            all &= row;
        }
        memcpy(out + word, &all, sizeof all);
    }
    if (first + count == regexes->starter_words)
        out[count - 1] &= UINT64_MAX >> (0 - regexes->starters.count) % 64;
}
