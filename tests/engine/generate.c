#include "generate.h"

#include "characters.h"
#include "generate_indicators.h"
#include "naive_loose.h"

#include <ctype.h>
#include <uchar.h>

/* Partners of other lengths, classes of three and more, those that only one rule makes partners
 * (the Kelvin sign, İ, ẞ), astral letters, spaceless scripts, other digits and non-words. */
static const char32_t characters[] = U"sSſiIıİkK\u212AⱥȺɐⱯσςΣµμΜιΙ\u0345\u1FBEǄǅǆ"
                                     U"вВᲀéÉÿŸßẞжЖяЯ𐐨𐐀ａＡ"
                                     U"中文𠀀のカกข한٣²€—。😀\u00A0\u0301\uFFFDaAeEtT1_  "
                                     U"\u0307\u200D\u203F\uFE0F\U000E0100\uFEFF";

/* Lone and cut sequences, overlong forms, a surrogate, and one past U+10FFFF. */
static const char *const broken[] = {
    "\x80",     "\xBF",         "\xC5",         "\xCE",         "\xB1",
    "\xFF",     "\xE2\xB1",     "\xE4\xB8",     "\xF0\x90\x90", "\xC1\xB3",
    "\xC0\x80", "\xE0\x81\x93", "\xED\xA0\x80", "\xA5",         "\xF4\x90\x80\x80",
};

static const char *const separators[] = {" ",  " ", " ",  "\n",     "\n", "\r\n",
                                         "\r", ".", ". ", "1.",     "-",  ".a",
                                         "_",  "/", "a",  "\r\r\n", "",   "\uFEFF"};

/* However these are joined, the oracle's small table can normalize them. */
static const char *const spellings[] = {"é",
                                        "e\u0301",
                                        "É",
                                        "E\u0301",
                                        "İ",
                                        "I\u0307",
                                        "ı",
                                        "i",
                                        "I",
                                        "\u212A",
                                        "k",
                                        "한",
                                        "하",
                                        "\u1112\u1161\u11AB",
                                        "\u1112\u1161",
                                        "\u11AB",
                                        "\u1FBE",
                                        "ß",
                                        "ẞ",
                                        "e",
                                        "s",
                                        "1\u0307",
                                        " "};

static void append_one_of(buffer *to, rng *r, const char *bytes, size_t count)
{
    append(to, bytes + below(r, count), 1);
}

static void append_indicator_part(buffer *to, rng *r)
{
    static const char *const parts[] = {"www.", ".com", ".com", ".co.uk", "evil", "Mail", "-",
                                        "_",    ".",    "/",    "é",      "10.",  ":80"};
    char dotted[32];
    switch (below(r, 8)) {
    case 0:
        snprintf(dotted, sizeof dotted, "%zu.%zu.%zu.%zu", below(r, 12), below(r, 256), below(r, 3),
                 below(r, 1100));
        append_string(to, dotted);
        break;
    case 1:
        for (size_t n = between(r, 14, 18); n > 0; n--)
            append_one_of(to, r, "0123456789abcdefABCDEF", 22);
        break;
    case 2:
    case 3:
        append_string(to, PICK(r, parts));
        break;
    default:
        append_run(to, 'a' + (int)below(r, 26), 1);
    }
}

void append_letters(buffer *to, rng *r, alphabet letters, size_t size)
{
    static const char extremes[] = "\0\0\0\xFF\xFF\x80\x7F\x01 @`[{aAzZ\xC1\xE1\n*";
    static const char words[] = "eeeettaaooiinnsshhrdlucmfwypvbgkqjxzETAOSIKZ019_  ";
    for (const size_t end = to->size + size; to->size < end;) {
        if (letters == ALPHABET_BYTES)
            append_run(to, (int)below(r, 256), 1);
        else if (letters == ALPHABET_TWO_LETTERS)
            append_one_of(to, r, "ab", 2);
        else if (letters == ALPHABET_EXTREME_BYTES)
            append_one_of(to, r, extremes, sizeof extremes - 1);
        else if (letters == ALPHABET_WORDS)
            append_one_of(to, r, words, sizeof words - 1);
        else if (letters == ALPHABET_INDICATORS)
            append_indicator_part(to, r);
        else if (letters >= ALPHABET_ENTRIES)
            append_neighbour(to, r);
        else if (letters == ALPHABET_SPELLINGS)
            append_string(to, PICK(r, spellings));
        else if (letters == ALPHABET_BROKEN_UNICODE && one_in(r, 4))
            append_string(to, PICK(r, broken));
        else
            append_character(to, characters[below(r, COUNT_OF(characters) - 1)]);
    }
}

