/* The prefix search: lib/match/prefixes.h has the idea. It walks a trie while that is cheap. For
 * halving, the text is taken in runs, which end with their row or at a byte that no literal has. */
#include "lib/base/memory.h"
#include "lib/engine/cpu/isa.h"
#include "lib/engine/cpu/prefix_hits.h"
#include "lib/engine/cpu/trie.h"

#include <stdlib.h>

enum {
    LONG_PREFIX = 256,
    SUCCESSORS = 1 << 16,
    /* In cycles, estimated as in lib/dictionary/plan.h. */
    COST_BYTE = 1,
    COST_RUN = 20,
    COST_HASHED_BYTE = 2,
    COST_START = 4,
    COST_PROBE = 7,
    COST_AWAITED_PROBE = 30, /* more, for each round of them */
    COST_MARKER = 50,
    COST_GUESS = 25,
    COST_PASSED_BYTE = 2, /* for each byte that the trie's filter passes over */
    COST_HEAD = 30,
    COST_PATH = 35,
    COST_LEAP = 60, /* after a hit: what follows has to wait for it */
    COMPARED_PER_CYCLE = 32,
    WALKED_PER_CYCLE = 4,
    TRIE_SLACK = 4096, /* cycles by which the trie may fall behind halving */
    TRIE_BACKOFF = 16  /* a text on which it did buys halving this many like it */
};

struct search {
    struct reporter reporter;
    const struct gn_prefix_table *table;
    const struct gn_trie *trie; /* NULL, or it is still in use */
    int64_t trie_lead;          /* the cycles that it has saved, and its slack */
    struct gn_prefix_memory *memory;
    uint32_t first;       /* the first start */
    const uint8_t *bytes; /* the haystack from there on, padded, and in the table's case */
    uint32_t run_end;     /* which no literal from the starts at hand can cross */
    uint32_t hashed;      /* memory->hashes is a ring, with those of the text before this */
    uint32_t ring_mask;
    uint32_t width;      /* how many starts to take at once */
    bool knows_rows;     /* a literal starts where its match does, in the text itself */
    bool has_start_test; /* the boundary is the same for every entry */
    bool answers_lines;
    bool takes_any;      /* the first literal that is met answers for its line */
    bool seeks;          /* with resumptions: some way of the selection is looking for a hit */
    uint32_t seen;       /* the resumptions before this have been taken into `seeks` */
    uint32_t answered;   /* the end of the latest line that has its match */
    uint32_t latest;     /* the literal that was found last */
    bool guesses;        /* each literal from the one before, and probes only when that fails */
    int32_t guess_score; /* among the starts at hand, the guesses that were or would be right, less
                            the others */
    uint64_t cycles;
};

GN_INLINE const uint8_t *bytes_at(const struct search *s, uint32_t at)
{
    return s->bytes + (at - s->first);
}

/* ---- The longest literal at a start ---- */

/* Each hash goes on from the one eight bytes before it. What a chain began with drops out of the
 * difference between two of its hashes, so it may begin anywhere. */
static void hash_text(struct search *s, uint32_t from, uint32_t end)
{
    uint64_t *restrict hashes = s->memory->hashes;
    const uint32_t mask = s->ring_mask;
    uint32_t at = GN_MAX(s->hashed, from);
    s->cycles += at < end ? COST_HASHED_BYTE * (end - at) : 0;
    for (const uint8_t *bytes = bytes_at(s, at); at < end; at++, bytes++)
        hashes[(at + 8) & mask] = gn_roll(hashes[at & mask], gn_load8(bytes));
    s->hashed = at;
}

/* The level's length must fit in the run. */
GN_INLINE uint64_t hash_at(const struct search *s, const struct gn_level *level, uint32_t start)
{
    const uint64_t *hashes = s->memory->hashes;
    const uint64_t words = hashes[(start + (level->length & ~7u)) & s->ring_mask] -
                           hashes[start & s->ring_mask] * level->power;
    return gn_prefix_hash(level, words, gn_load8(bytes_at(s, start + (level->length & ~7u))));
}

/* Adds `bit` to the level if the text may have a marker there. */
GN_INLINE uint32_t probe(const struct search *s, uint32_t start, uint32_t level, uint32_t bit)
{
    const struct gn_level *levels = s->table->levels;
    const uint32_t fits = levels[level | bit].length <= s->run_end - start;
    const uint64_t hash = hash_at(s, &levels[(level | bit) & -fits], start);
    return level | (bit & -(fits & gn_filter_has(s->table->marker_filter, hash)));
}

