/* The lives of flows: their time-outs and their limits. */
#include "ids/flows/flow.h"

/* TRANSACTION_MEMORY is a rough charge for a transaction and its lists. */
enum { POSITIONS_PER_FRAME = MAX_LAYERS, TRANSACTION_MEMORY = 1024 };

/* Smaller changes are not worth a write to the total that all threads share. A guess. */
enum { REPORTED_CHANGE = 32 * 1024 };

/* Suricata's default time-outs. */
enum { OPEN_TCP_SECONDS = 600, TCP_SECONDS = 60, ANSWERED_SECONDS = 300, UNANSWERED_SECONDS = 30 };

void tracker_init(tracker *self, const tracker_settings *settings, counters *counts,
                  void (*inspect)(void *, const inspection *), void *context)
{
    *self = (tracker){*settings, counts, inspect, context,
                      .parsers = {settings->wanted, settings->body_limit, counts, .now = 0}};
    TAILQ_INIT(&self->by_use);
}

static uint32_t timeout_seconds(const flow *each)
{
    if (each->ends.protocol == IPPROTO_TCP)
        return each->state == TCP_OPEN ? OPEN_TCP_SECONDS : TCP_SECONDS;
    return each->is_established ? ANSWERED_SECONDS : UNANSWERED_SECONDS;
}

static microseconds timeout_of(const flow *each)
{
    return SECONDS(timeout_seconds(each));
}

static bool is_icmp_error(const endpoints *ends)
{
    const uint16_t type = ends->ports[0];
    return ends->ip_version == 4 && is_icmp(ends) &&
           (type == 3 || type == 4 || type == 5 || type == 11 || type == 12);
}

/* The same for both directions, except in ESP. */
static endpoints key_of(const packet *next)
{
    endpoints ends = next->ends;
    if (ends.protocol == IPPROTO_ESP) { /* each direction is a flow, known by its SPI */
        memcpy(ends.ports, next->transport_header.bytes, sizeof ends.ports);
        return ends;
    }
    if (is_icmp(&ends)) {
        const int counterpart = icmp_counterpart(&ends);
        ends.ports[1] = counterpart < 0 ? UINT16_MAX : (uint16_t)counterpart;
    }
    return order_endpoints(&ends);
}

static int sender_of(const flow *each, const endpoints *ends)
{
    return ends->addresses[0] != each->ends.addresses[0] || ends->ports[0] != each->ends.ports[0];
}

static flow *start_flow(tracker *self, flow_slot *slot, const endpoints *key, const packet *first)
{
    flow *started = allocate_zeroed(sizeof *started);
    started->key = *key;
    started->ends = first->ends;
    started->first_time = first->time;
    /* Below 2^53, so that JSON's readers keep it exact. */
    started->id =
        (uint64_t)(first->time / SECONDS(1) & 0xffff) << 36 | (self->position.packet & 0xfffffffff);
    started->may_reverse = true;
    started->session.shared = &self->parsers;
    set_client(started, 0);
    started->hash = slot->hash;
    slot->flow = started;
    TAILQ_INSERT_TAIL(&self->by_use, started, link);
    self->counts->of[COUNT_FLOWS]++;
    return started;
}

static void end_flow(tracker *self, flow *ended, const char *reason)
{
    deliver_rest(self, ended);
    ended->end_position = self->position;
    ended->end_reason = reason;
    TAILQ_REMOVE(&self->by_use, ended, link);
    flow_table_remove(&self->flows, ended, ended->hash);
    self->memory -= ended->memory;
    PUSH(self->ended_flows, ended);
}

/* The same whether or not the bytes were abridged, since that varies from run to run. */
static size_t ordered_memory(const tracker *self, const stream *data)
{
    const size_t tail_size = self->settings.tail_size, size = data->ordered.size + data->abridged;
    return tail_size && size > tail_size ? 2 * size : data->ordered.capacity;
}

static void count_memory(tracker *self, flow *each)
{
    self->memory -= each->memory;
    each->memory = sizeof *each + each->session.parser_memory + each->session.field_memory +
                   each->session.open_transactions * TRANSACTION_MEMORY +
                   each->vars.indicator_memory;
    for (const side *host = each->sides; host < each->sides + 2; host++)
        each->memory += ordered_memory(self, &host->stream) + host->stream.waiting.memory;
    self->memory += each->memory;
}

void tracker_charge(tracker *self, flow_vars *vars, size_t size)
{
    flow *charged = (flow *)((char *)vars - offsetof(flow, vars));
    if (charged->end_reason)
        return;
    vars->indicator_memory += size;
    charged->memory += size;
    self->memory += size;
}

usage tracker_usage(const tracker *self)
{
    return (usage){self->flows.count, self->memory + transfers_memory(&self->parsers)};
}

