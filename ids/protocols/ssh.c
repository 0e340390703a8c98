/* SSH's banners and offers, which are one transaction, and the point where encryption starts. */
#include "ids/protocols/parser.h"

enum { LONGEST_BANNER = 4096, KEY_EXCHANGE = 20, NEW_KEYS = 21, LONGEST_PACKET = 256 * 1024 };

typedef struct ssh_state {
    transaction *handshake;
    bool has_banner[2], has_offer[2], has_keys[2], has_gap[2];
} ssh_state;

static void publish_banner(session *owner, direction dir, span line)
{
    ssh_state *state = owner->state;
    if (!state->handshake)
        state->handshake = open_transaction(owner);
    const field_sink to = {owner, state->handshake, dir, false};
    line = span_after(line, strlen("SSH-"));
    publish(to, FIELD_SSH_PROTOCOL, span_split(&line, '-'));
    publish(to, FIELD_SSH_SOFTWARE, span_split(&line, ' '));
    set_progress(to, PROGRESS_START);
    owner->message_ended[dir] = true;
}

/* HASSH is the sender's lists of key exchanges, ciphers, MACs and compressions. */
static void publish_offer(field_sink to, cursor in)
{
    enum { BEFORE_LISTS = 18, LIST_COUNT = 8 };
    const bool from_client = to.direction == TO_SERVER;
    buffer *text = empty_scratch(to.owner);
    take_bytes(&in, BEFORE_LISTS);
    for (int i = 0; i < LIST_COUNT; i++) {
        const span list = take_counted(&in, 4).rest;
        if (i == 0 || (i >= 2 && i % 2 == !from_client)) {
            append_text(text, i ? ";" : "");
            append_span(text, list);
        }
    }
    if (!in.failed)
        publish_fingerprint(to, from_client ? FIELD_HASSH_STRING : FIELD_HASSH_SERVER_STRING,
                            from_client ? FIELD_HASSH : FIELD_HASSH_SERVER);
    set_progress(to, PROGRESS_DONE);
}

static size_t parse_ssh(session *owner, direction dir, span data)
{
    ssh_state *state = owner->state;
    span rest = data;
    for (span line; !state->has_banner[dir];) {
        if (!span_take_line(&rest, &line))
            return rest.size <= LONGEST_BANNER ? data.size - rest.size
                   : state->has_gap[dir]       ? data.size
                                               : PARSE_FAILED;
        state->has_banner[dir] = span_starts(line, "SSH-");
        if (state->has_banner[dir])
            publish_banner(owner, dir, line);
    }
    if (state->has_gap[dir]) /* packets have no mark to find them by */
        return data.size;
    for (cursor in = {.rest = rest}; !state->has_keys[dir];) {
        const size_t unread = in.rest.size;
        const cursor record = take_counted(&in, 4);
        if (record.failed)
            return unread > LONGEST_PACKET ? PARSE_FAILED : data.size - unread;
        const uint8_t type = record.rest.size >= 2 ? record.rest.bytes[1] : 0;
        if (type == KEY_EXCHANGE && !state->has_offer[dir])
            publish_offer((field_sink){owner, state->handshake, dir, false}, record);
        state->has_offer[dir] |= type == KEY_EXCHANGE;
        state->has_keys[dir] = type == NEW_KEYS;
    }
    if (state->has_keys[!dir])
        owner->phase = PHASE_ENCRYPTING;
    return data.size;
}

static bool skip_ssh(session *owner, direction dir, uint64_t size)
{
    (void)size;
    ((ssh_state *)owner->state)->has_gap[dir] = true;
    return true;
}

const parser ssh_parser = {sizeof(ssh_state), parse_ssh, .skip = skip_ssh};
