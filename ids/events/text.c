#include "ids/events/text.h"

#include "ids/util/encodings.h"

#include <openssl/evp.h>
#include <time.h>

static void grow(writer *window)
{
    buffer *room = &((json_text *)window)->room;
    room->size = window->at ? (size_t)(window->at - (char *)room->bytes) : 0;
    window->at = (char *)reserve_bytes(room, WRITER_ROOM);
    window->limit = (char *)room->bytes + room->capacity;
}

json_writer *json_text_start(json_text *self)
{
    self->window = (writer){.make_room = grow};
    grow(&self->window);
    self->json = (json_writer){&self->window, .needs_comma = true};
    return &self->json;
}

char *json_text_copy(const json_text *self)
{
    const size_t size = json_text_size(self);
    char *copy = allocated(malloc(size + 1));
    *(char *)mempcpy(copy, self->room.bytes, size) = '\0';
    return copy;
}

void json_text_free(json_text *self)
{
    buffer_free(&self->room);
}

void json_put_any_key(json_writer *json, span key)
{
    json_put_span(json, NULL, key);
    write_byte(json->out, ':');
    json->needs_comma = false;
}

const char *spell_time(short_text out, microseconds time)
{
    /* localtime_r() takes a lock that all threads share, so each keeps its last few answers. */
    static _Thread_local struct {
        time_t minute;
        short_text text;
    } recent[16];
    const time_t minute = time / SECONDS(60);
    __auto_type known = &recent[(uint64_t)minute % COUNT_OF(recent)];
    if (known->minute != minute || !*known->text) {
        struct tm parts = {0};
        localtime_r(&(time_t){minute * 60}, &parts);
        strftime(known->text, sizeof known->text, "%Y-%m-%dT%H:%M:00.000000%z", &parts);
        known->minute = minute;
    }
    memcpy(out, known->text, sizeof(short_text));
    char *digit = strchr(out, '.') + 6;
    for (microseconds rest = time % SECONDS(60); rest > 0; rest /= 10) {
        digit -= *digit == '.';
        *digit-- = (char)('0' + rest % 10);
    }
    return out;
}

/* Suricata writes IPv6 addresses in full, unlike inet_ntop(). */
const char *spell_address(short_text out, address value, int ip_version)
{
    uint8_t bytes[16];
    const size_t size = store_address(bytes, value, ip_version);
    char *at = out;
    for (size_t i = 0; i < size; i++) {
        if (size == 4) {
            at = put_number(at, bytes[i]);
        } else {
            *at++ = "0123456789abcdef"[bytes[i] >> 4];
            *at++ = "0123456789abcdef"[bytes[i] & 15];
        }
        if (size == 4 || i % 2)
            *at++ = size == 4 ? '.' : ':';
    }
    at[-1] = '\0';
    return out;
}

const char *spell_ip_protocol(short_text out, uint8_t number)
{
    static const char *const names[256] = {
        [0] = "HOPOPT",      [1] = "ICMP",        [2] = "IGMP",       [4] = "IP-in-IP",
        [6] = "TCP",         [8] = "EGP",         [17] = "UDP",       [33] = "DCCP",
        [41] = "IPv6",       [43] = "IPv6-Route", [44] = "IPv6-Frag", [46] = "RSVP",
        [47] = "GRE",        [50] = "ESP",        [51] = "AH",        [58] = "IPv6-ICMP",
        [59] = "IPv6-NoNxt", [60] = "IPv6-Opts",  [88] = "EIGRP",     [89] = "OSPF",
        [103] = "PIM",       [112] = "VRRP",      [115] = "L2TP",     [132] = "SCTP",
        [136] = "UDPLite",   [137] = "MPLS-in-IP"};
    if (names[number])
        return names[number];
    snprintf(out, sizeof(short_text), "%03u", number);
    return out;
}

/* Version 1 of the Community ID flow hash, with seed 0. */
static const char *spell_community_id(short_text out, endpoints ends)
{
    const int counterpart = is_icmp(&ends) ? icmp_counterpart(&ends) : 0;
    if (is_icmp(&ends) && counterpart >= 0)
        ends.ports[1] = (uint16_t)counterpart;
    if (counterpart >= 0)
        ends = order_endpoints(&ends);
    uint8_t bytes[40] = {0};
    size_t size = 2;
    for (int i = 0; i < 2; i++)
        size += store_address(bytes + size, ends.addresses[i], ends.ip_version);
    bytes[size] = ends.protocol;
    size += 2;
    for (int i = 0; i < 2 && ends.has_transport; i++) {
        bytes[size++] = (uint8_t)(ends.ports[i] >> 8);
        bytes[size++] = (uint8_t)ends.ports[i];
    }
    uint8_t storage[LONGEST_DIGEST];
    const span digest = compute_digest(storage, (span){bytes, size}, DIGEST_SHA1);
    EVP_EncodeBlock((uint8_t *)stpcpy(out, "1:"), digest.bytes, (int)digest.size);
    return out;
}

void put_time(json_writer *json, const char *key, microseconds time)
{
    short_text text;
    json_put_text(json, key, spell_time(text, time));
}

void put_addresses_and_ports(json_writer *json, const endpoints *ends)
{
    short_text text;
    for (int i = 0; i < 2; i++) {
        json_put_text(json, i ? "dest_ip" : "src_ip",
                      spell_address(text, ends->addresses[i], ends->ip_version));
        if (has_ports(ends))
            json_put_number(json, i ? "dest_port" : "src_port", ends->ports[i]);
    }
}

void put_endpoints(json_writer *json, const endpoints *ends)
{
    short_text text;
    if (ends->vlan_count) {
        json_begin_array(json, "vlan");
        for (int i = 0; i < ends->vlan_count; i++)
            json_put_number(json, NULL, ends->vlans[i]);
        json_end_array(json);
    }
    put_addresses_and_ports(json, ends);
    json_put_text(json, "proto", spell_ip_protocol(text, ends->protocol));
    json_put_number(json, "ip_v", ends->ip_version);
    if (ends->has_transport && is_icmp(ends)) {
        json_put_number(json, "icmp_type", ends->ports[0]);
        json_put_number(json, "icmp_code", ends->ports[1]);
    }
    json_put_text(json, "community_id", spell_community_id(text, *ends));
}
