/* Kerberos 5's numbers (RFC 4120 and IANA's list), and its tickets, which SMB carries too. */
#ifndef IDS_PROTOCOLS_KERBEROS_H
#define IDS_PROTOCOLS_KERBEROS_H

#include "ids/protocols/transaction.h"

enum {
    KRB_AS_REQ = 10,
    KRB_AS_REP,
    KRB_TGS_REQ,
    KRB_TGS_REP,
    KRB_AP_REQ,
    KRB_AP_REP,
    KRB_ERROR = 30
};

typedef struct encryption_type {
    const char *name;
    uint32_t number;
    bool is_strong;
} encryption_type;

/* It ends with a NULL name. */
extern const encryption_type encryption_types[];

/* NULL for one that is not listed. */
const encryption_type *find_encryption_type(uint32_t number);
bool is_weak_encryption(uint32_t number);

/* Publishes the realm and the service of an AP-REQ's ticket, as SMB's fields. */
void publish_smb_ticket(field_sink to, span request);

#endif
