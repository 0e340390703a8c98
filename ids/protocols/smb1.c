/* The commands of SMB 1. The offsets are those of MS-CIFS, section 2.2.4, and MS-SMB. */
#include "ids/protocols/anomalies.h"
#include "ids/protocols/smb.h"

#include <stdio.h>

enum {
    CLOSE = 0x04,
    RENAME = 0x07,
    WRITE = 0x0b,
    LOCKING_ANDX = 0x24,
    TRANSACTION,
    TRANSACTION_SECONDARY,
    WRITE_AND_CLOSE = 0x2c,
    OPEN_ANDX,
    READ_ANDX,
    WRITE_ANDX,
    TRANSACTION2 = 0x32,
    TRANSACTION2_SECONDARY,
    TREE_DISCONNECT = 0x71,
    NEGOTIATE,
    SESSION_SETUP_ANDX,
    LOGOFF_ANDX,
    TREE_CONNECT_ANDX,
    NT_TRANSACT_SECONDARY = 0xa1,
    NT_CREATE_ANDX,
    NT_CANCEL = 0xa4,
    NO_COMMAND = 0xff
};
enum { HEADER_SIZE = 32, IS_RESPONSE = 0x80, HAS_NT_STATUS = 0x4000, UNICODE = 0x8000 };
enum { LONGEST_CHAIN = 32 }; /* a guess */

/* One command of a message's chain. */
typedef struct block {
    smb_command in;
    span words;
    size_t at; /* in the message: what is next of its bytes */
    bool is_wide, follows_opening, is_chained;
} block;

static uint64_t word_at(const block *self, size_t offset, size_t size)
{
    return little_at(self->words, offset, size);
}

static smb_file_id file_at(const block *self, size_t offset)
{
    const uint64_t id = word_at(self, offset, 2);
    return self->follows_opening ? smb_same_file : (smb_file_id){{(uint8_t)id, (uint8_t)(id >> 8)}};
}

static span take_part(block *self, size_t size)
{
    self->at += size;
    return part_at(self->in.message, self->at - size, size);
}

/* Up to its NUL. Wide text starts at an even offset. */
static span take_text(block *self, bool is_wide)
{
    const size_t step = 1 + is_wide;
    self->at += is_wide && self->at % 2;
    size_t size = 0;
    while (little_at(self->in.message, self->at + size, step))
        size += step;
    return span_first(take_part(self, size + step), size);
}

static void publish_text(block *self, field_sink to, field_id id, bool is_wide)
{
    publish_smb_text(to, id, take_text(self, is_wide), is_wide);
}

static void publish_software(block *self, field_sink to)
{
    publish_text(self, to, FIELD_SMB_NATIVE_OS, self->is_wide);
    publish_text(self, to, FIELD_SMB_NATIVE_LM, self->is_wide);
}

/* ---- Requests ---- */

static void take_offer(block *self, smb_request *request)
{
    const span dialects = span_after(self->in.message, self->at);
    collect_up_to(self->in.owner, &request->name, dialects, SIZE_MAX);
    for (span rest = dialects; rest.size;) /* each follows a byte that gives its format */
        publish(sink_of_request(&self->in, request), FIELD_SMB_OFFERED_DIALECT,
                span_after(span_split(&rest, 0), 1));
}

static void take_logon(block *self, field_sink to)
{
    enum { WITH_BLOB = 24 };
    if (self->words.size == WITH_BLOB) {
        publish_credentials(to, take_part(self, word_at(self, 14, 2)));
    } else {
        take_part(self, word_at(self, 14, 2) + word_at(self, 16, 2)); /* passwords */
        take_text(self, self->is_wide);                               /* an account */
        take_text(self, self->is_wide);                               /* and its domain */
    }
    publish_software(self, to);
}

static void take_tree_connect(block *self, smb_request *request)
{
    take_part(self, word_at(self, 6, 2));
    const span path = take_text(self, self->is_wide);
    /* Suricata drops the first backslash, and rules are written for that. */
    keep_name(self->in.owner, &request->name, span_after(path, 1 + self->is_wide), self->is_wide);
    request->names_share = true;
    publish_text(self, sink_of_request(&self->in, request), FIELD_SMB_SERVICE, false);
}

