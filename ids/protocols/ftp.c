/* FTP's control connection, where a command and its replies are a transaction, and the data
 * connections that it announces. */
#include "ids/protocols/registry.h"

#include "ids/protocols/parser.h"

/* Guesses, but for TRANSFER_MEMORY, which is a table entry's size, rounded. */
enum { LONGEST_LINE = 4096, LONGEST_NAME = 255, TRANSFER_SECONDS = 60, TRANSFER_MEMORY = 400 };

typedef struct ftp_state {
    transaction *unanswered; /* the oldest; those opened after it are unanswered too */
    bool awaits_tls;
    bool is_passive;
    uint16_t data_port;
} ftp_state;

typedef struct transfer {
    microseconds announced;
    uint32_t command;
    direction direction; /* in which the file goes on the data connection */
    size_t name_size;
    uint8_t name[LONGEST_NAME];
} transfer;

typedef struct ftp_data_state {
    field_sink to;
    buffer body;
    size_t published_early;
    bool done;
} ftp_data_state;

/* A transfer is known by its two hosts and the port that listens. */
static endpoints transfer_key(endpoints ends, uint16_t port)
{
    ends.ports[0] = 0;
    ends.ports[1] = port;
    return ends;
}

static transfer *find_transfer(const session *owner)
{
    const endpoints key = transfer_key(owner->ends, owner->ends.ports[1]);
    transfer *found = table_find(&owner->shared->announced_transfers, KEY_OF(key));
    return found && owner->shared->now - found->announced <= SECONDS(TRANSFER_SECONDS) ? found
                                                                                       : NULL;
}

bool is_announced_transfer(const session *owner)
{
    return find_transfer(owner);
}

size_t transfers_memory(const parser_context *shared)
{
    return shared->announced_transfers.count * TRANSFER_MEMORY;
}

void forget_transfers(parser_context *shared)
{
    table_free(&shared->announced_transfers);
}

static bool is_stale(void *value, void *context)
{
    const microseconds announced = ((const transfer *)value)->announced, *period = context;
    return period[0] - announced > SECONDS(TRANSFER_SECONDS) ||
           announced - period[1] > SECONDS(TRANSFER_SECONDS);
}

void expire_transfers(parser_context *shared, microseconds earliest, microseconds latest)
{
    table_prune(&shared->announced_transfers, is_stale, (microseconds[]){earliest, latest});
}

static void announce_transfer(session *owner, uint32_t command, span name)
{
    const ftp_state *state = owner->state;
    table *transfers = &owner->shared->announced_transfers;
    const endpoints key = transfer_key(
        state->is_passive ? owner->ends : reverse_endpoints(&owner->ends), state->data_port);
    transfer *next = table_get(transfers, KEY_OF(key), sizeof *next);
    *next = (transfer){owner->shared->now, command,
                       state->is_passive == (command == FTP_STORE) ? TO_SERVER : TO_CLIENT,
                       .name_size = MIN(name.size, LONGEST_NAME)};
    memcpy(next->name, name.bytes, next->name_size);
}

/* The port that ends "h,h,h,h,p,p" or "|1|host|port|". */
static uint16_t read_port(span text)
{
    unsigned last = 0;
    unsigned before = 0;
    bool in_number = false;
    for (size_t i = 0; i < text.size && text.bytes[i] != ')'; i++) {
        const bool is_digit = text.bytes[i] >= '0' && text.bytes[i] <= '9';
        if (is_digit && !in_number) {
            before = last;
            last = 0;
        }
        if (is_digit)
            last = last * 10 + (text.bytes[i] - '0');
        in_number = is_digit;
    }
    return (uint16_t)(memchr(text.bytes, '|', text.size) ? last : before * 256 + last);
}

static void publish_both_directions(field_sink to, field_id id, uint32_t value)
{
    publish_number(to, id, value);
    publish_number((field_sink){to.owner, to.transaction, !to.direction, false}, id, value);
}

static void note_data_port(field_sink to, bool is_passive, span line)
{
    ftp_state *state = to.owner->state;
    state->is_passive = is_passive;
    state->data_port = read_port(line);
    publish_both_directions(to, FIELD_FTP_PORT, state->data_port);
    publish_both_directions(to, FIELD_FTP_MODE, is_passive ? FTP_PASSIVE : FTP_ACTIVE);
}

static void parse_command(session *owner, span line)
{
    ftp_state *state = owner->state;
    const field_sink to = {owner, open_transaction(owner), TO_SERVER, false};
    if (!state->unanswered)
        state->unanswered = to.transaction;
    const span command = span_split(&line, ' ');
    publish(to, FIELD_FTP_COMMAND, command);
    if (line.size)
        publish(to, FIELD_FTP_ARGUMENT, line);
    set_progress(to, PROGRESS_START);

    state->awaits_tls = span_is_like(command, "AUTH");
    if (span_is_like(command, "PORT") || span_is_like(command, "EPRT"))
        note_data_port(to, false, line);
    else if (span_is_like(command, "RETR") || span_is_like(command, "STOR"))
        announce_transfer(owner, span_is_like(command, "RETR") ? FTP_RETRIEVE : FTP_STORE, line);
}

