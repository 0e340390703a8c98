/* Finds an indicator's type, and its parts. */
#include "lib/base/bytes.h"
#include "lib/indicator/indicator.h"

#include <arpa/inet.h>

enum { LONGEST_ADDRESS = 45, HIGHEST_PORT = 65535 };

/* A set of these says what an entry is made of. */
enum {
    DIGIT = 1 << 0,
    HEX_LETTER = 1 << 1,
    OTHER_LETTER = 1 << 2, /* `_` and bytes beyond ASCII too */
    DOT = 1 << 3,
    HYPHEN = 1 << 4,
    COLON = 1 << 5,
    SLASH = 1 << 6,
    STAR = 1 << 7,
    SPACE = 1 << 8,
    AT_SIGN = 1 << 9,
    OTHER = 1 << 10,
    NAME = DIGIT | HEX_LETTER | OTHER_LETTER | DOT | HYPHEN,
    ADDRESS = DIGIT | HEX_LETTER | DOT | COLON
};

typedef struct text {
    const char *at, *end;
} text;

#define KIND(b)                                                                                    \
    ((b) >= '0' && (b) <= '9'                                             ? DIGIT                  \
     : ((b) | 32) >= 'a' && ((b) | 32) <= 'f'                             ? HEX_LETTER             \
     : (((b) | 32) > 'f' && ((b) | 32) <= 'z') || (b) == '_' || (b) > 127 ? OTHER_LETTER           \
     : (b) == '.'                                                         ? DOT                    \
     : (b) == '-'                                                         ? HYPHEN                 \
     : (b) == ':'                                                         ? COLON                  \
     : (b) == '/'                                                         ? SLASH                  \
     : (b) == '*'                                                         ? STAR                   \
     : (b) == ' '                                                         ? SPACE                  \
     : (b) == '@'                                                         ? AT_SIGN                \
                                                                          : OTHER)
#define KINDS_4(b) KIND(b), KIND((b) + 1), KIND((b) + 2), KIND((b) + 3)
#define KINDS_16(b) KINDS_4(b), KINDS_4((b) + 4), KINDS_4((b) + 8), KINDS_4((b) + 12)
#define KINDS_64(b) KINDS_16(b), KINDS_16((b) + 16), KINDS_16((b) + 32), KINDS_16((b) + 48)

static const uint16_t kind_of[256] = {KINDS_64(0), KINDS_64(64), KINDS_64(128), KINDS_64(192)};

static size_t length_of(text t)
{
    return (size_t)(t.end - t.at);
}

static gillnet_bytes bytes_of(text t)
{
    return (gillnet_bytes){t.at, length_of(t)};
}

static unsigned kinds_in(text t)
{
    unsigned kinds = 0;
    for (; t.at < t.end; t.at++)
        kinds |= kind_of[(uint8_t)*t.at];
    return kinds;
}

static bool has_only(text t, unsigned kinds)
{
    return t.at < t.end && !(kinds_in(t) & ~kinds);
}

/* The first of these bytes, or the end. */
static const char *find_any(text t, const char *bytes)
{
    for (; *bytes; bytes++) {
        const char *found = memchr(t.at, *bytes, length_of(t));
        t.end = found ? found : t.end;
    }
    return t.end;
}

static text without_spaces(text t)
{
    while (t.at < t.end && *t.at == ' ')
        t.at++;
    while (t.at < t.end && t.end[-1] == ' ')
        t.end--;
    return t;
}

/* -1 unless it is a decimal number up to `most`. */
static int read_number(text t, int most)
{
    int value = has_only(t, DIGIT) ? 0 : -1;
    for (; value >= 0 && t.at < t.end; t.at++)
        if ((value = 10 * value + (*t.at - '0')) > most)
            return -1;
    return value;
}

/* ---- Addresses ---- */

static bool looks_like_ipv4(text t)
{
    return has_only(t, DIGIT | DOT) && gn_count_byte(t.at, length_of(t), '.') == 3 &&
           *t.at != '.' && t.end[-1] != '.';
}

/* A MAC address, a time and a fingerprint do not. C++'s `a::b` does, since it is an address. */
static bool looks_like_ipv6(text t)
{
    if (!has_only(t, ADDRESS))
        return false;
    const size_t colons = gn_count_byte(t.at, length_of(t), ':');
    return memmem(t.at, length_of(t), "::", 2) || colons == (kinds_in(t) & DOT ? 6 : 7);
}

static bool looks_like_address(text t)
{
    return looks_like_ipv4(t) || looks_like_ipv6(t);
}

