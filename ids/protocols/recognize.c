/* Tells a flow's protocol from its first bytes. The verdict never depends on where they are cut. */
#include "ids/protocols/dcerpc.h"
#include "ids/protocols/kerberos.h"
#include "ids/protocols/parser.h"
#include "ids/protocols/registry.h"

enum {
    EITHER_DIRECTION = 2,
    DNS_PORT = 53,
    FTP_PORT = 21,
    SMTP_PORT = 25,
    KERBEROS_PORT = 88,
    LONGEST_WAIT = 64 * 1024 /* a guess: unknown bytes that may wait for the other side */
};

typedef struct signature {
    const char *start; /* `?` stands for any byte, and `~` for NUL */
    protocol app_proto;
    int direction;
} signature;

static const signature signatures[] = {
    {"HTTP/1.", PROTOCOL_HTTP, TO_CLIENT},
    {"PRI * HTTP/2.0\r\n", PROTOCOL_HTTP2, TO_SERVER},
    {"HTTP/0.9", PROTOCOL_HTTP, TO_CLIENT},
    {"\x16\x03???\x02", PROTOCOL_TLS, TO_CLIENT},
    {"\x16\x03???\x01", PROTOCOL_TLS, TO_SERVER},
    {"\x16\x03", PROTOCOL_TLS, EITHER_DIRECTION},
    {"\x15\x03?~", PROTOCOL_TLS, EITHER_DIRECTION},
    {"\x17\x03\x01", PROTOCOL_TLS, EITHER_DIRECTION},
    {"\x17\x03\x03", PROTOCOL_TLS, EITHER_DIRECTION},
    {"\x80?\x01\x03", PROTOCOL_TLS, TO_SERVER},
    {"\x80?\x01~\x02", PROTOCOL_TLS, TO_SERVER},
    {"SSH-", PROTOCOL_SSH, EITHER_DIRECTION},
    {"EHLO", PROTOCOL_SMTP, TO_SERVER},
    {"HELO", PROTOCOL_SMTP, TO_SERVER},
    {"USER ", PROTOCOL_FTP, TO_SERVER},
    {"PASS ", PROTOCOL_FTP, TO_SERVER},
    {"PORT ", PROTOCOL_FTP, TO_SERVER},
    {"FEAT", PROTOCOL_FTP, TO_SERVER},
    {"AUTH TLS", PROTOCOL_FTP, TO_SERVER},
    {"220 (", PROTOCOL_FTP, TO_CLIENT},
    {"????\xffSMB", PROTOCOL_SMB, EITHER_DIRECTION},
    {"????\xfeSMB", PROTOCOL_SMB, EITHER_DIRECTION},
    {"????\xfdSMB", PROTOCOL_SMB, EITHER_DIRECTION},
    {"\x81~~\x44 ", PROTOCOL_SMB, TO_SERVER},
};

static const char *const http_methods[] = {"GET ",
                                           "POST ",
                                           "PUT ",
                                           "HEAD ",
                                           "TRACE ",
                                           "OPTIONS ",
                                           "CONNECT ",
                                           "DELETE ",
                                           "PATCH ",
                                           "PROPFIND ",
                                           "PROPPATCH ",
                                           "MKCOL ",
                                           "COPY ",
                                           "MOVE ",
                                           "LOCK ",
                                           "UNLOCK ",
                                           "CHECKOUT ",
                                           "UNCHECKOUT ",
                                           "CHECKIN ",
                                           "UPDATE ",
                                           "LABEL ",
                                           "REPORT ",
                                           "MKWORKSPACE ",
                                           "MKACTIVITY ",
                                           "MERGE ",
                                           "INVALID ",
                                           "VERSION-CONTROL ",
                                           "BASELINE-CONTROL "};

typedef enum prefix_match { DIFFERS, TOO_SHORT, AGREES } prefix_match;

static prefix_match compare_start(span data, const char *start)
{
    for (size_t i = 0; start[i]; i++) {
        if (i == data.size)
            return TOO_SHORT;
        const uint8_t expected = start[i] == '~' ? 0 : (uint8_t)start[i];
        const uint8_t byte = expected == ' ' && data.bytes[i] == '\t' ? ' ' : data.bytes[i];
        if (expected != '?' && to_lower(byte) != to_lower(expected))
            return DIFFERS;
    }
    return AGREES;
}

bool starts_with_http_method(span data)
{
    for (size_t i = 0; data.size && i < COUNT_OF(http_methods); i++) {
        if (data.bytes[0] == (uint8_t)http_methods[i][0] &&
            compare_start(data, http_methods[i]) == AGREES)
            return true;
    }
    return false;
}

size_t await_tls(session *self, direction dir, span data)
{
    enum { HELLO_START = 10, LONGEST_PREAMBLE = 4096 /* a guess */ };
    if (self->preamble[TO_SERVER] == LONGEST_PREAMBLE)
        return data.size;
    size_t at = 0;
    for (; at < data.size && self->preamble[dir] + at < LONGEST_PREAMBLE; at++) {
        const span rest = span_after(data, at);
        const char *start = dir == TO_SERVER ? "\x16\x03???\x01~??\x03" : "\x16\x03???\x02~??\x03";
        if (rest.bytes[0] != 0x16 || compare_start(rest, start) == DIFFERS)
            continue;
        if (dir == TO_SERVER && rest.size >= HELLO_START) {
            if (load16(rest.bytes + 3) != load16(rest.bytes + 7) + 4) /* a record of one hello */
                continue;
            self->phase = PHASE_SWITCHING;
        }
        self->preamble[dir] += (uint16_t)at;
        return at;
    }
    self->preamble[dir] += (uint16_t)at;
    return data.size;
}

