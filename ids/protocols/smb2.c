/* The commands of SMB 2 and 3. The offsets are those of MS-SMB2, section 2.2. */
#include "ids/protocols/anomalies.h"
#include "ids/protocols/smb.h"

#include <stdio.h>

enum {
    NEGOTIATE,
    SESSION_SETUP,
    TREE_CONNECT = 3,
    TREE_DISCONNECT,
    CREATE,
    CLOSE,
    READ = 8,
    WRITE,
    IOCTL = 11,
    CANCEL,
    QUERY_INFO = 16,
    SET_INFO
};
enum { HEADER_SIZE = 64, IS_RESPONSE = 1, IS_ASYNC = 2, IS_RELATED = 4 };
enum { PIPE_TRANSCEIVE = 0x0011c017, PIPE_SHARE = 2, STATUS_PENDING = 0x103 };

#define STATUS_BUFFER_OVERFLOW 0x80000005 /* part of the data comes all the same */

static uint64_t body_number(const smb_command *in, size_t offset, size_t size)
{
    return little_at(in->message, HEADER_SIZE + offset, size);
}

static span body_part(const smb_command *in, size_t offset, size_t size)
{
    return part_at(in->message, HEADER_SIZE + offset, size);
}

/* What an offset and a size, of two bytes each, point to. */
static span pointed_to(const smb_command *in, size_t offset)
{
    return part_at(in->message, body_number(in, offset, 2), body_number(in, offset + 2, 2));
}

static smb_file_id file_at(const smb_command *in, size_t offset)
{
    smb_file_id id = {0};
    const span bytes = body_part(in, offset, sizeof id);
    memcpy(&id, bytes.bytes, bytes.size);
    return id;
}

static void spell_dialect(char *out, size_t size, uint64_t dialect)
{
    if (dialect == 0x02ff)
        snprintf(out, size, "2.??");
    else
        snprintf(out, size, "%x.%02x", (unsigned)dialect >> 8, (unsigned)dialect & 0xff);
}

static void publish_offer(const smb_command *in, field_sink to)
{
    cursor dialects = {body_part(in, 36, 2 * body_number(in, 2, 2)), false};
    while (dialects.rest.size >= 2) {
        char name[16];
        spell_dialect(name, sizeof name, take_little(&dialects, 2));
        publish(to, FIELD_SMB_OFFERED_DIALECT, span_of(name));
    }
    publish(to, FIELD_SMB_GUID, body_part(in, 12, 16));
}

static void take_set_info(const smb_command *in)
{
    enum { OF_FILE = 1, RENAME = 10, DISPOSITION = 13 };
    const uint64_t level = body_number(in, 2, 1) == OF_FILE ? body_number(in, 3, 1) : 0;
    const span details = part_at(in->message, body_number(in, 8, 2), body_number(in, 4, 4));
    if (level != RENAME && level != DISPOSITION)
        return;
    const field_sink to = sink_of_request(in, open_request(in, true));
    const smb_file_id file = file_at(in, 16);
    publish_name_of_file(to, FIELD_SMB_PATH, file);
    publish(to, FIELD_SMB_FILE_ID, KEY_OF(file));
    if (level == RENAME)
        publish_smb_text(to, FIELD_SMB_NEW_PATH, part_at(details, 20, little_at(details, 16, 4)),
                         true);
    else
        publish_number(to, FIELD_SMB_DELETES, little_at(details, 0, 1) & 1);
}

/* False for a request that is a transaction like any other. */
static bool take_special_request(const smb_command *in, uint16_t command)
{
    if (command == WRITE) {
        take_file_data(in, file_at(in, 16), body_number(in, 8, 8), body_number(in, 2, 2),
                       body_number(in, 4, 4));
    } else if (command == READ || (command == IOCTL && body_number(in, 4, 4) == PIPE_TRANSCEIVE)) {
        smb_request *request = open_request(in, false);
        request->has_data = true;
        request->file = file_at(in, command == READ ? 16 : 8);
        request->offset = command == READ ? body_number(in, 8, 8) : IN_PIPE;
        request->tree = in->state->sides[TO_SERVER].header.tree;
        if (command == IOCTL)
            take_file_data(in, request->file, IN_PIPE, body_number(in, 24, 4),
                           body_number(in, 28, 4));
    } else if (command == SET_INFO) {
        take_set_info(in);
    } else if (command == CANCEL) { /* it has the number of another request, and no response */
        const field_sink to = open_message(in->owner, TO_SERVER);
        describe_smb(to);
        set_progress(to, PROGRESS_DONE);
    } else {
        return command == QUERY_INFO;
    }
    return true;
}

