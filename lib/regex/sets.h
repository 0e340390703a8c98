/* Sets of characters. Each is made as a list of ranges, and then kept once under a number. */
#ifndef GILLNET_REGEX_SETS_H
#define GILLNET_REGEX_SETS_H

#include "lib/regex/characters.h"
#include "lib/regex/interner.h"

struct gn_range {
    uint32_t first, last;
};

enum gn_case_rule {
    GN_EXACT_CASE,
    GN_ASCII_CASE,
    GN_UPPER_CASE,  /* as GILLNET_CASE_IGNORE_UNICODE */
    GN_SIMPLE_FOLD, /* as PCRE2 */
    GN_TURKISH_FOLD /* as GILLNET_CASE_FOLD */
};

/* The only characters beyond ASCII that can equal an ASCII letter: İ, ı, ſ and the Kelvin sign. */
enum { GN_ODD_LETTERS = 4 };
extern const uint32_t gn_odd_letters[GN_ODD_LETTERS];

/* How a set's members are written. */
struct gn_spelled_set {
    struct gn_byte_set bytes; /* all that they have */
    /* By length less 1, the bytes at each place. Odd letters beside ASCII are left out. */
    struct gn_byte_set places[GN_LONGEST_CHARACTER][GN_LONGEST_CHARACTER];
    uint32_t lengths;     /* a bit for each length in `places` */
    uint32_t longest;     /* of any member */
    uint32_t odd_letters; /* a bit for each that was left out */
    uint32_t size;        /* how many characters it has, less those */
};

struct gn_cased {
    uint32_t code, next; /* the characters that are equal form a ring */
};

struct gn_sets {
    gillnet_characters characters;
    struct gn_interner kept;                 /* the ranges of each */
    GN_VECTOR(struct gn_byte_set) low_codes; /* and its members below 256 */
    bool is_out_of_memory;

    /* These are needed only while compiling. */
    GN_VECTOR(struct gn_spelled_set) spelled;
    GN_VECTOR(struct gn_range) open; /* each call below works on these, from `from` on */
    GN_VECTOR(struct gn_cased) cased[2];
};

static inline void gn_add_byte(struct gn_byte_set *set, uint32_t byte)
{
    set->words[byte / 64] |= (uint64_t)1 << byte % 64;
}

static inline void gn_add_bytes(struct gn_byte_set *set, const struct gn_byte_set *more)
{
    for (size_t i = 0; i < 4; i++)
        set->words[i] |= more->words[i];
}

void gn_add_range(struct gn_sets *sets, uint32_t first, uint32_t last);
void gn_add_kept(struct gn_sets *sets, uint32_t set);
/* Adds the characters with any of these properties, whose names are joined by commas. */
void gn_add_properties(struct gn_sets *sets, const char *names);
bool gn_add_property(struct gn_sets *sets, const char *name, size_t length);
/* Adds the characters that have this one of unicode.h's flags. */
void gn_add_flagged(struct gn_sets *sets, uint32_t flag);
/* Adds a class such as `alpha` or `word`. False if there is none of that name. */
bool gn_add_posix_class(struct gn_sets *sets, const char *name, size_t length, bool is_unicode);

void gn_merge_ranges(struct gn_sets *sets, size_t from);
void gn_add_other_cases(struct gn_sets *sets, size_t from, enum gn_case_rule rule);
void gn_complement(struct gn_sets *sets, size_t from);

/* Takes the ranges away, and returns their set's number. That is 0 if memory has run out. */
uint32_t gn_keep_set(struct gn_sets *sets, size_t from);

static inline const struct gn_range *gn_ranges_of(const struct gn_sets *sets, uint32_t set,
                                                  uint32_t *count)
{
    const uint32_t *words = gn_interned(&sets->kept, set, count);
    *count /= 2;
    return (const struct gn_range *)words;
}

static inline bool gn_set_has(const struct gn_sets *sets, uint32_t set, uint32_t code)
{
    if (code < 256)
        return gn_has_byte(&sets->low_codes.items[set], code);
    uint32_t count;
    const struct gn_range *range = gn_ranges_of(sets, set, &count);
    for (; count > 1; count -= count / 2)
        range += range[count / 2].first <= code ? count / 2 : 0;
    return count && code - range->first <= range->last - range->first;
}

void gn_sets_end_compiling(struct gn_sets *sets);
void gn_sets_free(struct gn_sets *sets);

#endif
