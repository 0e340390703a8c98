#include "ids/protocols/registry.h"

#include "ids/protocols/parser.h"

static const parser *const parsers[PROTOCOL_COUNT] = {
    [PROTOCOL_HTTP] = &http_parser,     [PROTOCOL_DNS] = &dns_parser,
    [PROTOCOL_TLS] = &tls_parser,       [PROTOCOL_SSH] = &ssh_parser,
    [PROTOCOL_FTP] = &ftp_parser,       [PROTOCOL_FTP_DATA] = &ftp_data_parser,
    [PROTOCOL_SMTP] = &smtp_parser,     [PROTOCOL_HTTP2] = &http2_parser,
    [PROTOCOL_DOH2] = &http2_parser,    [PROTOCOL_SMB] = &smb_parser,
    [PROTOCOL_DCERPC] = &dcerpc_parser, [PROTOCOL_KRB5] = &kerberos_parser,
    [PROTOCOL_QUIC] = &quic_parser,     [PROTOCOL_WEBSOCKET] = &websocket_parser};

void parser_context_free(parser_context *shared)
{
    forget_transfers(shared);
    buffer_free(&shared->scratch);
    buffer_free(&shared->joined_headers);
    free(shared->headers.items);
}

bool may_name_a_host(span first_bytes)
{
    return starts_with_http_method(first_bytes) || span_starts(first_bytes, "\x16\x03");
}

void session_start(session *self, protocol app_proto)
{
    self->app_proto = app_proto;
    if (parsers[app_proto])
        self->state = allocate_zeroed(parsers[app_proto]->state_size);
}

upgrade session_take_upgrade(session *self)
{
    const upgrade taken = self->upgrade;
    self->upgrade = (upgrade){0};
    return taken;
}

void session_upgrade(session *self, upgrade *asked)
{
    if (asked->app_proto != PROTOCOL_UNKNOWN) {
        self->detected[TO_SERVER] = self->detected[TO_CLIENT] = asked->app_proto;
        session_start(self, asked->app_proto);
    }
    if (self->state && parsers[self->app_proto]->take_request && asked->request.size)
        parsers[self->app_proto]->take_request(self, buffer_span(&asked->request));
    buffer_free(&asked->request);
}

size_t session_parse(session *self, direction dir, span data)
{
    if (self->app_proto == PROTOCOL_FAILED)
        return self->ends.protocol == IPPROTO_TCP ? await_tls(self, dir, data) : data.size;
    if (!self->state)
        return data.size;
    const size_t used = parsers[self->app_proto]->parse(self, dir, data);
    if (used != PARSE_FAILED)
        return used;
    self->shared->counts->of[COUNT_PARSE_ERRORS]++;
    session_finish(self);
    return data.size;
}

void session_skip(session *self, direction dir, uint64_t size)
{
    if (self->app_proto == PROTOCOL_UNKNOWN)
        self->detected[dir] = PROTOCOL_UNKNOWN;
    const parser *running = self->state ? parsers[self->app_proto] : NULL;
    if (running && !(running->skip && running->skip(self, dir, size)))
        session_finish(self);
}

void session_finish(session *self)
{
    if (!self->state)
        return;
    if (parsers[self->app_proto]->finish)
        parsers[self->app_proto]->finish(self);
    for (transaction *open = self->first; open; open = open->next) {
        for (direction dir = TO_SERVER; dir <= TO_CLIENT; dir++) {
            struct transaction_half *half = &open->halves[dir];
            half->absent |= half->progress == PROGRESS_NONE && half->fields.count == 0;
            set_progress((field_sink){self, open, dir, false}, PROGRESS_DONE);
        }
    }
    buffer_free(&self->upgrade.request);
    free(self->state);
    self->state = NULL;
    self->parser_memory = 0;
}

void session_publish_early(session *self)
{
    if (self->state && parsers[self->app_proto]->publish_early)
        parsers[self->app_proto]->publish_early(self);
}
