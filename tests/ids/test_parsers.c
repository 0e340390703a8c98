/* Each parser, without packets or rules. The expected fields come from the RFC that is named, or
 * from Suricata's manual. Every conversation is also replayed in pieces of many sizes. */
#include "ids/protocols/registry.h"

#include <openssl/x509v3.h>
#include <setjmp.h>
#include <stdarg.h>
#include <zlib.h>

#include <cmocka.h>

#define BYTES(literal) ((span){(const uint8_t *)(literal), sizeof(literal) - 1})
#define NUMBER(value) KEY_OF((uint32_t){value})
#define LIST(type, ...) ((const type[]){__VA_ARGS__, {0}})

typedef struct message {
    direction direction;
    span bytes;
} message;

/* All the values of a field in one direction must be listed, in order, if any is. */
typedef struct expected_field {
    direction direction;
    field_id id;
    span value;
} expected_field;

typedef struct conversation {
    uint16_t port;
    protocol app_proto;
    const message *messages;
    const expected_field *fields;
    session_phase last_phase;
    uint64_t errors, cut_bodies;
} conversation;

enum { BODY_LIMIT = 1000 };

static bool wanted[FIELD_COUNT];
static counters counts;
static parser_context shared;

static int start_context(void **state)
{
    (void)state;
    memset(wanted, true, sizeof wanted);
    counts = (counters){0};
    shared = (parser_context){wanted, BODY_LIMIT, &counts, .now = 0};
    return 0;
}

static int free_context(void **state)
{
    (void)state;
    parser_context_free(&shared);
    return 0;
}

static session session_to(uint8_t transport, uint16_t port)
{
    return (session){&shared, .ends = {{1, 2}, {40000, port}, .protocol = transport}};
}

static void end_session(session *app)
{
    session_finish(app);
    assert_int_equal(app->parser_memory, 0);
    for (transaction *each = app->first, *next; each; each = next) {
        next = each->next;
        transaction_free(each);
    }
}

/* As a flow does: what the parser leaves is offered again, with the next piece. */
static void feed(session *app, const message *messages, size_t piece)
{
    buffer held[2] = {0};
    size_t used[2] = {0};
    for (const message *each = messages; each->bytes.size; each++) {
        const direction dir = each->direction;
        for (span rest = each->bytes; rest.size; rest = span_after(rest, piece)) {
            append_span(&held[dir], span_first(rest, piece));
            const span offered = span_after(buffer_span(&held[dir]), used[dir]);
            assert_false(session_recognize(app, dir, offered, false));
            if (app->app_proto != PROTOCOL_UNKNOWN && app->phase == PHASE_PARSING)
                used[dir] += session_parse(app, dir, offered);
        }
    }
    buffer_free(&held[TO_SERVER]);
    buffer_free(&held[TO_CLIENT]);
}

/* NULL if the session's transactions have no more than `skipped` of them. */
static const field *find_field(const session *app, direction dir, field_id id, size_t skipped)
{
    for (const transaction *each = app->first; each; each = each->next) {
        for (size_t i = 0; i < each->halves[dir].fields.count; i++) {
            const field *found = &each->halves[dir].fields.items[i];
            if (found->id == id && skipped-- == 0)
                return found;
        }
    }
    return NULL;
}

static void check_fields(const session *app, const expected_field *fields)
{
    size_t listed[2][FIELD_COUNT] = {0};
    for (const expected_field *each = fields; each->id; each++) {
        const field *found =
            find_field(app, each->direction, each->id, listed[each->direction][each->id]++);
        const span value = found ? found->value : BYTES("(missing)");
        if (value.size != each->value.size ||
            memcmp(value.bytes, each->value.bytes, value.size) != 0)
            fail_msg("expected field %td is '%.*s'", each - fields, (int)value.size, value.bytes);
    }
    for (const expected_field *each = fields; each->id; each++)
        assert_null(find_field(app, each->direction, each->id, listed[each->direction][each->id]));
}

