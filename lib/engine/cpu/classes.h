/* The filters for what has no literal: class sequences, and the first bytes of units. */
#ifndef GILLNET_ENGINE_CPU_CLASSES_H
#define GILLNET_ENGINE_CPU_CLASSES_H

#include "lib/regex/regexes.h"

enum {
    GN_CLASS_TILE = 4096,
    GN_CLASS_WORDS = GN_CLASS_TILE / 64,
    GN_CLASS_REACH = 64,  /* the bytes after a tile's last word that are read */
    GN_STARTER_WORDS = 32 /* that are looked up at once */
};

/* A bit for each of the tile's bytes that is in one byte set. */
struct __attribute__((aligned(64))) gn_class_mask {
    uint64_t words[GN_CLASS_WORDS + 1];
    uint64_t tile; /* the number of the one that it is for */
};

struct gn_class_tile {
    const uint8_t *bytes;
    uint32_t words;
    uint64_t number; /* from 1 */
    const struct gn_byte_set *sets;
    uint32_t separator;          /* of units, which no set is to have; or GN_NO_BYTE */
    struct gn_class_mask *masks; /* for each set; made when first needed */
};

struct gn_class_filters {
    /* Gives a bit for each place where the sequence begins, but for any that are `closed`. False
     * if there is none. */
    bool (*narrow)(const struct gn_class_tile *tile, const struct gn_term *terms, uint32_t count,
                   const uint64_t *closed, uint64_t *starts);
    /* Gives `count` words of bits, from `first` on, for the starters that can begin so. */
    void (*find_starters)(const struct gn_regexes *regexes, const uint8_t *bytes, uint32_t size,
                          uint32_t first, uint32_t count, uint64_t *out);
};

extern const struct gn_class_filters gn_avx512_classes, gn_avx2_classes;

/* For an instruction set that this CPU has. */
const struct gn_class_filters *gn_class_filters_for(const char *instruction_set);

#endif
