/* DNS over UDP and TCP. Each message is a transaction. */
#include "ids/protocols/parser.h"

enum { HEADER_SIZE = 12, LONGEST_NAME = 1025, MOST_POINTERS = 255, SECTION_COUNT = 4 };
enum { TYPE_NS = 2, TYPE_CNAME = 5, TYPE_SOA = 6, TYPE_PTR = 12, TYPE_MX = 15 };

typedef struct dns_state {
    bool is_lost[2]; /* after a gap */
} dns_state;

typedef struct name {
    uint8_t text[LONGEST_NAME];
    size_t size;
} name;

static span take_name(cursor *in, span message, name *out)
{
    cursor elsewhere;
    cursor *labels = in;
    out->size = 0;
    for (int pointers = 0;;) {
        const uint32_t length = take_number(labels, 1);
        if (length >= 0xc0) {
            const uint32_t target = (length & 0x3f) << 8 | take_number(labels, 1);
            elsewhere =
                (cursor){span_after(message, target), labels->failed || ++pointers > MOST_POINTERS};
            labels = &elsewhere;
            continue;
        }
        const span label = take_bytes(labels, length);
        in->failed |= labels->failed || length > 63 || out->size + length >= LONGEST_NAME;
        if (length == 0 || in->failed)
            return (span){out->text, out->size};
        if (out->size)
            out->text[out->size++] = '.';
        memcpy(out->text + out->size, label.bytes, label.size);
        out->size += label.size;
    }
}

static void publish_name_in_data(field_sink to, uint32_t type, cursor data, span message)
{
    if (type == TYPE_MX)
        take_bytes(&data, 2);
    else if (type != TYPE_NS && type != TYPE_CNAME && type != TYPE_SOA && type != TYPE_PTR)
        return;
    name storage;
    const span text = take_name(&data, message, &storage);
    if (!data.failed)
        publish(to, FIELD_DNS_RESPONSE_NAME, text);
}

/* Reads the first `sections` of them, and publishes what it finds unless `to` is NULL. */
static cursor read_records(span message, int sections, const field_sink *to)
{
    cursor in = {.rest = message};
    const span header = take_bytes(&in, HEADER_SIZE);
    for (int section = 0; section < sections && !in.failed; section++) {
        for (unsigned left = load16(header.bytes + 4 + 2 * section); left && !in.failed; left--) {
            name storage;
            const span owner = take_name(&in, message, &storage);
            const uint32_t type = take_number(&in, 2);
            take_bytes(&in, section == 0 ? 2 : 6);
            const cursor data = take_counted(&in, section == 0 ? 0 : 2);
            if (!to || in.failed)
                continue;
            if (section == 0)
                publish(*to, FIELD_DNS_QUERY, owner);
            if (section == (to->direction == TO_SERVER ? 0 : 1))
                publish_number(*to, FIELD_DNS_RRTYPE, type);
            publish(*to, FIELD_DNS_QUERIES + section, owner);
            publish(*to, FIELD_DNS_RESPONSE_NAME, owner);
            if (section > 0 && is_wanted(to->owner, FIELD_DNS_RESPONSE_NAME))
                publish_name_in_data(*to, type, data, message);
        }
    }
    return in;
}

bool is_dns_message(span message, bool strictly)
{
    if (message.size < HEADER_SIZE)
        return false;
    if (!strictly)
        return !read_records(message, 1, NULL).failed;
    /* A standard query or its response, for one name of class IN, with no byte to spare. */
    if ((message.bytes[2] & 0x78) != 0 || load16(message.bytes + 4) != 1)
        return false;
    const cursor question = read_records(message, 1, NULL);
    const cursor all = read_records(message, SECTION_COUNT, NULL);
    return !all.failed && all.rest.size == 0 && load16(question.rest.bytes - 2) == 1;
}

void publish_dns_message(field_sink to, span message)
{
    session *owner = to.owner;
    publish_number(to, FIELD_DNS_OPCODE, message.bytes[2] >> 3 & 15);
    publish_number(to, FIELD_DNS_RCODE, message.bytes[3] & 15);
    bool needs_records = to.direction == TO_CLIENT && is_wanted(owner, FIELD_DNS_RRTYPE);
    for (field_id id = FIELD_DNS_ANSWERS; id <= FIELD_DNS_RESPONSE_NAME; id++)
        needs_records |= is_wanted(owner, id);
    if (read_records(message, needs_records ? SECTION_COUNT : 1, &to).failed)
        owner->shared->counts->of[COUNT_PARSE_ERRORS]++;
}

static void parse_message(session *owner, direction dir, span message)
{
    if (!is_dns_message(message, false)) {
        owner->shared->counts->of[COUNT_PARSE_ERRORS]++;
        return;
    }
    const field_sink to = open_message(owner, dir);
    publish_dns_message(to, message);
    set_progress(to, PROGRESS_DONE);
    owner->message_ended[dir] = true;
}

/* Drops what precedes a length and a header with one question. False if it needs more bytes. */
static bool find_message(span *rest, direction dir)
{
    for (; rest->size >= 2 + HEADER_SIZE; *rest = span_after(*rest, 1)) {
        const uint8_t *header = rest->bytes + 2;
        if (load16(rest->bytes) > HEADER_SIZE && header[2] >> 7 == (dir == TO_CLIENT) &&
            load16(header + 4) == 1 && header[6] < 8 && header[8] == 0 && header[10] == 0 &&
            (dir == TO_CLIENT || load16(header + 6) == 0))
            return true;
    }
    return false;
}

static size_t parse_dns(session *owner, direction dir, span data)
{
    if (owner->ends.protocol == IPPROTO_UDP) {
        parse_message(owner, dir, data);
        return data.size;
    }
    bool *is_lost = &((dns_state *)owner->state)->is_lost[dir];
    cursor in = {.rest = data};
    *is_lost = *is_lost && !find_message(&in.rest, dir);
    for (;;) {
        const size_t used = data.size - in.rest.size;
        const cursor message = take_counted(&in, 2);
        if (message.failed || *is_lost)
            return used;
        parse_message(owner, dir, message.rest);
    }
}

static bool skip_dns(session *owner, direction dir, uint64_t size)
{
    (void)size;
    ((dns_state *)owner->state)->is_lost[dir] = true;
    return true;
}

const parser dns_parser = {sizeof(dns_state), parse_dns, .skip = skip_dns};
