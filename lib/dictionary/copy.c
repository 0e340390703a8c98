/* Checks what gillnet_dict_compile() was given, and writes it as the patterns' image. */
#include "lib/base/memory.h"
#include "lib/base/status.h"
#include "lib/base/threads.h"
#include "lib/dictionary/chunks.h"
#include "lib/dictionary/indicators.h"
#include "lib/unicode/loose.h"

enum { STRINGS_PER_TASK = 1 << 15, MOST_LISTINGS = 1000 * 1000 * 1000 };

static gillnet_status measure_strings(const gillnet_bytes *strings, size_t count, const char *noun,
                                      size_t *total, gillnet_error *error)
{
    const bool are_patterns = strcmp(noun, "pattern") == 0;
    size_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t length = strings[i].length;
        if (are_patterns && length == 0)
            return gn_fail(error, GILLNET_INVALID_ARGUMENT, "pattern %zu is empty", i);
        if (length && !strings[i].bytes)
            return gn_fail(error, GILLNET_INVALID_ARGUMENT, "%s %zu is NULL", noun, i);
        if (are_patterns && length > GILLNET_MAX_PATTERN_LENGTH)
            return gn_fail(error, GILLNET_LIMIT,
                           "pattern %zu has %zu bytes, past the pattern length limit of %zu", i,
                           length, GILLNET_MAX_PATTERN_LENGTH);
        if (length > GILLNET_MAX_TOTAL_LENGTH - sum)
            return gn_fail(error, GILLNET_LIMIT,
                           "the %ss together pass the total length limit of %zu bytes", noun,
                           GILLNET_MAX_TOTAL_LENGTH);
        sum += length;
    }
    *total = sum;
    return GILLNET_OK;
}

struct string_copy {
    const gillnet_bytes *strings;
    const uint32_t *offsets;
    uint8_t *bytes;
};

static void copy_some_strings(void *context, size_t first, size_t end)
{
    const struct string_copy *copy = context;
    for (size_t i = first; i < end; i++)
        if (copy->strings[i].length)
            memcpy(copy->bytes + copy->offsets[i], copy->strings[i].bytes, copy->strings[i].length);
}

static void copy_strings(const gillnet_bytes *strings, size_t count, void *offset_chunk,
                         void *byte_chunk, size_t threads)
{
    uint32_t *offsets = offset_chunk;
    for (size_t i = 0; i < count; i++)
        offsets[i + 1] = offsets[i] + (uint32_t)strings[i].length;
    struct string_copy copy = {strings, offsets, byte_chunk};
    gn_parallel_ranges(threads, count, STRINGS_PER_TASK, copy_some_strings, &copy);
}

static gillnet_status check_options(const gillnet_bytes *patterns, size_t count,
                                    const gillnet_compile_options *options, gillnet_error *error)
{
    if ((unsigned)options->letter_case > GILLNET_CASE_FOLD)
        return gn_fail(error, GILLNET_INVALID_ARGUMENT, "%d is not a gillnet_case",
                       (int)options->letter_case);
    if ((unsigned)options->boundary > GILLNET_BOUNDARY_ANY_LINE)
        return gn_fail(error, GILLNET_INVALID_ARGUMENT, "%d is not a gillnet_boundary",
                       (int)options->boundary);
    if (count > GILLNET_MAX_PATTERN_COUNT)
        return gn_fail(error, GILLNET_LIMIT, "%zu patterns are past the pattern count limit of %zu",
                       count, GILLNET_MAX_PATTERN_COUNT);
    uint64_t highest = options->kinds ? 0 : options->kind;
    for (size_t i = 0; options->kinds && i < count; i++)
        highest = GN_MAX(highest, options->kinds[i]);
    if (highest > GILLNET_PATTERN_POSIX_BASIC)
        return gn_fail(error, GILLNET_INVALID_ARGUMENT, "a kind is not a gillnet_pattern_kind");
    if (options->forms > (GILLNET_FORM_UTF16 | GILLNET_FORM_BASE64))
        return gn_fail(error, GILLNET_INVALID_ARGUMENT, "the forms are not gillnet_forms");
    if (options->normalization > GN_ALL_NORMALIZATIONS)
        return gn_fail(error, GILLNET_INVALID_ARGUMENT,
                       "the normalization is not a gillnet_normalization");
    if (options->characters > GILLNET_CHARACTERS_STRICT_UTF8)
        return gn_fail(error, GILLNET_INVALID_ARGUMENT,
                       "the characters are not a gillnet_characters");
    if (options->metadata.length > GILLNET_MAX_TOTAL_LENGTH)
        return gn_fail(error, GILLNET_LIMIT, "the metadata is past the length limit of %zu bytes",
                       GILLNET_MAX_TOTAL_LENGTH);
    if ((count && !patterns) || (options->metadata.length && !options->metadata.bytes))
        return gn_fail(error, GILLNET_INVALID_ARGUMENT, "the patterns or the metadata are NULL");
    return GILLNET_OK;
}

