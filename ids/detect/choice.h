/* Picks the literal that selects a rule. The choice changes the speed, and never an alert. */
#ifndef IDS_DETECT_CHOICE_H
#define IDS_DETECT_CHOICE_H

#include "rules/rule.h"

enum {
    PAYLOAD_HEAD_SIZE = 64, /* what LANE_PAYLOAD_HEAD holds of each payload */
    SHORT_LITERAL = 8       /* the library searches for shorter ones several times more slowly */
};

typedef enum row_edge { EDGE_NONE, EDGE_START, EDGE_END } row_edge;

typedef struct choice {
    const clause *clause;
    const content *content;         /* NULL if the rule has no literal */
    uint32_t first_start, last_end; /* where it must lie */
    row_edge edge;                  /* of a short literal that must touch one */
    bool is_in_head;
    bool is_costly;  /* short, and sought all through long rows */
    bool is_useless; /* evaluating the rule everywhere costs less than its hits would */
    int score;
} choice;

/* `for_tcp` says which payloads are meant: TCP's are most of the bytes in any traffic. */
choice choose_literal(const rule *each, bool for_tcp);

#endif
