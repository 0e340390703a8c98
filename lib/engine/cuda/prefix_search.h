/* The host's side of the prefix search on a GPU. The GPU's context must be current. */
#ifndef GILLNET_ENGINE_CUDA_PREFIX_SEARCH_H
#define GILLNET_ENGINE_CUDA_PREFIX_SEARCH_H

#include "lib/engine/cuda/resident.h"

/* One thread's choice between the usual search and the prefix search. Start it with
 * gn_gpu_budget_for(). Work is counted for each warp, in GN_WORK_PER_TURN. */
struct gn_gpu_budget {
    const struct gn_cuda *cuda;
    const struct gn_resident_prefixes *prefixes; /* once they have been wanted */
    uint32_t patience; /* the work beyond its allowance that a search may still take */
    uint64_t backoff;  /* the bytes to search before trying the usual search again */
};

struct gn_gpu_budget gn_gpu_budget_for(const struct gn_cuda *cuda);

/* Gives the usual search, on so many blocks, its allowance and budget. */
void gn_set_gpu_budget(const struct gn_gpu_budget *budget, struct gn_find_arguments *search,
                       unsigned blocks);

/* After the usual search of so many bytes. Whether it ran out of budget, and so has lost matches.
 */
bool gn_review_gpu_budget(struct gn_gpu_budget *budget, uint32_t excess, uint32_t size);

/* Whether the GPU can do the prefix search, which may first have to be copied to it. If not, the
 * CPU must. */
bool gn_can_search_prefixes(struct gn_gpu_budget *budget, enum gn_needed needed, CUstream stream);

gillnet_status gn_launch_prefix_search(const struct gn_gpu_budget *budget,
                                       const struct gn_find_arguments *search, CUstream stream,
                                       gillnet_error *error);

#endif