static bool uses_port(const session *self, uint16_t port)
{
    return self->ends.ports[0] == port || self->ends.ports[1] == port;
}

static signature classify_dns(const session *self, span message)
{
    /* NetBIOS, mDNS and LLMNR names have the layout of DNS, but rules for DNS do not mean them. */
    const bool on_its_port = uses_port(self, DNS_PORT);
    const bool is_other = uses_port(self, 137) || uses_port(self, 5353) || uses_port(self, 5355);
    if ((is_other && !on_its_port) || !is_dns_message(message, !on_its_port))
        return (signature){NULL, PROTOCOL_FAILED, EITHER_DIRECTION};
    return (signature){NULL, PROTOCOL_DNS, message.bytes[2] >> 7 ? TO_CLIENT : TO_SERVER};
}

/* A flag marks a response. An encrypted message has none. */
static signature classify_smb(span data)
{
    const bool is_first_version = data.bytes[4] == 0xff;
    const size_t flags = is_first_version ? 13 : 20;
    if (data.bytes[4] == 0xfd)
        return (signature){NULL, PROTOCOL_SMB, EITHER_DIRECTION};
    if (data.size <= flags)
        return (signature){NULL, PROTOCOL_UNKNOWN, EITHER_DIRECTION};
    return (signature){NULL, PROTOCOL_SMB,
                       data.bytes[flags] & (is_first_version ? 0x80 : 1) ? TO_CLIENT : TO_SERVER};
}

static signature classify_kerberos(uint8_t tag)
{
    const unsigned type = tag & 0x1f;
    return (signature){NULL, PROTOCOL_KRB5, type % 2 || type == KRB_ERROR ? TO_CLIENT : TO_SERVER};
}

static signature classify_rpc(uint8_t type)
{
    const bool asks = type == RPC_REQUEST || type == RPC_BIND || type == RPC_ALTER_CONTEXT;
    const bool answers = type == RPC_RESPONSE || type == RPC_BIND_ACK;
    return (signature){NULL, PROTOCOL_DCERPC,
                       asks      ? TO_SERVER
                       : answers ? TO_CLIENT
                                 : EITHER_DIRECTION};
}

static signature classify_datagram(const session *self, span data)
{
    if (uses_port(self, KERBEROS_PORT) && starts_kerberos_message(data))
        return classify_kerberos(data.bytes[0]);
    if (is_quic_packet(data, !uses_port(self, 443) && !uses_port(self, 80)))
        return (signature){NULL, PROTOCOL_QUIC, EITHER_DIRECTION};
    const signature found = classify_dns(self, data);
    return found.app_proto == PROTOCOL_FAILED && starts_rpc_datagram(data)
               ? classify_rpc(data.bytes[1])
               : found;
}

static signature classify_stream(const session *self, span data)
{
    const signature undecided = {NULL, PROTOCOL_UNKNOWN, EITHER_DIRECTION};
    if (is_announced_transfer(self))
        return (signature){NULL, PROTOCOL_FTP_DATA, EITHER_DIRECTION};
    for (size_t i = 0; i < COUNT_OF(http_methods) + COUNT_OF(signatures); i++) {
        const signature known = i < COUNT_OF(http_methods)
                                    ? (signature){http_methods[i], PROTOCOL_HTTP, TO_SERVER}
                                    : signatures[i - COUNT_OF(http_methods)];
        const prefix_match found = compare_start(data, known.start);
        if (found == AGREES && known.app_proto == PROTOCOL_SMB &&
            known.direction == EITHER_DIRECTION)
            return classify_smb(data);
        if (found != DIFFERS)
            return found == AGREES ? known : undecided;
    }
    if (span_starts(data, "220") && (uses_port(self, FTP_PORT) || uses_port(self, SMTP_PORT)))
        return (signature){NULL, uses_port(self, FTP_PORT) ? PROTOCOL_FTP : PROTOCOL_SMTP,
                           TO_CLIENT};
    if (uses_port(self, KERBEROS_PORT) && data.bytes[0] == 0) {
        if (data.size < 4 + KERBEROS_START_SIZE)
            return undecided;
        if (starts_kerberos_message(span_after(data, 4)))
            return classify_kerberos(data.bytes[4]);
    }
    if (compare_start(data, "\x05~") != DIFFERS && data.size < RPC_HEADER_SIZE)
        return undecided;
    if (starts_rpc_pdu(data) && data.bytes[1] == 0)
        return classify_rpc(data.bytes[2]);

    /* DNS has a length in front; off its port, only a query's is waited for. */
    cursor in = {.rest = data};
    const cursor message = take_counted(&in, 2);
    if (message.failed && (uses_port(self, DNS_PORT) || data.bytes[0] < 2))
        return undecided;
    return classify_dns(self, message.rest);
}

bool session_recognize(session *self, direction dir, span first_bytes, bool may_reverse)
{
    if (self->detected[dir] == PROTOCOL_UNKNOWN) {
        const signature found = self->ends.protocol == IPPROTO_UDP
                                    ? classify_datagram(self, first_bytes)
                                    : classify_stream(self, first_bytes);
        const bool backwards = found.direction == (int)!dir;
        if (backwards && may_reverse && self->app_proto == PROTOCOL_UNKNOWN)
            return true;
        self->detected[dir] = backwards ? PROTOCOL_FAILED : found.app_proto;
    }
    if (self->app_proto != PROTOCOL_UNKNOWN)
        return false;
    const bool hopeless =
        self->detected[!dir] == PROTOCOL_FAILED || first_bytes.size > LONGEST_WAIT;
    if (self->detected[dir] > PROTOCOL_FAILED ||
        (self->detected[dir] == PROTOCOL_FAILED && hopeless))
        session_start(self, self->detected[dir]);
    return false;
}