/* Long bytes that occur twice with an overlap have that distance as a period. When they next occur
 * as far on again, only their end is new. */
static bool long_prefix_occurs(struct search *s, uint32_t offset, uint32_t length, uint32_t start)
{
    struct gn_sighting *last =
        &s->memory->sightings[gn_place_of((offset + length) * GN_ROLLING_FACTOR, GN_SIGHTINGS)];
    if (last->offset != offset || last->length != length)
        *last = (struct gn_sighting){.offset = offset, .length = length};
    const uint32_t distance = start + length - last->end;
    const bool repeats = distance < length && last->period &&
                         (distance == last->period || distance % last->period == 0);
    const uint32_t known = repeats ? length - distance : 0;
    s->cycles += (length - known) / COMPARED_PER_CYCLE;
    if (memcmp(s->table->bytes + offset + known, bytes_at(s, start + known), length - known) != 0)
        return false;
    last->end = start + length;
    if (!repeats && distance < length)
        last->period = distance;
    return true;
}

/* Whether the text has these of the table's bytes, which fit in the run. */
GN_INLINE bool prefix_occurs(struct search *s, uint32_t offset, uint32_t length, uint32_t start)
{
    return length >= LONG_PREFIX
               ? long_prefix_occurs(s, offset, length, start)
               : memcmp(s->table->bytes + offset, bytes_at(s, start), length) == 0;
}

static const struct gn_marker *find_marker(struct search *s, uint32_t start, uint32_t level)
{
    const struct gn_prefix_table *t = s->table;
    const uint32_t length = t->levels[level].length;
    const uint64_t hash = hash_at(s, &t->levels[level], start);
    s->cycles += COST_MARKER;
    for (uint32_t slot = gn_place_of(hash, t->slot_count); t->markers[slot].level;
         slot = gn_next_slot(t, slot)) {
        const struct gn_marker *marker = &t->markers[slot];
        if (marker->tag == (uint32_t)hash && marker->level == level &&
            prefix_occurs(s, marker->offset, length, start))
            return marker;
    }
    return NULL;
}

/* The probes ended at `level`. If the text does have a marker there, then it has those that led
 * there too. If not, the filter passed too much, and the search goes on below. */
static uint32_t longest_literal(struct search *s, uint32_t start, uint32_t level)
{
    while (level) {
        const struct gn_marker *marker = find_marker(s, start, level);
        if (marker)
            return marker->literal;
        uint32_t bit = level & -level;
        for (level ^= bit; (bit /= 2);)
            level = probe(s, start, level, bit);
    }
    return GN_NO_ENTRY;
}

/* A text that repeats itself has its literals in the same order each time. One that occurs is the
 * longest if none goes on with the text's next byte. */
GN_INLINE bool is_longest(struct search *s, uint32_t literal, uint32_t start)
{
    const struct gn_linked_literal *own = &s->table->literals[literal];
    const uint32_t room = s->run_end - start;
    return own->length <= room &&
           (own->length == room ||
            !(own->next_bytes & gn_byte_bit(*bytes_at(s, start + own->length)))) &&
           prefix_occurs(s, own->offset, own->length, start);
}

/* While the search guesses, no probes have been made yet, and `level` means nothing. */
GN_INLINE uint32_t find_literal(struct search *s, uint32_t start, uint32_t level)
{
    uint32_t *successor = &s->memory->successors[s->latest % SUCCESSORS];
    if (s->guesses) {
        s->cycles += COST_GUESS;
        if (is_longest(s, *successor, start)) {
            s->guess_score++;
            return s->latest = *successor;
        }
        level = 0;
        for (uint32_t bit = s->table->top_level; bit; bit /= 2, s->cycles += 2 * COST_PROBE)
            level = probe(s, start, level, bit);
    }
    const uint32_t literal = longest_literal(s, start, level);
    s->guess_score += !s->guesses && literal == *successor ? 1 : -1;
    if (literal != GN_NO_ENTRY)
        s->latest = *successor = literal;
    return literal;
}

