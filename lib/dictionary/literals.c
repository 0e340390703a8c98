#include "lib/dictionary/literals.h"

#include "lib/base/huge_pages.h"
#include "lib/base/status.h"
#include "lib/dictionary/allowlist.h"
#include "lib/dictionary/forms.h"
#include "lib/match/compare.h"
#include "lib/unicode/text.h"

enum { MOST_LITERALS = 1000 * 1000 * 1000 };

static bool is_ascii(const void *bytes, size_t size)
{
    return gn_ascii_prefix(bytes, size) == size;
}

static uint32_t case_trait(const struct gn_patterns *patterns, size_t id)
{
    return gn_ignores_case(patterns, id) || patterns->boundary == GILLNET_BOUNDARY_INDICATOR ||
                   gn_is_indicator(patterns, id)
               ? GN_CASELESS
               : 0;
}

/* ---- Ignoring Unicode case ---- */

static bool has_case_beyond_ascii(const struct gn_unicode *unicode, const uint8_t *bytes,
                                  uint32_t length)
{
    for (uint32_t at = 0, code; at < length; at++)
        if (bytes[at] >= 0xC0 && gn_decode(bytes + at, length - at, &code) &&
            gn_character_flags(unicode, code) & GN_CASED)
            return true;
    return false;
}

