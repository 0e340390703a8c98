#include "lib/regex/compiler.h"

enum {
    LONGEST_SOURCE = 1 << 20,
    /* What repeats may add to an expression, whose size bounds the time for each byte of text. */
    SPARE_INSTRUCTIONS = 1 << 15,
    INSTRUCTIONS_PER_BYTE = 4,
    MOST_INSTRUCTIONS = 1 << 25, /* of all expressions together */
    MOST_DFA_WORDS = 6 << 20     /* in a thread's table and its states' keys together */
};

/* ---- Boundaries ---- */

static bool is_line_boundary(gillnet_boundary boundary)
{
    return boundary == GILLNET_BOUNDARY_LINE || boundary == GILLNET_BOUNDARY_ANY_LINE;
}

static bool is_text_boundary(gillnet_boundary boundary)
{
    return boundary == GILLNET_BOUNDARY_TEXT || boundary == GILLNET_BOUNDARY_UNICODE_TEXT;
}

static uint32_t line_edges(struct gn_compiler *c, uint32_t flags, bool is_after)
{
    struct gn_sets *sets = &c->out->sets;
    const bool takes_any = c->boundary == GILLNET_BOUNDARY_ANY_LINE;
    gn_add_range(sets, GN_EDGE, GN_EDGE);
    gn_add_range(sets, gn_terminator(flags), gn_terminator(flags));
    if (takes_any)
        gn_add_range(sets, 0xFEFF, 0xFEFF);
    const uint32_t cr = takes_any ? '\r' : GN_LAST_CR;
    if (!(flags & GILLNET_CR_IS_TEXT) && (takes_any || is_after))
        gn_add_range(sets, cr, cr);
    return gn_keep_set(sets, 0);
}

static void make_boundary_sets(struct gn_compiler *c)
{
    struct gn_sets *sets = &c->out->sets;
    const uint32_t shift = c->boundary >= GILLNET_BOUNDARY_UNICODE_WORD ? GN_UTS18_SHIFT : 0;
    gn_add_posix_class(sets, "word", 4, false);
    const uint32_t ascii_words = gn_keep_set(sets, 0);
    if (!is_line_boundary(c->boundary))
        gn_add_flagged(sets, GN_WORD_CHARACTER << shift);
    const uint32_t words = gn_keep_set(sets, 0);
    if (is_text_boundary(c->boundary))
        gn_add_flagged(sets, GN_SPACELESS << shift);
    c->spaceless_set = gn_keep_set(sets, 0);
    for (uint32_t side = 0; side < 2; side++)
        for (uint32_t flags = 0; flags <= GN_BOUNDARY_FLAGS; flags++)
            c->out->boundary_sets[side][flags] = is_line_boundary(c->boundary)
                                                     ? line_edges(c, flags, side)
                                                 : flags & GILLNET_ASCII_WORDS ? ascii_words
                                                                               : words;
}

static uint32_t boundary_node(struct gn_compiler *c, bool is_after)
{
    struct gn_tree *tree = &c->tree;
    const uint32_t set = is_after ? GN_SET_AFTER : GN_SET_BEFORE;
    if (is_line_boundary(c->boundary))
        return gn_assertion_node(tree, is_after ? GN_AHEAD : GN_BEHIND, set);
    const uint32_t word_edge =
        gn_assertion_node(tree, is_after ? GN_NOT_AHEAD : GN_NOT_BEHIND, set);
    if (!is_text_boundary(c->boundary))
        return word_edge;
    return gn_join_two(tree, GN_CHOICE, word_edge,
                       gn_assertion_node(tree, GN_BEHIND | GN_AHEAD, c->spaceless_set));
}

/* ---- Expressions ---- */

struct gn_compiler *gn_compiler_create(struct gn_regexes *out, gillnet_characters characters,
                                       gillnet_boundary boundary, size_t size)
{
    struct gn_compiler *c = calloc(1, sizeof *c);
    if (!c)
        return NULL;
    c->out = out;
    c->tree.sets = &out->sets;
    c->boundary = boundary == GILLNET_BOUNDARY_INDICATOR ? GILLNET_BOUNDARY_NONE : boundary;
    out->sets.characters = characters;
    out->most_dfa_words = MOST_DFA_WORDS;
    out->sets.is_out_of_memory = !gn_frequencies_create(&c->frequencies, size);
    if (gn_tree_begin(&c->tree, (gillnet_bytes){"", 0}) && c->boundary != GILLNET_BOUNDARY_NONE)
        make_boundary_sets(c);
    if (!out->sets.is_out_of_memory)
        return c;
    gn_compiler_free(c);
    return NULL;
}

