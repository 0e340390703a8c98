#include "lib/dictionary/patterns.h"

#include "lib/base/memory.h"
#include "lib/dictionary/chunks.h"
#include "lib/dictionary/indicators.h"
#include "lib/unicode/loose.h"

bool gn_patterns_allocate(struct gn_patterns *out, size_t image_size)
{
    out->image = gn_pages_alloc(image_size + GN_LOAD_REACH);
    out->image_size = image_size;
    return out->image != NULL;
}

void gn_patterns_free(struct gn_patterns *patterns)
{
    gn_pages_free(patterns->image, patterns->image_size + GN_LOAD_REACH);
}

static const char *find_chunks(const struct gn_patterns *patterns, gillnet_bytes *chunks)
{
    for (size_t at = 0; at < patterns->image_size;) {
        struct chunk_head head;
        if (patterns->image_size - at < sizeof head)
            return "a chunk is cut short";
        memcpy(&head, patterns->image + at, sizeof head);
        at += sizeof head;
        if (head.size > patterns->image_size - at)
            return "a chunk is cut short";
        size_t chunk = 0;
        while (chunk < CHUNKS && memcmp(head.tag, tags[chunk], sizeof head.tag) != 0)
            chunk++;
        if (chunk < CHUNKS)
            chunks[chunk] = (gillnet_bytes){patterns->image + at, head.size};
        else if (head.tag[0] < 'a' || head.tag[0] > 'z')
            return "it has a chunk that only a later release of gillnet can read";
        at += gn_round_up(head.size, CHUNK_ALIGNMENT);
    }
    return NULL;
}

static bool parse_strings(struct gn_strings *out, size_t count, gillnet_bytes offsets,
                          gillnet_bytes bytes, size_t *shortest, size_t *longest)
{
    if (!offsets.bytes || !bytes.bytes || offsets.length != (count + 1) * sizeof(uint32_t))
        return false;
    const uint32_t *ends = offsets.bytes;
    int64_t least = count ? INT64_MAX : 0, most = 0;
    for (size_t i = 0; i < count; i++) {
        const int64_t length = (int64_t)ends[i + 1] - ends[i];
        least = GN_MIN(least, length);
        most = GN_MAX(most, length);
    }
    *out = (struct gn_strings){ends, bytes.bytes};
    *shortest = (size_t)least;
    *longest = (size_t)most;
    return least >= 0 && ends[0] == 0 && ends[count] == bytes.length &&
           bytes.length <= GILLNET_MAX_TOTAL_LENGTH;
}

static const char *parse_kinds(struct gn_patterns *patterns, gillnet_bytes chunk)
{
    patterns->kinds = chunk.bytes;
    patterns->kind_count = chunk.length;
    if (chunk.bytes && chunk.length != 1 && chunk.length != patterns->count)
        return "its patterns' kinds are wrong";
    for (size_t id = 0; chunk.bytes && id < chunk.length; id++) {
        if (patterns->kinds[id] > GILLNET_PATTERN_POSIX_BASIC)
            return "it has a kind of pattern that this release of gillnet does not know";
        patterns->has_indicators |= gn_is_indicator(patterns, id);
        patterns->has_expressions |= gn_is_expression(patterns->kinds[id]);
        if (patterns->kinds[id] == GILLNET_PATTERN_ALLOW)
            patterns->allow_count += chunk.length == 1 ? patterns->count : 1;
    }
    return NULL;
}

