/* A Teddy filter that looks up hashes of two bytes, not single bytes. Letters differ in few bits
 * and are not equally common, so a hash tells much more for each shuffle. A class may also have
 * several groups of eight buckets. The drawback: the hashes have to be made first, and the cost
 * grows with the number of keys. */
#ifndef GILLNET_ENGINE_CPU_PAIR_TEDDY_H
#define GILLNET_ENGINE_CPU_PAIR_TEDDY_H

#include "lib/dictionary/dict.h"
#include "lib/engine/cpu/fetch.h"

enum {
    GN_PAIR_HASHES = 2,         /* of each pair */
    GN_SHORTEST_PAIRED_KEY = 4, /* a shorter one has too few pairs, and its bytes are tested too */
    GN_MOST_PAIR_TESTS = 12,
    GN_TESTS_PER_GROUP = 2,  /* what a group's own loop and result cost */
    GN_NARROW_PAIR_BITS = 4, /* of a hash, by how large a table one shuffle can look up */
    GN_WIDE_PAIR_BITS = 6
};

/* For each test and each value of its hash, a bit for each bucket that has it. */
struct gn_pair_group {
    uint8_t buckets[GN_MOST_PAIR_TESTS][1 << GN_WIDE_PAIR_BITS];
};

/* A test looks up one hash of the pair at one offset in the key. The hash numbered GN_PAIR_HASHES
 * is of the byte there. */
struct gn_pair_class {
    uint32_t test_count; /* even; 0 if the class is left out */
    uint8_t offsets[GN_MOST_PAIR_TESTS], hashes[GN_MOST_PAIR_TESTS];
    uint32_t group_count;
    struct gn_pair_group *groups;
    double cost; /* in estimated cycles for each byte, with its false candidates */
};

struct gn_pair_teddy {
    struct gn_lazy_table table;
    uint32_t likely_classes; /* for which it is thought cheaper than the other filters */
    struct gn_pair_class classes[GN_MAX_CLASSES];
};

/* One group's pass over a tile. */
struct gn_pair_pass {
    const uint8_t *hashes[GN_MOST_PAIR_TESTS]; /* where each test reads */
    size_t size;
    const uint8_t *text;
    struct gn_fetch fetch;
};

GN_INLINE uint16_t gn_pair_product(const uint8_t *pair, uint16_t kept_bits, uint32_t number)
{
    uint16_t both;
    memcpy(&both, pair, sizeof both);
    return (uint16_t)((both & kept_bits) * (number ? 0x6A4Du : 0x9E37u));
}

/* Narrow hashes are the two halves of one product's high byte. */
GN_INLINE uint16_t gn_pair_hash(const uint8_t *pair, uint16_t kept_bits, uint32_t number,
                                uint32_t bits)
{
    return bits == GN_NARROW_PAIR_BITS
               ? gn_pair_product(pair, kept_bits, 0) >> (8 + 4 * number) & 15
               : gn_pair_product(pair, kept_bits, number) >> (16 - bits);
}

GN_INLINE uint8_t gn_byte_hash(uint8_t byte, uint8_t kept_bits, uint32_t bits)
{
    return (uint8_t)(byte & kept_bits & ((1u << bits) - 1));
}

/* How many bytes the other filters should search before this is worth making. */
size_t gn_pair_teddy_delay(const gillnet_dict *dict, uint32_t bits);

/* Makes it on the first call. NULL if memory is short. `test_cost` is in cycles for each byte. */
const struct gn_pair_teddy *gn_pair_teddy_of(const gillnet_dict *dict, uint32_t bits,
                                             double test_cost);

#endif