/* The same by the trie, or the shortest if any will do. The start has a whole head in the run. */
GN_INLINE uint32_t walk(struct search *s, uint32_t start)
{
    const struct gn_trie *trie = s->trie;
    const uint8_t *bytes = bytes_at(s, start);
    const uint32_t room = s->run_end - start;
    const struct gn_path *path = NULL;
    uint64_t label = gn_load8(bytes) & trie->head_mask;
    uint32_t depth = 0;
    for (uint32_t parent = GN_NO_ENTRY;; parent = path->first) {
        const struct gn_path *next = &trie->paths[gn_path_slot(trie, parent, label)];
        s->cycles += COST_PATH;
        if (!next->length)
            break;
        path = next;
        const uint32_t length =
            s->takes_any ? s->table->literals[path->first].length : path->length;
        depth += gn_shared_length(s->table->bytes + path->offset + depth, bytes + depth,
                                  GN_MIN(length, room) - depth);
        if (depth == room || (s->takes_any && depth == length) ||
            !(path->branches >> depth % 64 & 1))
            break;
        label = gn_branch_label(depth, bytes[depth]);
    }
    s->cycles += depth / WALKED_PER_CYCLE;
    return path ? gn_literal_within(s->table->literals, path, depth) : GN_NO_ENTRY;
}

/* ---- Which starts to search ---- */

/* The first start from `at` on that the hits so far have not ruled out. `at` never goes back. */
GN_INLINE uint32_t next_open_start(struct search *s, uint32_t at, uint32_t end)
{
    const struct reporter *r = &s->reporter;
    at = GN_MAX(at, s->answered);
    if (r->needed == GN_COVERING && r->covered <= at)
        return at;
    if (r->needed == GN_COVERING)
        return r->covered >= s->run_end || !s->table->alphabet[*bytes_at(s, r->covered)]
                   ? r->covered
                   : GN_MAX(at, r->covered + 1 - GN_MIN(r->covered + 1, s->table->longest));
    if (!r->resumptions || s->seeks || at >= end)
        return at;
    s->seen = s->first + gn_next_bit(r->resumptions, s->seen - s->first, end - s->first);
    s->seeks = s->seen < end;
    return GN_MAX(at, s->seen);
}

GN_INLINE void note_hit(struct search *s, uint32_t start)
{
    const struct gn_text *text = s->reporter.sink->text;
    s->seeks = false;
    s->seen = start + 1;
    s->cycles += COST_LEAP;
    if (!s->answers_lines)
        return;
    const uint32_t end = GN_MIN(gn_row_around(text, start).end, s->reporter.sink->owned.end);
    const uint8_t *edge = memchr(text->bytes + start, (int)gn_terminator(text->flags), end - start);
    s->answered = edge ? (uint32_t)(edge - text->bytes) + 1 : end;
}

static uint32_t keep_accepted_starts(const struct search *s, struct gn_span row, uint32_t *starts,
                                     uint32_t count)
{
    const struct gn_sink *sink = s->reporter.sink;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t start = starts[kept] = starts[i];
        kept += gn_boundary_accepts_start(sink->view, sink->text, row, start);
    }
    return kept;
}

/* ---- The search ---- */

static uint32_t list_starts(const struct search *s, struct gn_span row, struct gn_span some,
                            uint32_t *restrict starts)
{
    const struct gn_level head = s->table->levels[1];
    const struct gn_hash_filter filter = s->table->head_filter;
    uint32_t count = 0;
    for (uint32_t at = some.begin; at < some.end; at++) {
        starts[count] = at;
        count += gn_filter_has(filter, hash_at(s, &head, at));
    }
    return s->has_start_test ? keep_accepted_starts(s, row, starts, count) : count;
}

/* Each probe is made for all the starts before the next, so that their cache misses overlap. */
static uint32_t probe_starts(const struct search *s, uint32_t *restrict starts,
                             uint32_t *restrict levels, uint32_t count)
{
    const struct gn_prefix_table *t = s->table;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++)
        levels[i] = probe(s, starts[i], 0, t->top_level);
    for (uint32_t bit = t->top_level / 2; bit; bit /= 2)
        for (uint32_t i = 0; i < count; i++)
            levels[i] = probe(s, starts[i], levels[i], bit);
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t hash = hash_at(s, &t->levels[levels[i]], starts[i]);
        __builtin_prefetch(&t->markers[levels[i] ? gn_place_of(hash, t->slot_count) : 0]);
        starts[kept] = starts[i];
        levels[kept] = levels[i];
        kept += levels[i] != 0;
    }
    return kept;
}