static void replay(conversation talk)
{
    for (size_t piece = 1; piece < 5000; piece += 1 + piece / 16) {
        counts = (counters){0};
        session app = session_to(IPPROTO_TCP, talk.port);
        feed(&app, talk.messages, piece);
        assert_int_equal(app.app_proto, talk.app_proto);
        assert_int_equal(app.phase, talk.last_phase);
        session_finish(&app);
        check_fields(&app, talk.fields);
        assert_int_equal(counts.of[COUNT_PARSE_ERRORS], talk.errors);
        assert_int_equal(counts.of[COUNT_BODY_LIMIT], talk.cut_bodies);
        end_session(&app);
    }
}

#define REPLAY(...) replay((conversation){.port = __VA_ARGS__})
#define TEST(name) static void name(void **state __attribute__((unused)))

/* ---- Recognition ---- */

TEST(the_first_bytes_name_the_protocol_on_any_port)
{
    const struct {
        message first;
        protocol app_proto;
    } cases[] = {{{TO_SERVER, BYTES("OPTIONS * HTTP/1.1")}, PROTOCOL_HTTP},
                 {{TO_CLIENT, BYTES("HTTP/1.0 200")}, PROTOCOL_HTTP},
                 {{TO_SERVER, BYTES("\x16\x03\x01\x00\x40\x01")}, PROTOCOL_TLS},
                 {{TO_CLIENT, BYTES("SSH-2.0-x")}, PROTOCOL_SSH},
                 {{TO_SERVER, BYTES("ehlo a")}, PROTOCOL_SMTP},
                 {{TO_SERVER, BYTES("USER a")}, PROTOCOL_FTP},
                 {{TO_SERVER, BYTES("\0\0\0\x40\xffSMBr\0\0\0\0\x18")}, PROTOCOL_SMB},
                 {{TO_SERVER, BYTES("PRI * HTTP/2.0\r\n")}, PROTOCOL_HTTP2},
                 {{TO_SERVER, BYTES("\5\0\x0b\3\x10\0\0\0\x48\0\0\0\1\0\0\0")}, PROTOCOL_DCERPC},
                 {{TO_SERVER, BYTES("GE")}, PROTOCOL_UNKNOWN},
                 {{TO_SERVER, BYTES("GETAWAY")}, PROTOCOL_FAILED}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        session app = session_to(IPPROTO_TCP, 9);
        assert_false(session_recognize(&app, cases[i].first.direction, cases[i].first.bytes, true));
        assert_int_equal(app.detected[cases[i].first.direction], cases[i].app_proto);
        end_session(&app);
    }
    session app = session_to(IPPROTO_TCP, 9);
    assert_true(session_recognize(&app, TO_CLIENT, BYTES("GET / HTTP/1.1"), true));
}

/* ---- HTTP ---- */

/* RFC 3986, 5.2.4 has the path, and RFC 9112, 7.1 the chunks. */
TEST(http_pipelined_requests_and_a_chunked_response)
{
    REPLAY(
        8080, PROTOCOL_HTTP,
        LIST(message,
             {TO_SERVER, BYTES("GET /a/b/c/./../../g?q=%41 HTTP/1.1\r\nHost: WWW.Example.org:81\r\n"
                               "Cookie: a=1\r\nUser-Agent: Net\r\n\r\n"
                               "POST /form HTTP/1.1\r\nContent-Length: 3\r\n\r\nx=1")},
             {TO_CLIENT, BYTES("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
                               "3\r\nher\r\n4;a=b\r\nring\r\n0\r\n\r\n"
                               "HTTP/1.1 304 Not Modified\r\n\r\n"
                               "HTTP/1.1 404 Not Found\r\nContent-Length: 2\r\n\r\nno"
                               "HTTP/1.1 410 Gone\r\nContent-Length: 0\r\n\r\n")}),
        LIST(
            expected_field, {TO_SERVER, FIELD_HTTP_METHOD, BYTES("GET")},
            {TO_SERVER, FIELD_HTTP_METHOD, BYTES("POST")},
            {TO_SERVER, FIELD_HTTP_URI, BYTES("/a/g?q=A")},
            {TO_SERVER, FIELD_HTTP_URI, BYTES("/form")},
            {TO_SERVER, FIELD_HTTP_HOST, BYTES("www.example.org")},
            {TO_SERVER, FIELD_HTTP_COOKIE, BYTES("a=1")},
            {TO_SERVER, FIELD_HTTP_HEADER_NAMES, BYTES("\r\nHost\r\nCookie\r\nUser-Agent\r\n\r\n")},
            {TO_SERVER, FIELD_HTTP_HEADER_NAMES, BYTES("\r\nContent-Length\r\n\r\n")},
            {TO_SERVER, FIELD_HTTP_REQUEST_BODY, BYTES("x=1")},
            {TO_CLIENT, FIELD_HTTP_STATUS_MESSAGE, BYTES("OK")},
            {TO_CLIENT, FIELD_HTTP_STATUS_MESSAGE, BYTES("Not Modified")},
            {TO_CLIENT, FIELD_HTTP_STATUS_MESSAGE, BYTES("Not Found")},
            {TO_CLIENT, FIELD_HTTP_STATUS_MESSAGE, BYTES("Gone")},
            {TO_CLIENT, FIELD_FILE_DATA, BYTES("herring")},
            {TO_CLIENT, FIELD_FILE_DATA, BYTES("no")}));
}

