/* Filters find factors, each hit's branches are decided by their DFAs, and spans are sought in the
 * units that match. */
#include "lib/engine/cpu/expression_search.h"

#include "lib/base/memory.h"
#include "lib/base/status.h"
#include "lib/dictionary/expressions.h"
#include "lib/regex/spans.h"

enum { LITERAL_STEP = 1 << 16 };

gillnet_status gn_expression_search_create(const struct gn_cpu_engine *cpu,
                                           struct gn_expression_search **out, gillnet_error *error)
{
    const struct gn_expressions *expressions = cpu->engine.dict->expressions;
    const struct gn_regexes *regexes = &expressions->regexes;
    struct gn_expression_search *s = calloc(1, sizeof *s);
    if (!s)
        return gn_fail_memory(error, "a scanner's working memory");
    s->regexes = s->dfas.regexes = regexes;
    s->has_only_expressions = cpu->engine.dict->patterns.count == regexes->expressions.count;
    s->filters = gn_class_filters_for(cpu->name);
    s->tile.sets = gn_byte_sets(&regexes->byte_sets);
    s->tile.masks = aligned_alloc(64, (regexes->byte_sets.ends.count + 1) * sizeof *s->tile.masks);
    s->cursors =
        calloc(regexes->trigger_count + regexes->literals.ends.count + 1, sizeof *s->cursors);
    s->last_seen = s->cursors ? s->cursors + regexes->trigger_count : NULL;
    s->cleared = calloc(regexes->branches.count + 1, sizeof *s->cleared);
    s->literal_engine = *cpu;
    s->literal_engine.engine.dict = expressions->literals;
    s->literal_hits = (struct gn_findings){.detail = GN_LIST, .limit = SIZE_MAX};
    gillnet_status status = s->tile.masks && s->cursors && s->cleared
                                ? GILLNET_OK
                                : gn_fail_memory(error, "a scanner's working memory");
    for (size_t i = 0; status == GILLNET_OK && i < regexes->byte_sets.ends.count; i++)
        s->tile.masks[i].tile = 0;
    if (status == GILLNET_OK && expressions->literals)
        status =
            cpu->engine.ops->create_context(&s->literal_engine.engine, &s->literal_context, error);
    if (status == GILLNET_OK)
        *out = s;
    else
        gn_expression_search_free(s);
    return status;
}

void gn_expression_search_free(struct gn_expression_search *s)
{
    if (!s)
        return;
    gn_dfas_free(&s->dfas);
    if (s->literal_context)
        s->literal_engine.engine.ops->free_context(s->literal_context);
    free(s->literal_hits.hits);
    gn_sorter_free(&s->sorter);
    free(s->tile.masks);
    free(s->cursors);
    free(s->cleared);
    gn_vector_free(&s->pairs);
    free(s->answered);
    gn_vector_free(&s->heads.lines);
    gn_vector_free(&s->heads.offsets);
    gn_vector_free(&s->heads.copy);
    free(s);
}

struct gn_dfas *gn_dfas_of(struct gn_expression_search *s)
{
    return &s->dfas;
}

/* ---- Units that match ---- */

static bool takes_any(const struct gn_expression_search *s)
{
    return s->found->detail == GN_LIST_ANY_IN_LINE;
}

GN_INLINE bool is_answered(const struct gn_expression_search *s, uint32_t at)
{
    at -= s->all.begin;
    return takes_any(s) && s->answered[at / 64] >> at % 64 & 1;
}

static void mark_answered(struct gn_expression_search *s, uint32_t first, uint32_t last)
{
    first -= s->all.begin;
    last -= s->all.begin;
    for (uint32_t word = first / 64; word <= last / 64; word++)
        s->answered[word] |= (word == first / 64 ? UINT64_MAX << first % 64 : UINT64_MAX) &
                             (word == last / 64 ? UINT64_MAX >> (63 - last % 64) : UINT64_MAX);
}

