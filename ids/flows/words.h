/* What the tracker needs to know of the lists. */
#ifndef IDS_FLOWS_WORDS_H
#define IDS_FLOWS_WORDS_H

#include "ids/flows/tracker.h"

#include <gillnet/gillnet.h>

/* Fills the settings that follow from the lists. `wanted` must have been set. */
void describe_words(const gillnet_dict *words, tracker_settings *out);

#endif
