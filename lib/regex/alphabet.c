#include "lib/regex/alphabet.h"

enum { FEW_WORDS = 48, FEW_RANGES = 16 };

static int compare_words(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

void gn_sort_words(uint32_t *words, size_t count)
{
    /* They are mostly in order already, and then insertion is the quickest. */
    size_t moves = 0;
    for (size_t i = 1; i < count; i++) {
        const uint32_t word = words[i];
        size_t place = i;
        for (; place && words[place - 1] > word; place--)
            words[place] = words[place - 1];
        words[place] = word;
        if ((moves += i - place) > FEW_WORDS * count) {
            qsort(words, count, sizeof *words, compare_words);
            return;
        }
    }
}

/* Merges the edges of a set's ranges into those that are sorted already, from the back. */
static bool merge_edges(gn_word_vector *firsts, const struct gn_range *ranges, size_t count)
{
    if (!gn_vector_reserve(firsts, 2 * count))
        return false;
    size_t old = firsts->count;
    firsts->count += 2 * count;
    for (size_t left = 2 * count; left;) {
        const struct gn_range range = ranges[(left - 1) / 2];
        const uint32_t edge = left % 2 ? range.first : range.last + 1;
        const bool is_old = old && firsts->items[old - 1] > edge;
        firsts->items[old + left - 1] = is_old ? firsts->items[old - 1] : edge;
        old -= is_old;
        left -= !is_old;
    }
    return true;
}

static void drop_repeats(gn_word_vector *firsts)
{
    size_t kept = 1;
    for (size_t i = 1; i < firsts->count; i++)
        if (firsts->items[i] != firsts->items[kept - 1])
            firsts->items[kept++] = firsts->items[i];
    firsts->count = kept;
}

static bool cut_intervals(gn_word_vector *firsts, const struct gn_sets *sets,
                          const uint32_t *numbers, size_t count)
{
    uint32_t range_count;
    firsts->count = 0;
    if (!gn_vector_push(firsts, 0))
        return false;
    for (size_t i = 0; i < count; i++) {
        const struct gn_range *range = gn_ranges_of(sets, numbers[i], &range_count);
        for (; range_count && range_count <= FEW_RANGES; range_count--, range++)
            if (!gn_vector_push(firsts, range->first) || !gn_vector_push(firsts, range->last + 1))
                return false;
    }
    gn_sort_words(firsts->items, firsts->count);
    drop_repeats(firsts);
    for (size_t i = 0; i < count; i++) {
        const struct gn_range *ranges = gn_ranges_of(sets, numbers[i], &range_count);
        if (range_count <= FEW_RANGES)
            continue;
        if (!merge_edges(firsts, ranges, range_count))
            return false;
        drop_repeats(firsts);
    }
    return true;
}

static size_t interval_at(const gn_word_vector *firsts, uint32_t code)
{
    size_t at = 0;
    for (size_t count = firsts->count; count > 1; count -= count / 2)
        at += firsts->items[at + count / 2] <= code ? count / 2 : 0;
    return at;
}

/* In each round, one set's intervals leave their parts for new ones. */
struct partition {
    uint32_t *parts;    /* for each interval */
    uint32_t *sizes;    /* for each part */
    uint32_t *moved_to; /* where a part's intervals go in round `moved_in` */
    uint32_t *moved_in;
    uint32_t *spare; /* numbers that no part has */
    size_t spare_count;
};

static void refine(struct partition *p, const gn_word_vector *firsts, const struct gn_sets *sets,
                   uint32_t set, uint32_t round)
{
    uint32_t count;
    const struct gn_range *ranges = gn_ranges_of(sets, set, &count);
    size_t i = 0;
    for (const struct gn_range *range = ranges; range < ranges + count; range++) {
        i = count > FEW_RANGES ? i : interval_at(firsts, range->first);
        while (firsts->items[i] < range->first)
            i++;
        for (; firsts->items[i] <= range->last; i++) {
            const uint32_t old = p->parts[i];
            if (p->moved_in[old] != round) {
                p->moved_in[old] = round;
                p->moved_to[old] = p->spare[--p->spare_count];
            }
            p->sizes[p->parts[i] = p->moved_to[old]]++;
            if (--p->sizes[old] == 0)
                p->spare[p->spare_count++] = old;
        }
    }
}

bool gn_make_alphabet(struct gn_alphabet *alphabet, const struct gn_sets *sets,
                      const uint32_t *numbers, size_t count, size_t behind_count)
{
    alphabet->classes.count = alphabet->codes.count = alphabet->behinds.count = 0;
    if (!cut_intervals(&alphabet->firsts, sets, numbers, count))
        return false;
    const size_t intervals = alphabet->firsts.count, room = intervals + 1;
    if (!gn_vector_reserve(&alphabet->scratch, 6 * room) ||
        !gn_vector_reserve(&alphabet->classes, room) ||
        !gn_vector_reserve(&alphabet->codes, room) || !gn_vector_reserve(&alphabet->behinds, room))
        return false;
    uint32_t *scratch = memset(alphabet->scratch.items, 0, 6 * room * sizeof *scratch);
    uint32_t *behind_parts = scratch + 5 * room;
    struct partition p = {
        scratch,  scratch + room, scratch + 2 * room, scratch + 3 * room, scratch + 4 * room,
        intervals};
    p.sizes[0] = (uint32_t)intervals;
    for (uint32_t i = 0; i < intervals; i++)
        p.spare[i] = i + 1;
    for (uint32_t i = 0; i < count; i++) {
        refine(&p, &alphabet->firsts, sets, numbers[i], i + 1);
        if (i + 1 == behind_count)
            memcpy(behind_parts, p.parts, intervals * sizeof *p.parts);
    }

    uint32_t *class_of = memset(p.moved_to, 0, room * sizeof *scratch);
    uint32_t *behind_of = memset(p.moved_in, 0, room * sizeof *scratch), classes = 1;
    alphabet->codes.items[0] = alphabet->behinds.items[0] = 0;
    for (size_t i = 0; i < intervals; i++) {
        if (!class_of[p.parts[i]]) {
            if (!behind_of[behind_parts[i]])
                behind_of[behind_parts[i]] = classes;
            alphabet->codes.items[classes] = alphabet->firsts.items[i];
            alphabet->behinds.items[classes] = behind_of[behind_parts[i]];
            class_of[p.parts[i]] = classes++;
        }
        alphabet->classes.items[i] = class_of[p.parts[i]];
    }
    alphabet->classes.count = intervals;
    alphabet->codes.count = alphabet->behinds.count = classes;
    return true;
}

void gn_alphabet_free(struct gn_alphabet *alphabet)
{
    gn_vector_free(&alphabet->firsts);
    gn_vector_free(&alphabet->classes);
    gn_vector_free(&alphabet->codes);
    gn_vector_free(&alphabet->behinds);
    gn_vector_free(&alphabet->scratch);
}
