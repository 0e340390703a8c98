/* What an alert carries, so that it can be judged: its transaction, files, flow and bytes. */
#ifndef IDS_DETECT_EVIDENCE_H
#define IDS_DETECT_EVIDENCE_H

#include "ids/events/events.h"
#include "ids/flows/inspection.h"

/* `tx_update` may be NULL, and `payload` empty. */
void put_evidence(json_writer *json, const inspection *subject, const update *tx_update,
                  span payload);

#endif
