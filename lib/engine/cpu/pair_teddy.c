#include "lib/engine/cpu/pair_teddy.h"

#include "lib/dictionary/plan.h"

#include <stdlib.h>

enum { SHORTEST_KEY = 2, MOST_GROUPS = 6, BUCKETS = 8, BYTES_PER_KEY_PLANNED = 2048 };

/* The chance that one test passes for a bucket of keys that were dealt at random. */
static double filled_share(double keys, uint32_t bits)
{
    const double load = keys / (1 << bits);
    return load / (1 + load / 2 + load * load / 8);
}

static double cost_of(uint32_t groups, uint32_t tests, double pass_rate, double test_cost)
{
    return groups * (tests + GN_TESTS_PER_GROUP) * test_cost + pass_rate * GN_COST_CANDIDATE;
}

static bool can_serve(const struct gn_class *c, uint32_t bits)
{
    return c->key_length >= SHORTEST_KEY && c->count <= (MOST_GROUPS * BUCKETS * 3u / 4) << bits;
}

static uint32_t most_tests(const struct gn_class *c)
{
    const uint32_t of_ends = c->key_length < GN_SHORTEST_PAIRED_KEY ? 2 : 0;
    return GN_MIN(GN_PAIR_HASHES * (c->key_length - 1) + of_ends, (uint32_t)GN_MOST_PAIR_TESTS);
}

static uint32_t groups_for(const struct gn_class *c, uint32_t bits, double test_cost)
{
    /* Dealing the keys with care fills a bucket as if it had this share of them. */
    const double care = 0.8;
    uint32_t best = 1;
    double least = 1e30;
    for (uint32_t groups = 1; groups <= MOST_GROUPS; groups++) {
        double rate = groups * BUCKETS;
        for (uint32_t tests = 1; tests <= most_tests(c); tests++) {
            rate *= filled_share(care * c->count / (groups * BUCKETS), bits);
            const double cost = cost_of(groups, tests, rate, test_cost);
            best = cost < least ? groups : best;
            least = GN_MIN(least, cost);
        }
    }
    return best;
}

/* Pairs that lie apart come first, since the last tests may be dropped. */
static void place_tests(struct gn_pair_class *own, const struct gn_class *c)
{
    const uint32_t pairs = GN_MIN(c->key_length - 1, (uint32_t)GN_MOST_PAIR_TESTS);
    for (uint32_t test = 0; test < most_tests(c); test++) {
        const uint32_t turn = test % pairs, evens = (pairs + 1) / 2;
        own->offsets[test] = (uint8_t)(turn < evens ? 2 * turn : 2 * (turn - evens) + 1);
        own->hashes[test] = (own->offsets[test] + test / pairs) % GN_PAIR_HASHES;
        if (test < GN_PAIR_HASHES * pairs)
            continue;
        own->offsets[test] = (uint8_t)(test % 2 * pairs);
        own->hashes[test] = GN_PAIR_HASHES;
    }
}

/* For each bucket and test, the share of hashes that pass. */
struct shares {
    double of[MOST_GROUPS * BUCKETS][GN_MOST_PAIR_TESTS];
};

/* Gives the key to the bucket whose pass rate it raises least. */
static void add_key(struct gn_pair_class *own, struct shares *shares, const uint16_t *hashes,
                    double step)
{
    uint32_t chosen = 0;
    double least = 1e30;
    for (uint32_t bucket = 0; bucket < own->group_count * BUCKETS; bucket++) {
        const struct gn_pair_group *group = &own->groups[bucket / BUCKETS];
        double before = 1, after = 1;
        for (uint32_t test = 0; test < own->test_count; test++) {
            const uint32_t is_new =
                ~(uint32_t)group->buckets[test][hashes[test]] >> bucket % BUCKETS & 1;
            before *= shares->of[bucket][test];
            after *= shares->of[bucket][test] + step * is_new;
        }
        chosen = after - before < least ? bucket : chosen;
        least = GN_MIN(least, after - before);
    }
    for (uint32_t test = 0; test < own->test_count; test++) {
        uint8_t *buckets = &own->groups[chosen / BUCKETS].buckets[test][hashes[test]];
        shares->of[chosen][test] += *buckets >> chosen % BUCKETS & 1 ? 0 : step;
        *buckets |= (uint8_t)(1 << chosen % BUCKETS);
    }
}