GN_INLINE uint32_t cost_of_probes(const struct search *s, uint32_t starts)
{
    return (COST_AWAITED_PROBE + COST_PROBE * starts) * (gn_lowest_bit(s->table->top_level) + 1);
}

/* Returns the next start to search. Where hits rule out later starts, the next call takes fewer,
 * lest their probes be wasted. */
static uint32_t search_starts(struct search *s, struct gn_span row, struct gn_span some,
                              uint32_t end)
{
    const struct gn_findings *found = s->reporter.sink->found;
    uint32_t *starts = s->memory->starts, *levels = s->memory->levels;
    hash_text(s, some.begin, GN_MIN(s->run_end, some.end + s->table->longest));
    uint32_t count = list_starts(s, row, some, starts), at = some.begin, wasted = 0;
    s->cycles += COST_START * (some.end - some.begin);
    s->guess_score = 0;
    if (!s->guesses) {
        s->cycles += count ? cost_of_probes(s, count) : 0;
        const uint32_t kept = probe_starts(s, starts, levels, count);
        s->guess_score -= (int32_t)(count - kept);
        count = kept;
    }
    for (uint32_t i = 0; i < count && found->room == GN_HAS_ROOM; i++) {
        if (starts[i] < at) {
            wasted++;
            continue;
        }
        const uint64_t before = found->count;
        const uint32_t literal = find_literal(s, starts[i], s->guesses ? 0 : levels[i]);
        if (literal != GN_NO_ENTRY)
            report_start(&s->reporter, literal, starts[i]);
        if (found->count == before || s->reporter.needed == GN_EVERY_HIT)
            continue;
        note_hit(s, starts[i]);
        at = next_open_start(s, starts[i] + 1, end);
    }
    s->guesses = s->guess_score ? s->guess_score > 0 : s->guesses;
    s->width = at > some.end || 2 * wasted > count
                   ? GN_MAX(s->width / 4, 1u)
                   : GN_MIN(2 * s->width, (uint32_t)GN_MOST_STARTS_AT_ONCE);
    return GN_MAX(at, some.end);
}

static void search_run(struct search *s, struct gn_span row, struct gn_span run)
{
    uint32_t at = next_open_start(s, run.begin, run.end);
    while (at < run.end && s->reporter.sink->found->room == GN_HAS_ROOM)
        at = search_starts(s, row, (struct gn_span){at, GN_MIN(run.end, at + s->width)}, run.end);
}

/* Returns the first start that it leaves to halving. */
static __attribute__((noinline)) uint32_t walk_row(struct search *s, struct gn_span row,
                                                   struct gn_span starts, uint32_t end)
{
    const struct gn_sink *sink = s->reporter.sink;
    const uint32_t last = GN_MIN(starts.end, end + 1 - GN_MIN(end + 1, s->table->levels[1].length));
    /* Halving takes many starts at once, unless a hit rules out the next ones. */
    const uint32_t halving_a_miss =
        cost_of_probes(s, GN_MOST_STARTS_AT_ONCE) / GN_MOST_STARTS_AT_ONCE;
    const uint32_t halving_a_hit =
        s->reporter.needed == GN_EVERY_HIT ? halving_a_miss : cost_of_probes(s, 1);
    s->run_end = end;
    uint32_t at = next_open_start(s, starts.begin, last);
    while (at < last && sink->found->room == GN_HAS_ROOM) {
        const uint32_t from = at;
        const uint64_t cycles = s->cycles, before = sink->found->count;
        while (at < last && !gn_may_be_head(s->trie, bytes_at(s, at)))
            at++;
        s->cycles += COST_PASSED_BYTE * (at - from);
        if (at == last)
            break;
        s->cycles += COST_HEAD;
        const uint32_t start = at++;
        if (!s->has_start_test || gn_boundary_accepts_start(sink->view, sink->text, row, start)) {
            const uint32_t literal = walk(s, start);
            if (literal != GN_NO_ENTRY && s->takes_any)
                report_accepted(&s->reporter, literal, start);
            else if (literal != GN_NO_ENTRY)
                report_start(&s->reporter, literal, start);
            s->trie_lead += COST_MARKER + (literal != GN_NO_ENTRY ? halving_a_hit : halving_a_miss);
        }
        s->trie_lead += (int64_t)(COST_BYTE + COST_HASHED_BYTE + COST_START) * (at - from) -
                        (int64_t)(s->cycles - cycles);
        if (sink->found->count != before && s->reporter.needed != GN_EVERY_HIT) {
            note_hit(s, start);
            at = next_open_start(s, at, last);
        }
        if (s->trie_lead < 0) {
            s->trie = NULL;
            return at;
        }
    }
    return starts.end;
}

