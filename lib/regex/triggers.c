/* Chooses factors for a branch: literals or class sequences, one of which is in each of its
 * matches.
 *
 * Every match passes through each child of a sequence, and through some child of a choice. What it
 * can read from there on is found by following the instructions. One walk of the tree prices the
 * ways to do so, and a second adds the factors of the cheapest. */
#include "lib/regex/compiler.h"

enum {
    SHORTEST_LITERAL = 3,
    LONG_LITERAL = 6, /* one this long is not made into several longer ones */
    LONGEST_LITERAL = 64,
    MOST_MEMBERS = 4,    /* of a set that is spelled out, less other ASCII cases */
    MOST_SPELLINGS = 16, /* of one path */
    LEAST_GAP = 24,
    USUAL_LINE = 40,
    GUARD_WORTH = 4,  /* times its trigger's cost */
    MOST_STATES = 96, /* that are followed at once */
    MOST_STEPS = 1 << 14,
    STEPS_PER_CHARACTER = 512 /* for a whole branch */
};

/* Nanoseconds for each byte of text, or for a hit. They were estimated from `make bench`. */
#define HIT_COST 30.0f
#define LITERAL_HIT_COST 30.0f /* more, for finding and sorting it */
#define LITERAL_COST 0.001f    /* divided by the cube of its length */
#define SEQUENCE_COST 0.03f
#define STARTER_COST 0.002f
#define EVERY_BYTE_COST 2.0f
#define MOST_GUARD_COST 0.003f
#define IMPOSSIBLE 1e30f

enum method { BY_CHILDREN, BY_PATHS, BY_SEQUENCE };

/* What a match can have before some node. */
struct lead {
    uint32_t longest;
    struct gn_byte_set bytes;
};

struct search {
    struct gn_compiler *c;
    const struct gn_instruction *program;
    bool adds, has_failed; /* the second walk; memory ran out */
    bool is_anchored;
    bool stops_at_end;                 /* a path that asserts the unit's end leads nowhere */
    bool seeks_guards, needs_sequence; /* guards can only be literals */
    uint32_t odd_letters;              /* that the factors have left out */
    int64_t steps, branch_steps;
    const struct lead *lead;
    float hit_cost;
    uint8_t bytes[LONGEST_LITERAL + GN_LONGEST_CHARACTER]; /* of the path being followed */
};

struct path {
    uint32_t length, spellings;
    bool ignores_case;
    float chance;
};

struct states {
    uint32_t count;
    uint32_t items[MOST_STATES];
};

struct sequence {
    uint32_t length;
    float chance;
    struct gn_byte_set places[GN_LONGEST_SEQUENCE + GN_LONGEST_CHARACTER];
};

/* ---- Guessing how often a factor occurs ---- */

/* What an expression has next is likelier than any byte, and classes come in runs. */
static float chance_after(float frequency, uint32_t length, bool is_class)
{
    return !length ? frequency : is_class ? 0.35f + 0.65f * frequency : GN_MIN(3 * frequency, 0.6f);
}

static bool is_class(const struct gn_byte_set *set)
{
    int count = 0;
    for (uint32_t word = 0; word < 4; word++)
        count += set->words[word] ? __builtin_popcountll(set->words[word]) : 0;
    return count > 2 * MOST_MEMBERS;
}

/* 0 unless the set is one letter, in either case or both. */
static uint8_t only_letter(const struct gn_byte_set *set)
{
    const uint32_t letters = (uint32_t)(set->words[1] | set->words[1] >> 32);
    return letters && !(letters & (letters - 1)) && !set->words[0]
               ? (uint8_t)(64 + gn_lowest_bit(letters))
               : 0;
}

/* ---- Following instructions ---- */

static bool push(struct states *states, uint32_t state)
{
    if (states->count == MOST_STATES)
        return false;
    states->items[states->count++] = state;
    return true;
}

/* Empties `from`, and lists the states that consume next. False if the match may end instead, or
 * there are too many. */
