/* IPv4, IPv6 and the transport headers. */
#include "ids/decode/layers.h"

enum { VXLAN_PORT = 4789, GENEVE_PORT = 6081, TEREDO_PORT = 3544 };
enum { HIP_HEADER = 139, SHIM6_HEADER = 140, ESP_HEADER_SIZE = 8 };

static bool checksums_hold(const decoding *state, const packet *decoded)
{
    return ip_checksum_holds(decoded) &&
           (!has_ports(&decoded->ends) || decoded->ends.protocol == IPPROTO_SCTP ||
            state->captured->bytes.size < state->captured->original_size ||
            transport_checksum_holds(decoded));
}

static size_t icmp_header_size(const endpoints *ends, uint8_t type)
{
    const bool is_timestamp = ends->ip_version == 4 && (type == 13 || type == 14);
    return is_timestamp ? 20 : 8;
}

static layer tunnel_on_port(const endpoints *ends)
{
    if (ends->ports[1] == VXLAN_PORT)
        return LAYER_VXLAN;
    if (ends->ports[0] == GENEVE_PORT || ends->ports[1] == GENEVE_PORT)
        return LAYER_GENEVE;
    return ends->ports[0] == TEREDO_PORT || ends->ports[1] == TEREDO_PORT ? LAYER_TEREDO
                                                                          : LAYER_DONE;
}

static layer decode_transport(packet *decoded, span *data)
{
    endpoints *ends = &decoded->ends;
    size_t header_size;
    switch (ends->protocol) {
    case IPPROTO_TCP:
        header_size = data->size >= 20 ? (size_t)(data->bytes[12] >> 4) * 4 : 0;
        if (header_size < 20)
            return LAYER_MALFORMED;
        break;
    case IPPROTO_UDP:
        header_size = 8;
        if (data->size >= 8 && load16(data->bytes + 4) != 0)
            *data = span_first(*data, load16(data->bytes + 4));
        break;
    case IPPROTO_SCTP:
        header_size = 12;
        break;
    case IPPROTO_ESP:
        if (data->size < ESP_HEADER_SIZE)
            return LAYER_MALFORMED;
        decoded->transport_header = span_first(*data, ESP_HEADER_SIZE);
        decoded->payload = span_after(*data, ESP_HEADER_SIZE);
        return LAYER_DONE;
    case IPPROTO_IPIP:
    case IPPROTO_IPV6:
        return LAYER_IP;
    case IPPROTO_GRE:
        return LAYER_GRE;
    case IPPROTO_MPLS:
        return LAYER_MPLS;
    default:
        if (!is_icmp(ends)) {
            decoded->payload = *data;
            return LAYER_DONE;
        }
        header_size = icmp_header_size(ends, data->size ? data->bytes[0] : 0);
    }
    if (header_size > data->size)
        return LAYER_MALFORMED;
    decoded->transport_header = span_first(*data, header_size);
    for (size_t i = 0; i < 2; i++)
        ends->ports[i] = is_icmp(ends) ? data->bytes[i] : load16(data->bytes + 2 * i);
    ends->has_transport = true;
    const span payload = span_after(*data, header_size);
    decoded->payload = payload;
    *data = payload;
    return ends->protocol == IPPROTO_UDP ? tunnel_on_port(ends) : LAYER_DONE;
}

static bool read_ipv4(span data, packet *decoded, fragment *part)
{
    const size_t header_size = (size_t)(data.bytes[0] & 15) * 4;
    if (header_size < 20 || header_size > data.size)
        return false;
    /* A capture taken before segmentation offload leaves the length 0. */
    const size_t length = load16(data.bytes + 2) ? load16(data.bytes + 2) : data.size;
    if (length < header_size)
        return false;
    decoded->ends.protocol = data.bytes[9];
    decoded->ends.addresses[0] = load_address(data.bytes + 12, 4);
    decoded->ends.addresses[1] = load_address(data.bytes + 16, 4);
    decoded->fragment_field = load16(data.bytes + 6);
    decoded->network_header = span_first(data, header_size);
    *part = (fragment){decoded, load16(data.bytes + 4), span_first(data, header_size), 9,
                       span_after(span_first(data, length), header_size)};
    return true;
}

