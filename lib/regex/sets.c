#include "lib/regex/sets.h"

#include "lib/unicode/properties.h"

enum { LAST_CASED = 0x1E943 };
enum { DOTTED_I = 0x130, DOTLESS_I = 0x131, LONG_S = 0x17F, KELVIN = 0x212A };

const uint32_t gn_odd_letters[GN_ODD_LETTERS] = {DOTTED_I, DOTLESS_I, LONG_S, KELVIN};

void gn_add_range(struct gn_sets *sets, uint32_t first, uint32_t last)
{
    if (!gn_vector_push(&sets->open, (struct gn_range){first, last}))
        sets->is_out_of_memory = true;
}

void gn_add_kept(struct gn_sets *sets, uint32_t set)
{
    uint32_t count;
    const struct gn_range *ranges = gn_ranges_of(sets, set, &count);
    if (!gn_vector_append(&sets->open, ranges, count))
        sets->is_out_of_memory = true;
}

/* ---- Named classes ---- */

static void add_property_range(void *context, uint32_t first, uint32_t last)
{
    struct gn_sets *sets = context;
    last = sets->characters == GILLNET_CHARACTERS_BYTES ? GN_MIN(last, 255u) : last;
    if (first <= last)
        gn_add_range(sets, first, last);
}

bool gn_add_property(struct gn_sets *sets, const char *name, size_t length)
{
    return gn_list_property(name, length, add_property_range, sets);
}

void gn_add_properties(struct gn_sets *sets, const char *names)
{
    for (size_t length; (length = strcspn(names, ",")); names += length + (names[length] != '\0'))
        gn_add_property(sets, names, length);
}

void gn_add_flagged(struct gn_sets *sets, uint32_t flag)
{
    const uint32_t limit = sets->characters == GILLNET_CHARACTERS_BYTES ? 128 : GN_UNICODE_LIMIT;
    for (uint32_t code = 0; code < limit; code++) {
        const uint32_t first = code;
        while (code < limit && gn_character_flags(&gn_upper_casing, code) & flag &&
               !gn_is_variation_selector(code))
            code++;
        if (code > first)
            gn_add_range(sets, first, code - 1);
    }
}

/* Beyond ASCII, the classes are those of glibc's UTF-8 locales. */
static const struct posix_class {
    const char *name;
    const char *ascii;   /* the first and last of each range */
    const char *unicode; /* the properties that it has */
    const char *less;    /* and those that it has not */
} posix_classes[] = {{"alnum", "09AZaz", "Alpha,Nd", ""},
                     {"alpha", "AZaz", "Alpha,Nd", ""},
                     {"ascii", "\1\177", "", ""},
                     {"blank", "\t\t  ", "Zs", ""},
                     {"cntrl", "\1\37\177\177", "Cc,Zl,Zp", ""},
                     {"digit", "09", "", ""},
                     {"graph", "!~", "Any", "Cc,Cn,Cs,Z"},
                     {"lower", "az", "Lower", ""},
                     {"print", " ~", "Any", "Cc,Cn,Cs,Zl,Zp"},
                     {"punct", "!/:@[`{~", "Any", "Cc,Cn,Cs,Z,Alpha,Nd"},
                     {"space", "\t\r  ", "Z", ""},
                     {"upper", "AZ", "Upper,Lt", ""},
                     {"word", "09AZ__az", "Alpha,Nd", ""},
                     {"xdigit", "09AFaf", "", ""}};

static void add_beyond_ascii(struct gn_sets *sets, const struct posix_class *class)
{
    static const uint32_t no_break_spaces[] = {0xA0, 0x2007, 0x202F};
    const size_t from = sets->open.count;
    gn_add_properties(sets, class->unicode);
    gn_complement(sets, from);
    gn_add_properties(sets, class->less);
    gn_add_range(sets, 0, 127);
    for (size_t i = 0; i < 3 && class->unicode[0] == 'Z'; i++)
        gn_add_range(sets, no_break_spaces[i], no_break_spaces[i]);
    gn_complement(sets, from);
    for (size_t i = 0; i < 3 && strstr(class->less, "Z") && strstr(class->unicode, "Any"); i++)
        gn_add_range(sets, no_break_spaces[i], no_break_spaces[i]);
}

