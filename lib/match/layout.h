/* A dictionary's tables, and the hashes that index them. docs/design.md explains the terms.
 * Raise GN_LAYOUT with any change here that alters what a table holds: an index saved with
 * another layout then has its tables rebuilt when it is loaded. */
#ifndef GILLNET_MATCH_LAYOUT_H
#define GILLNET_MATCH_LAYOUT_H

#include "lib/unicode/unicode.h"

enum {
    GN_LAYOUT = 7,
    GN_MAX_CLASSES = 10,
    GN_LONGEST_KEY = 15,
    GN_LONGEST_DIRECT_KEY = 2,
    GN_LONGEST_WINDOW = 8,
    GN_LONGEST_STRIDE = 8,
    GN_TEDDY_POSITIONS = 6,
    GN_LIGHT_BUCKET = 6, /* a bucket with more entries is sorted, and searched by halving */
    GN_LONGEST_PARTIAL_UTF8 = GN_LONGEST_CHARACTER - 1
};

#define GN_NO_ENTRY UINT32_MAX

/* What may stand beside a literal. docs/indicators.md gives the rules. */
enum gn_rule {
    GN_RULE_BOUNDARY, /* the dictionary's own */
    GN_RULE_STRING,
    GN_RULE_NAME,    /* a string that is made of what host names are */
    GN_RULE_ADDRESS, /* where an address is sought as a string */
    GN_RULE_DOMAIN,
    GN_RULE_SUBDOMAIN,
    GN_RULE_URL_HOST,
    GN_RULE_URL
};

/* One pattern's literal: the bytes that are sought, folded if case is ignored. A pattern that
 * ignores Unicode case may begin or end with partial UTF-8, which could be part of a character in
 * the text. Folding may change that character, so those bytes are left out of the literal, and
 * compared with the text as it was given. So are the characters of base64 that hold only some
 * bits of a pattern. Both are *partial ends*, and lie beside the literal as its head and tail. */
struct __attribute__((aligned(16))) gn_entry {
    uint32_t offset;  /* of the literal, in the search bytes */
    uint32_t shape;   /* the literal's length, and the traits below */
    uint32_t pattern; /* the id, under its gn_rule and its gillnet_forms */
    uint32_t group;   /* the key offset, under a tag of 7 more bits of the key's hash */
};

enum {
    GN_LENGTH_BITS = 25, /* of a length, and of a key offset */
    GN_LENGTH_MASK = (1 << GN_LENGTH_BITS) - 1,
    GN_CASELESS = 1 << GN_LENGTH_BITS,
    /* Each of these traits has two bits. */
    /* In base64, half the bits of the first character that come before the pattern's. Otherwise 1
     * for a URL whose path must have the same case. */
    GN_DETAIL_SHIFT = 26,
    GN_HEAD_SHIFT = 28,
    GN_TAIL_SHIFT = 30
};

enum { GN_RULE_SHIFT = 27, GN_FORM_SHIFT = 30, GN_ID_MASK = (1 << GN_RULE_SHIFT) - 1 };

GN_INLINE uint32_t gn_literal_length(struct gn_entry entry)
{
    return entry.shape & GN_LENGTH_MASK;
}

GN_INLINE uint32_t gn_trait(struct gn_entry entry, uint32_t shift)
{
    return entry.shape >> shift & 3;
}

GN_INLINE uint32_t gn_key_offset(struct gn_entry entry)
{
    return entry.group & GN_LENGTH_MASK;
}

/* Patterns of similar length, which all have a key of `key_length` bytes. */
struct gn_class {
    uint64_t key_masks[2]; /* keep a key's bytes, less the bit that ASCII case differs in */
    uint64_t key_factors[2];
    uint64_t window_mask;
    uint32_t shortest; /* of its literals */
    uint32_t key_length;
    uint32_t window;
    uint32_t stride;
    uint32_t is_raw;    /* its patterns are all partial UTF-8, and are sought in unfolded text */
    uint32_t is_direct; /* its keys are whole literals, and so short that each has its own bucket */
    uint32_t count;
    uint32_t last_key_offset;
    /* Where its part of each table begins, and the logarithm of that part's size. */
    uint32_t bloom, bloom_bits;
    uint32_t key_filter, key_filter_bits;
    uint32_t first_bucket, bucket_bits;
    uint32_t has_high_bytes; /* in its keys; known only for a class with an alphabet */
    uint32_t unused;         /* in place of padding, which would be saved */
};

