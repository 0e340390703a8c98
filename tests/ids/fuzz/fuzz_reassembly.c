/* The input is a list of segments of one known stream. Whatever their order and overlap, the
 * tracker must hand over exactly the bytes that were sent, each once and in order. */
#include "harness.h"

enum { STREAM_SIZE_LIMIT = 8192, LONGEST_SEGMENT = 255 };

static uint8_t truth[STREAM_SIZE_LIMIT + LONGEST_SEGMENT];

typedef struct tally {
    bool sent[sizeof truth];
    size_t next[2]; /* for rules and for lists */
} tally;

static void check_bytes(const tally *seen, size_t *next, span fresh)
{
    for (size_t i = 0; i < fresh.size; i++) {
        while (*next < sizeof truth && !seen->sent[*next])
            ++*next;
        if (*next == sizeof truth || fresh.bytes[i] != truth[(*next)++])
            abort();
    }
}

static void check(void *context, const inspection *ready)
{
    tally *seen = context;
    check_bytes(seen, &seen->next[0], span_after(ready->chunk, ready->lookback));
    check_bytes(seen, &seen->next[1],
                span_after(span_first(ready->text, ready->text_to), ready->text_from));
}

static void send_segment(tracker *flows, int sender, uint32_t sequence, uint32_t acknowledged,
                         uint8_t flags, span payload)
{
    uint8_t header[20] = {[13] = flags};
    for (int i = 0; i < 4; i++) {
        header[4 + i] = (uint8_t)(sequence >> (24 - 8 * i));
        header[8 + i] = (uint8_t)(acknowledged >> (24 - 8 * i));
    }
    const endpoints ends = {{1, 2}, {1, 2}, .protocol = IPPROTO_TCP, 6, .has_transport = true};
    tracker_add(flows, &(packet){sender ? reverse_endpoints(&ends) : ends,
                                 .transport_header = KEY_OF(header), .payload = payload});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (uint32_t i = 0; i < sizeof truth; i++)
        truth[i] = (uint8_t)(i * i * 2654435761U >> 24);
    static const bool wanted[FIELD_COUNT];
    cursor in = {.rest = {data, size}};
    const uint32_t first = take_number(&in, 4);
    memory_ceiling ceiling = {.most = 1 << 30};
    const tracker_settings settings = {false, 4000, 100,           &ceiling,  wanted,
                                       16,    9,    first % 2 * 4, first % 3, .indicators = NULL};
    tally seen = {0};
    counters counts = {0};
    tracker flows;
    tracker_init(&flows, &settings, &counts, check, &seen);
    send_segment(&flows, 0, first - 1, 0, TCP_SYN, (span){0});
    send_segment(&flows, 1, 0, first, TCP_SYN | TCP_ACK, (span){0});
    while (in.rest.size >= 3) {
        const uint32_t offset = take_number(&in, 2) % STREAM_SIZE_LIMIT;
        const uint32_t length = take_number(&in, 1);
        memset(seen.sent + offset, true, length);
        if (length)
            send_segment(&flows, 0, first + offset, 1, TCP_ACK, (span){truth + offset, length});
        else
            send_segment(&flows, 1, 1, first + offset, TCP_ACK, (span){0});
    }
    tracker_evict(&flows, 0, EVERYTHING);
    tracker_free(&flows);
    for (size_t i = MIN(seen.next[0], seen.next[1]); i < sizeof truth; i++) {
        if (seen.sent[i])
            abort();
    }
    return 0;
}
