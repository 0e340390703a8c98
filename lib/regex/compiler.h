/* What the stages of compiling share. */
#ifndef GILLNET_REGEX_COMPILER_H
#define GILLNET_REGEX_COMPILER_H

#include "lib/regex/frequencies.h"
#include "lib/regex/regexes.h"
#include "lib/regex/tree.h"

struct gn_found_trigger {
    uint32_t factor; /* among the literals, or among the sequences */
    bool is_literal;
    struct gn_trigger trigger;
};

struct gn_start_places {
    struct gn_byte_set places[GN_START_PLACES];
};

struct gn_compiler {
    struct gn_regexes *out;
    struct gn_tree tree;
    gillnet_boundary boundary;
    uint32_t spaceless_set;
    uint32_t first_instruction, instruction_limit; /* of this expression */

    struct gn_frequencies frequencies;
    GN_VECTOR(struct gn_found_trigger) triggers;
    GN_VECTOR(struct gn_start_places) start_places; /* for each starter */
    gn_word_vector marks;                           /* for each instruction of this expression */
    uint32_t mark;
};

/* Adds the tree's instructions, and returns the entry. It may refuse the expression. */
uint32_t gn_emit_program(struct gn_compiler *compiler, uint32_t root);

/* Adds a branch for the node, with the triggers or starter by which its matches will be found. */
bool gn_add_branch(struct gn_compiler *compiler, struct gn_node *node);
/* Makes the tables of all the branches' triggers and starters. */
bool gn_index_triggers(struct gn_compiler *compiler);

#endif