static bool is_extension_header(uint8_t type)
{
    return type == IPPROTO_HOPOPTS || type == IPPROTO_ROUTING || type == IPPROTO_FRAGMENT ||
           type == IPPROTO_DSTOPTS || type == IPPROTO_AH || type == IPPROTO_MH ||
           type == HIP_HEADER || type == SHIM6_HEADER;
}

static bool read_ipv6(span data, packet *decoded, fragment *part)
{
    if (data.size < 40)
        return false;
    if (load16(data.bytes + 4) || data.bytes[6] == IPPROTO_NONE)
        data = span_first(data, 40U + load16(data.bytes + 4));
    decoded->ends.addresses[0] = load_address(data.bytes + 8, 6);
    decoded->ends.addresses[1] = load_address(data.bytes + 24, 6);
    size_t size = 40;
    size_t type_at = 6;
    while (is_extension_header(data.bytes[type_at]) && decoded->fragment_field == 0) {
        const uint8_t type = data.bytes[type_at];
        const uint8_t *header = data.bytes + size;
        if (size + 8 > data.size)
            return false;
        size_t length = type == IPPROTO_AH ? (header[1] + 2U) * 4 : (header[1] + 1U) * 8;
        if (type == IPPROTO_FRAGMENT) {
            length = 8;
            decoded->fragment_field = (uint16_t)(load16(header + 2) >> 3 | (header[3] & 1) << 13);
            *part = (fragment){decoded, load32(header + 4), span_first(data, size), type_at, {0}};
        }
        type_at = size;
        size += length;
    }
    decoded->ends.protocol = data.bytes[type_at];
    decoded->network_header = span_first(data, size);
    part->data = span_after(data, size);
    return size <= data.size;
}

/* The packets of one frame may go to different workers, so the inner ones share a copy. */
static const endpoints *keep_outermost(const decoding *state, const packet *before)
{
    return before->tunnel ? before->tunnel
                          : arena_copy(state->pool, &before->ends, sizeof before->ends);
}

layer decode_ip(decoding *state)
{
    const span data = state->data.rest;
    const uint8_t version = data.size ? data.bytes[0] >> 4 : 0;
    /* Built in its place, and counted only if it is sound. */
    RESERVE(*state->out);
    packet *decoded = &state->out->items[state->out->count];
    decoded->network_header = decoded->transport_header = decoded->payload = (span){0};
    decoded->fragment_field = 0;
    decoded->ends = (endpoints){.tunnel_depth = state->outer.tunnel_depth};
    if (state->outer
            .vlan_count) /* seldom, and reading it whole waits for the stores that made it */
        decoded->ends = state->outer;
    decoded->ends.ip_version = version;
    decoded->time = state->captured->time;
    decoded->has_no_word = false;
    decoded->frame_size =
        (uint32_t)(state->outer.tunnel_depth || state->reassembled ? data.size
                                                                   : state->captured->bytes.size);
    decoded->is_reassembled = state->reassembled;
    decoded->tunnel = state->outer.tunnel_depth ? keep_outermost(state, decoded - 1) : NULL;
    fragment part = {0};
    if (!(version == 4 && read_ipv4(data, decoded, &part)) &&
        !(version == 6 && read_ipv6(data, decoded, &part)))
        return LAYER_MALFORMED;

    decoded->is_fragment = decoded->fragment_field & 0x3fff;
    if (decoded->is_fragment && state->owner->defers_fragments)
        return LAYER_DEFERRED;
    layer next = decoded->is_fragment ? LAYER_DONE : decode_transport(decoded, &part.data);
    if (state->owner->verify_checksums && !checksums_hold(state, decoded)) {
        state->owner->counts->of[COUNT_BAD_CHECKSUMS]++;
        return LAYER_DONE;
    }
    /* A tunnel's payload is inspected as the packet that it is, and not twice. */
    if (state->outer.tunnel_depth)
        state->out->items[state->out->count - 1].payload.size = 0;
    state->out->count++;

    state->reassembled = decoded->is_fragment;
    if (decoded->is_fragment) {
        part.data = fragments_add(&state->owner->fragments, &part, state->pool);
        next = part.data.size ? LAYER_IP : LAYER_DONE;
        if (version == 6) /* its header chain ends there */
            decoded->ends.protocol = IPPROTO_FRAGMENT;
    } else {
        state->outer = (endpoints){.tunnel_depth = state->outer.tunnel_depth + 1};
    }
    state->data.rest = part.data;
    return next;
}
