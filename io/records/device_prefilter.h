/* Cuts JSON Lines that a GPU has unpacked into tasks, which get only the lines that it keeps. */
#ifndef GILLNET_IO_RECORDS_DEVICE_PREFILTER_H
#define GILLNET_IO_RECORDS_DEVICE_PREFILTER_H

#include "io/records/record_scan.h"

void prepare_device_prefilter(record_scan *scan);

/* False if the host has to read on. What is pending is offered with the rest. Once
 * scan->device_tries is 0, this no longer looks at the input. */
bool cut_on_device(record_scan *scan);

#endif
