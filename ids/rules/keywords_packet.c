/* Keywords that test a packet's headers. */
#include "ids/rules/draft.h"

static bool parse_quantity(draft *self, span value, int measured)
{
    comparison expected;
    return read_comparison(self, value, &expected) && add_test(self, measured, 0, expected);
}

/* In Suricata, "any size but this" does not take in packets without a payload. */
static bool parse_payload_size(draft *self, span value, int measured)
{
    if (span_starts(value, "!"))
        add_test(self, measured, 0, equal_to(0, true));
    return parse_quantity(self, value, measured);
}

static bool parse_service_type(draft *self, span value, int measured)
{
    span digits = value;
    const bool negated = take_prefix(&digits, "!");
    if (!span_starts_like(digits, "x"))
        return parse_quantity(self, value, measured);
    uint64_t number;
    return read_digits(self, value, span_after(digits, 1), 16, &number) &&
           add_test(self, measured, 0, equal_to(number, negated));
}

static bool parse_ip_protocol(draft *self, span value, int measured)
{
    static const uint8_t numbers[] = {1, 2, 4, 6, 17, 41, 47, 50, 51, 58, 89, 103, 112, 132};
    span name = value;
    const bool negated = take_prefix(&name, "!");
    const int index =
        find_word(name, "icmp|igmp|ipencap|tcp|udp|ipv6|gre|esp|ah|ipv6-icmp|ospf|pim|vrrp|sctp");
    return index < 0 ? parse_quantity(self, value, measured)
                     : add_test(self, measured, 0, equal_to(numbers[index], negated));
}

static bool parse_ip_option(draft *self, span value, int measured)
{
    static const int32_t kinds[] = {0, 1, 7, 68, 130, 131, 133, 134, 136, 137, ANY_OPTION};
    int word;
    return read_word(self, value, "eol|nop|rr|ts|sec|lsrr|esec|cipso|satid|ssrr|any", &word) &&
           add_test(self, measured, kinds[word], equal_to(true, false));
}

static bool parse_same_address(draft *self, span value, int measured)
{
    (void)value;
    return add_test(self, measured, 0, equal_to(true, false));
}

/* `letters` has one for each bit, lowest first. */
static bool read_flags(draft *self, span text, const char *letters, uint64_t *bits, char *mode)
{
    for (size_t i = 0; i < text.size; i++) {
        const uint8_t byte = to_lower(text.bytes[i]);
        const char *letter = strchr(letters, byte == '1' ? 'c' : byte == '2' ? 'e' : byte);
        if (letter)
            *bits |= 1U << (letter - letters);
        else if (strchr("+*!", byte))
            *mode = (char)byte;
        else if (byte != '0' && !is_space(byte))
            return reject(self, "'%c' is not a flag", text.bytes[i]);
    }
    return true;
}

static bool parse_flags(draft *self, span value, int measured)
{
    const char *letters = measured == TCP_FLAGS ? "fsrpauec" : "mdr";
    uint64_t bits = 0;
    uint64_t ignored = 0;
    char mode = 0;
    if (value.size == 0)
        return reject(self, "it needs flags");
    value = unquote(value);
    if (!read_flags(self, next_argument(&value), letters, &bits, &mode) ||
        !read_flags(self, value, letters, &ignored, &mode))
        return false;
    comparison expected = equal_to(mode == '*' ? 0 : bits, mode == '*' || mode == '!');
    expected.mask = (mode && bits ? bits : mode == '+' ? 0 : UINT64_MAX) & ~ignored;
    return add_test(self, measured, 0, expected);
}

static bool parse_vlan(draft *self, span value, int measured)
{
    comparison expected;
    if (!read_comparison(self, next_argument(&value), &expected))
        return false;
    value = span_trim(value);
    int64_t layer = span_is_like(value, "all") ? ALL_LAYERS : ANY_LAYER;
    return (value.size == 0 || find_word(value, "all|any") >= 0 ||
            read_integer(self, value, -MAX_VLANS, MAX_VLANS - 1, &layer)) &&
           add_test(self, measured, (int32_t)layer, expected);
}

static bool parse_ip_version(draft *self, span value, int measured)
{
    int word;
    return read_word(self, value, "ipv4|ipv6|ip4|ip6", &word) &&
           add_test(self, measured, 0, equal_to(word % 2 ? 6 : 4, false));
}