static void take_transaction(const block *self)
{
    enum { RAW_WRITE_PIPE = 0x31, TRANSACT_PIPE = 0x26, READ_PIPE = 0x36, WRITE_PIPE = 0x37 };
    const uint64_t kind = word_at(self, 28, 2);
    if (kind != TRANSACT_PIPE && kind != READ_PIPE && kind != WRITE_PIPE && kind != RAW_WRITE_PIPE)
        return;
    smb_request *request = open_request(&self->in, false);
    request->file = file_at(self, 30);
    request->has_data = true;
    take_file_data(&self->in, request->file, IN_PIPE, word_at(self, 24, 2), word_at(self, 22, 2));
}

/* False for a request that is a transaction like any other. */
static bool take_special_request(const block *self, uint16_t command)
{
    const smb_command *in = &self->in;
    smb_request *request;
    switch (command) {
    case WRITE_ANDX:
        take_file_data(in, file_at(self, 4), word_at(self, 24, 4) << 32 | word_at(self, 6, 4),
                       word_at(self, 22, 2), word_at(self, 18, 2) << 16 | word_at(self, 20, 2));
        return true;
    case WRITE:
    case WRITE_AND_CLOSE:
        take_file_data(in, file_at(self, 0), word_at(self, 4, 4),
                       self->at + (command == WRITE ? 3 : 1), word_at(self, 2, 2));
        if (command == WRITE_AND_CLOSE)
            close_file(in, file_at(self, 0));
        return false;
    case READ_ANDX:
        request = open_request(in, false);
        request->file = file_at(self, 4);
        request->offset = word_at(self, 20, 4) << 32 | word_at(self, 6, 4);
        request->has_data = true;
        return true;
    case TRANSACTION:
        take_transaction(self);
        return true;
    case TRANSACTION_SECONDARY:
        request = table_find(&in->state->requests, KEY_OF(in->key));
        if (request && request->command == TRANSACTION)
            take_file_data(in, request->file, IN_PIPE, word_at(self, 12, 2), word_at(self, 10, 2));
        return true;
    default: /* the last three have the number of another request, and no response */
        return command == TRANSACTION2 || command == TRANSACTION2_SECONDARY ||
               command == NT_TRANSACT_SECONDARY || command == NT_CANCEL;
    }
}

static void take_request(block *self, uint16_t command)
{
    if (take_special_request(self, command))
        return;
    smb_request *request = open_request(&self->in, true);
    const field_sink to = sink_of_request(&self->in, request);
    switch (command) {
    case NEGOTIATE:
        take_offer(self, request);
        break;
    case SESSION_SETUP_ANDX:
        take_logon(self, to);
        break;
    case TREE_CONNECT_ANDX:
        take_tree_connect(self, request);
        break;
    case NT_CREATE_ANDX:
        publish_number(to, FIELD_SMB_DISPOSITION, (uint32_t)word_at(self, 35, 4));
        publish_number(to, FIELD_SMB_OPTIONS, (uint32_t)word_at(self, 39, 4));
        /* fall through */
    case OPEN_ANDX:
        ask_for_file(&self->in, request, take_text(self, self->is_wide), self->is_wide,
                     self->is_chained);
        break;
    case RENAME:
        for (int i = 0; i < 2; i++) {
            take_part(self, 1); /* the format */
            publish_text(self, to, i ? FIELD_SMB_NEW_PATH : FIELD_SMB_PATH, self->is_wide);
        }
        break;
    case CLOSE:
        request->file = file_at(self, 0);
        close_file(&self->in, smb_same_file);
        break;
    default:
        break;
    }
}

/* ---- Responses ---- */

static void take_dialect(block *self, const smb_request *request)
{
    enum { EXTENDED_SECURITY = 0x80 };
    smb_state *state = self->in.state;
    span offered = buffer_span(&request->name);
    for (uint64_t skipped = word_at(self, 0, 2); skipped && offered.size; skipped--)
        span_split(&offered, 0);
    const span chosen = span_after(span_split(&offered, 0), 1);
    snprintf(state->dialect, sizeof state->dialect, "%.*s", (int)chosen.size,
             (const char *)chosen.bytes);
    if (word_at(self, 22, 1) & EXTENDED_SECURITY)
        publish(sink_of_request(&self->in, request), FIELD_SMB_GUID, take_part(self, 16));
}

