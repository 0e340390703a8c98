/* From a tree to instructions, last first, so that each knows what comes next.
 *
 * As in Perl, a loop ends after a round that consumed nothing. So a node has two successors: one
 * for when something has been consumed in this round, and one for when not. A node that can match
 * nothing is emitted for each, and no loop is then made only of assertions and splits. */
#include "lib/regex/compiler.h"

struct next {
    uint32_t consumed, empty;
};

static uint32_t emit(struct gn_compiler *c, struct gn_node *node, struct next next);

static uint32_t add(struct gn_compiler *c, struct gn_instruction instruction)
{
    if (c->out->program.count >= c->instruction_limit)
        return gn_refuse(&c->tree, 0, "it is too large once its repeats are written out");
    if (gn_vector_push(&c->out->program, instruction))
        return (uint32_t)c->out->program.count - 1;
    c->out->sets.is_out_of_memory = true;
    return gn_refuse(&c->tree, 0, "out of memory");
}

static struct gn_instruction split(uint32_t more, uint32_t fewer, bool is_lazy)
{
    return (struct gn_instruction){GN_SPLIT, .next = is_lazy ? fewer : more,
                                   .other = is_lazy ? more : fewer};
}

static struct next emit_for_both(struct gn_compiler *c, struct gn_node *node, struct next next)
{
    const uint32_t consumed = emit(c, node, (struct next){next.consumed, next.consumed});
    const bool differs = node->is_nullable && next.consumed != next.empty;
    return (struct next){consumed, differs ? emit(c, node, next) : consumed};
}

static struct next emit_optional(struct gn_compiler *c, struct next more, struct next fewer,
                                 bool is_lazy)
{
    const uint32_t consumed = add(c, split(more.consumed, fewer.consumed, is_lazy));
    const bool differs = more.consumed != more.empty || fewer.consumed != fewer.empty;
    return (struct next){consumed,
                         differs ? add(c, split(more.empty, fewer.empty, is_lazy)) : consumed};
}

/* One or more rounds, or with `is_optional` any number. */
static struct next emit_loop(struct gn_compiler *c, struct gn_node *body, struct next after,
                             bool is_optional, bool is_lazy)
{
    const uint32_t head = add(c, split(0, 0, false));
    const uint32_t round = emit(c, body, (struct next){head, after.consumed});
    if (c->tree.refusal)
        return after;
    c->out->program.items[head] = split(round, after.consumed, is_lazy);
    const bool differs = after.consumed != after.empty;
    const uint32_t first =
        differs && body->is_nullable ? emit(c, body, (struct next){head, after.empty}) : round;
    if (!is_optional)
        return (struct next){round, first};
    return (struct next){head, differs ? add(c, split(first, after.empty, is_lazy)) : head};
}

static uint32_t emit_repeat(struct gn_compiler *c, const struct gn_node *node, struct next after)
{
    struct gn_node *body = gn_child(&c->tree, node, 0);
    struct next next = after;
    uint32_t copies = node->least;
    if (node->most == GN_NONE) {
        next = emit_loop(c, body, after, copies == 0, node->is_lazy);
        copies -= copies != 0;
    }
    for (uint32_t i = node->least; node->most != GN_NONE && i < node->most && !c->tree.refusal; i++)
        next = emit_optional(c, emit_for_both(c, body, next), after, node->is_lazy);
    for (; copies && !c->tree.refusal; copies--)
        next = emit_for_both(c, body, next);
    if (c->tree.refusal)
        c->tree.column = node->column + 1;
    return next.empty;
}

static uint32_t emit_kind(struct gn_compiler *c, const struct gn_node *node, struct next next)
{
    uint32_t entry = 0;
    switch (node->kind) {
    case GN_CHARACTER:
        return add(c, (struct gn_instruction){GN_CONSUME, 0, next.consumed, .set = node->set});
    case GN_ASSERTION:
        return add(c, (struct gn_instruction){GN_ASSERT, (uint8_t)node->assertion, next.empty,
                                              .set = node->set});
    case GN_REPEAT:
        return emit_repeat(c, node, next);
    case GN_CHOICE:
        for (uint32_t i = node->child_count; i-- > 0;) {
            const uint32_t choice = emit(c, gn_child(&c->tree, node, i), next);
            entry = i + 1 == node->child_count ? choice : add(c, split(choice, entry, false));
        }
        return entry;
    default:
        for (uint32_t i = node->child_count; i-- > 1;)
            next = emit_for_both(c, gn_child(&c->tree, node, i), next);
        return node->child_count ? emit(c, gn_child(&c->tree, node, 0), next) : next.empty;
    }
}

static uint32_t emit(struct gn_compiler *c, struct gn_node *node, struct next next)
{
    if (!node->is_nullable)
        next.empty = next.consumed;
    return node->entry = c->tree.refusal ? 0 : emit_kind(c, node, next);
}

uint32_t gn_emit_program(struct gn_compiler *compiler, uint32_t root)
{
    const uint32_t accept = add(compiler, (struct gn_instruction){.operation = GN_ACCEPT});
    return emit(compiler, &compiler->tree.nodes.items[root], (struct next){accept, accept});
}