static bool parse_checksum(draft *self, span value, int kind)
{
    int is_valid;
    return read_word(self, unquote(value), "invalid|valid", &is_valid) &&
           add_test(self, HAS_CHECKSUM, kind, equal_to((uint64_t)is_valid, false));
}

/* A program, and perhaps its version and a procedure. */
static bool parse_rpc(draft *self, span value, int measured)
{
    enum { PROGRAM_AT = 12, PROCEDURE_AT = 20 };
    for (int offset = PROGRAM_AT; offset == PROGRAM_AT || value.size; offset += 4) {
        const span text = next_argument(&value);
        uint32_t number;
        if (offset > PROCEDURE_AT)
            return reject(self, "it takes a program, a version and a procedure");
        if (offset > PROGRAM_AT && span_is_like(text, "*"))
            continue;
        if (!read_count(self, text, 0, &number))
            return false;
        add_test(self, measured, offset, equal_to(number, false));
    }
    return true;
}

const keyword packet_keywords[] = {
    {"dsize", parse_payload_size, PAYLOAD_SIZE, "the size of the packet's payload"},
    {"ttl", parse_quantity, IP_TIME_TO_LIVE, "IP header fields"},
    {"id", parse_quantity, IP_ID, NULL},
    {"tos", parse_service_type, IP_SERVICE_TYPE, NULL},
    {"ip_proto", parse_ip_protocol, IP_PROTOCOL, NULL},
    {"ipopts", parse_ip_option, IP_OPTION, NULL},
    {"fragbits", parse_flags, IP_FLAGS, NULL},
    {"fragoffset", parse_quantity, IP_FRAGMENT_OFFSET, NULL},
    {"sameip", parse_same_address, SAME_ADDRESS, NULL},
    {"l3_proto", parse_ip_version, IP_VERSION, NULL},
    {"itype", parse_quantity, ICMP_TYPE, "ICMP header fields"},
    {"icode", parse_quantity, ICMP_CODE, NULL},
    {"icmp_id", parse_quantity, ICMP_ID, NULL},
    {"icmp_seq", parse_quantity, ICMP_SEQUENCE, NULL},
    {"icmpv6.mtu", parse_quantity, ICMP_MTU, NULL},
    {"tcp.flags", parse_flags, TCP_FLAGS, "TCP header fields"},
    {"flags", parse_flags, TCP_FLAGS, NULL},
    {"tcp.seq", parse_quantity, TCP_SEQUENCE, NULL},
    {"seq", parse_quantity, TCP_SEQUENCE, NULL},
    {"tcp.ack", parse_quantity, TCP_ACKNOWLEDGMENT, NULL},
    {"ack", parse_quantity, TCP_ACKNOWLEDGMENT, NULL},
    {"tcp.window", parse_quantity, TCP_WINDOW, NULL},
    {"window", parse_quantity, TCP_WINDOW, NULL},
    {"tcp.mss", parse_quantity, TCP_SEGMENT_SIZE, NULL},
    {"ipv4-csum", parse_checksum, CHECKSUM_KIND(4, 0), "a checksum is valid, or invalid"},
    {"icmpv4-csum", parse_checksum, CHECKSUM_KIND(4, IPPROTO_ICMP), NULL},
    {"icmpv6-csum", parse_checksum, CHECKSUM_KIND(6, IPPROTO_ICMPV6), NULL},
    {"tcpv4-csum", parse_checksum, CHECKSUM_KIND(4, IPPROTO_TCP), NULL},
    {"tcpv6-csum", parse_checksum, CHECKSUM_KIND(6, IPPROTO_TCP), NULL},
    {"udpv4-csum", parse_checksum, CHECKSUM_KIND(4, IPPROTO_UDP), NULL},
    {"udpv6-csum", parse_checksum, CHECKSUM_KIND(6, IPPROTO_UDP), NULL},
    {"rpc", parse_rpc, RPC_CALL, "an ONC RPC call's program, version and procedure"},
    {"vlan.id", parse_vlan, VLAN_ID, "VLAN tags"},
    {"vlan.layers", parse_quantity, VLAN_COUNT, NULL},
    {0}};
