/* Link layers and tunnels. */
#include "ids/decode/layers.h"

#include <pcap/dlt.h>

typedef struct numbered_layer {
    uint32_t number;
    layer next;
} numbered_layer;

enum { LINKTYPE_GRE_OVER_IP = 778 }; /* Linux's ARPHRD_IPGRE, which old captures have */

/* The commonest come first. */
static const numbered_layer link_types[] = {{DLT_EN10MB, LAYER_ETHERNET},
                                            {DLT_LINUX_SLL, LAYER_COOKED},
                                            {DLT_LINUX_SLL2, LAYER_COOKED_2},
                                            {DLT_RAW, LAYER_IP},
                                            {DLT_IPV4, LAYER_IP},
                                            {DLT_IPV6, LAYER_IP},
                                            {DLT_NULL, LAYER_LOOPBACK},
                                            {DLT_LOOP, LAYER_LOOPBACK},
                                            {DLT_PPP, LAYER_PPP},
                                            {DLT_PPP_SERIAL, LAYER_PPP},
                                            {DLT_PPP_ETHER, LAYER_PPPOE},
                                            {DLT_C_HDLC, LAYER_HDLC},
                                            {LINKTYPE_GRE_OVER_IP, LAYER_IP}};
static const numbered_layer ethertypes[] = {
    {0x0800, LAYER_IP},       {0x86dd, LAYER_IP},        {0x8100, LAYER_VLAN},
    {0x88a8, LAYER_VLAN},     {0x9100, LAYER_VLAN},      {0x8847, LAYER_MPLS},
    {0x8848, LAYER_MPLS},     {0x8864, LAYER_PPPOE},     {0x880b, LAYER_PPP},
    {0x894f, LAYER_NSH},      {0x6558, LAYER_ETHERNET},  {0x88be, LAYER_ERSPAN_2},
    {0x22eb, LAYER_ERSPAN_3}, {0x8926, LAYER_VN_TAG},    {0x893f, LAYER_E_TAG},
    {0x88e7, LAYER_BACKBONE}, {0x8903, LAYER_FABRICPATH}};

static layer find_layer(const numbered_layer *known, size_t count, uint32_t number)
{
    for (size_t i = 0; i < count; i++) {
        if (known[i].number == number)
            return known[i].next;
    }
    return LAYER_UNKNOWN;
}

static layer layer_of_link(int link_type)
{
    return find_layer(link_types, COUNT_OF(link_types), (uint32_t)link_type);
}

static layer layer_of_ethertype(uint32_t type)
{
    return find_layer(ethertypes, COUNT_OF(ethertypes), type);
}

/* A header whose only field of interest is an EtherType. */
static layer decode_typed(cursor *in, size_t before, size_t after)
{
    take_bytes(in, before);
    const uint32_t type = take_number(in, 2);
    take_bytes(in, after);
    return layer_of_ethertype(type);
}

static layer skip_to(cursor *in, size_t size, layer next)
{
    take_bytes(in, size);
    return next;
}

static void note_vlan(decoding *state)
{
    const uint16_t id = take_number(&state->data, 2) & 0xfff;
    if (state->outer.vlan_count < MAX_VLANS)
        state->outer.vlans[state->outer.vlan_count++] = id;
}

static layer decode_ppp(cursor *in)
{
    if (span_starts(in->rest, "\xff\x03"))
        take_bytes(in, 2);
    uint32_t protocol = take_number(in, 1);
    if (protocol % 2 == 0) /* an odd first byte is a compressed field */
        protocol = protocol << 8 | take_number(in, 1);
    if (protocol == 0x21 || protocol == 0x57 || protocol == 0x2f) /* the last is Van Jacobson's */
        return LAYER_IP;
    return protocol == 0x281 || protocol == 0x283 ? LAYER_MPLS : LAYER_UNKNOWN;
}

static layer decode_mpls(cursor *in)
{
    enum { BOTTOM_OF_STACK = 0x100 };
    while (!(take_number(in, 4) & BOTTOM_OF_STACK) && !in->failed)
        continue;
    const int version = in->rest.size ? in->rest.bytes[0] >> 4 : -1;
    if (version == 0) /* a pseudowire's control word */
        return skip_to(in, 4, LAYER_ETHERNET);
    return version == 4 || version == 6 ? LAYER_IP : LAYER_UNKNOWN;
}

static layer decode_nsh(cursor *in)
{
    static const layer next[] = {LAYER_UNKNOWN,  LAYER_IP,  LAYER_IP,
                                 LAYER_ETHERNET, LAYER_NSH, LAYER_MPLS};
    const uint32_t word = take_number(in, 4);
    take_bytes(in, (size_t)(word >> 16 & 0x3f) * 4 - 4);
    return (word & 0xff) < COUNT_OF(next) ? next[word & 0xff] : LAYER_UNKNOWN;
}

