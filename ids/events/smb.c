/* The record of an SMB request and its response, a file's transfer, or a call through a pipe. */
#include "ids/protocols/smb.h"

#include "ids/events/smb_names.h"

#include <stdio.h>

static const field_id fields[] = {
    FIELD_SMB_SHARE,           FIELD_SMB_NAMED_PIPE,     FIELD_SMB_NTLMSSP_USER,
    FIELD_SMB_NTLMSSP_DOMAIN,  FIELD_SMB_HEADER,         FIELD_SMB_DIALECT,
    FIELD_SMB_OFFERED_DIALECT, FIELD_SMB_GUID,           FIELD_SMB_LONGEST_READ,
    FIELD_SMB_LONGEST_WRITE,   FIELD_SMB_NTLMSSP_HOST,   FIELD_SMB_NTLMSSP_VERSION,
    FIELD_SMB_REALM,           FIELD_SMB_TICKET_SERVICE, FIELD_SMB_NATIVE_OS,
    FIELD_SMB_NATIVE_LM,       FIELD_SMB_SERVICE,        FIELD_SMB_SHARE_TYPE,
    FIELD_SMB_SHARE_OF_FILE,   FIELD_SMB_PATH,           FIELD_SMB_NEW_PATH,
    FIELD_SMB_DISPOSITION,     FIELD_SMB_OPTIONS,        FIELD_SMB_DELETES,
    FIELD_SMB_FUNCTION,        FIELD_SMB_FILE_ID,        FIELD_SMB_FILE_FACTS,
    FIELD_DCERPC_INTERFACE,    FIELD_DCERPC_OPERATION,   FIELD_DCERPC_MESSAGE,
    FIELD_DCERPC_OFFER,        FIELD_DCERPC_RESULT,      FIELD_PAYLOAD};

/* The response's if it has one, or else the request's. */
static span find_latest(const tx_view *tx, field_id id)
{
    const span value = find_field(tx, TO_CLIENT, id);
    return value.bytes ? value : find_field(tx, TO_SERVER, id);
}

static bool copy_value(span value, void *out)
{
    if (value.bytes)
        memcpy(out, value.bytes, value.size);
    return value.bytes;
}

/* `order` lists the places of its bytes, in the order that they are written. */
static void put_uuid(json_writer *json, const char *key, const uint8_t *bytes,
                     const uint8_t order[16])
{
    short_text text;
    char *next = text;
    for (size_t i = 0; i < 16; i++)
        next +=
            snprintf(next, 4, i >= 4 && i <= 10 && i % 2 == 0 ? "-%02x" : "%02x", bytes[order[i]]);
    json_put_text(json, key, text);
}

/* Suricata also swaps the bytes of the last two groups, in its own way. */
static void put_guid(json_writer *json, const char *key, span id)
{
    static const uint8_t order[] = {3, 2, 1, 0, 5, 4, 7, 6, 9, 8, 11, 10, 15, 14, 13, 12};
    short_text text = "";
    if (id.size == 2)
        snprintf(text, sizeof text, "%02x%02x", id.bytes[1], id.bytes[0]);
    if (id.size == sizeof order)
        put_uuid(json, key, id.bytes, order);
    else
        json_put_text(json, key, text);
}

static void put_status(json_writer *json, const smb_header *header)
{
    const bool is_dos = header->has_dos_status && header->status;
    const uint32_t dos_code = header->status >> 16;
    short_text code;
    snprintf(code, sizeof code, is_dos ? "0x%04x" : "0x%x", is_dos ? dos_code : header->status);
    if (is_dos)
        put_name(json, "status", "", dos_errors, (header->status & 0xff) << 16 | dos_code);
    else
        put_name(json, "status", "STATUS_", nt_statuses, header->status);
    json_put_text(json, "status_code", code);
}

static void put_negotiation(json_writer *json, const tx_view *tx)
{
    if (!find_field(tx, TO_SERVER, FIELD_SMB_OFFERED_DIALECT).bytes)
        return;
    put_fields(json, "client_dialects", tx, TO_SERVER, FIELD_SMB_OFFERED_DIALECT);
    if (find_field(tx, TO_SERVER, FIELD_SMB_GUID).bytes)
        put_guid(json, "client_guid", find_field(tx, TO_SERVER, FIELD_SMB_GUID));
    put_guid(json, "server_guid", find_field(tx, TO_CLIENT, FIELD_SMB_GUID));
    put_number_field(json, "max_read_size", tx, TO_CLIENT, FIELD_SMB_LONGEST_READ);
    put_number_field(json, "max_write_size", tx, TO_CLIENT, FIELD_SMB_LONGEST_WRITE);
}

