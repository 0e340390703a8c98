#include "lib/regex/dfa.h"

#include "lib/regex/tree.h"

enum {
    FIRST_PLACE = 4, /* lower numbers are verdicts */
    KEY_HEAD = 2,
    /* A run does without states once it has made this many, and more than one for so many bytes. */
    MANY_TRANSITIONS = 1 << 14,
    BYTES_PER_TRANSITION = 3,
    NOT_BEHIND = 1 << 30 /* sorts a set after those that are looked behind for */
};

static size_t dfa_count(const struct gn_regexes *regexes)
{
    return regexes->branches.count + regexes->expressions.count;
}

static bool finds_ends(const struct gn_dfas *dfas, uint32_t number)
{
    return number >= dfas->regexes->branches.count;
}

static struct gn_branch origin_of(const struct gn_dfas *dfas, uint32_t number)
{
    const struct gn_regexes *regexes = dfas->regexes;
    if (!finds_ends(dfas, number))
        return regexes->branches.items[number];
    number -= (uint32_t)regexes->branches.count;
    return (struct gn_branch){number, .entry = regexes->expressions.items[number].entry};
}

static void drop_all(struct gn_dfas *dfas)
{
    dfas->table.count = dfa_count(dfas->regexes) + FIRST_PLACE;
    memset(dfas->table.items, 0, dfas->table.count * sizeof *dfas->table.items);
    dfas->rows.count = dfas->changes.count = 0;
    dfas->drops++;
    gn_interner_clear(&dfas->states);
}

static bool is_full(const struct gn_dfas *dfas)
{
    return dfas->table.count - dfa_count(dfas->regexes) + dfas->states.words.count >
           dfas->regexes->most_dfa_words;
}

bool gn_dfas_prepare(struct gn_dfas *dfas, uint32_t flags)
{
    /* An instruction has two marks, and may be on the stack once for each way to it. */
    const size_t room = dfas->regexes->largest + KEY_HEAD + 1;
    if (!dfas->marks) {
        if (!gn_vector_reserve(&dfas->table, dfa_count(dfas->regexes) + FIRST_PLACE) ||
            !(dfas->marks = calloc(6 * room, sizeof *dfas->marks)))
            return false;
        drop_all(dfas);
        dfas->stack = dfas->marks + 2 * room;
        dfas->key = dfas->stack + 2 * room;
        dfas->old_key = dfas->key + room;
    }
    if ((flags ^ dfas->flags) & GN_BOUNDARY_FLAGS)
        drop_all(dfas);
    dfas->flags = flags;
    return true;
}

static void next_mark(struct gn_dfas *dfas)
{
    if (++dfas->mark == 0) {
        memset(dfas->marks, 0, 2 * (size_t)dfas->regexes->largest * sizeof *dfas->marks);
        dfas->mark = 1;
    }
}

/* `index` is twice the instruction's number within its expression, or one more. */
static bool visit(struct gn_dfas *dfas, uint32_t index)
{
    const bool is_new = dfas->marks[index] != dfas->mark;
    dfas->marks[index] = dfas->mark;
    return is_new;
}

static bool fill_in(struct gn_dfas *dfas, uint32_t place, uint32_t word)
{
    if (dfas->keeps_changes && !gn_vector_push(&dfas->changes, place))
        return false;
    dfas->table.items[place] = word;
    return true;
}

static uint32_t add_state(struct gn_dfas *dfas, const uint32_t *key, size_t length)
{
    const uint32_t classes = dfas->table.items[dfas->table.items[key[0]] + GN_DFA_CLASSES];
    if (!gn_vector_reserve(&dfas->table, classes + 1) || !gn_vector_reserve(&dfas->rows, 1))
        return 0;
    const uint32_t number = gn_intern(&dfas->states, key, length);
    if (number != dfas->rows.count)
        return number == GN_NONE ? 0 : dfas->rows.items[number];
    dfas->table.items[dfas->table.count++] = number;
    const uint32_t row = dfas->rows.items[dfas->rows.count++] = (uint32_t)dfas->table.count;
    memset(dfas->table.items + row, 0, classes * sizeof *dfas->table.items);
    dfas->table.count += classes;
    return row;
}

