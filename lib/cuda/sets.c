#include "cuda/sets.h"

#include "base/memory.h"
#include "dictionary/rarity.h"

enum {
    SAMPLED_KEYS = 512,
    LEAST_WORDS = 256,
    MOST_WILD_WINDOWS = 150000,
    /* More would leave too little of the first cache, which shares the same memory. */
    MOST_SHARED_BYTES = 195 << 10
};

/* In a lane's instructions. */
#define COST_SET 1.0 /* for each byte */
#define COST_NEAR_PROBE 13.0
#define COST_FAR_PROBE 18.0
#define COST_CACHED_READ 140.0 /* from anywhere in the second cache */
#define COST_UNCACHED_READ 500.0
#define COST_FOLLOWING 250.0
#define COST_KEY 100.0
/* How much each further byte of a window tells, next to the first. */
#define CORRELATION 0.72
/* A guess at how much text is made only of a long list's four-byte pieces. */
#define HALVES_RATE 0.6
#define NEVER 1e30

struct planner {
    const struct gn_view *view;
    double rarities[GN_MAX_CLASSES]; /* of each class's average byte, if text is like its keys */
    uint32_t near_words;             /* for the set that is being chosen */
    uint32_t cached_words;
    uint32_t direct_end; /* the classes before it are direct, and have a set to themselves */
};

struct choice {
    struct gn_set set;
    double cost; /* for each byte of text */
};

static double sample_rarity(const struct gn_view *view, const struct gn_class *c)
{
    const struct gn_entry *entries = view->entries + view->buckets[c->first_bucket];
    const uint32_t sampled = GN_MIN(c->count, (uint32_t)SAMPLED_KEYS);
    double counts[256] = {0}, total = 0, equal_pairs = 0;
    for (uint32_t i = 0; i < sampled; i++) {
        const uint8_t *key = view->search + entries[i].offset + gn_anchor(entries[i]);
        for (uint32_t at = 0; at < c->key_length; at++, total++)
            equal_pairs += counts[key[at] & (uint8_t)c->key_masks[0]]++;
    }
    /* A small sample is taken for prose, in which one pair of bytes in sixteen is equal. */
    const double chance = (equal_pairs + 8) / (total * (total - 1) / 2 + 128);
    double rarity = 0;
    while (gn_probability(rarity) > chance)
        rarity++;
    return rarity;
}

static double chance_of(double rarity, uint32_t bytes)
{
    return gn_probability(rarity * (1 + CORRELATION * (bytes - 1)));
}

/* The bytes of a window that lie outside a key which begins `offset` bytes after it. */
static uint32_t wild_bytes(const struct gn_set *set, const struct gn_class *c, int32_t offset)
{
    return (uint32_t)(GN_MAX(offset, 0) +
                      GN_MAX((int32_t)set->window - offset - (int32_t)c->key_length, 0));
}

/* Centres a short key on its windows. */
static uint32_t lead_of(const struct gn_set *set, const struct gn_class *c)
{
    const uint32_t ample = set->window + set->stride - 1;
    return GN_MIN((ample - GN_MIN(ample, c->key_length)) / 2, set->stride - 1);
}

/* What a set puts in its sieves. */
struct load {
    double windows;
    double wild_windows; /* those with a wild byte; NEVER if one would have too many */
    double met;          /* at how many of a probe's places the text is expected to have one */
};

static struct load weigh(const struct planner *planner, const struct gn_set *set)
{
    const double values = planner->view->traits.has_caseless ? 128 : 256;
    struct load load = {0};
    for (uint32_t place = 0; place < set->stride; place++) {
        double equal[GN_LONGEST_WINDOW + 1] = {0}, met = 0; /* by how many bytes are known */
        for (uint32_t number = set->first_class; number < set->end_class; number++) {
            const struct gn_class *c = &planner->view->classes[number];
            const uint32_t wild =
                wild_bytes(set, c, (int32_t)(lead_of(set, c) + place + 1 - set->stride));
            if (wild > GN_MOST_WILD_BYTES || wild >= set->window)
                return (struct load){.wild_windows = NEVER};
            const double windows = c->count * (wild == 0   ? 1
                                               : wild == 1 ? values
                                                           : values * values);
            load.windows += windows;
            load.wild_windows += wild ? windows : 0;
            equal[set->window - wild] +=
                c->count * chance_of(planner->rarities[number], set->window - wild);
        }
        /* Most long windows of a text span some gap, which few keys have. */
        for (uint32_t known = 1; known <= set->window; known++)
            met += (1 - met) * equal[known] / (1 + (known + 1) / 2.0 * equal[known]);
        load.met += met;
    }
    return load;
}

