/* Takes a segment that is known to hold no word, without putting its stream together.
 *
 * A word that is new with such a segment must begin before it, or so near its start that earlier
 * bytes decide it. So only that junction is searched, and only the stream's tail is kept. */
#include "ids/flows/flow.h"

/* Longer runs are too rare to be worth looking further for. A guess. */
enum { LONGEST_RUN = 8 };

/* How many bytes of the alphabet end `data`, and whether they ever came to `wanted`. */
static inline size_t extend_run(const bool *alphabet, span data, size_t run, size_t wanted,
                                bool *is_found)
{
    for (size_t i = 0; i < data.size; i++) {
        run = (run + 1) * alphabet[data.bytes[i]];
        *is_found |= run >= wanted;
    }
    return run;
}

/* A word is a run of the alphabet's bytes. This one must reach past `searched` in the tail. */
static bool may_hold_word(const tracker_settings *settings, span tail, size_t searched,
                          span payload)
{
    const size_t wanted = MIN(settings->shortest_word, LONGEST_RUN), reach = MAX(wanted, 2) - 1;
    bool is_found = false;
    const size_t run =
        extend_run(settings->alphabet, span_after(tail, searched - MIN(searched, reach)), 0, wanted,
                   &is_found);
    extend_run(settings->alphabet, span_first(payload, settings->word_context + reach), run, wanted,
               &is_found);
    return is_found;
}

bool pass_wordless_segment(tracker *owner, side *host, span payload, junction *out)
{
    const tracker_settings *settings = &owner->settings;
    stream *data = &host->stream;
    const uint64_t start = stream_end(data);
    if (!settings->tail_size || data->waiting.sorted.count ||
        host->searched + settings->word_lookahead < start)
        return false;
    const span tail =
        stream_view(data, host->searched - MIN(host->searched, settings->word_lookback), start);
    const size_t from = tail.size - (start - host->searched);
    buffer *text = &owner->junction_text;
    text->size = 0;
    if (may_hold_word(settings, tail, from, payload)) {
        append_span(text, tail);
        append_span(text, span_first(payload, settings->word_lookback + settings->word_context));
    }
    stream_add_to_tail(data, payload, settings->tail_size);
    const uint64_t decided = end_of_decided(owner, host);
    const size_t to = MIN(from + (decided - host->searched), tail.size + settings->word_lookback);
    *out = text->size && to > from ? (junction){buffer_span(text), from, to} : (junction){0};
    host->searched = decided;
    host->parsed = host->inspected = stream_end(data);
    return true;
}