/* ---- Listings ---- */

static gillnet_status measure_listings(const gillnet_compile_options *options, size_t count,
                                       size_t *label_bytes, gillnet_error *error)
{
    if ((options->feed_count && !options->feeds) || (options->listing_count && !options->listings))
        return gn_fail(error, GILLNET_INVALID_ARGUMENT, "the feeds or the listings are NULL");
    if (GN_MAX(options->feed_count, options->listing_count) > MOST_LISTINGS)
        return gn_fail(error, GILLNET_LIMIT, "the feeds or their listings are past the limit of %d",
                       MOST_LISTINGS);
    for (size_t i = 0; i < options->listing_count; i++) {
        const gillnet_listing *listing = &options->listings[i];
        if (listing->pattern >= count || listing->feed >= options->feed_count ||
            (listing->label.length && !listing->label.bytes))
            return gn_fail(
                error, GILLNET_INVALID_ARGUMENT,
                "listing %zu names a pattern or feed that there is not, or its label is NULL", i);
        if (listing->label.length > GILLNET_MAX_TOTAL_LENGTH - *label_bytes)
            return gn_fail(error, GILLNET_LIMIT,
                           "the listings' labels together pass the total length limit of %zu bytes",
                           GILLNET_MAX_TOTAL_LENGTH);
        *label_bytes += listing->label.length;
    }
    return GILLNET_OK;
}

/* Sorts them by pattern. Until the end, each place holds the number of the listing that goes there.
 */
static void copy_listings(const gillnet_compile_options *options, size_t count, void *const *chunks)
{
    const gillnet_listing *listings = options->listings;
    uint32_t *firsts = chunks[FIRST_LISTINGS], *feeds = chunks[LISTINGS];
    uint32_t *offsets = chunks[LISTING_LABEL_OFFSETS];
    for (size_t i = 0; i < options->listing_count; i++)
        firsts[listings[i].pattern]++;
    for (size_t id = 0; id < count; id++)
        firsts[id + 1] += firsts[id];
    for (size_t i = options->listing_count; i-- > 0;)
        feeds[--firsts[listings[i].pattern]] = (uint32_t)i;
    for (size_t i = 0; i < options->listing_count; i++) {
        const gillnet_listing listing = listings[feeds[i]];
        feeds[i] = listing.feed;
        if (offsets)
            offsets[i + 1] = offsets[i] + (uint32_t)listing.label.length;
        if (offsets && listing.label.length)
            memcpy((char *)chunks[LISTING_LABELS] + offsets[i], listing.label.bytes,
                   listing.label.length);
    }
}

/* ---- The image ---- */

#define ABSENT SIZE_MAX

/* Gives each chunk that has a size its head, and its place in `chunks`. */
static bool lay_out(struct gn_patterns *out, const size_t *sizes, void **chunks)
{
    size_t size = 0;
    for (size_t chunk = 0; chunk < CHUNKS; chunk++)
        if (sizes[chunk] != ABSENT)
            size += sizeof(struct chunk_head) + gn_round_up(sizes[chunk], CHUNK_ALIGNMENT);
    if (!gn_patterns_allocate(out, size))
        return false;
    uint8_t *at = out->image;
    for (size_t chunk = 0; chunk < CHUNKS; chunk++) {
        if (sizes[chunk] == ABSENT)
            continue;
        struct chunk_head head = {.size = sizes[chunk]};
        memcpy(head.tag, tags[chunk], sizeof head.tag);
        chunks[chunk] = at = mempcpy(at, &head, sizeof head);
        at += gn_round_up(sizes[chunk], CHUNK_ALIGNMENT);
    }
    return true;
}

static size_t offsets_size(bool is_present, size_t count)
{
    return is_present ? (count + 1) * sizeof(uint32_t) : ABSENT;
}

