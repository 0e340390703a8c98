/* One IP packet, decoded. A tunnel's outer and inner packets are one each. */
#ifndef IDS_DECODE_PACKET_H
#define IDS_DECODE_PACKET_H

#include "ids/util/span.h"

#include <netinet/in.h>

/* IPv4 addresses are held as ::ffff:a.b.c.d. */
typedef unsigned __int128 address;
#define IPV4_PREFIX ((address)0xffff << 32)

typedef int64_t microseconds;
#define SECONDS(count) ((microseconds)(count)*1000000)

enum { MAX_VLANS = 3 };

enum tcp_flag { TCP_FIN = 1, TCP_SYN = 2, TCP_RST = 4, TCP_ACK = 16, TCP_URG = 32 };

/* Index 0 is the source and 1 the destination. */
typedef struct endpoints {
    address addresses[2];
    uint16_t ports[2]; /* for ICMP, its type and code */
    uint16_t vlans[MAX_VLANS];
    uint8_t vlan_count;
    uint8_t protocol;
    uint8_t ip_version;
    uint8_t tunnel_depth;
    uint8_t has_transport; /* the TCP, UDP, SCTP or ICMP header was read */
    uint8_t unused;        /* leaves no padding, for use as a key */
} endpoints;

/* The spans point into the block that holds the packet. */
typedef struct packet {
    endpoints ends;
    microseconds time;
    uint64_t frame_number; /* from 1 */
    span network_header;   /* with IPv6's extension headers */
    span transport_header;
    span payload;
    const endpoints *tunnel; /* NULL, or those of the outermost packet */
    uint32_t frame_size;
    uint16_t fragment_field; /* as IPv4 has it: three flags and the offset */
    bool is_fragment : 1;
    bool is_reassembled : 1; /* from fragments */
    bool has_no_word;        /* its payload, searched alone, matched no entry of the lists */
} packet;

static inline bool is_icmp(const endpoints *ends)
{
    return ends->protocol == (ends->ip_version == 4 ? IPPROTO_ICMP : IPPROTO_ICMPV6);
}

static inline bool has_ports(const endpoints *ends)
{
    return ends->has_transport && !is_icmp(ends);
}

static inline bool is_tcp(const endpoints *ends)
{
    return ends->has_transport && ends->protocol == IPPROTO_TCP;
}

static inline uint8_t tcp_flags(const packet *segment)
{
    return segment->transport_header.bytes[13];
}

static inline uint32_t tcp_sequence(const packet *segment)
{
    return load32(segment->transport_header.bytes + 4);
}

static inline uint32_t tcp_acknowledgment(const packet *segment)
{
    return load32(segment->transport_header.bytes + 8);
}

static inline address load_address(const uint8_t *bytes, int ip_version)
{
    if (ip_version == 4)
        return IPV4_PREFIX | load32(bytes);
    address value = 0;
    for (size_t i = 0; i < 16; i += 4)
        value = value << 32 | load32(bytes + i);
    return value;
}

/* Writes 4 or 16 bytes, and returns how many. */
size_t store_address(uint8_t *bytes, address value, int ip_version);

static inline endpoints reverse_endpoints(const endpoints *ends)
{
    endpoints reversed = *ends;
    for (int i = 0; i < 2; i++) {
        reversed.addresses[i] = ends->addresses[!i];
        reversed.ports[i] = ends->ports[!i];
    }
    return reversed;
}

/* With the lower address, or port, first. */
static inline endpoints order_endpoints(const endpoints *ends)
{
    const bool is_in_order = ends->addresses[0] == ends->addresses[1]
                                 ? ends->ports[0] <= ends->ports[1]
                                 : ends->addresses[0] < ends->addresses[1];
    return is_in_order ? *ends : reverse_endpoints(ends);
}

/* The type that answers, or is answered by, this ICMP type; -1 if there is none. */
int icmp_counterpart(const endpoints *ends);

/* The second is for TCP, UDP and ICMP. */
bool ip_checksum_holds(const packet *decoded);
bool transport_checksum_holds(const packet *decoded);

/* Finds an option in a list laid out as IPv4's and TCP's are, and gives its data. */
bool find_option(span options, uint8_t kind, span *value);

#endif
