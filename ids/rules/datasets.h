/* The sets that `dataset`, `datarep` and `filemd5` look values up in. */
#ifndef IDS_RULES_DATASETS_H
#define IDS_RULES_DATASETS_H

#include "ids/util/memory.h"
#include "ids/util/table.h"

typedef enum dataset_type {
    DATASET_STRING,
    DATASET_MD5,
    DATASET_SHA256,
    DATASET_IPV4,
    DATASET_IP,
    DATASET_DIGESTS /* of files, in hexadecimal */
} dataset_type;

/* Workers read a set only if no rule changes it. One that `is_changed` belongs to the thread that
 * merges their findings, so that flows change it in capture order. */
typedef struct dataset {
    dataset_type type;
    bool is_defined;
    bool is_used, is_changed; /* by rules that run */
    table entries;            /* each has a uint32_t, its reputation */
    size_t added, most;       /* the bytes that rules have added, and may add */
    const char *loaded;       /* NULL, or the file's name as a rule gave it */
    const char *save_path;    /* NULL, or where it is written at the end */
} dataset;

/* NULL if it is not there. With `subdomains`, each suffix that begins at a dot is tried too. */
const uint32_t *dataset_find(const dataset *self, span value, bool subdomains);

/* Both tell whether the set was without, or with, the value. A full set takes no more, and counts
 * that in *refusals. */
bool dataset_add(dataset *self, span value, uint64_t *refusals);
bool dataset_remove(dataset *self, span value);

/* Adds a line of a file: a value as Suricata spells it, then perhaps a comma and a reputation. */
bool dataset_read_line(dataset *self, span line, bool needs_reputation);

/* The rest take a table of sets by name. The first complains on failure. */
bool save_datasets(const table *sets);

/* After a reload, the sets that rules change go on as they were. */
void pass_datasets(table *old_sets, table *sets);
void free_datasets(table *sets);

#endif
