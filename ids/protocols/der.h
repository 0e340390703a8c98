/* Reads ASN.1's distinguished encoding, as certificates and Kerberos use it. */
#ifndef IDS_PROTOCOLS_DER_H
#define IDS_PROTOCOLS_DER_H

#include "ids/util/span.h"

static inline uint8_t next_tag(const cursor *in)
{
    return in->rest.size ? in->rest.bytes[0] : 0;
}

/* Takes one element, and returns its contents. */
static inline cursor take_element(cursor *in)
{
    take_bytes(in, 1);
    uint32_t length = take_number(in, 1);
    if (length & 0x80)
        length = take_number(in, length & 0x7f);
    const span contents = take_bytes(in, length);
    return (cursor){contents, in->failed};
}

#endif