static void put_logon(json_writer *json, const tx_view *tx)
{
    if (find_field(tx, TO_SERVER, FIELD_SMB_NTLMSSP_USER).bytes) {
        json_begin_object(json, "ntlmssp");
        put_field(json, "domain", tx, TO_SERVER, FIELD_SMB_NTLMSSP_DOMAIN);
        put_field(json, "user", tx, TO_SERVER, FIELD_SMB_NTLMSSP_USER);
        put_field(json, "host", tx, TO_SERVER, FIELD_SMB_NTLMSSP_HOST);
        put_field(json, "version", tx, TO_SERVER, FIELD_SMB_NTLMSSP_VERSION);
        json_end_object(json);
    }
    if (find_field(tx, TO_SERVER, FIELD_SMB_REALM).bytes) {
        json_begin_object(json, "kerberos");
        put_field(json, "realm", tx, TO_SERVER, FIELD_SMB_REALM);
        put_fields(json, "snames", tx, TO_SERVER, FIELD_SMB_TICKET_SERVICE);
        json_end_object(json);
    }
    for (direction dir = TO_SERVER; dir <= TO_CLIENT; dir++) {
        if (!find_field(tx, dir, FIELD_SMB_NATIVE_OS).bytes)
            continue;
        json_begin_object(json, dir == TO_SERVER ? "request" : "response");
        put_field(json, "native_os", tx, dir, FIELD_SMB_NATIVE_OS);
        put_field(json, "native_lm", tx, dir, FIELD_SMB_NATIVE_LM);
        json_end_object(json);
    }
}

static void put_share(json_writer *json, const tx_view *tx)
{
    static const char *const types[] = {"UNKNOWN", "FILE", "PIPE", "PRINT"};
    put_field(json, "share", tx, TO_SERVER, FIELD_SMB_SHARE);
    put_field(json, "named_pipe", tx, TO_SERVER, FIELD_SMB_NAMED_PIPE);
    if (find_field(tx, TO_SERVER, FIELD_SMB_SERVICE).bytes) {
        json_begin_object(json, "service");
        put_field(json, "request", tx, TO_SERVER, FIELD_SMB_SERVICE);
        put_field(json, "response", tx, TO_CLIENT, FIELD_SMB_SERVICE);
        json_end_object(json);
        return;
    }
    uint32_t type = 0;
    if (find_number(tx, TO_CLIENT, FIELD_SMB_SHARE_TYPE, &type) ||
        find_field(tx, TO_SERVER, FIELD_SMB_SHARE).bytes)
        json_put_text(json, "share_type", types[type < COUNT_OF(types) ? type : 0]);
}

static void put_opening(json_writer *json, const tx_view *tx, span path, uint32_t options)
{
    enum { IS_DIRECTORY = 1, DELETE_ON_CLOSE = 0x1000, TICKS_A_SECOND = 10 * 1000 * 1000 };
    static const char *const keys[] = {"created", "accessed", "modified", "changed"};
    const uint64_t from_1601_to_1970 = 11644473600;
    json_put_span(json, path.size && (options & IS_DIRECTORY) ? "directory" : "filename",
                  path.size ? path : span_of("<share_root>"));
    put_named_field(json, "disposition", "FILE_", smb_dispositions, tx, TO_SERVER,
                    FIELD_SMB_DISPOSITION);
    json_put_text(json, "access", options & DELETE_ON_CLOSE ? "delete on close" : "normal");
    smb_file_facts facts = {0};
    copy_value(find_field(tx, TO_CLIENT, FIELD_SMB_FILE_FACTS), &facts);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        json_put_number(json, keys[i],
                        MAX(facts.times[i] / TICKS_A_SECOND, from_1601_to_1970) -
                            from_1601_to_1970);
    json_put_number(json, "size", facts.size);
}

static void put_file_request(json_writer *json, const tx_view *tx, const smb_header *header)
{
    const span path = find_latest(tx, FIELD_SMB_PATH),
               share = find_latest(tx, FIELD_SMB_SHARE_OF_FILE);
    uint32_t number;
    if (!path.bytes)
        return;
    if (find_number(tx, TO_SERVER, FIELD_SMB_OPTIONS, &number)) {
        put_opening(json, tx, path, number);
    } else if (find_field(tx, TO_SERVER, FIELD_SMB_NEW_PATH).bytes) {
        if (header->version == 2)
            json_put_raw(json, "set_info",
                         "{\"class\":\"FILE_INFO\",\"info_level\":\"SMB2_FILE_RENAME_INFO\"}");
        json_begin_object(json, "rename");
        json_put_span(json, "from", path);
        put_field(json, "to", tx, TO_SERVER, FIELD_SMB_NEW_PATH);
        json_end_object(json);
    } else {
        json_put_span(json, "filename", share.bytes && !path.size ? span_of("<unknown>") : path);
    }
    if (share.bytes)
        json_put_span(json, "share", share);
    if (find_number(tx, TO_SERVER, FIELD_SMB_DELETES, &number)) {
        json_put_text(json, "access", number ? "delete on close" : "normal");
        json_put_text(json, "level_of_interest", "Set Disposition Information");
    }
    put_guid(json, "fuid", find_latest(tx, FIELD_SMB_FILE_ID));
}

