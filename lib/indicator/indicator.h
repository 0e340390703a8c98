/* What an indicator's text means. docs/indicators.md gives the types. */
#ifndef GILLNET_INDICATOR_INDICATOR_H
#define GILLNET_INDICATOR_INDICATOR_H

#include <gillnet/gillnet.h>

enum { GN_SHORTEST_HASH = 16 }; /* in hexadecimal digits */

/* An IPv4 address is held as the IPv6 address that maps it. */
__extension__ typedef unsigned __int128 gn_address;

enum { GN_NO_PORT = -1 };

/* The parts point into the entry. */
struct gn_indicator {
    gillnet_type type;
    /* Of a domain, a URL or an endpoint. It has no dot at either end. */
    gillnet_bytes host;
    bool is_wildcard;   /* only the host's subdomains are meant */
    gillnet_bytes path; /* of a URL, with its query; empty for the root */
    int port;
    bool has_addresses; /* an ip, a network, or an endpoint or URL whose host is an address */
    bool is_ipv4;       /* they are written so, or are one address that maps IPv4 */
    gn_address first, last;
};

/* Reads an entry that has been refanged. Returns NULL, or why it is malformed. */
const char *gn_parse_indicator(gillnet_bytes bytes, struct gn_indicator *out);

/* As users see it, such as "domain". */
const char *gn_type_name(gillnet_type type);

/* Undoes the usual ways of making a host name or URL unclickable. Returns the new length. */
size_t gn_refang(char *entry, size_t length);

/* False if gn_refang() would surely change nothing. */
bool gn_may_be_defanged(gillnet_bytes entry);

#endif
