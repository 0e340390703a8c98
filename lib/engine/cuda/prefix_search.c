#include "lib/engine/cuda/prefix_search.h"

#include "lib/base/memory.h"
#include "lib/dictionary/prefix_table.h"

#include <stdlib.h>

/* The costs are estimates. They change speed, never a result. */
enum {
    WORK_PER_TILE = 512 * GN_WORK_PER_TURN, /* that takes about as long as the prefix search */
    CPU_SLOWDOWN = 16,                      /* of the prefix search, if the CPU has to do it */
    CYCLES_PER_WORK = 100,                  /* of the host's */
    MOST_WORK = 1 << 30,
    BACKOFF = 16, /* a text that was over budget buys the prefix search this many like it */
    BLOCKS_PER_MULTIPROCESSOR = 4,
    ALIGNMENT = 256
};

struct gn_resident_prefixes {
    struct gn_lazy_table lazy;
    gillnet_gpu *gpu;
    struct gn_kernel kernel;
    CUdeviceptr memory;
    struct gn_prefix_table table; /* as the GPU addresses it */
};

/* ---- The budget ---- */

/* The table is made only when the usual search has wasted as long as that takes. */
struct gn_gpu_budget gn_gpu_budget_for(const struct gn_cuda *cuda)
{
    const gillnet_dict *dict = cuda->engine.dict;
    const int64_t cycles =
        gn_find_lazy_table(dict, GN_PREFIX_TABLE) ? 0 : gn_prefix_table_cost(dict);
    return (struct gn_gpu_budget){
        .cuda = cuda,
        .patience = (uint32_t)GN_MIN(WORK_PER_TILE + cycles / CYCLES_PER_WORK, MOST_WORK),
        .backoff = dict->overrides.prefilter == GN_PREFIX_SEARCH ? UINT64_MAX : 0};
}

void gn_set_gpu_budget(const struct gn_gpu_budget *budget, struct gn_find_arguments *search,
                       unsigned blocks)
{
    const uint64_t tiles =
        gn_blocks_for(search->probed_bytes, (size_t)blocks * GN_FIND_WARPS * GN_TILE);
    const uint32_t slowdown =
        search->view.traits.max_match_length > GN_LONGEST_HASHED_LITERAL ? CPU_SLOWDOWN : 1;
    search->allowance = (uint32_t)GN_MIN(tiles * WORK_PER_TILE * slowdown, MOST_WORK);
    search->budget = search->allowance + budget->patience;
}

bool gn_review_gpu_budget(struct gn_gpu_budget *budget, uint32_t excess, uint32_t size)
{
    const bool is_over = excess > budget->patience;
    budget->patience = is_over ? WORK_PER_TILE : budget->patience - excess;
    budget->backoff = is_over ? (BACKOFF + 1) * (uint64_t)size : 0;
    return is_over;
}

/* ---- The table ---- */

static void free_resident(void *table)
{
    struct gn_resident_prefixes *prefixes = table;
    if (prefixes->memory && gn_gpu_push_to_free(prefixes->gpu)) {
        prefixes->gpu->cu->mem_free(prefixes->memory);
        gillnet_gpu_pop(prefixes->gpu);
    }
    free(prefixes);
}

