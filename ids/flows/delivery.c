/* Decides when a flow's bytes go to its parser and to detection.
 *
 * How often a rule alerts depends on where a stream is cut into chunks, so the timing is
 * Suricata's: bytes are parsed when they are acknowledged, and inspected with their sender's next
 * packet, once a message has ended, CHUNK_SIZE of them are waiting or the client has hung up. */
#include "ids/flows/flow.h"

/* The default of Suricata's `toserver-chunk-size` and `toclient-chunk-size`. */
enum { CHUNK_SIZE = 2560 };

typedef enum urgency { WHEN_READY, AT_ONCE } urgency;

static bool feeds_rules(const tracker *owner, const flow *self)
{
    return owner->settings.wanted && self->state != TCP_UNTRACKED && !is_encrypted(self);
}

/* ---- Inspection: cutting what is new out of a side, and passing it to detection ---- */

static uint64_t stream_size(const side *host)
{
    return host->is_started + host->stream.highest + host->has_fin; /* SYN and FIN count */
}

/* `cause` is the packet, or NULL. The caller adds the bytes that are to be inspected. */
static inspection describe(const tracker *owner, flow *self, int sender, const packet *cause)
{
    const session *app = &self->session;
    const side *client = &self->sides[self->client], *server = &self->sides[!self->client];
    side *host = &self->sides[sender];
    return (inspection){
        .ends = cause    ? cause->ends
                : sender ? reverse_endpoints(&self->ends)
                         : self->ends,
        .packet = cause,
        .vars = &self->vars,
        .flow = {.id = self->id,
                 .packets = {client->packets, server->packets},
                 .bytes = {client->bytes, server->bytes},
                 .stream_sizes = {stream_size(client), stream_size(server)},
                 .start = self->first_time,
                 .age = (uint32_t)(self->last_time / SECONDS(1) - self->first_time / SECONDS(1)),
                 .app_proto = app->app_proto,
                 .detected = {app->detected[TO_SERVER], app->detected[TO_CLIENT]},
                 .is_established = self->is_established,
                 .has_streams = self->state != TCP_UNTRACKED},
        .position = owner->position,
        .time = self->last_time,
        .frame_number = host->last_frame,
        .direction = direction_of(self, sender),
        .is_first = cause && host->packets == 1,
        .is_encrypted = is_encrypted(self),
        .held_segments = &host->held_segments};
}

static bool has_new_state(const session *app, direction dir)
{
    return app->tls_state != app->queued_tls_states[dir] && is_wanted(app, FIELD_TLS_STATE);
}

/* New stream data requeues every open transaction, because a rule may test both. */
static void gather_updates(tracker *owner, session *app, inspection *ready)
{
    const direction dir = ready->direction;
    const bool requeues_all = ready->chunk.size || has_new_state(app, dir);
    app->queued_tls_states[dir] = app->tls_state;
    owner->updates.count = 0;
    for (transaction *open = app->first; open; open = open->next) {
        struct transaction_half *half = &open->halves[dir];
        const struct transaction_half *other = &open->halves[!dir];
        const bool was_begun = half->queued || half->queued_progress != PROGRESS_NONE;
        if (half->absent || half->queued_progress == PROGRESS_DONE ||
            (half->queued == half->fields.count && half->queued_progress == half->progress &&
             !requeues_all))
            continue;
        PUSH(owner->updates,
             (update){open,
                      (uint32_t)half->queued,
                      (uint32_t)half->fields.count,
                      (uint32_t)other->fields.count,
                      half->progress,
                      other->progress,
                      !was_begun,
                      app->tls_state,
                      {open->halves[TO_SERVER].lacks_head, open->halves[TO_CLIENT].lacks_head}});
        half->queued = half->fields.count;
        half->queued_progress = half->progress;
    }
    app->has_updates[dir] = false;
    ready->updates = owner->updates.items;
    ready->update_count = owner->updates.count;
    for (transaction *retired; (retired = session_take_retired(app));) {
        PUSH(owner->retired_transactions, retired);
        owner->retired_memory += field_memory_of(retired);
    }
}

static void emit(tracker *owner, flow *self, int sender, inspection *ready)
{
    side *host = &self->sides[sender];
    ready->is_recognized =
        !host->is_recognized && ready->flow.detected[ready->direction] != PROTOCOL_UNKNOWN;
    host->is_recognized |= ready->is_recognized;
    if (self->session.has_completions)
        log_transactions(owner, self, ready);
    if (self->session.has_updates[ready->direction] || ready->chunk.size ||
        has_new_state(&self->session, ready->direction))
        gather_updates(owner, &self->session, ready);
    const bool has_work = ready->packet || ready->chunk.size || ready->text.size ||
                          ready->update_count || ready->is_recognized;
    if (has_work && ready->flow.packets[ready->direction])
        owner->inspect(owner->context, ready);
}

