/* The application protocols, and the fields that their parsers publish. */
#ifndef IDS_PROTOCOLS_FIELDS_H
#define IDS_PROTOCOLS_FIELDS_H

#include "ids/util/memory.h"

typedef enum direction { TO_SERVER, TO_CLIENT } direction;

/* Those that one name in a rule stands for are neighbours. */
typedef enum protocol {
    PROTOCOL_UNKNOWN,
    PROTOCOL_FAILED, /* none of the others */
    PROTOCOL_HTTP,
    PROTOCOL_HTTP2,
    PROTOCOL_DOH2, /* HTTP/2 that has carried DNS */
    PROTOCOL_DNS,
    PROTOCOL_TLS,
    PROTOCOL_SSH,
    PROTOCOL_FTP,
    PROTOCOL_FTP_DATA,
    PROTOCOL_SMTP,
    PROTOCOL_SMB,
    PROTOCOL_DCERPC,
    PROTOCOL_KRB5,
    PROTOCOL_QUIC,
    PROTOCOL_WEBSOCKET,
    PROTOCOL_COUNT
} protocol;

extern const char *const protocol_names[PROTOCOL_COUNT];

enum {
    UDP_PROTOCOLS =
        1 << PROTOCOL_DNS | 1 << PROTOCOL_DCERPC | 1 << PROTOCOL_KRB5 | 1 << PROTOCOL_QUIC
};

/* What a rule means by the name: `http` is also HTTP/2, and `dcerpc` also the SMB that carries it.
 */
bool find_protocols(span name, protocol *first, protocol *last);

/* How far one direction of a transaction has been parsed. */
typedef enum tx_progress {
    PROGRESS_NONE,
    PROGRESS_START,
    PROGRESS_HEADERS,
    PROGRESS_DONE
} tx_progress;

/* Buffers with similar contents share a dictionary of fast patterns. A prefix is the first
 * PREFIX_SIZE bytes of a payload or file. */
typedef enum buffer_group {
    GROUP_STREAM_TO_SERVER,
    GROUP_STREAM_TO_CLIENT,
    GROUP_SEGMENT_TO_SERVER,
    GROUP_SEGMENT_TO_CLIENT,
    GROUP_DATAGRAM,
    GROUP_PREFIX_TO_SERVER,
    GROUP_PREFIX_TO_CLIENT,
    GROUP_DATAGRAM_PREFIX,
    GROUP_FILE_PREFIX,
    GROUP_FILE,
    GROUP_REQUEST_BODY,
    GROUP_URI,
    GROUP_NAME,
    GROUP_AGENT,
    GROUP_HEADERS,
    GROUP_RAW_HEADERS,
    GROUP_CERTIFICATE,
    GROUP_OTHER,
    GROUP_COUNT
} buffer_group;

