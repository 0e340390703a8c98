/* A TCP connection's handshake, holes and end. */
#include "ids/flows/flow.h"

/* A capture may show an acknowledgment before its data, so a hole is given some time to fill.
 * How long is a guess. */
enum { HOLE_PATIENCE_PACKETS = 16, HOLE_PATIENCE_SECONDS = 1, HOLE_PATIENCE_BYTES = 1024 * 1024 };

static bool has_flags(const packet *segment, uint8_t flags)
{
    return (tcp_flags(segment) & (TCP_SYN | TCP_ACK | TCP_RST)) == flags;
}

bool tcp_starts_anew(const flow *self, int sender, const packet *segment)
{
    if (has_flags(segment, TCP_SYN | TCP_ACK))
        return self->has_new_syn && tcp_acknowledgment(segment) == self->new_syn_sequence + 1;
    const bool is_over = self->state == TCP_ENDED || self->state == TCP_UNTRACKED ||
                         (self->sides[0].has_fin && self->sides[1].has_fin);
    return has_flags(segment, TCP_SYN) && is_over &&
           tcp_sequence(segment) + 1 != self->sides[sender].stream.first_sequence;
}

static void start_side(side *host, uint32_t first_sequence)
{
    if (host->stream.highest == 0)
        host->stream.first_sequence = first_sequence;
    host->is_started = true;
}

static void take_syn(flow *self, int sender, uint32_t sequence)
{
    side *host = &self->sides[sender];
    if (self->state == TCP_UNTRACKED) {
        set_client(self, sender);
        self->state = TCP_OPENING;
        self->may_reverse = self->has_new_syn = false;
    }
    if (self->state == TCP_OPENING) {
        start_side(host, sequence + 1);
    } else if (sequence + 1 != host->stream.first_sequence) {
        /* Anyone can forge a SYN: only an answer to it shows that the old connection is gone. */
        self->has_new_syn = true;
        self->new_syn_sequence = sequence;
    }
}

static void take_answer(const tracker *owner, flow *self, int sender, const packet *segment)
{
    if (self->state == TCP_UNTRACKED && (owner->settings.midstream || self->has_new_syn))
        take_syn(self, !sender, tcp_acknowledgment(segment) - 1);
    if (self->state != TCP_OPENING && self->state != TCP_ANSWERED)
        return;
    self->has_several_answers |=
        self->state == TCP_ANSWERED &&
        self->sides[sender].stream.first_sequence != tcp_sequence(segment) + 1;
    start_side(&self->sides[sender], tcp_sequence(segment) + 1);
    start_side(&self->sides[!sender], tcp_acknowledgment(segment));
    self->state = TCP_ANSWERED;
}

static void take_ordinary(const tracker *owner, flow *self, int sender, const packet *segment)
{
    side *host = &self->sides[sender];
    side *peer = &self->sides[!sender];
    const bool has_ack = tcp_flags(segment) & TCP_ACK;
    /* With midstream, a SYN whose answer was not captured is no worse than no SYN. */
    const bool opens =
        self->state == TCP_ANSWERED || (self->state < TCP_ANSWERED && owner->settings.midstream);
    if (opens && has_ack && self->has_several_answers && sender == self->client)
        start_side(peer, tcp_acknowledgment(segment));
    if (opens && has_ack)
        self->state = TCP_OPEN;
    /* Lists are searched in every stream, with a handshake or without. */
    if (self->state != TCP_OPEN && !owner->settings.word_lookback)
        return;
    if (!host->is_started)
        start_side(host, tcp_sequence(segment));
    if (!peer->is_started && has_ack)
        start_side(peer, tcp_acknowledgment(segment));
}

/* SMB's responses mean nothing without their requests, so one side must not run ahead for long
 * while the other waits behind a hole. */
static bool keeps_in_step(const flow *self)
{
    return self->session.state && self->session.app_proto == PROTOCOL_SMB;
}

static void check_hole(tracker *owner, flow *self, int sender)
{
    side *host = &self->sides[sender];
    const pieces *waiting = &host->stream.waiting;
    while (waiting->sorted.count) {
        const bool is_lost = host->stream.acknowledged >= waiting->sorted.items[0].offset;
        const bool is_full =
            waiting->sorted.count > MAX_WAITING_SEGMENTS || waiting->memory > MAX_WAITING_BYTES;
        if (is_lost && host->hole_packets++ == 0)
            host->hole_time = self->last_time;
        const bool is_overdue =
            waiting->memory > HOLE_PATIENCE_BYTES ||
            (keeps_in_step(self) && host->hole_packets > 1) ||
            (host->hole_packets > HOLE_PATIENCE_PACKETS &&
             self->last_time - host->hole_time > SECONDS(HOLE_PATIENCE_SECONDS));
        if (!is_full && !(is_lost && is_overdue))
            return;
        owner->counts->of[COUNT_SEGMENT_LIMIT] += !is_lost;
        deliver_across_hole(owner, self, sender);
    }
    host->hole_packets = 0;
}