void gn_compiler_preview(struct gn_compiler *compiler, gillnet_bytes source)
{
    gn_count_grams(&compiler->frequencies, source);
}

static uint32_t parse(struct gn_compiler *c, struct gn_source source)
{
    struct gn_tree *tree = &c->tree;
    if (source.text.length > LONGEST_SOURCE)
        return gn_refuse(tree, LONGEST_SOURCE, "it is longer than 1 MiB");
    /* A glob's `*` reaches whatever boundary there is. */
    bool is_open[2] = {false, false};
    uint32_t root =
        source.kind == GILLNET_PATTERN_REGEX ? gn_parse_regex(tree, source.case_rule)
        : source.kind == GILLNET_PATTERN_GLOB
            ? gn_parse_glob(tree, source.case_rule, is_open)
            : gn_parse_posix(tree, source.case_rule, source.kind == GILLNET_PATTERN_POSIX_EXTENDED);
    if (c->boundary != GILLNET_BOUNDARY_NONE && !is_open[0])
        root = gn_join_two(tree, GN_SEQUENCE, boundary_node(c, false), root);
    if (c->boundary != GILLNET_BOUNDARY_NONE && !is_open[1])
        root = gn_join_two(tree, GN_SEQUENCE, root, boundary_node(c, true));
    return root;
}

static bool add_branches(struct gn_compiler *c, struct gn_node *root)
{
    if (root->kind != GN_CHOICE || root->is_optional)
        return gn_add_branch(c, root);
    for (uint32_t i = 0; i < root->child_count; i++)
        if (!gn_add_branch(c, gn_child(&c->tree, root, i)))
            return false;
    return true;
}

bool gn_compiler_add(struct gn_compiler *compiler, struct gn_source source,
                     struct gn_refusal *refusal)
{
    struct gn_regexes *out = compiler->out;
    struct gn_tree *tree = &compiler->tree;
    *refusal = (struct gn_refusal){0};
    if (!gn_tree_begin(tree, source.text))
        return false;
    const uint32_t root = parse(compiler, source), first = (uint32_t)out->program.count;
    compiler->first_instruction = first;
    compiler->instruction_limit = first + SPARE_INSTRUCTIONS + INSTRUCTIONS_PER_BYTE * tree->size;
    if (first >= MOST_INSTRUCTIONS)
        gn_refuse(tree, 0, "the expressions together are too large");
    const uint32_t entry = tree->refusal ? 0 : gn_emit_program(compiler, root);
    if (tree->refusal || out->sets.is_out_of_memory) {
        *refusal = (struct gn_refusal){tree->refusal, tree->column};
        out->program.count = first;
        return !out->sets.is_out_of_memory;
    }
    const struct gn_expression expression = {source.id,
                                             {first, (uint32_t)out->program.count},
                                             entry,
                                             source.kind >= GILLNET_PATTERN_POSIX_EXTENDED,
                                             tree->nodes.items[root].is_nullable};
    out->largest = GN_MAX(out->largest, expression.instructions.end - first);
    while (compiler->marks.count < out->largest)
        if (!gn_vector_push(&compiler->marks, 0))
            return false;
    return gn_vector_push(&out->expressions, expression) &&
           add_branches(compiler, &tree->nodes.items[root]);
}

bool gn_compiler_finish(struct gn_compiler *compiler)
{
    gn_sets_end_compiling(&compiler->out->sets);
    return gn_index_triggers(compiler);
}

void gn_compiler_free(struct gn_compiler *compiler)
{
    if (!compiler)
        return;
    gn_tree_free(&compiler->tree);
    gn_frequencies_free(&compiler->frequencies);
    gn_vector_free(&compiler->triggers);
    gn_vector_free(&compiler->start_places);
    gn_vector_free(&compiler->marks);
    free(compiler);
}

void gn_regexes_free(struct gn_regexes *regexes)
{
    gn_sets_free(&regexes->sets);
    gn_vector_free(&regexes->program);
    gn_vector_free(&regexes->expressions);
    gn_vector_free(&regexes->branches);
    gn_interner_free(&regexes->literals);
    gn_interner_free(&regexes->sequences);
    gn_interner_free(&regexes->byte_sets);
    gn_interner_free(&regexes->lead_sets);
    free(regexes->terms);
    free(regexes->first_triggers);
    free(regexes->triggers);
    gn_vector_free(&regexes->guards);
    gn_vector_free(&regexes->starters);
    free(regexes->start_table);
}