sample random_options(rng *r)
{
    sample s = {.alphabet = (alphabet)below(r, ALPHABET_COUNT)};
    s.letter_case = (gillnet_case)below(r, 4);
    s.boundary = one_in(r, 3) ? GILLNET_BOUNDARY_NONE : (gillnet_boundary)below(r, 8);
    if (s.alphabet == ALPHABET_INDICATORS && one_in(r, 2))
        s.boundary = GILLNET_BOUNDARY_INDICATOR;
    if (s.alphabet >= ALPHABET_UNICODE && one_in(r, 2))
        s.letter_case = one_in(r, 2) ? GILLNET_CASE_IGNORE_UNICODE : GILLNET_CASE_FOLD;
    return s;
}

sample random_hunt_options(rng *r)
{
    sample s = random_options(r);
    s.mixes_kinds = one_in(r, 2);
    s.forms = one_in(r, 2) ? (unsigned)between(r, 1, 3) : 0;
    if ((s.mixes_kinds || s.forms) && one_in(r, 3))
        return s;
    s.alphabet = one_in(r, 3) ? ALPHABET_ADDRESSES : ALPHABET_ENTRIES;
    s.letter_case = one_in(r, 2) ? GILLNET_CASE_SENSITIVE : s.letter_case;
    s.boundary = one_in(r, 4) ? s.boundary : GILLNET_BOUNDARY_INDICATOR;
    s.kind = s.boundary == GILLNET_BOUNDARY_INDICATOR ? below(r, 3) : GILLNET_PATTERN_INDICATOR;
    return s;
}

void free_sample(sample *s)
{
    for (size_t id = 0; id < s->count; id++)
        free((void *)s->patterns[id].bytes);
    free(s->patterns);
    free(s->ignore_ascii_case);
    free(s->kinds.bytes);
    free(s->text.bytes);
}

static bool is_readable(const sample *s, gillnet_bytes pattern)
{
    if (is_indicator(&(problem){.boundary = s->boundary,
                                .kind = s->kind,
                                .is_untyped = s->is_untyped,
                                .normalization = s->normalization},
                     0))
        return read_entry(pattern).type != GILLNET_TYPE_NONE;
    return s->kind == GILLNET_PATTERN_BYTES || s->alphabet == ALPHABET_SPELLINGS ||
           can_normalize(pattern.bytes, pattern.length);
}

void add_pattern(sample *s, const void *bytes, size_t length)
{
    if (length == 1 && s->forms & GILLNET_FORM_BASE64) {
        add_pattern(s, (const char[]){*(const char *)bytes, 'a'}, 2);
        return;
    }
    unsigned char *copy = malloc(length); /* exactly, so that a sanitizer sees a read past it */
    require(copy != NULL, "malloc");
    const gillnet_bytes pattern = {memcpy(copy, bytes, length), length};
    if (!is_readable(s, pattern))
        for (size_t i = 0; i < length; i++)
            copy[i] = copy[i] > 127 || ispunct(copy[i]) ? "_-e "[copy[i] % 4] : copy[i];
    s->patterns = with_room(s->patterns, &s->capacity, s->count + 1, sizeof *s->patterns);
    s->patterns[s->count++] = pattern;
    append_run(&s->kinds, (int)s->kind, 1);
}

/* The first `length` bytes of an earlier pattern or of its tail, in whole characters. */
static void append_excerpt(buffer *to, const sample *s, rng *r, size_t length)
{
    const gillnet_bytes earlier = s->patterns[below(r, s->count)];
    const unsigned char *at = earlier.bytes, *end = at + earlier.length;
    if (one_in(r, 2))
        at += below(r, earlier.length);
    const unsigned char *stop = at + smaller(length, (size_t)(end - at));
    while (s->alphabet == ALPHABET_UNICODE && at < stop && *at >> 6 == 2)
        at++;
    while (s->alphabet == ALPHABET_UNICODE && at < stop && stop < end && *stop >> 6 == 2)
        stop++;
    append(to, at, (size_t)(stop - at));
}

