/* The oddities that parsers report, by the names that `app-layer-event` has for them. */
#ifndef IDS_PROTOCOLS_ANOMALIES_H
#define IDS_PROTOCOLS_ANOMALIES_H

#include "ids/protocols/transaction.h"

typedef enum anomaly {
    DNS_NOT_REQUEST,
    DNS_NOT_RESPONSE,
    DNS_Z_FLAG_SET,
    DNS_INVALID_OPCODE,
    HTTP_MISSING_HOST_HEADER,
    HTTP_HOST_HEADER_AMBIGUOUS,
    HTTP_UNMATCHED_RESPONSE,
    HTTP2_INVALID_CLIENT_MAGIC,
    HTTP2_INVALID_FRAME_LENGTH,
    HTTP2_DATA_STREAM_ZERO,
    HTTP2_AUTHORITY_HOST_MISMATCH,
    HTTP2_USERINFO_IN_URI,
    KRB5_MALFORMED_DATA,
    KRB5_WEAK_ENCRYPTION,
    QUIC_FAILED_DECRYPT,
    QUIC_ERROR_ON_DATA,
    QUIC_CRYPTO_FRAG_TOO_LONG,
    SMB_MALFORMED_DATA,
    SMB_FILE_OVERLAP,
    SMB_REQUEST_TO_CLIENT,
    SMB_RESPONSE_TO_SERVER,
    TLS_INVALID_RECORD_TYPE,
    TLS_OVERFLOW_HEARTBEAT_MESSAGE,
    TLS_INVALID_HEARTBEAT_MESSAGE,
    ANOMALY_COUNT
} anomaly;

/* Each begins with its protocol's name and a dot. */
extern const char *const anomaly_names[ANOMALY_COUNT];

static inline void publish_anomaly(field_sink to, anomaly kind)
{
    publish_number(to, FIELD_ANOMALY, kind);
}

/* For one that belongs to no transaction. It is counted as a parse error. */
void report_anomaly(session *owner, direction dir, anomaly kind);

#endif
