/* The Internet checksum (RFC 1071) of a decoded packet. */
#include "ids/decode/packet.h"

static uint64_t sum_words(span data)
{
    uint64_t sum = data.size % 2 ? (uint64_t)data.bytes[data.size - 1] << 8 : 0;
    for (size_t i = 0; i + 1 < data.size; i += 2)
        sum += load16(data.bytes + i);
    return sum;
}

bool ip_checksum_holds(const packet *decoded)
{
    return decoded->ends.ip_version != 4 || decoded->is_reassembled ||
           sum_words(decoded->network_header) % 0xffff == 0;
}

bool transport_checksum_holds(const packet *decoded)
{
    const endpoints *ends = &decoded->ends;
    const uint8_t *header = decoded->network_header.bytes;
    const span transport = decoded->transport_header;
    const size_t size = transport.size + decoded->payload.size;
    /* A sender may leave UDP's checksum out, and a tunnel's packet has given up its payload. */
    if (ends->protocol == IPPROTO_UDP &&
        (load16(transport.bytes + 6) == 0 || load16(transport.bytes + 4) > size))
        return true;
    uint64_t sum = sum_words(transport) + sum_words(decoded->payload);
    if (ends->protocol != IPPROTO_ICMP)
        sum += sum_words(ends->ip_version == 4 ? (span){header + 12, 8} : (span){header + 8, 32}) +
               ends->protocol + size;
    return sum % 0xffff == 0;
}