void add_random_patterns(sample *s, rng *r, size_t count, size_t shortest, size_t longest)
{
    const gillnet_pattern_kind usual = s->kind;
    buffer pattern = {0};
    for (; count > 0; count--) {
        const size_t length = between(r, shortest, longest);
        pattern.size = 0;
        if (s->alphabet >= ALPHABET_ENTRIES) {
            append_entry(&pattern, s, r);
        } else {
            if (s->count && one_in(r, 5))
                append_excerpt(&pattern, s, r, length);
            if (pattern.size < shortest || one_in(r, 2))
                append_letters(&pattern, r, s->alphabet, length - smaller(length, pattern.size));
        }
        if (s->mixes_kinds && one_in(r, 3))
            s->kind = one_in(r, 2) ? GILLNET_PATTERN_ALLOW : (gillnet_pattern_kind)below(r, 3);
        add_pattern(s, pattern.bytes, pattern.size);
        s->kind = usual;
    }
    free(pattern.bytes);
}

static uint32_t random_partner(rng *r, uint32_t code)
{
    const size_t count = COUNT_OF(characters) - 1, first = below(r, count);
    const uint32_t upper = loosely_folded(code);
    for (size_t i = 0; i < count; i++)
        if (loosely_folded(characters[(first + i) % count]) == upper)
            return characters[(first + i) % count];
    return upper;
}

static void plant_plainly(sample *s, rng *r, size_t id)
{
    const unsigned char *at = s->patterns[id].bytes, *end = at + s->patterns[id].length;
    if (s->alphabet == ALPHABET_SPELLINGS && one_in(r, 2)) {
        append_normalized(&s->text, at, s->patterns[id].length, one_in(r, 2));
        return;
    }
    if (one_in(r, 2)) {
        append(&s->text, at, s->patterns[id].length);
        return;
    }
    const bool unicode = s->letter_case >= GILLNET_CASE_IGNORE_UNICODE || one_in(r, 8);
    for (size_t length; at < end; at += length ? length : 1) {
        uint32_t code;
        length = unicode ? character_after(at, end, &code) : 0;
        if (length)
            append_character(&s->text, one_in(r, 2) ? random_partner(r, code) : code);
        else
            append_run(&s->text, isalpha(*at) && one_in(r, 2) ? *at ^ 0x20 : *at, 1);
    }
}

static void add_separator(sample *s, rng *r)
{
    if (s->alphabet >= ALPHABET_ENTRIES && !one_in(r, 3))
        append_neighbour(&s->text, r);
    else if (one_in(r, 8))
        append(&s->text, "\r\0", between(r, 1, 2));
    else if (one_in(r, 10))
        append_run(&s->text, '\0', 1);
    else if (is_for_lines(s->boundary) && !one_in(r, 3))
        append_string(&s->text, "\n");
    else if (!one_in(r, 4))
        append_string(&s->text, PICK(r, separators));
}

void plant(sample *s, rng *r, size_t id)
{
    const size_t start = s->text.size;
    const bool is_encoded = s->forms && !one_in(r, 4);
    for (size_t n = is_encoded ? below(r, 3) : 0; n > 0; n--)
        add_separator(s, r);
    if (s->alphabet < ALPHABET_ENTRIES || one_in(r, is_encoded ? 2 : 5) ||
        !append_mention(&s->text, s->patterns[id], r))
        plant_plainly(s, r, id);
    for (size_t n = is_encoded ? below(r, 3) : 0; n > 0; n--)
        add_separator(s, r);
    if (is_encoded)
        encode_from(&s->text, start, one_in(r, 2) ? s->forms : (unsigned)between(r, 1, 3), r);
}

void add_random_text(sample *s, rng *r, size_t size, size_t gap)
{
    buffer *text = &s->text;
    const size_t end = text->size + size;
    while (text->size < end) {
        append_letters(text, r, s->alphabet, smaller(below(r, 2 * gap + 1), end - text->size));
        add_separator(s, r);
        if (s->count == 0)
            continue;
        const size_t start = text->size;
        plant(s, r, below(r, s->count));
        if (one_in(r, 6))
            text->bytes[between(r, start, text->size - 1)] ^= (unsigned char)(1u << below(r, 8));
        else if (one_in(r, 10))
            text->size--;
        add_separator(s, r);
    }
    text->size = end;
}