GN_INLINE void enter_row(struct gn_expression_search *s, uint32_t at)
{
    if (at - s->units.span.begin >= s->units.span.end - s->units.span.begin)
        s->units.span = gn_row_around(s->text, at);
}

/* Where the separator after `at` is, or else the span's end. */
static uint32_t unit_end(const struct gn_units *units, uint32_t at)
{
    const uint8_t *found =
        units->separator == GN_NO_BYTE
            ? NULL
            : memchr(units->bytes + at, (int)units->separator, units->span.end - at);
    return found ? (uint32_t)(found - units->bytes) : units->span.end;
}

static struct gn_span unit_around(const struct gn_units *units, uint32_t at)
{
    const uint32_t begin = units->span.begin;
    const uint8_t *found = units->separator == GN_NO_BYTE
                               ? NULL
                               : memrchr(units->bytes + begin, (int)units->separator, at - begin);
    return (struct gn_span){found ? (uint32_t)(found - units->bytes) + 1 : begin,
                            unit_end(units, at)};
}

static struct gn_span without_cr(const struct gn_units *units, struct gn_span unit)
{
    unit.end -= units->drops_cr && unit.end > unit.begin && unit.end < units->span.end &&
                units->bytes[unit.end - 1] == '\r';
    return unit;
}

static bool is_one_line(const struct gn_units *units, struct gn_span unit)
{
    return units->separator != GN_NO_BYTE ||
           !memchr(units->bytes + unit.begin, (int)units->terminator, unit.end - 1 - unit.begin);
}

/* The match ends at `at`. */
static void add_match(struct gn_expression_search *s, uint32_t branch, struct gn_span unit,
                      uint32_t at)
{
    if (s->are_cut && at + GN_LONGEST_CHARACTER > unit.end)
        return;
    const uint32_t number = s->regexes->branches.items[branch].expression;
    const struct gn_expression *expression = &s->regexes->expressions.items[number];
    struct gn_findings *found = s->found;
    if (takes_any(s) && (!expression->is_nullable || s->text->flags & GILLNET_EMPTY_MATCHES) &&
        is_one_line(&s->units, unit)) {
        if (gn_findings_reserve(found, 1))
            found->hits[found->count++] = (struct gn_hit){unit.begin, 0, expression->id, 0};
        mark_answered(s, unit.begin, GN_MIN(unit.end, s->units.span.end - 1));
    } else if (s->pairs.count >= found->limit) {
        found->room = GN_AT_LIMIT;
    } else if (!gn_vector_push(&s->pairs, (struct gn_pair){without_cr(&s->units, unit), number})) {
        found->room = GN_NO_MEMORY;
    }
}

/* ---- Factors ---- */

/* False if the unit is known to have none of these literals. */
static bool passes_guards(struct gn_expression_search *s, struct gn_span guards, uint32_t hit)
{
    const struct gn_findings *hits = &s->literal_hits;
    if (hit >= s->guarded_unit.end)
        s->guarded_unit = unit_around(&s->units, hit);
    const struct gn_span unit = s->guarded_unit;
    if (unit.begin < hits->searched.begin || unit.end > hits->searched.end)
        return true;
    for (; s->noted < hits->count && hits->hits[s->noted].start < unit.end; s->noted++)
        s->last_seen[hits->hits[s->noted].pattern] = s->origin + hits->hits[s->noted].start;
    for (uint32_t i = guards.begin; i < guards.end; i++)
        if (s->last_seen[s->regexes->guards.items[i]] >= s->origin + unit.begin)
            return true;
    return false;
}

