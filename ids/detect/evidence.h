/* What an alert carries, so that it can be judged: its transaction, files, flow and bytes. */
#ifndef IDS_DETECT_EVIDENCE_H
#define IDS_DETECT_EVIDENCE_H

#include "ids/events/events.h"
#include "ids/flows/inspection.h"

/* Starts the text anew. `tx_update` may be NULL, and `payload` empty. The alerts of one inspection
 * share `payload_repeats`. */
void put_evidence(json_text *text, const inspection *subject, const update *tx_update, span payload,
                  uint8_t *payload_repeats);

#endif
