/* Streams and events. Queued work runs only when something waits for it. */
#include "driver.hpp"

#include <chrono>
#include <deque>
#include <map>
#include <memory>

namespace fake
{
namespace
{

constexpr size_t MAX_QUEUED = 1024;
constexpr uintptr_t LAST_DEFAULT_STREAM = 2; /* null, CU_STREAM_LEGACY and CU_STREAM_PER_THREAD */

using clock = std::chrono::steady_clock;

struct queue {
    bool blocking = true; /* ordered with the default stream */
    std::deque<std::function<void()>> work;
    uint64_t finished = 0;
};

/* A place in a queue. The first query says that it has not been reached; the next reaches it. */
struct mark {
    std::shared_ptr<queue> in;
    uint64_t position = 0;
};

struct stream_state {
    std::shared_ptr<queue> items;
    bool queried = false;
};

struct event_state {
    bool timed = false;
    mark recorded;
    bool queried = false;
    std::shared_ptr<clock::time_point> time;
};

/* Never destroyed: a program may free things while it exits. */
auto &streams = *new std::map<CUstream, stream_state>;
auto &events = *new std::map<CUevent, event_state>;
auto &default_stream = *new stream_state{std::make_shared<queue>()};

/* Handles are never reused, so that one used after its destruction is noticed. */
template <class Handle> Handle new_handle()
{
    static uintptr_t last = 0x1000;
    return reinterpret_cast<Handle>(last += 16); /* NOLINT(performance-no-int-to-ptr) */
}

template <class Map> auto &known(Map &map, typename Map::key_type handle)
{
    const auto found = map.find(handle);
    if (found == map.end())
        misuse("stream or event %p was destroyed, or never created", static_cast<void *>(handle));
    return found->second;
}

stream_state &state_of(CUstream stream)
{
    return reinterpret_cast<uintptr_t>(stream) <= LAST_DEFAULT_STREAM ? default_stream
                                                                      : known(streams, stream);
}

mark end_of(const stream_state &stream)
{
    return mark{stream.items, stream.items->finished + stream.items->work.size()};
}

bool is_reached(const mark &place)
{
    return !place.in || place.in->finished >= place.position;
}

void reach(const mark &place)
{
    while (!is_reached(place)) {
        const std::function<void()> work = std::move(place.in->work.front());
        place.in->work.pop_front();
        if (sticky_error() == CUDA_SUCCESS)
            work();
        place.in->finished++;
    }
}

CUresult query(const mark &place, bool &queried)
{
    queried = !queried && !is_reached(place);
    if (queried)
        return CUDA_ERROR_NOT_READY;
    reach(place);
    return CUDA_SUCCESS;
}

/* The default stream and the blocking ones wait for each other. */
void finish_implied_work(const stream_state &stream)
{
    if (&stream == &default_stream) {
        for (const auto &[handle, other] : streams)
            if (other.items->blocking)
                reach(end_of(other));
    } else if (stream.items->blocking) {
        reach(end_of(default_stream));
    }
}

} // namespace

void enqueue(CUstream stream, std::function<void()> work)
{
    const stream_state &state = state_of(stream);
    finish_implied_work(state);
    state.items->work.push_back(std::move(work));
    if (config.eager || state.items->work.size() > MAX_QUEUED)
        reach(end_of(state));
}

void finish_all_streams()
{
    reach(end_of(default_stream));
    for (const auto &[handle, stream] : streams)
        reach(end_of(stream));
}

size_t live_streams_and_events()
{
    return streams.size() + events.size();
}

CUresult stream_create(CUstream *stream, unsigned flags)
{
    auto items = std::make_shared<queue>();
    items->blocking = !(flags & CU_STREAM_NON_BLOCKING);
    CUstream handle = new_handle<CUstream>();
    streams[handle].items = std::move(items);
    *stream = handle;
    return CUDA_SUCCESS;
}

CUresult stream_destroy(CUstream stream)
{
    reach(end_of(known(streams, stream)));
    streams.erase(stream);
    return CUDA_SUCCESS;
}

CUresult stream_synchronize(CUstream stream)
{
    finish_implied_work(state_of(stream));
    reach(end_of(state_of(stream)));
    return CUDA_SUCCESS;
}

CUresult stream_query(CUstream stream)
{
    return query(end_of(state_of(stream)), state_of(stream).queried);
}

CUresult stream_wait_event(CUstream stream, CUevent event, unsigned)
{
    enqueue(stream, [place = known(events, event).recorded] { reach(place); });
    return CUDA_SUCCESS;
}

CUresult event_create(CUevent *event, unsigned flags)
{
    CUevent handle = new_handle<CUevent>();
    events[handle].timed = !(flags & CU_EVENT_DISABLE_TIMING);
    *event = handle;
    return CUDA_SUCCESS;
}

CUresult event_destroy(CUevent event)
{
    known(events, event);
    events.erase(event);
    return CUDA_SUCCESS;
}

CUresult event_record(CUevent event, CUstream stream)
{
    event_state &state = known(events, event);
    state.time = std::make_shared<clock::time_point>();
    enqueue(stream, [time = state.time] { *time = clock::now(); });
    state.recorded = end_of(state_of(stream));
    state.queried = false;
    return CUDA_SUCCESS;
}

CUresult event_synchronize(CUevent event)
{
    reach(known(events, event).recorded);
    return CUDA_SUCCESS;
}

CUresult event_query(CUevent event)
{
    event_state &state = known(events, event);
    return query(state.recorded, state.queried);
}

CUresult event_elapsed(float *milliseconds, CUevent start, CUevent end)
{
    const event_state &first = known(events, start);
    const event_state &last = known(events, end);
    if (!first.timed || !last.timed || !first.time || !last.time)
        return CUDA_ERROR_INVALID_HANDLE;
    if (!is_reached(first.recorded) || !is_reached(last.recorded))
        return CUDA_ERROR_NOT_READY;
    *milliseconds = std::chrono::duration<float, std::milli>(*last.time - *first.time).count();
    return CUDA_SUCCESS;
}

} // namespace fake
