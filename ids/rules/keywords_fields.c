/* Keywords that name a protocol's field and test it in one. */
#include "ids/rules/draft.h"
#include "ids/util/encodings.h"

#include <time.h>

static const char tls_versions[] = "sslv2|sslv3|tls1.0|tls1.1|tls1.2|tls1.3";

bool require_number(draft *self, field_id id, comparison expected)
{
    PUSH(self->clauses, (draft_clause){.field = id});
    return add_step(self, self->clauses.count - 1, (step){STEP_NUMBER, .comparison = expected});
}

bool parse_field_number(draft *self, span value, int id)
{
    comparison expected;
    return read_comparison(self, value, &expected) && require_number(self, id, expected);
}

typedef struct named_number {
    const char *name;
    uint16_t number;
} named_number;

/* From IANA's DNS parameters. */
static const named_number record_types[] = {
    {"a", 1},       {"ns", 2},        {"md", 3},          {"mf", 4},     {"cname", 5},
    {"soa", 6},     {"mb", 7},        {"mg", 8},          {"mr", 9},     {"null", 10},
    {"wks", 11},    {"ptr", 12},      {"hinfo", 13},      {"minfo", 14}, {"mx", 15},
    {"txt", 16},    {"rp", 17},       {"afsdb", 18},      {"x25", 19},   {"isdn", 20},
    {"rt", 21},     {"nsap", 22},     {"nsapptr", 23},    {"sig", 24},   {"key", 25},
    {"px", 26},     {"gpos", 27},     {"aaaa", 28},       {"loc", 29},   {"nxt", 30},
    {"srv", 33},    {"atma", 34},     {"naptr", 35},      {"kx", 36},    {"cert", 37},
    {"a6", 38},     {"dname", 39},    {"opt", 41},        {"apl", 42},   {"ds", 43},
    {"sshfp", 44},  {"ipseckey", 45}, {"rrsig", 46},      {"nsec", 47},  {"dnskey", 48},
    {"dhcid", 49},  {"nsec3", 50},    {"nsec3param", 51}, {"tlsa", 52},  {"hip", 55},
    {"cds", 59},    {"cdnskey", 60},  {"svcb", 64},       {"https", 65}, {"spf", 99},
    {"tkey", 249},  {"tsig", 250},    {"ixfr", 251},      {"axfr", 252}, {"mailb", 253},
    {"maila", 254}, {"any", 255},     {"uri", 256},       {"caa", 257},  {NULL, 0}};
static const named_number response_codes[] = {
    {"noerror", 0},  {"formerr", 1},  {"servfail", 2}, {"nxdomain", 3},  {"notimp", 4},
    {"refused", 5},  {"yxdomain", 6}, {"yxrrset", 7},  {"nxrrset", 8},   {"notauth", 9},
    {"notzone", 10}, {"badvers", 16}, {"badsig", 16},  {"badkey", 17},   {"badtime", 18},
    {"badmode", 19}, {"badname", 20}, {"badalg", 21},  {"badtrunc", 22}, {NULL, 0}};

static bool parse_dns_number(draft *self, span value, int id)
{
    span name = value;
    const bool negated = take_prefix(&name, "!");
    for (const named_number *each = id == FIELD_DNS_RRTYPE ? record_types : response_codes;
         each->name; each++) {
        if (span_is_like(name, each->name))
            return require_number(self, id, equal_to(each->number, negated));
    }
    return parse_field_number(self, value, id);
}

static bool parse_choice(draft *self, span value, int id)
{
    int word;
    return read_word(self, value, id == FIELD_FTP_MODE ? "active|passive" : "retr|stor", &word) &&
           require_number(self, id, equal_to((uint64_t)word, false));
}

static uint32_t version_number(int index)
{
    return index == 0 ? 0x0200 : 0x02ff + (uint32_t)index;
}

