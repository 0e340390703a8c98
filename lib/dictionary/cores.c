#include "dictionary/cores.h"

#include "base/memory.h"
#include "base/status.h"
#include "dictionary/accept.h"

enum { SHORTEST_HASH = 16 };

static bool is_address(const uint8_t *bytes, size_t length)
{
    size_t dots = 0, digits = 0;
    for (size_t i = 0; i < length; i++) {
        const bool ends_group = bytes[i] == '.' && digits;
        if (!ends_group && (!gn_is_digit(bytes[i]) || digits == 3))
            return false;
        dots += ends_group;
        digits = ends_group ? 0 : digits + 1;
    }
    return dots == 3 && digits;
}

static enum gn_indicator_kind indicator_kind(const uint8_t *bytes, size_t length)
{
    if (is_address(bytes, length))
        return GN_INDICATOR_ADDRESS;
    bool hash = length >= SHORTEST_HASH, host = true;
    for (size_t i = 0; i < length; i++) {
        const uint32_t byte = bytes[i];
        hash &= gn_is_digit(byte) | ((byte | 0x20) - 'a' < 6);
        host &=
            gn_is_alphanumeric(byte) | (byte == '.') | (byte == '-') | (byte == '_') | (byte > 127);
    }
    return host && !hash ? GN_INDICATOR_HOST : GN_INDICATOR_OTHER;
}

static uint32_t traits_of(const struct gn_patterns *patterns, size_t id)
{
    if (patterns->boundary == GILLNET_BOUNDARY_INDICATOR) {
        const gillnet_bytes pattern = gn_string(patterns->strings, id);
        return GN_CASELESS | (uint32_t)indicator_kind(pattern.bytes, pattern.length)
                                 << GN_KIND_SHIFT;
    }
    const bool caseless = patterns->letter_case != GILLNET_CASE_SENSITIVE ||
                          (patterns->ignore_ascii_case && patterns->ignore_ascii_case[id]);
    return caseless ? GN_CASELESS : 0;
}

/* ---- Ignoring Unicode case ---- */

static bool is_ascii(const uint8_t *bytes, size_t length)
{
    uint64_t all = 0;
    for (size_t at = 0; at < length; at += 8)
        all |= gn_load8(bytes + at) & gn_first_bytes((uint32_t)(length - at));
    return !(all & 0x8080808080808080);
}

static bool has_case_beyond_ascii(const uint8_t *bytes, uint32_t length)
{
    for (uint32_t at = 0, code; at < length; at++)
        if (bytes[at] >= 0xC0 && gn_decode(bytes + at, length - at, &code) &&
            gn_character_flags(&gn_unicode, code) & GN_CASED)
            return true;
    return false;
}

/* Narrows the entry to its core. Returns false, and leaves it, if that would be empty. */
static bool trim_ragged_ends(struct gn_entry *entry, const uint8_t *bytes)
{
    const uint32_t length = gn_core_length(*entry);
    uint32_t head = 0, tail = 0;
    while (head < GN_LONGEST_RAGGED_END && head < length && gn_is_continuation(bytes[head]))
        head++;
    for (uint32_t back = 1; back <= GN_LONGEST_RAGGED_END && back <= length; back++) {
        if (!gn_is_continuation(bytes[length - back])) {
            tail = gn_promised_length(bytes[length - back]) > back ? back : 0;
            break;
        }
    }
    if (head + tail == length)
        return false;
    entry->offset += head;
    entry->shape = (entry->shape - head - tail) | head << GN_HEAD_SHIFT | tail << GN_TAIL_SHIFT;
    return true;
}