static void shrink_to(tracker *self, uint64_t memory)
{
    while (tracker_usage(self).memory > memory) {
        self->counts->of[COUNT_MEMORY_LIMIT]++;
        if (TAILQ_EMPTY(&self->by_use))
            forget_transfers(&self->parsers);
        else
            end_flow(self, TAILQ_FIRST(&self->by_use), "forced");
    }
}

static void report_memory(tracker *self)
{
    memory_ceiling *ceiling = self->settings.ceiling;
    const uint64_t before = self->reported_memory, held = tracker_usage(self).memory;
    if (held < before + REPORTED_CHANGE && before < held + REPORTED_CHANGE)
        return;
    if (held > before && ceiling->held + (held - before) > ceiling->most)
        shrink_to(self, before);
    self->reported_memory = tracker_usage(self).memory;
    ceiling->held += self->reported_memory - before;
}

static flow_slot *slot_for(tracker *self, const packet *next)
{
    const endpoints key = key_of(next);
    flow_slot *slot = flow_table_get(&self->flows, &key);
    flow *known = slot->flow;
    if (!known) {
        start_flow(self, slot, &key, next);
        return slot;
    }
    const bool is_reused =
        is_tcp(&next->ends) && tcp_starts_anew(known, sender_of(known, &next->ends), next);
    if (!is_reused && next->time - known->last_time <= timeout_of(known)) {
        if (TAILQ_NEXT(known, link)) {
            TAILQ_REMOVE(&self->by_use, known, link);
            TAILQ_INSERT_TAIL(&self->by_use, known, link);
        }
        return slot;
    }
    end_flow(self, known, is_reused ? "tcp_reuse" : "timeout");
    slot = flow_table_get(&self->flows, &key);
    flow *started = start_flow(self, slot, &key, next);
    started->has_new_syn = is_reused; /* so its SYN was seen, even if this is only the answer */
    return slot;
}

void tracker_add(tracker *self, const packet *next)
{
    self->position =
        (position){next->frame_number * POSITIONS_PER_FRAME + next->ends.tunnel_depth, 0};
    self->parsers.now = next->time;
    if (!next->transport_header.bytes || is_icmp_error(&next->ends)) {
        self->inspect(self->context,
                      &(inspection){next->ends, next, .position = self->position,
                                    .time = next->time, .frame_number = next->frame_number,
                                    .is_first = true, .text = next->payload,
                                    .text_to = next->payload.size});
        return;
    }
    flow_slot *slot = slot_for(self, next);
    flow *current = slot->flow;
    const int sender = sender_of(current, &next->ends);
    current->sides[sender].packets++;
    current->sides[sender].bytes += next->frame_size;
    current->sides[sender].last_frame = next->frame_number;
    current->last_time = next->time;
    current->last_position = self->position.packet;
    current->is_flushed = false;
    if (is_tcp(&next->ends)) {
        tcp_add(self, current, sender, next);
    } else {
        current->is_established = current->sides[!sender].packets > 0;
        deliver_datagram(self, current, sender, next);
    }
    slot->last_time = next->time;
    slot->timeout_seconds = timeout_seconds(current);
    count_memory(self, current);
    report_memory(self);
}

static void move_past(tracker *self, uint64_t frame_number, const flow *each)
{
    self->position = (position){(frame_number + 1) * POSITIONS_PER_FRAME - 1, each->id};
    self->parsers.now = each->last_time;
}

/* A flow that is about to end has long left the cache. This is always inlined, because GCC drops a
 * call to a function that only prefetches. */
static inline __attribute__((always_inline)) void prefetch_flow(const flow *later)
{
    for (size_t at = 0; later && at < sizeof *later; at += CACHE_LINE)
        __builtin_prefetch((const char *)later + at, 1);
}

typedef struct expired_flow {
    uint64_t last_position;
    flow *flow;
} expired_flow;

static int compare_expired(const void *left, const void *right)
{
    const expired_flow *a = left, *b = right;
    return (a->last_position > b->last_position) - (a->last_position < b->last_position);
}

/* Every flow's clock is read, so that which ones end does not depend on their thread. They end in
 * the order of their use, since one may announce another, as in FTP. */
