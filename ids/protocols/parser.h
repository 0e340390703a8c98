/* What a protocol's parser provides, and what parsers share. */
#ifndef IDS_PROTOCOLS_PARSER_H
#define IDS_PROTOCOLS_PARSER_H

#include "ids/protocols/transaction.h"

/* From parse(): the stream cannot be followed any further. */
#define PARSE_FAILED SIZE_MAX

typedef struct parser {
    size_t state_size; /* the session allocates it, zeroed */
    size_t (*parse)(session *owner, direction dir, span data);
    /* The rest are optional. Without `skip`, or if it returns false, a gap ends the parsing. */
    bool (*skip)(session *owner, direction dir, uint64_t size);
    void (*publish_early)(session *owner);
    void (*finish)(session *owner);
    void (*take_request)(session *owner, span head); /* the one that asked for the upgrade */
} parser;

extern const parser http_parser, dns_parser, tls_parser, ssh_parser, ftp_parser, ftp_data_parser,
    smtp_parser, http2_parser, websocket_parser, quic_parser, smb_parser, dcerpc_parser,
    kerberos_parser;

/* For recognize.c and registry.c. */
bool is_dns_message(span message, bool strictly);
bool is_quic_packet(span datagram, bool strictly);

/* It needs this many bytes at most. */
enum { KERBEROS_START_SIZE = 17 };
bool starts_kerberos_message(span data);

/* The parse() of a stream that fits no protocol. IMAP, POP3, LDAP, XMPP, SOCKS and others each have
 * their own way to start TLS, so it only looks for a hello among the first bytes. */
size_t await_tls(session *self, direction dir, span data);

/* Whether it begins with a known method and a space. */
bool starts_with_http_method(span data);

/* Publishes the files of a MIME body with this Content-Type; false if it has no parts.
 * `depth` counts the parts that it lies within. */
bool publish_multipart(field_sink to, span content_type, span body, int depth);
void publish_email(field_sink to, span message);

/* Publishes what a header's parameter, such as `filename`, calls a file: as it stands, and decoded.
 * False if it has no such parameter. */
bool publish_file_names(field_sink to, span header, const char *parameter);
void publish_certificate(field_sink to, span certificate);

/* The body of a ClientHello or ServerHello, in TLS or QUIC. False if it is malformed. */
bool publish_hello(field_sink to, cursor in);
void publish_ja4(field_sink to, uint32_t version, cursor ciphers, cursor extensions);

/* Values that clients make up to keep servers tolerant (RFC 8701). */
static inline bool is_grease(uint32_t value)
{
    return (value & 0x0f0f) == 0x0a0a && value >> 8 == (value & 0xff);
}

/* Publishes the scratch buffer as `text`, and its MD5 as `hash`. */
void publish_fingerprint(field_sink to, field_id text, field_id hash);

void publish_dns_message(field_sink to, span message);

#endif
