/* A DFA runs from each start in turn, which is quick but can be quadratic. Past a budget, one pass
 * backwards gives the end of the match from every start that is left. */
#include "lib/regex/spans.h"

enum { SPARE_STEPS = 1 << 12, STEPS_PER_VISIT = 4, STEPS_PER_TRANSITION = 32 };

#define OVER_BUDGET (GN_NONE - 1)
#define OUT_OF_MEMORY (GN_NONE - 2)

/* The end of the match from `at`, or GN_NONE, or one of the two above. */
GN_INLINE uint32_t run_forwards(struct gn_dfas *dfas, uint32_t number, const struct gn_units *unit,
                                uint32_t at, int64_t *budget)
{
    const uint32_t *table = dfas->table.items, *dfa = table + table[number];
    const uint32_t start = at;
    uint32_t state = gn_start_state(dfa, unit, at), end = GN_NONE;
    for (uint32_t length = 1; state != GN_NO_MATCH && at <= unit->span.end; at += length) {
        const uint8_t *classes = (const uint8_t *)(dfa + GN_DFA_BYTE_CLASSES);
        uint32_t next = at < unit->span.end ? table[state + classes[unit->bytes[at]]] : 0;
        length = 1;
        if (!next) {
            struct gn_run run = {at, state, gn_class_of(dfa, gn_character_at(unit, at, &length))};
            if (!table[state + run.next_class]) {
                const uint64_t work = dfas->work;
                if (!gn_add_transition(dfas, number, &run))
                    return OUT_OF_MEMORY;
                *budget -= STEPS_PER_TRANSITION + STEPS_PER_VISIT * (int64_t)(dfas->work - work);
                if (*budget < 0)
                    return OVER_BUDGET;
                table = dfas->table.items;
                dfa = table + table[number];
            }
            next = table[run.state + run.next_class];
        }
        end = next & GN_MATCH_ENDS ? at : end;
        state = next & ~GN_MATCH_ENDS;
    }
    return (*budget -= at - start) < 0 ? OVER_BUDGET : end;
}

/* Lists the instructions so that each comes after those that it reaches without consuming. */
static void order_instructions(const struct gn_instruction *program, struct gn_span all,
                               uint32_t *order, uint32_t *stack, uint32_t *is_listed)
{
    for (uint32_t root = all.begin; root < all.end; root++) {
        stack[0] = root;
        for (uint32_t depth = !is_listed[root - all.begin]; depth;) {
            const struct gn_instruction *instruction = &program[stack[depth - 1]];
            if (instruction->operation >= GN_ASSERT && !is_listed[instruction->next - all.begin]) {
                stack[depth++] = instruction->next;
            } else if (instruction->operation == GN_SPLIT &&
                       !is_listed[instruction->other - all.begin]) {
                stack[depth++] = instruction->other;
            } else {
                *order = stack[--depth];
                is_listed[*order++ - all.begin] = true;
            }
        }
    }
}

/* For each start from `from` on, one more than the end of its match, or 0. NULL without memory. */
static uint32_t *run_backwards(const struct gn_dfas *dfas, const struct gn_expression *expression,
                               const struct gn_units *unit, uint32_t from)
{
    const struct gn_regexes *regexes = dfas->regexes;
    const uint32_t first = expression->instructions.begin;
    const size_t count = expression->instructions.end - first, starts = unit->span.end - from + 1;
    uint32_t *ends = calloc(starts + 3 * count, sizeof *ends);
    if (!ends)
        return NULL;
    /* The same for each instruction, at this character and at the one after. */
    uint32_t *order = ends + starts, *here = order + count, *after = here + count;
    order_instructions(regexes->program.items, expression->instructions, order, here, after);
    memset(after, 0, count * sizeof *after);
    for (uint32_t at = unit->span.end, length;; at -= length) {
        const uint32_t ahead = gn_character_at(unit, at, &length);
        const uint32_t behind = gn_character_before(unit, at, &length);
        for (size_t i = 0; i < count; i++) {
            const struct gn_instruction *instruction = &regexes->program.items[order[i]];
            uint32_t end = at + 1;
            if (instruction->operation == GN_CONSUME) {
                end = after[instruction->next - first];
                end = end && gn_set_has(&regexes->sets, instruction->set, ahead) ? end : 0;
            } else if (instruction->operation == GN_SPLIT) {
                const uint32_t other = here[instruction->other - first];
                end = here[instruction->next - first];
                end = expression->takes_longest || !end ? GN_MAX(end, other) : end;
            } else if (instruction->operation == GN_ASSERT) {
                end = here[instruction->next - first];
                end = end && gn_assertion_holds(regexes, instruction, dfas->flags, behind, ahead)
                          ? end
                          : 0;
            }
            here[order[i] - first] = end;
        }
        ends[at - from] = here[expression->entry - first];
        if (at == from)
            return ends;
        uint32_t *spare = after;
        after = here;
        here = spare;
    }
}

