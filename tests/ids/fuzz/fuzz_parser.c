/* Feeds the parser of FUZZED_PROTOCOL. Each piece follows two bytes: its direction, whether it is
 * a gap, and its length. The pieces of an input of odd size are datagrams, if the protocol has
 * those. */
#include "harness.h"
#include "ids/detect/indicators.h"
#include "ids/events/events.h"
#include "seal.h"

static void copy_text(void *copy, const indicator_field *kind, span text, const update *tx_update)
{
    (void)kind, (void)tx_update;
    append_span(copy, text);
}

static void spell_indicator_fields(transaction *done, direction dir)
{
    const update all = {done, .field_count = (uint32_t)done->halves[dir].fields.count};
    buffer scratch = {0}, copy = {0};
    visit_indicator_fields(&(field_visitor){copy_text, &copy, &scratch},
                           &(inspection){.direction = dir, .updates = &all, .update_count = 1});
    buffer_free(&scratch);
    buffer_free(&copy);
}

/* Each record is made, and thrown away. */
static void make_record(transaction *done)
{
    const tx_logger *logger = logger_of(done->app_proto);
    const tx_view whole = {done, {done->halves[0].fields.count, done->halves[1].fields.count}};
    json_text text = {0};
    if (logger)
        logger->put(json_text_start(&text), &whole);
    for (direction dir = TO_SERVER; dir <= TO_CLIENT; dir++) {
        for (file_view file = {.direction = dir}; next_file(&whole, &file);)
            put_file(json_text_start(&text), NULL, &whole, &file);
        spell_indicator_fields(done, dir);
    }
    json_text_free(&text);
}

/* As a flow does, so that a parser that keeps a finished transaction is caught. */
static void retire_finished(session *app)
{
    for (transaction *open = app->first; open; open = open->next) {
        for (direction dir = TO_SERVER; dir <= TO_CLIENT; dir++)
            open->halves[dir].queued_progress = open->halves[dir].progress;
    }
    for (transaction *done; (done = session_take_retired(app)); transaction_free(done))
        make_record(done);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum { FROM_SERVER = 0x8000, GAP = 0x4000, LENGTH = 0x3fff };
    bool wanted[FIELD_COUNT];
    memset(wanted, true, sizeof wanted);
    counters counts = {0};
    parser_context shared = {wanted, 500, &counts, .now = 0};
    const protocol fuzzed = FUZZED_PROTOCOL;
    const bool is_udp = fuzzed == PROTOCOL_QUIC || (UDP_PROTOCOLS >> fuzzed & size & 1);
    session app = {&shared,
                   .ends = {.ports = {443, 88}, .protocol = is_udp ? IPPROTO_UDP : IPPROTO_TCP}};
    session_start(&app, fuzzed);
    buffer held[2] = {0};
    for (cursor in = {.rest = {data, size}}; in.rest.size;) {
        const uint32_t head = take_number(&in, 2);
        const direction dir = head & FROM_SERVER ? TO_CLIENT : TO_SERVER;
        if (head & GAP) {
            session_skip(&app, dir, (head & LENGTH) + 1);
            session_publish_early(&app);
            held[dir].size = 0;
            continue;
        }
        const span piece = take_bytes(&in, MIN(head & LENGTH, in.rest.size));
        if (fuzzed == PROTOCOL_QUIC && piece.size && piece.bytes[0] < 8) /* frames */
            append_initial(&held[dir], dir, piece);
        else
            append_span(&held[dir], piece);
        const size_t offered = held[dir].size;
        if (offered == 0 || app.phase == PHASE_SWITCHING)
            continue;
        /* A copy of the exact size, so that a read past it is seen. */
        uint8_t *exact = memcpy(allocated(malloc(offered)), held[dir].bytes, offered);
        session_recognize(&app, dir, (span){exact, offered}, false);
        const size_t used = session_parse(&app, dir, (span){exact, offered});
        if (used > offered || app.parser_memory > SIZE_MAX / 2)
            abort();
        held[dir].size = 0;
        append_span(&held[dir], (span){exact + used, offered - used});
        free(exact);
        retire_finished(&app);
    }
    session_finish(&app);
    retire_finished(&app);
    buffer_free(&held[TO_SERVER]);
    buffer_free(&held[TO_CLIENT]);
    parser_context_free(&shared);
    return 0;
}
