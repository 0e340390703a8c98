/* The protection of QUIC's Initial packets (RFC 9001), whose keys anyone can work out. */
#ifndef IDS_PROTOCOLS_QUIC_CRYPTO_H
#define IDS_PROTOCOLS_QUIC_CRYPTO_H

#include "ids/protocols/fields.h"

enum { QUIC_VERSION_2 = 0x6b3343cf };

bool has_initial_keys(uint32_t version);

/* `client_id` is the destination of the client's first packet, and the packet's number starts at
 * `number_at`. Replaces the contents of `out` with the frames, or returns false. */
bool decrypt_initial(uint32_t version, span client_id, direction dir, span whole, size_t number_at,
                     buffer *out);

#endif