/* ---- DCERPC ---- */

/* The next such field from `*place` on. Its bytes are NULL if there is none. */
static span next_field(const tx_view *tx, direction dir, field_id id, size_t *place)
{
    while (*place < tx->field_counts[dir]) {
        const field *each = &tx->transaction->halves[dir].fields.items[(*place)++];
        if (each->id == id)
            return each->value;
    }
    return (span){0};
}

static void put_interfaces(json_writer *json, const tx_view *tx, field_id id)
{
    static const uint8_t order[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    if (!find_field(tx, TO_SERVER, id).bytes)
        return;
    json_begin_array(json, "interfaces");
    size_t places[2] = {0};
    for (rpc_interface each;
         copy_value(next_field(tx, TO_SERVER, id, &places[TO_SERVER]), &each);) {
        short_text version;
        uint32_t result;
        snprintf(version, sizeof version, "%d.%d", load16(each.major), load16(each.minor));
        json_begin_object(json, NULL);
        put_uuid(json, "uuid", each.uuid, order);
        json_put_text(json, "version", version);
        if (copy_value(next_field(tx, TO_CLIENT, FIELD_DCERPC_RESULT, &places[TO_CLIENT]),
                       &result)) {
            json_put_number(json, "ack_result", result >> 16);
            json_put_number(json, "ack_reason", result & 0xffff);
        }
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_call(json_writer *json, const tx_view *tx)
{
    rpc_message message;
    if (!find_latest(tx, FIELD_DCERPC_MESSAGE).bytes)
        return;
    json_begin_object(json, "dcerpc");
    for (direction dir = TO_SERVER; dir <= TO_CLIENT; dir++) {
        const char *key = dir == TO_SERVER ? "request" : "response";
        if (!copy_value(find_field(tx, dir, FIELD_DCERPC_MESSAGE), &message)) {
            json_put_text(json, key, dir == TO_SERVER ? "REQUEST_LOST" : "UNREPLIED");
            continue;
        }
        put_name(json, key, "", rpc_types, message.type);
        if (message.type > RPC_RESPONSE)
            continue;
        json_begin_object(json, dir == TO_SERVER ? "req" : "res");
        json_put_number(json, "frag_cnt", message.fragments);
        json_put_number(json, "stub_data_size", message.stub_size);
        json_end_object(json);
    }
    put_number_field(json, "opnum", tx, TO_SERVER, FIELD_DCERPC_OPERATION);
    put_interfaces(json, tx,
                   find_field(tx, TO_SERVER, FIELD_DCERPC_OFFER).bytes ? FIELD_DCERPC_OFFER
                                                                       : FIELD_DCERPC_INTERFACE);
    if (copy_value(find_latest(tx, FIELD_DCERPC_MESSAGE), &message))
        json_put_number(json, "call_id", message.call_id);
    json_end_object(json);
}

static bool has_header(const tx_view *tx)
{
    return find_latest(tx, FIELD_SMB_HEADER).bytes;
}

static void put_smb(json_writer *json, const tx_view *tx)
{
    smb_header latest, first;
    if (!copy_value(find_latest(tx, FIELD_SMB_HEADER), &latest))
        return;
    if (!copy_value(find_field(tx, TO_SERVER, FIELD_SMB_HEADER), &first))
        first = latest;
    const span dialect = find_latest(tx, FIELD_SMB_DIALECT);
    json_begin_object(json, "smb");
    json_put_number(json, "id", tx->transaction->number + 1);
    json_put_span(json, "dialect", dialect.bytes ? dialect : span_of("unknown"));
    put_name(json, "command", first.version == 1 ? "SMB1_COMMAND_" : "SMB2_COMMAND_",
             first.version == 1 ? smb1_commands : smb2_commands, first.command);
    if (latest.has_status)
        put_status(json, &latest);
    if (find_field(tx, TO_SERVER, FIELD_SMB_OFFERED_DIALECT).bytes) /* neither exists yet */
        first.session = latest.session = first.tree = latest.tree = 0;
    json_put_number(json, "session_id", latest.session ? latest.session : first.session);
    json_put_number(json, "tree_id", latest.tree ? latest.tree : first.tree);
    put_negotiation(json, tx);
    put_logon(json, tx);
    put_share(json, tx);
    put_file_request(json, tx, &first);
    put_named_field(json, "function", "FSCTL_", smb_functions, tx, TO_SERVER, FIELD_SMB_FUNCTION);
    put_call(json, tx);
    json_end_object(json);
}

const tx_logger smb_logger = {EVENT_SMB, fields, put_smb, has_header};
