#include "lib/engine/cuda/cost_model.h"

#include "lib/dictionary/plan.h"

enum {
    SAMPLED_KEYS = 512,
    LEAST_WORDS = 256,
    MOST_BLANKED_LITERALS = 1 << 18, /* each is looked at while planning */
    FEW_PATTERNS = 8192,             /* whose tables stay in the first cache */
    MOST_WILDCARD_WINDOWS = 150000   /* beyond the others; more would be slow to enter */
};

#define COST_GROUP 1.0 /* for each byte, whatever the stride */
#define COST_SHARED_PROBE 15.0
#define COST_GLOBAL_PROBE 15.0
#define COST_RANGE_TEST 10.0
#define COST_FULL_KERNEL 30.0  /* which alone has a global probe at each byte */
#define COST_CACHED_READ 140.0 /* from anywhere in the second cache */
#define COST_UNCACHED_READ 500.0
#define COST_QUEUEING 1.5    /* for each byte of a tile that has any candidate */
#define COST_FOLLOWING 220.0 /* queueing a candidate, and loading the text round it */
#define COST_KEY 90.0        /* reading one class's slot */
#define LEAST_PRICE 5e-6
#define PRICE_OF_CACHE 5e-3 /* with a true candidate at each byte; those use the first cache */

/* Guesses about text. */
#define DISTINCT_HALVES 250000.0 /* four-byte pieces in a long list */
#define TEXT_LIKE_KEYS 0.5       /* the share of it that is made as the keys are */
#define LONGEST_MEAN_WORD 12.0
#define PHRASE_RARITY 12.0
#define HALVES_RATE 0.3     /* windows made only of such pieces */
#define SPACELESS_RATE 0.55 /* long windows without a space */

static double sample_rarity(const struct gn_view *view, const struct gn_class *c)
{
    const struct gn_entry *entries = view->entries + view->buckets[c->first_bucket];
    const uint32_t sampled = GN_MIN(c->count, (uint32_t)SAMPLED_KEYS);
    double counts[256] = {0}, total = 0, equal_pairs = 0;
    for (uint32_t i = 0; i < sampled; i++) {
        const uint8_t *key = view->search + entries[i].offset + gn_key_offset(entries[i]);
        for (uint32_t at = 0; at < c->key_length; at++, total++)
            equal_pairs += counts[key[at] & (uint8_t)c->key_masks[0]]++;
    }
    /* A small sample is taken for prose, in which one pair of bytes in sixteen is equal. */
    const double chance = (equal_pairs + 8) / (total * (total - 1) / 2 + 128);
    double rarity = 0;
    while (gn_probability(rarity) > chance)
        rarity++;
    /* A long list of phrases is made of common words, which text has far more often than that. */
    const bool has_phrases = c->count > FEW_PATTERNS &&
                             counts[' ' & (uint8_t)c->key_masks[0]] * LONGEST_MEAN_WORD > total;
    return has_phrases ? GN_MIN(rarity, PHRASE_RARITY) : rarity;
}

static struct gn_key_range key_range(const gillnet_dict *dict, uint32_t number)
{
    const struct gn_view *view = &dict->view;
    const struct gn_class *c = &view->classes[number];
    bool has_byte[256] = {0};
    if (c->count > GN_MOST_TEDDY_KEYS) {
        for (uint32_t byte = 0; byte < 128; byte++)
            has_byte[byte] = dict->tables->teddies[number].wide[0][byte];
    } else {
        const struct gn_entry *entries = view->entries + view->buckets[c->first_bucket];
        for (uint32_t i = 0; i < c->count; i++)
            for (uint32_t at = 0; at < c->key_length; at++)
                has_byte[view->search[entries[i].offset + gn_key_offset(entries[i]) + at]] = true;
    }
    struct gn_key_range range = {128, 0};
    for (uint8_t byte = 0; byte < 128; byte++) {
        const uint8_t seen = byte & (uint8_t)c->key_masks[0];
        if (has_byte[byte])
            range = (struct gn_key_range){GN_MIN(range.lowest, seen), GN_MAX(range.highest, seen)};
    }
    return range;
}

struct gn_cost_model gn_cost_model_for(const gillnet_dict *dict, uint32_t first, uint32_t end,
                                       const gillnet_gpu_info *gpu)
{
    /* A large GPU's second cache is in two halves, each with its own copy of what all read. A third
     * of one half is counted on; the text and the other tables need the rest. */
    struct gn_cost_model model = {.view = &dict->view,

                                  .cached_words = (uint32_t)(gpu->l2_bytes / 6 / sizeof(uint32_t)) +
                                                  LEAST_WORDS};
    model.seed = dict->overrides.prefilter * (uint32_t)(dict->tables->entry_count + 1);
    for (uint32_t number = first; number < end; number++) {
        model.rarities[number] = sample_rarity(model.view, &model.view->classes[number]);
        model.ranges[number] = key_range(dict, number);
    }
    return model;
}

