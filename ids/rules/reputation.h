/* Scores of addresses and networks, by category, for `iprep`. */
#ifndef IDS_RULES_REPUTATION_H
#define IDS_RULES_REPUTATION_H

#include "ids/rules/ranges.h"

enum { MOST_CATEGORIES = 60, TOP_SCORE = 127 }; /* as in Suricata */

/* Empty when zeroed. */
typedef struct reputations {
    table categories; /* their numbers, by name */
    table scores;
    bool has_size[MOST_CATEGORIES][129]; /* whether some network has this many bits for hosts */
} reputations;

/* Reads NUMBER,NAME,DESCRIPTION or ADDRESS,NUMBER,SCORE. */
bool reputations_read_line(reputations *self, span line);

/* That of the smallest network that holds the address; -1 if none does. */
int reputation_of(const reputations *self, int category, address host);
void reputations_free(reputations *self);

#endif