static const char *read_address(text t, gn_address *out)
{
    const bool is_ipv6 = memchr(t.at, ':', length_of(t));
    char copy[LONGEST_ADDRESS + 1] = "";
    uint8_t bytes[16] = {[10] = 0xFF, 0xFF};
    if (length_of(t) <= LONGEST_ADDRESS)
        memcpy(copy, t.at, length_of(t));
    if (inet_pton(is_ipv6 ? AF_INET6 : AF_INET, copy, is_ipv6 ? bytes : bytes + 12) != 1)
        return is_ipv6 ? "this is not a valid IPv6 address"
                       : "an IPv4 address needs four numbers up to 255, with no leading zero";
    *out = (gn_address)__builtin_bswap64(gn_load8(bytes)) << 64 |
           __builtin_bswap64(gn_load8(bytes + 8));
    return NULL;
}

static const char *read_one_address(text t, struct gn_indicator *out)
{
    const char *fault = read_address(t, &out->first);
    out->has_addresses = true;
    out->is_ipv4 = out->first >> 32 == 0xFFFF;
    out->last = out->first;
    return fault;
}

static const char *read_network(text address, text prefix, struct gn_indicator *out)
{
    const char *fault = read_one_address(address, out);
    if (fault)
        return fault;
    const int width = looks_like_ipv4(address) ? 32 : 128, bits = read_number(prefix, width);
    gn_address host_bits = bits >= 0 && bits < width ? ~(gn_address)0 >> (128 - width + bits) : 0;
    if (width == 32 && looks_like_ipv4(prefix)) {
        fault = read_address(prefix, &host_bits);
        host_bits = (uint32_t)~host_bits;
        if (fault || host_bits & (host_bits + 1))
            return "this is not a valid netmask";
    } else if (bits < 0) {
        return width == 32 ? "an IPv4 network's prefix length is from 0 to 32"
                           : "an IPv6 network's prefix length is from 0 to 128";
    }
    out->first &= ~host_bits;
    out->last |= host_bits;
    return NULL;
}

static const char *read_range(text first, text last, struct gn_indicator *out)
{
    if (!looks_like_address(last) || looks_like_ipv4(first) != looks_like_ipv4(last))
        return "a range needs two whole addresses, both IPv4 or both IPv6";
    const char *fault = read_one_address(first, out);
    if (!fault)
        fault = read_address(last, &out->last);
    return !fault && out->last < out->first ? "this range ends before it begins" : fault;
}

/* Leaves the type alone unless the entry is one address, a network or a range. */
static const char *read_addresses(text entry, struct gn_indicator *out)
{
    const char *joint = find_any(entry, "/-");
    const text first = without_spaces((text){entry.at, joint});
    const text rest = without_spaces((text){joint + (joint < entry.end), entry.end});
    if (!looks_like_address(first))
        return NULL;
    if (joint == entry.end) {
        out->type = GILLNET_TYPE_IP;
        return read_one_address(first, out);
    }
    /* Otherwise it is a URL such as 1.2.3.4/a, or a name such as 1.2.3.4-ab.de. */
    if (*joint == '/' ? !has_only(rest, DIGIT | DOT)
                      : !has_only(rest, DIGIT | DOT) && !looks_like_ipv6(rest))
        return NULL;
    out->type = GILLNET_TYPE_NETWORK;
    const char *fault =
        *joint == '/' ? read_network(first, rest, out) : read_range(first, rest, out);
    /* Lists of bogons have ::ffff:0:0/96, and do not mean all of IPv4 by it. */
    out->is_ipv4 = looks_like_ipv4(first);
    return fault;
}

/* Zeek writes [2001:db8::]/32. Leaves the type alone for anything else. */
static const char *read_bracketed_network(text entry, struct gn_indicator *out)
{
    const text address = {entry.at + 1, find_any(entry, "]")};
    if (entry.end - address.end < 3 || address.end[1] != '/' || !looks_like_ipv6(address) ||
        !has_only((text){address.end + 2, entry.end}, DIGIT))
        return NULL;
    out->type = GILLNET_TYPE_NETWORK;
    const char *fault = read_network(address, (text){address.end + 2, entry.end}, out);
    out->is_ipv4 = false;
    return fault;
}

/* ---- Hosts ---- */

static bool is_name(text t)
{
    return has_only(t, NAME) && *t.at != '.' && t.end[-1] != '.' &&
           !memmem(t.at, length_of(t), "..", 2);
}

/* No top-level domain is a number, so 1.2.3 is not one. */
static bool is_domain(text t)
{
    const char *dot = memrchr(t.at, '.', length_of(t));
    return dot && is_name(t) && !has_only((text){dot + 1, t.end}, DIGIT | HYPHEN);
}

static text without_last_dot(text t)
{
    t.end -= t.at < t.end && t.end[-1] == '.';
    return t;
}

struct authority {
    text host, port; /* `port.at` is NULL if there is none */
    bool is_address;
};

static struct authority split_authority(text t)
{
    const char *bracket = t.at < t.end && *t.at == '[' ? find_any(t, "]") : t.at;
    const char *colon = find_any((text){bracket, t.end}, ":");
    struct authority parts = {.host = without_last_dot((text){t.at, colon})};
    if (colon < t.end)
        parts.port = (text){colon + 1, t.end};
    parts.is_address = bracket > t.at
                           ? bracket + 1 == colon && looks_like_ipv6((text){t.at + 1, bracket})
                           : looks_like_ipv4(parts.host);
    return parts;
}