TEST(http_inflates_what_zlib_deflated_up_to_the_limit)
{
    uint8_t text[2 * BODY_LIMIT], packed[sizeof text];
    for (size_t i = 0; i < sizeof text; i++)
        text[i] = (uint8_t)('a' + i * i % 23);
    const int wrappers[] = {MAX_WBITS + 16, MAX_WBITS, -MAX_WBITS}; /* gzip, zlib, none */
    for (size_t i = 0; i < 2 * COUNT_OF(wrappers); i++) {
        const size_t size = i % 2 ? sizeof text : BODY_LIMIT;
        z_stream stream = {
            .next_in = text, .avail_in = size, .next_out = packed, .avail_out = sizeof packed};
        assert_int_equal(deflateInit2(&stream, 6, Z_DEFLATED, wrappers[i / 2], 8, 0), Z_OK);
        assert_int_equal(deflate(&stream, Z_FINISH), Z_STREAM_END);
        deflateEnd(&stream);
        REPLAY(80, PROTOCOL_HTTP,
               LIST(message, {TO_SERVER, BYTES("GET / HTTP/1.0\r\n\r\n")},
                    {TO_CLIENT, BYTES("HTTP/1.0 200 OK\r\nContent-Encoding: gzip\r\n\r\n")},
                    {TO_CLIENT, {packed, stream.total_out}}),
               LIST(expected_field, {TO_CLIENT, FIELD_FILE_DATA, {text, BODY_LIMIT}}),
               .cut_bodies = size > BODY_LIMIT);
    }
}

/* The packed bodies are from the encoders of libbrotli, liblzma and zlib. */
TEST(http_undoes_each_coding_and_keeps_a_body_that_has_none)
{
#define CODED(names, size)                                                                         \
    "HTTP/1.1 200 OK\r\nContent-Encoding: " names "\r\nContent-Length: " #size "\r\n\r\n"
    REPLAY(80, PROTOCOL_HTTP,
           LIST(message,
                {TO_CLIENT,
                 BYTES(CODED("br",
                             17) "\x1b\x16\x00\x00\xa4\x41\xca\xd0\xe4\x94\x26\xca\x94\xc3\xc9\x7b"
                                 "\x07")},
                {TO_CLIENT,
                 BYTES(CODED("lzma",
                             33) "\x5d\x00\x00\x80\x00\xff\xff\xff\xff\xff\xff\xff\xff\x00\x34\x19"
                                 "\x4a\xbd\xf5\x63\x34\x64\x10\x00\x4a\xe6\x1b\xff\xff\xd5\x1e\x00"
                                 "\x00")},
                {TO_CLIENT,
                 BYTES(CODED("br, identity, GZIP",
                             38) "\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\x93\x16\x63\x60\x58\xe2"
                                 "\x78\xea\xc2\x93\x29\x6a\xa7\xa6\x1c\x3e\x59\xcd\x0e\x00\x07\x2c"
                                 "\x5f\xe6\x11\x00\x00\x00")},
                {TO_CLIENT, BYTES(CODED("lzma", 14) "\xff is not lzma.")}),
           LIST(expected_field, {TO_CLIENT, FIELD_FILE_DATA, BYTES("herring herring herring")},
                {TO_CLIENT, FIELD_FILE_DATA, BYTES("herring herring herring")},
                {TO_CLIENT, FIELD_FILE_DATA, BYTES("herring herring herring")},
                {TO_CLIENT, FIELD_FILE_DATA, BYTES("\xff is not lzma.")}));
}

