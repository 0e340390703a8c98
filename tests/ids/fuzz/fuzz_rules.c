/* Parses the input as rules, and runs them on a datagram and an HTTP request that hold it. */
#include "harness.h"
#include "ids/rules/draft.h"

#include <pcap/dlt.h>

static void append_packet(buffer *out, uint8_t ip_protocol, const char *prefix, span payload)
{
    const size_t header_size = ip_protocol == IPPROTO_TCP ? 40 : 28;
    const size_t size = header_size + strlen(prefix) + payload.size;
    const uint8_t start[] = {size >> 8, size & 255, 0};
    const uint8_t header[40] = {
        0x45, [9] = ip_protocol, [12] = 10, [23] = 80, [32] = 0x50, TCP_ACK};
    append_span(out, KEY_OF(start));
    append_span(out, (span){header, header_size});
    append_text(out, prefix);
    append_span(out, payload);
}

/* Each line is also tried as one of disable.conf and of threshold.config. */
static void parse_as_tuning(span text)
{
    ruleset set;
    ruleset_init(&set, NULL);
    draft parser = {.set = &set};
    while (text.size) {
        const span line = span_split(&text, '\n');
        parse_disable_line(&parser, line);
        parse_threshold_line(&parser, line);
        is_disabled(&parser, "folder/some.rules", line);
    }
    draft_free(&parser);
    ruleset_free(&set);
}

/* And as one of each kind of set and of reputations, and as BER. */
static void parse_as_data(span text)
{
    reputations *known = allocate_zeroed(sizeof *known);
    has_asn1_fault(&(asn1_checks){0, 100, true, true}, text);
    while (text.size) {
        const span line = span_split(&text, '\n');
        reputations_read_line(known, line);
        for (dataset_type type = DATASET_STRING; type <= DATASET_DIGESTS; type++) {
            dataset set = {.type = type};
            dataset_read_line(&set, line, false);
            dataset_find(&set, line, true);
            table_free(&set.entries);
        }
    }
    reputation_of(known, 1, IPV4_PREFIX | 1);
    reputations_free(known);
    free(known);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const span text = {data, size};
    parse_as_tuning(text);
    parse_as_data(text);
    buffer frames = {0};
    append_packet(&frames, IPPROTO_UDP, "", span_first(text, 200));
    append_packet(&frames, IPPROTO_TCP,
                  "POST /a?b HTTP/1.1\r\nHost: c\r\nContent-Length: 200\r\n\r\n",
                  span_first(text, 200));
    if (frames.size % 2 == 0) /* asks for midstream */
        append_byte(&frames, 0);
    harness inspector;
    harness_load(&inspector, text);
    harness_inspect(&inspector, DLT_RAW, buffer_span(&frames), NULL);
    harness_free(&inspector);
    buffer_free(&frames);
    return 0;
}
