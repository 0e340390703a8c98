/* The parts of the patterns' image. docs/index-format.md describes each. */
#ifndef GILLNET_DICTIONARY_CHUNKS_H
#define GILLNET_DICTIONARY_CHUNKS_H

#include <stdint.h>

enum chunk {
    OPTIONS,
    PATTERN_OFFSETS,
    PATTERNS,
    CASES,
    LABEL_OFFSETS,
    LABELS,
    METADATA,
    KINDS,
    FORMS,
    RESPELLINGS,
    FEED_OFFSETS,
    FEEDS,
    FIRST_LISTINGS,
    LISTINGS,
    LISTING_LABEL_OFFSETS,
    LISTING_LABELS,
    NORMALIZATION,
    CHARACTERS,
    CHUNKS
};
static const char tags[CHUNKS][5] = {"OPTS", "POFF", "PATS", "CASE", "LOFF", "LABS",
                                     "META", "KIND", "FORM", "IDNS", "FOFF", "FEDS",
                                     "FRST", "LIST", "SOFF", "SLAB", "NORM", "CHAR"};

enum { CHUNK_ALIGNMENT = 8 };

struct chunk_head {
    char tag[4];
    uint32_t zero;
    uint64_t size;
};

struct stored_options {
    uint64_t count;
    uint32_t letter_case;
    uint32_t boundary;
};

#endif
