/* Loads the patterns while the GPU's driver starts: each takes about a quarter of a second. */
#include "cli/search/search.h"

#include "lib/base/threads.h"

#include <gillnet/gpu.h>

#include <stdlib.h>

/* Under `auto`, the driver is started this early only where the CPU alone is sure to take longer:
 * for a list whose tables outgrow a core's cache, over this much input. Both are guesses. */
#define LARGE_LIST (UINT64_C(8) << 20)
#define LARGE_INPUT (UINT64_C(4) << 30)

static void start_gpu(void *context)
{
    /* The scanner meets any failure again, and reports it. */
    gillnet_gpu *gpu = NULL;
    gillnet_gpu_open(*(const int *)context, &gpu, NULL);
}

static bool will_use_gpu(const search_plan *plan)
{
    if (plan->compute.engine != GILLNET_ENGINE_AUTO)
        return plan->compute.engine == GILLNET_ENGINE_GPU;
    return patterns_file_size(&plan->patterns) >= LARGE_LIST &&
           size_of_operands(&plan->walk) >= LARGE_INPUT;
}

bool search_prepare(const search_plan *plan, pattern_set *patterns)
{
    /* Each connection to the GPU adds to the time to start it, and the usual 8 double that. Files
     * that it unpacks at once need several. This cannot be set once there are other threads. */
    const bool has_many_files =
        plan->walk.operand_count > 1 || plan->walk.folders == FOLDERS_RECURSE;
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", has_many_files ? "4" : "1", false);
    /* libarchive converts each zip member's time. Without TZ, libc looks for the zone's file anew.
     */
    setenv("TZ", "UTC0", false);
    int device = plan->compute.device;
    gn_task starter = {0};
    if (will_use_gpu(plan))
        gn_task_start(&starter, start_gpu, &device);
    const bool loaded = patterns_load(&plan->patterns, plan->compute.threads, patterns);
    gn_task_wait(&starter);
    return loaded;
}
