/* HTTP/2's header compression (RFC 7541), undone by nghttp2. */
#ifndef IDS_PROTOCOLS_HPACK_H
#define IDS_PROTOCOLS_HPACK_H

#include "ids/protocols/transaction.h"

#include <nghttp2/nghttp2.h>

enum { LONGEST_HTTP2_HEAD = 256 * 1024, MOST_HTTP2_HEADERS = 1024 }; /* as for HTTP/1 */

/* One direction's. Ready when zeroed, and must not move. Its memory counts as the parser's. */
typedef struct hpack_decoder {
    nghttp2_hd_inflater *inflater;
    nghttp2_mem allocator;
    uint32_t table_size; /* the largest that the sender has announced */
    bool has_missed;
} hpack_decoder;

/* Takes a change of the table's size from the start of a block. False if none is next. */
bool hpack_take_table_size(cursor *block, uint32_t *size);

/* Both follow their size, in four bytes. */
void hpack_append_header(buffer *out, span name, span value);

/* Appends the headers in that form. False if some are left out: the
 * block is cut short or damaged, passes a limit, or refers to entries that were missed. */
bool hpack_decode(session *owner, hpack_decoder *self, span block, buffer *out);

/* Says that the sender may have added entries to its table unseen. Later ones still resolve. */
void hpack_miss(hpack_decoder *self);
void hpack_free(hpack_decoder *self);

#endif