bool gn_add_posix_class(struct gn_sets *sets, const char *name, size_t length, bool is_unicode)
{
    for (size_t i = 0; i < sizeof posix_classes / sizeof *posix_classes; i++) {
        const struct posix_class *class = &posix_classes[i];
        if (strlen(class->name) != length || memcmp(class->name, name, length) != 0)
            continue;
        /* A string cannot hold the NUL with which a range begins. */
        for (const char *range = class->ascii; *range; range += 2)
            gn_add_range(sets, range[0] == 1 ? 0 : (uint32_t)range[0], (uint32_t)range[1]);
        if (is_unicode && class->unicode[0] && sets->characters != GILLNET_CHARACTERS_BYTES)
            add_beyond_ascii(sets, class);
        return true;
    }
    return false;
}

/* ---- Changing ranges ---- */

static int compare_ranges(const void *a, const void *b)
{
    const struct gn_range *x = a, *y = b;
    return (x->first > y->first) - (x->first < y->first);
}

void gn_merge_ranges(struct gn_sets *sets, size_t from)
{
    if (sets->open.count < from + 2)
        return;
    struct gn_range *ranges = sets->open.items;
    qsort(ranges + from, sets->open.count - from, sizeof *ranges, compare_ranges);
    size_t last = from;
    for (size_t i = from + 1; i < sets->open.count; i++) {
        if (ranges[i].first > ranges[last].last + 1)
            ranges[++last] = ranges[i];
        else
            ranges[last].last = GN_MAX(ranges[last].last, ranges[i].last);
    }
    sets->open.count = last + 1;
}

void gn_complement(struct gn_sets *sets, size_t from)
{
    const uint32_t limit = sets->characters == GILLNET_CHARACTERS_BYTES  ? 256
                           : sets->characters == GILLNET_CHARACTERS_UTF8 ? GN_EDGE
                                                                         : GN_STRAY;
    gn_add_range(sets, limit, GN_CODE_LIMIT);
    gn_merge_ranges(sets, from);
    size_t kept = from;
    uint32_t next = 0;
    for (size_t i = from; i < sets->open.count; i++) {
        const struct gn_range range = sets->open.items[i];
        if (range.first > next)
            sets->open.items[kept++] = (struct gn_range){next, range.first - 1};
        next = range.last + 1;
    }
    sets->open.count = kept;
}

static uint32_t first_cased_from(const struct gn_cased *cased, size_t count, uint32_t code)
{
    size_t low = 0;
    while (low < count) {
        const size_t middle = (low + count) / 2;
        if (cased[middle].code < code)
            low = middle + 1;
        else
            count = middle;
    }
    return (uint32_t)low;
}

static bool list_cased(struct gn_sets *sets, bool folds)
{
    const struct gn_unicode *unicode = folds ? &gn_simple_folding : &gn_upper_casing;
    __typeof__(sets->cased[0]) *cased = &sets->cased[folds];
    for (uint32_t code = 0; code <= LAST_CASED; code++)
        if (gn_character_flags(unicode, code) & GN_CASED &&
            !(folds && (code == DOTTED_I || code == DOTLESS_I)) &&
            !gn_vector_push(cased, (struct gn_cased){code, (uint32_t)cased->count})) {
            cased->count = 0;
            return false;
        }
    for (uint32_t i = 0; i < cased->count; i++) {
        const uint32_t upper = gn_fold_character(unicode, cased->items[i].code);
        struct gn_cased *head = &cased->items[first_cased_from(cased->items, cased->count, upper)];
        if (upper != cased->items[i].code) {
            cased->items[i].next = head->next;
            head->next = i;
        }
    }
    return true;
}

