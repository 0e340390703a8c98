/* Globs: `*` is any run of characters, `?` any one, and `\` escapes. */
#include "lib/regex/tree.h"

uint32_t gn_parse_glob(struct gn_tree *tree, enum gn_case_rule rule, bool is_open[2])
{
    is_open[0] = gn_peek(tree, 0) == '*';
    while (tree->at < tree->size) {
        const uint32_t at = tree->at;
        uint32_t node = 0;
        while (gn_take(tree, "*"))
            continue;
        is_open[1] = tree->at == tree->size;
        if (tree->at > at) {
            if (at && !is_open[1])
                node = gn_repeat_node(tree, gn_any_node(tree, true), (struct gn_range){0, GN_NONE},
                                      true, at);
        } else if (gn_take(tree, "?")) {
            node = gn_any_node(tree, true);
        } else if (gn_take(tree, "\\") && tree->at == tree->size) {
            return gn_refuse(tree, at, "it ends in a backslash");
        } else {
            node = gn_literal_node(tree, gn_take_character(tree), rule);
        }
        gn_add_pending(tree, GN_SEQUENCE, node);
    }
    return gn_join_pending(tree, GN_SEQUENCE, 0);
}