void tracker_expire(tracker *self, uint64_t frame_number, microseconds earliest,
                    microseconds latest)
{
    GN_VECTOR(expired_flow) expired = {0};
    for (size_t i = 0; i < self->flows.size; i++) {
        const flow_slot *each = &self->flows.slots[i];
        const microseconds idle = MAX(earliest - each->last_time, each->last_time - latest);
        if ((each->flow != NULL) & (idle > SECONDS(each->timeout_seconds)))
            PUSH(expired, (expired_flow){0, each->flow});
    }
    for (size_t i = 0; i < expired.count; i++) /* apart, so that the cache misses overlap */
        expired.items[i].last_position = expired.items[i].flow->last_position;
    SORT(expired, compare_expired);
    for (size_t i = 0; i < expired.count; i++) {
        prefetch_flow(i + 2 < expired.count ? expired.items[i + 2].flow : NULL);
        move_past(self, frame_number, expired.items[i].flow);
        end_flow(self, expired.items[i].flow, "timeout");
    }
    free(expired.items);
    flow_table_shrink(&self->flows);
    /* A connection that is never acknowledged is recognised only when it times out. */
    expire_transfers(&self->parsers, earliest - SECONDS(OPEN_TCP_SECONDS), latest);
    report_memory(self);
}

/* NULL if all the lists are at their ends. */
static const flow *take_longest_idle(const flow **heads, size_t count)
{
    const flow **first = heads;
    for (const flow **each = heads + 1; each < heads + count; each++) {
        if (*each && (!*first || (*each)->last_position < (*first)->last_position))
            first = each;
    }
    const flow *taken = *first;
    *first = taken ? TAILQ_NEXT(taken, link) : NULL;
    return taken;
}

uint64_t choose_evictions(const tracker *const *trackers, size_t count, usage limit,
                          microseconds now, usage *held, counters *counts)
{
    const flow **heads = allocate_zeroed(count * sizeof *heads);
    for (size_t i = 0; i < count; i++)
        heads[i] = TAILQ_FIRST(&trackers[i]->by_use);
    uint64_t cutoff = 0;
    while (held->flows > limit.flows || held->memory > limit.memory) {
        const counter reached = held->flows > limit.flows ? COUNT_FLOW_LIMIT : COUNT_MEMORY_LIMIT;
        const flow *evicted = take_longest_idle(heads, count);
        counts->of[reached] += !evicted || now - evicted->last_time <= timeout_of(evicted);
        cutoff = evicted ? evicted->last_position : EVERYTHING;
        *held = evicted ? (usage){held->flows - 1, held->memory - evicted->memory} : (usage){0};
    }
    free(heads);
    return cutoff;
}

void tracker_evict(tracker *self, uint64_t frame_number, uint64_t cutoff)
{
    for (flow *each; (each = TAILQ_FIRST(&self->by_use)) && each->last_position <= cutoff;) {
        prefetch_flow(TAILQ_NEXT(each, link));
        move_past(self, frame_number, each);
        end_flow(self, each, cutoff == EVERYTHING ? "shutdown" : "forced");
    }
    if (cutoff == EVERYTHING)
        forget_transfers(&self->parsers);
    report_memory(self);
}

void tracker_flush(tracker *self, uint64_t frame_number)
{
    for (flow *each = TAILQ_LAST(&self->by_use, flow_queue); each && !each->is_flushed;
         each = TAILQ_PREV(each, flow_queue, link)) {
        each->is_flushed = true;
        move_past(self, frame_number, each);
        deliver_early(self, each);
        count_memory(self, each);
    }
    report_memory(self);
}

void tracker_reconfigure(tracker *self, const tracker_settings *settings,
                         void (*revise)(transaction *open, const uint32_t *context),
                         const uint32_t *context)
{
    self->settings = *settings;
    self->parsers.wanted = settings->wanted;
    for (flow *each = TAILQ_FIRST(&self->by_use); each; each = TAILQ_NEXT(each, link)) {
        each->vars.has_shown_addresses = false;
        for (side *host = each->sides; host < each->sides + 2; host++) {
            stream_forget_marks(&host->stream);
            host->parsed += host->stream.abridged; /* rules may read it from now on */
            host->inspected += host->stream.abridged;
            host->searched += host->stream.abridged;
            host->stream.abridged = 0;
        }
        for (transaction *open = each->session.first; open; open = open->next)
            revise(open, context);
    }
}

void tracker_collect(tracker *self)
{
    self->retired_memory = 0;
    while (self->retired_transactions.count)
        transaction_free(self->retired_transactions.items[--self->retired_transactions.count]);
    for (size_t i = 0; i < self->ended_flows.count; i++) {
        flow *ended = self->ended_flows.items[i];
        if (is_logged(self->settings.events, EVENT_FLOW))
            log_flow(self, ended);
        if (ended->vars.indicators)
            table_free(ended->vars.indicators);
        free(ended->vars.indicators);
        free(ended->vars.variables.items);
        free(ended);
    }
    self->ended_flows.count = 0;
}

void tracker_free(tracker *self)
{
    tracker_collect(self);
    free(self->retired_transactions.items);
    free(self->ended_flows.items);
    free(self->updates.items);
    free(self->events.items);
    json_text_free(&self->text);
    buffer_free(&self->junction_text);
    flow_table_free(&self->flows);
    parser_context_free(&self->parsers);
}
