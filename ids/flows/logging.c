/* Writes the events of a flow: its transactions and files as they are completed, and at last
 * itself. */
#include "ids/flows/flow.h"

static json_writer *start_event(tracker *owner, event_kind kind, const flow *self, direction dir)
{
    const endpoints ends =
        dir == TO_SERVER ? self->session.ends : reverse_endpoints(&self->session.ends);
    json_writer *json = json_text_start(&owner->text);
    json_put_text(json, "event_type", event_names[kind]);
    put_endpoints(json, &ends);
    return json;
}

static void end_event(tracker *owner, event_kind kind, const inspection *now)
{
    PUSH(owner->events, (logged_event){kind, now->position, now->time, now->frame_number,
                                       now->flow.id, json_text_copy(&owner->text)});
}

static void log_files(tracker *owner, const flow *self, const inspection *now, const tx_view *tx)
{
    const protocol app_proto = tx->transaction->app_proto;
    const tx_logger *logger = logger_of(app_proto);
    uint8_t repeats = 0;
    for (direction dir = TO_SERVER; dir <= TO_CLIENT; dir++) {
        for (file_view file = {.direction = dir}; next_file(tx, &file);) {
            json_writer *json = start_event(owner, EVENT_FILEINFO, self, dir);
            const size_t start = json_text_size(&owner->text);
            if (logger && may_repeat(repeats))
                logger->put(json, tx);
            count_repeat(&repeats, &owner->text, start);
            json_put_text(json, "app_proto", protocol_names[app_proto]);
            put_file(json, "fileinfo", tx, &file);
            end_event(owner, EVENT_FILEINFO, now);
        }
    }
}

static bool is_complete(const struct transaction_half *half)
{
    return half->absent || half->progress == PROGRESS_DONE;
}

void log_transactions(tracker *owner, flow *self, const inspection *now)
{
    const event_settings settings = owner->settings.events;
    self->session.has_completions = false;
    if (!events_need_parsers(settings))
        return;
    for (transaction *open = self->session.first; open; open = open->next) {
        const struct transaction_half *halves = open->halves;
        if (open->is_logged || !is_complete(&halves[TO_SERVER]) || !is_complete(&halves[TO_CLIENT]))
            continue;
        open->is_logged = true;
        const tx_view tx = {open, {halves[TO_SERVER].fields.count, halves[TO_CLIENT].fields.count}};
        const tx_logger *logger = logger_of(open->app_proto);
        if (logger && logger->kind != EVENT_ALERT && is_logged(settings, logger->kind) &&
            (!logger->is_event || logger->is_event(&tx))) {
            /* As in Suricata, these two kinds always name the client first. */
            const bool is_by_flow = logger == &http2_logger || logger == &smb_logger;
            const direction dir = halves[TO_SERVER].absent && !is_by_flow ? TO_CLIENT : TO_SERVER;
            json_writer *json = start_event(owner, logger->kind, self, dir);
            json_put_number(json, "tx_id", open->number);
            logger->put(json, &tx);
            end_event(owner, logger->kind, now);
        }
        if (is_logged(settings, EVENT_FILEINFO))
            log_files(owner, self, now, &tx);
    }
}

/* A connection whose streams have holes is still followed after its end. */
static tcp_state tcp_state_of(const flow *self)
{
    const uint8_t one = self->sides[0].tcp_flags, other = self->sides[1].tcp_flags;
    const bool has_ended = ((one | other) & TCP_RST) || (one & other & TCP_FIN);
    return self->state == TCP_OPEN && has_ended ? TCP_ENDED : self->state;
}

static const char *state_of(const flow *self)
{
    if (self->ends.protocol != IPPROTO_TCP)
        return self->sides[0].packets && self->sides[1].packets ? "established" : "new";
    const tcp_state state = tcp_state_of(self);
    return state == TCP_ENDED ? "closed" : state == TCP_OPEN ? "established" : "new";
}

static void put_flags(json_writer *json, const char *key, uint8_t flags)
{
    static const char digits[] = "0123456789abcdef";
    json_put_string(json, key, (char[]){digits[flags >> 4], digits[flags & 15]}, 2);
}

