/* The record of a QUIC packet before its sender's hello has ended. */
#include "ids/events/names.h"
#include "ids/protocols/parser.h"
#include "ids/protocols/quic_crypto.h"
#include "ids/util/encodings.h"

#include <stdio.h>

enum { SERVER_NAME = 0, SIGNATURE_ALGORITHMS = 13, ALPN = 16, VERSIONS = 43 };

static const field_id fields[] = {FIELD_QUIC_VERSION,  FIELD_QUIC_SNI,        FIELD_QUIC_USER_AGENT,
                                  FIELD_QUIC_CYU_HASH, FIELD_QUIC_CYU_STRING, FIELD_QUIC_EXTENSIONS,
                                  FIELD_QUIC_JA3,      FIELD_JA4_HASH,        FIELD_PAYLOAD};

/* From IANA's list for TLS. */
static const number_name extension_names[] = {{0, "server_name"},
                                              {1, "max_fragment_length"},
                                              {5, "status_request"},
                                              {10, "supported_groups"},
                                              {11, "ec_point_formats"},
                                              {13, "signature_algorithms"},
                                              {14, "use_srtp"},
                                              {15, "heartbeat"},
                                              {16, "alpn"},
                                              {17, "status_request_v2"},
                                              {18, "signed_certificate_timestamp"},
                                              {19, "client_certificate_type"},
                                              {20, "server_certificate_type"},
                                              {21, "padding"},
                                              {22, "encrypt_then_mac"},
                                              {23, "extended_master_secret"},
                                              {27, "compress_certificate"},
                                              {28, "record_size_limit"},
                                              {34, "delegated_credentials"},
                                              {35, "session_ticket"},
                                              {41, "pre_shared_key"},
                                              {42, "early_data"},
                                              {43, "supported_versions"},
                                              {44, "cookie"},
                                              {45, "psk_key_exchange_modes"},
                                              {47, "certificate_authorities"},
                                              {48, "oid_filters"},
                                              {49, "post_handshake_auth"},
                                              {50, "signature_algorithms_cert"},
                                              {51, "key_share"},
                                              {57, "quic_transport_parameters"},
                                              {58, "ticket_request"},
                                              {13172, "next_protocol_negotiation"},
                                              {65281, "renegotiation_info"},
                                              {0, NULL}};

static const number_name tls_versions[] = {
    {0x0301, "Tls10"}, {0x0302, "Tls11"}, {0x0303, "Tls12"}, {0x0304, "Tls13"}, {0, NULL}};

static direction sender_of(const tx_view *tx)
{
    return tx->field_counts[TO_SERVER] ? TO_SERVER : TO_CLIENT;
}

static void put_version(json_writer *json, span version)
{
    const uint32_t number = load32(version.bytes);
    short_text text;
    snprintf(text, sizeof text, "%x", number);
    if (number - 0x51303433 <= 3) /* Q043 to Q046 */
        json_put_span(json, "version", version);
    else
        json_put_text(json, "version", number == QUIC_VERSION_2 ? "v2" : text);
}

static void put_values(json_writer *json, direction dir, uint32_t type, cursor extension)
{
    static const number_name no_names[] = {{0, NULL}};
    cursor list = type != VERSIONS   ? take_counted(&extension, 2)
                  : dir == TO_SERVER ? take_counted(&extension, 1)
                                     : extension;
    if (list.rest.size == 0)
        return;
    json_begin_array(json, "values");
    while (list.rest.size) {
        take_bytes(&list, type == SERVER_NAME); /* its type */
        if (type == SERVER_NAME || type == ALPN)
            json_put_span(json, NULL, take_counted(&list, type == ALPN ? 1 : 2).rest);
        else
            put_name(json, NULL, "", type == VERSIONS ? tls_versions : no_names,
                     take_number(&list, 2));
    }
    json_end_array(json);
}

static void put_extensions(json_writer *json, direction dir, cursor extensions)
{
    if (extensions.rest.size == 0)
        return;
    json_begin_array(json, "extensions");
    while (extensions.rest.size) {
        const uint32_t type = take_number(&extensions, 2);
        const cursor extension = take_counted(&extensions, 2);
        json_begin_object(json, NULL);
        if (find_name(extension_names, type))
            put_name(json, "name", "", extension_names, type);
        json_put_number(json, "type", type);
        if (type == SERVER_NAME || type == SIGNATURE_ALGORITHMS || type == ALPN || type == VERSIONS)
            put_values(json, dir, type, extension);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_ja3(json_writer *json, const char *key, span text)
{
    if (!text.bytes)
        return;
    uint8_t storage[LONGEST_DIGEST];
    buffer hash = {0};
    append_hex(&hash, compute_digest(storage, text, DIGEST_MD5), HEX_PLAIN);
    json_begin_object(json, key);
    json_put_span(json, "hash", buffer_span(&hash));
    json_put_span(json, "string", text);
    json_end_object(json);
    buffer_free(&hash);
}

static bool has_version(const tx_view *tx)
{
    return find_field(tx, sender_of(tx), FIELD_QUIC_VERSION).bytes;
}

static void put_quic(json_writer *json, const tx_view *tx)
{
    const direction dir = sender_of(tx);
    if (!has_version(tx))
        return;
    json_begin_object(json, "quic");
    put_version(json, find_field(tx, dir, FIELD_QUIC_VERSION));
    put_field(json, "sni", tx, dir, FIELD_QUIC_SNI);
    put_field(json, "ua", tx, dir, FIELD_QUIC_USER_AGENT);
    if (find_field(tx, dir, FIELD_QUIC_CYU_HASH).bytes) {
        json_begin_array(json, "cyu");
        put_fingerprint(json, NULL, tx, dir, FIELD_QUIC_CYU_HASH);
        json_end_array(json);
    }
    put_ja3(json, dir == TO_SERVER ? "ja3" : "ja3s", find_field(tx, dir, FIELD_QUIC_JA3));
    put_field(json, "ja4", tx, dir, FIELD_JA4_HASH);
    put_extensions(json, dir, (cursor){.rest = find_field(tx, dir, FIELD_QUIC_EXTENSIONS)});
    json_end_object(json);
}

const tx_logger quic_logger = {EVENT_QUIC, fields, put_quic, has_version};