static layer decode_gre(cursor *in)
{
    enum { CHECKSUM = 0x8000, ROUTING = 0x4000, KEY = 0x2000, SEQUENCE = 0x1000, ACK = 0x80 };
    const uint32_t flags = take_number(in, 2);
    const layer next = layer_of_ethertype(take_number(in, 2));
    const bool is_pptp = (flags & 7) == 1;
    const size_t words = !!(flags & (CHECKSUM | ROUTING)) + !!(flags & KEY) + !!(flags & SEQUENCE) +
                         (is_pptp && (flags & ACK));
    take_bytes(in, words * 4);
    while ((flags & ROUTING) && take_bytes(in, 3).size && take_counted(in, 1).rest.size)
        continue;
    if (in->rest.size == 0)
        return LAYER_DONE;
    /* ERSPAN type I has no header, and is told from type II by having no sequence number. */
    return next == LAYER_ERSPAN_2 && !(flags & SEQUENCE) ? LAYER_ETHERNET : next;
}

static layer decode_geneve(cursor *in)
{
    const uint32_t first = take_number(in, 1);
    const layer next = decode_typed(in, 1, 4 + (size_t)(first & 0x3f) * 4);
    return first >> 6 == 0 ? next : LAYER_UNKNOWN;
}

static layer decode_teredo(cursor *in)
{
    if (in->rest.size >= 8 && load16(in->rest.bytes) == 0) /* an origin indication */
        take_bytes(in, 8);
    const span inner = in->rest;
    const bool is_ipv6 =
        inner.size >= 40 && inner.bytes[0] >> 4 == 6 && inner.size == 40U + load16(inner.bytes + 4);
    return is_ipv6 ? LAYER_IP : LAYER_DONE;
}

static layer decode_layer(decoding *state, layer current)
{
    cursor *in = &state->data;
    switch (current) {
    case LAYER_ETHERNET:
        return decode_typed(in, 12, 0);
    case LAYER_COOKED:
        return decode_typed(in, 14, 0);
    case LAYER_COOKED_2:
        return decode_typed(in, 0, 18);
    case LAYER_HDLC:
        return decode_typed(in, 2, 0);
    case LAYER_LOOPBACK:
        return skip_to(in, 4, LAYER_IP);
    case LAYER_PPP:
        return decode_ppp(in);
    case LAYER_PPPOE:
        return skip_to(in, 6, LAYER_PPP);
    case LAYER_VLAN:
        note_vlan(state);
        return decode_typed(in, 0, 0);
    case LAYER_VN_TAG:
        return decode_typed(in, 4, 0);
    case LAYER_E_TAG:
        return decode_typed(in, 6, 0);
    case LAYER_BACKBONE:
        return skip_to(in, 4, LAYER_ETHERNET);
    case LAYER_FABRICPATH:
        return skip_to(in, 2, LAYER_ETHERNET);
    case LAYER_MPLS:
        return decode_mpls(in);
    case LAYER_NSH:
        return decode_nsh(in);
    case LAYER_GRE:
        return decode_gre(in);
    case LAYER_ERSPAN_2:
        note_vlan(state);
        return skip_to(in, 6, LAYER_ETHERNET);
    case LAYER_ERSPAN_3:
        take_bytes(in, 11);
        return skip_to(in, take_number(in, 1) & 1 ? 8 : 0, LAYER_ETHERNET);
    case LAYER_VXLAN:
        return take_number(in, 1) & 8 ? skip_to(in, 7, LAYER_ETHERNET) : LAYER_DONE;
    case LAYER_GENEVE:
        return decode_geneve(in);
    case LAYER_TEREDO:
        return decode_teredo(in);
    default:
        return LAYER_UNKNOWN;
    }
}

enum { ETHERNET_SIZE = 14 };

static bool holds_ipv4(span ethernet)
{
    return ethernet.size >= ETHERNET_SIZE && load16(ethernet.bytes + ETHERNET_SIZE - 2) == 0x0800;
}

bool decode_frame(decoder *self, const frame *captured, packet_list *out, arena *pool)
{
    uint64_t *counts = self->counts->of;
    decoding state = {self, captured, {.rest = captured->bytes}, .out = out, .pool = pool};
    layer current = layer_of_link(captured->link_type);
    int depth = 0;
    if (current == LAYER_ETHERNET && holds_ipv4(captured->bytes)) { /* spares most frames a turn */
        current = skip_to(&state.data, ETHERNET_SIZE, LAYER_IP);
        depth++;
    }
    for (; current > LAYER_UNKNOWN; depth++) {
        if (depth == MAX_LAYERS) {
            counts[COUNT_LAYER_LIMIT]++;
            return true;
        }
        current = current == LAYER_IP ? decode_ip(&state) : decode_layer(&state, current);
        if (state.data.failed)
            current = LAYER_MALFORMED;
    }
    counts[COUNT_MALFORMED] += current == LAYER_MALFORMED;
    counts[COUNT_NOT_IP] += current == LAYER_UNKNOWN;
    return current != LAYER_DEFERRED;
}

bool is_known_link_type(int link_type)
{
    return layer_of_link(link_type) != LAYER_UNKNOWN;
}

void decoder_init(decoder *self, bool verify_checksums, counters *counts)
{
    *self = (decoder){.counts = counts, .verify_checksums = verify_checksums};
    fragments_init(&self->fragments, counts);
}

void decoder_free(decoder *self)
{
    fragments_free(&self->fragments);
}
