/* Finds the starts that later bytes could still change. */
#include "lib/scan/input.h"

#include "lib/match/accept.h"
#include "lib/match/compare.h"
#include "lib/scan/normalized.h"

#include <stdlib.h>

/* Text that nearly repeats a long pattern could make the comparisons quadratic. */
enum { COMPARED_PER_BYTE = 1024 };

/* Normalization keeps each ASCII letter and digit, so a match has only so many. */
static uint32_t before_enough_letters(const gillnet_dict *dict, const struct gn_text *text,
                                      uint32_t begin)
{
    uint32_t at = text->size;
    for (uint32_t left = dict->view.traits.max_match_length + GN_CONTEXT; left && at > begin;)
        left -= gn_is_alphanumeric(text->bytes[--at]);
    return at;
}

uint32_t gn_first_undecided_roughly(const gillnet_dict *dict, const struct gn_text *text,
                                    uint32_t begin)
{
    const struct gn_traits *traits = &dict->view.traits;
    const uint32_t size = text->size, terminator = gn_terminator(text->flags);
    uint32_t end = GN_MAX(begin, size - GN_MIN(size, gn_margin(dict)));
    if (text->record_size) {
        const uint64_t into_record = (text->offset + size) % text->record_size;
        if (into_record < size - end)
            end = size - (uint32_t)into_record;
    }
    if (dict->patterns.normalization)
        end = before_enough_letters(dict, text, end);
    if (end == size || gn_joins_lines(dict, text->flags) || gn_some_literal_has(traits, terminator))
        return end;
    const uint8_t *last = memrchr(text->bytes + end, (int)terminator, size - end);
    return last ? (uint32_t)(last - text->bytes) + 1 : end;
}

struct sorted_literals {
    struct gn_lazy_table table;
    uint32_t entries[];
};

static int compare_entries(const void *a, const void *b, void *context)
{
    const struct gn_view *view = context;
    return gn_compare_literals(view, view->entries[*(const uint32_t *)a],
                               view->entries[*(const uint32_t *)b]);
}

static const uint32_t *sorted_entries(const gillnet_dict *dict)
{
    struct gn_lazy_table *table = gn_find_lazy_table(dict, GN_SORTED_LITERALS);
    if (!table) {
        const size_t count = dict->tables->entry_count;
        struct sorted_literals *sorted = malloc(sizeof *sorted + count * sizeof *sorted->entries);
        if (!sorted)
            return NULL;
        sorted->table = (struct gn_lazy_table){NULL, GN_SORTED_LITERALS, free};
        for (uint32_t i = 0; i < count; i++)
            sorted->entries[i] = i;
        qsort_r(sorted->entries, count, sizeof *sorted->entries, compare_entries,
                (void *)&dict->view);
        table = gn_add_lazy_table(dict, &sorted->table);
    }
    return ((struct sorted_literals *)table)->entries;
}

/* Whether some literal begins with all of the text from `start` on, and is longer or `may_equal`.
 */
static bool could_grow(const gillnet_dict *dict, const uint32_t *sorted, struct gn_haystack text,
                       uint32_t start, bool may_equal, int64_t *budget)
{
    const struct gn_view *view = &dict->view;
    for (size_t low = 0, high = dict->tables->entry_count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        bool sorts_after;
        const uint32_t common = gn_common_length(view, view->entries[sorted[middle]], text, start,
                                                 view->traits.has_caseless, &sorts_after);
        *budget -= common;
        if (*budget < 0 || (common == text.size - start && (sorts_after || may_equal)))
            return true;
        high = sorts_after ? middle : high;
        low = sorts_after ? low : middle + 1;
    }
    return false;
}

/* An indicator's rules read on through such bytes. */
static uint32_t last_word_length(const uint8_t *bytes, uint32_t size)
{
    static const char marks[] = ".-_~/:%\\#[];,\x1B";
    uint32_t start = size;
    while (start && (gn_is_alphanumeric(bytes[start - 1]) || bytes[start - 1] > 127 ||
                     memchr(marks, bytes[start - 1], sizeof marks - 1)))
        start--;
    return size - start;
}

/* The last bytes whose meaning depends on what follows them. */
static uint32_t open_ending(const struct gn_traits *traits, const uint8_t *bytes, uint32_t size)
{
    const uint32_t boundary = traits->boundary, last = bytes[size - 1];
    if (traits->has_rules && !traits->ignores_escapes) {
        const uint32_t word = last_word_length(bytes, size), rest = size - word;
        const bool may_be_port =
            traits->has_endpoints && rest && (bytes[rest - 1] == ' ' || bytes[rest - 1] == '\t');
        if (word || may_be_port)
            return may_be_port ? word + 1 + last_word_length(bytes, rest - 1) : word;
    }
    if ((boundary == GILLNET_BOUNDARY_LINE && last == '\r') ||
        (boundary == GILLNET_BOUNDARY_INDICATOR && last == '.'))
        return 1;
    const bool reads_bytes = boundary == GILLNET_BOUNDARY_NONE ||
                             boundary == GILLNET_BOUNDARY_LINE ||
                             boundary == GILLNET_BOUNDARY_INDICATOR;
    if (!traits->folds_text && !traits->has_variable_folds && reads_bytes)
        return 0;
    for (uint32_t length = 1; length < GN_LONGEST_CHARACTER && length <= size; length++)
        if (!gn_is_continuation(bytes[size - length]))
            return gn_promised_length(bytes[size - length]) > length ? length : 0;
    return 0;
}

uint32_t gn_first_unfinished(const gillnet_dict *dict, const struct gn_text *text, uint32_t begin)
{
    const struct gn_traits *traits = &dict->view.traits;
    begin =
        GN_MAX(begin, text->size - GN_MIN(text->size, traits->max_match_length + gn_context(dict)));
    if (begin == text->size || traits->has_partial_ends || dict->patterns.forms)
        return begin;
    const uint8_t *bytes = text->bytes + begin;
    const uint32_t open = open_ending(traits, bytes, text->size - begin);
    const uint32_t size = text->size - begin - open;
    const size_t room = gn_folded_room(size) + 1;
    const bool folds = traits->folds_text || traits->has_variable_folds;
    const uint32_t *sorted = sorted_entries(dict);
    uint32_t *origins = folds ? malloc(room * (sizeof *origins + 1)) : NULL;
    if (!sorted || (folds && !origins)) {
        free(origins);
        return begin;
    }
    struct gn_haystack tail = {bytes, size};
    if (folds) {
        uint8_t *folded = (uint8_t *)(origins + room);
        tail = (struct gn_haystack){
            folded, (uint32_t)gn_fold_fully(dict->view.unicode, bytes, size, folded, origins)};
    }
    const bool may_equal =
        traits->boundary != GILLNET_BOUNDARY_NONE || traits->turkish_flags || traits->has_rules;
    int64_t budget = (int64_t)COMPARED_PER_BYTE * size;
    uint32_t start = 0;
    while (start < tail.size && !could_grow(dict, sorted, tail, start, may_equal, &budget))
        start++;
    begin += folds ? origins[start] : start;
    free(origins);
    return begin;
}

uint32_t gn_first_undecided(const gillnet_dict *dict, const struct gn_text *text, uint32_t begin)
{
    begin = gn_first_undecided_roughly(dict, text, begin);
    return dict->patterns.normalization ? begin : gn_first_unfinished(dict, text, begin);
}