static uint64_t back_from(uint64_t offset, size_t distance)
{
    return offset - MIN(offset, distance);
}

static void cut_chunk(const tracker *owner, flow *self, side *host, urgency when, inspection *ready)
{
    bool *message_ended = &self->session.message_ended[ready->direction];
    const uint64_t end =
        when == AT_ONCE ? stream_end(&host->stream) : stream_ready_end(&host->stream);
    const bool is_due = when == AT_ONCE || *message_ended || self->is_closing;
    if (end < host->inspected + (is_due ? 1 : CHUNK_SIZE))
        return;
    ready->chunk =
        stream_view(&host->stream, back_from(host->inspected, owner->settings.rule_lookback), end);
    ready->chunk_offset = end - ready->chunk.size;
    ready->lookback = ready->chunk.size - (end - host->inspected);
    ready->follows_message = host->follows_message;
    host->follows_message = *message_ended;
    host->inspected = end;
    *message_ended = false;
}

/* A message often ends in LF, and its alert need not wait for the next. */
uint64_t end_of_decided(const tracker *owner, const side *host)
{
    const uint64_t end = stream_end(&host->stream);
    const uint64_t decided = MAX(host->searched, back_from(end, owner->settings.word_lookahead));
    if (!owner->settings.words_lack_lf_and_nul || decided >= end)
        return decided;
    span rest = stream_view(&host->stream, decided, end);
    while (rest.size && rest.bytes[rest.size - 1] && rest.bytes[rest.size - 1] != '\n')
        rest.size--;
    return decided + rest.size;
}

/* An indicator alerts once a flow. A client's bytes wait for their chunk while they may hold a host
 * or a URL, so that the alert names that field, and not the payload. */
static bool awaits_fields(const tracker *owner, const flow *self, const side *host)
{
    if (!owner->settings.indicators || host != &self->sides[self->client] ||
        !feeds_rules(owner, self))
        return false;
    const protocol known = self->session.app_proto;
    return known == PROTOCOL_UNKNOWN
               ? may_name_a_host(stream_view(&host->stream, host->parsed, UINT64_MAX))
               : self->session.state && (known == PROTOCOL_HTTP || known == PROTOCOL_TLS);
}

static void cut_text(const tracker *owner, const flow *self, side *host, urgency when,
                     inspection *ready)
{
    const size_t lookback = owner->settings.word_lookback;
    const uint64_t end = stream_end(&host->stream);
    host->searched += host->stream.abridged;
    host->stream.abridged = 0;
    uint64_t decided = when == AT_ONCE ? end : end_of_decided(owner, host);
    if (awaits_fields(owner, self, host))
        decided = MIN(decided, host->inspected);
    /* Each search repeats the lookback. For very long words, wait until an eighth as much is new,
     * or tiny segments would take quadratic time. The share is a guess. */
    if (decided <= host->searched ||
        (when == WHEN_READY && (decided - host->searched) * 8 + FREE_LOOKBACK < lookback))
        return;
    ready->text = stream_view(&host->stream, back_from(host->searched, lookback), end);
    ready->text_from = ready->text.size - (end - host->searched);
    ready->text_to = ready->text.size - (end - decided);
    host->searched = decided;
}

/* An expression needs its whole line. One that is searched before its end has come is kept, and
 * searched again for the matches that end later. */
static void cut_lines(const tracker *owner, side *host, urgency when, inspection *ready)
{
    const uint64_t start = MAX(host->line_start, host->stream.base);
    const uint64_t end = stream_end(&host->stream);
    const span added = stream_view(&host->stream, MAX(start, host->line_checked), end);
    const uint8_t *lf = added.size ? memrchr(added.bytes, '\n', added.size) : NULL;
    host->line_start = lf ? end - (uint64_t)(added.bytes + added.size - lf - 1) : start;
    host->line_checked = end;
    if (end - host->line_start > MAX_LINE_LENGTH) {
        owner->counts->of[COUNT_LINE_LIMIT]++;
        host->line_start = end;
    }
    const uint64_t decided = when == AT_ONCE ? end : host->line_start;
    if (decided <= MAX(start, host->searched))
        return;
    ready->text = stream_view(&host->stream, start, decided);
    ready->text_from = MAX(start, host->searched) - start;
    ready->text_to = ready->text.size;
    host->searched = decided;
}