static bool is_letter(uint8_t byte)
{
    return (byte | 0x20u) - 'a' < 26;
}

bool gn_model_blanking(struct gn_cost_model *model, const gillnet_dict *dict)
{
    const struct gn_view *view = &dict->view;
    const uint32_t boundary = view->traits.boundary;
    if (boundary == GILLNET_BOUNDARY_NONE || boundary == GILLNET_BOUNDARY_INDICATOR ||
        view->traits.has_rules || view->traits.has_partial_ends ||
        dict->tables->entry_count > MOST_BLANKED_LITERALS)
        return false;
    const bool has_free_edges =
        boundary == GILLNET_BOUNDARY_TEXT || boundary == GILLNET_BOUNDARY_UNICODE_TEXT;
    for (uint32_t number = 0; number < view->traits.class_count; number++) {
        const struct gn_class *c = &view->classes[number];
        const struct gn_entry *entries = view->entries + view->buckets[c->first_bucket];
        for (uint32_t i = 0; i < c->count; i++) {
            const uint8_t *literal = view->search + entries[i].offset;
            const uint32_t length = gn_literal_length(entries[i]), key = gn_key_offset(entries[i]);
            /* A letter may stand beside Han, kana or Thai, whose characters have 3 or 4 bytes. */
            if (has_free_edges &&
                (literal[0] >= 0xE0 || (length > 2 && gn_is_continuation(literal[length - 2]) &&
                                        gn_is_continuation(literal[length - 1]))))
                return false;
            model->without_margins[number] +=
                (key == 0 && !is_letter(literal[0])) ||
                (key + c->key_length == length && !is_letter(literal[length - 1]));
        }
    }
    model->margin = 1;
    return true;
}

/* ---- What a group's filters must hold ---- */

/* How many bytes shorter the class's key is than the group's windows need. */
static uint32_t shortfall(const struct gn_probe_group *group, const struct gn_class *c)
{
    const uint32_t needed = group->window + group->stride - 1;
    return needed - GN_MIN(needed, c->key_length);
}

uint32_t gn_key_lead(const struct gn_cost_model *model, const struct gn_probe_group *group,
                     const struct gn_class *c)
{
    return GN_MIN(shortfall(group, c) / 2, group->stride - 1 + model->margin);
}

/* Where a key lies in the window, if it is at that one of the probe's candidates. */
static int32_t key_begin(const struct gn_cost_model *model, const struct gn_probe_group *group,
                         const struct gn_class *c, uint32_t candidate)
{
    return (int32_t)(gn_key_lead(model, group, c) + candidate + 1 - group->stride);
}

void gn_set_range(const struct gn_cost_model *model, struct gn_probe_group *group)
{
    uint32_t lowest = 128, highest = 0;
    int32_t begin = 0, end = (int32_t)GN_MIN(group->window, 8u);
    for (uint32_t number = group->first_class; number < group->end_class; number++) {
        const struct gn_class *c = &model->view->classes[number];
        lowest = GN_MIN(lowest, model->ranges[number].lowest);
        highest = GN_MAX(highest, model->ranges[number].highest);
        begin = GN_MAX(begin, key_begin(model, group, c, group->stride - 1));
        end = GN_MIN(end, key_begin(model, group, c, 0) + (int32_t)c->key_length);
    }
    const uint8_t space = ' ' & (uint8_t)gn_kept_bits(model->view->traits.has_caseless);
    group->tests_range = !model->margin && begin < end && highest < 127 && lowest > space;
    const uint64_t tops = group->tests_range ? 0x8080808080808080 & gn_first_bytes((uint32_t)end) &
                                                   ~gn_first_bytes((uint32_t)begin)
                                             : 0;
    group->tested_tops[0] = (uint32_t)tops;
    group->tested_tops[1] = (uint32_t)(tops >> 32);
    /* A byte that is not tested may borrow from one that is. */
    group->floor = (lowest - (begin > 0 && lowest > 0)) * 0x01010101;
    group->ceiling = (highest + 1) * 0x01010101;
}

/* The bytes of a window that lie outside a key and its margins. */
struct wildcards {
    uint32_t before, after;
};

static struct wildcards wildcards_of(const struct gn_cost_model *model,
                                     const struct gn_probe_group *group, const struct gn_class *c,
                                     uint32_t candidate, uint32_t margin)
{
    const int32_t begin = key_begin(model, group, c, candidate) - (int32_t)margin;
    const int32_t end = begin + (int32_t)(c->key_length + 2 * margin);
    return (struct wildcards){(uint32_t)GN_MAX(begin, 0),
                              (uint32_t)GN_MAX((int32_t)group->window - end, 0)};
}

