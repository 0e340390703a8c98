/* The caller's patterns and options, in memory exactly as in a saved index's permanent section
 * (docs/index-format.md). Everything else in a dictionary is derived from these. */
#ifndef GILLNET_DICTIONARY_PATTERNS_H
#define GILLNET_DICTIONARY_PATTERNS_H

#include "lib/unicode/unicode.h"

#include <gillnet/gillnet.h>

struct gn_strings {
    const uint32_t *offsets; /* one more than there are strings; NULL if there are none at all */
    const uint8_t *bytes;
};

/* Which feeds have each pattern. */
struct gn_listings {
    size_t feed_count;
    struct gn_strings feed_names;
    const uint32_t *firsts; /* each pattern's first listing, and then their number; may be NULL */
    const uint32_t *feeds;  /* for each listing */
    struct gn_strings labels;
};

struct gn_patterns {
    uint8_t *image; /* followed by GN_LOAD_REACH readable bytes */
    size_t image_size;

    size_t count;
    size_t shortest, longest;
    gillnet_case letter_case;
    gillnet_boundary boundary;
    struct gn_strings strings;
    struct gn_strings labels;
    const uint8_t *ignore_ascii_case; /* may be NULL */
    const uint8_t *kinds;             /* none, one for all the patterns, or one for each */
    size_t kind_count;
    gillnet_bytes metadata;
    uint32_t forms;
    uint32_t normalization;
    size_t allow_count;
    bool has_indicators, has_expressions;
    gillnet_characters characters;
    gillnet_bytes respellings; /* of international names; see indicators.h */
    struct gn_listings listings;
};

static inline gillnet_pattern_kind gn_pattern_kind(const struct gn_patterns *patterns, size_t id)
{
    return patterns->kind_count
               ? (gillnet_pattern_kind)patterns->kinds[patterns->kind_count > 1 ? id : 0]
               : GILLNET_PATTERN_BYTES;
}

static inline bool gn_is_expression(gillnet_pattern_kind kind)
{
    return kind >= GILLNET_PATTERN_REGEX;
}

static inline bool gn_is_indicator(const struct gn_patterns *patterns, size_t id)
{
    const gillnet_pattern_kind kind = gn_pattern_kind(patterns, id);
    return kind == GILLNET_PATTERN_INDICATOR ||
           (kind == GILLNET_PATTERN_ALLOW && patterns->boundary == GILLNET_BOUNDARY_INDICATOR);
}

/* As the caller asked, whatever the rules for indicators add. */
static inline bool gn_ignores_case(const struct gn_patterns *patterns, size_t id)
{
    return patterns->letter_case != GILLNET_CASE_SENSITIVE ||
           (patterns->ignore_ascii_case && patterns->ignore_ascii_case[id]);
}

static inline const struct gn_unicode *gn_unicode_of(const struct gn_patterns *patterns)
{
    return patterns->letter_case == GILLNET_CASE_FOLD ? &gn_simple_folding : &gn_upper_casing;
}

static inline gillnet_bytes gn_string(struct gn_strings strings, size_t index)
{
    const uint32_t begin = strings.offsets[index];
    return (gillnet_bytes){strings.bytes + begin, strings.offsets[index + 1] - begin};
}

/* Checks and copies what gillnet_dict_compile() was given. */
gillnet_status gn_patterns_copy(struct gn_patterns *out, const gillnet_bytes *patterns,
                                size_t count, const gillnet_compile_options *options,
                                gillnet_error *error);

/* Gives `out` a zeroed image. Fill it, and then parse it. */
bool gn_patterns_allocate(struct gn_patterns *out, size_t image_size);

/* Sets the other fields from the image. Returns NULL, or what is wrong with it. */
const char *gn_patterns_parse(struct gn_patterns *patterns);

void gn_patterns_free(struct gn_patterns *patterns);

#endif
