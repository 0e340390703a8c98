/* Schedules a block's threads. Each runs until it has to wait, and a warp runs as far ahead of
 * the others as its barriers allow, so that a missing barrier gives a wrong answer. */
#include "threads.hpp"

#include "fiber.hpp"

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>

uint3 threadIdx, blockIdx, blockDim, gridDim;

namespace fake
{
namespace
{

constexpr uint64_t UNDEFINED_VALUE = 0xBADBADBADBADBAD5;

enum class exchange : uint8_t { fold, shuffle, match };

struct thread {
    fiber context;
    uint3 index;
    /* The warp-wide operation that it waits in. */
    exchange kind;
    unsigned mask;
    unsigned source_lane;
    combiner combine;
    uint64_t value;
    uint64_t result;
};

struct warp {
    unsigned live;
    unsigned waiting;
};

class ready_queue
{
  public:
    bool empty() const
    {
        return head == tail;
    }
    void push_front(unsigned id)
    {
        ids[--head % MAX_BLOCK_THREADS] = id;
    }
    void push_back(unsigned id)
    {
        ids[tail++ % MAX_BLOCK_THREADS] = id;
    }
    unsigned pop_front()
    {
        return ids[head++ % MAX_BLOCK_THREADS];
    }

  private:
    unsigned ids[MAX_BLOCK_THREADS];
    unsigned head, tail;
};

struct {
    const kernel *code;
    void **arguments;
    void *shared;
    fiber host;
    thread threads[MAX_BLOCK_THREADS];
    warp warps[MAX_BLOCK_THREADS / WARP_LANES];
    ready_queue ready;
    unsigned current;
    unsigned live;
    unsigned at_barrier[MAX_BLOCK_THREADS];
    unsigned at_barrier_count;
    unsigned votes;
} block;

void resume(fiber &from, unsigned id)
{
    block.current = id;
    threadIdx = block.threads[id].index;
    if (&from != &block.threads[id].context)
        switch_fiber(from, block.threads[id].context);
}

/* Returns when something has made this thread ready again. */
void run_others()
{
    fiber &self = block.threads[block.current].context;
    if (!block.ready.empty())
        resume(self, block.ready.pop_front());
    else if (block.live == 0)
        switch_fiber(self, block.host);
    else
        misuse("%s hangs in block %u: of %u threads, %u wait in __syncthreads() and the others for "
               "lanes that never come with the same mask",
               block.code->name, blockIdx.x, block.live, block.at_barrier_count);
}

void open_barrier_if_full()
{
    if (block.at_barrier_count != block.live)
        return;
    for (unsigned i = 0; i < block.at_barrier_count; i++) {
        block.threads[block.at_barrier[i]].result = block.votes;
        block.ready.push_back(block.at_barrier[i]);
    }
    block.at_barrier_count = 0;
    block.votes = 0;
}

uint64_t result_for(const thread &self, const thread *lanes, unsigned members)
{
    if (self.kind == exchange::shuffle)
        return members >> self.source_lane & 1 ? lanes[self.source_lane].value : UNDEFINED_VALUE;
    unsigned equal = 0;
    for (unsigned rest = members; rest; rest &= rest - 1)
        if (lanes[__builtin_ctz(rest)].value == self.value)
            equal |= rest & -rest;
    return equal;
}

void finish_exchange_if_full(unsigned warp_id, unsigned mask)
{
    warp &group = block.warps[warp_id];
    const unsigned members = mask & group.live;
    if ((group.waiting & members) != members)
        return;
    thread *lanes = &block.threads[size_t{warp_id} * WARP_LANES];
    const thread &first = lanes[__builtin_ctz(members)];
    uint64_t folded = first.value;
    for (unsigned rest = members; rest; rest &= rest - 1) {
        const thread &other = lanes[__builtin_ctz(rest)];
        if (other.mask != mask)
            return;
        if (other.kind != first.kind || other.combine != first.combine)
            misuse("%s: lanes of one mask are in different warp operations", block.code->name);
        if (first.combine && &other != &first)
            folded = first.combine(folded, other.value);
    }
    group.waiting &= ~members;
    for (unsigned i = WARP_LANES; i-- > 0;) {
        if (!(members >> i & 1))
            continue;
        lanes[i].result = first.combine ? folded : result_for(lanes[i], lanes, members);
        block.ready.push_front(warp_id * WARP_LANES + i);
    }
}

uint64_t join_exchange(exchange kind, unsigned mask, uint64_t value, combiner combine,
                       unsigned source_lane)
{
    if (!(mask >> lane() & 1))
        misuse("%s: lane %u is not in its own mask %#x", block.code->name, lane(), mask);
    thread &self = block.threads[block.current];
    self.kind = kind;
    self.mask = mask;
    self.value = value;
    self.combine = combine;
    self.source_lane = source_lane;
    block.warps[block.current / WARP_LANES].waiting |= 1u << lane();
    finish_exchange_if_full(block.current / WARP_LANES, mask);
    run_others();
    return self.result;
}

/* Those who waited for this thread no longer have to. */
void retire_thread()
{
    const unsigned warp_id = block.current / WARP_LANES;
    warp &group = block.warps[warp_id];
    group.live &= ~(1u << lane());
    block.live--;
    for (unsigned rest = group.waiting; rest; rest = (rest & (rest - 1)) & group.waiting)
        finish_exchange_if_full(warp_id,
                                block.threads[warp_id * WARP_LANES + __builtin_ctz(rest)].mask);
    open_barrier_if_full();
}

void thread_main()
{
    for (;;) {
        block.code->run(block.arguments);
        retire_thread();
        run_others();
    }
}

void run_block(unsigned thread_count, bool last_warp_first)
{
    const unsigned warp_count = (thread_count + WARP_LANES - 1) / WARP_LANES;
    for (unsigned i = 0; i < warp_count; i++) {
        const unsigned warp_id = last_warp_first ? warp_count - 1 - i : i;
        block.warps[warp_id] = warp{0, 0};
        for (unsigned j = 0; j < WARP_LANES && warp_id * WARP_LANES + j < thread_count; j++) {
            block.warps[warp_id].live |= 1u << j;
            block.ready.push_back(warp_id * WARP_LANES + j);
        }
    }
    block.live = thread_count;
    resume(block.host, block.ready.pop_front());
}

uint3 position(uint64_t index, uint3 shape)
{
    return uint3{unsigned(index % shape.x), unsigned(index / shape.x % shape.y),
                 unsigned(index / shape.x / shape.y)};
}

} // namespace

std::vector<kernel> &kernels()
{
    static auto *all = new std::vector<kernel>;
    return *all;
}

void misuse(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("stand-in driver: ", stderr);
    vfprintf(stderr, format, arguments);
    fputs("\n", stderr);
    va_end(arguments);
    abort();
}

void run_grid(const kernel &code, uint3 grid, uint3 shape, size_t shared_bytes, void **arguments)
{
    /* Exactly the size asked for, so that AddressSanitizer sees an overrun. */
    const std::unique_ptr<char[]> shared(new char[shared_bytes]);
    block.code = &code;
    block.arguments = arguments;
    block.shared = shared.get();
    gridDim = grid;
    blockDim = shape;

    const unsigned thread_count = shape.x * shape.y * shape.z;
    for (unsigned i = 0; i < thread_count; i++) {
        if (!block.threads[i].context.stack)
            start_fiber(block.threads[i].context, thread_main);
        block.threads[i].index = position(i, shape);
    }
    /* Last block first: a GPU promises no order, so nothing may count on the natural one. */
    for (uint64_t i = uint64_t{grid.x} * grid.y * grid.z; i-- > 0;) {
        blockIdx = position(i, grid);
        memset(block.shared, 0xCD, shared_bytes);
        run_block(thread_count, i % 2 != 0);
    }
}

void *dynamic_shared()
{
    return block.shared;
}

unsigned lane()
{
    return block.current % WARP_LANES;
}

void yield()
{
    block.ready.push_back(block.current);
    run_others();
}

unsigned block_barrier(bool vote)
{
    block.at_barrier[block.at_barrier_count++] = block.current;
    block.votes += vote;
    open_barrier_if_full();
    run_others();
    return unsigned(block.threads[block.current].result);
}

uint64_t warp_fold(unsigned mask, uint64_t value, combiner combine)
{
    return join_exchange(exchange::fold, mask, value, combine, 0);
}

uint64_t warp_shuffle(unsigned mask, uint64_t value, unsigned source_lane)
{
    return join_exchange(exchange::shuffle, mask, value, nullptr, source_lane);
}

unsigned warp_match(unsigned mask, uint64_t value)
{
    return unsigned(join_exchange(exchange::match, mask, value, nullptr, 0));
}

} // namespace fake