static bool find_consumers(struct search *s, struct states *from, struct states *out)
{
    struct gn_compiler *c = s->c;
    c->mark++;
    out->count = 0;
    while (from->count) {
        const uint32_t state = from->items[--from->count];
        const struct gn_instruction *instruction = &s->program[state];
        uint32_t *mark = &c->marks.items[state - c->first_instruction];
        if (*mark == c->mark)
            continue;
        *mark = c->mark;
        s->steps--;
        if (s->stops_at_end && instruction->operation == GN_ASSERT &&
            instruction->assertion == GN_AHEAD && instruction->set == GN_EDGE_SET)
            continue;
        if (instruction->operation == GN_ACCEPT ||
            (instruction->operation == GN_SPLIT && !push(from, instruction->other)) ||
            !(instruction->operation == GN_CONSUME ? push(out, state)
                                                   : push(from, instruction->next)))
            return false;
    }
    return true;
}

/* Lengthens the sequence by all that can come from `state` on. */
static void extend(struct search *s, struct sequence *sequence, uint32_t state, uint32_t most)
{
    struct states waiting[GN_LONGEST_CHARACTER], consumers;
    for (uint32_t i = 0; i < GN_LONGEST_CHARACTER; i++)
        waiting[i].count = 0;
    memset(sequence->places + sequence->length, 0,
           (most + GN_LONGEST_CHARACTER - sequence->length) * sizeof *sequence->places);
    bool is_whole = push(&waiting[sequence->length % GN_LONGEST_CHARACTER], state);
    for (uint32_t at = sequence->length; at < most && is_whole && sequence->chance > 1e-10f; at++) {
        if (!find_consumers(s, &waiting[at % GN_LONGEST_CHARACTER], &consumers))
            break;
        for (uint32_t i = 0; i < consumers.count; i++) {
            const struct gn_instruction *consumer = &s->program[consumers.items[i]];
            const struct gn_spelled_set *set = &s->c->out->sets.spelled.items[consumer->set];
            s->odd_letters |= set->odd_letters;
            for (uint32_t lengths = set->lengths; lengths; lengths &= lengths - 1) {
                const uint32_t last = gn_lowest_bit(lengths);
                for (uint32_t place = 0; place <= last; place++)
                    gn_add_bytes(&sequence->places[at + place], &set->places[last][place]);
                is_whole &= push(&waiting[(at + last + 1) % GN_LONGEST_CHARACTER], consumer->next);
            }
        }
        const struct gn_byte_set *place = &sequence->places[sequence->length++];
        sequence->chance *=
            chance_after(gn_frequency_of(&s->c->frequencies, place), at, is_class(place));
    }
}

/* ---- Adding factors ---- */

static uint32_t keep_byte_set(struct search *s, struct gn_interner *sets,
                              const struct gn_byte_set *set)
{
    uint32_t words[sizeof *set / sizeof(uint32_t)];
    memcpy(words, set, sizeof words);
    const uint32_t number = gn_intern(sets, words, sizeof words / sizeof *words);
    s->has_failed |= number == GN_NONE;
    return number;
}

static void add_trigger(struct search *s, bool is_literal, const uint32_t *words, size_t count)
{
    struct gn_regexes *out = s->c->out;
    if (s->seeks_guards) {
        const uint32_t literal = gn_intern(&out->literals, words, count);
        s->has_failed |= literal == GN_NONE || !gn_vector_push(&out->guards, literal);
        return;
    }
    const struct gn_found_trigger found = {
        gn_intern(is_literal ? &out->literals : &out->sequences, words, count),
        is_literal,
        {(uint32_t)out->branches.count - 1, s->lead->longest,
         keep_byte_set(s, &out->lead_sets, &s->lead->bytes), s->is_anchored}};
    s->has_failed |= found.factor == GN_NONE || !gn_vector_push(&s->c->triggers, found);
}