static void add_unicode_cases(struct gn_sets *sets, struct gn_range range, bool folds)
{
    if (!sets->cased[folds].count && !list_cased(sets, folds))
        sets->is_out_of_memory = true;
    const struct gn_cased *cased = sets->cased[folds].items;
    const size_t count = sets->cased[folds].count;
    for (uint32_t i = first_cased_from(cased, count, range.first);
         i < count && cased[i].code <= range.last; i++)
        for (uint32_t other = cased[i].next; other != i; other = cased[other].next)
            if (cased[other].code < range.first || cased[other].code > range.last)
                gn_add_range(sets, cased[other].code, cased[other].code);
}

static void add_if_within(struct gn_sets *sets, struct gn_range range, uint32_t code,
                          uint32_t other)
{
    if (range.first <= code && code <= range.last)
        gn_add_range(sets, other, other);
}

/* This spares most lists the table of all cased characters. */
static void add_ascii_cases(struct gn_sets *sets, struct gn_range range, enum gn_case_rule rule)
{
    for (uint32_t a = 'A'; a <= 'a'; a += 'a' - 'A') {
        const uint32_t first = GN_MAX(range.first, a), last = GN_MIN(range.last, a + 25);
        if (first <= last)
            gn_add_range(sets, first ^ 0x20, last ^ 0x20);
        if (rule >= GN_UPPER_CASE)
            add_if_within(sets, range, a + ('s' - 'a'), LONG_S);
        if (rule == GN_UPPER_CASE)
            add_if_within(sets, range, a + ('i' - 'a'), DOTLESS_I);
        if (rule >= GN_SIMPLE_FOLD)
            add_if_within(sets, range, a + ('k' - 'a'), KELVIN);
    }
}

void gn_add_other_cases(struct gn_sets *sets, size_t from, enum gn_case_rule rule)
{
    if (rule == GN_EXACT_CASE)
        return;
    if (sets->characters == GILLNET_CHARACTERS_BYTES)
        rule = GN_ASCII_CASE;
    for (size_t i = from, end = sets->open.count; i < end; i++) {
        const struct gn_range range = sets->open.items[i];
        if (range.last < 128 || rule == GN_ASCII_CASE)
            add_ascii_cases(sets, range, rule);
        else
            add_unicode_cases(sets, range, rule != GN_UPPER_CASE);
        if (rule == GN_TURKISH_FOLD) {
            add_if_within(sets, range, 'i', DOTTED_I);
            add_if_within(sets, range, DOTTED_I, 'i');
            add_if_within(sets, range, 'I', DOTLESS_I);
            add_if_within(sets, range, DOTLESS_I, 'I');
        }
    }
}

/* ---- Keeping ---- */

static void spell_bytes(struct gn_spelled_set *out, uint32_t length, uint32_t place, uint32_t first,
                        uint32_t last)
{
    out->lengths |= 1u << (length - 1);
    for (uint32_t byte = first; byte <= last; byte++)
        gn_add_byte(&out->places[length - 1][place], byte);
}

/* The characters are all of one length. */
static void spell_range(struct gn_spelled_set *out, uint32_t first, uint32_t last)
{
    uint8_t low[GN_LONGEST_CHARACTER] = {0}, high[GN_LONGEST_CHARACTER] = {0};
    const uint32_t length = gn_encode(first, low);
    gn_encode(last, high);
    bool differs = false;
    for (uint32_t place = 0; place < length; place++) {
        spell_bytes(out, length, place, differs ? 0x80 : low[place], differs ? 0xBF : high[place]);
        differs |= low[place] != high[place];
    }
}

static uint32_t odd_letters_in(struct gn_range range)
{
    uint32_t bits = 0, count = 0;
    for (uint32_t i = 0; i < GN_ODD_LETTERS; i++)
        if (range.first <= gn_odd_letters[i] && gn_odd_letters[i] <= range.last) {
            bits |= 1u << i;
            count++;
        }
    return count == range.last - range.first + 1 ? bits : 0;
}