/* RFC 9110, 9.3.6. */
TEST(http_becomes_a_tunnel_after_connect)
{
    REPLAY(3128, PROTOCOL_HTTP,
           LIST(message, {TO_SERVER, BYTES("CONNECT a:443 HTTP/1.1\r\n\r\n")},
                {TO_CLIENT, BYTES("HTTP/1.1 200 OK\r\n\r\n")},
                {TO_SERVER, BYTES("GET /inside HTTP/1.1\r\n")}),
           LIST(expected_field, {TO_CLIENT, FIELD_HTTP_STATUS_CODE, BYTES("200")}),
           .last_phase = PHASE_SWITCHING);
}

/* ---- DNS ---- */

/* The names are those of RFC 1035, 4.1.4: a label and a pointer, then a pointer alone. */
#define DNS_RESPONSE                                                                               \
    "\0\1\x81\x83\0\1\0\1\0\1\0\0"                                                                 \
    "\1F\3ISI\4ARPA\0\0\1\0\1"                                                                     \
    "\3FOO\xc0\x0c\0\5\0\1\0\0\0\0\0\2\xc0\x0e"                                                    \
    "\xc0\x12\0\x10\0\1\0\0\0\0\0\0"

TEST(dns_follows_pointers_over_tcp)
{
    const uint8_t length[] = {0, sizeof DNS_RESPONSE - 1};
    REPLAY(53, PROTOCOL_DNS,
           LIST(message, {TO_CLIENT, KEY_OF(length)}, {TO_CLIENT, BYTES(DNS_RESPONSE)}),
           LIST(expected_field, {TO_CLIENT, FIELD_DNS_RCODE, NUMBER(3)},
                {TO_CLIENT, FIELD_DNS_RRTYPE, NUMBER(5)},
                {TO_CLIENT, FIELD_DNS_QUERIES, BYTES("F.ISI.ARPA")},
                {TO_CLIENT, FIELD_DNS_ANSWERS, BYTES("FOO.F.ISI.ARPA")},
                {TO_CLIENT, FIELD_DNS_AUTHORITIES, BYTES("ARPA")},
                {TO_CLIENT, FIELD_DNS_RESPONSE_NAME, BYTES("F.ISI.ARPA")},
                {TO_CLIENT, FIELD_DNS_RESPONSE_NAME, BYTES("FOO.F.ISI.ARPA")},
                {TO_CLIENT, FIELD_DNS_RESPONSE_NAME, BYTES("ISI.ARPA")},
                {TO_CLIENT, FIELD_DNS_RESPONSE_NAME, BYTES("ARPA")}));
}

TEST(dns_counts_each_truncated_datagram_and_a_pointer_loop)
{
    const span whole = BYTES(DNS_RESPONSE);
    session app = session_to(IPPROTO_UDP, 53);
    session_start(&app, PROTOCOL_DNS);
    for (size_t size = 1; size <= whole.size; size++)
        session_parse(&app, TO_CLIENT, span_first(whole, size));
    assert_int_equal(counts.of[COUNT_PARSE_ERRORS], whole.size - 1);
    session_parse(&app, TO_SERVER, BYTES("\0\1\1\0\0\1\0\0\0\0\0\0\xc0\x0c\0\1\0\1"));
    assert_int_equal(counts.of[COUNT_PARSE_ERRORS], whole.size);
    end_session(&app);
}

/* ---- TLS ---- */

#define RANDOM "0123456789abcdef0123456789abcdef"

/* RFC 5246, 7.4.1. The client's spans two records, and has RFC 8701's GREASE, which JA3 skips. */
#define CLIENT_HELLO                                                                               \
    "\x16\3\1\0\6"                                                                                 \
    "\1\0\0\x4b\3\1"                                                                               \
    "\x16\3\1\0\x49" RANDOM "\0"                                                                   \
    "\0\6\x0a\x0a\0\x2f\xc0\x09\1\0\0\x1c"                                                         \
    "\0\0\0\x08\0\6\0\0\3x.y"                                                                      \
    "\0\x0a\0\6\0\4\0\x17\0\x18"                                                                   \
    "\0\x0b\0\2\1\0"
