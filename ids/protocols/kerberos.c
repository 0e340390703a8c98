/* Kerberos 5 over UDP and TCP. Each message to or from a key distribution centre is a transaction.
 */
#include "ids/protocols/kerberos.h"

#include "ids/protocols/anomalies.h"
#include "ids/protocols/der.h"
#include "ids/protocols/parser.h"

enum { APPLICATION = 0x60, CONTEXT = 0xa0, SEQUENCE = 0x30, PROTOCOL_VERSION = 5 };
enum { LONGEST_MESSAGE = 256 * 1024 }; /* Windows takes tokens of up to 64 KiB */

const encryption_type encryption_types[] = {{"des-cbc-crc", 1, false},
                                            {"des-cbc-md4", 2, false},
                                            {"des-cbc-md5", 3, false},
                                            {"des3-cbc-md5", 5, false},
                                            {"des3-cbc-sha1", 7, false},
                                            {"dsaWithSHA1-CmsOID", 9, false},
                                            {"md5WithRSAEncryption-CmsOID", 10, false},
                                            {"sha1WithRSAEncryption-CmsOID", 11, false},
                                            {"rc2CBC-EnvOID", 12, false},
                                            {"rsaEncryption-EnvOID", 13, false},
                                            {"rsaES-OAEP-ENV-OID", 14, false},
                                            {"des-ede3-cbc-Env-OID", 15, false},
                                            {"des3-cbc-sha1-kd", 16, false},
                                            {"aes128-cts-hmac-sha1-96", 17, true},
                                            {"aes256-cts-hmac-sha1-96", 18, true},
                                            {"aes128-cts-hmac-sha256-128", 19, true},
                                            {"aes256-cts-hmac-sha384-192", 20, true},
                                            {"rc4-hmac", 23, false},
                                            {"rc4-hmac-exp", 24, false},
                                            {"camellia128-cts-cmac", 25, true},
                                            {"camellia256-cts-cmac", 26, true},
                                            {"subkey-keymaterial", 65, false},
                                            {0}};

const encryption_type *find_encryption_type(uint32_t number)
{
    const encryption_type *known = encryption_types;
    while (known->name && known->number != number)
        known++;
    return known->name ? known : NULL;
}

bool is_weak_encryption(uint32_t number)
{
    const encryption_type *known = find_encryption_type(number);
    return !known || !known->is_strong;
}

typedef struct kerberos_state {
    uint32_t request_type; /* of the one that awaits its answer */
    bool is_lost[2];
} kerberos_state;

/* The contents of a sequence's member with this tag. They have failed if there is none. */
static cursor member(cursor sequence, unsigned tag)
{
    while (sequence.rest.size) {
        const bool is_it = next_tag(&sequence) == CONTEXT + tag;
        cursor tagged = take_element(&sequence);
        if (is_it)
            return take_element(&tagged);
    }
    return (cursor){span_of(""), true};
}

static uint32_t integer_of(cursor contents)
{
    const uint32_t sign = next_tag(&contents) & 0x80 && contents.rest.size < 4
                              ? UINT32_MAX << 8 * contents.rest.size
                              : 0;
    return sign | take_number(&contents, contents.rest.size);
}

static void publish_parts(field_sink to, field_id id, cursor principal)
{
    for (cursor parts = member(principal, 1); parts.rest.size;)
        publish(to, id, take_element(&parts).rest);
}

/* Rules read its parts, and events have them joined. */
static void publish_principal(field_sink to, field_id of_parts, field_id joined, cursor principal)
{
    if (principal.failed)
        return;
    publish_parts(to, of_parts, principal);
    buffer *text = empty_scratch(to.owner);
    for (cursor parts = member(principal, 1); parts.rest.size;) {
        append_span(text, take_element(&parts).rest);
        append_text(text, parts.rest.size ? "/" : "");
    }
    publish(to, joined, buffer_span(text));
}

static void publish_names(field_sink to, cursor realm, cursor client, cursor service)
{
    if (!realm.failed)
        publish(to, FIELD_KRB5_REALM, realm.rest);
    publish_principal(to, FIELD_KRB5_CLIENT_NAME, FIELD_KRB5_CLIENT, client);
    publish_principal(to, FIELD_KRB5_SERVICE_NAME, FIELD_KRB5_SERVICE, service);
}

static cursor ticket_of(cursor message, unsigned tag)
{
    cursor ticket = member(message, tag);
    return take_element(&ticket);
}

