/* HTTP/2's streams: each is a transaction, with a head and a body in each direction. */
#ifndef IDS_PROTOCOLS_HTTP2_STREAMS_H
#define IDS_PROTOCOLS_HTTP2_STREAMS_H

#include "ids/protocols/body.h"

#include <sys/queue.h>

typedef struct http2_stream {
    TAILQ_ENTRY(http2_stream) link;
    uint32_t id;
    transaction *published;
    struct http2_message {
        http_body body;
        size_t published_early;
        uint16_t frame_types; /* a bit for each that has been published */
        bool has_begun, has_head, has_ended, is_published, is_dns;
    } messages[2];
} http2_stream;

/* Empty when zeroed. */
typedef struct stream_set {
    table by_id;
    TAILQ_HEAD(, http2_stream) by_age;
    bool has_gap; /* so the ends of some streams were never seen */
} stream_set;

/* NULL if it is not open. */
http2_stream *find_stream(const stream_set *self, uint32_t id);

/* Opens it if need be. */
http2_stream *get_stream(session *owner, stream_set *self, uint32_t id);

static inline field_sink sink_of_stream(session *owner, const http2_stream *stream, direction dir)
{
    return (field_sink){owner, stream->published, dir, false};
}

/* `decoded` is from hpack_decode(). A promise's headers are those of a request that was not sent.
 */
void take_stream_head(session *owner, http2_stream *stream, direction dir, span decoded,
                      bool is_whole, bool is_promise);
void take_stream_data(session *owner, http2_stream *stream, direction dir, span data);
void skip_stream_data(session *owner, http2_stream *stream, direction dir, uint64_t size);

/* Both may free the stream. */
void end_stream_message(session *owner, stream_set *self, http2_stream *stream, direction dir);
void close_stream(session *owner, stream_set *self, http2_stream *stream);

void publish_streams_early(session *owner, const stream_set *self);
void close_streams(session *owner, stream_set *self);

#endif