sample loose_sample(rng *r, unsigned normalization, size_t pieces)
{
    sample s = {
        .letter_case = below(r, 4), .boundary = below(r, 8), .normalization = normalization};
    s.boundary = s.boundary == GILLNET_BOUNDARY_INDICATOR ? GILLNET_BOUNDARY_NONE : s.boundary;
    for (size_t count = between(r, 1, 6); s.count < count;) {
        buffer pattern = {0};
        for (size_t length = between(r, 1, 4), letter = below(r, length); length--;)
            append_string(&pattern, length == letter ? (one_in(r, 2) ? "a" : "f")
                                                     : loose_piece(next_random(r)));
        s.kind = one_in(r, 8)   ? GILLNET_PATTERN_ALLOW
                 : one_in(r, 2) ? GILLNET_PATTERN_TEXT
                                : GILLNET_PATTERN_BYTES;
        add_pattern(&s, pattern.bytes, pattern.size);
        free(pattern.bytes);
    }
    while (pieces--) {
        const gillnet_bytes pattern = s.patterns[below(r, s.count)];
        if (one_in(r, 10))
            append(&s.text, pattern.bytes, pattern.length);
        append_string(&s.text, one_in(r, 10) ? "\n" : loose_piece(next_random(r)));
    }
    return s;
}

problem pose(sample *s, rng *r)
{
    append(&s->text, "", 0);
    if (s->letter_case >= GILLNET_CASE_IGNORE_UNICODE || s->boundary == GILLNET_BOUNDARY_WORD ||
        s->boundary == GILLNET_BOUNDARY_TEXT || s->boundary >= GILLNET_BOUNDARY_UNICODE_WORD)
        break_unsettled_characters(s->text.bytes, s->text.size);
    if (s->letter_case == GILLNET_CASE_SENSITIVE && !s->ignore_ascii_case && one_in(r, 4)) {
        s->ignore_ascii_case = zeroed(s->count, 1);
        for (size_t id = 0; id < s->count; id++)
            s->ignore_ascii_case[id] = one_in(r, 2) ? (uint8_t)between(r, 1, 255) : 0;
    }
    bool has_one_kind = true;
    for (size_t id = 0; id < s->count; id++)
        has_one_kind = has_one_kind && s->kinds.bytes[id] == s->kind;
    return (problem){.patterns = s->patterns,
                     .ignore_ascii_case = s->ignore_ascii_case,
                     .count = s->count,
                     .letter_case = s->letter_case,
                     .boundary = s->boundary,
                     .text = s->text.bytes,
                     .size = s->text.size,
                     .kind = s->kind,
                     .prefilter = s->prefilter,
                     .kinds = has_one_kind ? NULL : s->kinds.bytes,
                     .forms = s->forms,
                     .is_untyped = s->is_untyped,
                     .normalization = s->normalization};
}

plan random_plan(rng *r, size_t size, bool on_gpu)
{
    static const size_t pieces[] = {0, 1, 2, 3, 7, 16, 31, 64, 100, 128, 1500, 4096, 70000};
    plan how = {.seed = next_random(r)};
    how.form = (input_form)below(r, on_gpu ? FORM_COUNT : FORM_DEVICE);
    if (on_gpu && one_in(r, 5))
        how.form = FORM_DEVICE;
    how.selection = one_in(r, 3) ? GILLNET_MATCH_ALL : (gillnet_selection)below(r, 5);
    how.flags = (uint32_t)(one_in(r, 2) ? below(r, 16) : below(r, 2));
    how.outputs = one_in(r, 5) ? 0 : (unsigned)below(r, WANT_EVERYTHING + 1);
    if (!(how.outputs & WANT_COUNTS) && one_in(r, 2))
        how.flags |= GILLNET_ANY_IN_LINE;
    how.piece = PICK(r, pieces);
    how.ragged = one_in(r, 2);
    if (how.form == FORM_ROWS) {
        how.flags &= ~(uint32_t)GILLNET_LINE_NUMBERS;
    } else {
        how.record_size = one_in(r, 4) ? PICK(r, pieces) : 0;
        /* A piece may cost a system call or a kernel launch. */
        const size_t least = size / (on_gpu ? 24 : 600);
        if (how.piece && how.piece < least)
            how.piece += least;
    }
    if (one_in(r, 10))
        how.stop_at = between(r, 1, 4);
    return how;
}