static bool parse_tls_version(draft *self, span value, int id)
{
    value = unquote(value);
    const int index = find_word(value, "1.0|1.1|1.2|1.3");
    return index < 0 ? parse_field_number(self, value, id)
                     : require_number(self, id, equal_to(version_number(index + 2), false));
}

/* Alternatives become a regular expression over the number's bytes. */
static bool parse_tls_alternatives(draft *self, span value, int id)
{
    static const uint32_t states[] = {TLS_CLIENT_HELLO, TLS_SERVER_HELLO, TLS_CLIENT_KEYS,
                                      TLS_SERVER_KEYS};
    const bool is_version = id == FIELD_TLS_VERSION;
    const uint8_t separator = memchr(value.bytes, '|', value.size) ? '|' : ',';
    step added = {STEP_REGEX, .negated = span_starts(value, "!")};
    if (added.negated && !is_version)
        return reject(self, "negated states are not supported");
    buffer pattern = {0};
    int word = 0;
    do {
        span name = span_trim(span_split(&value, separator));
        take_prefix(&name, "!");
        if (!read_word(self, name,
                       is_version ? tls_versions
                                  : "client_hello|server_hello|client_keyx|server_keyx",
                       &word))
            break;
        const uint32_t number = is_version ? version_number(word) : states[word];
        append_text(&pattern, pattern.size ? "|" : "");
        for (size_t i = 0; i < sizeof number; i++) {
            append_text(&pattern, "\\x");
            append_hex(&pattern, (span){KEY_OF(number).bytes + i, 1}, HEX_PLAIN);
        }
    } while (value.size);
    added.regex = word < 0 ? NULL : add_regex(self, buffer_span(&pattern), span_of(""));
    buffer_free(&pattern);
    PUSH(self->clauses, (draft_clause){.field = id});
    return added.regex && add_step(self, self->clauses.count - 1, added);
}

/* Seconds since 1970, or as much as is given of 2024-05-17T09:30:00. */
static bool read_date(draft *self, span text, uint64_t *out)
{
    static const char marks[] = "--T::";
    static const int64_t least[] = {1970, 1, 1, 0, 0, 0}, most[] = {2105, 12, 31, 23, 59, 60};
    text = span_trim(text);
    if (text.size != 4 && !memchr(text.bytes, '-', text.size))
        return read_unsigned(self, text, out);
    int64_t parts[] = {1970, 1, 1, 0, 0, 0};
    for (size_t i = 0; text.size && i < COUNT_OF(parts); i++) {
        const bool has_space = marks[i] == 'T' && memchr(text.bytes, ' ', text.size);
        if (!read_integer(self, span_split(&text, has_space ? ' ' : (uint8_t)marks[i]), least[i],
                          most[i], &parts[i]))
            return false;
    }
    *out = (uint64_t)timegm(&(struct tm){.tm_year = (int)parts[0] - 1900,
                                         .tm_mon = (int)parts[1] - 1,
                                         .tm_mday = (int)parts[2],
                                         .tm_hour = (int)parts[3],
                                         .tm_min = (int)parts[4],
                                         .tm_sec = (int)parts[5]});
    return true;
}

/* As in Suricata, a bound is itself within the range. */
static bool parse_date(draft *self, span value, int id)
{
    value = unquote(value);
    comparison expected = {0, UINT64_MAX, UINT64_MAX, false};
    const size_t at = span_find(value, span_of("<>"), false);
    bool ok;
    if (at != NOT_FOUND) {
        ok = read_date(self, span_first(value, at), &expected.low) &&
             read_date(self, span_after(value, at + 2), &expected.high);
    } else if (take_prefix(&value, "<")) {
        ok = read_date(self, value, &expected.high);
    } else if (take_prefix(&value, ">")) {
        ok = read_date(self, value, &expected.low);
    } else {
        ok = read_date(self, value, &expected.low);
        expected.high = expected.low;
    }
    return ok && require_number(self, id, expected);
}

