/* One thread's DFAs, whose states are made as the text reaches them. When they fill their memory
 * they are all dropped, so a byte never costs more than one step of the automaton itself. */
#ifndef GILLNET_REGEX_DFA_H
#define GILLNET_REGEX_DFA_H

#include "lib/regex/alphabet.h"
#include "lib/regex/regexes.h"

/* A branch has a DFA that says whether it matches, as run.h describes. After those, an expression
 * has one that says where its match from a given start ends. Its transitions have this bit if a
 * match ends before their character, and lead to GN_NO_MATCH when no better one can follow. */
#define GN_MATCH_ENDS (1u << 31)

enum { GN_FETCHED_LINES = 12 };

/* Starts as {regexes}. */
struct gn_dfas {
    const struct gn_regexes *regexes;
    uint32_t flags; /* of the query that they are made for */
    gn_word_vector table;
    uint64_t work;  /* instructions that have been visited */
    uint64_t drops; /* how often all have been dropped */
    /* If it is kept, the places of the table's words that have been filled in. */
    bool keeps_changes;
    gn_word_vector changes;

    struct gn_interner states; /* each is its DFA, the class behind, and its instructions */
    gn_word_vector rows;       /* for each of those; the word before a row is its state's number */
    struct gn_alphabet alphabet;
    gn_word_vector sets;
    uint32_t *marks, *stack, *key, *old_key, mark;
};

/* Each of these is false, or 0, if memory runs out. */

/* Comes before each text. */
bool gn_dfas_prepare(struct gn_dfas *dfas, uint32_t flags);

uint32_t gn_make_dfa(struct gn_dfas *dfas, uint32_t number);

static inline const uint32_t *gn_dfa(struct gn_dfas *dfas, uint32_t number)
{
    const uint32_t place =
        dfas->table.items[number] ? dfas->table.items[number] : gn_make_dfa(dfas, number);
    return place ? dfas->table.items + place : NULL;
}

/* Fills in the transition that a run has stopped at. The table, the DFA and the state may move. */
bool gn_add_transition(struct gn_dfas *dfas, uint32_t number, struct gn_run *run);

/* Goes on with a run that has stopped for want of a transition. */
enum gn_verdict gn_finish_run(struct gn_dfas *dfas, uint32_t branch, const struct gn_units *units,
                              uint32_t last_start, struct gn_run *run);

/* As gn_run_dfa() from *at, but GN_UNKNOWN only if memory runs out. */
GN_INLINE enum gn_verdict gn_decide(struct gn_dfas *dfas, uint32_t branch,
                                    const struct gn_units *units, uint32_t last_start, uint32_t *at)
{
    const uint32_t *dfa = gn_dfa(dfas, branch);
    if (!dfa)
        return GN_UNKNOWN;
    /* The states of its first run were made next, and most runs go the same way. */
    for (size_t line = 0; line < GN_FETCHED_LINES; line++)
        __builtin_prefetch((const char *)(dfas->table.items + dfa[GN_DFA_IDLE_END]) + 64 * line);
    struct gn_run run = {*at, gn_start_state(dfa, units, *at), 0};
    enum gn_verdict verdict = gn_run_dfa(dfas->table.items, dfa, units, last_start, GN_NONE, &run);
    if (verdict == GN_UNKNOWN)
        verdict = gn_finish_run(dfas, branch, units, last_start, &run);
    *at = run.at;
    return verdict;
}

void gn_dfas_free(struct gn_dfas *dfas);

#endif