static double false_rate(double windows, uint32_t words, uint32_t bits)
{
    const double sharing = windows / words, expected = bits * (sharing + 1) / 32;
    double rate = GN_MIN(sharing, 1.0);
    for (uint32_t i = 0; i < bits; i++)
        rate *= GN_MIN(expected / (1 + expected / 2), 1.0);
    return rate;
}

static void keep_cheaper(struct choice *best, const struct choice *other)
{
    if (other->cost < best->cost)
        *best = *other;
}

/* Tries a near sieve, a far one and both. */
static void try_sieves(const struct planner *planner, struct choice choice, struct choice *best)
{
    struct gn_set *set = &choice.set;
    const struct load load = weigh(planner, set);
    if (load.wild_windows > MOST_WILD_WINDOWS)
        return;
    const double ample = GN_MAX(4 * load.windows, LEAST_WORDS);
    const uint32_t near = (uint32_t)GN_MIN(ample, planner->near_words);
    const uint32_t far =
        (uint32_t)GN_MAX(GN_MIN(ample / 4, planner->cached_words), load.windows / 5);
    const double missing = GN_MAX(1 - 2.0 * planner->cached_words / far, 0.0);
    const double read = COST_CACHED_READ + missing * COST_UNCACHED_READ;
    const double following = COST_FOLLOWING + COST_KEY * (set->end_class - set->first_class);
    for (int places = 1; places <= 3; places++) {
        set->near.words = places & 1 ? near : 0;
        set->far.words = places & 2 ? far : 0;
        const double near_rate = false_rate(load.windows, near, GN_NEAR_BITS);
        set->has_halves =
            places == 3 && set->stride == 4 && set->window == 8 && near_rate > HALVES_RATE;
        const double past_near = !set->near.words ? 1 : set->has_halves ? HALVES_RATE : near_rate;
        double cost = set->near.words ? COST_NEAR_PROBE : 0, false_passes = past_near;
        if (set->far.words) {
            cost += COST_FAR_PROBE + GN_MIN(load.met + past_near, 1.0) * read;
            false_passes *= false_rate(load.windows, far, GN_FAR_BITS);
        }
        cost += (load.met + (set->stride - load.met) * false_passes) * following;
        choice.cost = COST_SET + cost / set->stride;
        keep_cheaper(best, &choice);
    }
}

static struct choice choose_set(const struct planner *planner, uint32_t first, uint32_t end)
{
    struct choice best = {.cost = NEVER};
    for (uint32_t stride = 1; stride <= GN_LONGEST_STRIDE; stride *= 2) {
        /* A lane sees four bytes past its chunk. */
        const uint32_t longest = GN_MIN(stride + 4, (uint32_t)GN_LONGEST_WINDOW);
        struct choice choice = {.set = {.first_class = first, .end_class = end, .stride = stride}};
        for (choice.set.window = 1; choice.set.window <= longest; choice.set.window++)
            try_sieves(planner, choice, &best);
    }
    return best;
}

struct division {
    struct choice choices[GN_MAX_SETS]; /* the last classes' first */
    uint32_t count;
    uint32_t near_words; /* that each set was offered */
    double cost;
};

static struct division divide(const struct planner *planner, uint32_t first, uint32_t end,
                              uint32_t most_sets)
{
    /* best[n][from]: of the classes from that one on, in n sets at most. */
    struct division best[GN_MAX_SETS + 1][GN_MAX_CLASSES + 1];
    const uint32_t direct_end = most_sets > 1 ? planner->direct_end : 0;
    for (uint32_t from = end + 1; from-- > first;) {
        for (uint32_t n = 0; n <= most_sets; n++)
            best[n][from] = (struct division){.cost = from == end ? 0 : NEVER};
        for (uint32_t to = from + 1; to <= end; to++) {
            if (from < direct_end && (from != first || to != direct_end))
                continue;
            const struct choice choice = choose_set(planner, from, to);
            for (uint32_t n = 1; n <= most_sets; n++) {
                struct division longer = best[n - 1][to];
                longer.choices[longer.count++] = choice;
                longer.cost += choice.cost;
                if (longer.cost < best[n][from].cost)
                    best[n][from] = longer;
            }
        }
    }
    return best[most_sets][first];
}