#define SERVER_HELLO "\x16\3\3\0\x32\2\0\0\x2e\3\3" RANDOM "\0\x13\1\0\0\6\0\x2b\0\2\3\4"

TEST(tls_hellos_and_the_start_of_encryption)
{
    REPLAY(
        443, PROTOCOL_TLS,
        LIST(message, {TO_SERVER, BYTES(CLIENT_HELLO)},
             {TO_CLIENT, BYTES(SERVER_HELLO "\x17\3\3\0\1x")}),
        LIST(expected_field, {TO_SERVER, FIELD_TLS_SNI, BYTES("x.y")},
             {TO_SERVER, FIELD_TLS_RANDOM, BYTES(RANDOM)},
             {TO_SERVER, FIELD_TLS_VERSION, NUMBER(0x0301)},
             {TO_SERVER, FIELD_JA3_STRING, BYTES("769,47-49161,0-10-11,23-24,0")},
             {TO_SERVER, FIELD_JA3_HASH, BYTES("09665904ab4f5b42c95b6e78246f6553")}, /* by md5sum */
             {TO_CLIENT, FIELD_JA3S_STRING, BYTES("771,4865,43")},
             {TO_CLIENT, FIELD_TLS_VERSION, NUMBER(0x0304)}), /* RFC 8446, 4.2.1 */
        .last_phase = PHASE_ENCRYPTING);
}

TEST(tls_gives_up_at_a_record_of_no_known_type)
{
    REPLAY(443, PROTOCOL_TLS,
           LIST(message, {TO_SERVER, BYTES(CLIENT_HELLO)}, {TO_SERVER, BYTES("plain text")}),
           LIST(expected_field, {TO_SERVER, FIELD_TLS_SNI, BYTES("x.y")}), .errors = 1);
}

static X509 *make_certificate(void)
{
    X509 *made = X509_new();
    EVP_PKEY *key = EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, NULL, BYTES(RANDOM).bytes, 32);
    X509_EXTENSION *names = X509V3_EXT_conf_nid(NULL, NULL, NID_subject_alt_name,
                                                "critical,DNS:a.test,IP:10.0.0.1,DNS:b.test");
    X509_NAME *subject = X509_get_subject_name(made), *issuer = X509_get_issuer_name(made);
    assert_true(
        X509_set_version(made, X509_VERSION_3) &&
        ASN1_INTEGER_set(X509_get_serialNumber(made), 0x0abcde) &&
        X509_NAME_add_entry_by_txt(subject, "C", MBSTRING_ASC, BYTES("NL").bytes, -1, -1, 0) &&
        X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_ASC, BYTES("a.test").bytes, -1, -1, 0) &&
        X509_NAME_add_entry_by_txt(issuer, "O", MBSTRING_ASC, BYTES("Nets").bytes, -1, -1, 0) &&
        ASN1_TIME_set(X509_getm_notBefore(made), 0) && ASN1_TIME_set(X509_getm_notAfter(made), 1) &&
        X509_add_ext(made, names, -1) && X509_set_pubkey(made, key) && X509_sign(made, key, NULL));
    X509_EXTENSION_free(names);
    EVP_PKEY_free(key);
    return made;
}

