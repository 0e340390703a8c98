/* The record of a DNS message, in version 3 of Suricata's layout. */
#include "ids/protocols/dns.h"
#include "ids/events/events.h"

/* Compression lets a few bytes stand for a long name, so a record's names are bounded by this many
 * times its message. Real ones stay far below it. */
enum { MOST_GROWTH = 16 };

static const field_id fields[] = {FIELD_DNS_MESSAGE, FIELD_PAYLOAD};

/* From IANA's DNS parameters. */
static const char *const type_names[] = {
    [1] = "A",       [2] = "NS",        [3] = "MD",          [4] = "MF",     [5] = "CNAME",
    [6] = "SOA",     [7] = "MB",        [8] = "MG",          [9] = "MR",     [10] = "NULL",
    [11] = "WKS",    [12] = "PTR",      [13] = "HINFO",      [14] = "MINFO", [15] = "MX",
    [16] = "TXT",    [17] = "RP",       [18] = "AFSDB",      [19] = "X25",   [20] = "ISDN",
    [21] = "RT",     [22] = "NSAP",     [23] = "NSAPPTR",    [24] = "SIG",   [25] = "KEY",
    [26] = "PX",     [27] = "GPOS",     [28] = "AAAA",       [29] = "LOC",   [30] = "NXT",
    [33] = "SRV",    [34] = "ATMA",     [35] = "NAPTR",      [36] = "KX",    [37] = "CERT",
    [38] = "A6",     [39] = "DNAME",    [41] = "OPT",        [42] = "APL",   [43] = "DS",
    [44] = "SSHFP",  [45] = "IPSECKEY", [46] = "RRSIG",      [47] = "NSEC",  [48] = "DNSKEY",
    [49] = "DHCID",  [50] = "NSEC3",    [51] = "NSEC3PARAM", [52] = "TLSA",  [55] = "HIP",
    [59] = "CDS",    [60] = "CDNSKEY",  [64] = "SVCB",       [65] = "HTTPS", [99] = "SPF",
    [249] = "TKEY",  [250] = "TSIG",    [251] = "IXFR",      [252] = "AXFR", [253] = "MAILB",
    [254] = "MAILA", [255] = "ANY",     [256] = "URI",       [257] = "CAA"};
static const char *const code_names[] = {
    [0] = "NOERROR",  [1] = "FORMERR",  [2] = "SERVFAIL", [3] = "NXDOMAIN", [4] = "NOTIMP",
    [5] = "REFUSED",  [6] = "YXDOMAIN", [7] = "YXRRSET",  [8] = "NXRRSET",  [9] = "NOTAUTH",
    [10] = "NOTZONE", [16] = "BADVERS", [17] = "BADKEY",  [18] = "BADTIME", [19] = "BADMODE",
    [20] = "BADNAME", [21] = "BADALG",  [22] = "BADTRUNC"};

static const char *spell_type(short_text out, uint32_t type)
{
    if (type < COUNT_OF(type_names) && type_names[type])
        return type_names[type];
    *put_number(out, type) = '\0';
    return out;
}

static void put_name(json_writer *json, const char *key, cursor *in, span message)
{
    dns_name storage;
    json_put_span(json, key, dns_take_name(in, message, storage));
}

static void put_numbers(json_writer *json, const char *const *keys, size_t size, cursor *in)
{
    for (; *keys; keys++)
        json_put_number(json, *keys, take_number(in, size));
}

static void put_hex(json_writer *json, const char *key, span bytes)
{
    json_put_raw(json, key, "\"");
    for (size_t i = 0; i < bytes.size; i++) {
        if (i)
            write_byte(json->out, ':');
        write_byte(json->out, "0123456789abcdef"[bytes.bytes[i] >> 4]);
        write_byte(json->out, "0123456789abcdef"[bytes.bytes[i] & 15]);
    }
    write_byte(json->out, '"');
}

/* The key for a record's data, or NULL if the data is not written. */
static const char *key_of_data(const dns_reader *record)
{
    switch (record->type) {
    case DNS_A:
        return record->data.rest.size == 4 ? "rdata" : NULL;
    case DNS_AAAA:
        return record->data.rest.size == 16 ? "rdata" : NULL;
    case DNS_NS:
    case DNS_CNAME:
    case DNS_PTR:
    case DNS_MX:
    case DNS_TXT:
    case DNS_NULL:
        return "rdata";
    case DNS_SOA:
        return "soa";
    case DNS_SRV:
        return "srv";
    case DNS_SSHFP:
        return "sshfp";
    default:
        return NULL;
    }
}

static void put_structure(json_writer *json, const dns_reader *record)
{
    cursor data = record->data;
    if (record->type == DNS_SOA) {
        put_name(json, "mname", &data, record->message);
        put_name(json, "rname", &data, record->message);
        put_numbers(json, (const char *[]){"serial", "refresh", "retry", "expire", "minimum", NULL},
                    4, &data);
    } else if (record->type == DNS_SRV) {
        put_numbers(json, (const char *[]){"priority", "weight", "port", NULL}, 2, &data);
        put_name(json, "name", &data, record->message);
    } else {
        put_numbers(json, (const char *[]){"algo", "type", NULL}, 1, &data);
        put_hex(json, "fingerprint", data.rest);
    }
}