static void drop_needless_tests(struct gn_pair_class *own, const struct shares *shares,
                                double test_cost)
{
    /* Text has the keys' pairs more often than chance would, so no test tells as much as its share
     * says. */
    const double likeness = 0.04;
    own->cost = 1e30;
    for (uint32_t tests = 2, most = own->test_count; tests <= most; tests += 2) {
        double sum = 0;
        for (uint32_t bucket = 0; bucket < own->group_count * BUCKETS; bucket++) {
            double rate = shares->of[bucket][0] > 0;
            for (uint32_t test = 0; test < tests; test++)
                rate *= likeness + (1 - likeness) * shares->of[bucket][test];
            sum += rate;
        }
        const double cost = cost_of(own->group_count, tests, sum, test_cost);
        own->test_count = cost < own->cost ? tests : own->test_count;
        own->cost = GN_MIN(own->cost, cost);
    }
}

static bool plan_class(struct gn_pair_class *own, const struct gn_view *view,
                       const struct gn_class *c, uint32_t bits, double test_cost)
{
    own->group_count = groups_for(c, bits, test_cost);
    if (!(own->groups = calloc(own->group_count, sizeof *own->groups)))
        return false;
    own->test_count = most_tests(c);
    place_tests(own, c);
    const uint16_t kept_bits = (uint16_t)gn_kept_bits(view->traits.has_caseless);
    const struct gn_entry *entries = view->entries + view->buckets[c->first_bucket];
    struct shares shares = {0};
    for (const struct gn_entry *entry = entries; entry < entries + c->count; entry++) {
        const uint8_t *key = view->search + entry->offset + gn_key_offset(*entry);
        uint16_t hashes[GN_MOST_PAIR_TESTS] = {0};
        for (uint32_t test = 0; test < own->test_count; test++)
            hashes[test] =
                own->hashes[test] == GN_PAIR_HASHES
                    ? gn_byte_hash(key[own->offsets[test]], (uint8_t)kept_bits, bits)
                    : gn_pair_hash(key + own->offsets[test], kept_bits, own->hashes[test], bits);
        add_key(own, &shares, hashes, 1.0 / (1 << bits));
    }
    drop_needless_tests(own, &shares, test_cost);
    return true;
}

static int key_for(uint32_t bits)
{
    return bits == GN_WIDE_PAIR_BITS ? GN_WIDE_PAIR_TEDDY : GN_NARROW_PAIR_TEDDY;
}

size_t gn_pair_teddy_delay(const gillnet_dict *dict, uint32_t bits)
{
    size_t keys = 0;
    for (uint32_t i = 0; i < dict->view.traits.class_count; i++)
        keys += can_serve(&dict->view.classes[i], bits) ? dict->view.classes[i].count : 0;
    if (!keys)
        return SIZE_MAX;
    return dict->overrides.prefilter || gn_find_lazy_table(dict, key_for(bits))
               ? 0
               : keys * BYTES_PER_KEY_PLANNED;
}

static void free_table(void *table)
{
    struct gn_pair_teddy *teddy = table;
    for (size_t i = 0; i < GN_MAX_CLASSES; i++)
        free(teddy->classes[i].groups);
    free(teddy);
}

const struct gn_pair_teddy *gn_pair_teddy_of(const gillnet_dict *dict, uint32_t bits,
                                             double test_cost)
{
    struct gn_pair_teddy *teddy = (struct gn_pair_teddy *)gn_find_lazy_table(dict, key_for(bits));
    if (teddy || !(teddy = calloc(1, sizeof *teddy)))
        return teddy;
    teddy->table = (struct gn_lazy_table){.key = key_for(bits), .free = free_table};
    const struct gn_view *view = &dict->view;
    for (uint32_t i = 0; i < view->traits.class_count; i++) {
        if (can_serve(&view->classes[i], bits) &&
            !plan_class(&teddy->classes[i], view, &view->classes[i], bits, test_cost)) {
            free_table(teddy);
            return NULL;
        }
        const struct gn_pair_class *own = &teddy->classes[i];
        /* Plain Teddy does well where each key has a bucket to itself. */
        teddy->likely_classes += own->test_count && view->classes[i].count > BUCKETS &&
                                 own->cost < GN_COST_PROBE / view->classes[i].stride;
    }
    return (const struct gn_pair_teddy *)gn_add_lazy_table(dict, &teddy->table);
}
