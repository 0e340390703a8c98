/* DNS over UDP and TCP. Each message is a transaction. */
#include "ids/protocols/dns.h"

#include "ids/protocols/anomalies.h"
#include "ids/protocols/parser.h"

enum { MOST_POINTERS = 255 };

typedef struct dns_state {
    bool is_lost[2]; /* after a gap */
} dns_state;

span dns_take_name(cursor *in, span message, dns_name out)
{
    cursor elsewhere;
    cursor *labels = in;
    size_t size = 0;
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
        in->failed |= labels->failed || length > 63 || size + length >= LONGEST_DNS_NAME;
        if (length == 0 || in->failed)
            return (span){out, size};
        if (size)
            out[size++] = '.';
        memcpy(out + size, label.bytes, label.size);
        size += label.size;
    }
}

void dns_start(dns_reader *self, span message)
{
    self->message = message;
    self->in = (cursor){.rest = message};
    self->section = DNS_QUESTIONS;
    self->taken = 0;
    take_bytes(&self->in, DNS_HEADER_SIZE);
}

bool dns_next(dns_reader *self, int last_section)
{
    cursor *in = &self->in;
    if (in->failed)
        return false;
    while (self->taken == load16(self->message.bytes + 4 + 2 * self->section)) {
        if (self->section == last_section)
            return false;
        self->section++;
        self->taken = 0;
    }
    const bool is_question = self->section == DNS_QUESTIONS;
    self->taken++;
    self->name = dns_take_name(in, self->message, self->storage);
    self->type = take_number(in, 2);
    take_bytes(in, 2); /* the class */
    self->time_to_live = take_number(in, is_question ? 0 : 4);
    self->data = take_counted(in, is_question ? 0 : 2);
    return !in->failed;
}

span dns_target(const dns_reader *self, dns_name out)
{
    const uint32_t type = self->type;
    cursor data = self->data;
    if (type == DNS_MX)
        take_bytes(&data, 2);
    else if (type != DNS_NS && type != DNS_CNAME && type != DNS_SOA && type != DNS_PTR)
        return (span){0};
    const span name = dns_take_name(&data, self->message, out);
    return data.failed ? (span){0} : name;
}

static void publish_record(field_sink to, const dns_reader *record)
{
    if (record->section == DNS_QUESTIONS)
        publish(to, FIELD_DNS_QUERY, record->name);
    if (record->section == (to.direction == TO_SERVER ? DNS_QUESTIONS : DNS_ANSWERS))
        publish_number(to, FIELD_DNS_RRTYPE, record->type);
    publish(to, FIELD_DNS_QUERIES + record->section, record->name);
    if (!is_wanted(to.owner, FIELD_DNS_RESPONSE_NAME))
        return;
    publish(to, FIELD_DNS_RESPONSE_NAME, record->name);
    dns_name storage;
    const span target = dns_target(record, storage);
    if (target.bytes)
        publish(to, FIELD_DNS_RESPONSE_NAME, target);
}

/* Reads the first `sections` of them, and publishes what it finds unless `to` is NULL. */
static cursor read_records(span message, int sections, const field_sink *to)
{
    dns_reader records;
    dns_start(&records, message);
    while (dns_next(&records, sections - 1)) {
        if (to)
            publish_record(*to, &records);
    }
    return records.in;
}

bool is_dns_message(span message, bool strictly)
{
    if (message.size < DNS_HEADER_SIZE)
        return false;
    if (!strictly)
        return !read_records(message, 1, NULL).failed;
    /* A standard query or its response, for one name of class IN, with no byte to spare. */
    if ((message.bytes[2] & 0x78) != 0 || load16(message.bytes + 4) != 1)
        return false;
    const cursor question = read_records(message, 1, NULL);
    const cursor all = read_records(message, DNS_SECTION_COUNT, NULL);
    return !all.failed && all.rest.size == 0 && load16(question.rest.bytes - 2) == 1;
}

static void publish_anomalies(field_sink to, uint32_t flags)
{
    enum { IS_RESPONSE = 0x8000, RESERVED = 0x40, LAST_OPCODE = 6 };
    if ((flags >= IS_RESPONSE) != (to.direction == TO_CLIENT))
        publish_anomaly(to, flags >= IS_RESPONSE ? DNS_NOT_REQUEST : DNS_NOT_RESPONSE);
    if (flags & RESERVED)
        publish_anomaly(to, DNS_Z_FLAG_SET);
    if ((flags >> 11 & 15) > LAST_OPCODE)
        publish_anomaly(to, DNS_INVALID_OPCODE);
}

void publish_dns_message(field_sink to, span message)
{
    session *owner = to.owner;
    publish(to, FIELD_DNS_MESSAGE, message);
    publish_anomalies(to, load16(message.bytes + 2));
    publish_number(to, FIELD_DNS_OPCODE, message.bytes[2] >> 3 & 15);
    publish_number(to, FIELD_DNS_RCODE, message.bytes[3] & 15);
    bool needs_records = to.direction == TO_CLIENT && is_wanted(owner, FIELD_DNS_RRTYPE);
    for (field_id id = FIELD_DNS_ANSWERS; id <= FIELD_DNS_RESPONSE_NAME; id++)
        needs_records |= is_wanted(owner, id);
    if (read_records(message, needs_records ? DNS_SECTION_COUNT : 1, &to).failed)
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
    for (; rest->size >= 2 + DNS_HEADER_SIZE; *rest = span_after(*rest, 1)) {
        const uint8_t *header = rest->bytes + 2;
        if (load16(rest->bytes) > DNS_HEADER_SIZE && header[2] >> 7 == (dir == TO_CLIENT) &&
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