static void search_row(struct search *s, struct gn_span row, struct gn_span starts, uint32_t end)
{
    const bool *alphabet = s->table->alphabet;
    const uint32_t shortest = s->table->levels[1].length;
    const struct gn_findings *found = s->reporter.sink->found;
    for (uint32_t at = s->trie ? walk_row(s, row, starts, end) : starts.begin;
         at < starts.end && found->room == GN_HAS_ROOM;) {
        const uint8_t *run = bytes_at(s, at);
        uint32_t length = 0;
        for (uint32_t all = 1; all && length + 4 <= end - at; length += 4 * all)
            all = alphabet[run[length]] & alphabet[run[length + 1]] & alphabet[run[length + 2]] &
                  alphabet[run[length + 3]];
        while (length < end - at && alphabet[run[length]])
            length++;
        s->run_end = at + length;
        s->cycles += COST_BYTE * (length + 1) + (length ? COST_RUN : 0);
        if (length >= shortest)
            search_run(s, row, (struct gn_span){at, GN_MIN(starts.end, s->run_end + 1 - shortest)});
        at = s->run_end + 1;
    }
}

/* ---- Preparing ---- */

/* Whether the hits that other passes will add, unseen here, could move the selection. */
static bool has_other_hits(const struct gn_cpu *cpu, struct gn_span reached)
{
    const struct gn_view *view = cpu->sink.view;
    return view->traits.network_count || view->classes[view->traits.class_count - 1].is_raw ||
           (view->traits.has_variable_folds &&
            cpu->isa->next_variable_fold(view->unicode, cpu->sink.text, reached) < reached.end);
}

/* As much as this search can make use of. */
static enum gn_needed hits_to_report(const struct gn_cpu *cpu, struct gn_span reached)
{
    const enum gn_needed needed = cpu->sink.found->needed;
    const bool is_by_id = needed == GN_LOWEST_AT_START || needed == GN_LEFTMOST_FIRST;
    if (needed == GN_EVERY_HIT || cpu->sink.view->traits.has_partial_ends)
        return GN_EVERY_HIT;
    if (cpu->sink.origins)
        return is_by_id || cpu->dict->patterns.allow_count ? GN_EVERY_HIT : GN_LONGEST_AT_START;
    if ((needed == GN_LEFTMOST_FIRST || needed == GN_LEFTMOST_LONGEST) &&
        has_other_hits(cpu, reached))
        return is_by_id ? GN_LOWEST_AT_START : GN_LONGEST_AT_START;
    return needed;
}

static bool reserve_memory(struct search *s)
{
    struct gn_prefix_memory *memory = s->memory;
    s->ring_mask = UINT32_MAX >> __builtin_clz(s->table->longest + GN_MOST_STARTS_AT_ONCE + 16);
    if (!memory->hashes)
        memory->hashes = calloc((size_t)s->ring_mask + 1, sizeof *memory->hashes);
    if (!memory->successors)
        memory->successors = calloc(SUCCESSORS, sizeof *memory->successors);
    if (!memory->sightings && s->table->longest >= LONG_PREFIX)
        memory->sightings = malloc(GN_SIGHTINGS * sizeof *memory->sightings);
    if (memory->sightings)
        memset(memory->sightings, 0, GN_SIGHTINGS * sizeof *memory->sightings);
    return memory->hashes && memory->successors &&
           (memory->sightings || s->table->longest < LONG_PREFIX);
}

