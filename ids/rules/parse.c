/* A rule's header, and the splitting of its options. */
#include "ids/rules/draft.h"

static bool parse_protocol(draft *self, span name)
{
    static const struct {
        const char *names;
        int16_t ip_protocol;
        uint8_t ip_version;
    } transports[] = {{"ip|pkthdr", ANY_IP_PROTOCOL, 0}, {"ipv4|ip4", ANY_IP_PROTOCOL, 4},
                      {"ipv6|ip6", ANY_IP_PROTOCOL, 6},  {"tcp|tcp-pkt|tcp-stream", IPPROTO_TCP, 0},
                      {"udp", IPPROTO_UDP, 0},           {"sctp", IPPROTO_SCTP, 0},
                      {"icmp", IPPROTO_ICMP, 0},         {"icmpv4", IPPROTO_ICMP, 4},
                      {"icmpv6", IPPROTO_ICMP, 6}};
    rule *result = &self->rule;
    result->on_segments = span_is_like(name, "tcp-pkt");
    result->on_stream = result->only_stream = span_is_like(name, "tcp-stream");
    for (size_t i = 0; i < COUNT_OF(transports); i++) {
        if (find_word(name, transports[i].names) >= 0) {
            result->ip_protocol = transports[i].ip_protocol;
            result->ip_version = transports[i].ip_version;
            return true;
        }
    }
    protocol first, last;
    if (!find_protocols(name, &first, &last) || first <= PROTOCOL_FAILED)
        return reject(self, "the protocol '%.*s' is not supported", QUOTED(name));
    result->ip_protocol = ANY_IP_PROTOCOL;
    result->protocols = (uint16_t)((2 << last) - (1 << first));
    return true;
}

/* Spaces inside brackets, or after `!`, do not end it. */
static span next_header_word(span *header)
{
    size_t size = 0;
    for (int depth = 0; size < header->size; size++) {
        const uint8_t byte = header->bytes[size];
        depth += (byte == '[') - (byte == ']');
        if (depth <= 0 && is_space(byte) && header->bytes[size - 1] != '!')
            break;
    }
    const span word = span_first(*header, size);
    *header = span_trim(span_after(*header, size));
    return word;
}

static bool parse_endpoint(draft *self, span *header, int end)
{
    range_catalog *catalog = &self->set->catalog;
    const span addresses = next_header_word(header);
    if (header->size == 0)
        return reject(self, "its header is not ACTION PROTOCOL ADDRESS PORT -> ADDRESS PORT");
    self->rule.addresses[end] = catalog_parse(catalog, addresses, ADDRESSES, self->reason);
    if (!self->rule.addresses[end])
        return false;
    self->rule.ports[end] = catalog_parse(catalog, next_header_word(header), PORTS, self->reason);
    return self->rule.ports[end];
}

static bool parse_header(draft *self, span header)
{
    int action;
    int arrow;
    if (!read_word(self, next_word(&header),
                   "pass|alert|drop|reject|rejectsrc|rejectdst|rejectboth|block", &action) ||
        !parse_protocol(self, next_word(&header)))
        return false;
    self->rule.is_pass = action == 0;
    self->rule.is_drop = action > 1;
    if (header.size == 0) {
        header = span_of("any any -> any any");
        self->is_snort3 = true;
    }
    if (!parse_endpoint(self, &header, 0) ||
        !read_word(self, next_word(&header), "->|<>|=>", &arrow) ||
        !parse_endpoint(self, &header, 1))
        return false;
    self->rule.is_symmetric = arrow == 1;
    self->rule.spans_exchange = arrow == 2;
    return header.size == 0 || reject(self, "'%.*s' follows its header", QUOTED(header));
}