/* A Teddy filter, for a class of few patterns: see lib/dictionary/teddy.c. A larger class uses only
 * the first position, for its alphabet: the ASCII bytes that its keys have. */
struct gn_teddy {
    uint8_t wide[GN_TEDDY_POSITIONS][128];      /* by a byte's low 7 bits */
    uint8_t nibbles[GN_TEDDY_POSITIONS][2][16]; /* by its low 4 bits, and by its high 4 */
    uint8_t offsets[GN_TEDDY_POSITIONS];        /* in the key; the most telling first */
    /* How many positions to test with each kind of table. 0: the Bloom filter is faster. */
    uint8_t wide_positions;
    uint8_t nibble_positions;
};

/* One block of addresses in CIDR's sense, or one port of one address. Any two are nested or apart.
 * An IPv4 address is held as the IPv6 address that maps it. */
struct gn_network {
    uint64_t high, low; /* its first address */
    uint32_t port;      /* plus 1; 0 for any */
    uint32_t pattern;
    uint32_t parent; /* the last of the smallest larger ones that hold it, or GN_NO_ENTRY */
    uint16_t prefix_length;
    uint16_t repeats; /* the one before is the same but for its pattern */
};

/* The networks are sorted, in buckets by an IPv4 address's first bits. IPv6 has one more. */
struct gn_network_table {
    const struct gn_network *networks;
    const uint32_t *buckets; /* each one's first network, and then the number of networks */
    const uint32_t *filter;  /* a bit for each prefix of IPv4 that some network touches */
    uint32_t bucket_bits, filter_bits;
};

enum gn_turkish_flag {
    GN_TURKISH_LETTER = 1, /* the byte stands for ı or İ */
    /* On a literal's last İ: another spelling has I there, and ends in a combining dot. */
    GN_HAS_DOTTED_SPELLING = 2
};

/* What a scan needs to know of a dictionary as a whole. */
struct gn_traits {
    uint32_t boundary;
    uint32_t has_caseless;
    uint32_t folds_text;         /* some pattern has a character with case beyond ASCII */
    uint32_t has_variable_folds; /* a variable fold in the text could match part of a pattern */
    uint32_t has_partial_ends;
    uint32_t has_line_feed;
    uint32_t has_nul;
    uint32_t max_match_length; /* no match is longer */
    uint32_t lookahead; /* no key that a match depends on begins further past the match's start */
    uint32_t class_count;
    /* 0, or a pattern has ı or İ under simple folding. This far past each of the search bytes then
     * lies its gn_turkish_flag. */
    uint32_t turkish_flags;
    uint32_t has_rules; /* some entry has a rule or a form, or there are networks */
    uint32_t network_count;
    uint32_t has_endpoints;
    uint32_t ignores_escapes; /* as an index does whose indicators have no types */
    uint32_t unused;          /* in place of padding, which would be saved */
};

/* If none has, every literal lies within one line. The terminator is LF or NUL. */
GN_INLINE bool gn_some_literal_has(const struct gn_traits *traits, uint32_t terminator)
{
    return terminator ? traits->has_line_feed : traits->has_nul;
}

/* The head of the tables' image. Its arrays follow, in the order of these counts. */
struct gn_tables {
    uint32_t layout;
    char unicode_version[12];
    uint64_t entry_count; /* also of links */
    uint64_t bucket_count;
    uint64_t filter_words;
    uint64_t search_size; /* 0: the search bytes are the patterns' own */
    struct gn_traits traits;
    struct gn_class classes[GN_MAX_CLASSES];
    struct gn_teddy teddies[GN_MAX_CLASSES];
};

