/* Reads the records of a DNS message. */
#ifndef IDS_PROTOCOLS_DNS_H
#define IDS_PROTOCOLS_DNS_H

#include "ids/util/span.h"

enum { DNS_HEADER_SIZE = 12, LONGEST_DNS_NAME = 1025 };
enum { DNS_QUESTIONS, DNS_ANSWERS, DNS_AUTHORITIES, DNS_ADDITIONALS, DNS_SECTION_COUNT };
enum dns_type {
    DNS_A = 1,
    DNS_NS = 2,
    DNS_CNAME = 5,
    DNS_SOA = 6,
    DNS_NULL = 10,
    DNS_PTR = 12,
    DNS_MX = 15,
    DNS_TXT = 16,
    DNS_AAAA = 28,
    DNS_SRV = 33,
    DNS_OPT = 41,
    DNS_SSHFP = 44
};

typedef uint8_t dns_name[LONGEST_DNS_NAME];

typedef struct dns_reader {
    span message;
    cursor in; /* failed at the first record that is malformed */
    int section;
    unsigned taken; /* of the section's records */

    /* The record that was read last. A question has no time to live, and no data. */
    span name;
    uint32_t type, time_to_live;
    cursor data;
    dns_name storage;
} dns_reader;

void dns_start(dns_reader *self, span message);

/* False after the last record of `last_section`, or at a malformed one. */
bool dns_next(dns_reader *self, int last_section);

/* Follows compression pointers within `message`. The text lies in `out`. */
span dns_take_name(cursor *in, span message, dns_name out);

/* The name that the last record points to, as a CNAME does. Its bytes are NULL if there is none. */
span dns_target(const dns_reader *self, dns_name out);

#endif
