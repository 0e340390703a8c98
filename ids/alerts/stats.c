/* The `stats` event: the counters that have a counterpart in Suricata, under its names. */
#include "ids/alerts/alerts.h"

#include <sys/time.h>

static void put_reassembly(json_writer *json, const uint64_t *of, usage held)
{
    json_begin_object(json, "defrag");
    json_put_number(json, "max_frags_reached", of[COUNT_FRAGMENT_LIMIT]);
    json_end_object(json);
    json_begin_object(json, "tcp");
    json_put_number(json, "invalid_checksum", of[COUNT_BAD_CHECKSUMS]);
    json_put_number(json, "reassembly_gap", of[COUNT_GAPS]);
    json_put_number(json, "stream_depth_reached", of[COUNT_DEPTH_LIMIT]);
    json_put_number(json, "segment_memcap_drop", of[COUNT_SEGMENT_LIMIT]);
    json_end_object(json);
    json_begin_object(json, "flow");
    json_put_number(json, "total", of[COUNT_FLOWS]);
    json_put_number(json, "active", held.flows);
    json_put_number(json, "memuse", held.memory);
    json_put_number(json, "memcap", of[COUNT_FLOW_LIMIT] + of[COUNT_MEMORY_LIMIT]);
    json_end_object(json);
}

static void put_detection(json_writer *json, const uint64_t *of)
{
    json_begin_object(json, "detect");
    json_begin_array(json, "engines");
    json_begin_object(json, NULL);
    json_put_number(json, "id", 0);
    json_put_number(json, "rules_loaded", of[COUNT_RULES]);
    json_put_number(json, "rules_failed", of[COUNT_SKIPPED_RULES]);
    json_end_object(json);
    json_end_array(json);
    json_put_number(json, "alert", of[COUNT_ALERTS]);
    json_put_number(json, "alerts_suppressed", of[COUNT_SUPPRESSED]);
    json_end_object(json);
}

bool print_stats(FILE *stream, const counters *counts, usage held, double uptime)
{
    const uint64_t *of = counts->of;
    struct timeval now;
    gettimeofday(&now, NULL);
    flockfile(stream); /* see exit_out_of_memory() */
    stream_writer out;
    json_writer json = {.out = stream_writer_start(&out, stream)};
    json_begin_object(&json, NULL);
    put_time(&json, "timestamp", SECONDS(now.tv_sec) + now.tv_usec);
    json_put_text(&json, "event_type", event_names[EVENT_STATS]);
    json_begin_object(&json, "stats");
    json_put_number(&json, "uptime", (uint64_t)uptime);
    json_begin_object(&json, "capture");
    json_put_number(&json, "kernel_packets", of[COUNT_PACKETS] + of[COUNT_DROPPED]);
    json_put_number(&json, "kernel_drops", of[COUNT_DROPPED]);
    json_end_object(&json);
    json_begin_object(&json, "decoder");
    json_put_number(&json, "pkts", of[COUNT_PACKETS]);
    json_put_number(&json, "bytes", of[COUNT_BYTES]);
    json_put_number(&json, "invalid", of[COUNT_MALFORMED]);
    json_put_number(&json, "unknown_ethertype", of[COUNT_NOT_IP]);
    json_put_number(&json, "too_many_layers", of[COUNT_LAYER_LIMIT]);
    json_end_object(&json);
    put_reassembly(&json, of, held);
    put_detection(&json, of);
    json_end_object(&json);
    json_end_object(&json);
    json_end_line(&json);
    stream_writer_flush(&out);
    const bool ok = !ferror_unlocked(stream);
    funlockfile(stream);
    return ok;
}
