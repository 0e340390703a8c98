#include "ids/events/events.h"

/* Suricata writes 15 alerts for a packet at most, and 4 KiB of a stream's payload. */
enum { MOST_REPEATS = 16, LONG_PART = 4096 };

const char *const event_names[EVENT_KIND_COUNT] = {
    "alert", "dns", "http", "tls", "quic", "ssh", "smb", "krb5", "fileinfo", "flow", "stats"};

static const tx_logger *const loggers[PROTOCOL_COUNT] = {
    [PROTOCOL_DNS] = &dns_logger,    [PROTOCOL_HTTP] = &http_logger,
    [PROTOCOL_TLS] = &tls_logger,    [PROTOCOL_SSH] = &ssh_logger,
    [PROTOCOL_SMTP] = &smtp_logger,  [PROTOCOL_HTTP2] = &http2_logger,
    [PROTOCOL_DOH2] = &http2_logger, [PROTOCOL_QUIC] = &quic_logger,
    [PROTOCOL_SMB] = &smb_logger,    [PROTOCOL_KRB5] = &kerberos_logger};

const tx_logger *logger_of(protocol app_proto)
{
    return loggers[app_proto];
}

bool events_need_parsers(event_settings settings)
{
    return settings.kinds & ~(1 << EVENT_ALERT | 1 << EVENT_STATS);
}

void want_logged_fields(event_settings settings, bool wanted[FIELD_COUNT])
{
    const bool logs_files = is_logged(settings, EVENT_FILEINFO);
    wanted[FIELD_FILE_DATA] |= logs_files;
    wanted[FIELD_FILE_NAME] |= logs_files || (wanted[FIELD_FILE_DATA] && settings.kinds);
    for (protocol each = 0; each < PROTOCOL_COUNT; each++) {
        const tx_logger *logger = loggers[each];
        const bool has_files = field_kinds[FIELD_FILE_DATA].protocols >> each & 1;
        if (!logger || !(is_logged(settings, EVENT_ALERT) || is_logged(settings, logger->kind) ||
                         (logs_files && has_files)))
            continue;
        for (const field_id *id = logger->fields; *id != FIELD_PAYLOAD; id++)
            wanted[*id] = true;
    }
}

bool may_repeat(uint8_t repeats)
{
    return repeats < MOST_REPEATS;
}

void count_repeat(uint8_t *repeats, const json_text *text, size_t start)
{
    *repeats += json_text_size(text) - start > LONG_PART;
}

span find_field(const tx_view *tx, direction dir, field_id id)
{
    const field *fields = tx->transaction->halves[dir].fields.items;
    for (size_t i = 0; i < tx->field_counts[dir]; i++) {
        if (fields[i].id == id)
            return fields[i].value;
    }
    return (span){0};
}

bool find_number(const tx_view *tx, direction dir, field_id id, uint32_t *out)
{
    const span value = find_field(tx, dir, id);
    if (value.bytes)
        memcpy(out, value.bytes, sizeof *out);
    return value.bytes;
}

void put_field(json_writer *json, const char *key, const tx_view *tx, direction dir, field_id id)
{
    const span value = find_field(tx, dir, id);
    if (value.bytes)
        json_put_span(json, key, value);
}

void put_number_field(json_writer *json, const char *key, const tx_view *tx, direction dir,
                      field_id id)
{
    uint32_t number;
    if (find_number(tx, dir, id, &number))
        json_put_number(json, key, number);
}

void put_fields(json_writer *json, const char *key, const tx_view *tx, direction dir, field_id id)
{
    if (!find_field(tx, dir, id).bytes)
        return;
    const field *fields = tx->transaction->halves[dir].fields.items;
    json_begin_array(json, key);
    for (size_t i = 0; i < tx->field_counts[dir]; i++) {
        if (fields[i].id == id)
            json_put_span(json, NULL, fields[i].value);
    }
    json_end_array(json);
}

void put_fingerprint(json_writer *json, const char *key, const tx_view *tx, direction dir,
                     field_id hash)
{
    if (!find_field(tx, dir, hash).bytes && !find_field(tx, dir, hash + 1).bytes)
        return;
    json_begin_object(json, key);
    put_field(json, "hash", tx, dir, hash);
    put_field(json, "string", tx, dir, hash + 1);
    json_end_object(json);
}