static float take_literal(struct search *s, struct path path)
{
    if (s->adds) {
        uint32_t words[3 + sizeof s->bytes / 4] = {path.length, path.ignores_case};
        uint8_t *bytes = memcpy(words + 2, s->bytes, path.length);
        for (uint32_t i = 0; path.ignores_case && i < path.length; i++)
            bytes[i] |= (uint32_t)bytes[i] - 'A' < 26 ? 0x20 : 0;
        add_trigger(s, true, words, 2 + (path.length + 3) / 4);
    }
    const float in_list = gn_frequency_in_list(&s->c->frequencies, s->bytes, path.length);
    return GN_MAX(path.chance, in_list) * (s->hit_cost + LITERAL_HIT_COST) +
           LITERAL_COST / (float)(path.length * path.length * path.length);
}

/* The path, and then what can come from `state` on, unless that is GN_NONE. */
static float take_sequence(struct search *s, struct path path, uint32_t state)
{
    struct sequence sequence;
    sequence.length = path.length;
    sequence.chance = path.chance;
    for (uint32_t i = 0; i < path.length; i++) {
        sequence.places[i] = (struct gn_byte_set){0};
        gn_add_byte(&sequence.places[i], s->bytes[i]);
        if (path.ignores_case && (s->bytes[i] | 0x20u) - 'a' < 26)
            gn_add_byte(&sequence.places[i], s->bytes[i] ^ 0x20u);
    }
    if (state != GN_NONE)
        extend(s, &sequence, state, GN_LONGEST_SEQUENCE);
    s->needs_sequence = true;
    if (!sequence.length)
        return IMPOSSIBLE;
    if (s->adds) {
        while (sequence.length > 1 &&
               gn_frequency_of(&s->c->frequencies, &sequence.places[sequence.length - 1]) == 1)
            sequence.length--;
        uint32_t words[GN_LONGEST_SEQUENCE];
        for (uint32_t i = 0; i < sequence.length; i++)
            words[i] = keep_byte_set(s, &s->c->out->byte_sets, &sequence.places[i]);
        add_trigger(s, false, words, sequence.length);
    }
    uint8_t spelling[GN_LONGEST_SEQUENCE];
    for (uint32_t i = 0; i < sequence.length; i++)
        spelling[i] = only_letter(&sequence.places[i]);
    const float in_list = gn_frequency_in_list(&s->c->frequencies, spelling, sequence.length);
    return GN_MAX(sequence.chance, in_list) * s->hit_cost + SEQUENCE_COST;
}

/* ---- Paths ---- */

struct members {
    uint32_t count;
    uint32_t codes[2 * MOST_MEMBERS];
    bool ignores_case; /* capitals have been left out */
};

/* False if the set has too many. */
static bool list_members(struct search *s, uint32_t set, struct members *out)
{
    const struct gn_sets *sets = &s->c->out->sets;
    const struct gn_spelled_set *spelled = &sets->spelled.items[set];
    if (spelled->size > 2 * MOST_MEMBERS)
        return false;
    out->count = out->ignores_case = 0;
    uint32_t count;
    for (const struct gn_range *range = gn_ranges_of(sets, set, &count); count--; range++)
        for (uint32_t code = range->first; code <= range->last && code < GN_EDGE; code++) {
            bool is_left_out = code - 'A' < 26 && gn_has_byte(&spelled->bytes, code | 0x20);
            out->ignores_case |= is_left_out;
            for (uint32_t i = 0; i < GN_ODD_LETTERS; i++)
                is_left_out |= spelled->odd_letters >> i & 1 && code == gn_odd_letters[i];
            if (!is_left_out)
                out->codes[out->count++] = code;
        }
    s->odd_letters |= spelled->odd_letters;
    return out->count <= MOST_MEMBERS;
}

static struct path lengthen(struct search *s, struct path path, uint32_t code)
{
    uint8_t *bytes = s->bytes + path.length;
    uint32_t length = 1;
    if (code >= GN_STRAY || s->c->out->sets.characters == GILLNET_CHARACTERS_BYTES)
        bytes[0] = (uint8_t)code;
    else
        length = gn_encode(code, bytes);
    for (uint32_t i = 0; i < length; i++, path.length++) {
        /* Whoever seeks a character beyond ASCII has a text with many. */
        const float frequency = bytes[i] < 128 ? s->c->frequencies.bytes[bytes[i]]
                                : i            ? 0.02f
                                               : 0.2f;
        path.chance = GN_MAX(path.chance * chance_after(frequency, path.length, false), 1e-20f);
    }
    return path;
}