static void publish_reply(field_sink to, cursor reply)
{
    const cursor ticket = ticket_of(reply, 5);
    const uint32_t encryption = integer_of(member(member(reply, 6), 0));
    publish_names(to, member(reply, 3), member(reply, 4), member(ticket, 2));
    publish_number(to, FIELD_KRB5_ENCRYPTION, encryption);
    publish_number(to, FIELD_KRB5_TICKET_ENCRYPTION, integer_of(member(member(ticket, 3), 0)));
    if (is_weak_encryption(encryption))
        publish_anomaly(to, KRB5_WEAK_ENCRYPTION);
}

void publish_smb_ticket(field_sink to, span request)
{
    cursor whole = {.rest = request};
    cursor message = take_element(&whole);
    const cursor ticket = ticket_of(take_element(&message), 3);
    const cursor realm = member(ticket, 1);
    if (realm.failed)
        return;
    publish(to, FIELD_SMB_REALM, realm.rest);
    publish_parts(to, FIELD_SMB_TICKET_SERVICE, member(ticket, 2));
}

static void parse_message(session *owner, direction dir, span data)
{
    kerberos_state *state = owner->state;
    cursor whole = {.rest = data};
    const uint32_t type = next_tag(&whole) ^ (uint32_t)APPLICATION;
    cursor tagged = take_element(&whole);
    const cursor message = take_element(&tagged);
    const bool is_request = type == KRB_AS_REQ || type == KRB_TGS_REQ;
    const bool is_reply = type == KRB_AS_REP || type == KRB_TGS_REP;
    const cursor needed = member(message, is_request ? 4 : 6);
    owner->message_ended[dir] = true;
    if (!is_request && !is_reply && type != KRB_ERROR && !message.failed)
        return;
    if (needed.failed) {
        report_anomaly(owner, dir, KRB5_MALFORMED_DATA);
        return;
    }
    const field_sink to = open_message(owner, dir);
    publish_number(to, FIELD_KRB5_MESSAGE_TYPE, type);
    if (is_request) {
        publish_names(to, member(needed, 2), member(needed, 1), member(needed, 3));
    } else if (is_reply) {
        publish_reply(to, message);
    } else {
        publish_number(to, FIELD_KRB5_ERROR_CODE, integer_of(needed));
        publish_number(to, FIELD_KRB5_FAILED_REQUEST, state->request_type);
        publish_names(to, member(message, 7), member(message, 8), member(message, 10));
    }
    state->request_type = is_request ? type : 0;
    set_progress(to, PROGRESS_DONE);
}

/* Past an element's tag and length, however much of its contents is there. */
static bool enter(cursor *in, uint32_t tag, uint32_t tag_mask)
{
    const bool is_it = (take_number(in, 1) & tag_mask) == tag;
    const uint32_t length = take_number(in, 1);
    take_bytes(in, length & 0x80 ? length & 0x7f : 0);
    return is_it;
}

bool starts_kerberos_message(span data)
{
    cursor in = {.rest = data};
    return enter(&in, APPLICATION, 0xe0) && enter(&in, SEQUENCE, 0xff) &&
           enter(&in, CONTEXT, 0xfe) && take_number(&in, 3) == (0x020100 | PROTOCOL_VERSION);
}

/* Drops what precedes a size and a message. False if it needs more bytes. */
static bool find_message(span *rest)
{
    for (; rest->size >= 4 + KERBEROS_START_SIZE; *rest = span_after(*rest, 1)) {
        if (load32(rest->bytes) <= LONGEST_MESSAGE && starts_kerberos_message(span_after(*rest, 4)))
            return true;
    }
    return false;
}

static size_t parse_kerberos(session *owner, direction dir, span data)
{
    if (owner->ends.protocol == IPPROTO_UDP) {
        parse_message(owner, dir, data);
        return data.size;
    }
    bool *is_lost = &((kerberos_state *)owner->state)->is_lost[dir];
    for (cursor in = {.rest = data};;) {
        if (!*is_lost && in.rest.size >= 4 && load32(in.rest.bytes) > LONGEST_MESSAGE) {
            const bool is_message = in.rest.bytes[0] == 0;
            owner->shared->counts->of[is_message ? COUNT_PARSER_LIMIT : COUNT_PARSE_ERRORS]++;
            *is_lost = true;
        }
        *is_lost = *is_lost && !find_message(&in.rest);
        const size_t used = data.size - in.rest.size;
        const cursor message = take_counted(&in, 4);
        if (message.failed || *is_lost)
            return used;
        parse_message(owner, dir, message.rest);
    }
}

static bool skip_kerberos(session *owner, direction dir, uint64_t size)
{
    (void)size;
    ((kerberos_state *)owner->state)->is_lost[dir] = true;
    return true;
}

const parser kerberos_parser = {sizeof(kerberos_state), parse_kerberos, .skip = skip_kerberos};