struct load {
    bool ends_in_wildcards;
    double windows;
    double whole_windows;
    double wildcard_windows; /* GN_IMPOSSIBLE if one would have too many wildcards */
    double true_passes;      /* how many of a probe's candidates have some key's window */
};

/* The chance that the text has any of some windows of `length` bytes, of which `expected` are
 * thought to equal it. With many windows that nears a ceiling, which is lower for long ones, since
 * most long windows of a text span a gap that few keys have: 1/1.6 at two bytes, 1/4 at four, 1/14
 * at eight. */
static double chance_of_any(double expected, uint32_t length)
{
    return expected / (1 + (0.8 + length * length / 5.0) * expected);
}

static struct load load_of(const struct gn_cost_model *model, const struct gn_probe_group *group)
{
    const double values = model->view->traits.has_caseless ? 128 : 256;
    const double copies[GN_MOST_WILDCARD_BYTES + 1] = {1, values, values * values};
    struct load load = {0};
    for (uint32_t candidate = 0; candidate < group->stride; candidate++) {
        double expected[4 * GN_WINDOW_WORDS + 1] = {0}; /* by the bytes that are not wildcards */
        for (uint32_t number = group->first_class; number < group->end_class; number++) {
            const struct gn_class *c = &model->view->classes[number];
            const uint32_t without = model->margin ? model->without_margins[number] : c->count;
            for (uint32_t margin = 0; margin < 2; margin++) {
                const uint32_t count = margin ? c->count - without : without;
                const struct wildcards beside = wildcards_of(model, group, c, candidate, margin);
                const uint32_t wildcards = beside.before + beside.after,
                               known = group->window - wildcards;
                if (count == 0)
                    continue;
                if (wildcards > GN_MOST_WILDCARD_BYTES || wildcards >= group->window)
                    return (struct load){.wildcard_windows = GN_IMPOSSIBLE};
                const double kept = beside.after ? (1 << GN_SHORT_BYTE_BITS) / values : 1;
                load.windows += count * copies[wildcards] * kept;
                load.whole_windows += wildcards ? 0 : count;
                load.ends_in_wildcards |= beside.after != 0;
                load.wildcard_windows += wildcards ? count * copies[wildcards] : 0;
                expected[known] += count * gn_chance_of(model->rarities[number], known);
            }
        }
        double passes = 0;
        for (uint32_t known = 1; known <= group->window; known++)
            passes += (1 - passes) * chance_of_any(expected[known], known);
        load.true_passes += TEXT_LIKE_KEYS * passes;
    }
    return load;
}

/* ---- What it costs ---- */

/* Of a blocked Bloom filter: the window's word is in use, and each of its bits is set. */
static double false_rate(double windows, uint32_t words, uint32_t bits)
{
    const double sharing = windows / words, expected = bits * (sharing + 1) / 32;
    double rate = GN_MIN(sharing, 1.0);
    for (uint32_t i = 0; i < bits; i++)
        rate *= GN_MIN(expected / (1 + expected / 2), 1.0);
    return rate;
}

/* Of a filter's bits, if each window has one: nearly 1 - exp(-load). */
static double share_set(double windows, uint32_t words)
{
    const double load = windows / (32.0 * words);
    return 1 - 1 / (1 + load + load * load / 2);
}

static bool can_have_halves(const struct gn_probe_group *group)
{
    return group->shared.words && group->global.words && group->stride == 4 && group->window == 8 &&
           !group->has_short_byte;
}

/* A list that would swamp the shared filter may enter only its windows' four-byte halves, which
 * repeat far more. This decides that, and returns the shared filter's rate of false passes. */
static double plan_shared_filter(struct gn_probe_group *group, const struct load *load)
{
    if (!group->global.words)
        return false_rate(load->windows, group->shared.words, GN_SHARED_BITS);
    const double whole = share_set(load->windows, group->shared.words);
    const double half = share_set(GN_MIN(2 * load->windows, DISTINCT_HALVES), group->shared.words);
    const double both_halves = HALVES_RATE + (1 - HALVES_RATE) * half * half;
    group->has_halves = can_have_halves(group) && both_halves < whole;
    return group->has_halves ? both_halves : whole;
}

static double following_cost(const struct gn_cost_model *model, const struct gn_probe_group *group)
{
    double cost = COST_FOLLOWING;
    for (uint32_t number = group->first_class; number < group->end_class; number++)
        cost += COST_KEY * (model->view->classes[number].count > FEW_PATTERNS ? 1.5 : 1);
    return cost;
}