/* Whether some pattern has the upper case of an odd character. */
static bool needs_odd_characters(const struct gn_cores *cores)
{
    const size_t size = cores->folded_size;
    for (size_t i = 0; i < GN_ODD_COUNT; i++) {
        uint8_t upper[GN_LONGEST_CHARACTER];
        const uint32_t length = gn_encode(gn_upper(&gn_unicode, gn_unicode.odd[i]), upper);
        if (length == 1 ? memchr(cores->folded, upper[0] | 0x20, size) ||
                              memchr(cores->folded, upper[0], size)
                        : cores->traits.folds_text && memmem(cores->folded, size, upper, length))
            return true;
    }
    return false;
}

static gillnet_status fold_cores(struct gn_cores *cores, size_t pattern_bytes, gillnet_error *error)
{
    const bool all_ascii = is_ascii(cores->search, pattern_bytes);
    cores->folded_capacity =
        (all_ascii ? pattern_bytes : gn_folded_room(pattern_bytes)) + GN_LOAD_REACH;
    cores->folded = gn_pages_alloc(cores->folded_capacity);
    if (!cores->folded)
        return gn_fail_memory(error, "the folded patterns");
    for (struct gn_entry *entry = cores->entries; entry < cores->entries + cores->count; entry++) {
        const uint8_t *bytes = cores->search + entry->offset;
        uint8_t *folded = cores->folded + cores->folded_size;
        uint32_t length = gn_core_length(*entry);
        entry->offset = (uint32_t)cores->folded_size;
        if (all_ascii || is_ascii(bytes, length)) {
            memcpy(folded, bytes, length);
        } else {
            length = (uint32_t)gn_fold_fully(bytes, length, folded, NULL);
            entry->shape = (entry->shape & ~(uint32_t)GN_LENGTH_MASK) | length;
            entry->group = !trim_ragged_ends(entry, folded);
            cores->traits.has_ragged |= entry->group || entry->shape >> GN_HEAD_SHIFT;
            cores->traits.folds_text |= has_case_beyond_ascii(folded, length);
        }
        cores->traits.reach = GN_MAX(cores->traits.reach, length);
        cores->folded_size += length;
        if (cores->folded_size > GILLNET_MAX_TOTAL_LENGTH)
            return gn_fail(error, GILLNET_LIMIT,
                           "in upper case, the patterns pass the total length limit of %zu bytes",
                           GILLNET_MAX_TOTAL_LENGTH);
    }
    cores->search = cores->folded;
    cores->traits.has_odd = needs_odd_characters(cores);
    /* An odd character is at most twice as long as its upper case. */
    if (cores->traits.has_odd)
        cores->traits.reach *= 2;
    return GILLNET_OK;
}

gillnet_status gn_cores_make(struct gn_cores *out, const struct gn_patterns *patterns,
                             gillnet_error *error)
{
    const struct gn_strings strings = patterns->strings;
    const size_t size = strings.offsets[patterns->count];
    *out = (struct gn_cores){.count = patterns->count,
                             .search = strings.bytes,
                             .traits = {.boundary = patterns->boundary,
                                        .has_line_feed = memchr(strings.bytes, '\n', size) != NULL,
                                        .has_nul = memchr(strings.bytes, '\0', size) != NULL,
                                        .reach = (uint32_t)patterns->longest}};
    out->entries = gn_pages_alloc(out->count * sizeof *out->entries);
    if (!out->entries)
        return gn_fail_memory(error, "the dictionary's entries");
    for (uint32_t id = 0; id < patterns->count; id++) {
        const uint32_t length = strings.offsets[id + 1] - strings.offsets[id];
        const uint32_t traits = traits_of(patterns, id);
        out->entries[id] = (struct gn_entry){strings.offsets[id], length | traits, id, 0};
        out->traits.has_caseless |= (traits & GN_CASELESS) != 0;
    }
    if (patterns->letter_case == GILLNET_CASE_IGNORE_UNICODE)
        return fold_cores(out, size, error);
    return GILLNET_OK;
}

void gn_cores_free(struct gn_cores *cores)
{
    gn_pages_free(cores->entries, cores->count * sizeof *cores->entries);
    gn_pages_free(cores->folded, cores->folded_capacity);
}