/* For a record that has a key_of_data(). Of a TXT record, it takes and writes one string. */
static void put_data(json_writer *json, const char *key, dns_reader *record)
{
    const uint32_t type = record->type;
    if (type == DNS_A || type == DNS_AAAA) {
        const int version = type == DNS_A ? 4 : 6;
        short_text text;
        json_put_text(json, key,
                      spell_address(text, load_address(record->data.rest.bytes, version), version));
    } else if (type == DNS_TXT) {
        json_put_span(json, key, take_counted(&record->data, 1).rest);
    } else if (type == DNS_NULL) {
        json_put_span(json, key, record->data.rest);
    } else if (type == DNS_SOA || type == DNS_SRV || type == DNS_SSHFP) {
        json_begin_object(json, key);
        put_structure(json, record);
        json_end_object(json);
    } else {
        dns_name storage;
        const span target = dns_target(record, storage);
        json_put_span(json, key, target.bytes ? target : span_of(""));
    }
}

static bool has_more_strings(const dns_reader *record)
{
    return record->type == DNS_TXT && record->data.rest.size;
}

static void put_options(json_writer *json, cursor data)
{
    json_begin_array(json, "opt");
    while (data.rest.size) {
        json_begin_object(json, NULL);
        json_put_number(json, "code", take_number(&data, 2));
        json_put_raw(json, "data", "\"");
        const span value = take_counted(&data, 2).rest;
        for (size_t i = 0; i < 2 * value.size; i++)
            write_byte(json->out, "0123456789abcdef"[value.bytes[i / 2] >> (i % 2 ? 0 : 4) & 15]);
        write_byte(json->out, '"');
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_record(json_writer *json, dns_reader *record)
{
    short_text type;
    json_begin_object(json, NULL);
    json_put_span(json, "rrname", record->name);
    json_put_text(json, "rrtype", spell_type(type, record->type));
    if (record->section != DNS_QUESTIONS) {
        json_put_number(json, "ttl", record->time_to_live);
        if (key_of_data(record))
            put_data(json, key_of_data(record), record);
        else if (record->type == DNS_OPT)
            put_options(json, record->data);
    }
    json_end_object(json);
}

/* Returns how many answers it wrote. */
static unsigned put_sections(json_writer *json, span message)
{
    static const char *const keys[] = {"queries", "answers", "authorities", "additionals"};
    dns_reader record;
    dns_start(&record, message);
    int open = -1;
    unsigned answers = 0;
    for (size_t size = 0;
         size < MOST_GROWTH * message.size && dns_next(&record, DNS_ADDITIONALS);) {
        if (record.type == DNS_OPT && record.section != DNS_QUESTIONS && !record.data.rest.size)
            continue;
        if (record.section != open && open >= 0)
            json_end_array(json);
        if (record.section != open)
            json_begin_array(json, keys[open = record.section]);
        dns_name storage;
        size += dns_target(&record, storage).size;
        answers += record.section == DNS_ANSWERS;
        do {
            put_record(json, &record);
            size += record.name.size;
        } while (has_more_strings(&record) && size < MOST_GROWTH * message.size);
    }
    if (open >= 0)
        json_end_array(json);
    return answers;
}

static bool next_answer(dns_reader *record)
{
    while (dns_next(record, DNS_ANSWERS)) {
        if (record->section == DNS_ANSWERS && key_of_data(record))
            return true;
    }
    return false;
}

/* The data of the first `answers` again, by type. */
static void put_groups(json_writer *json, span message, unsigned answers)
{
    uint64_t types = 0; /* those that have data are all below 64 */
    dns_reader record;
    for (dns_start(&record, message); next_answer(&record);)
        types |= (uint64_t)1 << record.type;
    if (!types)
        return;
    json_begin_object(json, "grouped");
    for (; types; types &= types - 1) {
        const uint32_t type = (uint32_t)__builtin_ctzll(types);
        json_begin_array(json, type_names[type]);
        for (dns_start(&record, message); next_answer(&record) && record.taken <= answers;) {
            for (bool more = record.type == type; more; more = has_more_strings(&record))
                put_data(json, NULL, &record);
        }
        json_end_array(json);
    }
    json_end_object(json);
}

static void put_dns(json_writer *json, const tx_view *tx)
{
    static const struct {
        const char *key;
        uint16_t bit;
    } flag_names[] = {{"qr", 0x8000}, {"aa", 0x400}, {"tc", 0x200},
                      {"rd", 0x100},  {"ra", 0x80},  {"z", 0x40}};
    const direction dir = tx->transaction->halves[TO_SERVER].absent ? TO_CLIENT : TO_SERVER;
    const span message = find_field(tx, dir, FIELD_DNS_MESSAGE);
    if (message.size < DNS_HEADER_SIZE)
        return;
    const uint16_t flags = load16(message.bytes + 2);
    short_text text;
    json_begin_object(json, "dns");
    json_put_number(json, "version", 3);
    json_put_text(json, "type", flags >> 15 ? "response" : "request");
    json_put_number(json, "tx_id", tx->transaction->number);
    json_put_number(json, "id", load16(message.bytes));
    snprintf(text, sizeof text, "%x", flags);
    json_put_text(json, "flags", text);
    for (size_t i = 0; i < COUNT_OF(flag_names); i++) {
        if (flags & flag_names[i].bit)
            json_put_bool(json, flag_names[i].key, true);
    }
    json_put_number(json, "opcode", flags >> 11 & 15);
    *put_number(text, flags & 15) = '\0';
    json_put_text(json, "rcode", code_names[flags & 15] ? code_names[flags & 15] : text);
    put_groups(json, message, put_sections(json, message));
    json_end_object(json);
}

const tx_logger dns_logger = {EVENT_DNS, fields, put_dns, NULL};