/* Lets tests reach the probes that true costs would seldom choose. */
static struct gn_priced_group price_at_random(const struct gn_cost_model *model,
                                              struct gn_probe_group group)
{
    const uint32_t choices[] = {model->margin, group.end_class,         group.stride,
                                group.window,  group.shared.words != 0, group.global.words != 0};
    uint64_t hash = model->seed;
    for (size_t i = 0; i < sizeof choices / sizeof *choices; i++)
        hash = (hash ^ hash >> 32 ^ choices[i]) * 0x9E3779B97F4A7C15;
    group.has_halves = can_have_halves(&group) && hash >> 40 & 1;
    /* Only one window can have halves, so those get better odds. */
    const double small_filter = group.shared.words ? 1e4 / group.shared.words : 0;
    return (struct gn_priced_group){group, 1 + (double)(hash >> (group.has_halves ? 52 : 48)) +
                                               small_filter};
}

/* The formula in cost_model.h, for a group whose filters have their sizes. */
static struct gn_priced_group price(const struct gn_cost_model *model, struct gn_probe_group group,
                                    const struct load *load)
{
    if (model->seed)
        return price_at_random(model, group);
    double probes = 0, false_passes = 1;
    if (group.shared.words) {
        probes += COST_SHARED_PROBE;
        false_passes = plan_shared_filter(&group, load);
    }
    if (group.global.words) {
        /* A window with a byte that is lower than any key's needs no read. */
        if (group.tests_range)
            false_passes *= SPACELESS_RATE;
        const double reads = GN_MIN(load->true_passes + false_passes, 1.0);
        const double misses = GN_MAX(1 - 2.0 * model->cached_words / group.global.words, 0.0);
        probes += COST_GLOBAL_PROBE + !group.shared.words * COST_RANGE_TEST +
                  reads * (COST_CACHED_READ + misses * COST_UNCACHED_READ);
        probes += group.stride == 1 ? COST_FULL_KERNEL : 0;
        false_passes *= false_rate(load->windows, group.global.words, GN_GLOBAL_BITS);
    }
    const double candidates = load->true_passes + (group.stride - load->true_passes) * false_passes;
    const double per_probe = probes + candidates * following_cost(model, &group);
    const double in_tile = candidates * GN_TILE / group.stride;
    const double rent = LEAST_PRICE + PRICE_OF_CACHE * load->true_passes / group.stride;
    return (struct gn_priced_group){group, COST_GROUP + COST_QUEUEING * in_tile / (1 + in_tile) +
                                               per_probe / group.stride +
                                               rent * group.shared.words};
}

static struct gn_priced_group cheaper(struct gn_priced_group a, struct gn_priced_group b)
{
    return b.cost < a.cost ? b : a;
}

/* Sizes the filters for one stride and window: a shared one alone, or with a global one behind it.
 */
static struct gn_priced_group size_filters(const struct gn_cost_model *model,
                                           struct gn_probe_group group, uint32_t shared_words)
{
    struct gn_priced_group best = {.cost = GN_IMPOSSIBLE};
    const struct load load = load_of(model, &group);
    if (load.wildcard_windows > MOST_WILDCARD_WINDOWS + load.whole_windows)
        return best;
    group.has_short_byte = load.ends_in_wildcards;
    /* So many words pass next to nothing. */
    const double ample = GN_MAX(32 * load.windows, LEAST_WORDS);
    group.shared.words = (uint32_t)GN_MIN(ample, shared_words);
    if (shared_words && group.window <= (group.stride == 2 || group.stride == 4 ? 12 : 8))
        best = price(model, group, &load);
    if (group.stride < 4 && !shared_words)
        return best;
    if (!shared_words)
        gn_set_range(model, &group);
    /* A word for each window while that stays in the cache, and never under one for five. */
    const double words = GN_MAX(GN_MIN(ample / 32, model->cached_words), load.windows / 5);
    group.global.words = (uint32_t)words | 1; /* an even factor would lose a bit of the hash */
    return cheaper(best, price(model, group, &load));
}

struct gn_priced_group gn_cheapest_group(const struct gn_cost_model *model, uint32_t first,
                                         uint32_t end, uint32_t shared_words)
{
    struct gn_priced_group best = {.cost = GN_IMPOSSIBLE};
    for (uint32_t stride = 1; stride <= GN_LONGEST_STRIDE; stride *= 2) {
        const uint32_t longest = stride == 2 || stride == 4 ? stride + 8 : 8;
        struct gn_probe_group group = {.first_class = first, .end_class = end, .stride = stride};
        for (group.window = 1; group.window <= longest; group.window++)
            best = cheaper(best, size_filters(model, group, shared_words));
    }
    return best;
}