static void place_sieve(struct gn_pass *pass, struct gn_gpu_sieve *sieve, uint32_t window,
                        uint32_t low_factor, uint32_t high_factor)
{
    sieve->factors[0] = low_factor << 8 * (4 - GN_MIN(window, 4));
    sieve->factors[1] = window > 4 ? high_factor << 8 * (8 - window) : 0;
    sieve->first = pass->all_words;
    pass->all_words += sieve->words;
}

static uint32_t queue_words(uint32_t sets)
{
    return GN_FIND_WARPS * (GN_KEY_QUEUE_WORDS + sets * GN_PLACE_QUEUE_WORDS);
}

size_t gn_pass_shared_bytes(const struct gn_pass *pass)
{
    return sizeof(uint32_t) * (pass->near_words + queue_words(pass->set_count));
}

static uint32_t shared_words(const gillnet_gpu_info *gpu)
{
    return (uint32_t)(GN_MIN(gpu->shared_bytes_per_block, (size_t)MOST_SHARED_BYTES) / 4);
}

/* Gives the room that some sets do not need to those that wanted more, in equal parts. */
static void share_near_words(struct gn_pass *pass, uint32_t offered, uint32_t room)
{
    uint32_t wanting = 0;
    for (const struct gn_set *set = pass->sets; set < pass->sets + pass->set_count; set++) {
        room -= set->near.words;
        wanting += set->near.words >= offered;
    }
    for (struct gn_set *set = pass->sets; set < pass->sets + pass->set_count; set++)
        set->near.words += set->near.words >= offered ? room / wanting : 0;
}

/* More sets leave less room for each one's near sieve. Direct classes get their own if it fits. */
static struct division choose_division(struct planner *planner, uint32_t first, uint32_t end,
                                       uint32_t words)
{
    struct division best = {.cost = NEVER};
    for (uint32_t sets = 1; sets <= GN_MAX_SETS && (sets == 1 || queue_words(sets) < words * 3 / 4);
         sets++) {
        planner->near_words = (words - queue_words(sets)) / sets;
        struct division division = divide(planner, first, end, sets);
        division.near_words = planner->near_words;
        if (division.cost < best.cost || (sets == 2 && planner->direct_end))
            best = division;
    }
    return best;
}

struct gn_pass gn_plan_pass(const struct gn_view *view, uint32_t first, uint32_t end,
                            const gillnet_gpu_info *gpu)
{
    /* A large GPU's second cache is in two halves, each with its own copy of what all read. */
    struct planner planner = {.view = view,
                              .cached_words = (uint32_t)(gpu->l2_bytes / 6 / 4) + LEAST_WORDS};
    while (first == 0 && planner.direct_end < end && view->classes[planner.direct_end].is_direct)
        planner.direct_end++;
    for (uint32_t number = first; number < end; number++)
        planner.rarities[number] = sample_rarity(view, &view->classes[number]);
    const struct division division = choose_division(&planner, first, end, shared_words(gpu));

    struct gn_pass pass = {.set_count = division.count,
                           .kept_bits = view->traits.has_caseless ? 0xDFDFDFDF : UINT32_MAX};
    struct gn_set *const last = pass.sets + pass.set_count;
    for (struct gn_set *set = pass.sets; set < last; set++)
        *set = division.choices[last - 1 - set].set;
    share_near_words(&pass, division.near_words, shared_words(gpu) - queue_words(pass.set_count));
    pass.starts_with_direct_set = pass.set_count && pass.sets[0].end_class <= planner.direct_end;
    for (struct gn_set *set = pass.sets; set < last; set++)
        for (uint32_t number = set->first_class; number < set->end_class; number++)
            pass.leads[number] = lead_of(set, &view->classes[number]);
    for (struct gn_set *set = pass.sets; set < last; set++)
        place_sieve(&pass, &set->near, set->has_halves ? 4 : set->window, 0x9E3779B1, 0x85EBCA77);
    pass.all_words = pass.near_words = (uint32_t)gn_round_up(pass.all_words, 4);
    for (struct gn_set *set = pass.sets; set < last; set++)
        place_sieve(&pass, &set->far, set->window, 0x7FEB352D, 0x846CA68B);
    return pass;
}