/* Copies the table's arrays, and points it at the copies. */
static bool upload(struct gn_resident_prefixes *prefixes, CUstream stream)
{
    struct gn_prefix_table *t = &prefixes->table;
    const struct {
        void **array;
        size_t size;
    } parts[] = {{(void **)&t->order, t->literals[t->literal_count].first * sizeof *t->order},
                 {(void **)&t->literals, (t->literal_count + 1) * sizeof *t->literals},
                 {(void **)&t->levels, 2 * t->top_level * sizeof *t->levels},
                 {(void **)&t->markers, t->slot_count * sizeof *t->markers},
                 {(void **)&t->marker_filter.words, t->marker_filter.count * sizeof(uint32_t)},
                 {(void **)&t->head_filter.words, t->head_filter.count * sizeof(uint32_t)}};
    const size_t count = sizeof parts / sizeof *parts;
    const struct gn_driver *cu = prefixes->gpu->cu;
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += gn_round_up(parts[i].size, ALIGNMENT);
    CUresult result = cu->mem_alloc(&prefixes->memory, size);
    CUdeviceptr to = prefixes->memory;
    for (size_t i = 0; i < count && result == CUDA_SUCCESS; i++) {
        const void *from, *copy = gn_device_pointer(to);
        memcpy((void *)&from, (void *)parts[i].array, sizeof from);
        memcpy((void *)parts[i].array, (void *)&copy, sizeof copy);
        result = cu->copy_to_device_async(to, from, parts[i].size, stream);
        to += gn_round_up(parts[i].size, ALIGNMENT);
    }
    return cu->stream_synchronize(stream) == CUDA_SUCCESS && result == CUDA_SUCCESS;
}

/* NULL while another thread copies it, and if that failed. */
static const struct gn_resident_prefixes *
resident_prefixes(const struct gn_cuda *cuda, const struct gn_prefix_table *table, CUstream stream)
{
    const gillnet_dict *dict = cuda->engine.dict;
    const int key = GN_GPU_PREFIX_TABLES + cuda->gpu->ordinal;
    struct gn_resident_prefixes *prefixes =
        (struct gn_resident_prefixes *)gn_find_lazy_table(dict, key);
    if (prefixes || atomic_exchange(&((struct gn_cuda *)cuda)->is_copying_prefixes, true) ||
        !(prefixes = malloc(sizeof *prefixes)))
        return prefixes;
    *prefixes = (struct gn_resident_prefixes){
        .lazy = {.key = key, .free = free_resident}, .gpu = cuda->gpu, .table = *table};
    if (gn_gpu_kernel(cuda->gpu, gn_engine_kernels, gn_engine_kernels_size, "gn_find_prefixes",
                      &prefixes->kernel, NULL) == GILLNET_OK &&
        upload(prefixes, stream))
        return (const struct gn_resident_prefixes *)gn_add_lazy_table(dict, &prefixes->lazy);
    free_resident(prefixes);
    return NULL;
}

/* The GPU would list every one of the nested hits, where the CPU lists those that are needed. */
bool gn_can_search_prefixes(struct gn_gpu_budget *budget, enum gn_needed needed, CUstream stream)
{
    const struct gn_prefix_table *table = gn_prefix_table_of(budget->cuda->engine.dict);
    if (!table || table->longest > GN_LONGEST_HASHED_LITERAL ||
        (needed != GN_EVERY_HIT && table->is_deeply_nested))
        return false;
    if (!budget->prefixes)
        budget->prefixes = resident_prefixes(budget->cuda, table, stream);
    return budget->prefixes != NULL;
}

gillnet_status gn_launch_prefix_search(const struct gn_gpu_budget *budget,
                                       const struct gn_find_arguments *search, CUstream stream,
                                       gillnet_error *error)
{
    const struct gn_resident_prefixes *prefixes = budget->prefixes;
    const struct gn_prefix_arguments arguments = {*search, prefixes->table};
    const unsigned blocks =
        GN_MIN(gn_blocks_for(search->owned.end - search->owned.begin,
                             GN_HASHED_STRETCH - prefixes->table.longest),
               BLOCKS_PER_MULTIPROCESSOR * (unsigned)prefixes->gpu->info.multiprocessors);
    gn_note_prefilter(budget->cuda->engine.dict, GN_PREFIX_SEARCH);
    return gn_gpu_launch(prefixes->gpu, &prefixes->kernel, GN_MAX(blocks, 1), GN_PLAIN_THREADS,
                         (GN_HASHED_STRETCH + 8) * sizeof(uint64_t), stream, &arguments, error);
}