static void take_answer(block *self, smb_request *request)
{
    enum { WITH_BLOB = 8 };
    const smb_command *in = &self->in;
    const field_sink to = sink_of_request(in, request);
    span service;
    switch (request->command) {
    case NEGOTIATE:
        take_dialect(self, request);
        break;
    case SESSION_SETUP_ANDX:
        take_part(self, self->words.size == WITH_BLOB ? word_at(self, 6, 2) : 0);
        publish_software(self, to);
        break;
    case TREE_CONNECT_ANDX:
        service = take_text(self, false);
        publish(to, FIELD_SMB_SERVICE, service);
        connect_share(in, request, span_is_like(service, "IPC"));
        break;
    case NT_CREATE_ANDX:
        open_file(in, request, file_at(self, 5));
        publish_file_facts(to, part_at(self->words, 11, 32), word_at(self, 55, 8));
        break;
    case OPEN_ANDX:
        open_file(in, request, file_at(self, 4));
        break;
    case READ_ANDX:
        take_file_data(in, request->file, request->offset, word_at(self, 12, 2),
                       word_at(self, 14, 2) << 16 | word_at(self, 10, 2));
        break;
    case TRANSACTION:
        take_file_data(in, request->file, IN_PIPE, word_at(self, 14, 2), word_at(self, 12, 2));
        break;
    default:
        break;
    }
}

static void take_response(block *self, const smb_header *header)
{
    smb_request *request = find_request(&self->in);
    if (!request)
        return;
    if (self->words.size) /* an error has none */
        take_answer(self, request);
    if (header->command == CLOSE)
        close_file(&self->in, request->file);
    if (header->command == TREE_DISCONNECT)
        disconnect_share(&self->in);
    const bool has_more = self->words.size
                              ? word_at(self, 16, 2) + word_at(self, 12, 2) < word_at(self, 2, 2)
                              : header->status == 0;
    if (header->command != TRANSACTION || !has_more)
        close_request(self->in.owner, request, true);
}

/* ---- Messages ---- */

static bool may_chain(uint16_t command)
{
    return command == LOCKING_ANDX || (command >= OPEN_ANDX && command <= WRITE_ANDX) ||
           (command >= SESSION_SETUP_ANDX && command <= TREE_CONNECT_ANDX) ||
           command == NT_CREATE_ANDX;
}

bool is_smb1_start_enough(span start, direction dir)
{
    return start.bytes[4] == (dir == TO_SERVER ? WRITE_ANDX : READ_ANDX) &&
           start.bytes[HEADER_SIZE + 1] == NO_COMMAND;
}

void parse_smb1(session *owner, direction dir, span message)
{
    smb_state *state = owner->state;
    const uint64_t flags = little_at(message, 10, 2);
    block next = {{owner, state, dir, .message = message}, .is_wide = flags & UNICODE};
    if (message.size <= HEADER_SIZE) {
        report_anomaly(owner, dir, SMB_MALFORMED_DATA);
        return;
    }
    if (!has_right_direction(&next.in, message.bytes[9] & IS_RESPONSE))
        return;
    smb_header *header = &state->sides[dir].header;
    *header = (smb_header){little_at(message, 28, 2),
                           (uint32_t)little_at(message, 24, 2),
                           (uint32_t)little_at(message, 5, 4),
                           message.bytes[4],
                           1,
                           dir == TO_CLIENT,
                           !(flags & HAS_NT_STATUS)};
    /* The process and the request's number; then its place in the chain. */
    const uint64_t key = (little_at(message, 12, 2) << 32 | little_at(message, 26, 2) << 16 |
                          little_at(message, 30, 2)) +
                         1;
    for (size_t at = HEADER_SIZE, place = 0; place < LONGEST_CHAIN; place++) {
        const uint16_t command = header->command;
        next.in.key = command == NEGOTIATE ? 0 : key << 8 | place;
        next.words = part_at(message, at + 1, 2 * little_at(message, at, 1));
        next.at = at + 1 + next.words.size + 2;
        next.is_chained = may_chain(command) && word_at(&next, 0, 1) != NO_COMMAND &&
                          word_at(&next, 2, 2) >= HEADER_SIZE && word_at(&next, 2, 2) != at &&
                          word_at(&next, 2, 2) < message.size;
        if (dir == TO_SERVER)
            take_request(&next, command);
        else
            take_response(&next, header);
        if (!next.is_chained)
            return;
        next.follows_opening |=
            dir == TO_SERVER && (command == NT_CREATE_ANDX || command == OPEN_ANDX);
        header->command = (uint16_t)word_at(&next, 0, 1);
        at = word_at(&next, 2, 2);
    }
    owner->shared->counts->of[COUNT_PARSER_LIMIT]++;
}