/* The text is copied only to change its case, or to give it padding. */
static bool take_text(struct search *s, struct gn_span reached)
{
    struct gn_prefix_memory *memory = s->memory;
    const bool is_caseless = s->reporter.sink->view->traits.has_caseless;
    const uint8_t *bytes = s->bytes = s->reporter.haystack.bytes + reached.begin;
    const uint32_t size = reached.end - reached.begin;
    if (!is_caseless && s->reporter.haystack.size - reached.end >= GN_LOAD_REACH)
        return true;
    if (!gn_reserve(&memory->copy, &memory->copy_capacity, size + GN_LOAD_REACH, 1))
        return false;
    if (is_caseless)
        gn_copy_in_upper_case(memory->copy, bytes, size);
    else
        memcpy(memory->copy, bytes, size);
    s->bytes = memory->copy;
    memset(memory->copy + size, 0, GN_LOAD_REACH);
    return true;
}

/* A match from before the first start may end at any of the next few. */
static bool mark_first_resumptions(struct search *s, struct gn_span starts)
{
    struct gn_prefix_memory *memory = s->memory;
    const uint32_t size = starts.end - starts.begin, words = size / 64 + 1;
    if (!gn_reserve(&memory->resumptions, &memory->resumption_capacity, words, sizeof(uint64_t)))
        return false;
    s->reporter.resumptions = memset(memory->resumptions, 0xFF, words * sizeof(uint64_t));
    gn_clear_bits(memory->resumptions,
                  (struct gn_span){s->reporter.sink->view->traits.max_match_length, size});
    return true;
}

static const struct gn_trie *trie_to_try(struct gn_cpu *cpu, uint32_t size)
{
    size_t *backoff = &cpu->prefix_memory.trie_backoff;
    if (*backoff || cpu->dict->overrides.prefilter == GN_PREFIX_SEARCH) {
        *backoff -= GN_MIN(*backoff, size);
        return NULL;
    }
    const struct gn_trie *trie = gn_trie_of(cpu->dict, cpu->budget.table);
    /* This is taken back if it keeps its lead to the end. */
    *backoff = trie ? TRIE_BACKOFF * (size_t)size : SIZE_MAX;
    return trie;
}

uint64_t gn_search_prefixes(struct gn_cpu *cpu, const uint8_t *haystack, uint32_t size,
                            struct gn_span starts)
{
    struct gn_sink *sink = &cpu->sink;
    const struct gn_traits *traits = &sink->view->traits;
    const struct gn_prefix_table *table = cpu->budget.table;
    const struct gn_span reached = {starts.begin,
                                    GN_MIN(size, starts.end + traits->max_match_length)};
    struct search s = {.table = table,
                       .trie = trie_to_try(cpu, starts.end - starts.begin),
                       .trie_lead = TRIE_SLACK,
                       .memory = &cpu->prefix_memory,
                       .first = starts.begin,
                       .seen = starts.begin,
                       .width = 1,
                       .knows_rows = !sink->origins && !traits->has_partial_ends};
    s.has_start_test = table->has_start_test && !sink->origins;
    s.answers_lines = s.knows_rows && sink->found->detail >= GN_LIST_FIRST_IN_LINE;
    s.takes_any = s.answers_lines && sink->found->detail == GN_LIST_ANY_IN_LINE &&
                  table->only_boundary_matters && traits->boundary == GILLNET_BOUNDARY_NONE;
    s.reporter =
        (struct reporter){.sink = sink,
                          .table = table,
                          .patterns = &cpu->dict->patterns,
                          .haystack = {haystack, size},
                          .needed = hits_to_report(cpu, reached),
                          .only_boundary_matters = table->only_boundary_matters && !sink->origins};
    const bool resumes =
        s.reporter.needed == GN_LEFTMOST_FIRST || s.reporter.needed == GN_LEFTMOST_LONGEST;
    if (!reserve_memory(&s) || !take_text(&s, reached) ||
        (resumes && !mark_first_resumptions(&s, starts)))
        sink->found->room = GN_NO_MEMORY;
    for (uint32_t at = starts.begin; at < starts.end && sink->found->room == GN_HAS_ROOM;) {
        const struct gn_span row =
            s.knows_rows ? gn_row_around(sink->text, at) : (struct gn_span){0, size};
        search_row(&s, row, (struct gn_span){at, GN_MIN(row.end, starts.end)},
                   GN_MIN(row.end, reached.end));
        at = row.end;
    }
    if (s.trie)
        cpu->prefix_memory.trie_backoff = 0;
    gn_note_prefilter(cpu->dict, s.trie ? GN_TRIE_WALK : GN_PREFIX_SEARCH);
    return s.cycles;
}
