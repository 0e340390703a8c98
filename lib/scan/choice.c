#include "lib/scan/choice.h"

#include "lib/base/status.h"
#include "lib/base/threads.h"

/* The saving that repays each step, which cannot be timed before it is taken. The CPU works on
 * while the GPU starts, but a process also takes longer to end once it has used one. */
#define DRIVER_SECONDS 0.45
#define UPLOAD_SECONDS 0.05
#define SWITCH_SECONDS 0.001

/* With more hits for each byte than this, sorting and delivering them take most of the time. */
#define DENSE 0.05

/* Fewer bytes are timed with cold caches. */
#define LEAST_SAMPLE 1e6

enum {
    /* For each thread: the GPU's blocks that are not timed, since they also allocate its buffers.
     */
    WARM_UP_BLOCKS = 8,
    /* One block in this many goes to the slower engine, so that its cost stays known. */
    TRIAL_PERIOD = 128
};

void gn_choice_begin_scan(struct gn_choice *choice)
{
    choice->may_use_gpu = choice->requested == GILLNET_ENGINE_GPU;
    choice->effort = (struct gn_effort){0};
    if (choice->state == GN_GPU_WANTED)
        choice->state = GN_GPU_UNTRIED;
}

const struct gn_engine *gn_choose_engine(struct gn_choice *choice, size_t thread)
{
    bool on_gpu = choice->may_use_gpu;
    if (on_gpu && choice->requested == GILLNET_ENGINE_AUTO)
        on_gpu = (choice->gpu_cost < choice->cpu_cost) != (++choice->choices % TRIAL_PERIOD == 0);
    return on_gpu ? choice->gpus.engines[thread % choice->gpus.count] : &choice->cpu.engine;
}

struct gn_gpu_start gn_start_gpu(const struct gn_choice *choice, gillnet_error *error)
{
    struct gn_gpu_start start = {.seconds = gn_seconds()};
    uint64_t left = choice->devices;
    do {
        const int ordinal = left ? (int)gn_lowest_bit(left) : choice->device;
        start.status = gn_cuda_open(choice->cpu.engine.dict, ordinal,
                                    &start.gpus.engines[start.gpus.count++], error);
        left &= left - 1;
    } while (left && start.status == GILLNET_OK);
    start.seconds = gn_seconds() - start.seconds;
    return start;
}

gillnet_status gn_choice_add_gpu(struct gn_choice *choice, const struct gn_gpu_start *start)
{
    choice->start_seconds += start->seconds;
    if (start->status == GILLNET_OK) {
        choice->gpus = start->gpus;
        choice->state = GN_GPU_READY;
    }
    return start->status;
}

/* A slow block may only have been interrupted, so it counts for at most twice the usual. */
static void update_cost(double *cost, double sample)
{
    *cost = *cost > 0 ? (7 * *cost + GN_MIN(sample, 2 * *cost)) / 8 : sample;
}

static void consider_starting(struct gn_choice *choice, double saving)
{
    const int ordinal = choice->devices ? (int)gn_lowest_bit(choice->devices) : choice->device;
    /* A scanner that has done much is likely to be given as much again. */
    const double expected = GN_MAX(saving, choice->missed_seconds);
    if (expected > DRIVER_SECONDS || (expected > UPLOAD_SECONDS && gn_cuda_is_started(ordinal)))
        choice->state = GN_GPU_WANTED;
}

void gn_choice_learn(struct gn_choice *choice, const struct gn_block *block, uint64_t remaining,
                     size_t threads)
{
    const double bytes = block->found.searched.end - block->found.searched.begin;
    if (choice->requested != GILLNET_ENGINE_AUTO || choice->state == GN_GPU_GIVEN_UP || bytes == 0)
        return;
    const double cost = (block->read_seconds + block->match_seconds) / bytes;
    if (block->on_gpu) {
        if (++choice->gpu_blocks > WARM_UP_BLOCKS * threads)
            update_cost(&choice->gpu_cost, cost);
        return;
    }
    update_cost(&choice->cpu_cost, cost);
    struct gn_effort *effort = &choice->effort;
    effort->bytes += bytes;
    effort->hits += block->found.detail == GN_COUNT ? 0 : (double)block->found.count;
    effort->match_seconds += block->match_seconds;
    if (effort->bytes < LEAST_SAMPLE * (double)threads || effort->hits > DENSE * effort->bytes)
        return;
    /* At best, the GPU saves all of the matching. */
    const double saved_by_byte = effort->match_seconds / effort->bytes / (double)threads;
    const double saving = saved_by_byte * (double)remaining;
    choice->missed_seconds += saved_by_byte * bytes;
    if (choice->state == GN_GPU_READY)
        choice->may_use_gpu |= saving > SWITCH_SECONDS;
    else if (choice->state == GN_GPU_UNTRIED && saving > SWITCH_SECONDS)
        consider_starting(choice, saving);
}

void gn_choice_give_up(struct gn_choice *choice, const gillnet_error *why)
{
    if (why && choice->state != GN_GPU_GIVEN_UP)
        gn_write_error(&choice->warning, "%.900s; the CPU does the work", why->message);
    choice->state = GN_GPU_GIVEN_UP;
    choice->may_use_gpu = false;
}