static const char *read_authority(struct authority parts, struct gn_indicator *out)
{
    out->host = bytes_of(parts.host);
    if (parts.port.at < parts.port.end && (out->port = read_number(parts.port, HIGHEST_PORT)) < 0)
        return "a port is a number up to 65535";
    if (!parts.is_address)
        return NULL;
    const bool has_brackets = *parts.host.at == '[';
    return read_one_address((text){parts.host.at + has_brackets, parts.host.end - has_brackets},
                            out);
}

/* Where what follows `scheme://` begins, or NULL. */
static const char *after_scheme(text entry)
{
    const char *at = entry.at;
    while (at < entry.end && (kind_of[(uint8_t)*at] & NAME || *at == '+'))
        at++;
    return at > entry.at && entry.end - at >= 3 && memcmp(at, "://", 3) == 0 ? at + 3 : NULL;
}

/* Leaves the type alone unless the entry is a URL or an endpoint. */
static const char *read_url(text entry, struct gn_indicator *out)
{
    const char *start = after_scheme(entry);
    text whole = {start ? start : entry.at, entry.end};
    text path = {find_any(whole, "/?#"), entry.end};
    whole.end = path.at;
    const char *user_end = start ? memrchr(whole.at, '@', length_of(whole)) : NULL;
    const struct authority parts =
        split_authority((text){user_end ? user_end + 1 : whole.at, whole.end});
    if (start && !length_of(whole) && length_of(path) > 1)
        return NULL; /* such as file:///a */
    if (start && !parts.is_address && !is_name(parts.host))
        return "this URL has no valid host";
    if (!start && ((!parts.is_address && !is_domain(parts.host)) ||
                   (parts.port.at && !has_only(parts.port, DIGIT)) ||
                   (path.at < path.end && *path.at == '#')))
        return NULL;
    out->type = start || path.at < path.end ? GILLNET_TYPE_URL
                : parts.port.at             ? GILLNET_TYPE_ENDPOINT
                                            : GILLNET_TYPE_IP; /* in brackets */
    if (length_of(path) > 1)
        out->path = bytes_of(path);
    return read_authority(parts, out);
}

static const char *read_domain(text entry, struct gn_indicator *out)
{
    const bool has_star = length_of(entry) > 2 && memcmp(entry.at, "*.", 2) == 0;
    const text name =
        without_last_dot((text){entry.at + (has_star ? 2 : *entry.at == '.'), entry.end});
    const bool has_dot = memchr(name.at, '.', length_of(name));
    const bool is_top_level =
        name.at > entry.at && !has_dot && is_name(name) && !has_only(name, DIGIT | HYPHEN);
    if (is_top_level || (has_dot && is_domain(name))) {
        out->type = GILLNET_TYPE_DOMAIN;
        out->host = bytes_of(name);
        out->is_wildcard = has_star || is_top_level;
    } else if (kinds_in(name) & STAR && kinds_in(entry) & DOT) {
        return "a * may only stand first, as in *.example.com; for addresses, write a network";
    }
    return NULL;
}

static bool is_email(text entry)
{
    const char *at_sign = memrchr(entry.at, '@', length_of(entry));
    return at_sign > entry.at && is_domain((text){at_sign + 1, entry.end});
}

const char *gn_parse_indicator(gillnet_bytes bytes, struct gn_indicator *out)
{
    const text entry = {bytes.bytes, (const char *)bytes.bytes + bytes.length};
    const unsigned kinds = kinds_in(entry);
    const char *fault = NULL;
    *out = (struct gn_indicator){.type = GILLNET_TYPE_STRING, .port = GN_NO_PORT};
    if (!(kinds & ~(unsigned)(DIGIT | HEX_LETTER))) {
        out->type = bytes.length >= GN_SHORTEST_HASH ? GILLNET_TYPE_HASH : GILLNET_TYPE_STRING;
        return NULL;
    }
    if (!(kinds & ~(unsigned)(ADDRESS | SLASH | HYPHEN | SPACE)))
        fault = read_addresses(entry, out);
    else if (*entry.at == '[')
        fault = read_bracketed_network(entry, out);
    if (out->type != GILLNET_TYPE_STRING)
        return fault;
    if (!(kinds & ~(unsigned)(NAME | STAR)))
        return read_domain(entry, out);
    fault = read_url(entry, out);
    if (out->type == GILLNET_TYPE_STRING && kinds & AT_SIGN && !(kinds & SPACE) && is_email(entry))
        out->type = GILLNET_TYPE_EMAIL;
    return fault;
}

const char *gn_type_name(gillnet_type type)
{
    static const char *const names[] = {"none",     "string", "domain", "ip",   "network",
                                        "endpoint", "url",    "hash",   "email"};
    return names[type];
}
