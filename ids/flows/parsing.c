/* Recognises a flow's protocol, and feeds its bytes to the parser. Nothing here inspects them. */
#include "ids/flows/flow.h"

void set_client(flow *self, int client)
{
    self->client = client;
    self->session.ends = client ? reverse_endpoints(&self->ends) : self->ends;
}

static void recognize(flow *self, int sender, span first_bytes)
{
    session *app = &self->session;
    if (!session_recognize(app, direction_of(self, sender), first_bytes, self->may_reverse))
        return;
    /* No handshake was captured, and the bytes show that the guess at the client was wrong. */
    set_client(self, !self->client);
    self->may_reverse = false;
    const direction dir = direction_of(self, sender);
    app->detected[!dir] = app->detected[dir];
    app->detected[dir] = PROTOCOL_UNKNOWN;
    session_recognize(app, dir, first_bytes, false);
}

void parse_datagram(flow *self, int sender, span payload)
{
    recognize(self, sender, payload);
    session_parse(&self->session, direction_of(self, sender), payload);
}

/* One SMB connection carries file after file, so it has no depth, as in Suricata. */
static uint64_t depth_of(const tracker *owner, const session *app)
{
    return app->app_proto == PROTOCOL_SMB && app->state ? UINT64_MAX : owner->settings.stream_depth;
}

static span unparsed(const tracker *owner, const session *app, const side *host)
{
    const uint64_t end = MIN(stream_ready_end(&host->stream), depth_of(owner, app));
    return stream_view(&host->stream, host->parsed, end);
}

static void recognize_side(const tracker *owner, flow *self, int sender)
{
    const session *app = &self->session;
    if (app->app_proto != PROTOCOL_UNKNOWN &&
        app->detected[direction_of(self, sender)] != PROTOCOL_UNKNOWN)
        return;
    const span data = unparsed(owner, app, &self->sides[sender]);
    if (data.size)
        recognize(self, sender, data);
}

static void parse_side(tracker *owner, flow *self, int sender)
{
    session *app = &self->session;
    side *host = &self->sides[sender];
    const direction dir = direction_of(self, sender);
    const span data = unparsed(owner, app, host);
    /* Before a switch from no protocol, each side still has to find its own hello. */
    const bool is_held = app->phase == PHASE_SWITCHING && app->app_proto != PROTOCOL_FAILED;
    if (data.size && app->app_proto != PROTOCOL_UNKNOWN && !is_held) {
        const bool is_other_protocol =
            app->detected[dir] > PROTOCOL_FAILED && app->detected[dir] != app->app_proto;
        host->parsed += is_other_protocol ? data.size : session_parse(app, dir, data);
    }
    if (stream_ready_end(&host->stream) > depth_of(owner, app)) {
        owner->counts->of[COUNT_DEPTH_LIMIT] += !host->is_too_deep && app->state;
        host->is_too_deep = app->is_cut_off[dir] = true;
        host->parsed = stream_end(&host->stream);
    }
}

void parse_streams(tracker *owner, flow *self, int first)
{
    const session *app = &self->session;
    const int second = !first;
    /* Bytes that fit no protocol wait for the other side to name one, so they are the oldest. */
    const bool second_has_waited = app->app_proto == PROTOCOL_UNKNOWN &&
                                   app->detected[direction_of(self, second)] != PROTOCOL_UNKNOWN;
    recognize_side(owner, self, first);
    recognize_side(owner, self, second);
    if (second_has_waited)
        parse_side(owner, self, second);
    parse_side(owner, self, first);
    parse_side(owner, self, second);
}