static void put_tcp(json_writer *json, const flow *self)
{
    static const char *const flag_names[] = {"fin", "syn", "rst", "psh",
                                             "ack", "urg", "ecn", "cwr"};
    static const char *const state_names[] = {NULL, "syn_sent", "syn_recv", "established",
                                              "closed"};
    const bool is_tracked = self->state != TCP_UNTRACKED;
    const uint8_t from_client = is_tracked ? self->sides[self->client].tcp_flags : 0,
                  from_server = is_tracked ? self->sides[!self->client].tcp_flags : 0;
    json_begin_object(json, "tcp");
    put_flags(json, "tcp_flags", from_client | from_server);
    put_flags(json, "tcp_flags_ts", from_client);
    put_flags(json, "tcp_flags_tc", from_server);
    for (size_t i = 0; i < COUNT_OF(flag_names); i++) {
        if ((from_client | from_server) >> i & 1)
            json_put_bool(json, flag_names[i], true);
    }
    if (is_tracked)
        json_put_text(json, "state", state_names[tcp_state_of(self)]);
    json_end_object(json);
}

void put_flow_vars(json_writer *json, const flow_vars *vars)
{
    const flow_variable *all = vars->variables.items;
    size_t bits = 0, integers = 0;
    for (size_t i = 0; i < vars->variables.count; i++) {
        bits += !all[i].is_integer && all[i].value;
        integers += all[i].is_integer;
    }
    if (bits + integers == 0)
        return;
    json_begin_object(json, "metadata");
    if (bits) {
        json_begin_array(json, "flowbits");
        for (size_t i = 0; i < vars->variables.count; i++) {
            if (!all[i].is_integer && all[i].value)
                json_put_text(json, NULL, all[i].text);
        }
        json_end_array(json);
    }
    if (integers) {
        json_begin_object(json, "flowints");
        for (size_t i = 0; i < vars->variables.count; i++) {
            if (!all[i].is_integer)
                continue;
            json_put_any_key(json, span_of(all[i].text));
            json_put_number(json, NULL, all[i].value);
        }
        json_end_object(json);
    }
    json_end_object(json);
}

void log_flow(tracker *owner, const flow *ended)
{
    const side *client = &ended->sides[ended->client], *server = &ended->sides[!ended->client];
    const session *app = &ended->session;
    const protocol app_proto = app->app_proto == PROTOCOL_UNKNOWN && !is_tcp(&ended->ends)
                                   ? app->detected[TO_SERVER]
                                   : app->app_proto;
    json_writer *json = start_event(owner, EVENT_FLOW, ended, TO_SERVER);
    if (app_proto != PROTOCOL_UNKNOWN)
        json_put_text(json, "app_proto", protocol_names[app_proto]);
    json_begin_object(json, "flow");
    json_put_number(json, "pkts_toserver", client->packets);
    json_put_number(json, "pkts_toclient", server->packets);
    json_put_number(json, "bytes_toserver", client->bytes);
    json_put_number(json, "bytes_toclient", server->bytes);
    put_time(json, "start", ended->first_time);
    put_time(json, "end", ended->last_time);
    json_put_number(
        json, "age",
        (uint64_t)MAX(0, ended->last_time / SECONDS(1) - ended->first_time / SECONDS(1)));
    json_put_text(json, "state", state_of(ended));
    json_put_text(json, "reason", ended->end_reason);
    json_put_bool(json, "alerted", ended->vars.has_alerted);
    if (app->transaction_count)
        json_put_number(json, "tx_cnt", app->transaction_count);
    json_end_object(json);
    put_flow_vars(json, &ended->vars);
    if (is_tcp(&ended->ends))
        put_tcp(json, ended);
    end_event(owner, EVENT_FLOW,
              &(inspection){.flow.id = ended->id,
                            .position = ended->end_position,
                            .time = ended->last_time,
                            .frame_number = MAX(client->last_frame, server->last_frame)});
}
