/* A dictionary's expressions, compiled. docs/design.md explains the terms. */
#ifndef GILLNET_REGEX_REGEXES_H
#define GILLNET_REGEX_REGEXES_H

#include "lib/regex/run.h"
#include "lib/regex/sets.h"

enum gn_operation { GN_ACCEPT, GN_CONSUME, GN_ASSERT, GN_SPLIT };

/* A state of the automaton. No loop is made only of assertions and splits. */
struct gn_instruction {
    uint8_t operation, assertion;
    uint32_t next;
    union {
        uint32_t set;
        uint32_t other; /* a split's second choice */
    };
};

/* A query's flags change what a boundary is. These numbers stand for its sets on either side. */
#define GN_SET_BEFORE (GN_NONE - 1)
#define GN_SET_AFTER GN_NONE
enum { GN_BOUNDARY_FLAGS = GILLNET_NUL_ENDS_LINES | GILLNET_CR_IS_TEXT | GILLNET_ASCII_WORDS };

struct gn_expression {
    uint32_t id;
    struct gn_span instructions; /* the first accepts */
    uint32_t entry;
    bool takes_longest, is_nullable;
};

/* One of an expression's outermost alternatives, less any optional beginning. A unit has a match
 * of an expression just if it has one of some branch. */
struct gn_branch {
    uint32_t expression, entry;
    struct gn_span guards; /* if there are any, each match also has one of these literals */
};

enum {
    GN_LONGEST_SEQUENCE = 32,
    GN_START_LANES = 4 /* words of the start table that are read at once */
};

/* One place of a class sequence. */
struct gn_term {
    uint32_t byte_set, offset;
};

struct gn_regexes {
    struct gn_sets sets;
    uint32_t boundary_sets[2][GN_BOUNDARY_FLAGS + 1];
    GN_VECTOR(struct gn_instruction) program;
    GN_VECTOR(struct gn_expression) expressions;
    GN_VECTOR(struct gn_branch) branches;
    uint32_t largest; /* the most instructions that an expression has */

    /* The factors are the literals, and then the class sequences. */
    struct gn_interner literals;  /* each is its length, whether it ignores case, and its bytes */
    struct gn_interner sequences; /* each is the numbers of its byte sets */
    struct gn_interner byte_sets, lead_sets;
    struct gn_term *terms;    /* beside the sequences' words: their places, the rarest first */
    uint32_t *first_triggers; /* for each factor, and then the number of triggers */
    struct gn_trigger *triggers;
    size_t trigger_count;
    gn_word_vector guards;

    /* The branches that are tried from each unit's start. */
    GN_VECTOR(struct gn_starter) starters;
    uint32_t starter_words;
    uint64_t *start_table; /* by place and byte, a bit for each starter that can have it there */

    /* Only tests change these, to reach code that few texts would. */
    size_t most_dfa_words; /* for one thread */
    bool always_runs_backwards, always_copies_heads;
};

static inline const struct gn_byte_set *gn_byte_sets(const struct gn_interner *sets)
{
    return (const void *)sets->words.items;
}

static inline gillnet_bytes gn_literal(const struct gn_regexes *regexes, uint32_t number,
                                       bool *ignores_case)
{
    uint32_t count;
    const uint32_t *words = gn_interned(&regexes->literals, number, &count);
    *ignores_case = words[1];
    return (gillnet_bytes){words + 2, words[0]};
}

static inline uint32_t gn_set_under(const struct gn_regexes *regexes, uint32_t set, uint32_t flags)
{
    return set < GN_SET_BEFORE
               ? set
               : regexes->boundary_sets[set == GN_SET_AFTER][flags & GN_BOUNDARY_FLAGS];
}

static inline bool gn_assertion_holds(const struct gn_regexes *regexes,
                                      const struct gn_instruction *instruction, uint32_t flags,
                                      uint32_t behind, uint32_t ahead)
{
    const uint32_t set = gn_set_under(regexes, instruction->set, flags);
    return instruction->assertion >> (2 * gn_set_has(&regexes->sets, set, behind) +
                                      gn_set_has(&regexes->sets, set, ahead)) &
           1;
}

/* ---- Compiling ---- */

struct gn_source {
    gillnet_bytes text;
    uint32_t id;
    gillnet_pattern_kind kind;
    enum gn_case_rule case_rule;
};

struct gn_refusal {
    const char *reason; /* NULL if there is none */
    size_t column;
};

struct gn_compiler;

/* `out` starts zeroed, and is to be freed whatever happens. NULL or false means no memory. */
struct gn_compiler *gn_compiler_create(struct gn_regexes *out, gillnet_characters characters,
                                       gillnet_boundary boundary, size_t size);
/* Show it all the sources, of that size together, before adding any. */
void gn_compiler_preview(struct gn_compiler *compiler, gillnet_bytes source);
/* An expression that is refused is left out. */
bool gn_compiler_add(struct gn_compiler *compiler, struct gn_source source,
                     struct gn_refusal *refusal);
bool gn_compiler_finish(struct gn_compiler *compiler);
void gn_compiler_free(struct gn_compiler *compiler);

void gn_regexes_free(struct gn_regexes *regexes);

#endif