TEST(tls_reads_a_certificate_that_openssl_wrote)
{
    X509 *made = make_certificate();
    uint8_t *der = NULL, digest[20];
    const size_t size = (size_t)i2d_X509(made, &der);
    assert_true(X509_digest(made, EVP_sha1(), digest, NULL));
    char fingerprint[3 * sizeof digest + 1];
    for (size_t i = 0; i < sizeof digest; i++)
        sprintf(fingerprint + 3 * i, "%02x:", digest[i]);
#define LENGTH(more) (uint8_t)((size + (more)) >> 8), (uint8_t)(size + (more))
    const uint8_t head[] = {22, 3, 3, LENGTH(10), 11, 0, LENGTH(6), 0, LENGTH(3), 0, LENGTH(0)};
    REPLAY(443, PROTOCOL_TLS,
           LIST(message, {TO_CLIENT, BYTES(SERVER_HELLO)}, {TO_CLIENT, KEY_OF(head)},
                {TO_CLIENT, {der, size}}),
           LIST(expected_field, {TO_CLIENT, FIELD_TLS_CERTIFICATE, {der, size}},
                {TO_CLIENT, FIELD_TLS_SUBJECT, BYTES("C=NL, CN=a.test")},
                {TO_CLIENT, FIELD_TLS_ISSUER, BYTES("O=Nets")},
                {TO_CLIENT, FIELD_TLS_SERIAL, BYTES("0A:BC:DE")},
                {TO_CLIENT, FIELD_TLS_FINGERPRINT, span_first(span_of(fingerprint), 59)},
                {TO_CLIENT, FIELD_TLS_ALTERNATIVE_NAME, BYTES("a.test")},
                {TO_CLIENT, FIELD_TLS_ALTERNATIVE_NAME, BYTES("b.test")}));
    OPENSSL_free(der);
    X509_free(made);
}

/* ---- SSH ---- */

/* RFC 4253: 4.2 has the banner, and 7.3 the message after which a side encrypts. */
#define NEW_KEYS                                                                                   \
    "\0\0\0\x0c\x0a\x15"                                                                           \
    "0123456789"

TEST(ssh_is_encrypted_once_both_sides_have_keys)
{
    for (size_t server_has_keys = 0; server_has_keys < 2; server_has_keys++)
        REPLAY(22, PROTOCOL_SSH,
               LIST(message, {TO_SERVER, BYTES("SSH-2.0-Boat_1.2 a comment\r\n" NEW_KEYS)},
                    {TO_CLIENT, BYTES("a line before it\r\nSSH-1.99-Quay\r\n")},
                    {TO_CLIENT, span_first(BYTES(NEW_KEYS), 15 + server_has_keys)}),
               LIST(expected_field, {TO_SERVER, FIELD_SSH_PROTOCOL, BYTES("2.0")},
                    {TO_SERVER, FIELD_SSH_SOFTWARE, BYTES("Boat_1.2")},
                    {TO_CLIENT, FIELD_SSH_PROTOCOL, BYTES("1.99")},
                    {TO_CLIENT, FIELD_SSH_SOFTWARE, BYTES("Quay")}),
               .last_phase = server_has_keys ? PHASE_ENCRYPTING : PHASE_PARSING);
}

/* ---- FTP ---- */

/* RFC 959, 4.1.2 and 4.2; RFC 2428; RFC 4217, 4. */
TEST(ftp_ports_replies_and_the_switch_to_tls)
{
    REPLAY(
        21, PROTOCOL_FTP,
        LIST(message, {TO_SERVER, BYTES("PORT 10,0,0,1,24,131\r\n")},
             {TO_CLIENT, BYTES("200-first\r\n middle\r\n200 last\r\n")},
             {TO_SERVER, BYTES("EPRT |1|10.0.0.1|6276|\r\nEPSV\r\n")},
             {TO_CLIENT, BYTES("200 ok\r\n229 ok (|||6446|)\r\n")},
             {TO_SERVER, BYTES("AUTH TLS\r\n")}, {TO_CLIENT, BYTES("234 go\r\n")}),
        LIST(expected_field, {TO_SERVER, FIELD_FTP_PORT, NUMBER(24 * 256 + 131)},
             {TO_SERVER, FIELD_FTP_PORT, NUMBER(6276)}, {TO_SERVER, FIELD_FTP_PORT, NUMBER(6446)},
             {TO_SERVER, FIELD_FTP_MODE, NUMBER(FTP_ACTIVE)},
             {TO_SERVER, FIELD_FTP_MODE, NUMBER(FTP_ACTIVE)},
             {TO_SERVER, FIELD_FTP_MODE, NUMBER(FTP_PASSIVE)},
             {TO_CLIENT, FIELD_FTP_CODE, BYTES("200")}, {TO_CLIENT, FIELD_FTP_CODE, BYTES("200")},
             {TO_CLIENT, FIELD_FTP_CODE, BYTES("229")}, {TO_CLIENT, FIELD_FTP_CODE, BYTES("234")}),
        .last_phase = PHASE_SWITCHING);
}

