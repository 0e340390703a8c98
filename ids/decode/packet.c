#include "ids/decode/packet.h"

#include "ids/util/memory.h"

size_t store_address(uint8_t *bytes, address value, int ip_version)
{
    const size_t size = ip_version == 4 ? 4 : 16;
    for (size_t i = size; i-- > 0; value >>= 8)
        bytes[i] = (uint8_t)value;
    return size;
}

int icmp_counterpart(const endpoints *ends)
{
    static const struct {
        uint8_t ip_version, request, reply;
    } pairs[] = {{4, 8, 0},     {4, 10, 9},    {4, 13, 14},   {4, 15, 16},
                 {4, 17, 18},   {6, 128, 129}, {6, 130, 131}, {6, 133, 134},
                 {6, 135, 136}, {6, 139, 140}, {6, 144, 145}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        if (pairs[i].ip_version != ends->ip_version)
            continue;
        if (pairs[i].request == ends->ports[0])
            return pairs[i].reply;
        if (pairs[i].reply == ends->ports[0])
            return pairs[i].request;
    }
    return -1;
}

bool find_option(span options, uint8_t kind, span *value)
{
    enum { END_OF_LIST, NO_OPERATION };
    cursor in = {.rest = options};
    while (in.rest.size) {
        const uint32_t found = take_number(&in, 1);
        *value = take_bytes(&in, found > NO_OPERATION ? (size_t)take_number(&in, 1) - 2 : 0);
        if (found == kind && !in.failed)
            return true;
        if (found == END_OF_LIST)
            break;
    }
    return false;
}
