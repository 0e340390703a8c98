/* A rule's header, and its tests of a packet and its flow. */
#include "ids/detect/evaluate.h"

static bool end_matches(const rule *candidate, int end, const endpoints *ends, int index)
{
    const range_set *ports = candidate->ports[end];
    return (ports->is_any || (has_ports(ends) && set_contains(ports, ends->ports[index]))) &&
           set_contains(candidate->addresses[end], ends->addresses[index]);
}

static bool ends_match(const rule *candidate, const endpoints *ends, int source)
{
    return end_matches(candidate, 1, ends, !source) && end_matches(candidate, 0, ends, source);
}

bool header_matches(const rule *candidate, const inspection *subject)
{
    const endpoints *ends = &subject->ends;
    const int ip_protocol = is_icmp(ends) ? IPPROTO_ICMP : ends->protocol;
    if ((candidate->ip_protocol != ANY_IP_PROTOCOL && candidate->ip_protocol != ip_protocol) ||
        (candidate->ip_version && candidate->ip_version != ends->ip_version) ||
        (candidate->directions != BOTH_DIRECTIONS &&
         !(subject->vars && (candidate->directions >> subject->direction & 1))))
        return false;
    return ends_match(candidate, ends, candidate->spans_exchange) ||
           (candidate->is_symmetric && ends_match(candidate, ends, 1));
}

span packet_field(const packet *subject, field_id id)
{
    const endpoints *ends = &subject->ends;
    const bool is_ipv4 = ends->ip_version == 4;
    if (id == (is_ipv4 ? FIELD_IPV4_HEADER : FIELD_IPV6_HEADER))
        return subject->network_header;
    if (id == FIELD_SOURCE_ADDRESS || id == FIELD_DESTINATION_ADDRESS) {
        const size_t size = is_ipv4 ? 4 : 16, source_at = is_ipv4 ? 12 : 8;
        return (span){
            subject->network_header.bytes + source_at + (id - FIELD_SOURCE_ADDRESS) * size, size};
    }
    const bool is_present = is_icmp(ends)
                                ? id == (is_ipv4 ? FIELD_ICMPV4_HEADER : FIELD_ICMPV6_HEADER)
                                : (id == FIELD_TCP_HEADER && ends->protocol == IPPROTO_TCP) ||
                                      (id == FIELD_UDP_HEADER && ends->protocol == IPPROTO_UDP);
    return is_present ? subject->transport_header : (span){0};
}

static bool has_echo_fields(const endpoints *ends)
{
    const uint16_t type = ends->ports[0];
    return ends->ip_version == 4 ? type == 0 || type == 8 || (type >= 13 && type <= 18)
                                 : type == 128 || type == 129;
}

static bool icmp_test_holds(const test *asked, const packet *subject)
{
    const endpoints *ends = &subject->ends;
    if (!ends->has_transport || !is_icmp(ends))
        return false;
    if (asked->quantity <= ICMP_CODE)
        return holds(&asked->comparison, ends->ports[asked->quantity == ICMP_CODE]);
    enum { PACKET_TOO_BIG = 2 };
    if (asked->quantity == ICMP_MTU)
        return ends->ip_version == 6 && ends->ports[0] == PACKET_TOO_BIG && ends->ports[1] == 0 &&
               holds(&asked->comparison, load32(subject->transport_header.bytes + 4));
    const uint8_t *bytes = subject->transport_header.bytes + (asked->quantity == ICMP_ID ? 4 : 6);
    return has_echo_fields(ends) && holds(&asked->comparison, load16(bytes));
}

static bool tcp_test_holds(const test *asked, const packet *subject)
{
    enum { SEGMENT_SIZE_OPTION = 2 };
    span option;
    if (!is_tcp(&subject->ends))
        return false;
    switch (asked->quantity) {
    case TCP_FLAGS:
        return holds(&asked->comparison, tcp_flags(subject));
    case TCP_SEQUENCE:
        return holds(&asked->comparison, tcp_sequence(subject));
    case TCP_ACKNOWLEDGMENT:
        return holds(&asked->comparison, tcp_acknowledgment(subject));
    case TCP_WINDOW:
        return holds(&asked->comparison, load16(subject->transport_header.bytes + 14));
    case TCP_SEGMENT_SIZE:
        return find_option(span_after(subject->transport_header, 20), SEGMENT_SIZE_OPTION,
                           &option) &&
               option.size == 2 && holds(&asked->comparison, load16(option.bytes));
    default:
        return false;
    }
}