/* Takes a factor for each way on from `state`. */
static float take_paths(struct search *s, struct path path, uint32_t state)
{
    struct states from, consumers;
    struct members members;
    from.count = 0;
    push(&from, state);
    const bool is_enough = path.length >= SHORTEST_LITERAL;
    if (s->steps < 0)
        return IMPOSSIBLE;
    if (path.length >= LONGEST_LITERAL || !find_consumers(s, &from, &consumers))
        return is_enough ? take_literal(s, path) : take_sequence(s, path, GN_NONE);
    uint32_t ways = 0;
    for (uint32_t i = 0; is_enough && i < consumers.count; i++) {
        if (!list_members(s, s->program[consumers.items[i]].set, &members) ||
            (members.count > 1 && path.spellings * members.count > MOST_SPELLINGS))
            return take_literal(s, path);
        ways += members.count;
    }
    if (ways > 1 && (path.length >= LONG_LITERAL || path.chance < 1e-7f))
        return take_literal(s, path);

    float cost = 0;
    for (uint32_t i = 0; i < consumers.count && cost < IMPOSSIBLE; i++) {
        const struct gn_instruction *consumer = &s->program[consumers.items[i]];
        if (!list_members(s, consumer->set, &members) ||
            path.spellings * members.count > MOST_SPELLINGS) {
            cost += take_sequence(s, path, consumers.items[i]);
            continue;
        }
        struct path longer = path;
        longer.spellings *= members.count;
        longer.ignores_case |= members.ignores_case;
        for (uint32_t j = 0; j < members.count; j++)
            cost += take_paths(s, lengthen(s, longer, members.codes[j]), consumer->next);
    }
    return cost;
}

/* ---- The two walks ---- */

static float take_from_entry(struct search *s, const struct gn_node *node, enum method method,
                             const struct lead *lead)
{
    const struct path empty = {.spellings = 1, .chance = 1};
    const float run =
        lead->longest && gn_frequency_of(&s->c->frequencies, &lead->bytes) > 0.9f ? USUAL_LINE : 6;
    s->lead = lead;
    s->hit_cost = HIT_COST * (1 + (s->is_anchored ? 0 : GN_MIN((float)lead->longest, run) / 8));
    const int64_t steps = s->steps =
        s->adds || s->seeks_guards ? INT64_MAX : GN_MIN(s->branch_steps, MOST_STEPS);
    const float cost = method == BY_PATHS ? take_paths(s, empty, node->entry)
                                          : take_sequence(s, empty, node->entry);
    s->branch_steps -= steps - s->steps;
    s->lead = NULL;
    return cost;
}

static void pass_child(struct lead *lead, const struct gn_node *child)
{
    lead->longest = gn_add_lengths(lead->longest, child->longest);
    gn_add_bytes(&lead->bytes, &child->bytes);
}

static bool is_letter(const struct search *s, const struct gn_node *node)
{
    return node->kind == GN_CHARACTER && s->c->out->sets.spelled.items[node->set].size <= 2;
}

static float price(struct search *s, struct gn_node *node, const struct lead *lead);

static float price_sequence(struct search *s, struct gn_node *node, struct lead lead)
{
    float least = IMPOSSIBLE;
    for (uint32_t i = 0; i < node->child_count; i++) {
        struct gn_node *child = gn_child(&s->c->tree, node, i);
        const bool is_within_word =
            i && is_letter(s, child) && is_letter(s, gn_child(&s->c->tree, node, i - 1));
        const float cost = child->cost =
            is_within_word || child->kind == GN_ASSERTION ? IMPOSSIBLE : price(s, child, &lead);
        if (cost < least) {
            least = cost;
            node->chosen_child = i;
        }
        pass_child(&lead, child);
    }
    return least;
}