static bool parse_validity(draft *self, span value, int is_valid)
{
    return (value.size == 0 || reject(self, "it takes no value")) &&
           require_number(self, FIELD_TLS_IS_VALID, equal_to((uint64_t)is_valid, false));
}

static bool parse_storing(draft *self, span value, int detail)
{
    (void)value, (void)detail;
    return require_protocols(self, 1 << PROTOCOL_TLS);
}

static bool parse_uri_length(draft *self, span value, int detail)
{
    (void)detail;
    step added = {.kind = STEP_SIZE};
    int form = 0;
    return read_comparison(self, next_argument(&value), &added.comparison) &&
           (value.size == 0 || read_word(self, span_trim(value), "norm|raw", &form)) &&
           add_step(self, clause_on(self, form ? FIELD_HTTP_URI_RAW : FIELD_HTTP_URI), added);
}

static bool parse_substring(draft *self, span value, int id)
{
    step added = {STEP_CONTENT, .negated = take_prefix(&value, "!")};
    added.content.ignore_case = id == FIELD_FILE_NAME || id == FIELD_TLS_FINGERPRINT;
    return read_pattern(self, &value, &added.content.bytes) &&
           add_step(self, clause_on(self, id), added);
}

static bool parse_extension(draft *self, span value, int id)
{
    if (!parse_substring(self, value, id))
        return false;
    content *extension = &self->steps.items[self->steps.count - 1].step.content;
    uint8_t *dotted = arena_allocate(&self->set->storage, extension->bytes.size + 1);
    dotted[0] = '.';
    memcpy(dotted + 1, extension->bytes.bytes, extension->bytes.size);
    extension->bytes = (span){dotted, extension->bytes.size + 1};
    extension->at_end = true;
    return true;
}

const keyword field_keywords[] = {
    {"urilen", parse_uri_length, 0, "the URI's length"},
    {"filename", parse_substring, FIELD_FILE_NAME, "part of a file's name, or its extension"},
    {"fileext", parse_extension, FIELD_FILE_NAME, NULL},
    {"dns.opcode", parse_field_number, FIELD_DNS_OPCODE, "numbers in a DNS message"},
    {"dns.rcode", parse_dns_number, FIELD_DNS_RCODE, NULL},
    {"dns.rrtype", parse_dns_number, FIELD_DNS_RRTYPE, NULL},
    {"tls.version", parse_tls_version, FIELD_TLS_VERSION, "the version in a hello"},
    {"ssl_version", parse_tls_alternatives, FIELD_TLS_VERSION, NULL},
    {"ssl_state", parse_tls_alternatives, FIELD_TLS_STATE, "a handshake message has been sent"},
    {"tls.subject", parse_substring, FIELD_TLS_SUBJECT, "part of a certificate's field"},
    {"tls.issuerdn", parse_substring, FIELD_TLS_ISSUER, NULL},
    {"tls.fingerprint", parse_substring, FIELD_TLS_FINGERPRINT, NULL},
    {"tls_cert_notbefore", parse_date, FIELD_TLS_NOT_BEFORE,
     "the dates in the server's certificate"},
    {"tls_cert_notafter", parse_date, FIELD_TLS_NOT_AFTER, NULL},
    {"tls_cert_valid", parse_validity, true, "whether the packet's time lies between them"},
    {"tls_cert_expired", parse_validity, false, NULL},
    {"tls.cert_chain_len", parse_field_number, FIELD_TLS_CHAIN_LENGTH,
     "the number of certificates"},
    {"tls.store", parse_storing, 0, "accepted; no certificate is stored"},
    {"tls_store", parse_storing, 0, NULL},
    {"ftp.dynamic_port", parse_field_number, FIELD_FTP_PORT,
     "an FTP transfer's port, mode or command"},
    {"ftp.mode", parse_choice, FIELD_FTP_MODE, NULL},
    {"ftpdata_command", parse_choice, FIELD_FTP_DATA_COMMAND, NULL},
    {0}};