TEST(ftp_announces_a_transfer_for_one_connection)
{
    session control = session_to(IPPROTO_TCP, 21);
    feed(&control,
         LIST(message, {TO_SERVER, BYTES("USER a\r\nPASV\r\n")},
              {TO_CLIENT, BYTES("230 in\r\n227 ok (0,0,0,2,19,136)\r\n")},
              {TO_SERVER, BYTES("RETR chart.pdf\r\n")}),
         SIZE_MAX);
    end_session(&control);
    session first = session_to(IPPROTO_TCP, 19 * 256 + 136), second = first;
    feed(&first, LIST(message, {TO_CLIENT, BYTES("%PDF soundings")}), 3);
    session_finish(&first);
    check_fields(&first, LIST(expected_field, {TO_CLIENT, FIELD_FILE_NAME, BYTES("chart.pdf")},
                              {TO_CLIENT, FIELD_FILE_DATA, BYTES("%PDF soundings")}));
    feed(&second, LIST(message, {TO_CLIENT, BYTES("%PDF soundings")}), 3);
    assert_int_equal(second.detected[TO_CLIENT], PROTOCOL_FAILED);
    end_session(&first);
    end_session(&second);
}

/* ---- SMTP and MIME ---- */

/* RFC 5321, 4.5.2 doubles a leading dot; RFC 2046, 5.1.1 gives the boundary its line end; the
 * base64 is from RFC 4648, 10, and the quoted-printable follows RFC 2045, 6.7. */
TEST(smtp_decodes_the_files_of_a_mail)
{
    REPLAY(
        25, PROTOCOL_SMTP,
        LIST(
            message,
            {TO_SERVER,
             BYTES(
                 "EHLO boat\r\nMAIL FROM:<a@b> SIZE=9\r\nRCPT TO:<c@d>\r\nRCPT TO:<e@f>\r\nDATA\r\n"
                 "Subject: Catch\r\nContent-Type: multipart/mixed;\r\n boundary=\"B\"\r\n\r\n"
                 "--B\r\n\r\nno name, so no file\r\n"
                 "--B\r\nContent-Type: text/plain; name=one\r\n\r\n..dot\r\n"
                 "--B\r\nContent-Disposition: attachment; filename=\"t;o\"\r\n"
                 "Content-Transfer-Encoding: base64\r\n\r\nZm9v\r\nYmE=\r\n"
                 "--B\r\nContent-Type: text/plain; name=three\r\n"
                 "Content-Transfer-Encoding: quoted-printable\r\n\r\na=3Db=\r\nc\r\n"
                 "--B--\r\n.\r\n")}),
        LIST(expected_field, {TO_SERVER, FIELD_SMTP_HELO, BYTES("boat")},
             {TO_SERVER, FIELD_SMTP_SENDER, BYTES("<a@b>")},
             {TO_SERVER, FIELD_SMTP_RECIPIENT, BYTES("<c@d>")},
             {TO_SERVER, FIELD_SMTP_RECIPIENT, BYTES("<e@f>")},
             {TO_SERVER, FIELD_EMAIL_SUBJECT, BYTES("Catch")},
             {TO_SERVER, FIELD_FILE_NAME, BYTES("one")}, {TO_SERVER, FIELD_FILE_NAME, BYTES("t;o")},
             {TO_SERVER, FIELD_FILE_NAME, BYTES("three")},
             {TO_SERVER, FIELD_FILE_DATA, BYTES(".dot")},
             {TO_SERVER, FIELD_FILE_DATA, BYTES("fooba")},
             {TO_SERVER, FIELD_FILE_DATA, BYTES("a=bc")}));
}