/* Narrows the entry to its literal. Returns false, and leaves it, if that would be empty. */
static bool trim_partial_utf8(struct gn_entry *entry, const uint8_t *bytes)
{
    const uint32_t length = gn_literal_length(*entry);
    uint32_t head = 0, tail = 0;
    while (head < GN_LONGEST_PARTIAL_UTF8 && head < length && gn_is_continuation(bytes[head]))
        head++;
    for (uint32_t back = 1; back <= GN_LONGEST_PARTIAL_UTF8 && back <= length; back++) {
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

/* How many times longer than its literal a match can be, by having variable folds. 0 if none can.
 */
static uint32_t variable_fold_growth(const struct gn_literals *literals,
                                     const struct gn_unicode *unicode)
{
    const size_t size = literals->copy.count;
    const uint8_t *copy = literals->copy.items;
    uint32_t growth = 0;
    for (size_t i = 0; i < unicode->variable_fold_count; i++) {
        uint8_t folded[GN_LONGEST_CHARACTER];
        const uint32_t length =
            gn_encode(gn_fold_character(unicode, unicode->variable_folds[i]), folded);
        if (length == 1 ? memchr(copy, folded[0] ^ 0x20, size) || memchr(copy, folded[0], size)
                        : literals->traits.folds_text && memmem(copy, size, folded, length))
            growth = GN_MAX(growth,
                            (gn_encoded_length(unicode->variable_folds[i]) + length - 1) / length);
    }
    return growth;
}

/* ---- One literal ---- */

struct maker {
    struct gn_literals *literals;
    const struct gn_patterns *patterns;
    const struct gn_unicode *unicode; /* NULL unless case is folded */
    bool is_turkish;
    gn_byte_buffer turkish_flags; /* then one for each byte of the copy */
    struct gn_speller speller;
    struct gn_allowlist allowlist;
    gn_byte_buffer scratch;
    gillnet_error *error;
};

static bool add_entry(struct gn_literals *literals, struct gn_entry entry)
{
    if (literals->count == literals->capacity) {
        const size_t capacity = 2 * literals->capacity + 1;
        struct gn_entry *entries = gn_huge_realloc(literals->entries, capacity * sizeof *entries);
        if (!entries)
            return false;
        literals->entries = entries;
        literals->capacity = capacity;
    }
    literals->entries[literals->count++] = entry;
    struct gn_traits *traits = &literals->traits;
    const uint32_t ends = gn_trait(entry, GN_HEAD_SHIFT) + gn_trait(entry, GN_TAIL_SHIFT);
    traits->max_match_length = GN_MAX(traits->max_match_length, gn_literal_length(entry) + ends);
    traits->has_caseless |= (entry.shape & GN_CASELESS) != 0;
    traits->has_partial_ends |= entry.group || ends;
    traits->has_rules |= entry.pattern > GN_ID_MASK;
    return true;
}

/* Returns where `size` more bytes of the copy may be written, or NULL. Unless case is folded, the
 * copy begins with all of the patterns, to which entries already point. */
static uint8_t *extend_copy(struct maker *m, size_t size)
{
    gn_byte_buffer *copy = &m->literals->copy;
    const struct gn_strings strings = m->patterns->strings;
    const size_t first_size = copy->count || m->unicode ? 0 : strings.offsets[m->patterns->count];
    if (!gn_vector_reserve(copy, first_size + size + GN_LOAD_REACH) ||
        !gn_vector_append(copy, strings.bytes, first_size))
        return NULL;
    const size_t flags =
        m->is_turkish ? copy->count + size - GN_MIN(m->turkish_flags.count, copy->count + size) : 0;
    if (flags && !gn_vector_reserve(&m->turkish_flags, flags))
        return NULL;
    if (flags)
        memset(m->turkish_flags.items + m->turkish_flags.count, 0, flags);
    m->turkish_flags.count += flags;
    m->literals->search = copy->items;
    return memset(copy->items + copy->count, 0, size + GN_LOAD_REACH);
}

static bool has_turkish_letter(gillnet_bytes text)
{
    return text.length && (memmem(text.bytes, text.length, "\u0130", 2) ||
                           memmem(text.bytes, text.length, "\u0131", 2));
}

/* Folds a spelling a character at a time, to learn where its ı and İ end up. */
static void flag_turkish_letters(const struct maker *m, const uint8_t *bytes, uint32_t length,
                                 uint8_t *flags)
{
    for (uint32_t at = 0, code = 0, size; at < length; at += size ? size : 1) {
        size = gn_decode(bytes + at, length - at, &code);
        *flags = size && (code == 0x130 || code == 0x131) ? GN_TURKISH_LETTER : 0;
        flags += size ? gn_encoded_length(gn_fold_character(m->unicode, code)) : 1;
    }
}

/* Gives the entry its bytes: the pattern's own where those will do, and else new ones in the copy.
 */
static bool place_spelling(struct maker *m, gillnet_bytes spelling, struct gn_entry *entry)
{
    const struct gn_strings strings = m->patterns->strings;
    const uintptr_t offset = (uintptr_t)spelling.bytes - (uintptr_t)strings.bytes;
    uint32_t length = (uint32_t)spelling.length;
    if (!m->unicode && offset < strings.offsets[m->patterns->count]) {
        entry->offset = (uint32_t)offset;
        entry->shape |= length;
        return true;
    }
    uint8_t *copy = extend_copy(m, gn_folded_room(length));
    if (!copy)
        return false;
    struct gn_literals *literals = m->literals;
    entry->offset = (uint32_t)literals->copy.count;
    if (!m->unicode || is_ascii(spelling.bytes, length)) {
        memcpy(copy, spelling.bytes, length);
        entry->shape |= length;
    } else {
        if (m->is_turkish)
            flag_turkish_letters(m, spelling.bytes, length, m->turkish_flags.items + entry->offset);
        length = (uint32_t)gn_fold_fully(m->unicode, spelling.bytes, length, copy, NULL);
        entry->shape |= length;
        entry->group = !trim_partial_utf8(entry, copy);
        literals->traits.folds_text |= has_case_beyond_ascii(m->unicode, copy, length);
    }
    literals->copy.count += length;
    return true;
}

/* ---- One pattern ---- */

/* Two spellings can be one when case is ignored, such as K and the Kelvin sign. Keeping both would
 * report each occurrence twice. */
static bool repeats_a_spelling(const struct gn_literals *literals, size_t first,
                               struct gn_entry entry)
{
    const struct gn_view view = {.search = literals->search};
    const struct gn_haystack ours = {literals->search + entry.offset, gn_literal_length(entry)};
    for (const struct gn_entry *other = literals->entries + first;
         other < literals->entries + literals->count; other++)
        if (other->pattern == entry.pattern && gn_literal_length(*other) == ours.size &&
            gn_literal_occurs(&view, *other, ours, 0))
            return true;
    return false;
}

/* Among one pattern's entries, from `first` on. Only İ lets one spelling begin another. */
static void flag_dotted_spellings(const struct maker *m, size_t first)
{
    const struct gn_view view = {.search = m->literals->search};
    const struct gn_entry *entries = m->literals->entries;
    for (size_t i = first; i < m->literals->count; i++) {
        const uint32_t length = gn_literal_length(entries[i]);
        uint8_t *last =
            memrchr(m->turkish_flags.items + entries[i].offset, GN_TURKISH_LETTER, length);
        for (size_t j = first; last && j < m->literals->count; j++) {
            const struct gn_haystack other = {view.search + entries[j].offset,
                                              gn_literal_length(entries[j])};
            if (other.size > length && gn_literal_occurs(&view, entries[i], other, 0))
                *last |= GN_HAS_DOTTED_SPELLING;
        }
    }
}

static bool add_plain(struct maker *m, struct gn_entry traits)
{
    const size_t first = m->literals->count;
    for (size_t i = 0; i < m->speller.count; i++) {
        struct gn_entry entry = traits;
        if (!place_spelling(m, gn_spelling(&m->speller, i), &entry) ||
            (!repeats_a_spelling(m->literals, first, entry) && !add_entry(m->literals, entry)))
            return false;
    }
    if (m->is_turkish)
        flag_dotted_spellings(m, first);
    return true;
}

/* For gn_encode_forms(). An encoded literal is never folded. */
static bool add_encoded(void *context, gillnet_bytes bytes, struct gn_entry entry)
{
    struct maker *m = context;
    struct gn_literals *literals = m->literals;
    uint8_t *copy = extend_copy(m, bytes.length);
    if (!copy)
        return false;
    memcpy(copy, bytes.bytes, bytes.length);
    entry.offset += (uint32_t)literals->copy.count;
    literals->copy.count += bytes.length;
    literals->traits.has_line_feed |= memchr(copy, '\n', bytes.length) != NULL;
    literals->traits.has_nul |= memchr(copy, '\0', bytes.length) != NULL;
    entry.group = m->unicode && gn_may_be_folded(bytes);
    return add_entry(literals, entry);
}

static gillnet_status add_pattern(struct maker *m, uint32_t id)
{
    const struct gn_patterns *patterns = m->patterns;
    struct gn_speller *speller = &m->speller;
    struct gn_literals *literals = m->literals;
    const gillnet_status status = gn_spell(speller, id, m->error);
    if (status != GILLNET_OK || gn_is_allowed(&m->allowlist, speller))
        return status;
    if (patterns->forms & GILLNET_FORM_BASE64 && speller->count &&
        gn_spelling(speller, 0).length < 2)
        return gn_fail(m->error, GILLNET_INVALID_ARGUMENT,
                       "pattern %u is a single byte, which is too short to find in base64", id);
    const struct gn_entry traits = {.shape = case_trait(patterns, id) |
                                             (uint32_t)speller->path_has_case << GN_DETAIL_SHIFT,
                                    .pattern = id | speller->rule << GN_RULE_SHIFT};
    const struct gn_form_sink sink = {add_encoded, m, &m->scratch};
    if (!(speller->is_by_value ? gn_add_networks(&literals->networks, &speller->indicator, id)
                               : add_plain(m, traits)) ||
        (patterns->forms && !gn_encode_forms(speller, patterns->forms, traits, &sink)))
        return gn_fail_memory(m->error, "the patterns' other cases and spellings");
    literals->traits.has_endpoints |= speller->is_by_value && speller->indicator.port != GN_NO_PORT;
    if (literals->copy.count > GILLNET_MAX_TOTAL_LENGTH >> m->is_turkish ||
        GN_MAX(literals->count, literals->networks.count) > MOST_LITERALS)
        return gn_fail(m->error, GILLNET_LIMIT,
                       "with their other cases and spellings, the patterns pass the total "
                       "length limit of %zu bytes, or the limit of %d spellings",
                       GILLNET_MAX_TOTAL_LENGTH, MOST_LITERALS);
    return GILLNET_OK;
}

/* ---- All of them ---- */

static gillnet_status spell_patterns(struct maker *m)
{
    const struct gn_patterns *patterns = m->patterns;
    struct gn_literals *literals = m->literals;
    struct gn_traits *traits = &literals->traits;
    gillnet_status status = gn_allowlist_make(&m->allowlist, patterns, m->error);
    for (uint32_t id = 0; id < patterns->count && status == GILLNET_OK; id++)
        if (!gn_is_expression(gn_pattern_kind(patterns, id)) &&
            !gn_is_normalized_away(patterns, id))
            status = add_pattern(m, id);
    if (status != GILLNET_OK)
        return status;
    /* The raw class is slow, and is needed only if the text is folded. */
    for (size_t i = 0; patterns->forms && !traits->folds_text && i < literals->count; i++)
        literals->entries[i].group &= !(literals->entries[i].pattern >> GN_FORM_SHIFT);

    const uint32_t growth =
        m->unicode && literals->copy.count ? variable_fold_growth(literals, m->unicode) : 0;
    traits->has_variable_folds = growth != 0;
    traits->max_match_length *= GN_MAX(growth, 1u);
    traits->network_count = (uint32_t)literals->networks.count;
    traits->has_rules |= traits->network_count != 0;
    if (traits->network_count)
        traits->max_match_length = GN_MAX(traits->max_match_length, (uint32_t)GN_LONGEST_ENDPOINT);
    const size_t size = literals->copy.count;
    if (m->is_turkish && size) {
        uint8_t *flags = extend_copy(m, size);
        if (!flags)
            return gn_fail_memory(m->error, "the patterns' other cases and spellings");
        memcpy(flags, m->turkish_flags.items, size);
        traits->turkish_flags = (uint32_t)size;
        literals->copy.count *= 2;
    }
    return GILLNET_OK;
}

/* For the usual list, in which each pattern is its own literal. */
static void borrow_literals(struct gn_literals *literals, const struct gn_patterns *patterns)
{
    const uint32_t *offsets = patterns->strings.offsets;
    for (uint32_t id = 0; id < patterns->count; id++) {
        if (patterns->has_expressions && gn_is_expression(gn_pattern_kind(patterns, id)))
            continue;
        const uint32_t traits = case_trait(patterns, id);
        literals->entries[literals->count++] =
            (struct gn_entry){offsets[id], (offsets[id + 1] - offsets[id]) | traits, id, 0};
        literals->traits.has_caseless |= traits != 0;
    }
}

gillnet_status gn_literals_make(struct gn_literals *out, const struct gn_patterns *patterns,
                                gillnet_error *error)
{
    const gillnet_bytes all = {patterns->strings.bytes, patterns->strings.offsets[patterns->count]};
    const bool folds = patterns->letter_case >= GILLNET_CASE_IGNORE_UNICODE;
    const bool has_indicator_boundary = patterns->boundary == GILLNET_BOUNDARY_INDICATOR;
    *out = (struct gn_literals){
        .entries = gn_huge_realloc(NULL, (patterns->count + 1) * sizeof *out->entries),
        .capacity = patterns->count + 1,
        .search = all.bytes,
        .traits = {.boundary = patterns->boundary,
                   .has_line_feed = memchr(all.bytes, '\n', all.length) != NULL,
                   .has_nul = memchr(all.bytes, '\0', all.length) != NULL,
                   .max_match_length = (uint32_t)patterns->longest,
                   .ignores_escapes = has_indicator_boundary && !patterns->has_indicators}};
    if (patterns->normalization &&
        (patterns->has_indicators || has_indicator_boundary || patterns->forms))
        return gn_fail(error, GILLNET_INVALID_ARGUMENT,
                       "normalization is for plain strings, without indicators or encoded forms");
    if (!out->entries)
        return gn_fail_memory(error, "the dictionary's entries");
    if (!folds && !has_indicator_boundary && !patterns->has_indicators && !patterns->forms &&
        !patterns->normalization && (!patterns->kind_count || is_ascii(all.bytes, all.length))) {
        borrow_literals(out, patterns);
        return GILLNET_OK;
    }
    /* Composing I and a combining dot gives İ. */
    const bool is_turkish =
        patterns->letter_case == GILLNET_CASE_FOLD &&
        (has_turkish_letter(all) || (patterns->normalization && !is_ascii(all.bytes, all.length)) ||
         has_turkish_letter(patterns->respellings) || memmem(all.bytes, all.length, "\u0307", 2));
    struct maker m = {out,
                      patterns,
                      folds ? gn_unicode_of(patterns) : NULL,
                      is_turkish,
                      .speller = {patterns, patterns->respellings, .count = 0},
                      .error = error};
    const gillnet_status status = spell_patterns(&m);
    gn_vector_free(&m.turkish_flags);
    gn_vector_free(&m.scratch);
    gn_speller_free(&m.speller);
    gn_allowlist_free(&m.allowlist);
    return status;
}

void gn_literals_move(struct gn_literals *literals, uint8_t *to)
{
    if (literals->copy.count)
        literals->search = memcpy(to, literals->copy.items, literals->copy.count);
    gn_vector_free(&literals->copy);
}

void gn_literals_free(struct gn_literals *literals)
{
    free(literals->entries);
    gn_vector_free(&literals->copy);
    gn_vector_free(&literals->networks);
}