static void take_request(const smb_command *in, uint16_t command, bool is_chained)
{
    if (take_special_request(in, command))
        return;
    smb_request *request = open_request(in, true);
    const field_sink to = sink_of_request(in, request);
    switch (command) {
    case NEGOTIATE:
        publish_offer(in, to);
        break;
    case SESSION_SETUP:
        publish_credentials(to, pointed_to(in, 12));
        break;
    case TREE_CONNECT:
        keep_name(in->owner, &request->name, pointed_to(in, 4), true);
        request->names_share = true;
        break;
    case CREATE:
        ask_for_file(in, request, pointed_to(in, 44), true, is_chained);
        publish_number(to, FIELD_SMB_DISPOSITION, (uint32_t)body_number(in, 36, 4));
        publish_number(to, FIELD_SMB_OPTIONS, (uint32_t)body_number(in, 40, 4));
        break;
    case CLOSE:
        request->file = file_at(in, 8);
        close_file(in, smb_same_file);
        break;
    case IOCTL:
        publish_number(to, FIELD_SMB_FUNCTION, (uint32_t)body_number(in, 4, 4));
        break;
    default:
        break;
    }
}

static void take_success(const smb_command *in, smb_request *request)
{
    const field_sink to = sink_of_request(in, request);
    switch (request->command) {
    case NEGOTIATE:
        spell_dialect(in->state->dialect, sizeof in->state->dialect, body_number(in, 4, 2));
        publish(to, FIELD_SMB_GUID, body_part(in, 8, 16));
        publish_number(to, FIELD_SMB_LONGEST_READ, (uint32_t)body_number(in, 32, 4));
        publish_number(to, FIELD_SMB_LONGEST_WRITE, (uint32_t)body_number(in, 36, 4));
        break;
    case TREE_CONNECT:
        publish_number(to, FIELD_SMB_SHARE_TYPE, (uint32_t)body_number(in, 2, 1));
        connect_share(in, request, body_number(in, 2, 1) == PIPE_SHARE);
        break;
    case TREE_DISCONNECT:
        disconnect_share(in);
        break;
    case CREATE:
        open_file(in, request, file_at(in, 64));
        publish_file_facts(to, body_part(in, 8, 32), body_number(in, 48, 8));
        break;
    case CLOSE:
        close_file(in, request->file);
        break;
    default:
        break;
    }
}

static void take_response(const smb_command *in, smb_header *header)
{
    smb_request *request = header->command == NEGOTIATE ? find_negotiation(in) : find_request(in);
    if (!request || header->status == STATUS_PENDING)
        return;
    if (request->has_data && (header->status == 0 || header->status == STATUS_BUFFER_OVERFLOW)) {
        const bool is_read = header->command == READ;
        header->tree = request->tree; /* a late response lacks it */
        take_file_data(in, request->file, request->offset,
                       is_read ? body_number(in, 2, 1) : body_number(in, 32, 4),
                       body_number(in, is_read ? 4 : 36, 4));
    } else if (request->published && header->status == 0) {
        take_success(in, request);
    }
    close_request(in->owner, request, true);
}

bool is_smb2_start_enough(span start, direction dir)
{
    const uint64_t command = little_at(start, 12, 2);
    return little_at(start, 20, 4) == 0 &&
           (dir == TO_CLIENT || command == WRITE || command == IOCTL);
}

void parse_smb2(session *owner, direction dir, span message)
{
    smb_state *state = owner->state;
    smb_header *header = &state->sides[dir].header;
    for (size_t next = SIZE_MAX; next; message = span_after(message, next)) {
        const bool is_first = next == SIZE_MAX;
        const uint64_t flags = little_at(message, 16, 4);
        next = little_at(message, 20, 4);
        if (message.size < HEADER_SIZE || (next && next < HEADER_SIZE)) {
            report_anomaly(owner, dir, SMB_MALFORMED_DATA);
            return;
        }
        const smb_command in = {owner, state, dir, span_first(message, next ? next : SIZE_MAX),
                                little_at(message, 24, 8)};
        if (!has_right_direction(&in, flags & IS_RESPONSE))
            return;
        if (is_first || !(flags & IS_RELATED)) {
            header->session = little_at(message, 40, 8);
            header->tree = flags & IS_ASYNC ? 0 : (uint32_t)little_at(message, 36, 4);
        }
        header->version = 2;
        header->command = (uint16_t)little_at(message, 12, 2);
        header->status = (uint32_t)little_at(message, 8, 4);
        header->has_status = dir == TO_CLIENT;
        header->has_dos_status = false;
        if (dir == TO_SERVER)
            take_request(&in, header->command, next);
        else
            take_response(&in, header);
    }
}
