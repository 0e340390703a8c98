/* Divides the classes into probe groups, and shared memory among those, at the least estimated
 * cost. */
#include "lib/engine/cuda/probe_groups.h"

#include "lib/base/memory.h"
#include "lib/engine/cuda/cost_model.h"

enum {
    MOST_UNITS = 45, /* shared memory is dealt out in this many parts, at most */
    SPILLED_BYTES =
        32 << 10, /* of first cache, for the registers that the call for rules displaces */
    MOST_SHARED_BYTES = 195 << 10 /* more would leave too little first cache */
};

/* The first group of the cheapest way to probe for some classes, and the cost of them all. */
struct step {
    double cost;
    uint32_t end_class, shared_units;
};

/* The arrays remember answers. No cost is 0, so that marks one which is not known yet. */
struct planner {
    struct gn_cost_model model;
    uint32_t end;
    uint32_t unit;        /* in words */
    uint32_t queue_units; /* that each group needs */
    uint32_t direct_end;  /* the classes before it are direct, and get a group to themselves */
    double group_costs[GN_MAX_CLASSES][GN_MAX_CLASSES + 1][MOST_UNITS + 1];
    struct step steps[GN_MAX_CLASSES][GN_MAX_PROBE_GROUPS + 1][MOST_UNITS + 1];
};

static double group_cost(struct planner *p, uint32_t first, uint32_t end, uint32_t shared_units)
{
    double *cost = &p->group_costs[first][end][shared_units];
    if (*cost == 0)
        *cost = gn_cheapest_group(&p->model, first, end, shared_units * p->unit).cost;
    return *cost;
}

/* For the classes from `first` on, in at most `groups` groups and `units` of shared memory. It
 * tries each end and each share of the memory for the first group, and the best way for the rest.
 */
static struct step cheapest_step(struct planner *p, uint32_t first, uint32_t groups, uint32_t units)
{
    if (first == p->end || groups == 0)
        return (struct step){.cost = first == p->end ? 0 : GN_IMPOSSIBLE};
    struct step *best = &p->steps[first][groups][units];
    if (best->cost != 0)
        return *best;
    best->cost = GN_IMPOSSIBLE;
    const uint32_t last_end = first < p->direct_end ? p->direct_end : p->end;
    for (uint32_t end = GN_MAX(first + 1, p->direct_end); end <= last_end; end++) {
        for (uint32_t shared = 0; p->queue_units + shared <= units; shared++) {
            const double cost =
                group_cost(p, first, end, shared) +
                cheapest_step(p, end, groups - 1, units - p->queue_units - shared).cost;
            if (cost < best->cost)
                *best = (struct step){cost, end, shared};
        }
    }
    return *best;
}

/* Of each warp. */
static uint32_t queue_words(uint32_t groups)
{
    return GN_KEY_QUEUE_WORDS + groups * GN_CANDIDATE_QUEUE_WORDS - GN_WAITING_WORDS;
}

size_t gn_pass_shared_bytes(const struct gn_pass *pass)
{
    return sizeof(uint32_t) * (pass->shared_words + GN_FIND_WARPS * pass->queue_words);
}

static void place_bloom(struct gn_pass *pass, struct gn_gpu_bloom *bloom)
{
    bloom->first = pass->all_words;
    pass->all_words += bloom->words;
}

/* Fills in what the kernel needs besides each group's shape and sizes. */
static void lay_out(const struct gn_cost_model *model, struct gn_pass *pass)
{
    static const uint32_t factors[GN_WINDOW_WORDS] = {0x9E3779B1, 0x85EBCA77, 0xC2B2AE3D};
    struct gn_probe_group *const end = pass->groups + pass->group_count;
    for (struct gn_probe_group *group = pass->groups; group < end; group++) {
        for (uint32_t number = group->first_class; number < group->end_class; number++) {
            const struct gn_class *c = &model->view->classes[number];
            pass->leads[number] = gn_key_lead(model, group, c);
            group->reach = GN_MAX(group->reach, pass->leads[number] + c->key_length);
        }
        for (uint32_t i = 0; 4 * i < group->window; i++)
            group->factors[i] = factors[i] << 8 * (4 - GN_MIN(group->window - 4 * i, 4));
        group->factors[(group->window - 1) / 4] <<=
            group->has_short_byte ? 8 - GN_SHORT_BYTE_BITS : 0;
        pass->needs_second_word |= group->window > group->stride + 4;
        place_bloom(pass, &group->shared);
    }
    pass->all_words = pass->shared_words = (uint32_t)gn_round_up(pass->all_words, 4);
    for (struct gn_probe_group *group = pass->groups; group < end; group++)
        place_bloom(pass, &group->global);
    /* Even with no group, a warp counts its work at the end of its queue of keys. */
    pass->queue_words = queue_words(GN_MAX(pass->group_count, 1u));
    pass->kept_bits = (uint32_t)gn_kept_bits(model->view->traits.has_caseless);
    pass->blanks = model->margin;
}