static void inspect_side(tracker *owner, flow *self, int sender, urgency when, inspection *ready)
{
    side *host = &self->sides[sender];
    const uint64_t end = stream_end(&host->stream);
    uint64_t needed = end;
    if (feeds_rules(owner, self)) {
        /* Past the depth Suricata inspects single segments, so each is a chunk of its own. */
        cut_chunk(owner, self, host, host->is_too_deep ? AT_ONCE : when, ready);
        needed = MIN(host->parsed, back_from(host->inspected, owner->settings.rule_lookback));
    } else {
        host->parsed = host->inspected = end;
    }
    if (owner->settings.words_need_lines) {
        cut_lines(owner, host, when, ready);
        needed = MIN(needed, host->line_start);
    } else if (owner->settings.word_lookback) {
        cut_text(owner, self, host, when, ready);
        needed = MIN(needed, back_from(host->searched, owner->settings.word_lookback));
    }
    emit(owner, self, sender, ready);
    if (owner->settings.tail_size)
        stream_add_to_tail(&host->stream, (span){0}, owner->settings.tail_size);
    else
        stream_release(&host->stream, needed, host->follows_message && host->inspected == end);
}

static void inspect_without_packet(tracker *owner, flow *self, int sender)
{
    const side *host = &self->sides[sender];
    if (owner->settings.tail_size && stream_is_tail(&host->stream, owner->settings.tail_size) &&
        host->searched == stream_end(&host->stream))
        return;
    inspection ready = describe(owner, self, sender, NULL);
    ready.flow.is_established |= self->state >= TCP_OPEN;
    inspect_side(owner, self, sender, AT_ONCE, &ready);
}

static void inspect_both_sides(tracker *owner, flow *self)
{
    inspect_without_packet(owner, self, self->client);
    inspect_without_packet(owner, self, !self->client);
}

/* ---- The life of a session. Parsing and inspection take turns from here on. ---- */

static void close_session(tracker *owner, flow *self)
{
    session_finish(&self->session);
    inspect_both_sides(owner, self);
}

static void acknowledge_everything(flow *self)
{
    for (side *host = self->sides; host < self->sides + 2; host++)
        host->stream.acknowledged = MAX(host->stream.acknowledged, stream_end(&host->stream));
}

/* After STARTTLS, CONNECT or an upgrade: closes the old session, and parses on in a new one. */
static void switch_protocol(tracker *owner, flow *self, int first)
{
    session *app = &self->session;
    upgrade asked = session_take_upgrade(app);
    close_session(owner, self);
    *app = (session){.shared = app->shared, .ends = app->ends};
    session_upgrade(app, &asked);
    self->sides[0].is_recognized = self->sides[1].is_recognized = self->may_reverse = false;
    parse_streams(owner, self, first);
}

/* Rules get what has come so far, acknowledged or not. From then on only lists read the flow. */
static void stop_at_encryption(tracker *owner, flow *self, int first)
{
    acknowledge_everything(self);
    parse_streams(owner, self, first);
    close_session(owner, self);
    self->session.phase = PHASE_ENCRYPTED;
    owner->counts->of[COUNT_ENCRYPTED]++;
    for (int i = 0; i < 2 && !owner->settings.word_lookback; i++)
        stream_free(&self->sides[i].stream);
}

/* Parses what is ready, and takes the session through the phases that its parser asks for. */
static void advance_session(tracker *owner, flow *self, int first)
{
    if (!feeds_rules(owner, self))
        return;
    parse_streams(owner, self, first);
    if (self->session.phase == PHASE_SWITCHING)
        switch_protocol(owner, self, first);
    if (self->session.phase == PHASE_ENCRYPTING)
        stop_at_encryption(owner, self, first);
}

static void parse_everything(tracker *owner, flow *self)
{
    /* Of two unacknowledged directions, the one that spoke last is taken to be the answer. */
    const int first = self->sides[0].last_frame > self->sides[1].last_frame;
    advance_session(owner, self, first);
    acknowledge_everything(self);
    advance_session(owner, self,
                    self->session.app_proto == PROTOCOL_UNKNOWN ? self->client : first);
}

/* Requests that are never answered would pile up, so the parser starts afresh. */
static void limit_transactions(tracker *owner, flow *self)
{
    session *app = &self->session;
    if (app->open_transactions <= MAX_OPEN_TRANSACTIONS)
        return;
    inspect_both_sides(owner, self);
    if (app->open_transactions <= MAX_OPEN_TRANSACTIONS)
        return;
    owner->counts->of[COUNT_TRANSACTION_LIMIT]++;
    close_session(owner, self);
    session_start(app, app->app_proto);
}