/* ---- A new DFA ---- */

static bool looks_behind(const struct gn_instruction *instruction)
{
    return instruction->operation == GN_ASSERT && instruction->assertion != GN_AHEAD &&
           instruction->assertion != GN_NOT_AHEAD;
}

static bool make_alphabet(struct gn_dfas *dfas, struct gn_branch origin)
{
    const struct gn_regexes *regexes = dfas->regexes;
    const uint32_t first = regexes->expressions.items[origin.expression].instructions.begin;
    gn_word_vector *sets = &dfas->sets;
    sets->count = 0;
    next_mark(dfas);
    dfas->stack[0] = origin.entry;
    for (size_t depth = 1; depth;) {
        const uint32_t state = dfas->stack[--depth];
        const struct gn_instruction *instruction = &regexes->program.items[state];
        if (instruction->operation == GN_ACCEPT || !visit(dfas, 2 * (state - first)))
            continue;
        dfas->stack[depth++] = instruction->next;
        if (instruction->operation == GN_SPLIT) {
            dfas->stack[depth++] = instruction->other;
            continue;
        }
        const uint32_t set = gn_set_under(regexes, instruction->set, dfas->flags) |
                             (looks_behind(instruction) ? 0 : NOT_BEHIND);
        if (!(sets->count && sets->items[sets->count - 1] == set) && !gn_vector_push(sets, set))
            return false;
    }
    gn_sort_words(sets->items, sets->count);
    size_t kept = 0, behind_count = 0;
    for (uint32_t i = 0, last = GN_NONE; i < sets->count; i++) {
        if (sets->items[i] == last)
            continue;
        last = sets->items[i];
        behind_count += last < NOT_BEHIND;
        sets->items[kept++] = last % NOT_BEHIND;
    }
    return gn_make_alphabet(&dfas->alphabet, &regexes->sets, sets->items, kept, behind_count);
}

static void map_bytes(const struct gn_dfas *dfas, uint32_t *dfa)
{
    const struct gn_alphabet *alphabet = &dfas->alphabet;
    const uint32_t limit = dfas->regexes->sets.characters == GILLNET_CHARACTERS_BYTES ? 256 : 128;
    uint8_t *classes = (uint8_t *)(dfa + GN_DFA_BYTE_CLASSES);
    for (size_t i = 0; i < alphabet->firsts.count && alphabet->firsts.items[i] <= GN_EDGE; i++) {
        const uint32_t first = alphabet->firsts.items[i], class = alphabet->classes.items[i];
        const uint32_t end = i + 1 < alphabet->firsts.count ? alphabet->firsts.items[i + 1] : limit;
        if (first < limit && class < 256)
            memset(classes + first, (int)class, GN_MIN(end, limit) - first);
        dfa[GN_DFA_EDGE_CLASS] = class;
    }
    classes['\n'] = classes['\r'] = classes[gn_terminator(dfas->flags)] = 0;
}

/* After what run.h describes, the host keeps the alphabet's codes and behinds. */
static const uint32_t *codes_of(const uint32_t *dfa)
{
    return dfa + GN_DFA_STARTS + dfa[GN_DFA_CLASSES] + 2 * dfa[GN_DFA_INTERVALS];
}