/* Returns the pass's cost. */
static double plan_pass(const struct gn_cost_model *model, uint32_t first, uint32_t end,
                        const gillnet_gpu_info *gpu, struct gn_pass *pass)
{
    const size_t most = MOST_SHARED_BYTES - (model->view->traits.has_rules ? SPILLED_BYTES : 0);
    const uint32_t words = (uint32_t)GN_MIN(gpu->shared_bytes_per_block, most) / sizeof(uint32_t) -
                           GN_FIND_WARPS * queue_words(0);
    const uint32_t for_queues = GN_FIND_WARPS * GN_CANDIDATE_QUEUE_WORDS;
    const uint32_t queue_units = MOST_UNITS * for_queues / words,
                   unit = (for_queues - 1) / queue_units + 1;
    uint32_t units = GN_MIN(words / unit, (uint32_t)MOST_UNITS), direct_end = 0;
    /* Direct classes are counted apart only where matches need no boundaries. */
    while (first == 0 && direct_end < end && model->view->classes[direct_end].is_direct &&
           model->view->traits.boundary == GILLNET_BOUNDARY_NONE)
        direct_end++;
    struct planner p = {.model = *model,
                        .end = end,
                        .unit = unit,
                        .queue_units = queue_units,
                        .direct_end = direct_end};
    const double cost = cheapest_step(&p, first, GN_MAX_PROBE_GROUPS, units).cost;
    *pass = (struct gn_pass){0};
    while (first < end) {
        const struct step step =
            cheapest_step(&p, first, GN_MAX_PROBE_GROUPS - pass->group_count, units);
        pass->groups[pass->group_count++] =
            gn_cheapest_group(model, first, step.end_class, step.shared_units * unit).group;
        first = step.end_class;
        units -= queue_units + step.shared_units;
    }
    pass->starts_with_direct_group = pass->group_count && pass->groups[0].end_class == direct_end;
    lay_out(model, pass);
    return cost;
}

void gn_plan_passes(const gillnet_dict *dict, const gillnet_gpu_info *gpu,
                    struct gn_pass passes[GN_PASS_KINDS])
{
    const uint32_t all = dict->view.traits.class_count;
    const uint32_t first_raw = all - (all && dict->view.classes[all - 1].is_raw);
    struct gn_cost_model model = gn_cost_model_for(dict, 0, all, gpu);
    const double plain = plan_pass(&model, 0, first_raw, gpu, &passes[GN_PLAIN_PASS]);
    plan_pass(&model, first_raw, all, gpu, &passes[GN_RAW_PASS]);
    if (!gn_model_blanking(&model, dict) ||
        plan_pass(&model, 0, first_raw, gpu, &passes[GN_BLANKING_PASS]) + GN_COST_BLANKING >= plain)
        passes[GN_BLANKING_PASS] = (struct gn_pass){0};
}

void gn_cuda_write_plan(const gillnet_dict *dict, const gillnet_gpu_info *gpu,
                        struct gn_writer *out)
{
    struct gn_pass passes[GN_PASS_KINDS];
    gn_plan_passes(dict, gpu, passes);
    GN_WRITE(out, "GPU (%s)\n", gpu->name);
    for (const struct gn_pass *pass = passes; pass < passes + GN_PASS_KINDS; pass++)
        for (const struct gn_probe_group *g = pass->groups; g < pass->groups + pass->group_count;
             g++)
            GN_WRITE(out,
                     "  classes %u to %u: Bloom filters of %zu bytes shared%s and %zu global; "
                     "window %u, stride %u%s\n",
                     g->first_class, g->end_class - 1, g->shared.words * sizeof(uint32_t),
                     g->has_halves ? " (half windows)" : "", g->global.words * sizeof(uint32_t),
                     g->window, g->stride, pass->blanks ? "; with boundaries, outside rows" : "");
}