/* The tables as one engine addresses them. */
struct gn_view {
    const struct gn_entry *entries; /* by bucket */
    /* In a sorted bucket, the first entry of a group links to the group's end. Any other links to
     * the nearest earlier one that is a prefix of it, or is GN_NO_ENTRY. */
    const uint32_t *links;
    const uint32_t *buckets; /* each one's first entry, and then the number of entries */
    const uint32_t *filters; /* every Bloom filter and key filter */
    const uint8_t *search;   /* readable for GN_LOAD_REACH bytes past its end */
    const struct gn_unicode *unicode;
    struct gn_network_table networks;
    struct gn_traits traits;
    struct gn_class classes[GN_MAX_CLASSES];
};

/* The bits of 8 bytes that filters look at: ASCII case lies in bit 5. */
GN_INLINE uint64_t gn_kept_bits(bool caseless)
{
    return caseless ? 0xDFDFDFDFDFDFDFDF : UINT64_MAX;
}

/* ---- Bloom filters. They are blocked: all of a window's bits lie in one word, so a probe is one
 * read (Putze, Sanders and Singler, 2007). The hashes need only 32-bit lanes. ---- */

#define GN_BLOOM_WORD_LOW 0x9E3779B1u
#define GN_BLOOM_WORD_HIGH 0x85EBCA77u
#define GN_BLOOM_BITS_LOW 0xC2B2AE3Du
#define GN_BLOOM_BITS_HIGH 0x27D4EB2Fu

/* Three bits are numbered by these shifts of a hash. */
enum { GN_FIRST_BIT = 27, GN_SECOND_BIT = 22, GN_THIRD_BIT = 17 };

/* Whether the hash that numbers a word has too little left over to number its bits. */
GN_INLINE bool gn_bloom_is_wide(uint32_t bloom_bits)
{
    return bloom_bits > GN_THIRD_BIT;
}

GN_INLINE uint32_t gn_bloom_word(uint32_t low, uint32_t high, uint32_t bloom_bits)
{
    return (low * GN_BLOOM_WORD_LOW + high * GN_BLOOM_WORD_HIGH) >> (32 - bloom_bits);
}

GN_INLINE uint32_t gn_bloom_hash(uint32_t low, uint32_t high, uint32_t bloom_bits)
{
    return gn_bloom_is_wide(bloom_bits) ? low * GN_BLOOM_BITS_LOW + high * GN_BLOOM_BITS_HIGH
                                        : gn_bloom_word(low, high, 32) << bloom_bits;
}

GN_INLINE uint32_t gn_bloom_bits(uint32_t hash)
{
    return 1u << (hash >> GN_FIRST_BIT) | 1u << (hash >> GN_SECOND_BIT & 31) |
           1u << (hash >> GN_THIRD_BIT & 31);
}

/* 1 if `word` has all of gn_bloom_bits(hash), else 0. */
GN_INLINE uint32_t gn_bloom_has(uint32_t word, uint32_t hash)
{
    return word >> (hash >> GN_FIRST_BIT) & word >> (hash >> GN_SECOND_BIT & 31) &
           word >> (hash >> GN_THIRD_BIT & 31) & 1;
}

/* ---- Keys: the high half of the hash places one, the low half gives its bits and tag ---- */

GN_INLINE uint64_t gn_key_hash(const struct gn_class *c, uint64_t low, uint64_t high)
{
    const uint64_t mixed = (low & c->key_masks[0]) * c->key_factors[0];
    return (mixed ^ mixed >> 32 ^ (high & c->key_masks[1])) * c->key_factors[1];
}

GN_INLINE uint32_t gn_key_word(const struct gn_class *c, uint64_t hash)
{
    return c->key_filter + ((uint32_t)(hash >> 32) >> (32 - c->key_filter_bits));
}

GN_INLINE uint32_t gn_key_bucket(const struct gn_class *c, uint64_t hash)
{
    return c->first_bucket + ((uint32_t)(hash >> 32) >> (32 - c->bucket_bits));
}

/* Taken from below the filter's bits, so that it rejects what those let through. */
GN_INLINE uint32_t gn_key_tag(uint64_t hash)
{
    return (uint32_t)hash >> (GN_THIRD_BIT - 7) & 127;
}

#endif
