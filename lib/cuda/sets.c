#include "cuda/sets.h"

#include "base/memory.h"
#include "dictionary/rarity.h"

enum {
    SAMPLED_KEYS = 512,
    LEAST_WORDS = 256,
    /* More would leave too little of the first cache, which shares the same memory. */
    MOST_SHARED_BYTES = 195 << 10
};

/* In a lane's instructions. */
#define COST_PROBE 15.0
#define COST_CACHED_READ 140.0 /* from anywhere in the second cache */
#define COST_UNCACHED_READ 500.0
#define COST_FOLLOWING 300.0
#define COST_KEY 110.0
/* How much each further byte of a window tells, next to the first. */
#define CORRELATION 0.72

struct planner {
    const struct gn_view *view;
    double rarities[GN_MAX_CLASSES]; /* of each class's average byte, if text is like its keys */
    uint32_t near_words;             /* for all sets */
    uint32_t cached_words;
};

struct choice {
    struct gn_set set;
    uint32_t word_window;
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

/* The windows that a set puts in its sieves. */
struct load {
    double whole, partial; /* the latter are too short to choose bits */
    double met;            /* how many of either a place in the text is expected to equal */
    double in_same_word;   /* how many whole ones begin as that place does */
};

static struct load weigh(const struct planner *planner, const struct choice *choice)
{
    const struct gn_set *set = &choice->set;
    struct load load = {0};
    for (uint32_t number = set->first_class; number < set->end_class; number++) {
        const struct gn_class *c = &planner->view->classes[number];
        const uint32_t phases = c->key_length + 1 - GN_MIN(set->window, c->key_length + 1);
        const double whole = (double)c->count * GN_MIN(phases, set->stride);
        const double partial = (double)c->count * set->stride - whole;
        const double same_word = chance_of(planner->rarities[number], choice->word_window);
        load.whole += whole;
        load.partial += partial;
        load.met += whole * chance_of(planner->rarities[number], set->window) + partial * same_word;
        load.in_same_word += choice->word_window < set->window ? whole * same_word : 0;
    }
    return load;
}

static double false_rate(const struct load *load, uint32_t words, uint32_t bits)
{
    const double sharing = load->whole / words, expected = bits * (sharing + 1) / 32;
    const double fill = expected / (1 + expected / 2);
    double rate = GN_MIN(sharing, 1.0), crowded = GN_MIN(load->in_same_word, 0.3);
    for (uint32_t i = 0; i < bits; i++) {
        rate *= fill;
        crowded *= (1 + load->in_same_word) * bits / 32 + fill;
    }
    return GN_MIN(rate + crowded + load->partial / words, 1.0);
}

static void keep_cheaper(struct choice *best, const struct choice *other)
{
    if (other->cost < best->cost)
        *best = *other;
}

/* Tries a near sieve, a far one and both. */
static void try_sieves(const struct planner *planner, struct choice choice, struct choice *best)
{
    const struct load load = weigh(planner, &choice);
    const double windows = load.whole + load.partial, met = load.met / (1 + 3 * load.met);
    const double wanted = GN_MAX(4 * load.whole + 1024 * load.partial, LEAST_WORDS);
    const uint32_t near = (uint32_t)GN_MIN(wanted, planner->near_words);
    const uint32_t far = (uint32_t)GN_MAX(
        GN_MIN(GN_MAX(wanted / 4, LEAST_WORDS), planner->cached_words), windows / 5);
    const double missing =
        far > planner->cached_words ? 1 - (double)planner->cached_words / far : 0;
    const double read = COST_CACHED_READ + missing * COST_UNCACHED_READ;
    const double keys = choice.set.stride * (choice.set.end_class - choice.set.first_class);
    for (int places = 1; places <= 3; places++) {
        choice.set.near.words = places & 1 ? near : 0;
        choice.set.far.words = places & 2 ? far : 0;
        double cost = 0, false_passes = 1 - met;
        if (choice.set.near.words) {
            cost += COST_PROBE;
            false_passes *= false_rate(&load, near, GN_NEAR_BITS);
        }
        if (choice.set.far.words) {
            cost += COST_PROBE + (met + false_passes) * read;
            false_passes *= false_rate(&load, far, GN_FAR_BITS);
        }
        cost += (met + false_passes) * (COST_FOLLOWING + keys * COST_KEY);
        choice.cost = cost / choice.set.stride;
        keep_cheaper(best, &choice);
    }
}

static struct choice choose_set(const struct planner *planner, uint32_t first, uint32_t end)
{
    uint32_t shortest = GN_LONGEST_KEY;
    for (uint32_t number = first; number < end; number++)
        shortest = GN_MIN(shortest, planner->view->classes[number].key_length);
    struct choice best = {.cost = 1e30};
    for (uint32_t stride = 1; stride <= GN_MIN(shortest, (uint32_t)GN_LONGEST_STRIDE) &&
                              stride * (end - first) <= GN_MOST_KEYS_OF_A_PROBE;
         stride *= 2) {
        /* A lane sees four bytes past its chunk. */
        const uint32_t longest = GN_MIN(stride + 4, (uint32_t)GN_LONGEST_WINDOW);
        struct choice choice = {.set = {.first_class = first,
                                        .end_class = end,
                                        .per_class = 0xFFFF / (end - first) + 1,
                                        .stride = stride},
                                .word_window = GN_MIN(shortest + 1 - stride, longest)};
        for (choice.set.window = choice.word_window; choice.set.window <= longest;
             choice.set.window++)
            try_sieves(planner, choice, &best);
    }
    return best;
}

struct division {
    struct choice choices[GN_MAX_SETS];
    uint32_t count;
    double cost;
};

static struct division divide(const struct planner *planner, uint32_t first, uint32_t end)
{
    /* best[n][from]: of the classes from that one on, in n sets at most. */
    struct division best[GN_MAX_SETS + 1][GN_MAX_CLASSES + 1];
    for (uint32_t from = end + 1; from-- > first;) {
        for (uint32_t n = 0; n <= GN_MAX_SETS; n++)
            best[n][from] = (struct division){.cost = from == end ? 0 : 1e30};
        for (uint32_t to = from + 1; to <= end; to++) {
            const struct choice choice = choose_set(planner, from, to);
            for (uint32_t n = 1; n <= GN_MAX_SETS; n++) {
                struct division longer = best[n - 1][to];
                longer.choices[longer.count++] = choice;
                longer.cost += choice.cost;
                if (longer.cost < best[n][from].cost)
                    best[n][from] = longer;
            }
        }
    }
    return best[GN_MAX_SETS][first];
}

static void set_factors(uint32_t factors[2], const uint32_t odd_numbers[2], uint32_t window)
{
    factors[0] = odd_numbers[0] << 8 * (4 - GN_MIN(window, 4));
    factors[1] = window > 4 ? odd_numbers[1] << 8 * (8 - window) : 0;
}

static void place_sieve(struct gn_pass *pass, struct gn_gpu_sieve *sieve,
                        const struct choice *choice, const uint32_t odd_numbers[4])
{
    set_factors(sieve->word_factors, odd_numbers, choice->word_window);
    set_factors(sieve->bit_factors, odd_numbers + 2, choice->set.window);
    sieve->first = pass->all_words;
    pass->all_words += sieve->words;
}

static size_t queue_bytes(uint32_t sets)
{
    return sizeof(uint32_t) * GN_FIND_WARPS * (GN_KEY_QUEUE_WORDS + sets * GN_QUEUE);
}

size_t gn_pass_shared_bytes(const struct gn_pass *pass)
{
    return sizeof(uint32_t) * pass->near_words + queue_bytes(pass->set_count);
}

static uint32_t room_for_near_words(const gillnet_gpu_info *gpu, uint32_t sets)
{
    const size_t bytes = GN_MIN(gpu->shared_bytes_per_block, (size_t)MOST_SHARED_BYTES);
    return (uint32_t)((bytes - queue_bytes(sets)) / sizeof(uint32_t)) - 2 * GN_MAX_SETS;
}

struct gn_pass gn_plan_pass(const struct gn_view *view, uint32_t first, uint32_t end,
                            const gillnet_gpu_info *gpu)
{
    /* A large GPU's second cache is in two halves, each with its own copy of what all read. */
    struct planner planner = {.view = view,
                              .near_words = room_for_near_words(gpu, 1),
                              .cached_words = (uint32_t)(gpu->l2_bytes * 3 / 10 / 4) + LEAST_WORDS};
    for (uint32_t number = first; number < end; number++)
        planner.rarities[number] = sample_rarity(view, &view->classes[number]);
    const struct division division = divide(&planner, first, end);

    struct gn_pass pass = {.set_count = division.count,
                           .kept_bits = view->traits.has_caseless ? 0xDFDFDFDF : UINT32_MAX};
    const uint64_t room = room_for_near_words(gpu, division.count);
    uint64_t wanted = 0;
    for (uint32_t i = 0; i < division.count; i++)
        wanted += division.choices[i].set.near.words;
    static const uint32_t near_numbers[] = {0x9E3779B1, 0x85EBCA77, 0xC2B2AE3D, 0x27D4EB2F};
    static const uint32_t far_numbers[] = {0x7FEB352D, 0x846CA68B, 0xA812D533, 0xB278E4AD};
    for (uint32_t i = 0; i < division.count; i++) {
        struct gn_set *set = &pass.sets[i];
        *set = division.choices[i].set;
        if (wanted > room && set->near.words)
            set->near.words = (uint32_t)(set->near.words * room / wanted) + 1;
        place_sieve(&pass, &set->near, &division.choices[i], near_numbers);
    }
    pass.all_words = pass.near_words = (uint32_t)gn_round_up(pass.all_words, 4);
    for (uint32_t i = 0; i < division.count; i++)
        place_sieve(&pass, &pass.sets[i].far, &division.choices[i], far_numbers);
    return pass;
}