static bool parse_listings(struct gn_listings *out, size_t count, const gillnet_bytes *chunks)
{
    size_t shortest, longest;
    if (!chunks[FEED_OFFSETS].length)
        return true;
    out->feed_count = (chunks[FEED_OFFSETS].length - 1) / sizeof(uint32_t);
    const size_t listing_count = chunks[LISTINGS].length / sizeof(uint32_t);
    /* The first listings are offsets into the listings, and are checked as those of strings are. */
    struct gn_strings by_pattern;
    if (!parse_strings(&out->feed_names, out->feed_count, chunks[FEED_OFFSETS], chunks[FEEDS],
                       &shortest, &longest) ||
        !parse_strings(&by_pattern, count, chunks[FIRST_LISTINGS],
                       (gillnet_bytes){chunks[LISTINGS].bytes, listing_count}, &shortest,
                       &longest) ||
        (chunks[LISTING_LABEL_OFFSETS].bytes &&
         !parse_strings(&out->labels, listing_count, chunks[LISTING_LABEL_OFFSETS],
                        chunks[LISTING_LABELS], &shortest, &longest)))
        return false;
    out->firsts = by_pattern.offsets;
    out->feeds = chunks[LISTINGS].bytes;
    bool are_known = true;
    for (size_t i = 0; i < listing_count; i++)
        are_known &= out->feeds[i] < out->feed_count;
    return are_known;
}

const char *gn_patterns_parse(struct gn_patterns *patterns)
{
    gillnet_bytes chunks[CHUNKS] = {{0}};
    const char *fault = find_chunks(patterns, chunks);
    if (fault)
        return fault;

    struct stored_options options;
    if (chunks[OPTIONS].length != sizeof options)
        return "its options are missing";
    memcpy(&options, chunks[OPTIONS].bytes, sizeof options);
    if (options.count > GILLNET_MAX_PATTERN_COUNT || options.letter_case > GILLNET_CASE_FOLD ||
        options.boundary > GILLNET_BOUNDARY_ANY_LINE)
        return "it has options that this release of gillnet does not know";
    const size_t count = patterns->count = options.count;
    patterns->letter_case = (gillnet_case)options.letter_case;
    patterns->boundary = (gillnet_boundary)options.boundary;

    if (!parse_strings(&patterns->strings, count, chunks[PATTERN_OFFSETS], chunks[PATTERNS],
                       &patterns->shortest, &patterns->longest) ||
        (count && patterns->shortest == 0) || patterns->longest > GILLNET_MAX_PATTERN_LENGTH)
        return "its patterns' offsets are wrong";
    size_t shortest, longest;
    if (chunks[LABEL_OFFSETS].bytes &&
        !parse_strings(&patterns->labels, count, chunks[LABEL_OFFSETS], chunks[LABELS], &shortest,
                       &longest))
        return "its labels' offsets are wrong";
    if (chunks[CASES].bytes && chunks[CASES].length != count)
        return "its patterns' flags are wrong";
    patterns->ignore_ascii_case = chunks[CASES].bytes;
    patterns->metadata = chunks[METADATA];
    patterns->forms = chunks[FORMS].length ? *(const uint8_t *)chunks[FORMS].bytes : 0;
    if (patterns->forms > (GILLNET_FORM_UTF16 | GILLNET_FORM_BASE64))
        return "it has a form that this release of gillnet does not know";
    patterns->normalization =
        chunks[NORMALIZATION].length ? *(const uint8_t *)chunks[NORMALIZATION].bytes : 0;
    if (patterns->normalization > GN_ALL_NORMALIZATIONS)
        return "it has a normalization that this release of gillnet does not know";
    patterns->characters =
        chunks[CHARACTERS].length ? *(const uint8_t *)chunks[CHARACTERS].bytes : 0;
    if (patterns->characters > GILLNET_CHARACTERS_STRICT_UTF8)
        return "it has a kind of characters that this release of gillnet does not know";
    patterns->respellings = chunks[RESPELLINGS];
    struct gn_respelling respelling;
    for (gillnet_bytes rest = patterns->respellings; rest.length;)
        if (!gn_take_respelling(&rest, &respelling))
            return "its international names are wrong";
    if (!parse_listings(&patterns->listings, count, chunks))
        return "its feeds are wrong";
    return parse_kinds(patterns, chunks[KINDS]);
}