/* A reset counts only where the receiver expects it, and a FIN once all before it has come. */
static bool is_over(const flow *self, int sender, const packet *segment)
{
    const side *host = &self->sides[sender];
    const side *peer = &self->sides[!sender];
    if (!is_encrypted(self) &&
        (host->stream.waiting.sorted.count || peer->stream.waiting.sorted.count))
        return false;
    if (tcp_flags(segment) & TCP_RST) {
        const int64_t ahead = stream_offset(&host->stream, tcp_sequence(segment)) -
                              (int64_t)stream_end(&host->stream);
        return !host->is_started || is_encrypted(self) || ahead == 0 || ahead == host->has_fin;
    }
    return host->has_fin && peer->has_fin &&
           (is_encrypted(self) || (stream_end(&host->stream) >= host->fin_offset &&
                                   stream_end(&peer->stream) >= peer->fin_offset));
}

static bool ends_in_urgent_byte(const packet *segment)
{
    return (tcp_flags(segment) & TCP_URG) &&
           load16(segment->transport_header.bytes + 18) == segment->payload.size;
}

static void add_payload(tracker *owner, side *host, uint32_t sequence, const packet *segment,
                        arrival *how)
{
    stream *data = &host->stream;
    if (ends_in_urgent_byte(segment)) {
        how->is_reassembled = stream_add_urgent(data, sequence, segment->payload);
        return;
    }
    how->offset = stream_end(data);
    how->is_in_order = stream_offset(data, sequence) == (int64_t)how->offset;
    if (!segment->has_no_word)
        how->is_reassembled = stream_add(data, sequence, segment->payload);
    else if (how->is_in_order && pass_wordless_segment(owner, host, segment->payload, &how->start))
        how->is_reassembled = true;
    else
        how->is_reassembled =
            stream_add_wordless(data, sequence, segment->payload,
                                (abridgment){owner->settings.margin, owner->settings.separator});
}

void tcp_add(tracker *owner, flow *self, int sender, const packet *segment)
{
    side *host = &self->sides[sender];
    side *peer = &self->sides[!sender];
    const uint8_t flags = tcp_flags(segment);
    host->tcp_flags |= flags;
    self->is_established = self->state >= TCP_OPEN;
    if (has_flags(segment, TCP_SYN))
        take_syn(self, sender, tcp_sequence(segment));
    else if (has_flags(segment, TCP_SYN | TCP_ACK))
        take_answer(owner, self, sender, segment);
    else if (!(flags & TCP_RST))
        take_ordinary(owner, self, sender, segment);
    /* The segment that completes a handshake is not part of it, unless it carries data. */
    self->is_established |= self->state == TCP_OPEN && segment->payload.size;

    const uint32_t sequence = tcp_sequence(segment) + !!(flags & TCP_SYN);
    arrival how = {0};
    if (host->is_started && self->state != TCP_ENDED && !(flags & TCP_RST)) {
        const uint32_t next_sequence = sequence + (uint32_t)segment->payload.size;
        if (is_encrypted(self) && !owner->settings.word_lookback)
            host->stream.highest = (uint64_t)MAX((int64_t)host->stream.highest,
                                                 stream_offset(&host->stream, next_sequence));
        else if (segment->payload.size)
            add_payload(owner, host, sequence, segment, &how);
        const int64_t after = stream_offset(&host->stream, next_sequence);
        if ((flags & TCP_FIN) && after >= (int64_t)stream_end(&host->stream)) {
            self->is_closing |= sender == self->client && !peer->has_fin;
            host->has_fin = true;
            host->fin_offset = (uint64_t)after;
        }
        if ((flags & TCP_ACK) && peer->is_started)
            stream_acknowledge(&peer->stream, tcp_acknowledgment(segment));
        check_hole(owner, self, !sender);
        check_hole(owner, self, sender);
    }
    if (self->state == TCP_UNTRACKED && owner->settings.wanted)
        owner->counts->of[COUNT_NO_HANDSHAKE] += segment->payload.size > 0;
    deliver_segment(owner, self, sender, segment, &how);
    if (self->state != TCP_UNTRACKED && self->state != TCP_ENDED &&
        is_over(self, sender, segment)) {
        deliver_rest(owner, self);
        self->state = TCP_ENDED;
    }
}
