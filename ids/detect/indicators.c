#include "ids/detect/indicators.h"

#include "ids/protocols/dns.h"

#include <arpa/inet.h>

enum {
    ANY_TYPE = (2 << GILLNET_TYPE_EMAIL) - 1,
    ADDRESS_TYPES = 1 << GILLNET_TYPE_IP | 1 << GILLNET_TYPE_NETWORK | 1 << GILLNET_TYPE_ENDPOINT,
    /* A name for reverse lookup holds an address backwards. */
    NAME_TYPES = ANY_TYPE & ~ADDRESS_TYPES,
    HASH_TYPE = 1 << GILLNET_TYPE_HASH
};

const indicator_field payload_field = {"payload", ANY_TYPE};

static const indicator_field ends_fields[] = {{"src_ip", ADDRESS_TYPES},
                                              {"dest_ip", ADDRESS_TYPES}};
static const indicator_field query_field = {"dns.query", NAME_TYPES},
                             answered_name_field = {"dns.answer", NAME_TYPES},
                             answered_address_field = {"dns.answer", ADDRESS_TYPES},
                             url_field = {"http.url", ANY_TYPE};

/* The fields that are searched as they stand. */
static const indicator_field plain_fields[FIELD_COUNT] = {
    [FIELD_HTTP_HOST] = {"http.host", ANY_TYPE},  [FIELD_TLS_SNI] = {"tls.sni", ANY_TYPE},
    [FIELD_QUIC_SNI] = {"quic.sni", ANY_TYPE},    [FIELD_FILE_MD5] = {"file.md5", HASH_TYPE},
    [FIELD_FILE_SHA1] = {"file.sha1", HASH_TYPE}, [FIELD_FILE_SHA256] = {"file.sha256", HASH_TYPE}};

void want_indicator_fields(const gillnet_dict *dict, bool wanted[FIELD_COUNT])
{
    static const field_id always[] = {FIELD_HTTP_HOST,    FIELD_HTTP_HOST_RAW, FIELD_HTTP_URI,
                                      FIELD_HTTP_URI_RAW, FIELD_TLS_SNI,       FIELD_QUIC_SNI,
                                      FIELD_DNS_MESSAGE};
    for (size_t i = 0; i < COUNT_OF(always); i++)
        wanted[always[i]] = true;
    gillnet_dict_info info = {.struct_size = sizeof info};
    gillnet_dict_describe(dict, &info);
    for (size_t id = 0; id < info.pattern_count; id++) {
        if (gillnet_dict_type(dict, id) != GILLNET_TYPE_HASH)
            continue;
        const size_t digits = gillnet_dict_pattern(dict, id).length;
        wanted[FIELD_FILE_MD5] |= digits == 32;
        wanted[FIELD_FILE_SHA1] |= digits == 40;
        wanted[FIELD_FILE_SHA256] |= digits == 64;
    }
}

static void append_address(buffer *text, span bytes)
{
    char spelt[INET6_ADDRSTRLEN];
    append_text(text,
                inet_ntop(bytes.size == 4 ? AF_INET : AF_INET6, bytes.bytes, spelt, sizeof spelt));
}

static buffer *empty_text(const field_visitor *to)
{
    to->scratch->size = 0;
    return to->scratch;
}

static void visit_ends(const field_visitor *to, const endpoints *ends)
{
    for (int i = 0; i < 2; i++) {
        const bool has_brackets = has_ports(ends) && ends->ip_version == 6;
        uint8_t bytes[16];
        buffer *text = empty_text(to);
        append_text(text, has_brackets ? "[" : "");
        append_address(text,
                       (span){bytes, store_address(bytes, ends->addresses[i], ends->ip_version)});
        if (has_ports(ends)) {
            append_text(text, has_brackets ? "]:" : ":");
            append_decimal(text, ends->ports[i]);
        }
        to->visit(to->context, &ends_fields[i], buffer_span(text), NULL);
    }
}

static void visit_dns(const field_visitor *to, span message, const update *tx_update)
{
    dns_reader record;
    for (dns_start(&record, message); dns_next(&record, DNS_ANSWERS);) {
        const span data = record.data.rest;
        dns_name storage;
        span target;
        if (record.section == DNS_QUESTIONS) {
            to->visit(to->context, &query_field, record.name, tx_update);
        } else if ((record.type == DNS_A && data.size == 4) ||
                   (record.type == DNS_AAAA && data.size == 16)) {
            append_address(empty_text(to), data);
            to->visit(to->context, &answered_address_field, buffer_span(to->scratch), tx_update);
        } else if ((target = dns_target(&record, storage)).size) {
            to->visit(to->context, &answered_name_field, target, tx_update);
        }
    }
}

static span field_in(const update *tx_update, field_id id)
{
    const field *fields = tx_update->transaction->halves[TO_SERVER].fields.items;
    for (size_t i = 0; i < tx_update->field_count; i++) {
        if (fields[i].id == id)
            return fields[i].value;
    }
    return span_of("");
}

/* Both as it was sent and normalised, since a list may have either. */
static void visit_urls(const field_visitor *to, span host, const update *tx_update)
{
    const span with_port = field_in(tx_update, FIELD_HTTP_HOST_RAW);
    const span port = span_after(with_port, host.size);
    const bool has_port = span_starts(port, ":") && !span_is_like(port, ":80");
    host.size -= host.size && host.bytes[host.size - 1] == '.'; /* it names the same server */
    const span targets[] = {field_in(tx_update, FIELD_HTTP_URI_RAW),
                            field_in(tx_update, FIELD_HTTP_URI)};
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        const span target = targets[i];
        if (target.size == 0 || (i && target.size == targets[0].size &&
                                 memcmp(target.bytes, targets[0].bytes, target.size) == 0))
            continue;
        buffer *text = empty_text(to);
        if (span_starts(target, "/")) {
            append_span(text, host);
            append_span(text, span_first(port, has_port ? SIZE_MAX : 0));
        }
        append_span(text, target);
        to->visit(to->context, &url_field, buffer_span(text), tx_update);
    }
}

void visit_indicator_fields(const field_visitor *to, const inspection *subject)
{
    if (has_new_addresses(subject)) {
        visit_ends(to, &subject->ends);
        if (subject->vars)
            subject->vars->has_shown_addresses = true;
    }
    for (size_t k = 0; k < subject->update_count; k++) {
        const update *each = &subject->updates[k];
        const field *fields = each->transaction->halves[subject->direction].fields.items;
        for (size_t i = each->first_new; i < each->field_count; i++) {
            if (plain_fields[fields[i].id].name)
                to->visit(to->context, &plain_fields[fields[i].id], fields[i].value, each);
            if (fields[i].id == FIELD_DNS_MESSAGE)
                visit_dns(to, fields[i].value, each);
            else if (fields[i].id == FIELD_HTTP_HOST)
                visit_urls(to, fields[i].value, each);
        }
    }
}