uint32_t gn_make_dfa(struct gn_dfas *dfas, uint32_t number)
{
    const struct gn_branch origin = origin_of(dfas, number);
    const struct gn_alphabet *alphabet = &dfas->alphabet;
    gn_word_vector *table = &dfas->table;
    if (is_full(dfas))
        drop_all(dfas);
    if (!make_alphabet(dfas, origin))
        return 0;
    const uint32_t place = (uint32_t)table->count, classes = (uint32_t)alphabet->codes.count;
    const uint32_t intervals = (uint32_t)alphabet->firsts.count;
    if (!gn_vector_reserve(table, GN_DFA_STARTS + 3 * classes + 2 * intervals))
        return 0;
    uint32_t *dfa = memset(table->items + place, 0, (GN_DFA_STARTS + classes) * sizeof *dfa);
    dfa[GN_DFA_CLASSES] = classes;
    dfa[GN_DFA_INTERVALS] = intervals;
    map_bytes(dfas, dfa);
    uint32_t *rest = dfa + GN_DFA_STARTS + classes;
    rest = mempcpy(rest, alphabet->firsts.items, intervals * sizeof *rest);
    rest = mempcpy(rest, alphabet->classes.items, intervals * sizeof *rest);
    rest = mempcpy(rest, alphabet->codes.items, classes * sizeof *rest);
    rest = mempcpy(rest, alphabet->behinds.items, classes * sizeof *rest);
    table->count = (size_t)(rest - table->items);

    if (!fill_in(dfas, number, place))
        return 0;
    for (uint32_t class = 1; class < classes; class ++) {
        const uint32_t key[] = {number, alphabet->behinds.items[class], origin.entry};
        const uint32_t start =
            key[1] < class ? table->items[place + GN_DFA_STARTS + key[1]]
                           : add_state(dfas, key, KEY_HEAD + finds_ends(dfas, number));
        if (!start) {
            drop_all(dfas);
            return 0;
        }
        table->items[place + GN_DFA_STARTS + class] = start;
    }
    table->items[place + GN_DFA_IDLE_END] = (uint32_t)table->count;
    return place;
}

/* ---- A new transition ---- */

struct step {
    const struct gn_expression *expression;
    uint32_t behind, ahead;
    bool stops_at_match; /* what is less preferred cannot matter */
    bool has_matched;
    uint32_t length; /* of the new key */
};

/* Adds to the key where the character leads from this instruction, in order of preference. */
GN_INLINE void follow(struct gn_dfas *dfas, struct step *step, uint32_t state)
{
    const struct gn_regexes *regexes = dfas->regexes;
    const uint32_t first = step->expression->instructions.begin;
    dfas->stack[0] = state;
    for (size_t depth = 1; depth && !(step->has_matched && step->stops_at_match); dfas->work++) {
        state = dfas->stack[--depth];
        if (!visit(dfas, 2 * (state - first)))
            continue;
        const struct gn_instruction *instruction = &regexes->program.items[state];
        if (instruction->operation == GN_CONSUME) {
            if (gn_set_has(&regexes->sets, instruction->set, step->ahead) &&
                visit(dfas, 2 * (instruction->next - first) + 1))
                dfas->key[step->length++] = instruction->next;
        } else if (instruction->operation == GN_SPLIT) {
            dfas->stack[depth++] = instruction->other;
            dfas->stack[depth++] = instruction->next;
        } else if (instruction->operation == GN_ACCEPT) {
            step->has_matched = true;
        } else if (gn_assertion_holds(regexes, instruction, dfas->flags, step->behind,
                                      step->ahead)) {
            dfas->stack[depth++] = instruction->next;
        }
    }
}

/* Drops all states but the run's. */
static bool start_afresh(struct gn_dfas *dfas, uint32_t number, struct gn_run *run)
{
    uint32_t length;
    const uint32_t *key = gn_interned(&dfas->states, dfas->table.items[run->state - 1], &length);
    memcpy(dfas->old_key, key, length * sizeof *key);
    drop_all(dfas);
    return gn_make_dfa(dfas, number) && (run->state = add_state(dfas, dfas->old_key, length));
}

