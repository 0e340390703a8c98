#include "lib/dictionary/prefix_table.h"

#include "lib/base/memory.h"

#include <stdlib.h>

enum {
    MOST_PROBES = 17, /* the limit on total length allows fewer than 2^17 distinct lengths */
    DEEP_NESTING = 8, /* entries at one start */
    KEYS_PER_FILTER_WORD = 2,
    LEAST_FILTER_WORDS = 1024,
    /* In cycles. They are on the low side, since a text that is slow tends to stay so. */
    COST_TABLE = 20000,
    COST_ENTRY = 250
};

struct lazy_prefix_table {
    struct gn_lazy_table lazy;
    struct gn_prefix_table table;
    uint8_t *folded; /* NULL, or its bytes */
};

struct builder {
    const gillnet_dict *dict;
    struct gn_prefix_table *table;
    uint32_t entry_count, level_count;
};

void gn_copy_in_upper_case(uint8_t *to, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        to[i] = (uint8_t)(bytes[i] - ((uint8_t)(bytes[i] - 'a') < 26 ? 0x20 : 0));
}

/* The table has the first so many entries: all but the raw class's. */
static uint32_t entries_served(const gillnet_dict *dict)
{
    const struct gn_view *view = &dict->view;
    const uint32_t classes = view->traits.class_count;
    return classes && view->classes[classes - 1].is_raw
               ? view->buckets[view->classes[classes - 1].first_bucket]
               : (uint32_t)dict->tables->entry_count;
}

static size_t search_size(const gillnet_dict *dict)
{
    return dict->tables->search_size ? dict->tables->search_size
                                     : dict->patterns.strings.offsets[dict->patterns.count];
}

int64_t gn_prefix_table_cost(const gillnet_dict *dict)
{
    return (int64_t)(COST_TABLE + COST_ENTRY * dict->tables->entry_count + search_size(dict));
}

/* ---- The literals, sorted and linked ---- */

static struct gn_entry entry_at(const struct builder *b, uint32_t place)
{
    return b->dict->view.entries[b->table->order[place]];
}

static const uint8_t *bytes_of(const struct builder *b, uint32_t literal)
{
    return b->table->bytes + b->table->literals[literal].offset;
}

static uint32_t lowest_id(const struct builder *b, uint32_t literal)
{
    return entry_at(b, b->table->literals[literal].first).pattern & GN_ID_MASK;
}

/* Equal literals come in the order that their hits would. */
static int compare_entries(const void *left, const void *right, void *context)
{
    const struct builder *b = context;
    const struct gn_entry x = b->dict->view.entries[*(const uint32_t *)left],
                          y = b->dict->view.entries[*(const uint32_t *)right];
    const uint32_t x_length = gn_literal_length(x), y_length = gn_literal_length(y);
    const int order =
        memcmp(b->table->bytes + x.offset, b->table->bytes + y.offset, GN_MIN(x_length, y_length));
    if (order || x_length != y_length)
        return order ? order : x_length < y_length ? -1 : 1;
    const uint64_t x_rank = (uint64_t)(x.pattern & GN_ID_MASK) << 32 | x.pattern,
                   y_rank = (uint64_t)(y.pattern & GN_ID_MASK) << 32 | y.pattern;
    return (x_rank > y_rank) - (x_rank < y_rank);
}

enum verdict { REFUSED, UNSETTLED, ACCEPTED };

/* What the boundary says of a match that ends before `next`, as far as those bytes tell. */
static enum verdict judge_end(const gillnet_dict *dict, const uint8_t *next)
{
    const struct gn_traits *traits = &dict->view.traits;
    if (dict->patterns.forms || traits->has_partial_ends)
        return UNSETTLED;
    if (traits->boundary == GILLNET_BOUNDARY_NONE)
        return traits->has_rules ? UNSETTLED : ACCEPTED;
    if (gn_is_alphanumeric(next[-1]) && gn_is_alphanumeric(*next))
        return REFUSED;
    if (traits->has_rules || *next > 127)
        return UNSETTLED;
    if (traits->boundary == GILLNET_BOUNDARY_LINE || traits->boundary == GILLNET_BOUNDARY_ANY_LINE)
        return *next == '\n' || *next == '\r' || *next == '\0' ? UNSETTLED : REFUSED;
    if (!gn_is_alphanumeric(*next) && *next != '_')
        return ACCEPTED;
    return next[-1] > 127 ? UNSETTLED : REFUSED;
}