static bool vlan_test_holds(const test *asked, const endpoints *ends)
{
    const int layer = asked->which < 0 ? ends->vlan_count + asked->which : asked->which;
    int holding = 0;
    for (int i = 0; i < ends->vlan_count; i++)
        holding += (layer >= ANY_LAYER || i == layer) && holds(&asked->comparison, ends->vlans[i]);
    return holding && (layer != ALL_LAYERS || holding == ends->vlan_count);
}

static bool checksum_test_holds(const test *asked, const packet *subject)
{
    const endpoints *ends = &subject->ends;
    if (asked->which == CHECKSUM_KIND(4, 0))
        return ends->ip_version == 4 && holds(&asked->comparison, ip_checksum_holds(subject));
    return ends->has_transport && asked->which == CHECKSUM_KIND(ends->ip_version, ends->protocol) &&
           holds(&asked->comparison, transport_checksum_holds(subject));
}

static bool rpc_test_holds(const test *asked, const packet *subject)
{
    enum { RECORD_MARK_SIZE = 4, TYPE_AT = 4, CALL = 0, CALL_SIZE = 24 };
    const span call = span_after(subject->payload, is_tcp(&subject->ends) ? RECORD_MARK_SIZE : 0);
    return (is_tcp(&subject->ends) || subject->ends.protocol == IPPROTO_UDP) &&
           call.size >= CALL_SIZE && load32(call.bytes + TYPE_AT) == CALL &&
           holds(&asked->comparison, load32(call.bytes + asked->which));
}

static bool packet_test_holds(const test *asked, const inspection *subject)
{
    const packet *tested = subject->packet;
    const comparison *expected = &asked->comparison;
    const endpoints *ends = &tested->ends;
    const uint8_t *header = tested->network_header.bytes;
    const bool is_ipv4 = ends->ip_version == 4;
    span options = span_after(tested->network_header, 20);
    switch (asked->quantity) {
    case PAYLOAD_SIZE:
        return holds(expected, tested->payload.size) &&
               (!subject->is_encrypted || holds(expected, 0));
    case IP_TIME_TO_LIVE:
        return holds(expected, header[is_ipv4 ? 8 : 7]);
    case IP_ID:
        return is_ipv4 && holds(expected, load16(header + 4));
    case IP_SERVICE_TYPE:
        return is_ipv4 && holds(expected, header[1]);
    case IP_PROTOCOL:
        return holds(expected, ends->protocol);
    case IP_FLAGS:
        return is_ipv4 && holds(expected, tested->fragment_field >> 13);
    case IP_FRAGMENT_OFFSET:
        return (is_ipv4 || tested->is_fragment) && holds(expected, tested->fragment_field & 0x1fff);
    case IP_OPTION:
        return is_ipv4 &&
               (asked->which == ANY_OPTION ? options.size > 0
                                           : find_option(options, (uint8_t)asked->which, &options));
    case SAME_ADDRESS:
        return ends->addresses[0] == ends->addresses[1];
    case IP_VERSION:
        return holds(expected, ends->ip_version);
    case HAS_CHECKSUM:
        return checksum_test_holds(asked, tested);
    case RPC_CALL:
        return rpc_test_holds(asked, tested);
    case VLAN_COUNT:
        return holds(expected, ends->vlan_count);
    case VLAN_ID:
        return vlan_test_holds(asked, ends);
    case IS_FRAGMENT:
        return holds(expected, tested->is_reassembled);
    default:
        return (asked->quantity < TCP_FLAGS ? icmp_test_holds : tcp_test_holds)(asked, tested);
    }
}

static bool part_holds(const test *asked, const uint64_t by_direction[2])
{
    const bool to_server = holds(&asked->comparison, by_direction[TO_SERVER]);
    const bool to_client = holds(&asked->comparison, by_direction[TO_CLIENT]);
    return asked->which == PART_BOTH     ? to_server && to_client
           : asked->which == PART_EITHER ? to_server || to_client
           : asked->which == TO_SERVER   ? to_server
                                         : to_client;
}