/* Returns the place before which the trigger's later hits do not matter. */
GN_INLINE uint32_t try_trigger(struct gn_expression_search *s, const struct gn_trigger *trigger,
                               uint32_t hit, uint32_t floor, bool is_literal)
{
    const struct gn_span guards = s->regexes->branches.items[trigger->branch].guards;
    if (is_literal && guards.begin < guards.end && !passes_guards(s, guards, hit))
        return s->guarded_unit.end;
    const struct gn_byte_set *lead_bytes =
        &gn_byte_sets(&s->regexes->lead_sets)[trigger->lead_bytes];
    uint32_t at = gn_earliest_start(&s->units, hit, floor, trigger->lead, lead_bytes);
    if (trigger->is_anchored && !gn_begins_unit(&s->units, at))
        return unit_end(&s->units, hit);
    struct gn_cleared *cleared = &s->cleared[trigger->branch];
    if (s->origin + at >= cleared->begin && s->origin + at < cleared->end) {
        at = (uint32_t)(cleared->end - s->origin);
        if (at > hit || trigger->is_anchored)
            return at;
    } else {
        cleared->begin = s->origin + at;
    }
    const enum gn_verdict verdict =
        gn_decide(&s->dfas, trigger->branch, &s->units, trigger->is_anchored ? at : hit, &at);
    if (verdict == GN_MATCHES) {
        const struct gn_span unit = unit_around(&s->units, at);
        add_match(s, trigger->branch, unit, at);
        cleared->begin = s->origin + unit.begin;
        at = unit.end;
    } else if (verdict == GN_UNKNOWN) {
        s->found->room = GN_NO_MEMORY;
    } else {
        at = trigger->is_anchored ? unit_end(&s->units, hit) : GN_MIN(at, s->units.span.end);
    }
    cleared->end = s->origin + at;
    return at;
}

/* Tries the triggers of a factor that begins at `hit`. Returns where its next hit can matter. */
GN_INLINE uint32_t try_factor(struct gn_expression_search *s, uint32_t factor, uint32_t hit,
                              bool is_literal)
{
    const struct gn_regexes *regexes = s->regexes;
    const uint64_t origin = s->origin;
    uint64_t least = UINT64_MAX;
    enter_row(s, hit);
    for (uint32_t i = regexes->first_triggers[factor]; i < regexes->first_triggers[factor + 1];
         i++) {
        uint64_t *cursor = &s->cursors[i];
        if (*cursor <= origin + hit) {
            const uint32_t floor =
                (uint32_t)(GN_MAX(*cursor, origin + s->units.span.begin) - origin);
            *cursor = origin + try_trigger(s, &regexes->triggers[i], hit, floor, is_literal);
            if (is_answered(s, hit))
                return (uint32_t)(*cursor - origin);
        }
        least = GN_MIN(least, *cursor);
    }
    return (uint32_t)(least - origin);
}

static gillnet_status try_literals(struct gn_expression_search *s, gillnet_error *error)
{
    const struct gn_engine_ops *ops = s->literal_engine.engine.ops;
    struct gn_findings *hits = &s->literal_hits;
    const struct gn_text text = {.bytes = s->text->bytes, .size = s->all.end};
    gillnet_status status = ops->load(s->literal_context, &text, GN_IN_HOST_MEMORY, NULL, error);
    struct gn_span step = s->guarded_unit = (struct gn_span){0, s->all.begin};
    while (status == GILLNET_OK && step.end < s->all.end && s->found->room == GN_HAS_ROOM) {
        step.begin = step.end;
        step.end = s->all.end - step.end < 2 * LITERAL_STEP ? s->all.end : step.end + LITERAL_STEP;
        hits->count = s->noted = 0;
        hits->searched = step;
        hits->room = GN_HAS_ROOM;
        status = ops->find(s->literal_context, step, hits, error);
        if (hits->room != GN_HAS_ROOM || !gn_sort_hits(&s->sorter, hits->hits, hits->count, step))
            s->found->room = GN_NO_MEMORY;
        for (size_t i = 0; i < hits->count && s->found->room == GN_HAS_ROOM; i++)
            if (!is_answered(s, hits->hits[i].start))
                try_factor(s, hits->hits[i].pattern, hits->hits[i].start, true);
    }
    return status;
}

