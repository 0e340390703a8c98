/* JSON in memory, and how EVE spells times, addresses and endpoints. */
#ifndef IDS_EVENTS_TEXT_H
#define IDS_EVENTS_TEXT_H

#include "app/json_writer.h"
#include "ids/decode/packet.h"
#include "ids/util/memory.h"

/* Empty when zeroed. It is used again for each text. */
typedef struct json_text {
    writer window;
    json_writer json;
    buffer room;
} json_text;

/* The text is more members of an object that someone else has begun, so it starts with a comma. */
json_writer *json_text_start(json_text *self);

static inline size_t json_text_size(const json_text *self)
{
    return (size_t)(self->window.at - (char *)self->room.bytes);
}

/* Returns a copy with a NUL, which the caller frees. */
char *json_text_copy(const json_text *self);
void json_text_free(json_text *self);

GN_INLINE void json_put_span(json_writer *json, const char *key, span text)
{
    json_put_string(json, key, text.bytes, text.size);
}

/* A key of any bytes. Its value follows, with a NULL key. */
void json_put_any_key(json_writer *json, span key);

/* Room for a time, an address or a Community ID. */
typedef char short_text[64];

/* In local time, as 2024-05-17T09:30:00.000000+0200. */
const char *spell_time(short_text out, microseconds time);
const char *spell_address(short_text out, address value, int ip_version);
const char *spell_ip_protocol(short_text out, uint8_t number);

void put_time(json_writer *json, const char *key, microseconds time);
void put_addresses_and_ports(json_writer *json, const endpoints *ends);

/* The same, with the VLANs, the protocol and the Community ID. */
void put_endpoints(json_writer *json, const endpoints *ends);

#endif
