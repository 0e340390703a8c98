/* Pairs SMB's responses with their requests, and reads what both versions have in common. */
#include "ids/protocols/anomalies.h"
#include "ids/protocols/kerberos.h"
#include "ids/protocols/smb.h"

#include <stdio.h>

enum { LONGEST_NAME = 4096 };
enum { MOST_REQUESTS = 768 }; /* Windows' clients leave 512 unanswered at most */

void describe_smb(field_sink to)
{
    const smb_state *state = to.owner->state;
    const smb_header *header = &state->sides[to.direction].header;
    publish_number(to, FIELD_SMB_VERSION, header->version);
    publish(to, FIELD_SMB_HEADER, KEY_OF(*header));
    if (state->dialect[0])
        publish(to, FIELD_SMB_DIALECT, span_of(state->dialect));
}

bool has_right_direction(const smb_command *in, bool is_response)
{
    if (is_response != (in->dir == TO_CLIENT))
        report_anomaly(in->owner, in->dir,
                       is_response ? SMB_RESPONSE_TO_SERVER : SMB_REQUEST_TO_CLIENT);
    return is_response == (in->dir == TO_CLIENT);
}

smb_request *open_request(const smb_command *in, bool is_transaction)
{
    smb_state *state = in->state;
    smb_request *request = table_find(&state->requests, KEY_OF(in->key));
    if (!request && state->requests.count == MOST_REQUESTS) {
        in->owner->shared->counts->of[COUNT_PARSER_LIMIT] += !state->has_gap;
        request = TAILQ_FIRST(&state->requests_by_age);
    }
    if (request)
        close_request(in->owner, request, false);
    if (state->requests.count == 0)
        TAILQ_INIT(&state->requests_by_age);
    request = table_get(&state->requests, KEY_OF(in->key), sizeof *request);
    request->key = in->key;
    request->command = state->sides[TO_SERVER].header.command;
    TAILQ_INSERT_TAIL(&state->requests_by_age, request, link);
    in->owner->parser_memory += sizeof *request;
    if (is_transaction) {
        request->published = open_transaction(in->owner);
        describe_smb(sink_of_request(in, request));
        set_progress(sink_of_request(in, request), PROGRESS_START);
    }
    return request;
}

smb_request *find_request(const smb_command *in)
{
    smb_request *request = table_find(&in->state->requests, KEY_OF(in->key));
    return request && request->command == in->state->sides[in->dir].header.command ? request : NULL;
}

smb_request *find_negotiation(const smb_command *in)
{
    enum { SMB1_NEGOTIATE = 0x72 };
    smb_request *request = table_find(&in->state->requests, KEY_OF(in->key));
    if (request && request->command == SMB1_NEGOTIATE)
        request->command = in->state->sides[in->dir].header.command;
    return find_request(in);
}

field_sink sink_of_request(const smb_command *in, const smb_request *request)
{
    return (field_sink){in->owner, request->published, in->dir, false};
}

void close_request(session *owner, smb_request *request, bool is_answered)
{
    smb_state *state = owner->state;
    if (request->published) {
        const field_sink asked = {owner, request->published, TO_SERVER, false};
        const field_sink answered = {owner, request->published, TO_CLIENT, false};
        if (request->names_share)
            publish(asked, FIELD_SMB_SHARE, buffer_span(&request->name));
        if (is_answered)
            describe_smb(answered);
        request->published->halves[TO_CLIENT].absent = !is_answered;
        set_progress(asked, PROGRESS_DONE);
        set_progress(answered, PROGRESS_DONE);
    }
    const uint64_t key = request->key;
    release_body(owner, &request->name);
    TAILQ_REMOVE(&state->requests_by_age, request, link);
    table_remove(&state->requests, KEY_OF(key));
    owner->parser_memory -= sizeof *request;
}

void close_requests(session *owner)
{
    smb_state *state = owner->state;
    while (state->requests.count)
        close_request(owner, TAILQ_FIRST(&state->requests_by_age), false);
    table_free(&state->requests);
}

/* ---- Text ---- */

static void append_utf8(buffer *out, uint32_t point)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    const int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    append_byte(out, (uint8_t)(leads[more] | point >> 6 * more));
    for (int i = more; i-- > 0;)
        append_byte(out, (uint8_t)(0x80 | (point >> 6 * i & 0x3f)));
}

void append_smb_text(buffer *out, span text, bool is_wide)
{
    if (!is_wide) {
        append_span(out, span_split(&text, 0));
        return;
    }
    cursor in = {.rest = text};
    for (uint32_t point; (point = (uint32_t)take_little(&in, 2));) {
        if (point >> 10 == 0x36 && little_at(in.rest, 0, 2) >> 10 == 0x37) /* surrogates */
            point = 0x10000 + ((point & 0x3ff) << 10 | (take_little(&in, 2) & 0x3ff));
        append_utf8(out, point);
    }
}

void publish_smb_text(field_sink to, field_id id, span text, bool is_wide)
{
    append_smb_text(empty_scratch(to.owner), text, is_wide);
    publish(to, id, buffer_span(&to.owner->shared->scratch));
}

void keep_name(session *owner, buffer *name, span text, bool is_wide)
{
    release_body(owner, name);
    append_smb_text(name, text, is_wide);
    owner->shared->counts->of[COUNT_PARSER_LIMIT] += name->size > LONGEST_NAME;
    name->size = MIN(name->size, LONGEST_NAME);
    owner->parser_memory += name->capacity;
}

/* ---- Logging on ---- */

/* MS-NLMP's AUTHENTICATE_MESSAGE. */
static void publish_ntlmssp(field_sink to, span message)
{
    enum { FIRST_NAME = 28, FLAGS = 60, VERSION = 64, UNICODE = 1, HAS_VERSION = 1 << 25 };
    static const field_id names[] = {FIELD_SMB_NTLMSSP_DOMAIN, FIELD_SMB_NTLMSSP_USER,
                                     FIELD_SMB_NTLMSSP_HOST};
    const uint64_t flags = little_at(message, FLAGS, 4);
    for (size_t i = 0, at = FIRST_NAME; i < COUNT_OF(names); i++, at += 8) {
        const span name =
            part_at(message, little_at(message, at + 4, 4), little_at(message, at, 2));
        publish_smb_text(to, names[i], name, flags & UNICODE);
    }
    const span version = part_at(message, VERSION, 8);
    if (!(flags & HAS_VERSION) || version.size < 8)
        return;
    char text[40];
    snprintf(text, sizeof text, "%d.%d build %d rev %d", version.bytes[0], version.bytes[1],
             (int)little_at(version, 2, 2), version.bytes[7]);
    publish(to, FIELD_SMB_NTLMSSP_VERSION, span_of(text));
}

/* Either kind may come bare or within SPNEGO, so each is found by its own mark. */
void publish_credentials(field_sink to, span security_blob)
{
    static const uint8_t ntlmssp[] = {'N', 'T', 'L', 'M', 'S', 'S', 'P', 0, 3, 0, 0, 0};
    static const uint8_t kerberos[] = {0x12, 1, 2,   2,
                                       1,    0, 0x6e}; /* its OID's end, and an AP-REQ */
    size_t at = span_find(security_blob, KEY_OF(ntlmssp), false);
    if (at != NOT_FOUND)
        publish_ntlmssp(to, span_after(security_blob, at));
    else if ((at = span_find(security_blob, KEY_OF(kerberos), false)) != NOT_FOUND)
        publish_smb_ticket(to, span_after(security_blob, at + sizeof kerberos - 1));
}