bool gn_add_transition(struct gn_dfas *dfas, uint32_t number, struct gn_run *run)
{
    if (is_full(dfas) && !start_afresh(dfas, number, run))
        return false;
    const struct gn_branch origin = origin_of(dfas, number);
    const struct gn_expression *expression = &dfas->regexes->expressions.items[origin.expression];
    const bool is_for_ends = finds_ends(dfas, number);
    const uint32_t *dfa = dfas->table.items + dfas->table.items[number], *codes = codes_of(dfa);
    uint32_t length;
    const uint32_t *key = gn_interned(&dfas->states, dfas->table.items[run->state - 1], &length);
    struct step step = {expression, codes[key[1]], codes[run->next_class],
                        !is_for_ends || !expression->takes_longest, .length = KEY_HEAD};
    next_mark(dfas);
    for (uint32_t i = KEY_HEAD; i < length; i++)
        follow(dfas, &step, key[i]);
    if (!is_for_ends)
        follow(dfas, &step, origin.entry);
    if (!is_for_ends || expression->takes_longest)
        gn_sort_words(dfas->key + KEY_HEAD, step.length - KEY_HEAD);
    dfas->key[0] = number;
    dfas->key[1] = codes[dfa[GN_DFA_CLASSES] + run->next_class];

    const uint32_t next = !is_for_ends && step.has_matched ? GN_MATCHES
                          : is_for_ends && step.length == KEY_HEAD
                              ? GN_NO_MATCH
                              : add_state(dfas, dfas->key, step.length);
    return next && fill_in(dfas, run->state + run->next_class,
                           next | (is_for_ends && step.has_matched ? GN_MATCH_ENDS : 0));
}

/* ---- Without a table ---- */

static enum gn_verdict simulate(struct gn_dfas *dfas, uint32_t branch, const struct gn_units *units,
                                uint32_t last_start, struct gn_run *run)
{
    const struct gn_branch origin = origin_of(dfas, branch);
    uint32_t count, length;
    const uint32_t *key = gn_interned(&dfas->states, dfas->table.items[run->state - 1], &count);
    memcpy(dfas->key, key, count * sizeof *key);
    struct step step = {&dfas->regexes->expressions.items[origin.expression],
                        .ahead = gn_character_before(units, run->at, &length),
                        .stops_at_match = true, .length = count};
    do {
        uint32_t *states = dfas->key;
        dfas->key = dfas->old_key;
        dfas->old_key = states;
        count = step.length;
        step.length = KEY_HEAD;
        step.behind = step.ahead;
        step.ahead = gn_character_at(units, run->at, &length);
        next_mark(dfas);
        for (uint32_t i = KEY_HEAD; i < count; i++)
            follow(dfas, &step, states[i]);
        follow(dfas, &step, origin.entry);
        if (step.has_matched)
            return GN_MATCHES;
        run->at += length;
    } while (step.ahead != GN_EDGE && (step.length > KEY_HEAD || run->at <= last_start));
    return GN_NO_MATCH;
}

enum gn_verdict gn_finish_run(struct gn_dfas *dfas, uint32_t branch, const struct gn_units *units,
                              uint32_t last_start, struct gn_run *run)
{
    const size_t many = GN_MIN((size_t)MANY_TRANSITIONS, dfas->regexes->most_dfa_words / 256);
    enum gn_verdict verdict = GN_UNKNOWN;
    for (size_t made = 0, start = run->at; verdict == GN_UNKNOWN; made++) {
        if (made > many && made > (run->at - start) / BYTES_PER_TRANSITION)
            return simulate(dfas, branch, units, last_start, run);
        if (!gn_add_transition(dfas, branch, run))
            break;
        const uint32_t *table = dfas->table.items;
        verdict = gn_run_dfa(table, table + table[branch], units, last_start, GN_NONE, run);
    }
    return verdict;
}

void gn_dfas_free(struct gn_dfas *dfas)
{
    gn_vector_free(&dfas->table);
    free(dfas->marks);
    gn_vector_free(&dfas->changes);
    gn_interner_free(&dfas->states);
    gn_vector_free(&dfas->rows);
    gn_alphabet_free(&dfas->alphabet);
    gn_vector_free(&dfas->sets);
}
