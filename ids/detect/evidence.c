#include "ids/detect/evidence.h"

#include <openssl/evp.h>

static void put_tunnel(json_writer *json, const packet *inner)
{
    short_text text;
    json_begin_object(json, "tunnel");
    put_addresses_and_ports(json, inner->tunnel);
    json_put_text(json, "proto", spell_ip_protocol(text, inner->tunnel->protocol));
    json_put_number(json, "depth", inner->ends.tunnel_depth);
    json_end_object(json);
}

static void put_transaction(json_writer *json, direction dir, const update *tx_update)
{
    tx_view tx = {.transaction = tx_update->transaction};
    tx.field_counts[dir] = tx_update->field_count;
    tx.field_counts[!dir] = tx_update->other_field_count;
    const tx_logger *logger = logger_of(tx.transaction->app_proto);
    if (logger)
        logger->put(json, &tx);
    file_view file = {.direction = dir};
    /* An unfinished file's state is not known yet. */
    if (tx_update->progress != PROGRESS_DONE || !next_file(&tx, &file))
        return;
    json_begin_array(json, "files");
    do
        put_file(json, NULL, &tx, &file);
    while (next_file(&tx, &file));
    json_end_array(json);
}

static void put_flow(json_writer *json, const inspection *subject)
{
    const flow_snapshot *flow = &subject->flow;
    const endpoints ends =
        subject->direction == TO_SERVER ? subject->ends : reverse_endpoints(&subject->ends);
    json_begin_object(json, "flow");
    json_put_number(json, "pkts_toserver", flow->packets[TO_SERVER]);
    json_put_number(json, "pkts_toclient", flow->packets[TO_CLIENT]);
    json_put_number(json, "bytes_toserver", flow->bytes[TO_SERVER]);
    json_put_number(json, "bytes_toclient", flow->bytes[TO_CLIENT]);
    put_time(json, "start", flow->start);
    put_addresses_and_ports(json, &ends);
    json_end_object(json);
}

static void put_payload(json_writer *json, span payload)
{
    enum { PIECE = 3 * 256 };
    json_put_raw(json, "payload", "\"");
    for (span rest = payload; rest.size; rest = span_after(rest, PIECE)) {
        uint8_t *room = (uint8_t *)writer_reserve(json->out, PIECE / 3 * 4 + 1);
        json->out->at += EVP_EncodeBlock(room, rest.bytes, (int)MIN(rest.size, PIECE));
    }
    write_byte(json->out, '"');
    json_put_raw(json, "payload_printable", "\"");
    for (span rest = payload; rest.size; rest = span_after(rest, PIECE)) {
        uint8_t shown[PIECE];
        const size_t size = MIN(rest.size, PIECE);
        for (size_t i = 0; i < size; i++) {
            const uint8_t byte = rest.bytes[i];
            shown[i] = (byte >= ' ' && byte <= '~') || byte == '\r' || byte == '\n' ? byte : '.';
        }
        write_as_json(json->out, shown, size);
    }
    write_byte(json->out, '"');
}

void put_evidence(json_text *text, const inspection *subject, const update *tx_update, span payload,
                  uint8_t *payload_repeats)
{
    json_writer *json = json_text_start(text);
    if (subject->packet && subject->packet->tunnel)
        put_tunnel(json, subject->packet);
    if (tx_update) {
        transaction *shown = tx_update->transaction;
        json_put_number(json, "tx_id", shown->number);
        const size_t start = json_text_size(text);
        if (may_repeat(shown->long_repeats))
            put_transaction(json, subject->direction, tx_update);
        count_repeat(&shown->long_repeats, text, start);
    }
    if (subject->vars) {
        put_flow(json, subject);
        put_flow_vars(json, subject->vars);
    }
    const size_t start = json_text_size(text);
    if (payload.size && may_repeat(*payload_repeats))
        put_payload(json, payload);
    count_repeat(payload_repeats, text, start);
}