/* RFC 2231, 3 and 4; RFC 2047, 4; RFC 2046, 5.1.5 and 5.2.1. */
TEST(smtp_finds_files_however_they_are_named_or_nested)
{
    REPLAY(
        25, PROTOCOL_SMTP,
        LIST(message,
             {TO_SERVER,
              BYTES("EHLO boat\r\nDATA\r\nContent-Type: multipart/mixed; boundary*0=B\r\n\r\n"
                    "--B\r\nContent-Disposition: inline; filename*=utf-8''a%20b+.exe\r\n\r\n1\r\n"
                    "--B\r\nContent-Type: text/a; name*1=\"xe\";\r\n name*0*=''%63.e\r\n\r\n2\r\n"
                    "--B\r\nContent-Type: text/a; name=\"=?a?B?ZA==?= =?a?q?_=65?=\"\r\n\r\n3\r\n"
                    "--B\r\nContent-Type: application/zip\r\n\r\n4\r\n"
                    "--B\r\nContent-Type: multipart/digest; boundary=B2\r\n\r\n"
                    "--B2\r\n\r\nContent-Disposition: attachment\r\n\r\n5\r\n--B2--\r\n"
                    "--B\r\nContent-Type: message/rfc822\r\n"
                    "Content-Transfer-Encoding: quoted-printable\r\n\r\n"
                    "Content-Type: text/a; name=3D\"f\\\".exe\"\r\n\r\n6\r\n--B--\r\n.\r\n")}),
        LIST(expected_field, {TO_SERVER, FIELD_FILE_NAME, BYTES("a b+.exe")},
             {TO_SERVER, FIELD_FILE_NAME, BYTES("c.exe")},
             {TO_SERVER, FIELD_FILE_NAME, BYTES("=?a?B?ZA==?= =?a?q?_=65?=")},
             {TO_SERVER, FIELD_FILE_NAME, BYTES("d e")},
             {TO_SERVER, FIELD_FILE_NAME, BYTES("f\\\".exe")},
             {TO_SERVER, FIELD_FILE_DATA, BYTES("1")}, {TO_SERVER, FIELD_FILE_DATA, BYTES("2")},
             {TO_SERVER, FIELD_FILE_DATA, BYTES("3")}, {TO_SERVER, FIELD_FILE_DATA, BYTES("4")},
             {TO_SERVER, FIELD_FILE_DATA, BYTES("5")}, {TO_SERVER, FIELD_FILE_DATA, BYTES("6")}));
}

/* RFC 3030; RFC 3207, 4. */
TEST(smtp_joins_chunks_and_switches_to_tls)
{
    REPLAY(
        25, PROTOCOL_SMTP,
        LIST(message,
             {TO_SERVER,
              BYTES("EHLO boat\r\nBDAT 11\r\nSubject: CaBDAT 7 LAST\r\ntch\r\n\r\nSTARTTLS\r\n")},
             {TO_CLIENT, BYTES("220 go\r\n")}),
        LIST(expected_field, {TO_SERVER, FIELD_EMAIL_SUBJECT, BYTES("Catch")}),
        .last_phase = PHASE_SWITCHING);
}

int main(void)
{
#define WITH_CONTEXT(test) cmocka_unit_test_setup_teardown(test, start_context, free_context)
    const struct CMUnitTest tests[] = {
        WITH_CONTEXT(the_first_bytes_name_the_protocol_on_any_port),
        WITH_CONTEXT(http_pipelined_requests_and_a_chunked_response),
        WITH_CONTEXT(http_inflates_what_zlib_deflated_up_to_the_limit),
        WITH_CONTEXT(http_undoes_each_coding_and_keeps_a_body_that_has_none),
        WITH_CONTEXT(http_becomes_a_tunnel_after_connect),
        WITH_CONTEXT(dns_follows_pointers_over_tcp),
        WITH_CONTEXT(dns_counts_each_truncated_datagram_and_a_pointer_loop),
        WITH_CONTEXT(tls_hellos_and_the_start_of_encryption),
        WITH_CONTEXT(tls_gives_up_at_a_record_of_no_known_type),
        WITH_CONTEXT(tls_reads_a_certificate_that_openssl_wrote),
        WITH_CONTEXT(ssh_is_encrypted_once_both_sides_have_keys),
        WITH_CONTEXT(ftp_ports_replies_and_the_switch_to_tls),
        WITH_CONTEXT(ftp_announces_a_transfer_for_one_connection),
        WITH_CONTEXT(smtp_decodes_the_files_of_a_mail),
        WITH_CONTEXT(smtp_finds_files_however_they_are_named_or_nested),
        WITH_CONTEXT(smtp_joins_chunks_and_switches_to_tls),

    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
