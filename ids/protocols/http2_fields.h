/* Makes the buffers of the http keywords from HTTP/2's headers, as Suricata does. */
#ifndef IDS_PROTOCOLS_HTTP2_FIELDS_H
#define IDS_PROTOCOLS_HTTP2_FIELDS_H

#include "ids/protocols/http_fields.h"

/* The headers that hpack_decode() wrote. Valid until the thread's next call. */
const header_list *list_http2_headers(session *owner, direction dir, span decoded);

/* Writes an HTTP/1 request's head as hpack_decode() would. */
void convert_http1_head(session *owner, span head, buffer *decoded);

/* The fields that each hold one header. Trailers, promises and interim responses have only these.
 */
void publish_single_headers(field_sink to, const header_list *headers);

/* The rest. `is_whole` is as for publish_head(). */
void publish_http2_head(field_sink to, const header_list *headers, bool is_whole);

#endif