typedef enum field_id {
    FIELD_PAYLOAD,
    FIELD_IPV4_HEADER,
    FIELD_IPV6_HEADER,
    FIELD_SOURCE_ADDRESS,
    FIELD_DESTINATION_ADDRESS,
    FIELD_TCP_HEADER,
    FIELD_UDP_HEADER,
    FIELD_ICMPV4_HEADER,
    FIELD_ICMPV6_HEADER,
    FIELD_FILE_DATA, /* the first of a transaction */
    FIELD_FILE_NAME,
    FIELD_FILE_MD5, /* publish() makes these four from FIELD_FILE_DATA */
    FIELD_FILE_SHA1,
    FIELD_FILE_SHA256,
    FIELD_FILE_SIZE,
    FIELD_HTTP_METHOD,
    FIELD_HTTP_URI,
    FIELD_HTTP_URI_RAW,
    FIELD_HTTP_REQUEST_LINE,
    FIELD_HTTP_RESPONSE_LINE,
    FIELD_HTTP_PROTOCOL,
    FIELD_HTTP_STATUS_CODE,
    FIELD_HTTP_STATUS_MESSAGE,
    FIELD_HTTP_START,
    FIELD_HTTP_HEADERS,
    FIELD_HTTP_HEADERS_RAW,
    FIELD_HTTP_HEADER_NAMES,
    FIELD_HTTP_REQUEST_HEADER,
    FIELD_HTTP_RESPONSE_HEADER,
    FIELD_HTTP_HOST,
    FIELD_HTTP_HOST_RAW,
    FIELD_HTTP_COOKIE,
    FIELD_HTTP_USER_AGENT,
    FIELD_HTTP_ACCEPT,
    FIELD_HTTP_ACCEPT_ENCODING,
    FIELD_HTTP_ACCEPT_LANGUAGE,
    FIELD_HTTP_REFERER,
    FIELD_HTTP_CONNECTION,
    FIELD_HTTP_CONTENT_TYPE,
    FIELD_HTTP_CONTENT_LENGTH,
    FIELD_HTTP_LOCATION,
    FIELD_HTTP_SERVER,
    FIELD_HTTP_FORWARDED_FOR,
    FIELD_HTTP_CONTENT_RANGE,
    FIELD_HTTP_LENGTH, /* of the body as it was sent */
    FIELD_HTTP_REQUEST_BODY,
    FIELD_HTTP_RESPONSE_BODY,
    FIELD_DNS_QUERY,
    FIELD_DNS_QUERIES,
    FIELD_DNS_ANSWERS,
    FIELD_DNS_AUTHORITIES,
    FIELD_DNS_ADDITIONALS,
    FIELD_DNS_RESPONSE_NAME,
    FIELD_DNS_OPCODE,
    FIELD_DNS_RCODE,
    FIELD_DNS_RRTYPE,
    FIELD_DNS_MESSAGE,
    FIELD_TLS_SNI,
    FIELD_TLS_ALPN,
    FIELD_TLS_RANDOM,
    FIELD_TLS_RANDOM_TIME,
    FIELD_TLS_RANDOM_BYTES,
    FIELD_TLS_VERSION,
    FIELD_TLS_STATE, /* never published: it is the session's tls_state */
    FIELD_TLS_CERTIFICATE,
    FIELD_TLS_SUBJECT,
    FIELD_TLS_ISSUER,
    FIELD_TLS_SERIAL,
    FIELD_TLS_FINGERPRINT,
    FIELD_TLS_ALTERNATIVE_NAME,
    FIELD_TLS_NOT_BEFORE, /* seconds since 1970, as far as they fit */
    FIELD_TLS_NOT_AFTER,
    FIELD_TLS_IS_VALID,
    FIELD_TLS_CHAIN_LENGTH,
    FIELD_TLS_RESUMED, /* it means nothing in TLS 1.3, whose certificates are encrypted */
    FIELD_JA3_HASH,
    FIELD_JA3_STRING,
    FIELD_JA3S_HASH,
    FIELD_JA3S_STRING,
    FIELD_JA4_HASH,
    FIELD_SSH_PROTOCOL,
    FIELD_SSH_SOFTWARE,
    FIELD_HASSH,
    FIELD_HASSH_STRING,
    FIELD_HASSH_SERVER,
    FIELD_HASSH_SERVER_STRING,
    FIELD_FTP_COMMAND,
    FIELD_FTP_ARGUMENT,
    FIELD_FTP_REPLY,
    FIELD_FTP_CODE,
    FIELD_FTP_PORT,
    FIELD_FTP_MODE,
    FIELD_FTP_DATA_COMMAND,
    FIELD_SMTP_HELO,
    FIELD_SMTP_SENDER,
    FIELD_SMTP_RECIPIENT,
    FIELD_EMAIL_FROM,
    FIELD_EMAIL_TO,
    FIELD_EMAIL_CC,
    FIELD_EMAIL_SUBJECT,
    FIELD_HTTP2_HEADER_NAME,
    FIELD_HTTP2_FRAME_TYPE,
    FIELD_HTTP2_ERROR_CODE,
    FIELD_HTTP2_PRIORITY,
    FIELD_HTTP2_WINDOW,
    FIELD_HTTP2_TABLE_SIZE,
    FIELD_HTTP2_SETTING, /* as in the frame */
    FIELD_HTTP2_STREAM,
    FIELD_HTTP2_HEADERS, /* see hpack_append_header() */
    FIELD_WEBSOCKET_PAYLOAD,
    FIELD_WEBSOCKET_OPCODE,
    FIELD_WEBSOCKET_FLAGS,
    FIELD_WEBSOCKET_MASK,
    FIELD_QUIC_VERSION,
    FIELD_QUIC_SNI,
    FIELD_QUIC_USER_AGENT,
    FIELD_QUIC_CYU_HASH,
    FIELD_QUIC_CYU_STRING,
    FIELD_QUIC_EXTENSIONS,
    FIELD_QUIC_JA3, /* either side's string, so that QUIC's events cost TLS nothing */
    FIELD_SMB_VERSION,
    FIELD_SMB_SHARE,
    FIELD_SMB_NAMED_PIPE,
    FIELD_SMB_NTLMSSP_USER,
    FIELD_SMB_NTLMSSP_DOMAIN,
    FIELD_SMB_HEADER, /* from here on, SMB's are for its events */
    FIELD_SMB_DIALECT,
    FIELD_SMB_OFFERED_DIALECT,
    FIELD_SMB_GUID,
    FIELD_SMB_LONGEST_READ,
    FIELD_SMB_LONGEST_WRITE,
    FIELD_SMB_NTLMSSP_HOST,
    FIELD_SMB_NTLMSSP_VERSION,
    FIELD_SMB_REALM,
    FIELD_SMB_TICKET_SERVICE,
    FIELD_SMB_NATIVE_OS,
    FIELD_SMB_NATIVE_LM,
    FIELD_SMB_SERVICE,
    FIELD_SMB_SHARE_TYPE,
    FIELD_SMB_SHARE_OF_FILE,
    FIELD_SMB_PATH,
    FIELD_SMB_NEW_PATH,
    FIELD_SMB_DISPOSITION,
    FIELD_SMB_OPTIONS,
    FIELD_SMB_DELETES,
    FIELD_SMB_FUNCTION,
    FIELD_SMB_FILE_ID,
    FIELD_SMB_FILE_FACTS,
    FIELD_DCERPC_INTERFACE, /* an rpc_interface */
    FIELD_DCERPC_OPERATION,
    FIELD_DCERPC_STUB,
    FIELD_DCERPC_MESSAGE,
    FIELD_DCERPC_OFFER,
    FIELD_DCERPC_RESULT, /* an offer's, with its reason in the low half */
    FIELD_KRB5_MESSAGE_TYPE,
    FIELD_KRB5_ERROR_CODE,
    FIELD_KRB5_TICKET_ENCRYPTION,
    FIELD_KRB5_CLIENT_NAME,
    FIELD_KRB5_SERVICE_NAME,
    FIELD_KRB5_CLIENT,
    FIELD_KRB5_SERVICE,
    FIELD_KRB5_REALM,
    FIELD_KRB5_ENCRYPTION,
    FIELD_KRB5_FAILED_REQUEST,
    FIELD_ANOMALY, /* what Suricata calls an app-layer event */
    FIELD_COUNT
} field_id;

/* The values of fields that are numbers. */
enum { FTP_ACTIVE, FTP_PASSIVE };
enum { FTP_RETRIEVE, FTP_STORE };
enum { TLS_CLIENT_HELLO = 1, TLS_SERVER_HELLO = 2, TLS_SERVER_KEYS = 12, TLS_CLIENT_KEYS = 16 };

enum field_trait {
    TRAIT_REPEATS = 1, /* a transaction can have several */
    TRAIT_NUMBER = 2,  /* a uint32_t, which has a keyword of its own */
    TRAIT_COMMON = 4   /* so alike in all traffic that its literals select little */
};

typedef struct field_kind {
    const char *name;     /* as a sticky buffer */
    const char *old_name; /* another spelling of that */
    const char *modifier; /* after a content in Snort 2; sticky in Snort 3 */
    unsigned protocols;   /* a bit for each; 0 for part of a packet */
    tx_progress ready[2]; /* by direction; STAGE_NONE where it does not occur */
    buffer_group group;
    unsigned traits;
} field_kind;

extern const field_kind field_kinds[FIELD_COUNT];

#endif