static bool add_hit(struct gn_findings *found, uint32_t start, uint32_t end, uint32_t id)
{
    if (found->detail != GN_COUNT) {
        if ((found->count >= found->capacity || found->count >= found->limit) &&
            !gn_findings_reserve(found, 1))
            return false;
        found->hits[found->count] = (struct gn_hit){start, end - start, id, 0};
    }
    found->count++;
    return true;
}

/* Gives an empty match at `at` to its line. Those before *answered have had one. */
static bool answer_line(const struct gn_units *unit, uint32_t at, uint32_t id, uint32_t *answered,
                        struct gn_findings *found)
{
    const struct gn_span span = unit->span;
    at -= at == span.end && at > span.begin;
    if (at < *answered)
        return true;
    const uint8_t *before = memrchr(unit->bytes + *answered, (int)unit->terminator, at - *answered);
    const uint8_t *after = memchr(unit->bytes + at, (int)unit->terminator, span.end - at);
    const uint32_t start = before ? (uint32_t)(before - unit->bytes) + 1 : *answered;
    *answered = (after ? (uint32_t)(after - unit->bytes) : span.end) + 1;
    return add_hit(found, start, start, id);
}

void gn_find_spans(struct gn_dfas *dfas, uint32_t number, const struct gn_units *unit,
                   struct gn_span_query query, struct gn_findings *found)
{
    const struct gn_expression *expression = &dfas->regexes->expressions.items[number];
    const struct gn_span span = unit->span, all = expression->instructions;
    int64_t budget = SPARE_STEPS + (int64_t)(span.end - span.begin) * (4 + all.end - all.begin);
    budget = dfas->regexes->always_runs_backwards ? -1 : budget;
    uint32_t *ends = NULL, ends_from = 0, answered = span.begin;
    number += (uint32_t)dfas->regexes->branches.count;
    bool goes_on = gn_dfa(dfas, number);
    if (!goes_on)
        found->room = GN_NO_MEMORY;
    for (uint32_t at = span.begin, length; goes_on && at <= span.end; at += length) {
        uint32_t end =
            ends ? ends[at - ends_from] - 1 : run_forwards(dfas, number, unit, at, &budget);
        if (end == OVER_BUDGET) {
            ends = run_backwards(dfas, expression, unit, ends_from = at);
            end = ends ? ends[0] - 1 : OUT_OF_MEMORY;
        }
        gn_character_at(unit, at, &length);
        if (end == GN_NONE)
            continue;
        if (end == OUT_OF_MEMORY) {
            found->room = GN_NO_MEMORY;
            goes_on = false;
        } else if (end > at) {
            goes_on = add_hit(found, at, end, expression->id) && !query.takes_first;
            length = query.overlaps ? length : end - at;
        } else if (query.answers_empty) {
            goes_on = answer_line(unit, at, expression->id, &answered, found) && !query.takes_first;
        } else if (query.marks_empty && at < span.end) {
            goes_on = add_hit(found, at, at, expression->id);
        }
    }
    free(ends);
}
