/* Feeds the parser of FUZZED_PROTOCOL. Each piece follows two bytes: its direction, whether it is
 * a gap, and its length. */
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum { FROM_SERVER = 0x8000, GAP = 0x4000, LENGTH = 0x3fff };
    bool wanted[FIELD_COUNT];
    memset(wanted, true, sizeof wanted);
    counters counts = {0};
    parsing shared = {wanted, 500, &counts, .now = 0};
    session spoken = {&shared, .ends.protocol = IPPROTO_TCP};
    session_start(&spoken, FUZZED_PROTOCOL);
    buffer held[2] = {0};
    for (cursor in = {.rest = {data, size}}; in.rest.size;) {
        const uint32_t head = take_number(&in, 2);
        const direction way = head & FROM_SERVER ? TO_CLIENT : TO_SERVER;
        if (head & GAP) {
            session_skip(&spoken, way, (head & LENGTH) + 1);
            session_publish_early(&spoken);
            held[way].size = 0;
            continue;
        }
        append_span(&held[way], take_bytes(&in, MIN(head & LENGTH, in.rest.size)));
        const size_t offered = held[way].size;
        if (offered == 0 || spoken.switching)
            continue;
        /* A copy of the exact size, so that a read past it is seen. */
        uint8_t *exact = memcpy(allocated(malloc(offered)), held[way].bytes, offered);
        session_recognize(&spoken, way, (span){exact, offered}, false);
        const size_t used = session_parse(&spoken, way, (span){exact, offered});
        if (used > offered)
            abort();
        held[way].size = 0;
        append_span(&held[way], (span){exact + used, offered - used});
        free(exact);
    }
    session_finish(&spoken);
    for (transaction *open = spoken.first, *next; open; open = next) {
        next = open->next;
        transaction_free(open);
    }
    buffer_free(&held[TO_SERVER]);
    buffer_free(&held[TO_CLIENT]);
    parsing_free(&shared);
    return 0;
}
