#include "ids/protocols/anomalies.h"

const char *const anomaly_names[ANOMALY_COUNT] = {
    [DNS_NOT_REQUEST] = "dns.not_request",
    [DNS_NOT_RESPONSE] = "dns.not_response",
    [DNS_Z_FLAG_SET] = "dns.z_flag_set",
    [DNS_INVALID_OPCODE] = "dns.invalid_opcode",
    [HTTP_MISSING_HOST_HEADER] = "http.missing_host_header",
    [HTTP_HOST_HEADER_AMBIGUOUS] = "http.host_header_ambiguous",
    [HTTP_UNMATCHED_RESPONSE] = "http.unable_to_match_response_to_request",
    [HTTP2_INVALID_CLIENT_MAGIC] = "http2.invalid_client_magic",
    [HTTP2_INVALID_FRAME_LENGTH] = "http2.invalid_frame_length",
    [HTTP2_DATA_STREAM_ZERO] = "http2.data_stream_zero",
    [HTTP2_AUTHORITY_HOST_MISMATCH] = "http2.authority_host_mismatch",
    [HTTP2_USERINFO_IN_URI] = "http2.userinfo_in_uri",
    [KRB5_MALFORMED_DATA] = "krb5.malformed_data",
    [KRB5_WEAK_ENCRYPTION] = "krb5.weak_encryption",
    [QUIC_FAILED_DECRYPT] = "quic.failed_decrypt",
    [QUIC_ERROR_ON_DATA] = "quic.error_on_data",
    [QUIC_CRYPTO_FRAG_TOO_LONG] = "quic.crypto_frag_too_long",
    [SMB_MALFORMED_DATA] = "smb.malformed_data",
    [SMB_FILE_OVERLAP] = "smb.file_overlap",
    [SMB_REQUEST_TO_CLIENT] = "smb.request_to_client",
    [SMB_RESPONSE_TO_SERVER] = "smb.response_to_server",
    [TLS_INVALID_RECORD_TYPE] = "tls.invalid_record_type",
    [TLS_OVERFLOW_HEARTBEAT_MESSAGE] = "tls.overflow_heartbeat_message",
    [TLS_INVALID_HEARTBEAT_MESSAGE] = "tls.invalid_heartbeat_message",
};

void report_anomaly(session *owner, direction dir, anomaly kind)
{
    owner->shared->counts->of[COUNT_PARSE_ERRORS]++;
    const field_sink to = open_message(owner, dir);
    publish_anomaly(to, kind);
    set_progress(to, PROGRESS_DONE);
}
