/* The record of a TLS handshake. */
#include "ids/events/events.h"

#include <time.h>

enum { SSL_2 = 0x0200, SSL_3 = 0x0300, TLS_1_3 = 0x0304 };

static const field_id fields[] = {
    FIELD_TLS_SUBJECT, FIELD_TLS_ISSUER,  FIELD_TLS_SERIAL,           FIELD_TLS_FINGERPRINT,
    FIELD_TLS_SNI,     FIELD_TLS_VERSION, FIELD_TLS_NOT_BEFORE,       FIELD_TLS_NOT_AFTER,
    FIELD_TLS_ALPN,    FIELD_TLS_RESUMED, FIELD_TLS_ALTERNATIVE_NAME, FIELD_JA4_HASH,
    FIELD_PAYLOAD};

static void put_version(json_writer *json, uint32_t version)
{
    static const char *const names[] = {"SSLv3", "TLSv1", "TLS 1.1", "TLS 1.2", "TLS 1.3"};
    short_text number;
    snprintf(number, sizeof number, "0x%04x", version);
    json_put_text(json, "version",
                  version == 0                        ? "UNDETERMINED"
                  : version == SSL_2                  ? "SSLv2"
                  : version - SSL_3 < COUNT_OF(names) ? names[version - SSL_3]
                                                      : number);
}

static void put_date(json_writer *json, const char *key, const tx_view *tx, field_id id)
{
    uint32_t seconds;
    struct tm parts;
    short_text text;
    if (find_number(tx, TO_CLIENT, id, &seconds) && gmtime_r(&(time_t){seconds}, &parts) &&
        strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", &parts))
        json_put_text(json, key, text);
}

static void put_tls(json_writer *json, const tx_view *tx)
{
    uint32_t version = 0;
    find_number(tx, TO_CLIENT, FIELD_TLS_VERSION, &version);
    json_begin_object(json, "tls");
    put_field(json, "subject", tx, TO_CLIENT, FIELD_TLS_SUBJECT);
    put_field(json, "issuerdn", tx, TO_CLIENT, FIELD_TLS_ISSUER);
    put_fields(json, "subjectaltname", tx, TO_CLIENT, FIELD_TLS_ALTERNATIVE_NAME);
    if (version < TLS_1_3 && find_field(tx, TO_CLIENT, FIELD_TLS_RESUMED).bytes)
        json_put_bool(json, "session_resumed", true);
    put_field(json, "serial", tx, TO_CLIENT, FIELD_TLS_SERIAL);
    put_field(json, "fingerprint", tx, TO_CLIENT, FIELD_TLS_FINGERPRINT);
    put_field(json, "sni", tx, TO_SERVER, FIELD_TLS_SNI);
    put_version(json, version);
    put_date(json, "notbefore", tx, FIELD_TLS_NOT_BEFORE);
    put_date(json, "notafter", tx, FIELD_TLS_NOT_AFTER);
    put_fingerprint(json, "ja3", tx, TO_SERVER, FIELD_JA3_HASH);
    put_fingerprint(json, "ja3s", tx, TO_CLIENT, FIELD_JA3S_HASH);
    put_field(json, "ja4", tx, TO_SERVER, FIELD_JA4_HASH);
    put_fields(json, "client_alpns", tx, TO_SERVER, FIELD_TLS_ALPN);
    put_fields(json, "server_alpns", tx, TO_CLIENT, FIELD_TLS_ALPN);
    json_end_object(json);
}

static bool has_hello(const tx_view *tx)
{
    return find_field(tx, TO_SERVER, FIELD_TLS_VERSION).bytes ||
           find_field(tx, TO_CLIENT, FIELD_TLS_VERSION).bytes;
}

const tx_logger tls_logger = {EVENT_TLS, fields, put_tls, has_hello};