static void try_starts(struct gn_expression_search *s, uint32_t factor, const uint64_t *starts,
                       struct gn_span tile)
{
    for (uint32_t at = 0, size = tile.end - tile.begin; at < size;) {
        const uint64_t bits = starts[at / 64] >> at % 64;
        if (!bits) {
            at = (at | 63) + 1;
            continue;
        }
        const uint32_t hit = tile.begin + (at += gn_lowest_bit(bits));
        if (at >= size || s->found->room != GN_HAS_ROOM)
            return;
        const uint32_t next = is_answered(s, hit) ? 0 : try_factor(s, factor, hit, false);
        at = GN_MAX(next, hit + 1) - tile.begin;
    }
}

static void try_sequences(struct gn_expression_search *s)
{
    const struct gn_regexes *regexes = s->regexes;
    uint8_t padded[GN_CLASS_TILE + GN_CLASS_REACH];
    uint64_t starts[GN_CLASS_WORDS] __attribute__((aligned(64)));
    for (uint32_t at = s->all.begin; at < s->all.end && s->found->room == GN_HAS_ROOM;
         at += GN_CLASS_TILE) {
        const struct gn_span tile = {at, GN_MIN(s->all.end, at + GN_CLASS_TILE)};
        const uint32_t words = s->tile.words = (tile.end - at + 63) / 64;
        const uint32_t read = 64 * words + GN_CLASS_REACH, left = s->text->size - at;
        s->tile.number++;
        s->tile.bytes = s->text->bytes + at;
        if (left < read) {
            s->tile.bytes = memcpy(padded, s->tile.bytes, left);
            memset(padded + left, 0, read - left);
        }
        for (uint32_t number = 0, first = 0; number < regexes->sequences.ends.count; number++) {
            const uint32_t end = regexes->sequences.ends.items[number];
            const uint64_t *answered = takes_any(s) ? s->answered + (at - s->all.begin) / 64 : NULL;
            if (s->filters->narrow(&s->tile, regexes->terms + first, end - first, answered, starts))
                try_starts(s, (uint32_t)regexes->literals.ends.count + number, starts, tile);
            first = end;
        }
    }
    s->tile.bytes = NULL;
}

/* ---- The starts of units ---- */

/* False if the unit needs no more. */
static bool try_starter(struct gn_expression_search *s, const struct gn_starter *starter,
                        struct gn_span unit)
{
    uint32_t at = unit.begin;
    const enum gn_verdict verdict =
        gn_decide(&s->dfas, starter->branch, &s->units, starter->is_anchored ? at : unit.end, &at);
    if (verdict == GN_UNKNOWN)
        s->found->room = GN_NO_MEMORY;
    else if (verdict == GN_MATCHES)
        add_match(s, starter->branch, unit, at);
    return !is_answered(s, unit.begin);
}

static void try_starters_in(struct gn_expression_search *s, struct gn_span unit)
{
    const struct gn_regexes *regexes = s->regexes;
    const uint32_t length = without_cr(&s->units, unit).end - unit.begin;
    uint64_t passed[GN_STARTER_WORDS];
    for (uint32_t first = 0; first < regexes->starter_words; first += GN_STARTER_WORDS) {
        const uint32_t count = GN_MIN(regexes->starter_words - first, (uint32_t)GN_STARTER_WORDS);
        s->filters->find_starters(regexes, s->units.bytes + unit.begin, length, first, count,
                                  passed);
        for (uint32_t word = 0; word < count; word++)
            for (uint64_t bits = passed[word]; bits; bits &= bits - 1) {
                const struct gn_starter *starter =
                    &regexes->starters.items[64 * (first + word) + gn_lowest_bit(bits)];
                if (length >= starter->shortest && length <= starter->longest &&
                    !try_starter(s, starter, unit))
                    return;
            }
    }
}

static void try_starters(struct gn_expression_search *s)
{
    for (uint32_t at = s->all.begin; at < s->all.end && s->found->room == GN_HAS_ROOM;) {
        enter_row(s, at);
        const struct gn_span unit = {at, unit_end(&s->units, at)};
        if (!is_answered(s, at))
            try_starters_in(s, unit);
        at = unit.end + (s->units.separator != GN_NO_BYTE);
    }
}