/* Adds a literal whose entries begin at `first`, and whose longest prefix has been added. */
static void add_literal(struct builder *b, uint32_t first, uint32_t prefix)
{
    struct gn_linked_literal *literals = b->table->literals;
    const uint32_t number = b->table->literal_count++;
    struct gn_linked_literal *own = &literals[number];
    *own = (struct gn_linked_literal){.first = first,
                                      .offset = entry_at(b, first).offset,
                                      .length = gn_literal_length(entry_at(b, first)),
                                      .prefix = prefix,
                                      .possible = GN_NO_ENTRY,
                                      .lowest = number,
                                      .allowed = GN_NO_ENTRY,
                                      .unsettled = GN_NO_ENTRY};
    const uint8_t *bytes = bytes_of(b, number);
    if (prefix == GN_NO_ENTRY)
        return;
    struct gn_linked_literal *shorter = &literals[prefix];
    shorter->next_bytes |= gn_byte_bit(bytes[shorter->length]);
    const enum verdict verdict = judge_end(b->dict, bytes + shorter->length);
    own->possible = verdict == REFUSED ? shorter->possible : prefix;
    own->unsettled = verdict == UNSETTLED ? prefix : shorter->unsettled;
    own->accepted =
        shorter->accepted + (verdict == ACCEPTED ? shorter[1].first - shorter->first : 0);
    if (own->possible == GN_NO_ENTRY)
        return;
    own->allowed = literals[own->possible].allowed;
    if (lowest_id(b, literals[own->possible].lowest) <= lowest_id(b, number))
        own->lowest = literals[own->possible].lowest;
}

static void link_literals(struct builder *b)
{
    struct gn_prefix_table *t = b->table;
    for (uint32_t i = 0; i < b->entry_count; i++)
        t->order[i] = i;
    qsort_r(t->order, b->entry_count, sizeof *t->order, compare_entries, b);
    for (uint32_t place = 0; place < b->entry_count; place++) {
        const struct gn_entry entry = entry_at(b, place);
        const uint32_t length = gn_literal_length(entry);
        uint32_t prefix = place ? t->literal_count - 1 : GN_NO_ENTRY;
        const uint32_t shared = place
                                    ? gn_shared_length(bytes_of(b, prefix), t->bytes + entry.offset,
                                                       GN_MIN(length, t->literals[prefix].length))
                                    : 0;
        while (prefix != GN_NO_ENTRY && t->literals[prefix].length > shared)
            prefix = t->literals[prefix].prefix;
        for (const uint8_t *bytes = t->bytes + entry.offset, *at = bytes + shared;
             at < bytes + length; at++)
            t->alphabet[*at] = true;
        if (!place || shared < length)
            add_literal(b, place, prefix);
        if (gn_pattern_kind(&b->dict->patterns, entry.pattern & GN_ID_MASK) ==
            GILLNET_PATTERN_ALLOW)
            t->literals[t->literal_count - 1].allowed = t->literal_count - 1;
        t->has_mixed_case |= b->dict->view.traits.has_caseless && !(entry.shape & GN_CASELESS);
        t->longest = GN_MAX(t->longest, length);
    }
    t->literals[t->literal_count].first = b->entry_count;
}

static bool is_deeply_nested(const struct gn_prefix_table *t)
{
    for (uint32_t i = 0; i < t->literal_count; i++)
        for (uint32_t at = i, entries = 0; at != GN_NO_ENTRY; at = t->literals[at].possible)
            if ((entries += t->literals[at + 1].first - t->literals[at].first) >= DEEP_NESTING)
                return true;
    return false;
}

/* ---- Levels and markers ---- */

/* `level_of` has a place for each length. */
static bool make_levels(struct builder *b, uint32_t *level_of)
{
    struct gn_prefix_table *t = b->table;
    for (uint32_t i = 0; i < t->literal_count; i++)
        level_of[t->literals[i].length] = 1;
    for (uint32_t length = 1; length <= t->longest; length++)
        level_of[length] = level_of[length] ? ++b->level_count : 0;
    t->top_level = 1u << gn_highest_bit(b->level_count | 1);
    if (b->level_count >> MOST_PROBES || !(t->levels = calloc(2 * t->top_level, sizeof *t->levels)))
        return false;
    uint64_t power = 1;
    for (uint32_t length = 1; length <= t->longest; length++) {
        power *= length % 8 ? 1 : GN_ROLLING_FACTOR;
        if (level_of[length])
            t->levels[level_of[length]] =
                (struct gn_level){length, power, gn_first_bytes(length % 8)};
    }
    for (uint32_t level = b->level_count + 1; level < 2 * t->top_level; level++)
        t->levels[level].length = UINT32_MAX;
    return true;
}

static bool make_filter(struct gn_hash_filter *filter, size_t keys)
{
    filter->count = (uint32_t)(LEAST_FILTER_WORDS + keys / KEYS_PER_FILTER_WORD);
    return (filter->words = calloc(filter->count, sizeof *filter->words)) != NULL;
}

static void add_to_filter(struct gn_hash_filter filter, uint64_t hash)
{
    filter.words[gn_place_of(hash, filter.count)] |= gn_bloom_bits((uint32_t)hash);
}

/* The hash of a literal's first words. */
struct rolled {
    uint32_t length;
    uint64_t hash;
};

static uint64_t hash_at_level(struct rolled *rolled, const struct gn_level *level,
                              const uint8_t *bytes)
{
    for (; rolled->length + 8 <= level->length; rolled->length += 8)
        rolled->hash = gn_roll(rolled->hash, gn_load8(bytes + rolled->length));
    return gn_prefix_hash(level, rolled->hash, gn_load8(bytes + rolled->length));
}