/* The entries within a node that can match nothing do not lie on every path through it. */
static float price(struct search *s, struct gn_node *node, const struct lead *lead)
{
    float least = IMPOSSIBLE;
    node->method = BY_CHILDREN;
    if (!node->is_nullable && node->kind == GN_SEQUENCE)
        return price_sequence(s, node, *lead);
    if (!node->is_nullable && node->kind == GN_REPEAT)
        return price(s, gn_child(&s->c->tree, node, 0), lead);
    if (!node->is_nullable && node->kind == GN_CHOICE) {
        least = 0;
        for (uint32_t i = 0; i < node->child_count; i++)
            least += price(s, gn_child(&s->c->tree, node, i), lead);
    }
    for (enum method method = BY_PATHS; method <= BY_SEQUENCE; method++) {
        const float cost = method == BY_SEQUENCE && least < SEQUENCE_COST
                               ? IMPOSSIBLE
                               : take_from_entry(s, node, method, lead);
        if (cost < least) {
            least = cost;
            node->method = method;
        }
    }
    return least;
}

static void add_factors(struct search *s, const struct gn_node *node, struct lead lead)
{
    const struct gn_tree *tree = &s->c->tree;
    if (node->method != BY_CHILDREN) {
        take_from_entry(s, node, node->method, &lead);
    } else if (node->kind == GN_SEQUENCE) {
        for (uint32_t i = 0; i < node->chosen_child; i++)
            pass_child(&lead, gn_child(tree, node, i));
        add_factors(s, gn_child(tree, node, node->chosen_child), lead);
    } else {
        for (uint32_t i = 0; i < node->child_count; i++)
            add_factors(s, gn_child(tree, node, i), lead);
    }
}

/* A match that has one of these in place of an ASCII letter is found by that alone. */
static void add_odd_letters(struct search *s, const struct gn_node *node)
{
    const struct lead lead = {node->longest, node->bytes};
    s->lead = &lead;
    for (uint32_t i = 0; i < GN_ODD_LETTERS; i++)
        if (s->odd_letters >> i & 1)
            take_sequence(s, lengthen(s, (struct path){0}, gn_odd_letters[i]), GN_NONE);
    s->lead = NULL;
}

/* ---- Guards ---- */

/* A DFA can run on through such a node for much of a line. */
static bool is_gap(const struct search *s, const struct gn_node *node)
{
    return node->longest - node->shortest >= LEAST_GAP &&
           gn_frequency_of(&s->c->frequencies, &node->bytes) > 0.75f;
}

/* The cheapest child that a gap parts from the chosen one, or NULL. */
static const struct gn_node *choose_guard(const struct search *s, const struct gn_node *sequence)
{
    const struct gn_node *best = NULL;
    const float chosen = gn_child(&s->c->tree, sequence, sequence->chosen_child)->cost;
    const float most = GN_MIN(GUARD_WORTH * chosen, MOST_GUARD_COST);
    for (int direction = -1; direction <= 1; direction += 2) {
        bool is_parted = false;
        for (uint32_t i = sequence->chosen_child; i < sequence->child_count; i += direction) {
            const struct gn_node *child = gn_child(&s->c->tree, sequence, i);
            if (is_parted && child->cost < (best ? best->cost : most))
                best = child;
            is_parted |= is_gap(s, child);
        }
    }
    return best;
}

/* They are first walked without adding, to see that all are literals. */
static void add_guards(struct search *s, const struct gn_node *sequence)
{
    struct gn_regexes *out = s->c->out;
    const struct gn_node *guard = choose_guard(s, sequence);
    const uint32_t first = (uint32_t)out->guards.count;
    s->seeks_guards = true;
    s->adds = s->needs_sequence = false;
    if (guard)
        add_factors(s, guard, (struct lead){0});
    s->adds = true;
    if (guard && !s->needs_sequence)
        add_factors(s, guard, (struct lead){0});
    s->seeks_guards = false;
    out->branches.items[out->branches.count - 1].guards =
        (struct gn_span){first, (uint32_t)out->guards.count};
}

/* ---- Branches ---- */