/* ---- Spans ---- */

static int compare_pairs(const void *a, const void *b)
{
    const struct gn_pair *x = a, *y = b;
    return x->unit.begin != y->unit.begin
               ? (x->unit.begin > y->unit.begin) - (x->unit.begin < y->unit.begin)
               : (x->expression > y->expression) - (x->expression < y->expression);
}

/* Whether another pattern may match in the unit of this pair, which is its expression's first. */
static bool has_rivals(const struct gn_expression_search *s, size_t index)
{
    const struct gn_pair *pairs = s->pairs.items, *pair = &pairs[index];
    size_t next = index + 1;
    while (next < s->pairs.count && compare_pairs(pair, &pairs[next]) == 0)
        next++;
    return !s->has_only_expressions || (index && pairs[index - 1].unit.begin == pair->unit.begin) ||
           (next < s->pairs.count && pairs[next].unit.begin == pair->unit.begin);
}

static void find_spans(struct gn_expression_search *s, gillnet_selection selection)
{
    struct gn_pair *pairs = s->pairs.items;
    size_t ordered = 1;
    while (ordered < s->pairs.count && compare_pairs(&pairs[ordered - 1], &pairs[ordered]) <= 0)
        ordered++;
    if (ordered < s->pairs.count)
        qsort(pairs, s->pairs.count, sizeof *pairs, compare_pairs);
    const bool chooses = selection == GILLNET_MATCH_FIRST || selection == GILLNET_MATCH_LONGEST;
    struct gn_span_query query = {.answers_empty = selection == GILLNET_MATCH_PER_LINE &&
                                                   s->text->flags & GILLNET_EMPTY_MATCHES};
    for (size_t i = 0; i < s->pairs.count && s->found->room == GN_HAS_ROOM; i++) {
        if ((i && compare_pairs(&pairs[i - 1], &pairs[i]) == 0) ||
            is_answered(s, pairs[i].unit.begin))
            continue;
        struct gn_units unit = s->units;
        unit.span = pairs[i].unit;
        query.overlaps = chooses && has_rivals(s, i);
        query.marks_empty = query.overlaps && selection == GILLNET_MATCH_FIRST;
        query.takes_first =
            s->found->detail >= GN_LIST_FIRST_IN_LINE && is_one_line(&unit, unit.span);
        gn_find_spans(&s->dfas, pairs[i].expression, &unit, query, s->found);
    }
}

gillnet_status gn_search_units(struct gn_expression_search *s, const struct gn_text *text,
                               struct gn_span units, gillnet_selection selection,
                               struct gn_findings *found, gillnet_error *error)
{
    const struct gn_regexes *regexes = s->regexes;
    const size_t words = (units.end - units.begin) / 64 + 1;
    s->origin += (uint64_t)1 << 31;
    s->pairs.count = 0;
    s->text = text;
    s->all = units;
    s->units = gn_units_in(text, gn_has_rows(text) ? (struct gn_span){0, 0} : units,
                           regexes->sets.characters != GILLNET_CHARACTERS_BYTES);
    s->tile.separator = s->units.separator;
    s->found = found;
    if (!gn_dfas_prepare(&s->dfas, text->flags) ||
        (takes_any(s) &&
         !gn_reserve(&s->answered, &s->answered_capacity, words, sizeof *s->answered)))
        return gn_fail_memory(error, "a scanner's working memory");
    if (takes_any(s))
        memset(s->answered, 0, words * sizeof *s->answered);
    const gillnet_status status = s->literal_context ? try_literals(s, error) : GILLNET_OK;
    if (regexes->sequences.ends.count)
        try_sequences(s);
    if (regexes->starters.count)
        try_starters(s);
    if (!s->are_cut)
        find_spans(s, selection);
    return status;
}