static void spell(struct gn_spelled_set *out, const struct gn_range *ranges, size_t count,
                  bool is_utf8)
{
    static const uint32_t firsts[] = {0, 0x80, 0x800, 0x10000, GN_STRAY, GN_EDGE};
    *out = (struct gn_spelled_set){0};
    for (const struct gn_range *range = ranges; range < ranges + count; range++) {
        const uint32_t odd = is_utf8 && ranges->first < 128 ? odd_letters_in(*range) : 0;
        out->odd_letters |= odd;
        for (uint32_t i = 0; !odd && i < 5; i++) {
            const uint32_t first = GN_MAX(range->first, firsts[i]);
            const uint32_t last = GN_MIN(range->last, firsts[i + 1] - 1);
            if (first > last)
                continue;
            out->size += last - first + 1;
            if (first >= GN_STRAY)
                spell_bytes(out, 1, 0, first - GN_STRAY, last - GN_STRAY);
            else if (is_utf8)
                spell_range(out, first, last);
            else if (first < 256)
                spell_bytes(out, 1, 0, first, GN_MIN(last, 255u));
        }
    }
    for (uint32_t length = 0; length < GN_LONGEST_CHARACTER; length++)
        for (uint32_t place = 0; place <= length && out->lengths >> length & 1; place++) {
            gn_add_bytes(&out->bytes, &out->places[length][place]);
            out->longest = length + 1;
        }
    for (uint32_t i = 0; i < GN_ODD_LETTERS; i++) {
        uint8_t bytes[GN_LONGEST_CHARACTER];
        const uint32_t length = out->odd_letters >> i & 1 ? gn_encode(gn_odd_letters[i], bytes) : 0;
        for (uint32_t place = 0; place < length; place++)
            gn_add_byte(&out->bytes, bytes[place]);
        out->longest = GN_MAX(out->longest, length);
    }
}

static struct gn_byte_set low_codes(const struct gn_range *ranges, size_t count)
{
    struct gn_byte_set set = {0};
    for (size_t i = 0; i < count; i++)
        for (uint32_t code = ranges[i].first; code <= ranges[i].last && code < 256; code++)
            gn_add_byte(&set, code);
    return set;
}

uint32_t gn_keep_set(struct gn_sets *sets, size_t from)
{
    for (size_t i = from, end = sets->open.count; i < end; i++) {
        add_if_within(sets, sets->open.items[i], '\n', GN_LAST_LF);
        add_if_within(sets, sets->open.items[i], '\r', GN_LAST_CR);
    }
    gn_merge_ranges(sets, from);
    const size_t count = sets->open.count - from;
    sets->open.count = from;
    uint32_t set = GN_NONE;
    if (gn_vector_reserve(&sets->open, 1) && gn_vector_reserve(&sets->spelled, 1) &&
        gn_vector_reserve(&sets->low_codes, 1))
        set = gn_intern(&sets->kept, &sets->open.items[from].first, 2 * count);
    if (set == sets->spelled.count) {
        const struct gn_range *ranges = sets->open.items + from;
        spell(&sets->spelled.items[sets->spelled.count++], ranges, count,
              sets->characters != GILLNET_CHARACTERS_BYTES);
        sets->low_codes.items[sets->low_codes.count++] = low_codes(ranges, count);
    }
    sets->is_out_of_memory |= set == GN_NONE;
    return set == GN_NONE ? 0 : set;
}

void gn_sets_end_compiling(struct gn_sets *sets)
{
    gn_vector_free(&sets->spelled);
    gn_vector_free(&sets->open);
    gn_vector_free(&sets->cased[0]);
    gn_vector_free(&sets->cased[1]);
}

void gn_sets_free(struct gn_sets *sets)
{
    gn_sets_end_compiling(sets);
    gn_interner_free(&sets->kept);
    gn_vector_free(&sets->low_codes);
}