static bool is_anchored(const struct gn_tree *tree, const struct gn_node *node,
                        enum gn_assertion side)
{
    switch (node->kind) {
    case GN_ASSERTION:
        return node->assertion == side && node->set == GN_EDGE_SET;
    case GN_REPEAT:
        return node->least && is_anchored(tree, gn_child(tree, node, 0), side);
    case GN_CHARACTER:
        return false;
    default:
        /* What comes before the start of a sequence, or after its end, can only be empty. */
        for (uint32_t i = 0; i < node->child_count; i++)
            if (is_anchored(tree, gn_child(tree, node, i), side) == (node->kind == GN_SEQUENCE))
                return node->kind == GN_SEQUENCE;
        return node->kind == GN_CHOICE;
    }
}

/* Lines mostly begin alike, so a class is as likely there as within a run. */
static float price_starter(const struct search *s, const struct gn_node *node,
                           const struct sequence *start)
{
    const float first = start->length ? gn_frequency_of(&s->c->frequencies, start->places) : 1;
    const float chance = first > 0 && start->length && is_class(start->places)
                             ? start->chance / first * chance_after(first, 1, true)
                             : start->chance;
    return STARTER_COST +
           chance * (HIT_COST / USUAL_LINE + (is_gap(s, node) ? EVERY_BYTE_COST / 2 : 0));
}

static bool add_starter(struct search *s, const struct gn_node *node, const struct sequence *start)
{
    struct gn_compiler *c = s->c;
    const bool is_whole = start && is_anchored(&c->tree, node, GN_AHEAD);
    struct gn_start_places places;
    memset(&places, 0xFF, sizeof places);
    if (start)
        memcpy(&places, start->places, start->length * sizeof *start->places);
    const struct gn_starter starter = {(uint32_t)c->out->branches.count - 1, node->shortest,
                                       is_whole ? node->longest : GN_NONE, start != NULL};
    return gn_vector_push(&c->out->starters, starter) && gn_vector_push(&c->start_places, places);
}

bool gn_add_branch(struct gn_compiler *compiler, struct gn_node *node)
{
    const struct gn_tree *tree = &compiler->tree;
    struct gn_node rest = *node;
    while (rest.kind == GN_SEQUENCE && !rest.is_optional && gn_child(tree, &rest, 0)->is_optional) {
        rest.first_child++;
        rest.child_count--;
        rest.entry = gn_child(tree, &rest, 0)->entry;
    }
    const struct gn_branch branch = {(uint32_t)compiler->out->expressions.count - 1,
                                     .entry = rest.is_optional ? compiler->first_instruction
                                                               : rest.entry};
    if (!gn_vector_push(&compiler->out->branches, branch))
        return false;

    struct search s = {compiler, compiler->out->program.items,
                       .branch_steps = MOST_STEPS / 4 + STEPS_PER_CHARACTER * (int64_t)rest.size};
    s.is_anchored = is_anchored(tree, &rest, GN_BEHIND);
    const struct lead none = {0};
    const float cost = rest.is_nullable ? IMPOSSIBLE : price(&s, &rest, &none);
    struct sequence start;
    start.length = 0;
    start.chance = 1;
    s.adds = true;
    s.odd_letters = 0;
    const bool has_start = cost > STARTER_COST && s.is_anchored;
    /* Only the places that a unit has are looked up, so its end need not be allowed for. */
    s.stops_at_end = true;
    if (has_start)
        extend(&s, &start, branch.entry, GN_START_PLACES);
    s.stops_at_end = false;
    const float start_cost = has_start ? price_starter(&s, &rest, &start) : IMPOSSIBLE;
    if (has_start ? start_cost < cost : cost > EVERY_BYTE_COST) {
        s.has_failed = !add_starter(&s, &rest, has_start ? &start : NULL);
    } else {
        s.odd_letters = 0;
        add_factors(&s, &rest, none);
        if (rest.kind == GN_SEQUENCE)
            add_guards(&s, &rest);
    }
    add_odd_letters(&s, &rest);
    return !s.has_failed;
}
