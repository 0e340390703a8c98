/* Splits the head of an HTTP message, and makes Suricata's buffers from its parts. */
#ifndef IDS_PROTOCOLS_HTTP_FIELDS_H
#define IDS_PROTOCOLS_HTTP_FIELDS_H

#include "ids/protocols/transaction.h"
#include "ids/protocols/uri.h"

typedef struct request_line {
    span whole, method, target, version;
} request_line;

/* Both take a line with its end. */
request_line split_request_line(span line);
int read_status(span line);

/* The headers, with folded lines and repeated names joined. Valid until the thread's next call. */
const header_list *split_headers(session *owner, direction dir, span lines);

/* FIELD_COUNT if it has none of its own. */
field_id field_of_header(const http_header *each, direction dir);

/* `name` is in lower case. The value's bytes are NULL if there is none. */
span header_value(const header_list *headers, const char *name);

/* As NAME: VALUE, without a line end. */
void append_header(buffer *text, const http_header *each);

/* A line for each header, as the field `id` lists them. */
void append_headers(buffer *text, const header_list *headers, field_id id);

void publish_request_line(field_sink to, const request_line *line);

/* A response's first line is published with its headers. Of a head that is not `is_whole`, the
 * fields that list all headers are left out: a rule may ask what they lack. */
void publish_head(field_sink to, span first_line, span lines, const header_list *headers,
                  bool is_whole);

#endif
