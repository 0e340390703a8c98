/* The side path for matches that hold a variable fold: a character, such as ſ, whose folded form
 * has another length. Folding one moves the bytes after it, so the text round it is folded into a
 * copy, and what is found there is mapped back. Text that is full of them is searched twice. */
#include "lib/base/memory.h"
#include "lib/engine/cpu/isa.h"
#include "lib/match/accept.h"

enum { LONGEST_RUN = 1 << 15, SHORTEST_GAP = 64 };

bool gn_found_in_fully_folded(struct gn_sink *sink, struct gn_entry entry, uint32_t start)
{
    const uint32_t base = sink->owned.begin;
    struct gn_span match = {base + sink->origins[start],
                            base + sink->origins[start + gn_literal_length(entry)]};
    const struct gn_unicode *unicode = sink->view->unicode;
    if (!gn_has_variable_fold(unicode, sink->text->bytes + match.begin, match.end - match.begin) ||
        !gn_accept(sink->view, sink->text, sink->owned, entry, &match,
                   unicode == &gn_simple_folding ? sink->origins + start : NULL))
        return false;
    gn_add_match(sink->found, match, entry.pattern);
    return true;
}

static void search_run(struct gn_cpu *cpu, const struct gn_text *text, struct gn_span starts,
                       struct gn_findings *found)
{
    const struct gn_view *view = &cpu->dict->view;
    const uint32_t size =
        GN_MIN(text->size, starts.end + view->traits.max_match_length + GN_CONTEXT) - starts.begin;
    const size_t room = gn_folded_room(size) + 1;
    if (!gn_reserve(&cpu->fully_folded, &cpu->fully_folded_capacity, room, 1) ||
        !gn_reserve(&cpu->origins, &cpu->origin_capacity, room, sizeof *cpu->origins)) {
        found->room = GN_NO_MEMORY;
        return;
    }
    const uint32_t folded_size = (uint32_t)gn_fold_fully(view->unicode, text->bytes + starts.begin,
                                                         size, cpu->fully_folded, cpu->origins);
    cpu->sink = (struct gn_sink){
        .view = view, .text = text, .owned = starts, .found = found, .origins = cpu->origins};
    gn_search_haystack(cpu, cpu->fully_folded, NULL, folded_size, (struct gn_span){0, folded_size});
}

void gn_cpu_find_variable_folds(void *context, const struct gn_text *text, struct gn_span owned,
                                struct gn_findings *found)
{
    struct gn_cpu *cpu = context;
    const struct gn_unicode *unicode = cpu->dict->view.unicode;
    const uint32_t max_match_length = cpu->dict->view.traits.max_match_length;
    const uint32_t end = GN_MIN(text->size, owned.end + max_match_length);
    const uint32_t longest = GN_MAX((uint32_t)LONGEST_RUN, 2 * max_match_length);
    uint32_t fold = cpu->isa->next_variable_fold(unicode, text, (struct gn_span){owned.begin, end});
    for (uint32_t done = owned.begin; fold < end && done < owned.end;) {
        /* The starts from which a match could reach a variable fold. */
        struct gn_span run = {GN_MAX(done, fold - GN_MIN(fold, max_match_length - 1)), 0};
        do {
            run.end = GN_MIN(fold + 1, owned.end);
            fold = cpu->isa->next_variable_fold(unicode, text, (struct gn_span){fold + 1, end});
        } while (fold < end && fold - run.end < 2 * max_match_length + SHORTEST_GAP &&
                 run.end - run.begin < longest && run.end < owned.end);
        if (run.begin < run.end)
            search_run(cpu, text, run, found);
        done = run.end;
    }
}
