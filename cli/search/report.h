/* What --stats prints. */
#ifndef GILLNET_CLI_REPORT_H
#define GILLNET_CLI_REPORT_H

#include "app/patterns/patterns.h"
#include "io/gpu/gpu_pool.h"

/* `scanner` may be NULL. The sum's warning lives as long as the scanner that gave it. */
void add_scanner_stats(gillnet_stats *sum, const gillnet_scanner *scanner);

void print_stats(gillnet_stats sum, gpu_pool_work on_gpus, const pattern_set *patterns,
                 uint64_t inputs, uint64_t incomplete, double seconds);

#endif
