/* The closing summary. */
#ifndef IDS_ALERTS_SUMMARY_H
#define IDS_ALERTS_SUMMARY_H

#include "base/limits.h"

/* On stderr: the totals, then a line for each kind of thing that was skipped or dropped. */
void print_summary(const counters *counts);

#endif
