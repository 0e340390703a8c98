/* Estimates what it costs the GPU to probe for a run of classes together, and how that is best
 * done.
 *
 * The unit is one lane's instructions for each byte of text:
 *
 *     cost = group + (probes + candidates * following) / stride + rent * shared words
 *
 * `probes` is the work on each window: a probe of the shared filter and, for what passes it, a read
 * of the global one. `candidates` is how many of a probe's positions pass both, truly or falsely,
 * and `following` is the work of looking up each class's key at one. Shared memory has a rent,
 * because what it does not take serves the candidates as first cache.
 *
 * The constants in cost_model.c were fitted by hand to profiles of the lists of `make bench` on an
 * H200. On other lists and cards they are guesses; a wrong one costs time, never a match. */
#ifndef GILLNET_ENGINE_CUDA_COST_MODEL_H
#define GILLNET_ENGINE_CUDA_COST_MODEL_H

#include "lib/engine/cuda/arguments.h"
#include "lib/engine/engine.h"

#define GN_IMPOSSIBLE 1e30
#define GN_COST_BLANKING 3.0

/* Of the ASCII bytes in a class's keys, as the filters see them. */
struct gn_key_range {
    uint8_t lowest, highest;
};

struct gn_cost_model {
    const struct gn_view *view;
    double rarities[GN_MAX_CLASSES]; /* of each class's average byte, if text is like its keys */
    struct gn_key_range ranges[GN_MAX_CLASSES];
    /* 1 if the pass blanks. Most keys then have a known byte on either side; these are the rest. */
    uint32_t margin;
    uint32_t without_margins[GN_MAX_CLASSES];
    uint32_t seed; /* 0, or a test wants any plan at all, and costs are drawn from this */

    uint32_t cached_words; /* of global filter that stay in the second cache */
};

struct gn_priced_group {
    struct gn_probe_group group;
    double cost;
};

/* For the classes from `first` up to `end`. */
struct gn_cost_model gn_cost_model_for(const gillnet_dict *dict, uint32_t first, uint32_t end,
                                       const gillnet_gpu_info *gpu);

/* The best stride, window and sizes of filters for those classes, within `shared_words`. */
struct gn_priced_group gn_cheapest_group(const struct gn_cost_model *model, uint32_t first,
                                         uint32_t end, uint32_t shared_words);

/* Makes it the model of a pass that blanks. False if the dictionary cannot have one. */
bool gn_model_blanking(struct gn_cost_model *model, const gillnet_dict *dict);

/* Fills in the group's test of its windows' bytes, which passes all if it has `tests_range` 0. */
void gn_set_range(const struct gn_cost_model *model, struct gn_probe_group *group);

/* How far past a candidate the class's key begins: a short key is centred on its windows. */
uint32_t gn_key_lead(const struct gn_cost_model *model, const struct gn_probe_group *group,
                     const struct gn_class *c);

#endif