/* A literal's markers lie at the levels that the high bits of its own level give. `latest` has each
 * level's last marker: the literals are sorted, so only that one can be a repeat. */
static void add_markers(struct builder *b, uint32_t literal, uint32_t own_level,
                        struct gn_marker **latest)
{
    struct gn_prefix_table *t = b->table;
    const uint8_t *bytes = bytes_of(b, literal);
    struct rolled rolled = {0};
    add_to_filter(t->head_filter, hash_at_level(&rolled, &t->levels[1], bytes));
    for (uint32_t bit = t->top_level, level = 0; level != own_level; bit /= 2) {
        if (!(own_level & bit))
            continue;
        level |= bit;
        const uint32_t length = t->levels[level].length;
        if (!latest[level] || memcmp(t->bytes + latest[level]->offset, bytes, length) != 0) {
            const uint64_t hash = hash_at_level(&rolled, &t->levels[level], bytes);
            add_to_filter(t->marker_filter, hash);
            uint32_t slot = gn_place_of(hash, t->slot_count), prefix = literal;
            while (t->markers[slot].level)
                slot = gn_next_slot(t, slot);
            while (prefix != GN_NO_ENTRY && t->literals[prefix].length > length)
                prefix = t->literals[prefix].prefix;
            latest[level] = &t->markers[slot];
            *latest[level] = (struct gn_marker){(uint32_t)hash, level, 0, prefix};
        }
        latest[level]->offset = (uint32_t)(bytes - t->bytes);
    }
}

static bool make_markers(struct builder *b, const uint32_t *level_of)
{
    struct gn_prefix_table *t = b->table;
    size_t most = 0;
    for (uint32_t i = 0; i < t->literal_count; i++)
        most += (size_t)__builtin_popcount(level_of[t->literals[i].length]);
    if (most >= INT32_MAX)
        return false;
    t->slot_count = (uint32_t)(most + most / 2 + 1);
    t->markers = gn_pages_alloc(t->slot_count * sizeof *t->markers);
    struct gn_marker **latest = (struct gn_marker **)calloc(b->level_count + 1, sizeof *latest);
    const bool has_room = t->markers && latest && make_filter(&t->marker_filter, most) &&
                          make_filter(&t->head_filter, 2 * (size_t)t->literal_count);
    for (uint32_t i = 0; has_room && i < t->literal_count; i++)
        add_markers(b, i, level_of[t->literals[i].length], latest);
    free((void *)latest);
    return has_room;
}

/* ---- The whole table ---- */

static void free_table(void *table)
{
    struct lazy_prefix_table *whole = table;
    struct gn_prefix_table *t = &whole->table;
    free(whole->folded);
    free(t->order);
    free(t->literals);
    free(t->levels);
    gn_pages_free(t->markers, t->slot_count * sizeof *t->markers);
    free(t->marker_filter.words);
    free(t->head_filter.words);
    free(whole);
}

static bool fill_table(struct lazy_prefix_table *whole, const gillnet_dict *dict)
{
    const struct gn_traits *traits = &dict->view.traits;
    struct gn_prefix_table *t = &whole->table;
    struct builder b = {dict, t, .entry_count = entries_served(dict)};
    t->bytes = dict->view.search;
    if (traits->has_caseless) {
        if (!(t->bytes = whole->folded = calloc(search_size(dict) + GN_LOAD_REACH, 1)))
            return false;
        gn_copy_in_upper_case(whole->folded, dict->view.search, search_size(dict));
    }
    t->order = calloc(b.entry_count, sizeof *t->order);
    t->literals = calloc(b.entry_count + 1, sizeof *t->literals);
    if (!t->order || !t->literals)
        return false;
    link_literals(&b);
    const bool has_one_boundary = !traits->has_partial_ends && !traits->has_rules;
    t->has_start_test = has_one_boundary && traits->boundary != GILLNET_BOUNDARY_NONE;
    t->only_boundary_matters = has_one_boundary && !traits->turkish_flags && !t->has_mixed_case;
    t->is_deeply_nested = is_deeply_nested(t);
    uint32_t *level_of = calloc(t->longest + 1, sizeof *level_of);
    const bool is_made = level_of && make_levels(&b, level_of) && make_markers(&b, level_of);
    free(level_of);
    return is_made;
}

const struct gn_prefix_table *gn_prefix_table_of(const gillnet_dict *dict)
{
    struct lazy_prefix_table *whole =
        (struct lazy_prefix_table *)gn_find_lazy_table(dict, GN_PREFIX_TABLE);
    if (whole)
        return &whole->table;
    if (!entries_served(dict) ||
        atomic_exchange(&((gillnet_dict *)dict)->is_making_prefix_table, true) ||
        !(whole = calloc(1, sizeof *whole)))
        return NULL;
    whole->lazy = (struct gn_lazy_table){.key = GN_PREFIX_TABLE, .free = free_table};
    if (fill_table(whole, dict))
        return &((struct lazy_prefix_table *)gn_add_lazy_table(dict, &whole->lazy))->table;
    free_table(whole);
    return NULL;
}