/* Whether a stream that only lists read is left with nothing to search, and nothing to drop. */
static bool is_settled(const tracker *owner, const side *host, const packet *segment,
                       const arrival *how)
{
    return (segment->has_no_word || segment->payload.size == 0) && how->start.text.size == 0 &&
           stream_is_tail(&host->stream, owner->settings.tail_size) &&
           end_of_decided(owner, host) == host->searched;
}

void deliver_segment(tracker *owner, flow *self, int sender, const packet *segment,
                     const arrival *how)
{
    if (owner->settings.tail_size && is_settled(owner, &self->sides[sender], segment, how))
        return;
    /* The segment that shows a flow to be encrypted is the last that rules see. */
    const bool was_encrypted = is_encrypted(self);
    const bool was_fed = feeds_rules(owner, self);
    /* Data in a SYN waits for the handshake's end, or rules for established flows would miss it. */
    if (self->is_established || segment->payload.size)
        advance_session(owner, self, !sender);
    inspection ready = describe(owner, self, sender, segment);
    ready.is_encrypted = was_encrypted;
    ready.is_reassembled = how->is_reassembled && was_fed;
    ready.is_in_order = how->is_in_order;
    ready.payload_offset = how->offset;
    ready.text = how->start.text;
    ready.text_from = how->start.from;
    ready.text_to = how->start.to;
    inspect_side(owner, self, sender, WHEN_READY, &ready);
    if (!how->is_reassembled && segment->payload.size && owner->settings.word_lookback) {
        ready = describe(owner, self, sender, NULL);
        ready.text = segment->payload;
        ready.text_to = segment->payload.size;
        emit(owner, self, sender, &ready);
    }
    limit_transactions(owner, self);
}

void deliver_datagram(tracker *owner, flow *self, int sender, const packet *datagram)
{
    session *app = &self->session;
    if (datagram->has_no_word) /* only lists would read it */
        return;
    if (owner->settings.wanted && self->ends.protocol == IPPROTO_UDP && datagram->payload.size)
        parse_datagram(self, sender, datagram->payload);
    inspection ready = describe(owner, self, sender, datagram);
    if (app->app_proto == PROTOCOL_UNKNOWN) /* the other direction may still be recognised */
        ready.flow.app_proto = app->detected[ready.direction];
    ready.text = datagram->payload;
    ready.text_to = datagram->payload.size;
    emit(owner, self, sender, &ready);
}

void deliver_across_hole(tracker *owner, flow *self, int sender)
{
    side *host = &self->sides[sender];
    stream *data = &host->stream;
    data->acknowledged = MAX(data->acknowledged, stream_end(data));
    advance_session(owner, self, sender);
    inspect_without_packet(owner, self, sender);
    if (data->waiting.sorted.count == 0) /* it turned out to be encrypted */
        return;
    const uint64_t resumed = data->waiting.sorted.items[0].offset;
    if (feeds_rules(owner, self) && !host->is_too_deep)
        session_skip(&self->session, direction_of(self, sender), resumed - stream_end(data));
    stream_skip_hole(data);
    host->parsed = host->inspected = host->searched = resumed;
    owner->counts->of[COUNT_GAPS]++;
}

void deliver_early(tracker *owner, flow *self)
{
    for (int i = 0; i < 2; i++) {
        const stream *data = &self->sides[i].stream;
        while (data->waiting.sorted.count &&
               data->acknowledged >= data->waiting.sorted.items[0].offset)
            deliver_across_hole(owner, self, i);
    }
    parse_everything(owner, self);
    session_publish_early(&self->session);
    inspect_both_sides(owner, self);
}

void deliver_rest(tracker *owner, flow *self)
{
    const int order[] = {self->client, !self->client};
    for (int i = 0; i < 2; i++) {
        while (self->sides[order[i]].stream.waiting.sorted.count) {
            deliver_across_hole(owner, self, order[i]);
            limit_transactions(owner, self);
        }
    }
    parse_everything(owner, self);
    /* A request whose last bytes were lost must not pass for a whole one. */
    const side *client = &self->sides[self->client];
    const uint64_t end = stream_end(&client->stream);
    const uint64_t sent =
        client->has_fin ? client->fin_offset : back_from(client->stream.acknowledged, 1);
    if (sent > end && feeds_rules(owner, self) && !client->is_too_deep)
        session_skip(&self->session, TO_SERVER, sent - end);
    close_session(owner, self);
    stream_free(&self->sides[0].stream);
    stream_free(&self->sides[1].stream);
}
