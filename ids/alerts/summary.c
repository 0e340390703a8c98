/* The closing summary. */
#include "ids/alerts/alerts.h"

#include "app/messages.h"

#include <inttypes.h>
#include <stdio.h>

static const char *const descriptions[COUNTER_COUNT] = {
    [COUNT_SKIPPED_RULES] = "rules skipped",
    [COUNT_DISABLED_RULES] = "rules disabled",
    [COUNT_SUPPRESSED] = "matches held back by a threshold",
    [COUNT_DROPPED] = "packets dropped before they could be read",
    [COUNT_CUT_SHORT] = "packets captured only in part",
    [COUNT_MALFORMED] = "malformed packets",
    [COUNT_NOT_IP] = "packets that are not IP",
    [COUNT_BAD_CHECKSUMS] = "packets skipped for a bad checksum",
    [COUNT_NO_HANDSHAKE] = "TCP segments without a handshake, inspected singly (see --midstream)",
    [COUNT_GAPS] = "gaps in TCP streams",
    [COUNT_LOST_DATAGRAMS] = "fragmented datagrams never completed",
    [COUNT_PARSE_ERRORS] = "messages or streams that could not be parsed",
    [COUNT_ENCRYPTED] = "flows whose encrypted part was hidden from rules",
    [COUNT_DEPTH_LIMIT] = "streams parsed only up to the limit on depth (see --stream-depth)",
    [COUNT_BODY_LIMIT] = "bodies cut at the limit on their size (see --body-limit)",
    [COUNT_LAYER_LIMIT] = "packets or messages past the limit on nesting",
    [COUNT_FRAGMENT_LIMIT] = "datagrams dropped at the limit on waiting fragments",
    [COUNT_FLOW_LIMIT] = "flows ended early at the limit on flows (see --max-flows)",
    [COUNT_MEMORY_LIMIT] = "flows ended early at the limit on memory (see --max-memory)",
    [COUNT_SEGMENT_LIMIT] = "holes given up at the limit on waiting segments",
    [COUNT_TRANSACTION_LIMIT] = "parsers restarted at the limit on unanswered requests",
    [COUNT_FIELD_LIMIT] = "fields dropped at the limit for one transaction",
    [COUNT_HEAD_LIMIT] = "HTTP heads cut at the limit on their size or headers",
    [COUNT_PARSER_LIMIT] =
        "messages, streams or files cut at a parser's limit on their size or number",
    [COUNT_LINE_LIMIT] = "lines cut at the limit on their length, for a list of expressions",
    [COUNT_REGEX_LIMIT] = "searches given up at the limit on regular-expression work",
    [COUNT_MATCH_LIMIT] = "evaluations given up at the limit on backtracking",
    [COUNT_HOST_LIMIT] = "thresholds, host bits and dataset values not kept, at a limit"};

void print_summary(const counters *counts)
{
    const uint64_t *of = counts->of;
    fprintf(stderr,
            "gillnet: alerts: %" PRIu64 ", packets: %" PRIu64 ", bytes: %" PRIu64
            ", flows: %" PRIu64 ", rules: %" PRIu64 ", list entries: %" PRIu64 "\n",
            of[COUNT_ALERTS], of[COUNT_PACKETS], of[COUNT_BYTES], of[COUNT_FLOWS], of[COUNT_RULES],
            of[COUNT_WORDS]);
    for (counter each = COUNT_SKIPPED_RULES; each < COUNTER_COUNT; each++) {
        if (of[each])
            fprintf(stderr, "gillnet:   %s: %" PRIu64 "\n", descriptions[each], of[each]);
    }
}

bool check_limits(const counters *counts)
{
    bool ok = true;
    for (counter each = COUNT_LAYER_LIMIT; each < COUNTER_COUNT; each++) {
        if (counts->of[each])
            complain("the alerts may be incomplete: %s", descriptions[each]);
        ok &= counts->of[each] == 0;
    }
    return ok;
}
