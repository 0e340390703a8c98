/* Streams. Queued work runs only when something waits for it. */
#include "driver.hpp"

#include <deque>
#include <map>

namespace fake
{
namespace
{

constexpr size_t MAX_QUEUED = 1024;
constexpr uintptr_t LAST_DEFAULT_STREAM = 2; /* null, CU_STREAM_LEGACY and CU_STREAM_PER_THREAD */

struct queue {
    bool blocking = true; /* ordered with the default stream */
    std::deque<std::function<void()>> work;
};

/* Never destroyed: a program may free things while it exits. */
auto &streams = *new std::map<CUstream, queue>;
auto &default_stream = *new queue;

queue &created(CUstream stream)
{
    const auto found = streams.find(stream);
    if (found == streams.end())
        misuse("stream %p was destroyed, or never created", static_cast<void *>(stream));
    return found->second;
}

queue &queue_of(CUstream stream)
{
    return reinterpret_cast<uintptr_t>(stream) <= LAST_DEFAULT_STREAM ? default_stream
                                                                      : created(stream);
}

void finish(queue &stream)
{
    while (!stream.work.empty()) {
        const std::function<void()> work = std::move(stream.work.front());
        stream.work.pop_front();
        if (sticky_error() == CUDA_SUCCESS)
            work();
    }
}

/* The default stream and the blocking ones wait for each other. */
void finish_implied_work(const queue &stream)
{
    if (&stream == &default_stream) {
        for (auto &[handle, other] : streams)
            if (other.blocking)
                finish(other);
    } else if (stream.blocking) {
        finish(default_stream);
    }
}

} // namespace

void enqueue(CUstream stream, std::function<void()> work)
{
    queue &chosen = queue_of(stream);
    finish_implied_work(chosen);
    chosen.work.push_back(std::move(work));
    if (config.eager || chosen.work.size() > MAX_QUEUED)
        finish(chosen);
}

void finish_all_streams()
{
    finish(default_stream);
    for (auto &[handle, stream] : streams)
        finish(stream);
}

size_t live_streams()
{
    return streams.size();
}

/* Handles are never reused, so that one used after its destruction is noticed. */
CUresult stream_create(CUstream *stream, unsigned flags)
{
    static uintptr_t last = 0x1000;
    CUstream handle =
        reinterpret_cast<CUstream>(last += 16); /* NOLINT(performance-no-int-to-ptr) */
    streams[handle].blocking = !(flags & CU_STREAM_NON_BLOCKING);
    *stream = handle;
    return CUDA_SUCCESS;
}

CUresult stream_destroy(CUstream stream)
{
    finish(created(stream));
    streams.erase(stream);
    return CUDA_SUCCESS;
}

CUresult stream_synchronize(CUstream stream)
{
    finish_implied_work(queue_of(stream));
    finish(queue_of(stream));
    return CUDA_SUCCESS;
}

} // namespace fake