static bool reputation_holds(const test *asked, const reputations *known, const endpoints *ends)
{
    uint64_t scores[2];
    for (int i = 0; i < 2; i++) /* no score becomes UINT64_MAX */
        scores[i] =
            (uint64_t)reputation_of(known, asked->which / REPUTATION_SIDES, ends->addresses[i]);
    test of_side = *asked;
    of_side.which %= REPUTATION_SIDES;
    return part_holds(&of_side, scores);
}

/* A protocol that is not known yet is neither the one asked for nor another. */
static bool application_holds(const test *asked, const inspection *subject)
{
    const flow_snapshot *flow = &subject->flow;
    if (asked->which == PART_BOTH || asked->which == PART_EITHER)
        return (flow->detected[TO_SERVER] || flow->detected[TO_CLIENT]) &&
               part_holds(asked,
                          (uint64_t[]){flow->detected[TO_SERVER], flow->detected[TO_CLIENT]});
    const protocol app_proto = asked->which == PART_WHOLE    ? flow->app_proto
                               : asked->which == PART_PACKET ? flow->detected[subject->direction]
                                                             : flow->detected[asked->which];
    return app_proto != PROTOCOL_UNKNOWN && holds(&asked->comparison, app_proto);
}

static flow_variable *find_variable(const flow_vars *vars, int32_t name)
{
    for (size_t i = 0; i < vars->variables.count; i++) {
        if (vars->variables.items[i].name == name)
            return &vars->variables.items[i];
    }
    return NULL;
}

static bool flow_test_holds(const test *asked, const inspection *subject)
{
    const flow_snapshot *flow = &subject->flow;
    const comparison *expected = &asked->comparison;
    const flow_variable *variable =
        asked->quantity >= FLOW_BIT ? find_variable(subject->vars, asked->which) : NULL;
    switch (asked->quantity) {
    case IS_ESTABLISHED:
        return holds(expected, flow->is_established);
    case STREAM_SIZE:
        return flow->has_streams && part_holds(asked, flow->stream_sizes);
    case FLOW_PACKETS:
        return part_holds(asked, flow->packets);
    case FLOW_BYTES:
        return part_holds(asked, flow->bytes);
    case FLOW_AGE:
        return holds(expected, flow->age);
    case APPLICATION:
        return application_holds(asked, subject);
    case FLOW_BIT:
        return holds(expected, variable && variable->value);
    case FLOW_INTEGER:
        return variable && holds(expected, variable->value);
    default:
        return holds(expected, variable != NULL);
    }
}

bool tests_hold(const rule *candidate, const inspection *subject)
{
    bool holding = false;
    for (size_t i = 0; i < candidate->test_count; i++) {
        const test *asked = &candidate->tests[i];
        if (asked->quantity < IS_ESTABLISHED)
            holding |= subject->packet && packet_test_holds(asked, subject);
        else if (asked->quantity == REPUTATION)
            holding |= reputation_holds(asked, candidate->reputations, &subject->ends);
        else
            holding |=
                asked->quantity == HOST_BIT || (subject->vars && flow_test_holds(asked, subject));
        if (asked->or_next)
            continue;
        if (!holding)
            return false;
        holding = false;
    }
    return true;
}

void apply_flow_effects(const rule *matched, flow_vars *vars)
{
    for (size_t i = 0; i < matched->effect_count; i++) {
        const effect *each = &matched->effects[i];
        if (each->scope != BY_FLOW)
            continue;
        flow_variable *variable = find_variable(vars, each->name);
        if (!variable) {
            PUSH(vars->variables, (flow_variable){each->name, 0, each->text, each->is_integer});
            variable = &vars->variables.items[vars->variables.count - 1];
        }
        variable->value = each->change == CHANGE_SET      ? (uint32_t)each->value
                          : each->change == CHANGE_ADD    ? variable->value + (uint32_t)each->value
                          : each->change == CHANGE_TOGGLE ? !variable->value
                                                          : 0;
    }
}