static void end_exchange(session *owner)
{
    ftp_state *state = owner->state;
    for (direction dir = TO_SERVER; dir <= TO_CLIENT; dir++)
        set_progress((field_sink){owner, state->unanswered, dir, false}, PROGRESS_DONE);
    state->unanswered = state->unanswered->next;
}

static void parse_reply(session *owner, span line)
{
    ftp_state *state = owner->state;
    if (!state->unanswered) /* the greeting */
        state->unanswered = open_message(owner, TO_CLIENT).transaction;
    const field_sink to = {owner, state->unanswered, TO_CLIENT, false};
    const bool has_code = line.size >= 4 && line.bytes[0] >= '1' && line.bytes[0] <= '6' &&
                          (line.bytes[3] == ' ' || line.bytes[3] == '-');
    publish(to, FIELD_FTP_REPLY, span_after(line, has_code ? 4 : 0));
    if (!has_code || line.bytes[3] == '-')
        return;
    publish(to, FIELD_FTP_CODE, span_first(line, 3));
    if (line.bytes[0] == '1') /* preliminary */
        return;
    if (span_starts(line, "227") || span_starts(line, "229"))
        note_data_port(to, true, line);
    if (span_starts(line, "234"))
        owner->phase = PHASE_SWITCHING;
    state->awaits_tls = false;
    end_exchange(owner);
}

static size_t parse_ftp(session *owner, direction dir, span data)
{
    const ftp_state *state = owner->state;
    span rest = data;
    for (span line; owner->phase == PHASE_PARSING && !(dir == TO_SERVER && state->awaits_tls);) {
        if (!span_take_line(&rest, &line))
            return rest.size > LONGEST_LINE ? data.size : data.size - rest.size;
        (dir == TO_SERVER ? parse_command : parse_reply)(owner, line);
        owner->message_ended[dir] = true;
    }
    return data.size - rest.size;
}

/* Lines need no finding. Lost replies are taken to have answered one command. */
static bool skip_ftp(session *owner, direction dir, uint64_t size)
{
    (void)size;
    ftp_state *state = owner->state;
    state->awaits_tls = false;
    if (dir == TO_CLIENT && state->unanswered)
        end_exchange(owner);
    return true;
}

static void end_transfer(session *owner, bool is_cut)
{
    ftp_data_state *state = owner->state;
    if (state->done || !state->to.transaction)
        return;
    state->done = true;
    state->to.transaction->halves[state->to.direction].is_truncated = is_cut;
    publish(state->to, FIELD_FILE_DATA, keep_body(state->to, &state->body));
    set_progress(state->to, PROGRESS_DONE);
}

static void finish_ftp_data(session *owner)
{
    const ftp_data_state *state = owner->state;
    end_transfer(owner, owner->is_cut_off[state->to.direction]);
}

static size_t parse_ftp_data(session *owner, direction dir, span data)
{
    ftp_data_state *state = owner->state;
    if (!state->to.transaction) {
        const transfer *announced = find_transfer(owner);
        if (!announced)
            return PARSE_FAILED;
        state->to = (field_sink){owner, open_transaction(owner), announced->direction, false};
        publish_both_directions(state->to, FIELD_FTP_DATA_COMMAND, announced->command);
        set_progress((field_sink){owner, state->to.transaction, !announced->direction, false},
                     PROGRESS_DONE);
        publish(state->to, FIELD_FILE_NAME, (span){announced->name, announced->name_size});
        set_progress(state->to, PROGRESS_START);
        const endpoints key = transfer_key(owner->ends, owner->ends.ports[1]);
        table_remove(&owner->shared->announced_transfers, KEY_OF(key));
    }
    /* As in Suricata, a transfer is read to the stream depth, past the limit for bodies. */
    if (dir == state->to.direction && !state->done &&
        !collect_up_to(owner, &state->body, data, MAX_BODY_LIMIT))
        end_transfer(owner, true);
    return data.size;
}

static bool skip_ftp_data(session *owner, direction dir, uint64_t size)
{
    ftp_data_state *state = owner->state;
    if (parse_ftp_data(owner, dir, (span){0}) == PARSE_FAILED)
        return false;
    if (dir != state->to.direction || state->done)
        return true;
    state->to.transaction->halves[dir].has_gaps = true;
    if (!collect_gap(owner, &state->body, size, MAX_BODY_LIMIT))
        end_transfer(owner, true);
    return true;
}

static void publish_ftp_data_early(session *owner)
{
    ftp_data_state *state = owner->state;
    if (state->body.size > state->published_early)
        publish(start_provisional(state->to), FIELD_FILE_DATA, buffer_span(&state->body));
    state->published_early = state->body.size;
}

const parser ftp_parser = {sizeof(ftp_state), parse_ftp, .skip = skip_ftp};
const parser ftp_data_parser = {sizeof(ftp_data_state), parse_ftp_data, skip_ftp_data,
                                publish_ftp_data_early, .finish = finish_ftp_data};
