/* Sets of addresses or ports, as a rule's header writes them, and the variables that name them. */
#ifndef IDS_RULES_RANGES_H
#define IDS_RULES_RANGES_H

#include "ids/decode/packet.h"
#include "ids/util/memory.h"
#include "ids/util/table.h"

enum { REASON_SIZE = 256 };

typedef struct range {
    address low, high;
} range;

typedef struct range_set {
    const range *ranges; /* sorted, and apart */
    size_t count;
    bool is_any;
    bool uses_negation;
} range_set;

typedef enum range_kind { ADDRESSES, PORTS } range_kind;

/* Who set a variable. A later definition replaces an earlier one unless it ranks lower. */
typedef enum variable_origin { FROM_DEFAULTS, FROM_RULE_FILE, FROM_COMMAND_LINE } variable_origin;

typedef struct range_variable {
    span value; /* its bytes are NULL until it is defined */
    variable_origin origin;
    bool is_stock;
    bool is_named; /* by a file, or by another variable's value */
    bool is_used;  /* by a rule, since it got this value */
} range_variable;

typedef struct range_catalog {
    table variables;
    table parsed[2]; /* by kind */
    arena storage;
} range_catalog;

/* Starts with Suricata's stock variables. */
void catalog_init(range_catalog *catalog);
void catalog_define(range_catalog *catalog, span name, span value, variable_origin origin);

/* Call it for each rule, even one that cannot run. */
void catalog_note_uses(range_catalog *catalog, span header);
/* All zero for a name that it has never met. */
range_variable catalog_find(const range_catalog *catalog, span name);
/* The set lives as long as the catalog. On failure, returns NULL and fills `reason`. */
const range_set *catalog_parse(range_catalog *catalog, span text, range_kind kind,
                               char reason[REASON_SIZE]);
void catalog_free(range_catalog *catalog);

/* Returns its width in bits, or 0 if the text is no address. */
unsigned read_address(span text, address *out);

/* An address, a network, or two addresses and a dash. */
bool read_addresses(span text, range *out);

static inline bool set_contains(const range_set *set, address value)
{
    if (set->is_any)
        return true;
    size_t first = 0;
    for (size_t count = set->count; count > 1; count -= count / 2) {
        if (set->ranges[first + count / 2].low <= value)
            first += count / 2;
    }
    return set->ranges[first].low <= value && value <= set->ranges[first].high;
}

#endif