static gillnet_status measure(const gillnet_bytes *patterns, size_t count,
                              const gillnet_compile_options *options, size_t *sizes,
                              gillnet_error *error)
{
    const bool has_kinds = options->kind || options->boundary == GILLNET_BOUNDARY_INDICATOR;
    size_t listing_labels = 0;
    gillnet_status status = measure_listings(options, count, &listing_labels, error);
    for (size_t chunk = 0; chunk < CHUNKS; chunk++)
        sizes[chunk] = ABSENT;
    sizes[OPTIONS] = sizeof(struct stored_options);
    sizes[PATTERN_OFFSETS] = offsets_size(true, count);
    sizes[CASES] = options->ignore_ascii_case ? count : ABSENT;
    sizes[LABEL_OFFSETS] = offsets_size(options->labels, count);
    sizes[METADATA] = options->metadata.length ? options->metadata.length : ABSENT;
    sizes[KINDS] = options->kinds ? count : has_kinds ? 1 : ABSENT;
    sizes[FORMS] = options->forms ? 1 : ABSENT;
    sizes[NORMALIZATION] = options->normalization ? 1 : ABSENT;
    sizes[CHARACTERS] = options->characters ? 1 : ABSENT;
    sizes[FEED_OFFSETS] = offsets_size(options->feed_count, options->feed_count);
    sizes[FIRST_LISTINGS] = offsets_size(options->feed_count, count);
    sizes[LISTINGS] = options->feed_count ? options->listing_count * sizeof(uint32_t) : ABSENT;
    sizes[LISTING_LABEL_OFFSETS] = offsets_size(listing_labels, options->listing_count);
    sizes[LISTING_LABELS] = listing_labels ? listing_labels : ABSENT;
    if (status == GILLNET_OK)
        status = measure_strings(patterns, count, "pattern", &sizes[PATTERNS], error);
    if (status == GILLNET_OK && options->labels)
        status = measure_strings(options->labels, count, "label", &sizes[LABELS], error);
    if (status == GILLNET_OK && options->feed_count)
        status = measure_strings(options->feeds, options->feed_count, "feed", &sizes[FEEDS], error);
    return status;
}

static void fill(const gillnet_bytes *patterns, size_t count,
                 const gillnet_compile_options *options, const size_t *sizes, void *const *chunks)
{
    const struct stored_options stored = {count, options->letter_case, options->boundary};
    memcpy(chunks[OPTIONS], &stored, sizeof stored);
    copy_strings(patterns, count, chunks[PATTERN_OFFSETS], chunks[PATTERNS], options->threads);
    if (chunks[LABELS])
        copy_strings(options->labels, count, chunks[LABEL_OFFSETS], chunks[LABELS],
                     options->threads);
    for (size_t i = 0; chunks[CASES] && i < count; i++)
        ((uint8_t *)chunks[CASES])[i] = options->ignore_ascii_case[i] != 0;
    if (chunks[METADATA])
        memcpy(chunks[METADATA], options->metadata.bytes, sizes[METADATA]);
    for (size_t i = 0; chunks[KINDS] && i < sizes[KINDS]; i++)
        ((uint8_t *)chunks[KINDS])[i] = (uint8_t)gn_given_kind(options, i);
    if (chunks[FORMS])
        *(uint8_t *)chunks[FORMS] = (uint8_t)options->forms;
    if (chunks[NORMALIZATION])
        *(uint8_t *)chunks[NORMALIZATION] = (uint8_t)options->normalization;
    if (chunks[CHARACTERS])
        *(uint8_t *)chunks[CHARACTERS] = (uint8_t)options->characters;
    if (chunks[FEEDS]) {
        copy_strings(options->feeds, options->feed_count, chunks[FEED_OFFSETS], chunks[FEEDS], 1);
        copy_listings(options, count, chunks);
    }
}

gillnet_status gn_patterns_copy(struct gn_patterns *out, const gillnet_bytes *patterns,
                                size_t count, const gillnet_compile_options *options,
                                gillnet_error *error)
{
    size_t sizes[CHUNKS];
    void *chunks[CHUNKS] = {0};
    gillnet_status status = check_options(patterns, count, options, error);
    if (status == GILLNET_OK)
        status = measure(patterns, count, options, sizes, error);
    if (status != GILLNET_OK)
        return status;
    struct gn_prepared prepared = {0};
    bool has_memory = gn_prepare_indicators(&prepared, patterns, count, options);
    sizes[PATTERNS] -= prepared.bytes_saved;
    sizes[RESPELLINGS] = prepared.respellings.count ? prepared.respellings.count : ABSENT;
    if ((has_memory = has_memory && lay_out(out, sizes, chunks))) {
        fill(prepared.patterns ? prepared.patterns : patterns, count, options, sizes, chunks);
        if (chunks[RESPELLINGS])
            memcpy(chunks[RESPELLINGS], prepared.respellings.items, sizes[RESPELLINGS]);
        gn_patterns_parse(out);
    }
    gn_prepared_free(&prepared);
    return has_memory ? GILLNET_OK : gn_fail_memory(error, "the patterns");
}