/* Suricata allows a bare quote in a value and Snort 3 a bare semicolon; both are understood. */
static size_t value_size(span text)
{
    span start = text;
    take_prefix(&start, "!");
    const bool is_quoted = span_starts(start, "\"");
    size_t quotes = 0;
    bool after_quote = false;
    size_t size = 0;
    for (; size < text.size; size++) {
        const uint8_t byte = text.bytes[size];
        if (byte == ';' && (!is_quoted || quotes % 2 == 0 || (after_quote && quotes > 1)))
            break;
        quotes += byte == '"';
        after_quote = byte == '"' || (after_quote && is_space(byte));
        size += byte == '\\';
    }
    return MIN(size, text.size);
}

void split_options(draft *self, span text)
{
    while ((text = span_trim(text)).size) {
        size_t size = 0;
        while (size < text.size && text.bytes[size] != ':' && text.bytes[size] != ';')
            size++;
        option next = {span_trim(span_first(text, size)), span_of("")};
        text = span_after(text, size);
        if (take_prefix(&text, ":"))
            next.value = span_first(text, value_size(text));
        text = span_after(text, next.value.size + 1);
        next.value = span_trim(next.value);
        if (next.name.size)
            PUSH(self->options, next);
    }
}

static bool is_modifier(span name)
{
    for (field_id id = FIELD_HTTP_METHOD; span_starts(name, "http_") && id < FIELD_DNS_QUERY;
         id++) {
        const field_kind *kind = &field_kinds[id];
        if (kind->modifier && span_is_like(name, kind->modifier))
            return true;
    }
    return false;
}

/* `http_uri` applies to the content before it in Snort 2, and to what follows it in Snort 3.
 * Nearly every rule shows which it is; one that does not is read like the one before it. */
static void detect_dialect(draft *self)
{
    bool after_content = false;
    bool ends_in_modifier = false;
    for (size_t i = 0; i < self->options.count; i++) {
        const option each = self->options.items[i];
        const bool is_content = span_is_like(each.name, "content");
        const bool modifies = is_modifier(each.name);
        if ((is_content && each.value.size && each.value.bytes[each.value.size - 1] != '"') ||
            (modifies && (!after_content || each.value.size)) ||
            span_is_like(each.name, "service") || span_is_like(each.name, "bufferlen")) {
            self->is_snort3 = true;
            return;
        }
        if (memchr(each.name.bytes, '.', each.name.size) ||
            (after_content &&
             find_word(each.name, "nocase|depth|offset|distance|within|fast_pattern") >= 0)) {
            self->is_snort3 = false;
            return;
        }
        after_content |= is_content;
        ends_in_modifier = modifies || (ends_in_modifier && !is_content &&
                                        find_word(each.name, "pcre|isdataat|byte_test") < 0);
    }
    self->is_snort3 &= !ends_in_modifier;
}

bool parse_rule(draft *self, span text)
{
    self->rule = (rule){.gid = 1, .directions = BOTH_DIRECTIONS, .message = ""};
    self->options.count = self->clauses.count = self->steps.count = 0;
    self->tests.count = self->effects.count = self->variable_count = 0;
    self->is_for_others = false;
    select_field(self, FIELD_PAYLOAD);
    span start = span_first(text, MAX_RULE_LENGTH);
    catalog_note_uses(&self->set->catalog, span_split(&start, '('));
    if (text.size > MAX_RULE_LENGTH)
        return reject(self, "it is longer than the limit of %d bytes", MAX_RULE_LENGTH);
    if (memchr(text.bytes, 0, text.size))
        return reject(self, "it holds a NUL byte");

    const span header = span_trim(span_split(&text, '('));
    const bool has_options = text.size && text.bytes[text.size - 1] == ')';
    if (has_options)
        split_options(self, span_first(text, text.size - 1));
    if (!check_requirements(self) || !parse_header(self, header))
        return false;
    if (!has_options)
        return reject(self, "its options are not in parentheses");
    detect_dialect(self);
    for (size_t i = 0; i < self->options.count; i++) {
        const option each = self->options.items[i];
        if (!apply_option(self, each)) {
            char cause[REASON_SIZE];
            memcpy(cause, self->reason, sizeof cause);
            return reject(self, "%.*s: %s", QUOTED(each.name), cause);
        }
    }
    return finish_rule(self);
}
