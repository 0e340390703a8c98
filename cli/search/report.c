#include "cli/search/report.h"

#include "app/patterns/census.h"

#include <inttypes.h>
#include <stdio.h>

void add_scanner_stats(gillnet_stats *sum, const gillnet_scanner *scanner)
{
    if (!scanner)
        return;
    gillnet_stats stats = {.struct_size = sizeof stats};
    gillnet_scanner_stats(scanner, &stats);
    sum->cpu_bytes += stats.cpu_bytes;
    sum->gpu_bytes += stats.gpu_bytes;
    sum->read_seconds += stats.read_seconds;
    sum->match_seconds += stats.match_seconds;
    sum->deliver_seconds += stats.deliver_seconds;
    sum->gpu_start_seconds += stats.gpu_start_seconds;
    sum->threads = stats.threads;
    sum->instruction_set = stats.instruction_set;
    sum->warning = stats.warning;
}

void print_stats(gillnet_stats sum, gpu_pool_work on_gpus, const pattern_set *patterns,
                 uint64_t inputs, uint64_t incomplete, double seconds)
{
    const gillnet_stats *stats = &sum;
    sum.gpu_bytes += on_gpus.searched;
    sum.match_seconds += on_gpus.match_seconds;
    sum.deliver_seconds += on_gpus.deliver_seconds;
    char failures[64] = "";
    if (incomplete)
        snprintf(failures, sizeof failures, " (%" PRIu64 " not searched in full)", incomplete);
    const uint64_t bytes = stats->cpu_bytes + stats->gpu_bytes;
    const char *engine = !stats->gpu_bytes ? "cpu" : stats->cpu_bytes ? "cpu+gpu" : "gpu";
    fprintf(stderr,
            "engine    %s (%s, %zu thread%s)\n"
            "patterns  %zu (%zu bytes, and %zu of tables)\n"
            "inputs    %" PRIu64 "%s\n"
            "bytes     %" PRIu64 " (cpu %" PRIu64 ", gpu %" PRIu64 ")\n"
            "lists     %.3f s\n"
            "compile   %.3f s\n"
            "search    %.3f s (over all threads: read %.3f, match %.3f, deliver %.3f, "
            "gpu start %.3f)\n"
            "rate      %.3f GB/s\n",
            engine, stats->instruction_set, stats->threads, stats->threads == 1 ? "" : "s",
            patterns->reported_count, patterns->info.pattern_bytes, patterns->info.table_bytes,
            inputs, failures, bytes, stats->cpu_bytes, stats->gpu_bytes, patterns->read_seconds,
            patterns->compile_seconds, seconds, stats->read_seconds, stats->match_seconds,
            stats->deliver_seconds, stats->gpu_start_seconds, (double)bytes / seconds / 1e9);
    if (on_gpus.unpacked)
        fprintf(stderr, "unpacked  %" PRIu64 " bytes on the gpu\n", on_gpus.unpacked);
    print_stats_census(patterns);
}
